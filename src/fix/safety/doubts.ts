import type { Spot } from "../../analysis/callgraph/model.js";
import type { Start, Unknown } from "../../analysis/effects/summary/effects.js";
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

/** "at src/store.ts:14" */
export function describeSpot({ wording }: Workspace, spot: Spot): string {
  return `at ${wording.place(spot)}`;
}
