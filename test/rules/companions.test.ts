import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import parser from "@typescript-eslint/parser";
import type { Linter } from "eslint";
import { describe, expect, test } from "vitest";
import plugin from "../../rules/index.js";
import { eslintFor, FIXTURES, lint, REPOSITORY, temporaryProject, writeFiles } from "../harness/lint.js";
import { actualMarks, expectedMarks, optionsOf, projectsIn } from "../harness/marks.js";

const COMPANIONS = ["no-starving-loop", "require-lock-release", "consistent-lock-order", "require-runtime-dependency"];
const companion = (name: string) => join(FIXTURES, "companions", name);

function applied(text: string, { fix }: Linter.LintSuggestion) {
  return text.slice(0, fix.range[0]) + fix.text + text.slice(fix.range[1]);
}

function commentsOf(text: string) {
  return parser.parse(text, { comment: true, range: true }).comments.map(({ value }) => value);
}

function countsOf(messages: Linter.LintMessage[]) {
  const counts: Record<string, number> = {};
  for (const { ruleId, message } of messages) counts[ruleId ?? message] = (counts[ruleId ?? message] ?? 0) + 1;
  return counts;
}

/** The text after each suggestion for the one finding in it. */
async function suggested(text: string, name = "main.mjs") {
  const [message, second] = await lint(temporaryProject({ [name]: text }));
  expect(second).toBeUndefined();
  return message.suggestions?.map((suggestion) => applied(text, suggestion)) ?? [];
}

test.each(Object.keys(plugin.configs))("the %s preset turns on all four", (preset) => {
  const { rules } = plugin.configs[preset as keyof typeof plugin.configs];
  for (const rule of COMPANIONS) expect(rules?.[`interlock/${rule}`]).toBe("error");
});

test.each(projectsIn("companions"))("$name gives exactly its marks", async ({ root }) => {
  expect(await actualMarks(root)).toEqual(expectedMarks(root));
});

describe.each([
  ["as written", (text: string) => text],
  ["with CRLF and tabs", (text: string) => text.replaceAll("  ", "\t").replaceAll("\n", "\r\n")],
])("every suggestion, %s,", (_, restyle) => {
  test.each([
    ["starving-loops", "waits.js", 20],
    ["starving-loops", "pump.ts", 3],
    ["lock-leaks", "leaks.js", 14],
    ["unawaited-writes", "writes.js", 5],
  ])("in %s/%s parses, keeps comments and removes its finding alone", async (project, file, atLeast) => {
    const root = temporaryProject(companion(project));
    const filePath = join(root, file);
    const text = restyle(readFileSync(filePath, "utf8"));
    const eslint = eslintFor(root, optionsOf(root));
    const [{ messages }] = await eslint.lintText(text, { filePath });
    const before = countsOf(messages);
    const offers = messages.flatMap(({ ruleId, suggestions = [] }) =>
      COMPANIONS.some((rule) => ruleId?.endsWith(rule)) ? suggestions.map((one) => [ruleId!, one] as const) : [],
    );
    expect(offers.length).toBeGreaterThanOrEqual(atLeast);
    for (const [rule, suggestion] of offers) {
      const fixed = applied(text, suggestion);
      const [after] = await eslint.lintText(fixed, { filePath });
      expect(countsOf(after.messages), fixed).toEqual({ ...before, [rule]: before[rule] - 1 });
      expect(commentsOf(fixed)).toEqual(commentsOf(text));
      expect(/(?<!\r)\n/.test(fixed)).toBe(/(?<!\r)\n/.test(text));
    }
  });
});

describe("suggested code, when run,", () => {
  function run(text: string) {
    const root = temporaryProject({ "main.mjs": text });
    mkdirSync(join(root, "node_modules"));
    symlinkSync(REPOSITORY, join(root, "node_modules/eslint-plugin-interlock"), "junction");
    const { stdout, stderr } = spawnSync(process.execPath, ["main.mjs"], { cwd: root, timeout: 60_000 });
    return `${stdout.toString()}${stderr.toString()}`.trim();
  }

  test("lets the timer that the loop waits for fire", async () => {
    const fixes = await suggested(`let ready = false;
setTimeout(() => (ready = true), 5);
async function wait() {
  while (!ready) {
    Math.sqrt(2);
    await null;
  }
}
await wait();
console.log("ready");`);
    expect(fixes.map(run)).toEqual(["ready", "ready"]);
  });

  test("frees the lock after an error, and gives the same result", async () => {
    const leaky = `import { lockFile, tryLockFile } from "eslint-plugin-interlock/locks";
async function parse(text) {
  const lock = await lockFile("data.json");
  const value = JSON.parse(\`[
\${text}]\`).length + \`
\`.length;
  await lock.release();
  return value;
}
console.log(await parse("1"));
await parse("{").catch(() => {});
console.log((await tryLockFile("data.json")) ? "free" : "held");
process.exit();`;
    expect(run(leaky)).toBe("2\nheld");
    expect((await suggested(leaky)).map(run)).toEqual(["2\nfree", "2\nfree"]);
  });

  test("finishes the write under the lock", async () => {
    const early = `import { withFileLock, writeFileAtomic } from "eslint-plugin-interlock/locks";
let written = false;
await withFileLock("data.json", () => {
  writeFileAtomic("data.json", "{}").then(() => (written = true));
});
console.log(written);`;
    expect((await suggested(early)).map(run)).toEqual(["true"]);
  });
});

test("the withFileLock suggestion keeps the options and the layout", async () => {
  const [wrapped] = await suggested(
    `const { lockFile } = require('eslint-plugin-interlock/locks')
exports.save = async (path, store) => {
    const lock = await lockFile(path, { timeout: 50 })
    await store(path) // slow

    await lock.release()
    console.log('saved')
}`,
    "main.cjs",
  );
  expect(wrapped).toBe(`const { lockFile, withFileLock } = require('eslint-plugin-interlock/locks')
exports.save = async (path, store) => {
    await withFileLock(path, async () => {
        await store(path) // slow
    }, { timeout: 50 })
    console.log('saved')
}`);
});

test("no wrapping is suggested that would hide a variable or hold the lock over later work", async () => {
  const start = `import { lockFile } from "eslint-plugin-interlock/locks";
export async function save(path, store) {
  const lock = await lockFile(path);
  const old = await store(path);`;
  expect(await suggested(`${start} await lock.release(); await store(old); }`)).toEqual([]);
  expect(await suggested(`${start} if (old) { await lock.release(); await store(); } }`)).toEqual([]);
});

test("a lock-order message shows both chains, and follows an edit to the other file", async () => {
  const root = temporaryProject(companion("lock-order"));
  const [{ message }] = await lint(root, {}, "accounts.js");
  expect(message).toContain(
    "`withAccounts()` (accounts.js:7) → `record()` (accounts.js:8) → `withFileLock()` (ledger.js:7)",
  );
  expect(message).toContain("`withFileLock()` (ledger.js:10) → `withAccounts()` (ledger.js:11)");
  const ledger = join(root, "ledger.js");
  writeFileSync(ledger, readFileSync(ledger, "utf8").replace("await withAccounts", "void withAccounts"));
  expect(await lint(root, {}, "accounts.js")).toEqual([]);
});

describe("require-runtime-dependency", () => {
  const name = "eslint-plugin-interlock";
  const project = (manifest: object, more: Record<string, string> = {}) =>
    temporaryProject({ "package.json": JSON.stringify(manifest), "app.mjs": `import "${name}/locks";`, ...more });
  const forDevelopment = { devDependencies: { [name]: "*" } };

  test.each([
    ["package-lock.json", `npm install --save-prod ${name}`],
    ["pnpm-lock.yaml", `pnpm add --save-prod ${name}`],
    ["yarn.lock", `yarn remove ${name} && yarn add ${name}`],
    ["bun.lock", `bun remove ${name} && bun add ${name}`],
  ])("beside %s names `%s`", async (lockfile, command) => {
    const [{ message }] = await lint(project(forDevelopment, { [lockfile]: "" }));
    expect(message).toContain(`Run \`${command}\`.`);
  });

  test.each(["dependencies", "optionalDependencies", "peerDependencies"])("is cured by %s", async (group) => {
    const root = project(forDevelopment);
    expect(await lint(root)).toHaveLength(1);
    writeFiles(root, { "package.json": JSON.stringify({ ...forDevelopment, [group]: { [name]: "*" } }) });
    expect(await lint(root)).toEqual([]);
  });

  test("is quiet about a manifest that is broken or does not list the package", async () => {
    expect(await lint(project({}))).toEqual([]);
    expect(await lint(project({}, { "package.json": '{ "devDependencies": ' }))).toEqual([]);
  });
});
