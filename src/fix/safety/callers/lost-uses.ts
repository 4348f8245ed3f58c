// The uses of a function that the graph may have lost.
import { methodEffectOf } from "../../../catalog/call-effects.js";
import type { Call, Fn, Module } from "../../../analysis/callgraph/model.js";
import { type ValueUse, valueUsesIn } from "../../../analysis/callgraph/unseen-callers.js";
import { hasOnlyKnownTargets } from "../../../analysis/effects/summary/known-targets.js";
import { type Expr, memberOf } from "../../../analysis/ir/module-ir.js";
import { definitionOf } from "../../../analysis/ir/queries.js";
import type { Workspace } from "../../workspace.js";
import { type Objection, unknown } from "../obligation.js";

/** Uses such as `this[name]()` of an object that holds `fn`, where the graph does not have `fn` among their values. */
export function computedUsesOf(
  workspace: Workspace,
  fn: Fn,
  known: ReadonlySet<Call>,
  modules: readonly Module[] | undefined,
): Objection[] {
  const { graph } = workspace.analysis;
  const calls = modules?.flatMap(computedCallsIn).map(([, call]) => call) ?? graph.index(computedCallsIn).get("");
  const lost = calls.find((call) => {
    const { module } = call.fn;
    const callee = definitionOf(module.ir, call.site.callee);
    const member = callee.kind === "item" && memberOf(callee.object, fn.ir.name);
    return member && !known.has(call) && graph.pointsTo.functionsOf(module, member).includes(fn);
  });
  if (lost) return [unknown("callers", `${workspace.wording.cite(lost)} may be a call of it too`)];
  const reads = modules?.flatMap(computedReadsIn).map(([, read]) => read) ?? graph.index(computedReadsIn).get("");
  const [reader] =
    reads.find(([module, read]) => {
      const holds = (expr: Expr): boolean => graph.pointsTo.functionsOf(module, expr).includes(fn);
      return holds(memberOf(read.object, fn.ir.name)) && !holds(read);
    }) ?? [];
  return reader ? [unknown("callers", `${reader.file.name} may pick it by a computed name`)] : [];
}

/** Whether a call of a method by the same name is on an object that is not known, or not known in full. */
export function mayBeLost(
  workspace: Workspace,
  module: Module,
  expr: Expr,
  use: ValueUse,
  origin: ValueUse,
  isInData: boolean,
): boolean {
  if (use.kind !== "call" || expr.kind !== "member") return false;
  if (methodEffectOf(expr.name) && origin.kind === "member" && origin.isExport) return false;
  const { pointsTo } = workspace.analysis.graph;
  if (use.call.targets.length === 0) {
    const holders = pointsTo.valuesOf(module, expr.object);
    // An object that is called by a name which it lacks answers in some other way, as a proxy does.
    const lacksIt = !methodEffectOf(expr.name) && use.call.apis.every(({ callee }) => callee.name.startsWith("Proxy"));
    return holders.length === 0 || lacksIt;
  }
  // Only plain data is ever dropped from the graph.
  return isInData && !hasOnlyKnownTargets(workspace.analysis.graph, use.call);
}

/** Whether a member is run by way of `call`, `apply` or `bind`. */
export function isBorrowed(module: Module, expr: Expr): boolean {
  const { ofMember } = valueUsesIn(module);
  return ["call", "apply", "bind"].some((name) =>
    ofMember.get(name)?.some((use) => use.expr.kind === "member" && use.expr.object === expr),
  );
}

function computedCallsIn({ calls, ir }: Module): [string, Call][] {
  return calls.flatMap((call) => (definitionOf(ir, call.site.callee).kind === "item" ? [["", call]] : []));
}

/** The members under a computed name that a module hands on, and does not call at once. */
function computedReadsIn(module: Module): [string, [Module, Extract<Expr, { kind: "item" }>]][] {
  const { functions, sites, stores, allocations } = module.ir;
  return [
    ...functions.flatMap(({ returns }) => returns),
    ...sites.flatMap(({ args }) => args),
    ...stores.map(({ value }) => value),
    ...allocations.flatMap(({ properties, items }) => [...properties.map(([, value]) => value), ...items]),
  ].flatMap((value) => {
    const read = definitionOf(module.ir, value);
    return read.kind === "item" && read.key && read.key.kind !== "literal" ? [["", [module, read]]] : [];
  });
}
