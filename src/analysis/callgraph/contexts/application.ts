import type { Graph } from "../graph.js";
import type { Fn, Module } from "../model.js";
import { readsStream } from "../one-shot/openings.js";

/** A library or a tool has a few listeners too. */
const MOST_HANDLERS = 20;

/**
 * Whether the project has so many handlers that it can be taken for a whole application. Its callers are then in view,
 * and a report can be asked for evidence. Of a library or a sample, the worst has to be assumed.
 */
export function isApplication(graph: Graph): boolean {
  const counts = graph.index(handlerCounts).search(isAny);
  return counts.reduce((sum, count) => sum + count, 0) > MOST_HANDLERS;
}

/** Whether one file has enough handlers to be an application by itself. */
export function hasManyHandlers(module: Module): boolean {
  return countIn(module) > MOST_HANDLERS;
}

function* handlerCounts(module: Module): Iterable<["handlers", number]> {
  const count = countIn(module);
  if (count > 0) yield ["handlers", count];
}

function countIn({ file, functions }: Module): number {
  return file.isTest ? 0 : functions.filter(isTriggered).length;
}

function isAny(): boolean {
  return true;
}

/** A handler that requests or events set off, as against one that takes the pieces of a stream. */
function isTriggered({ role, incoming }: Fn): boolean {
  return role?.timing === "handler" && !incoming.some(({ timing, call }) => timing === "handler" && readsStream(call));
}
