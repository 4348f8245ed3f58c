import { SHARED_THROUGH_REQUEST } from "../../../catalog/call-effects.js";
import type { Effects, FileEffect, Unknown } from "../../../analysis/effects/summary/effects.js";
import type { Fn } from "../../../analysis/callgraph/model.js";
import { changesFile, libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import { EVERYTHING, ITEM, overlap, type Place, RESULT, spellPlace } from "../../../analysis/effects/summary/place.js";
import type { Workspace } from "../../workspace.js";
import { cite, describeSpot } from "../doubts.js";
import { mayBeSame, type NamedFile } from "../files/file-names.js";
import { SharedFiles } from "../files/shared-files.js";
import { type Objection, unknown } from "../obligation.js";
import { belongsToRequest, handlesRequests, listenersOf, renders, startsFlow, staysInRequest } from "./entries.js";
import { type Passing, Passings } from "./passings.js";
import { mayChange } from "./shared-memory.js";
import type { Stretch } from "./stretches.js";

/** A handler runs in the same turn as the middleware before it, whose stretch so goes on into the handler. */
export class Middleware {
  constructor(private readonly workspace: Workspace) {}

  /**
   * What speaks against a cut in a handler's first stretch. Which middleware runs before it is not known, so any counts
   * that shares its state. `stays` tells whether what follows the cut is no mover.
   */
  objectionTo(stretch: Stretch, stays: () => boolean): Objection | undefined {
    const { workspace } = this;
    const { wording } = workspace;
    const { fn, after } = stretch;
    const onward = wayOn(after);
    const [closer] = (onward ? ["close", "aborted"] : [])
      .flatMap((event) => listenersOf(workspace, event))
      .filter((call) => handlesRequests(call.fn));
    if (onward && closer)
      return unknown(
        "timing",
        `${cite(workspace, onward)} may pass the request on, and an event could come before ${wording.cite(closer)} listens for it`,
      );
    for (const passing of workspace.analysis.one(Passings).all) {
      const { fn: earlier, effects, answers, tidies } = passing;
      if (earlier === fn) continue;
      const cited = `the middleware ${describeSpot(workspace, { module: earlier.module, point: earlier.ir.from })}`;
      if (answers) return unknown("timing", `${cited} answers as soon as it has passed the request on`);
      if (tidies) return unknown("timing", `${cited} makes changes as soon as it has passed the request on`);
      for (const { call } of effects.starts.values()) {
        if (call && libraryEffectOf(call) === "sets-timer")
          return unknown("timing", `what ${wording.cite(call)} starts could now finish first`);
        if (call && startsFlow(call) && stays())
          return unknown("timing", `the request's body could go by after ${wording.cite(call)}`);
      }
      const place = this.commonPlace(passing, stretch);
      const [library] = packagesIn(effects).filter((name) => packagesIn(after).includes(name));
      const subject = place
        ? `\`${spellPlace(place)}\``
        : library
          ? `what ${library} keeps`
          : this.sharesFile(passing, stretch) && "its file";
      if (subject) return unknown("isolation", `other calls could use ${subject} after ${cited}`);
    }
    return undefined;
  }

  /** Memory that middleware and the code after a cut both use, and one of them changes. */
  private commonPlace({ fn, effects }: Passing, { after }: Stretch): Place | undefined {
    const { workspace } = this;
    const shared = (table: Effects["reads"]): Place[] =>
      [...table.values()].map(({ place }) => place).filter((place) => !belongsToRequest(workspace, place));
    const isItsRequest = ({ root, path }: Place): boolean =>
      root.kind === "parameter" &&
      root.fn === fn &&
      root.index >= 0 &&
      !path.some((step) => SHARED_THROUGH_REQUEST.has(step));
    const [reads, writes] = [effects.reads, effects.writes].map((table) =>
      shared(table).filter((place) => !isItsRequest(place)),
    ) as [Place[], Place[]];
    // The two reach an object by different roots, such as `this` and a variable, so a member's name is enough.
    const meet = (a: Place, b: Place): boolean => overlap(a, b) || (nameOf(a) !== undefined && nameOf(a) === nameOf(b));
    const common = (theirs: readonly Place[], ours: readonly Place[]): Place | undefined =>
      ours.find((place) => theirs.some((other) => meet(other, place)));
    const found =
      common(writes, [...shared(after.reads), ...shared(after.writes)]) ?? common(reads, shared(after.writes));
    if (found || !wayOn(after)) return found;
    return writes[0] ?? reads.find((place) => place.root.kind !== "unknown" && mayChange(workspace, place, fn));
  }

  private sharesFile({ fn: earlier, effects }: Passing, { fn, during, after }: Stretch): boolean {
    const files = this.workspace.analysis.one(SharedFiles);
    const named = (user: Fn, { file, contact }: FileEffect): NamedFile[] =>
      files.filesNamed(user, file, contact.call.fn);
    const meet = (mine: FileEffect, other: FileEffect): boolean =>
      mine.contact.sync &&
      other.contact.sync &&
      (changesFile(other.contact) || changesFile(mine.contact)) &&
      named(earlier, other).some((theirs) => named(fn, mine).some((ours) => mayBeSame(ours, theirs)));
    return [...during.files.values(), ...after.files.values()].some((mine) =>
      [...effects.files.values()].some((other) => meet(mine, other)),
    );
  }
}

/** What may lead on to more of the project's own code, as `next()` does, which may use any of its state. */
function wayOn({ unknown: calls }: Effects): Unknown | undefined {
  return [...calls.values()].find((entry) => renders(entry) || (entry.reason !== "no-row" && !staysInRequest(entry)));
}

function nameOf({ path }: Place): string | undefined {
  return path.findLast((step) => ![ITEM, RESULT, EVERYTHING, "length"].includes(step));
}

/** The packages whose unknown functions some code calls. */
function packagesIn({ unknown: calls }: Effects): string[] {
  return [...calls.values()].flatMap((entry) =>
    entry.call && !staysInRequest(entry)
      ? entry.call.apis.map(({ callee }) => callee.module).filter((name) => name !== "globalThis")
      : [],
  );
}
