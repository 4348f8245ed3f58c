import { isDispatch } from "../callgraph/dispatch.js";
import { isFactory } from "../callgraph/closures.js";
import { memo } from "../maps.js";
import { type Edge, encloses, type Fn, type Module } from "../callgraph/model.js";
import { definitionOf, isSpreadUpTo } from "../ir/queries.js";
import type { Expr } from "../ir/module-ir.js";
import {
  ABSENT,
  apply,
  asKept,
  captured,
  either,
  made,
  rewrite,
  rewriteOpen,
  SELF,
  type SymbolicValue,
} from "./symbolic-value.js";

/** How many constructors and callers are followed to learn what an object was made with. */
const MOST_HOPS = 6;
const MOST_CALLERS = 4;

/** Moves terms from one function's point of view to another's. */
export class CallFrames {
  private readonly lifted = new Map<Edge, Map<SymbolicValue, SymbolicValue>>();
  private readonly settled = new Map<SymbolicValue, SymbolicValue>();

  /** What is worked out in the middle of an `evaluation` may rest on a cut cycle, and is not kept. */
  constructor(
    private readonly symbolicOf: (module: Module, expr: Expr) => SymbolicValue,
    private readonly evaluation: { readonly isIdle: boolean },
  ) {}

  /** A term of `edge.to` as the caller sees it. */
  lift(term: SymbolicValue, edge: Edge): SymbolicValue {
    if (!term.open) return term;
    // A dispatcher's arguments are those of all its targets at once, which says nothing about one of them.
    if (isDispatch(edge)) return this.settle(term);
    const { fn, site } = edge.call;
    const argument = (index: number): SymbolicValue => {
      const arg = edge.args[index];
      // From a spread on, no argument has a known position.
      if (arg?.kind === "unknown" || isSpreadUpTo(edge.args, index))
        return apply(`?${fn.index}@${site.to}.${index}`, "…", [], "opaque");
      if (arg) return this.symbolicOf(fn.module, arg);
      return edge.kind === "call"
        ? ABSENT
        : apply(`given${edge.to.index}.${index}`, nameOf(edge.to, index), [], "chosen");
    };
    const lift = (): SymbolicValue => this.substitute(term, edge.to, argument, () => this.receiverOf(edge));
    if (!this.evaluation.isIdle) return lift();
    const known = memo(this.lifted, edge, () => new Map<SymbolicValue, SymbolicValue>());
    return memo(known, term, lift);
  }

  /** Replaces the parameters and the object of `fn`. */
  substitute(
    term: SymbolicValue,
    fn: Fn | undefined,
    argument: (index: number) => SymbolicValue,
    object: () => SymbolicValue,
  ): SymbolicValue {
    return rewriteOpen(term, (node) => {
      if (node.kind === "self") return object();
      if (node.kind === "parameter") return node.fn === fn ? argument(node.index) : node;
      if (node.kind !== "captured") return node;
      return this.givenTo(node.fn, node.index, node.parts[0]!) ?? (node.fn === fn ? argument(node.index) : node);
    });
  }

  /**
   * The term as the whole program sees it. What an unknown object was made with is taken from the places that make
   * such objects, and the parameters that are left all become one wildcard.
   */
  settle(term: SymbolicValue, hops = 0): SymbolicValue {
    if (!term.open) return term;
    const settle = (): SymbolicValue =>
      rewrite(term, (node) => {
        if (node.kind === "parameter" || (node.kind === "field" && node.parts[0] === WILDCARD)) return WILDCARD;
        if (node.kind === "self") return ANY_OBJECT;
        if (node.kind !== "captured") return node;
        const { fn, index } = node;
        const unknown = (object: SymbolicValue): SymbolicValue =>
          apply(`kept${fn.index}.${index}`, nameOf(fn, index), [object], "fixed");
        const [maker, second] = fn.incoming.filter((edge) => edge.kind === "call" && !edge.call.fn.module.file.isTest);
        // A plain function makes no object that could tell which of its runs a callback of it belongs to.
        if (second && node.parts[0] !== ANY_OBJECT && !isFactory(fn) && maker!.call.site.kind === "call")
          return WILDCARD;
        // With several makers the object decides, and two unknown objects are only known to be alike if equal.
        if (second) return unknown(node.parts[0]!);
        if (!maker || hops >= MOST_HOPS) return unknown(ANY_OBJECT);
        const arg = maker.args[index];
        const given = arg
          ? this.settle(this.keep(this.symbolicOf(maker.call.fn.module, arg), maker.call.fn), hops + 1)
          : ABSENT;
        return given === WILDCARD ? unknown(ANY_OBJECT) : given;
      });
    return hops === 0 && this.evaluation.isIdle ? memo(this.settled, term, settle) : settle();
  }

  /** The term once it is kept in an object or closure that `owner` made: its parameters are then captured. */
  keep(term: SymbolicValue, owner: Fn): SymbolicValue {
    return rewrite(term, (node) => {
      if (node.kind === "made" && node.local) return made(node.call, node.parts, false);
      if (node.kind === "parameter" && encloses(node.fn, owner)) return captured(node.fn, node.index, SELF);
      const shared = node.kind === "apply" && node.trait === "unique" && owner.id === 0;
      return shared ? apply(node.name, node.label, node.parts, "per-process") : asKept(node);
    });
  }

  /** The term once `writer` has put it somewhere that others read: its parameters are what its callers pass. */
  publish(term: SymbolicValue, writer: Fn, hops = 0): SymbolicValue {
    const passed = rewriteOpen(term, (node) => {
      if (node.kind !== "parameter") return node;
      const callers = node.fn.incoming.filter((edge) => edge.kind === "call" && !edge.call.fn.module.file.isTest);
      if (callers.length === 0 || callers.length > MOST_CALLERS || hops >= 2) {
        return apply(`set${node.fn.index}.${node.index}`, nameOf(node.fn, node.index), [], "fixed");
      }
      return either(callers.map((edge) => this.publish(this.lift(node, edge), edge.call.fn, hops + 1)));
    });
    return this.keep(passed, writer.module.functions[0]!);
  }

  private receiverOf(edge: Edge): SymbolicValue {
    const { call, to } = edge;
    const { module } = call.fn;
    if (edge.kind === "callback") {
      const bound = call.site.args.map((arg) => definitionOf(module.ir, arg)).find((arg) => arg.kind === "result");
      const site = bound && module.ir.sites[bound.site];
      const object = site?.callee.kind === "member" && site.callee.name === "bind" ? site.args[0] : undefined;
      return object ? this.symbolicOf(module, object) : SELF;
    }
    if (call.site.kind === "new")
      return made(
        call,
        edge.args.map((arg) => this.symbolicOf(module, arg)),
        true,
      );
    if (edge.receiver) return this.symbolicOf(module, edge.receiver);
    if (to.parent && encloses(to.parent, call.fn)) return SELF;
    const callee = this.symbolicOf(module, call.site.callee);
    return callee.kind === "field" ? callee.parts[0]! : callee;
  }

  /** What `fn` was given when it made `object`, if that is known, following `super` calls and inner factories. */
  private givenTo(fn: Fn, index: number, object: SymbolicValue, hops = 0): SymbolicValue | undefined {
    if (object.kind === "either") {
      const options = object.parts.map((option) => this.givenTo(fn, index, option, hops));
      return options.every((option) => option !== undefined) ? either(options) : undefined;
    }
    if (object.kind !== "made" || hops > MOST_HOPS) return undefined;
    const maker = object.call.targets[0]?.callee;
    if (maker === fn) return object.parts[index] ?? ABSENT;
    const parent = maker?.calls.find(({ site }) => site.kind === "super");
    if (!maker || !parent) return undefined;
    const given = (position: number): SymbolicValue => object.parts[position] ?? ABSENT;
    const args = parent.site.args.map((arg) =>
      this.substitute(this.symbolicOf(maker.module, arg), maker, given, () => SELF),
    );
    return this.givenTo(fn, index, made(parent, args, object.local), hops + 1);
  }
}

/** Any value that a caller outside the project may pass. */
export const WILDCARD = apply("*", "…", [], "chosen");

/** The object of a method that has no known caller. */
export const ANY_OBJECT = apply("this", "this", [], "fixed");

function nameOf(fn: Fn, index: number): string {
  return fn.ir.parameters[index]?.name || "argument";
}
