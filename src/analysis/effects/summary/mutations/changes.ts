import { methodEffectOf } from "../../../../catalog/call-effects.js";
import { MUTATING_METHODS } from "../../../../catalog/plain-calls.js";
import { type Fn, functionAt, methodName, type Module, receiverOf } from "../../../callgraph/model.js";
import type { Expr } from "../../../ir/module-ir.js";
import { libraryEffectOf } from "../library-calls.js";
import { EVERYTHING, ITEM, stepOf } from "../place.js";

/**
 * A member is `assigned`. An object is `reshaped` if its items change or its methods are not known. It is `lent` if it
 * goes where its name does not follow it: to unknown code, into a collection, or through a timer, a `yield` or a `throw`.
 */
export interface Change {
  readonly fn: Fn;
  readonly object: Expr;
  readonly step: string;
  readonly how: "assigned" | "reshaped" | "lent";
}

/** Each place in a module that may change an object once the program has loaded. */
export function* changesIn(module: Module): Iterable<Change> {
  if (module.file.isTest) return;
  for (const { object, name, key, value, to } of module.ir.stores) {
    const fn = functionAt(module, to);
    const step = stepOf(name, key);
    if (name === undefined) yield* lent(fn, [value]);
    if (fn.id > 0 && !(object.kind === "this" && isConstructor(fn)))
      yield { fn, object, step, how: step === ITEM ? "reshaped" : "assigned" };
  }
  for (const call of module.calls) {
    const { fn } = call;
    const name = methodName(call);
    const receiver = receiverOf(call);
    // A collection's method that is bound can be called from anywhere.
    if (name === "bind" && receiver?.kind === "member" && MUTATING_METHODS.has(receiver.name))
      yield { fn, object: receiver.object, step: ITEM, how: "reshaped" };
    const library = libraryEffectOf(call);
    const keeps = name === "bind" || library === "sets-timer" || MUTATING_METHODS.has(name);
    if (keeps && call.targets.length === 0) yield* lent(fn, call.site.args);
    if (fn.id === 0 || call.targets.length > 0 || library) continue;
    const isKnown = call.apis.length === 0 && methodEffectOf(name) !== undefined;
    if (receiver && (MUTATING_METHODS.has(name) || (!isKnown && receiver.kind !== "this")))
      yield { fn, object: receiver, step: ITEM, how: "reshaped" };
    if (!isKnown) yield* lent(fn, call.site.args);
  }
  for (const fn of module.functions) yield* lent(fn, fn.ir.yields ?? []);
  for (const { owner, caught = [] } of module.ir.variables) yield* lent(module.functions[owner]!, caught);
  for (const item of module.ir.allocations.flatMap(({ items }) => items)) {
    const point = item.kind === "result" ? module.ir.sites[item.site]!.to : "point" in item ? item.point : -1;
    if (point >= 0) yield* lent(functionAt(module, point), [item]);
  }
}

function lent(fn: Fn, values: readonly Expr[]): Change[] {
  return values.map((object) => ({ fn, object, step: EVERYTHING, how: "lent" }));
}

/** What a constructor stores in its own object is there before any other code can look. */
function isConstructor({ ir, incoming }: Fn): boolean {
  return ir.members !== undefined || (incoming.length > 0 && incoming.every(({ call }) => call.site.kind === "new"));
}
