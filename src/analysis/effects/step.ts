import { isDispatch } from "../callgraph/dispatch.js";
import { type Call, callsWithin, type Edge, type Fn } from "../callgraph/model.js";
import { calledParameter } from "../callgraph/linking/wrappers.js";
import type { Access } from "./file-accesses.js";
import type { Locksets } from "../locksets/locksets.js";
import { joined, type Lock } from "../locksets/lock.js";
import type { SymbolicValue } from "../paths/symbolic-value.js";
import type { Taint } from "./taint.js";

/** A file access as one of the functions above it sees it. Following `below` leads down to the access itself. */
export class Step<Mark = unknown> {
  /** `call`, or the call that matters in a callback written inside it. Findings stand here. */
  readonly anchor: Call;
  /** How many calls lie between this one and the access, and how many of those go into a helper. */
  readonly depth: number;
  readonly helpers: number;
  /** Other code can run between this call's start and the end of the access. */
  readonly suspends: boolean;
  /** It runs from a timer, and so outlives any lock under which the timer was set. */
  readonly detached: boolean;
  /** It came through a call with so many targets that this one is probably not among those that run. */
  readonly doubtful: boolean;
  mark!: Mark;
  /** Kept by `taintOf`. */
  taint: Taint | null | undefined;
  private knownTaken: readonly Lock[] | undefined;
  private knownLocks: readonly Lock[] | undefined;

  /** `call` is the call in this function that leads to the access over `edge`, or is it. */
  constructor(
    private readonly held: Locksets,
    readonly access: Access,
    readonly call: Call,
    readonly file: SymbolicValue,
    readonly edge: Edge | undefined,
    readonly below: Step<Mark> | undefined,
  ) {
    const isAbove = edge !== undefined && below !== undefined;
    const inline = isAbove && edge.to.parent === call.fn && isWrittenIn(edge.to, call);
    this.anchor = inline ? below.anchor : call;
    this.depth = isAbove ? below.depth + 1 : 0;
    this.helpers = isAbove ? below.helpers + Number(!inline) : 0;
    this.suspends = isAbove ? below.suspends || edge.timing !== "now" || edge.to.ir.async : !access.operation.sync;
    this.detached = isAbove && (below.detached || setsTimer(edge));
    this.doubtful = isAbove && (below.doubtful || isDispatch(edge));
  }

  /** The locks taken here. */
  get taken(): readonly Lock[] {
    if (this.knownTaken) return this.knownTaken;
    const { held, edge, call } = this;
    const own = edge ? held.around(edge) : this.access.effect === "update" ? [held.takenBy(call) ?? []].flat() : [];
    const all = own.length > 0 ? [...held.at(call), ...own] : held.at(call);
    return (this.knownTaken = this.detached ? all.filter(({ kind }) => kind === "flag") : all);
  }

  /** The locks taken here or below. */
  get locks(): readonly Lock[] {
    if (this.knownLocks) return this.knownLocks;
    const pending: Step<Mark>[] = [this];
    for (const { below } of pending) if (below && !below.knownLocks) pending.push(below);
    for (const step of pending.reverse()) {
      const inner = step.below?.knownLocks!.map((lock) => this.held.lifted(lock, step.edge!)) ?? [];
      step.knownLocks = joined(inner, step.taken);
    }
    return this.knownLocks!;
  }
}

/** A timer that a promise or a callback waits for is part of the work. */
function setsTimer({ kind, call, to }: Edge): boolean {
  const isTimer = kind === "callback" && call.apis.some(({ callee }) => /^set(Timeout|Immediate)$/.test(callee.name));
  return isTimer && call.fn.ir.parameters.length === 0 && !callsWithin(to).some(calledParameter);
}

function isWrittenIn({ ir }: Fn, { site }: Call): boolean {
  return ir.from >= site.from && ir.to <= site.to;
}
