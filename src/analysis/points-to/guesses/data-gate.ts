import type { Guesses } from "./guesses.js";
import type { PointsToSet } from "../solver/points-to-set.js";
import type { Propagator } from "../solver/propagator.js";
import { handedOn, isData, MIXED, type Value } from "../values.js";

/** Where more plain objects and lists than this come together, or more types, the place is a general one. */
const MOST_MIXED = 8;

/**
 * A listener that hands values on to a parameter, a result or a type. A helper such as `append(table, key, value)`
 * would mix up all the data of a program, so data gets through only while there is little of it, and otherwise as the one value
 * `MIXED`. Functions, instances and objects with methods always do.
 */
export function dataGate(sets: Propagator<Value>, guesses: Guesses, into: PointsToSet<Value>): (value: Value) => void {
  let objects: PointsToSet<Value> | undefined;
  let types: PointsToSet<Value> | undefined;
  return (value) => {
    const handed = handedOn(value);
    if (handed?.kind === "object" && isData(handed))
      sets.add(
        handed.allocation?.kind === "type"
          ? (types ??= gateTo(sets, guesses, into))
          : (objects ??= gateTo(sets, guesses, into)),
        handed,
      );
    else if (handed) sets.add(into, handed);
  };
}

/** A set whose values go on `into` another for as long as they are few. */
export function gateTo(sets: Propagator<Value>, guesses: Guesses, into: PointsToSet<Value>): PointsToSet<Value> {
  const { owner } = into;
  return sets.lazy(owner, (waiting) => {
    const fits = (): boolean => waiting.values.length - Number(waiting.values.includes(MIXED)) <= MOST_MIXED;
    const open = (): void => sets.each(waiting, (value) => fits() && sets.add(into, value));
    const close = (): void => sets.add(into, MIXED);
    const guess = guesses.make("early", fits, (isOpen) => sets.apart(owner, isOpen ? open : close), false);
    sets.watch(waiting, guess);
    sets.onRetraction(() => guesses.withdraw(guess));
    guess.wake();
  });
}
