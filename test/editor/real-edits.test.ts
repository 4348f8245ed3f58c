// Random edits to real packages, after each of which the graph that has followed them must equal a new one.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LiveAnalysis } from "../../src/analysis/incremental/live-analysis.js";
import { Project } from "../../src/analysis/project/project.js";
import { fetchPackage, PACKAGES } from "../corpus/packages.js";
import { FIXTURES, REPOSITORY, temporaryProject, writeFiles } from "../harness/lint.js";
import { chooser, outlineOf } from "../harness/statements.js";
import { STRESS } from "../harness/stress.js";
import { findingsText, firstDifference, graphText } from "./graph-text.js";

const EDITS = Number(process.env.RUNS ?? (STRESS ? 300 : 30));
const SEED = Number(process.env.SEED ?? 1);

const installed = (folder: string) => [folder, () => join(REPOSITORY, "node_modules", folder)] as const;
const SOURCES = [
  ...["pg/lib", "proper-lockfile/lib", "piscina/src"].map(installed),
  // The packages that are at hand build few paths across files.
  ["the racy fixtures", () => join(FIXTURES, "fixes/racy")] as const,
  ...(STRESS ? PACKAGES : []).map((each) => [each.spec, () => join(fetchPackage(each), each.folder)] as const),
];

const many = (count: number, item: (index: number) => string) => Array.from({ length: count }, (_, i) => item(i));

/** Code that the packages have little of, around a call and a name that they do have. Some of it passes a bound. */
const ADDITIONS: ((call: string, name: string) => string)[] = [
  (call) => `setInterval(async () => { ${call}; require("fs").readFileSync("a"); }, 1);`,
  (call) => `process.on("message", async () => { const fs = require("fs"); ${call};
    await fs.promises.writeFile("a", await fs.promises.readFile("a")); });`,
  (_, name) => `(function (context) { context.${name} = () => require("child_process").execSync("x"); })();`,
  (_, name) => `(function (context) { context.${name}(); context.${name}.${name}(); })();`,
  (call, name) => `Object.assign(${name}, { get ${name}() { return ${call}; } });`,
  (_, name) => `{ const fs = require("fs"), folder = require("path").dirname(${name});
    fs.readdirSync(folder); fs.writeFileSync(${name}, ""); fs.rmSync(folder, { recursive: true }); }`,
  (call, name) => `globalThis.${name} = () => ${call};`,
  (_, name) => `{ class Heir extends ${name} { ${name}() {} } new Heir().${name}(); }`,
  (_, name) => `{ let a = ${name}, b = a; a = b; a = b.next; b(); }`,
  (call) => `{ const run = (all) => all.one(); const pass = (all) => run(all);
    ${many(70, () => `pass({ one() { ${call}; } });`).join("")} }`,
  (call) =>
    `{ ${many(40, (i) => `const h${i} = (f) => ${i < 39 ? `h${i + 1}(f)` : "f()"};`).join("")} h0(() => ${call}); }`,
];

type Choose = ReturnType<typeof chooser>;

function edited(name: string, text: string, choose: Choose) {
  const { statements, calls, names } = outlineOf(name, text);
  if (statements.length === 0 || calls.length === 0) return text;
  const textOf = ({ start, end }: { start: number; end: number }) => text.slice(start, end);
  const place = choose(statements);
  const word = choose(names);
  const insert = (code: string) => `${text.slice(0, place.start)}${code}\n${text.slice(place.start)}`;
  return choose([
    () => insert(textOf(choose(statements))),
    () => insert(`${textOf(choose(calls))};`),
    () => insert(choose(ADDITIONS)(textOf(choose(calls)), textOf(word))),
    () => insert(choose(ADDITIONS)(textOf(choose(calls)), textOf(word))),
    () => text.slice(0, place.start) + text.slice(place.end),
    () => text.slice(0, place.start) + text.slice(place.end),
    () => text.slice(0, word.start) + textOf(choose(names)) + text.slice(word.end),
    () => text.replaceAll(new RegExp(`\\b${textOf(word).replaceAll("$", "")}\\b`, "g"), "renamed"),
  ])();
}

test.for(SOURCES)("after each edit to %s, the warm graph equals a cold one", { timeout: 1_800_000 }, ([, source]) => {
  const choose = chooser(SEED);
  const root = temporaryProject(source());
  const project = new Project(root);
  const live = new LiveAnalysis([], undefined, true);
  const { files } = project.view().snapshot;
  const originals = new Map(files.map(({ name, path }) => [name, readFileSync(path, "utf8")]));
  const texts = new Map(originals);
  const graphs = new Set<string>();
  let otherwiseSettled = 0;
  let { name } = choose(files);
  for (let edit = 0; edit < EDITS; edit++) {
    if (choose([true, false])) ({ name } = choose(files));
    const path = join(root, name);
    const action = choose(["type", "type", "type", "type", "save", "save", "restore", "delete"]);
    const text = action === "restore" ? originals.get(name)! : edited(name, texts.get(name)!, choose);
    texts.set(name, text);
    if (action === "delete") rmSync(path, { force: true });
    else if (action !== "type") writeFiles(root, { [name]: text });
    const { snapshot } = project.view(action === "type" ? { path, text } : undefined);
    const warm = live.at(snapshot);
    const cold = new LiveAnalysis().at(snapshot);
    const expected = graphText(cold.graph);
    const where = `edit ${edit}: ${action} ${name}`;
    const difference = firstDifference(graphText(warm.graph), expected);
    // Guesses that go round in a cycle can settle in more than one way.
    if (difference && [warm, cold].some(({ graph }) => graph.pointsTo.guesses.cycles.hasPins)) {
      otherwiseSettled++;
      continue;
    }
    expect(difference, where).toBeUndefined();
    for (const linted of [path, choose(files).path].filter((each) => cold.graph.moduleAt(each))) {
      const [seen, wanted] = [warm, cold].map((each) => findingsText(each, each.graph.moduleAt(linted)!));
      expect(firstDifference(seen!, wanted!), where).toBeUndefined();
    }
    graphs.add(String(expected.join().length));
  }
  expect(otherwiseSettled).toBeLessThanOrEqual(STRESS ? EDITS / 4 : 0);
  expect(graphs.size).toBeGreaterThan(EDITS / 3);
  expect(live.builds).toBeLessThan(2 + EDITS / 8);
});
