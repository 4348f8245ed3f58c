import type { ApiName } from "../../../catalog/api-name.js";
import { CHECKOUT_FILE } from "../../../catalog/file-operations.js";
import { SCHEDULERS } from "../../../catalog/callback-takers.js";
import { isApplication } from "../../callgraph/contexts/application.js";
import type { Graph } from "../../callgraph/graph.js";
import { type Call, type Fn, spotOf } from "../../callgraph/model.js";
import { isMigration } from "../../callgraph/one-shot/commands.js";
import { isUnderHandler, type OneShot } from "../../callgraph/one-shot/one-shot.js";
import { readsStream } from "../../callgraph/one-shot/openings.js";
import { accessOf, isChange } from "../../effects/file-accesses.js";
import type { FileUse, FileUses } from "../../effects/file-uses.js";
import { isInterruptible } from "../../effects/interruptions.js";
import { descend, type Step } from "../../effects/propagation.js";
import type { ReadWritePair } from "../../effects/read-write-pairs.js";
import { isCertain } from "../../locksets/lock.js";
import { memo } from "../../maps.js";
import { hasTrait, render } from "../../paths/symbolic-value.js";
import { type FilePolicy, isPerUser } from "./file-policy.js";
import { isTimestamped, writesTemplate } from "./same-content.js";
import {
  actsForCallers,
  addsData,
  hasOwnName,
  isClaim,
  isDoubtful,
  isLoadedOnce,
  isSerialised,
  refusesTakenName,
  writesJson,
} from "./stakes.js";

type Side = "server" | "command" | undefined;

const forksServer = ({ module, name }: ApiName): boolean => module === "cluster" && name === "fork";

/**
 * What a race has to show in an application: a second party that the source names, and something to lose. Elsewhere,
 * and for a file that the options say other processes use, the second party is assumed.
 */
export class Evidence {
  private readonly interruptible = new Map<ReadWritePair, boolean>();
  private readonly verdicts = new Map<FileUse, boolean>();
  private readonly sides = new Map<FileUse, Side>();
  private readonly inProgram = new Map<Call, boolean>();
  private knownApplication: boolean | undefined;
  private knownClustered: boolean | undefined;

  constructor(
    private readonly graph: Graph,
    private readonly uses: FileUses,
    private readonly policy: FilePolicy,
    private readonly oneShot: OneShot,
  ) {}

  /** For the use's own read-write pair. */
  ofPair(use: FileUse): boolean {
    return memo(this.verdicts, use, () => use.pair !== undefined && this.judgePair(use, use.pair));
  }

  /** For a pair that nothing can come between: another update, which can have it between its own read and write. */
  updateAround(use: FileUse): ReadWritePair | undefined {
    if (!use.overlap || use.pair?.kind !== "lost-update" || this.isWaived(use) || this.isInterruptible(use.pair))
      return undefined;
    return this.rivalsOf(use).find((other) => this.isServing(other) && this.isOpenUpdate(other))?.pair;
  }

  /** For a write in place that can meet itself. */
  ofOverlap(use: FileUse): boolean {
    return this.isWaived(use) || (this.overlapsItself(use) && this.canSpoil(use) && this.isReadBack(use));
  }

  /** For a write in place that `read` can find half done. */
  ofReader(write: FileUse, read: FileUse): boolean {
    return this.isWaived(write) || (this.isServing(write) && this.isServing(read) && this.canSpoil(write));
  }

  /** For a write that lacks the lock which `other` holds, or that saves a snapshot over what `other` wrote. */
  ofRival(use: FileUse, other: FileUse | undefined): boolean {
    if (this.isWaived(use)) return true;
    // Of two whole replacements the later wins, under a lock or not.
    if (other && use.access.effect === "replace" && !other.pair && use.access.operation.source !== undefined)
      return false;
    if (other && this.isServing(use) && (this.takesTime(use) || this.takesTime(other))) return true;
    return this.hasOtherProcess(use, other ? [other] : []);
  }

  private judgePair(use: FileUse, pair: ReadWritePair): boolean {
    if (this.isWaived(use) || isClaim(use, pair)) return true;
    // A migration is applied once, and before the code that needs it serves.
    if (use.overlap?.kind === "exported" && isMigration(use.overlap.fn)) return false;
    const isOpen = this.isInterruptible(pair);
    if (pair.kind === "create-race")
      return isOpen && this.overlapsItself(use) && (refusesTakenName(pair) || this.rivalsOf(use).some(addsData));
    if (isDoubtful(use, pair)) return false;
    if (isOpen && (this.overlapsItself(use) || actsForCallers(use))) return true;
    const others = this.rivalsOf(use);
    const meets = (other: FileUse): boolean => this.isServing(other) && (isOpen || this.isOpenUpdate(other));
    if (use.overlap && others.some(meets)) return true;
    return this.hasOtherProcess(use, others);
  }

  private isWaived(use: FileUse): boolean {
    const { policy } = this;
    return policy.isSpeculative || policy.hasRivals(use) || !(this.knownApplication ??= isApplication(this.graph));
  }

  private isInterruptible(pair: ReadWritePair): boolean {
    return memo(this.interruptible, pair, () => !isLoadedOnce(pair) && isInterruptible(pair));
  }

  private rivalsOf(use: FileUse): FileUse[] {
    return this.uses.sharing(use).filter((other) => isChange(other.access) && other.pair !== use.pair);
  }

  private takesTime(use: FileUse): boolean {
    return !use.access.operation.sync || this.isOpenUpdate(use);
  }

  private isOpenUpdate({ pair }: FileUse): boolean {
    return pair?.kind === "lost-update" && this.isInterruptible(pair);
  }

  /** A function that merely has no known caller is as likely to be dead, or to be called once. */
  private isServing({ overlap }: FileUse): boolean {
    return overlap !== undefined && (overlap.kind !== "exported" || this.isPublic(overlap.fn));
  }

  private isPublic(fn: Fn): boolean {
    return fn.ir.members === undefined && this.oneShot.programs.isPublic(fn);
  }

  private overlapsItself(use: FileUse): boolean {
    return this.isServing(use) && !this.isPaced(use);
  }

  /** A job on a schedule is over before it is next due, and a stream's listener gets one piece after another. */
  private isPaced({ overlap }: FileUse): boolean {
    const incoming = overlap?.kind === "handler" ? overlap.fn.incoming : [];
    const registrations = incoming.filter(({ timing }) => timing === "handler").map(({ call }) => call);
    const isSetOnce = (call: Call): boolean =>
      (readsStream(call) || call.apis.some(({ callee }) => SCHEDULERS.test(`${callee.module}:${callee.name}`))) &&
      !isUnderHandler(call.fn);
    return registrations.length > 0 && registrations.every(isSetOnce);
  }

  /** A server has its folder to itself, unless it forks, takes locks on the file, or has a command that edits it. */
  private hasOtherProcess(use: FileUse, others: readonly FileUse[]): boolean {
    if (CHECKOUT_FILE.test(render(use.file, () => "-"))) return false;
    const isLocked = ({ locks }: FileUse): boolean => locks.some((lock) => lock.acrossProcesses && isCertain(lock));
    if (use.pair && [use, ...others].some(isLocked)) return true;
    if (this.isServing(use) && (this.knownClustered ??= this.graph.apiCalls(forksServer).length > 0)) return true;
    const side = this.sideOf(use);
    if (side !== "server" && isPerUser(use.file)) return true;
    // Users run a package's commands side by side. A script has its checkout to itself.
    if (side === "command" && descend(use.top).some(({ call }) => call.fn.module.file.isEntry)) return true;
    if (side === undefined) return false;
    const isOpposite = (other: FileUse): boolean => (this.sideOf(other) ?? side) !== side;
    // A command and a server may build one path from different variables.
    const alike = this.uses.ofAccess(use.access);
    return others.some(isOpposite) || alike.some((other) => other.pair !== use.pair && isOpposite(other));
  }

  /** Which program makes a change, if only one does. What both a command and a handler run is set-up work. */
  private sideOf(use: FileUse): Side {
    if (this.sides.has(use)) return this.sides.get(use);
    const ways = this.uses.sharing(use).filter(({ access, pair }) => access === use.access && pair === use.pair);
    const isProgram = ({ call }: Step): boolean =>
      memo(this.inProgram, call, () => this.oneShot.kindAt(spotOf(call)) === "program");
    const isCommand = (way: FileUse): boolean => !this.isServing(way) && descend(way.top).some(isProgram);
    const [isServed, isRun] = [ways.some((way) => this.isServing(way)), ways.some(isCommand)];
    const side = isServed === isRun ? undefined : isServed ? "server" : "command";
    for (const way of ways) this.sides.set(way, side);
    return side;
  }

  /**
   * Two writers of one text spoil nothing, and two of one upload, download or millisecond are too rare to plan for.
   * Serialised data is what a torn write loses for good, since it no longer parses.
   */
  private canSpoil(use: FileUse): boolean {
    const isFleeting = use.access.operation.stream === true || isTimestamped(use.file);
    return hasOwnName(use) && isSerialised(use) && !isFleeting && !writesTemplate(use);
  }

  /** Whether the file is the program's state, and not a download or an export that it hands on. */
  private isReadBack(use: FileUse): boolean {
    if (writesJson(use) && !hasTrait(use.file, "chosen")) return true;
    const isMoved = descend(use.top).some(({ call, file }) =>
      call.fn.calls.some((other) => {
        const move = accessOf(other);
        return move?.effect === "replace" && this.uses.sourceOf(move)?.key === file.key;
      }),
    );
    return isMoved || this.uses.sharing(use).some(({ access }) => access.effect === "read");
  }
}
