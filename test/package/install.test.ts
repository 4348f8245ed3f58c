// The package as users get it. These tests install from the npm registry.
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import ts from "typescript";
import { beforeAll, describe, expect, test } from "vitest";
import { eslintCommand, places, succeed } from "../harness/command.js";
import { REPOSITORY, temporaryProject, writeFiles } from "../harness/lint.js";
import { callerOf, RACY, SLOW } from "../harness/samples.js";
import { STRESS } from "../harness/stress.js";

const manifest = JSON.parse(readFileSync(join(REPOSITORY, "package.json"), "utf8")) as { files: string[] };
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
  const folder = copyOf(...manifest.files.filter((part) => !part.startsWith("!")));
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

const APPLICATION = {
  "package.json": '{ "type": "module" }',
  "src/main.ts": callerOf("./slow.js"),
  "src/slow.ts": SLOW,
  "src/racy.js": RACY,
  ...CONFIGS,
};

function link(root: string, name: string, installed: string) {
  const path = join(root, "node_modules", name);
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(installed, path, "junction");
}

const tools = temporaryProject(APPLICATION);
/** The newest 9 differs little from both its neighbours here, the oldest 9 and the newest 10. */
const VERSIONS = STRESS ? ["9", "10"] : ["10"];
let inProduction: { installed: string[]; printed: string };

// One folder is a production install first, and then gets the tools.
beforeAll(async () => {
  await npmInstall(tools, "--omit=dev", await tarball());
  const script = `await import("eslint-plugin-interlock");
    const { withFileLock } = await import("eslint-plugin-interlock/locks");
    console.log(await withFileLock("data", () => "locked"));`;
  inProduction = {
    installed: ["eslint", "typescript", "@typescript-eslint/parser"].filter((name) =>
      existsSync(join(tools, "node_modules", name)),
    ),
    printed: await succeed(tools, process.execPath, "--input-type=module", "--eval", script),
  };
  const eslints = VERSIONS.map((version) => `eslint-${version}@npm:eslint@${version}`);
  await npmInstall(tools, "eslint@9.15.0", ...eslints, "jiti@2");
  for (const name of ["typescript", "@typescript-eslint/parser"]) {
    link(tools, name, join(REPOSITORY, "node_modules", name));
  }
}, 900_000);

describe.for(VERSIONS)("on ESLint %s", (version) => {
  // A folder of its own for this ESLint and a copy of the plugin, whose types then refer to it.
  const root = join(tools, `on-${version}`);

  beforeAll(() => {
    const plugin = "node_modules/eslint-plugin-interlock";
    writeFiles(root, APPLICATION);
    cpSync(join(tools, plugin), join(root, plugin), { recursive: true });
    link(root, "eslint", join(tools, `node_modules/eslint-${version}`));
  });

  test.for(Object.keys(CONFIGS))("%s gives both kinds of finding", async (config) => {
    expect(places(await eslintCommand(root, ["--config", config, "src"], root))).toEqual(BOTH_KINDS);
  });

  test("eslint.config.ts and the plugin's declarations type-check", () => {
    const options = { strict: true, lib: ["lib.es2023.d.ts"], module: ts.ModuleKind.NodeNext, types: [] };
    const program = ts.createProgram([join(root, "eslint.config.ts")], options);
    // Checking the declarations of ESLint, its parser and TypeScript as well is far slower.
    const ours = program.getSourceFiles().filter(({ fileName }) => fileName.startsWith(root));
    expect(ours.length).toBeGreaterThan(1);
    expect(ours.flatMap((file) => program.getSemanticDiagnostics(file)).map((one) => one.messageText)).toEqual([]);
  });
});

test("a production install brings neither ESLint nor TypeScript", () => {
  expect(inProduction).toEqual({ installed: [], printed: "locked\n" });
});

test("the oldest ESLint installs beside it, and its --cache sees an edit to another file", async () => {
  const config = `import interlock from "eslint-plugin-interlock";\nexport default [interlock.configs.recommended];`;
  writeFiles(tools, {
    "eslint.config.mjs": config,
    "src/main.js": callerOf("./slow.js"),
    "src/slow.ts": "export const load = () => 1;",
  });
  const flags = ["--cache", "--config", "eslint.config.mjs", "src"];
  const lint = async () => places(await eslintCommand(tools, flags, tools));
  expect(await lint()).toEqual(["src/racy.js:4 no-unlocked-write"]);
  writeFiles(tools, { "src/slow.ts": SLOW });
  expect(await lint()).toEqual(["src/main.js:3 no-blocking-in-async", "src/racy.js:4 no-unlocked-write"]);
});

// npm installs every development dependency once more for this, and compiles the source.
test.runIf(STRESS)(
  "an install from a git URL builds itself",
  async () => {
    const root = temporaryProject(APPLICATION);
    await npmInstall(root, await gitUrl(), "eslint@10");
    link(root, "@typescript-eslint/parser", join(REPOSITORY, "node_modules/@typescript-eslint/parser"));
    expect(places(await eslintCommand(root, ["--config", "eslint.config.mjs", "src"], root))).toEqual(BOTH_KINDS);
  },
  900_000,
);
