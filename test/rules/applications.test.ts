import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { FIXTURES, lint, type LintOptions, temporaryProject, writeFiles } from "../harness/lint.js";
import { actualMarks, expectedMarks } from "../harness/marks.js";

const [BLOCKING, UNLOCKED] = ["interlock/no-blocking-in-async", "interlock/no-unlocked-write"];

describe("an application's minor calls", () => {
  const root = join(FIXTURES, "applications/minor-calls");
  const withOptions = (options: object): LintOptions => ({
    rules: { [BLOCKING]: ["error", options], [UNLOCKED]: "off" },
  });
  const groupsIn = async (folder: string, options: LintOptions) =>
    (await lint(folder, options))
      .filter(({ message }) => message.includes("This one report stands for"))
      .map(({ file, line, messageId }) => `${file}:${line} ${messageId}`);

  test("have one report of each kind, unless the preset is `server`", async () => {
    expect(await groupsIn(root, {})).toEqual(["brief.js:6 minor", "database.js:6 statement"]);
    expect(await groupsIn(root, { preset: "server" })).toEqual([]);
  });

  test.each([
    [{ groupMinor: false }, 7],
    [{ reportAt: "caller" }, 7],
    [{ reportAt: "source" }, 7],
    [{ roots: "async" }, 7],
    [{ roots: "handlers" }, 7],
    [{ minCost: "probe" }, 7],
    [{ minCost: "io" }, 6],
  ])("are each reported with %o", async (options, count) => {
    expect(await groupsIn(root, withOptions(options))).toEqual([]);
    expect(await lint(root, withOptions(options), "brief.js")).toHaveLength(count);
  });

  test.each([{ allow: [] }, { minCost: "io", groupMinor: true }])("stay grouped with %o", async (options) => {
    expect(await groupsIn(root, withOptions(options))).toHaveLength(2);
  });

  test("include no whole file on a served path", async () => {
    const { rules } = withOptions({ roots: "handlers", minCost: "io", reportAt: "source", groupMinor: true });
    const reports = await lint(root, { rules: { ...rules, [UNLOCKED]: "off" } }, "whole-files.js");
    expect(reports.map(({ line, messageId }) => `${line} ${messageId}`)).toEqual(
      [5, 6, 7, 8, 11].map((line) => `${line} direct`),
    );
  });

  test("include what runs only at launch", async () => {
    const lines = async (options: object) =>
      (await lint(root, withOptions(options), "server.js")).map(({ line }) => line);
    expect(await lines({})).toEqual([]);
    expect(await lines({ groupMinor: false })).toEqual([7, 8, 13, 17]);
  });

  test("follow an edit to an earlier file, and are ungrouped once the project is small", async () => {
    const copy = temporaryProject(root);
    expect(await groupsIn(copy, {})).toContain("brief.js:6 minor");
    writeFiles(copy, { "a.js": 'import fs from "node:fs"; setInterval(() => fs.statSync("a"), 1);' });
    expect(await groupsIn(copy, {})).toEqual(["a.js:1 minor", "database.js:6 statement"]);
    for (const file of ["costly.js", "seldom.js", "whole-files.js"]) rmSync(join(copy, file));
    writeFiles(copy, { "pages.js": 'import express from "express"; export const app = express();' });
    expect(await groupsIn(copy, {})).toEqual([]);
  });
});

test('what a test of NODE_ENV keeps out of production counts only with `roots: "async"`', async () => {
  const linesWith = async (roots: string) => {
    const rules: LintOptions["rules"] = { [BLOCKING]: ["error", { roots, reportAt: "caller" }] };
    return (await lint(join(FIXTURES, "variations/development"), { rules }, "server.cjs")).map(({ line }) => line);
  };
  expect(await linesWith("handlers")).toEqual([14, 24, 25, 26, 27, 40, 41, 42, 44, 47, 57]);
  expect(await linesWith("async")).toEqual([10, 14, 23, 24, 25, 26, 27, 30, 40, 41, 42, 43, 44, 47, 52, 57]);
});

test("a route that has no name of its own is given with its file", async () => {
  const root = temporaryProject({
    "users.js": `import express from "express"; import { list, count } from "./store.js";
      express.Router().get("/:id", () => list()).get("/count", () => count());`,
    "store.js": `import fs from "node:fs";
      export const list = async () => fs.readFileSync("a");
      export const count = async () => fs.readFileSync("a");`,
  });
  expect((await lint(root)).map(({ message }) => /which (.*?) reaches/.exec(message)?.[1])).toEqual([
    "the handler for `GET /:id` in users.js",
    "the handler for `GET /count`",
  ]);
});

describe("a package that keeps its data in a file", () => {
  const STORE = `const fs = require("fs");
module.exports = class { get(key) { return JSON.parse(fs.readFileSync("store.json", "utf8"))[key]; } };`;
  const user = (name: string, calls: number) =>
    [
      `import Store from "${name}"; import { app } from "./pages.js"; const store = new Store();`,
      ...Array.from({ length: calls }, (_, key) => `app.get("/${key}", (req, res) => res.json(store.get("${key}")));`),
    ].join("\n");
  const reportsOn = async (files: Record<string, string>) => {
    const packages = ["prefs", "drafts"].flatMap((name) => [
      [`node_modules/${name}/package.json`, '{ "version": "1.0.0" }'],
      [`node_modules/${name}/index.js`, STORE],
    ]);
    const root = temporaryProject({
      "package.json": '{ "type": "module" }',
      "pages.js": readFileSync(join(FIXTURES, "applications/minor-calls/pages.js"), "utf8"),
      ...Object.fromEntries(packages),
      ...files,
    });
    return (await lint(root)).map(({ file, line, messageId }) => `${file}:${line} ${messageId}`);
  };

  test("has one report when more than five calls use it, and each package its own", async () => {
    const files = { "a.js": user("prefs", 3), "b.js": user("prefs", 3), "c.js": user("drafts", 6) };
    expect(await reportsOn(files)).toEqual(["a.js:2 store", "c.js:2 store"]);
  });

  test("has a report at each of a few calls", async () => {
    expect(await reportsOn({ "a.js": user("prefs", 2) })).toEqual(["a.js:2 indirect", "a.js:3 indirect"]);
  });
});

describe("an application's races without evidence", () => {
  const root = join(FIXTURES, "applications/races");
  const marksWith = (options: object) =>
    actualMarks(root, { rules: { [UNLOCKED]: ["error", options], [BLOCKING]: "off" } });
  const speculative = readdirSync(root).flatMap((file) =>
    readFileSync(join(root, file), "utf8")
      .split("\n")
      .flatMap((text, index) => (text.endsWith("// speculative") ? [`${file}:${index + 1} unlocked`] : [])),
  );

  test("are reported with `speculative`", async () => {
    // The lock that cures the store's lost update cures its overlapping saves too.
    const kept = expectedMarks(root).filter((mark) => !mark.startsWith("store.js"));
    expect(await marksWith({ speculative: true })).toEqual([...kept, ...speculative].sort());
  });

  test.each([{ acrossProcesses: true }, { sharedFiles: ["votes.json"] }])("are reported with %o", async (options) => {
    expect(await marksWith(options)).toContain("updates.js:20 unlocked");
  });

  test("include no whole update that another can overwrite, and its message names that other", async () => {
    const reports = await lint(root, { rules: { [BLOCKING]: "off" } }, "updates.js");
    const reasonAt = (line: number) =>
      /across both, and (.*?)\. /.exec(reports.find((each) => each.line === line)!.message)![1];
    expect(reasonAt(8)).toBe("the handler for `POST /orders` can run twice at once");
    expect(reasonAt(14)).toBe("`writeFileAtomic()` on line 8 can overwrite it from an earlier read");
  });

  test("are reported once the server forks", async () => {
    const copy = temporaryProject(root);
    writeFiles(copy, { "main.js": 'import cluster from "node:cluster"; if (cluster.isPrimary) cluster.fork();' });
    expect(await actualMarks(copy)).toContain("updates.js:20 unlocked");
  });
});
