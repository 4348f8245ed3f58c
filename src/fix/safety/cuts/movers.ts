import type { Spot } from "../../../analysis/callgraph/model.js";
import { type Effects, type FileEffect, sizeOf, spotKey } from "../../../analysis/effects/summary/effects.js";
import { changesFile } from "../../../analysis/effects/summary/library-calls.js";
import { within } from "../../../analysis/ir/module-ir.js";
import type { Workspace } from "../../workspace.js";
import { cite, describePlace, describeSpot, describeUnknown } from "../doubts.js";
import { makesFolder, onlySparesMkdir } from "../files/existence.js";
import { type Assumed, isTakenAsync, unlockedWriter } from "../files/file-locks.js";
import { mayBeSame, mayHold, type NamedFile } from "../files/file-names.js";
import { outsideWriterOf } from "../files/outside-writers.js";
import { SharedFiles } from "../files/shared-files.js";
import { type Objection, refuted, unknown } from "../obligation.js";
import { belongsToRequest, handlesRequests, mayChangeAlone, renders, staysInRequest } from "./entries.js";
import { Middleware } from "./middleware.js";
import { mayChange, splitMemory } from "./shared-memory.js";
import type { Stretch } from "./stretches.js";
import { judgeTiming } from "./timing.js";

/**
 * Who starts an invocation. Requests are `independent`. Events come in an order, and `unseen` callers may count on
 * theirs, although they are taken to await the result.
 */
export type Origin = "independent" | "event" | "unseen";

/**
 * Lipton's reduction. Code that touches nothing that others change is a *mover*: it commutes with whatever runs at the
 * cut. If at most one of the three parts is no mover, every interleaving equals one in which the stretch was not cut.
 */
export function judgeStretch(workspace: Workspace, assumed: Assumed, stretch: Stretch, origin: Origin): Objection[] {
  const judge = new Judge(workspace, assumed, stretch);
  return [
    judgeTiming(workspace, stretch, (part) => judge.stays(part) !== undefined),
    judge.isolation(),
    stretch.isFirst && origin !== "independent" ? judge.order(origin) : undefined,
    stretch.isFirst && handlesRequests(stretch.fn)
      ? workspace.one(Middleware).objectionTo(stretch, () => judge.stays(stretch.after) !== undefined)
      : undefined,
  ].filter((objection) => objection !== undefined);
}

/** The objections to a stretch that are refutations, or that a caller can show to be. They need no search for movers. */
export function refuteStretch(workspace: Workspace, assumed: Assumed, stretch: Stretch): Objection[] {
  return [judgeTiming(workspace, stretch, () => false), new Judge(workspace, assumed, stretch).split()].filter(
    (objection) => objection !== undefined,
  );
}

class Judge {
  private readonly files: SharedFiles;

  constructor(
    private readonly workspace: Workspace,
    private readonly assumed: Assumed,
    private readonly stretch: Stretch,
  ) {
    this.files = workspace.analysis.one(SharedFiles);
  }

  split(): Objection | undefined {
    const splits = [splitMemory(this.workspace, this.stretch), this.splitFile()];
    return splits.find((one) => one?.status === "refuted") ?? splits.find(Boolean);
  }

  isolation(): Objection | undefined {
    const { before, during, after } = this.stretch;
    const split = this.split();
    if (split) return split;
    const parts = [before, during, after];
    // What needs no search of the project comes first.
    if (parts.filter((part) => sizeOf(part) > 0).length < 2) return undefined;
    // Readers take no lock, so a change under one is still a step of its own.
    const commits = parts.map((part) =>
      [...part.files.values()].find(
        (effect) =>
          effect.contact.sync &&
          changesFile(effect.contact) &&
          effect.contact.effect !== "make-folder" &&
          this.isLocked(effect),
      ),
    );
    const used = [...during.files.values()].find((effect) =>
      [before, after].some((part) =>
        [...part.unknown.values()].some(
          (entry) =>
            entry.call &&
            (part.blocks.has(spotKey(entry.spot)) ||
              (!staysInRequest(entry) && this.files.isHandedTo(entry.call, this.named(effect)))),
        ),
      ),
    );
    // A folder, or a file with a name of its own, concerns others once they have been told of it.
    const made = this.tells(before)
      ? [...during.files.values(), ...after.files.values()].find(
          (effect) =>
            effect.contact.sync &&
            (effect.contact.effect === "make-folder" ||
              (/^(write|create|append)$/.test(effect.contact.effect) && this.named(effect).length === 0)),
        )
      : undefined;
    const reasons = [
      this.stays(before),
      used ? `${this.cite(used)} may share its file with a call that is not known` : this.stays(during),
      this.stays(after),
      made && `${this.cite(made)} makes what others may count on by then`,
      ...commits.map((commit) => commit && `${this.cite(commit)} changes a file`),
    ].filter((reason) => reason !== undefined);
    return reasons.length > 1
      ? unknown("isolation", `other calls could come between two steps: ${reasons[0]}, and ${reasons[1]}`)
      : undefined;
  }

  /** Up to its first wait a call runs when it is made, so what it does until then it does in the order of the calls. */
  order(origin: Origin): Objection | undefined {
    const { during, after, keepsOrder, planned, held } = this.stretch;
    // A lock orders only those who take it, and a later event that reads, answers or exits does not.
    const isQueued = (effect: FileEffect): boolean =>
      !(origin === "event" && effect.contact.sync) &&
      (keepsOrder || planned.length + held.length > 0) &&
      this.isLocked(effect);
    const changes = (part: Effects): FileEffect | undefined =>
      [...part.files.values()].find(
        (effect) =>
          changesFile(effect.contact) &&
          effect.contact.effect !== "make-folder" &&
          !isQueued(effect) &&
          this.named(effect).length > 0,
      );
    const change =
      changes(after) ?? (origin === "event" || this.isReadAtOnce(changes(during)) ? changes(during) : undefined);
    const [print] = origin === "event" ? after.prints.values() : [];
    const reason =
      this.stays(after) ??
      (origin === "event" ? this.stays(during) : this.changingRead(during)) ??
      (change && `${this.cite(change)} changes a file`) ??
      (print && `${this.workspace.wording.cite(print.call)} prints`);
    const who = origin === "event" ? "events" : "calls that overlap";
    return reason === undefined ? undefined : unknown("order", `${who} could finish in another order, and ${reason}`);
  }

  /** Whether a call that is made just after this one saw its change, by a read that did not wait. */
  private isReadAtOnce(change: FileEffect | undefined): boolean {
    const others = change ? this.files.touching(this.named(change), "write", "all") : [];
    return others.some((other) => other.sync && other.effect === "read" && !this.files.isStartUp(other));
  }

  /** Why a part is no mover, as a clause. */
  stays(part: Effects): string | undefined {
    const { workspace } = this;
    const write = [...part.writes.values()].find(({ place }) => !mayChangeAlone(workspace, place));
    if (write) return `${describePlace(workspace, write)} is changed ${describeSpot(workspace, write.spot)}`;
    const other = [...part.unknown.values()].find((entry) => !staysInRequest(entry) || renders(entry));
    if (other) return describeUnknown(workspace, other);
    const late = [...part.suspends.values()].find(({ call }) => !call);
    if (late) return `what is awaited ${describeSpot(workspace, late.spot)} was started earlier`;
    const [start] = part.starts.values();
    if (start) return `${cite(workspace, start)} starts something`;
    const lock = [...part.locks.values()].find(({ call }) =>
      part.blocks.has(`${call.fn.module.index}:${call.site.to}`),
    );
    if (lock) return `${workspace.wording.cite(lock.call)} takes a lock`;
    for (const effect of part.files.values()) {
      const { contact } = effect;
      const named = contact.sync ? this.named(effect) : [];
      if (named.length === 0 || this.isLocked(effect)) continue;
      if (changesFile(contact) && contact.effect !== "make-folder") return `${this.cite(effect)} changes a file`;
      if (contact.effect === "make-folder" && this.isLookedFor(named)) return `${this.cite(effect)} makes a folder`;
      const outsider = outsideWriterOf(workspace, named);
      if (outsider) return `${this.cite(effect)} uses a file that ${workspace.wording.cite(outsider)} may change`;
      // A file that is there stays there, unless something removes it.
      const needsRemoval = contact.effect === "make-folder" || effect.isFound || onlySparesMkdir(contact.call);
      const rival = this.files
        .touching(named, contact.effect, "changes")
        .find(
          (any) =>
            (needsRemoval ? any.effect === "remove" : !makesFolder(any.call) || contact.effect !== "read") &&
            !this.files.isStartUp(any),
        );
      if (rival) return `${this.cite(effect)} uses a file that ${workspace.wording.cite(rival.call)} changes`;
    }
    return this.changingRead(part);
  }

  /** Whether a part leaves something behind for other calls to find, in memory or by a call that is not known. */
  private tells({ writes, unknown: calls }: Effects): boolean {
    return (
      [...writes.values()].some(({ place }) => !mayChangeAlone(this.workspace, place)) ||
      [...calls.values()].some((entry) => !staysInRequest(entry))
    );
  }

  /** Whether the stretch itself tests or lists for a folder that it makes, as code does that claims a name. */
  private isLookedFor(made: readonly NamedFile[]): boolean {
    const { before, during, after } = this.stretch;
    return [before, during, after]
      .flatMap((part) => [...part.files.values()])
      .filter(({ contact }) => /^(check|list)$/.test(contact.effect) && !onlySparesMkdir(contact.call))
      .some((look) => this.named(look).some((seen) => made.some((own) => mayBeSame(seen, own) || mayHold(seen, own))));
  }

  private changingRead({ reads, files }: Effects): string | undefined {
    // That a locked file's path stays as it is has been shown along with the lock.
    const locked = [...files.values()].filter(
      (effect) => this.stretch.keepsOrder && !changesFile(effect.contact) && this.isLocked(effect),
    );
    const namesFile = ({ module, point }: Spot): boolean =>
      locked.some(({ contact: { call } }) => call.fn.module === module && within(point, call.site));
    const read = [...reads.values()].find(
      ({ place, spot }) =>
        !belongsToRequest(this.workspace, place) &&
        !namesFile(spot) &&
        mayChange(this.workspace, place, this.stretch.fn),
    );
    return (
      read &&
      `${describePlace(this.workspace, read)}, which other code changes, is read ${describeSpot(this.workspace, read.spot)}`
    );
  }

  /** A file that is read or written on one side of the cut, and written on the other. */
  private splitFile(): Objection | undefined {
    const { before, during, after } = this.stretch;
    const used = (...parts: Effects[]): FileEffect[] =>
      parts.flatMap((part) => [...part.files.values()]).filter(({ contact }) => contact.sync);
    let doubt: Objection | undefined;
    for (const [firsts, lasts] of [
      [used(before, during), used(after)],
      [used(before), used(during)],
    ] as const) {
      for (const last of lasts) {
        const { effect } = last.contact;
        const belongs = ({ file, contact }: FileEffect): boolean =>
          file.key === last.file.key &&
          contact.call !== last.contact.call &&
          (effect === "remove"
            ? contact.effect === "write" && /rename/.test(last.contact.call.apis[0]!.callee.name)
            : contact.effect === "read" && (effect === "write" || effect === "replace"));
        const first = firsts.find(belongs);
        if (!first || this.named(last).length === 0 || this.isLocked(last)) continue;
        const reason = `other calls could use the file between ${this.cite(first)} and ${this.cite(last)}`;
        // A cache that one helper reads and another refills loses nothing for certain.
        const isUpdate =
          first.contact.call.fn === last.contact.call.fn ||
          this.workspace
            .usesThrough(last.contact.call)
            .some(({ pair }) => pair?.first.access.call === first.contact.call);
        if (isUpdate) return refuted("file", reason);
        doubt ??= unknown("file", reason);
      }
    }
    return doubt;
  }

  /** Whether a lock that all the file's writers take is held at the cut. */
  private isLocked(effect: FileEffect): boolean {
    const { planned, held } = this.stretch;
    const named = this.named(effect);
    if (named.length > 0 && named.every((file) => planned.some((other) => mayBeSame(file, other)))) return true;
    return held.some((lock) => isTakenAsync(lock) && !unlockedWriter(this.workspace, this.assumed, named, lock));
  }

  private named({ file, contact }: FileEffect): NamedFile[] {
    return this.files.filesNamed(this.stretch.fn, file, contact.call.fn);
  }

  private cite({ contact }: FileEffect): string {
    return this.workspace.wording.cite(contact.call);
  }
}
