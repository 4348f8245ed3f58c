import { methodEffectOf } from "../../../catalog/call-effects.js";
import { MUTATING_METHODS } from "../../../catalog/plain-calls.js";
import { hasUnseenCallers } from "../../callgraph/unseen-callers.js";
import { type Call, type Fn, methodName, type Module, receiverOf } from "../../callgraph/model.js";
import type { Expr } from "../../ir/module-ir.js";
import { definitionOf } from "../../ir/queries.js";
import type { PointsTo } from "../../points-to/points-to.js";
import { libraryEffectOf } from "./library-calls.js";

const MOST_EXPRESSIONS = 300;

/**
 * Whether a call's targets are all that it has. The points-to analysis lists the project's functions that a callee may
 * be, and not whether it may also be something from outside. So this follows the callee back to where its values are made.
 */
export function hasOnlyKnownTargets(pointsTo: PointsTo, call: Call): boolean {
  if (call.bounded !== undefined || call.skipped) return false;
  const pending: [Module, Expr][] = [[call.fn.module, call.site.callee]];
  const seen = new Set<unknown>();
  const isNew = (key: unknown): boolean => !seen.has(key) && Boolean(seen.add(key));
  const followReturns = ({ module, ir }: Fn): void => ir.returns.forEach((value) => pending.push([module, value]));
  for (const [module, expr] of pending) {
    if (pending.length > MOST_EXPRESSIONS) return false;
    const follow = (value: Expr | undefined): void => void (value && pending.push([module, value]));
    switch (expr.kind) {
      case "variable": {
        const variable = module.ir.variables[expr.id]!;
        if (isNew(variable)) for (const { value } of variable.assignments) follow(value);
        break;
      }
      case "parameter": {
        const fn = module.functions[expr.fn]!;
        if (!isNew(fn.ir.parameters[expr.index])) break;
        if (hasUnseenCallers(fn)) return false;
        for (const { call: from, args, kind } of fn.incoming) {
          if (from.fn.module.file.isTest) continue;
          const given = args[expr.index] ?? args.find((arg) => arg.kind === "item" && !arg.key);
          if (given) pending.push([from.fn.module, given]);
          else if (kind === "callback") return false;
        }
        break;
      }
      case "member":
      case "item": {
        if (!isNew(expr)) break;
        follow(expr.object);
        if (definitionOf(module.ir, expr.object).kind === "module") break;
        const name = expr.kind === "member" ? expr.name : undefined;
        const objects = pointsTo.valuesOf(module, expr.object);
        for (const object of objects) {
          if (object.kind !== "object") continue;
          // A collection can be filled by any call of `push` or `set`.
          if (object.isCollection) return false;
          const { properties = [], items = [], parents = [], kind } = object.allocation ?? {};
          const held = properties.flatMap(([key, value]) => (name === undefined || key === name ? value : []));
          for (const value of [...held, ...items, ...(kind === "object" ? parents : [])])
            pending.push([object.module, value]);
        }
        for (const { module: writer, store } of pointsTo.storesInto(
          objects.filter((value) => value.kind === "object"),
          name ?? "[]",
        ))
          if (!writer.file.isTest) pending.push([writer, store.value]);
        break;
      }
      case "result": {
        const maker = module.calls[expr.site]!;
        if (!isNew(maker)) break;
        if (maker.bounded !== undefined) return false;
        if (maker.targets.length > 0) {
          follow(maker.site.callee);
          if (maker.site.kind !== "new") for (const { callee } of maker.targets) followReturns(callee);
        } else if (libraryEffectOf(maker) === "passes") follow(maker.site.args[0]);
        else if (methodEffectOf(methodName(maker)) === "passes" && !MUTATING_METHODS.has(methodName(maker)))
          follow(receiverOf(maker));
        else return false;
        break;
      }
      case "either":
        expr.options.forEach(follow);
        break;
      case "cast":
        follow(expr.value);
        break;
      case "module":
        if (!pointsTo.moduleOf(module, expr.specifier)) return false;
        break;
      case "global":
        return false;
      default:
    }
  }
  return true;
}
