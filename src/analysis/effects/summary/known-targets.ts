import { methodEffectOf } from "../../../catalog/call-effects.js";
import { MUTATING_METHODS } from "../../../catalog/plain-calls.js";
import type { Graph } from "../../callgraph/graph.js";
import { hasUnseenCallers } from "../../callgraph/unseen-callers.js";
import { type Call, methodName, type Module, receiverOf } from "../../callgraph/model.js";
import { COPIES, type Expr, INHERITS } from "../../ir/module-ir.js";
import { definitionOf } from "../../ir/queries.js";
import { memo } from "../../maps.js";
import type { PointsTo } from "../../points-to/points-to.js";
import { ITEMS } from "../../points-to/property-names.js";
import { isData, type Value } from "../../points-to/values.js";
import { libraryEffectOf } from "./library-calls.js";
import { Trail } from "./trail.js";

/**
 * Whether a call's targets are all that it has. The points-to analysis lists the project's functions that a callee may
 * be, and not whether it may also be something from outside. So this follows the callee back to where its values are made.
 * A call of library functions alone may lead to any library. `callback` asks the same of one of the call's arguments.
 */
export function hasOnlyKnownTargets(graph: Graph, call: Call, callback?: Expr): boolean {
  const { pointsTo } = graph;
  if (call.bounded !== undefined || call.skipped) return false;
  const isLibrary = !callback && call.targets.length === 0;
  // When a member is read from an expression, the question holds the objects that the graph has for that.
  const trail = new Trail<readonly Value[] | undefined>();
  trail.add(call.fn.module, callback ?? call.site.callee, undefined);
  const holders = new Map<Expr, readonly Value[]>();
  for (const { module, expr, question: expected, isNew, follow } of trail.leads()) {
    switch (expr.kind) {
      case "parameter": {
        const fn = module.functions[expr.fn]!;
        if (!isNew(fn.ir.parameters[expr.index])) break;
        if (hasUnseenCallers(fn)) return false;
        for (const { call: from, args, kind } of fn.incoming) {
          if (from.fn.module.file.isTest) continue;
          const given = args[expr.index] ?? args.find((arg) => arg.kind === "item" && !arg.key);
          if (given) follow(given, from.fn.module);
          else if (kind === "callback") return false;
        }
        break;
      }
      // A computed name can pick what is inherited, or was stored under any name.
      case "item":
        return false;
      case "member": {
        if (!isNew(expr)) break;
        const objects = memo(holders, expr, () => pointsTo.valuesOf(module, expr.object));
        trail.add(module, expr.object, objects);
        if (definitionOf(module.ir, expr.object).kind === "module") break;
        for (const object of objects) {
          if (object.kind !== "object") continue;
          // A collection can be filled by any call of `push` or `set`.
          if (object.isCollection) return false;
          const { properties = [], items = [], parents = [], kind } = object.allocation ?? {};
          const held = properties.flatMap(([key, value]) => (key === expr.name ? value : []));
          for (const value of [...held, ...items]) follow(value, object.module);
          if (kind === "object") for (const parent of parents) trail.add(object.module, parent, undefined);
        }
        const own = objects.filter((value) => value.kind === "object");
        for (const name of [expr.name, ITEMS])
          for (const { module: writer, store } of pointsTo.storesInto(own, name))
            if (!writer.file.isTest) follow(store.value, writer);
        for (const object of own.filter(isNew))
          for (const [from, source] of graph.index(mixedIn).get(object)) trail.add(from, source, undefined);
        break;
      }
      // Where much plain data comes together the graph drops it, along with what its members hold.
      case "allocation":
        if (expected && pointsTo.valuesOf(module, expr).some((value) => isData(value) && !expected.includes(value)))
          return false;
        break;
      case "result": {
        const maker = module.calls[expr.site]!;
        if (!isNew(maker)) break;
        if (maker.bounded !== undefined) return false;
        if (maker.targets.length > 0) {
          trail.add(module, maker.site.callee, undefined);
          for (const { callee } of maker.site.kind === "new" ? [] : maker.targets)
            for (const value of callee.ir.returns) follow(value, callee.module);
        } else if (libraryEffectOf(maker) === "passes") follow(maker.site.args[0]);
        else if (maker.apis.some(({ callee }) => callee.name === "JSON.parse")) break;
        else if (isLibrary && maker.apis.length > 0) {
          trail.add(module, maker.site.callee, undefined);
          if (maker.apis.some(({ callee }) => callee.name === "promisify")) follow(maker.site.args[0]);
        } else if (methodEffectOf(methodName(maker)) === "passes" && !MUTATING_METHODS.has(methodName(maker)))
          follow(receiverOf(maker));
        else return false;
        break;
      }
      case "module":
        if (!isLibrary && !pointsTo.moduleOf(module, expr.specifier)) return false;
        break;
      case "global":
        if (!isLibrary) return false;
        break;
      default:
    }
  }
  return !trail.isCutShort;
}

/** By object: those whose members a module gives it, as `Object.assign` does. */
function mixedIn(module: Module, pointsTo: PointsTo): [Value, [Module, Expr]][] {
  return (module.file.isTest ? [] : module.ir.stores).flatMap(({ object, name, value }) =>
    name === COPIES || name === INHERITS
      ? pointsTo.valuesOf(module, object).map((target): [Value, [Module, Expr]] => [target, [module, value]])
      : [],
  );
}
