import { derived } from "./derived.js";
import { callersOf, continuesCaller } from "./callers.js";
import { compareModules, type Fn } from "./model.js";

/**
 * Whether invocations start here: at a top level, a handler, a function with no known caller, or the first function of
 * a cycle that nothing else leads to.
 */
export const isEntryPoint = derived((fn: Fn): boolean => {
  if (isRoot(fn)) return true;
  const above = new Map<Fn, Fn | undefined>([[fn, undefined]]);
  for (const inner of above.keys()) {
    if (isRoot(inner) || rooted(inner).known) {
      for (let on: Fn | undefined = inner; on; on = above.get(on)) rooted(on).known = true;
      return false;
    }
    if ((compareModules(inner.module, fn.module) || inner.id - fn.id) < 0) return false;
    for (const { call } of callersOf(inner)) if (!above.has(call.fn)) above.set(call.fn, inner);
  }
  const cycle = new Set([fn]);
  for (const { calls } of cycle) {
    for (const edge of calls.flatMap(({ edges }) => edges))
      if (continuesCaller(edge) && above.has(edge.to)) cycle.add(edge.to);
  }
  return cycle.size === above.size;
});

/** Whether a search has found a root above the function, which spares a long chain a search from each of its links. */
const rooted = derived<Fn, { known: boolean }>(() => ({ known: false }));

function isRoot(fn: Fn): boolean {
  return fn.role?.timing === "handler" || callersOf(fn).length === 0;
}
