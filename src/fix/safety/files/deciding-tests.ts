import { methodEffectOf } from "../../../catalog/call-effects.js";
import { MUTATING_METHODS } from "../../../catalog/plain-calls.js";
import { type Call, type Fn, methodName, regionsAround } from "../../../analysis/callgraph/model.js";
import { factsOf } from "../../../analysis/effects/summary/function-facts.js";
import { libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import { type Expr, type Extent, type ModuleIR, within } from "../../../analysis/ir/module-ir.js";
import { definitionOf } from "../../../analysis/ir/queries.js";

const DEEPEST = 6;

/**
 * Whether an item that fails a test goes no further, as against being labelled by it or let in another way. `picks`
 * tells the tests that are as good as this one.
 */
export function decides(test: Call, picks: (test: Call) => boolean): boolean {
  const { fn, site } = test;
  const { ir, calls } = fn.module;
  const tests = calls.filter((call) => call.fn === fn && (call === test || picks(call)));
  /** Whether a test has passed when `expr` has this outcome. */
  const proves = (expr: Expr | undefined, outcome: boolean, depth = 0): boolean => {
    if (!expr || depth > DEEPEST) return false;
    const value = (expr.kind === "variable" && ir.variables[expr.id]!.test) || definitionOf(ir, expr);
    const inner = (part: Expr, wanted = outcome): boolean => proves(part, wanted, depth + 1);
    if (value.kind === "result") return outcome && tests.some((one) => within(one.site.to, ir.sites[value.site]!));
    if (value.kind === "member") return inner(value.object);
    if (value.kind === "either") return value.options.every((option) => inner(option));
    if (value.kind !== "operation") return false;
    const { operator, operands } = value;
    if (operator === "!") return inner(operands[0]!, !outcome);
    if (operator === "&&" || operator === "||")
      return operands[(operator === "&&") === outcome ? "some" : "every"]((operand) => inner(operand));
    const isMissing = operands.some((operand) => operand.kind === "literal" && !operand.value);
    const holds = operator.startsWith("!") === isMissing ? outcome : !outcome;
    return /^([!=]==?|case)$/.test(operator) && operands.some((operand) => inner(operand, holds));
  };
  const passed = fn.regions.filter((region) => proves(region.test, true));
  const hasPassed = (point: number): boolean => passed.some((region) => within(point, region));
  const lets = (value: Expr): boolean =>
    !isNothing(ir, value) && !proves(value, true) && !hasPassed(pointOf(ir, value));
  const results = fn.ir.returns.flatMap((value) => (value.kind === "either" ? value.options : value)).filter(lets);
  // A literal does not show where it stands, so one is taken for what the items that pass give.
  const endsWithIt = passed.some(({ kind, leaves }) => kind === "rest" || leaves);
  const givesOnlyPassed = results.length <= (endsWithIt ? 1 : 0) && results.every((value) => pointOf(ir, value) < 0);
  if (fn.incoming.some(({ call }) => /^(filter|find|some)$/.test(methodName(call) ?? ""))) return givesOnlyPassed;
  const loop = regionsAround(ir, site.to).find(({ kind }) => kind === "loop");
  if (passed.length === 0 || (!loop && !givesOnlyPassed)) return false;
  return actionsIn(fn, loop ?? fn.ir).every(hasPassed);
}

/** The points at which some code does more than compute. */
function actionsIn(fn: Fn, extent: Extent): number[] {
  const computes = (call: Call): boolean =>
    call.targets.length === 0 &&
    !MUTATING_METHODS.has(methodName(call)) &&
    (libraryEffectOf(call) ?? methodEffectOf(methodName(call)) ?? "file") !== "file";
  const { stores, assignments } = factsOf(fn);
  return [
    ...fn.calls.filter((call) => !computes(call)).map(({ site }) => site),
    ...stores,
    ...assignments.flatMap(({ assignment }) => (assignment.initial ? [] : assignment)),
  ].flatMap(({ to }) => (within(to, extent) ? to : []));
}

/** A falsy literal, an empty list, or the declared type of a result. */
function isNothing(ir: ModuleIR, value: Expr): boolean {
  if (value.kind === "cast") return value.value.kind === "unknown" || isNothing(ir, value.value);
  const list = value.kind === "allocation" ? ir.allocations[value.id]! : undefined;
  return value.kind === "literal"
    ? !value.value
    : list?.kind === "list" && list.items.length + list.parents.length === 0;
}

/** A point within an expression, or -1. */
function pointOf(ir: ModuleIR, expr: Expr): number {
  if (expr.kind === "result") return ir.sites[expr.site]!.to;
  if ("point" in expr) return expr.point;
  const parts = expr.kind === "operation" ? expr.operands : expr.kind === "cast" ? [expr.value] : [];
  return Math.max(-1, ...parts.map((part) => pointOf(ir, part)));
}
