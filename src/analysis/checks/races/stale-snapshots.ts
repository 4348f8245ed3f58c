import { memo } from "../../maps.js";
import { type Call, encloses, type Module } from "../../callgraph/model.js";
import { storesState, taintOf } from "../../effects/dependence.js";
import { isChange } from "../../effects/file-accesses.js";
import type { FileUse, FileUses } from "../../effects/file-uses.js";
import { movesWithin } from "../../effects/moves.js";
import { descend, type Step } from "../../effects/propagation.js";
import { hasTrait } from "../../paths/symbolic-value.js";
import { type FilePolicy, isPerUser } from "./file-policy.js";

/** `call` saves a copy of the file that `load` read earlier. Without `other`, it is another process that is overwritten. */
export interface StaleSnapshot {
  readonly call: Call;
  readonly load: Call;
  readonly other: FileUse | undefined;
}

/** A read whose data stays in `slots`. */
interface Load {
  readonly step: Step;
  readonly slots: ReadonlySet<string>;
}

/** What the uses of one file say together. */
interface FileSurvey {
  readonly updates: readonly FileUse[];
  readonly isServed: boolean;
  readonly isWatched: boolean;
}

/** How many helpers may lie between a snapshot and the calls that read and write its file. */
const DEEPEST = 2;

/**
 * Finds files that are loaded once and saved whole later. That is sound for a file's only owner, so it takes a reason
 * to think that there is another: an option, a place in the user's home folder, or an update elsewhere in the project.
 */
export class StaleSnapshots {
  private readonly files = new Map<readonly FileUse[], FileSurvey>();
  private readonly loads = new Map<readonly FileUse[], Load[]>();

  constructor(
    private readonly uses: FileUses,
    private readonly policy: FilePolicy,
  ) {}

  /** It may give nothing for one that is not saved in the module `asked`. */
  of(use: FileUse, asked: Module): StaleSnapshot | undefined {
    if (use.pair || use.top.doubtful || use.access.effect === "update" || hasTrait(use.file, "per-process"))
      return undefined;
    if (!descend(use.top).some(({ helpers, anchor }) => helpers <= DEEPEST && anchor.fn.module === asked))
      return undefined;
    const sharing = this.uses.sharing(use);
    const { updates, isServed, isWatched } = memo(this.files, sharing, () => surveyOf(sharing));
    // A server owns its folder, in the home folder too.
    const isOpenToOthers = this.policy.hasRivals(use) || (isPerUser(use.file) && !isServed);
    if ((!isOpenToOthers && updates.length === 0) || isWatched) return undefined;
    const loads = memo(this.loads, sharing, () => loadsAmong(sharing));
    for (const write of descend(use.top).reverse()) {
      const { module } = write.call.fn;
      const load = write.helpers <= DEEPEST ? loads.find((one) => isSavedBy(write, one)) : undefined;
      if (!load) continue;
      // Where some invocation both loads and saves, the two are judged as a pair.
      if (updates.some(({ top }) => descend(top).some(({ call }) => call === write.call))) return undefined;
      const other = updates.find(({ top }) => descend(top).every(({ call }) => call.fn.module !== module));
      return isOpenToOthers || other ? { call: write.anchor, load: load.step.anchor, other } : undefined;
    }
    return undefined;
  }
}

function surveyOf(sharing: readonly FileUse[]): FileSurvey {
  return {
    updates: sharing.filter(({ access, pair }) => isChange(access) && pair?.kind === "lost-update"),
    isServed: sharing.some(({ overlap }) => overlap?.kind === "handler"),
    isWatched: sharing.some(({ access }) => access.effect === "watch"),
  };
}

function loadsAmong(sharing: readonly FileUse[]): Load[] {
  const steps = sharing.flatMap(({ access, top }) => (access.effect === "read" && !top.doubtful ? descend(top) : []));
  const near = new Map(
    steps.reverse().flatMap((step) => (step.helpers <= DEEPEST ? [[step.call, step] as const] : [])),
  );
  return [...near.values()]
    .sort((a, b) => a.depth - b.depth)
    .flatMap((step) => {
      const slots = taintOf(step)?.slots;
      return slots?.size ? { step, slots } : [];
    });
}

function isSavedBy(write: Step, { step, slots: all }: Load): boolean {
  const [saver, loader] = [write.call.fn, step.call.fn];
  if (saver.module !== loader.module || encloses(saver, loader)) return false;
  const slots = encloses(loader, saver) ? all : taintOf(step)!.lasting();
  // A value that is only ever replaced whole owes nothing to what was loaded.
  const isEdited = (): boolean =>
    write.access.operation.holdsData === true ||
    movesWithin(saver.module.functions[0]!).some(({ slot, replaces }) => !replaces && slots.has(slot));
  return slots.size > 0 && isEdited() && storesState(write, slots);
}
