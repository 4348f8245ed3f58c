import { join } from "node:path";
import { ESLint } from "eslint";
import { describe, expect, test } from "vitest";
import type { Report } from "../../src/cli/report/report.js";
import { describeResults, linkPackages } from "../harness/command.js";
import { FIXTURES, temporaryProject, writeFiles } from "../harness/lint.js";
import { callerOf, RACY, SLOW } from "../harness/samples.js";
import { interlock, interlockAsEslint } from "./shop.js";

function project(files: string | Record<string, string>, ...configs: object[]) {
  const root = linkPackages(temporaryProject(files), "eslint", "@typescript-eslint/parser");
  const config = `import parser from "@typescript-eslint/parser";
    import interlock from "eslint-plugin-interlock";
    export default [
      { files: ["**/*.{ts,tsx,mts,cts,jsx}"], languageOptions: { parser } },
      { linterOptions: { reportUnusedDisableDirectives: "off" } },
      interlock.configs.recommended,
      ...${JSON.stringify(configs)},
    ];`;
  writeFiles(root, { "eslint.config.mjs": config, "package.json": "{}" });
  return root;
}

/** The findings, after a check that ESLint gives the same: rule, range and severity. */
async function agreed(root: string) {
  const results = await new ESLint({ cwd: root }).lintFiles(".");
  const { status, stdout, stderr } = await interlockAsEslint(root, "--format", "json");
  expect(stderr).toBe("");
  const { reports } = JSON.parse(stdout) as Report;
  const theirs = results.map((result) => ({
    ...result,
    messages: result.messages
      .filter(({ ruleId }) => ruleId)
      .map((one) => ({
        ...one,
        message: `${one.endLine}:${one.endColumn} ${one.severity === 2 ? "error" : "warning"}`,
      })),
  }));
  const ours = reports.map(
    (one) => `${one.file}:${one.line}:${one.column} interlock/${one.rule} ${one.endLine}:${one.endColumn} ${one.level}`,
  );
  expect(ours.sort()).toEqual(describeResults(root, theirs));
  expect(status).toBe(reports.some(({ level }) => level === "error") ? 1 : 0);
  return reports.map(
    ({ file, line, rule, level }) => `${file}:${line} ${rule}${level === "error" ? "" : " (warning)"}`,
  );
}

const CALLER = callerOf("./slow.js");
const blocking = (...entry: unknown[]) => ({ "interlock/no-blocking-in-async": entry });

test("options, settings, ignores, severities and comments all count as they do for ESLint", async () => {
  const root = project(
    {
      "slow.js": SLOW,
      "plain.js": CALLER,
      "ignored.js": CALLER,
      "off.js": CALLER,
      "warned.js": CALLER,
      "allowed.js": CALLER,
      "dear.js": CALLER,
      "line.js": CALLER.replace("load();", "load(); // eslint-disable-line interlock/no-blocking-in-async -- tiny"),
      "other-rule.js": CALLER.replace("load();", "load(); // eslint-disable-line no-undef"),
      "block.ts": `/* eslint-disable */\n${CALLER}/* eslint-enable */\nexport const again = async (): Promise<string> => load();`,
      "inline.js": `/* eslint interlock/no-blocking-in-async: ["error", { roots: "handlers" }] */\n${CALLER}`,
      "inline-warn.js": `/* eslint interlock/no-blocking-in-async: warn */\n${CALLER}`,
      "locked-down.js": `/* eslint-disable */\n${CALLER}`,
      "string.js": `export const text = "/* eslint-disable */";\n${CALLER}`,
      "vendor/slow.js": SLOW,
      "vendored.js": callerOf("./vendor/slow.js"),
      "racy.js": RACY,
      "private.js": RACY.replaceAll("count.txt", "mine.tmp"),
      "at-source.js": `${SLOW}export const handle = async () => load();`,
      "registered.js": 'import { serve } from "rpc";\nimport { load } from "./slow.js";\nserve(() => load());',
    },
    { ignores: ["ignored.js"] },
    { rules: blocking("error", { reportAt: "caller" }) },
    {
      settings: { interlock: { ignore: ["vendor"] } },
      rules: { "interlock/no-unlocked-write": [2, { privateFiles: ["*.tmp"] }] },
    },
    { files: ["off.js"], rules: blocking("off") },
    { files: ["warned.js"], rules: blocking("warn") },
    { files: ["allowed.js"], rules: blocking("error", { allow: [{ module: "fs", name: "readFileSync" }] }) },
    { files: ["dear.js"], rules: blocking("error", { minCost: "stall" }) },
    { files: ["at-source.js"], rules: blocking("error", { reportAt: "source" }) },
    {
      files: ["registered.js"],
      rules: blocking("error", { handlers: [{ module: "rpc", name: "serve" }], reportAt: "caller" }),
    },
    { files: ["locked-down.js"], linterOptions: { noInlineConfig: true } },
  );
  expect(await agreed(root)).toEqual([
    "at-source.js:3 no-blocking-in-async",
    "block.ts:7 no-blocking-in-async",
    "inline-warn.js:4 no-blocking-in-async (warning)",
    "locked-down.js:4 no-blocking-in-async",
    "other-rule.js:3 no-blocking-in-async",
    "plain.js:3 no-blocking-in-async",
    "racy.js:4 no-unlocked-write",
    "registered.js:3 no-blocking-in-async",
    "string.js:4 no-blocking-in-async",
    "warned.js:3 no-blocking-in-async (warning)",
  ]);
  const why = await interlockAsEslint(root, "why", "line.js:3");
  expect(why).toMatchObject({ status: 0, stdout: expect.stringContaining("a comment, turns the rule off here") });
});

test.for([
  ["cases", ["no-blocking-in-async", "no-unlocked-write"]],
  ["companions", ["no-starving-loop", "require-lock-release", "consistent-lock-order", "require-runtime-dependency"]],
] as const)("all of fixtures/%s gives the same findings", async ([group, rules]) => {
  const found = await agreed(project(join(FIXTURES, group)));
  expect(found.map((one) => one.split(" ")[1])).toEqual(expect.arrayContaining([...rules]));
});

test("a call that many share is reported once, and a comment there silences it", async () => {
  const callers = Object.fromEntries(Array.from({ length: 7 }, (_, index) => [`c${index}.js`, CALLER]));
  const root = project({ ...callers, "slow.js": SLOW });
  expect(await agreed(root)).toEqual(["slow.js:3 no-blocking-in-async"]);
  expect(interlock(root, "why", "c0.js:3").status).toBe(1);
  writeFiles(root, { "slow.js": `/* eslint-disable */${SLOW}` });
  expect(await agreed(root)).toEqual([]);
});

test("the baseline in the settings is written and checked, and a flag outranks an option", async () => {
  const root = project({ "old.js": CALLER, "slow.js": SLOW }, { settings: { interlock: { baseline: "known.json" } } });
  expect((await interlockAsEslint(root, "--update-baseline")).stdout).toContain("known.json records 1 cause");
  expect(await agreed(root)).toEqual([]);
  writeFiles(root, { "new.js": CALLER });
  expect(await agreed(root)).toEqual(["new.js:3 no-blocking-in-async"]);
  expect((await interlockAsEslint(root, "--min-cost", "stall")).status).toBe(0);
});

describe("code that was not checked", () => {
  const files = {
    "main.js": callerOf("./broken.js"),
    "broken.js": "export function load( {",
    "huge.js": `export const text = "${"x".repeat(2 ** 20)}";`,
    "hushed.js": `/* eslint-disable */${callerOf("./broken.js")}`,
  };
  const ignores = ["broken.js"];

  test("is told of at the same places, by the same rule", async () => {
    const root = project(files, { ignores }, { rules: blocking("warn", { roots: "handlers" }) });
    expect(await agreed(root)).toEqual(["main.js:3 no-blocking-in-async (warning)"]);
    expect(await agreed(project(files, { ignores }, { rules: blocking("off") }))).toEqual([
      "main.js:3 no-unlocked-write",
    ]);
  });

  test("never fails the bare command, and fails both if their baseline lacks it", async () => {
    const root = project(files, { ignores }, { settings: { interlock: { baseline: "known.json" } } });
    const check = (...more: string[]) => interlock(root, "--baseline", "known.json", ...more);
    expect(interlock(root)).toMatchObject({ status: 0, stdout: expect.stringContaining("! main.js:3  broken.js was") });
    check("--update-baseline");
    expect([await agreed(root), check().status]).toEqual([[], 0]);
    writeFiles(root, { "new.js": callerOf("./broken.js") });
    expect([await agreed(root), check().status]).toEqual([["new.js:3 no-blocking-in-async"], 1]);
  });
});

test.for<[string, () => string]>([
  ["needs ESLint, which is not installed", () => temporaryProject({ "a.js": "" })],
  ["Could not find config file", () => linkPackages(temporaryProject({ "a.js": "" }), "eslint")],
  ["turns on no rule", () => linkPackages(temporaryProject({ "eslint.config.mjs": "export default [{}];" }), "eslint")],
  ["settings.interlock.baseline must be", () => project({}, { settings: { interlock: { baseline: 1 } } })],
  ["mistyped", () => project({}, { rules: blocking("error", { mistyped: true }) })],
])("a set-up that cannot be used is misuse: %s", async ([cause, make]) => {
  const { status, stderr } = await interlockAsEslint(make());
  expect([status, stderr]).toEqual([2, expect.stringMatching(/^interlock: .*\n$/)]);
  expect(stderr).toContain(cause);
});
