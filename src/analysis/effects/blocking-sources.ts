import { isBuiltin } from "node:module";
import { apiKey, apiLabel, type ApiName, byApi } from "../../catalog/api-name.js";
import {
  type BlockingCall,
  blockingCalls,
  clockCalls,
  type Cost,
  COST_RANK,
  MANY_RANDOM_BYTES,
} from "../../catalog/blocking-calls.js";
import { ITERATING_METHODS, PROMISE_METHODS } from "../../catalog/callback-takers.js";
import type { Graph } from "../callgraph/graph.js";
import { type Call, type Fn, methodName, type Module, receiverOf, type Spot, spotOf } from "../callgraph/model.js";
import { definitionOf, isTrue, mentionsName, numberOf, propertyOf, spell } from "../ir/queries.js";
import { type Expr, type Extent, type Region, stringOf, within } from "../ir/module-ir.js";
import { type Minor, minorOf } from "./minor-sources.js";

/** Code that itself keeps the thread waiting. */
export interface BlockingSource {
  /** `listed` is the user's, by option or by `@blocking`; `unknown` is a call that cannot be shown to be safe. */
  readonly kind: "catalogue" | "package" | "spin" | "listed" | "unknown";
  readonly fn: Fn;
  readonly spot: Spot;
  /** Absent for a spin, whose spot is the loop's keyword. */
  readonly call?: Call;
  readonly row?: BlockingCall;
  /** For a `package`: its name, its functions on the way and the call that blocks, as a chain. */
  readonly name: string;
  readonly cost: Cost;
  readonly minor?: Minor;
  /** For a method that moves a file behind an object of a package: that package, as it is imported. */
  readonly store?: string;
}

/** What finds the calls that block inside installed packages. */
export interface PackageSources {
  sourceAt(call: Call): BlockingSource | undefined;
}

export interface SourceOptions {
  readonly blocking: readonly (ApiName & { readonly cost?: Cost })[];
  readonly allow: readonly ApiName[];
  readonly unknownCalls: "ignore" | "report";
}

const BLOCKING = byApi(blockingCalls);
const CLOCKS = byApi(clockCalls);
const BUILT_IN_METHODS: ReadonlySet<string | undefined> = new Set(
  [Object, Array, String, Number, Map, Set, Promise, Function, Date, RegExp, Buffer].flatMap((type) =>
    Object.getOwnPropertyNames(type.prototype),
  ),
);

/** Finds the blocking calls and clock spins of a function, from its own calls alone. */
export class BlockingSources {
  /** Whether the user's `allow` lists what a call calls. */
  readonly isAllowed: (call: Call) => boolean;
  private readonly listed: readonly { readonly matches: (call: Call) => boolean; readonly cost: Cost }[];

  constructor(
    private readonly graph: Graph,
    private readonly options: SourceOptions,
    private readonly packages?: PackageSources,
  ) {
    this.isAllowed = graph.matcher(options.allow);
    this.listed = options.blocking.map((entry) => ({ matches: graph.matcher([entry]), cost: entry.cost ?? "stall" }));
  }

  in(fn: Fn): BlockingSource[] {
    if (fn.module.file.isTest) return [];
    const sources = spinsIn(fn);
    for (const call of fn.calls) {
      const source = this.at(call);
      if (source && !this.isAllowed(call)) sources.push(source);
    }
    return sources;
  }

  private at(call: Call): BlockingSource | undefined {
    const tagged = call.targets.some(({ callee }) => callee.ir.tag === "blocking");
    const cost = this.listed.find(({ matches }) => matches(call))?.cost ?? (tagged ? "stall" : undefined);
    const source = cost
      ? described(call, "listed", cost)
      : (catalogued(this.graph, call) ?? this.packages?.sourceAt(call));
    if (source) return source;
    return this.options.unknownCalls === "report" && isUnknown(call) ? described(call, "unknown", "stall") : undefined;
  }
}

/** Every blocking call and clock spin of the project, the dearest first. */
export function findBlockingSources(graph: Graph, options: SourceOptions): BlockingSource[] {
  const sources = new BlockingSources(graph, options);
  return graph.modules
    .flatMap(({ functions }) => functions.flatMap((fn) => sources.in(fn)))
    .sort((a, b) => COST_RANK[b.cost] - COST_RANK[a.cost]);
}

function described(call: Call, kind: BlockingSource["kind"], cost: Cost): BlockingSource {
  return { kind, fn: call.fn, spot: spotOf(call), call, cost, name: spell(call.fn.module.ir, call.site.callee) };
}

export function catalogued(graph: Graph, call: Call): BlockingSource | undefined {
  const { module } = call.fn;
  const [first] = call.site.args;
  // `files.forEach(fs.unlinkSync)` calls its argument.
  const passes = first && first.kind !== "function" && ITERATING_METHODS.has(methodName(call) ?? "");
  const passed = passes ? graph.pointsTo.valuesOf(module, first) : [];
  const apis = [
    ...call.apis,
    ...passed.flatMap((value) => (value.kind === "api" ? [{ callee: value.api, args: [] }] : [])),
  ];
  for (const { callee, args } of apis) {
    const row = BLOCKING.get(apiKey(callee));
    const cost = row && costOf(module, row, args);
    if (!cost) continue;
    const minor = minorOf(call, row, args, cost === "stall");
    return { kind: "catalogue", fn: call.fn, spot: spotOf(call), call, row, cost, minor, name: apiLabel(row) };
  }
  return undefined;
}

/** The cost of a catalogued call with these arguments, or nothing if with them it does not block. */
function costOf(module: Module, row: BlockingCall, args: readonly Expr[]): Cost | undefined {
  const { ir } = module;
  const option = (name: string): boolean => args.some((arg) => isTrue(propertyOf(ir, arg, name)));
  const hasCallback = args.some((arg) => definitionOf(ir, arg).kind === "function");
  if (row.when === "no-callback" && (hasCallback || args.length > 1)) return undefined;
  if (row.when === "large-no-callback" && (args.length > 1 || !(numberOf(ir, args[0]) >= MANY_RANDOM_BYTES)))
    return undefined;
  if (row.when === "sync-option" && !option("sync")) return undefined;
  if (row.when === "has-argument" && args.length === 0) return undefined;
  if (row.when === "no-async-option" && (hasCallback || option("async"))) return undefined;
  if (row.walks && option("recursive")) return "stall";
  const opensWithoutWaiting = (given: readonly Expr[]): boolean => mentionsName(ir, given[1], "O_NONBLOCK");
  if (row.name === "openSync" && opensWithoutWaiting(args)) return "probe";
  const first = row.readsDescriptor && args[0] ? definitionOf(ir, args[0]) : undefined;
  if (first?.kind === "result" && opensWithoutWaiting(ir.sites[first.site]!.args)) return undefined;
  const isStandardInput =
    (first?.kind === "literal" && first.value === 0) ||
    stringOf(first) === "/dev/stdin" ||
    (first?.kind === "member" && spell(ir, first).endsWith("stdin.fd"));
  return isStandardInput ? "stall" : row.cost;
}

function isUnknown(call: Call): boolean {
  const { site, targets, apis, fn } = call;
  if (targets.length > 0 || site.use === "awaited" || (site.use === "returned" && fn.ir.async)) return false;
  if (call.skipped || call.edges.some((edge) => edge.to.role) || BUILT_IN_METHODS.has(methodName(call))) return false;
  if (apis.length > 0 && apis.every(({ callee }) => isKnownModule(callee.module))) return false;
  const self = fn.module.calls.indexOf(call);
  return !fn.calls.some((other) => {
    const receiver = receiverOf(other);
    return PROMISE_METHODS.has(methodName(other) ?? "") && receiver?.kind === "result" && receiver.site === self;
  });
}

function isKnownModule(module: string): boolean {
  return module === "globalThis" || isBuiltin(module) || module.startsWith("eslint-plugin-interlock/");
}

/** Loops that end by the clock and do nothing else meanwhile. */
function spinsIn(fn: Fn): BlockingSource[] {
  const { module } = fn;
  const spins: BlockingSource[] = [];
  for (const region of fn.regions) {
    if (!region.exits?.length || !isSpin(module, region, region.exits)) continue;
    const spot = { module, point: region.from };
    spins.push({ kind: "spin", fn, spot, name: "a loop that spins on the clock", cost: "stall" });
  }
  return spins;
}

function isSpin(module: Module, loop: Region, exits: readonly Extent[]): boolean {
  const { ir } = module;
  const fn = module.functions[loop.fn]!;
  const calls = fn.calls.filter(({ site }) => within(site.to, loop));
  const clocks = calls.filter((call) => readsClock(call));
  if (clocks.length === 0 || fn.awaits.some(({ point }) => within(point, loop))) return false;
  if (!calls.every((call) => clocks.includes(call) || isArithmetic(call))) return false;
  const hasClock = (extent: Extent): boolean => clocks.some(({ site }) => within(site.to, extent));
  return exits.some((exit) => {
    const tested = [...ir.mentionAt.subarray(exit.from, exit.to + 1)].flatMap(
      (id) => ir.variables[id]?.assignments ?? [],
    );
    const changes = tested.filter(({ to }) => within(to, loop));
    // `while (due < Date.now()) due += step` catches up with the clock, and does not wait for it.
    return changes.every(hasClock) && (hasClock(exit) || changes.length > 0);
  });
}

function readsClock(call: Call, depth = 0): boolean {
  if (
    call.apis.some(({ callee, args }) => CLOCKS.has(apiKey(callee)) && (callee.name !== "Date" || args.length === 0))
  ) {
    return true;
  }
  const inner = call.targets.length === 1 && depth < 2 ? call.targets[0]!.callee.calls : [];
  return (
    inner.some((own) => readsClock(own, depth + 1)) &&
    inner.every((own) => readsClock(own, depth + 1) || isArithmetic(own))
  );
}

function isArithmetic(call: Call): boolean {
  const name = methodName(call);
  return (
    name === "getTime" ||
    name === "valueOf" ||
    call.apis.some(({ callee }) => /^(Math\.|Number$|BigInt$)/.test(callee.name))
  );
}
