import { takesOnlyText } from "../../../catalog/call-effects.js";
import { PROMISE_METHODS } from "../../../catalog/callback-takers.js";
import { derived, fromIR } from "../../callgraph/derived.js";
import { type Call, type Fn, functionAt, methodName, type Module, receiverOf } from "../../callgraph/model.js";
import type { Assignment, Expr, MemberExpr, Store } from "../../ir/module-ir.js";
import { append } from "../../maps.js";

/** What the IR lists by module, for one function's own body. */
export interface FunctionFacts {
  readonly stores: Store[];
  /** Without the initialisers of declarations. */
  readonly assignments: { readonly id: number; readonly assignment: Assignment }[];
  /** `whole` is false where only a named member of the value is used. */
  readonly reads: { readonly expr: MemberExpr | (Expr & { kind: "variable" }); readonly whole: boolean }[];
}

const NO_FACTS: FunctionFacts = { stores: [], assignments: [], reads: [] };

export function factsOf(fn: Fn): FunctionFacts {
  return factsByFunction(fn.module)[fn.id] ?? NO_FACTS;
}

const factsByFunction = fromIR((module: Module): FunctionFacts[] => {
  const { ir } = module;
  const all: FunctionFacts[] = [];
  const at = (point: number): FunctionFacts =>
    (all[functionAt(module, point).id] ??= { stores: [], assignments: [], reads: [] });
  const partial = new Set<number>();
  const notePartial = (expr: Expr): void => {
    if (expr.kind === "cast") notePartial(expr.value);
    else if (expr.kind === "variable" || expr.kind === "member") partial.add(expr.point);
  };
  for (const { object } of ir.reads) notePartial(object);
  for (const { callee } of ir.sites) notePartial(callee.kind === "member" ? callee.object : callee);
  for (const store of ir.stores) {
    notePartial(store.object);
    at(store.to).stores.push(store);
  }
  ir.variables.forEach(({ assignments }, id) => {
    for (const assignment of assignments)
      if (!assignment.initial) at(assignment.to).assignments.push({ id, assignment });
  });
  for (const expr of ir.reads) at(expr.point).reads.push({ expr, whole: !partial.has(expr.point) });
  ir.mentionAt.forEach((id, point) => {
    if (id >= 0) at(point).reads.push({ expr: { kind: "variable", id, point }, whole: !partial.has(point) });
  });
  return all;
});

/** Whether a call refuses all but strings, below which nothing lies. */
export function takesTexts({ apis, targets }: Call): boolean {
  return apis.length > 0 && targets.length === 0 && apis.every(({ callee }) => takesOnlyText(callee));
}

/** The points of the values that are handed to such a call. */
export const textsIn = derived(
  ({ calls }: Fn): ReadonlySet<number> =>
    new Set(
      calls.filter(takesTexts).flatMap(({ site }) => site.args.flatMap((arg) => ("point" in arg ? arg.point : []))),
    ),
);

/** By variable: the points at which it is mentioned. */
export const mentionsOf = fromIR(({ ir }: Module): ReadonlyMap<number, readonly number[]> => {
  const found = new Map<number, number[]>();
  ir.mentionAt.forEach((id, point) => id >= 0 && append(found, id, point));
  return found;
});

/** For each call whose promise is passed on, the `.then` or the `Promise.all` that takes it. */
const takersIn = derived((fn: Fn): ReadonlyMap<Call, Call> => {
  const { ir } = fn.module;
  const takers = new Map<Call, Call>();
  for (const call of fn.calls) {
    const gathers = call.apis.some(({ callee }) => /^Promise\.(all|allSettled|resolve)$/.test(callee.name));
    const given = gathers ? call.site.args[0] : PROMISE_METHODS.has(methodName(call) ?? "") && receiverOf(call);
    const promises = given && given.kind === "allocation" ? ir.allocations[given.id]!.items : [given];
    for (const promise of promises) {
      const made = promise ? justMade(fn, promise) : undefined;
      if (made) takers.set(made, call);
    }
  }
  return takers;
});

/** The call whose result an expression is, also by way of a variable that was set just before and has no other use. */
function justMade({ module }: Fn, expr: Expr): Call | undefined {
  const [only, second] = expr.kind === "variable" ? module.ir.variables[expr.id]!.assignments : [];
  const isFresh =
    expr.kind === "variable" && !second && only?.to === expr.point - 1 && mentionsOf(module).get(expr.id)?.length === 1;
  const value = isFresh ? only.value : expr;
  return value.kind === "result" ? module.calls[value.site] : undefined;
}

/** A call, and then the calls that its promise passes through. */
export function promiseChainOf(call: Call): Call[] {
  const chain = [call];
  for (const link of chain) {
    const taker = takersIn(call.fn).get(link);
    if (taker) chain.push(taker);
  }
  return chain;
}

/** Whether the caller awaits or returns a call's promise, at once or at the end of a chain. */
export function isWaitedFor(call: Call): boolean {
  const last = promiseChainOf(call).at(-1)!;
  const { fn, site } = last;
  return site.use === "value" ? fn.awaits.some(({ value }) => justMade(fn, value) === last) : site.use !== "discarded";
}
