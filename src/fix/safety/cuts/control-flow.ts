// What a function's regions tell of which code runs with which.
import { PROMISE_METHODS } from "../../../catalog/callback-takers.js";
import { type Call, type Fn, methodName, regionsAround } from "../../../analysis/callgraph/model.js";
import { contactsOf } from "../../../analysis/effects/summary/library-calls.js";
import { type Region, within } from "../../../analysis/ir/module-ir.js";

/** The regions of `fn` around a point, innermost first. None for the points just outside it. */
export function regionsAt({ module, ir, id }: Fn, point: number): Region[] {
  return within(point, ir) ? regionsAround(module.ir, point).filter(({ fn }) => fn === id) : [];
}

/** Whether a point runs whenever the code in the regions `around` does. */
export function isOnEveryPath(fn: Fn, point: number, around: readonly Region[]): boolean {
  return regionsAt(fn, point).every(
    (region) =>
      around.includes(region) ||
      region.kind === "function" ||
      region.kind === "rest" ||
      (region.kind === "try" && (onlyRethrows(fn, region, around) || !mayBeJumped(fn, point, region))),
  );
}

/**
 * Whether a failure in a `try` can go to its `catch` or `finally` without the wait at a point. A function of the project
 * may fail before it has waited, even if it is awaited.
 */
function mayBeJumped({ calls, regions }: Fn, point: number, block: Region): boolean {
  const mayThrow = (call: Call): boolean => {
    const { apis, targets, site } = call;
    const hasWaited = site.use === "awaited" && contactsOf(call).length > 0;
    const isHarmless =
      apis.length > 0 && apis.every(({ callee }) => callee.module === "path" || callee.name.startsWith("console."));
    return targets.length > 0 || (site.to < point && !hasWaited && !isHarmless);
  };
  return (
    regions.some(({ leaves, to }) => leaves && to < point && within(to, block)) ||
    calls.some((call) => call.site.to <= point && within(call.site.to, block) && mayThrow(call))
  );
}

/** Whether a failure in a `try` goes on as if there were none, with no memory changed on its way. */
function onlyRethrows(fn: Fn, block: Region, around: readonly Region[]): boolean {
  const { stores, variables } = fn.module.ir;
  const [handler, second] = handlersOf(fn, [block]);
  if (second || handler?.kind !== "catch" || around.includes(handler)) return false;
  const isInside = ({ to }: { readonly to: number }): boolean => within(to, handler);
  const isHarmless = (call: Call): boolean =>
    contactsOf(call).length > 0 || PROMISE_METHODS.has(methodName(call) ?? "");
  return (
    handler.throws === true &&
    fn.calls.every((call) => !isInside(call.site) || isHarmless(call)) &&
    !stores.some(isInside) &&
    !variables.some(({ assignments }) => assignments.some((one) => !one.initial && isInside(one)))
  );
}

/** The `catch` and `finally` of each `try` statement that one of the regions is a part of. */
export function handlersOf({ regions }: Fn, parts: readonly Region[]): Region[] {
  const groups = new Set(parts.map(({ group }) => group));
  return regions.filter(({ kind, group }) => (kind === "catch" || kind === "finally") && groups.has(group));
}

/** The arms of a `switch` and labelled blocks have no facts. What leaves inside one may be a `break`. */
export function mayBeCase({ kind, facts }: Region): boolean {
  return kind === "branch" && facts.length === 0;
}

export function outerRegions({ module }: Fn, region: Region): Region[] {
  const found: Region[] = [];
  for (let outer = module.ir.regions[region.parent]; outer; outer = module.ir.regions[outer.parent]) found.push(outer);
  return found;
}

export function returnsAtEnd(fn: Fn, region: Region): boolean {
  return region.leaves && !outerRegions(fn, region).some((outer) => mayBeCase(outer) || outer.kind === "loop");
}

/**
 * The regions that cannot run in the same call as a point: the other arms of its branches, and earlier ones that return.
 * Any part of `loop` can, in another round.
 */
export function skippedRegions(fn: Fn, point: number, around: readonly Region[], loop: Region | undefined): Region[] {
  if (around.some(({ kind }) => kind === "catch" || kind === "finally")) return [];
  const groups = new Set(
    around.flatMap((region) => (region.kind === "branch" && !mayBeCase(region) ? region.group : [])),
  );
  const isCaught = (region: Region): boolean =>
    outerRegions(fn, region).some((outer) => outer.kind === "try" && !around.includes(outer));
  return fn.regions.filter(
    (region) =>
      (region.kind === "branch" || region.kind === "catch") &&
      !around.includes(region) &&
      !(loop && within(region.from, loop)) &&
      (groups.has(region.group) || (region.to < point && returnsAtEnd(fn, region) && !isCaught(region))),
  );
}
