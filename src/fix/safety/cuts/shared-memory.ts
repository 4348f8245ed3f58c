import { runsAmongOthers } from "../../../analysis/callgraph/callers.js";
import { type Fn, functionsWithin } from "../../../analysis/callgraph/model.js";
import type { Effects, MemoryEffect } from "../../../analysis/effects/summary/effects.js";
import { overlap, type Place, placeOf, spellPlace } from "../../../analysis/effects/summary/place.js";
import type { Workspace } from "../../workspace.js";
import { describePlace } from "../doubts.js";
import { isTakenAsync } from "../files/file-locks.js";
import { type Objection, refuted, unknown } from "../obligation.js";
import { mayChangeAlone } from "./entries.js";
import type { Stretch } from "./stretches.js";

const MOST_ALIASES = 32;

/** Whether other code may change a place that `user` reads. */
export function mayChange(workspace: Workspace, place: Place, user: Fn): boolean {
  const { mutations } = workspace.analysis.effects;
  return aliasesOf(workspace, place, user).some((alias) => alias.root.kind === "unknown" || mutations.mayChange(alias));
}

/** Memory that is used before the cut and changed after it, or the other way round. */
export function splitMemory(workspace: Workspace, { before, after, held, planned }: Stretch): Objection | undefined {
  if (held.some(isTakenAsync) || planned.length > 0) return undefined;
  const isShared = ({ place }: MemoryEffect): boolean => !mayChangeAlone(workspace, place);
  const find = (meet: (a: Place, b: Place) => boolean): MemoryEffect | undefined => {
    const meets = (write: MemoryEffect, ...others: Effects["reads"][]): boolean =>
      others.some((table) => [...table.values()].some(({ place }) => meet(place, write.place))) &&
      !fillsCache(write) &&
      isShared(write);
    return (
      [...after.writes.values()].find((write) => meets(write, before.reads, before.writes)) ??
      [...before.writes.values()].find((write) => meets(write, after.reads))
    );
  };
  const certain = find((a, b) => a.key === b.key && isSurelyShared(a));
  const split = certain ?? find((a, b) => a.path.length === b.path.length && overlap(a, b));
  const objection = certain ? refuted : unknown;
  return split && objection("isolation", `other calls could use ${describePlace(workspace, split)} in between`);
}

/** A place, and for what a closure has from the parameters of a function around it, what that function was given. */
function aliasesOf(workspace: Workspace, place: Place, user: Fn): Place[] {
  const { places } = workspace.analysis.effects;
  const found = new Map([[place.key, place]]);
  for (const alias of found.values()) {
    const { root } = alias;
    if (found.size > MOST_ALIASES) return [placeOf({ kind: "unknown" }, [])];
    if (root.kind !== "parameter" || root.index < 0 || root.fn === user) continue;
    for (const edge of root.fn.incoming.filter(({ kind, call }) => kind === "call" && !call.fn.module.file.isTest))
      for (const given of places.lift(alias, edge)) found.set(given.key, given);
  }
  return [...found.values()];
}

/** An argument, or a variable of a function that has no closure or runs for each request, may well be one call's own. */
function isSurelyShared({ root }: Place): boolean {
  if (root.kind === "parameter") return root.index < 0;
  if (root.kind !== "variable") return root.kind !== "unknown";
  const owner = root.module.functions[root.module.ir.variables[root.id]!.owner]!;
  return owner.id === 0 || (functionsWithin(owner).length > 1 && !runsAmongOthers(owner));
}

/** A cache that is filled twice is a doubt, and no certain loss. */
function fillsCache({ place }: MemoryEffect): boolean {
  return /cache|memo|instance|loaded/i.test(spellPlace(place));
}
