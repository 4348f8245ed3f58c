import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Analysis, DEFAULT_RACES } from "../../src/analysis/analysis.js";
import { Graph } from "../../src/analysis/callgraph/graph.js";
import { LiveAnalysis } from "../../src/analysis/incremental/live-analysis.js";
import { Project } from "../../src/analysis/project/project.js";
import { lint, REPOSITORY, temporaryProject } from "../harness/lint.js";
import { firstDifference, graphText } from "./graph-text.js";

const many = (count: number, item: (index: number) => string) =>
  Array.from({ length: count }, (_, i) => item(i)).join("\n");
const FS = 'import fs from "node:fs";';
const SLOW = '() => fs.readFileSync("a")';

const table = (size: number) =>
  `${FS} export const table = { ${many(size, (i) => `h${i}: ${i === size - 1 ? SLOW : "() => 1"},`)} };`;
const DISPATCH = `import { table } from "./table.js";
const run = (handler) => handler();
export async function direct(name) { table[name](); }
export async function handedOn(name) { run(table[name]); }`;

/** Every function is passed to every other. */
const tangle = (size: number) => `const all = [${many(size, (i) => `f${i},`)}];
${many(size, (i) => `function f${i}(g) { g(g); return g; }`)}
for (const f of all) f(f);`;

const places = async (files: Record<string, string>) =>
  (await lint(temporaryProject(files), {}, "main.js")).map(({ line }) => line);

test("a table of 3,000 handlers keeps its finding", async () => {
  expect(await places({ "table.js": table(3000), "main.js": DISPATCH })).toEqual([3, 4]);
});

test("a list of 50 plug-ins keeps its finding", async () => {
  const main = `${FS} ${many(50, (i) => `const run${i} = ${i === 49 ? SLOW : "() => 1"};`).replaceAll("\n", "")}
    const plugins = [${many(50, (i) => `{ name: "p${i}", run: run${i} },`).replaceAll("\n", "")}];
    export async function handle() { for (const plugin of plugins) plugin.run(); }`;
  expect(await places({ "main.js": main })).toEqual([3]);
});

test("plain objects that meet at one parameter are followed while few, and past that their calls say so", () => {
  const callOf = (count: number) => {
    const main = `const make = () => () => 1; const use = (plugin) => plugin.run();
      ${many(count, () => "use({ run: make() });")}`;
    const { calls } = new Graph(new Project(temporaryProject({ "main.js": main })).view().snapshot);
    const { targets, bounded } = calls[0]!;
    return [targets.length, bounded];
  };
  expect([8, 9].map(callOf)).toEqual([
    [1, undefined],
    [0, "it is read from a value that may be any of many plain objects"],
  ]);
});

test("a tangled file spends only its own budget, and its calls say so", () => {
  const files = { "table.js": table(300), "main.js": DISPATCH };
  const [alone, beside] = [files, { ...files, "a.js": tangle(600) }].map(
    (each) => new Graph(new Project(temporaryProject(each)).view().snapshot),
  );
  const others = graphText(beside!).filter((line) => !line.startsWith('["a.js'));
  expect(firstDifference(others, graphText(alone!))).toBeUndefined();
  expect(beside!.modules[0]!.calls.some(({ bounded }) => bounded?.includes("more values"))).toBe(true);
});

test("an edit that takes a file past its budget, or back, gives what a new graph gives", () => {
  const root = temporaryProject({ "table.js": table(3), "main.js": DISPATCH, "a.js": tangle(5) });
  const project = new Project(root);
  const live = new LiveAnalysis([], undefined, true);
  const builds = [5, 6, 400, 7, 8].map((size) => {
    const { snapshot } = project.view({ path: join(root, "a.js"), text: tangle(size) });
    expect(firstDifference(graphText(live.at(snapshot).graph), graphText(new Graph(snapshot)))).toBeUndefined();
    return live.builds;
  });
  expect(builds).toEqual([1, 1, 2, 3, 3]);
});

test("a value that only a cycle holds goes when its source does", () => {
  const root = temporaryProject({
    "slots.js": "export const a = {}, b = {};\na.run = b.run;\nb.run = a.run;\nexport const go = () => b.run();",
    "main.js": "",
  });
  const project = new Project(root);
  const live = new LiveAnalysis([], undefined, true);
  const targets = (assignment: string) => {
    const text = `import { a } from "./slots.js"; import { work } from "work"; ${assignment}`;
    const { graph } = live.at(project.view({ path: join(root, "main.js"), text }).snapshot);
    return graph.moduleAt(join(root, "slots.js"))!.calls[0]!.apis.length;
  };
  expect(["", "a.run = work;", "a.ru = work;"].map(targets)).toEqual([0, 1, 0]);
  expect(live.builds).toBe(1);
});

test("files give the same graph in whatever order they come", () => {
  const root = temporaryProject({});
  renameSync(temporaryProject(join(REPOSITORY, "node_modules/pg/lib")), join(root, "lib"));
  const { snapshot } = new Project(root).view();
  const oneByOne = new Graph({ ...snapshot, files: [] }, [], undefined, true);
  const [hard, easy] = [[], []] as (typeof snapshot.files)[number][][];
  for (const file of snapshot.files) (oneByOne.pointsTo.canReplace([], [file]) ? easy! : hard!).push(file);
  const graph = new Graph({ ...snapshot, files: hard! }, [], undefined, true);
  expect(easy!.length).toBeGreaterThan(8);
  // Two files may each be easy to add to nothing, and not to the other.
  const rest = easy!.toReversed().filter((file) => !graph.replace([], [file]));
  const whole = new Graph({ ...snapshot, files: snapshot.files.filter((file) => !rest.includes(file)) });
  expect(rest.length).toBeLessThan(4);
  expect(firstDifference(graphText(graph), graphText(whole))).toBeUndefined();
});

test("the ways above a wide call are followed only so far, which keeps the finding and is marked", () => {
  const main = `${FS} import express from "express";
    const save = async () => fs.promises.writeFile("a.json", (await fs.promises.readFile("a.json")) + "!");
    const table = { save, ${many(40, (i) => `h${i}: () => 1,`)} };
    const emit = (name) => table[name]();
    ${many(1000, (i) => `express().get("/${i}", (req) => emit(req.query.name));`)}`;
  const analysis = Analysis.of(new Project(temporaryProject({ "main.js": main })).view().snapshot);
  const races = analysis.races(DEFAULT_RACES);
  expect(races.findingsIn(analysis.graph.modules[0]!).map(({ kind }) => kind)).toEqual(["lost-update"]);
  expect(races.uses.bounds()).toHaveLength(1);
  expect(races.uses.all.length).toBeLessThan(1000);
});
