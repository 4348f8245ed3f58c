import { currentHost, currentScope } from "./context.js";
import { checkTime } from "./errors.js";
import { rejected, suspend, type Suspension, type Waker } from "./suspend.js";
import { defaultHost } from "./thread-state.js";

/** Milliseconds on the host's clock, which is monotonic and not a date. */
export function now(): number {
  return currentHost().now();
}

/**
 * Waits at least `ms` milliseconds. `sleep(0)` gives every other ready task a
 * turn, and `sleep(Infinity)` waits until cancelled. Rejects with an
 * `AbortError` when cancelled, and with a `RangeError` for a negative or NaN time.
 */
export function sleep(ms: number): Suspension<void> {
  if (ms === 0) return nextTurn();
  const misuse = checkTime("sleep", ms, "sleep(1000) to wait one second");
  if (misuse) return rejected(misuse);
  const host = currentHost();
  return suspend(ms === Infinity ? "sleep(Infinity)" : "a sleep", (waker) => host.setTimer(ms, () => waker.resolve()));
}

/**
 * Lets other code run if this turn of the event loop has used its time, and is
 * nearly free otherwise. Rejects with an `AbortError` when cancelled.
 */
export function checkpoint(): Suspension<void> {
  const scope = currentScope();
  return scope?.reason || (scope?.host ?? defaultHost).shouldYield(true) ? nextTurn() : CARRY_ON;
}

/** Whether `checkpoint()` would suspend: time is up, or the caller is cancelled. */
export function shouldYield(): boolean {
  const scope = currentScope();
  return scope?.reason !== undefined || (scope?.host ?? defaultHost).shouldYield(false);
}

function nextTurn(): Suspension<void> {
  return suspend("its turn", wakeAtOnce);
}

function wakeAtOnce(waker: Waker<void>): void {
  waker.resolve();
}

const FINISHED: Iterator<never, void> = {
  next: () => ({ done: true, value: undefined }),
};

const CARRY_ON: Suspension<void> = Object.assign(Promise.resolve(), {
  [Symbol.iterator]: () => FINISHED,
});
