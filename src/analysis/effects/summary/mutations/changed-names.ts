// What a module changes, by the names of the variables and members that lead there.
import { isBuiltin } from "node:module";
import type { Graph } from "../../../callgraph/graph.js";
import { type Fn, functionAt, type Module } from "../../../callgraph/model.js";
import { observe } from "../../../incremental/stage.js";
import type { Expr } from "../../../ir/module-ir.js";
import { definitionOf } from "../../../ir/queries.js";
import { memo } from "../../../maps.js";
import type { PointsTo } from "../../../points-to/points-to.js";
import { functionOf } from "../../../points-to/values.js";
import { EVERYTHING, ITEM, type Place, placeOf, RESULT, type Root, rootKey } from "../place.js";
import { distinct, Places } from "../places.js";
import { type Change, changesIn } from "./changes.js";

/** A variable or member is `touched` if anything in the object that it holds changes, however deep. */
export type Mutation = Change["how"] | "touched";

type GlobalRoot = Extract<Root, { kind: "global" }>;

/** Each as the mutation and a name. */
export function namesChangedIn(module: Module, pointsTo: PointsTo, graph: Graph): [string, true][] {
  const places = new Places(pointsTo);
  const found = new Set<string>();
  const followed = new Set<string>();
  for (const { fn, object, step, how: first } of changesIn(module)) {
    const pending = places.below(fn, object, [step]).map((place): [Place, Mutation] => [place, first]);
    // What is lent may be a string, which cannot change.
    const touches = first !== "lent" || (pending.length > 0 && isObject(pointsTo, module, object));
    for (const [{ root, path }, how] of pending) {
      const holders = holdersOf({ root, path }).filter(isKnown);
      if (root.kind === "global") {
        const member = path.length > 1 ? [`${globalName(root)}.${path[0]}`] : [];
        const whole = isImportedData(root) || isPackage(root) ? [rootKey(root)] : [];
        if (how === "assigned") found.add(`assigned ${globalName(root)}.${step}`);
        if (how === "reshaped") for (const name of member) found.add(`reshaped ${name}`);
        if (how === "lent") for (const name of whole) found.add(`lent ${name}`);
        if (touches) for (const name of [...member, ...whole]) found.add(`touched ${name}`);
        continue;
      }
      const isPrivate = root.kind === "parameter" && path.length === 1 && isPrivateTo(root.fn);
      if (how === "assigned" && !isPrivate) found.add(`assigned ${step}`);
      if (how !== "assigned" && holders.length > 0) found.add(`${how} ${holders.at(-1)}`);
      if (touches) for (const holder of holders) found.add(`touched ${holder}`);
      if (root.kind !== "parameter") continue;
      const isUnnamed = holders.at(-1)!.startsWith(rootKey(root));
      // A member has been noted by its name, so all that callers need to know is that their argument is touched.
      const next = isPrivate || (how !== "assigned" && isUnnamed) ? how : "touched";
      if (next === "touched" && !touches) continue;
      const passed = placeOf(root, next === "touched" ? [EVERYTHING] : path);
      const key = `${next} ${touches} ${passed.key}`;
      if (followed.has(key)) continue;
      followed.add(key);
      for (const place of inCallers(graph, root.fn, passed)) pending.push([place, next]);
    }
  }
  return [...found].map((key) => [key, true]);
}

/** A place under a parameter of `fn` as its callers see it. The changes of many modules go up through one function. */
function inCallers(graph: Graph, fn: Fn, place: Place): readonly Place[] {
  return graph.kept<string, readonly Place[]>(inCallers).get(`${fn.index} ${place.key}`, () => {
    observe(fn.module);
    const places = new Places(graph.pointsTo);
    const edges = fn.incoming.filter(({ call }) => !call.fn.module.file.isTest);
    return distinct(edges.flatMap((edge) => places.lift(place, edge)));
  });
}

/** After `this.list = list`, what changes under one name changes under the other. */
export function* aliasesIn(module: Module, pointsTo: PointsTo): Iterable<[string, string]> {
  const places = new Places(pointsTo);
  const given = new Map<string, string[]>();
  const givenAs = (place: Place): string[] =>
    memo(given, place.key, () =>
      (place.root.kind === "parameter" ? place.root.fn.incoming : [])
        .flatMap((edge) => places.lift(place, edge))
        .map((lifted) => holdersOf(lifted).at(-1)!),
    );
  for (const [name, value, isStored] of namedValuesIn(module)) {
    const point = value.kind === "result" ? module.ir.sites[value.site]!.to : "point" in value ? value.point : -1;
    if (
      point < 0 ||
      point >= module.ir.regionAt.length ||
      !(isStored || value.kind === "result" || isObject(pointsTo, module, value))
    )
      continue;
    const fn = functionAt(module, point);
    const own = places.below(fn, value, [ITEM]);
    for (const holder of new Set(own.flatMap((place) => [holdersOf(place).at(-1)!, ...givenAs(place)]))) {
      if (!isKnown(holder)) continue;
      yield [name, holder];
      yield [holder, name];
    }
  }
}

/** The variables and members that hold an object of a library's class, such as a `URL` or a `Buffer`. */
export function* libraryObjectsIn(module: Module): Iterable<[string, true]> {
  const { ir, calls } = module;
  const isOne = (value: Expr): boolean => {
    const made = definitionOf(ir, value);
    return made.kind === "result" && calls[made.site]!.apis.some(({ callee }) => LIBRARY_CLASS.test(callee.name));
  };
  for (const [name, value] of namedValuesIn(module))
    if (isOne(value)) for (const key of [name, rootKey({ kind: "global", name })]) yield [key, true];
  for (const [id, { assignments }] of ir.variables.entries())
    if (assignments.some(({ value }) => isOne(value))) yield [rootKey({ kind: "variable", module, id }), true];
}

const LIBRARY_CLASS = /^(?!(String|Number|Boolean|BigInt|Symbol)$)[A-Z]\w*$|^Buffer\.(alloc|from|concat)/;

/** What a module puts into objects under a name, by an assignment, in a literal or as what a getter gives. */
function* namedValuesIn({ ir, file }: Module): Iterable<[name: string, value: Expr, isStored: boolean]> {
  if (file.isTest) return;
  for (const { name, value } of ir.stores) if (name !== undefined && !name.startsWith("<")) yield [name, value, true];
  for (const [name, value] of ir.allocations.slice(1).flatMap(({ properties }) => properties)) {
    if (!name.startsWith("get ") || value.kind !== "function") yield [name, value, false];
    else for (const given of ir.functions[value.id]!.returns) yield [name.slice("get ".length), given, true];
  }
}

function isKnown(holder: string): boolean {
  return !holder.startsWith(rootKey({ kind: "unknown" }));
}

function isObject(pointsTo: PointsTo, module: Module, expr: Expr): boolean {
  return pointsTo.valuesOf(module, expr).some((value) => value.kind === "object" && !functionOf(value));
}

/** The names on the way to a place, without that of the place itself. An item of `list` is called `list[]`. */
export function holdersOf({ root, path }: Pick<Place, "root" | "path">): string[] {
  const names = [rootKey(root)];
  for (const step of path.slice(0, -1)) names.push(step === ITEM || step === RESULT ? names.at(-1) + ITEM : step);
  return names;
}

export function globalName({ name }: GlobalRoot): string {
  return name === "global" ? "globalThis" : name;
}

/** A package, or a global that is the program's own. */
export function isPackage({ name }: GlobalRoot): boolean {
  return !isBuiltin(name) && !(name in globalThis) && !name.startsWith("import.");
}

export function isImportedData({ name }: GlobalRoot): boolean {
  return name.endsWith(".json");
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
