import { describe, expect, test } from "vitest";
import { lint, type LintOptions, temporaryProject } from "../harness/lint.js";

const BLOCKING = "interlock/no-blocking-in-async";
const UNLOCKED = "interlock/no-unlocked-write";

/** Lints files given as arrays of lines, and gives `file:line` for one rule's reports. */
function project(rule: string, files: Record<string, string[]>) {
  const root = temporaryProject(
    Object.fromEntries(Object.entries(files).map(([name, lines]) => [name, lines.join("\n")])),
  );
  const messages = async (options?: object, rest?: LintOptions) => {
    const all = await lint(root, { ...rest, rules: options ? { [rule]: ["error", options] } : {} });
    return all.filter(({ ruleId }) => ruleId === rule);
  };
  const places = async (options?: object, rest?: LintOptions) =>
    (await messages(options, rest)).map(({ file, line }) => `${file}:${line}`);
  return { messages, places };
}

describe("no-blocking-in-async", () => {
  const { messages, places } = project(BLOCKING, {
    "config.js": [
      'import fs from "node:fs";',
      'const readJson = (file) => JSON.parse(fs.readFileSync(file, "utf8"));',
      'export const loadConfig = () => readJson("config.json");',
    ],
    "server.js": [
      'import fs from "node:fs";',
      'import { loadConfig } from "./config.js";',
      'app.get("/users", () => loadConfig());',
      'app.get("/teams", () => loadConfig());',
      'app.get("/ready", () => fs.existsSync("ready"));',
      'app.get("/input", () => fs.readFileSync(0));',
      'app.get("/purge", () => fs.rmSync("cache", { recursive: true }));',
      "export const start = async () => loadConfig();",
    ],
  });
  const lines = (...numbers: number[]) => numbers.map((line) => `server.js:${line}`);

  test("names the handler, the chain, the blocking line and the remedy, and underlines the callee", async () => {
    expect((await messages())[0]).toMatchObject({
      message:
        "`loadConfig()` blocks the event loop in the handler for `GET /users`: loadConfig → readJson → fs.readFileSync (config.js:2). Use `readFile` from node:fs/promises there.",
      column: 25,
      endColumn: 35,
    });
  });

  test("roots", async () => {
    expect(await places()).toEqual(lines(3, 4, 5, 6, 7, 8));
    expect(await places({ roots: "handlers" })).toEqual(lines(3, 4, 5, 6, 7));
  });

  test("a listener for unhandled rejections is async code, but does not make a script a server", async () => {
    const script = project(BLOCKING, {
      "script.js": [
        'import fs from "node:fs";',
        'process.on("unhandledRejection", (reason) => fs.appendFileSync("log", String(reason)));',
        'process.on("message", (text) => fs.appendFileSync("log", text));',
      ],
    });
    expect(await script.places()).toEqual(["script.js:2", "script.js:3"]);
    expect(await script.places({ roots: "handlers" })).toEqual(["script.js:3"]);
  });

  test("minCost, with arguments that raise a cost", async () => {
    expect(await places({ minCost: "io" })).toEqual(lines(3, 4, 6, 7, 8));
    expect(await places({ minCost: "stall" })).toEqual(lines(6, 7));
  });

  test("reportAt counts the callers", async () => {
    expect(await places({ reportAt: "source" })).toEqual(["config.js:2", ...lines(5, 6, 7)]);
    expect((await messages({ reportAt: "source" }))[0].message).toContain("for 3 calls in async code");
  });

  test("the server preset", async () => {
    expect(await places(undefined, { preset: "server" })).toEqual(["config.js:2", ...lines(6, 7)]);
  });

  test("allow takes library and project functions", async () => {
    expect(await places({ allow: [{ module: "node:fs", name: "readFileSync" }] })).toEqual(lines(5, 7));
    expect(await places({ allow: [{ module: "./config.js", name: "loadConfig" }] })).toEqual(lines(5, 6, 7));
  });

  const additions = project(BLOCKING, {
    "hash.cjs": ["module.exports = function () {};"],
    "jobs.js": ["export class Jobs { crunch() {} }", "export const every = (list, job) => list.push(job);"],
    "main.js": [
      'import fs from "node:fs";',
      'import render, { Client } from "engine";',
      'import hash from "./hash.cjs";',
      'import { every, Jobs } from "./jobs.js";',
      "export async function main(plugin) {",
      "  render();",
      "  new Client().query();",
      "  new Jobs().crunch();",
      "  hash();",
      "  await plugin.start();",
      "  plugin.stop().catch(console.error);",
      '  return JSON.stringify(plugin.name.split("-"));',
      "}",
      'every([], () => fs.statSync("."));',
    ],
  });

  test("blocking adds to the catalogue", async () => {
    const blocking = [
      { module: "engine", name: "default" },
      { module: "engine", name: "Client().query", cost: "io" },
      { module: "./jobs", name: "Jobs().crunch" },
      { module: "./hash.cjs", name: "default" },
    ];
    expect(await additions.places()).toEqual([]);
    expect(await additions.places({ blocking })).toEqual(["main.js:6", "main.js:7", "main.js:8", "main.js:9"]);
    expect(await additions.places({ blocking, minCost: "stall" })).not.toContain("main.js:7");
  });

  test("handlers adds registrars", async () => {
    expect(await additions.places({ handlers: [{ module: "./jobs.js", name: "every" }] })).toEqual(["main.js:14"]);
  });

  test("unknownCalls reports what is neither awaited nor known", async () => {
    expect(await additions.places({ unknownCalls: "report" })).toEqual(["main.js:6", "main.js:7", "main.js:7"]);
    const allow = [{ module: "engine", name: "default" }];
    expect(await additions.places({ unknownCalls: "report", allow })).not.toContain("main.js:6");
  });

  test("a wrong option fails with its name", async () => {
    await expect(places({ mincost: "io" })).rejects.toThrow(/mincost/);
    await expect(places({ minCost: "cheap" })).rejects.toThrow(/cheap/);
  });
});

describe("no-unlocked-write", () => {
  const { messages, places } = project(UNLOCKED, {
    "main.js": [
      'import fs from "node:fs";',
      'import { Mutex } from "async-mutex";',
      'import { serially } from "our-queue";',
      "const mutex = new Mutex();",
      'const load = () => fs.promises.readFile("data/tasks.json");',
      'const save = (text) => fs.promises.rename(text, "data/tasks.json");',
      'app.post("/tasks", async () => save(await load()));',
      'app.post("/a", () => mutex.runExclusive(async () => fs.promises.writeFile("a", await fs.promises.readFile("a"))));',
      'app.post("/b", () => serially(async () => fs.writeFileSync("b", await fs.promises.readFile("b"))));',
      'app.post("/c", () => fs.writeFileSync("c", "text"));',
      'app.get("/c", () => fs.readFileSync("c"));',
      'app.post("/d", () => fs.appendFileSync(`${process.env.HOME}/logs/d.log`, "text"));',
      'app.post("/e", () => mutex.runExclusive(() => fs.promises.writeFile(`e.${process.pid}`, "text")));',
    ],
  });
  const lines = (...numbers: number[]) => numbers.map((line) => `main.js:${line}`);

  test("names the file, the read, why the code overlaps, and the remedy", async () => {
    expect((await messages())[0].message).toBe(
      "Lost update: `tasks.json` is read by `load()` on line 7 and written here with no lock across both, and the handler for `POST /tasks` can run twice at once. Wrap both in `withFileLock`.",
    );
  });

  test("acrossProcesses, which the strict preset sets", async () => {
    expect(await places()).toEqual(lines(7, 9));
    expect(await places({ acrossProcesses: true })).toEqual(lines(7, 8, 9, 10));
    expect(await places(undefined, { preset: "strict" })).toEqual(lines(7, 8, 9, 10));
  });

  test("acrossProcesses also reports what a server fills in as it starts", async () => {
    const server = project(UNLOCKED, {
      "server.js": [
        'import fs from "node:fs";',
        'import writeAtomic from "write-file-atomic";',
        'const settings = JSON.parse(fs.readFileSync("settings.json", "utf8"));',
        'if (!settings.port) writeAtomic.sync("settings.json", JSON.stringify({ ...settings, port: 80 }));',
        "app.listen(80);",
      ],
    });
    expect(await server.places()).toEqual([]);
    expect(await server.places({ acrossProcesses: true })).toEqual(["server.js:4"]);
  });

  test("sharedFiles and privateFiles", async () => {
    expect(await places({ sharedFiles: ["a", "logs/*.log"] })).toEqual(lines(7, 8, 9, 12));
    expect(await places({ privateFiles: ["data/**"] })).toEqual(lines(9));
  });

  test("locks", async () => {
    const locks = [{ module: "our-queue", name: "serially", acrossProcesses: false }];
    expect(await places({ locks })).toEqual(lines(7));
    expect(await places({ locks, acrossProcesses: true })).toContain("main.js:9");
  });

  test("a wrong option fails with its name", async () => {
    await expect(places({ sharedFile: [] })).rejects.toThrow(/sharedFile/);
  });
});
