import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { Linter } from "eslint";
import fc from "fast-check";
import { expect, test } from "vitest";
import plugin from "../../rules/index.js";
import { removeTemporaryProjects, temporaryProject, writeFiles } from "../harness/lint.js";
import { STRESS } from "../harness/stress.js";
import { callerOf, QUICK, RACY, SLOW } from "../harness/samples.js";

const NAMES = ["a.js", "b.js", "lib/index.js", "lib/deep/c.js", "made/d.js"];
const name = fc.constantFrom(...NAMES);

/** The text of a file, given the way from its folder up to the root. */
const content = fc
  .tuple(fc.nat(9), fc.constantFrom(...NAMES, "lib", "@alias", "#internal"), fc.constantFrom("", "\n", "// note\n\n"))
  .map(([kind, target, lead]) => (file: string) => {
    const from = /^[@#]/.test(target) ? target : `./${"../".repeat(file.split("/").length - 1)}${target}`;
    const texts = [
      SLOW,
      SLOW,
      QUICK,
      RACY,
      callerOf(from),
      callerOf(from),
      `export * from "${from}";\n`,
      `import * as other from "${from}";\nexport const load = () => other.load();\nsetInterval(load, 1);\n`,
      `import { count } from "${from}";\nprocess.on("message", () => count());\n`,
      "export function load( {",
    ];
    return lead + texts[kind]!;
  });

const step = fc.oneof(
  { weight: 4, arbitrary: fc.record({ kind: fc.constant("write"), name, content }) },
  { weight: 3, arbitrary: fc.record({ kind: fc.constant("type"), name, content }) },
  fc.record({ kind: fc.constantFrom("save", "delete", "shift", "alias", "imports", "ignore"), name }),
  fc.record({ kind: fc.constantFrom("save", "delete", "shift", "alias", "imports", "ignore"), name }),
  fc.record({ kind: fc.constant("rename"), name, to: name }),
);
type Step = typeof step extends fc.Arbitrary<infer Value> ? Value : never;

function textOf(root: string, file: string) {
  return existsSync(join(root, file)) ? readFileSync(join(root, file), "utf8") : undefined;
}

function apply(root: string, buffers: Map<string, string>, change: Step) {
  const file = change.name;
  const saved = textOf(root, file);
  switch (change.kind) {
    case "write":
      return writeFiles(root, { [file]: change.content(file) });
    case "type":
      return void buffers.set(file, change.content(file));
    case "save":
      return writeFiles(root, { [file]: buffers.get(file) ?? saved ?? "" });
    case "shift":
      return writeFiles(root, { [file]: `\n${saved ?? ""}` });
    case "delete":
      return rmSync(join(root, file.startsWith("lib/deep") ? "lib" : file), { force: true, recursive: true });
    case "rename":
      mkdirSync(dirname(join(root, change.to)), { recursive: true });
      return saved === undefined ? undefined : renameSync(join(root, file), join(root, change.to));
    case "alias":
      return writeFiles(root, {
        "base.json": JSON.stringify({ compilerOptions: { paths: { "@alias": [`./${file}`] } } }),
      });
    case "imports":
      return writeFiles(root, {
        "package.json": JSON.stringify({ main: file, imports: { "#internal": `./${file}` } }),
      });
    case "ignore":
      return writeFiles(root, { ".gitignore": file.split("/")[0]! });
  }
}

function lintIn(root: string, file: string, text: string) {
  const config = [plugin.configs.recommended, { settings: { interlock: { root } } }];
  return new Linter({ cwd: root }).verify(text, config, join(root, file));
}

test("after any sequence of edits, the warm results equal a cold run's", async () => {
  let findings = 0;
  const start = fc.array(content, { minLength: NAMES.length, maxLength: NAMES.length });
  const rounds = fc.array(fc.tuple(step, fc.shuffledSubarray(NAMES, { minLength: 1, maxLength: 3 })), {
    minLength: 4,
    maxLength: 10,
  });
  const property = fc.asyncProperty(start, rounds, async (contents, changes) => {
    const files = Object.fromEntries(NAMES.map((file, index) => [file, contents[index]!(file)]));
    const root = temporaryProject({ ...files, "tsconfig.json": '{ "extends": "./base.json" }', ".gitignore": "made" });
    const buffers = new Map<string, string>();
    const seen = [];
    for (const [change, linted] of changes) {
      apply(root, buffers, change);
      // Whatever has just changed is always looked at again, which would hide a path that is not watched.
      await new Promise((resolve) => setTimeout(resolve, seen.length % 2 === 0 ? 35 : 0));
      for (const file of linted) {
        const text = buffers.get(file) ?? textOf(root, file);
        if (text === undefined) continue;
        const copy = temporaryProject({});
        cpSync(root, copy, { recursive: true });
        seen.push({ copy, file, text, warm: lintIn(root, file, text) });
      }
    }
    // The cold runs come last, or their projects would push the warm one out of memory.
    for (const { copy, file, text, warm } of seen) expect(warm, file).toEqual(lintIn(copy, file, text));
    findings += seen.flatMap(({ warm }) => warm.filter(({ fatal }) => !fatal)).length;
    removeTemporaryProjects();
  });
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 1),
    numRuns: Number(process.env.RUNS ?? (STRESS ? 300 : 30)),
  });
  expect(findings).toBeGreaterThan(50);
});
