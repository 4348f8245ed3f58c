import type { Analysis } from "../analysis/analysis.js";
import type { Module } from "../analysis/callgraph/model.js";
import {
  type Blocking,
  type BlockingFinding,
  type BlockingReport,
  type Placement,
  reportsAt,
} from "../analysis/checks/blocking/blocking.js";
import type { RaceFinding, Races } from "../analysis/checks/races/races.js";
import type { BlockingSource } from "../analysis/effects/blocking-sources.js";
import { memo } from "../analysis/maps.js";
import type { Baseline } from "./baseline.js";
import { BlockingCauses } from "./blocking-causes.js";
import { RaceCauses } from "./race-causes.js";

/** The reports of a module that have a new cause. Each shows a new chain, although an old one may be costlier. */
export function newBlocking(
  baseline: Baseline | undefined,
  analysis: Analysis,
  blocking: Blocking,
  module: Module,
  placement: Placement,
): BlockingReport[] {
  if (!baseline) return blocking.reportsIn(module, placement);
  // A new call is reported however minor it is, since the group that it would join is accepted.
  const { reportAt } = placement;
  const causes = new BlockingCauses(analysis, blocking);
  const ifNew = (finding: BlockingFinding): BlockingFinding[] => {
    const entry = causes.of(finding).find((cause) => baseline.isNew(cause))?.entry;
    return entry ? [{ ...finding, handler: finding.handler && entry.fn.role ? entry.fn : finding.handler }] : [];
  };
  // What is new about a shared call that the baseline has is its new caller, so the report stands there.
  const placed = new Map<BlockingSource, boolean>();
  const isAtSource = (source: BlockingSource): boolean =>
    reportAt === "auto"
      ? memo(placed, source, () => blocking.isShared(source) && isNewCall(baseline, causes, source))
      : reportAt === "source";
  const chosen: Parameters<typeof reportsAt>[1] = {
    sourcesIn: () => blocking.sourcesIn(module).filter(isAtSource),
    callersOf: (source) => blocking.callersOf(source).flatMap(ifNew),
    findingsIn: () =>
      blocking.findingsIn(module).flatMap(
        (finding) =>
          causes
            .under(finding)
            .flatMap(ifNew)
            .find(({ source }) => !isAtSource(source)) ?? [],
      ),
  };
  return [
    ...reportsAt("source", chosen, module),
    ...(reportAt === "source" ? [] : reportsAt("caller", chosen, module)),
  ];
}

/** Whether the baseline has none of a blocking call's causes. */
export function isNewCall(baseline: Baseline, causes: BlockingCauses, source: BlockingSource): boolean {
  return [...causes.ofSource(source).values()].every((cause) => baseline.isNew(cause));
}

/** Those of the findings that have a new cause. */
export function newRaces(
  baseline: Baseline | undefined,
  { graph }: Analysis,
  races: Races,
  findings: readonly RaceFinding[],
): readonly RaceFinding[] {
  if (!baseline) return findings;
  const causes = new RaceCauses(graph, races);
  return findings.filter((finding) => causes.of(finding).some((cause) => baseline.isNew(cause)));
}
