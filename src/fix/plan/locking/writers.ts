import type { Call } from "../../../analysis/callgraph/model.js";
import { isChange, isWrite } from "../../../analysis/effects/file-accesses.js";
import type { FileUse } from "../../../analysis/effects/file-uses.js";
import { descend, type Step } from "../../../analysis/effects/propagation.js";
import type { ReadWritePair } from "../../../analysis/effects/read-write-pairs.js";
import { contactsOf } from "../../../analysis/effects/summary/library-calls.js";
import type { Lock } from "../../../analysis/locksets/lock.js";
import { hasTrait, isCallersChoice } from "../../../analysis/paths/symbolic-value.js";
import { FixSite } from "../../fix-site.js";
import { atomicWrite } from "../../rewrite/calls/atomic-write.js";
import { isOurs, isTakenAsync } from "../../safety/files/file-locks.js";
import { SharedFiles } from "../../safety/files/shared-files.js";
import type { Workspace } from "../../workspace.js";
import type { Plan } from "../plan.js";
import { reloadsOf } from "./reloads.js";
import { rivalsOf, type Section, sectionOfLoneWrite, sectionOfPair, sectionOfWrite, usesOf } from "./sections.js";

/**
 * The other sections that have to take a section's lock, in any module: a lock binds only those who take it.
 * `own` is the project's lock for the file, if it has one.
 */
export function sectionsBeside(workspace: Workspace, section: Section, own: Lock | undefined): Section[] {
  const isIt = (lock: Lock): boolean =>
    own ? lock.family === own.family && lock.key.key === own.key.key : isOurs(lock);
  const found: Section[] = [];
  // Updates of several files that are woven together get one lock call for all.
  for (const { pair, spanning } of section.fn.calls.flatMap((call) => workspace.usesThrough(call))) {
    const isOpen = pair?.kind === "lost-update" && !spanning.some(isIt);
    if (isOpen && pair.fn === section.fn && isWoven(pair, section)) found.push(sectionOfPair(pair));
  }
  for (const other of new Set(usesOf(workspace, section).flatMap((use) => rivalsOf(workspace, use)))) {
    const { pair } = other;
    const isStartUp = other.top.call.fn.id === 0 && !other.overlap && pair?.kind === "create-race";
    if (!isChange(other.access) || isStartUp || (pair ? other.spanning : other.locks).some(isIt)) continue;
    if (pair) found.push(sectionOfPair(pair));
    else if (!isCallersChoice(other.file))
      found.push(sectionOfLoneWrite(workspace, other, ownStep(workspace, other, isIt)));
  }
  return [...found, ...reloadsOf(workspace, section).map(sectionOfWrite)];
}

/** The unlocked updates that a call is part of, or whose file it writes. */
export function updatesBeside(workspace: Workspace, call: Call): Section[] {
  return workspace
    .usesThrough(call)
    .flatMap((use) =>
      isWrite(use.access) || use.access.effect === "append" ? [use, ...workspace.races.uses.sharing(use)] : use,
    )
    .flatMap(({ pair, spanning, file }) =>
      pair?.kind === "lost-update" && !spanning.some(isTakenAsync) && !hasTrait(file, "unique")
        ? sectionOfPair(pair)
        : [],
    );
}

/** The calls that may write, synchronously and after start-up, the file that a call reads or writes. */
export function synchronousWritersBeside(workspace: Workspace, call: Call): Call[] {
  const shared = workspace.analysis.one(SharedFiles);
  const contact = contactsOf(call)[0]!;
  return (
    /^(read|write|replace)$/.test(contact.effect) ? shared.touching(shared.filesOf(contact), "write", "changes") : []
  )
    .filter((other) => other.sync && /^(write|replace)$/.test(other.effect) && !shared.isStartUp(other))
    .map((other) => other.call);
}

/** Readers take no lock, so an async write under one still has to be atomic. */
export function writeAtomically(workspace: Workspace, plan: Plan, sections: readonly Section[]): void {
  for (const { access } of sections.map(({ write }) => write)) {
    const writer = access.operation.sync ? undefined : FixSite.of(workspace, access.call.fn.module);
    if (!writer || writer.silences("no-unlocked-write", access.call)) continue;
    const atomic = atomicWrite(writer, access, false);
    if (atomic && !atomic.doubt) plan.edit(writer, access.call.fn, atomic.change);
  }
}

/** Where a write that reads nothing is locked: at its last call that no update of the file also goes through. */
function ownStep({ races }: Workspace, use: FileUse, isIt: (lock: Lock) => boolean): Step {
  const updates = races.uses.sharing(use).filter(({ pair, locks }) => pair?.kind === "lost-update" || locks.some(isIt));
  const common = new Set(updates.flatMap(({ top }) => descend(top).map(({ call }) => call)));
  return descend(use.top).findLast(({ call, file }) => !common.has(call) && !isCallersChoice(file)) ?? use.top;
}

function isWoven({ first, write }: ReadWritePair, { steps }: Section): boolean {
  return first.call.site.to <= steps.at(-1)!.call.site.to && steps[0]!.call.site.to <= write.call.site.to;
}
