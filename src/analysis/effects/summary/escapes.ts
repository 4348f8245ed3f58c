import { methodEffectOf } from "../../../catalog/call-effects.js";
import { MUTATING_METHODS } from "../../../catalog/plain-calls.js";
import { type Call, type Fn, functionAt, methodName, receiverOf, regionsAround } from "../../callgraph/model.js";
import type { Expr } from "../../ir/module-ir.js";
import { memo } from "../../maps.js";
import { factsOf, isWaitedFor, mentionsOf } from "./function-facts.js";
import { libraryEffectOf } from "./library-calls.js";
import { ITEM } from "./place.js";
import type { Places } from "./places.js";

/** How many helpers deep an argument is followed before it is taken to be kept. */
const DEEPEST_HELPER = 3;

/** From which point on other code can reach what a function's own variables hold. */
export class Escapes {
  private readonly byDepth = Array.from({ length: DEEPEST_HELPER + 1 }, () => new Map<Fn, Map<number, number>>());
  private readonly captures = new Map<Fn, Map<number, number>>();

  constructor(private readonly places: Places) {}

  /** Whether the variable's object has escaped by `point`. */
  hasEscaped(fn: Fn, variable: number, point: number): boolean {
    return this.isCaptured(fn, variable, point) || (this.handedOut(fn, 0).get(variable) ?? Infinity) < point;
  }

  /** Whether a closure that can run apart from `fn` uses the variable itself, and exists by `point`. */
  isCaptured(fn: Fn, variable: number, point: number): boolean {
    const from = memo(
      memo(this.captures, fn, () => new Map<number, number>()),
      variable,
      () => {
        const { module } = fn;
        const assigned = module.ir.variables[variable]!.assignments.map(({ to }) => to);
        const users = [...(mentionsOf(module).get(variable) ?? []), ...assigned].map((at) => functionAt(module, at));
        return users.reduce((first, user) => Math.min(first, lingersFrom(fn, user)), Infinity);
      },
    );
    return from < point;
  }

  private handedOut(fn: Fn, depth: number): Map<number, number> {
    return memo(this.byDepth[depth]!, fn, () => {
      const found = new Map<number, number>();
      const { ir } = fn.module;
      const note = (expr: Expr, point: number): void => {
        const pending = [expr];
        const seen = new Set<number>();
        for (const part of pending) {
          if (part.kind === "variable" && !seen.has(part.id) && ir.variables[part.id]!.owner === fn.id) {
            seen.add(part.id);
            const { assignments } = ir.variables[part.id]!;
            const from = startOfRound(fn, point, assignments[0]?.to ?? -1);
            found.set(part.id, Math.min(found.get(part.id) ?? Infinity, from));
            for (const { value } of assignments) pending.push(value);
          } else if (part.kind === "member" || part.kind === "item") pending.push(part.object);
          else if (part.kind === "cast") pending.push(part.value);
          else if (part.kind === "either") for (const option of part.options) pending.push(option);
          else if (part.kind === "allocation" && part.id > 0) {
            const { properties, items } = ir.allocations[part.id]!;
            for (const value of [...properties.map(([, held]) => held), ...items]) pending.push(value);
          }
        }
      };
      const { stores, assignments } = factsOf(fn);
      for (const { object, value, to } of stores) if (!this.isOwn(fn, object)) note(value, to);
      for (const { id, assignment } of assignments)
        if (ir.variables[id]!.owner !== fn.id) note(assignment.value, assignment.to);
      for (const call of fn.calls)
        call.site.args.forEach((arg, index) => this.keeps(call, index, depth) && note(arg, call.site.to));
      return found;
    });
  }

  private isOwn(fn: Fn, object: Expr): boolean {
    return this.places.below(fn, object, [ITEM]).length === 0;
  }

  private keeps(call: Call, index: number, depth: number): boolean {
    const { kind } = call.site.args[index]!;
    if (kind === "literal" || kind === "concat" || kind === "operation" || kind === "function") return false;
    if (call.targets.length > 0) {
      return call.targets.some(({ callee }) => {
        if (depth === DEEPEST_HELPER || (callee.ir.async && !isWaitedFor(call))) return true;
        const { variables } = callee.module.ir;
        const { name } = callee.ir.parameters[index] ?? {};
        const isIt = (id: number): boolean => !name || variables[id]!.name === name;
        const captured = factsOf(callee).reads.flatMap(({ expr }) =>
          expr.kind === "variable" && this.isCaptured(callee, expr.id, Infinity) ? expr.id : [],
        );
        return [...this.handedOut(callee, depth + 1).keys(), ...captured].some(isIt) || hasClosure(callee);
      });
    }
    const name = methodName(call);
    if (MUTATING_METHODS.has(name)) return !this.isOwn(call.fn, receiverOf(call)!);
    const library = libraryEffectOf(call);
    return library === "sets-timer" || (!library && (call.apis.length > 0 || !methodEffectOf(name)));
  }
}

/** Whether a function makes a closure that can outlive its call. */
function hasClosure(fn: Fn): boolean {
  const next = fn.module.functions[fn.id + 1];
  return next?.parent === fn && lingersFrom(fn, next) < Infinity;
}

/** From which point of `owner` a closure in it can run while `owner` waits. Never, if it only runs inside a call. */
function lingersFrom(owner: Fn, closure: Fn): number {
  let from = Infinity;
  for (let fn: Fn | undefined = closure; fn && fn !== owner; fn = fn.parent) {
    const { async, generator, name } = fn.ir;
    const runsInside =
      fn.incoming.length > 0 &&
      !generator &&
      fn.incoming.every(({ call, timing, iterates }) => {
        const isWithin =
          call.fn.module === owner.module && call.site.to >= owner.ir.from && call.site.to <= owner.ir.to;
        const isSerial = isWaitedFor(call) && call.site.use !== "value" && !iterates;
        if (libraryEffectOf(call) === "lock" || /^(then|catch|finally)$/.test(methodName(call) ?? ""))
          return isWaitedFor(call);
        return isWithin && timing === "now" && (!async || isSerial);
      });
    // One with a name may be hoisted.
    if (!runsInside) from = name ? -1 : startOfRound(owner, fn.ir.from - 1, -1);
    else if (from < Infinity && name) from = -1;
  }
  return from;
}

/** `point`, or the start of the outermost loop around it that began after `declared`, since its next round follows. */
function startOfRound({ module, id }: Fn, point: number, declared: number): number {
  const loops = regionsAround(module.ir, point).filter(
    ({ kind, fn, from }) => kind === "loop" && fn === id && from > declared,
  );
  return loops.at(-1)?.from ?? point;
}
