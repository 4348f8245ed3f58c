import { PROMISE_METHODS } from "../../../catalog/callback-takers.js";
import { TEST_REGISTRAR } from "../../../catalog/handler-contracts.js";
import { type Call, type Edge, type Fn, methodName, regionsAround } from "../../../analysis/callgraph/model.js";
import { functionName } from "../../../analysis/checks/wording.js";
import { promiseChainOf } from "../../../analysis/effects/summary/function-facts.js";
import { contactsOf, libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import { spell } from "../../../analysis/ir/queries.js";
import { descendants, type FunctionNode, is } from "../../../syntax/nodes.js";
import type { FixSite } from "../../fix-site.js";
import { declareAsync, declaredTypeOf } from "../../rewrite/functions/declare-async.js";
import { namesIn } from "../../rewrite/imports.js";
import { type Iteration, iterationOf } from "../../rewrite/functions/loops.js";
import { isDeclaredHandler } from "../../safety/cuts/entries.js";
import { type Objection, refuted, unknown } from "../../safety/obligation.js";
import { References } from "../../safety/callers/references.js";
import { mayGiveThenable } from "../../safety/callers/thenables.js";
import type { Plan } from "../plan.js";
import { asExecutor, asHandler, rejectionDiffers } from "./handlers.js";
import { retypeSignatures } from "./signatures.js";

/** What follows from making a function async. */
export interface Consequences {
  readonly calls: readonly Call[];
  /** The other implementations of an interface's method, whose type changes too. */
  readonly siblings: readonly Fn[];
  /** For the callback of a `forEach` or a `map`, the edit to that call, which is left to the planner. */
  readonly iteration?: Iteration;
}

const NONE: Consequences = { calls: [], siblings: [] };

/** Adds to a plan the edits that make one function async, and what has to hold of those who use it. */
export function makeAsync(site: FixSite, plan: Plan, fn: Fn): Consequences {
  const node = site.functionOf(fn);
  const name = `\`${functionName(fn)}\``;
  const refuse = (reason: string): Consequences => (plan.require(refuted("callers", reason)), NONE);
  if (!node || !mayBeAsync(site, node)) return refuse(`${name} is of a kind that cannot be async`);
  if (fn.role?.timing === "exit") return (plan.require(refuted("timing", "an exit listener runs it")), NONE);
  const iteration = givesPromise(fn, node) ? undefined : iterationOf(site, fn, node);
  if (iteration) return { ...NONE, iteration };
  plan.edit(site, fn, (draft) => declareAsync(site, draft, node));
  if (fn.ir.isExecutor) return (plan.require(asExecutor(site, plan, fn, node)), NONE);
  const callbacks = fn.incoming.filter(({ kind, through }) => kind === "callback" && !through);
  const calls = fn.incoming.filter(({ kind }) => kind === "call").map(({ call }) => call);
  if (namesIn(site.source).has("eval")) plan.require(unknown("callers", `\`eval\` may call ${name}`));
  const wrapper = wrapperOf(site, fn);
  if (wrapper) plan.require(unknown("callers", `\`@${wrapper}\` may call ${name}, and not wait for it`));
  if (givesPromise(fn, node) && callbacks.every(({ timing }) => timing === "now")) {
    const caught = calls.find((call) => call.site.use !== "awaited" && isInTry(call));
    const handler = calls.flatMap((call) => promiseChainOf(call).slice(1)).find(seesRejection);
    if (handler)
      plan.require(unknown("callers", `what ${name} throws would now reach ${site.workspace.wording.cite(handler)}`));
    if (caught)
      plan.require(
        unknown(
          "callers",
          `what ${name} throws would get past the \`try\` around ${site.workspace.wording.cite(caught)}`,
        ),
      );
    return NONE;
  }
  const declared = declaredTypeOf(node);
  if (declared && !is(declared, "TSFunctionType") && fn.role?.timing !== "handler")
    return refuse(`the type of ${name} is declared elsewhere`);
  if (fn.role?.timing === "handler") plan.require(...asHandler(site, plan, fn, node, callbacks));
  else {
    const { parent } = node;
    const isPrivate = is(parent, "MethodDefinition", "PropertyDefinition") && parent.accessibility === "private";
    plan.require(
      ...callbacks.flatMap((edge) => asCallback(site, edge)),
      ...site.workspace.one(References).objectionsTo(fn, isPrivate),
    );
    if (overridesLibrary(site, fn)) plan.require(unknown("callers", `a library's class may call ${name}`));
  }
  if (plan.isRefuted) return NONE;
  plan.require(...objectionsToAwait(site, fn, calls));
  if (fn.incoming.some(({ kind, timing }) => kind === "call" && timing !== "now"))
    return refuse(`${name} is run from a timer`);
  return { calls, siblings: site.isTypeScript ? retypeSignatures(site, plan, fn, node) : [] };
}

/** What speaks against calls being awaited: they took the function's result as it was, even if that was a promise. */
export function objectionsToAwait(site: FixSite, fn: Fn, calls: readonly Call[]): Objection[] {
  const { workspace, source } = site;
  // The IR takes `import()` for the module, and not for a promise of it.
  const imports = (): boolean =>
    descendants(source, site.functionOf(fn)!).some((inner) => is(inner, "ImportExpression"));
  const taker = calls.find((call) => call.site.use !== "awaited" && (call.site.use !== "returned" || isInTry(call)));
  return taker && (mayGiveThenable(workspace.analysis.graph.pointsTo, fn) || imports())
    ? [unknown("callers", `${workspace.wording.cite(taker)} may give a promise, which would now be waited for`)]
    : [];
}

/** A decorator that may wrap a method. Those that a class or a handler has from its framework only describe it. */
function wrapperOf({ workspace, module }: FixSite, fn: Fn): string | undefined {
  const isOwn = (name: string): boolean =>
    module.ir.variables.some(
      (variable, id) =>
        variable.name === name &&
        workspace.analysis.graph.pointsTo.functionsOf(module, { kind: "variable", id, point: -1 }).length > 0,
    );
  const { home, decorators = [] } = fn.ir;
  const owner = home?.kind === "member" ? home.object : home;
  const ofClass = (owner?.kind === "function" ? module.functions[owner.id]!.ir.decorators : undefined) ?? [];
  return (
    isDeclaredHandler(fn) || decorators.length === 0
      ? [...decorators, ...ofClass].find(({ name }) => isOwn(name))
      : decorators[0]
  )?.name;
}

function seesRejection(call: Call): boolean {
  return /^(catch|finally|allSettled)$/.test(methodName(call) ?? "") || call.site.args.length > 1;
}

function isInTry({ fn, site }: Call): boolean {
  return regionsAround(fn.module.ir, site.to).some(({ kind }) => kind === "try");
}

export function mayBeAsync({ source }: FixSite, node: FunctionNode): boolean {
  const { parent } = node;
  if (node.generator || is(node.returnType?.typeAnnotation, "TSTypePredicate")) return false;
  if (is(parent, "MethodDefinition", "Property") && parent.kind !== "method" && parent.kind !== "init") return false;
  // A script may use `await` as a name.
  if (descendants(source, node).some((inner) => is(inner, "Identifier") && inner.name === "await")) return false;
  const isOverloaded = is(parent, "MethodDefinition")
    ? parent.parent.body.some(
        (other) =>
          other !== parent &&
          is(other, "MethodDefinition") &&
          other.static === parent.static &&
          source.getText(other.key) === source.getText(parent.key),
      )
    : is(node, "FunctionDeclaration") && (source.getDeclaredVariables(node)[0]?.defs.length ?? 0) > 1;
  return !isOverloaded;
}

/** Whether a function already gives a promise on every path, so that its callers need no change. */
function givesPromise({ ir, module }: Fn, { body }: FunctionNode): boolean {
  const ends = !is(body, "BlockStatement") || is(body.body.at(-1), "ReturnStatement");
  const values = ir.returns.filter((value) => value.kind !== "cast" || value.value.kind !== "unknown");
  const isPromise = (call: Call): boolean =>
    call.targets.length > 0
      ? call.targets.every(({ callee }) => callee.ir.async)
      : PROMISE_METHODS.has(methodName(call) ?? "") ||
        call.apis.some(({ callee }) => /^(Promise|promises)\b/.test(callee.name));
  return (
    ends &&
    values.length > 0 &&
    values.every((value) => value.kind === "result" && isPromise(module.calls[value.site]!))
  );
}

function asCallback({ workspace, module }: FixSite, { call, timing, to }: Edge): Objection[] {
  const cited = workspace.wording.cite(call);
  const isTest = module.file.isTest && TEST_REGISTRAR.test(spell(call.fn.module.ir, call.site.callee));
  if (isTest)
    return to.ir.parameters.some(({ name }) => name === "done")
      ? [refuted("callers", `the test of ${cited} takes a callback`)]
      : [];
  const library = libraryEffectOf(call);
  if (timing === "now" || (!to.role && !library))
    return [refuted("callers", `${cited} does not wait for its callback`)];
  if (library === "lock" || PROMISE_METHODS.has(methodName(call) ?? "")) return [];
  // A throw and a rejection both end the process.
  const isBare = library === "sets-timer" || contactsOf(call).length > 0;
  return isBare ? rejectionDiffers(workspace) : [unknown("callers", `${cited} does not wait for its callback`)];
}

/** Whether a method's class extends one that is not the project's. */
function overridesLibrary({ workspace, module }: FixSite, { ir: { home, name } }: Fn): boolean {
  const owner = home?.kind === "member" ? home.object : undefined;
  const statics = owner?.kind === "function" ? module.functions[owner.id]!.ir.statics : undefined;
  return (module.ir.allocations[statics ?? -1]?.parents ?? []).some((parent) => {
    const values = workspace.analysis.graph.pointsTo.valuesOf(module, parent);
    const isEmitter =
      values.length > 0 && values.every((value) => value.kind === "api" && value.api.module === "events");
    return !isEmitter && !name.startsWith("#") && (values.length === 0 || values.some(({ kind }) => kind !== "object"));
  });
}
