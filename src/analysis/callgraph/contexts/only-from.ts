import type { Edge, Fn } from "../model.js";

export interface Confinement {
  readonly isSource: (fn: Fn) => boolean;
  /** A source that stays confined whoever calls it. */
  readonly isSealed: (fn: Fn) => boolean;
  readonly isQuiet: (edge: Edge) => boolean;
  /** It is never confined, unless it is sealed. */
  readonly isOpen: (fn: Fn) => boolean;
}

/** The functions that can be reached from sources or over quiet edges, and in no other way. Each is found on demand. */
export class OnlyFrom {
  private readonly known = new Map<Fn, boolean>();

  constructor(private readonly rules: Confinement) {}

  /** Searches upward, depth first, for a way in that is neither. */
  has(start: Fn): boolean {
    const { known, rules } = this;
    const answer = known.get(start);
    if (answer !== undefined) return answer;
    const below = new Map<Fn, Fn[]>([[start, []]]);
    const confined: Fn[] = [];
    const path = [{ fn: start, next: -1 }];
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const { fn } = top;
      if (top.next < 0) {
        const isSettled = known.get(fn) ?? (rules.isSealed(fn) || undefined);
        const isSource = isSettled ?? rules.isSource(fn);
        if (isSettled === undefined ? rules.isOpen(fn) || !(isSource || fn.incoming.some(carries)) : !isSettled) {
          for (const step of path) known.set(step.fn, false);
          return false;
        }
        if (isSource) confined.push(fn);
        top.next = isSettled ? Infinity : 0;
      }
      const edge = fn.incoming[top.next++];
      if (!edge) path.pop();
      else if (edge.carries && rules.isQuiet(edge)) confined.push(fn);
      else if (edge.carries) {
        const caller = edge.call.fn;
        if (below.has(caller)) below.get(caller)!.push(fn);
        else {
          below.set(caller, [fn]);
          path.push({ fn: caller, next: -1 });
        }
      }
    }
    // What is left is a cycle that nothing calls, which is a way in as any uncalled function is.
    const reached = new Set(confined);
    for (const fn of reached) for (const callee of below.get(fn)!) reached.add(callee);
    const free = new Set([...below.keys()].filter((fn) => !reached.has(fn)));
    for (const fn of free) for (const callee of below.get(fn)!) free.add(callee);
    for (const fn of below.keys()) known.set(fn, !free.has(fn));
    return !free.has(start);
  }
}

function carries(edge: Edge): boolean {
  return edge.carries;
}
