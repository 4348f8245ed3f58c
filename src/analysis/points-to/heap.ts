import { COPIES, type Expr, INHERITS, type AllocationSite } from "../ir/module-ir.js";
import { ALIASED } from "../ir/types.js";
import { PointsToSet } from "./solver/points-to-set.js";
import type { Propagator } from "./solver/propagator.js";
import { append, memo } from "../maps.js";
import type { Fn, Module } from "../callgraph/model.js";
import type { Locals } from "./locals.js";
import { isAccessor, ITEMS, type PlacedStore, PropertyNames } from "./property-names.js";
import { type ApiValue, MIXED, ObjectValue, stepInto, type Value, type Written } from "./values.js";

/** The slot for what a map holds under any literal key. */
export const KEYED_ITEMS = "[*]";
/** The stores that link one object to another. */
const LINKS = [INHERITS, COPIES, "prototype"];
/** The slot for all the methods of a class or of its instances. */
export const METHODS = "[methods]";
/** What is read under these names from plain data is the language's own. */
const DATA_METHODS: ReadonlySet<string> = new Set(
  [Array, String, Map, Set].flatMap((type) => Object.getOwnPropertyNames(type.prototype)),
);
const EVERYTHING = "<everything>";

/** What the heap needs from the evaluation of expressions. */
export interface Evaluator {
  /** Modules may come and go. */
  readonly isEditable: boolean;
  readonly empty: PointsToSet<Value>;
  localsOf(module: Module): Locals;
  setOf(module: Module, expr: Expr): PointsToSet<Value>;
  memberOf(object: PointsToSet<Value>, name: string): PointsToSet<Value>;
  alone(value: ObjectValue | ApiValue): PointsToSet<Value>;
  /** Lets values flow into a parameter, a result or a property. */
  handOn(from: PointsToSet<Value>, to: PointsToSet<Value>): void;
  returnsOf(fn: Fn): PointsToSet<Value>;
}

/** Objects and their properties. A property's assignments are looked at only once somebody reads one of that name. */
export class Heap {
  readonly names = new PropertyNames();
  readonly accessors: ReadonlySet<string> = this.names.accessors;
  readonly stores = this.names.watchedStores;
  private readonly active = new Set<string>(LINKS);

  constructor(
    private readonly sets: Propagator<Value>,
    private readonly evaluator: Evaluator,
  ) {}

  /** Follows a new module's stores, and links what inherits or implements, which has to be known from the other end. */
  load(module: Module, stores: readonly PlacedStore[]): void {
    for (const placed of stores) if (this.active.has(placed.name)) this.follow(placed);
    for (const fn of module.functions) {
      if (fn.ir.members === undefined) continue;
      this.link(this.instanceOf(fn), true);
      this.link(this.functionValue(fn), true);
    }
    module.ir.allocations.forEach(({ kind, parents, implemented }, id) => {
      const declared = kind === "type" ? parents.length > 0 : implemented.length > 0;
      if (declared && kind !== "class") this.link(this.allocatedValue(module, id), false);
    });
  }

  /** Whether a property of this name has been read from any object. */
  isRead(name: string): boolean {
    return this.active.has(name);
  }

  allocatedValue(module: Module, id: number): ObjectValue {
    return (this.evaluator.localsOf(module).objects[id] ??= new ObjectValue(module, 4 * id, module.ir.allocations[id]));
  }

  functionValue(fn: Fn): ObjectValue {
    const { module, ir, id } = fn;
    const locals = this.evaluator.localsOf(module).of(fn);
    return (locals.value ??= new ObjectValue(module, 4 * id + 1, allocationAt(module, ir.statics), fn));
  }

  instanceOf(fn: Fn): ObjectValue {
    const { module, ir, id } = fn;
    const locals = this.evaluator.localsOf(module).of(fn);
    return (locals.instance ??= new ObjectValue(module, 4 * id + 2, allocationAt(module, ir.members), undefined, fn));
  }

  /** An object that the code at `point` makes without writing it out. */
  madeAt(module: Module, point: number, parts: Pick<AllocationSite, "kind"> & Partial<AllocationSite>): ObjectValue {
    return new ObjectValue(module, 4 * point + 3, {
      properties: [],
      items: [],
      parents: [],
      implemented: [],
      ...parts,
    });
  }

  /** Adds to `into` what `value[name]` may be. */
  read(value: Value, name: string, into: PointsToSet<Value>): void {
    switch (value.kind) {
      case "object":
        if (name === "prototype" && value.fn) this.sets.add(into, this.instanceOf(value.fn));
        else if (name === "()" && value.fn) this.sets.pipe(this.evaluator.returnsOf(value.fn), into);
        else if (name === "constructor" && value.instanceOf) this.sets.add(into, this.functionValue(value.instanceOf));
        else this.sets.pipe(this.slot(value, name), into);
        return;
      case "api": {
        const member = isAccessor(name) || name.startsWith("[") ? undefined : stepInto(value, name);
        if (member) this.sets.add(into, member);
        return;
      }
      case "skipped":
      case "overflow":
        if (value !== MIXED || !DATA_METHODS.has(name)) this.sets.add(into, value);
        return;
      case "bound":
    }
  }

  /** Adds to `into` what `value[key]` may be for an unknown key. */
  readAny(value: Value, into: PointsToSet<Value>): void {
    if (value.kind === "object") this.sets.pipe(this.slot(value, EVERYTHING), into);
    else if (value.kind === "overflow") this.sets.add(into, value);
  }

  write(object: ObjectValue, name: string, written: Written): void {
    // What a test puts into the program's objects is a mock, and no part of the program.
    if (written.module.file.isTest && !object.module.file.isTest) return;
    this.sets.add(this.writesTo(object, name), written);
  }

  /** What is assigned to `object[name]`. It is complete once the analysis has settled. */
  assignedTo(object: ObjectValue, name: string): PointsToSet<Written> {
    this.activate(name);
    return this.writesTo(object, name);
  }

  heirsOf(object: ObjectValue): PointsToSet<Value> {
    return (object.heirs ??= this.lazy(object, (set) => this.sets.add(set, object)));
  }

  /** Adds to `into` the values whose type is the class, interface or alias `type`. */
  typed(type: Value, into: PointsToSet<Value>): void {
    if (type.kind === "object") this.sets.pipe(this.implementersOf(type.fn ? this.instanceOf(type.fn) : type), into);
    else this.read(type, "()", into);
  }

  private lazy(object: ObjectValue, fill: (set: PointsToSet<Value>) => void): PointsToSet<Value> {
    return this.sets.lazy(this.evaluator.localsOf(object.module).owner, fill);
  }

  private writesTo(object: ObjectValue, name: string): PointsToSet<Written> {
    return memo(
      (object.writes ??= new Map<string, PointsToSet<Written>>()),
      name,
      () => new PointsToSet(this.sets.common),
    );
  }

  private copiedTo(object: ObjectValue): PointsToSet<Value> {
    return (object.copied ??= new PointsToSet(this.sets.common));
  }

  private implementersOf(object: ObjectValue): PointsToSet<Value> {
    return (object.implementers ??= this.lazy(object, (set) => {
      const aliased = object.allocation?.properties[0];
      if (aliased?.[0] === ALIASED) this.sets.pipe(this.evaluator.setOf(object.module, aliased[1]), set);
      else this.sets.pipe(this.heirsOf(object), set);
    }));
  }

  private link(object: ObjectValue, extendsParents: boolean): void {
    const { module, allocation } = object;
    if (!allocation) return;
    const isType = allocation.kind === "type";
    const declared = isType
      ? allocation.parents.flatMap((type) => (type.kind === "typed" ? [type.of] : []))
      : allocation.implemented;
    for (const type of declared) {
      this.sets.each(this.evaluator.setOf(module, type), (value) => {
        if (value.kind !== "object" || (module.file.isTest && !value.module.file.isTest)) return;
        const target = value.fn ? this.instanceOf(value.fn) : value;
        this.sets.pipe(this.implementersOf(object), this.implementersOf(target));
        if (isType) this.sets.add(this.parentsOf(object), target);
      });
    }
    if (extendsParents && allocation.parents.length > 0) {
      this.sets.each(this.parentsOf(object), (parent) => this.adopt(object, parent));
    }
  }

  private adopt(child: ObjectValue, parent: Value): void {
    if (parent.kind !== "object" || (child.module.file.isTest && !parent.module.file.isTest)) return;
    this.sets.pipe(this.heirsOf(child), this.heirsOf(parent));
  }

  private parentsOf(object: ObjectValue): PointsToSet<Value> {
    return (object.parents ??= this.lazy(object, (set) => {
      if (object.allocation?.kind === "type") return;
      for (const parent of object.allocation?.parents ?? []) {
        this.sets.pipe(this.evaluator.setOf(object.module, parent), set);
      }
    }));
  }

  private activate(name: string): void {
    if (this.active.has(name)) return;
    this.active.add(name);
    for (const placed of this.names.stores.get(name) ?? []) {
      this.sets.within(this.evaluator.localsOf(placed.module).owner, () => this.follow(placed));
    }
  }

  private follow(placed: PlacedStore): void {
    const { module, name, store } = placed;
    this.sets.each(this.evaluator.setOf(module, store.object), (object) => {
      if (object.kind !== "object") return;
      if (!LINKS.includes(name)) return this.write(object, name, placed);
      const child = name === "prototype" ? object.fn && this.instanceOf(object.fn) : object;
      if (!child || (module.file.isTest && !child.module.file.isTest)) return;
      this.sets.each(this.evaluator.setOf(module, store.value), (parent) => {
        this.sets.add(name === COPIES ? this.copiedTo(child) : this.parentsOf(child), parent);
        if (child.instanceOf) this.adopt(child, parent);
      });
    });
  }

  private slot(object: ObjectValue, name: string): PointsToSet<Value> {
    let slot = object.slots?.get(name);
    if (slot) return slot;
    const { module, allocation } = object;
    const own = this.ownOf(object).get(name);
    // An ES module's exports are all known, which spares a barrel's leaves a slot for every name.
    const sealed = allocation?.kind === "exports" && module.ir.format === "esm";
    if (sealed && name !== EVERYTHING && !own && allocation.parents.length === 0) return this.evaluator.empty;
    slot = this.lazy(object, (set) =>
      name === EVERYTHING
        ? this.fillEverything(object, set)
        : name === METHODS
          ? this.fillMethods(object, set)
          : this.fill(object, name, set),
    );
    (object.slots ??= new Map()).set(name, slot);
    return slot;
  }

  private fill(object: ObjectValue, name: string, set: PointsToSet<Value>): void {
    const { sets, evaluator } = this;
    const own = this.ownOf(object);
    this.activate(name);
    const values = name === ITEMS ? object.allocation?.items : own.get(name);
    for (const value of values ?? []) {
      // An export is only another name for its value.
      if (object.allocation?.kind === "exports") sets.pipe(evaluator.setOf(object.module, value), set);
      else evaluator.handOn(evaluator.setOf(object.module, value), set);
    }
    if (evaluator.isEditable || object.isCollection || this.names.stores.has(name) || object.writes?.has(name)) {
      sets.eachRecord(this.writesTo(object, name), ({ module, value }) =>
        evaluator.handOn(evaluator.setOf(module, value), set),
      );
    }
    if (this.names.getters.has(name)) {
      sets.each(this.slot(object, `get ${name}`), (getter) => this.read(getter, "()", set));
    }
    if (this.names.hasCopies && !object.isCollection)
      sets.each(this.copiedTo(object), (source) => this.read(source, name, set));
    const plain = isAccessor(name) ? name.slice(4) : name;
    const hides = own.has(name) || own.has(plain) || (this.names.getters.has(plain) && own.has(`get ${plain}`));
    if (!hides && !object.isCollection) sets.each(this.parentsOf(object), (parent) => this.read(parent, name, set));
  }

  private fillMethods(object: ObjectValue, set: PointsToSet<Value>): void {
    if (!object.instanceOf && !object.fn) return;
    for (const name of this.ownOf(object).keys()) if (!isAccessor(name)) this.sets.pipe(this.slot(object, name), set);
    this.sets.each(this.parentsOf(object), (parent) => this.read(parent, METHODS, set));
  }

  /** A class's methods are left out: a computed read from an instance seldom gives one, unless it is then called. */
  private fillEverything(object: ObjectValue, set: PointsToSet<Value>): void {
    const { sets } = this;
    sets.pipe(this.slot(object, ITEMS), set);
    if (object.isCollection) sets.pipe(this.slot(object, KEYED_ITEMS), set);
    if (object.instanceOf || object.fn || object.allocation?.kind === "type") return;
    for (const name of this.ownOf(object).keys()) if (!isAccessor(name)) sets.pipe(this.slot(object, name), set);
    for (const sources of [this.parentsOf(object), this.copiedTo(object)])
      sets.each(sources, (source) => this.readAny(source, set));
  }

  /** The properties that an object is written with, and those assigned straight to its name or its prototype. */
  ownOf(object: ObjectValue): Map<string, Expr[]> {
    if (object.own) return object.own;
    const own = (object.own = new Map<string, Expr[]>());
    for (const [name, value] of object.allocation?.properties ?? []) append(own, name, value);
    for (const name of this.assignedNames(object.module).get(object.instanceOf ?? object.allocation) ?? []) {
      if (!own.has(name)) own.set(name, []);
    }
    return own;
  }

  private assignedNames(module: Module): Map<Fn | AllocationSite | undefined, string[]> {
    const locals = this.evaluator.localsOf(module);
    if (!locals.assigned) {
      const names = (locals.assigned = new Map<Fn | AllocationSite | undefined, string[]>());
      const { stores, variables, allocations } = module.ir;
      for (const { object, name, value } of stores) {
        const onPrototype = object.kind === "member" && object.name === "prototype";
        const base = onPrototype ? object.object : object;
        const held = base.kind === "variable" ? variables[base.id]?.assignments[0]?.value : base;
        if (name === undefined || LINKS.includes(name)) continue;
        if (onPrototype && held?.kind === "function") append(names, module.functions[held.id], name);
        else if (!onPrototype && held?.kind === "allocation" && value.kind !== "literal")
          append(names, allocations[held.id], name);
      }
    }
    return locals.assigned;
  }
}

function allocationAt(module: Module, id: number | undefined): AllocationSite | undefined {
  return id === undefined ? undefined : module.ir.allocations[id];
}
