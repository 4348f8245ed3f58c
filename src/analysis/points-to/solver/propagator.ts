import { type Watcher, wakeWatchers } from "../../incremental/watchers.js";
import { extended } from "../../maps.js";
import { Fact, type Listener, Owner, PointsToSet, Step, Subscription, type Undo } from "./points-to-set.js";
import { retract, type Touch } from "./retraction.js";

/** A set of more values than this is searched by an index. */
const MOST_UNINDEXED = 12;
/** What each subscription still gets once its module has spent its budget. */
const LEAST_TOLD = 2;

type Entry = Step["log"][number];

/**
 * Moves values between sets from a queue, so that the stack stays shallow however long the chains are. While it is
 * `recording`, it notes what each step does, so that the step can be taken back.
 */
export class Propagator<V> {
  /** Owns what belongs to no module. It is never taken back. */
  readonly common = new Owner(0, Infinity);
  /** How many sets there are, with those that edits have left unused. */
  count = 0;
  /** How often a module that has spent its budget was refused a value, or had its flows changed. */
  overruns = 0;
  /** Hears of each set that gains or loses a value or a subscriber. */
  onTouch: Touch | undefined = undefined;
  recording: boolean;
  private owner = this.common;
  private step: Step | undefined;
  private clock = 0;
  private subscriptions: Subscription<unknown>[] = [];
  private values: unknown[] = [];
  private fills: ((set: PointsToSet<unknown>) => void)[] = [];
  private unfilled: PointsToSet<unknown>[] = [];
  private heard: PointsToSet<unknown>[] = [];
  private readonly overspent = new Set<Owner>();

  /** Unless it `isEditable`, no owner is taken back. `overflow` stands for all the values that a budget keeps back. */
  constructor(
    private readonly isEditable: boolean,
    private readonly overflow: V,
  ) {
    this.recording = isEditable;
  }

  newOwner(budget: number): Owner {
    return new Owner(++this.clock, budget);
  }

  /** Does `work` for `owner`, as part of `step`. */
  within(owner: Owner, work: () => void, step: Step = owner): void {
    const outer = { owner: this.owner, step: this.step };
    this.enter(owner, step);
    work();
    this.owner = outer.owner;
    this.step = outer.step;
  }

  /** Does `work` as a step that can be taken back by itself. */
  apart(owner: Owner, work: () => void): Step {
    const step = new Step(++this.clock);
    this.within(owner, work, step);
    return step;
  }

  /** Has `undo` called when the current step is taken back. */
  onRetraction(undo: Undo): void {
    this.note(undo);
  }

  /** Wakes `watcher` whenever the set changes, for as long as the current step stands. */
  watch<T>(set: PointsToSet<T>, watcher: Watcher): void {
    if (set.constant) return;
    (set.watchers ??= new Set()).add(watcher);
    if (this.step) this.note(() => void set.watchers?.delete(watcher));
  }

  add<T>(set: PointsToSet<T>, value: T): void {
    const fact = this.insert(set, value);
    if (fact) this.note(fact as Fact<unknown>);
  }

  each(set: PointsToSet<V>, listener: Listener<V>): void {
    this.subscribe(set, listener, this.owner);
  }

  /** As `each`, for a set that holds the analysis' own records and not values. */
  eachRecord<T>(set: PointsToSet<T>, listener: (record: T) => void): void {
    this.subscribe(set, listener, undefined);
  }

  pipe(from: PointsToSet<V>, to: PointsToSet<V>): void {
    if (from.constant) for (const value of from.values) this.add(to, value);
    else if (from !== to) this.each(from, to);
  }

  /** A new set, which `fill` connects to its sources in its turn. */
  lazy<T = V>(owner: Owner, fill: (set: PointsToSet<T>) => void): PointsToSet<T> {
    const set = new PointsToSet<T>(owner);
    this.count++;
    owner.sets++;
    this.fills.push(fill as (set: PointsToSet<unknown>) => void);
    this.unfilled.push(set as PointsToSet<unknown>);
    return set;
  }

  drain(): void {
    while (this.fills.length > 0 || this.subscriptions.length > 0) {
      const { fills, unfilled, subscriptions, values } = this;
      this.fills = [];
      this.unfilled = [];
      this.subscriptions = [];
      this.values = [];
      for (let index = 0; index < fills.length; index++) {
        const set = unfilled[index]!;
        this.enter(set.owner, set.owner);
        fills[index]!(set);
      }
      for (let index = 0; index < subscriptions.length; index++) this.deliver(subscriptions[index]!, values[index]);
    }
    this.owner = this.common;
    this.step = undefined;
  }

  /** Takes back the steps and all that rests on them alone. The queue must be empty. `touch` hears of the sets too. */
  retract(steps: readonly Step[], touch?: Touch): void {
    const { onTouch } = this;
    const both: Touch | undefined = touch && onTouch ? (set) => (touch(set), onTouch(set)) : (touch ?? onTouch);
    const spent = (): number => [...this.overspent].reduce((sum, { moves }) => sum + moves, 0);
    const before = spent();
    for (const fact of retract(steps, both)) {
      fact.doubted = false;
      fact.since = ++this.clock;
      this.announce(fact.set, fact.value);
    }
    if (spent() !== before) this.overruns++;
  }

  /** Lets go of all subscriptions, which are most of the memory. No set made so far may change again. */
  seal(): void {
    for (let set = this.heard.pop(); set; set = this.heard.pop())
      set.subscriptions = set.facts = set.watchers = undefined;
  }

  /** Forgets which sets `seal` would visit, where it will never be called. */
  keepOpen(): void {
    this.heard.length = 0;
  }

  /** A step that lasts gets no log, which would keep its subscriptions alive past `seal`. */
  private enter(owner: Owner, step: Step): void {
    const lasts = step === this.common || (step === owner && !this.isEditable);
    this.owner = owner;
    this.step = this.recording && !lasts ? step : undefined;
  }

  private note(entry: Entry): void {
    if (this.step) this.step.log = extended(this.step.log, entry);
  }

  private insert<T>(set: PointsToSet<T>, value: T): Fact<T> | undefined {
    const { values } = set;
    if (set.facts ? set.facts.has(value) : values.includes(value)) {
      const known = set.facts?.get(value);
      if (known) known.supports++;
      return known;
    }
    const fact = this.recording ? new Fact(set, value, ++this.clock) : undefined;
    if (!set.facts && (fact || values.length >= MOST_UNINDEXED)) {
      set.facts = new Map();
      for (const old of values) set.facts.set(old, undefined);
    }
    set.facts?.set(value, fact);
    set.values = extended(values, value);
    this.announce(set, value);
    wakeWatchers(set);
    this.onTouch?.(set as PointsToSet<unknown>);
    return fact;
  }

  private announce<T>({ subscriptions }: PointsToSet<T>, value: T): void {
    if (subscriptions) for (const subscription of subscriptions) this.tell(subscription, value);
  }

  private subscribe<T>(set: PointsToSet<T>, listener: Listener<T>, payer: Owner | undefined): void {
    if (set.constant && set.values.length === 0) return;
    const position = set.subscriptions?.length ?? 0;
    const subscription = new Subscription(set, listener, payer, this.owner, ++this.clock, position);
    if (set.subscriptions) set.subscriptions = extended(set.subscriptions, subscription) as Subscription<T>[];
    else if (!set.constant) {
      set.subscriptions = [subscription];
      this.heard.push(set as PointsToSet<unknown>);
    }
    if (!set.constant) this.onTouch?.(set as PointsToSet<unknown>);
    this.note(subscription as Subscription<unknown>);
    for (const value of set.values) this.tell(subscription, value);
  }

  private tell<T>(subscription: Subscription<T>, value: T): void {
    const { payer } = subscription;
    let told: unknown = value;
    subscription.told++;
    if (payer && ++payer.moves > payer.budget) {
      this.overspent.add(payer);
      this.overruns++;
      if (subscription.told === Infinity) return;
      if (subscription.told > LEAST_TOLD) [told, subscription.told] = [this.overflow, Infinity];
    }
    this.subscriptions.push(subscription as Subscription<unknown>);
    this.values.push(told);
  }

  private deliver(subscription: Subscription<unknown>, value: unknown): void {
    const { listener } = subscription;
    if (typeof listener !== "function") return void this.insert(listener, value);
    this.owner = subscription.owner;
    const step = (this.step = this.recording ? new Step(++this.clock) : undefined);
    listener(value);
    if (step?.log.length) subscription.keepStep(value, step);
  }
}
