import type { Graph } from "../../callgraph/graph.js";
import { importedModules, isImported } from "../../callgraph/importers.js";
import type { Module } from "../../callgraph/model.js";
import type { FileUse, FileUses } from "../../effects/file-uses.js";
import { mayBeSame } from "../../locksets/lock.js";
import { memo } from "../../maps.js";
import { hasTrait, isCallersChoice, render } from "../../paths/symbolic-value.js";
import type { Evidence } from "./evidence.js";
import type { FilePolicy } from "./file-policy.js";
import type { RacingPairs } from "./racing-pairs.js";
import { isBackup, isNamedByContent } from "./same-content.js";

/** Finds the writes in place that can meet themselves or a reader. */
export class OverlappingWrites {
  private readonly loaded = new Map<Module, ReadonlySet<Module>>();

  constructor(
    private readonly graph: Graph,
    private readonly uses: FileUses,
    private readonly policy: FilePolicy,
    private readonly pairs: RacingPairs,
    private readonly evidence: Evidence,
  ) {}

  /** Without `reader`, the write overlaps itself. */
  of(use: FileUse): { reader: FileUse | undefined } | undefined {
    const { access, file } = use;
    const rivals = this.policy.hasRivals(use);
    if (access.effect !== "write" || isCallersChoice(file) || (access.operation.sync && !rivals)) return undefined;
    // fs-extra's `copy` is mostly given folders.
    if (/^copy(Sync)?$/.test(access.operation.name) && !/[^/]\.\w+$/.test(render(file, () => "-"))) return undefined;
    const willBeLocked = (other: FileUse): boolean => this.pairs.isReported(other.pair) && this.evidence.ofPair(other);
    const mine = this.policy.exclusive(use, use.locks);
    const alone = mine.length > 0 || willBeLocked(use) || access.operation.sync || hasTrait(file, "opaque");
    const overlaps = !alone && use.overlap && !this.pairs.isOneShot(use, use.top.call) && this.evidence.ofOverlap(use);
    if (overlaps && !isNamedByContent(use) && !isBackup(use, this.uses.sourceOf(access))) return { reader: undefined };
    const reader = this.pairs.rivalsOf(use).find((other) => {
      if (other.access.effect !== "read") return false;
      if (willBeLocked(use) ? willBeLocked(other) || other.locks.length > 0 : willBeLocked(other) && mine.length > 0)
        return false;
      if (mine.some((held) => other.locks.some((theirs) => mayBeSame(held, theirs)))) return false;
      return rivals || (this.canMeet(use, other) && this.evidence.ofReader(use, other));
    });
    return reader && { reader };
  }

  /** Whether a write and a read can be under way together, in one process or in two programs of the project. */
  private canMeet(write: FileUse, read: FileUse): boolean {
    if (write.overlap && read.overlap) return true;
    if (!write.overlap && !read.overlap) return false;
    // What a program does as it starts is over before its own handlers run.
    const [starting, serving] = (write.overlap ? [read, write] : [write, read]).map(
      ({ top }) => top.call.fn.module,
    ) as [Module, Module];
    if (isImported(this.graph, starting)) return false;
    return !memo(this.loaded, starting, () => this.loadedBy(starting)).has(serving);
  }

  private loadedBy(program: Module): Set<Module> {
    const loaded = new Set([program]);
    for (const module of loaded) for (const next of importedModules(this.graph, module)) loaded.add(next);
    return loaded;
  }
}
