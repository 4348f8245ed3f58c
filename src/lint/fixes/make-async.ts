import { accessOf } from "../../checks/file-accesses.js";
import type { Meeting } from "../../checks/meetings.js";
import { descend } from "../../checks/trail.js";
import { functionName } from "../../checks/wording.js";
import { memo } from "../../graph/maps.js";
import { type Call, type Fn, methodName } from "../../graph/model.js";
import { type Change, type Draft, overlaps, type Range, together } from "./draft.js";
import { isTakenAsync, splitsFile } from "./file-splits.js";
import { type FixSite, ownerOf } from "./fix-site.js";
import { LockPlanner } from "./lock-plan.js";
import { type FunctionNode, is, type Node } from "./nodes.js";
import { exportedAs } from "./reachable-names.js";
import { sectionOfMeeting } from "./sections.js";
import { sleepForSpin } from "./sleep.js";
import { forbidsAwait } from "./state-splits.js";
import { twinOf } from "./twin.js";

export interface MadeAsync {
  readonly messageId: "make-async";
  readonly data: Record<string, string>;
  readonly change: Change;
}

/** A suggestion that rewrites more functions than this is a refactoring, not an edit. */
const MOST_FUNCTIONS = 12;
const known = new WeakMap<FixSite, Map<string, MadeAsync | undefined>>();

/**
 * Makes functions async along with their callers, awaits the twins of what blocks in them, and locks the updates that
 * this would split. Nothing unless all the callers are in this file, and all are known.
 */
export function makeAsync(site: FixSite, seeds: readonly Fn[], needed?: Call): MadeAsync | undefined {
  const key = [...seeds.map(({ index }) => index), needed?.site.to].join();
  return memo(
    memo(known, site, () => new Map<string, MadeAsync | undefined>()),
    key,
    () => plan(site, seeds, needed),
  );
}

function plan(site: FixSite, seeds: readonly Fn[], needed: Call | undefined): MadeAsync | undefined {
  const functions = new Set(seeds.filter(({ summary }) => !summary.async));
  const changes: Change[] = [];
  const converted = new Set<Call>();
  const planner = new LockPlanner(site, functions);
  const updates = new Set<Meeting>();
  for (const fn of functions) {
    const node = site.functionOf(fn);
    if (!node || functions.size > MOST_FUNCTIONS || !mayTurnAsync(site, fn, node)) return undefined;
    changes.push((draft) => declareAsync(site, draft, node));
    for (const { call, kind } of fn.incoming) {
      if (kind !== "call") continue;
      const caller = site.callOf(call);
      const owner = caller && ownerOf(caller);
      if (!caller || !owner || call.targets.length > 1 || is(caller.parent, "ChainExpression")) return undefined;
      if (forbidsAwait(site, call.fn, caller.range) || (call.fn.id === 0 && site.module.summary.format !== "esm"))
        return undefined;
      if (call.fn.id > 0 && !call.fn.summary.async) functions.add(call.fn);
      changes.push((draft) => void (draft.claims(call) && draft.await(caller)));
    }
    for (const call of fn.calls) {
      const twin = twinOf(site, call);
      const uses = site.usesThrough(call);
      for (const { meeting } of uses) if (meeting?.fn === fn) updates.add(meeting);
      for (const { meeting } of twin ? uses : []) if (meeting) updates.add(meeting);
      // The helpers that an update hides behind turn async with it.
      const steps = uses.flatMap(({ meeting }) => (meeting ? [meeting.first, meeting.write].flatMap(descend) : []));
      const helpers = steps.flatMap(({ edge }) => (edge?.kind === "call" ? edge : []));
      for (const { to } of helpers)
        if (!to.summary.async && to.module === site.module && mayTurnAsync(site, to, site.functionOf(to)))
          functions.add(to);
      if (!twin || forbidsAwait(site, fn, site.nodeOf(call)!.range)) continue;
      if (
        accessOf(call) &&
        !uses.some(({ meeting }) => meeting) &&
        splitsFile(site, call).never &&
        !isLockable(site, call)
      )
        continue;
      changes.push(twin.change);
      converted.add(call);
    }
    for (const loop of site.module.summary.regions.filter((region) => region.fn === fn.id && region.exits)) {
      const sleep = sleepForSpin(site, site.nodeAt(loop.from));
      if (sleep) changes.push(sleep.change);
    }
  }
  for (const call of converted) {
    for (const use of site.usesThrough(call)) {
      for (const { meeting } of use.access.effect === "read" ? [] : site.races.uses.sharing(use))
        if (meeting?.kind === "lost-update") updates.add(meeting);
    }
  }
  if (functions.size === 0 || (needed && !converted.has(needed))) return undefined;
  const plans = new Set<readonly Range[]>();
  for (const meeting of updates) {
    const isLocked = site.usesThrough(meeting.write.call).every(({ spanning }) => spanning.some(isTakenAsync));
    if (isLocked) continue;
    const locked = meeting.fn.module === site.module ? planner.plan(sectionOfMeeting(meeting)) : undefined;
    if (!locked?.change || !locked.isComplete || locked.name !== "withFileLock") return undefined;
    const others = [...plans].filter((ranges) => ranges !== locked.ranges).flat();
    if (locked.ranges.some((range) => others.some((other) => overlaps(range, other)))) return undefined;
    plans.add(locked.ranges);
    changes.push(locked.change);
  }
  const names = [...functions].map((fn) =>
    fn.summary.name ? `\`${functionName(fn)}\`` : (fn.role?.label ?? "its caller"),
  );
  const data = {
    functions: new Intl.ListFormat("en").format(new Set(names)),
    locking: plans.size > 0 ? " under `withFileLock`" : "",
  };
  return { messageId: "make-async", data, change: together(changes) };
}

/** A bare write of a file that is also updated comes under the update's lock. */
function isLockable(site: FixSite, call: Call): boolean {
  return site
    .usesThrough(call)
    .some((use) => site.races.uses.sharing(use).some(({ meeting }) => meeting?.kind === "lost-update"));
}

/** Whether everything that can call the function is in sight, and copes with a promise. */
function mayTurnAsync(site: FixSite, fn: Fn, node: FunctionNode | undefined): boolean {
  if (!node || node.generator || is(node.returnType?.typeAnnotation, "TSTypePredicate") || fn.role?.timing === "exit")
    return false;
  if (
    fn.incoming.some(
      ({ call, kind, timing }) => call.fn.module !== site.module || (kind === "callback" && timing === "now"),
    )
  )
    return false;
  const { parent } = node;
  if (is(parent, "MethodDefinition", "Property") && parent.kind !== "method" && parent.kind !== "init") return false;
  if (is(parent, "CallExpression", "NewExpression")) return fn.role !== undefined;
  const calls = fn.incoming.map(({ call }) => call);
  if (is(parent, "MethodDefinition")) {
    const isHidden = parent.accessibility === "private" || is(parent.key, "PrivateIdentifier");
    const { name } = fn.summary;
    const mentions = site.module.calls.filter((call) => methodName(call) === name);
    const isPassed = site.module.summary.reads.some((read) => read.name === name);
    return fn.role?.timing === "handler" || (isHidden && !isPassed && mentions.every((call) => calls.includes(call)));
  }
  const declaration = is(parent, "VariableDeclarator") ? parent : node;
  if (
    !is(declaration, "VariableDeclarator", "FunctionDeclaration") ||
    (is(declaration, "VariableDeclarator") && declaration.id.typeAnnotation)
  )
    return false;
  const [variable] = site.source.getDeclaredVariables(declaration);
  const id = site.module.summary.variables.findIndex(({ assignments }) =>
    assignments.some(({ value }) => value.kind === "function" && value.id === fn.id),
  );
  const isExported = (id >= 0 && exportedAs(site.module, id) !== undefined) || is(parent, "ExportDefaultDeclaration");
  const callNodes = new Set<Node | undefined>(calls.map((call) => site.nodeOf(call)));
  const isSeen =
    variable?.defs.length === 1 &&
    variable.references.every(({ init, identifier }) => init || callNodes.has(identifier.parent));
  return isSeen && (!isExported || fn.role?.timing === "handler");
}

function declareAsync({ source }: FixSite, draft: Draft, node: FunctionNode): void {
  const { parent, returnType } = node;
  const method = is(parent, "MethodDefinition") || (is(parent, "Property") && parent.method) ? parent : undefined;
  const start = method ? (method.computed ? source.getTokenBefore(method.key)! : method.key) : node;
  draft.insert(start.range[0], "async ", "open-inner");
  if (!returnType) return;
  draft.insert(returnType.typeAnnotation.range[0], "Promise<", "open-inner");
  draft.insert(returnType.typeAnnotation.range[1], ">", "close-inner");
}
