import { waitsOutside } from "../../../catalog/call-effects.js";
import { type Call, type Edge, type Fn, regionsAround } from "../../../analysis/callgraph/model.js";
import { addEffects, type Effects } from "../../../analysis/effects/summary/effects.js";
import { isWaitedFor, promiseChainOf } from "../../../analysis/effects/summary/function-facts.js";
import { contactsOf, libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import type { Summaries } from "../../../analysis/effects/summary/summaries.js";
import { type Region, within } from "../../../analysis/ir/module-ir.js";
import type { Lock } from "../../../analysis/locksets/lock.js";
import { memo } from "../../../analysis/maps.js";
import type { Workspace } from "../../workspace.js";
import { passedTests } from "../files/existence.js";
import type { NamedFile } from "../files/file-names.js";

/** A stretch of code that a new `await` cuts in three, as the function `fn` sees it. */
export interface Stretch {
  readonly fn: Fn;
  readonly before: Effects;
  readonly during: Effects;
  readonly after: Effects;
  /** It begins with `fn`, or ends with it, and so goes on in its callers. */
  readonly isFirst: boolean;
  readonly isLast: boolean;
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

  constructor({ analysis }: Workspace) {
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
      const isInLoop = around.some(({ kind }) => kind === "loop");
      const exit = isInLoop ? undefined : around.find((region) => region.kind === "branch" && returnsAtEnd(fn, region));
      const pause = this.pausesIn(fn, depth).find(
        ({ site }) => site.to > point && site.to <= (exit?.to ?? Infinity) && isOnEveryPath(fn, site.to, around),
      );
      const jumps = fn.regions.filter(
        ({ leaves, from }) => leaves && from > point && from < (pause?.site.to ?? Infinity),
      );
      // `break` and `continue` get past the next wait.
      const last = isInLoop && jumps.length > 0 ? undefined : pause;
      const end = last?.site.to ?? exit?.to ?? Infinity;
      const loop = around.findLast(({ kind, to }) => kind === "loop" && to < end);
      const groups = new Set(around.map(({ group }) => group));
      const handlers = fn.regions.filter(
        ({ kind, group, from }) => /^(catch|finally)$/.test(kind) && groups.has(group) && from > point,
      );
      const skipped = skippedRegions(fn, point, around, loop);
      const called = calledBy(last);
      const includes = (at: number): boolean =>
        ((at > point && at <= end) ||
          (loop !== undefined && within(at, loop)) ||
          handlers.some((region) => within(at, region))) &&
        !(at === end && called.length > 0) &&
        !skipped.some((region) => within(at, region));
      const effects = this.summaries.bodies.of(fn, includes);
      for (const edge of called)
        this.summaries.bodies.lift(
          this.after(edge.to, edge.to.ir.from - 1, undefined, depth + 1).effects,
          edge,
          effects,
        );
      if (called.length > 0) addEffects(effects, this.summaries.bodies.ofResolution(last!));
      return { effects, isOpen: !last || jumps.length > 0 || handlers.length > 0 };
    });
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
      !isWaitedFor(call) ||
      promiseChainOf(call)
        .slice(1)
        .some(({ apis }) => apis.some(({ callee }) => callee.name.startsWith("Promise.")))
    )
      return false;
    if (call.targets.length > 0) {
      return call.targets.every(({ callee }) => {
        const first = this.pausesIn(callee, depth + 1).find(({ site }) => isOnEveryPath(callee, site.to, []));
        return (
          first !== undefined &&
          !callee.regions.some(({ leaves, from }) => leaves && from <= first.site.to && !isAround(callee, first, from))
        );
      });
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
        return (
          api?.callee.name === "Promise" &&
          call.edges.some(({ to }) =>
            to.calls.some((inner) => isOnEveryPath(to, inner.site.to, []) && startsWaiting(inner)),
          )
        );
    }
  }
}

function isRecursive(fn: Fn): boolean {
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

/** Whether the region that starts at `from` is one that holds the call, as a `try` does that ends in `return`. */
function isAround(fn: Fn, { site }: Call, from: number): boolean {
  return regionsAt(fn, site.to).some((region) => region.from === from);
}

function calledBy(pause: Call | undefined): Edge[] {
  return pause?.edges.filter(({ kind }) => kind === "call") ?? [];
}

/** The regions of `fn` around a point, innermost first. None for the points just outside it. */
function regionsAt({ module, ir, id }: Fn, point: number): Region[] {
  return within(point, ir) ? regionsAround(module.ir, point).filter(({ fn }) => fn === id) : [];
}

/** Whether a point runs whenever the code in the regions `around` does. */
function isOnEveryPath(fn: Fn, point: number, around: readonly Region[]): boolean {
  return regionsAt(fn, point).every(
    (region) =>
      around.includes(region) ||
      region.kind === "function" ||
      region.kind === "rest" ||
      (region.kind === "try" && !mayBeJumped(fn, point, region)),
  );
}

/** Whether a call that throws earlier in a `try` can take its `catch` past a point. */
function mayBeJumped({ calls, regions }: Fn, point: number, block: Region): boolean {
  const mayThrow = (call: Call): boolean =>
    call.apis.length === 0 ||
    call.apis.some(({ callee }) => callee.module !== "path" && !callee.name.startsWith("console."));
  return (
    regions.some(({ kind, group, leaves }) => kind === "catch" && group === block.group && !leaves) &&
    calls.some(
      (call) => call.site.to < point && within(call.site.to, block) && call.site.use !== "awaited" && mayThrow(call),
    )
  );
}

/** The arms of a `switch` have no facts. They may fall through, and what leaves inside one may be a `break`. */
function mayBeCase({ kind, facts }: Region): boolean {
  return kind === "branch" && facts.length === 0;
}

function outerRegions({ module }: Fn, region: Region): Region[] {
  const found: Region[] = [];
  for (let outer = module.ir.regions[region.parent]; outer; outer = module.ir.regions[outer.parent]) found.push(outer);
  return found;
}

function returnsAtEnd(fn: Fn, region: Region): boolean {
  return region.leaves && !outerRegions(fn, region).some((outer) => mayBeCase(outer) || outer.kind === "loop");
}

/**
 * The regions that cannot run in the same call as a point: the other arms of its branches, and earlier ones that return.
 * Any part of `loop` can, in another round.
 */
function skippedRegions(fn: Fn, point: number, around: readonly Region[], loop: Region | undefined): Region[] {
  if (around.some(({ kind }) => kind === "catch" || kind === "finally")) return [];
  const groups = new Set(
    around.flatMap((region) => (region.kind === "branch" && !mayBeCase(region) ? region.group : [])),
  );
  const isCaught = (region: Region): boolean =>
    outerRegions(fn, region).some((outer) => outer.kind === "try" && !around.includes(outer));
  return fn.regions.filter(
    (region) =>
      (region.kind === "branch" || region.kind === "catch") &&
      !around.includes(region) &&
      !(loop && within(region.from, loop)) &&
      (groups.has(region.group) || (region.to < point && returnsAtEnd(fn, region) && !isCaught(region))),
  );
}
