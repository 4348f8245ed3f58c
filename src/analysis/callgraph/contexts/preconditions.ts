import { COPIES, type Expr, type Region, type Variable } from "../../ir/module-ir.js";
import { definitionOf, isSpreadUpTo } from "../../ir/queries.js";
import { type Guard, guardOn } from "./guards.js";
import { type Edge, encloses, type Fn, regionsAround } from "../model.js";
import { forwardedParameters } from "../linking/wrappers.js";

/** What a function's arguments must all satisfy for a run of it to get somewhere. Empty when any run may. */
export type Precondition = readonly Requirement[];

/** A test that a parameter, or a member of one, has to pass. */
interface Requirement {
  readonly key: string;
  readonly fn: Fn;
  readonly index: number;
  readonly path: readonly string[];
  readonly test: Test;
}

interface Test {
  readonly name: string;
  readonly passes: (value: unknown) => boolean;
}

/** Preconditions of which one must hold. What cannot be worked out counts as holding. */
type Alternatives = readonly Precondition[];

const ALWAYS: Alternatives = [[]];
const NEVER: Alternatives = [];
/** Past these bounds a condition is weakened, so the code behind it counts as reached. */
const MOST_ALTERNATIVES = 6;
const MOST_REQUIREMENTS = 6;
const DEEPEST = 12;
const LONGEST_PATH = 3;

const TRUTHY: Test = { name: "truthy", passes: Boolean };
const ABSENT: Test = { name: "absent", passes: (value) => value === undefined };
const NULLISH: Test = { name: "nullish", passes: (value) => value === undefined || value === null };
/** A key that is written out is new to a set only once. */
const VARYING: Test = { name: "varying", passes: (value) => typeof value === "object" };

/** Whether every run that satisfies `narrow` satisfies `wide`. */
export function implies(narrow: Precondition, wide: Precondition): boolean {
  return wide.every(({ key }) => narrow.some((other) => other.key === key));
}

/** Tests the conditions of branches against literal and absent arguments, and against caches that stay filled. */
export class Preconditions {
  /** `lasts` tells whether a guard's slot, once filled, stays so for as long as the program serves. */
  constructor(private readonly lasts: (guard: Guard) => boolean) {}

  /** The ways in which a run of `fn` gets to `point`. None if no run does but the first. */
  toReach(fn: Fn, point: number): Alternatives {
    return regionsAround(fn.module.ir, point).reduce(
      (found, region) =>
        region.test ? both(found, new Reading(fn, { region, lasts: this.lasts }).of(region.test, TRUTHY)) : found,
      ALWAYS,
    );
  }

  /** The ways in which a run of the caller takes `edge` with arguments that satisfy `wanted`. */
  across(edge: Edge, wanted: Precondition): Alternatives {
    const { fn, site } = edge.call;
    const passed = wanted.map((requirement) => atCaller(edge, requirement)).reduce(both, ALWAYS);
    return passed.length === 0 ? NEVER : both(passed, this.toReach(fn, site.to));
  }
}

function atCaller({ call, to, kind, args }: Edge, requirement: Requirement): Alternatives {
  const { fn, index, path, test } = requirement;
  // A closure sees the parameters of the functions around it.
  if (fn !== to) return encloses(fn, call.fn) ? [[requirement]] : ALWAYS;
  const isWrapped = call.targets.some(
    ({ callee: { parent } }) => parent && forwardedParameters(parent).wrapped.size > 0,
  );
  if (kind !== "call" || args !== call.site.args || isWrapped || isSpreadUpTo(args, index)) return ALWAYS;
  const arg = args[index];
  if (!arg) return when(test.passes(undefined));
  return new Reading(call.fn).given(arg, test, path, 0);
}

/** The reading of expressions of one function. `branch` is the region whose condition they are part of. */
class Reading {
  constructor(
    private readonly fn: Fn,
    private readonly branch?: { readonly region: Region; readonly lasts: (guard: Guard) => boolean },
  ) {}

  /** For an argument or a property, where an `either` is no default but an operator that the IR has not kept. */
  given(expr: Expr, test: Test, path: readonly string[], depth: number): Alternatives {
    return expr.kind === "either" ? ALWAYS : this.of(expr, test, path, depth + 1);
  }

  /** When the member `path` of `expr` passes `test`. */
  of(expr: Expr, test: Test, path: readonly string[] = [], depth = 0): Alternatives {
    if (depth > DEEPEST || path.length > LONGEST_PATH) return ALWAYS;
    const cached = path.length === 0 ? this.ofCache(expr, test) : undefined;
    if (cached) return cached;
    switch (expr.kind) {
      case "literal":
        if (expr.value === null) return when(test.passes(undefined) || (path.length === 0 && test.passes(null)));
        return when(path.length > 0 || test.passes(expr.value));
      case "function":
        return when(path.length > 0 || test.passes(Function));
      case "allocation":
        return this.ofObject(expr.id, test, path, depth);
      case "parameter": {
        const fn = this.fn.module.functions[expr.fn]!;
        const key = JSON.stringify([expr.fn, expr.index, path, test.name]);
        return fn.ir.parameters[expr.index]?.rest === false ? [[{ key, fn, index: expr.index, path, test }]] : ALWAYS;
      }
      case "member":
        return this.of(expr.object, test, [expr.name, ...path], depth + 1);
      case "cast":
        return this.of(expr.value, test, path, depth + 1);
      case "variable":
        return this.ofVariable(expr, test, path, depth + 1);
      case "either":
        return expr.conditional
          ? ALWAYS
          : this.ofDefault(expr.options[0]!, expr.options[1]!, ABSENT, test, path, depth);
      case "operation":
        return path.length > 0 ? ALWAYS : this.ofOperation(expr.operator, expr.operands, test, depth + 1);
      default:
        return ALWAYS;
    }
  }

  /** A slot that the branch fills is found empty only the first time, or the first time for each key. */
  private ofCache(expr: Expr, test: Test): Alternatives | undefined {
    if (!this.branch || !test.passes(undefined) || test.passes(true) || test.passes({})) return undefined;
    const guard = guardOn(this.fn, this.branch.region, { subject: expr, truthy: false });
    if (!guard || !this.branch.lasts(guard)) return undefined;
    return guard.dedupes ? new Reading(this.fn).given(guard.dedupes, VARYING, [], 0) : NEVER;
  }

  private ofObject(id: number, test: Test, [name, ...rest]: readonly string[], depth: number): Alternatives {
    if (name === undefined) return when(test.passes({}));
    const { kind, properties, parents, items } = this.fn.module.ir.allocations[id]!;
    const hasOthers = parents.length + items.length > 0 || properties.some(([key]) => key === `get ${name}`);
    if (kind !== "object" || hasOthers || name in {}) return ALWAYS;
    const value = properties.findLast(([key]) => key === name)?.[1];
    return value ? this.given(value, test, rest, depth) : when(test.passes(undefined));
  }

  private ofVariable(
    { id, point }: Extract<Expr, { kind: "variable" }>,
    test: Test,
    path: readonly string[],
    depth: number,
  ): Alternatives {
    const { ir } = this.fn.module;
    const variable = ir.variables[id]!;
    const [first, second, third] = variable.assignments;
    if (!first?.initial || third || (path.length > 0 && this.mayBeChanged(id, variable, path[0]!))) return ALWAYS;
    if (!second) return this.of(path.length === 0 ? (variable.test ?? first.value) : first.value, test, path, depth);
    // `options = options || {}`
    const [old, fallback] = second.value.kind === "either" && !second.value.conditional ? second.value.options : [];
    const isSettled = point > second.to && ir.regions[ir.regionAt[second.to]!]!.kind === "function";
    if (old?.kind !== "variable" || old.id !== id || !fallback || !isSettled) return ALWAYS;
    return this.ofDefault(first.value, fallback, not(TRUTHY), test, path, depth);
  }

  /** Whether a property of the object in a variable may differ from what the object was made or passed with. */
  private mayBeChanged(id: number, { assignments, owner }: Variable, name: string): boolean {
    const { ir } = this.fn.module;
    const isLiteral = definitionOf(ir, assignments[0]!.value).kind === "allocation";
    // Other files can get at a top-level object, and other calls at one that is mentioned again.
    if (isLiteral && (owner === 0 || ir.mentionAt.indexOf(id) !== ir.mentionAt.lastIndexOf(id))) return true;
    const names = [name, undefined, COPIES];
    return ir.stores.some(({ object, name }) => object.kind === "variable" && object.id === id && names.includes(name));
  }

  /** For `value`, or `fallback` when `value` is `missing`. */
  private ofDefault(
    value: Expr,
    fallback: Expr,
    missing: Test,
    test: Test,
    path: readonly string[],
    depth: number,
  ): Alternatives {
    const own = this.of(value, test, path, depth + 2);
    const instead = this.of(fallback, test, path, depth + 2);
    const is = (state: Test): Alternatives => this.of(value, state, [], depth + 2);
    if (!test.passes(undefined)) return either(own, both(instead, instead.length > 0 ? is(missing) : NEVER));
    return isAlways(instead) ? own : either(both(own, is(not(missing))), both(instead, is(missing)));
  }

  private ofOperation(operator: string, operands: readonly Expr[], test: Test, depth: number): Alternatives {
    const [left, right] = operands;
    if (!left) return ALWAYS;
    if (operator === "??") return this.ofDefault(left, right!, NULLISH, test, [], depth);
    if (test.name !== TRUTHY.name && test.name !== not(TRUTHY).name) return ALWAYS;
    const holds = test.passes(true);
    const compare = (other: Expr, equal: boolean): Alternatives => this.ofComparison(left, other, equal, depth);
    switch (operator) {
      case "!":
        return this.of(left, not(test), [], depth);
      case "&&":
      case "||":
        return (holds === (operator === "&&") ? both : either)(
          this.of(left, test, [], depth),
          this.of(right!, test, [], depth),
        );
      case "===":
      case "==":
      case "!==":
      case "!=":
        return compare(right!, holds === operator.startsWith("="));
      case "case":
        return operands
          .slice(1)
          .map((label) => compare(label, true))
          .reduce(either, NEVER);
      default:
        return ALWAYS;
    }
  }

  private ofComparison(left: Expr, right: Expr, equal: boolean, depth: number): Alternatives {
    const constantOf = (expr: Expr): Expr => {
      const isFixed = expr.kind === "variable" && this.fn.module.ir.variables[expr.id]!.assignments[0]?.initial;
      return isFixed ? definitionOf(this.fn.module.ir, expr) : expr;
    };
    const [subject, other] =
      constantOf(right).kind === "literal" ? [left, constantOf(right)] : [right, constantOf(left)];
    if (other.kind !== "literal") return ALWAYS;
    const typed = subject.kind === "operation" && subject.operator === "typeof" ? subject.operands[0] : undefined;
    const name = `${typed ? "typeof" : "is"} ${JSON.stringify(other.value)}`;
    const test: Test =
      other.value === null ? NULLISH : { name, passes: (value) => (typed ? typeof value : value) === other.value };
    return this.of(typed ?? subject, equal ? test : not(test), [], depth);
  }
}

function not({ name, passes }: Test): Test {
  return { name: name.startsWith("!") ? name.slice(1) : `!${name}`, passes: (value) => !passes(value) };
}

function when(holds: boolean): Alternatives {
  return holds ? ALWAYS : NEVER;
}

function isAlways(alternatives: Alternatives): boolean {
  return alternatives.some(({ length }) => length === 0);
}

function either(a: Alternatives, b: Alternatives): Alternatives {
  const added = b.filter((one) => !a.some((other) => implies(one, other)));
  const all = [...a.filter((one) => !added.some((other) => implies(one, other))), ...added];
  return all.length > MOST_ALTERNATIVES ? ALWAYS : all;
}

function both(a: Alternatives, b: Alternatives): Alternatives {
  if (isAlways(a)) return b;
  if (isAlways(b) || (b.length > 0 && a.length * b.length > MOST_ALTERNATIVES)) return a;
  const joined = (one: Precondition, other: Precondition): Precondition =>
    [...one, ...other.filter((requirement) => !implies(one, [requirement]))].slice(0, MOST_REQUIREMENTS);
  return a.flatMap((one) => b.map((other) => joined(one, other)));
}
