import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import ts from "typescript";
import { afterAll, expect, test } from "vitest";
import { FIXTURES, lint, removeTemporaryProjects, REPOSITORY, writeFiles } from "../harness/lint.js";
import { STRESS } from "../harness/stress.js";
import { fix, installedProject } from "./checks.js";
import { typeChecker } from "./types.js";

afterAll(removeTemporaryProjects);

const node = (cwd: string, ...args: string[]) => promisify(execFile)(process.execPath, args, { cwd });
const KEYS = [..."abcdefghij"];

async function fixed(name: string, files: Record<string, string>) {
  const root = installedProject(join(FIXTURES, "fixes/racy", name));
  expect(await fix(root)).not.toEqual([]);
  writeFiles(root, { "keys.json": "[]", "package.json": "{}", ...files });
  return root;
}

const keptIn = (root: string) => JSON.parse(readFileSync(join(root, "keys.json"), "utf8")) as string[];

test("fixed code runs under Jest", async () => {
  const spec = `test("adds", () => Promise.all(${JSON.stringify(KEYS)}.map(require("./index.cjs").add)));`;
  const root = await fixed("commonjs-helpers", { "add.test.js": spec });
  await node(root, join(REPOSITORY, "node_modules/jest/bin/jest.js"), "--runInBand", "--no-watchman", "--transform={}");
  expect(keptIn(root)).toEqual(KEYS);
});

test.each([
  { name: "then-chain", format: "cjs", entry: "index.cjs", outfile: "bundle.cjs" },
  { name: "early-returns", format: "esm", entry: "index.ts", outfile: "bundle.mjs" },
] as const)("fixed code runs when esbuild bundles it as $format", async ({ name, format, entry, outfile }) => {
  const main = `import { add } from "./${entry}";\nvoid Promise.all(${JSON.stringify(KEYS)}.map(add));`;
  const root = await fixed(name, { "main.js": main });
  await build({
    absWorkingDir: root,
    entryPoints: ["main.js"],
    bundle: true,
    platform: "node",
    format,
    outfile,
    logLevel: "error",
  });
  expect(readFileSync(join(root, outfile), "utf8")).not.toMatch(/(from |require\()"eslint-plugin-interlock/);
  await node(root, outfile);
  expect(keptIn(root)).toEqual(KEYS);
});

const TYPED = `import { readFileSync, writeFileSync } from "node:fs";

export async function bump(): Promise<number> {
  const count = Number(readFileSync("count.txt", "utf8"));
  writeFileSync("count.txt", String(count + 1));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
  return count;
}
`;

const { ModuleKind, ModuleResolutionKind } = ts;

test.each([
  ["node10", "commonjs", { module: ModuleKind.CommonJS, moduleResolution: ModuleResolutionKind.Node10 }],
  ["nodenext", "commonjs", { module: ModuleKind.NodeNext, moduleResolution: ModuleResolutionKind.NodeNext }],
  ["nodenext", "module", { module: ModuleKind.NodeNext, moduleResolution: ModuleResolutionKind.NodeNext }],
  ["bundler", "module", { module: ModuleKind.ESNext, moduleResolution: ModuleResolutionKind.Bundler }],
])("fixed code type-checks with %s in a %s package", async (_, type, options) => {
  const root = installedProject({ "package.json": JSON.stringify({ type }), "index.ts": TYPED });
  const [result] = await fix(root);
  expect(result?.output).toMatch(/interlock\/locks/);
  expect(result?.output).toMatch(/interlock\/scheduler/);
  const path = join(root, "index.ts");
  expect(typeChecker([path], options)(path)).toEqual([]);
});

test("--fix leaves the demo's server with no finding", async () => {
  const root = installedProject(join(FIXTURES, "demo/shop"));
  expect(await fix(root)).not.toEqual([]);
  expect(await lint(root)).toEqual([]);
});

test.runIf(STRESS)("the demo loses orders before --fix and none after", async () => {
  const { stdout } = await node(REPOSITORY, "fixtures/demo/demo.js");
  expect(stdout).toMatch(/Lost update[^]*blocks the event loop[^]*: [1-9]\d* lost[^]*No findings[^]*: 0 lost/);
});
