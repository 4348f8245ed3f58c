import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ESLint } from "eslint";
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import plugin from "../../rules/index.js";
import { CONFIG, describeResults, eslintCommand, linkPackages, places, run } from "../harness/command.js";
import { eslintFor, FIXTURES, REPOSITORY, temporaryProject, writeFiles } from "../harness/lint.js";
import { callerOf, QUICK, SLOW } from "../harness/samples.js";
import { STRESS } from "../harness/stress.js";

const BLOCKS = ["main.js:3 no-blocking-in-async"];

describe("the findings on all the cases, as one project, are the same", () => {
  const config = `import parser from "@typescript-eslint/parser";
    import interlock from "eslint-plugin-interlock";
    export default [
      { files: ["**/*.ts"], languageOptions: { parser } },
      interlock.configs.recommended,
      { settings: { interlock: { root: import.meta.dirname } } },
    ];`;
  const copy = () => {
    const root = linkPackages(temporaryProject(join(FIXTURES, "cases")), "@typescript-eslint/parser");
    writeFiles(root, { "eslint.config.mjs": config });
    return root;
  };
  let whole: string[];
  let files: string[];

  beforeAll(async () => {
    const root = copy();
    whole = describeResults(root, await eslintFor(root).lintFiles("."));
    files = [...new Set(whole.map((message) => message.split(":")[0]!))];
    expect(files.length).toBeGreaterThan(15);
  });

  test.for(STRESS ? ["2", "off"] : ["2"])("with --concurrency %s", async (threads) => {
    expect(await eslintCommand(copy(), [`--concurrency=${threads}`])).toEqual(whole);
  });

  test("one file at a time, in any order", async () => {
    const orders = fc.shuffledSubarray(files, { minLength: files.length });
    for (const order of fc.sample(orders, { seed: 1, numRuns: STRESS ? 3 : 1 })) {
      const root = copy();
      const results = [];
      for (const file of order) results.push(...(await eslintFor(root).lintFiles(file)));
      expect(describeResults(root, results)).toEqual(whole);
    }
  });
});

describe("--cache", () => {
  /** A rule that reports a new value in every run, so that a result from the cache can be told. */
  const WITNESS = `{
    plugins: { witness: { rules: { run: { create: (context) => ({
      Program: (node) => context.report({ node, message: String(Math.random()) }),
    }) } } } },
    rules: { "witness/run": "warn" },
  }`;
  const project = (files: Record<string, string>, more = "{}") =>
    linkPackages(
      temporaryProject({ "package.json": "{}", "eslint.config.mjs": CONFIG.replace("];", `, ${more}];`), ...files }),
    );

  test.for(STRESS ? ["off", "2"] : ["off"])(
    "is used until a different file is edited (threads: %s)",
    async (threads) => {
      const root = project({ "main.js": callerOf("./other.js"), "other.js": QUICK }, WITNESS);
      const lint = () => eslintCommand(root, ["--cache", `--concurrency=${threads}`]);
      const first = await lint();
      expect(await lint()).toEqual(first);
      writeFiles(root, { "other.js": SLOW });
      expect(places(await lint()).filter((place) => !place.includes("witness"))).toEqual(BLOCKS);
    },
  );

  test.for<[string, { main: string; other: string; specifier: string; cwd?: string; root?: string }]>([
    ["both are build output", { main: "dist/main.js", other: "dist/other.js", specifier: "./other.js" }],
    [
      "it is outside the root",
      { main: "app/main.js", other: "other.js", specifier: "../other.js", cwd: "app", root: "." },
    ],
    ["ESLint runs in another package", { main: "../main.js", other: "other.js", specifier: "./other.js", cwd: "app" }],
  ])("sees an edit to a different file when %s", async ([, { main, other, specifier, cwd = ".", root: setting }]) => {
    const settings = JSON.stringify({ settings: { interlock: { root: setting } } });
    const linted = main.startsWith("..") ? join(cwd, main) : main;
    const root = project({ "app/package.json": "{}", [linted]: callerOf(specifier), [other]: QUICK }, settings);
    const lint = () => eslintCommand(join(root, cwd), ["--cache", join(root, linted)]);
    expect(await lint()).toEqual([]);
    writeFiles(root, { [other]: SLOW });
    expect(await lint()).toHaveLength(1);
  });

  test.for([true, false])("is sound through the API, from another folder (root given: %s)", async (given) => {
    const root = temporaryProject({ "package.json": "{}", "main.js": callerOf("./other.js"), "other.js": QUICK });
    let linted = 0;
    const counter = {
      plugins: { count: { rules: { files: { create: () => (linted++, {}) } } } },
      rules: { "count/files": 1 as const },
    };
    const overrideConfig = [plugin.configs.recommended, counter, { settings: { interlock: given ? { root } : {} } }];
    const lint = async () => {
      const eslint = new ESLint({ cwd: root, cache: true, overrideConfigFile: true, overrideConfig });
      return places(describeResults(root, await eslint.lintFiles("main.js")));
    };
    expect([await lint(), await lint()]).toEqual([[], []]);
    expect(linted).toBe(given ? 1 : 2);
    writeFiles(root, { "other.js": SLOW });
    expect(await lint()).toEqual(BLOCKS);
  });

  test("leaves the settings as they are for other plugins that serialise them", () => {
    expect(JSON.stringify({ ...plugin.configs.recommended.settings, react: 19 })).toBe('{"react":19}');
  });
});

// Through ESLint's command alone, which is started four times.
test.runIf(STRESS)("its reports can be suppressed in bulk", async () => {
  const files = { "package.json": "{}", "eslint.config.mjs": CONFIG, "old.js": callerOf("./slow.js"), "slow.js": SLOW };
  const root = linkPackages(temporaryProject(files));
  const status = async (...args: string[]) =>
    (await run(root, process.execPath, join(REPOSITORY, "node_modules/eslint/bin/eslint.js"), ...args)).status;
  expect(await status("--suppress-rule", "interlock/no-blocking-in-async")).toBe(0);
  writeFiles(root, { "main.js": callerOf("./slow.js") });
  expect(places(await eslintCommand(root))).toEqual(BLOCKS);
  writeFiles(root, { "slow.js": QUICK });
  expect(await status()).toBe(2);
  expect(await status("--prune-suppressions")).toBe(0);
  expect(JSON.parse(readFileSync(join(root, "eslint-suppressions.json"), "utf8"))).toEqual({});
});
