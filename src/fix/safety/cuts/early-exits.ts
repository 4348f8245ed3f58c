import type { ApiName } from "../../../catalog/api-name.js";
import { callEffectOf, LISTENING_METHODS } from "../../../catalog/call-effects.js";
import { callersOf } from "../../../analysis/callgraph/callers.js";
import { type Call, type Fn, methodName } from "../../../analysis/callgraph/model.js";
import type { Effects, Start } from "../../../analysis/effects/summary/effects.js";
import type { Workspace } from "../../workspace.js";
import { cite } from "../doubts.js";
import { type Objection, unknown } from "../obligation.js";
import { handlesRequests } from "./entries.js";

const MOST_CALLERS = 50;

/** A listener was done with each event before the code that added it, or another listener, ended the process. */
export function endedEarly(workspace: Workspace, listener: Fn): Objection[] {
  const { graph, effects } = workspace.analysis;
  const adders = listener.incoming.flatMap(({ call }) => (LISTENING_METHODS.has(methodName(call)) ? call : []));
  if (adders.length === 0 || handlesRequests(listener) || graph.apiCalls(exits).length === 0) return [];
  const reached = new Set<Call>(adders);
  for (const { fn, site } of reached) {
    if (fn.module.file.isTest) continue;
    if (reached.size > MOST_CALLERS)
      return [unknown("callers", "its listener is added in more ways than can be followed")];
    // A signal could always come before an event.
    const callbacks = fn.calls.flatMap(({ edges }) =>
      edges.flatMap(({ kind, to }) => (kind === "callback" && to.role?.timing !== "exit" ? to : [])),
    );
    const exit =
      exitIn(effects.bodies.of(fn, (point) => point > site.to)) ??
      callbacks.map((callback) => exitIn(effects.of(callback))).find(Boolean);
    if (exit) return [unknown("timing", `${cite(workspace, exit)} could end the process before the listener is done`)];
    for (const { call } of callersOf(fn)) reached.add(call);
  }
  return [];
}

function exitIn({ starts }: Effects): Start | undefined {
  return [...starts.values()].find(({ kind }) => kind === "exit");
}

function exits(api: ApiName): boolean {
  return callEffectOf(api) === "exits";
}
