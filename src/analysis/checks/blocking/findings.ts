import type { Cost } from "../../../catalog/blocking-calls.js";
import type { Call, Edge, Fn, Spot } from "../../callgraph/model.js";
import type { BlockingSource } from "../../effects/blocking-sources.js";

/** Async code that waits for a blocking source. */
export interface BlockingFinding {
  /** The innermost async code. */
  readonly fn: Fn;
  /** The call in `fn`, or the keyword of a loop that spins there. */
  readonly spot: Spot;
  readonly call: Call | undefined;
  /** From `call` down to the function that holds the source. Empty when the source is in `fn`. */
  readonly chain: readonly Edge[];
  readonly source: BlockingSource;
  readonly handler: Fn | undefined;
}

/** One finding at its call, or all the findings of a source at that source, nearest first. */
export interface BlockingReport {
  readonly at: "caller" | "source";
  readonly findings: readonly BlockingFinding[];
  /** It stands for all of an application's minor calls of this kind, at the first of them. */
  readonly group?: MinorKind;
}

/**
 * The groups of calls that are seldom worth a change of their own. A `statement` comes with the choice of a synchronous
 * database, and a `store` call with that of a package that keeps its data in a file.
 * A `minor` call moves no file's contents, or is known to run seldom.
 */
export type MinorKind = "minor" | "statement" | "store";

/** `auto` is at each caller, but once at the source when many callers share it. */
export type ReportAt = "auto" | "caller" | "source";

/** Where the rule puts its reports. */
export interface Placement {
  readonly reportAt: ReportAt;
  readonly groupMinor: boolean;
}

/** The options that say which calls are reported and where, as the user gave them. */
export interface Selection extends Partial<Placement> {
  readonly roots?: string;
  readonly minCost?: Cost;
}

/** Whoever chooses the roots, the cost or the place gets every call that they chose, unless they ask for groups too. */
export function placementOf({ roots = "auto", reportAt = "auto", minCost, groupMinor }: Selection): Placement {
  return { reportAt, groupMinor: groupMinor ?? (roots === "auto" && reportAt === "auto" && minCost === undefined) };
}
