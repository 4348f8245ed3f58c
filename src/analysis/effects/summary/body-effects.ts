import {
  FILLING_METHODS,
  LISTENING_METHODS,
  methodEffectOf,
  PREPARING_METHODS,
} from "../../../catalog/call-effects.js";
import { PROMISE_METHODS } from "../../../catalog/callback-takers.js";
import { MUTATING_METHODS } from "../../../catalog/plain-calls.js";
import type { Graph } from "../../callgraph/graph.js";
import { type Call, type Edge, type Fn, methodName, receiverOf, type Spot, spotOf } from "../../callgraph/model.js";
import type { Expr } from "../../ir/module-ir.js";
import { memo } from "../../maps.js";
import type { SymbolicEvaluator } from "../../paths/symbolic-evaluator.js";
import type { PointsTo } from "../../points-to/points-to.js";
import { fileOf, accessOf } from "../file-accesses.js";
import { addEffect, addEffects, type Effects, noEffects, spotKey, type Start, type Unknown } from "./effects.js";
import { Escapes } from "./escapes.js";
import { factsOf, isWaitedFor, takesTexts, textsIn } from "./function-facts.js";
import { ImplicitCalls } from "./implicit-calls.js";
import { hasOnlyKnownTargets } from "./known-targets.js";
import { alwaysBlocks, contactsOf, isLogging, libraryEffectOf } from "./library-calls.js";
import { isFixed, isMadeWithin, isPlainFunction, mayKeepPosition } from "./makers.js";
import { isReassigned } from "./mutations/mutations.js";
import { CLOCK, EVERYTHING, ITEM, type Place, placeOf, RESULT, stepOf } from "./place.js";
import type { Places } from "./places.js";
import {
  holdsPromise,
  isInExecutor,
  isMadeElsewhere,
  isPromisedAccess,
  makesPromise,
  settlesPromise,
  waitsForOthers,
} from "./promises.js";

/** Whether what `edge.to` does is part of what the call does, as against being left to run later. */
export function runsAsPartOf({ kind, timing, through, call }: Edge): boolean {
  if (through) return false;
  if (timing === "now") return true;
  return (
    kind === "callback" &&
    (PROMISE_METHODS.has(methodName(call) ?? "") || libraryEffectOf(call) === "lock" || isPromisedAccess(call))
  );
}

/** The effects of parts of one function's body, given the summaries of what it calls. */
export class BodyEffects {
  private readonly pointsTo: PointsTo;
  private readonly escapes: Escapes;
  private readonly implicit: ImplicitCalls;
  private readonly resolutions = new Map<Call, Effects>();
  private readonly onlyLibrary = new Map<Call, boolean>();

  constructor(
    private readonly graph: Graph,
    private readonly symbolic: SymbolicEvaluator,
    private readonly places: Places,
    private readonly summaryOf: (fn: Fn) => Effects,
  ) {
    this.pointsTo = graph.pointsTo;
    this.escapes = new Escapes(places);
    this.implicit = new ImplicitCalls(graph);
  }

  /** What `fn` does at the points that `includes` picks. */
  of(fn: Fn, includes: (point: number) => boolean): Effects {
    const effects = noEffects();
    const { module } = fn;
    const { reads, stores, assignments } = factsOf(fn);
    for (const { expr, whole } of reads) {
      const { point } = expr;
      if (!includes(point)) continue;
      if (expr.kind === "variable") this.touchVariable(effects, "reads", fn, expr.id, point);
      else this.touch(effects, "reads", fn, expr.object, [expr.name], point);
      const spot = { module, point };
      for (const place of expr.kind === "member" ? this.implicit.behind(expr.name) : [])
        addEffect(effects, "reads", place.key, { spot, place });
      if (!whole || textsIn(fn).has(point)) continue;
      this.touch(effects, "reads", fn, expr, [EVERYTHING], point);
      if (this.implicit.runsOnUse(module, expr)) addUnknown(effects, { spot, reason: "implicit" });
    }
    for (const { object, name, key, value, to } of stores) {
      if (!includes(to)) continue;
      const spot = { module, point: to };
      this.touch(effects, "writes", fn, object, [stepOf(name, key)], to);
      if (/^on[a-z]+$/.test(name ?? "") && this.pointsTo.functionsOf(module, value).length > 0)
        addEffect(effects, "starts", spotKey(spot), { spot, kind: "listener" });
    }
    for (const { id, assignment } of assignments)
      if (includes(assignment.to)) this.touchVariable(effects, "writes", fn, id, assignment.to);
    for (const call of fn.calls) if (includes(call.site.to)) this.addCall(effects, call, includes);
    for (const { value, point } of fn.awaits) {
      if (includes(point) && isMadeElsewhere(fn, value, includes))
        addEffect(effects, "suspends", spotKey({ module, point }), { spot: { module, point } });
    }
    for (const value of fn.ir.returns) {
      // Whoever awaits the result waits for what is returned, if that is a promise that was stored.
      if ((value.kind !== "variable" && value.kind !== "member") || !includes(value.point)) continue;
      const spot = { module, point: value.point };
      if (holdsPromise(this.pointsTo, fn, value)) addEffect(effects, "suspends", spotKey(spot), { spot });
    }
    return effects;
  }

  /** Nothing, or that a call of the project's functions may also call others. */
  ofResolution(call: Call): Effects {
    return memo(this.resolutions, call, () => {
      const effects = noEffects();
      if (call.apis.length > 0 || !hasOnlyKnownTargets(this.graph, call))
        addUnknown(effects, {
          spot: spotOf(call),
          call,
          reason: call.bounded === undefined ? "other-targets" : "bound",
        });
      return effects;
    });
  }

  /** The effects of `edge.to` as its caller sees them. */
  lift(effects: Effects, edge: Edge, into = noEffects()): Effects {
    const point = edge.call.site.to;
    const lift = (place: Place): Place[] =>
      this.places.lift(place, edge, (fn, id) =>
        place.path.length === 0 ? this.escapes.isCaptured(fn, id, point) : this.escapes.hasEscaped(fn, id, point),
      );
    for (const table of ["reads", "writes"] as const) {
      for (const { spot, place } of effects[table].values())
        for (const lifted of lift(place))
          if (table === "writes" || !isFixed(lifted)) addEffect(into, table, lifted.key, { spot, place: lifted });
    }
    for (const { spot, contact, file, isFound } of effects.files.values()) {
      const lifted = this.symbolic.frames.lift(file, edge);
      const key = `${spotKey(spot)} ${lifted.key}${isFound ? " found" : ""}`;
      addEffect(into, "files", key, { spot, contact, file: lifted, isFound });
    }
    for (const [key, entry] of effects.unknown) {
      if (!entry.place) addEffect(into, "unknown", key, entry);
      else for (const place of lift(entry.place)) addUnknown(into, { ...entry, place });
    }
    const { locks, suspends, starts, prints } = effects;
    const blocks = edge.to.ir.async || edge.timing !== "now" ? noEffects().blocks : effects.blocks;
    return addEffects(into, { ...noEffects(), locks, suspends, starts, prints, blocks });
  }

  private touch(into: Effects, table: "reads" | "writes", fn: Fn, object: Expr, path: string[], point: number): void {
    for (const place of this.placesAt(fn, object, path, point))
      if (table === "writes" || !isFixed(place))
        addEffect(into, table, place.key, { spot: { module: fn.module, point }, place });
  }

  private placesAt(fn: Fn, object: Expr, path: string[], point: number): Place[] {
    return this.places.below(fn, object, path, (owner, id) =>
      this.escapes.hasEscaped(owner, id, owner === fn ? point : Infinity),
    );
  }

  private touchVariable(into: Effects, table: "reads" | "writes", fn: Fn, id: number, point: number): void {
    const { module } = fn;
    const { owner, assignments } = module.ir.variables[id]!;
    const value = assignments[0]?.value;
    if (value?.kind === "member" && value.object.kind === "module" && value.point < 0) {
      if (this.pointsTo.moduleOf(module, value.object.specifier))
        this.touch(into, table, fn, value.object, [value.name], point);
      return;
    }
    const root = { kind: "variable", module, id } as const;
    if (!isReassigned(root) || (owner === fn.id && owner > 0 && !this.escapes.isCaptured(fn, id, point))) return;
    const place = placeOf(root, []);
    addEffect(into, table, place.key, { spot: { module, point }, place });
  }

  private addCall(into: Effects, call: Call, includes: (point: number) => boolean): void {
    const { fn, site, edges, targets, apis } = call;
    const spot = spotOf(call);
    const key = spotKey(spot);
    const start = (kind: Start["kind"], runs?: readonly Fn[]): void =>
      addEffect(into, "starts", `${key} ${kind}`, { spot, call, kind, runs });
    const parts = edges.filter(runsAsPartOf);
    for (const edge of parts) this.lift(this.summaryOf(edge.to), edge, into);
    const later = edges.filter((edge) => !edge.through && !runsAsPartOf(edge)).map(({ to }) => to);
    const promised = parts.filter(({ to, timing }) => to.ir.async || timing !== "now").map(({ to }) => to);
    if (promised.length > 0 && !isWaitedFor(call) && !isPromisedAccess(call)) start("promise", promised);
    if (alwaysBlocks(call)) addEffect(into, "blocks", key, { spot, call });
    const receiver = receiverOf(call);
    const name = methodName(call);
    if (LISTENING_METHODS.has(name) && receiver && !isMadeWithin(fn, receiver, includes)) start("listener", later);
    else if (later.length > 0) start("callback", later);
    // A library looks into its arguments when it is called, however long before that their parts were named.
    const looksInto = targets.length === 0 && !isLogging(call) && !takesTexts(call);
    for (const arg of site.args)
      if (arg.kind === "this" || looksInto) this.touch(into, "reads", fn, arg, [EVERYTHING], site.to);
    if (targets.length > 0) {
      addEffects(into, this.ofResolution(call));
      // A generator's body runs wherever it is iterated.
      if (targets.some(({ callee }) => callee.ir.generator))
        start(
          "callback",
          targets.map(({ callee }) => callee),
        );
      return;
    }
    const library = libraryEffectOf(call);
    if (name === "getTime" || apis.some(({ callee }) => callee.name === "Date.now"))
      addEffect(into, "reads", CLOCK.key, { spot, place: CLOCK });
    // A callback that the graph names may be one of several.
    if (parts.length > 0 && site.args.some((arg) => this.mayBeOtherFunction(call, arg)))
      addUnknown(into, { spot, call, reason: "other-targets" });
    if (FILLING_METHODS.has(name) && site.args[0] && !library)
      this.touch(into, "writes", fn, site.args[0], [ITEM], site.to);
    if (library) {
      // A timer that the same code sets cannot fire any sooner for what comes before that.
      const clearsOwn = library === "clears-timer" && site.args[0] && isMadeWithin(fn, site.args[0], includes);
      if (!clearsOwn) this.addLibraryCall(into, call, library, start);
      if (isLogging(call) || this.callsOnlyLibrary(call)) return;
    }
    if (settlesPromise(call)) return;
    const takesUnknown =
      site.args.length > 0 && CALLS_BACK.test(name ?? "") && parts.length === 0 && !isPlainFunction(call);
    if (
      receiver &&
      !takesUnknown &&
      call.bounded === undefined &&
      !call.skipped &&
      apis.every(({ callee }) => callee.module === "globalThis") &&
      methodEffectOf(name) &&
      (site.use !== "awaited" ||
        PROMISE_METHODS.has(name!) ||
        this.placesAt(fn, receiver, [ITEM], site.to).length === 0)
    ) {
      this.touch(into, "reads", fn, receiver, [ITEM], site.to);
      if (MUTATING_METHODS.has(name)) this.touch(into, "writes", fn, receiver, [ITEM], site.to);
      for (const place of name === "test" ? this.placesAt(fn, receiver, [ITEM], site.to) : [])
        if (mayKeepPosition(place)) addEffect(into, "writes", place.key, { spot, place });
      return;
    }
    const reason = call.bounded !== undefined ? "bound" : apis.length > 0 ? "no-row" : "unresolved";
    if (site.use === "awaited" || site.use === "returned") addEffect(into, "suspends", key, { spot, call });
    if (!receiver || takesUnknown) return addUnknown(into, { spot, call, reason });
    // A method of a value that was computed here, such as a hash or a date, can change nothing else.
    const owners = this.placesAt(fn, receiver, [name ?? ITEM, RESULT], site.to);
    if (owners.length === 0 && site.use === "returned") into.suspends.delete(key);
    for (const place of owners) addUnknown(into, { spot, call, reason, place });
  }

  private callsOnlyLibrary(call: Call): boolean {
    return memo(this.onlyLibrary, call, () => hasOnlyKnownTargets(this.graph, call));
  }

  private mayBeOtherFunction(call: Call, arg: Expr): boolean {
    const isCallback = arg.kind !== "function" && this.pointsTo.functionsOf(call.fn.module, arg).length > 0;
    return isCallback && !hasOnlyKnownTargets(this.graph, call, arg);
  }

  private addLibraryCall(
    into: Effects,
    call: Call,
    effect: NonNullable<ReturnType<typeof libraryEffectOf>>,
    start: (kind: Start["kind"], runs?: readonly Fn[]) => void,
  ): void {
    const spot = spotOf(call);
    const key = spotKey(spot);
    const access = accessOf(call);
    for (const contact of contactsOf(call)) {
      const term = this.symbolic.of(call.fn.module, contact.path);
      const file = access ? fileOf(access, term) : term;
      if (file) addEffect(into, "files", `${key} ${file.key}`, { spot, contact, file });
      if (!contact.sync && call.edges.length === 0 && !isWaitedFor(call)) start("promise", []);
    }
    if (call.apis.some(({ callee }) => /^console\.(log|info)$/.test(callee.name)))
      addEffect(into, "prints", "", { spot, call });
    if (effect === "lock") addEffect(into, "locks", key, { spot, call });
    else if (effect === "exits") start("exit");
    else if (effect === "clears-timer") start("clearing");
    else if (effect === "listens") {
      start("listener", []);
      addEffect(into, "suspends", key, { spot, call });
    } else if (effect === "pauses" || (makesPromise(call) && waitsForOthers(call)))
      addEffect(into, "suspends", key, { spot, call });
    else if (effect === "sets-timer") {
      if (call.edges.length === 0) start("callback");
      if (isInExecutor(call.fn)) addEffect(into, "suspends", key, { spot, call });
    } else if (effect === "changes-process") {
      const place = placeOf({ kind: "global", name: "process" }, [ITEM]);
      addEffect(into, "writes", place.key, { spot, place });
    }
  }
}

/** Built-in methods that run their first argument. */
const CALLS_BACK =
  /^(forEach|map|flatMap|filter|find(Last)?(Index)?|some|every|reduce(Right)?|sort|then|catch|finally)$/;

function addUnknown(into: Effects, entry: Unknown & { readonly spot: Spot }): void {
  const { place, spot } = entry;
  // All the calls on one parameter stand or fall together.
  const onParameter = place?.root.kind === "parameter" && place.root.index >= 0;
  const method =
    onParameter && place.path.at(-1) === RESULT ? place.path.slice(0, -2).filter((step) => step !== RESULT) : undefined;
  const waits = entry.call?.site.use === "awaited" ? "await " : "";
  const prepares = entry.call && PREPARING_METHODS.has(methodName(entry.call)) ? "prepare " : "";
  const key = method ? waits + prepares + placeOf(place!.root, method).key : spotKey(spot);
  addEffect(
    into,
    "unknown",
    key,
    onParameter || place?.root.kind === "variable" ? entry : { ...entry, place: undefined },
  );
}
