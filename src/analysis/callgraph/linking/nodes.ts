import type { ApiName } from "../../../catalog/api-name.js";
import type { Timing } from "../../../catalog/callback-takers.js";
import { type Job, type Jobs, running } from "../../incremental/stage.js";
import { newWatched, type Watched, wakeWatchers } from "../../incremental/watchers.js";
import type { Await, CallSite, FunctionIR, Region } from "../../ir/module-ir.js";
import { extended, NONE, without } from "../../maps.js";
import type { ProjectFile } from "../../project/snapshot.js";
import {
  type Call,
  compareCalls,
  compareModules,
  type Edge,
  type Fn,
  type Invocation,
  type Module,
  type Role,
  type Target,
} from "../model.js";

/**
 * The stages of linking. Each sees only what the earlier ones made, so the order within a stage does not matter, and a
 * job is run again when anything that it saw changes.
 */
export const STAGES = { edges: 0, declarations: 1, invocations: 2, done: 3 } as const;

/** When a function has several roles, the one that makes it matter most wins. */
const ROLE_RANK: Readonly<Record<Timing, number>> = { now: 0, exit: 1, later: 2, handler: 3 };

/** What the points-to analysis knows of a call. */
export type Resolution = Pick<Call, "targets" | "apis" | "skipped" | "onCollection" | "bounded">;

/** A role, and the call that gives it or the module that declares it. */
export interface Grant {
  readonly to: FnNode;
  readonly role: Role;
  readonly by: Call | Module;
}

export class CallNode implements Call {
  /** The edges that the call has by itself, and those to the callbacks that its callees run. */
  direct: readonly Edge[] = NONE;
  passed: readonly Edge[] = NONE;
  grants: readonly Grant[] = NONE;
  /** The bound that kept callbacks from being linked. */
  cut: string | undefined = undefined;
  edgesJob: Job<CallNode> | undefined = undefined;
  invocationsJob: Job<CallNode> | undefined = undefined;
  /** The functions to which it has offered invocations. */
  offered: readonly Fn[] = NONE;
  private ownTargets: readonly Target<Fn>[] = NONE;
  private ownApis: readonly Target<ApiName>[] = NONE;
  private rare: Omit<Resolution, "targets" | "apis"> | undefined = undefined;
  private watched: Watched | undefined = undefined;
  private edgesWatched: Watched | undefined = undefined;
  private allEdgesWatched: Watched | undefined = undefined;

  constructor(
    readonly fn: FnNode,
    readonly site: CallSite,
  ) {}

  get targets(): readonly Target<Fn>[] {
    this.look();
    return this.ownTargets;
  }

  get apis(): readonly Target<ApiName>[] {
    this.look();
    return this.ownApis;
  }

  get edges(): readonly Edge[] {
    const stage = this.look(running.stage?.rank === STAGES.done ? "allEdgesWatched" : "edgesWatched");
    if (stage === STAGES.edges) return NONE;
    return stage < STAGES.done || this.passed.length === 0 ? this.direct : [...this.direct, ...this.passed];
  }

  get skipped(): ProjectFile | undefined {
    this.look();
    return this.rare?.skipped;
  }

  get onCollection(): boolean {
    this.look();
    return this.rare?.onCollection ?? false;
  }

  get bounded(): string | undefined {
    return (this.look() === STAGES.done ? this.cut : undefined) ?? this.rare?.bounded;
  }

  /** Takes what the points-to analysis has found, and tells whether that is news. */
  resolve({ targets, apis, skipped, onCollection, bounded }: Resolution): boolean {
    const isSame =
      sameTargets(targets, this.ownTargets) &&
      sameTargets(apis, this.ownApis) &&
      skipped === this.skipped &&
      onCollection === this.onCollection &&
      bounded === this.rare?.bounded;
    if (isSame) return false;
    this.ownTargets = targets;
    this.ownApis = apis;
    this.rare = skipped || onCollection || bounded ? { skipped, onCollection, bounded } : undefined;
    wakeWatchers(this.watched);
    return true;
  }

  setDirect(edges: readonly Edge[]): void {
    this.direct = edges;
    wakeWatchers(this.edgesWatched);
    wakeWatchers(this.allEdgesWatched);
  }

  setPassed(edges: readonly Edge[]): void {
    if (edges !== this.passed) wakeWatchers(this.allEdgesWatched);
    this.passed = edges;
  }

  /** Tells those who have looked at one of its edges that `blocks` or `carries` is now different. */
  recharge(edge: Edge): void {
    wakeWatchers(this.allEdgesWatched);
    (edge.to as FnNode).wakeIndexes();
  }

  /** A job for this very call or for its module is run again anyway when the call changes. */
  private look(at: "watched" | "edgesWatched" | "allEdgesWatched" = "watched"): number {
    const { stage } = running;
    if (!stage) return STAGES.done;
    running.observations++;
    const key: unknown = stage.key;
    if (stage.remembers && key !== this && key !== this.fn.module) stage.depend((this[at] ??= newWatched()));
    return stage.rank;
  }
}

/** Keeps a stage's jobs in a field of each call, which is several times quicker than a table of all the calls. */
export function jobsIn(field: "edgesJob" | "invocationsJob"): Jobs<CallNode> {
  return {
    get: (call) => call[field],
    set: (call, job) => (call[field] = job),
    delete: (call) => (call[field] = undefined),
  };
}

export class FnNode implements Fn {
  calls: readonly Call[] = NONE;
  awaits: readonly Await[] = NONE;
  regions: readonly Region[] = NONE;
  invocations: readonly Invocation[] = NONE;
  private edges: readonly Edge[] = NONE;
  private isSorted = true;
  private grants: readonly Grant[] = NONE;
  private best: Grant | undefined = undefined;
  private callersWatched: Watched | undefined = undefined;
  private allCallersWatched: Watched | undefined = undefined;
  private roleWatched: Watched | undefined = undefined;

  constructor(
    readonly index: number,
    readonly id: number,
    readonly module: Module,
    readonly ir: FunctionIR,
    readonly parent: Fn | undefined,
  ) {}

  get incoming(): readonly Edge[] {
    if (!this.isSorted) (this.edges as Edge[]).sort(compareEdges);
    this.isSorted = true;
    const { stage } = running;
    if (!stage) return this.edges;
    running.observations++;
    const isLast = stage.rank === STAGES.done;
    if (stage.remembers) stage.depend((this[isLast ? "allCallersWatched" : "callersWatched"] ??= newWatched()));
    if (stage.rank === STAGES.edges) return NONE;
    return !isLast && this.edges.at(-1)?.through ? this.edges.filter(({ through }) => !through) : this.edges;
  }

  get role(): Role | undefined {
    const { stage } = running;
    if (!stage) return this.best?.role;
    running.observations++;
    if (stage.remembers) stage.depend((this.roleWatched ??= newWatched()));
    if (stage.rank === STAGES.edges) return undefined;
    return (stage.rank === STAGES.declarations ? bestOf(this.grants.filter(({ by }) => "site" in by)) : this.best)
      ?.role;
  }

  addEdge(edge: Edge): void {
    const last = this.edges.at(-1);
    if (last && this.isSorted) this.isSorted = compareEdges(last, edge) <= 0;
    this.edges = extended(this.edges, edge);
    if (!edge.through) wakeWatchers(this.callersWatched);
    wakeWatchers(this.allCallersWatched);
  }

  removeEdge(edge: Edge): void {
    if (this.edges.length === 0) return;
    this.edges = without(this.edges, edge);
    if (!edge.through) wakeWatchers(this.callersWatched);
    wakeWatchers(this.allCallersWatched);
  }

  wakeIndexes(): void {
    wakeWatchers(this.allCallersWatched);
  }

  /** For a function that is leaving the graph, whose callers then need not leave it one by one. */
  clear(): void {
    this.edges = this.grants = NONE;
  }

  grant(grant: Grant): void {
    this.grants = extended(this.grants, grant);
    this.best = bestOf(this.best ? [this.best, grant] : [grant]);
    wakeWatchers(this.roleWatched);
  }

  revoke(grant: Grant): void {
    if (this.grants.length === 0) return;
    this.grants = without(this.grants, grant);
    if (grant === this.best) this.best = bestOf(this.grants);
    wakeWatchers(this.roleWatched);
  }
}

/** The edges of one call are added together, and the sort keeps their order. */
function compareEdges(a: Edge, b: Edge): number {
  return Number(a.through !== undefined) - Number(b.through !== undefined) || compareCalls(a.call, b.call);
}

/** Of equal roles, a call's comes before a declared one, and then the first in the project. */
function bestOf(grants: readonly Grant[]): Grant | undefined {
  const compare = ({ role, by }: Grant, other: Grant): number => {
    const rank = ROLE_RANK[other.role.timing] - ROLE_RANK[role.timing];
    if ("site" in by) return rank || ("site" in other.by ? compareCalls(by, other.by) : -1);
    return rank || ("site" in other.by ? 1 : compareModules(by, other.by));
  };
  return grants.reduce<Grant | undefined>((best, next) => (best && compare(best, next) <= 0 ? best : next), undefined);
}

function sameTargets<T>(a: readonly Target<T>[], b: readonly Target<T>[]): boolean {
  return (
    a.length === b.length &&
    a.every(({ callee, args, receiver, deferred }, index) => {
      const other = b[index]!;
      return (
        callee === other.callee && args === other.args && receiver === other.receiver && deferred === other.deferred
      );
    })
  );
}
