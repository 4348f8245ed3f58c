import { isBuiltin } from "node:module";
import { methodEffectOf } from "../../../catalog/call-effects.js";
import { MUTATING_METHODS } from "../../../catalog/plain-calls.js";
import type { Graph } from "../../callgraph/graph.js";
import { type Fn, functionAt, methodName, type Module, receiverOf } from "../../callgraph/model.js";
import type { Expr } from "../../ir/module-ir.js";
import { memo } from "../../maps.js";
import type { PointsTo } from "../../points-to/points-to.js";
import { functionOf } from "../../points-to/values.js";
import { libraryEffectOf } from "./library-calls.js";
import { PageScripts } from "./page-scripts.js";
import { EVERYTHING, ITEM, type Place, placeOf, Places, RESULT, rootKey, stepOf } from "./places.js";

/**
 * A member is `assigned`. A variable or member is `reshaped` if it holds an object whose items change or whose methods
 * are not known, `touched` if anything in that object changes, however deep, and `lent` if unknown code is handed it.
 */
type Change = "assigned" | "reshaped" | "touched" | "lent";

/** The name under which anything is held that is an item of something. */
const HELD = "<item>";

/**
 * Which memory the project changes once its modules have loaded. Members are told apart by name alone, which takes
 * too much for changing and never too little.
 */
export class Mutations {
  private readonly answers = new Map<string, boolean>();
  private readonly pageScripts: PageScripts;

  constructor(private readonly graph: Graph) {
    this.pageScripts = new PageScripts(graph);
  }

  mayChange(place: Place): boolean {
    return memo(this.answers, place.key, () => this.decide(place));
  }

  /**
   * Whether a path into any object that a server keeps under `holder` may come to lead elsewhere: one of its members is
   * assigned, or an object on the way has its items changed.
   */
  changesBelow(holder: string, path: readonly string[]): boolean {
    const isServed = (module: Module): boolean => !this.pageScripts.has(module);
    return path.some(
      (step, index) => this.is("assigned", step, isServed) || this.is("reshaped", path[index - 1] ?? holder, isServed),
    );
  }

  private decide({ root, path }: Place): boolean {
    if (root.kind === "variable" && isReassigned(root)) return true;
    if (path.length === 0) return false;
    if (isImportedData(root)) return this.is("touched", rootKey(root));
    // A package may change what it shows whenever one of its unknown functions is called, but for its constants.
    const isConstant = path.some((step) => /^([A-Z]|constants$)/.test(step));
    if (isPackage(root) && !isConstant && this.is("touched", rootKey(root))) return true;
    const isWhole = path.at(-1) === EVERYTHING || path.at(-1) === ITEM;
    if (root.kind === "global") {
      // The runtime's own objects have methods that are not known, so only what changes in a member of one counts.
      const name = globalName(root);
      return (
        path.some((step) => this.is("assigned", `${name}.${step}`)) ||
        (path.length > 1 && this.is(isWhole ? "touched" : "reshaped", `${name}.${path[0]}`))
      );
    }
    const holders = [rootKey(root), ...path.slice(0, -1)];
    const isLiteral =
      root.kind === "variable" &&
      root.module.ir.variables[root.id]!.assignments.some(({ value }) => value.kind === "allocation");
    const last = holders.at(-1)!;
    return (
      path.some((step) => this.is("assigned", step)) ||
      holders.some((holder) => this.is("reshaped", holder)) ||
      (isWhole && this.is("touched", last)) ||
      // A string that is lent cannot change, and only a member of it shows that something is no string.
      holders.some(
        (holder, index) => this.is("lent", holder) && (path[index] !== EVERYTHING || (index === 0 && isLiteral)),
      )
    );
  }

  private is(change: Change, name: string, counts: (by: Module) => boolean = () => true): boolean {
    const changes = this.graph.index(changesIn);
    const isMade = (to: string): boolean => changes.get(`${change} ${to}`).some(counts);
    if (isMade(name)) return true;
    const aliases = change === "reshaped" || change === "touched" ? this.graph.index(aliasesIn).get(name) : [];
    return aliases.some(isMade);
  }
}

/** What a module's functions change, each as the change and a name. */
function changesIn(module: Module, pointsTo: PointsTo): [string, Module][] {
  if (module.file.isTest) return [];
  const places = new Places(pointsTo);
  const found = new Set<string>();
  const followed = new Set<string>();
  const note = (fn: Fn, object: Expr, step: string, first: Change): void => {
    const pending = places.below(fn, object, [step]).map((place): [Place, Change] => [place, first]);
    for (const [{ root, path }, how] of pending) {
      if (root.kind === "global") {
        if (how !== "lent" && (isImportedData(root) || isPackage(root))) found.add(`touched ${rootKey(root)}`);
        if (how === "assigned") found.add(`assigned ${globalName(root)}.${step}`);
        if (how !== "lent" && path.length > 1)
          for (const change of [how, "touched"])
            if (change !== "assigned") found.add(`${change} ${globalName(root)}.${path[0]}`);
        continue;
      }
      if (how !== "lent" && path.slice(0, -1).includes(ITEM)) found.add(`touched ${HELD}`);
      if (how === "reshaped" && path.at(-2) === ITEM) found.add(`reshaped ${HELD}`);
      const holders = [rootKey(root), ...path.slice(0, -1)].filter(
        (name) => name !== ITEM && name !== RESULT && name !== "?",
      );
      const isPrivate = root.kind === "parameter" && path.length === 1 && isPrivateTo(root.fn);
      if (how === "assigned" && !isPrivate) found.add(`assigned ${step}`);
      if (how !== "assigned" && holders.length > 0) found.add(`${how} ${holders.at(-1)}`);
      if (how !== "lent") for (const holder of holders) found.add(`touched ${holder}`);
      if (root.kind !== "parameter" || (how === "lent" && path.length > 1)) continue;
      // A member has been noted by its name, so all that callers need to know is that their argument is touched.
      const next = isPrivate || (how !== "assigned" && path.length === 1) ? how : "touched";
      const passed = placeOf(root, [next === "touched" ? EVERYTHING : step]);
      if (followed.has(next + passed.key)) continue;
      followed.add(next + passed.key);
      for (const edge of root.fn.incoming)
        if (!edge.call.fn.module.file.isTest)
          for (const place of places.lift(passed, edge)) pending.push([place, next]);
    }
  };
  for (const { object, name, key, to } of module.ir.stores) {
    const fn = functionAt(module, to);
    const step = stepOf(name, key);
    if (fn.id > 0 && !(object.kind === "this" && isConstructor(fn)))
      note(fn, object, step, step === ITEM ? "reshaped" : "assigned");
  }
  for (const call of module.calls) {
    // A collection's method that is bound can be called from anywhere.
    const bound = methodName(call) === "bind" ? receiverOf(call) : undefined;
    if (bound?.kind === "member" && MUTATING_METHODS.has(bound.name)) note(call.fn, bound.object, ITEM, "reshaped");
    if (call.fn.id === 0 || call.targets.length > 0 || libraryEffectOf(call)) continue;
    const name = methodName(call);
    const receiver = receiverOf(call);
    const isKnown = call.apis.length === 0 && methodEffectOf(name) !== undefined;
    if (receiver && (MUTATING_METHODS.has(name) || (!isKnown && receiver.kind !== "this")))
      note(call.fn, receiver, ITEM, "reshaped");
    if (!isKnown) for (const arg of call.site.args) note(call.fn, arg, ITEM, "lent");
  }
  return [...found].map((key) => [key, module]);
}

/** After `this.list = list` or `rooms.set(name, list)`, what changes under one name changes under the other. */
function* aliasesIn(module: Module, pointsTo: PointsTo): Iterable<[string, string]> {
  const places = new Places(pointsTo);
  for (const [name, value] of module.file.isTest ? [] : keptIn(module, pointsTo)) {
    if ((value.kind !== "variable" && value.kind !== "member") || value.point < 0) continue;
    const fn = functionAt(module, Math.min(value.point, module.ir.regionAt.length - 1));
    const own = places.below(fn, value, [ITEM]);
    const given = own.flatMap((place) => fn.incoming.flatMap((edge) => places.lift(place, edge)));
    for (const holder of new Set([...own, ...given].map(({ root, path }) => path.at(-2) ?? rootKey(root)))) {
      if (holder === ITEM || holder === RESULT || holder === "?") continue;
      yield [name, holder];
      yield [holder, name];
    }
  }
}

/** The values that a module puts into other objects, each with the name that it gets there. */
function keptIn(module: Module, pointsTo: PointsTo): (readonly [string, Expr])[] {
  const { stores, allocations } = module.ir;
  const asItem = (value: Expr): [string, Expr] => [HELD, value];
  const isObject = ([, value]: readonly [string, Expr]): boolean =>
    "point" in value && pointsTo.valuesOf(module, value).some((held) => held.kind === "object" && !functionOf(held));
  return [
    ...stores.flatMap(({ name, value }): [string, Expr][] => (name && !name.startsWith("<") ? [[name, value]] : [])),
    ...[
      ...stores.filter(({ name }) => name === undefined).map(({ value }) => asItem(value)),
      ...allocations.slice(1).flatMap(({ properties, items }) => [...properties, ...items.map(asItem)]),
      ...module.calls.flatMap((call) => (MUTATING_METHODS.has(methodName(call)) ? call.site.args.map(asItem) : [])),
    ].filter(isObject),
  ];
}

/** What a constructor stores in its own object is there before any other code can look. */
function isConstructor({ ir, incoming }: Fn): boolean {
  return ir.members !== undefined || (incoming.length > 0 && incoming.every(({ call }) => call.site.kind === "new"));
}

function globalName({ name }: Extract<Place["root"], { kind: "global" }>): string {
  return name === "global" ? "globalThis" : name;
}

function isPackage(root: Place["root"]): boolean {
  return (
    root.kind === "global" && !isBuiltin(root.name) && !(root.name in globalThis) && !root.name.startsWith("import.")
  );
}

function isImportedData(root: Place["root"]): boolean {
  return root.kind === "global" && root.name.endsWith(".json");
}

/** Whether a variable gets another value while the program runs. */
export function isReassigned({ module, id }: Extract<Place["root"], { kind: "variable" }>): boolean {
  const { assignments, owner, isMember = false } = module.ir.variables[id]!;
  return isMember || assignments.some(({ initial, to }) => !initial && (owner > 0 || functionAt(module, to).id > 0));
}

/** Whether only calls that can be seen give a function its arguments. */
function isPrivateTo({ incoming, module, ir }: Fn): boolean {
  return (
    !ir.home &&
    incoming.length > 0 &&
    incoming.every(({ call, kind, args }) => call.fn.module === module && (kind === "call" || args.length > 0)) &&
    !module.ir.allocations[0]!.properties.some(([name]) => name === ir.name) &&
    module.ir.format === "esm"
  );
}
