// Lints the pinned packages and compares the reports with the labels. It fails if labels are lacking or something was
// lost, so that it can guard a change.
import { parseArgs } from "node:util";
import {
  type Figure,
  changesIn,
  isLoss,
  judgedBy,
  LABEL_FILES,
  type LabelFile,
  measure,
  reportsOf,
} from "./figures.js";
import { Labels } from "./labels.js";
import { lintPackage, type Report, type Run } from "./lint-package.js";
import { fetchPackage, PACKAGES } from "./packages.js";
import { inSourceOrder, keyOf, type Place } from "./place.js";

const USAGE = `Usage: npm run corpus -- [options]

  --package TEXT   only the packages whose name@version contains TEXT; may be repeated
  --unlabelled     list the places that need a label, with their messages
  --faults         list the false alarms and misses in the samples, with the labels' reasons
  --peers          also run n/no-sync and require-atomic-updates
  --record         note in the labels what is reported now, as the base for later gains and losses

Exits with 1 if a sample lacks labels or, without --record, if a true report is gone or a false alarm is new.`;

const flag = { type: "boolean" } as const;
const { values: flags } = parseArgs({
  options: {
    package: { type: "string", multiple: true, default: [] },
    unlabelled: flag,
    faults: flag,
    peers: flag,
    record: flag,
    help: flag,
  },
});
if (flags.help) {
  console.log(USAGE);
  process.exit();
}

const packages = choosePackages();
const specs = packages.map(({ spec }) => spec);
const labels = Object.fromEntries(LABEL_FILES.map((name) => [name, new Labels(name)])) as Record<LabelFile, Labels>;
const runs: Run[] = ["recommended", "everywhere", "server", ...(flags.peers ? (["peers"] as const) : [])];
const reports: Report[] = [];
for (const corpusPackage of packages) {
  console.error(`Linting ${corpusPackage.spec}`);
  const root = fetchPackage(corpusPackage);
  for (const run of runs) reports.push(...(await lintPackage(corpusPackage, root, run)));
}

const judged = judgedBy(reports);
const figures = measure(reports, labels, specs);
console.log(`\n${specs.length} of ${PACKAGES.length} packages. The labels are model-labelled.\n`);
figures.forEach(printFigure);
const changes = LABEL_FILES.map((file) => ({ file, changed: changesIn(labels[file], judged[file], specs) }));
const hasLosses = changes.some(({ changed }) => changed.some(isLoss));
printChanges();
if (flags.record) recordChanges();
if (flags.peers) printPeers();
for (const figure of figures) {
  if (flags.faults) printList(`Against "${figure.title}"`, faultsOf(figure));
  if (flags.unlabelled) printList(`To label in ${figure.labelFile}.tsv, for "${figure.title}"`, figure.unlabelled);
}
const lacksLabels = figures.some(({ unlabelled }) => unlabelled.length > 0);
if (lacksLabels || (hasLosses && !flags.record)) process.exitCode = 1;

function choosePackages() {
  const unknown = flags.package.find((text) => !PACKAGES.some(({ spec }) => spec.includes(text)));
  if (unknown !== undefined) {
    console.error(`No package matches "${unknown}". Choose from:\n${PACKAGES.map(({ spec }) => spec).join("\n")}`);
    process.exit(2);
  }
  return PACKAGES.filter(({ spec }) => flags.package.length === 0 || flags.package.some((text) => spec.includes(text)));
}

function share(part: number, whole: number) {
  return whole === 0 ? "none" : `${part} of ${whole} (${((100 * part) / whole).toFixed(1)}%)`;
}

function printFigure(figure: Figure) {
  const { title, sampled, right, size, unlabelled } = figure;
  const state = unlabelled.length > 0 ? `; ${unlabelled.length} to label` : "";
  const drawn = size > sampled.length ? `, drawn from ${size}` : "";
  console.log(`${title}\n  ${share(right.length, sampled.length)}${drawn}${state}`);
}

function faultsOf({ sampled, right, unlabelled, labelFile }: Figure) {
  const faults = sampled.filter((place) => !right.includes(place) && !unlabelled.includes(place));
  return faults.map((place) => ("verdict" in place ? place : (labels[labelFile].of(place) ?? place)));
}

function printList(heading: string, places: Place[]) {
  if (places.length === 0) return;
  console.log(`\n${heading} (${places.length}):`);
  for (const place of inSourceOrder(places)) console.log(`  ${keyOf(place)}  ${place.text}`);
}

function printChanges() {
  for (const { file, changed } of changes) {
    const where = (reported: boolean, verdict: boolean) =>
      changed.filter((label) => label.reported === reported && label.verdict === verdict);
    printList(`Gained in ${file}: true reports that are new`, where(false, true));
    printList(`Gained in ${file}: false alarms that are gone`, where(true, false));
    printList(`Lost in ${file}: true reports that are gone`, where(true, true));
    printList(`Lost in ${file}: false alarms that are new`, where(false, false));
  }
  if (changes.every(({ changed }) => changed.length === 0)) console.log("\nNothing gained or lost against the labels.");
}

function recordChanges() {
  for (const { file, changed } of changes) {
    for (const label of changed) label.reported = !label.reported;
    labels[file].save();
  }
}

function printPeers() {
  const overlap = (places: Place[], others: Place[]) => {
    const keys = new Set(others.map(keyOf));
    return share(places.filter((place) => keys.has(keyOf(place))).length, places.length);
  };
  const confirmed = (file: LabelFile) => labels[file].all.filter((one) => one.verdict && specs.includes(one.spec));
  const noSync = reportsOf(reports, "peers", "n/no-sync");
  const serving = confirmed("serving");
  const labelled = noSync.filter((place) => labels.serving.of(place));
  const atomic = reportsOf(reports, "peers", "require-atomic-updates");
  console.log(`
n/no-sync, outside tests: ${noSync.length} lines, of which ${noSync.length - labelled.length} have no label (probes get none)
  of the rest, blocking calls on a serving path: ${overlap(labelled, serving)}
  blocking calls on a serving path that it reports: ${overlap(serving, noSync)}
require-atomic-updates, outside tests: ${atomic.length} lines
  labelled as a file collision: ${overlap(atomic, [...confirmed("collisions"), ...confirmed("read-modify-writes")])}
  read-modify-writes of a shared file that it reports: ${overlap(confirmed("read-modify-writes"), atomic)}`);
}
