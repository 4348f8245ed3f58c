import { apiKey, type ApiName, byApi } from "../../catalog/api-name.js";
import {
  ACQUIRE_LIKE_NAME,
  LOCK_LIKE_NAME,
  type LockCall,
  lockCalls,
  RELEASE_LIKE_NAME,
} from "../../catalog/lock-libraries.js";
import type { Graph } from "../callgraph/graph.js";
import { flagAround } from "../callgraph/contexts/guards.js";
import { memo } from "../maps.js";
import { RecursiveMemo } from "../recursive-memo.js";
import {
  type Call,
  callsWithin,
  type Edge,
  type Fn,
  methodName,
  type Passing,
  receiverOf,
  regionsAround,
} from "../callgraph/model.js";
import { definitionOf, isTrue, propertyOf, spell } from "../ir/queries.js";
import { calledParameter } from "../callgraph/linking/wrappers.js";
import { type Expr, within } from "../ir/module-ir.js";
import { accessOf, symbolicOf } from "../effects/file-accesses.js";
import { endsInDeadEnd } from "./dead-ends.js";
import { promiseTailAt, slotHolds, slotLock } from "./home-made-locks.js";
import { type Hold, type Lock, lockKey } from "./lock.js";
import { apply, field, hasTrait, made, SELF, type SymbolicValue } from "../paths/symbolic-value.js";
import type { SymbolicEvaluator } from "../paths/symbolic-evaluator.js";

/** A team's own lock wrapper. It takes a callback, or else holds the lock until its result is called or released. */
export interface ListedLock extends ApiName {
  readonly acrossProcesses?: boolean;
}

const LOCK_CALLS = byApi(lockCalls);
const LIBRARIES: ReadonlySet<string> = new Set(lockCalls.map(({ module }) => module));
/** How many helpers deep an acquire or a release is looked for. */
const DEEPEST_HELPER = 3;

/** Which locks are held where. Keys are as the function that holds them sees them. */
export class Locksets {
  private readonly holdsByDepth = Array.from({ length: DEEPEST_HELPER + 1 }, () => new Map<Fn, Hold[]>());
  private readonly freedByDepth = Array.from({ length: DEEPEST_HELPER }, () => new Map<Call, SymbolicValue[]>());
  private readonly byCall = new Map<Call, Lock[]>();
  private readonly byEdge = new RecursiveMemo<Edge, Lock[]>();
  private readonly byPassing = new Map<Passing, Lock[]>();
  private readonly listed: { matches: (call: Call) => boolean; entry: ListedLock }[];

  constructor(
    graph: Graph,
    readonly symbolic: SymbolicEvaluator,
    listed: readonly ListedLock[] = [],
  ) {
    this.listed = listed.map((entry) => ({ matches: graph.matcher([entry]), entry }));
  }

  /** The locks that the function making `call` has taken, and not yet released, at that point. */
  at(call: Call): Lock[] {
    return memo(this.byCall, call, () => this.heldAt(call));
  }

  private heldAt(call: Call): Lock[] {
    const { to } = call.site;
    const held = this.holdsIn(call.fn).flatMap((hold) =>
      !hold.unproven && hold.from < to && to < hold.to ? [hold.lock] : [],
    );
    const guard = flagAround(call);
    return guard ? [...held, slotLock("flag", call, guard.slot)] : held;
  }

  /** The locks that `edge.call` takes for as long as its callback runs. */
  around(edge: Edge): Lock[] {
    if (edge.kind !== "callback") return [];
    const find = (): Lock[] => {
      const known = this.lockFor(edge.call);
      const locks = known ? [known] : edge.through ? this.whileInvoking(edge.through) : [];
      const guessed = locks.length === 0 && edge.timing !== "handler" ? this.guessed(edge.call) : undefined;
      return guessed ? [guessed] : locks;
    };
    // A callback that retries itself leads back here.
    return this.byEdge.get(edge, find, () => []);
  }

  /** The lock that a call of a lock library, or of a listed wrapper, takes. */
  takenBy(call: Call): Lock | undefined {
    const entry = this.listed.find(({ matches }) => matches(call))?.entry;
    if (entry) {
      const key = apply(`listed:${apiKey(entry)}`, entry.name, [], "fixed");
      return { kind: "listed", family: apiKey(entry), key, acrossProcesses: entry.acrossProcesses ?? true, call };
    }
    const row = rowOf(call);
    return row && row.form !== "release" ? this.libraryLock(call, row) : undefined;
  }

  /** The stretches of a function in which it holds a lock taken in acquire-and-release form. */
  holdsIn(fn: Fn, depth = 0): Hold[] {
    return memo(this.holdsByDepth[depth]!, fn, () => {
      const holds: Hold[] = slotHolds(fn).map((hold) => ({ ...hold, lock: this.identified(hold.lock) }));
      for (const call of fn.calls) {
        for (const { lock, unproven } of this.acquiredBy(call, depth)) {
          const found = this.releaseOf(call, lock);
          // Removing a marker after failing to create it clears away a stale one, and releases nothing.
          const release = found && unproven && followsFailure(found, call) ? undefined : found;
          const direct = release?.fn === fn;
          // A file that is removed only on failure is a draft, and no marker.
          const proven = !unproven || (release !== undefined && !isInCatch(release));
          const scoped = release !== undefined && (direct || release.fn.incoming.some((edge) => edge.call.fn === fn));
          holds.push({
            lock,
            from: call.site.to,
            to: direct ? release.site.to : Infinity,
            unproven: !proven,
            leaks: !scoped,
          });
        }
      }
      return holds;
    });
  }

  /** All the locks in one variable or field are taken for one, which is the safe side for a lock that protects. */
  protected identified(lock: Lock): Lock {
    return lock;
  }

  /** The lock under which a call that is not the project's own runs its callback. */
  private lockFor(call: Call): Lock | undefined {
    const tail = promiseTailAt(call);
    const known = this.takenBy(call) ?? (tail && this.identified(tail));
    const marker = known ? undefined : this.markerOf(call);
    const removes = (inner: Call): boolean => this.freedBy(inner, 0).some(({ key }) => key === marker?.key.key);
    return marker && callsWithin(call.fn).some(removes) ? marker : known;
  }

  /** The lock that an exclusive create is, if something removes the file again. */
  protected markerOf(call: Call): Lock | undefined {
    const access = accessOf(call);
    const key = access?.effect === "create" ? symbolicOf(this.symbolic, access) : undefined;
    return key && !hasTrait(key, "unique")
      ? { kind: "home-made", family: "marker", key, acrossProcesses: true, call }
      : undefined;
  }

  private libraryLock(call: Call, row: LockCall): Lock | undefined {
    const { module } = call.fn;
    const { args, callee } = call.site;
    const object = (): SymbolicValue =>
      this.symbolic.of(module, row.name === "()" ? callee : (receiverOf(call) ?? callee));
    const argument = (): SymbolicValue => this.symbolic.of(module, args[0] ?? { kind: "unknown" });
    const own = (): SymbolicValue =>
      made(
        call,
        args.slice(1).map((arg) => this.symbolic.of(module, arg)),
        false,
      );
    const key = row.key === "argument" ? argument() : row.key === "call" ? own() : object();
    if (row.needsConcurrencyOne && !admitsOne(key)) return undefined;
    const { family, acrossProcesses, reentrant, neverWaits } = row;
    const shared = args.some((arg) => isTrue(propertyOf(module.ir, arg, "shared")));
    const isField =
      key.kind === "made" && key.call.fn.ir.members !== undefined && spell(module.ir, callee).startsWith("this.");
    const owner = isField ? SELF : undefined;
    const fullKey =
      row.key === "object-and-argument" ? apply("keyed", spell(module.ir, callee), [key, argument()]) : key;
    return { kind: "library", family, key: fullKey, acrossProcesses, reentrant, neverWaits, shared, call, owner };
  }

  private guessed(call: Call): Lock | undefined {
    const name = spell(call.fn.module.ir, call.site.callee);
    const method = methodName(call) ?? "";
    // A project function that does nothing but call its argument is no lock, whatever its name.
    if (
      call.targets.some(
        ({ callee }) => callee.awaits.length + callsWithin(callee).length <= 2 && callee.calls.every(calledParameter),
      )
    )
      return undefined;
    if (
      rowOf(call) ||
      method in Promise.prototype ||
      method in Array.prototype ||
      !LOCK_LIKE_NAME.test(name) ||
      RELEASE_LIKE_NAME.test(name.slice(name.lastIndexOf(".") + 1))
    )
      return undefined;
    const key = apply(`guessed:${name}`, name, [], "opaque");
    return { kind: "guessed", family: "guessed", key, acrossProcesses: call.targets.length === 0, call };
  }

  private acquiredBy(call: Call, depth: number): Pick<Hold, "lock" | "unproven">[] {
    if (call.edges.some(({ kind }) => kind === "callback") && rowOf(call)?.form !== "acquire") return [];
    const known = rowOf(call)?.form === "around" ? undefined : this.takenBy(call);
    const isDropped =
      call.site.use === "discarded" &&
      call.edges.length === 0 &&
      call.apis.some(({ callee }) => !callee.name.endsWith("Sync"));
    if (known) return isDropped && known.kind === "library" ? [] : [{ lock: known }];
    const marker = this.markerOf(call);
    if (marker) return handlesFailure(call) ? [{ lock: marker, unproven: true }] : [];
    const leaked = (depth < DEEPEST_HELPER ? call.edges : []).flatMap((edge) =>
      this.holdsIn(edge.to, depth + 1)
        .filter(({ leaks }) => leaks)
        .map(({ lock, unproven }) => ({ lock: { ...this.lifted(lock, edge), call }, unproven })),
    );
    // The ways to one lock multiply with the targets of each call on the way.
    if (leaked.length > 0 || call.site.use !== "awaited")
      return distinctBy(leaked, ({ lock, unproven }) => [lockKey(lock), lock.owner?.key, lock.shared, unproven].join());
    const name = spell(call.fn.module.ir, call.site.callee).split(".").at(-1) ?? "";
    const guessed = ACQUIRE_LIKE_NAME.test(name) ? this.guessed(call) : undefined;
    return guessed ? [{ lock: guessed }] : [];
  }

  /** The last call in the function, or in its closures, that gives the lock back. */
  private releaseOf(acquire: Call, lock: Lock): Call | undefined {
    const { module } = acquire.fn;
    const handle = module.calls.indexOf(acquire);
    const isHandle = (expr: Expr | undefined): boolean => {
      const values =
        expr?.kind === "variable" ? module.ir.variables[expr.id]!.assignments.map(({ value }) => value) : [];
      return values.some((value) => value.kind === "result" && value.site === handle);
    };
    const releases = callsWithin(acquire.fn).filter((call) => {
      if (call.site.to <= acquire.site.to) return false;
      const releaseLike = RELEASE_LIKE_NAME.test(methodName(call) ?? "");
      const sameObject = (): boolean => {
        const [a, b] = [receiverOf(call), receiverOf(acquire)].map((object) => object && spell(module.ir, object));
        return a !== undefined && a === b && rowOf(call)?.key !== "argument";
      };
      if (isHandle(call.site.callee) || (releaseLike && (isHandle(receiverOf(call)) || sameObject()))) return true;
      return this.freedBy(call, 0).some((key) => key.key === lock.key.key);
    });
    // A release on a path that then leaves does not end the hold for the code after it.
    const ends = ({ fn, site }: Call): boolean =>
      !regionsAround(module.ir, site.to).some(
        (region) => !within(acquire.site.to, region) && (region.leaves || endsInDeadEnd(fn, region, site.to)),
      );
    return releases.find((call) => call.fn === acquire.fn && ends(call) && !isInCatch(call)) ?? releases.at(-1);
  }

  /** The keys of the locks and markers that a call releases or removes. */
  private freedBy(call: Call, depth: number): SymbolicValue[] {
    return memo(this.freedByDepth[depth]!, call, () => distinctBy(this.findFreed(call, depth), ({ key }) => key));
  }

  private findFreed(call: Call, depth: number): SymbolicValue[] {
    const row = rowOf(call);
    const released = row?.form === "release" ? this.libraryLock(call, row) : undefined;
    if (released) return [released.key];
    const access = accessOf(call);
    if (access) return access.effect === "remove" ? [symbolicOf(this.symbolic, access)] : [];
    return (depth < 2 ? call.edges : []).flatMap((edge) =>
      edge.to.calls
        .flatMap((inner) => this.freedBy(inner, depth + 1))
        .map((key) => this.symbolic.frames.lift(key, edge)),
    );
  }

  /** The locks that a project function holds while it runs a callback, as the function's caller sees them. */
  private whileInvoking(outermost: Passing): Lock[] {
    const steps: Passing[] = [];
    let step: Passing | undefined = outermost;
    for (; step && !this.byPassing.has(step); step = step.invocation.next) steps.push(step);
    let locks = (step && this.byPassing.get(step)) ?? [];
    const { cuts } = this.byEdge;
    for (const passing of steps.reverse()) {
      const { edge, invocation } = passing;
      const own = this.lockFor(invocation.call);
      const held = [...(own ? [own] : locks), ...this.at(invocation.call)];
      for (let fn = invocation.call.fn; fn !== edge.to && fn.parent; fn = fn.parent) {
        const { parent } = fn;
        const run = fn.incoming.find(({ call, carries }) => carries && call.fn === parent);
        if (run) held.push(...this.around(run), ...this.at(run.call));
      }
      locks = held.map((lock) => this.lifted(lock, edge));
      if (this.byEdge.cuts === cuts) this.byPassing.set(passing, locks);
    }
    return locks.map((lock) => ({ ...lock, call: outermost.edge.call }));
  }

  /** A lock of `edge.to` as the caller sees it. */
  lifted(lock: Lock, edge: Edge): Lock {
    const key = this.symbolic.frames.lift(lock.key, edge);
    const owner = lock.owner && this.symbolic.frames.lift(lock.owner, edge);
    return key === lock.key && owner === lock.owner ? lock : { ...lock, key, owner };
  }
}

export function isLockCall(api: ApiName): boolean {
  return LIBRARIES.has(api.module) && LOCK_CALLS.has(apiKey(api));
}

/** The catalogue's row for a call of a lock library. */
export function rowOf({ apis }: Call): LockCall | undefined {
  for (const { callee } of apis) {
    const row = LIBRARIES.has(callee.module) ? LOCK_CALLS.get(apiKey(callee)) : undefined;
    if (row) return row;
  }
  return undefined;
}

function distinctBy<T>(items: readonly T[], keyOf: (item: T) => string): T[] {
  const seen = new Set<string>();
  return items.filter((item) => seen.size < seen.add(keyOf(item)).size);
}

function admitsOne(limiter: SymbolicValue): boolean {
  if (limiter.kind === "either") return limiter.parts.some(admitsOne);
  const [limit] = limiter.kind === "made" ? limiter.parts : [];
  return limit !== undefined && (limit.kind === "record" ? field(limit, "concurrency") : limit).key === '"1"';
}

/** A marker is a lock only if its creator looks at whether the creation failed. */
function handlesFailure(call: Call): boolean {
  const { ir } = call.fn.module;
  const isResult = (expr: Expr | undefined): boolean => {
    const value = expr && definitionOf(ir, expr);
    return value?.kind === "result" && ir.sites[value.site] === call.site;
  };
  return (
    regionsAround(ir, call.site.to).some(({ kind }) => kind === "try") ||
    call.fn.calls.some((other) => /^(then|catch)$/.test(methodName(other) ?? "") && isResult(receiverOf(other))) ||
    call.fn.calls.some((other) => regionsAround(ir, other.site.to).some(({ kind }) => kind === "finally"))
  );
}

function isInCatch({ fn, site }: Call): boolean {
  return regionsAround(fn.module.ir, site.to).some(({ kind }) => kind === "catch");
}

/** Whether `call` is in the `catch` for `attempt`, in a function that goes on to try again. */
function followsFailure(call: Call, attempt: Call): boolean {
  const { fn, site } = call;
  const around = regionsAround(fn.module.ir, attempt.site.to);
  const handler = regionsAround(fn.module.ir, site.to).find(
    ({ kind, group }) => kind === "catch" && around.some((region) => region.kind === "try" && region.group === group),
  );
  if (!handler || fn !== attempt.fn) return false;
  // A compiler leaves an async function's name with a wrapper around its body.
  const selves = fn.ir.lowered ? [fn, ...fn.incoming.map((edge) => edge.call.fn)] : [fn];
  const triesAgain = (other: Call): boolean =>
    other.targets.some(({ callee }) => selves.includes(callee)) || accessOf(other)?.effect === "create";
  return (
    around.some(({ kind }) => kind === "loop") ||
    fn.calls.some((other) => other.site.to >= site.to && triesAgain(other))
  );
}
