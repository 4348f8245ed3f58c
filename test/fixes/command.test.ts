import { execFile } from "node:child_process";
import { chmodSync, cpSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { applyPatch } from "diff";
import { afterAll, expect, test } from "vitest";
import { runCommand } from "../../src/cli/command.js";
import { lint, removeTemporaryProjects } from "../harness/lint.js";
import { MANGLED } from "../harness/samples.js";
import { compareProjects, fix, fixByCommand, installedProject, textsIn } from "./checks.js";
import { TypeComparison } from "./types.js";

afterAll(removeTemporaryProjects);

const read = (root: string, name: string) => readFileSync(join(root, name), "utf8");
const run = async (cwd: string, script: string) =>
  (await promisify(execFile)(process.execPath, ["-e", script], { cwd })).stdout.trim();

const PAGES = {
  "package.json": '{ "main": "app.mjs" }',
  "disk.mjs": 'import fs from "node:fs";\nexport function load(name) {\n  return fs.readFileSync(name, "utf8");\n}\n',
  "pages.mjs": 'import { load } from "./disk.mjs";\nexport const page = (name) => load(`${name}.html`).trim();\n',
  "app.mjs":
    'import { page } from "./pages.mjs";\nexport async function show(name) {\n  return page(name).toUpperCase();\n}\n',
  "home.html": " home ",
};

test("a chain of helpers is made async across files, which ESLint leaves alone, and a second run changes nothing", async () => {
  const root = installedProject(PAGES);
  expect(await fix(root)).toEqual([]);
  expect(fixByCommand(root)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Repaired 1 finding in 3 files"),
  });
  expect(await run(root, 'import("./app.mjs").then(({ show }) => show("home")).then(console.log)')).toBe("HOME");
  expect(await lint(root)).toEqual([]);
  expect(fixByCommand(root).stdout).toBe("There is nothing to repair.\n");
});

test("a script that imports the build output still runs after a fix and a new build", async () => {
  const root = installedProject({
    "package.json": '{ "type": "module" }',
    "src/disk.js": PAGES["disk.mjs"],
    "src/app.js": 'import { load } from "./disk.js";\nexport async function show(name) {\n  return load(name);\n}\n',
    "bin/size.js": 'import { load } from "../dist/disk.js";\nconsole.log(load("home.html").length);\n',
    "home.html": " home ",
  });
  const build = () => cpSync(join(root, "src"), join(root, "dist"), { recursive: true });
  build();
  expect(fixByCommand(root).stdout).toContain("Repaired 1 finding");
  build();
  expect(await run(root, 'import("./bin/size.js")')).toBe("6");
});

test("--diff prints what a run would write, and writes nothing", () => {
  const root = installedProject(PAGES);
  const before = textsIn(root);
  const { status, stdout, stderr } = fixByCommand(root, "--diff");
  expect([status, textsIn(root)]).toEqual([1, before]);
  expect(stderr).toContain("Would repair 1 finding");
  fixByCommand(root);
  const [first] = stdout.split(/^(?=--- a\/)/m);
  expect(applyPatch(PAGES["app.mjs"], first!)).toBe(read(root, "app.mjs"));
});

test("line endings, a byte order mark and the mode are kept", () => {
  const vary = (text: string) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  const [plain, varied] = [
    installedProject(PAGES),
    installedProject({ ...PAGES, "disk.mjs": vary(PAGES["disk.mjs"]) }),
  ];
  chmodSync(join(varied, "disk.mjs"), 0o751);
  for (const root of [plain, varied]) fixByCommand(root);
  expect(read(varied, "disk.mjs")).toBe(vary(read(plain, "disk.mjs")));
  expect(statSync(join(varied, "disk.mjs")).mode & 0o777).toBe(0o751);
});

test("nothing is written when a file changes during the run", () => {
  const root = installedProject(PAGES);
  let said = "";
  const write = (text: string) => {
    said += text;
    if (text.includes("round 2")) writeFileSync(join(root, "pages.mjs"), `${PAGES["pages.mjs"]}// typed meanwhile\n`);
  };
  const term = process.env.TERM;
  process.env.TERM = "xterm";
  const status = runCommand(["fix"], root, { stdout: { write }, stderr: { write, isTTY: true } });
  process.env.TERM = term ?? "";
  expect([status, read(root, "app.mjs"), read(root, "disk.mjs")]).toEqual([2, PAGES["app.mjs"], PAGES["disk.mjs"]]);
  expect(said).toContain("pages.mjs changed while it was being repaired");
});

test("a helper that is not UTF-8 stays as it is, even with --unsafe", () => {
  const root = installedProject({ ...PAGES, "disk.mjs": Buffer.from(`// café\n${PAGES["disk.mjs"]}`, "latin1") });
  const before = textsIn(root);
  expect(fixByCommand(root, "--unsafe")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("not to be edited"),
  });
  expect(textsIn(root)).toBe(before);
});

const LOAD = 'import { load } from "./disk.mjs";\n';

test.each([
  ["is a package's export", "app.mjs", `${PAGES["app.mjs"]}export { load as use } from "./disk.mjs";\n`],
  ["is handed to `map`", "all.mjs", `${LOAD}export const use = (name) => [name].map(load)[0];\n`],
  [
    "runs in a constructor",
    "box.mjs",
    `${LOAD}class Box { constructor(name) { this.text = load(name); } }\nexport const use = (name) => new Box(name).text;\n`,
  ],
  ["is used by an ignored file", "left-out.mjs", `${LOAD}export const use = (name) => load(name);\n`],
  ["is used by a minified file", "chunk.mjs", `${LOAD}export const use = (e) => load(e);${MANGLED}`],
])("a helper that %s stays synchronous, and those who can wait get a copy", async (_, name, text) => {
  const root = installedProject({ ...PAGES, [name]: text });
  expect(fixByCommand(root, "--ignore", "left-out.mjs").status).toBe(0);
  expect(read(root, "pages.mjs")).toContain("await loadAsync(");
  const script = `Promise.all([import("./app.mjs"), import("./${name}")])
    .then(async ([{ show }, { use }]) => console.log(await show("home"), use("home.html").trim()))`;
  expect(await run(root, script)).toBe("HOME home");
});

test("the package is to be listed only where it is not", () => {
  const main = 'import fs from "node:fs";\nexport async function save(text) {\n  fs.writeFileSync("n.txt", text);\n}\n';
  const adviceFor = (dependencies: object) =>
    fixByCommand(installedProject({ "package.json": JSON.stringify({ dependencies }), "main.mjs": main })).stdout;
  expect(adviceFor({})).toContain('list that in "dependencies"');
  expect(adviceFor({ "eslint-plugin-interlock": "*" })).toMatch(/^(?![^]*list that)Repaired/);
});

test("annotations, interfaces, other implementations, re-exports and tests follow", () => {
  const files = {
    "package.json": '{ "main": "app.ts" }',
    "store.ts": "export interface Store {\n  read(name: string): string;\n}\n",
    "disk.ts": `import fs from "node:fs";\nimport type { Store } from "./store.js";
export class Disk implements Store {\n  read(name: string): string {\n    return fs.readFileSync(name, "utf8");\n  }\n}
export class Blank implements Store {\n  read(): string {\n    return "";\n  }\n}\n`,
    "barrel.ts": 'export { Disk, Blank } from "./disk.js";\nexport { size as sizeOf } from "./size.js";\n',
    "size.ts":
      'import type { Store } from "./store.js";\nexport const size = (store: Store): number => store.read("a").length;\n',
    "size.test.ts":
      'import { test } from "node:test";\nimport { Blank, sizeOf } from "./barrel.js";\ntest("size", () => {\n  sizeOf(new Blank()).toFixed();\n});\n',
    "app.ts":
      'import { Disk, sizeOf } from "./barrel.js";\nexport async function show(): Promise<number> {\n  return sizeOf(new Disk()) + 1;\n}\n',
  };
  const [original, root] = [installedProject(files), installedProject(files)];
  expect(fixByCommand(root).stdout).toContain("Repaired 1 finding in 5 files");
  const types = new TypeComparison();
  expect([compareProjects("fix", original, root, types), types.newErrors()]).toEqual([[], []]);
});

test("a file's own lock is taken in place of ours", async () => {
  const update = 'const text = await fs.readFile("n.txt", "utf8");\n  await fs.writeFile("n.txt", text + "x");';
  const root = installedProject({
    "n.txt": "",
    "main.mjs": `import fs from "node:fs/promises";\nimport { Mutex } from "eslint-plugin-interlock/locks";\nconst mutex = new Mutex();
export const locked = () => mutex.run(async () => {\n  ${update}\n});\nexport async function bare() {\n  ${update}\n}\n`,
  });
  await fix(root);
  expect(read(root, "main.mjs")).not.toContain("withFileLock");
  const calls = "Promise.all([1, 2, 3].flatMap(() => [main.locked(), main.bare()]))";
  expect(
    await run(
      root,
      `import("./main.mjs").then((main) => ${calls}).then(() => console.log(fs.readFileSync("n.txt", "utf8")))`,
    ),
  ).toBe("xxxxxx");
});

const MISSING = 'res.send(fs.readFileSync("missing.html"));';

test.each([
  ["a plain one", "get", "req, res", MISSING, "ENOENT"],
  ["one whose catch throws again", "get", "req, res", `try { ${MISSING} } catch (error) { throw error; }`, "ENOENT"],
  ["one whose catch can fail", "get", "req, res", `try { ${MISSING} } catch { ${MISSING} }`, "ENOENT"],
  [
    "one that takes a query apart",
    "get",
    "req, res",
    `const { a } = req.query.b; try { ${MISSING} } catch {}`,
    "TypeError",
  ],
  ["one for a parameter", "param", "req, res, next, id", MISSING, "ENOENT"],
])(
  "an Express handler that is made async still hands its errors on: %s",
  async (_, method, parameters, body, error) => {
    const root = installedProject({
      "node_modules/express/index.js": `module.exports = () => ({ ${method}(path, handler) { globalThis.handler = handler; } });`,
      "main.js": `const fs = require("fs");\nconst app = require("express")();\napp.${method}("/", (${parameters}) => {\n  ${body}\n});\n`,
    });
    expect(fixByCommand(root).status).toBe(0);
    const next = "(error) => console.log(error.code ?? error.name)";
    expect(await run(root, `require("./main"); handler({ query: {} }, { send() {} }, ${next}, "1")`)).toBe(error);
  },
);

test.each([
  MISSING.slice(0, -1),
  `(${MISSING.slice(0, -1)})`,
  `\n  ${MISSING.slice(0, -1)}`,
  `{ ${MISSING} }`,
  `{${MISSING.slice(0, -1)}}`,
])("so does one with the short body %j", async (body) => {
  const header = 'const fs = require("fs");\nconst app = require("express")();\n';
  const root = installedProject({
    "node_modules/express/index.js":
      "module.exports = () => ({ get(path, handler) { globalThis.handler = handler; } });",
    "main.js": `${header}app.get("/", (req, res) => ${body});\n`,
  });
  expect(fixByCommand(root).status).toBe(0);
  expect(read(root, "main.js")).toMatch(
    /next\) => \{\n {2}try \{\n {4}\S.*\n {2}\} catch \(error\) \{\n {4}next\(error\);\n {2}\}\n\}\);\n$/,
  );
  expect(await run(root, 'require("./main"); handler({}, { send() {} }, ({ code }) => console.log(code))')).toBe(
    "ENOENT",
  );
});

test("a handler gets no `next` that the project's own type of the application lacks", () => {
  const root = installedProject({
    "main.ts": `import fs from "node:fs";\nimport type { Request, Response } from "express";
interface App { get(path: string, handler: (req: Request, res: Response) => void): void }
export function serve(app: App) {\n  app.get("/", (req: Request, res: Response) => {\n    ${MISSING}\n  });\n}\n`,
  });
  expect(fixByCommand(root, "--unsafe").stdout).toContain("Express 4 does not catch");
  expect(read(root, "main.ts")).not.toContain("next");
});

test.each([
  ["method", 'class Pages { @wrap private read() { return fs.readFileSync("a"); }'],
  ["class", '@wrap class Pages { private read() { return fs.readFileSync("a"); }'],
])("a method stays synchronous under a decorator of its %s", (_, start) => {
  const root = installedProject({
    "main.ts": `import fs from "node:fs"; function wrap(...given: unknown[]) {}
      ${start} async show() { return this.read(); } }\nexport const show = () => new Pages().show();\n`,
  });
  expect(fixByCommand(root).stdout).toMatch(/Needs --unsafe[^]*`@wrap` may call `read`/);
});

test("a promise's executor is made async only with --unsafe, and still rejects with what it throws", async () => {
  const root = installedProject({
    "main.js": `const fs = require("fs");
exports.load = async (name) => new Promise((resolve, reject) => {
  resolve(fs.readFileSync(name, "utf8"));
});
`,
    title: "Home",
  });
  expect(fixByCommand(root).stdout).toContain("Needs --unsafe");
  expect(fixByCommand(root, "--unsafe").status).toBe(0);
  const both = 'Promise.all(["title", "absent"].map((name) => require("./main").load(name).catch(({ code }) => code)))';
  expect(await run(root, `${both}.then((all) => console.log(all.join()))`)).toBe("Home,ENOENT");
});

test.each(["bin/tool", ".github/tool.cjs", "build/tool.cjs"])(
  "an export stays synchronous for the script %s",
  async (script) => {
    const root = installedProject({
      "main.mjs": 'import { title } from "./disk.mjs";\nexport const show = async () => title();\n',
      "disk.mjs": 'import fs from "node:fs";\nexport function title() { return fs.readFileSync("title", "utf8"); }\n',
      [script]: '#!/usr/bin/env node\nimport("../disk.mjs").then(({ title }) => console.log(title()));\n',
      title: "Home",
    });
    expect(fixByCommand(root).status).toBe(0);
    expect(await run(root, `require("./${script}")`)).toBe("Home");
  },
);

test("a build's copy of a module is no user of it", () => {
  const sources = {
    "main.mjs": 'import { title } from "./disk.mjs";\nexport const show = async () => title();\n',
    "disk.mjs": 'import fs from "node:fs";\nexport function title() { return fs.readFileSync("title", "utf8"); }\n',
  };
  const root = installedProject({
    ...sources,
    "dist/main.mjs": sources["main.mjs"],
    "dist/disk.mjs": sources["disk.mjs"],
  });
  fixByCommand(root);
  expect(read(root, "disk.mjs")).toContain("export async function title()");
});

test("a module that a browser loads gets no import of ours", () => {
  const root = installedProject({
    "store.mjs":
      'import fs from "node:fs/promises";\nexport const FILE = "n.txt";\nexport const load = () => fs.readFile(FILE, "utf8");\nexport const save = (text) => fs.rename(text, FILE);\n',
    "main.mjs":
      'import { load, save } from "./store.mjs";\nexport const isPage = typeof window !== "undefined";\nexport async function add() {\n  await save((await load()) + "x");\n}\n',
  });
  expect(fixByCommand(root, "--unsafe").stdout).toContain("also runs in a browser");
  expect(read(root, "main.mjs")).not.toContain("interlock");
});

test("`why` names the obligation that holds a repair back", () => {
  const root = installedProject({
    "main.mjs":
      'import fs from "node:fs";\nexport async function log(line) {\n  fs.appendFileSync("log.txt", line);\n}\n',
  });
  let said = "";
  const stream = { write: (text: string) => (said += text) };
  runCommand(["why", "main.mjs:3"], root, { stdout: stream, stderr: stream });
  expect(said).toContain("not proved that no other use of the file relies on the call being synchronous");
});

test.each([[["--format", "json"]], [["a", "b"]], [["missing"]]])("%j is a misuse", (args) => {
  expect(fixByCommand(installedProject(PAGES), ...args).status).toBe(2);
});
