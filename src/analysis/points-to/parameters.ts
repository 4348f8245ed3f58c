import type { Fn } from "../callgraph/model.js";
import { UNKNOWN } from "../ir/module-ir.js";
import { mayHoldFunction } from "../ir/queries.js";
import { SETTLED } from "./built-ins.js";
import { dataGate } from "./guesses/data-gate.js";
import type { Guesses } from "./guesses/guesses.js";
import type { Evaluator, Heap } from "./heap.js";
import type { Arrival } from "./locals.js";
import { PointsToSet } from "./solver/points-to-set.js";
import type { Propagator } from "./solver/propagator.js";
import type { Value } from "./values.js";

type Solver = Evaluator & { readonly sets: Propagator<Value>; readonly heap: Heap; readonly guesses: Guesses };

/** What functions are called with. */
export class Parameters {
  constructor(private readonly pointsTo: Solver) {}

  arrive(fn: Fn, arrival: Arrival): void {
    if (arrival.module.file.isTest && !fn.module.file.isTest) return;
    if (arrival.args.some(mayHoldFunction) || (arrival.self && takesReceiver(fn)))
      this.pointsTo.sets.add(this.arrivalsAt(fn), arrival);
  }

  of(fn: Fn, index: number): PointsToSet<Value> {
    const { pointsTo } = this;
    const { sets, heap } = pointsTo;
    const locals = pointsTo.localsOf(fn.module);
    const parameters = (locals.of(fn).parameters ??= new Array<undefined>(fn.ir.parameters.length));
    return (parameters[index] ??= sets.lazy(locals.owner, (set) => {
      const { type, rest } = fn.ir.parameters[index] ?? {};
      if (type?.kind === "literal") return;
      if (type) sets.pipe(pointsTo.setOf(fn.module, type), set);
      if (fn.ir.isExecutor && index < 2)
        sets.add(set, heap.madeAt(fn.module, fn.ir.from + index, { kind: "list", properties: [[SETTLED, UNKNOWN]] }));
      const pass = dataGate(sets, pointsTo.guesses, set);
      sets.eachRecord(this.arrivalsAt(fn), ({ module, point, args, spreads }) => {
        const arg = args[index] ?? (spreads ? args.at(-1) : undefined);
        if (arg && rest) pass(heap.madeAt(module, point, { kind: "list", items: [arg, ...args.slice(index + 1)] }));
        else if (arg) sets.each(pointsTo.setOf(module, arg), pass);
      });
    }));
  }

  /** Adds the objects that callers give a function as its `this`. */
  fillReceivers(fn: Fn, into: PointsToSet<Value>): void {
    const { pointsTo } = this;
    pointsTo.sets.eachRecord(this.arrivalsAt(fn), ({ module, self }) => {
      if (self && takesReceiver(fn)) pointsTo.handOn(pointsTo.setOf(module, self), into);
    });
  }

  private arrivalsAt(fn: Fn): PointsToSet<Arrival> {
    const locals = this.pointsTo.localsOf(fn.module);
    return (locals.of(fn).arrivals ??= new PointsToSet(locals.owner));
  }
}

/** A class's methods are run on its instances, which they know already. */
function takesReceiver({ ir: { usesThis, home, members } }: Fn): boolean {
  return usesThis === true && members === undefined && !(home?.kind === "member" && home.name === "prototype");
}
