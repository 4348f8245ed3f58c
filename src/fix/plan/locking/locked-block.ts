import { runsAmongOthers } from "../../../analysis/callgraph/callers.js";
import { type Call, type Fn, methodName, regionsAround } from "../../../analysis/callgraph/model.js";
import { callName, lockName } from "../../../analysis/checks/wording.js";
import { accessOf, isWrite } from "../../../analysis/effects/file-accesses.js";
import { descend, type Step } from "../../../analysis/effects/propagation.js";
import type { Effects } from "../../../analysis/effects/summary/effects.js";
import { contactsOf } from "../../../analysis/effects/summary/library-calls.js";
import { type Extent, within } from "../../../analysis/ir/module-ir.js";
import type { Lock } from "../../../analysis/locksets/lock.js";
import { ancestors, contains, is, keyOf, type Node, type Range } from "../../../syntax/nodes.js";
import {
  isAwait,
  isInside,
  isPromiseMethod,
  isWaitedFor,
  laterWaits,
  ownNodes,
  type Span,
} from "../../../syntax/span.js";
import type { FixSite } from "../../fix-site.js";
import type { EditSet } from "../../rewrite/edit-set.js";
import type { LockForm } from "../../rewrite/locking/lock-shapes.js";
import { asUpdate } from "../../rewrite/locking/update-file.js";
import { wrap } from "../../rewrite/locking/wrap.js";
import { folderMakerIn, folderUseOf, hasNamedFolder, holderOf } from "../../safety/files/directory-observers.js";
import { onlookerOf } from "../../safety/files/file-rivals.js";
import { staysInRequest } from "../../safety/cuts/entries.js";
import { isRecursive } from "../../safety/cuts/stretches.js";
import { keeperOf } from "../../safety/files/rewritten-files.js";
import { doubtAboutPlace, doubtAboutTaking } from "../../safety/locking/early-lock.js";
import { isBuildStep, proveHolding, proveNodeOnly } from "../../safety/locking/lock-holding.js";
import { provedUnless, refuted } from "../../safety/obligation.js";
import { openingOf } from "./own-lock.js";
import { namePath } from "./path-name.js";
import type { Plan } from "../plan.js";
import { type Block, usesOf } from "./sections.js";

/** How a block is to be locked. `own` is the project's lock for the file, to be taken in place of ours. */
export interface Locking {
  readonly own: Lock | undefined;
  /** Its function is async, or is made so by the same plan. */
  readonly isAsync: boolean;
  /** The calls in it that the same plan awaits. */
  readonly awaited: readonly Call[];
}

/** Adds to a plan the edit that wraps one block in its lock, and what must hold of the code under the lock. */
export function lockBlock(
  site: FixSite,
  plan: Plan,
  block: Block,
  { own, isAsync, awaited }: Locking,
): LockForm | undefined {
  const { workspace } = site;
  const { wording } = workspace;
  const { fn, span, sections } = block;
  const refuse = (claim: "edit" | "lock", reason: string): undefined => void plan.require(refuted(claim, reason));
  if (!span) return refuse("edit", "the read and the write are not in one run of statements");
  const uses = sections.flatMap((section) => usesOf(workspace, section));
  const steps = sections.flatMap((section) => section.steps);
  const suspends = steps.some((step) => step.suspends);
  const form = formOf(site, span, suspends, isAsync);
  const ownOpening = own && form !== "sync" ? openingOf(site, span, uses, own) : undefined;
  if (own && !ownOpening)
    return refuse("edit", `the file already has a lock, ${lockName(own)} ${wording.where(own.call)}`);
  if (!steps.every((step) => endsInside(site, span, step)))
    return refuse("lock", "the lock ends with its callback, so each access has to be a promise that is awaited there");
  if (!form) return refuse("edit", "what follows needs more than a promise");
  const effectsIn = (extent: Extent): Effects =>
    workspace.analysis.effects.bodies.of(fn, (point) => within(point, extent));
  const effects = effectsIn(site.extentOf(fn, span.range));
  const keys = new Set(steps.map(({ file }) => file.key));
  const paths = own
    ? []
    : [...keys].map((key) =>
        namePath(
          site,
          span,
          steps.filter(({ file }) => file.key === key),
          effects,
        ),
      );
  if (!paths.every((path) => path !== undefined))
    return refuse("lock", "the path cannot be named here: export it, or take the lock where it is known");
  const opening = (draft: EditSet): string => {
    if (ownOpening) return ownOpening.text;
    const lock = draft.imports.name("locks", form === "sync" ? "withFileLockSync" : "withFileLock", span.nodes[0]!);
    const names = [...new Set(paths.map(({ code }) => code(draft)))];
    return `${lock}(${names.length > 1 ? `[${names.join(", ")}]` : names[0]!}, `;
  };
  const mayHold = (range: Range): boolean => {
    const rest = effectsIn(site.extentOf(fn, range));
    return (
      rest.files.size + rest.locks.size + rest.starts.size === 0 &&
      [...rest.unknown.values()].every(staysInRequest) &&
      proveHolding(workspace, fn, rest, keys).status === "proved" &&
      site.callsIn(fn, range).every(({ targets }) => targets.every(({ callee }) => !callee.ir.async))
    );
  };
  const wrapped = wrap(site, { span, form, opening, mayHold, gainsAwait: awaited.length > 0 });
  if (!wrapped) return refuse("edit", "the code between the read and the write cannot be moved into a callback");
  const [path, second] = paths;
  const waitsInside = awaited.some((call) => !accessOf(call));
  const isSelfContained = [...effects.files.values()].every(
    ({ contact: { call }, file }) => call.fn === fn && keys.has(file.key),
  );
  const update =
    path &&
    !second &&
    form === "await" &&
    isSelfContained &&
    !waitsInside &&
    !uses.some((use) => holderOf(site, use)) &&
    ![...new Set(uses.map(({ access }) => access))].some((access) => keeperOf(site, access))
      ? asUpdate(site, fn, span, path.code)
      : undefined;
  // It takes the place of the edits to the calls in it.
  plan.edit(site, fn, update ?? wrapped.change, update && "first");
  plan.locked.add(fn);
  const onlookers = (): (Call | undefined)[] => [
    ...uses.map((use) => folderUseOf(site, use)?.access.call),
    ...uses.flatMap(({ access }) => contactsOf(access.call).slice(0, 1)).map((write) => onlookerOf(workspace, write)),
  ];
  const folder = own ? undefined : onlookers().find(Boolean);
  const makesFolder = (): boolean =>
    [...workspace.analysis.effects.of(fn).files.values()].some(({ contact }) => contact.effect === "make-folder");
  const files = steps.map(({ file }) => file);
  const opener = own ? undefined : folderMakerIn(effects, files);
  const isEndless = ownNodes(site.source, span.nodes).some((node) => is(node, "ForOfStatement") && node.await);
  plan.require(
    own ? provedUnless("lock", ownOpening?.doubt) : proveNodeOnly(site),
    provedUnless(
      "lock",
      isRecursive(fn) &&
        files.some(({ open }) => open) &&
        "it could call itself for another file, and the two locks could come in either order",
    ),
    provedUnless("lock", paths.find((name) => name.doubt)?.doubt),
    provedUnless("lock", !own && isBuildStep(workspace, fn, files) && "it may be a build script, which needs no lock"),
    provedUnless("lock", isEndless && "it would be held for as long as the loop waits for more"),
    proveHolding(workspace, fn, effects, keys),
    provedUnless("lock", folder && `${wording.cite(folder)} would meet the lock file`),
    provedUnless(
      "lock",
      !own && uses.some(hasNamedFolder) && !makesFolder() && "it would make the file's folder, even for a wrong name",
    ),
    provedUnless("lock", opener && `it makes the file's folder, and would do so ahead of ${wording.cite(opener)}`),
    provedUnless("lock", !own && doubtAboutPlace(workspace, fn, steps)),
    provedUnless("lock", !own && doubtAboutTaking(workspace, steps, site.extentOf(fn, span.range))),
    provedUnless("lock", form === "sync" && runsAmongOthers(fn) && "waiting for it blocks the event loop"),
    provedUnless("lock", isReadPath(site, block) && "every read would wait for it, for the sake of a rare write"),
    provedUnless("lock", caughtAnew(site, span, site.callsIn(fn, span.range))),
    provedUnless("edit", wrapped.doubt),
  );
  return form;
}

/** Whether a block is in a loader, which writes only now and then, as to store a default, or not at all. */
function isReadPath(site: FixSite, { fn, sections }: Block): boolean {
  const isRare = ({ call }: Step): boolean =>
    regionsAround(call.fn.module.ir, call.site.to).some(({ kind }) => kind === "branch" || kind === "catch");
  const loads = (loader: Fn): boolean =>
    /^_?(get|load|read|find|list|fetch)([A-Z_]|$)/.test(loader.ir.name) || loader.role?.label.includes("GET") === true;
  return sections.every(({ write }) =>
    !isWrite(write.access) ? write.access.effect === "read" : loads(fn) && isRare(write),
  );
}

/** A promise that is returned with no `await` rejects past a `catch` around it. Awaiting the lock would end that. */
function caughtAnew(site: FixSite, span: Span, calls: readonly Call[]): string | undefined {
  const isCaught = ancestors(span.nodes[0]!).some(
    (outer) =>
      is(outer, "TryStatement") &&
      outer.handler &&
      contains(span.owner, outer) &&
      contains(outer.block, span.nodes[0]!),
  );
  const givesPromise = (call: Call): boolean =>
    call.targets.some(({ callee }) => callee.ir.async) ||
    site.usesThrough(call).some(({ access }) => !access.operation.sync);
  const returned =
    isCaught && span.kind === "statements" && ownNodes(site.source, span.nodes).some(isAwait)
      ? calls.find((call) => is(site.nodeOf(call)?.parent, "ReturnStatement") && givesPromise(call))
      : undefined;
  return returned && `a failure of ${callName(returned)} would now reach the \`catch\``;
}

function formOf({ source }: FixSite, span: Span, suspends: boolean, isAsync: boolean): LockForm | undefined {
  const [node] = span.nodes as [Node];
  if (span.kind === "expression") {
    // What follows must make do with a native promise.
    const { parent } = node;
    if (is(parent, "MemberExpression") && !/^(then|catch|finally)$/.test(keyOf(parent) ?? "")) return undefined;
    return suspends || isAsync ? "promise" : "sync";
  }
  if (isAsync || ownNodes(source, span.nodes).some(isAwait)) return "await";
  return suspends ? "promise" : "sync";
}

/** Whether the access is over when the span is: it is not left to a callback, a stream or a promise that is dropped. */
function endsInside(site: FixSite, span: Span, step: Step): boolean {
  if (!step.suspends) return true;
  const node = site.nodeOf(step.call)!;
  const isChained = ancestors(node).some((outer) => isPromiseMethod(outer) && isInside(span, outer));
  const isHeld =
    isWaitedFor(node) ||
    laterWaits(site.source, node).some((wait) => isInside(span, wait)) ||
    (span.kind === "expression" && (isChained || span.nodes[0] === node));
  if (step.access.operation.stream || (!isHeld && (isWrite(step.access) || step.call.site.use === "discarded")))
    return false;
  for (const { call, edge, below, suspends, access } of descend(step)) {
    // A promise made by hand is taken to settle when its callbacks are done.
    if (call.apis.some(({ callee }) => callee.name === "Promise") && call.site.kind === "new") return true;
    const takesCallback =
      edge?.kind === "callback" && edge.timing !== "now" && !/^(then|catch|finally)$/.test(methodName(call) ?? "");
    const isCallbackForm =
      !below &&
      /^(graceful-)?fs$/.test(access.operation.module) &&
      !access.operation.name.startsWith("promises.") &&
      access.args.length > (isWrite(access) ? 2 : 1) &&
      call.site.use !== "awaited" &&
      call.site.use !== "value";
    const isDropped = call !== step.call && call.site.use === "discarded";
    if (suspends && ((takesCallback && !edge.through && call.site.use === "discarded") || isDropped || isCallbackForm))
      return false;
    if (call.apis.some(({ callee }) => /^set(Timeout|Immediate)$/.test(callee.name))) return false;
  }
  return true;
}
