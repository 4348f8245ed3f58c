import { memo } from "../../maps.js";
import type { Guess, Guesses } from "./guesses.js";
import type { Evaluator } from "../heap.js";
import type { PlacedStore } from "../property-names.js";
import { PointsToSet } from "../solver/points-to-set.js";
import type { Propagator } from "../solver/propagator.js";
import { MIXED, type Value } from "../values.js";

/** Members that every built-in has, and so say nothing about which object they are read from. */
const COMMON_MEMBERS: ReadonlySet<string> = new Set([
  ...[Object, Array, String, Map, Set, Promise, Function].flatMap((type) => Object.getOwnPropertyNames(type.prototype)),
  ..."on once emit write end send json close log error callback data value options config body".split(" "),
]);

interface Name {
  /** The assignments of it to objects of unknown origin. */
  readonly foreign: Set<PlacedStore>;
  /** The one such assignment, if there is just one. */
  readonly sole: PointsToSet<PlacedStore>;
  readonly guess: Guess<PlacedStore>;
}

/**
 * Frameworks hand back objects that the program has decorated (`app.context.db = db`, then `ctx.db`), so a read from
 * an object of unknown origin gets the one assignment of that name to such an object. This rests on what is *not*
 * known, so each such flow is taken back once more is.
 */
export class LooseLoads {
  private readonly names = new Map<string, Name>();

  /** Unless the project `isEditable`, a name that nothing assigns now is passed over. */
  constructor(
    private readonly sets: Propagator<Value>,
    private readonly evaluator: Evaluator,
    private readonly stores: ReadonlyMap<string, readonly PlacedStore[]>,
    private readonly guesses: Guesses,
    private readonly isEditable: boolean,
  ) {}

  addStore(placed: PlacedStore): void {
    const known = this.names.get(placed.name);
    if (known) this.follow(known, placed);
  }

  addLoad(object: PointsToSet<Value>, name: string, into: PointsToSet<Value>): void {
    const { sets, evaluator } = this;
    if (COMMON_MEMBERS.has(name) || !(this.isEditable || this.stores.has(name)) || !isForeign(object, true)) return;
    sets.eachRecord(this.named(name).sole, (store) => {
      const guess = this.guesses.make(
        "late",
        () => (isForeign(object) ? store : undefined),
        ({ module, value }) => sets.apart(into.owner, () => sets.pipe(evaluator.setOf(module, value), into)),
      );
      sets.watch(object, guess);
      sets.onRetraction(() => this.guesses.withdraw(guess));
      guess.wake();
    });
  }

  private named(name: string): Name {
    return memo(this.names, name, () => {
      const { sets } = this;
      const foreign = new Set<PlacedStore>();
      const sole = new PointsToSet<PlacedStore>(sets.common);
      const guess = this.guesses.make(
        "late",
        () => (foreign.size === 1 ? [...foreign][0] : undefined),
        (store) => sets.apart(sets.common, () => sets.add(sole, store)),
      );
      const known = { foreign, sole, guess };
      for (const placed of this.stores.get(name) ?? []) this.follow(known, placed);
      return known;
    });
  }

  private follow({ foreign, guess }: Name, placed: PlacedStore): void {
    const { sets, evaluator } = this;
    const { module, store } = placed;
    // Clearing the property gives it no second value.
    if (module.file.isTest || (store.value.kind === "literal" && !store.value.value)) return;
    const object = evaluator.setOf(module, store.object);
    if (!isForeign(object, true)) return;
    const mark = (is: boolean): void => {
      if (is !== foreign.has(placed)) guess.wake();
      if (is) foreign.add(placed);
      else foreign.delete(placed);
    };
    const check = (): void => mark(isForeign(object));
    this.guesses.checks.add(check);
    sets.within(evaluator.localsOf(module).owner, () => {
      sets.watch(object, { wake: () => this.guesses.checks.add(check) });
      sets.onRetraction(() => {
        this.guesses.checks.delete(check);
        const step = guess.chosen === placed ? guess.drop() : undefined;
        foreign.delete(placed);
        guess.wake();
        return step;
      });
    });
  }
}

/** Whether nothing in the set is the project's or Node's own; with `ever`, whether that can come to be. */
function isForeign({ values, constant }: PointsToSet<Value>, ever = false): boolean {
  return (ever && !constant) || values.every((value) => value === MIXED || (value.kind === "api" && !value.core));
}
