import { posix } from "node:path";
import { apiKey } from "../../../catalog/api-name.js";
import { FETCHING_CALLS, methodEffectOf } from "../../../catalog/call-effects.js";
import { MUTATING_METHODS } from "../../../catalog/plain-calls.js";
import { fromIR } from "../../callgraph/derived.js";
import { append } from "../../maps.js";
import { type Call, type Edge, type Fn, methodName, type Module, receiverOf } from "../../callgraph/model.js";
import type { Expr } from "../../ir/module-ir.js";
import type { PointsTo } from "../../points-to/points-to.js";
import { factsOf } from "./function-facts.js";
import { libraryEffectOf } from "./library-calls.js";
import { EVERYTHING, ITEM, type Place, placeOf, RESULT } from "./place.js";

const MOST_STEPS = 64;

/** Whether other code can reach what a function's own variable holds. */
export type IsShared = (fn: Fn, variable: number) => boolean;

/** Tells the memory that a function's expressions lead to from that which only its own call can reach. */
export class Places {
  constructor(private readonly pointsTo: PointsTo) {}

  /** The places that `path` leads to from the value of `expr`. None if they all belong to this call of `fn`. */
  below(fn: Fn, expr: Expr, path: readonly string[], isShared: IsShared = () => false): Place[] {
    return new Search(this.pointsTo, isShared).run(fn, expr, path);
  }

  /** A place of `edge.to` as its caller sees it. */
  lift(place: Place, edge: Edge, isShared: IsShared = () => false): Place[] {
    const { kind } = place.root;
    return kind === "variable" || kind === "parameter"
      ? new Search(this.pointsTo, isShared).lift(place, edge)
      : [place];
  }
}

/** What a parameter gets. Nothing where a library chooses it. */
function givenTo({ to, args, receiver, kind, call }: Edge, index: number): readonly Expr[] | undefined {
  if (index < 0) return call.site.kind === "new" ? [] : receiver ? [receiver] : kind === "call" ? [] : undefined;
  if (to.ir.parameters[index]?.rest) return args.slice(index);
  const spread = args.slice(0, index).filter((arg) => arg.kind === "item" && !arg.key);
  if (kind === "call") return [...spread, ...args.slice(index, index + 1)];
  if (args[index]) return [args[index]];
  const library = libraryEffectOf(call);
  return library === "file" || library === "computes" || library === "lock" || args.length > 0 ? [] : undefined;
}

/** One backward search through assignments, literals and results. Past its bound the origin is unknown. */
class Search {
  private steps = 0;
  private readonly seen = new Set<string>();

  constructor(
    private readonly pointsTo: PointsTo,
    private readonly isShared: IsShared,
  ) {}

  run(fn: Fn, expr: Expr, path: readonly string[]): Place[] {
    const { module } = fn;
    switch (expr.kind) {
      case "unknown":
      case "literal":
      case "concat":
      case "operation":
      case "typed":
        return [];
      default:
    }
    if (this.steps++ > MOST_STEPS) return [placeOf({ kind: "unknown" }, path)];
    // The IR spells a later `module.exports` as the very expression that was assigned to it.
    const isNew = expr.kind === "allocation" || expr.kind === "result";
    const isExports = isNew && module.ir.moduleValues.includes(expr);
    if (isExports && !this.seen.has(placeOf({ kind: "module", module }, path).key)) return this.exported(module, path);
    switch (expr.kind) {
      case "variable":
        return this.variable(fn, expr.id, path);
      case "global":
        return [placeOf({ kind: "global", name: expr.name }, path)];
      case "parameter":
      case "this": {
        if (expr.kind === "this" && path[0] === "constructor" && path.length > 1 && path[1] !== "name")
          return [placeOf({ kind: "module", module }, path.slice(1))];
        const index = expr.kind === "this" ? -1 : expr.index;
        const owner = module.functions[expr.fn]!;
        // A rest parameter is a new list, and its items are the arguments.
        const inner = owner.ir.parameters[index]?.rest && path[0] !== EVERYTHING ? path.slice(1) : path;
        return inner.length > 0 ? [placeOf({ kind: "parameter", fn: owner, index }, inner)] : [];
      }
      case "module":
        return this.imported(module, expr.specifier, path);
      case "member":
        return this.run(fn, expr.object, [expr.name, ...path]);
      case "item":
        return this.run(fn, expr.object, [ITEM, ...path]);
      case "function":
        return path[0] === EVERYTHING ? [] : [placeOf({ kind: "module", module }, path)];
      case "allocation":
        return expr.id === 0 ? this.exported(module, path) : this.contents(fn, expr.id, path);
      case "result":
        return this.result(fn, module.calls[expr.site]!, path);
      case "either":
        return expr.options.flatMap((option) => this.run(fn, option, path));
      case "cast":
        return this.run(fn, expr.value, path);
    }
  }

  lift(place: Place, edge: Edge): Place[] {
    const { root, path } = place;
    const caller = edge.call.fn;
    if (root.kind === "variable") {
      if (root.module !== caller.module || caller.id === 0) return [place];
      if (root.module.ir.variables[root.id]!.owner !== caller.id) return [place];
      if (path.length === 0) return this.isShared(caller, root.id) ? [place] : [];
      return this.run(caller, { kind: "variable", id: root.id, point: -1 }, path);
    }
    if (root.kind !== "parameter" || root.fn !== edge.to) return [place];
    const given = givenTo(edge, root.index);
    if (given) return given.flatMap((expr) => this.run(caller, expr, path));
    return [placeOf({ kind: "unknown" }, path)];
  }

  private variable(fn: Fn, id: number, path: readonly string[]): Place[] {
    const { module } = fn;
    const place = placeOf({ kind: "variable", module, id }, path);
    const key = `${fn.id} ${place.key}`;
    if (this.seen.has(key)) return [];
    this.seen.add(key);
    const { owner, assignments } = module.ir.variables[id]!;
    const held = assignments.flatMap(({ value }) => this.run(fn, value, place.path));
    const [{ value } = { value: undefined }, second] = assignments;
    const base = value?.kind === "member" ? value.object : value;
    if (!second && (base?.kind === "module" || base?.kind === "function")) return held;
    if (owner !== fn.id || owner === 0 || this.isShared(fn, id)) return [place, ...held];
    return [...held, ...this.inside(fn, additionsIn(fn).get(id) ?? [], path)];
  }

  /** What lies below the members of a new object that holds `values`. The members themselves are its own. */
  private inside(fn: Fn, values: readonly Expr[], path: readonly string[]): Place[] {
    const rest = path[0] === EVERYTHING ? path : path.slice(1);
    return rest.length > 0 ? values.flatMap((value) => this.run(fn, value, rest)) : [];
  }

  private contents(fn: Fn, id: number, path: readonly string[]): Place[] {
    const { properties, items, parents } = fn.module.ir.allocations[id]!;
    const [first] = path;
    if (path.length === 1 && first !== EVERYTHING) return [];
    const named = properties.filter(([name]) => name === first || first === ITEM || first === EVERYTHING);
    return [
      ...this.inside(fn, [...named.map(([, value]) => value), ...items], path),
      ...parents.flatMap((parent) => this.run(fn, parent, path)),
    ];
  }

  private imported(module: Module, specifier: string, path: readonly string[]): Place[] {
    const target = this.pointsTo.moduleOf(module, specifier);
    if (!target) {
      // Each importer spells the path of a JSON file in its own way, and all get one object.
      const file = posix.join(module.file.name, "..", specifier).replace(/(\.json)?$/, ".json");
      return [placeOf({ kind: "global", name: specifier.startsWith(".") ? file : specifier }, path)];
    }
    return this.exported(target, path[0] === "default" && target.ir.format === "commonjs" ? path.slice(1) : path);
  }

  private exported(module: Module, path: readonly string[]): Place[] {
    const place = placeOf({ kind: "module", module }, path);
    if (path.length === 0 || this.seen.has(place.key)) return [];
    this.seen.add(place.key);
    const top = module.functions[0]!;
    const { properties, parents } = module.ir.allocations[0]!;
    const assigned = factsOf(top).stores.filter(({ object }) => object.kind === "allocation" && object.id === 0);
    const values = [...properties, ...assigned.map(({ name, value }) => [name, value] as const)]
      .filter(([name]) => name === path[0])
      .map(([, value]) => value);
    // An import is a live view of the variable that is exported.
    const cells = values.flatMap((value) =>
      value.kind === "variable" && path.length === 1 ? placeOf({ kind: "variable", module, id: value.id }, []) : [],
    );
    const isOnlyBinding =
      module.ir.format === "esm" && values.every(({ kind }) => kind !== "allocation" && kind !== "result");
    return [
      ...(isOnlyBinding && path[0] !== EVERYTHING ? [] : [place]),
      ...cells,
      ...this.inside(top, values, path),
      ...[...(values.length > 0 ? [] : parents), ...module.ir.moduleValues].flatMap((whole) =>
        this.run(top, whole, path),
      ),
    ];
  }

  private result(fn: Fn, call: Call, path: readonly string[]): Place[] {
    const { site, edges, targets, apis } = call;
    const isShallow = path.length === 1 && path[0] !== EVERYTHING;
    const within = (values: readonly Expr[]): Place[] =>
      isShallow ? [] : values.flatMap((value) => this.run(fn, value, [ITEM, ...path.slice(1)]));
    const returned = (from: readonly Edge[], rest: readonly string[]): Place[] =>
      distinct(
        from.flatMap((edge) => {
          if (this.steps > MOST_STEPS) return [placeOf({ kind: "unknown" }, rest)];
          const places = distinct(edge.to.ir.returns.flatMap((value) => this.run(edge.to, value, rest)));
          return places.flatMap((place) => this.lift(place, edge));
        }),
      );
    // A polyfill of a built-in gives what that would.
    if (targets.length > 0 && !(site.callee.kind === "global" && libraryEffectOf(call))) {
      const direct = edges.filter(({ kind }) => kind === "call");
      return site.kind === "new" ? this.inside(fn, site.args, path) : returned(direct, path);
    }
    const receiver = receiverOf(call);
    const library = libraryEffectOf(call);
    if (library === "lock") return returned(edges, path);
    if (library === "passes") return site.args.slice(0, 1).flatMap((value) => this.run(fn, value, path));
    if (apis.length > 0 && apis.every(fetches)) return [];
    if (library === "wraps") return within(site.args);
    // What a promise that is made by hand resolves to is not followed.
    if (library && !apis.some(({ callee }) => callee.name === "Promise")) return [];
    switch (receiver && apis.length === 0 ? methodEffectOf(methodName(call)) : undefined) {
      case "computes":
        return [];
      case "takes-item":
        return [
          ...this.run(fn, receiver!, [ITEM, ...path]),
          ...site.args.slice(1).flatMap((arg) => this.run(fn, arg, path)),
        ];
      case "wraps":
        return isShallow
          ? []
          : [...within([receiver!, ...site.args]), ...returned(edges, path[0] === EVERYTHING ? path : path.slice(1))];
      case "passes":
        return [...this.run(fn, receiver!, path), ...returned(edges, path)];
      case undefined:
    }
    const owners = receiver && !library ? this.run(fn, receiver, [RESULT, ...path]) : undefined;
    if (owners?.every(({ root }) => root.kind === "parameter" && root.index >= 0)) return owners;
    return [placeOf({ kind: "unknown" }, path)];
  }
}

/** The answer to a request that the code makes is its own. */
function fetches({ callee }: Call["apis"][number]): boolean {
  return FETCHING_CALLS.has(apiKey(callee));
}

export function distinct(places: Place[]): Place[] {
  return places.length > 1 ? [...new Map(places.map((place) => [place.key, place])).values()] : places;
}

/** By variable: what a function puts into the object that it holds. */
const additionsIn = fromIR((fn: Fn): ReadonlyMap<number, readonly Expr[]> => {
  const found = new Map<number, Expr[]>();
  const note = (object: Expr | undefined, values: readonly Expr[]): void => {
    let root = object;
    while (root?.kind === "member" || root?.kind === "item") root = root.object;
    if (root?.kind === "variable") for (const value of values) append(found, root.id, value);
  };
  for (const { object, value } of factsOf(fn).stores) note(object, [value]);
  for (const call of fn.calls) if (MUTATING_METHODS.has(methodName(call))) note(receiverOf(call), call.site.args);
  return found;
});
