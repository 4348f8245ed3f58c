import { expect, test } from "vitest";
import { Analysis, DEFAULT_BLOCKING, DEFAULT_RACES } from "../../src/analysis/analysis.js";
import { Locksets } from "../../src/analysis/locksets/locksets.js";
import { Project } from "../../src/analysis/project/project.js";
import { temporaryProject } from "../harness/lint.js";

const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, i) => line(i)).join("\n");

// Each shape leads from `f0` to `last`, which blocks and loses an update.
const SHAPES = {
  "a 10,000-deep chain": lines(10_000, (i) => `function f${i}(p) { ${i < 9999 ? `f${i + 1}` : "last"}(p); }`),
  "a 10,000-deep chain of aliases": lines(10_000, (i) => `var f${i} = ${i < 9999 ? `f${i + 1}` : "last"};`),
  "a callback handed down 10,000 calls": `function f0(p) { g1(() => last(p)); }\n${lines(10_000, (i) => `function g${i + 1}(c) { ${i < 9999 ? `g${i + 2}(c)` : "c()"}; }`)}`,
  "a 1,000-function cycle": lines(
    1000,
    (i) => `function f${i}(p) { f${(i + 1) % 1000}(p); ${i === 999 ? "last(p);" : ""} }`,
  ),
  "30 nested diamonds": `${lines(30, (i) => `function f${i}(p) { a${i}(p); b${i}(p); }\nfunction a${i}(p) { f${i + 1}(p + "a"); }\nfunction b${i}(p) { f${i + 1}(p + "b"); }`)}\nconst f30 = last;`,
  "10,000 callers": `const f0 = last;\n${lines(10_000, (i) => `export function c${i}() { last("data.json"); }`)}`,
};

test.each(Object.entries(SHAPES))("both checks find the fault under %s", (_, shape) => {
  const root = temporaryProject({
    "main.js": `import fs from "node:fs";
      function last(p) { fs.writeFileSync(p, fs.readFileSync(p) + "."); }
      ${shape}
      export async function main() { f0("data.json"); }`,
  });
  const analysis = Analysis.of(new Project(root).view().snapshot);
  const [module] = analysis.graph.modules;
  expect(
    analysis
      .blocking(DEFAULT_BLOCKING)
      .findingsIn(module)
      .map(({ fn }) => fn.ir.name),
  ).toEqual(["main"]);
  expect(
    analysis
      .races(DEFAULT_RACES)
      .findingsIn(module)
      .map(({ kind }) => kind),
  ).toEqual(["lost-update"]);
});

test("the ways to a lock do not multiply with the targets of the calls above it", () => {
  const table = (name: string, body: string) =>
    `const ${name} = { ${lines(60, (i) => `async m${i}(key) { ${body} },`)} };`;
  const root = temporaryProject({
    "main.js": `import fs from "node:fs/promises"; import lockfile from "proper-lockfile";
      ${table("low", 'await lockfile.lock("other.json");')}
      ${table("middle", "await low[key](key);")}
      ${table("high", "await middle[key](key);")}
      export async function main(key) {
        await high[key](key);
        await fs.writeFile("data.json", (await fs.readFile("data.json")) + ".");
        await high[key](key);
      }`,
  });
  const analysis = Analysis.of(new Project(root).view().snapshot);
  const [module] = analysis.graph.modules;
  const main = module.functions.find(({ ir }) => ir.name === "main")!;
  expect(new Locksets(analysis.graph, analysis.symbolic).holdsIn(main)).toHaveLength(2);
});
