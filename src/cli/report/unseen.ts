import { type Call, methodName, spotOf } from "../../analysis/callgraph/model.js";
import { PROMISE_METHODS } from "../../catalog/callback-takers.js";
import { MUTATING_METHODS, READING_METHODS } from "../../catalog/plain-calls.js";
import { byPlace, type Place, spellPlace } from "../place.js";
import type { Survey } from "../survey.js";
import { count } from "../terminal.js";
import { brokenConfigs, type UnresolvedEntry, unresolvedImports } from "./unresolved-imports.js";

/** Where a finding could hide. */
export interface Unseen {
  readonly skippedFiles: readonly { readonly file: string; readonly reason: string }[];
  readonly skippedFolders: readonly string[];
  readonly unresolvedImports: readonly UnresolvedEntry[];
  /** The calls at which the analysis stopped short. */
  readonly bounds: readonly (Place & { readonly reason: string })[];
  /** Only handlers count, and a project with async code has none. */
  readonly noHandler: boolean;
  /** Outside tests. */
  readonly calls: number;
  readonly unresolvedCalls: number;
  /** From 0 to 1. */
  readonly unresolvedShare: number;
}

export function unseenBy(surveys: readonly Survey[]): Unseen {
  const calls = surveys.flatMap(callsIn);
  const unresolvedCalls = calls.filter(isUnresolved).length;
  return {
    skippedFiles: [...new Map(surveys.flatMap(skippedBy).map((one) => [one.file, one])).values()],
    skippedFolders: [...new Set(surveys.flatMap(({ passedOver }) => passedOver))],
    unresolvedImports: surveys.flatMap(unresolvedImports),
    bounds: surveys.flatMap(boundsOf).sort(byPlace),
    noHandler: surveys.some(({ analysis, blockingOptions, modules }) =>
      [...modules].some((module) => analysis.blocking(blockingOptions).lackOfHandlersIn(module)),
    ),
    calls: calls.length,
    unresolvedCalls,
    unresolvedShare: calls.length > 0 ? unresolvedCalls / calls.length : 0,
  };
}

/** As sentences. Of a list that can be long, only the first `most` are given. */
export function unseenLines(unseen: Unseen, most = Infinity): string[] {
  const { skippedFiles, skippedFolders, unresolvedImports, bounds, calls, unresolvedCalls, unresolvedShare } = unseen;
  const first = (lines: string[], noun: string): string[] =>
    lines.length > most
      ? [...lines.slice(0, most), `… and ${count(lines.length - most, `more ${noun}`)} (--all shows them)`]
      : lines;
  return [
    `${unresolvedCalls} of ${count(calls, "call")} (${Math.round(100 * unresolvedShare)}%) could not be resolved.`,
    ...(unseen.noHandler ? ["No handler was found, so --roots handlers checks no async code."] : []),
    ...first(
      skippedFiles.map(({ file, reason }) => `${file} was skipped because ${reason}.`),
      "skipped file",
    ),
    ...skippedFolders.map((folder) => `${folder}/ is built or ignored. Name it to have it checked.`),
    ...first(
      unresolvedImports.map(({ file, specifier, reason }) => `${file} imports "${specifier}", but ${reason}.`),
      "import",
    ),
    ...first(
      bounds.map((bound) => `At ${spellPlace(bound)}, ${bound.reason}.`),
      "such call",
    ),
  ];
}

/** It leads to no function of the project or a library, and is not named like a method of a string, list or promise. */
export function isUnresolved(call: Call): boolean {
  const name = methodName(call) ?? "";
  const isBuiltIn = READING_METHODS.has(name) || MUTATING_METHODS.has(name) || PROMISE_METHODS.has(name);
  return call.targets.length === 0 && call.apis.length === 0 && !isBuiltIn;
}

/** Why the analysis stopped short at a call, as clauses. */
export function boundsAt(survey: Survey, call: Call): string[] {
  return [
    ...(call.bounded === undefined ? [] : [`not every target was followed, because ${call.bounded}`]),
    ...(survey.crowdedWrites.has(call) ? ["too many ways lead to a write for all of them to be followed"] : []),
  ];
}

function boundsOf(survey: Survey): Unseen["bounds"] {
  return callsIn(survey).flatMap((call) =>
    boundsAt(survey, call).map((reason) => ({ ...survey.placeOf(spotOf(call)), reason })),
  );
}

function callsIn({ modules }: Survey): Call[] {
  return [...modules].flatMap((module) => (module.file.isTest ? [] : module.calls));
}

function skippedBy(survey: Survey): Unseen["skippedFiles"] {
  const files = [
    ...[...survey.modules].map(({ file }) => file),
    ...callsIn(survey).flatMap((call) => call.skipped ?? []),
  ];
  return [...files, ...brokenConfigs(survey)].flatMap(({ path, skipped: reason }) =>
    reason === undefined ? [] : [{ file: survey.nameOf(path), reason }],
  );
}
