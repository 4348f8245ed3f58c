import { sameInvocation } from "../../../analysis/callgraph/closures.js";
import { type Fn, functionsWithin } from "../../../analysis/callgraph/model.js";
import { memo } from "../../../analysis/maps.js";
import type { SymbolicEvaluator } from "../../../analysis/paths/symbolic-evaluator.js";
import { contains, hasTrait, type SymbolicValue } from "../../../analysis/paths/symbolic-value.js";

/** Tells the made-up names that one invocation has to itself from those that an object or a closure keeps for many. */
export class PrivateNames {
  private readonly captured = new Map<Fn, SymbolicValue[]>();

  constructor(private readonly symbolic: SymbolicEvaluator) {}

  /** Whether a path of `fn` is another in each of its invocations. */
  isPrivate(fn: Fn, path: SymbolicValue): boolean {
    if (!hasTrait(path, "unique")) return false;
    if (path.kind === "apply" && path.trait === "unique")
      return !path.isKept && !this.capturedFrom(fn).some((value) => contains(value, ({ key }) => key === path.key));
    const madeUp = path.parts.filter((part) => hasTrait(part, "unique"));
    const isPrivate = (part: SymbolicValue): boolean => this.isPrivate(fn, part);
    return path.kind === "either" ? madeUp.every(isPrivate) : madeUp.some(isPrivate);
  }

  /** What a function's variables hold that its closures use after it has ended. */
  private capturedFrom(fn: Fn): SymbolicValue[] {
    return memo(this.captured, fn, () => {
      const { module } = fn;
      const { mentionAt, variables } = module.ir;
      const lasting = fn.id > 0 ? functionsWithin(fn).filter((inner) => !sameInvocation(inner, fn)) : [];
      return [...new Set(lasting.flatMap(({ ir }) => [...mentionAt.subarray(ir.from, ir.to + 1)]))]
        .flatMap((id) => (variables[id]?.owner === fn.id ? variables[id].assignments : []))
        .map(({ value }) => this.symbolic.of(module, value));
    });
  }
}
