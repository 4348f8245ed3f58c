import { join } from "node:path";
import { expect, test } from "vitest";
import { Analysis, DEFAULT_RACES } from "../../src/analysis/analysis.js";
import { Graph } from "../../src/analysis/callgraph/graph.js";
import { describeRace } from "../../src/analysis/checks/races/wording.js";
import { Wording } from "../../src/analysis/checks/wording.js";
import { LiveAnalysis } from "../../src/analysis/incremental/live-analysis.js";
import { Project } from "../../src/analysis/project/project.js";
import { RecursiveMemo } from "../../src/analysis/recursive-memo.js";
import { FIXTURES, temporaryProject, writeFiles } from "../harness/lint.js";

test("races and deadlocks do not depend on which module is asked first", () => {
  const root = temporaryProject(join(FIXTURES, "variations"));
  const [forwards, backwards] = [false, true].map((reversed) => {
    const view = new Project(root).view();
    const analysis = Analysis.of(view.snapshot);
    const { modules } = analysis.graph;
    const answers = (reversed ? modules.toReversed() : modules).flatMap((module) => [
      ...analysis
        .races(DEFAULT_RACES)
        .findingsIn(module)
        .map((one) => JSON.stringify([module.file.name, one.call.site.to, describeRace(one, new Wording(view))])),
      ...analysis.lockOrder.findingsIn(module).map(({ kind }) => `${module.file.name} ${kind}`),
    ]);
    return answers.sort();
  });
  expect(forwards.length).toBeGreaterThan(50);
  expect(backwards).toEqual(forwards);
});

test("an answer that rests on a cut cycle or chain is the same after any other question", () => {
  // A ring of five, and a chain that is too long to follow.
  const next = (key: number) => (key < 5 ? (key + 1) % 5 : key < 100 ? key + 1 : undefined);
  const asker = () => {
    const memo = new RecursiveMemo<number, string>();
    const ask = (key: number | undefined): string =>
      key === undefined
        ? "end"
        : memo.get(
            key,
            () => `${key} ${ask(next(key))}`,
            () => "cut",
          );
    return ask;
  };
  const keys = Array.from({ length: 101 }, (_, key) => key);
  const fresh = keys.map((key) => asker()(key));
  expect(fresh[1]).toBe("1 2 3 4 0 cut");
  expect(keys.map(asker())).toEqual(fresh);
  expect(keys.toReversed().map(asker()).reverse()).toEqual(fresh);
});

test("a write that is seen in too many ways names where some were dropped", () => {
  const calls = Array.from({ length: 40 }, (_, index) => `save(folder + "/${index}");`).join("\n");
  const root = temporaryProject({
    "main.js": `import fs from "node:fs";
      const save = (path) => fs.writeFileSync(path, "");
      export function saveAll(folder) { ${calls} }`,
  });
  const dropped = Analysis.of(new Project(root).view().snapshot).races(DEFAULT_RACES).uses.bounds();
  expect(dropped.map(({ fn }) => fn.ir.name)).toEqual(Array(8).fill("saveAll"));
});

test("the order of findings does not depend on which file came first", () => {
  const writer = (name: string) =>
    `import fs from "node:fs/promises"; export const ${name} = (data) => fs.writeFile("${name}.json", data);`;
  const root = temporaryProject({
    "b.js": writer("b"),
    "main.js": `import fs from "node:fs/promises"; import { a } from "./a.js"; import { b } from "./b.js";
      export async function run() { await a(await fs.readFile("a.json")); await b(await fs.readFile("b.json")); }`,
  });
  const project = new Project(root);
  const live = new LiveAnalysis([], undefined, true);
  live.at(project.view().snapshot);
  writeFiles(root, { "a.js": writer("a") });
  const { snapshot } = project.view();
  const [warm, cold] = [live.at(snapshot), new Analysis(new Graph(snapshot))].map((analysis) =>
    analysis
      .races(DEFAULT_RACES)
      .findingsIn(analysis.graph.moduleAt(join(root, "main.js"))!)
      .map(({ call }) => call.site.to),
  );
  expect(cold).toHaveLength(2);
  expect(warm).toEqual(cold);
});
