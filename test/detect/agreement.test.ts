import { cp, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ESLint } from "eslint";
import { afterAll, beforeAll, expect, it } from "vitest";
import plugin from "../../rules/index.js";
import { runNode } from "../scheduler/run-node.js";

let root: string;

// A copy, because the rule excuses whatever lies in a test folder.
beforeAll(async () => {
  root = await realpath(await mkdtemp(join(tmpdir(), "interlock-agreement-")));
  await cp(join(import.meta.dirname, "programs"), root, { recursive: true });
  await writeFile(join(root, "package.json"), "{}");
});
afterAll(() => rm(root, { recursive: true }));

async function linesByRule(file: string) {
  const eslint = new ESLint({
    cwd: root,
    overrideConfigFile: true,
    overrideConfig: {
      plugins: { interlock: plugin },
      settings: { interlock: { root } },
      rules: { "interlock/no-blocking-in-async": ["error", { reportAt: "source" }] },
    },
  });
  const results = await eslint.lintFiles(file);
  return results.flatMap(({ messages }) => messages.map(({ line }) => line));
}

async function linesByDetector(file: string) {
  const script = `
    import { detectBlocking } from "eslint-plugin-interlock/detect";
    const { main } = await import(${JSON.stringify(pathToFileURL(file))});
    detectBlocking({ onBlock: ({ stack }) => console.log(/:(\\d+):\\d+/.exec(stack)[1]) });
    await main();`;
  const args = ["--import", "eslint-plugin-interlock/register", "--input-type=module", "--eval", script];
  const { code, stdout, stderr } = await runNode(args);
  expect(code, stderr).toBe(0);
  return stdout.trim().split("\n").map(Number);
}

it.each([
  ["files.mjs", 6],
  ["computing.mjs", 4],
  ["handler.cjs", 2],
])("the rule and the detector find the same calls in %s", async (name, count) => {
  const [linted, detected] = await Promise.all([linesByRule(join(root, name)), linesByDetector(join(root, name))]);
  expect(linted).toHaveLength(count);
  expect(detected.sort((a, b) => a - b)).toEqual(linted);
});
