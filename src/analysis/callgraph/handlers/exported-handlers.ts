import { HANDLER_EXPORTS, WORKER_METHODS } from "../../../catalog/callback-takers.js";
import { type FileConvention, fileConventions, NEXT_PAGES } from "../../../catalog/file-conventions.js";
import { CLOUD_FUNCTION_TYPES } from "../../../catalog/serving-signs.js";
import { type Expr, stringOf } from "../../ir/module-ir.js";
import { definitionOf, isTrue } from "../../ir/queries.js";
import type { PointsTo } from "../../points-to/points-to.js";
import type { Fn, Module } from "../model.js";
import { functionsIn, functionsWrittenIn, handlersIn } from "./given-functions.js";
import { isCloudFunction, requestLikeness, takenFromFirst } from "./signatures.js";

type Exports = ReadonlyMap<string, Expr>;

/** The exports of a module that a framework or a platform calls, each with its label. */
export function exportedHandlers(module: Module, pointsTo: PointsTo): [Fn, string][] {
  const exports = exportsOf(module);
  const byConvention = conventionsOf(module, exports).flatMap((convention) => convention.exports);
  const isServerFile = module.ir.functions[0]!.directive === "server";
  const found: [Fn, string][] = [];
  for (const [name, value] of exports) {
    const add = (functions: readonly Fn[], label = `the \`${name}\` handler`): void => {
      for (const fn of functions) found.push([fn, label]);
    };
    const functions = (): Fn[] => handlersIn(pointsTo, module, [value]);
    if (HANDLER_EXPORTS.has(name)) add(functions());
    else if (isServerFile) add(functions(), `the server action \`${name}\``);
    else if (byConvention.includes(name) || byConvention.includes("*"))
      add(functions(), name === "default" ? `the handler in ${module.file.name}` : undefined);
    else if (byConvention.includes(`${name}.*`)) {
      for (const { fn, keys } of functionsIn(pointsTo, module, [value], ({ length }) => length === 1))
        add([fn], `the \`${[name, ...keys].join(".")}\` handler`);
    } else if (/^handler$|Handler$/.test(name) || hasCloudType(module, value))
      add(functions().filter((fn) => isForPlatform(module, name, value, fn)));
    else {
      for (const { fn, keys } of functionsWrittenIn(module, [value])) {
        const isWorker = name === "default" && keys.length === 1 && WORKER_METHODS.has(keys[0]!);
        if (isWorker && isWorkerObject(module, value)) add([fn], `the \`${keys[0]}\` handler`);
        else if (keys.length === 0 && isForPlatform(module, name, value, fn)) add([fn]);
      }
    }
  }
  return found;
}

/** By name, for ES modules and CommonJS alike. */
function exportsOf({ ir }: Module): Exports {
  const exports = new Map(ir.allocations[0]!.properties);
  for (const value of ir.moduleValues) {
    exports.set("default", value);
    if (value.kind === "allocation") for (const entry of ir.allocations[value.id]!.properties) exports.set(...entry);
  }
  for (const { object, name, value } of ir.stores) {
    const isExports = object.kind === "allocation" && (object.id === 0 || ir.moduleValues.includes(object));
    if (isExports && name !== undefined) exports.set(name, value);
  }
  return exports;
}

function conventionsOf(module: Module, exports: Exports): FileConvention[] {
  const { frameworks, name } = module.file.role;
  if (frameworks.length === 0 || isTrue(settingOf(module, exports, "prerender"))) return [];
  const stem = name.replace(/\.\w+$/, "");
  return [...fileConventions, NEXT_PAGES].filter(
    (convention) =>
      convention.packages.some((one) => frameworks.includes(one)) &&
      convention.files.test(stem) &&
      (convention !== NEXT_PAGES || isDynamicPage(module, exports)),
  );
}

/** Whether Next renders a page for each request, as far as its own file shows. */
function isDynamicPage(module: Module, exports: Exports): boolean {
  const { ir, file, functions } = module;
  const mode = stringOf(settingOf(module, exports, "dynamic"));
  if (ir.functions[0]!.directive === "client" || mode === "force-static" || mode === "error") return false;
  const revalidate = settingOf(module, exports, "revalidate");
  return (
    mode === "force-dynamic" ||
    (revalidate?.kind === "literal" && revalidate.value === 0) ||
    (file.role.name.includes("[") && !exports.has("generateStaticParams")) ||
    ir.specifiers.includes("next/headers") ||
    ir.variables.some(({ name, owner }) => owner === 0 && /^(?:connection|noStore|unstable_noStore)$/.test(name)) ||
    functions.some((fn) => fn.parent?.id === 0 && takenFromFirst(fn).includes("searchParams")) ||
    ir.reads.some((read) => definitionOf(ir, read.object).kind === "parameter" && read.name === "searchParams")
  );
}

function settingOf({ ir }: Module, exports: Exports, name: string): Expr | undefined {
  const value = exports.get(name);
  return value && definitionOf(ir, value);
}

/** A cloud function is known by its type, by its parameters, or by a handler's name on a function that takes an event. */
function isForPlatform(module: Module, name: string, value: Expr, fn: Fn): boolean {
  const { parameters, async } = fn.ir;
  if (hasCloudType(module, value) || parameters.some(({ type }) => type && hasCloudType(fn.module, type))) return true;
  if (isCloudFunction(fn))
    return !fn.incoming.some(({ kind, call }) => kind === "call" && call.fn.module === fn.module);
  if (name === "handler") return requestLikeness(fn) !== "not" || (async && parameters.length === 0);
  return name.endsWith("Handler") && async && /^_?event$/.test(parameters[0]?.name ?? "");
}

function hasCloudType({ ir }: Module, expr: Expr): boolean {
  if (!ir.specifiers.some((specifier) => CLOUD_FUNCTION_TYPES.has(specifier))) return false;
  const type = expr.kind === "variable" ? ir.variables[expr.id]!.type : expr;
  const named = type?.kind === "typed" ? definitionOf(ir, type.of) : undefined;
  const from = named?.kind === "member" ? definitionOf(ir, named.object) : undefined;
  return from?.kind === "module" && CLOUD_FUNCTION_TYPES.has(from.specifier);
}

/** `export default { fetch }`, and not an object of helpers of which one is called `fetch`. */
function isWorkerObject(module: Module, value: Expr): boolean {
  const given = functionsWrittenIn(module, [value]).filter(({ keys }) => keys.length === 1);
  const takesUrl = ({ ir }: Fn): boolean => /^(?:url|uri|path|id|key)$/.test(ir.parameters[0]?.name ?? "");
  return given.every(({ fn, keys }) => (WORKER_METHODS.has(keys[0]!) || keys[0] === "error") && !takesUrl(fn));
}
