import type { ApiName } from "../catalog/api-name.js";
import { Graph } from "./callgraph/graph.js";
import { OneShot } from "./callgraph/one-shot/one-shot.js";
import { memo } from "./maps.js";
import type { Snapshot } from "./project/snapshot.js";
import { Blocking, type BlockingOptions } from "./checks/blocking/blocking.js";
import { Summaries } from "./effects/summary/summaries.js";
import { LockOrder } from "./checks/lock-order/lock-order.js";
import { AccessIndex } from "./effects/access-index.js";
import { FileUses } from "./effects/file-uses.js";
import { Locksets, type ListedLock } from "./locksets/locksets.js";
import { type RaceOptions, Races } from "./checks/races/races.js";
import { ExecutionContexts } from "./callgraph/contexts/execution-contexts.js";
import { evaluatorOf, type SymbolicEvaluator } from "./paths/symbolic-evaluator.js";

const analyses = new WeakMap<Snapshot, Map<string, Analysis>>();

/** The checks on a graph as it stands. Each answer is worked out when first asked for, and kept by its options. */
export class Analysis {
  private knownContexts: ExecutionContexts | undefined;
  private knownEffects: Summaries | undefined;
  private knownLockOrder: LockOrder | undefined;
  private readonly allLocksets = new Map<string, Locksets>();
  private knownOneShot: OneShot | undefined;
  private readonly blockings = new Map<string, Blocking>();
  private readonly allRaces = new Map<string, Races>();
  private readonly helpers = new Map<unknown, unknown>();

  /** `registrars` are the user's additions to the calls that register handlers, and `helpers` their name for this package. */
  static of(snapshot: Snapshot, registrars: readonly ApiName[] = [], helpers?: string): Analysis {
    const known = memo(analyses, snapshot, () => new Map<string, Analysis>());
    return memo(
      known,
      JSON.stringify([registrars, helpers]),
      () => new Analysis(new Graph(snapshot, registrars, helpers)),
    );
  }

  /** `mostSummarised` bounds how many functions the effects of one may take in. A whole server can be one cycle. */
  constructor(
    readonly graph: Graph,
    private readonly mostSummarised = 1000,
  ) {}

  get contexts(): ExecutionContexts {
    return (this.knownContexts ??= new ExecutionContexts(this.graph));
  }

  get symbolic(): SymbolicEvaluator {
    return this.graph.one(evaluatorOf);
  }

  get effects(): Summaries {
    return (this.knownEffects ??= new Summaries(this.graph, this.symbolic, this.mostSummarised));
  }

  /** The one instance of a class that keeps tables about this analysis, whichever file is being linted. */
  one<T>(Helper: new (analysis: Analysis) => T): T {
    return memo(this.helpers, Helper, () => new Helper(this)) as T;
  }

  get lockOrder(): LockOrder {
    return (this.knownLockOrder ??= new LockOrder(this.graph));
  }

  /** Which locks are held where. `locks` are the user's own lock wrappers. */
  locksets(locks: readonly ListedLock[]): Locksets {
    return memo(this.allLocksets, JSON.stringify(locks), () => new Locksets(this.graph, this.symbolic, locks));
  }

  get oneShot(): OneShot {
    return (this.knownOneShot ??= new OneShot(this.graph));
  }

  blocking({ roots, minCost, unknownCalls, blocking, allow, dependencies = true }: BlockingOptions): Blocking {
    const options = { roots, minCost, unknownCalls, blocking, allow, dependencies };
    return memo(
      this.blockings,
      JSON.stringify(options),
      () => new Blocking(this.graph, this.contexts, this.oneShot, options),
    );
  }

  races({
    acrossProcesses,
    sharedFiles,
    privateFiles,
    speculative = false,
    locks,
  }: RaceOptions & { readonly locks: readonly ListedLock[] }): Races {
    const options = { acrossProcesses, sharedFiles, privateFiles, speculative };
    return memo(this.allRaces, JSON.stringify([options, locks]), () => {
      const held = this.locksets(locks);
      return new Races(
        this.graph,
        this.oneShot,
        new FileUses(new AccessIndex(this.graph, this.contexts, held), held),
        options,
      );
    });
  }
}

export const DEFAULT_BLOCKING: BlockingOptions = {
  roots: "auto",
  minCost: "probe",
  unknownCalls: "ignore",
  blocking: [],
  allow: [],
};
export const DEFAULT_RACES: RaceOptions & { readonly locks: readonly ListedLock[] } = {
  acrossProcesses: false,
  sharedFiles: [],
  privateFiles: [],
  locks: [],
};
