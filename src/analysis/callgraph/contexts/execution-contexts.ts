import { apiKey, byApi } from "../../../catalog/api-name.js";
import { onceWrappers, PROMISE_METHODS } from "../../../catalog/callback-takers.js";
import { memberOf } from "../../ir/module-ir.js";
import { memo } from "../../maps.js";
import type { PointsTo } from "../../points-to/points-to.js";
import type { Graph } from "../graph.js";
import { type Guard, guardAround } from "./guards.js";
import { isImported } from "../importers.js";
import { type Call, type Edge, type Fn, methodName, type Module, ownExports, regionsAround } from "../model.js";
import { NearestCaller } from "./nearest-caller.js";
import { OnlyFrom } from "./only-from.js";
import { WorkerThreads } from "./worker-threads.js";

const ONCE_WRAPPERS = byApi(onceWrappers);

/** In what circumstances each function runs. Each answer is found by a search upward from the function. */
export class ExecutionContexts {
  /** Reached only from tests. */
  readonly testOnly: OnlyFrom;
  /** Reached only from tests, worker threads or exit listeners, where blocking stalls nobody. */
  private readonly offLoop: OnlyFrom;
  /** Reached only from behind once-only guards or under `@allowBlocking`. */
  private readonly excused: OnlyFrom;
  private readonly handlers: NearestCaller;
  /** The handlers that pass no guard on the way, whoever owns its slot. */
  private readonly plainHandlers: NearestCaller;
  private readonly workers: WorkerThreads;
  private readonly atLaunch = new Map<Fn, boolean>();

  constructor(private readonly graph: Graph) {
    const workers = (this.workers = new WorkerThreads(graph));
    const isPublic = (fn: Fn): boolean => this.hasUnseenCallers(fn);
    const inTest = (fn: Fn): boolean => fn.module.file.isTest;
    this.testOnly = new OnlyFrom({ isSource: inTest, isSealed: inTest, isQuiet: () => false, isOpen: isPublic });

    const leavesLoop = (edge: Edge): boolean => edge.timing === "exit" || workers.runsCall(edge.call);
    const inExitListener = (fn: Fn): boolean => fn.incoming.length === 0 && fn.parent?.role?.timing === "exit";
    const isOffLoop = (fn: Fn): boolean => inTest(fn) || inExitListener(fn) || workers.loadsOnly(fn.module);
    this.offLoop = new OnlyFrom({
      isSource: isOffLoop,
      isSealed: inTest,
      isQuiet: leavesLoop,
      isOpen: (fn) => isPublic(fn) && !isOffLoop(fn),
    });

    const ignored = (fn: Fn): boolean => isAllowed(fn) || this.offLoop.has(fn);
    const handlersAvoiding = (isGuarded: (call: Call) => boolean): NearestCaller =>
      new NearestCaller(
        (fn) => isRepeated(fn) && !ignored(fn),
        (edge) => edge.carries && !isGuarded(edge.call) && !leavesLoop(edge) && !isAllowed(edge.to),
      );
    this.plainHandlers = handlersAvoiding((call) => this.isNeverReset(guardAround(call)));
    this.handlers = handlersAvoiding((call) => this.runsOnce(call));
    this.excused = new OnlyFrom({
      isSource: ignored,
      isSealed: ignored,
      isQuiet: (edge) => this.runsOnce(edge.call),
      isOpen: (fn) => fn.role?.timing === "handler" || isPublic(fn),
    });
  }

  /** A slot that is made anew for each request or connection guards nothing for long. */
  runsOnce(call: Call): boolean {
    return wrapsOnce(call) || this.staysFilled(guardAround(call));
  }

  staysFilled(guard: Guard | undefined): boolean {
    return this.isNeverReset(guard) && !(guard?.owner && this.plainHandlers.of(guard.owner));
  }

  private isNeverReset(guard: Guard | undefined): boolean {
    return guard?.resetters.every((fn) => this.isIdleWhileServing(fn)) ?? false;
  }

  /** A declared function that at most tests and start-up call, such as one that clears a cache between tests. */
  private isIdleWhileServing(fn: Fn): boolean {
    if (fn.role || fn.parent?.id !== 0 || fn.ir.home || this.hasUnseenCallers(fn)) return false;
    if (fn.incoming.some(({ call }) => !call.fn.module.file.isTest)) return this.runsOnlyAtLaunch(fn);
    // The callers of a module that nothing imports are not in view.
    return isImported(this.graph, fn.module) && fn.ir.name !== "";
  }

  /** Whether every way to it begins at a top level, and none can come round again. */
  private runsOnlyAtLaunch(start: Fn): boolean {
    return memo(this.atLaunch, start, () => {
      const uncounted = new Map<Fn, number>([[start, 0]]);
      const callersOf = ({ incoming }: Fn): Edge[] => incoming.filter(({ call }) => !call.fn.module.file.isTest);
      for (const fn of uncounted.keys()) {
        const edges = callersOf(fn);
        if (fn.id !== 0 && (edges.length === 0 || this.hasUnseenCallers(fn) || edges.some(mayRecur))) return false;
        for (const { call } of edges) uncounted.set(call.fn, (uncounted.get(call.fn) ?? 0) + 1);
      }
      // Only where there is no recursion can each function be taken after all that it calls.
      const taken = uncounted.get(start) === 0 ? [start] : [];
      for (const fn of taken) {
        for (const { call } of callersOf(fn)) {
          const left = uncounted.get(call.fn)! - 1;
          uncounted.set(call.fn, left);
          if (left === 0) taken.push(call.fn);
        }
      }
      return taken.length === uncounted.size;
    });
  }

  /** Whether blocking in `fn` can hold up the main event loop, and has not been excused. */
  mayStallLoop(fn: Fn): boolean {
    return !this.excused.has(fn);
  }

  /** Whether the call runs only once, or only in a worker thread. */
  isExcused(call: Call): boolean {
    return this.runsOnce(call) || this.workers.runsCall(call);
  }

  /** The nearest handler that provably reaches `fn`. */
  handlerOf(fn: Fn): Fn | undefined {
    return this.handlers.of(fn);
  }

  /** Package exports with their methods, handlers that nothing registers, and namesakes of unresolved method calls. */
  hasUnseenCallers(fn: Fn): boolean {
    const { graph } = this;
    if (fn.role?.timing === "handler" && fn.incoming.every((edge) => edge.timing !== "handler")) return true;
    const exported = graph.index(publicFunctions).get(fn);
    if (exported.includes("function")) return true;
    if (!fn.incoming.every((edge) => edge.call.fn.module.file.isTest)) return false;
    return exported.length > 0 || (fn.ir.name !== "" && graph.index(unresolvedMethods).has(fn.ir.name));
  }
}

/** A wrapper that a function makes is new on each of its runs. */
function wrapsOnce({ fn, apis }: Call): boolean {
  return fn.id === 0 && apis.some(({ callee }) => ONCE_WRAPPERS.has(apiKey(callee)));
}

function* unresolvedMethods({ calls, file }: Module): Iterable<[string, true]> {
  if (file.isTest) return;
  const names = calls.map((call) => (call.apis.length + call.edges.length > 0 ? undefined : methodName(call)));
  for (const name of new Set(names)) if (name !== undefined) yield [name, true];
}

/** The functions that a module offers to callers outside the project, and the methods of those that are classes. */
function* publicFunctions(module: Module, pointsTo: PointsTo): Iterable<[Fn, "function" | "method"]> {
  const object = ownExports(module);
  // Serverless platforms call this export, and nothing in the source says so.
  if (!module.file.isTest)
    for (const fn of pointsTo.functionsOf(module, memberOf(object, "handler"))) yield [fn, "function"];
  if (!module.file.isEntry) return;
  for (const value of pointsTo.valuesOf(module, { kind: "either", options: [object, { kind: "item", object }] })) {
    if (value.kind !== "object" || !value.fn) continue;
    yield [value.fn, "function"];
    for (const allocation of [value.fn.ir.members, value.fn.ir.statics]) {
      for (const [, method] of value.module.ir.allocations[allocation ?? -1]?.properties ?? []) {
        if (method.kind === "function") yield [value.module.functions[method.id]!, "method"];
      }
    }
  }
}

/** The edges along which `fn` sets other functions going. */
export function outgoing(fn: Fn): Edge[] {
  return fn.calls.flatMap((call) => call.edges.filter((edge) => edge.carries));
}

/** Whether the function, or one that it is written in, is tagged `@allowBlocking`. */
export function isAllowed(fn: Fn): boolean {
  for (let outer: Fn | undefined = fn; outer; outer = outer.parent) if (outer.ir.tag === "allowBlocking") return true;
  return false;
}

/** Whether one run of the caller may set the callee going more than once. */
function mayRecur({ kind, call }: Edge): boolean {
  if (kind === "callback" && !PROMISE_METHODS.has(methodName(call) ?? "")) return true;
  return regionsAround(call.fn.module.ir, call.site.to).some((region) => region.kind === "loop");
}

/** A handler, or a timer callback that sets the timer again. */
function isRepeated(fn: Fn): boolean {
  if (fn.role?.timing !== "later") return fn.role?.timing === "handler";
  return fn.incoming.some(
    ({ call }) =>
      call.apis.some(({ callee }) => callee.name === "setTimeout") &&
      (call.fn === fn || outgoing(fn).some(({ to }) => to === call.fn)),
  );
}
