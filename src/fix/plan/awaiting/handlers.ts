import { ROUTE_METHODS } from "../../../catalog/callback-takers.js";
import { AWAITING_FRAMEWORK, BARE_SERVER, CONTEXT_PARAMETER } from "../../../catalog/handler-contracts.js";
import { type Call, type Edge, type Fn, methodName, receiverOf } from "../../../analysis/callgraph/model.js";
import { descendants, type FunctionNode, is } from "../../../syntax/nodes.js";
import type { FixSite } from "../../fix-site.js";
import { forwardErrors, mayForwardErrors } from "../../rewrite/functions/declare-async.js";
import { isGivenDirectly, isRegistrar } from "../../safety/callers/registrations.js";
import { throwsNothing } from "../../safety/callers/throws.js";
import { handlesRequests, isDeclaredHandler, listenersOf } from "../../safety/cuts/entries.js";
import { type Objection, refuted, unknown } from "../../safety/obligation.js";
import type { Workspace } from "../../workspace.js";
import type { Plan } from "../plan.js";

/** A handler that is made async turns a throw into a rejection, which not every framework looks at. */
export function asHandler(
  site: FixSite,
  plan: Plan,
  fn: Fn,
  node: FunctionNode,
  callbacks: readonly Edge[],
): Objection[] {
  const label = fn.role!.label;
  const isRegisteredBy = (method: string): boolean => callbacks.some(({ call }) => methodName(call) === method);
  // A build tool does not wait for what a plain `tap` returns.
  if (isRegisteredBy("tap")) return [refuted("callers", `nothing waits for ${label}`)];
  const modules = callbacks.flatMap(({ call }) => call.apis.map(({ callee }) => callee.module));
  const isAll = (pattern: RegExp): boolean => modules.length > 0 && modules.every((module) => pattern.test(module));
  if (isDeclaredHandler(fn)) return [];
  const { analysis, wording } = site.workspace;
  const isDirect = (edge: Edge): boolean => isGivenDirectly(analysis.graph.pointsTo, edge);
  // What a framework promises is for its handlers. An option, such as a test of a request, has to decide at once.
  const other = callbacks.find((edge) => !isRegistrar(edge.call) || !isDirect(edge));
  if (other && !isRegistrar(other.call) && !isDirect(other) && [/^express$/, AWAITING_FRAMEWORK].some(isAll))
    return [refuted("callers", `${wording.cite(other.call)} does not wait for a function among its options`)];
  if (other) return [unknown("callers", `what runs ${label} may not wait for it`)];
  if (isAll(BARE_SERVER)) return rejectionDiffers(site.workspace);
  if (!handlesRequests(fn)) return [unknown("callers", `what runs ${label} does not wait for it`)];
  const names = fn.ir.parameters.map(({ name }) => name);
  const isMiddleware = names.at(-1) === "next" && CONTEXT_PARAMETER.test(names[0]!);
  if (isAll(AWAITING_FRAMEWORK) && !isMiddleware) return [];
  if (isAll(/^fastify$/) && answersByResult(node, callbacks)) return [];
  const isExpress =
    isAll(/^express$/) ||
    (modules.length === 0 && /^_?req(uest)?,_?res(ponse)?(,_?next)?$/.test(names.join()) && usesExpress(site));
  if (!isExpress) return [unknown("callers", `the framework may not catch a rejection of ${label}`)];
  const { body, params } = node;
  const uncaught = [unknown("callers", `Express 4 does not catch a rejection of ${label}`)];
  // A pattern among the parameters can throw before any `try` in the body.
  if (!params.every((param) => is(param, "Identifier"))) return uncaught;
  if (is(body, "BlockStatement") && body.body.every((statement) => throwsNothing(site, fn, statement))) return [];
  const isFree =
    params.length > 2 ||
    !descendants(site.source, node).some((inner) => is(inner, "Identifier") && inner.name === "next");
  const isCalled = fn.incoming.some(({ kind }) => kind === "call");
  if (params.length < 2 || !isFree || isCalled || !mayForwardErrors(site, node)) return uncaught;
  if (params.length === 2 && callbacks.some(({ call }) => isTypedByProject(site, call))) return uncaught;
  // A handler for errors has the error before the usual three, and one for a parameter its value after them.
  const next = names[params.length === 4 && !isRegisteredBy("param") ? 3 : 2];
  plan.edit(site, fn, (draft) => forwardErrors(site, draft, node, next));
  return callbacks.length > 0 ? [] : [unknown("callers", `nothing shows that it is Express that runs ${label}`)];
}

/** Whether a route's handler has no reply to answer through, and ends by giving its answer. */
function answersByResult({ params, body }: FunctionNode, callbacks: readonly Edge[]): boolean {
  const last = is(body, "BlockStatement") ? body.body.at(-1) : undefined;
  return (
    params.length <= 1 &&
    !is(params[0], "RestElement") &&
    callbacks.every(({ call }) => ROUTE_METHODS.has(methodName(call) ?? "")) &&
    (!is(body, "BlockStatement") || (is(last, "ReturnStatement") && last.argument !== null))
  );
}

/** Whether the project declares the method that registers a handler, in a type that may have no room for a `next`. */
function isTypedByProject({ isTypeScript, workspace }: FixSite, call: Call): boolean {
  const receiver = isTypeScript ? receiverOf(call) : undefined;
  const member = new RegExp(`(?<![.\\w])${methodName(call)?.replace(/\W/g, "\\$&")}\\??\\s*[(<:]`);
  return (receiver ? workspace.analysis.graph.pointsTo.valuesOf(call.fn.module, receiver) : []).some(
    (value) =>
      value.kind === "object" &&
      value.allocation?.kind === "type" &&
      member.test(workspace.view.textOf(value.module.file.path)),
  );
}

/** `new Promise` rejects with what its executor throws, but not with what an async one does, which has to do that itself. */
export function asExecutor(site: FixSite, plan: Plan, fn: Fn, node: FunctionNode): Objection {
  const { body, params } = node;
  const [, reject] = params;
  if (!is(reject, "Identifier") || !is(body, "BlockStatement") || body.loc.start.line === body.loc.end.line)
    return refuted("callers", "`new Promise()` does not wait for its callback");
  plan.edit(site, fn, (draft) => forwardErrors(site, draft, node, reject.name));
  return unknown("callers", "`new Promise()` does not wait for its callback, which is better written without it");
}

function usesExpress({ module, workspace }: FixSite): boolean {
  const { modules } = workspace.analysis.graph;
  return [module, ...modules].some(({ file }) => file.imports.has("express"));
}

/** A rejection that nobody handles is an uncaught exception, unless the project listens for those. */
export function rejectionDiffers(workspace: Workspace): Objection[] {
  const [listener] = listenersOf(workspace, "unhandledRejection");
  return listener ? [unknown("callers", `what it throws would now go to ${workspace.wording.cite(listener)}`)] : [];
}
