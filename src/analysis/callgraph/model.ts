import type { ApiName } from "../../catalog/api-name.js";
import type { Timing } from "../../catalog/callback-takers.js";
import type { Watched } from "../incremental/watchers.js";
import { compareText } from "../maps.js";
import type { ProjectFile } from "../project/snapshot.js";
import type { Await, Expr, FunctionIR, Region, CallSite, ModuleIR } from "../ir/module-ir.js";

/** A file in the graph. Its watchers hear when it leaves, or when its list of calls changes. */
export interface Module extends Watched {
  /** Unique in the graph, and in no order. */
  readonly index: number;
  readonly file: ProjectFile;
  readonly ir: ModuleIR;
  /** By function id. */
  readonly functions: Fn[];
  /** By site id, followed by the accessor calls. */
  readonly calls: Call[];
  /** The tables of `derived`, one for each function given to it. All the modules of a graph share them. */
  readonly derived: Map<unknown, Map<unknown, unknown>>;
  /** The tables of `fromIR`, which are its own. */
  fromIR: Map<unknown, Map<unknown, unknown>> | undefined;
}

export interface Fn {
  /** Unique in the graph, and in no order. */
  readonly index: number;
  readonly id: number;
  readonly module: Module;
  readonly ir: FunctionIR;
  /** The function it is written in. A module's top level has none. */
  readonly parent: Fn | undefined;
  /** The calls in its own body, in evaluation order. */
  calls: readonly Call[];
  /** The `await`s and `yield`s of its own body, and its regions. */
  awaits: readonly Await[];
  regions: readonly Region[];
  /** In the order of their calls. */
  readonly incoming: readonly Edge[];
  /** The calls that it makes, itself or through others, of what it was handed. */
  invocations: readonly Invocation[];
  readonly role?: Role;
}

/** Why a function that is not declared `async` may still be async code, or why it is exempt. */
export interface Role {
  readonly timing: Exclude<Timing, "now">;
  /** As a noun phrase: "the handler for `GET /users`". */
  readonly label: string;
}

export interface Call {
  readonly fn: Fn;
  readonly site: CallSite;
  /** The project functions that it may call. */
  readonly targets: readonly Target<Fn>[];
  /** The library functions that it may call. */
  readonly apis: readonly Target<ApiName>[];
  readonly edges: readonly Edge[];
  /** A file that it leads into and that could not be analysed. */
  readonly skipped?: ProjectFile;
  /** It is a method of an array, map or set that the project made. */
  readonly onCollection?: boolean;
  /** Why its targets may be incomplete: the bound that was hit. */
  readonly bounded?: string;
}

/** A callee, with the arguments and `this` that it gets once `call`, `apply` and `bind` are seen through. */
export interface Target<T> {
  readonly callee: T;
  readonly args: readonly Expr[];
  readonly receiver: Expr | undefined;
  /** The call only sets a timer that runs it. */
  readonly deferred?: boolean;
}

/** `call` leads to `to` being run: directly, or as a callback that the call is handed. */
export interface Edge {
  readonly call: Call;
  readonly to: Fn;
  readonly kind: "call" | "callback";
  readonly timing: Timing;
  /** The arguments and `this` of `to`, as expressions of the caller, where known. */
  readonly args: readonly Expr[];
  readonly receiver?: Expr;
  /** `to` runs once for each item of a collection. */
  readonly iterates?: boolean;
  /** For a callback of a project function: how that function comes to call it. */
  readonly through?: Passing;
  /** Time spent in `to` is charged to `call`. False for a call of a parameter, which is charged to who passed it. */
  blocks: boolean;
  /** What `to` does, it does on behalf of `call`: under the caller's locks, and for the caller's request. */
  carries: boolean;
}

/** A function's call of its own parameter, or of a method of one. */
export interface Invocation {
  /** -1 for `this`. */
  readonly index: number;
  readonly path: readonly string[];
  /** Where it is called or passed on: in the function, or in a closure of it. */
  readonly call: Call;
  /** When passed on: to whom, and how that one calls it. */
  readonly next?: Passing;
  /** How many times it is passed on. */
  readonly depth: number;
  /** It is called before the function returns, with no async code in between. */
  readonly immediate: boolean;
}

export interface Passing {
  /** The call of the function that does the invoking. */
  readonly edge: Edge;
  readonly invocation: Invocation;
}

/** A point in the code. */
export interface Spot {
  readonly module: Module;
  readonly point: number;
}

export function compareModules(a: Module, b: Module): number {
  return a === b ? 0 : compareText(a.file.path, b.file.path);
}

/** By file, and in a file in the order of evaluation. */
export function compareCalls(a: Call, b: Call): number {
  return compareModules(a.fn.module, b.fn.module) || a.site.to - b.site.to || compareText(a.site.kind, b.site.kind);
}

export function spotOf(call: Call): Spot {
  return { module: call.fn.module, point: call.site.to };
}

/** Whether the function is `async`, a continuation or a handler. */
export function isAsyncCode(fn: Fn): boolean {
  return fn.ir.async || (fn.role !== undefined && fn.role.timing !== "exit");
}

/** Whether `inner` is `outer` or is written inside it. */
export function encloses(outer: Fn, inner: Fn): boolean {
  let fn: Fn | undefined = inner;
  while (fn && fn !== outer) fn = fn.parent;
  return fn !== undefined;
}

/** The regions around a point, innermost first, up to its function's body. */
export function regionsAround(ir: ModuleIR, point: number): Region[] {
  const regions: Region[] = [];
  for (let region = ir.regions[ir.regionAt[point] ?? -1]; region; region = ir.regions[region.parent]) {
    regions.push(region);
  }
  return regions;
}

/** The function whose own body holds a point. */
export function functionAt(module: Module, point: number): Fn {
  const { regions, regionAt } = module.ir;
  return module.functions[regions[regionAt[point] ?? 0]?.fn ?? 0]!;
}

/** A function and the closures written in it, which follow it in the module's list. */
export function functionsWithin({ module: { functions }, id, ir }: Fn): Fn[] {
  let end = id + 1;
  while ((functions[end]?.ir.from ?? Infinity) <= ir.to) end++;
  return functions.slice(id, end);
}

export function callsWithin(fn: Fn): Call[] {
  return functionsWithin(fn).flatMap(({ calls }) => calls);
}

/** The name of the method that a call calls, if it is one. */
export function methodName({ site }: Call): string | undefined {
  return site.callee.kind === "member" ? site.callee.name : undefined;
}

/** The object whose method a call calls. */
export function receiverOf({ site }: Call): Expr | undefined {
  return (
    site.receiver ?? (site.callee.kind === "member" || site.callee.kind === "item" ? site.callee.object : undefined)
  );
}

/** A module's exports as an expression of that module. */
export function ownExports({ ir }: Module): Expr {
  return { kind: "either", options: [{ kind: "allocation", id: 0 }, ...ir.moduleValues] };
}
