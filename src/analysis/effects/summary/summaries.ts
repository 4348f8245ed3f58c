import type { Graph } from "../../callgraph/graph.js";
import type { Edge, Fn } from "../../callgraph/model.js";
import type { SymbolicEvaluator } from "../../paths/symbolic-evaluator.js";
import { BodyEffects, runsAsPartOf } from "./body-effects.js";
import { addEffect, type Effects, noEffects, sizeOf } from "./effects.js";
import { Mutations } from "./mutations/mutations.js";
import { Places } from "./places.js";

/** Paths can grow with each round of a recursion, so one that has not settled by then is unknown. */
const MOST_ROUNDS = 5;
/** A larger cycle is gone through once, and is unknown. */
const LARGEST_CYCLE = 40;

interface Visit {
  readonly fn: Fn;
  readonly order: number;
  readonly callees: Iterator<Fn>;
  lowest: number;
}

/** The effects of each function, worked out callees first from the function that is asked about. */
export class Summaries {
  readonly places: Places;
  readonly mutations: Mutations;
  readonly bodies: BodyEffects;
  private readonly known = new Map<Fn, Effects>();

  /** A function that reaches more than `mostReached` others is not looked into, and is unknown. */
  constructor(
    graph: Graph,
    symbolic: SymbolicEvaluator,
    private readonly mostReached: number,
  ) {
    this.places = new Places(graph.pointsTo);
    this.mutations = new Mutations(graph);
    this.bodies = new BodyEffects(graph, symbolic, this.places, (fn) => this.of(fn));
  }

  of(fn: Fn): Effects {
    if (this.known.has(fn)) return this.known.get(fn)!;
    if (this.reachesTooMany(fn)) this.known.set(fn, incomplete(fn, noEffects()));
    else this.solveFrom(fn);
    return this.known.get(fn)!;
  }

  private reachesTooMany(start: Fn): boolean {
    const reached = new Set([start]);
    for (const fn of reached) {
      for (const callee of calleesOf(fn)) reached.add(callee);
      if (reached.size > this.mostReached) return true;
    }
    return false;
  }

  /** Tarjan's algorithm for strongly connected components, with a stack of its own. */
  private solveFrom(start: Fn): void {
    const visits = new Map<Fn, Visit>();
    const open: Fn[] = [];
    const path: Visit[] = [];
    const enter = (fn: Fn): void => {
      const visit = { fn, order: visits.size, lowest: visits.size, callees: calleesOf(fn).values() };
      visits.set(fn, visit);
      open.push(fn);
      path.push(visit);
    };
    enter(start);
    for (let visit = path.at(-1); visit; visit = path.at(-1)) {
      const next = visit.callees.next();
      if (!next.done) {
        if (this.known.has(next.value)) continue;
        const seen = visits.get(next.value);
        if (seen) visit.lowest = Math.min(visit.lowest, seen.order);
        else enter(next.value);
        continue;
      }
      path.pop();
      const caller = path.at(-1);
      if (caller) caller.lowest = Math.min(caller.lowest, visit.lowest);
      if (visit.lowest === visit.order) this.solve(open.splice(open.lastIndexOf(visit.fn)));
    }
  }

  private solve(component: Fn[]): void {
    // The order of a search depends on where it started.
    component.sort((a, b) => a.module.file.path.localeCompare(b.module.file.path, "en") || a.id - b.id);
    const isRecursive = component.length > 1 || calleesOf(component[0]!).includes(component[0]!);
    for (const fn of component) this.known.set(fn, noEffects());
    for (let round = 0; round < (component.length > LARGEST_CYCLE ? 1 : MOST_ROUNDS); round++) {
      let grew = false;
      for (const fn of component) {
        const effects = this.bodies.of(fn, () => true);
        grew ||= sizeOf(effects) > sizeOf(this.known.get(fn)!);
        this.known.set(fn, effects);
      }
      if (!isRecursive || !grew) return;
    }
    for (const fn of component) incomplete(fn, this.known.get(fn)!);
  }
}

function incomplete({ module, ir }: Fn, effects: Effects): Effects {
  addEffect(effects, "unknown", "bound", { spot: { module, point: ir.from }, reason: "bound" });
  return effects;
}

function calleesOf({ calls }: Fn): Fn[] {
  return calls.flatMap(({ edges }) => edges.filter(runsAsPartOf).map(({ to }: Edge) => to));
}
