import { append, memo } from "../../maps.js";
import type { Watcher } from "../../incremental/watchers.js";
import type { PointsToSet, Step } from "../solver/points-to-set.js";
import type { Propagator } from "../solver/propagator.js";
import type { Value } from "../values.js";

/** A guess may fail a few times through others that have failed since. One that fails this often goes round a cycle. */
const MOST_FAILURES = 7;
/** So many of its last failures are taken to cover the whole cycle. */
const ONE_TURN = 3;

type AnySet = PointsToSet<unknown>;

/**
 * Guesses that undo their own conditions, as in a recursive walk over data, never settle. All that take part in such a
 * cycle are _pinned_, so that the result does not depend on where the cycle was entered. What a pinned guess would lead
 * to is in no set, so the sets that it reached are remembered, and an edit that touches one lets it try again.
 */
export class GuessCycles {
  /** With the sets that each reached. */
  private readonly pinned = new Map<Watcher, ReadonlySet<AnySet>>();
  private readonly reachedBy = new Map<AnySet, Set<Watcher>>();
  /** Those that were pinned before the edit in hand, and that it has not reached. */
  private undisturbed = new Set<Watcher>();
  /** The rounds in which each guess has failed, since the last fixed point. */
  private readonly failures = new Map<Watcher, number[]>();
  /** Present once a cycle is likely. */
  private reached: Map<Watcher, Set<AnySet>> | undefined;
  private round = 0;

  constructor(private readonly sets: Propagator<Value>) {}

  get hasPins(): boolean {
    return this.pinned.size > 0;
  }

  isPinned(guess: Watcher): boolean {
    return this.pinned.has(guess);
  }

  /** Runs an edit, which must end at a fixed point. */
  during(edit: () => void): void {
    if (!this.hasPins) return edit();
    this.undisturbed = new Set(this.pinned.keys());
    this.sets.onTouch = (set) => this.reachedBy.get(set)?.forEach((guess) => this.disturb(guess));
    edit();
    this.sets.onTouch = undefined;
    this.undisturbed.clear();
  }

  /** Says that the edit in hand has reached a guess. */
  disturb(guess: Watcher): void {
    if (!this.undisturbed.has(guess)) return;
    this.unpin(guess);
    guess.wake();
  }

  /** Sees to it that a guess which is gone is never woken from here. */
  forget(guess: Watcher): void {
    this.unpin(guess);
    this.failures.delete(guess);
  }

  /** Takes back the steps of guesses that have failed, and pins those of a cycle. */
  retract(failed: ReadonlyMap<Watcher, Step>): void {
    const { failures } = this;
    this.round++;
    let most: number[] = [];
    for (const guess of failed.keys()) {
      append(failures, guess, this.round);
      if (failures.get(guess)!.length > most.length) most = failures.get(guess)!;
    }
    if (most.length > MOST_FAILURES - ONE_TURN) this.reached ??= new Map();
    if (!this.reached) return this.sets.retract([...failed.values()]);
    for (const [guess, step] of failed) {
      const reached = memo(this.reached, guess, () => new Set<AnySet>());
      this.sets.retract([step], (set) => reached.add(set));
      this.sets.drain();
    }
    if (most.length < MOST_FAILURES) return;
    for (const [guess, reached] of this.reached)
      if ((failures.get(guess)?.at(-1) ?? 0) >= most.at(-ONE_TURN)!) this.pin(guess, reached);
    this.settled();
  }

  /** Starts the count of failures afresh. */
  settled(): void {
    if (this.failures.size > 0) this.failures.clear();
    this.reached = undefined;
  }

  private pin(guess: Watcher, reached: ReadonlySet<AnySet>): void {
    this.unpin(guess);
    this.pinned.set(guess, reached);
    for (const set of reached) memo(this.reachedBy, set, () => new Set<Watcher>()).add(guess);
    guess.wake();
  }

  private unpin(guess: Watcher): void {
    this.undisturbed.delete(guess);
    for (const set of this.pinned.get(guess) ?? []) {
      const guesses = this.reachedBy.get(set)!;
      if (guesses.delete(guess) && guesses.size === 0) this.reachedBy.delete(set);
    }
    this.pinned.delete(guess);
  }
}
