import type { Watcher } from "../../incremental/watchers.js";
import { GuessCycles } from "./guess-cycles.js";
import type { Step } from "../solver/points-to-set.js";
import type { Propagator } from "../solver/propagator.js";
import type { Value } from "../values.js";

/** A flow that rests on what is *not* so, and stands only while that holds. */
export class Guess<T> implements Watcher {
  chosen: T | undefined = undefined;
  step: Step | undefined = undefined;

  constructor(
    private readonly due: Set<Guess<T>>,
    /** What it would act on now, if anything. */
    readonly choose: () => T | undefined,
    readonly act: (choice: T) => Step,
    /** What it acts on when no choice lasts. */
    readonly fallback: T | undefined,
  ) {}

  wake(): void {
    this.due.add(this);
  }

  /** Gives it up, along with the step that is returned. */
  drop(): Step | undefined {
    const { step } = this;
    this.due.delete(this);
    this.chosen = this.step = undefined;
    return step;
  }
}

/**
 * Makes guesses once nothing certain is left to do, and takes them back when their conditions fail. A `late` guess
 * waits until the `early` ones have settled.
 */
export class Guesses {
  /** Work that has to wait for a fixed point, and that may wake guesses. */
  readonly checks = new Set<() => void>();
  private readonly due = { early: new Set<Guess<unknown>>(), late: new Set<Guess<unknown>>() };
  readonly cycles: GuessCycles;

  constructor(
    private readonly sets: Propagator<Value>,
    private readonly isEditable: boolean,
  ) {
    this.cycles = new GuessCycles(sets);
  }

  make<T>(kind: "early" | "late", choose: () => T | undefined, act: (choice: T) => Step, fallback?: T): Guess<T> {
    return new Guess(this.due[kind] as Set<Guess<T>>, choose, act, fallback);
  }

  /** Drops a guess for good. */
  withdraw<T>(guess: Guess<T>): Step | undefined {
    this.cycles.forget(guess);
    return guess.drop();
  }

  /** Runs the whole analysis to a fixed point. */
  settle(): void {
    const { sets, checks, cycles } = this;
    const { early, late } = this.due;
    const choiceOf = (guess: Guess<unknown>): unknown => (cycles.isPinned(guess) ? guess.fallback : guess.choose());
    for (sets.drain(); early.size + checks.size + late.size > 0; sets.drain()) {
      if (early.size === 0) for (const check of checks) check();
      if (early.size === 0) checks.clear();
      const due = early.size > 0 ? early : late;
      for (const guess of due) cycles.disturb(guess);
      const changed = [...due].filter((guess) => choiceOf(guess) !== guess.chosen);
      const failed = changed.filter(({ step }) => step);
      if (failed.length > 0) {
        const steps = new Map(failed.map((guess) => [guess, guess.drop()!]));
        for (const guess of failed) guess.wake();
        cycles.retract(steps);
        continue;
      }
      due.clear();
      const choices = changed.map(choiceOf);
      changed.forEach((guess, index) => {
        sets.recording = true;
        guess.chosen = choices[index];
        guess.step = guess.act(guess.chosen);
      });
    }
    cycles.settled();
    sets.recording = this.isEditable;
  }
}
