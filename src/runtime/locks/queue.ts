import { currentHost } from "../scheduler/context.js";
import { type WaitLimits, waitFor } from "./wait.js";

/** Work that the holder may do in its waiter's place. */
export interface Errand {
  /** Set when a holder takes it over. Its waiter is then woken with nothing held. */
  taken: boolean;
  /** It was split from one that was taken, and so goes to the head of the queue. */
  resumed?: boolean;
}

interface Waiter {
  readonly shared: boolean;
  readonly errand: Errand | undefined;
  readonly wake: () => void;
  previous: Waiter | undefined;
  next: Waiter | undefined;
}

/** A readers-writer lock inside one thread, strictly first in, first out: no reader passes a waiting writer. */
export class Queue {
  /** When somebody who had the lock was last done with it while others waited, on the host's clock. */
  movedAt = -Infinity;
  private holders = 0;
  private shared = false;
  private first: Waiter | undefined;
  private last: Waiter | undefined;

  /** The errand of the waiter that a newcomer would stand behind. */
  get lastErrand(): Errand | undefined {
    return this.last?.errand;
  }

  /** Whether a newcomer could hold beside the present holders. */
  admits(shared: boolean): boolean {
    return this.holders === 0 || (shared && this.shared);
  }

  tryEnter(shared: boolean): boolean {
    if (this.first || !this.admits(shared)) return false;
    this.hold(shared);
    return true;
  }

  /** For a caller that `tryEnter` has just refused. False if the time runs out; rejects as `waitFor` does. */
  wait(shared: boolean, label: string, limits: WaitLimits, errand?: Errand): Promise<boolean> {
    if (limits.timeout <= 0) return Promise.resolve(false);
    return waitFor(label, limits, (wake) => {
      const [previous, next] = errand?.resumed ? [undefined, this.first] : [this.last, undefined];
      const waiter: Waiter = { shared, errand, wake, previous, next };
      if (previous) previous.next = waiter;
      else this.first = waiter;
      if (next) next.previous = waiter;
      else this.last = waiter;
      return () => {
        this.unlink(waiter);
        this.admitWaiters();
      };
    });
  }

  /** Takes over the first waiter's errand, if it has one that `accepts`. So nobody is passed. */
  takeErrand<T extends Errand>(accepts: (errand: Errand) => errand is T): T | undefined {
    const waiter = this.first;
    if (!waiter?.errand || !accepts(waiter.errand)) return undefined;
    this.unlink(waiter);
    waiter.errand.taken = true;
    waiter.wake();
    return waiter.errand;
  }

  /** `leave`, for one who did get the lock. That alone is progress: a line of callers who time out is none. */
  finish(): void {
    if (this.first) this.movedAt = currentHost().now();
    this.leave();
  }

  leave(): void {
    this.holders--;
    this.admitWaiters();
  }

  private hold(shared: boolean): void {
    this.holders++;
    this.shared = shared;
  }

  private admitWaiters(): void {
    for (let waiter = this.first; waiter && this.admits(waiter.shared); waiter = this.first) {
      this.unlink(waiter);
      this.hold(waiter.shared);
      waiter.wake();
    }
  }

  private unlink({ previous, next }: Waiter): void {
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
  }
}
