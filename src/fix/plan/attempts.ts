import { functionName, lockName } from "../../analysis/checks/wording.js";
import { memo } from "../../analysis/maps.js";
import { judge, type Repair } from "../repairs.js";
import type { Workspace } from "../workspace.js";
import { Planner, type Reach } from "./planner.js";

const RANK = { fix: 2, suggestion: 1, none: 0 };

/** Plans a repair in each of several reaches and keeps the surest. Findings with one cause share the result. */
export class Attempts {
  private readonly known = new Map<unknown, Repair>();
  private readonly copying = new Map<object, Repair>();

  constructor(private readonly workspace: Workspace) {}

  best(cause: unknown, reaches: readonly Reach[], start: (planner: Planner) => void): Repair {
    return memo(this.known, cause, () => {
      let best: { repair: Repair; rank: number } | undefined;
      for (const reach of reaches) {
        const planner = new Planner(this.workspace, reach);
        start(planner);
        const { kind } = judge(planner.finish());
        // Of two doubtful plans the first is the more complete, and of two refusals the last is the more basic.
        if (!best || RANK[kind] > best.rank || best.rank === 0)
          best = { repair: this.describe(planner), rank: RANK[kind] };
        if (kind === "fix" || !planner.couldBeNarrower) break;
      }
      return best!.repair;
    });
  }

  /** `repair`, or if its callers hold that back, a surer one that leaves some functions synchronous and calls async copies of them. */
  orWithCopies(repair: Repair, cause: object, start: (planner: Planner) => void): Repair {
    const verdict = judge(repair.plan!);
    const mayHelp = verdict.kind !== "fix" && verdict.held.claim === "callers";
    if (!mayHelp || this.workspace.options.scope === "file") return repair;
    return memo(this.copying, cause, () => {
      const planner = new Planner(this.workspace, "copying");
      start(planner);
      return RANK[judge(planner.finish()).kind] > RANK[verdict.kind] ? this.describe(planner) : repair;
    });
  }

  private describe({ plan, madeAsync, holds, conversions, sections }: Planner): Repair {
    const [own] = [...sections.values()].filter((lock) => lock !== undefined);
    const remedy =
      own &&
      `The file already has a lock, ${lockName(own)} ${this.workspace.wording.where(own.call)}: hold it here too.`;
    const lock = own
      ? lockName(own).replaceAll("`", "")
      : holds.every(({ form }) => form === "sync")
        ? "withFileLockSync"
        : "withFileLock";
    if (madeAsync.size > 0) {
      const names = [...madeAsync].map((fn) =>
        fn.ir.name ? `\`${functionName(fn)}\`` : (fn.role?.label ?? "its caller"),
      );
      const functions = new Intl.ListFormat("en").format(new Set(names));
      return {
        plan,
        remedy,
        label: { messageId: "make-async", data: { functions, locking: holds.length > 0 ? ` under \`${lock}\`` : "" } },
      };
    }
    if (holds.length > 0) return { plan, remedy, label: { messageId: "lock", data: { name: lock } } };
    return { plan, remedy, label: { messageId: "twin", data: { name: conversions[0]?.counterpart.name ?? "" } } };
  }
}
