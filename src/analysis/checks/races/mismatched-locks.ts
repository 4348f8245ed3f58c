import { memo } from "../../maps.js";
import type { Call } from "../../callgraph/model.js";
import { isWrite } from "../../effects/file-accesses.js";
import type { FileUse, FileUses } from "../../effects/file-uses.js";
import { descend } from "../../effects/propagation.js";
import { isCertain, isOn, type Lock, lockKey, mayBeSame } from "../../locksets/lock.js";
import { isCallersChoice, render } from "../../paths/symbolic-value.js";
import type { Evidence } from "./evidence.js";
import type { FilePolicy } from "./file-policy.js";
import type { RacingPairs } from "./racing-pairs.js";

/** `other` holds `lock`, and the write that `call` leads to does not. */
export interface Mismatch {
  readonly call: Call;
  readonly other: FileUse;
  readonly lock: Lock;
}

/** Finds the writes that go without the lock which other uses of their file hold. */
export class MismatchedLocks {
  private readonly known = new Map<FileUse, Mismatch | undefined>();
  private readonly lockedCalls = new Map<Lock, Set<Call>>();
  private knownFiles: Map<string, Set<string>> | undefined;

  constructor(
    private readonly uses: FileUses,
    private readonly policy: FilePolicy,
    private readonly pairs: RacingPairs,
    private readonly evidence: Evidence,
  ) {}

  of(use: FileUse): Mismatch | undefined {
    return memo(this.known, use, () =>
      use.top.doubtful || this.pairs.isReported(use.pair) ? undefined : this.find(use),
    );
  }

  /** Whether the finding for `mismatched` stands on the way to `use` too. */
  covers(mismatched: FileUse, use: FileUse): boolean {
    const call = this.of(mismatched)?.call;
    return descend(use.top).some(({ anchor }) => anchor === call);
  }

  private find(use: FileUse): Mismatch | undefined {
    const mine = this.policy.exclusive(use, use.locks);
    if (!this.uses.sharing(use).some(({ locks }) => locks.some(isCertain))) return undefined;
    if (this.restoresBackup(use)) return undefined;
    for (const other of this.pairs.rivalsOf(use)) {
      if (other.top.doubtful || mine.some((held) => other.locks.some((theirs) => mayBeSame(held, theirs)))) continue;
      // Of two locks, the one that spans a read and its write is the file's own.
      if (use.pair && use.spanning.length > 0 && !other.pair) continue;
      const interleaves =
        use.overlap !== undefined && !(use.access.operation.sync && other.access.operation.sync && !other.pair);
      const lock = this.policy.counted(other, other.locks).find((held) => {
        if ((other === use && !held.shared) || (!interleaves && !held.acrossProcesses)) return false;
        // A lock in some far caller may well be what the unknown callers of an export take too.
        const isNear =
          isOn(held, other.file) || descend(use.top).some(({ call }) => call.fn.module === held.call.fn.module);
        return (use.overlap?.kind !== "exported" || isNear || other.pair) && this.guards(held, other);
      });
      if (lock && this.evidence.ofRival(use, other)) return { call: this.firstBareCall(use, lock), other, lock };
    }
    return undefined;
  }

  /** Whether a reader copies another file over one that it found unusable, which loses nothing. */
  private restoresBackup({ access, top }: FileUse): boolean {
    if (access.operation.source === undefined || access.effect !== "write") return false;
    return descend(top).some(
      (step) => step.helpers === 0 && this.uses.beside(step).some((other) => other.access.effect === "read"),
    );
  }

  /** The first call that the properly locked uses do not also go through. */
  private firstBareCall(use: FileUse, lock: Lock): Call {
    const common = memo(this.lockedCalls, lock, () => {
      const proper = this.uses
        .sharing(use)
        .filter((any) => any.locks.some((held) => !held.shared && mayBeSame(held, lock)));
      return new Set(proper.flatMap(({ top }) => descend(top).map(({ call }) => call)));
    });
    return (descend(use.top).findLast(({ call, file }) => !common.has(call) && !isCallersChoice(file)) ?? use.top)
      .anchor;
  }

  /** Whether a lock is there for this file, as against being held for some other purpose while the file is used. */
  private guards(lock: Lock, use: FileUse): boolean {
    if (!isCertain(lock)) return false;
    if (isOn(lock, use.file)) return true;
    if (!isWrite(use.access)) return false;
    if (use.pair && use.spanning.some((held) => held.call === lock.call) && lock.call.fn.module === use.pair.fn.module)
      return true;
    // A temporary or backup file has the name of its file in its own.
    const name = render(use.file, () => "");
    return [...this.filesWrittenUnder(lock)].every((other) => other.includes(name) || name.includes(other));
  }

  /** The one question that takes every write of the project. */
  private filesWrittenUnder(lock: Lock): Iterable<string> {
    if (!this.knownFiles) {
      this.knownFiles = new Map();
      for (const use of this.uses.index.all.filter(isWrite).flatMap((access) => this.uses.ofAccess(access))) {
        for (const held of this.policy.isPrivate(use) ? [] : use.locks)
          memo(this.knownFiles, lockKey(held), () => new Set<string>()).add(render(use.file, () => ""));
      }
    }
    return this.knownFiles.get(lockKey(lock)) ?? [];
  }
}
