import { type Call, type Fn, isAsyncCode } from "../../../analysis/callgraph/model.js";
import { hasUnseenCallers } from "../../../analysis/callgraph/unseen-callers.js";
import { runsAsPartOf } from "../../../analysis/effects/summary/body-effects.js";
import { changesFile, type FileContact } from "../../../analysis/effects/summary/library-calls.js";
import { isTrue, propertyOf } from "../../../analysis/ir/queries.js";
import type { AsyncCounterpart } from "../../rewrite/edit-set.js";
import type { FixSite } from "../../fix-site.js";
import type { Workspace } from "../../workspace.js";
import { isExistenceTest, makesFolder } from "./existence.js";
import { mayHold } from "./file-names.js";
import { type Assumed, isTakenAsync, locksAt, unlockedWriter } from "./file-locks.js";
import { servesOnlyRequests } from "../cuts/interruption.js";
import { type Obligation, provedUnless } from "../obligation.js";
import { folderUseOf } from "./directory-observers.js";
import { isFiltered } from "./listing-filters.js";
import { outsideListerOf, synchronousOutsiderOf } from "./outside-writers.js";
import { placesFolder, removesFolder, seesNames, SharedFiles } from "./shared-files.js";
import { Stretches } from "../cuts/stretches.js";

const MOST_CALLERS = 50;

/**
 * Proves that no other use of a file counted on a call being synchronous. Such a call is whole, and in order, for all
 * the code of its process. An awaited one happens on another thread, at any time until it is over.
 */
export function proveFileUse(
  workspace: Workspace,
  assumed: Assumed,
  contact: FileContact,
  { isAtomic = false, commitsInTurn }: AsyncCounterpart,
): Obligation {
  const shared = workspace.analysis.one(SharedFiles);
  const files = shared.filesOf(contact);
  const { effect } = contact;
  const cite = ({ call }: FileContact): string => workspace.wording.cite(call);
  const rivals = (which: "changes" | "all"): FileContact[] =>
    shared
      .touching(files, effect, which)
      .filter((other) => (other.call !== contact.call || staysSync(other)) && !shared.isStartUp(other));
  const staysSync = ({ sync, call }: FileContact): boolean =>
    sync && (!assumed.awaited.has(call) || isStillServed(assumed, call.fn));
  const isExcluded = (): boolean => isUnderCommonLock(workspace, assumed, contact);
  const doubt = (): string | undefined => {
    if (files.length === 0) return undefined;
    if (!changesFile(contact)) {
      const changes = rivals("changes").filter(staysSync);
      const tearing = changes.find((other) => showsHalfDone(workspace, other, contact));
      const first =
        tearing ?? changes.find((one) => one.effect !== "make-folder" && isFollowed(workspace, one, changes));
      if (!first || isExcluded()) return undefined;
      return tearing && effect !== "list"
        ? `${cite(tearing)} could write the file during the read`
        : `it could see what ${cite(first)} leaves half done`;
    }
    if (effect === "make-folder") {
      if (contact.call.site.use === "value")
        return `two calls of ${cite(contact)} could both say that they made the folder`;
      const removal = rivals("changes").find((other) => other.effect === "remove");
      return removal && `${cite(removal)} could remove the folder meanwhile`;
    }
    if (effect === "remove" && looksFirst(contact.call) && !isExcluded())
      return `two calls of ${cite(contact)} could both say that they removed it`;
    const isWhole = effect === "write" ? isAtomic : effect !== "append";
    const isBorn = effect === "create" && !makesFolder(contact.call);
    const readers = rivals("all").filter((other) => !changesFile(other));
    const reader = readers.find((other) => other.effect === "read");
    if (!isWhole && !isExcluded())
      return `two calls could ${effect === "append" ? "append" : "write"} in between each other`;
    if ((isBorn || (!isWhole && effect !== "append")) && reader) return `${cite(reader)} could see half of the file`;
    // What takes effect in one step can be overtaken as it could have come first, unless callers count on their order.
    const isOneStep = isAtomic && servesOnlyRequests(assumed, contact.call.fn);
    const writers = isExcluded() ? [] : rivals("changes").filter((other) => other.effect !== "make-folder");
    const overtaker = isOneStep
      ? undefined
      : writers.find((other) => staysSync(other) || (other.sync && other.effect !== effect));
    if (overtaker) return `${cite(overtaker)} could overtake it`;
    if (commitsInTurn) return undefined;
    // A file that is replaced whole is never missing, so only a second look can notice.
    const looks = readers.filter((other) => staysSync(other) && (effect !== "write" || !isExistenceTest(other.call)));
    const steps = [...looks, ...writers.filter(staysSync)];
    const creators = writers.filter((other) => staysSync(other) && other.effect !== "remove");
    const twice =
      steps.find((one) => (effect === "remove" && one.effect !== "read") || isFollowed(workspace, one, steps)) ??
      readers.find((test) => staysSync(test) && creators.length > 0 && isFollowed(workspace, test, creators));
    return twice && `the file could change just after ${cite(twice)}`;
  };
  return provedUnless("file", doubt());
}

/** The same for packages and other programs, which no lock keeps out. */
export function proveNoOutsider(workspace: Workspace, contact: FileContact): Obligation {
  const files = workspace.analysis.one(SharedFiles).filesOf(contact);
  const call = synchronousOutsiderOf(workspace, files, changesFile(contact) ? "all" : "changes");
  return provedUnless("file", call && `${workspace.wording.cite(call)} could use the file meanwhile`);
}

/** The async `rm` fails only if the file is missing when it looks, and not if it is gone by the time that it unlinks. */
function looksFirst({ apis, fn, site }: Call): boolean {
  return (
    apis.some(({ callee }) => callee.name === "rmSync") && !isTrue(propertyOf(fn.module.ir, site.args[1], "force"))
  );
}

/** Whether a change takes several steps, between which another thread's look at the file would give something else. */
function showsHalfDone(workspace: Workspace, change: FileContact, look: FileContact): boolean {
  const { effect, call } = change;
  if (look.effect === "list") {
    const hasTemporary = effect === "replace" && !call.apis.some(({ callee }) => /rename|move/i.test(callee.name));
    return removesFolder(change) || (hasTemporary && !passesOverOthers(workspace, look.call, change));
  }
  return /^(write|append|create|alters)$/.test(effect) && !makesFolder(call) && !isExistenceTest(look.call);
}

/**
 * A call that would meet a temporary file beside the changed one: it lists the folder, or takes it away. The folder may
 * be known only by the member that names it, as in `req.user.folder`.
 */
export function folderRivalOf(site: FixSite, change: FileContact): Call | undefined {
  const { workspace } = site;
  const named = workspace
    .usesThrough(change.call)
    .map((use) => folderUseOf(site, use))
    .find(Boolean);
  if (named) return named.access.call;
  const shared = workspace.analysis.one(SharedFiles);
  const files = shared.filesOf(change);
  const takesAway = (other: FileContact): boolean =>
    other.effect === "remove" &&
    (removesFolder(other) || placesFolder(other)) &&
    !shared.isStartUp(other) &&
    shared.filesOf(other).some((folder) => files.some((file) => mayHold(folder, file)));
  return (
    onlookerOf(workspace, change) ??
    shared.touching(files, "write", "changes").find(takesAway)?.call ??
    outsideListerOf(workspace, files)
  );
}

/** A call that lists or copies a changed file's folder, and would take in a temporary file or a lock file there. */
export function onlookerOf(workspace: Workspace, change: FileContact): Call | undefined {
  const shared = workspace.analysis.one(SharedFiles);
  const takesAll = (other: FileContact): boolean =>
    seesNames(other) && (other.effect !== "list" || !passesOverOthers(workspace, other.call, change));
  return shared.onFolderOf(shared.filesOf(change)).find(takesAll)?.call;
}

/** Whether a listing picks the changed file by its name, and so would not pick a temporary file beside it. */
function passesOverOthers(workspace: Workspace, listing: Call, change: FileContact): boolean {
  const uses = workspace.usesThrough(listing);
  const files = workspace.analysis.one(SharedFiles).filesOf(change);
  return (
    uses.length > 0 &&
    uses.every((use) => files.every(({ parts }) => isFiltered(workspace.analysis.symbolic, use, parts.join("/"))))
  );
}

/** Whether `fn` is in a function that gets a copy, and the original can still run once the program has started. */
function isStillServed({ copied, awaited }: Assumed, fn: Fn): boolean {
  const originalOf = (inner: Fn | undefined): Fn | undefined => {
    while (inner && !copied.has(inner)) inner = inner.parent;
    return inner;
  };
  const original = originalOf(fn);
  const reached = new Set(original ? [original] : []);
  for (const inner of reached) {
    if (inner.id === 0) continue;
    if (isAsyncCode(inner) || hasUnseenCallers(inner) || reached.size > MOST_CALLERS) return true;
    for (const { call } of inner.incoming)
      if (!call.fn.module.file.isTest && (!awaited.has(call) || originalOf(call.fn))) reached.add(call.fn);
  }
  return false;
}

/** Whether one of the `others` can come after a contact in the same turn, in its function or in a caller. */
function isFollowed(workspace: Workspace, { call: first }: FileContact, others: readonly FileContact[]): boolean {
  const calls = new Set([first]);
  for (const call of calls) {
    const { effects, isOpen } = workspace.analysis.one(Stretches).after(call.fn, call.site.to);
    const later = [...effects.files.values()].map(({ contact }) => contact.call);
    if (calls.size > MOST_CALLERS || others.some((other) => later.includes(other.call))) return true;
    for (const edge of isOpen ? call.fn.incoming.filter(runsAsPartOf) : []) {
      if (edge.iterates) return true;
      if (!edge.call.fn.module.file.isTest) calls.add(edge.call);
    }
  }
  return false;
}

/** Whether every way to a contact holds a lock that every writer of its file takes. */
function isUnderCommonLock(workspace: Workspace, assumed: Assumed, contact: FileContact): boolean {
  const shared = workspace.analysis.one(SharedFiles);
  const files = shared.filesOf(contact);
  const isCovered: Parameters<SharedFiles["wayTo"]>[1] = (call, edge) =>
    assumed.locked.has(call)
      ? !unlockedWriter(workspace, assumed, files)
      : locksAt(workspace, call, edge).some(
          (lock) => isTakenAsync(lock) && !unlockedWriter(workspace, assumed, files, lock),
        );
  return shared.wayTo(contact, isCovered, () => true) === undefined;
}
