import type { Host } from "./host.js";
import { platform } from "./node/platform.js";
import { defaultHost } from "./thread-state.js";

/** A place in a scope's doubly linked list of members. */
export interface Linked {
  parent: Scope | undefined;
  previous: Member | undefined;
  next: Member | undefined;
}

/** A suspension that has not been woken. */
export interface Wait extends Linked {
  readonly kind: "wait";
  /** Completes "waits for ..." in a deadlock report. */
  readonly label: string;
  cancel(reason: Error): void;
}

export type Member = Scope | Wait;

/** The failure of a task that nobody was waiting for. */
export interface Failure {
  readonly label: string;
  readonly error: unknown;
}

/** Answers for the failures of the tasks under a `run` or a `taskGroup`. */
export interface Supervisor {
  report(failure: Failure): void;
  /** Somebody awaited the task after all. */
  retract(failure: Failure): void;
}

/**
 * A node of the cancellation tree: a task, or the body of `run`, `taskGroup`,
 * `gather`, `timeout` or `shield`. Its members are the waits and the scopes
 * started in it. When it ends, its parent inherits those that remain.
 */
export class Scope implements Linked {
  readonly kind = "scope";
  /** A label, or the number of an anonymous task, which spares it a string. */
  private readonly name: string | number;
  readonly host: Host;
  /** Whether cancellation from above stops here. */
  readonly shielded: boolean;
  supervisor: Supervisor | undefined;
  /** Set once cancelled, and never cleared. */
  reason: Error | undefined = undefined;
  ended = false;

  parent: Scope | undefined = undefined;
  previous: Member | undefined = undefined;
  next: Member | undefined = undefined;
  private first: Member | undefined = undefined;
  private last: Member | undefined = undefined;
  private innerScopes = 0;
  private onEmpty: (() => void) | undefined = undefined;
  private controller: AbortController | undefined = undefined;

  constructor(name: string | number, parent: Scope | undefined, options?: { host?: Host; shielded?: boolean }) {
    this.name = name;
    this.host = options?.host ?? parent?.host ?? defaultHost;
    this.shielded = options?.shielded ?? false;
    this.supervisor = parent?.supervisor;
    if (!this.shielded) this.reason = parent?.reason;
    parent?.add(this);
  }

  get label(): string {
    return typeof this.name === "string" ? this.name : `task #${this.name}`;
  }

  /** Made on demand: a controller costs more than the rest of a task. */
  get signal(): AbortSignal {
    if (this.controller === undefined) {
      this.controller = new AbortController();
      platform.allowManyListeners(this.controller.signal);
      if (this.reason) this.controller.abort(this.reason);
    }
    return this.controller.signal;
  }

  members(): Member[] {
    const members: Member[] = [];
    for (let member = this.first; member; member = member.next) members.push(member);
    return members;
  }

  add(member: Member): void {
    member.parent = this;
    member.previous = this.last;
    if (this.last) this.last.next = member;
    else this.first = member;
    this.last = member;
    if (member.kind === "scope") this.innerScopes++;
  }

  remove(member: Member): void {
    if (member.previous) member.previous.next = member.next;
    else this.first = member.next;
    if (member.next) member.next.previous = member.previous;
    else this.last = member.previous;
    member.previous = member.next = undefined;
    if (member.kind === "scope") this.innerScopes--;
  }

  /** Cancels this scope and everything in it that no shield covers. */
  cancel(reason: Error): void {
    if (this.ended) return;
    // Abort listeners are foreign code, so the tree is marked before any runs.
    const reached: Member[] = [this];
    for (const member of reached) {
      if (member.kind === "wait" || member.reason) continue;
      member.reason = reason;
      for (let inner = member.first; inner; inner = inner.next)
        if (inner.kind === "wait" || !inner.shielded) reached.push(inner);
    }
    for (const member of reached) {
      if (member.kind === "wait") member.cancel(reason);
      else member.controller?.abort(member.reason);
    }
  }

  /** Calls back as soon as no scope is left in this one. */
  whenEmpty(callback: () => void): void {
    if (this.innerScopes === 0) callback();
    else this.onEmpty = callback;
  }

  end(): void {
    this.ended = true;
    const { parent } = this;
    if (this.first) this.bequeath(parent);
    if (parent === undefined) return;
    parent.remove(this);
    if (parent.innerScopes === 0) parent.onEmpty?.();
  }

  private bequeath(heir: Scope | undefined): void {
    const members = this.members();
    for (const member of members) {
      this.remove(member);
      member.parent = undefined;
      heir?.add(member);
    }
    // What a shield leaves behind is no longer shielded.
    if (heir?.reason === undefined) return;
    for (const member of members) if (member.kind === "wait" || !member.shielded) member.cancel(heir.reason);
  }
}
