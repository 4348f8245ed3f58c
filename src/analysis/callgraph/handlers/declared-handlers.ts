import {
  HANDLER_DECORATORS,
  HANDLER_METHODS,
  LISTENER_PROPERTIES,
  RESOLVER_TYPES,
} from "../../../catalog/callback-takers.js";
import { functionsWrittenIn } from "./given-functions.js";
import type { PointsTo } from "../../points-to/points-to.js";
import { exportedHandlers } from "./exported-handlers.js";
import { isMiddleware } from "./signatures.js";
import type { Fn, Module } from "../model.js";

/**
 * The handlers that no call registers, each with its label: decorated methods, the exports that a framework calls,
 * server actions, tables of resolvers, `onmessage`, and middleware by its shape.
 */
export function declaredHandlers(module: Module, pointsTo: PointsTo): [Fn, string][] {
  const found: [Fn, string][] = [];
  for (const fn of module.functions) {
    for (const { name } of fn.ir.decorators ?? []) {
      const methods = module.ir.allocations[fn.ir.members ?? -1]?.properties ?? [];
      for (const [key, method] of methods) {
        if (method.kind !== "function" || !HANDLER_METHODS.get(name)?.has(key)) continue;
        found.push([module.functions[method.id]!, `the \`${fn.ir.name}.${key}\` handler`]);
      }
    }
    const decorator = fn.ir.decorators?.find(({ name }) => HANDLER_DECORATORS.has(name));
    if (decorator && fn.ir.members === undefined) {
      const argument = decorator.argument === undefined ? "" : JSON.stringify(decorator.argument);
      found.push([fn, `the \`@${decorator.name}(${argument})\` handler`]);
    } else if (fn.id > 0 && fn.ir.directive === "server") {
      found.push([fn, fn.ir.name ? `the server action \`${fn.ir.name}\`` : "a server action"]);
    } else if (
      (isMiddleware(fn) || (fn.ir.name === "execute" && fn.ir.parameters[0]?.name === "interaction")) &&
      !fn.incoming.some((edge) => edge.kind === "call" && !edge.call.fn.module.file.isTest)
    ) {
      found.push([fn, `the request handler${fn.ir.name && ` \`${fn.ir.name}\``}`]);
    }
  }
  const { allocations, stores } = module.ir;
  for (const { name = "", value } of stores) {
    if (!LISTENER_PROPERTIES.has(name)) continue;
    for (const fn of pointsTo.functionsOf(module, value)) found.push([fn, `the \`${name}\` handler`]);
  }
  for (const { kind, properties } of allocations) {
    if (kind === "type" || kind === "class" || !properties.some(([key]) => RESOLVER_TYPES.has(key))) continue;
    for (const [type, fields] of properties.filter(([key]) => /^[A-Z]/.test(key))) {
      for (const { fn, keys } of functionsWrittenIn(module, [fields]))
        if (keys.length > 0) found.push([fn, `the resolver \`${type}.${keys[0]}\``]);
    }
  }
  return [...found, ...exportedHandlers(module, pointsTo)];
}
