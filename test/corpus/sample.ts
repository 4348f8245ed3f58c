// Draws a seeded sample of the two main rules' reports on applications that are checked out in the given folders.
import { basename, resolve } from "node:path";
import { Analysis, DEFAULT_BLOCKING, DEFAULT_RACES } from "../../src/analysis/analysis.js";
import { type Spot, spotOf } from "../../src/analysis/callgraph/model.js";
import { fileName, Wording } from "../../src/analysis/checks/wording.js";
import { Project } from "../../src/analysis/project/project.js";
import { distinct, inSourceOrder, keyOf, type Place, sample } from "./place.js";

const SAMPLE_SIZE = 60;
const SERVER = { ...DEFAULT_BLOCKING, roots: "handlers", minCost: "io" } as const;
const PRESETS = {
  recommended: { options: DEFAULT_BLOCKING, placement: { reportAt: "auto", groupMinor: true } },
  server: { options: SERVER, placement: { reportAt: "source", groupMinor: false } },
  stalls: { options: { ...SERVER, minCost: "stall" }, placement: { reportAt: "source", groupMinor: false } },
} as const;

const folders = process.argv.slice(2);
if (folders.length === 0) {
  console.error("Usage: npm run corpus:sample -- FOLDER...");
  process.exit(2);
}

const reports = new Map(Object.keys(PRESETS).map((preset) => [preset, [] as Place[]]));
for (const folder of folders) {
  const view = new Project(resolve(folder)).view();
  const analysis = Analysis.of(view.snapshot);
  const wording = new Wording(view);
  const placeOf = ({ module: { file }, point }: Spot, text: string): Place => ({
    spec: basename(resolve(folder)),
    file: file.name,
    line: view.locate(file.path, point).line,
    text,
  });
  for (const [preset, { options, placement }] of Object.entries(PRESETS)) {
    const places = reports.get(preset)!;
    for (const module of analysis.graph.modules) {
      for (const { at, findings, group } of analysis.blocking(options).reportsIn(module, placement)) {
        const [first] = findings;
        const text = `${group ? `all ${group} calls, the first` : "blocking"} ${wording.context(first)}: ${wording.chain(first)}`;
        places.push(placeOf(at === "source" ? first.source.spot : first.spot, text));
      }
      for (const { call, kind, use } of analysis.races(DEFAULT_RACES).findingsIn(module))
        places.push(placeOf(spotOf(call), `${kind} of ${fileName(use)}`));
    }
  }
}

for (const [preset, all] of reports) {
  const lines = distinct(all);
  const counts = folders.map((folder) => lines.filter(({ spec }) => spec === basename(resolve(folder))).length);
  console.log(`\n${preset}: ${lines.length} lines (${counts.join(", ")})`);
  for (const place of inSourceOrder(sample(lines).slice(0, SAMPLE_SIZE))) console.log(`${keyOf(place)}\t${place.text}`);
}
