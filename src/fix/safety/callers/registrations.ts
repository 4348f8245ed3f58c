import { byApi, apiKey } from "../../../catalog/api-name.js";
import { LISTENING_METHODS } from "../../../catalog/call-effects.js";
import { callbackTakers, MIDDLEWARE_METHODS, ROUTE_METHODS } from "../../../catalog/callback-takers.js";
import { REQUEST_REGISTRARS } from "../../../catalog/handler-contracts.js";
import { type Call, type Edge, methodName, type Module } from "../../../analysis/callgraph/model.js";
import type { Expr } from "../../../analysis/ir/module-ir.js";
import type { PointsTo } from "../../../analysis/points-to/points-to.js";

const TAKERS = byApi(callbackTakers);
const DEEPEST_LIST = 3;

/** Whether a call is one by which a framework is given its handlers, as against any other of its functions. */
export function isRegistrar(call: Call): boolean {
  const name = methodName(call) ?? "";
  return (
    call.site.callee.kind === "item" ||
    name === "param" ||
    [REQUEST_REGISTRARS, ROUTE_METHODS, MIDDLEWARE_METHODS, LISTENING_METHODS].some((names) => names.has(name)) ||
    call.apis.some(({ callee }) => TAKERS.get(apiKey(callee))?.timing === "handler")
  );
}

/** Whether a callback is itself an argument, or in a list of them, and is no option and not wrapped. */
export function isGivenDirectly(pointsTo: PointsTo, { call, to }: Edge): boolean {
  const holds = (module: Module, expr: Expr, depth: number): boolean =>
    pointsTo.functionsOf(module, expr).includes(to) ||
    (depth < DEEPEST_LIST && holds(module, { kind: "item", object: expr }, depth + 1));
  const isList = (arg: Expr): boolean =>
    pointsTo
      .valuesOf(call.fn.module, arg)
      .some((value) => value.kind === "object" && value.allocation?.kind === "list");
  return call.site.args.some((arg) => holds(call.fn.module, arg, isList(arg) ? 0 : DEEPEST_LIST));
}
