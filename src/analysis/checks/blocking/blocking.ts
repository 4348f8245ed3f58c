import { type Cost, COST_RANK } from "../../../catalog/blocking-calls.js";
import { type ExecutionContexts, isAllowed } from "../../callgraph/contexts/execution-contexts.js";
import type { Graph } from "../../callgraph/graph.js";
import { type Call, type Edge, type Fn, isAsyncCode, type Module, type Spot, spotOf } from "../../callgraph/model.js";
import type { OneShot } from "../../callgraph/one-shot/one-shot.js";
import { Preconditions } from "../../callgraph/contexts/preconditions.js";
import { isApplication } from "../../callgraph/contexts/application.js";
import { SeldomRun } from "../../callgraph/contexts/seldom-run.js";
import { Dependencies } from "../../dependencies/dependencies.js";
import { type BlockingSource, BlockingSources, type SourceOptions } from "../../effects/blocking-sources.js";
import { memo } from "../../maps.js";
import type { BlockingFinding, BlockingReport, Placement, ReportAt } from "./findings.js";
import { Development } from "./development.js";
import { MinorCalls } from "./minor-calls.js";
import { asyncCodeWithoutHandler } from "./no-handler.js";
import { admit, type Descent, Descents, lift, startAt, type Terrain } from "./descents.js";

export interface BlockingOptions extends SourceOptions {
  /** `auto` is the async code that is not one-shot. */
  readonly roots: "auto" | "async" | "handlers";
  readonly minCost: Cost;
  /** Whether calls are followed into installed packages. They are unless it is `false`. */
  readonly dependencies?: boolean;
}

export type { BlockingFinding, BlockingReport, Placement, ReportAt };

/** A source that more calls than this wait for is one fault, and is reported once. */
const MOST_CALLERS = 5;

/** Which async code blocks the event loop, and through which calls. Nothing is worked out until it is asked for. */
export class Blocking {
  private readonly minorCalls: MinorCalls;
  /** Absent when all async code counts. */
  private readonly development: Development | undefined;
  private readonly finder: BlockingSources;
  private readonly terrain: Terrain;
  private readonly descents: Descents;
  private readonly unsharedDescents: Descents;
  private readonly shared = new Map<BlockingSource, boolean>();
  private readonly counted = new Map<Fn, readonly BlockingSource[]>();
  private knownApplication: boolean | undefined;
  private allSources: readonly BlockingSource[] | undefined;

  constructor(
    private readonly graph: Graph,
    private readonly contexts: ExecutionContexts,
    private readonly oneShot: OneShot,
    private readonly options: BlockingOptions,
  ) {
    const finder = (this.finder = new BlockingSources(
      graph,
      options,
      options.dependencies === false ? undefined : new Dependencies(graph),
    ));
    this.development = options.roots === "async" ? undefined : new Development(graph, contexts);
    const isForDevelopment = (call: Call): boolean => this.development?.guards(spotOf(call)) ?? false;
    this.terrain = {
      preconditions: new Preconditions((guard) => contexts.staysFilled(guard)),
      sourcesOf: (fn) => memo(this.counted, fn, () => this.findSources(fn)),
      passes: (edge) =>
        ![edge.call.fn, ...functionsThrough(edge)].some(isAllowed) &&
        !finder.isAllowed(edge.call) &&
        !contexts.isExcused(edge.call) &&
        !isForDevelopment(edge.call),
    };
    this.minorCalls = new MinorCalls(graph, new SeldomRun(graph, contexts, oneShot.programs, isForDevelopment), {
      sourcesOf: (fn) => this.terrain.sourcesOf(fn),
      findingsFrom: (source) => this.findingsFrom(source),
      isShared: (source) => this.isShared(source),
    });
    this.descents = new Descents(this.terrain);
    this.unsharedDescents = new Descents({
      ...this.terrain,
      sourcesOf: (fn) => this.terrain.sourcesOf(fn).filter((source) => !this.isShared(source)),
    });
  }

  /** The sources of the whole project, the dearest first. */
  get sources(): readonly BlockingSource[] {
    return (this.allSources ??= this.graph.modules
      .flatMap((module) => this.sourcesIn(module))
      .sort((a, b) => COST_RANK[b.cost] - COST_RANK[a.cost]));
  }

  /** The sources in a module that are dear enough, and not excused. */
  sourcesIn({ functions }: Module): BlockingSource[] {
    return functions.flatMap((fn) => this.terrain.sourcesOf(fn));
  }

  /** The findings that stand in a module: one for each call in async code, with its costliest chain. */
  findingsIn(module: Module): BlockingFinding[] {
    return this.findingsBy(this.descents, module);
  }

  /** What is to be reported in a module. */
  reportsIn(module: Module, { reportAt, groupMinor }: Placement): BlockingReport[] {
    const reports = this.placed(module, reportAt);
    const hasAny = reports.length > 0 || (!module.file.isTest && this.sourcesIn(module).length > 0);
    return groupMinor && hasAny && this.isApplication ? this.minorCalls.grouped(module, reports) : reports;
  }

  private get isApplication(): boolean {
    return (this.knownApplication ??= isApplication(this.graph));
  }

  private placed(module: Module, reportAt: ReportAt): BlockingReport[] {
    if (reportAt !== "auto") return reportsAt(reportAt, this, module);
    const shared = this.sourcesIn(module).filter((source) => this.isShared(source));
    // The `existsSync` before a read is part of the same fault.
    const isOutweighed = ({ fn, cost }: BlockingSource): boolean =>
      cost === "probe" && shared.some((other) => other.fn === fn && other.cost !== "probe");
    const chosen = {
      sourcesIn: () => shared.filter((source) => !isOutweighed(source)),
      findingsIn: () => this.findingsBy(this.unsharedDescents, module),
      callersOf: (source: BlockingSource) => this.callersOf(source),
    };
    return [...reportsAt("source", chosen, module), ...reportsAt("caller", chosen, module)];
  }

  /** The ways from a function's own body to the sources that would be reported were it async code. */
  descentsFrom(fn: Fn): Descent[] {
    return this.descents.from(fn);
  }

  /** The function of a module at which to say that only handlers count and the project has none. */
  lackOfHandlersIn(module: Module): Fn | undefined {
    if (this.options.roots !== "handlers" || !module.functions.some(({ ir }) => ir.async)) return undefined;
    const fn = asyncCodeWithoutHandler(this.graph);
    return fn?.module === module && !this.hasRepeatingTimer() ? fn : undefined;
  }

  /** All the calls in async code that wait for one source, nearest first. */
  callersOf(source: BlockingSource): BlockingFinding[] {
    return [...this.findingsFrom(source)];
  }

  /** The same, each worked out as it is asked for. */
  private findingsFrom(source: BlockingSource): Generator<BlockingFinding> {
    return this.findingsOf(this.climb(source));
  }

  private findingsBy(descents: Descents, { functions, file }: Module): BlockingFinding[] {
    return file.isTest ? [] : functions.filter(isAsyncCode).flatMap((fn) => [...this.findingsOf(descents.from(fn))]);
  }

  /** Whether so many calls wait for a source that `auto` reports it once. */
  isShared(source: BlockingSource): boolean {
    return memo(this.shared, source, () => {
      const findings = this.findingsFrom(source);
      for (let count = 0; count <= MOST_CALLERS; count++) if (findings.next().done) return false;
      return true;
    });
  }

  private hasRepeatingTimer(): boolean {
    return this.graph.modules.some(({ functions }) => functions.some((fn) => fn.role && this.contexts.handlerOf(fn)));
  }

  private findSources(fn: Fn): readonly BlockingSource[] {
    return this.finder
      .in(fn)
      .filter(
        ({ cost, call, spot }) =>
          COST_RANK[cost] >= COST_RANK[this.options.minCost] &&
          !isAllowed(fn) &&
          !this.contexts.isExcused(call ?? standIn(fn, spot)) &&
          !this.development?.guards(spot),
      );
  }

  /** The descents of async code that end at `source`, the shortest first. */
  private *climb(source: BlockingSource): Generator<Descent> {
    const seen = new Map<Fn, Descent[]>();
    const queue = startAt(this.terrain, source);
    for (const candidate of queue) {
      if (isAsyncCode(candidate.fn)) {
        yield candidate;
        continue;
      }
      const descent = admit(seen, candidate);
      for (const edge of descent?.fn.incoming ?? []) queue.push(...lift(this.terrain, edge, descent!));
    }
  }

  /** A finding for the first descent from each call. */
  private *findingsOf(descents: Iterable<Descent>): Generator<BlockingFinding> {
    const reported = new Set<Call | BlockingSource>();
    for (const descent of descents) {
      const { fn, edge, source } = descent;
      const call = edge?.call ?? source.call;
      const spot = call ? spotOf(call) : source.spot;
      const way = !reported.has(call ?? source) && this.isRoot(fn, spot) && this.wayInto(descent);
      if (!way) continue;
      reported.add(call ?? source);
      const chain: Edge[] = [];
      for (let step = descent; step.edge; step = step.next!) chain.push(step.edge);
      yield { fn, call, spot, chain, source, handler: way.handler };
    }
  }

  /** The nearest callers whose arguments do not rule a descent out, or its own function if it asks nothing of them. */
  private *takersOf(descent: Descent): Generator<Fn> {
    const seen = new Map<Fn, Descent[]>();
    const queue = [descent];
    for (const step of queue) {
      const { fn, precondition } = step;
      const isSettled = precondition.length === 0 || fn.role?.timing === "handler" || fn.module.file.isEntry;
      const edges = isSettled ? [] : fn.incoming.filter(({ call }) => !call.fn.module.file.isTest);
      if (edges.length === 0) yield fn;
      if (edges.length === 0 || !admit(seen, step)) continue;
      for (const edge of edges) {
        for (const wanted of this.terrain.preconditions.across(edge, precondition))
          queue.push({ ...step, fn: edge.call.fn, precondition: wanted });
      }
    }
  }

  /** Nothing if the arguments of all the callers rule the descent out. Otherwise a handler that can take it, if any. */
  private wayInto(descent: Descent): { readonly handler: Fn | undefined } | undefined {
    const contexts = this.development ?? this.contexts;
    const isServed = contexts.handlerOf(descent.fn) !== undefined;
    let isTaken = false;
    for (const taker of this.takersOf(descent)) {
      const handler = isServed ? contexts.handlerOf(taker) : undefined;
      if (handler || !isServed) return { handler };
      isTaken = true;
    }
    return isTaken && this.options.roots !== "handlers" ? { handler: undefined } : undefined;
  }

  private isRoot(fn: Fn, spot: Spot): boolean {
    const { contexts, development, options } = this;
    if (!contexts.mayStallLoop(fn)) return false;
    if (!development) return true;
    if (options.roots === "handlers") return development.handlerOf(fn) !== undefined;
    return this.oneShot.kindAt(spot) === undefined && !development.confines(fn);
  }
}

/** The reports of a module when all stand at their callers, or all at their sources. */
export function reportsAt(
  at: BlockingReport["at"],
  blocking: Pick<Blocking, "sourcesIn" | "findingsIn" | "callersOf">,
  module: Module,
): BlockingReport[] {
  const groups =
    at === "caller"
      ? blocking.findingsIn(module).map((finding) => [finding])
      : blocking.sourcesIn(module).map((source) => blocking.callersOf(source));
  return groups.flatMap((findings) => (findings.length > 0 ? [{ at, findings }] : []));
}

/** The project functions that a callback edge goes through on its way to the callback. */
export function functionsThrough({ through }: Edge): Fn[] {
  const functions: Fn[] = [];
  for (let step = through; step; step = step.invocation.next) functions.push(step.edge.to);
  return functions;
}

/** A call at a loop's position, for asking what guards it. */
function standIn(fn: Fn, { point }: Spot): Call {
  const site = { kind: "call", callee: { kind: "unknown" }, args: [], from: point, to: point, use: "value" } as const;
  return { fn, site, targets: [], apis: [], edges: [] };
}
