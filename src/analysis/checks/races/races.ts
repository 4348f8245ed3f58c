import type { Graph } from "../../callgraph/graph.js";
import { append, memo } from "../../maps.js";
import type { Call, Module } from "../../callgraph/model.js";
import type { OneShot } from "../../callgraph/one-shot/one-shot.js";
import type { Stage } from "../../effects/access-index.js";
import { isWrite } from "../../effects/file-accesses.js";
import type { FileUse, FileUses } from "../../effects/file-uses.js";
import type { Step } from "../../effects/propagation.js";
import type { ReadWritePair } from "../../effects/read-write-pairs.js";
import type { Lock } from "../../locksets/lock.js";
import { isCallersChoice } from "../../paths/symbolic-value.js";
import { Evidence } from "./evidence.js";
import { FilePolicy, type RaceOptions } from "./file-policy.js";
import { MismatchedLocks } from "./mismatched-locks.js";
import { OverlappingWrites } from "./overlapping-writes.js";
import { RacingPairs } from "./racing-pairs.js";
import { type StaleSnapshot, StaleSnapshots } from "./stale-snapshots.js";

export type { RaceOptions };

export type RaceFinding = { readonly call: Call; readonly use: FileUse } & (
  | {
      readonly kind: "lost-update" | "create-race";
      readonly pair: ReadWritePair;
      /** Another update that can overwrite it, if the pair is whole in itself. */
      readonly around?: ReadWritePair;
    }
  | ({ readonly kind: "stale-snapshot" } & StaleSnapshot)
  /** `other` holds `lock`, which `use` does not. */
  | { readonly kind: "mismatched-lock"; readonly other: FileUse; readonly lock: Lock }
  /** Without `reader`, the write overlaps itself. */
  | { readonly kind: "overlapping-write"; readonly reader: FileUse | undefined }
  /** The file is listed in `sharedFiles`. */
  | { readonly kind: "shared-file" }
);

/**
 * Decides which uses of files are races. Each call gets the first kind of finding that applies to it. The work goes
 * outward from the module that is asked about: down to its writes, up to their callers, and only then to other uses.
 */
export class Races {
  private readonly byModule = new Map<Module, Map<Call, RaceFinding>>();
  private readonly locked = new Map<readonly Step[], boolean>();
  private readonly policy: FilePolicy;
  private readonly evidence: Evidence;
  private readonly pairs: RacingPairs;
  private readonly snapshots: StaleSnapshots;
  private readonly mismatches: MismatchedLocks;
  private readonly overlaps: OverlappingWrites;

  constructor(
    graph: Graph,
    oneShot: OneShot,
    readonly uses: FileUses,
    options: RaceOptions,
  ) {
    this.policy = new FilePolicy(options);
    this.evidence = new Evidence(graph, uses, this.policy, oneShot);
    this.pairs = new RacingPairs(uses, this.policy, oneShot);
    this.snapshots = new StaleSnapshots(uses, this.policy);
    this.mismatches = new MismatchedLocks(uses, this.policy, this.pairs, this.evidence);
    this.overlaps = new OverlappingWrites(graph, uses, this.policy, this.pairs, this.evidence);
  }

  findingsIn(module: Module): readonly RaceFinding[] {
    return [...this.byCall(module).values()];
  }

  /** The finding that stands on a call. */
  findingAt(call: Call): RaceFinding | undefined {
    return this.byCall(call.fn.module).get(call);
  }

  private byCall(module: Module): Map<Call, RaceFinding> {
    return memo(this.byModule, module, () => {
      const stages = module.file.isTest ? [] : this.uses.index.stagesUnder(module.functions, "changes");
      return stages.length > 0 ? this.check(module, this.candidates(module, stages)) : new Map();
    });
  }

  /** The stages on which a finding could stand in `module`, as against merely passing through it. */
  private candidates(module: Module, stages: readonly Stage[]): Stage[] {
    const { index } = this.uses;
    // No finding stands above a call that probably does not lead to the write.
    const isHere = ({ call, doubtful }: Step): boolean => call.fn.module === module && !doubtful;
    const namesFile = ({ file, below }: Step): boolean =>
      !below || (isCallersChoice(below.file) && !isCallersChoice(file));
    const followsRead = (write: Step): boolean =>
      this.uses.before(write).some(({ access, call }) => !isWrite(access) && call.site.to <= write.call.site.to);
    const holdsLock = (steps: readonly Step[]): boolean =>
      memo(this.locked, steps, () => steps.some(({ taken }) => taken.some(({ kind }) => kind !== "flag")));
    return stages.filter((stage) => {
      const { access } = stage;
      if (access.call.fn.module === module) return true;
      if (!isWrite(access)) return false;
      const [open, own] = [index.stepsOf({ access, key: undefined }), index.stepsOf(stage)];
      const steps = [...open.filter(isHere), ...(own === open ? [] : own.filter(isHere))];
      return (
        steps.length > 0 && (steps.some(namesFile) || steps.some(followsRead) || holdsLock(open) || holdsLock(own))
      );
    });
  }

  private check(module: Module, stages: readonly Stage[]): Map<Call, RaceFinding> {
    const { uses, policy, pairs } = this;
    const found = new Map<Call, RaceFinding>();
    const isFree = (call: Call): boolean => call.fn.module === module && !found.has(call);
    const changes = stages.flatMap((stage) => uses.of(stage)).filter((use) => !policy.isPrivate(use));
    const writes = changes.filter((use) => isWrite(use.access));
    // The use that shows best why the code can overlap is the one to report.
    const ranked = writes.toSorted((a, b) => rank(b) - rank(a));
    for (const kind of ["lost-update", "create-race"] as const) {
      for (const use of ranked) {
        const { pair } = use;
        if (pair?.kind === kind && isFree(pair.write.anchor) && pairs.races(use) && this.evidence.ofPair(use))
          found.set(pair.write.anchor, {
            kind,
            call: pair.write.anchor,
            use,
            pair,
            around: this.evidence.updateAround(use),
          });
      }
    }
    for (const use of ranked) {
      const snapshot = this.snapshots.of(use, module);
      if (snapshot && isFree(snapshot.call) && this.evidence.ofRival(use, snapshot.other))
        found.set(snapshot.call, { kind: "stale-snapshot", use, ...snapshot });
    }
    const mismatched = new Map<Call, FileUse[]>();
    for (const use of writes) {
      const mismatch = this.mismatches.of(use);
      if (!mismatch) continue;
      append(mismatched, use.access.call, use);
      if (isFree(mismatch.call)) found.set(mismatch.call, { kind: "mismatched-lock", use, ...mismatch });
    }
    for (const use of ranked) {
      const { call } = use.access;
      if (!isFree(call) || mismatched.get(call)?.some((other) => this.mismatches.covers(other, use))) continue;
      const overlap = this.overlaps.of(use);
      if (overlap) found.set(call, { kind: "overlapping-write", call, use, ...overlap });
    }
    for (const use of changes) {
      const { call } = use.access;
      const isBare = isFree(call) && policy.isShared(use.file) && policy.exclusive(use, use.locks).length === 0;
      if (isBare && !pairs.isReported(use.pair)) found.set(call, { kind: "shared-file", call, use });
    }
    return found;
  }
}

function rank({ overlap }: FileUse): number {
  return overlap === undefined ? 0 : overlap.kind === "handler" ? 2 : 1;
}
