import { memo } from "../../maps.js";
import { type Call, spotOf } from "../../callgraph/model.js";
import type { OneShot } from "../../callgraph/one-shot/one-shot.js";
import { isChange } from "../../effects/file-accesses.js";
import type { FileUse, FileUses } from "../../effects/file-uses.js";
import type { ReadWritePair } from "../../effects/read-write-pairs.js";
import { variantOf } from "../../locksets/lock.js";
import { isCallersChoice, render, type SymbolicValue } from "../../paths/symbolic-value.js";
import { meetsAnotherRun } from "./one-shot-races.js";
import { type FilePolicy, isOwnProcess } from "./file-policy.js";
import { isHarmless, isOnlyInstalled } from "./harmless.js";

/** Which read-write pairs are lost updates or create races. */
export class RacingPairs {
  private readonly reported = new Map<ReadWritePair, boolean>();
  private readonly installed = new Map<readonly FileUse[], boolean>();
  private readonly samples = new Map<readonly FileUse[], FileUse[]>();

  constructor(
    private readonly uses: FileUses,
    private readonly policy: FilePolicy,
    private readonly oneShot: OneShot,
  ) {}

  /** Whether the pair of this use of a write is a race. */
  races(use: FileUse): boolean {
    const { pair } = use;
    const { policy } = this;
    if (!pair || policy.isPrivate(use) || policy.exclusive(use, use.spanning).length > 0) return false;
    const interleaves =
      use.overlap !== undefined && (pair.first.suspends || pair.write.suspends || awaitsBetween(pair));
    if (!interleaves && (isCallersChoice(use.file) || isOwnProcess(use.file))) return false;
    const sharing = (): readonly FileUse[] => this.uses.sharing(use);
    const onlyInstalled = (): boolean => memo(this.installed, sharing(), () => isOnlyInstalled(sharing()));
    if (policy.hasRivals(use)) return true;
    if (isHarmless(use, pair, { sharing, onlyInstalled }, interleaves)) return false;
    if (!this.isOneShot(use, pair.write.anchor) || meetsAnotherRun(use, pair)) return true;
    // A command that edits the file of a server meets that server.
    const name = shapeOf(use.file);
    const alike = this.uses.ofAccess(use.access).filter(({ file }) => shapeOf(file) === name);
    return [...sharing(), ...alike].some(
      (other) => other.overlap && isChange(other.access) && !this.isOneShot(other, other.top.call),
    );
  }

  /** Whether a use gets to `call` only in a program that runs and ends, or in a start-up, and with nothing beside it. */
  isOneShot({ overlap }: FileUse, call: Call): boolean {
    return (!overlap || overlap.kind === "exported") && this.oneShot.kindAt(spotOf(call)) !== undefined;
  }

  /** Whether any way to a pair makes a race of it. */
  isReported(pair: ReadWritePair | undefined): boolean {
    if (!pair) return false;
    return memo(this.reported, pair, () => {
      const { access, file } = pair.write;
      const uses = file.open ? this.uses.ofAccess(access) : this.uses.of({ access, key: file.key });
      return uses.some((use) => use.pair === pair && this.races(use));
    });
  }

  /** One of each sort among the uses of the same file, so that a file with many users is not quadratic. */
  rivalsOf(use: FileUse): FileUse[] {
    const sharing = this.uses.sharing(use);
    const sortOf = ({ access, locks, overlap, pair, top }: FileUse): string =>
      [
        access.effect,
        access.operation.sync,
        variantOf(locks),
        overlap?.kind ?? top.call.fn.module.index,
        !pair,
        this.isReported(pair),
      ].join();
    return memo(this.samples, sharing, () => {
      const rivals = sharing.filter(({ access, locks }) => isChange(access) || access.effect === "read" || locks[0]);
      return [...new Map(rivals.toReversed().map((other) => [sortOf(other), other])).values()];
    });
  }
}

function shapeOf(file: SymbolicValue): string {
  return render(file, () => "*");
}

function awaitsBetween({ fn, first, write }: ReadWritePair): boolean {
  return fn.awaits.some(({ point }) => point > first.call.site.to && point < write.call.site.to);
}
