import type { Watcher } from "../incremental/watchers.js";
import type { Step } from "./solver/points-to-set.js";
import type { Propagator } from "./solver/propagator.js";
import type { Value } from "./values.js";

/** A guess may have failed only through another that has failed since. One that keeps failing undoes its own condition. */
const MOST_FAILURES = 2;

/** A flow that rests on what is *not* so, and stands only while that holds. */
export class Guess<T> implements Watcher {
  chosen: T | undefined = undefined;
  step: Step | undefined = undefined;

  constructor(
    private readonly due: Set<Guess<T>>,
    /** What it would act on now, if anything. */
    readonly choose: () => T | undefined,
    readonly act: (choice: T) => Step,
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

  constructor(
    private readonly sets: Propagator<Value>,
    private readonly isEditable: boolean,
  ) {}

  make<T>(kind: "early" | "late", choose: () => T | undefined, act: (choice: T) => Step): Guess<T> {
    return new Guess(this.due[kind] as Set<Guess<T>>, choose, act);
  }

  /** Runs the whole analysis to a fixed point. */
  settle(): void {
    const { sets, checks } = this;
    const { early, late } = this.due;
    let failures: Map<Guess<unknown>, number> | undefined;
    for (sets.drain(); early.size + checks.size + late.size > 0; sets.drain()) {
      if (early.size === 0) for (const check of checks) check();
      if (early.size === 0) checks.clear();
      const due = early.size > 0 ? early : late;
      const changed = [...due].filter((guess) => guess.choose() !== guess.chosen);
      const failed = changed.filter(({ step }) => step);
      if (failed.length > 0) {
        for (const guess of failed) (failures ??= new Map()).set(guess, (failures.get(guess) ?? 0) + 1);
        const steps = failed.map((guess) => guess.drop()!);
        for (const guess of failed) guess.wake();
        sets.retract(steps);
        continue;
      }
      due.clear();
      for (const guess of changed) {
        const choice = guess.choose();
        if (choice === undefined || failures?.get(guess) === MOST_FAILURES) continue;
        sets.recording = true;
        guess.chosen = choice;
        guess.step = guess.act(choice);
      }
    }
    sets.recording = this.isEditable;
  }
}
