import { LISTENING_METHODS, methodEffectOf } from "../../../catalog/call-effects.js";
import { PROMISE_METHODS } from "../../../catalog/callback-takers.js";
import { MUTATING_METHODS } from "../../../catalog/plain-calls.js";
import { type Call, type Edge, type Fn, methodName, receiverOf, type Spot, spotOf } from "../../callgraph/model.js";
import type { Expr } from "../../ir/module-ir.js";
import { definitionOf } from "../../ir/queries.js";
import { memo } from "../../maps.js";
import type { SymbolicEvaluator } from "../../paths/symbolic-evaluator.js";
import type { PointsTo } from "../../points-to/points-to.js";
import { fileOf, accessOf } from "../file-accesses.js";
import { addEffect, addEffects, type Effects, noEffects, spotKey, type Start, type Unknown } from "./effects.js";
import { Escapes } from "./escapes.js";
import { factsOf, isWaitedFor } from "./function-facts.js";
import { hasOnlyKnownTargets } from "./known-targets.js";
import { alwaysBlocks, contactsOf, libraryEffectOf } from "./library-calls.js";
import { isReassigned } from "./mutations.js";
import { EVERYTHING, ITEM, type Place, placeOf, type Places, RESULT, stepOf } from "./places.js";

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
  private readonly escapes: Escapes;
  private readonly resolutions = new Map<Call, Effects>();

  constructor(
    private readonly pointsTo: PointsTo,
    private readonly symbolic: SymbolicEvaluator,
    private readonly places: Places,
    private readonly summaryOf: (fn: Fn) => Effects,
  ) {
    this.escapes = new Escapes(places);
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
      if (whole) this.touch(effects, "reads", fn, expr, [EVERYTHING], point);
    }
    for (const { object, name, key, to } of stores)
      if (includes(to)) this.touch(effects, "writes", fn, object, [stepOf(name, key)], to);
    for (const { id, assignment } of assignments)
      if (includes(assignment.to)) this.touchVariable(effects, "writes", fn, id, assignment.to);
    for (const call of fn.calls) if (includes(call.site.to)) this.addCall(effects, call, includes);
    for (const { value, point } of fn.awaits) {
      if (includes(point) && this.isMadeElsewhere(fn, value, includes))
        addEffect(effects, "suspends", spotKey({ module, point }), { spot: { module, point } });
    }
    for (const value of fn.ir.returns) {
      // Whoever awaits the result waits for what is returned, if that is a promise that was stored.
      if ((value.kind !== "variable" && value.kind !== "member") || !includes(value.point)) continue;
      const spot = { module, point: value.point };
      if (this.holdsPromise(fn, value)) addEffect(effects, "suspends", spotKey(spot), { spot });
    }
    return effects;
  }

  /** Nothing, or that a call of the project's functions may also call others. */
  ofResolution(call: Call): Effects {
    return memo(this.resolutions, call, () => {
      const effects = noEffects();
      if (call.apis.length > 0 || !hasOnlyKnownTargets(this.pointsTo, call))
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
    const { locks, suspends, starts } = effects;
    const blocks = edge.to.ir.async || edge.timing !== "now" ? noEffects().blocks : effects.blocks;
    return addEffects(into, { ...noEffects(), locks, suspends, starts, blocks });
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
    if (value?.kind === "member" && value.object.kind === "module" && value.point < 0)
      return this.touch(into, table, fn, value.object, [value.name], point);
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
    for (const arg of site.args) if (arg.kind === "this") this.touch(into, "reads", fn, arg, [EVERYTHING], site.to);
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
    if (library) return this.addLibraryCall(into, call, library, start);
    if (settlesPromise(call)) return;
    const takesUnknown =
      site.args.length > 0 && CALLS_BACK.test(name ?? "") && parts.length === 0 && !isPlainFunction(call);
    if (
      receiver &&
      !takesUnknown &&
      apis.every(({ callee }) => callee.module === "globalThis") &&
      methodEffectOf(name) &&
      (site.use !== "awaited" ||
        PROMISE_METHODS.has(name!) ||
        this.placesAt(fn, receiver, [ITEM], site.to).length === 0)
    ) {
      this.touch(into, "reads", fn, receiver, [ITEM], site.to);
      if (MUTATING_METHODS.has(name)) this.touch(into, "writes", fn, receiver, [ITEM], site.to);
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
    if (effect === "lock") addEffect(into, "locks", key, { spot, call });
    else if (effect === "exits") start("exit");
    else if (effect === "pauses") addEffect(into, "suspends", key, { spot, call });
    else if (effect === "sets-timer") {
      if (call.edges.length === 0) start("callback");
      if (isInExecutor(call.fn)) addEffect(into, "suspends", key, { spot, call });
    } else if (effect === "changes-process") {
      const place = placeOf({ kind: "global", name: "process" }, [ITEM]);
      addEffect(into, "writes", place.key, { spot, place });
    }
  }

  /** Whether an awaited value may be a promise that the code in question did not make itself. */
  private isMadeElsewhere(fn: Fn, value: Expr, includes: (point: number) => boolean): boolean {
    const { ir, calls } = fn.module;
    const made = definitionOf(ir, value);
    if (made.kind === "either")
      return made.options.some((option) => option.kind !== "literal" && option.kind !== "result");
    if (made.kind !== "result") return made.kind !== "literal" && made.kind !== "unknown";
    const call = calls[made.site]!;
    if (call.fn !== fn || (value.kind !== "result" && !includes(call.site.to))) return true;
    if (call.targets.length > 0) return false;
    const passesOn = call.apis.some(({ callee }) => /^Promise\.(all|allSettled|resolve)$/.test(callee.name));
    const inner = passesOn
      ? call.site.args[0]
      : PROMISE_METHODS.has(methodName(call) ?? "")
        ? receiverOf(call)
        : undefined;
    const promises = inner?.kind === "allocation" ? ir.allocations[inner.id]!.items : inner ? [inner] : [];
    return promises.some((promise) => this.isMadeElsewhere(fn, promise, includes));
  }

  /** Whether a variable or a member is ever given a promise that is not awaited first. */
  private holdsPromise({ module, id }: Fn, holder: Extract<Expr, { kind: "variable" | "member" }>): boolean {
    const variable = holder.kind === "variable" ? module.ir.variables[holder.id]! : undefined;
    const values = variable
      ? variable.assignments.flatMap(({ value }) =>
          variable.owner === id && value.kind === "result" ? [] : { module, value },
        )
      : (this.pointsTo.heap.stores.get((holder as Extract<Expr, { kind: "member" }>).name) ?? []).map(
          ({ module: writer, store }) => ({ module: writer, value: store.value }),
        );
    return values.some(({ module: writer, value }) => {
      const call = value.kind === "result" ? writer.calls[value.site] : undefined;
      if (!call || call.site.use === "awaited") return false;
      return (
        PROMISE_METHODS.has(methodName(call) ?? "") ||
        call.targets.some(({ callee }) => callee.ir.async) ||
        call.apis.some(({ callee }) => callee.name.startsWith("Promise"))
      );
    });
  }
}

/** Built-in methods that run their first argument. */
const CALLS_BACK =
  /^(forEach|map|flatMap|filter|find(Last)?(Index)?|some|every|reduce(Right)?|sort|then|catch|finally)$/;

/** Whether a call's first argument is one of the language's own functions, such as `Boolean` or `JSON.parse`. */
function isPlainFunction({ site: { args } }: Call): boolean {
  const root = args[0]?.kind === "member" ? args[0].object : args[0];
  return root?.kind === "global" && /^(Boolean|Number|String|JSON|console)$/.test(root.name);
}

function addUnknown(into: Effects, entry: Unknown & { readonly spot: Spot }): void {
  const { place, spot } = entry;
  // All the calls on one parameter stand or fall together.
  const onParameter = place?.root.kind === "parameter" && place.root.index >= 0;
  const method =
    onParameter && place.path.at(-1) === RESULT ? place.path.slice(0, -2).filter((step) => step !== RESULT) : undefined;
  const waits = entry.call?.site.use === "awaited" ? "await " : "";
  const key = method ? waits + placeOf(place!.root, method).key : spotKey(spot);
  addEffect(
    into,
    "unknown",
    key,
    onParameter || place?.root.kind === "variable" ? entry : { ...entry, place: undefined },
  );
}

/** Whether nothing can change a place, as far as its root alone tells. */
function isFixed({ root, path }: Place): boolean {
  if (root.kind !== "variable" || isReassigned(root)) return false;
  const { ir, calls } = root.module;
  return (
    path.length === 0 ||
    ir.variables[root.id]!.assignments.every(({ value }) => {
      const maker = value.kind === "result" ? calls[value.site]!.apis[0]?.callee : undefined;
      return (
        /^(literal|concat|operation|function)$/.test(value.kind) || maker?.module === "path" || maker?.module === "url"
      );
    })
  );
}

function isMadeWithin({ module }: Fn, expr: Expr, includes: (point: number) => boolean): boolean {
  let made = definitionOf(module.ir, expr);
  while (made.kind === "member") made = definitionOf(module.ir, made.object);
  const maker = made.kind === "result" ? module.calls[made.site]! : undefined;
  return maker !== undefined && maker.fn.id > 0 && maker.apis.length > 0 && includes(maker.site.to);
}

function isExecutor({ incoming }: Fn): boolean {
  return incoming.some(
    ({ call }) => call.site.kind === "new" && call.apis.some(({ callee }) => callee.name === "Promise"),
  );
}

/** A promise that is made by hand around a file call is taken to settle when that call's callback is done. */
function isPromisedAccess(call: Call): boolean {
  return libraryEffectOf(call) === "file" && isExecutor(call.fn);
}

function isInExecutor(fn: Fn): boolean {
  for (let outer: Fn | undefined = fn; outer; outer = outer.parent) if (isExecutor(outer)) return true;
  return false;
}

/** Whether a call is that of the `resolve` or `reject` of `new Promise`. */
function settlesPromise({ fn: { module }, site }: Call): boolean {
  const callee = definitionOf(module.ir, site.callee);
  return callee.kind === "parameter" && isExecutor(module.functions[callee.fn]!);
}
