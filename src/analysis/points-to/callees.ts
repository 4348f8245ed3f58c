import { type Call, methodName, receiverOf } from "../callgraph/model.js";
import { type Expr, memberOf, UNKNOWN } from "../ir/module-ir.js";
import { definitionOf } from "../ir/queries.js";
import { NONE } from "../maps.js";
import { namesLike } from "./built-ins.js";
import type { Callee } from "./call-targets.js";
import { type Evaluator, type Heap, METHODS } from "./heap.js";
import type { Propagator } from "./solver/propagator.js";
import { functionOf, type Value } from "./values.js";

type Solver = Evaluator & { readonly sets: Propagator<Value>; readonly heap: Heap };
type Visitor = (callee: Callee & { readonly value: Value }) => void;

/** Visits all that the call may call, seeing through `call`, `apply` and bound arguments. */
export function eachCallee(pointsTo: Solver, call: Call, visit: Visitor): void {
  if (isBuiltIn(pointsTo.heap, call)) return;
  const { module } = call.fn;
  const { callee, args } = call.site;
  const receiver = receiverOf(call);
  const name = methodName(call);
  const isReflect = receiver?.kind === "global" && receiver.name === "Reflect";
  const indirect = name === "call" || (name === "apply" && !isReflect);
  pointsTo.sets.each(pointsTo.setOf(module, callee), (value) => {
    if (!(value.kind === "api" && (indirect || name === "bind")))
      visit({ value, args: afterBound(value, args), receiver, indirect: false });
  });
  const named = definitionOf(module.ir, indirect && receiver ? receiver : callee);
  const key = named.kind === "item" && named.key ? definitionOf(module.ir, named.key) : undefined;
  if (named.kind === "item" && key && key.kind !== "literal") {
    const fits = namesLike(key);
    const passed = indirect ? (name === "call" ? args.slice(1) : NONE) : args;
    pointsTo.sets.each(pointsTo.setOf(module, memberOf(named.object, METHODS)), (value) => {
      const fn = functionOf(value);
      if (fn && fn !== call.fn && fits(fn.ir.name)) visit({ value, args: passed, receiver: named.object, indirect });
    });
  }
  if (!indirect || !receiver) return;
  const list = name === "apply" && args[1] && definitionOf(module.ir, args[1]);
  const spread =
    name === "call" ? args.slice(1) : list && list.kind === "allocation" ? module.ir.allocations[list.id]!.items : NONE;
  pointsTo.sets.each(pointsTo.setOf(module, receiver), (value) => {
    if (functionOf(value) || value.kind === "api")
      visit({ value, args: afterBound(value, spread), receiver: args[0], indirect: true });
  });
}

/** A method such as `slice` that nothing in the project defines, on a local value, leads nowhere. Most calls are such. */
function isBuiltIn({ names }: Heap, call: Call): boolean {
  const { callee } = call.site;
  if (callee.kind !== "member" || !names.isBuiltIn(callee.name)) return false;
  const object = definitionOf(call.fn.module.ir, callee.object);
  const origin = object.kind === "member" ? definitionOf(call.fn.module.ir, object.object) : object;
  return origin.kind !== "module" && origin.kind !== "global";
}

/** The arguments as the function behind `callee` gets them. */
function afterBound(callee: Value, args: readonly Expr[]): readonly Expr[] {
  return callee.kind === "bound" ? [...new Array<Expr>(callee.skip).fill(UNKNOWN), ...args] : args;
}
