import { apiKey, apiLabel, type ApiName, byApi } from "../../../catalog/api-name.js";
import * as takers from "../../../catalog/callback-takers.js";
import { type Expr, memberOf, stringOf } from "../../ir/module-ir.js";
import type { PointsTo } from "../../points-to/points-to.js";
import { type Call, type Fn, methodName, type Module, receiverOf, type Target } from "../model.js";
import { functionsIn, handlersIn } from "../handlers/given-functions.js";
import { isErrorFirst, isMiddleware, mayBeMiddleware } from "../handlers/signatures.js";
import { unlistedHandlers } from "../handlers/unlisted-libraries.js";
import { commandTaker } from "../one-shot/commands.js";
import { definitionOf, mayHoldFunction, propertyOf, spell, textOf } from "../../ir/queries.js";
import type { Value } from "../../points-to/values.js";

/** What a call does with the functions that it is handed. */
export interface Taking {
  readonly timing: takers.Timing;
  /** Absent when the callee is not known to run them from the event loop, which leaves them plain functions. */
  readonly label?: string;
  readonly functions: readonly Fn[];
  readonly iterates?: boolean;
  /** What their parameters get, where known. */
  readonly args?: readonly Expr[];
}

const TAKERS = byApi([
  ...takers.callbackTakers,
  ...takers.deferringWrappers.map((api): takers.CallbackTaker => ({ ...api, timing: "later" })),
]);
const PASS_THROUGHS = byApi(takers.passThroughs);

/** Finds out how library calls, and calls that look like a framework's, treat their function arguments. */
export class Callbacks {
  /** `isRegistrar` tells the calls that the user has listed as registering handlers. */
  constructor(
    private readonly pointsTo: PointsTo,
    private readonly isRegistrar: (call: Call) => boolean,
  ) {}

  takingOf(call: Call): Taking | undefined {
    const { args } = call.site;
    if (call.onCollection || !args.some(mayHoldFunction)) return undefined;
    const { module } = call.fn;
    if (this.isRegistrar(call)) {
      const label = `a handler registered with \`${spell(module.ir, call.site.callee)}\``;
      return { timing: "handler", label, functions: this.handlersIn(module, args) };
    }
    for (const { callee } of call.apis) {
      if (PASS_THROUGHS.has(apiKey(callee))) return undefined;
      const taking = this.byOrigin(call, callee);
      if (taking) return taking;
    }
    const taking = this.byAllocation(call);
    if (taking?.functions.length || call.targets.length > 0) return taking;
    const command = commandTaker(call);
    if (command) {
      const options = args.flatMap((arg) => command.properties?.map((name) => memberOf(arg, name)) ?? []);
      return {
        timing: "later",
        functions: [...args, ...options].flatMap((arg) => this.pointsTo.functionsOf(module, arg)),
      };
    }
    const isPlainMethod =
      takers.PROMISE_METHODS.has(methodName(call) ?? "") || takers.ITERATING_METHODS.has(methodName(call) ?? "");
    const handlers = isPlainMethod ? [] : unlistedHandlers(this.pointsTo, call);
    if (handlers.length > 0)
      return { timing: "handler", label: `a handler given to \`${shortCallee(call)}\``, functions: handlers };
    return { timing: "later", functions: args.flatMap((arg) => this.evidentFunctions(module, arg)) };
  }

  private byOrigin(call: Call, api: ApiName): Taking | undefined {
    const { module } = call.fn;
    const { args } = call.site;
    const taker = TAKERS.get(apiKey(api));
    const name = api.name.includes("(") ? shortCallee(call) : apiLabel(api);
    if (taker?.timing === "handler") {
      const isServed = (keys: readonly string[]): boolean =>
        taker.options?.includes(keys[0]!) ?? takers.HANDLER_OPTIONS.has(keys[0]!);
      const given = functionsIn(this.pointsTo, module, args, isServed);
      return { timing: "handler", label: `the \`${name}\` handler`, functions: given.map(({ fn }) => fn) };
    }
    if (taker) {
      const items: Expr[] | undefined = taker.iterates && args[0] ? [{ kind: "item", object: args[0] }] : undefined;
      const candidates = api.name.startsWith("JSON.") || taker.iterates ? args.slice(1) : args;
      const functions = candidates.flatMap((arg) => this.pointsTo.functionsOf(module, arg));
      return { ...taker, label: `a \`${name}\` callback`, functions, args: items };
    }
    const last = args.at(-1);
    const takesCallback = takers.IO_MODULES.has(api.module) && !/Sync$|\(\)/.test(api.name);
    if (!takesCallback || !last) return undefined;
    return { timing: "later", label: `a \`${name}\` callback`, functions: this.pointsTo.functionsOf(module, last) };
  }

  private byAllocation(call: Call): Taking | undefined {
    const { module } = call.fn;
    const { ir } = module;
    const { args } = call.site;
    const name = methodName(call);
    const receiver = receiverOf(call);
    const [first] = args;
    const isRouter = (value: Value): boolean => value.kind === "api" && takers.ROUTER_MODULES.has(value.api.module);
    if (call.site.callee.kind === "item" && receiver && this.pointsTo.valuesOf(module, receiver).some(isRouter)) {
      return { timing: "handler", label: "a route's handler", functions: this.handlersIn(module, args) };
    }
    if (name === undefined || !receiver || !first) return undefined;
    const own = call.targets.length > 0;
    if (takers.PROMISE_METHODS.has(name) && !own) {
      const functions = args.flatMap((arg) => this.pointsTo.functionsOf(module, arg));
      return { timing: "later", label: `a \`.${name}\` callback`, functions, args: name === "then" ? [receiver] : [] };
    }
    if (takers.ITERATING_METHODS.has(name) && !own) {
      const callback = name.startsWith("replace") ? args[1] : first;
      const functions = callback ? this.pointsTo.functionsOf(module, callback) : [];
      // `collection.find(query, (error, rows) => …)` is a database's method and not an array's.
      if (functions.some(isErrorFirst) && args.length > 1) return undefined;
      const item: Expr = { kind: "item", object: receiver };
      return { timing: "now", functions, iterates: true, args: name.startsWith("reduce") ? [receiver, item] : [item] };
    }
    const text = textOf(ir, first);
    const handlers = (label: string, candidates = args): Taking => ({
      timing: "handler",
      label,
      functions: this.handlersIn(module, candidates),
    });
    const isRunAtOnce = (): boolean => own && call.targets.every(({ callee }) => onlyCalls(callee, args.length - 1));
    if ((takers.addsListener(name) || takers.MIDDLEWARE_METHODS.has(name)) && isRunAtOnce()) return undefined;
    // With no event before it, the function is being wrapped and not listened with.
    if (name === "once" && args.length === 1) return undefined;
    if (takers.addsListener(name) || name === "listen") {
      const listener = handlers(
        name === "listen" ? "a `listen` callback" : `the listener for \`${text === "…" ? spell(ir, first) : text}\``,
        args.slice(-1),
      );
      return { ...listener, timing: this.listenerTiming(module, receiver, name, text) };
    }
    if (takers.ROUTE_METHODS.has(name)) {
      const chained = routeOf(module, receiver);
      // A route may have a name before its path.
      const paths = args.slice(0, Math.min(2, args.length - 1)).map((arg) => textOf(ir, arg));
      const path = chained ?? paths.find((candidate) => /^…?[/*]/.test(candidate));
      const route = handlers(`the handler for \`${name.toUpperCase()} ${path ?? spell(ir, first)}\``);
      const isPath = path !== undefined || call.apis.some(({ callee }) => takers.ROUTER_MODULES.has(callee.module));
      const fits = (fn: Fn): boolean => isMiddleware(fn) || (isPath && !isErrorFirst(fn));
      return { ...route, functions: route.functions.filter(fits) };
    }
    if (takers.RESOLVER_METHODS.has(name) && args.length === 1 && !own && isProcedure(module, receiver))
      return handlers(`a \`${name}\` procedure`);
    if (takers.MIDDLEWARE_METHODS.has(name)) {
      const middleware = handlers(name === "use" ? "a middleware" : `a \`${name}\` handler`);
      return name === "use" ? { ...middleware, functions: middleware.functions.filter(mayBeMiddleware) } : middleware;
    }
    // A plug-in's `tap` takes an options object in place of the name.
    if (
      takers.NAMED_HANDLER_METHODS.has(name) &&
      args.length > 1 &&
      // A question at a terminal is a `prompt` too.
      !(name === "prompt" && text.includes(" ")) &&
      (first.kind !== "allocation" || name.startsWith("tap"))
    ) {
      return handlers(`the handler for \`${text === "…" ? spell(ir, first) : text}\``, args.slice(1));
    }
    if (takers.COMMAND_METHODS.has(name) && args.length === 2) {
      const command = handlers(`the handler for \`${text}\``);
      return { ...command, functions: command.functions.filter(mayBeMiddleware) };
    }
    if (name === "route" || name === "run") {
      const url = propertyOf(ir, first, "url") ?? propertyOf(ir, first, "path");
      const isOptions = definitionOf(ir, first).kind === "allocation";
      return isOptions ? handlers(url ? `the handler for \`${textOf(ir, url)}\`` : "a handler", [first]) : undefined;
    }
    return undefined;
  }

  private listenerTiming(module: Module, emitter: Expr, method: string, event: string): takers.Timing {
    if (takers.APP_EXIT_EVENTS.has(event)) return "exit";
    const onProcess = (): boolean =>
      this.pointsTo.valuesOf(module, emitter).some((value) => value.kind === "api" && value.api.name === "process");
    // `for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, …)` names no event that can be seen.
    if ((takers.PROCESS_EXIT_EVENTS.has(event) || event === "…") && onProcess()) return "exit";
    return method === "listen" || takers.ONCE_METHODS.has(method) || takers.ONE_SHOT_EVENTS.has(event)
      ? "later"
      : "handler";
  }

  private handlersIn(module: Module, args: readonly Expr[]): Fn[] {
    return handlersIn(this.pointsTo, module, args);
  }

  /** The functions that an argument plainly is or lists. Following every argument of every call would cost too much. */
  private evidentFunctions(module: Module, arg: Expr, depth = 0): Fn[] {
    const value = definitionOf(module.ir, arg);
    if (value.kind === "function") {
      const fn = module.functions[value.id]!;
      return fn.ir.members === undefined ? [fn] : [];
    }
    const maker = value.kind === "result" ? module.calls[value.site] : undefined;
    const makesFunction = ({ callee }: Target<Fn>): boolean =>
      callee.ir.returns.some(({ kind }) => kind === "function");
    if (maker && (methodName(maker) === "bind" || maker.targets.some(makesFunction)))
      return this.pointsTo.functionsOf(module, value);
    if (arg.kind !== "allocation" || depth > 1) return [];
    const { items, properties } = module.ir.allocations[arg.id]!;
    return [...items, ...properties.map(([, property]) => property)].flatMap((item) =>
      item.kind === "function" || item.kind === "allocation" ? this.evidentFunctions(module, item, depth + 1) : [],
    );
  }
}

/** Whether a function does nothing with a parameter but call it there and then, and so registers nothing. */
function onlyCalls(fn: Fn, index: number): boolean {
  const { ir } = fn.module;
  const ids = fn.calls.flatMap(({ site: { callee } }) => {
    const value = definitionOf(ir, callee);
    const isParameter = value.kind === "parameter" && value.fn === fn.id && value.index === index;
    return isParameter && callee.kind === "variable" ? [callee.id] : [];
  });
  const mentions = ir.mentionAt.subarray(fn.ir.from, fn.ir.to + 1).filter((id) => id === ids[0]);
  return ids.length > 0 && mentions.length === ids.length;
}

/** A long chain of calls goes by its last name. */
function shortCallee(call: Call): string {
  const spelled = spell(call.fn.module.ir, call.site.callee);
  return spelled.includes("(") ? `.${methodName(call) ?? spelled}` : spelled;
}

/** The path in `router.route("/path").get(…).post(…)`. */
function routeOf(module: Module, receiver: Expr): string | undefined {
  let value = definitionOf(module.ir, receiver);
  for (let step = 0; step < 8 && value.kind === "result"; step++) {
    const { callee, args } = module.ir.sites[value.site]!;
    if (callee.kind !== "member") return undefined;
    if (callee.name === "route") return stringOf(args[0]) ?? "…";
    value = callee.object;
  }
  return undefined;
}

/** Whether it is tRPC's or a kindred builder, which most files import from another, named `publicProcedure` or the like. */
function isProcedure({ ir }: Module, receiver: Expr): boolean {
  for (let part = receiver; ;) {
    if (part.kind === "result") part = ir.sites[part.site]!.callee;
    else if (part.kind !== "member") return /procedure$/i.test(spell(ir, part));
    else if (part.name === "input" || /procedure$/i.test(part.name)) return true;
    else part = part.object;
  }
}
