import { LISTENING_METHODS } from "../../../catalog/call-effects.js";
import { isImported } from "../../../analysis/callgraph/importers.js";
import { type Call, type Edge, type Fn, methodName, regionsAround } from "../../../analysis/callgraph/model.js";
import { hasUnseenCallers } from "../../../analysis/callgraph/unseen-callers.js";
import { functionName } from "../../../analysis/checks/wording.js";
import { runsAsPartOf } from "../../../analysis/effects/summary/body-effects.js";
import { addEffects, type Effects, noEffects, TABLES } from "../../../analysis/effects/summary/effects.js";
import { isWaitedFor, promiseChainOf } from "../../../analysis/effects/summary/function-facts.js";
import { libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import type { Extent } from "../../../analysis/ir/module-ir.js";
import type { Workspace } from "../../workspace.js";
import {
  aheadOfListener,
  amongSiblings,
  leftBehind,
  outrunsFinally,
  settledBefore,
  startedBeside,
  unattendedAt,
  unawaitedByPackage,
} from "./bystanders.js";
import { endedEarly } from "./early-exits.js";
import { eventOf, handlesRequests, sharesEvent } from "./entries.js";
import { type Assumed, isTakenAsync, locksAt } from "../files/file-locks.js";
import { type Origin, judgeStretch, refuteStretch } from "./movers.js";
import { type Objection, type Obligation, refuted, unknown } from "../obligation.js";
import { type Side, type Stretch, Stretches } from "./stretches.js";

/** Where a repair lets other code run. The points from `from` to `to` are the operation that it awaits, if any. */
export interface Cut extends Extent {
  readonly fn: Fn;
  /** For the taking or the release of a lock, the code under it. */
  readonly anchor?: Extent;
  /** What the operation does. */
  readonly effects: Effects;
  /** The call by which to tell which locks are held there. */
  readonly call?: Call | undefined;
  /** It waits for a lock, which serves its callers in the order in which they came. */
  readonly keepsOrder?: boolean;
  /** Its plan is in doubt already, so all that matters is whether it can be refuted. */
  readonly isDoubted?: boolean;
}

/** How many ways through the callers are tried, and how many once there is a doubt, in search of something worse. */
const MOST_WAYS = 200;
const MOST_DOUBTFUL_WAYS = 12;

/**
 * Proves that a new `await` goes unnoticed. It cuts a stretch of code that ran without interruption, and that may reach
 * into the callers on both sides. So each way up through the callers is judged on its own.
 */
export function proveCut(workspace: Workspace, assumed: Assumed, cut: Cut): Obligation[] {
  const stretches = workspace.analysis.one(Stretches);
  const { bodies } = workspace.analysis.effects;
  const { fn, call } = cut;
  const [before, after] = [stretches.before(fn, cut.from, cut.anchor), stretches.after(fn, cut.to, cut.anchor)];
  const queue: Stretch[] = [
    {
      fn,
      before: before.effects,
      during: cut.effects,
      after: after.effects,
      isFirst: before.isOpen,
      isLast: after.isOpen,
      mayFail: true,
      keepsOrder: cut.keepsOrder ?? false,
      planned: (call && assumed.locked.get(call)) ?? [],
      held: call ? locksAt(workspace, call, undefined) : [],
    },
  ];
  const objections: Objection[] = settledBefore(workspace, fn, cut.from);
  if (!cut.anchor) objections.push(...unattendedAt(workspace, fn, cut.from));
  const seen = new Set<string>();
  const isDoubted = (): boolean => cut.isDoubted === true || objections.length > 0;
  const judge = (stretch: Stretch, origin: Origin): Objection[] =>
    isDoubted() ? refuteStretch(workspace, assumed, stretch) : judgeStretch(workspace, assumed, stretch, origin);
  for (const [tried, stretch] of queue.entries()) {
    if (isDoubted() && (cut.anchor || tried > MOST_DOUBTFUL_WAYS)) break;
    if (objections.some(({ status }) => status === "refuted")) break;
    if (queue.length > MOST_WAYS) {
      objections.push(unknown("callers", `\`${functionName(fn)}\` is reached in more ways than can be followed`));
      break;
    }
    const blocked = stretch.held.find(
      (lock) => lock.kind !== "flag" && lock.kind !== "guessed" && !isTakenAsync(lock) && !lock.shared,
    );
    if (blocked) objections.push(refuted("timing", "a synchronous lock is held"));
    if (stretch.isFirst && stretch.fn.role?.timing === "exit")
      objections.push(refuted("timing", "an exit listener runs it"));
    if (stretch.fn.ir.generator && !stretch.fn.ir.lowered)
      objections.push(
        unknown("callers", `whoever takes the items of \`${functionName(stretch.fn)}\` runs between its steps`),
      );
    // The callers of a stretch that has ended on both sides can only show that what seemed shared is not.
    const isOver = !stretch.isFirst && !stretch.isLast && !(stretch.mayFail && isCaughtAbove(stretch.fn));
    if (isOver && judge(stretch, "independent").length === 0) continue;
    // Taking a lock just before a wait that was there already only delays what nobody can tell from later.
    if (cut.anchor && !stretch.isLast && judge(stretch, "event").length === 0) continue;
    const edges = callersOf(stretch.fn).filter((edge) => isTaken(assumed, edge));
    const origin = assumed.copied.has(stretch.fn) ? undefined : originOf(stretch.fn, edges.length > 0);
    // A module's siblings do not wait for its top level.
    const isLoaded = stretch.fn.id === 0 && isImported(workspace.analysis.graph, stretch.fn.module);
    if (origin) objections.push(...judge(stretch, isLoaded ? "unseen" : origin));
    if (origin && stretch.isFirst && !isDoubted())
      objections.push(
        ...unawaitedByPackage(workspace, stretch.fn),
        ...aheadOfListener(workspace, stretch),
        ...endedEarly(workspace, stretch.fn),
      );
    for (const edge of edges) {
      if (queue.length > MOST_WAYS) break;
      if (isDoubted() && (cut.anchor || queue.length > MOST_DOUBTFUL_WAYS)) break;
      const { call: site } = edge;
      const caller = site.fn;
      const isLoop = assumed.loops.has(site);
      const isAwaited =
        isLoop || ((assumed.awaited.has(site) || (isWaitedFor(site) && !outrunsFinally(site))) && !edge.iterates);
      const lifted = (effects: Effects): Effects => bodies.lift(effects, edge);
      // The other rounds of a loop are on both sides.
      const joined = (effects: Effects, side: Side | undefined): Effects =>
        [
          side?.effects,
          side && isLoop ? bodies.of(caller, (point) => point === site.site.to) : undefined,
        ].reduce<Effects>((all, more) => (more ? addEffects(all, more) : all), lifted(effects));
      const earlier = stretch.isFirst ? stretches.before(caller, site.site.to) : undefined;
      const mayFail = stretch.mayFail && isAwaited;
      const failed = mayFail && !stretch.isLast ? stretches.afterFailure(site) : undefined;
      const later = stretch.isLast && isAwaited ? stretches.after(caller, site.site.to) : failed;
      if (earlier) objections.push(...settledBefore(workspace, caller, site.site.to));
      if (assumed.awaited.has(site)) objections.push(...unattendedAt(workspace, caller, site.site.to));
      if (earlier) objections.push(...amongSiblings(workspace, site, stretch));
      if (earlier && !isAwaited) objections.push(...leftBehind(workspace, edge));
      const next: Stretch = {
        fn: caller,
        before: addEffects(joined(stretch.before, earlier), earlier ? startedBeside(workspace, site) : noEffects()),
        during: lifted(stretch.during),
        after: joined(stretch.after, later),
        isFirst: earlier?.isOpen ?? false,
        isLast: later?.isOpen ?? false,
        mayFail,
        keepsOrder: stretch.keepsOrder,
        planned: [...new Set([...stretch.planned, ...(assumed.locked.get(site) ?? [])])],
        held: [
          ...new Set([
            ...stretch.held.map((lock) => workspace.held.lifted(lock, edge)),
            ...locksAt(workspace, site, edge),
          ]),
        ].slice(0, 4),
      };
      const key = keyOf(next);
      if (!seen.has(key)) queue.push(next);
      seen.add(key);
    }
  }
  const claims = ["callers", "isolation", "timing", "order"] as const;
  const proved = isDoubted() ? [] : claims;
  return [
    ...objections.slice(0, 8),
    ...objections.slice(8).filter(({ status }) => status === "refuted"),
    ...proved.map((claim) => ({ claim, status: "proved" }) as const),
  ];
}

/** A call that starts `fn` for each item or event without waiting, so that all would have a file open at once. */
export function fanOutOf(assumed: Assumed, fn: Fn): Call | undefined {
  const reached = new Set([fn]);
  for (const inner of reached) {
    for (const { call, iterates, timing, carries } of inner.incoming.filter((edge) => isTaken(assumed, edge))) {
      if (call.fn.module.file.isTest) continue;
      // One chunk of a stream can hold thousands of lines or messages.
      if (timing === "handler" && LISTENING_METHODS.has(methodName(call)) && !handlesRequests(inner)) return call;
      if (!carries || timing === "handler") continue;
      const isInLoop = regionsAround(call.fn.module.ir, call.site.to).some(({ kind }) => kind === "loop");
      if ((iterates && !assumed.loops.has(call)) || (isInLoop && !assumed.awaited.has(call) && !isWaitedFor(call)))
        return call;
      reached.add(call.fn);
    }
  }
  return undefined;
}

/** Whether only requests lead to `fn`. They come in no order, so it is no loss if one overtakes another. */
export function servesOnlyRequests(assumed: Assumed, fn: Fn): boolean {
  const reached = new Set([fn]);
  for (const inner of reached) {
    const edges = callersOf(inner).filter((edge) => isTaken(assumed, edge));
    const origin = assumed.copied.has(inner) ? undefined : originOf(inner, edges.length > 0);
    if (reached.size > MOST_WAYS || (origin && !handlesRequests(inner))) return false;
    for (const { call } of edges) reached.add(call.fn);
  }
  return true;
}

/** Whether an edge leads to the code that a plan changes, and not to an original that it leaves. */
function isTaken({ copied, awaited }: Assumed, { to, call }: Edge): boolean {
  return !copied.has(to) || awaited.has(call);
}

/** Whether some caller may do something about a failure of `fn`. */
function isCaughtAbove(fn: Fn): boolean {
  const reached = new Set([fn]);
  for (const inner of reached)
    for (const { call } of callersOf(inner)) {
      const isInTry = regionsAround(call.fn.module.ir, call.site.to).some(({ kind }) => kind === "try");
      if (isInTry || promiseChainOf(call).length > 1 || reached.add(call.fn).size > MOST_WAYS) return true;
    }
  return false;
}

function callersOf({ incoming }: Fn): Edge[] {
  return incoming.filter((edge) => runsAsPartOf(edge) && !edge.call.fn.module.file.isTest);
}

/** How invocations start at a function, if they do. */
function originOf(fn: Fn, hasCallers: boolean): Origin | undefined {
  if (fn.id === 0) return "independent";
  const later = fn.incoming.filter((edge) => !edge.through && !runsAsPartOf(edge) && !edge.call.fn.module.file.isTest);
  if (handlesRequests(fn)) return "independent";
  if (later.length > 0) return later.every(isUnordered) ? "independent" : "event";
  if (fn.role?.timing === "handler") return "event";
  return !hasCallers || hasUnseenCallers(fn) ? "unseen" : undefined;
}

/** The disk answers in any order, and the end of a request's body is that request's own. */
function isUnordered({ call }: Edge): boolean {
  const endsRequest = eventOf(call) === "end" && handlesRequests(call.fn) && !sharesEvent(call);
  return endsRequest || libraryEffectOf(call) === "file";
}

function keyOf({ fn, before, during, after, isFirst, isLast, mayFail, planned, held }: Stretch): string {
  const tables = [before, during, after].map((effects) =>
    TABLES.map((table) => [...effects[table].keys()].sort().join()).join(),
  );
  return [fn.index, isFirst, isLast, mayFail, planned.length, held.length, ...tables].join("|");
}
