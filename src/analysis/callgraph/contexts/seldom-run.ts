import { RELAUNCH_EVENTS } from "../../../catalog/callback-takers.js";
import { within } from "../../ir/module-ir.js";
import { numberOf, spell, textOf } from "../../ir/queries.js";
import type { Graph } from "../graph.js";
import { isImported } from "../importers.js";
import { type Call, type Edge, type Fn, functionAt, regionsAround, type Spot, spotOf } from "../model.js";
import { isCommandAction, isCommandByName } from "../one-shot/commands.js";
import { isUnderHandler } from "../one-shot/one-shot.js";
import { Opening, openingAt, search } from "../one-shot/openings.js";
import type { Programs } from "../one-shot/programs.js";
import { hasManyHandlers } from "./application.js";
import type { ExecutionContexts } from "./execution-contexts.js";
import { NearestCaller } from "./nearest-caller.js";
import { OnlyFrom } from "./only-from.js";

/** An interval of this many milliseconds makes one file's I/O a negligible share of the loop's time. */
const SLOW_INTERVAL = 60_000;

/** A function that a top level calls may also be a job that is run once at first, so its name has to agree. */
const MAIN = /^(?:main|start|startup|boot|bootstrap|launch)(?:App|Application|Server)?$/;

/**
 * Which code is no part of the work of serving: it gets a process going or ends it, or is a script beside the
 * application. Unlike one-shot code it may have other work beside it. Every way to it has to show that, since a caller
 * that is out of view may be a request.
 */
export class SeldomRun {
  private readonly topLevels = new NearestCaller(isTopLevel, ({ carries, timing }) => carries && timing !== "handler");
  private readonly atLaunch: OnlyFrom;
  private readonly atLaunchOrSlowly: OnlyFrom;

  constructor(
    private readonly graph: Graph,
    private readonly contexts: ExecutionContexts,
    private readonly programs: Programs,
    private readonly isForDevelopment: (call: Call) => boolean,
  ) {
    const isRare = (call: Call): boolean => relaunches(call) || isForDevelopment(call);
    this.atLaunch = this.confinement(isRare);
    this.atLaunchOrSlowly = this.confinement((call) => isRare(call) || setsSlowTimer(call));
  }

  /** With `orSlowly`, a timer that fires at most once a minute may run it too. */
  has(spot: Spot, orSlowly: boolean): boolean {
    const confined = orSlowly ? this.atLaunchOrSlowly : this.atLaunch;
    return !this.isInLastingLoop(spot) && confined.has(functionAt(spot.module, spot.point));
  }

  /** The handlers of a registration that `isRare` are as seldom run as the code that registers them. */
  private confinement(isRare: (registration: Call) => boolean): OnlyFrom {
    const { contexts } = this;
    const isSealed = (fn: Fn): boolean =>
      isTopLevel(fn) || fn.module.file.isTest || isCommandByName(fn) || this.startsUp(fn) || this.isInSideScript(fn);
    const serves = (fn: Fn): boolean => {
      const registrations = fn.incoming.filter(({ timing }) => timing === "handler");
      const isSpared = registrations.length > 0 && registrations.every(({ call }) => isRare(call));
      return !isSpared && contexts.handlerOf(fn) === fn && isUnderHandler(fn);
    };
    return new OnlyFrom({
      isSource: isSealed,
      isSealed,
      isQuiet: ({ call }) => contexts.isExcused(call) || precedesExit(spotOf(call)) || this.isForDevelopment(call),
      isOpen: (fn) =>
        serves(fn) || contexts.hasUnseenCallers(fn) || fn.incoming.some((edge) => edge.carries && this.mayRecur(edge)),
    });
  }

  /** Whether one run of the caller can set the callee going for as long as the process lives. */
  private mayRecur(edge: Edge): boolean {
    const { kind, timing, to, through, call } = edge;
    // A package may keep a function even when it is awaited, as a subscription does. The project's own code is in view.
    const isRunOut = through ? call.site.use === "awaited" : to.role !== undefined || isCommandAction(edge);
    const isKept = kind === "callback" && timing !== "now" && !isRunOut;
    return (isKept && !this.isInSideScript(call.fn)) || this.isInLastingLoop(spotOf(call));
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

  /** What opens the server, or is a program's `main`, is start-up even when a "restart" route runs it again. */
  private startsUp(fn: Fn): boolean {
    if (fn.role?.timing === "handler") return false;
    if (fn.calls.some((call) => openingAt(call) === Opening.listens)) return this.topLevels.of(fn) !== undefined;
    const runsIt = ({ kind, call }: Edge): boolean =>
      kind === "call" && call.fn === fn.parent && isTopLevel(call.fn) && call.site.args.length === 0;
    return MAIN.test(fn.ir.name) && fn.incoming.some(runsIt) && search(fn) !== Opening.none;
  }
}

function isTopLevel({ id }: Fn): boolean {
  return id === 0;
}

function relaunches({ apis, fn, site: { args } }: Call): boolean {
  const event = args[0] && textOf(fn.module.ir, args[0]);
  return apis.some(({ callee }) => RELAUNCH_EVENTS.has(`${callee.module}:${event}`));
}

function setsSlowTimer({ apis, fn }: Call): boolean {
  return apis.some(
    ({ callee, args }) => callee.name === "setInterval" && numberOf(fn.module.ir, args[1]) >= SLOW_INTERVAL,
  );
}

/** Whether the process ends in the same block and turn, so that whoever waits is never served anyway. */
export function precedesExit({ module, point }: Spot): boolean {
  const { ir } = module;
  const fn = functionAt(module, point);
  const exit = fn.calls.find(
    ({ site }) =>
      site.to > point && ir.regionAt[site.to] === ir.regionAt[point] && spell(ir, site.callee) === "process.exit",
  );
  return exit !== undefined && !fn.awaits.some((wait) => wait.point >= point && wait.point < exit.site.to);
}
