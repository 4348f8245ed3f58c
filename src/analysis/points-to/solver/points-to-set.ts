import type { Watched, Watcher } from "../../incremental/watchers.js";
import { NONE } from "../../maps.js";

/** A set whose subscribers each see every value once. Only the `Propagator` changes it. */
export class PointsToSet<V> implements Watched {
  subscriptions: Subscription<V>[] | undefined = undefined;
  /** Present once the set is large or has a value that can be taken back. A value with no fact is there for good. */
  facts: Map<V, Fact<V> | undefined> | undefined = undefined;
  /** The sets of what is read from its values, by the name that is read. */
  members: Map<string, PointsToSet<V>> | undefined = undefined;
  watchers: Set<Watcher> | undefined = undefined;

  constructor(
    readonly owner: Owner,
    readonly constant = false,
    public values: readonly V[] = NONE,
  ) {}
}

/** A set gets a copy of each value, and a function is called with it. */
export type Listener<V> = PointsToSet<V> | ((value: V) => void);

export class Subscription<V> {
  told = 0;
  /** What the listener did with each value, where that can be taken back. Most hear of one, which needs no table. */
  private firstValue: V | undefined = undefined;
  private firstStep: Step | undefined = undefined;
  private otherSteps: Map<V, Step> | undefined = undefined;

  constructor(
    readonly set: PointsToSet<V>,
    readonly listener: Listener<V>,
    /** Absent when its moves count against no budget. */
    readonly payer: Owner | undefined,
    readonly owner: Owner,
    readonly time: number,
    /** Its place among the set's subscriptions. */
    public position: number,
  ) {}

  keepStep(value: V, step: Step): void {
    if (this.firstStep) return void (this.otherSteps ??= new Map()).set(value, step);
    this.firstValue = value;
    this.firstStep = step;
  }

  /** Gives up the step that it kept for `value`. */
  takeStep(value: V): Step | undefined {
    const isFirst = this.firstStep !== undefined && this.firstValue === value;
    const step = isFirst ? this.firstStep : this.otherSteps?.get(value);
    if (isFirst) this.firstValue = this.firstStep = undefined;
    else this.otherSteps?.delete(value);
    return step;
  }
}

/** That a value is in a set, and why. */
export class Fact<V> {
  /** How many steps and subscriptions put it there. */
  supports = 1;
  doubted = false;

  constructor(
    readonly set: PointsToSet<V>,
    readonly value: V,
    /** One of its supports rests only on what is older than this, so no cycle alone keeps it. */
    public since: number,
  ) {}
}

/** Reverses something that a step did outside the sets. It may name another step that goes with it. */
export type Undo = () => Step | void;

/** One run of a listener, with all that it did. */
export class Step {
  log: readonly (Fact<unknown> | Subscription<unknown> | Undo)[] = NONE;

  constructor(readonly time: number) {}
}

/** A module, as the step on which all its code's flows rest, and with a budget for them. */
export class Owner extends Step {
  moves = 0;
  sets = 0;

  constructor(
    time: number,
    readonly budget: number,
  ) {
    super(time);
  }
}
