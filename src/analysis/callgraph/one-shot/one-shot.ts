import { CONCURRENT_PACKAGES } from "../../../catalog/programs.js";
import { memo } from "../../maps.js";
import { derived } from "../derived.js";
import type { Graph } from "../graph.js";
import { type Call, type Edge, type Fn, functionAt, methodName, regionsAround, type Spot } from "../model.js";
import { isCommandAction, isCommandByName } from "./commands.js";
import { greater, Opening, openingAt, readsStream, search } from "./openings.js";
import { Programs } from "./programs.js";
import { isWaitedFor, surroundingsOf } from "./surroundings.js";

/** A `program` runs and ends. `start-up` is over before the program that it belongs to begins to serve. */
export type OneShotKind = "program" | "start-up";

/** What is known of a run on the way up from the code in question. */
interface Ascent {
  /** The function has come here, by `call` if it is not the code in question or an import. */
  readonly fn: Fn;
  readonly point: number;
  readonly call?: Call;
  /** The code belongs to a promise or a callback that was started here. */
  readonly pending: boolean;
  /** It comes after an `await`, so whoever does not wait for it runs first. */
  readonly suspended: boolean;
  /** A function below did not wait for it. */
  readonly detached: boolean;
  /** A handler or other async work may be under way beside it. */
  readonly disturbed: boolean;
  /** What is opened once it has ended. */
  readonly precedes: Opening;
}

/** Where the ways up from a function end. One that is `shared` decides. */
type Verdict = OneShotKind | "shared";

/**
 * Tells code that nothing else waits behind, on positive evidence only: every way to it has to begin in a program or a
 * command, or lead on to opening a server, with nothing serving or running beside it yet.
 */
export class OneShot {
  readonly programs: Programs;
  private readonly verdicts = new Map<Fn, Map<string, OneShotKind | undefined>>();

  constructor(graph: Graph) {
    this.programs = new Programs(graph);
  }

  /** Nothing when the code may run while the program serves, or when there is no telling. */
  kindAt({ module, point }: Spot): OneShotKind | undefined {
    const fn = functionAt(module, point);
    if (isUnderHandler(fn)) return undefined;
    const start = { pending: false, suspended: false, detached: false, disturbed: false, precedes: Opening.none };
    const leaving = this.through({ ...start, fn, point });
    if (!leaving) return undefined;
    // All the points of a function that leave it in one state share the way up.
    const known = memo(this.verdicts, fn, () => new Map<string, OneShotKind | undefined>());
    return memo(known, this.keyOf(leaving), () => this.climb(leaving));
  }

  private climb(start: Ascent): OneShotKind | undefined {
    const seen = new Map<Fn, Set<string>>();
    const queue = [start];
    let kind: OneShotKind | undefined;
    for (const ascent of queue) {
      const keys = memo(seen, ascent.fn, () => new Set<string>());
      if (keys.size === keys.add(this.keyOf(ascent)).size) continue;
      for (const step of ascent.fn.id === 0 ? this.aboveModule(ascent) : this.aboveFunction(ascent)) {
        const next = typeof step === "string" ? step : (this.through(step) ?? "shared");
        if (next === "shared") return undefined;
        if (typeof next !== "string") queue.push(next);
        else if (kind !== "start-up") kind = next;
      }
    }
    return kind;
  }

  /** The state in which an ascent leaves its function, or nothing if a server may be listening by then. */
  private through(ascent: Ascent): Ascent | undefined {
    const { fn, point, call, pending, precedes } = ascent;
    const { before, chained, after, isAmongOthers, isFollowed } = surroundingsOf(fn, point, call);
    if (before === Opening.listens) return undefined;
    const isLeft = pending && call !== undefined && !isWaitedFor(call);
    const sooner = ascent.detached ? precedes : greater(precedes, chained);
    const detached = ascent.detached || (isLeft && ascent.suspended);
    // What is opened above no longer matters once the code is known to end before its own part of the serving begins.
    const overtaking = detached && sooner === Opening.none ? greater(after, chained) : Opening.none;
    if (overtaking >= Opening.route) return undefined;
    const repeats = isLeft && regionsAround(fn.module.ir, point).some(({ kind }) => kind === "loop");
    return {
      ...ascent,
      pending: fn.ir.async || (pending && !isLeft),
      suspended: ascent.suspended || fn.awaits.some((wait) => wait.point < point),
      detached,
      disturbed:
        ascent.disturbed ||
        greater(before, overtaking) !== Opening.none ||
        isAmongOthers ||
        repeats ||
        (pending && isFollowed),
      precedes: detached ? sooner : greater(sooner, after),
    };
  }

  private *aboveFunction(ascent: Ascent): Generator<Ascent | Verdict> {
    const { fn } = ascent;
    const edges = fn.incoming.filter(({ carries, call }) => carries && !call.fn.module.file.isTest);
    for (const edge of edges) {
      if (isCommandAction(edge)) yield ending(ascent, true);
      else yield edge.kind === "callback" && openingAt(edge.call) === Opening.listens ? "shared" : stepUp(ascent, edge);
    }
    if (isCommandByName(fn)) yield ending(ascent, true);
    else if (edges.length === 0) yield ending(ascent, this.programs.isScriptOnly(fn.module));
    else if (this.programs.isPublic(fn)) yield ending(ascent, false);
  }

  /** A top level runs as a program, or as the first thing that its importers do. */
  private *aboveModule(ascent: Ascent): Generator<Ascent | Verdict> {
    const { programs } = this;
    const { module } = ascent.fn;
    const importers = programs.isUnderMainTest(module, ascent.point) ? [] : programs.importersOf(module);
    const importsServer = (by: typeof module): boolean =>
      programs.importedModules(by).some((other) => other !== module && search(other.functions[0]!) === Opening.listens);
    if (importsServer(module)) yield "shared";
    for (const importer of importers) {
      const isOvertaken = ascent.detached && ascent.precedes === Opening.none && importsServer(importer);
      yield isOvertaken ? "shared" : { ...ascent, fn: importer.functions[0]!, point: 0, call: undefined };
    }
    if (importers.length > 0) return;
    const opensHandler = ascent.precedes === Opening.handler && !ascent.disturbed;
    yield opensHandler ? "start-up" : ending(ascent, programs.isProgram(module));
  }

  private keyOf({ fn, point, pending, suspended, detached, disturbed, precedes }: Ascent): string {
    const isMain = fn.id === 0 && this.programs.isUnderMainTest(fn.module, point);
    return [isMain, pending, suspended, detached, disturbed, precedes].join();
  }
}

function ending({ precedes, disturbed }: Ascent, isProgram: boolean): Verdict {
  if (precedes >= Opening.route) return "start-up";
  if (!isProgram || disturbed) return "shared";
  return precedes === Opening.handler ? "start-up" : "program";
}

function stepUp(ascent: Ascent, { call, timing, iterates }: Edge): Ascent {
  const inParallel = iterates === true || call.apis.some(({ callee }) => CONCURRENT_PACKAGES.has(callee.module));
  const fansOut = inParallel && ascent.pending && !/^reduce|Series$|^waterfall$|^series$/.test(methodName(call) ?? "");
  return {
    ...ascent,
    fn: call.fn,
    point: call.site.to,
    call,
    pending: ascent.pending || timing !== "now",
    suspended: ascent.suspended || timing !== "now",
    disturbed: ascent.disturbed || fansOut,
  };
}

/** A listener to a stream is as one-shot as the code that attaches it. */
function isHandler({ role, incoming }: Fn): boolean {
  if (role?.timing !== "handler") return false;
  const registrations = incoming.filter(({ timing }) => timing === "handler");
  return registrations.length === 0 || !registrations.every(({ call }) => readsStream(call));
}

/** Whether a handler runs the function, or a timer that is set again by what it runs. */
export const isUnderHandler = derived((start: Fn): boolean => {
  const found = new Set([start]);
  for (const fn of found) {
    if (isHandler(fn) || isRearmed(fn)) return true;
    for (const { carries, call } of fn.incoming) if (carries && !call.fn.module.file.isTest) found.add(call.fn);
  }
  return false;
});

function isRearmed(fn: Fn): boolean {
  const isUnder = (setter: Fn): boolean =>
    setter === fn || fn.calls.some(({ targets }) => targets.some(({ callee }) => callee === setter));
  return fn.incoming.some(
    ({ call }) => call.apis.some(({ callee }) => callee.name === "setTimeout") && isUnder(call.fn),
  );
}
