import { PROMISE_METHODS } from "../../../catalog/callback-takers.js";
import { type Call, type Edge, type Fn, methodName, receiverOf } from "../../callgraph/model.js";
import type { Expr } from "../../ir/module-ir.js";
import { definitionOf } from "../../ir/queries.js";
import type { PointsTo } from "../../points-to/points-to.js";
import { contactsOf, libraryEffectOf } from "./library-calls.js";

/** Whether an awaited value may be a promise that the code at the points that `includes` picks did not make itself. */
export function isMadeElsewhere(fn: Fn, value: Expr, includes: (point: number) => boolean): boolean {
  const { ir, calls } = fn.module;
  const made = definitionOf(ir, value);
  if (made.kind === "either")
    return made.options.some((option) => option.kind !== "literal" && option.kind !== "result");
  if (made.kind !== "result") return made.kind !== "literal" && made.kind !== "unknown";
  const call = calls[made.site]!;
  if (call.fn !== fn || (value.kind !== "result" && !includes(call.site.to))) return true;
  const handsOn = ({ to: { ir, module }, iterates, timing }: Edge): boolean =>
    timing === "now" &&
    !ir.async &&
    ir.returns.some((result) => {
      const { kind } = definitionOf(module.ir, result);
      return iterates ? /^(parameter|member|item)$/.test(kind) : kind === "parameter";
    });
  if (call.site.kind !== "new" && call.edges.some(handsOn)) return true;
  if (call.targets.length > 0) return false;
  const passesOn = call.apis.some(({ callee }) => /^Promise\.(all|allSettled|resolve)$/.test(callee.name));
  const inner = passesOn
    ? call.site.args[0]
    : PROMISE_METHODS.has(methodName(call) ?? "")
      ? receiverOf(call)
      : undefined;
  const promises = inner?.kind === "allocation" ? ir.allocations[inner.id]!.items : inner ? [inner] : [];
  return promises.some((promise) => isMadeElsewhere(fn, promise, includes));
}

/** Whether a variable or a member is ever given a promise that is not awaited first. */
export function holdsPromise(
  pointsTo: PointsTo,
  { module, id }: Fn,
  holder: Extract<Expr, { kind: "variable" | "member" }>,
): boolean {
  const variable = holder.kind === "variable" ? module.ir.variables[holder.id]! : undefined;
  const values = variable
    ? variable.assignments.flatMap(({ value }) =>
        variable.owner === id && value.kind === "result" ? [] : { module, value },
      )
    : (pointsTo.heap.stores.get((holder as Extract<Expr, { kind: "member" }>).name) ?? []).map(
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

export function makesPromise({ site, apis }: Call): boolean {
  return site.kind === "new" && apis.some(({ callee }) => callee.name === "Promise");
}

/** Whether a promise that is made by hand may wait for more than the disk: its executor starts no file call. */
export function waitsForOthers({ edges }: Call): boolean {
  return !edges.some(({ to }) => to.calls.some((inner) => contactsOf(inner).some(({ sync }) => !sync)));
}

/** A promise that is made by hand around a file call is taken to settle when that call's callback is done. */
export function isPromisedAccess(call: Call): boolean {
  return libraryEffectOf(call) === "file" && isExecutor(call.fn);
}

export function isInExecutor(fn: Fn): boolean {
  for (let outer: Fn | undefined = fn; outer; outer = outer.parent) if (isExecutor(outer)) return true;
  return false;
}

/** Whether a call is that of the `resolve` or `reject` of `new Promise`. */
export function settlesPromise({ fn: { module }, site }: Call): boolean {
  const callee = definitionOf(module.ir, site.callee);
  return callee.kind === "parameter" && isExecutor(module.functions[callee.fn]!);
}

function isExecutor({ incoming }: Fn): boolean {
  return incoming.some(({ call }) => makesPromise(call));
}
