import type { BlockingFinding } from "../../analysis/checks/blocking/blocking.js";
import type { Repair } from "../repairs.js";
import type { Workspace } from "../workspace.js";
import { Attempts } from "./attempts.js";
import type { Planner } from "./planner.js";

/** What can be done about a call that blocks. */
export function repairBlocking(workspace: Workspace, { fn, call, chain, source }: BlockingFinding): Repair {
  const [edge] = chain;
  // A call with several targets blocks until each of them is converted.
  const descents =
    edge && call!.edges.length > 1
      ? workspace.blocking.descentsFrom(fn).filter((descent) => descent.edge?.call === call)
      : [];
  const isAlone = descents.every((descent) => descent.edge!.to === edge!.to);
  const start = (planner: Planner): void => {
    for (const descent of [{ edge, source }, ...descents]) planner.unblock(descent);
  };
  const attempts = workspace.one(Attempts);
  const inPlace = attempts.best(isAlone ? (edge?.to ?? source) : call, ["whole", "narrow"], start);
  const { plan, label } = attempts.orWithCopies(inPlace, call ?? source, start);
  return { plan, label };
}
