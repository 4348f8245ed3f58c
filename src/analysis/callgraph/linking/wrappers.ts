import type { CallSite, Expr, ModuleIR } from "../../ir/module-ir.js";
import { guardAround } from "../contexts/guards.js";
import { derived, fromIR } from "../derived.js";
import { append } from "../../maps.js";
import type { Call, Fn, Module } from "../model.js";
import { definitionOf, parameterPathOf, type ParameterPath } from "../../ir/queries.js";

/**
 * The parameters that a function hands back, as they are or behind a closure that calls them. Each call of such a
 * function gets its own argument back, and not those of all the other calls.
 */
export interface Forwarding {
  /** By returned expression. */
  readonly returned: ReadonlyMap<Expr, number>;
  /** By the closure's call of the parameter. */
  readonly wrapped: ReadonlyMap<Call, number>;
}

const NOTHING_FORWARDED: Forwarding = { returned: new Map(), wrapped: new Map() };

export function forwardedParameters(fn: Fn): Forwarding {
  return fn.ir.parameters.length === 0 ? NOTHING_FORWARDED : forwardingOf(fn);
}

const forwardingOf = derived((fn: Fn): Forwarding => {
  const { ir, functions } = fn.module;
  const returned = new Map<Expr, number>();
  const wrapped = new Map<Call, number>();
  for (const expr of fn.ir.returns) {
    const value = definitionOf(ir, expr);
    if (value.kind === "parameter" && value.fn === fn.id) returned.set(expr, value.index);
    if (value.kind !== "function") continue;
    const closure = functions[value.id]!;
    for (const call of [closure, ...startedBy(closure)].flatMap(({ calls }) => calls)) {
      const called = calledParameter(call);
      if (called?.fn !== fn.id || called.index < 0 || called.path.length > 0) continue;
      // A closure that waits or tests first may be taking a lock, or running the function only once.
      const waitsFirst = [...closure.awaits, ...call.fn.awaits].some(({ point }) => point < call.site.from);
      if (!waitsFirst && !guardAround(call)) wrapped.set(call, called.index);
    }
  }
  return returned.size + wrapped.size > 0 ? { returned, wrapped } : NOTHING_FORWARDED;
});

/** The functions that `fn` runs as part of itself, to make a promise of them, unless a guard holds it back. */
function startedBy({ calls, module }: Fn): Fn[] {
  return calls.flatMap((call) => {
    const started = startedAt(module.ir, call.site);
    return started?.kind === "function" && !guardAround(call) ? [module.functions[started.id]!] : [];
  });
}

/** The `f` of `f()`, `new Promise(f)`, `Promise.try(f)` and `Promise.resolve().then(f)`. None waits for other work. */
function startedAt({ sites }: ModuleIR, { callee, args }: CallSite): Expr | undefined {
  const isPromise = (expr: Expr): boolean => expr.kind === "global" && expr.name === "Promise";
  const isStatic = (expr: Expr, name: string): boolean =>
    expr.kind === "member" && expr.name === name && isPromise(expr.object);
  if (callee.kind === "function") return callee;
  if (isPromise(callee) || isStatic(callee, "try")) return args[0];
  const before =
    callee.kind === "member" && callee.name === "then" && callee.object.kind === "result"
      ? sites[callee.object.site]
      : undefined;
  return before?.args.length === 0 && isStatic(before.callee, "resolve") ? args[0] : undefined;
}

/** The parameter, or member of one, that a call calls, directly or by `call` or `apply`. */
export function calledParameter({ fn, site }: Call): ParameterPath | undefined {
  const called = parameterPathOf(fn.module.ir, site.callee);
  const last = called?.path.at(-1);
  return called && (last === "call" || last === "apply") ? { ...called, path: called.path.slice(0, -1) } : called;
}

/**
 * Whether `fn` was handed to the constructor or factory of `object`, but only when it made other objects. The flow
 * analysis has one value for all of them, so `new Task(quick)` would seem to hold the function of `new Task(slow)`.
 */
export function isGivenToAnother(module: Module, object: Expr, fn: Fn): boolean {
  const origin = definitionOf(module.ir, object);
  const making = origin.kind === "result" ? module.calls[origin.site] : undefined;
  const [maker, second] = making?.targets ?? [];
  const givenAt = givingsIn(fn.module).get(fn.id) ?? [];
  return (
    !second &&
    givenAt.length > 0 &&
    givenAt.every((call) => call !== making && maker !== undefined && call.targets[0]?.callee === maker.callee)
  );
}

/** For each function that is written as an argument, or as a property of one, that call. */
const givingsIn = fromIR(({ calls, ir }: Module): Map<number, Call[]> => {
  const index = new Map<number, Call[]>();
  for (const call of calls.slice(0, ir.sites.length)) {
    for (const arg of call.site.args) {
      const values = arg.kind === "allocation" ? ir.allocations[arg.id]!.properties.map(([, value]) => value) : [arg];
      for (const value of values) if (value.kind === "function") append(index, value.id, call);
    }
  }
  return index;
});
