import type { Graph } from "../graph.js";
import { isImported } from "../importers.js";
import type { Fn } from "../model.js";
import { isUnderHandler } from "../one-shot/one-shot.js";
import { Opening, openingAt } from "../one-shot/openings.js";
import type { Programs } from "../one-shot/programs.js";
import { hasManyHandlers } from "./application.js";
import type { ExecutionContexts } from "./execution-contexts.js";
import { NearestCaller } from "./nearest-caller.js";
import { OnlyFrom } from "./only-from.js";

/** Which code does the everyday work of handlers, and which the work of getting a process going. */
export class Serving {
  private readonly handlers: NearestCaller;
  private readonly launches = new NearestCaller(isTopLevel, ({ carries, timing }) => carries && timing !== "handler");
  private readonly launchOnly = new OnlyFrom({
    isSource: isTopLevel,
    isSealed: isTopLevel,
    isQuiet: () => false,
    isOpen: () => false,
  });

  constructor(
    private readonly graph: Graph,
    private readonly contexts: ExecutionContexts,
    private readonly programs: Programs,
  ) {
    this.handlers = new NearestCaller(
      (fn) => contexts.handlerOf(fn) === fn && isUnderHandler(fn) && !this.isInSideScript(fn),
      ({ carries, call }) => carries && !contexts.isExcused(call) && !this.startsUp(call.fn),
    );
  }

  /** Whether a handler reaches `fn`, other than by running the start-up again as a "restart" route does. */
  isServed(fn: Fn): boolean {
    return this.contexts.handlerOf(fn) !== undefined && !this.startsUp(fn) && this.handlers.of(fn) !== undefined;
  }

  /** Whether code that is out of view may call `fn` again and again, as against top levels or nothing at all. */
  mayBeCalled(fn: Fn): boolean {
    return (
      !this.launchOnly.has(fn) &&
      (fn.module.file.isEntry || isImported(this.graph, fn.module) || fn.ir.home !== undefined)
    );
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

  private startsUp(fn: Fn): boolean {
    return (
      fn.role?.timing !== "handler" &&
      fn.calls.some((call) => openingAt(call) === Opening.listens) &&
      this.launches.of(fn) !== undefined
    );
  }
}

function isTopLevel({ id }: Fn): boolean {
  return id === 0;
}
