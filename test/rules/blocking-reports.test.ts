import ts from "typescript";
import { describe, expect, test } from "vitest";
import { Analysis, DEFAULT_BLOCKING } from "../../src/analysis/analysis.js";
import { Project } from "../../src/analysis/project/project.js";
import { FIXTURES, lint, temporaryProject, writeFiles } from "../harness/lint.js";

const RULE = "interlock/no-blocking-in-async";
const messagesOf = async (files: Record<string, string>) =>
  (await lint(temporaryProject(files))).map(({ message }) => message);

describe("a message", () => {
  test("gives the costliest chain that the arguments allow, and not the shortest", async () => {
    const messages = await messagesOf({
      "a.js": `import fs from "node:fs";
        const pause = () => Atomics.wait(cell, 0, 0);
        function lock(waits) { fs.mkdirSync("lock"); if (waits) pause(); }
        export const patient = async () => lock(true);
        export const hasty = async () => lock();`,
    });
    expect(messages).toEqual([
      expect.stringContaining("`patient`: lock → pause → Atomics.wait (a.js:2)"),
      expect.stringContaining("`hasty`: lock → fs.mkdirSync (a.js:3)"),
    ]);
  });

  test("names a handler whose arguments lead to the call, and `server` needs one", async () => {
    const files = (route: string) => ({
      "a.js": `import fs from "node:fs"; import express from "express";
        async function find(checkOnly) { if (checkOnly) return true; return fs.readFileSync("a"); }
        const fetchAll = async () => find(false);
        export const exportAll = async () => find(false);
        express().get("/has", () => find(true))${route};`,
    });
    expect(await messagesOf(files('.get("/all", () => fetchAll())'))).toEqual([expect.stringContaining("`GET /all`")]);
    expect(await messagesOf(files(""))).toEqual([expect.stringContaining("in async `find`. ")]);
    expect(await lint(temporaryProject(files("")), { preset: "server" })).toEqual([]);
  });

  test("does not advise promisifying `spawn`", async () => {
    const [message] = await messagesOf({
      "a.js": 'import { spawnSync } from "node:child_process"; export const list = async () => spawnSync("ls");',
    });
    expect(message).toContain("Use `spawn` from node:child_process and wait for its `close` event");
  });

  test("spells a compiled import as its source did", async () => {
    const source = `import fsExtra from "fs-extra"; import { execSync } from "child_process";
      export async function run() { fsExtra.copySync("a", "b"); execSync("ls"); }`;
    const { outputText } = ts.transpileModule(source, { compilerOptions: { module: ts.ModuleKind.CommonJS } });
    const messages = await messagesOf({ "a.cjs": outputText });
    expect(messages.map((message) => message.split(" ")[0])).toEqual(["`fsExtra.copySync()`", "`execSync()`"]);
  });

  test("counts the callers of a shared cause", async () => {
    const messages = await lint(`${FIXTURES}/one-shot/shared-cause`, {}, "settings.js");
    expect(messages.map(({ message }) => message)).toEqual([expect.stringContaining("for 7 calls in async code")]);
  });
});

test("explicit options report a script, and each caller of a shared cause", async () => {
  const rules = { [RULE]: ["error", { roots: "async", reportAt: "caller" }] as ["error", object] };
  expect(await lint(`${FIXTURES}/cases/ok-release-script-main`, { rules })).toMatchObject([{ line: 7 }]);
  const shared = await lint(`${FIXTURES}/one-shot/shared-cause`, { rules });
  expect([...new Set(shared.map(({ file, line }) => `${file}:${line}`))]).toHaveLength(7);
});

test("a change to the manifest alone shows at the next lint", async () => {
  const root = temporaryProject({
    "package.json": "{}",
    "run.mjs": 'import { execSync } from "node:child_process"; const main = async () => execSync("ls"); main();',
  });
  expect(await lint(root)).toHaveLength(1);
  writeFiles(root, { "package.json": '{ "scripts": { "list": "node run.mjs" } }' });
  expect(await lint(root)).toEqual([]);
});

test("the chains through a cycle do not depend on which file is asked about first", () => {
  const names = ["a", "b", "c", "d"];
  const own = { b: 'fs.readFileSync("b")', c: 'if (deep) execSync("c")', d: 'fs.readFileSync("d")' };
  const fileOf = (name: string, index: number) => {
    const [next, other] = [1, 2].map((step) => names[(index + step) % names.length]);
    return `import fs from "node:fs"; import { execSync } from "node:child_process";
      import { ${next} } from "./${next}.js"; import { ${other} } from "./${other}.js";
      export function ${name}(deep) { ${next}(deep); ${other}(false); ${own[name as keyof typeof own] ?? ""}; }
      export async function start() { ${name}(true); ${name}(false); }`;
  };
  const root = temporaryProject(Object.fromEntries(names.map((name, index) => [`${name}.js`, fileOf(name, index)])));
  const chainsFrom = (first: number) => {
    const analysis = Analysis.of(new Project(root).view().snapshot);
    const { modules } = analysis.graph;
    const blocking = analysis.blocking(DEFAULT_BLOCKING);
    blocking.findingsIn(modules[first]!);
    return modules
      .flatMap((module) => blocking.findingsIn(module))
      .map(({ chain, source }) => `${chain.map(({ to }) => to.ir.name).join("")} ${source.cost}`);
  };
  const expected = ["abc stall", "ab io", "bc stall", "b io", "c stall", "cd io", "dabc stall", "d io"];
  for (const first of names.keys()) expect(chainsFrom(first)).toEqual(expected);
});
