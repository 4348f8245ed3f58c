// Lints the pinned packages and compares the reports with the labels. A missed bar is printed as missed; the
// run fails only if labels are lacking or something was lost, so that it can guard a change while a bar is out of reach.
import { parseArgs } from "node:util";
import {
  type Bar,
  changesIn,
  isLoss,
  isMet,
  judgedBy,
  LABEL_FILES,
  type LabelFile,
  measureBars,
  reportsOf,
} from "./bars.js";
import { Labels } from "./labels.js";
import { lintPackage, type Report, type Run } from "./lint-package.js";
import { fetchPackage, PACKAGES } from "./packages.js";
import { inSourceOrder, keyOf, type Place } from "./place.js";

const USAGE = `Usage: npm run corpus -- [options]

  --package TEXT   only the packages whose name@version contains TEXT; may be repeated
  --skip-held-out  leave out the packages that the analysis was not tuned on
  --unlabelled     list the places that need a label, with their messages
  --faults         list the false alarms and misses in the samples, with the labels' reasons
  --peers          also run n/no-sync and require-atomic-updates
  --record         note in the labels what is reported now, as the base for later gains and losses

Exits with 1 if a sample lacks labels or, without --record, if a true report is gone or a false alarm is new.`;

const flag = { type: "boolean" } as const;
const { values: flags } = parseArgs({
  options: {
    package: { type: "string", multiple: true, default: [] },
    "skip-held-out": flag,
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
const runs: Run[] = flags.peers ? ["recommended", "server", "peers"] : ["recommended", "server"];
const reports: Report[] = [];
for (const corpusPackage of packages) {
  console.error(`Linting ${corpusPackage.spec}`);
  const root = fetchPackage(corpusPackage);
  for (const run of runs) reports.push(...(await lintPackage(corpusPackage, root, run)));
}

const judged = judgedBy(reports);
const bars = measureBars(reports, labels, specs);
const heldOut = packages.filter((one) => one.heldOut).map(({ spec }) => spec);
const heldOutReports = reports.filter(({ spec }) => heldOut.includes(spec));
const isMixed = heldOut.length > 0 && heldOut.length < specs.length;
const heldOutBars = isMixed ? measureBars(heldOutReports, labels, heldOut) : [];
console.log(`\n${specs.length} of ${PACKAGES.length} packages. The labels are model-labelled.\n`);
bars.forEach(printBar);
if (heldOutBars.length > 0) console.log("\nThe held-out packages alone:\n");
heldOutBars.forEach(printBar);
const changes = LABEL_FILES.map((file) => ({ file, changed: changesIn(labels[file], judged[file], specs) }));
const hasLosses = changes.some(({ changed }) => changed.some(isLoss));
printChanges();
if (flags.record) recordChanges();
if (flags.peers) printPeers();
for (const bar of bars) {
  if (flags.faults) printList(`Against "${bar.title}"`, faultsOf(bar));
  if (flags.unlabelled) printList(`To label in ${bar.labelFile}.tsv, for "${bar.title}"`, bar.unlabelled);
}
for (const bar of flags.unlabelled ? heldOutBars : []) {
  printList(`To label in ${bar.labelFile}.tsv, for "${bar.title}" on the held-out packages`, bar.unlabelled);
}
const lacksLabels = [...bars, ...heldOutBars].some(({ unlabelled }) => unlabelled.length > 0);
if (lacksLabels || (hasLosses && !flags.record)) process.exitCode = 1;

function choosePackages() {
  const offered = PACKAGES.filter(({ heldOut }) => !(heldOut && flags["skip-held-out"]));
  const unknown = flags.package.find((text) => !offered.some(({ spec }) => spec.includes(text)));
  if (unknown !== undefined) {
    console.error(`No package matches "${unknown}". Choose from:\n${offered.map(({ spec }) => spec).join("\n")}`);
    process.exit(2);
  }
  return offered.filter(({ spec }) => flags.package.length === 0 || flags.package.some((text) => spec.includes(text)));
}

function share(part: number, whole: number) {
  return whole === 0 ? "none" : `${part} of ${whole} (${((100 * part) / whole).toFixed(1)}%)`;
}

function printBar(bar: Bar) {
  const { title, least, sampled, right, size, unlabelled } = bar;
  const state = unlabelled.length > 0 ? `${unlabelled.length} to label` : isMet(bar) ? "met" : "MISSED";
  const drawn = size > sampled.length ? `, drawn from ${size}` : "";
  console.log(`${title}\n  ${share(right.length, sampled.length)}${drawn}; bar ${Math.round(100 * least)}%: ${state}`);
}

function faultsOf({ sampled, right, unlabelled, labelFile }: Bar) {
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
