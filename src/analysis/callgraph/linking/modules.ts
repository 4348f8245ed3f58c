import { extended, trimmed } from "../../maps.js";
import type { ProjectFile } from "../../project/snapshot.js";
import { compareCalls, functionAt, type Module } from "../model.js";
import { CallNode, FnNode } from "./nodes.js";

/** A file's functions and calls, not yet linked. Its functions are numbered from `firstFunction`. */
export function newModule(file: ProjectFile, index: number, firstFunction: number, derived: Module["derived"]): Module {
  const { ir } = file;
  const module: Module = { index, file, ir, functions: [], calls: [], derived, fromIR: undefined, watchers: undefined };
  ir.functions.forEach((own, id) => {
    module.functions.push(new FnNode(firstFunction + id, id, module, own, module.functions[own.parent]));
  });
  for (const own of ir.awaits) {
    const fn = functionAt(module, own.point);
    fn.awaits = extended(fn.awaits, own);
  }
  for (const region of ir.regions) {
    const fn = module.functions[region.fn]!;
    fn.regions = extended(fn.regions, region);
  }
  for (const site of ir.sites) {
    const call = new CallNode(functionAt(module, site.to) as FnNode, site);
    module.calls.push(call);
    call.fn.calls = extended(call.fn.calls, call);
  }
  for (const fn of module.functions) {
    fn.regions = trimmed(fn.regions);
    fn.calls = trimmed(fn.calls);
  }
  return module;
}

/** Lists those of a module's `changed` property accesses that run an accessor as its calls, and drops the others. */
export function listAccessorCalls(module: Module, changed: readonly CallNode[]): void {
  const { calls, ir } = module;
  const accessors = [...new Set([...calls.splice(ir.sites.length), ...changed])];
  const running = accessors.filter(({ targets }) => targets.length > 0).sort(compareCalls);
  for (const call of running) calls.push(call);
  for (const fn of new Set(changed.map((call) => call.fn))) {
    const own = [...fn.calls.filter((call) => !isAccessorCall(call.site)), ...running.filter((call) => call.fn === fn)];
    fn.calls = own.sort((a, b) => a.site.to - b.site.to);
  }
}

export function isAccessorCall({ kind }: CallNode["site"]): boolean {
  return kind === "get" || kind === "set";
}
