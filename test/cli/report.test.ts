import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { describe, expect, test, vi } from "vitest";
import { runCommand } from "../../src/cli/command.js";
import type { Report } from "../../src/cli/report/report.js";
import { lint, REPOSITORY, temporaryProject } from "../harness/lint.js";
import { projectsIn } from "../harness/marks.js";
import { interlock, SHOP } from "./shop.js";

const shop = temporaryProject(SHOP);
const reportOf = (cwd: string, ...args: string[]) =>
  JSON.parse(interlock(cwd, ...args, "--format", "json").stdout) as Report;

test("the text shows ranked calls with their trees, shared files, and what was not seen", () => {
  const { status, stdout, stderr } = interlock(shop);
  expect({ status, stderr }).toEqual({ status: 1, stderr: "" });
  expect(stdout).toContain(`1. child_process.execSync  config.js:6  [stall]  stalls 1 handler
   in revision
   └─ the handler for \`GET /version\`  server.js:6`);
  expect(stdout).toContain(`2. fs.readFileSync  config.js:3  [io]  stalls 2 handlers
   in readJson
   └─ loadConfig  config.js:4
      ├─ the handler for \`GET /users\`  server.js:4
      └─ the handler for \`GET /orders\`  server.js:5`);
  expect(stdout).toContain(`stock.json
   replace writeFileAtomic() in restock (callback)  store.js:9  under withFileLock()
   read    fs.readFile() in restock (callback)  store.js:9  under withFileLock()`);
  expect(stdout).toContain("✖ store.js:5  Lost update: `orders.json`");
  expect(stdout).toContain("broken.js was skipped because it does not parse");
  expect(stdout).toContain("dist/ is built or ignored");
  expect(stdout).toMatch(/\d+ of \d+ calls \(\d+%\) could not be resolved/);
});

test("handlers of one name are told apart by their places", () => {
  const route = (path: string) => `app.get("${path}", () => load());`;
  const load = 'const load = () => require("fs").readFileSync("a");';
  const root = temporaryProject({ "app.js": [load, route("/a"), route("/b"), route("/a")].join("\n") });
  const listed = /Handlers: (.*)/.exec(interlock(root).stdout)?.[1]?.split(", ");
  expect(listed?.sort()).toEqual(["`GET /a` (app.js:2)", "`GET /a` (app.js:4)", "`GET /b`"]);
});

test("calls of one cost are ranked by all the handlers above them, not only the nearest", () => {
  const root = temporaryProject({
    "app.js": `import fs from "node:fs";
async function rare() { fs.readFileSync("a"); }
async function common() { fs.readFileSync("b"); }
export function routes(app) {
  app.get("/1", async () => { await rare(); await common(); });
  app.get("/2", async () => { await common(); });
}`,
  });
  expect(reportOf(root).blocking.map((entry) => [entry.function, entry.handlers.length])).toEqual([
    ["common", 2],
    ["rare", 1],
  ]);
});

test("a shared file is listed once, however its path is put together", () => {
  const writer = (path: string) => `import fs from "node:fs/promises";
export default (app) => app.post("/", async ({ id }) => fs.writeFile(${path}, (await fs.readFile(${path})) + "."));`;
  const root = temporaryProject({ "a.js": writer("`users/${id}.json`"), "b.js": writer('"users/" + id + ".json"') });
  expect(reportOf(root).sharedFiles).toMatchObject([{ writers: [{ file: "a.js" }, { file: "b.js" }] }]);
});

test("the share of unresolved calls leaves out built-in methods and tests", () => {
  const root = temporaryProject({
    "a.js": "export function f(x) { x.mystery(); x.trim(); f(); Math.abs(1); }",
    "a.test.js": "export const g = (x) => x.mystery();",
  });
  expect(reportOf(root).unseen).toMatchObject({ calls: 4, unresolvedCalls: 1, unresolvedShare: 0.25 });
});

test.each(projectsIn("cases"))("the findings in $name are ESLint's", async ({ root }) => {
  const messages = (await lint(root)).filter(({ ruleId }) => /no-(blocking|unlocked)/.test(ruleId ?? ""));
  const copy = temporaryProject(root);
  const { blocking, sharedFiles, summary } = reportOf(copy);
  const places = [
    ...blocking.flatMap(({ chains }) => chains.map(({ steps }) => steps[0])),
    ...sharedFiles.flatMap(({ findings }) => findings),
  ];
  const spelled = (list: { file: string; line: number }[]) => new Set(list.map(({ file, line }) => `${file}:${line}`));
  expect(spelled(places)).toEqual(spelled(messages));
  expect(summary.findings).toBe(messages.length);
});

describe("the folder", () => {
  test.each(["dist", "dist/jobs"])("%s is reported on when named, though the walk passes over it", (folder) => {
    expect(reportOf(shop, folder).blocking.map(({ file }) => file)).toEqual(["dist/jobs/built.js"]);
  });

  test("is reported on with the help of the rest of its project, by paths from the working directory", () => {
    const root = temporaryProject({
      "package.json": "{}",
      "lib/read.js": `export const read = () => require("fs").readFileSync("x");\nexport const own = async () => read();`,
      "api/route.js": `import { read } from "../lib/read.js";\nexport const GET = () => read();`,
    });
    const { blocking, summary } = reportOf(join(root, "api"));
    expect(summary).toEqual({ files: 1, findings: 1, blocking: 1, races: 0 });
    expect(blocking[0].chains.map(({ steps }) => steps.map(({ file }) => file))).toEqual([
      ["route.js", "../lib/read.js"],
    ]);
  });
});

test("the options narrow and widen the findings", () => {
  expect(reportOf(shop, "--min-cost", "stall").blocking).toHaveLength(1);
  expect(reportOf(shop, "--ignore", "store.js").sharedFiles).toEqual([]);
  const root = temporaryProject({
    "a.js": `import fs from "node:fs";
export const save = async () => fs.writeFileSync("a.json", "");
export const load = () => fs.promises.readFile("a.json");`,
  });
  expect(interlock(root).status).toBe(1);
  expect(interlock(root, "--roots", "handlers").status).toBe(0);
  expect(reportOf(root, "--across-processes").summary.races).toBe(1);
});

test("long lists are cut short unless --all is given, and a very deep chain is shown by its ends", () => {
  const steps = Array.from({ length: 3000 }, (_, index) => `function f${index + 1}() { f${index}(); }`);
  const callers = Array.from({ length: 8 }, (_, index) => `export async function c${index}() { f3000(); }`);
  const root = temporaryProject({
    "a.js": ['function f0() { require("fs").readFileSync("x"); }', ...steps, ...callers].join("\n"),
  });
  const { stdout } = interlock(root);
  expect(stdout).toContain("… and 3 more chains");
  expect(stdout.split("\n").length).toBeLessThan(60);
  expect(interlock(root, "--all").stdout.match(/async `c\d`/g)).toHaveLength(8);
});

test.each([
  [["missing"], "missing does not exist"],
  [["server.js"], "server.js is not a folder"],
  [["notes"], "no JavaScript or TypeScript source files"],
  [["a", "b"], "Expected one folder"],
  [["--format", "xml"], "--format must be one of text, json, mermaid"],
  [["--format"], "--format"],
  [["--fix"], "Unknown option '--fix'"],
  [["why"], "takes one FILE:LINE"],
  [["why", "server.js:0"], "takes one FILE:LINE"],
  [["why", "server.js:900"], "server.js ends at line 8"],
  [["why", "gone.js:1"], "gone.js does not exist"],
  [["why", "package.json:1"], "not a JavaScript or TypeScript file"],
  [["why", "notes/todo.txt:1"], "not a JavaScript or TypeScript file"],
])("%j is misuse", (args, cause) => {
  const { status, stdout, stderr } = interlock(shop, ...args);
  expect({ status, stdout }).toEqual({ status: 2, stdout: "" });
  expect(stderr).toMatch(/^interlock: .*\n$/);
  expect(stderr).toContain(cause);
});

test("a terminal gets colour and a progress line that is erased, with the same words as a pipe", () => {
  const written = { stdout: "", stderr: "" };
  const terminal = (name: keyof typeof written, colours: boolean) => ({
    isTTY: true,
    hasColors: () => colours,
    write: (text: string) => (written[name] += text),
  });
  vi.stubEnv("TERM", "xterm");
  runCommand([], shop, { stdout: terminal("stdout", true), stderr: terminal("stderr", true) });
  vi.unstubAllEnvs();
  const plain = interlock(shop).stdout;
  expect(written.stdout).not.toBe(plain);
  expect(stripVTControlCharacters(written.stdout)).toBe(plain);
  expect(written.stderr).toContain("Following calls…");
  expect(written.stderr.endsWith("\r\u001b[K")).toBe(true);

  written.stdout = "";
  runCommand([], shop, { stdout: terminal("stdout", false), stderr: terminal("stderr", false) });
  expect(written.stdout).toBe(plain);
});

test("the installed bin exits with 0, 1 and 2, and writes no escape codes to a pipe", () => {
  const { bin, version } = JSON.parse(readFileSync(join(REPOSITORY, "package.json"), "utf8"));
  const run = (cwd: string, ...args: string[]) =>
    spawnSync(process.execPath, [join(REPOSITORY, bin.interlock), ...args], { cwd, encoding: "utf8", env: {} });
  expect(run(shop)).toMatchObject({ status: 1, stdout: interlock(shop).stdout, stderr: "" });
  expect(run(temporaryProject({ "a.js": "" }))).toMatchObject({ status: 0, stderr: "" });
  expect(run(temporaryProject({}))).toMatchObject({ status: 2, stdout: "" });
  expect(run(shop, "--version")).toMatchObject({ status: 0, stdout: `${version}\n` });
});

test("the manual names every option of --help", () => {
  const { status, stdout } = interlock(shop, "--help");
  const manual = readFileSync(join(REPOSITORY, "docs/report.md"), "utf8");
  const flags = stdout.match(/--[a-z-]+/g) ?? [];
  expect(status).toBe(0);
  expect(flags).toContain("--format");
  expect(flags.filter((flag) => !manual.includes(flag))).toEqual([]);
});
