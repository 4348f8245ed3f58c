import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { transformSync } from "esbuild";
import ts from "typescript";
import { describe, expect, test } from "vitest";
import { memo } from "../../src/analysis/maps.js";
import { lint, temporaryProject } from "../harness/lint.js";
import { projectsIn } from "../harness/marks.js";
import { STRESS } from "../harness/stress.js";

const require = createRequire(import.meta.url);

const tsc = (target: ts.ScriptTarget) => (code: string, fileName: string) =>
  ts.transpileModule(code, {
    fileName,
    compilerOptions: {
      target,
      module: ts.ModuleKind.CommonJS,
      experimentalDecorators: true,
      emitDecoratorMetadata: true,
    },
  }).outputText;

// esbuild drops every comment but a licence's, and with them the tags.
const esbuild = (target: string) => (code: string) =>
  transformSync(code.replaceAll("/** @", "/*! @"), {
    loader: "ts",
    format: "cjs",
    platform: "node",
    target,
    tsconfigRaw: { compilerOptions: { experimentalDecorators: true } },
  }).code;

const babel = (node: string) => (code: string, filename: string) =>
  require("@babel/core").transformSync(code, {
    filename,
    configFile: false,
    presets: [[require("@babel/preset-env"), { targets: { node } }], require("@babel/preset-typescript")],
  }).code;

const COMPILERS = {
  "tsc for ES2022": tsc(ts.ScriptTarget.ES2022),
  "tsc for ES2015": tsc(ts.ScriptTarget.ES2015),
  "esbuild for ES2022": esbuild("es2022"),
  "esbuild for ES2016": esbuild("es2016"),
  "Babel for Node 20": babel("20"),
  "Babel for Node 6": babel("6"),
};

const sourcesOf = (root: string) =>
  readdirSync(root, { recursive: true, encoding: "utf8" })
    .filter((file) => /\.c?[jt]s$/.test(file))
    .map((file) => ({ file, code: readFileSync(join(root, file), "utf8") }));

// CommonJS has no top-level await, and Babel needs a plug-in for decorators. A case with a manifest is built by its
// framework.
const cases = projectsIn("cases").filter(
  ({ root }) =>
    !existsSync(join(root, "package.json")) && !sourcesOf(root).some(({ code }) => /^(await|for|@)/m.test(code)),
);

async function findings(root: string) {
  const messages = await lint(root);
  return messages.map(({ file, ruleId, message }) => `${file.replace(/\.\w+$/, "")} ${ruleId ?? message}`).sort();
}

const ofSource = new Map<string, Promise<string[]>>();

// Outside stress, each case goes through two of the compilers.
const turns = Object.entries(COMPILERS).map(
  ([name, compile], turn) => [name, compile, cases.filter((_, index) => STRESS || index % 3 === turn % 3)] as const,
);

describe.each(turns)("what %s emits", (_, compile, own) => {
  test.each(own)("gives the findings of the source of $name", async ({ root }) => {
    const output = sourcesOf(root).map(({ file, code }) =>
      file.endsWith(".cjs")
        ? [file, code]
        : [file.replace(/\.ts$/, ".js"), compile(code.replaceAll('.ts"', '.js"'), file)],
    );
    expect(await findings(temporaryProject(Object.fromEntries(output)))).toEqual(
      await memo(ofSource, root, () => findings(root)),
    );
  });
});
