import { compareModules, type Fn, type Module } from "../callgraph/model.js";
import type { CallNode } from "../callgraph/linking/nodes.js";
import { observe } from "../incremental/stage.js";
import { type Expr, stringOf } from "../ir/module-ir.js";
import { definitionOf } from "../ir/queries.js";
import { memo } from "../maps.js";
import { AUTO_IMPORTS } from "../project/resolution/auto-imports.js";
import type { ProjectFile } from "../project/snapshot.js";
import { CallFlow } from "./call-flow.js";
import { Compaction } from "./compaction.js";
import { dataGate } from "./guesses/data-gate.js";
import { Guesses } from "./guesses/guesses.js";
import { type Evaluator, Heap } from "./heap.js";
import { Locals } from "./locals.js";
import { LooseLoads } from "./guesses/loose-loads.js";
import { ModuleValues } from "./module-values.js";
import { Parameters } from "./parameters.js";
import { PointsToSet } from "./solver/points-to-set.js";
import type { PlacedStore } from "./property-names.js";
import { Propagator } from "./solver/propagator.js";
import {
  type ApiValue,
  compareValues,
  functionOf,
  handedOn,
  MIXED,
  type ObjectValue,
  OVERFLOW,
  type Value,
} from "./values.js";

/** A module's budget of moves of a value. An ordinary module needs a few hundred, and a table of 3,000 handlers 20,000. */
const LEAST_MOVES = 100_000;
const MOVES_PER_CALL = 10;

/** The names under which a set keeps the sets of its values' items and types. No property can be called so. */
const ANY_ITEM = "\0item";
const TYPED = "\0typed";

/**
 * Which functions and objects each expression may evaluate to: a points-to analysis that ignores order and calling
 * context, and that evaluates only what is asked for. Its rules are monotone, so the order of work does not matter.
 */
export class PointsTo implements Evaluator {
  readonly sets: Propagator<Value>;
  readonly empty: PointsToSet<Value>;
  readonly heap: Heap;
  readonly outside: ModuleValues;
  readonly calls: CallFlow;
  readonly parameters = new Parameters(this);
  readonly guesses: Guesses;
  private readonly loose: LooseLoads;
  private readonly locals: (Locals | undefined)[] = [];

  /** Unless it `isEditable`, it is loaded once, and then lets go of what a later change would need. */
  constructor(
    readonly isEditable: boolean,
    helpers?: string,
  ) {
    this.sets = new Propagator<Value>(isEditable, OVERFLOW);
    this.empty = new PointsToSet(this.sets.common, true);
    this.heap = new Heap(this.sets, this);
    this.outside = new ModuleValues(this.sets, this.heap, this, helpers);
    this.calls = new CallFlow(this);
    this.guesses = new Guesses(this.sets, isEditable);
    this.loose = new LooseLoads(this.sets, this, this.heap.names.stores, this.guesses, isEditable);
  }

  /** Whether `replace` can make this change. If not, the analysis has to start afresh. */
  canReplace(removed: readonly Module[], added: readonly ProjectFile[]): boolean {
    const isUsed = (name: string): boolean =>
      this.heap.isRead(name) ||
      [...this.outside.byPath.values()].some(
        (module) =>
          !removed.includes(module) &&
          (module.ir.reads.some((read) => read.name === name) ||
            module.ir.sites.some(({ callee }) => callee.kind === "member" && callee.name === name) ||
            module.ir.stores.some((store) => store.name === name)),
      );
    const [before, after] = [removed, added].map((files) => files.map(({ ir }) => ir));
    return this.isEditable && this.heap.names.survives(before!, after!, isUsed);
  }

  /** Takes out and puts in whole modules, and gives the calls whose targets have changed. */
  replace(removed: readonly Module[], added: readonly Module[]): CallNode[] {
    this.guesses.cycles.during(() => this.exchange(removed, added));
    return this.calls.targets.publish();
  }

  /** Gives memory back once the graph is built. Past a pin or a spent budget, a second read may not match the first. */
  compact(): void {
    if (this.isEditable || this.guesses.cycles.hasPins || this.sets.overruns > 0) return;
    const compaction = new Compaction(this);
    for (const locals of this.locals) if (locals) compaction.module(locals);
  }

  /** Those that are known, in an order that depends on the code alone. */
  valuesOf(module: Module, expr: Expr): readonly Value[] {
    const sets = this.setsOf(module, expr);
    this.settle();
    for (const set of sets) if (!set.constant) observe(set);
    const values = sets.length === 1 ? sets[0]!.values : [...new Set(sets.flatMap((set) => set.values))];
    const known = values.includes(MIXED) ? values.filter((value) => value !== MIXED) : values;
    return known.length > 1 ? known.toSorted(compareValues) : known;
  }

  functionsOf(module: Module, expr: Expr): Fn[] {
    if (expr.kind === "function") return [module.functions[expr.id]!];
    return [...new Set(this.valuesOf(module, expr).flatMap((value) => functionOf(value) ?? []))];
  }

  /** The assignments to the property `name` of any of `objects`, in the order of the files. */
  storesInto(objects: Iterable<ObjectValue>, name: string): PlacedStore[] {
    if (!this.heap.stores.has(name)) return [];
    const sets = [...objects].map((object) => this.heap.assignedTo(object, name));
    this.settle();
    for (const set of sets) observe(set);
    const stores = new Set(sets.flatMap(({ values }) => values.filter((one): one is PlacedStore => "store" in one)));
    return [...stores].sort((a, b) => compareModules(a.module, b.module) || a.store.to - b.store.to);
  }

  /** The project module that `specifier` leads to from `module`. */
  moduleOf(module: Module, specifier: string): Module | undefined {
    return this.outside.moduleOf(module, specifier);
  }

  localsOf({ index }: Module): Locals {
    return this.locals[index]!;
  }

  setOf(module: Module, expr: Expr): PointsToSet<Value> {
    const { sets, heap, outside } = this;
    const locals = this.localsOf(module);
    switch (expr.kind) {
      case "unknown":
      case "literal":
      case "concat":
      case "operation":
        return this.empty;
      case "variable":
        return (locals.variables[expr.id] ??= this.variableSet(module, expr.id));
      case "global": {
        const auto = module.file.imports.get(AUTO_IMPORTS);
        return auto?.kind === "auto" ? outside.autoImport(auto, expr.name) : outside.global(expr.name);
      }
      case "parameter":
        return this.parameters.of(module.functions[expr.fn]!, expr.index);
      case "this":
        return this.thisOf(module.functions[expr.fn]!);
      case "module":
        return outside.imported(module, expr.specifier, expr.as);
      case "function":
        return this.alone(heap.functionValue(module.functions[expr.id]!));
      case "allocation":
        return this.alone(heap.allocatedValue(module, expr.id));
      case "result":
        return (locals.results[expr.site] ??= sets.lazy(locals.owner, (into) =>
          this.calls.fillResult(module.calls[expr.site]!, into),
        ));
      case "member":
        if (expr.object.kind === "module" && module.file.imports.get(expr.object.specifier)?.kind === "auto")
          return this.setOf(module, { kind: "global", name: expr.name });
        return this.memberOf(this.setOf(module, expr.object), expr.name);
      case "typed":
        return this.memberOf(this.setOf(module, expr.of), TYPED);
      case "item":
        if (!expr.key) return this.memberOf(this.setOf(module, expr.object), ANY_ITEM);
        break;
      case "either":
      case "cast":
    }
    locals.expressions ??= new Map();
    return memo(locals.expressions, expr, () => sets.lazy(locals.owner, (into) => this.fill(module, expr, into)));
  }

  /** What is read under `name` from the values of `object`. All reads of one name from one set share it. */
  memberOf(object: PointsToSet<Value>, name: string): PointsToSet<Value> {
    const { sets, heap } = this;
    let set = object.members?.get(name);
    if (set) return set;
    set = sets.lazy(object.owner, (into) => {
      if (name === ANY_ITEM) return sets.each(object, (value) => heap.readAny(value, into));
      if (name === TYPED) {
        const all = sets.lazy(object.owner, (set) => sets.each(object, (type) => heap.typed(type, set)));
        const gate = dataGate(sets, this.guesses, into);
        return sets.each(all, (value) => (value.kind === "api" ? sets.add(into, value) : gate(value)));
      }
      sets.each(object, (value) => heap.read(value, name, into));
      this.loose.addLoad(object, name, into);
    });
    (object.members ??= new Map()).set(name, set);
    return set;
  }

  alone(value: ObjectValue | ApiValue): PointsToSet<Value> {
    return (value.alone ??= new PointsToSet<Value>(
      value.kind === "object" ? this.localsOf(value.module).owner : this.sets.common,
      true,
      [value],
    ));
  }

  returnsOf(fn: Fn): PointsToSet<Value> {
    const locals = this.localsOf(fn.module);
    return (locals.of(fn).returns ??= this.sets.lazy(locals.owner, (set) => {
      const gate = dataGate(this.sets, this.guesses, set);
      for (const expr of fn.ir.returns) this.sets.each(this.setOf(fn.module, expr), gate);
      if (fn.ir.yields)
        this.sets.add(set, this.heap.madeAt(fn.module, fn.ir.from, { kind: "list", items: fn.ir.yields }));
    }));
  }

  handOn(from: PointsToSet<Value>, to: PointsToSet<Value>): void {
    const pass = (value: Value): void => {
      const handed = handedOn(value);
      if (handed) this.sets.add(to, handed);
    };
    if (from.constant) from.values.forEach(pass);
    else this.sets.each(from, pass);
  }

  private exchange(removed: readonly Module[], added: readonly Module[]): void {
    const { sets, heap, outside } = this;
    const readers = outside.readersOf(new Set([...removed, ...added].map(({ file }) => file.path)));
    sets.retract([...removed.map((module) => this.localsOf(module).owner), ...readers.steps]);
    for (const module of removed) {
      sets.count -= this.localsOf(module).owner.sets;
      heap.names.remove(module);
      outside.byPath.delete(module.file.path);
      this.locals[module.index] = undefined;
    }
    const stores = added.map((module) => {
      const budget = LEAST_MOVES + MOVES_PER_CALL * module.calls.length;
      this.locals[module.index] = new Locals(module, sets.newOwner(budget));
      outside.byPath.set(module.file.path, module);
      return heap.names.add(module);
    });
    added.forEach((module, index) =>
      sets.within(this.localsOf(module).owner, () => {
        outside.load(module, stores[index]!);
        heap.load(module, stores[index]!);
        for (const placed of stores[index]!) this.loose.addStore(placed);
        this.calls.load(module);
      }),
    );
    readers.redo();
    this.settle();
  }

  /** Sets whose union is the value of `expr`. A question that is made up on the spot leaves no set of its own behind. */
  private setsOf(module: Module, expr: Expr): PointsToSet<Value>[] {
    if (expr.kind === "either") return expr.options.flatMap((option) => this.setsOf(module, option));
    const name = expr.kind === "member" ? expr.name : expr.kind === "item" && !expr.key ? ANY_ITEM : undefined;
    if (name === undefined || !("object" in expr) || expr.object.kind === "module") return [this.setOf(module, expr)];
    return this.setsOf(module, expr.object).map((object) => this.memberOf(object, name));
  }

  private settle(): void {
    this.guesses.settle();
    // Every call has been resolved, and evaluating an expression passes no arguments, so only new sets can grow.
    if (this.isEditable) this.sets.keepOpen();
    else this.sets.seal();
  }

  private fill(module: Module, expr: Expr, into: PointsToSet<Value>): void {
    const { sets, heap } = this;
    if (expr.kind !== "item") {
      const parts = expr.kind === "either" ? expr.options : expr.kind === "cast" ? [expr.value, expr.type] : [];
      return parts.forEach((part) => sets.pipe(this.setOf(module, part), into));
    }
    const object = this.setOf(module, expr.object);
    const key = expr.key && definitionOf(module.ir, expr.key);
    const name = stringOf(key);
    const position = key?.kind === "literal" && typeof key.value === "number" ? key.value : undefined;
    if (position === undefined) return sets.pipe(this.memberOf(object, name ?? ANY_ITEM), into);
    const isPair =
      position === 1 && (expr.object.kind === "parameter" || (expr.object.kind === "item" && !expr.object.key));
    sets.each(object, (value) => {
      const item = value.kind === "object" && value.allocation?.items[position];
      // A spread has no one position.
      if (item && (item.kind !== "item" || item.key)) sets.pipe(this.setOf(value.module, item), into);
      // Going through a map gives its values, which stand for the pairs in `for (const [key, value] of map)`.
      else if (isPair && !(value.kind === "object" && value.isCollection)) sets.add(into, value);
      else heap.readAny(value, into);
    });
  }

  private unionOf(module: Module, exprs: readonly Expr[]): PointsToSet<Value> {
    const { sets } = this;
    return sets.lazy(this.localsOf(module).owner, (set) => {
      for (const expr of exprs) sets.pipe(this.setOf(module, expr), set);
    });
  }

  private variableSet(module: Module, id: number): PointsToSet<Value> {
    const { assignments, type, caught } = module.ir.variables[id]!;
    if (caught) return this.unionOf(module, [...assignments.map(({ value }) => value), ...caught]);
    const only = assignments.length === 1 && !type ? assignments[0]?.value : undefined;
    let base = only;
    while (base?.kind === "member" || base?.kind === "item" || base?.kind === "typed")
      base = base.kind === "typed" ? base.of : base.object;
    // Sharing a set that is found through another variable would recurse along a chain of them.
    if (only && base?.kind !== "variable") return this.setOf(module, only);
    return this.unionOf(module, [...assignments.map(({ value }) => value), ...(type ? [type] : [])]);
  }

  private thisOf(fn: Fn): PointsToSet<Value> {
    const { sets, heap } = this;
    const { home } = fn.ir;
    const locals = this.localsOf(fn.module);
    return (locals.of(fn).self ??= sets.lazy(locals.owner, (set) => {
      // Any named function but a class's method may be a constructor.
      const homeIsPrototype = home?.kind === "member" && home.name === "prototype";
      if (fn.ir.members !== undefined || (fn.ir.name !== "" && !homeIsPrototype && home?.kind !== "function"))
        sets.pipe(heap.heirsOf(heap.instanceOf(fn)), set);
      this.parameters.fillReceivers(fn, set);
      if (!home) return;
      sets.each(this.setOf(fn.module, home), (value) => {
        if (value.kind === "object") sets.pipe(heap.heirsOf(value), set);
      });
    }));
  }
}
