import { isRemote } from "../../catalog/remote-calls.js";
import { append, memo } from "../maps.js";
import { derived } from "../callgraph/derived.js";
import { type Call, callsWithin, type Fn, methodName, receiverOf } from "../callgraph/model.js";
import { definitionOf } from "../ir/queries.js";
import { calledParameter } from "../callgraph/linking/wrappers.js";
import { type Expr, type Extent, within } from "../ir/module-ir.js";
import { accessOf } from "./file-accesses.js";
import { type Move, movesWithin, outlives, slotAt } from "./moves.js";

/** How much of a value is made from the data: all of it, or the fields listed, which may be none. */
export type Share = "all" | readonly string[];

/** Where the data is to begin with. */
export interface Origin {
  /** Calls that give it, as a result or to a callback. */
  readonly sources?: readonly Call[];
  /** Slots that hold it from the point `since`. */
  readonly state?: ReadonlySet<string>;
  readonly since?: number;
  /** By position, with -1 for `this`. */
  readonly parameters?: ReadonlyMap<number, Share>;
}

const NO_SHARE: Share = [];
const COMPARISON = /^([!=]==?|[<>]=?|!|in|instanceof|typeof)$/;
/** Methods that answer a question about the data, and give none of it. */
const QUESTION = /^(includes|has|some|every|test|startsWith|endsWith|findIndex|indexOf|isArray|equals)$/;
/** Data is not followed down through more helpers than this and up again. */
const DEEPEST_HELPER = 4;
/** A call with more targets is taken to hand back whatever it is given. */
const MOST_TARGETS = 4;

/**
 * Where some data goes within a function and its closures. It does not go into what it merely decides: a branch that
 * is taken, a file that is read, or an answer from the network.
 */
export class Taint {
  /** The variables and fields that come to hold the data. */
  readonly slots: Set<string>;
  private readonly changes = new Map<string, { at: number; share: Share; replaces: boolean }[]>();
  private readonly sources: readonly Call[];
  private readonly parameters: Origin["parameters"];

  constructor(
    readonly fn: Fn,
    { sources = [], state, since = fn.ir.from - 1, parameters }: Origin,
    private readonly depth = 0,
  ) {
    this.sources = sources;
    this.parameters = parameters;
    this.slots = new Set(state);
    for (const slot of this.slots) append(this.changes, slot, { at: since, share: "all", replaces: true });
    const start = sources.reduce((first, { site }) => Math.min(first, site.from), since);
    for (const move of movesWithin(fn)) {
      const { at, slot, replaces } = move;
      const share = at < start ? NO_SHARE : this.movedBy(move);
      if (share.length > 0) this.slots.add(slot);
      if (share.length > 0 || (replaces && at > since && this.slots.has(slot)))
        append(this.changes, slot, { at, share, replaces });
    }
  }

  /** Whether the code in `extent` uses the data. */
  reaches(extent: Extent): boolean {
    if (this.sources.some(({ site }) => within(site.to, extent))) return true;
    if (this.slots.size === 0) return false;
    for (let point = extent.from; point <= extent.to; point++) if (this.heldAt(point).length > 0) return true;
    return false;
  }

  /** Whether the value of `expr`, or a field of it, is made from the data. */
  carries(expr: Expr): boolean {
    return this.shareOf(expr).length > 0;
  }

  shareOf(expr: Expr): Share {
    const { ir, calls } = this.fn.module;
    const any = (parts: readonly Expr[]): Share => allIf(parts.some((part) => this.carries(part)));
    switch (expr.kind) {
      case "variable":
        return this.heldAt(expr.point);
      case "parameter":
        return (expr.fn === this.fn.id && this.parameters?.get(expr.index)) || NO_SHARE;
      case "this":
        return this.parameters?.get(-1) ?? NO_SHARE;
      case "member": {
        const whole = this.shareOf(expr.object);
        const isGiven = this.sources.some(({ site }) => site.to === expr.point);
        return isGiven || whole === "all" || whole.includes(expr.name) ? "all" : this.heldAt(expr.point);
      }
      case "item":
        return any([expr.object]);
      case "cast":
        return this.shareOf(expr.value);
      case "result":
        return this.resultOf(calls[expr.site]!);
      case "either":
        return union(expr.options.map((option) => this.shareOf(option)));
      case "concat":
        return any(expr.parts);
      case "operation":
        return COMPARISON.test(expr.operator) ? NO_SHARE : any(expr.operands);
      case "allocation": {
        const { kind, properties, items, parents } = ir.allocations[expr.id]!;
        if (kind === "exports") return NO_SHARE;
        const own = properties.flatMap(([name, value]) => (this.carries(value) ? name : []));
        return union([own, any(items), ...parents.map((parent) => this.shareOf(parent))]);
      }
      default:
        return NO_SHARE;
    }
  }

  /** What the parameters of `callee` get of the data. */
  givenTo(callee: Fn, args: readonly Expr[], receiver: Expr | undefined): Map<number, Share> {
    const { parameters } = callee.ir;
    const given = new Map<number, Share>();
    if (receiver && this.carries(receiver)) given.set(-1, this.shareOf(receiver));
    const rest = parameters.findIndex((parameter) => parameter.rest);
    args.forEach((arg, index) => {
      const share = this.yields(arg) ? "all" : this.shareOf(arg);
      if (share.length === 0) return;
      if (rest >= 0 && index >= rest) given.set(rest, "all");
      given.set(index, given.get(index) ?? share);
      const isSpread = arg.kind === "item" && !arg.key;
      for (let later = index; isSpread && later < parameters.length; later++) given.set(later, "all");
    });
    return given;
  }

  /** What the function hands back: by returning it, or by giving it to a callback or to `resolve`. */
  handedBack(): Share {
    const { module, ir } = this.fn;
    const callsBack =
      callsWithin(this.fn).some(
        (call) => call.site.args.some((arg) => this.carries(arg)) && calledParameter(call)?.path.length === 0,
      ) ||
      this.sources.some(({ site: { args, use } }) => {
        const last = args.at(-1);
        return use === "discarded" && last !== undefined && definitionOf(module.ir, last).kind === "parameter";
      });
    return ir.generator || callsBack ? "all" : union(ir.returns.map((value) => this.shareOf(value)));
  }

  /** The slots that still hold the data once the function has returned. */
  lasting(): Set<string> {
    return new Set([...this.slots].filter((slot) => outlives(slot, this.fn)));
  }

  private movedBy({ values, source, passedTo, field, replaces }: Move): Share {
    if (passedTo && this.sources.includes(passedTo)) return "all";
    if (passedTo && isLookUp(passedTo)) return NO_SHARE;
    const share = union(
      values.map((value) => (value.kind === "unknown" ? allIf(this.reaches(source)) : this.shareOf(value))),
    );
    if (share.length === 0 || (replaces && !passedTo)) return share;
    return field === undefined ? "all" : [field];
  }

  private resultOf(call: Call): Share {
    const { site, targets } = call;
    if (this.sources.includes(call)) return "all";
    if (this.fn.id > 0 && targets.some(({ callee }) => callee.parent === this.fn && this.reaches(callee.ir)))
      return "all";
    if (!this.parameters?.has(-1) && !this.reaches(site)) return NO_SHARE;
    if (isLookUp(call) || QUESTION.test(methodName(call) ?? "")) return NO_SHARE;
    if (this.carries(receiverOf(call) ?? site.callee)) return "all";
    const isPlain =
      site.kind === "call" && targets.length > 0 && targets.length <= MOST_TARGETS && !calledParameter(call);
    if (!isPlain) return allIf(site.args.some((arg) => this.carries(arg) || this.yields(arg)));
    if (site.args.some((arg) => this.yields(arg))) return "all";
    const shares = (this.depth < DEEPEST_HELPER ? targets : []).map(({ callee, args }) => {
      const parameters = this.givenTo(callee, args, undefined);
      const find = (): Share => new Taint(callee, { parameters }, this.depth + 1).handedBack();
      return parameters.size > 0
        ? memo(summaries(callee), JSON.stringify([this.depth, ...parameters]), find)
        : NO_SHARE;
    });
    return union(shares);
  }

  /** Whether an argument is a callback that uses the data. */
  private yields(arg: Expr): boolean {
    const { ir } = this.fn.module;
    const value = definitionOf(ir, arg);
    return value.kind === "function" && value.id > this.fn.id && this.reaches(ir.functions[value.id]!);
  }

  private heldAt(point: number): Share {
    const { module } = this.fn;
    const slot = this.slots.size > 0 ? slotAt(module, point) : undefined;
    const changes = slot === undefined ? undefined : this.changes.get(slot);
    const { regions, regionAt } = module.ir;
    let held = NO_SHARE;
    // All the changes count, back to one that replaces the value on every path to here.
    for (let index = (changes?.length ?? 0) - 1; index >= 0 && held !== "all"; index--) {
      const { at, share, replaces } = changes![index]!;
      if (at >= point) continue;
      held = union([held, share]);
      const region = regions[regionAt[at] ?? -1];
      if (replaces && region && within(point, region)) break;
    }
    return held;
  }
}

/** What a function hands back of its parameters, by those and the depth at which it was asked. */
const summaries = derived<Fn, Map<string, Share>>(() => new Map());

function allIf(holds: boolean): Share {
  return holds ? "all" : NO_SHARE;
}

function union(shares: readonly Share[]): Share {
  return shares.includes("all") ? "all" : [...new Set(shares.flat())];
}

/** Whether a call's arguments only say what to fetch, from the network or from a file. */
function isLookUp(call: Call): boolean {
  return call.apis.some(({ callee }) => isRemote(callee)) || accessOf(call) !== undefined;
}

/** The fields and outer variables that a function, or a closure in it, changes. */
export function stateChangedBy(fn: Fn): string[] {
  return movesWithin(fn).flatMap(({ slot }) => (outlives(slot, fn) ? slot : []));
}
