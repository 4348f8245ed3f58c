import { callersOf } from "../../callgraph/callers.js";
import type { ExecutionContexts } from "../../callgraph/contexts/execution-contexts.js";
import type { Call, Fn } from "../../callgraph/model.js";

/**
 * Every handler that reaches `fn`, nearest first, where a finding itself knows only one. Each comes with a way to get
 * the calls that lead from it down to `fn`.
 */
export function handlersAbove(contexts: ExecutionContexts, fn: Fn): Map<Fn, () => Call[]> {
  const nearest = contexts.handlerOf(fn);
  const below = new Map<Fn, { call: Call; to: Fn } | undefined>(nearest ? [[fn, undefined]] : []);
  for (const to of below.keys()) {
    for (const { call, timing } of callersOf(to)) {
      const isServed = timing !== "exit" && contexts.handlerOf(call.fn) && !contexts.isExcused(call);
      if (isServed && !below.has(call.fn)) below.set(call.fn, { call, to });
    }
  }
  const callsFrom = (handler: Fn): Call[] => {
    const calls: Call[] = [];
    for (let step = below.get(handler); step; step = below.get(step.to)) calls.push(step.call);
    return calls;
  };
  const handlers = [
    ...(nearest ? [nearest] : []),
    ...[...below.keys()].filter((one) => contexts.handlerOf(one) === one),
  ];
  return new Map(handlers.map((handler) => [handler, () => callsFrom(handler)]));
}
