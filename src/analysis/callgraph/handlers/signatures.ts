import { ERROR_PARAMETER, MIDDLEWARE_PARAMETERS } from "../../../catalog/callback-takers.js";
import { MESSAGE_NAMES, REQUEST_NAMES, RESOLVER_PARAMETERS } from "../../../catalog/serving-signs.js";
import { append, NONE } from "../../maps.js";
import { fromIR } from "../derived.js";
import type { Fn, Module } from "../model.js";

const MIDDLEWARE_PARAMETER = /^_?(req|request|ctx|context|c|socket|msg|message|err|error)$/;

export function isErrorFirst(fn: Fn): boolean {
  const name = fn.ir.parameters[0]?.name ?? "";
  // A lone `e` is as often an event or an element.
  return ERROR_PARAMETER.test(name) && (name !== "e" || fn.ir.parameters.length > 1) && !isMiddleware(fn);
}

export function isMiddleware(fn: Fn): boolean {
  return fn.ir.parameters.length > 1 && MIDDLEWARE_PARAMETERS.test(parameterList(fn));
}

/** Tells middleware from the plug-ins that parsers and test libraries take through `use`. */
export function mayBeMiddleware(fn: Fn): boolean {
  const { parameters } = fn.ir;
  const takesNext = parameters.at(-1)?.name === "next" || takenFromFirst(fn).includes("next");
  return takesNext || MIDDLEWARE_PARAMETER.test(parameters[0]?.name ?? "");
}

/** `(event, context)`, as cloud functions take. */
export function isCloudFunction(fn: Fn): boolean {
  return /^_?(?:event|evt),_?(?:context|ctx)(?:,_?(?:callback|cb))?$|^_?context,_?req(?:uest)?$/.test(
    parameterList(fn),
  );
}

/** How much a function's parameters look like a request's. */
export function requestLikeness(fn: Fn): "surely" | "maybe" | "not" {
  const first = fn.ir.parameters[0]?.name;
  if (first === undefined) return "not";
  const names = first === "" ? takenFromFirst(fn) : [first.replace(/^_+/, "")];
  const list = parameterList(fn);
  const hasShape = isCloudFunction(fn) || RESOLVER_PARAMETERS.test(list) || /^_?call,(?:callback|cb)$/.test(list);
  if (hasShape || names.some((name) => REQUEST_NAMES.has(name))) return "surely";
  return names.some((name) => MESSAGE_NAMES.has(name)) ? "maybe" : "not";
}

/** The members that a function's first parameter is destructured into. */
export function takenFromFirst({ id, ir, module }: Fn): readonly string[] {
  return (ir.parameters[0]?.name === "" && destructuredIn(module).get(id)) || NONE;
}

const destructuredIn = fromIR(({ ir }: Module): Map<number, string[]> => {
  const names = new Map<number, string[]>();
  for (const read of ir.reads) {
    const { object } = read;
    const given = object.kind === "either" ? object.options[0] : object;
    if (given?.kind === "parameter" && given.index === 0) append(names, given.fn, read.name);
  }
  return names;
});

function parameterList({ ir }: Fn): string {
  return ir.parameters.map(({ name }) => name).join();
}
