import { isBuiltin } from "node:module";
import { apiKey, apiMember, type ApiName } from "../../catalog/api-name.js";
import { blockingCalls } from "../../catalog/blocking-calls.js";
import { callbackTakers } from "../../catalog/callback-takers.js";
import { fileOperations } from "../../catalog/file-operations.js";
import { lockCalls } from "../../catalog/lock-libraries.js";
import { compareText } from "../maps.js";
import type { ProjectFile } from "../project/snapshot.js";
import { type AllocationSite, type Expr, NOTHING } from "../ir/module-ir.js";
import { fromIR } from "../callgraph/derived.js";
import { definitionOf, mayHoldFunction } from "../ir/queries.js";
import type { PointsToSet } from "./solver/points-to-set.js";
import { compareModules, type Fn, type Module } from "../callgraph/model.js";

/** What an expression may evaluate to. Strings and numbers are not tracked, and a promise stands for its value. */
export type Value = ObjectValue | BoundValue | ApiValue | SkippedValue | OverflowValue;

/** All the objects made at one place in the source. A class's prototype and its instances are one value. */
export class ObjectValue {
  readonly kind = "object";
  readonly isCollection: boolean;
  isInert: boolean | undefined = undefined;
  isData: boolean | undefined = undefined;
  /** The set that holds just this. */
  alone: PointsToSet<Value> | undefined = undefined;
  /** The properties that have been asked for. */
  slots: Map<string, PointsToSet<Value>> | undefined = undefined;
  /** What is assigned to each property. */
  writes: Map<string, PointsToSet<Written>> | undefined = undefined;
  /** The properties that it defines itself, which hide inherited ones. */
  own: Map<string, Expr[]> | undefined = undefined;
  parents: PointsToSet<Value> | undefined = undefined;
  /** The objects whose members are assigned over its own. */
  copied: PointsToSet<Value> | undefined = undefined;
  /** Itself and all that inherit from it. */
  heirs: PointsToSet<Value> | undefined = undefined;
  /** Its heirs, and all that declare it as their type. */
  implementers: PointsToSet<Value> | undefined = undefined;

  constructor(
    readonly module: Module,
    /** Orders the values of one module. */
    readonly rank: number,
    readonly allocation: AllocationSite | undefined,
    /** What runs when it is called. */
    readonly fn?: Fn,
    /** The constructor, when it is an instance. */
    readonly instanceOf?: Fn,
  ) {
    this.isCollection = allocation?.kind === "list";
  }
}

/** Stands for all the values that a bound has kept back. It marks each call that it reaches. */
export interface OverflowValue {
  readonly kind: "overflow";
  readonly bound: string;
}

export const OVERFLOW: OverflowValue = {
  kind: "overflow",
  bound: "a file on the way to it moves more values about than can be followed",
};
export const MIXED: OverflowValue = {
  kind: "overflow",
  bound: "it is read from a value that may be any of many plain objects",
};

/** An expression together with the module that gives it meaning. */
export interface Written {
  readonly module: Module;
  readonly value: Expr;
}

/** A function with `skip` leading arguments already bound, or one that is `deferred` to a timer, as by `debounce`. */
export interface BoundValue {
  readonly kind: "bound";
  readonly fn: Fn;
  readonly skip: number;
  readonly deferred?: boolean;
}

/** Something of a library's. */
export interface ApiValue {
  readonly kind: "api";
  readonly api: ApiName;
  /** The catalogue has rows for it or for its members. */
  readonly catalogued: boolean;
  /** It comes from Node or from the language. */
  readonly core: boolean;
  readonly depth: number;
  /** `passed` has been handed on, and `spent` is read from one that has. See `handedOn`. */
  readonly state: "fresh" | "passed" | "spent";
  members: Map<string, ApiValue | undefined> | undefined;
  passed: ApiValue | undefined;
  alone: PointsToSet<Value> | undefined;
}

/** Anything that comes out of a file that could not be analysed. */
export interface SkippedValue {
  readonly kind: "skipped";
  readonly file: ProjectFile;
}

/** Enough for a user's option such as `Client().files.readSync`. */
const DEEPEST_UNCATALOGUED = 4;
/** An object of more constants than this is a table, such as a translation, and no record of settings or of state. */
const LARGEST_RECORD = 64;

const CATALOGUED: ReadonlySet<string> = new Set(
  [...blockingCalls, ...fileOperations, ...lockCalls, ...callbackTakers, { module: "module", name: "createRequire()" }]
    .flatMap(({ module, name }) =>
      [...name.matchAll(/\.|\(|$/g)].map(({ index }) => `${module}:${name.slice(0, index)}`),
    )
    .concat(blockingCalls.map(({ module }) => `${module}:`)),
);

export function apiValue(api: ApiName, depth = 0, from: ApiValue["state"] = "fresh"): ApiValue {
  const core = api.module === "globalThis" || api.module === "sqlite" || isBuiltin(api.module);
  const catalogued = CATALOGUED.has(apiKey(api));
  const state = catalogued ? "fresh" : from;
  return { kind: "api", api, catalogued, core, depth, state, members: undefined, passed: undefined, alone: undefined };
}

/** A member of a library value, or with `()` its result. Gives nothing where the trail is not worth following. */
export function stepInto(value: ApiValue, step: string): ApiValue | undefined {
  if (step === "default") return value;
  if (step === "prototype") return stepInto(value, "()");
  if (value.members?.has(step)) return value.members.get(step);
  // The type of what `open` gives.
  const isHandle = step === "FileHandle" && value.api.name === "promises";
  const next = apiValue(
    apiMember(value.api, isHandle ? "open" : step),
    value.depth + 1,
    value.state === "fresh" ? "fresh" : "spent",
  );
  const followed = next.catalogued || (next.depth <= DEEPEST_UNCATALOGUED && !(value.core && step === "()"));
  (value.members ??= new Map()).set(step, followed ? next : undefined);
  return followed ? next : undefined;
}

/**
 * What `value` becomes as an argument, a result or a property. A library's value is followed any distance, but what
 * is read from it on the way stays in that function: code that walks data would make up every path of members.
 * Nor does a table of constants go anywhere.
 */
export function handedOn(value: Value): Value | undefined {
  if (value.kind === "object") {
    value.isInert ??= isInert(value);
    return value.isInert ? undefined : value;
  }
  if (value.kind !== "api" || value.catalogued || value.state === "passed") return value;
  if (value.state === "spent" || value.depth >= DEEPEST_UNCATALOGUED) return undefined;
  return (value.passed ??= apiValue(value.api, value.depth, "passed"));
}

/** Whether it is a list or table of constants, to which nothing is assigned by name. An empty one is there to be filled. */
function isInert({ module, allocation, isCollection }: ObjectValue): boolean {
  let size = 0;
  const holdsNothing = (site: AllocationSite | undefined, depth: number): boolean => {
    if (!site || (site.kind !== "object" && site.kind !== "list") || depth > 8) return false;
    const parts = [...site.properties.map(([, value]) => value), ...site.items];
    size += parts.length;
    const isConstant = (part: Expr): boolean =>
      part.kind === "allocation"
        ? holdsNothing(module.ir.allocations[part.id], depth + 1)
        : !mayHoldFunction(part) && part !== NOTHING && part.kind !== "unknown";
    return parts.length > 0 && site.parents.length + site.implemented.length === 0 && parts.every(isConstant);
  };
  return holdsNothing(allocation, 0) && (isCollection || size > LARGEST_RECORD) && !assignedTo(module).has(allocation);
}

const assignedTo = fromIR(({ ir }: Module): ReadonlySet<AllocationSite | undefined> => {
  const objects = ir.stores.map(({ object }) => definitionOf(ir, object));
  return new Set(objects.flatMap((object) => (object.kind === "allocation" ? [ir.allocations[object.id]] : [])));
});

/** Whether it is written as a record, a list or a type, with nothing in it that is plainly a function or an import. */
export function isData(value: Value): boolean {
  if (value.kind !== "object" || value.fn || value.instanceOf || value.allocation?.kind === "exports") return false;
  if (value.isData !== undefined) return value.isData;
  const { properties = [], items = [] } = value.allocation ?? {};
  const mayRun = (expr: Expr): boolean => {
    const held = definitionOf(value.module.ir, expr);
    return held.kind === "function" || (held.kind === "member" ? held.object : held).kind === "module";
  };
  return (value.isData = !items.some(mayRun) && !properties.some(([, property]) => mayRun(property)));
}

/** An order that does not depend on when values were found. */
export function compareValues(a: Value, b: Value): number {
  if (a.kind === "object" && b.kind === "object") return compareModules(a.module, b.module) || a.rank - b.rank;
  if (a.kind === "bound" && b.kind === "bound") {
    const variant = ({ skip, deferred }: BoundValue): number => 2 * skip + Number(deferred ?? false);
    return compareModules(a.fn.module, b.fn.module) || a.fn.id - b.fn.id || variant(a) - variant(b);
  }
  if (a.kind === "api" && b.kind === "api")
    return (
      Number(b.catalogued) - Number(a.catalogued) || a.depth - b.depth || compareText(apiKey(a.api), apiKey(b.api))
    );
  if (a.kind === "skipped" && b.kind === "skipped") return compareText(a.file.path, b.file.path);
  if (a.kind === "overflow" && b.kind === "overflow") return compareText(a.bound, b.bound);
  return KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind);
}

const KINDS: readonly Value["kind"][] = ["object", "bound", "api", "skipped", "overflow"];

export function functionOf(value: Value): Fn | undefined {
  return value.kind === "object" || value.kind === "bound" ? value.fn : undefined;
}
