import { derived } from "../../callgraph/derived.js";
import { type Call, methodName, type Module } from "../../callgraph/model.js";
import { isConstant, spell } from "../../ir/queries.js";
import type { FileUse } from "../../effects/file-uses.js";
import { Taint } from "../../effects/taint.js";
import { contains, hasTrait, type SymbolicValue } from "../../paths/symbolic-value.js";
import { descend } from "../../effects/propagation.js";

/** Whether the write stores a copy of another file, or what the source spells out in full. */
export function writesTemplate({ access, top, pair }: FileUse): boolean {
  if (access.operation.source !== undefined) return access.effect === "write";
  const calls = [pair?.write.anchor ?? top.anchor, ...(access.operation.stream ? [] : [access.call])];
  return calls.some(
    ({ fn, site: { args } }) => args.length > 1 && args.slice(1).every((arg) => isConstant(fn.module.ir, arg)),
  );
}

/** Whether it copies one of the program's own files to a name with the time in it. Two that meet copy the same. */
export function isBackup({ file }: FileUse, source: SymbolicValue | undefined): boolean {
  const varies = (part: SymbolicValue): boolean =>
    part.kind === "parameter" ||
    (["chosen", "opaque", "item", "unique"] as const).some((trait) => hasTrait(part, trait));
  return source !== undefined && !contains(source, varies) && isTimestamped(file);
}

export function isTimestamped(file: SymbolicValue): boolean {
  return contains(file, isClock);
}

function isClock(term: SymbolicValue): boolean {
  if (term.kind === "made") return term.call.apis.some(({ callee }) => callee.name === "Date");
  return term.kind === "apply" && term.label === "Date.now()";
}

/** Whether the path is made from a hash of the very data that is written, so that two writers write the same. */
export function isNamedByContent({ top }: FileUse): boolean {
  return descend(top).some(({ call: { fn }, anchor }) => {
    const [path, data] = anchor.site.args;
    if (!path || data?.kind !== "variable") return false;
    const hashes = hashingsIn(fn.module).filter(
      ({ site: { args } }) => args[0]?.kind === "variable" && args[0].id === data.id,
    );
    return hashes.length > 0 && new Taint(fn, { sources: hashes }).carries(path);
  });
}

const hashingsIn = derived(({ calls, ir }: Module): Call[] =>
  calls.filter((call) => methodName(call) === "update" && spell(ir, call.site.callee).includes("createHash")),
);
