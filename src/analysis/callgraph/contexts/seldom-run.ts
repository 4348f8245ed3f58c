import { within } from "../../ir/module-ir.js";
import type { Graph } from "../graph.js";
import { isImported } from "../importers.js";
import { type Edge, type Fn, functionAt, regionsAround, type Spot, spotOf } from "../model.js";
import { isCommandAction, isCommandByName } from "../one-shot/commands.js";
import { isUnderHandler } from "../one-shot/one-shot.js";
import { Opening, openingAt } from "../one-shot/openings.js";
import type { Programs } from "../one-shot/programs.js";
import { hasManyHandlers } from "./application.js";
import type { ExecutionContexts } from "./execution-contexts.js";
import { NearestCaller } from "./nearest-caller.js";
import { OnlyFrom } from "./only-from.js";

/**
 * Which code runs only to get a process going, or in a script beside the application. Unlike one-shot code it may have
 * other work beside it. Every way to it has to show that: a caller that is out of view may be a request.
 */
export class Launch {
  private readonly topLevels = new NearestCaller(isTopLevel, ({ carries, timing }) => carries && timing !== "handler");
  private readonly confined: OnlyFrom;

  constructor(
    private readonly graph: Graph,
    contexts: ExecutionContexts,
    private readonly programs: Programs,
  ) {
    const isSealed = (fn: Fn): boolean =>
      isTopLevel(fn) || fn.module.file.isTest || isCommandByName(fn) || this.startsUp(fn) || this.isInSideScript(fn);
    this.confined = new OnlyFrom({
      isSource: isSealed,
      isSealed,
      isQuiet: ({ call }) => contexts.isExcused(call),
      isOpen: (fn) =>
        (contexts.handlerOf(fn) === fn && isUnderHandler(fn)) ||
        contexts.hasUnseenCallers(fn) ||
        fn.incoming.some((edge) => edge.carries && this.mayRecur(edge)),
    });
  }

  runsOnly(spot: Spot): boolean {
    return !this.isInLastingLoop(spot) && this.confined.has(functionAt(spot.module, spot.point));
  }

  /** Whether one run of the caller can set the callee going for as long as the process lives. */
  private mayRecur(edge: Edge): boolean {
    const { kind, timing, to, through, call } = edge;
    const isKeptByPackage = kind === "callback" && timing === "later" && !to.role && !through;
    return (
      (isKeptByPackage && call.site.use !== "awaited" && !isCommandAction(edge) && !this.isInSideScript(call.fn)) ||
      this.isInLastingLoop(spotOf(call))
    );
  }

  /** A `for await`, or a `while` that waits, is how a consumer takes its work. */
  private isInLastingLoop({ module, point }: Spot): boolean {
    const fn = functionAt(module, point);
    const lasts = regionsAround(module.ir, point).some(
      (region) =>
        region.kind === "loop" &&
        fn.awaits.some((wait) => (region.exits ? within(wait.point, region) : wait.point === region.from)),
    );
    return lasts && !this.isInSideScript(fn);
  }

  /** A script beside the application has listeners too, and nobody waits behind them. */
  private isInSideScript({ module }: Fn): boolean {
    const { graph, programs } = this;
    return (
      programs.isProgram(module) &&
      !isImported(graph, module) &&
      !hasManyHandlers(module) &&
      programs.isScriptOnly(module)
    );
  }

  /** The function that opens the server is start-up even when a "restart" route runs it again. */
  private startsUp(fn: Fn): boolean {
    return (
      fn.role?.timing !== "handler" &&
      fn.calls.some((call) => openingAt(call) === Opening.listens) &&
      this.topLevels.of(fn) !== undefined
    );
  }
}

function isTopLevel({ id }: Fn): boolean {
  return id === 0;
}
