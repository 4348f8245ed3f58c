import { PROMISE_METHODS } from "../../catalog/callback-takers.js";
import { ACQUIRE_LIKE_NAME } from "../../catalog/lock-libraries.js";
import { lastingSlot, testedSlot, writesTo } from "../callgraph/contexts/guards.js";
import {
  type Call,
  encloses,
  type Fn,
  functionAt,
  functionsWithin,
  methodName,
  receiverOf,
  regionsAround,
} from "../callgraph/model.js";
import { definitionOf, isTrue, spell } from "../ir/queries.js";
import { type Expr, type ModuleIR, UNKNOWN, within } from "../ir/module-ir.js";
import type { Hold, Lock } from "./lock.js";
import { apply, SELF } from "../paths/symbolic-value.js";

/** A lock whose state is a variable or field. */
export function slotLock(kind: Lock["kind"], call: Call, slot: string): Lock {
  const { module } = call.fn;
  const label = slot.replace(/^\$(\d+)/, (_, id: string) => module.ir.variables[Number(id)]?.name ?? "");
  const key = apply(`slot${module.index}:${slot}`, label.replace("[]", ""), [], "fixed");
  const variable = module.ir.variables[Number(/^\$(\d+)/.exec(slot)?.[1])];
  const isOwned = slot.startsWith("this.") || (variable !== undefined && variable.owner > 0);
  return {
    place: { isOwned, entry: kind === "home-made" && slot.includes("[]") ? entryOf(call.fn, slot) : undefined },
    kind,
    family: "slot",
    key,
    acrossProcesses: false,
    call,
    owner: slot.startsWith("this.") ? SELF : undefined,
  };
}

/** The key under which a function puts a new value in the table `slot`. */
function entryOf(fn: Fn, slot: string): Expr {
  const { ir } = fn.module;
  const point = writesTo(fn.module, slot).find((write) => !write.empties && isRunBy(fn, write.point))?.point;
  return ir.stores.find(({ to }) => to === point)?.key ?? ir.sites.find(({ to }) => to === point)?.args[0] ?? UNKNOWN;
}

/** The lock of `tail = tail.then(work)`, however many variables the tail goes through, when `call` is that `then`. */
export function promiseTailAt(call: Call): Lock | undefined {
  const name = methodName(call);
  const receiver = receiverOf(call);
  const slot = receiver && (name === "then" || name === "finally") ? tailSlot(call.fn, receiver) : undefined;
  return slot === undefined || isSideBranch(call, slot) ? undefined : slotLock("home-made", call, slot);
}

/** Whether the new tail is a chain of promises that does not go through `call`, and so does not wait for it. */
function isSideBranch({ fn, site }: Call, slot: string): boolean {
  const { ir } = fn.module;
  const tails = writesTo(fn.module, slot).filter(({ point, empties }) => !empties && isRunBy(fn, point));
  return tails.every(({ value }) => {
    let link = value && definitionOf(ir, value);
    let chained = false;
    while (link?.kind === "result") {
      const { callee, args } = ir.sites[link.site]!;
      if (ir.sites[link.site] === site || callee.kind !== "member" || !PROMISE_METHODS.has(callee.name)) break;
      // `tail = before.then(() => gate)` waits for whoever opens the gate.
      const waits = args.some(
        (arg) => arg.kind === "function" && ir.functions[arg.id]!.returns.some(({ kind }) => kind === "variable"),
      );
      const next = definitionOf(ir, callee.object);
      if (waits || (next.kind === "result" && next.site >= link.site)) return false;
      [chained, link] = [true, next];
    }
    return chained && !(link?.kind === "result" && ir.sites[link.site] === site);
  });
}

/** The slot that a promise was taken from, provided the function also puts a new tail there. */
function tailSlot(fn: Fn, promise: Expr): string | undefined {
  const { ir } = fn.module;
  let current = promise;
  for (let step = 0; step < 8; step++) {
    const slot = lastingSlot(fn, current);
    if (slot !== undefined) {
      const replaced = writesTo(fn.module, slot).some(({ point, empties }) => !empties && isRunBy(fn, point));
      if (replaced) return slot;
    }
    const { callee } = current.kind === "result" ? ir.sites[current.site]! : {};
    const assigned = current.kind === "variable" ? ir.variables[current.id]?.assignments[0]?.value : undefined;
    const next = callee?.kind === "member" ? callee.object : current.kind === "either" ? current.options[0] : assigned;
    if (!next || (callee?.kind === "member" && !["then", "catch", "finally"].includes(callee.name))) return undefined;
    current = next;
  }
  return undefined;
}

/** Whether a point is in `fn`, or in the function that `fn` is a callback in, as when the tail is an async IIFE. */
function isRunBy(fn: Fn, point: number): boolean {
  const writer = functionAt(fn.module, point);
  return writer === fn || (writer === fn.parent && writer.id !== 0) || (encloses(fn, writer) && !writer.role);
}

/** Locks that a function takes by awaiting a promise tail, or by waiting for a flag and then setting it. */
export function slotHolds(fn: Fn): Hold[] {
  const { ir } = fn.module;
  const [call] = fn.calls;
  const { awaits } = fn;
  const promises = fn.calls.some(({ apis }) => apis.some(({ callee }) => callee.name === "Promise"));
  if (!call || (awaits.length === 0 && !promises)) return [];
  // Only a function that hands back a release function, or says that it acquires, returns still holding the lock.
  const handsOver = fn.ir.returns.some((value) => isReleaser(ir, value));
  const leaks = fn.invocations.length === 0 && (handsOver || ACQUIRE_LIKE_NAME.test(fn.ir.name));
  const holds: Hold[] = [];
  for (const { value, point } of awaits) {
    const slot = tailSlot(fn, value);
    // `slot ??= start(); await slot` shares one result. A queue waits for the tail from before its own.
    const isEarlier = slot !== undefined && (replacesAfterReading(fn, slot, value) || becomesTail(fn, slot, point));
    const queues = isEarlier && !isFilledOnlyIfEmpty(fn, slot);
    if (queues) holds.push({ lock: slotLock("home-made", call, slot), from: point, to: Infinity, leaks });
  }
  for (const other of leaks ? fn.calls : []) {
    const lock = promiseTailAt(other);
    if (lock) holds.push({ lock, from: other.site.to, to: Infinity, leaks });
  }
  for (const region of leaks ? functionsWithin(fn).flatMap(({ regions }) => regions) : fn.regions) {
    if (region.facts.length === 0) continue;
    const waits = leaks || awaits.some(({ point }) => within(point, region));
    for (const { subject, truthy } of waits ? region.facts : []) {
      const slot = truthy || leaks ? testedSlot(fn, subject, region.from) : undefined;
      const writes = slot === undefined ? [] : writesTo(fn.module, slot);
      const set = writes.find(({ point, empties }) => !empties && point >= region.from && point <= fn.ir.to);
      if (slot === undefined || !set || !writes.some(({ empties }) => empties)) continue;
      // A slot that is given data is a cache.
      const value = set.value && definitionOf(ir, set.value);
      const isFlag = isTrue(value) || (value?.kind === "result" && spell(ir, value) === "new Promise()");
      if (!isFlag && region.kind !== "loop") continue;
      holds.push({ lock: slotLock("home-made", call, slot), from: set.point, to: Infinity, leaks });
    }
  }
  return holds;
}

/** Whether `value` is a function, or the `resolve` of a promise that was put aside in a variable. */
function isReleaser(ir: ModuleIR, value: Expr): boolean {
  if (value.kind !== "variable") return value.kind === "function";
  return ir.variables[value.id]!.assignments.some(({ value: given, initial }) => {
    const { kind } = definitionOf(ir, given);
    return kind === "function" || (kind === "parameter" && !initial);
  });
}

function replacesAfterReading(fn: Fn, slot: string, awaited: Expr): boolean {
  const { ir } = fn.module;
  const root = awaited.kind === "result" ? ir.sites[awaited.site]!.callee : awaited;
  const alias = root.kind === "member" ? root.object : root;
  const assignments = alias.kind === "variable" && `$${alias.id}` !== slot ? ir.variables[alias.id]!.assignments : [];
  const [read, again] = assignments;
  return (
    read !== undefined &&
    !again &&
    writesTo(fn.module, slot).some(({ point, empties }) => !empties && point > read.to && isRunBy(fn, point))
  );
}

/** In `tail = (async () => { await tail; … })()`, the first `await` has its operand before the assignment is made. */
function becomesTail(fn: Fn, slot: string, point: number): boolean {
  const [edge, second] = fn.incoming;
  if (!edge || second || edge.kind !== "call" || edge.call.fn !== fn.parent || fn.awaits[0]?.point !== point)
    return false;
  const { call } = edge;
  const next = writesTo(fn.module, slot).find((write) => !write.empties && write.point > call.site.to);
  return next !== undefined && functionAt(fn.module, next.point) === call.fn && call.site.use !== "awaited";
}

function isFilledOnlyIfEmpty(fn: Fn, slot: string): boolean {
  return writesTo(fn.module, slot).every(
    ({ point, empties }) =>
      empties ||
      !isRunBy(fn, point) ||
      regionsAround(fn.module.ir, point).some(({ facts, from }) =>
        facts.some(({ subject, truthy }) => !truthy && testedSlot(fn, subject, from) === slot),
      ),
  );
}
