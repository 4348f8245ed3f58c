import { callersOf, continuesCaller } from "../callgraph/callers.js";
import type { Call, Fn } from "../callgraph/model.js";

/** Finds the calls of one sort that some functions make, themselves or through others, without looking elsewhere. */
export class CallsBelow<T> {
  /** For each function that has been looked at: what its own calls are, if it leads to any at all. */
  private readonly known = new Map<Fn, readonly T[] | undefined>();

  constructor(private readonly pick: (call: Call) => T | undefined) {}

  /** The functions, of `roots` and those that they run, that lead to such a call. Those `done` are passed over. */
  functions(roots: readonly Fn[], done?: ReadonlySet<Fn>): Set<Fn> {
    this.explore(roots);
    const counts = (fn: Fn): boolean => this.known.get(fn) !== undefined && !done?.has(fn);
    const found = new Set(roots.filter(counts));
    for (const fn of found) {
      for (const { edges } of fn.calls)
        for (const edge of edges) if (continuesCaller(edge) && counts(edge.to)) found.add(edge.to);
    }
    return found;
  }

  /** What the own calls are of functions that `functions` gave. */
  in(functions: Iterable<Fn>): T[] {
    return [...functions].flatMap((fn) => this.known.get(fn) ?? []);
  }

  private explore(roots: readonly Fn[]): void {
    const { known } = this;
    const fresh = roots.filter((fn) => !known.has(fn));
    for (const fn of fresh) known.set(fn, undefined);
    const leading: Fn[] = [];
    for (const fn of fresh) {
      let own: T[] | undefined;
      for (const call of fn.calls) {
        const picked = this.pick(call);
        if (picked !== undefined) (own ??= []).push(picked);
        for (const edge of call.edges) {
          if (!continuesCaller(edge)) continue;
          if (known.get(edge.to)) own ??= [];
          else if (!known.has(edge.to)) {
            known.set(edge.to, undefined);
            fresh.push(edge.to);
          }
        }
      }
      if (!own) continue;
      known.set(fn, own);
      leading.push(fn);
    }
    for (const fn of leading) {
      for (const { call } of callersOf(fn)) {
        if (!known.has(call.fn) || known.get(call.fn)) continue;
        known.set(call.fn, []);
        leading.push(call.fn);
      }
    }
  }
}
