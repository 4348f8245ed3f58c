import { type Call, type Fn, regionsAround } from "../callgraph/model.js";
import { type Await, type Expr, type Fact, type ModuleIR, type Region, within } from "../ir/module-ir.js";
import { definitionOf } from "../ir/queries.js";
import { descend, type Step } from "./propagation.js";
import type { ReadWritePair } from "./read-write-pairs.js";

/** How many async helpers are looked into for something that really waits. */
const DEEPEST = 3;

/**
 * Whether the event loop can turn between the two ends of a pair. An `await` of a helper that only does synchronous
 * work lets no request in, and nor does one in a branch that these two accesses are not in.
 */
export function isInterruptible({ fn, first, write }: ReadWritePair): boolean {
  if (!first.access.operation.sync || !write.access.operation.sync) return true;
  // A store's data is in memory, where each run sees the others' changes.
  if (write.access.operation.holdsData) return false;
  const [up, down] = [descend(first), descend(write)];
  if ([...up, ...down].some(({ edge }) => edge !== undefined && edge.timing !== "now")) return true;
  const after = ({ call }: Step): boolean => waitsBetween(call.fn, call, undefined);
  const before = ({ call }: Step): boolean => waitsBetween(call.fn, undefined, call);
  return waitsBetween(fn, first.call, write.call) || up.slice(1).some(after) || down.slice(1).some(before);
}

/** Whether a run of `fn` can wait after the call `from`, or its start, and before the call `to`, or its end. */
function waitsBetween(fn: Fn, from: Call | undefined, to: Call | undefined): boolean {
  const ends = [from, to].flatMap((call) => call?.site.to ?? []);
  const isOnTheWay = ({ point }: Await): boolean =>
    point > (from?.site.to ?? -1) &&
    point < (to?.site.to ?? Infinity) &&
    !ends.some((end) => areApart(fn, point, end)) &&
    !(to && leavesBefore(fn, point, to.site.to));
  return fn.awaits.some((wait) => isOnTheWay(wait) && !awaits(fn, wait, from) && reallyWaits(fn, wait, 0));
}

function callOf({ module }: Fn, { value }: Await): Call | undefined {
  const awaited = definitionOf(module.ir, value);
  return awaited.kind === "result" ? module.calls[awaited.site] : undefined;
}

function awaits(fn: Fn, wait: Await, call: Call | undefined): boolean {
  return call !== undefined && callOf(fn, wait) === call;
}

function reallyWaits(fn: Fn, wait: Await, depth: number): boolean {
  const call = callOf(fn, wait);
  return !call || mayWait(call, depth);
}

function mayWait({ targets, apis }: Call, depth: number): boolean {
  if (targets.length === 0 || apis.length > 0 || depth >= DEEPEST) return true;
  return targets.some(
    ({ callee }) =>
      callee.awaits.some((wait) => reallyWaits(callee, wait, depth + 1)) ||
      callee.ir.returns.some((value) => {
        const returned = callOf(callee, { value, point: 0 });
        return returned !== undefined && mayWait(returned, depth + 1);
      }),
  );
}

/** Whether two points lie in different arms of one choice, or of two that test the same name. */
function areApart({ module: { ir } }: Fn, a: number, b: number): boolean {
  const others = regionsAround(ir, b);
  const isOpposed = (region: Region): boolean =>
    others.some(
      ({ group, facts }) =>
        group === region.group || facts.some((fact) => region.facts.some((own) => contradict(ir, fact, own))),
    );
  return regionsAround(ir, a).some((region) => region.kind === "branch" && !within(b, region) && isOpposed(region));
}

function contradict(ir: ModuleIR, a: Fact, b: Fact): boolean {
  return a.truthy !== b.truthy && !a.weak && !b.weak && isSameName(ir, a.subject, b.subject);
}

/** A variable that is assigned again may have changed between the two tests. */
function isSameName(ir: ModuleIR, a: Expr, b: Expr): boolean {
  if (a.kind === "member") return b.kind === "member" && a.name === b.name && isSameName(ir, a.object, b.object);
  return a.kind === "variable" && b.kind === "variable" && a.id === b.id && ir.variables[a.id]!.assignments.length <= 1;
}

function leavesBefore({ module: { ir } }: Fn, point: number, end: number): boolean {
  return regionsAround(ir, point).some((region) => region.leaves && region.kind !== "try" && !within(end, region));
}
