import type { AsyncResource } from "node:async_hooks";
import { performance } from "node:perf_hooks";
import type { Frame } from "../hold.js";
import type { Errand } from "../queue.js";

/** Those who join a party share its default timeout, so theirs is short by at most this. */
const JOIN_MS = 10;

export type Change = (text: string | undefined) => string | PromiseLike<string>;

/** One call of `updateFile`. */
export interface Update {
  readonly change: Change;
  readonly outer: Frame | undefined;
  /** Its caller's async context, if it may be part of a batch. */
  readonly context: AsyncResource | undefined;
  /** Lets its caller go on. */
  readonly end: () => void;
  failure?: { readonly error: unknown };
}

/** Updates of one file that have one place in its queue, and one wait. A wait of its own is most of what one costs. */
export class Party implements Errand {
  readonly file: string;
  taken = false;
  resumed = false;
  readonly #updates: Update[];
  readonly #openUntil: number;
  readonly #lead: (party: Party) => Promise<void>;
  #served = 0;

  /** @param lead Gets the updates made. If it rejects, those that are left fail. */
  constructor(file: string, updates: Update[], open: boolean, lead: (party: Party) => Promise<void>) {
    this.file = file;
    this.#updates = updates;
    this.#openUntil = open ? performance.now() + JOIN_MS : -Infinity;
    this.#lead = lead;
  }

  start(): void {
    this.#lead(this).catch((error: unknown) => this.fail(error));
  }

  isOpen(): boolean {
    return performance.now() < this.#openUntil;
  }

  add(update: Update): void {
    this.#updates.push(update);
  }

  /** Hands out the updates in order, each once. */
  next(): Update | undefined {
    return this.#updates[this.#served++];
  }

  /** Ends those that are left. */
  fail(error: unknown): void {
    for (let update = this.next(); update; update = this.next()) {
      update.failure = { error };
      update.end();
    }
  }

  /** Puts those that are left at the head of the queue, which the caller holds. */
  requeue(): void {
    const left = this.#updates.splice(this.#served);
    // In their own context, since the batch may belong to a task that is cancelled.
    left[0]?.context?.runInAsyncScope(() => {
      const rest = new Party(this.file, left, false, this.#lead);
      rest.resumed = true;
      rest.start();
    });
  }
}

/** Goes by shape, since the errand may be from another copy of the package. */
export function isPartyFor(file: string, errand: Errand | undefined): errand is Party {
  return errand !== undefined && "file" in errand && errand.file === file;
}
