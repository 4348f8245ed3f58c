import { join } from "node:path";
import { expect, test } from "vitest";
import plugin from "../../rules/index.js";
import { linkPackages, run } from "../harness/command.js";
import { FIXTURES, lint, REPOSITORY, temporaryProject, writeFiles } from "../harness/lint.js";
import { callerOf, SLOW } from "../harness/samples.js";

interface Report {
  diagnostics: { filename: string; message: string; labels: { span: { line: number } }[] }[];
}

async function oxlint(root: string) {
  const config = {
    jsPlugins: ["eslint-plugin-interlock"],
    categories: { correctness: "off" },
    rules: plugin.configs.recommended.rules,
    settings: { interlock: { root } },
  };
  writeFiles(linkPackages(root), { ".oxlintrc.json": JSON.stringify(config), ".gitignore": "node_modules" });
  const { stdout, stderr } = await run(
    root,
    process.execPath,
    join(REPOSITORY, "node_modules/oxlint/bin/oxlint"),
    "--format=json",
  );
  expect(stdout + stderr).toMatch(/^\{/);
  const { diagnostics } = JSON.parse(stdout) as Report;
  return diagnostics.map(({ filename, labels, message }) => `${filename}:${labels[0]?.span.line} ${message}`).sort();
}

test("oxlint reports what ESLint does on all the cases", async () => {
  const root = temporaryProject(join(FIXTURES, "cases"));
  const expected = (await lint(root)).map(({ file, line, message }) => `${file}:${line} ${message}`).sort();
  expect(expected.length).toBeGreaterThan(20);
  expect(await oxlint(root)).toEqual(expected);
});

test("oxlint's script blocks, and a file with a BOM, are checked", async () => {
  const caller = callerOf("./slow.js");
  const component = `<p>é</p>\n<script>\n${caller}</script>\n`;
  const root = temporaryProject({
    "slow.js": SLOW,
    "a.vue": component,
    "b.svelte": component,
    "c.js": `\uFEFF${caller}`,
  });
  expect((await oxlint(root)).map((found) => found.split(" blocks")[0])).toEqual([
    "a.vue:5 `load()`",
    "b.svelte:5 `load()`",
    "c.js:3 `load()`",
  ]);
});
