import { isDeepStrictEqual } from "node:util";
import type { ModuleIR } from "./module-ir.js";

type Fields = Readonly<Record<string, unknown>>;

/** A field in which two IRs have different strings, and the objects that hold it. */
export interface Rewording {
  readonly before: Fields;
  readonly after: Fields;
  readonly key: string;
}

/** Whether two IRs differ in nothing but where the code stands. */
export function sameButForSpans(a: ModuleIR, b: ModuleIR): boolean {
  return rewordings(a, b)?.length === 0;
}

/** The names and strings in which two IRs differ. Nothing if they differ in more than those and where the code stands. */
export function rewordings(a: ModuleIR, b: ModuleIR): Rewording[] | undefined {
  const found: Rewording[] = [];
  const isAlike = a.regionAt.length === b.regionAt.length && same({ ...a, spans: 0 }, { ...b, spans: 0 }, found);
  return isAlike ? found : undefined;
}

/** Unlike Node's comparison, this takes a missing field for an undefined one, and has no cycles to look out for. */
function same(a: unknown, b: unknown, found: Rewording[]): boolean {
  if (Object.is(a, b)) return true;
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return false;
  if (a instanceof Int32Array) return isDeepStrictEqual(a, b);
  if (!Array.isArray(a)) return !Array.isArray(b) && sameFields(a as Fields, b as Fields, found);
  if (!Array.isArray(b) || a.length !== b.length) return false;
  for (let index = 0; index < a.length; index++) if (!same(a[index], b[index], found)) return false;
  return true;
}

function sameFields(before: Fields, after: Fields, found: Rewording[]): boolean {
  for (const key in before) {
    const a = before[key];
    const b = after[key];
    if (a === b) continue;
    if (typeof a === "string" && typeof b === "string") found.push({ before, after, key });
    else if (!same(a, b, found)) return false;
  }
  for (const key in after) if (!(key in before) && after[key] !== undefined) return false;
  return true;
}
