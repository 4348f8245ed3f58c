// How many of the `server` preset's findings `interlock fix` removes, and whether its results gain a type error.
// Arguments are folders of applications to add to the corpus packages. Nothing is written to them.
import { join, resolve } from "node:path";
import { Revision } from "../../src/cli/fix/revision.js";
import { repairAll } from "../../src/cli/fix/rounds.js";
import { Survey } from "../../src/cli/survey.js";
import { errorsGainedBy } from "../fixes/types.js";
import { fetchPackage, PACKAGES } from "./packages.js";

const SERVER = { roots: "handlers", minCost: "io" } as const;
const AT_SOURCE = { reportAt: "source", groupMinor: false } as const;

const projects = [
  ...PACKAGES.map((entry) => ({ ...entry, root: fetchPackage(entry) })),
  ...process.argv.slice(2).map((folder) => ({ spec: folder, root: resolve(folder), folder: ".", ignore: [] })),
];

/** The findings as the preset reports them: a blocking call once, however many handlers wait for it. */
function findingsIn({ workspace: { analysis, blocking, races } }: Revision, paths: ReadonlySet<string>): number {
  return analysis.graph.modules
    .filter(({ file }) => paths.has(file.path))
    .reduce((sum, module) => sum + races.findingsIn(module).length + blocking.reportsIn(module, AT_SOURCE).length, 0);
}

const totals = [0, 0, 0];
console.log("| Project | Findings | Removed | With --unsafe |\n|---|---|---|---|");
for (const { spec, root, folder, ignore = [] } of projects) {
  const survey = new Survey(join(root, folder), root, { ...SERVER, ignore }, () => {});
  const paths = new Set([...survey.modules].map(({ file }) => file.path));
  const original = Revision.of(survey);
  const found = findingsIn(original, paths);
  const versions: ReadonlyMap<string, string>[] = [];
  const removed = [false, true].map((unsafe) => {
    const { texts } = repairAll(survey, unsafe, () => {});
    versions.push(texts);
    return texts.size > 0 ? found - findingsIn(original.with(texts), paths) : 0;
  });
  [found, ...removed].forEach((count, index) => (totals[index]! += count));
  console.log(`| ${[spec, found, ...removed].join(" | ")} |`);
  for (const problem of errorsGainedBy(versions)) {
    console.log(`  ${problem}`);
    process.exitCode = 1;
  }
}
const share = (count: number): string => `${count} (${Math.round((100 * count) / totals[0]!)}%)`;
console.log(`| all | ${totals[0]} | ${totals.slice(1).map(share).join(" | ")} |`);
