import { apiKey, type ApiName, byApi } from "../../../catalog/api-name.js";
import { blockingCalls } from "../../../catalog/blocking-calls.js";
import { precedesExit, type SeldomRun } from "../../callgraph/contexts/seldom-run.js";
import type { Graph } from "../../callgraph/graph.js";
import { type Call, compareModules, type Fn, methodName, type Module, spotOf } from "../../callgraph/model.js";
import type { BlockingSource } from "../../effects/blocking-sources.js";
import { memo } from "../../maps.js";
import type { BlockingFinding, BlockingReport, MinorKind } from "./findings.js";

/** What the grouping needs of the blocking check. */
export interface Sources {
  sourcesOf(fn: Fn): readonly BlockingSource[];
  findingsFrom(source: BlockingSource): Iterable<BlockingFinding>;
  isShared(source: BlockingSource): boolean;
}

/** A blocking call's group, and the nearest finding that puts it there. */
interface Membership {
  readonly kind: MinorKind;
  readonly finding: BlockingFinding;
}

/** A store with this many calls or fewer can be mended at each. */
const MOST_STORE_CALLS = 5;

const ROWS = byApi(blockingCalls);
const isCatalogued = (api: ApiName): boolean => ROWS.has(apiKey(api));

/** Gives an application one report for all its minor calls of a kind, at the first of them in the order of files. */
export class MinorCalls {
  private readonly memberships = new Map<BlockingSource, Membership | undefined>();
  private readonly hot = new Map<BlockingSource, boolean>();
  private readonly storeCalls = new Map<string, readonly Call[]>();
  private knownHolders: readonly Fn[] | undefined;

  constructor(
    private readonly graph: Graph,
    private readonly seldom: SeldomRun,
    private readonly sources: Sources,
  ) {}

  /** The reports of a module without the minor ones, and with that of each group which begins there. */
  grouped(module: Module, reports: readonly BlockingReport[]): BlockingReport[] {
    const firsts: Membership[] = [];
    const sources = module.functions.flatMap((fn) => this.sources.sourcesOf(fn));
    for (const source of sources.sort((a, b) => a.spot.point - b.spot.point)) {
      const member = this.membershipOf(source);
      if (member && !firsts.some((first) => isSameGroup(first, member))) firsts.push(member);
    }
    return [
      ...reports.filter(({ findings }) => findings.some((finding) => !this.isGrouped(finding))),
      ...firsts
        .filter((first) => !this.beginsBefore(module, first))
        .map(({ kind, finding }): BlockingReport => ({ at: "source", findings: [finding], group: kind })),
    ];
  }

  /** It is asked only for a module that holds a member, and looks back no further than the member before. */
  private beginsBefore(module: Module, member: Membership): boolean {
    const holders =
      member.kind === "store"
        ? this.callsOfStore(member.finding.source.store!).map(({ fn }) => fn)
        : (this.knownHolders ??= [...new Set(this.graph.apiCalls(isCatalogued).map(({ fn }) => fn))]);
    const isFellow = (source: BlockingSource): boolean => {
      const other = this.membershipOf(source);
      return other !== undefined && isSameGroup(member, other);
    };
    const holdsFellow = (fn: Fn): boolean =>
      compareModules(fn.module, module) < 0 && !fn.module.file.isTest && this.sources.sourcesOf(fn).some(isFellow);
    return holders.findLast(holdsFellow) !== undefined;
  }

  private callsOfStore(store: string): readonly Call[] {
    const isMethod = ({ module, name }: ApiName): boolean => module === store && name.includes("().");
    const blocks = (call: Call): boolean =>
      !call.fn.module.file.isTest &&
      this.sources.sourcesOf(call.fn).some((source) => source.call === call && source.store === store);
    return memo(this.storeCalls, store, () => this.graph.apiCalls(isMethod).filter(blocks));
  }

  /** Nothing for a call that has a report of its own, or none at all. */
  private membershipOf(source: BlockingSource): Membership | undefined {
    if (!isInferred(source)) return undefined;
    return memo(this.memberships, source, () => {
      const own = this.ownKindOf(source);
      let nearest: BlockingFinding | undefined;
      for (const finding of this.sources.findingsFrom(source)) {
        if (own) return { kind: own, finding };
        if (!this.isSeldomRun(finding)) return undefined;
        nearest ??= finding;
      }
      return nearest && { kind: "minor", finding: nearest };
    });
  }

  private isGrouped(finding: BlockingFinding): boolean {
    return isInferred(finding.source) && (this.ownKindOf(finding.source) !== undefined || this.isSeldomRun(finding));
  }

  /** A stall holds requests up noticeably however slow the timer that runs it. */
  private isSeldomRun({ source, spot, chain }: BlockingFinding): boolean {
    const spots = [source.spot, ...chain.map(({ call }) => spotOf(call))];
    return spots.some(precedesExit) || this.seldom.has(spot, source.cost !== "stall");
  }

  /** The group that a call is in whoever runs it. */
  private ownKindOf(source: BlockingSource): MinorKind | undefined {
    const { minor, store } = source;
    if (store !== undefined && this.callsOfStore(store).length > MOST_STORE_CALLS) return "store";
    if (minor === "statement") return minor;
    return minor === "brief" || (minor === "small" && !this.isHot(source)) ? "minor" : undefined;
  }

  /** A line or a listing adds up when all the program asks for it, or every request does. */
  private isHot(source: BlockingSource): boolean {
    const { sources } = this;
    return memo(
      this.hot,
      source,
      () => sources.isShared(source) || [...sources.findingsFrom(source)].some(isInMiddleware),
    );
  }
}

/** Each store is a group of its own. */
function isSameGroup(a: Membership, b: Membership): boolean {
  return a.kind === b.kind && (a.kind !== "store" || a.finding.source.store === b.finding.source.store);
}

/** What the user lists or tags as blocking is never minor, and nor is a spin. */
function isInferred({ kind }: BlockingSource): boolean {
  return kind === "catalogue" || kind === "package";
}

function isInMiddleware({ handler }: BlockingFinding): boolean {
  return handler?.incoming.some(({ timing, call }) => timing === "handler" && methodName(call) === "use") ?? false;
}
