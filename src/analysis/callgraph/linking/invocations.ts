import { type Expr, memberOf } from "../../ir/module-ir.js";
import type { PointsTo } from "../../points-to/points-to.js";
import { guardAround } from "../contexts/guards.js";
import { Stage } from "../../incremental/stage.js";
import { compareText, memo, NONE } from "../../maps.js";
import {
  type Call,
  compareCalls,
  type Edge,
  encloses,
  type Fn,
  type Invocation,
  isAsyncCode,
  type Module,
  type Passing,
} from "../model.js";
import { type CallNode, type FnNode, jobsIn, STAGES } from "./nodes.js";
import { parameterPathOf, type ParameterPath } from "../../ir/queries.js";
import { calledParameter, forwardedParameters, isGivenToAnother } from "./wrappers.js";

/** Bounds the work on objects that are handed through many layers. */
const LONGEST_PATH = 3;
const MOST_INVOCATIONS = 64;
/** Past this many hand-overs, a function is charged with every callback that it may be given. */
const MOST_HAND_OVERS = 32;
/** An argument that may be any of more functions than this is a mixture that tells nothing. */
const MOST_CALLBACKS = 64;

/** What one call adds. */
interface Outcome {
  readonly offers: [owner: Fn, invocation: Invocation][];
  readonly edges: Edge[];
  cut?: string;
}

const NO_OUTCOME: Outcome = { offers: [], edges: [] };

/**
 * Moves the effects of callbacks from the function that runs them to the call that passes them, so that
 * `each(items, slow)` does not make `each(items, quick)` slow. Overridden methods are treated likewise, with `this` as
 * the parameter.
 */
export class Invocations {
  readonly stage: Stage<CallNode>;
  /** The modules in which a call has gained or lost edges since this was last cleared. */
  readonly touched = new Set<Module>();
  /** For each function, the invocations that the calls within it have found. */
  private readonly offers = new Map<Fn, Map<Call, Invocation[]>>();
  private readonly unmerged = new Set<Fn>();
  private outcome: Outcome = { offers: [], edges: [] };
  /** Those that the call in hand registers, once they are asked for. */
  private handlers: ReadonlySet<Fn> | undefined;

  constructor(private readonly pointsTo: PointsTo) {
    this.stage = new Stage(
      STAGES.invocations,
      pointsTo.isEditable,
      (call) => this.visit(call),
      jobsIn("invocationsJob"),
    );
  }

  /**
   * Visits `calls`, and then those that are due, until nothing changes. An invocation depends only on those that are
   * passed on fewer times, so there is one such state.
   */
  settle(calls: Iterable<CallNode>): void {
    this.stage.run(calls);
    do {
      for (const fn of this.unmerged) this.merge(fn as FnNode);
      this.unmerged.clear();
      this.stage.runPending();
    } while (this.unmerged.size > 0);
  }

  /** Takes out what a call has added. */
  remove(call: CallNode): void {
    this.stage.forget(call);
    this.publish(call, NO_OUTCOME);
  }

  private visit(call: CallNode): void {
    const { direct, site } = call;
    this.handlers = undefined;
    const before = this.stage.remembers ? direct.map(chargeOf) : NONE;
    for (const edge of direct) {
      edge.blocks = edge.timing === "now";
      edge.carries = true;
    }
    const called = site.kind === "call" ? calledParameter(call) : undefined;
    if (called) this.seed(call, called);
    // `promise.then(work)` and `items.forEach(work)` run a parameter too.
    if (direct.some(isLibraryCallback)) this.seedPassed(call);
    for (const edge of direct) {
      if (edge.kind === "call") for (const invocation of edge.to.invocations) this.atCaller({ edge, invocation });
    }
    before.forEach((charge, index) => {
      if (charge === chargeOf(direct[index]!)) return;
      call.recharge(direct[index]!);
      this.touched.add(call.fn.module);
    });
    const { outcome } = this;
    this.publish(call, outcome);
    if (outcome.cut || outcome.edges.length + outcome.offers.length > 0) this.outcome = { offers: [], edges: [] };
  }

  private publish(call: CallNode, { offers, edges, cut }: Outcome): void {
    if (cut !== call.cut || edges.length + call.passed.length > 0) this.touched.add(call.fn.module);
    call.cut = cut;
    for (const edge of call.passed) (edge.to as FnNode).removeEdge(edge);
    call.setPassed(edges.length > 0 ? edges : NONE);
    for (const edge of edges) (edge.to as FnNode).addEdge(edge);
    for (const owner of call.offered) {
      this.offers.get(owner)?.delete(call);
      this.unmerged.add(owner);
    }
    call.offered = offers.length > 0 ? offers.map(([owner]) => owner) : NONE;
    for (const [owner, invocation] of offers) {
      const byCall = memo(this.offers, owner, () => new Map<Call, Invocation[]>());
      memo(byCall, call, () => []).push(invocation);
      this.unmerged.add(owner);
    }
  }

  /** Keeps the most direct invocation of each sort, and the very objects that it had where nothing has changed. */
  private merge(fn: FnNode): void {
    const byCall = this.offers.get(fn) ?? new Map<Call, Invocation[]>();
    if (byCall.size === 0) this.offers.delete(fn);
    const before = fn.invocations;
    const kept: Invocation[] = [];
    for (const offer of [...byCall.values()].flat().sort(compareInvocations)) {
      if (kept.length === MOST_INVOCATIONS) break;
      if (kept.some((other) => isSameSort(other, offer))) continue;
      const isSame = (old: Invocation): boolean =>
        isSameSort(old, offer) &&
        old.call === offer.call &&
        old.next?.edge === offer.next?.edge &&
        old.next?.invocation === offer.next?.invocation;
      kept.push(before.find(isSame) ?? offer);
    }
    if (kept.length === before.length && kept.every((invocation, index) => invocation === before[index])) return;
    fn.invocations = kept;
    const { pending } = this.stage;
    for (const { kind, call } of fn.incoming) if (kind === "call") pending.add(call as CallNode);
    if (Math.max(kept.length, before.length) === MOST_INVOCATIONS)
      for (const call of byCall.keys()) pending.add(call as CallNode);
  }

  private seed(call: Call, called: ParameterPath): void {
    const direct = called.path.length === 0 && called.index >= 0;
    if (!direct && call.targets.length <= (called.index < 0 ? 1 : 0)) return;
    const owner = call.fn.module.functions[called.fn]!;
    const wrapped = forwardedParameters(owner).wrapped.has(call);
    if (!wrapped && (outlives(owner, call) || !hasOnlyCallers(owner))) return;
    const immediate = runsAtOnce(owner, call);
    const { index, path } = called;
    if (!wrapped && !((direct || immediate) && this.offer(owner, { index, path, call, depth: 0, immediate }))) return;
    for (const edge of call.edges) {
      if (edge.kind !== "call") continue;
      if (immediate || wrapped) edge.blocks = false;
      if (direct) edge.carries = false;
    }
  }

  private seedPassed(call: Call): void {
    for (const arg of call.site.args) {
      const passed = parameterPathOf(call.fn.module.ir, arg);
      if (!passed || passed.index < 0 || passed.path.length > 0) continue;
      const functions = this.pointsTo.functionsOf(call.fn.module, arg);
      const edges = call.edges.filter((edge) => isLibraryCallback(edge) && functions.includes(edge.to));
      const owner = call.fn.module.functions[passed.fn]!;
      const immediate = edges[0]?.timing === "now" && runsAtOnce(owner, call);
      if (
        edges.length === 0 ||
        outlives(owner, call) ||
        !hasOnlyCallers(owner) ||
        !this.offer(owner, { index: passed.index, path: NONE, call, depth: 0, immediate })
      )
        continue;
      for (const edge of edges) Object.assign(edge, { carries: false, blocks: edge.blocks && !immediate });
    }
  }

  /** Tells whether the callers of `fn` are charged with it. If not, `fn` itself is. */
  private offer(fn: Fn, invocation: Invocation): boolean {
    if (invocation.path.length > LONGEST_PATH || invocation.depth > MOST_HAND_OVERS) return false;
    this.outcome.offers.push([fn, invocation]);
    return fn.invocations.length < MOST_INVOCATIONS || fn.invocations.some((other) => isSameSort(other, invocation));
  }

  private atCaller(through: Passing): void {
    const { outcome } = this;
    const { edge, invocation } = through;
    const { call } = edge;
    const { module } = call.fn;
    const arg = invocation.index < 0 ? edge.receiver : edge.args[invocation.index];
    const direct = invocation.path.length === 0;
    const own = arg && parameterPathOf(module.ir, arg);
    let passedOn = false;
    if (own && (own.index >= 0 || !direct)) {
      const owner = module.functions[own.fn]!;
      const path = [...own.path, ...invocation.path];
      const immediate = invocation.immediate && runsAtOnce(owner, call);
      passedOn =
        (immediate || path.length === 0) &&
        !outlives(owner, call) &&
        hasOnlyCallers(owner) &&
        this.offer(owner, { index: own.index, path, call, next: through, depth: invocation.depth + 1, immediate });
      if (passedOn && (immediate || !invocation.immediate)) return;
    }
    const value = arg && invocation.path.reduce<Expr>(memberOf, arg);
    let functions = value ? this.pointsTo.functionsOf(module, value) : [];
    if (arg && functions.length > 1) functions = functions.filter((fn) => !isGivenToAnother(module, arg, fn));
    if (functions.length === 0) functions = this.otherwise(edge.to, invocation, arg !== undefined);
    const isChosenHere = direct && !own && outcome.edges.length < 4 * MOST_CALLBACKS;
    if (!isChosenHere && (functions.length > MOST_CALLBACKS || outcome.edges.length > 4 * MOST_CALLBACKS)) {
      outcome.cut = `what it is handed may be any of more than ${MOST_CALLBACKS} functions`;
      return;
    }
    const handlers = functions.length > 0 ? (this.handlers ??= handlersOf(call)) : undefined;
    for (const to of functions) {
      if (handlers!.has(to)) continue;
      const timing = invocation.immediate ? "now" : "later";
      const carries = direct && !passedOn;
      outcome.edges.push({
        call,
        to,
        kind: "callback",
        timing,
        args: NONE,
        through,
        blocks: invocation.immediate,
        carries,
      });
    }
  }

  /** What runs when the argument tells nothing: the parameter's default, or whatever its type allows. */
  private otherwise(fn: Fn, { index, path }: Invocation, given: boolean): Fn[] {
    const { module, ir, id } = fn;
    const fallback = (): Expr | undefined => {
      const name = ir.parameters[index]?.name;
      const initial = module.ir.variables.find((v) => v.owner === id && v.name === name)?.assignments[0]?.value;
      return initial?.kind === "either" ? initial.options[1] : undefined;
    };
    const typed = path.length > 0 ? ir.parameters[index]?.type : undefined;
    const source: Expr | undefined = index < 0 ? { kind: "this", fn: id } : given ? typed : fallback();
    return source ? this.pointsTo.functionsOf(module, path.reduce<Expr>(memberOf, source)) : [];
  }
}

function handlersOf({ edges }: Call): Set<Fn> {
  return new Set(edges.flatMap(({ to, timing }) => (timing === "handler" ? [to] : [])));
}

function chargeOf({ blocks, carries }: Edge): number {
  return Number(blocks) + 2 * Number(carries);
}

function isSameSort(a: Invocation, b: Invocation): boolean {
  return a.index === b.index && a.immediate === b.immediate && isSamePath(a.path, b.path);
}

function isSamePath(a: readonly string[], b: readonly string[]): boolean {
  if (a.length !== b.length) return false;
  for (let step = 0; step < a.length; step++) if (a[step] !== b[step]) return false;
  return true;
}

/** Offers of one call that tie keep the order of its edges. */
function compareInvocations(a: Invocation, b: Invocation): number {
  return a.depth - b.depth || compareCalls(a.call, b.call) || compareText(a.path.join(), b.path.join());
}

/** A callback's own arguments come from no call that could be charged for them. */
function hasOnlyCallers({ incoming }: Fn): boolean {
  return incoming.some(({ kind }) => kind === "call") && !incoming.some(({ iterates }) => iterates);
}

function isLibraryCallback(edge: Edge): boolean {
  return edge.kind === "callback" && !edge.through && edge.timing !== "handler" && edge.timing !== "exit";
}

/**
 * Whether `call` is in a closure of `owner` that is kept for later use, such as a handler or a method of the result.
 * A function that it calls was injected: it runs for whoever calls the closure, and not for whoever passed it.
 */
function outlives(owner: Fn, call: Call): boolean {
  for (let fn = call.fn; fn !== owner && fn.parent; fn = fn.parent) {
    const { id, parent, incoming, role } = fn;
    const isArgument = parent.calls.some(({ site }) =>
      site.args.some((arg) => arg.kind === "function" && arg.id === id),
    );
    if (role?.timing === "handler") return true;
    if (isArgument) continue;
    if (incoming.length === 0 || incoming.some((edge) => edge.kind === "call" && !encloses(owner, edge.call.fn)))
      return true;
    if (incoming.every((edge) => edge.call.fn.role?.timing === "handler")) return true;
  }
  return false;
}

/** Whether `call`, in `owner` or in a callback written in it, happens before `owner` returns and outside async code. */
function runsAtOnce(owner: Fn, call: Call): boolean {
  if (isAsyncCode(owner) || guardAround(call)?.once) return false;
  for (let fn: Fn | undefined = call.fn; fn !== owner; fn = fn.parent) {
    if (!fn?.parent || isAsyncCode(fn)) return false;
    const { id, parent } = fn;
    const runByParent =
      fn.incoming.some((edge) => edge.timing === "now" && edge.call.fn === parent) ||
      parent.calls.some(
        ({ site, targets }) =>
          targets.some(({ callee }) => !isAsyncCode(callee)) &&
          site.args.some((arg) => arg.kind === "function" && arg.id === id),
      );
    if (!runByParent) return false;
  }
  return true;
}
