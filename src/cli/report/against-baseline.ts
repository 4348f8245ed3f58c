import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import {
  BaselineError,
  baselineText,
  readBaseline,
  type StoredCause,
  storedForm,
} from "../../baseline/baseline-file.js";
import { Baseline } from "../../baseline/baseline.js";
import type { LiveCause } from "../../baseline/cause.js";
import type { Module } from "../../analysis/callgraph/model.js";
import { memo } from "../../analysis/maps.js";
import { writeFileAtomicSync } from "../../runtime/locks/atomic/write-file-atomic-sync.js";
import { Misuse } from "../misuse.js";
import type { Survey } from "../survey.js";

/** How the code stands to a baseline, apart from its new findings. */
export interface Comparison {
  /** How many recorded causes the code still has. */
  readonly known: number;
  /** Those that it has no longer, by paths from the working directory. */
  readonly gone: readonly StoredCause[];
}

export function compare(baseline: Baseline, surveys: readonly Survey[], cwd: string): Comparison {
  const live = new Set(causesIn(surveys, "everywhere").map((cause) => baseline.recordOf(cause)));
  const gone = baseline.records.filter((record) => !live.has(record));
  return { known: baseline.records.length - gone.length, gone: gone.map((record) => storedForm(record, cwd)) };
}

export function describeCause({ file, function: name, subject, entry, entryFile, rule }: StoredCause): string {
  const isOwnEntry = entry === undefined || (entry === name && entryFile === file);
  return `${subject} in ${name} (${file})${isOwnEntry ? "" : `, from ${entry} (${entryFile})`} [${rule}]`;
}

/** The baseline that an update starts from. A damaged one counts as empty, but no other kind of file is replaced. */
export function baselineToUpdate(path: string): Baseline {
  try {
    return readBaseline(path);
  } catch (error) {
    if (error instanceof BaselineError && error.isReplaceable) return new Baseline([]);
    throw error;
  }
}

/**
 * Records the causes in the surveyed folder, and keeps the known ones of the rest of the project.
 * @throws Misuse when the file cannot be written.
 */
export function update(
  path: string,
  old: Baseline,
  surveys: readonly Survey[],
): Record<"total" | "added" | "removed", number> {
  const known = causesIn(surveys, "everywhere").filter((cause) => !old.isNew(cause));
  const causes = distinct([...known, ...causesIn(surveys, "modules")]);
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileAtomicSync(path, baselineText(path, causes));
  } catch (error) {
    throw new Misuse(`The baseline ${path} cannot be written (${(error as NodeJS.ErrnoException).code}).`);
  }
  const kept = new Set(known.map((cause) => old.recordOf(cause))).size;
  return {
    total: causes.length,
    added: causes.filter((cause) => old.isNew(cause)).length,
    removed: old.records.length - kept,
  };
}

/**
 * Causes that a comment silences count too, and so do the peers of each. Either could take the record of a cause that is
 * reported, which would then be new straight after an update.
 */
function causesIn(surveys: readonly Survey[], scope: "modules" | "everywhere"): LiveCause[] {
  const causes = surveys.flatMap((survey) => [...survey[scope]].flatMap((module) => causesOf(survey, module)));
  return [...new Set(causes.map(({ peers }) => peers))].flat();
}

function causesOf(survey: Survey, module: Module): LiveCause[] {
  const { blocking, races, blockingCauses, raceCauses, configured } = survey;
  const ways = (): LiveCause[] => [
    ...blocking
      .findingsIn(module)
      .flatMap((finding) => blockingCauses.under(finding).flatMap((way) => blockingCauses.of(way))),
    ...(configured
      ? blocking.sourcesIn(module).flatMap((source) => [...blockingCauses.ofSource(source).values()])
      : []),
  ];
  return [
    ...(survey.levelOf("no-blocking-in-async") ? ways() : []),
    ...(survey.levelOf("no-unlocked-write") ? races.findingsIn(module).flatMap((race) => raceCauses.of(race)) : []),
    ...[...survey.faultsIn(module), ...survey.skippedCallsIn(module)].map(({ cause }) => cause),
  ];
}

/** Surveys with different options each find a cause that they share. It is kept as often as any one of them has it. */
function distinct(causes: readonly LiveCause[]): LiveCause[] {
  const keyOf = (cause: LiveCause): string => JSON.stringify(storedForm(cause, "/"));
  const counts = new Map<unknown, Map<string, number>>();
  const numbered = [...new Set(causes)].map((cause): [string, LiveCause] => {
    const seen = memo(counts, cause.peers, () => new Map<string, number>());
    const key = keyOf(cause);
    seen.set(key, (seen.get(key) ?? 0) + 1);
    return [`${key}${seen.get(key)}`, cause];
  });
  return [...new Map(numbered).values()];
}
