import { waitsOutside } from "../../../catalog/call-effects.js";
import type { Analysis } from "../../../analysis/analysis.js";
import { type Call, type Edge, type Fn } from "../../../analysis/callgraph/model.js";
import { addEffects, type Effects, noEffects } from "../../../analysis/effects/summary/effects.js";
import { isWaitedFor, promiseChainOf } from "../../../analysis/effects/summary/function-facts.js";
import { contactsOf, libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import { settlesPromise } from "../../../analysis/effects/summary/promises.js";
import type { Summaries } from "../../../analysis/effects/summary/summaries.js";
import { type Region, within } from "../../../analysis/ir/module-ir.js";
import type { Lock } from "../../../analysis/locksets/lock.js";
import { memo } from "../../../analysis/maps.js";
import { passedTests } from "../files/existence.js";
import type { NamedFile } from "../files/file-names.js";
import {
  handlersOf,
  isOnEveryPath,
  mayBeCase,
  outerRegions,
  regionsAt,
  returnsAtEnd,
  skippedRegions,
} from "./control-flow.js";

/** A stretch of code that a new `await` cuts in three, as the function `fn` sees it. */
export interface Stretch {
  readonly fn: Fn;
  readonly before: Effects;
  readonly during: Effects;
  readonly after: Effects;
  /** It begins with `fn`, or ends with it, and so goes on in its callers. */
  readonly isFirst: boolean;
  readonly isLast: boolean;
  /** What is thrown in it comes out of `fn`, before any wait that would end it. */
  readonly mayFail: boolean;
  readonly keepsOrder: boolean;
  /** The files whose lock the plan takes around the cut, and the locks that are held there already. */
  readonly planned: readonly NamedFile[];
  readonly held: readonly Lock[];
}

/** The code on one side of a point that runs in the same turn of the event loop. */
export interface Side {
  readonly effects: Effects;
  /** It goes on into the function's callers. */
  readonly isOpen: boolean;
}

/** How many helpers deep the first or the last real wait is looked for. Below that, all of a helper counts. */
const DEEPEST_HELPER = 6;
/** A function with more callers above it than this is taken to be among them. */
const MOST_CALLERS = 200;

/**
 * Finds the stretch of code around a point that nothing can interrupt. An `await` ends it only if every path passes
 * that, and only if it surely returns to the event loop: an async function that never waits lets no other request in.
 */
export class Stretches {
  private readonly summaries: Summaries;
  private readonly sides = new Map<Fn, Map<string, Side>>();
  private readonly pauses = Array.from({ length: DEEPEST_HELPER + 1 }, () => new Map<Fn, Call[]>());

  constructor(analysis: Analysis) {
    this.summaries = analysis.effects;
  }

  /** What has run when `fn` comes to `point`, which is left out. `anchor` is the code that the point is at an edge of. */
  before(fn: Fn, point: number, anchor = { from: point, to: point }, depth = 0): Side {
    return this.remembered(fn, `<${point} ${anchor.from} ${depth}`, () => {
      const around = regionsAt(fn, anchor.from).filter(({ to }) => to >= anchor.to);
      const pause = this.pausesIn(fn, depth).findLast(
        ({ site }) => site.to < point && isOnEveryPath(fn, site.to, around),
      );
      const start = pause?.site.to ?? -1;
      const loop = around.findLast(({ kind, from }) => kind === "loop" && from > start);
      const skipped = skippedRegions(fn, point, around, loop);
      const includes = (at: number): boolean =>
        at > start &&
        (at < point || (loop !== undefined && within(at, loop))) &&
        !skipped.some((region) => within(at, region));
      const effects = this.summaries.bodies.of(fn, includes);
      // In a loop, or a recursion, the same test may have failed before.
      const passed = passedTests(fn, around).filter(() => !loop && !isRecursive(fn));
      for (const [key, effect] of [...effects.files].filter(([, { contact }]) => passed.includes(contact.call))) {
        effects.files.delete(key);
        effects.files.set(`${key} found`, { ...effect, isFound: true });
      }
      for (const edge of calledBy(pause))
        this.summaries.bodies.lift(
          this.before(edge.to, edge.to.ir.to + 1, undefined, depth + 1).effects,
          edge,
          effects,
        );
      return { effects, isOpen: !pause };
    });
  }

  /** What runs next once `fn` has passed `point`, which is left out. */
  after(fn: Fn, point: number, anchor = { from: point, to: point }, depth = 0): Side {
    return this.remembered(fn, `>${point} ${anchor.from} ${anchor.to} ${depth}`, () => {
      const around = regionsAt(fn, anchor.from).filter(({ to }) => to >= anchor.to);
      return this.withFailure(fn, point, around, depth, this.onward(fn, point, around, depth));
    });
  }

  /** What runs next if a call fails, in the turn in which it does. A failure skips the waits on its way to a `catch`. */
  afterFailure(call: Call): Side {
    const { fn, site } = call;
    if (promiseChainOf(call).length > 1) return this.after(fn, site.to);
    return this.remembered(fn, `!${site.to}`, () =>
      this.withFailure(fn, site.to, regionsAt(fn, site.to), 0, { effects: noEffects(), isOpen: false }),
    );
  }

  /** Adds to a side each `catch` and `finally` around `point`, and the code behind a `catch` that does not return. */
  private withFailure(fn: Fn, point: number, around: readonly Region[], depth: number, side: Side): Side {
    const { effects } = side;
    const handlers = handlersOf(fn, around).filter(({ from }) => from > point);
    for (const handler of handlers) {
      addEffects(
        effects,
        this.summaries.bodies.of(fn, (at) => within(at, handler)),
      );
      if (handler.kind === "catch" && !returnsAtEnd(fn, handler))
        addEffects(effects, this.onward(fn, handler.to, outerRegions(fn, handler), depth).effects);
    }
    return { effects, isOpen: side.isOpen || handlers.length > 0 };
  }

  /** What runs after `point`, which is in the regions `around`, if nothing is thrown. */
  private onward(fn: Fn, point: number, around: readonly Region[], depth: number): Side {
    const isInLoop = around.some(({ kind }) => kind === "loop");
    const exit = isInLoop
      ? around.slice(0, 1).find(({ returns }) => returns)
      : around.find((region) => region.kind === "branch" && returnsAtEnd(fn, region));
    const pause = this.pausesIn(fn, depth).find(
      ({ site }) => site.to > point && site.to <= (exit?.to ?? Infinity) && isOnEveryPath(fn, site.to, around),
    );
    const jumps = fn.regions.filter(
      ({ leaves, from }) => leaves && from > point && from < (pause?.site.to ?? Infinity),
    );
    // `break` and `continue` get past the next wait.
    const mayBreak = around.some(mayBeCase) && jumps.some(({ returns, throws }) => !returns && !throws);
    const last = mayBreak || (isInLoop && jumps.length > 0) ? undefined : pause;
    const end = last?.site.to ?? exit?.to ?? Infinity;
    const loop = around.findLast(({ kind, to }) => kind === "loop" && to < end);
    const skipped = skippedRegions(fn, point, around, loop);
    const called = calledBy(last);
    const includes = (at: number): boolean =>
      ((at > point && at <= end) || (loop !== undefined && within(at, loop))) &&
      !(at === end && called.length > 0) &&
      !skipped.some((region) => within(at, region));
    const effects = this.summaries.bodies.of(fn, includes);
    for (const edge of called)
      this.summaries.bodies.lift(this.after(edge.to, edge.to.ir.from - 1, undefined, depth + 1).effects, edge, effects);
    if (called.length > 0) addEffects(effects, this.summaries.bodies.ofResolution(last!));
    return { effects, isOpen: !last || jumps.length > 0 };
  }

  private remembered(fn: Fn, key: string, find: () => Side): Side {
    return memo(
      memo(this.sides, fn, () => new Map<string, Side>()),
      key,
      find,
    );
  }

  /** The calls at which a function surely returns to the event loop. */
  private pausesIn(fn: Fn, depth: number): Call[] {
    const known = this.pauses[depth];
    return known ? memo(known, fn, () => fn.calls.filter((call) => this.isPause(call, depth))) : [];
  }

  private isPause(call: Call, depth: number): boolean {
    if (
      call.site.isOptional ||
      !isWaitedFor(call) ||
      promiseChainOf(call)
        .slice(1)
        .some(({ apis }) => apis.some(({ callee }) => callee.name.startsWith("Promise.")))
    )
      return false;
    if (call.targets.length > 0) {
      const isKnown = this.summaries.bodies.ofResolution(call).unknown.size === 0;
      return isKnown && call.targets.every(({ callee }) => this.surelyPauses(callee, depth + 1));
    }
    const [api] = call.apis;
    switch (libraryEffectOf(call)) {
      case "file":
        return contactsOf(call).every(({ sync }) => !sync);
      // A lock that is free is taken and released without a return to the event loop.
      case "lock":
        return false;
      case "pauses":
        return true;
      case undefined:
        return (
          api !== undefined &&
          call.apis.every(({ callee }) => waitsOutside(callee)) &&
          (call.site.use === "awaited" || api.callee.name === "fetch")
        );
      default:
        return api?.callee.name === "Promise" && call.edges.some(({ to }) => settlesLater(to));
    }
  }

  /** A generator's body does not run when it is called. */
  private surelyPauses(fn: Fn, depth: number): boolean {
    const first = this.pausesIn(fn, depth).find(({ site }) => isOnEveryPath(fn, site.to, []));
    if (!first || (fn.ir.generator && !fn.ir.lowered)) return false;
    const around = regionsAt(fn, first.site.to);
    return !fn.regions.some((region) => region.leaves && region.from <= first.site.to && !around.includes(region));
  }
}

/** Whether a promise's executor always starts a timer or a file operation, and leaves the settling to callbacks. */
function settlesLater(executor: Fn): boolean {
  const isSure = (call: Call): boolean => isOnEveryPath(executor, call.site.to, []) && !call.site.isOptional;
  return executor.calls.some((call) => isSure(call) && startsWaiting(call)) && !executor.calls.some(settlesPromise);
}

export function isRecursive(fn: Fn): boolean {
  const callers = new Set(fn.incoming.map(({ call }) => call.fn));
  for (const caller of callers) {
    if (caller === fn || callers.size > MOST_CALLERS) return true;
    for (const { call } of caller.incoming) callers.add(call.fn);
  }
  return false;
}

function startsWaiting(call: Call): boolean {
  const isTimer = call.apis.some(({ callee }) => /^set(Timeout|Immediate)$/.test(callee.name));
  return isTimer || contactsOf(call).some(({ sync }) => !sync);
}

function calledBy(pause: Call | undefined): Edge[] {
  return pause?.edges.filter(({ kind }) => kind === "call") ?? [];
}
