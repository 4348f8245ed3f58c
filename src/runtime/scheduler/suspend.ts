import { currentScope } from "./context.js";
import type { Host } from "./host.js";
import type { Member, Scope, Wait } from "./scope.js";
import { defaultHost } from "./thread-state.js";

/** A native promise that a generator task can also wait for with `yield*`. */
export interface Suspension<T> extends Promise<T> {
  [Symbol.iterator](): Iterator<unknown, T, unknown>;
}

/** Ends one wait. Only the first call counts, and none after cancellation. */
export interface Waker<T> {
  resolve(value: T): void;
  reject(error: unknown): void;
}

/**
 * Suspends the caller until it is woken or cancelled. Sleep, joins and locks
 * are all built on this, and it needs no `run` around it.
 *
 * `start` runs at once. It hands the waker to whatever will end the wait, and
 * may return a function that takes it back. Exactly one of these then happens:
 *
 * - The waker is called, from any context, and the caller resumes through its
 *   own host's ready queue. A later cancellation does not undo this, so
 *   whatever is handed over, such as a lock, is never lost.
 * - The caller is cancelled: the returned function runs, synchronously, and the
 *   wait rejects with an `AbortError`. It must not throw. If the caller was
 *   cancelled beforehand, `start` is not called at all.
 *
 * To work under `simulate`, wait only through this function, `sleep` and
 * `node:fs/promises`, read the time from `now()`, set deadlines with
 * `currentHost().setTimer`, and put cleanup that has to wait in `shield`.
 *
 * @param label Completes "waits for ..." in a deadlock report.
 */
export function suspend<T = void>(label: string, start: (waker: Waker<T>) => (() => void) | void): Suspension<T> {
  const scope = currentScope();
  const wait = new PendingWait<T>(label, scope?.host ?? defaultHost);
  scope?.add(wait);
  if (scope?.reason) {
    wait.cancel(scope.reason);
  } else {
    try {
      wait.withdraw = start(wait);
    } catch (error) {
      wait.reject(error);
    }
  }
  return delegable(wait.promise);
}

/** Lets `yield*` wait for `promise`. A subclass would slow every `await`. */
export function delegable<T>(promise: Promise<T>): Suspension<T> {
  const suspension = promise as Suspension<T>;
  suspension[Symbol.iterator] = delegate<T>;
  return suspension;
}

/** How a function that returns a suspension reports bad input. */
export function rejected(error: Error): Suspension<never> {
  return delegable(Promise.reject(error));
}

function* delegate<T>(this: Promise<T>): Generator<unknown, T, unknown> {
  return (yield this) as T;
}

class PendingWait<T> implements Wait, Waker<T> {
  readonly kind = "wait";
  readonly label: string;
  readonly promise: Promise<T>;
  parent: Scope | undefined = undefined;
  previous: Member | undefined = undefined;
  next: Member | undefined = undefined;
  withdraw: (() => void) | void = undefined;
  private readonly host: Host;
  private woken = false;
  private fulfil!: (value: T) => void;
  private fail!: (error: unknown) => void;

  constructor(label: string, host: Host) {
    this.label = label;
    this.host = host;
    this.promise = new Promise((resolve, reject) => {
      this.fulfil = resolve;
      this.fail = reject;
    });
  }

  resolve(value: T): void {
    this.wake(this.fulfil, value);
  }

  reject(error: unknown): void {
    this.wake(this.fail, error);
  }

  cancel(reason: Error): void {
    if (this.woken) return;
    // Cancelling a wait that nobody awaits is not a failure.
    this.promise.catch(() => undefined);
    this.reject(reason);
    if (typeof this.withdraw === "function") this.withdraw();
  }

  private wake<V>(settle: (value: V) => void, value: V): void {
    if (this.woken) return;
    this.woken = true;
    this.parent?.remove(this);
    this.host.schedule(() => {
      settle(value);
      return true;
    });
  }
}
