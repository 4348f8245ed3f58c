import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { FIXTURES, lint, type LintOptions } from "./lint.js";

/** The word that marks a line for each rule. */
const MARKS: Record<string, string> = {
  "interlock/no-blocking-in-async": "blocking",
  "interlock/no-unlocked-write": "unlocked",
  "interlock/no-starving-loop": "starving",
  "interlock/require-lock-release": "release",
  "interlock/consistent-lock-order": "order",
  "interlock/require-runtime-dependency": "dependency",
};

/** The projects in one folder of `fixtures/`. */
export function projectsIn(group: string) {
  return readdirSync(join(FIXTURES, group), { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => ({ name, root: join(FIXTURES, group, name) }));
}

/** A project's own options, from its `lint.json`. */
export function optionsOf(root: string) {
  const path = join(root, "lint.json");
  return existsSync(path) ? (JSON.parse(readFileSync(path, "utf8")) as LintOptions) : {};
}

/**
 * What the project's lines say they get, as `file:line mark`. `// expect: mark` and `// known false alarm: mark` get a
 * report. `// known miss: mark` gets none, like any unmarked line, so it fails once the miss is cured.
 */
export function expectedMarks(root: string) {
  return readdirSync(root, { recursive: true, encoding: "utf8" })
    .filter((file) => /\.[cm]?[jt]sx?$/.test(file))
    .flatMap((file) =>
      readFileSync(join(root, file), "utf8")
        .split("\n")
        .flatMap((text, index) => {
          const marks = /\/\/ (?:expect|known false alarm): ([a-z, ]+)$/.exec(text.trimEnd())?.[1];
          return marks?.split(", ").map((mark) => `${file}:${index + 1} ${mark}`) ?? [];
        }),
    )
    .sort();
}

export async function actualMarks(root: string, options = optionsOf(root)) {
  const messages = await lint(root, options);
  const marks = messages.map(({ file, line, ruleId, message }) => `${file}:${line} ${MARKS[ruleId ?? ""] ?? message}`);
  return [...new Set(marks)].sort();
}
