import { join } from "node:path";
import { expect, test } from "vitest";
import { LiveAnalysis } from "../../src/analysis/incremental/live-analysis.js";
import { Project } from "../../src/analysis/project/project.js";
import { lint, temporaryProject, writeFiles } from "../harness/lint.js";

const update = (setup: string, path: string) => `import fs from "node:fs/promises";
${setup}
export async function add() { await fs.writeFile(${path}, (await fs.readFile("a.json", "utf8")) + "!"); }`;

/** The files around `main.js`, in which NAME stands for the name of the file that it writes. */
const SOURCES: Record<string, Record<string, string>> = {
  "a constant": {
    "main.js": update('import { file } from "./other.js";', "file"),
    "other.js": 'export const file = "NAME";',
  },
  "a result, two files away": {
    "main.js": update('import { file } from "./between.js";', "file()"),
    "between.js": 'import { name } from "./other.js"; export const file = () => name();',
    "other.js": 'export const name = () => "NAME";',
  },
  "a store by a file that it does not import": {
    "main.js": update("export const settings = {};", "settings.file"),
    "other.js": 'import { settings } from "./main.js"; settings.file = "NAME";',
  },
  "what a caller has put in a variable": {
    "main.js": update("let file; export function use(given) { file = given; }", "file"),
    "other.js": 'import { use } from "./main.js"; use("NAME");',
  },
};

test.for(Object.entries(SOURCES))("a path follows an edit to %s", async ([, files]) => {
  const version = (name: string) => ({ ...files, "other.js": files["other.js"]!.replace("NAME", name) });
  const root = temporaryProject(version("b.json"));
  const seen = new Set<string>();
  for (const name of ["b.json", "a.json", "c.json", "a.json"]) {
    writeFiles(root, version(name));
    const [warm, cold] = [await lint(root, {}, "main.js"), await lint(temporaryProject(version(name)), {}, "main.js")];
    const messages = warm.map(({ message }) => message);
    expect(messages).toEqual(cold.map(({ message }) => message));
    seen.add(messages.join());
  }
  expect(seen.size).toBeGreaterThan(1);
});

test("a fix follows an edit to a caller that hands an object to a helper which changes it", async () => {
  const caller = (object: string) =>
    `import { state } from "./main.js"; import { bump } from "./bump.js"; export const go = () => bump(${object});`;
  const root = temporaryProject({
    "main.js": `import fs from "node:fs"; export const state = { list: [] };
      export async function run() { const { length } = state.list; fs.statSync("."); return state.list[length]; }`,
    "bump.js": "export function bump(list) { list.push(1); }",
  });
  const fixes = [];
  for (const object of ["[]", "[1]", "state.list", "[]"]) {
    writeFiles(root, { "caller.js": caller(object) });
    fixes.push((await lint(root, {}, "main.js")).map(({ fix }) => fix !== undefined));
  }
  expect(fixes).toEqual([[true], [true], [false], [true]]);
});

/** Gives the path that `main.js` writes, with one file's text in a buffer. */
function typistIn(files: Record<string, string>) {
  const root = temporaryProject(files);
  const [project, live] = [new Project(root), new LiveAnalysis([], undefined, true)];
  return (file: string, text: string) => {
    const { graph, symbolic } = live.at(project.view({ path: join(root, file), text }).snapshot);
    const main = graph.moduleAt(join(root, "main.js"))!;
    return symbolic.of(main, main.calls.at(-1)!.site.args[0]!);
  };
}

test("a path is not worked out again after an edit that it does not rest on", () => {
  const pathAfter = typistIn({ ...SOURCES["a result, two files away"], "apart.js": "" });
  const first = pathAfter("apart.js", "one();");
  expect(pathAfter("apart.js", "one(); two();")).toBe(first);
  expect(pathAfter("other.js", 'export const name = () => "b";')).toMatchObject({ text: "b" });
});

test("a path that rests on a cut cycle follows an edit to what the cycle reads", () => {
  const pathAfter = typistIn({
    "main.js": update('import { file } from "./cycle.js";', "file(1)"),
    "cycle.js": 'import { name } from "./other.js"; export const file = (n) => (n ? file(n - 1) : name());',
    "other.js": "",
  });
  for (const name of ["first", "second"])
    expect(pathAfter("other.js", `export const name = () => "${name}";`).key).toContain(name);
});
