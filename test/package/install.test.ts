// The package as users get it. These tests install from the npm registry.
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { eslintCommand, places, succeed } from "../harness/command.js";
import { removeTemporaryProjects, REPOSITORY, temporaryProject, writeFiles } from "../harness/lint.js";
import { callerOf, RACY, SLOW } from "../harness/samples.js";

const manifest = JSON.parse(readFileSync(join(REPOSITORY, "package.json"), "utf8")) as {
  files: string[];
  devDependencies: Record<string, string>;
};
const TYPED_TOOLS = ["typescript", "@typescript-eslint/parser", "@types/node"].map(
  (name) => `${name}@${manifest.devDependencies[name]}`,
);
const ENTRIES = `{ files: ["**/*.ts"], languageOptions: { parser } }, interlock.configs.recommended`;
const IMPORTS = `import * as parser from "@typescript-eslint/parser";\nimport interlock from "eslint-plugin-interlock";`;
const CONFIGS = {
  "eslint.config.mjs": `${IMPORTS}\nexport default [${ENTRIES}];`,
  "eslint.config.cjs": `const parser = require("@typescript-eslint/parser");
    const interlock = require("eslint-plugin-interlock");
    module.exports = [${ENTRIES}];`,
  "eslint.config.ts": `${IMPORTS}
    import { defineConfig } from "eslint/config";
    export default defineConfig(${ENTRIES}, { plugins: { interlock }, extends: ["interlock/recommended"] });
    // @ts-expect-error The types are real.
    export const wrong: number = interlock.configs.recommended;`,
};
const BOTH_KINDS = ["src/main.ts:3 no-blocking-in-async", "src/racy.js:4 no-unlocked-write"];

afterAll(removeTemporaryProjects);

function npmInstall(root: string, ...args: string[]) {
  return succeed(root, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...args);
}

function copyOf(...parts: string[]) {
  const folder = temporaryProject({});
  for (const part of parts) cpSync(join(REPOSITORY, part), join(folder, part), { recursive: true });
  return folder;
}

/** Packs a copy that has no scripts, since `prepare` would rebuild `dist` under the other tests. */
async function tarball() {
  const folder = copyOf(...manifest.files);
  writeFiles(folder, { "package.json": JSON.stringify({ ...manifest, scripts: {} }) });
  return join(folder, (await succeed(folder, "npm", "pack", "--silent")).trim());
}

/** A repository of the sources alone, which npm has to build. */
async function gitUrl() {
  const folder = copyOf("package.json", "package-lock.json", ".gitignore", "tsconfig.json", "rules", "src", "scripts");
  await succeed(folder, "git", "init", "--quiet");
  await succeed(folder, "git", "add", ".");
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  await succeed(folder, "git", ...identity, "commit", "--quiet", "--message=Sources");
  return `git+${pathToFileURL(folder).href}`;
}

function application() {
  const sources = { "src/main.ts": callerOf("./slow.js"), "src/slow.ts": SLOW, "src/racy.js": RACY };
  return temporaryProject({ "package.json": '{ "type": "module" }', ...sources, ...CONFIGS });
}

describe.concurrent.for([
  { from: "a tarball", source: tarball, eslint: "9" },
  { from: "a git URL", source: gitUrl, eslint: "10" },
])("installed from $from, on ESLint $eslint", ({ source, eslint }) => {
  const root = application();

  beforeAll(async () => {
    await npmInstall(root, await source(), `eslint@${eslint}`, "jiti@2", ...TYPED_TOOLS);
  }, 900_000);

  test.for(Object.keys(CONFIGS))("%s gives both kinds of finding", async (config) => {
    expect(places(await eslintCommand(root, ["--config", config, "src"], root))).toEqual(BOTH_KINDS);
  });

  test("eslint.config.ts type-checks", async () => {
    const flags = ["--noEmit", "--strict", "--module", "nodenext", "--types", "node", "eslint.config.ts"];
    expect(await succeed(root, process.execPath, "node_modules/typescript/bin/tsc", ...flags)).toBe("");
  });
});

test("a production install brings neither ESLint nor TypeScript, and the oldest ESLint can then be added", async () => {
  const root = application();
  await npmInstall(root, "--omit=dev", await tarball());
  const installed = ["eslint", "typescript", "@typescript-eslint"].filter((name) =>
    existsSync(join(root, "node_modules", name)),
  );
  expect(installed).toEqual([]);
  const script = `await import("eslint-plugin-interlock");
    const { withFileLock } = await import("eslint-plugin-interlock/locks");
    console.log(await withFileLock("data", () => "locked"));`;
  expect(await succeed(root, process.execPath, "--input-type=module", "--eval", script)).toBe("locked\n");

  await npmInstall(root, "eslint@9.15.0");
  const config = `import interlock from "eslint-plugin-interlock";\nexport default [interlock.configs.recommended];`;
  writeFiles(root, {
    "eslint.config.mjs": config,
    "src/main.js": callerOf("./slow.js"),
    "src/slow.ts": "export const load = () => 1;",
  });
  const lint = async () => places(await eslintCommand(root, ["--cache", "src"], root));
  expect(await lint()).toEqual(["src/racy.js:4 no-unlocked-write"]);
  writeFiles(root, { "src/slow.ts": SLOW });
  expect(await lint()).toEqual(["src/main.js:3 no-blocking-in-async", "src/racy.js:4 no-unlocked-write"]);
}, 600_000);
