import { SHARED_THROUGH_REQUEST } from "../../../catalog/call-effects.js";
import {
  CONTEXT_PARAMETER,
  HOOK_METHODS,
  HOOK_REGISTRARS,
  REQUEST_PARAMETER,
} from "../../../catalog/handler-contracts.js";
import { type Call, type Fn, methodName, type Module } from "../../../analysis/callgraph/model.js";
import {
  addEffects,
  type Effects,
  type FileEffect,
  noEffects,
  type Unknown,
} from "../../../analysis/effects/summary/effects.js";
import { changesFile, libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import { EVERYTHING, ITEM, overlap, type Place, RESULT, spellPlace } from "../../../analysis/effects/summary/place.js";
import type { Expr } from "../../../analysis/ir/module-ir.js";
import { definitionOf } from "../../../analysis/ir/queries.js";
import type { Workspace } from "../../workspace.js";
import { cite, describeSpot } from "../doubts.js";
import { mayBeSame, type NamedFile } from "../files/file-names.js";
import { SharedFiles } from "../files/shared-files.js";
import { type Objection, unknown } from "../obligation.js";
import { regionsAt } from "./control-flow.js";
import {
  belongsToRequest,
  handlesRequests,
  listenersOf,
  mayAnswer,
  renders,
  startsFlow,
  staysInRequest,
} from "./entries.js";
import { mayChange } from "./shared-memory.js";
import { type Stretch, Stretches } from "./stretches.js";

/** Where a request is passed on: at a call of `next`, or at the end of a hook. */
type Exit = readonly [fn: Fn, next?: Call];

interface Passing {
  readonly fn: Fn;
  /** What runs around the passing in the same turn. */
  readonly effects: Effects;
  /** It answers as soon as `next` returns. */
  readonly answers: boolean;
  /** It changes something as soon as `next` returns. */
  readonly tidies: boolean;
}

/** The functions that pass a request on. The handler runs in the same turn, so their stretch goes on into it. */
export class Middleware {
  private readonly all: readonly Passing[];

  constructor(private readonly workspace: Workspace) {
    const stretches = workspace.one(Stretches);
    this.all = workspace.analysis.graph
      .index(exitsIn)
      .get("")
      .map(([fn, next]) => {
        const point = next?.site.to ?? fn.ir.to + 1;
        const after = next ? stretches.after(fn, point).effects : noEffects();
        const helper = workspace.analysis.effects.bodies.of(
          fn,
          (at) => at === point && (next?.site.args.length ?? 0) > 0,
        );
        const isInCatch = (at: number): boolean => regionsAt(fn, at).some(({ kind }) => kind === "catch");
        // Koa answers when its middleware has returned.
        const answers =
          next?.site.use === "discarded" &&
          (CONTEXT_PARAMETER.test(fn.ir.parameters[0]?.name ?? "") ||
            [...after.unknown.values()].some(
              (entry) => mayAnswer(entry) && entry.call?.fn === fn && !isInCatch(entry.spot.point),
            ));
        return {
          fn,
          answers,
          tidies: (next?.site.use === "discarded" || next?.site.use === "returned") && changesAnything(after),
          effects: [stretches.before(fn, point).effects, helper, after].reduce(addEffects, noEffects()),
        };
      });
  }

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
    for (const passing of this.all) {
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
    const files = this.workspace.one(SharedFiles);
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

function changesAnything({ writes, files }: Effects): boolean {
  return writes.size > 0 || [...files.values()].some(({ contact }) => changesFile(contact));
}

function exitsIn({ calls, functions, file }: Module): [string, Exit][] {
  const exits = (file.isTest ? [] : calls).flatMap((call): Exit[] => {
    if (HOOK_REGISTRARS.has(methodName(call))) return call.edges.map(({ to }) => [to]);
    return passesOn(call) ? [[call.fn, call]] : [];
  });
  const hooks = (file.isTest ? [] : functions).filter(({ ir }) => HOOK_METHODS.has(ir.name)).map((fn): Exit => [fn]);
  return [...exits, ...hooks].map((exit) => ["", exit]);
}

/** Whether a call is that of a handler's `next`, with nothing to say, or hands that to a helper. */
function passesOn({ fn: { module }, site, targets }: Call): boolean {
  const isNext = (expr: Expr, isCalled: boolean): boolean => {
    const given = definitionOf(module.ir, expr);
    if (given.kind !== "parameter" || given.index === 0) return false;
    const { ir, role, incoming } = module.functions[given.fn]!;
    const isHandler =
      role?.timing === "handler" ||
      incoming.some(({ call }) => methodName(call) === "use") ||
      REQUEST_PARAMETER.test(ir.parameters[0]?.name ?? "");
    // What is read from `arguments` need not be declared.
    const name = ir.parameters[given.index]?.name;
    return isHandler && (name === "next" || (given.index >= ir.parameters.length - 1 && isCalled));
  };
  const isSilent = site.args.every((arg) => arg.kind === "literal" && arg.value === null);
  return (isSilent && isNext(site.callee, true)) || (targets.length > 0 && site.args.some((arg) => isNext(arg, false)));
}
