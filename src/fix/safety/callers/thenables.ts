import { methodEffectOf } from "../../../catalog/call-effects.js";
import { PROMISE_METHODS } from "../../../catalog/callback-takers.js";
import { type Call, type Fn, methodName, type Module, receiverOf } from "../../../analysis/callgraph/model.js";
import { hasUnseenCallers } from "../../../analysis/callgraph/unseen-callers.js";
import { alwaysBlocks, contactsOf, libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import { Trail } from "../../../analysis/effects/summary/trail.js";
import { type Expr, memberOf } from "../../../analysis/ir/module-ir.js";
import { ITEMS } from "../../../analysis/points-to/property-names.js";
import type { PointsTo } from "../../../analysis/points-to/points-to.js";

/** Whether a function that is not async may give something with a `then`, which an `await` of its call would unwrap. */
export function mayGiveThenable(pointsTo: PointsTo, fn: Fn): boolean {
  // The question is whether what an expression holds is meant, and not the expression itself.
  const trail = new Trail<boolean>();
  for (const value of fn.ir.returns) trail.add(fn.module, value, false);
  for (const { module, expr, question: isHolder, isNew, follow } of trail.leads()) {
    const hasThen = (): boolean => pointsTo.functionsOf(module, memberOf(expr, "then")).length > 0;
    switch (expr.kind) {
      case "parameter": {
        const owner = module.functions[expr.fn]!;
        // What a caller's data holds is taken to be data.
        if (isHolder || !isNew(owner.ir.parameters[expr.index])) break;
        if (hasUnseenCallers(owner)) return true;
        for (const { call, args } of owner.incoming) follow(args[expr.index], call.fn.module);
        break;
      }
      case "member":
      case "item": {
        if (!isNew(expr)) break;
        trail.add(module, expr.object, true);
        const objects = pointsTo.valuesOf(module, expr.object).filter((value) => value.kind === "object");
        for (const { module: writer, store } of pointsTo.storesInto(objects, expr.kind === "item" ? ITEMS : expr.name))
          follow(store.value, writer);
        break;
      }
      case "allocation": {
        const { properties, items } = module.ir.allocations[expr.id]!;
        if (!isHolder && hasThen()) return true;
        if (isHolder && isNew(properties))
          for (const value of [...properties.map(([, held]) => held), ...items]) trail.add(module, value, false);
        break;
      }
      case "this":
        if (!isHolder && hasThen()) return true;
        break;
      case "result": {
        const call = module.calls[expr.site]!;
        if (call.site.use === "awaited" || !isNew(call)) break;
        if (call.targets.length === 0) {
          const sources = sourcesOf(call);
          if (!sources && !isHolder) return true;
          for (const [source, holds] of sources ?? []) trail.add(module, source, holds || isHolder);
        } else if (call.site.kind === "new") {
          if (!isHolder && hasThen()) return true;
        } else {
          for (const { callee } of call.targets) {
            if (callee.ir.async) return true;
            for (const value of callee.ir.returns) follow(value, callee.module);
          }
        }
        break;
      }
      default:
    }
  }
  return trail.isCutShort;
}

/** What a library call may hand back, or hand back an item of. Nothing if it may make a promise. */
function sourcesOf(call: Call): [source: Expr | undefined, isHolder: boolean][] | undefined {
  const name = methodName(call) ?? "";
  if (PROMISE_METHODS.has(name) || call.apis.some(({ callee }) => callee.name.startsWith("Promise"))) return undefined;
  if (alwaysBlocks(call)) return [];
  switch (libraryEffectOf(call) ?? methodEffectOf(name)) {
    case "file":
      return contactsOf(call).every(({ sync }) => sync) ? [] : undefined;
    case "computes":
    case "wraps":
      return [];
    case "passes":
      return [[call.apis.length > 0 ? call.site.args[0] : receiverOf(call), false]];
    case "takes-item": {
      // The graph does not say what was put in a collection, and a map is where promises are kept.
      const isFilled = call.fn.module.calls.some(
        (other) => /^(set|push)$/.test(methodName(other) ?? "") && isPromised(other.fn.module, other.site.args.at(-1)),
      );
      return isFilled ? undefined : [[receiverOf(call), true]];
    }
    default:
      return undefined;
  }
}

function isPromised({ ir, calls }: Module, value: Expr | undefined): boolean {
  const values = value?.kind === "variable" ? ir.variables[value.id]!.assignments.map((one) => one.value) : [value];
  return values.some((one) => {
    const call = one?.kind === "result" ? calls[one.site]! : undefined;
    if (!call || call.site.use === "awaited") return false;
    return call.targets.length > 0
      ? call.targets.some(({ callee }) => callee.ir.async)
      : methodEffectOf(methodName(call)) !== "takes-item" && sourcesOf(call) === undefined;
  });
}
