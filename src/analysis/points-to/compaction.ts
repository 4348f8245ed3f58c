import type { Evaluator } from "./heap.js";
import type { FunctionLocals, Locals } from "./locals.js";
import type { PointsToSet } from "./solver/points-to-set.js";
import type { ObjectValue, Value } from "./values.js";

/**
 * Shrinks what a sealed analysis keeps. A sealed set is no more than its values, and most have none or one, so a few
 * shared sets can stand for them. What was read from a set is forgotten, since the objects' slots give it again.
 */
export class Compaction {
  constructor(private readonly evaluator: Pick<Evaluator, "empty" | "alone">) {}

  module(locals: Locals): void {
    for (const sets of [locals.variables, locals.results]) this.list(sets);
    this.table(locals.expressions);
    for (const object of locals.objects) if (object) this.object(object);
    for (const fn of locals.functions) if (fn) this.function(fn);
  }

  private function(fn: FunctionLocals): void {
    fn.self &&= this.shared(fn.self);
    fn.returns &&= this.shared(fn.returns);
    if (fn.parameters) this.list(fn.parameters);
    if (fn.arrivals) fn.arrivals.facts = undefined;
    if (fn.value) this.object(fn.value);
    if (fn.instance) this.object(fn.instance);
  }

  private object(object: ObjectValue): void {
    object.parents &&= this.shared(object.parents);
    object.copied &&= this.shared(object.copied);
    object.heirs &&= this.shared(object.heirs);
    object.implementers &&= this.shared(object.implementers);
    this.table(object.slots);
    object.own = undefined;
    if (object.alone) object.alone.members = undefined;
    for (const [name, { values }] of object.writes ?? []) if (values.length === 0) object.writes?.delete(name);
    if (object.writes?.size === 0) object.writes = undefined;
  }

  private list(sets: (PointsToSet<Value> | undefined)[]): void {
    sets.forEach((set, index) => (sets[index] = set && this.shared(set)));
  }

  private table<K>(sets: Map<K, PointsToSet<Value>> | undefined): void {
    sets?.forEach((set, key) => sets.set(key, this.shared(set)));
  }

  private shared(set: PointsToSet<Value>): PointsToSet<Value> {
    set.members = set.facts = undefined;
    const only = set.values[0];
    if (!only) return this.evaluator.empty;
    return set.values.length === 1 && (only.kind === "object" || only.kind === "api")
      ? this.evaluator.alone(only)
      : set;
  }
}
