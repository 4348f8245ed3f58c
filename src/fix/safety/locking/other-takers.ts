import { apiKey, type ApiName } from "../../../catalog/api-name.js";
import { callersOf, runsAmongOthers } from "../../../analysis/callgraph/callers.js";
import { type Call, type Fn, methodName } from "../../../analysis/callgraph/model.js";
import { hasUnseenCallers } from "../../../analysis/callgraph/unseen-callers.js";
import { noEffects } from "../../../analysis/effects/summary/effects.js";
import { hasOnlyKnownTargets } from "../../../analysis/effects/summary/known-targets.js";
import type { Extent } from "../../../analysis/ir/module-ir.js";
import type { Lock } from "../../../analysis/locksets/lock.js";
import type { LockForm } from "../../rewrite/locking/lock-shapes.js";
import type { Workspace } from "../../workspace.js";
import { proveCut } from "../cuts/interruption.js";
import { describeSpot } from "../doubts.js";
import { type Assumed, isOurs, isTakenAsync, locksAt } from "../files/file-locks.js";
import { mayBeSame, type NamedFile } from "../files/file-names.js";
import { SharedFiles } from "../files/shared-files.js";
import { doubtAboutNesting, mayReenter } from "./lock-holding.js";
import { type Obligation, refuted, unknown } from "../obligation.js";

/** Code that a plan puts under a lock. */
export interface Hold extends Extent {
  readonly fn: Fn;
  /** One of the calls in it. */
  readonly call: Call;
  readonly form: LockForm;
  readonly files: readonly NamedFile[];
  /** The project's own lock, where that is taken in place of ours. */
  readonly own: Lock | undefined;
}

function takesOurLock({ module, name }: ApiName): boolean {
  return module.endsWith("/locks") && /^(withFileLock|updateFile|lockFile)(Sync)?$/.test(name);
}

/** A synchronous wait fails while async code of its thread holds the lock, even code that never touches the file. */
export function proveWaysOfWaiting(workspace: Workspace, holds: readonly Hold[]): Obligation[] {
  const shared = workspace.analysis.one(SharedFiles);
  const ours = holds.filter(({ own, fn, form }) => !own && (form !== "sync" || mayRunLate(fn)));
  return (ours.length > 0 ? workspace.analysis.graph.apiCalls(takesOurLock) : []).flatMap((call) => {
    const lock = call.fn.module.file.isTest || call.fn.id === 0 ? undefined : workspace.held.takenBy(call);
    const named = lock ? shared.filesNamed(call.fn, lock.key) : [];
    const clashes = ({ form, files }: Hold): boolean =>
      named.some((one) => files.some((file) => mayBeSame(one, file))) && isTakenAsync(lock!) === (form === "sync");
    return ours.some(clashes)
      ? unknown(
          "lock",
          `${workspace.wording.cite(call)} waits for the lock in another way, and the synchronous wait could fail`,
        )
      : [];
  });
}

/** Whether anything but a module's top level can start `fn`. */
function mayRunLate(fn: Fn): boolean {
  const reached = new Set([fn]);
  for (const inner of reached) for (const { call } of callersOf(inner)) reached.add(call.fn);
  return runsAmongOthers(fn) || [...reached].some((inner) => inner.id > 0 && hasUnseenCallers(inner));
}

function isFileLock({ name }: ApiName): boolean {
  return name === "withFileLock";
}

/** Code that takes one of the locks already may have found it always free, and can now be made to wait for it. */
export function proveWaiters(workspace: Workspace, assumed: Assumed, holds: readonly Hold[]): Obligation[] {
  const shared = workspace.analysis.one(SharedFiles);
  const files = holds.flatMap((hold) => (hold.own || hold.form === "sync" ? [] : hold.files));
  const ofOurs = (files.length > 0 ? workspace.analysis.graph.apiCalls(isFileLock) : []).filter((call) => {
    const key = workspace.held.takenBy(call)?.key;
    const named = key ? shared.filesNamed(call.fn, key) : [];
    return named.some((one) => files.some((file) => mayBeSame(one, file)));
  });
  const takers = new Set([...ofOurs, ...holds.flatMap(({ own }) => (own ? takersOf(workspace, own) : []))]);
  return [...takers].flatMap((call) => {
    if (call.fn.module.file.isTest) return [];
    const callbacks = call.edges.filter(({ kind }) => kind === "callback");
    const doubt = doubtAboutHolder(workspace, call);
    if (doubt) return unknown("lock", doubt);
    const starts =
      callbacks.length > 0
        ? callbacks.map(({ to }) => [to, to.ir.from] as const)
        : [[call.fn, call.site.to + 1] as const];
    return starts.flatMap(([fn, from]) => {
      const cut = { fn, from, to: from - 1, anchor: { from, to: from }, effects: noEffects(), keepsOrder: true };
      return proveCut(workspace, assumed, cut);
    });
  });
}

/**
 * Why code that holds one of the locks already could come to wait for itself or for its own waiters, as a clause. Ours
 * lets its holder in again, but only for the same file.
 */
function doubtAboutHolder(workspace: Workspace, taker: Call): string | undefined {
  const { analysis, held, wording } = workspace;
  const lock = held.takenBy(taker);
  const tasks = taker.edges.filter(({ kind }) => kind === "callback");
  const effects = tasks.reduce(
    (all, edge) => analysis.effects.bodies.lift(analysis.effects.of(edge.to), edge, all),
    noEffects(),
  );
  const [nested] = effects.locks.values();
  if (nested)
    return `${wording.cite(nested.call)} takes another lock inside it, and the two could come in either order`;
  if (!lock || !isOurs(lock)) {
    const task = taker.site.args.at(methodName(taker) === "then" ? 0 : -1);
    const isOpen = task !== undefined && (tasks.length === 0 || !hasOnlyKnownTargets(analysis.graph, taker, task));
    const isUnknown = isOpen || effects.suspends.size > 0 || [...effects.unknown.values()].some(mayReenter);
    return isUnknown ? `what ${wording.cite(taker)} runs under it may now need it too` : undefined;
  }
  const paths = lock.key.kind === "record" ? lock.key.parts : [lock.key];
  const inner = doubtAboutNesting(workspace, taker.fn, effects, new Set(paths.map(({ key }) => key)));
  return inner && `${wording.cite(taker)} holds it already, and ${inner}`;
}

/** The calls that take one of the project's own locks. Any call of a home-made one's helper may. */
function takersOf({ analysis, held }: Workspace, { call, family, key }: Lock): Call[] {
  const names = call.apis.map(({ callee }) => apiKey(callee));
  const alike = names.length > 0 ? analysis.graph.apiCalls((api) => names.includes(apiKey(api))) : [];
  return [
    call,
    ...alike.filter((other) => held.takenBy(other)?.family === family && held.takenBy(other)?.key.key === key.key),
    ...call.targets.flatMap(({ callee }) => callee.incoming.map((edge) => edge.call)),
  ];
}

/** Code that holds the file's lock already must not wait for what now needs it, nor wait for it in another way. */
export function proveEarlierHolders(
  workspace: Workspace,
  files: readonly NamedFile[],
  holds: readonly Hold[],
): Obligation[] {
  const shared = workspace.analysis.one(SharedFiles);
  const found: Obligation[] = [];
  const isAsync = holds.some(({ form }) => form !== "sync");
  for (const contact of shared.touching(files, "write", "changes")) {
    shared.wayTo(
      contact,
      (call, edge) => {
        for (const lock of locksAt(workspace, call, edge).filter(
          (held) => isOurs(held) || holds.some(({ own }) => own?.family === held.family),
        )) {
          if (
            call.fn.id > 0 &&
            isTakenAsync(lock) !== isAsync &&
            (isAsync || holds.some(({ fn }) => runsAmongOthers(fn)))
          )
            found.push(
              refuted(
                "lock",
                `${workspace.wording.cite(lock.call)} waits for the lock in another way, and the synchronous wait could only fail`,
              ),
            );
          const waits =
            edge?.kind === "callback"
              ? [...workspace.analysis.effects.of(edge.to).suspends.values()].find((wait) => !wait.call)
              : undefined;
          if (waits)
            found.push(
              unknown(
                "lock",
                `what is awaited under the lock ${describeSpot(workspace, waits.spot)} may now need it too`,
              ),
            );
        }
        return false;
      },
      () => true,
    );
  }
  return found;
}
