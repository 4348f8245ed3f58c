import { type Call, type Fn, methodName, receiverOf } from "../../../analysis/callgraph/model.js";
import { promiseChainOf } from "../../../analysis/effects/summary/function-facts.js";
import type { Expr } from "../../../analysis/ir/module-ir.js";
import { definitionOf } from "../../../analysis/ir/queries.js";
import type { Workspace } from "../../workspace.js";
import { handlersOf, regionsAt } from "../cuts/control-flow.js";

const DEEPEST_HELPER = 3;

/**
 * Whether a call that runs its argument at `position` under a lock is as good as calling that: it waits for the task,
 * gives its result or its failure, and serves the next task after a failure. A home-made queue may do none of these.
 */
export function passesTaskThrough(workspace: Workspace, call: Call, position: number, depth = 0): boolean {
  if (call.targets.length === 0) return workspace.held.takenBy(call) !== undefined;
  return depth < DEEPEST_HELPER && call.targets.every(({ callee }) => givesTask(workspace, callee, position, depth));
}

function givesTask(workspace: Workspace, fn: Fn, position: number, depth: number): boolean {
  const { ir, calls, functions } = fn.module;
  const madeBy = (expr: Expr | undefined): Call | undefined => {
    const value = expr && definitionOf(ir, expr);
    return value?.kind === "result" ? calls[value.site] : undefined;
  };
  const isTask = (expr: Expr | undefined): boolean => {
    const value = expr && definitionOf(ir, expr);
    if (value?.kind === "function") return gives(functions[value.id]!, (call) => runs(call));
    return value?.kind === "parameter" && value.fn === fn.id && value.index === position;
  };
  const runs = (call: Call): boolean =>
    definitionOf(ir, call.site.callee).kind === "parameter" && isTask(call.site.callee);
  // The annotation of a result is among the values that are returned.
  const gives = (inner: Fn, isIt: (call: Call) => boolean): boolean => {
    const values = inner.ir.returns.filter((value) => value.kind !== "cast" || value.value.kind !== "unknown");
    return values.length > 0 && values.map(madeBy).every((call) => call && !isSwallowed(call) && isIt(call));
  };
  const isOutcome = (call: Call): boolean => {
    const { args } = call.site;
    if (runs(call)) return call.site.use === "awaited" && handlersAround(call).some(({ kind }) => kind === "finally");
    const before = madeBy(receiverOf(call));
    if (methodName(call) === "finally") return before !== undefined && isOutcome(before);
    if (methodName(call) !== "then")
      return args.some(isTask) && passesTaskThrough(workspace, call, args.findIndex(isTask), depth + 1);
    if (!isTask(args[0]) || (args[1] && !isTask(args[1]))) return false;
    const recovers = (link: Call | undefined): boolean =>
      link !== undefined &&
      (methodName(link) === "catch" || (methodName(link) === "then" && link.site.args.length > 1));
    const isTail = (link: Call): boolean =>
      link.site.use === "value" && madeBy(receiverOf(link)) === call && promiseChainOf(link).some(recovers);
    return args.length > 1 || recovers(before) || fn.calls.some(isTail);
  };
  return gives(fn, isOutcome);
}

function handlersAround({ fn, site }: Call): ReturnType<typeof handlersOf> {
  return handlersOf(fn, regionsAt(fn, site.to));
}

function isSwallowed(call: Call): boolean {
  return handlersAround(call).some(({ kind, throws }) => kind === "catch" && !throws);
}
