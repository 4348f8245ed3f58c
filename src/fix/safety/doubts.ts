import type { Spot } from "../../analysis/callgraph/model.js";
import type { MemoryEffect, Start, Unknown } from "../../analysis/effects/summary/effects.js";
import { spellPlace } from "../../analysis/effects/summary/place.js";
import type { Workspace } from "../workspace.js";

/** Why it is not known what some code does, as a clause. */
export function describeUnknown(workspace: Workspace, entry: Unknown): string {
  const subject = cite(workspace, entry);
  switch (entry.reason) {
    case "unresolved":
    case "no-row":
      return `what ${subject} does is not known`;
    case "other-targets":
      return `${subject} may call code that cannot be seen`;
    case "implicit":
      return `${subject} may run a method by converting or iterating a value`;
    case "bound":
      return `${subject} leads to more than can be followed`;
  }
}

/** The call that has an effect, or else where that is. */
export function cite(workspace: Workspace, { call, spot }: Start | Unknown): string {
  return call ? workspace.wording.cite(call) : `the code ${describeSpot(workspace, spot)}`;
}

/** The memory that an effect is on. One that has no variable at its root is named as the code there names it. */
export function describePlace({ view }: Workspace, { place, spot: { module, point } }: MemoryEffect): string {
  if (place.root.kind !== "module" && place.root.kind !== "unknown") return `\`${spellPlace(place)}\``;
  const { start, end } = view.locate(module.file.path, point);
  const text = view.textOf(module.file.path).slice(start, end);
  if (!/^[\w$#.?]+$/.test(text)) return "an object";
  return module.ir.sites.some(({ to }) => to === point) ? `what \`${text}()\` works on` : `\`${text}\``;
}

/** "at src/store.ts:14" */
export function describeSpot({ wording }: Workspace, spot: Spot): string {
  return `at ${wording.place(spot)}`;
}
