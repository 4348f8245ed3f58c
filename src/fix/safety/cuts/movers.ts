import { runsAmongOthers } from "../../../analysis/callgraph/callers.js";
import { type Fn, functionsWithin, type Spot } from "../../../analysis/callgraph/model.js";
import {
  type Effects,
  type FileEffect,
  type MemoryEffect,
  sizeOf,
  spotKey,
  type Start,
} from "../../../analysis/effects/summary/effects.js";
import { changesFile, libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import { EVERYTHING, overlap, type Place, placeOf, spellPlace } from "../../../analysis/effects/summary/places.js";
import { within } from "../../../analysis/ir/module-ir.js";
import { textOf } from "../../../analysis/ir/queries.js";
import type { Lock } from "../../../analysis/locksets/lock.js";
import type { Workspace } from "../../workspace.js";
import { cite, describeSpot, describeUnknown } from "../doubts.js";
import {
  belongsToRequest,
  handlesRequests,
  listenersOf,
  mayAnswer,
  mayChangeAlone,
  startsFlow,
  staysInRequest,
} from "./entries.js";
import { makesFolder, onlySparesMkdir } from "../files/existence.js";
import { type Assumed, isTakenAsync, unlockedWriter } from "../files/file-locks.js";
import { Middleware } from "./middleware.js";
import { type Objection, refuted, unknown } from "../obligation.js";
import { mayBeSame, mayHold, type NamedFile } from "../files/file-names.js";
import { outsideWriterOf, packageUserOf } from "../files/outside-writers.js";
import { SharedFiles } from "../files/shared-files.js";

/** A stretch of code that a new `await` cuts in three, as the function `fn` sees it. */
export interface Stretch {
  readonly fn: Fn;
  readonly before: Effects;
  readonly during: Effects;
  readonly after: Effects;
  /** It begins with `fn`, or ends with it, and so goes on in its callers. */
  readonly isFirst: boolean;
  readonly isLast: boolean;
  readonly keepsOrder: boolean;
  /** The files whose lock the plan takes around the cut, and the locks that are held there already. */
  readonly planned: readonly NamedFile[];
  readonly held: readonly Lock[];
}

/**
 * Who starts an invocation. Requests are `independent`. Events come in an order, and `unseen` callers may count on
 * theirs, although they are taken to await the result.
 */
export type Origin = "independent" | "event" | "unseen";

/** What must not come late, by the call that does it. */
const LATE: Partial<Record<Start["kind"], (cited: string) => string>> = {
  listener: (cited) => `an event could come before ${cited} listens for it`,
  clearing: (cited) => `the timer could fire before ${cited} clears it`,
  exit: (cited) => `other code would run before ${cited} ends the process`,
};

const MOST_ALIASES = 32;

const TRANSACTION = /^\s*(begin|savepoint|start\s*transaction)/i;

/**
 * Lipton's reduction. Code that touches nothing that others change is a *mover*: it commutes with whatever runs at the
 * cut. If at most one of the three parts is no mover, every interleaving equals one in which the stretch was not cut.
 */
export function judgeStretch(workspace: Workspace, assumed: Assumed, stretch: Stretch, origin: Origin): Objection[] {
  const judge = new Judge(workspace, assumed, stretch);
  return [
    judge.timing(),
    judge.isolation(),
    stretch.isFirst && origin !== "independent" ? judge.order(origin) : undefined,
    stretch.isFirst && handlesRequests(stretch.fn) ? judge.middleware() : undefined,
  ].filter((objection) => objection !== undefined);
}

class Judge {
  private readonly files: SharedFiles;

  constructor(
    private readonly workspace: Workspace,
    private readonly assumed: Assumed,
    private readonly stretch: Stretch,
  ) {
    this.files = workspace.one(SharedFiles);
  }

  timing(): Objection | undefined {
    const { before, during, after } = this.stretch;
    const { workspace } = this;
    for (const { call } of before.unknown.values()) {
      const [text] = call?.site.args ?? [];
      const begins = text ? TRANSACTION.test(textOf(call!.fn.module.ir, text)) : false;
      if (begins && call!.site.use !== "awaited") return refuted("timing", "a transaction is open");
    }
    for (const start of after.starts.values()) {
      const late = LATE[start.kind];
      if (late) return unknown("timing", late(cite(workspace, start)));
    }
    for (const start of before.starts.values()) {
      if (start.kind === "callback" || start.kind === "promise")
        return unknown("timing", `what ${cite(workspace, start)} starts could now finish first`);
    }
    const answer = [...before.unknown.values()].find(mayAnswer);
    const changes = (part: Effects): boolean =>
      [...part.files.values()].some(({ contact }) => contact.sync && changesFile(contact)) ||
      this.stays(part) !== undefined;
    if (answer && (changes(during) || changes(after)))
      return unknown("timing", `the client could act on ${cite(workspace, answer)} before the rest is done`);
    const match = [...after.reads.values()].find(({ place }) => place.key.startsWith("g:RegExp."));
    if (match) return unknown("isolation", `other calls could use \`${spellPlace(match.place)}\` in between`);
    // The IR shows no read of a member of `globalThis`, nor of the working directory.
    const global = [...before.writes.values(), ...after.writes.values()].find(({ place }) =>
      /^g:(global(This)?\.|process\.\[)/.test(place.key),
    );
    return global && unknown("isolation", `other calls could use \`${spellPlace(global.place)}\` in between`);
  }

  isolation(): Objection | undefined {
    const { before, during, after } = this.stretch;
    const splits = [this.splitMemory(), this.splitFile()];
    const split = splits.find((one) => one?.status === "refuted") ?? splits[0];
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
    const reasons = [
      this.stays(before),
      used ? `${this.cite(used)} may share its file with a call that is not known` : this.stays(during),
      this.stays(after),
      ...commits.map((commit) => commit && `${this.cite(commit)} changes a file`),
    ].filter((reason) => reason !== undefined);
    return reasons.length > 1
      ? unknown("isolation", `other calls could come between two steps: ${reasons[0]}, and ${reasons[1]}`)
      : undefined;
  }

  /** Up to its first wait a call runs when it is made, so what it does until then it does in the order of the calls. */
  order(origin: Origin): Objection | undefined {
    const { during, after, keepsOrder, planned, held } = this.stretch;
    const isQueued = (effect: FileEffect): boolean =>
      (keepsOrder || planned.length + held.length > 0) && this.isLocked(effect);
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
      this.changingRead(during) ??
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

  /** A handler's stretch begins in its middleware. Which that is is not known, so any counts that shares its state. */
  middleware(): Objection | undefined {
    const { workspace } = this;
    const { fn, during, after } = this.stretch;
    const shared = (table: Effects["reads"]): Place[] =>
      [...table.values()].map(({ place }) => place).filter((place) => !belongsToRequest(workspace, place));
    const [reads, writes] = [shared(after.reads), shared(after.writes)];
    const files = [...during.files.values(), ...after.files.values()].filter(({ contact }) => contact.sync);
    // Behind `next()` and the like, the project's own code may use any of its state.
    const goesOn = [...after.unknown.values()].some((entry) => entry.reason !== "no-row" && !staysInRequest(entry));
    const [closer] = goesOn
      ? ["close", "aborted"]
          .flatMap((event) => listenersOf(workspace, event))
          .filter((call) => handlesRequests(call.fn))
      : [];
    if (closer) return unknown("timing", LATE.listener!(workspace.wording.cite(closer)));
    const outlives = ({ place: { root } }: MemoryEffect): boolean => root.kind !== "parameter" || root.index < 0;
    for (const { fn: earlier, effects, answers, tidies } of workspace.one(Middleware).all) {
      if (earlier === fn) continue;
      const cited = `the middleware ${describeSpot(workspace, { module: earlier.module, point: earlier.ir.from })}`;
      if (answers) return unknown("timing", `${cited} answers as soon as it has passed the request on`);
      if (tidies) return unknown("timing", `${cited} makes changes as soon as it has passed the request on`);
      const [common] = packagesIn(effects).filter((name) => packagesIn(after).includes(name));
      if (common) return unknown("isolation", `other calls could use what ${common} keeps after ${cited}`);
      for (const { call } of effects.starts.values()) {
        if (call && libraryEffectOf(call) === "sets-timer")
          return unknown("timing", `what ${workspace.wording.cite(call)} starts could now finish first`);
        if (call && startsFlow(call) && this.stays(after))
          return unknown("timing", `the request's body could go by after ${workspace.wording.cite(call)}`);
      }
      const kept = goesOn
        ? ([...effects.writes.values()].find(outlives) ??
          [...effects.reads.values()].find(
            (read) => outlives(read) && read.place.root.kind !== "unknown" && mayChange(workspace, read.place),
          ))
        : undefined;
      const meets = (table: Effects["reads"], places: readonly Place[]): Place | undefined =>
        places.find((place) => [...table.values()].some((other) => overlap(other.place, place)));
      const place = meets(effects.writes, [...reads, ...writes]) ?? meets(effects.reads, writes) ?? kept?.place;
      const sharesFile = (mine: FileEffect): boolean =>
        [...effects.files.values()].some(
          (other) =>
            other.contact.sync &&
            (changesFile(other.contact) || changesFile(mine.contact)) &&
            this.files
              .filesNamed(earlier, other.file, other.contact.call.fn)
              .some((theirs) => this.named(mine).some((named) => mayBeSame(named, theirs))),
        );
      const subject = place ? `\`${spellPlace(place)}\`` : files.some(sharesFile) && "its file";
      if (subject) return unknown("isolation", `other calls could use ${subject} after ${cited}`);
    }
    return undefined;
  }

  /** Why a part is no mover, as a clause. */
  private stays(part: Effects): string | undefined {
    const { workspace } = this;
    const write = [...part.writes.values()].find(({ place }) => !mayChangeAlone(workspace, place));
    if (write) return `\`${spellPlace(write.place)}\` is changed ${describeSpot(workspace, write.spot)}`;
    const other = [...part.unknown.values()].find((entry) => !staysInRequest(entry));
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
      const outsider = outsideWriterOf(workspace, named) ?? packageUserOf(workspace, named, "file");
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
        this.aliasesOf(place).some((alias) => mayChange(this.workspace, alias)),
    );
    return (
      read &&
      `\`${spellPlace(read.place)}\`, which other code changes, is read ${describeSpot(this.workspace, read.spot)}`
    );
  }

  /** A place, and for what a closure has from the parameters of a function around it, what that function was given. */
  private aliasesOf(place: Place): Place[] {
    const { places } = this.workspace.analysis.effects;
    const found = new Map([[place.key, place]]);
    for (const alias of found.values()) {
      const { root } = alias;
      if (found.size > MOST_ALIASES) return [placeOf({ kind: "unknown" }, [])];
      if (root.kind !== "parameter" || root.index < 0 || root.fn === this.stretch.fn) continue;
      for (const edge of root.fn.incoming.filter(({ kind, call }) => kind === "call" && !call.fn.module.file.isTest))
        for (const given of places.lift(alias, edge)) found.set(given.key, given);
    }
    return [...found.values()];
  }

  /** Memory that is used before the cut and changed after it, or the other way round. */
  private splitMemory(): Objection | undefined {
    const { before, after, held, planned } = this.stretch;
    if (held.some(isTakenAsync) || planned.length > 0) return undefined;
    const isShared = ({ place }: MemoryEffect): boolean => !mayChangeAlone(this.workspace, place);
    const find = (meet: (a: Place, b: Place) => boolean): MemoryEffect | undefined => {
      const meets = (write: MemoryEffect, ...others: Effects["reads"][]): boolean =>
        isShared(write) &&
        !fillsCache(write) &&
        others.some((table) => [...table.values()].some(({ place }) => meet(place, write.place)));
      return (
        [...after.writes.values()].find((write) => meets(write, before.reads, before.writes)) ??
        [...before.writes.values()].find((write) => meets(write, after.reads))
      );
    };
    const certain = find((a, b) => a.key === b.key && isSurelyShared(a));
    const split = certain ?? find((a, b) => a.path.length === b.path.length && overlap(a, b));
    const objection = certain ? refuted : unknown;
    return split && objection("isolation", `other calls could use \`${spellPlace(split.place)}\` in between`);
  }

  /** A file that is read or written on one side of the cut, and written on the other. */
  private splitFile(): Objection | undefined {
    const { before, during, after } = this.stretch;
    const used = (...parts: Effects[]): FileEffect[] =>
      parts.flatMap((part) => [...part.files.values()]).filter(({ contact }) => contact.sync);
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
        if (first && this.named(last).length > 0 && !this.isLocked(last))
          return refuted("file", `other calls could use the file between ${this.cite(first)} and ${this.cite(last)}`);
      }
    }
    return undefined;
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

/** The packages whose unknown functions some code calls. */
function packagesIn({ unknown: calls }: Effects): string[] {
  return [...calls.values()].flatMap((entry) =>
    entry.call && !staysInRequest(entry)
      ? entry.call.apis.map(({ callee }) => callee.module).filter((name) => name !== "globalThis")
      : [],
  );
}

/** A library's object may change of itself, as a socket or a proxy does, and one member of it may show another. */
function mayChange({ analysis }: Workspace, place: Place): boolean {
  const { mutations } = analysis.effects;
  const { root, path } = place;
  if (root.kind === "unknown" || mutations.mayChange(place)) return true;
  const isForeign =
    root.kind === "variable" &&
    root.module.ir.variables[root.id]!.assignments.some(
      ({ value }) =>
        value.kind === "result" &&
        root.module.calls[value.site]!.apis.some(({ callee }) => /^[A-Z]\w*$/.test(callee.name)),
    );
  return isForeign && path.length > 0 && mutations.mayChange(placeOf(root, [EVERYTHING]));
}

/** An argument, or a variable of a function that has no closure or runs for each request, may well be one call's own. */
function isSurelyShared({ root }: Place): boolean {
  if (root.kind === "parameter") return root.index < 0;
  if (root.kind !== "variable") return root.kind !== "unknown";
  const owner = root.module.functions[root.module.ir.variables[root.id]!.owner]!;
  return owner.id === 0 || (functionsWithin(owner).length > 1 && !runsAmongOthers(owner));
}

/** A cache that is filled twice is a doubt, and no certain loss. */
function fillsCache({ place }: MemoryEffect): boolean {
  return /cache|memo|instance|loaded/i.test(spellPlace(place));
}
