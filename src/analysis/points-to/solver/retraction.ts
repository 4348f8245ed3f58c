import { wakeWatchers } from "../../incremental/watchers.js";
import { append, NONE, without } from "../../maps.js";
import { Fact, type PointsToSet, type Step, type Subscription } from "./points-to-set.js";

export type Touch = (set: PointsToSet<unknown>) => void;

/**
 * Takes back steps and all that follows from them, by deleting and deriving again. A fact is doubted when it loses a
 * support that may be the one it was founded on, and whatever it led to is taken back too. So a cycle cannot keep a
 * value alive. The doubted facts that still have a support are returned, to be told to their subscribers anew.
 */
export function retract(steps: readonly Step[], touch: Touch | undefined): Fact<unknown>[] {
  const undoing = [...steps];
  const doubted: Fact<unknown>[] = [];
  const losses: Fact<unknown>[] = [];

  const lose = (fact: Fact<unknown> | undefined, supportTime: number): void => {
    if (!fact) return;
    touch?.(fact.set);
    fact.supports--;
    if (supportTime < fact.since || fact.supports === 0) losses.push(fact);
  };
  const unsee = (subscription: Subscription<unknown>, value: unknown, since: number): void => {
    const { listener, payer, time } = subscription;
    if (payer) payer.moves--;
    subscription.told--;
    if (typeof listener !== "function") return lose(listener.facts?.get(value), Math.max(time, since));
    const step = subscription.takeStep(value);
    if (step) undoing.push(step);
  };
  const unsubscribe = (subscription: Subscription<unknown>): void => {
    const { set, position } = subscription;
    if (!set.constant) touch?.(set);
    const last = set.constant ? undefined : set.subscriptions?.pop();
    if (last && last !== subscription) (set.subscriptions![position] = last).position = position;
    for (const value of set.values) {
      const fact = set.facts?.get(value);
      if (!fact?.doubted) unsee(subscription, value, fact?.since ?? 0);
    }
  };

  while (undoing.length > 0 || losses.length > 0) {
    const step = undoing.pop();
    if (step) {
      for (const entry of step.log) {
        if (entry instanceof Fact) lose(entry, step.time);
        else if (typeof entry !== "function") unsubscribe(entry);
        else {
          const follower = entry();
          if (follower) undoing.push(follower);
        }
      }
      step.log = NONE;
      continue;
    }
    const fact = losses.pop()!;
    if (fact.doubted) continue;
    fact.doubted = true;
    doubted.push(fact);
    for (const subscription of fact.set.subscriptions ?? []) unsee(subscription, fact.value, fact.since);
  }

  const shrunk = new Map<PointsToSet<unknown>, unknown[]>();
  for (const { set, value, supports } of doubted) {
    if (supports > 0) continue;
    set.facts!.delete(value);
    append(shrunk, set, value);
  }
  for (const [set, lost] of shrunk) {
    set.values = lost.length === 1 ? without(set.values, lost[0]) : [...set.facts!.keys()];
    wakeWatchers(set);
  }
  return doubted.filter(({ supports }) => supports > 0);
}
