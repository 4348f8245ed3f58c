import { type Call, type Fn, regionsAround } from "../graph/model.js";
import { definitionOf } from "../graph/syntax.js";
import { within } from "../summary/summary.js";
import { excludes } from "./meetings.js";
import { hasTrait } from "./term.js";
import type { Step } from "./trail.js";

/** Why two runs of some code can be under way at once in one process. */
export type Overlap =
  | { readonly kind: "handler"; readonly fn: Fn }
  | { readonly kind: "exported"; readonly fn: Fn }
  /** `call` starts it again, or starts other work on the file, before it has finished. */
  | { readonly kind: "parallel"; readonly call: Call };

/** Whether an invocation that starts at `entry` can begin while another is under way. */
export function overlapAt(entry: Fn): Overlap | undefined {
  if (entry.role?.timing === "handler") return { kind: "handler", fn: entry };
  if (entry.id === 0 || entry.role || isUnused(entry)) return undefined;
  return { kind: "exported", fn: entry };
}

/** A function that is declared, but neither exported nor mentioned. */
function isUnused({ id, module: { summary } }: Fn): boolean {
  const variable = summary.variables.findIndex(({ assignments }) =>
    assignments.some(({ value }) => value.kind === "function" && value.id === id),
  );
  const isIt = (value: { kind: string; id?: number }): boolean =>
    (value.kind === "variable" && value.id === variable) || (value.kind === "function" && value.id === id);
  return (
    variable >= 0 &&
    !summary.mentionAt.includes(variable) &&
    !summary.moduleValues.some(isIt) &&
    !summary.stores.some(({ value }) => isIt(value)) &&
    !summary.shapes.some(({ properties }) => properties.some(([, value]) => isIt(value)))
  );
}

/** Whether the step's own call sets several runs going. `others` are the steps on the same file in its function. */
export function overlapIn(step: Step, others: readonly Step[]): Overlap | undefined {
  const { call, edge } = step;
  if (!step.suspends || hasTrait(step.file, "item")) return undefined;
  const { summary } = call.fn.module;
  const awaitsIn = (from: number, to: number): boolean =>
    summary.awaits.some(
      ({ tick }) => tick >= from && tick <= to && summary.regions[summary.regionAt[tick]!]?.fn === call.fn.id,
    );
  const loop = regionsAround(summary, call.site.to).find(({ kind }) => kind === "loop");
  const chained = call.site.callee.kind === "member" && /^(then|reduce)$/.test(call.site.callee.name);
  const repeats = !chained && (edge?.iterates === true || (loop !== undefined && !awaitsIn(loop.from, loop.to)));
  const besideAnother = (other: Step): boolean => {
    if (other.call === call || !other.suspends || other.access.effect === "check" || excludes(other.call, call))
      return false;
    if (excludes(call, other.call)) return false;
    const [first, second] = [call.site.to, other.call.site.to].sort((a, b) => a - b) as [number, number];
    const dropped = call.site.use === "discarded" && other.call.site.use === "discarded" && !awaitsIn(first, second);
    return dropped || listedTogether(call, other.call);
  };
  return repeats || (call.site.use !== "awaited" && others.some(besideAnother))
    ? { kind: "parallel", call }
    : undefined;
}

/** Whether both calls are in the list given to one `Promise.all` or its kin. */
function listedTogether(a: Call, b: Call): boolean {
  const { summary } = a.fn.module;
  return a.fn.calls.some(({ apis, site }) => {
    const list = site.args[0] && definitionOf(summary, site.args[0]);
    if (list?.kind !== "shape" || !apis.some(({ callee }) => callee.name.startsWith("Promise."))) return false;
    const extents = summary.shapes[list.id]!.items.map((item) => definitionOf(summary, item)).flatMap((item) =>
      item.kind === "result" ? [summary.sites[item.site]!] : [],
    );
    const [first, second] = [a, b].map((call) => extents.find((extent) => within(call.site.to, extent)));
    return first !== undefined && second !== undefined && first !== second;
  });
}
