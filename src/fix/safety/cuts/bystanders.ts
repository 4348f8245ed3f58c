// The promises and callers around a new `await` that do not wait for it.
import { isBuiltin } from "node:module";
import { PROMISE_METHODS } from "../../../catalog/callback-takers.js";
import { BARE_SERVER, CLOSED_AFTER, RESPONSE_PARAMETER } from "../../../catalog/handler-contracts.js";
import { type Call, type Edge, type Fn, methodName, regionsAround } from "../../../analysis/callgraph/model.js";
import type { Effects } from "../../../analysis/effects/summary/effects.js";
import { promiseChainOf } from "../../../analysis/effects/summary/function-facts.js";
import { alwaysBlocks, changesFile, libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import { settlesPromise } from "../../../analysis/effects/summary/promises.js";
import { type Expr, within } from "../../../analysis/ir/module-ir.js";
import { definitionOf } from "../../../analysis/ir/queries.js";
import type { Workspace } from "../../workspace.js";
import { cite } from "../doubts.js";
import { type Objection, refuted, unknown } from "../obligation.js";
import { emittersOf, eventOf, handlesRequests } from "./entries.js";
import { type Stretch, Stretches } from "./stretches.js";

/** A callback ran to its first wait inside the package's call of it, and a package that is not known need not await it. */
export function unawaitedByPackage({ wording }: Workspace, { id, parent, role, module }: Fn): Objection[] {
  const isIt = (expr: Expr): boolean => expr.kind === "function" && expr.id === id;
  const holds = (arg: Expr): boolean =>
    isIt(arg) ||
    (arg.kind === "allocation" && module.ir.allocations[arg.id]!.properties.some(([, value]) => isIt(value)));
  const giver = role?.timing === "handler" ? undefined : parent?.calls.find(({ site }) => site.args.some(holds));
  const isForeign = giver?.apis.some(({ callee }) => callee.module !== "globalThis" && !isBuiltin(callee.module));
  return giver && isForeign && !libraryEffectOf(giver) && !PROMISE_METHODS.has(methodName(giver) ?? "")
    ? [unknown("callers", `${wording.cite(giver)} may not wait for its callback`)]
    : [];
}

/** A listener was done before the project's own `emit` returned, and before the next listener ran. */
export function aheadOfListener(workspace: Workspace, { fn, during, after }: Stretch): Objection[] {
  const files = [...during.files.values(), ...after.files.values()];
  return fn.incoming.flatMap(({ call }) => {
    const event = eventOf(call);
    if (event === undefined) return [];
    const [emitter] = files.length > 0 ? emittersOf(workspace, event) : [];
    if (emitter)
      return unknown("callers", `${workspace.wording.cite(emitter)} goes on as if its listener had finished`);
    const follows = (other: Call): boolean =>
      eventOf(other) === event
        ? other !== call && files.some(({ contact }) => changesFile(contact))
        : eventOf(other) === "close" && CLOSED_AFTER.has(event);
    const next = call.fn.calls.find(follows);
    return next ? unknown("timing", `the listener of ${workspace.wording.cite(next)} could now run first`) : [];
  });
}

/** Whoever waits for a promise that is resolved before `point` went on only after all the rest had run. */
export function settledBefore({ wording }: Workspace, fn: Fn, point: number): Objection[] {
  const settles = fn.calls.find(
    (call) =>
      call.site.to < point &&
      settlesPromise(call) &&
      call.site.use !== "returned" &&
      !regionsAround(fn.module.ir, call.site.to).some((region) => region.leaves && !within(point, region)),
  );
  return settles ? [unknown("timing", `what waits for ${wording.cite(settles)} could now go on first`)] : [];
}

/** A promise that is on its way to a `Promise.all`, a `.catch` or a later `await` has no handler yet, so its failure would end the process. */
export function unattendedAt({ wording }: Workspace, fn: Fn, point: number): Objection[] {
  const pending = fn.calls.find((call) => {
    const [, taker] = call.site.to < point && call.site.use !== "awaited" ? promiseChainOf(call) : [];
    return taker !== undefined && taker.site.to > point && !alwaysBlocks(call);
  });
  const { ir, calls } = fn.module;
  const [kept] = fn.awaits.flatMap(({ value, point: at }) => {
    const made = at > point ? definitionOf(ir, value) : undefined;
    const maker = made?.kind === "result" ? calls[made.site]! : undefined;
    return maker?.fn === fn && maker.site.to < point && maker.site.use === "value" && value.kind === "variable"
      ? maker
      : [];
  });
  const failing = pending ?? kept;
  return failing ? [unknown("timing", `${wording.cite(failing)} could fail before anything handles that`)] : [];
}

/** A promise that is returned from a `try` is not waited for by its `finally`. */
export function outrunsFinally(call: Call): boolean {
  const { fn, site } = promiseChainOf(call).at(-1)!;
  const groups = regionsAround(fn.module.ir, site.to).flatMap(({ kind, group }) => (kind === "finally" ? [] : group));
  return site.use === "returned" && fn.regions.some(({ kind, group }) => kind === "finally" && groups.includes(group));
}

/** What the other items of a `Promise.all` do. They ran after a call's synchronous work, and can now get ahead of it. */
export function startedBeside({ analysis }: Workspace, call: Call): Effects {
  const chain = promiseChainOf(call);
  const isOwn = (point: number): boolean => chain.some(({ site }) => site.to === point) || within(point, call.site);
  const gathers = gatherersOf(call);
  const effects = analysis.effects.bodies.of(
    call.fn,
    (point) => point > call.site.to && !isOwn(point) && gathers.some(({ site }) => within(point, site)),
  );
  for (const [key, effect] of effects.files)
    effects.files.set(key, { ...effect, contact: { ...effect.contact, sync: true } });
  return effects;
}

/** An item of a `Promise.all` was done before the next began. Now they overlap, and the first failure does not wait for it. */
export function amongSiblings({ wording }: Workspace, call: Call, { during, after }: Stretch): Objection[] {
  const [gatherer] = gatherersOf(call);
  if (!gatherer) return [];
  const [print] = after.prints.values();
  if (print) return [unknown("order", `${wording.cite(print.call)} could print after the calls beside it`)];
  if (after.writes.size + after.unknown.size > 0)
    return [unknown("order", `the items of ${wording.cite(gatherer)} could finish in another order`)];
  const changes = [...during.files.values(), ...after.files.values()].some(({ contact }) => changesFile(contact));
  return changes && gatherer.apis.some(({ callee }) => callee.name === "Promise.all")
    ? [unknown("callers", `${wording.cite(gatherer)} would not wait for it once another item has failed`)]
    : [];
}

function gatherersOf(call: Call): Call[] {
  return promiseChainOf(call).filter(({ apis }) => apis.some(({ callee }) => callee.name.startsWith("Promise.all")));
}

/** What comes of a caller that does not wait. Up to its first `await` an async function ran inside its call. */
export function leftBehind(workspace: Workspace, { call, iterates }: Edge): Objection[] {
  const cited = workspace.wording.cite(call);
  if (iterates)
    return [unknown("order", `${cited} would run it for all its items at once, and they could finish in any order`)];
  const { fn } = call;
  const { effects } = workspace.analysis.one(Stretches).after(fn, promiseChainOf(call).at(-1)!.site.to);
  const exit = [...effects.starts.values()].find(({ kind }) => kind === "exit");
  if (exit) return [refuted("timing", `${cited} is not awaited, and ${cite(workspace, exit)} ends the process`)];
  const isLast =
    handlesRequests(fn) &&
    // A handler that answers by returning would do so before the call is done.
    RESPONSE_PARAMETER.test(fn.ir.parameters[1]?.name ?? "") &&
    (!fn.ir.async || ignoresResult(fn)) &&
    fn.calls.at(-1) === promiseChainOf(call).at(-1) &&
    effects.reads.size + effects.writes.size === 0;
  return isLast ? [] : [unknown("callers", `${cited} is not awaited, and its caller goes on as if it had finished`)];
}

/** Fastify, for one, answers when an async handler's promise is resolved. */
function ignoresResult({ incoming }: Fn): boolean {
  const modules = incoming.flatMap(({ call }) => call.apis.map(({ callee }) => callee.module));
  return modules.length > 0 && modules.every((module) => module === "express" || BARE_SERVER.test(module));
}
