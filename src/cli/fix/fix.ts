import { PACKAGE_NAME } from "../../eslint/settings.js";
import { listedRange } from "../../fix/safety/listed-packages.js";
import { byPlace, spellPlace } from "../place.js";
import type { Survey } from "../survey.js";
import { count, type Style, type Terminal } from "../terminal.js";
import { rewritesOf, unifiedDiff, writeAll } from "./files.js";
import { type Outcome, repairAll } from "./rounds.js";

export interface FixFlags {
  readonly diff: boolean;
  readonly unsafe: boolean;
  readonly all: boolean;
}

/** A longer list is cut short unless `--all` is given. Doubts that were overridden never are. */
const FIRST_ENTRIES = 20;

/** Runs `interlock fix`. With `--diff` the patch is the output, and what was done is told `aside`. */
export function fix(
  survey: Survey,
  { diff, unsafe, all }: FixFlags,
  terminal: Terminal,
): { output: string; aside?: string; fails: boolean } {
  const { texts, repaired, needUnsafe, left } = repairAll(survey, unsafe, (text) => terminal.progress(text));
  const rewrites = rewritesOf(survey, texts);
  if (!diff) writeAll(rewrites);
  const section = (
    title: string,
    style: Style,
    outcomes: readonly Outcome[],
    link: string,
    isWhole = all,
  ): string[] => {
    const shown = outcomes.toSorted(byPlace).slice(0, isWhole ? undefined : FIRST_ENTRIES);
    const lines = shown.map(
      (outcome) =>
        `  ${terminal.paint(spellPlace(outcome), "cyan")}  ${terminal.paint(outcome.summary + (outcome.reason ? `${link} ${outcome.reason}` : ""))}`,
    );
    const more =
      outcomes.length > shown.length
        ? [terminal.paint(`  and ${outcomes.length - shown.length} more (--all)`, "dim")]
        : [];
    return outcomes.length > 0
      ? [[terminal.paint(`${title} (${outcomes.length})`, style), ...lines, ...more].join("\n")]
      : [];
  };
  const verb = diff ? "Would repair" : "Repaired";
  const remaining = needUnsafe.length + left.length;
  const isUnlisted = rewrites.some(
    ({ path, before, after }) =>
      after.includes(`${PACKAGE_NAME}/`) && !before.includes(`${PACKAGE_NAME}/`) && !listedRange(path, PACKAGE_NAME),
  );
  const paragraphs = [
    ...section(
      verb,
      "green",
      repaired.filter(({ reason }) => !reason),
      "",
    ),
    ...section(
      `${verb} in spite of a doubt`,
      "yellow",
      repaired.filter(({ reason }) => reason),
      ", and was repaired though",
      true,
    ),
    ...section("Needs --unsafe", "yellow", needUnsafe, ":"),
    ...section("Left to you", "red", left, ":"),
    ...(isUnlisted ? [`The repaired code imports ${PACKAGE_NAME} when it runs, so list that in "dependencies".`] : []),
    repaired.length + remaining === 0
      ? "There is nothing to repair."
      : `${verb} ${count(repaired.length, "finding")} in ${count(rewrites.length, "file")}. ${count(remaining, "finding")} ${remaining === 1 ? "remains" : "remain"}.`,
  ];
  const summary = `${paragraphs.join("\n\n")}\n`;
  // With `--diff` nothing is written, so what it would repair remains.
  return diff
    ? { output: unifiedDiff(rewrites), aside: summary, fails: remaining + repaired.length > 0 }
    : { output: summary, fails: remaining > 0 };
}
