import type { Label, Labels } from "./labels.js";
import type { Report, Run } from "./lint-package.js";
import { distinct, keyOf, type Place, sample } from "./place.js";

export const LABEL_FILES = [
  "async-chains",
  "serving",
  "collisions",
  "file-writes",
  "read-modify-writes",
  "companions",
] as const;
export type LabelFile = (typeof LABEL_FILES)[number];

export interface Figure {
  title: string;
  /** The sample, and the part of it that counts in favour. An unlabelled place never does. */
  sampled: Place[];
  right: Place[];
  /** How many places the sample was drawn from. */
  size: number;
  /** The places to label before the figure stands, and the file that their labels go in. */
  unlabelled: Place[];
  labelFile: LabelFile;
}

const BLOCKING = "interlock/no-blocking-in-async";
const UNLOCKED = "interlock/no-unlocked-write";

export function reportsOf(reports: Report[], run: Run, rule: string) {
  return distinct(reports.filter((report) => report.run === run && report.rule === rule));
}

/** The blocking calls that a run shows: a report stands on the call, or on an async call that waits for it. */
function shownBy(reports: Report[], run: Run): Place[] {
  const own = reports.filter((report) => report.run === run && report.rule === BLOCKING);
  const shown = own.filter(({ isGroup }) => !isGroup);
  const places = new Set(shown.map(({ spec, file, firstLine }) => `${spec} ${file}:${firstLine}`));
  const below = reports.filter(
    ({ rule, spec, text }) =>
      rule === "population/callers" && text.split("\n").some((place) => places.has(`${spec} ${place}`)),
  );
  // Under `server` every report stands on a blocking call, and speaks for no other.
  return run === "recommended" ? [...shown, ...below] : shown;
}

/** For each file of labels, the reports that it judges. */
export function judgedBy(reports: Report[]): Record<LabelFile, Place[]> {
  const unlocked = reportsOf(reports, "recommended", UNLOCKED);
  const isCompanion = ({ rule }: Report) => rule.startsWith("interlock/") && rule !== BLOCKING && rule !== UNLOCKED;
  return {
    "async-chains": reportsOf(reports, "everywhere", BLOCKING),
    serving: reportsOf(reports, "server", BLOCKING),
    collisions: unlocked,
    "file-writes": [],
    "read-modify-writes": unlocked,
    companions: distinct(reports.filter(isCompanion).map((one) => ({ ...one, text: `${one.rule}: ${one.text}` }))),
  };
}

/** The figures for the packages `specs`, of which `reports` are all the reports. */
export function measure(reports: Report[], labels: Record<LabelFile, Labels>, specs: string[]): Figure[] {
  const judged = judgedBy(reports);
  const unlabelled = (file: LabelFile, places: Place[]) => places.filter((place) => !labels[file].of(place));
  const confirmed = (file: LabelFile, places: Place[]) => places.filter((place) => labels[file].of(place)?.verdict);

  const precision = (title: string, labelFile: LabelFile, draw: (all: Place[]) => Place[] = sample) => {
    const sampled = draw(judged[labelFile]);
    const right = confirmed(labelFile, sampled);
    const size = judged[labelFile].length;
    return { title, sampled, right, size, labelFile, unlabelled: unlabelled(labelFile, sampled) };
  };
  /** Which of `calls` belong to the population is for their labels to say, so every one of them needs a label. */
  const recall = (title: string, population: Place[], found: Place[], labelFile: LabelFile, calls: Place[]) => {
    const keys = new Set(found.map(keyOf));
    const sampled = sample(population);
    const right = sampled.filter((place) => keys.has(keyOf(place)));
    const size = population.length;
    return { title, sampled, right, size, labelFile, unlabelled: unlabelled(labelFile, calls) };
  };

  const blockingCalls = reportsOf(reports, "recommended", "population/blocking-call");
  const writes = reportsOf(reports, "recommended", "population/file-write");
  const serving = confirmed("serving", blockingCalls);
  const costly = confirmed("serving", reportsOf(reports, "recommended", "population/costly-call"));
  const updates = labels["read-modify-writes"].all.filter(({ spec, verdict }) => verdict && specs.includes(spec));
  return [
    precision("no-blocking-in-async, all async code: real chains in async code", "async-chains"),
    precision("no-blocking-in-async, server: can run while serving", "serving"),
    recall("blocking calls on a serving path that it reports", serving, judged.serving, "serving", blockingCalls),
    recall("the same that recommended shows", serving, shownBy(reports, "recommended"), "serving", []),
    recall(
      "of those, whole files, subprocesses and CPU work that server shows",
      costly,
      shownBy(reports, "server"),
      "serving",
      [],
    ),
    recall("the same that recommended shows", costly, shownBy(reports, "recommended"), "serving", []),
    precision("no-unlocked-write: can really collide", "collisions"),
    recall("read-modify-writes that it reports", updates, judged.collisions, "file-writes", writes),
    precision("companion rules: true reports", "companions", (all) => all),
  ];
}

/** The labels of the packages `specs` whose places were reported when they were recorded and are not now, or the reverse. */
export function changesIn(labels: Labels, reported: Place[], specs: string[]) {
  const now = new Set(reported.map(keyOf));
  return labels.all.filter((label) => specs.includes(label.spec) && label.reported !== now.has(keyOf(label)));
}

/** Whether a changed label is a true report that is gone or a false alarm that is new. */
export function isLoss({ reported, verdict }: Label) {
  return reported === verdict;
}
