// Code inside other kinds of file.
import markdown from "@eslint/markdown";
import parser from "@typescript-eslint/parser";
import { ESLint, type Linter } from "eslint";
import * as svelte from "svelte-eslint-parser";
import { describe, expect, test } from "vitest";
import * as vue from "vue-eslint-parser";
import plugin from "../../rules/index.js";
import { describeResults, places } from "../harness/command.js";
import { temporaryProject } from "../harness/lint.js";
import { callerOf, RACY, SLOW } from "../harness/samples.js";

function project(files: Record<string, string>, ...configs: Linter.Config[]) {
  const root = temporaryProject({ "package.json": "{}", "slow.js": SLOW, ...files });
  const eslint = new ESLint({
    cwd: root,
    overrideConfigFile: true,
    overrideConfig: [...configs, plugin.configs.recommended],
  });
  return {
    lint: async (pattern: string) => describeResults(root, await eslint.lintFiles(pattern)),
    type: async (filePath: string, text: string) => describeResults(root, await eslint.lintText(text, { filePath })),
  };
}

describe.for([
  {
    name: "App.vue",
    languageParser: vue,
    markup: "<template><p>größe 😀 it's {{ 1 < 2 }}</p></template>",
    second: "<script setup",
  },
  { name: "App.svelte", languageParser: svelte, markup: "<p>größe 😀 it's {1 < 2}</p>", second: "<script module" },
])("$name", ({ name, languageParser, markup, second }) => {
  const config = { files: [name], languageOptions: { parser: languageParser, parserOptions: { parser } } };
  const component = [
    `${markup}<!-- <script>(</script> -->`,
    `<script lang="ts">\n${RACY}</script>`,
    `${second} lang="ts">\n${callerOf("./slow.js").replace("export ", "").replace("handle()", "handle(id: number)")}</script>`,
  ].join("\n");

  test("both script blocks are checked, saved or not, with either line ending", async () => {
    const { lint, type } = project({ [name]: component }, config);
    const found = await lint(name);
    expect(found).toEqual([expect.stringMatching(/:12:10 .* blocks/), expect.stringMatching(/:6:9 .* on line 5/)]);
    expect(await type(name, component.replaceAll("\n", "\r\n"))).toEqual(found);
    expect(places(await type(name, `\n${component}`))).toEqual([
      `${name}:13 no-blocking-in-async`,
      `${name}:7 no-unlocked-write`,
    ]);
  });

  test("a call into it is followed", async () => {
    const { lint } = project(
      { [name]: `${markup}\n<script>\n${SLOW}</script>`, "main.js": callerOf(`./${name}`) },
      config,
    );
    expect(await lint("main.js")).toEqual([expect.stringContaining(`(${name}:5)`)]);
  });

  test("one with no script is clean", async () => {
    expect(await project({ [name]: markup }, config).lint(name)).toEqual([]);
  });
});

describe("Markdown", () => {
  const fenced = (code: string) => `Text.\n\n\`\`\`js\n${code}\`\`\`\n\n`;
  const files = { "docs/guide.md": fenced(callerOf("../slow.js")) + fenced("load();\n") + fenced(RACY) };

  test("each code block is checked by itself, with what it imports", async () => {
    const { lint } = project(files, { files: ["**/*.md"], plugins: { markdown }, processor: "markdown/markdown" });
    expect(places(await lint("docs"))).toEqual([
      "docs/guide.md:22 no-unlocked-write",
      "docs/guide.md:6 no-blocking-in-async",
    ]);
  });

  test("a preset does no harm where Markdown itself is the language", async () => {
    const { lint } = project(files, { files: ["**/*.md"], plugins: { markdown }, language: "markdown/commonmark" });
    expect(await lint("docs")).toEqual([]);
  });
});
