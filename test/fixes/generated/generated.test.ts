import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test } from "vitest";
import { removeTemporaryProjects, temporaryProject } from "../../harness/lint.js";
import { STRESS } from "../../harness/stress.js";
import { fix, fixByCommand } from "../checks.js";
import { inTurnsOf, programOf, recipeFor } from "./generate.js";
import { Program } from "./observe.js";

afterEach(removeTemporaryProjects);

const [PROGRAMS, BATCH] = STRESS ? [2000, 100] : [24, 24];
const SCHEDULES = 6;

const FIXERS = {
  "eslint --fix": (root: string) => fix(root),
  "interlock fix": (root: string) => fixByCommand(root),
  "interlock fix --unsafe": (root: string) => fixByCommand(root, "--unsafe"),
};

/** How each kind of edit shows in a program. */
const REWRITES = {
  "awaited call": /await fs\.promises\.(readFile|stat|access)/g,
  "async helper": /async function operate/g,
  "async copy": /operateAsync/g,
  loop: /for \(const (key|\[at)/g,
  "atomic write": /writeFileAtomic\(/g,
  lock: /withFileLock(Sync)?\(/g,
  updateFile: /updateFile\(/g,
  "one exit": /if \(!result\d?\)/g,
  outcome: /outcome\.exit/g,
  "merged branches": /^(?![^]*if \(id > 1\))/g,
};
const rewritten = new Map<string, number>();

function noteRewrites(before: Record<string, string>, after: Record<string, string>) {
  const count = (files: object, sign: RegExp) => Object.values(files).join("\n").match(sign)?.length ?? 0;
  for (const [kind, sign] of Object.entries(REWRITES))
    if (count(after, sign) > count(before, sign)) rewritten.set(kind, (rewritten.get(kind) ?? 0) + 1);
}

/** Fixes the programs of some seeds, and runs those that changed. Gives how many did, and what each broken one now does. */
async function trial(seeds: number[], fixers: (keyof typeof FIXERS)[]) {
  const tally = { changed: 0, broken: [] as string[] };
  const data = join(temporaryProject({}), "data");
  for (const seed of seeds) {
    const recipe = recipeFor(seed);
    const files = programOf(recipe);
    const seen = new Set([JSON.stringify(files)]);
    let allowed: Set<string> | undefined;
    for (const fixer of fixers) {
      const root = temporaryProject(files);
      await FIXERS[fixer](root);
      const fixed = Object.fromEntries(
        Object.keys(files).map((name) => [name, readFileSync(join(root, name), "utf8")]),
      );
      if (seen.has(JSON.stringify(fixed))) continue;
      seen.add(JSON.stringify(fixed));
      noteRewrites(files, fixed);
      const original = new Program(recipe, files, data);
      allowed ??= await original.allowedOutcomes();
      const outcomes = await new Program(recipe, fixed, data).outcomes(SCHEDULES).catch((error) => [String(error)]);
      let novel = [...outcomes].filter((outcome) => !allowed!.has(outcome));
      // A program that already waits somewhere can do more than its calls do one by one.
      for (const runs of fixer.endsWith("--unsafe") ? [24] : [48, 320, 3200])
        for (const reference of [inTurnsOf(recipe), files]) {
          if (!reference || novel.length === 0) continue;
          const more = await new Program(recipe, reference, data).outcomes(runs, true);
          novel = novel.filter((one) => !more.has(one));
        }
      if (novel[0])
        tally.broken.push(
          `seed ${seed} after ${fixer}: ${novel[0]}, not ${[...allowed][0]}\n${JSON.stringify(recipe)}`,
        );
    }
    if (seen.size > 1) tally.changed++;
  }
  return tally;
}

const seedsFrom = (first: number, length: number) => Array.from({ length }, (_, index) => first + index);

test.each(seedsFrom(0, PROGRAMS / BATCH).map((batch) => batch * BATCH + 1))(
  `none of the ${BATCH} programs from seed %i behaves differently after a fix`,
  async (first) => {
    const { changed, broken } = await trial(seedsFrom(first, BATCH), ["eslint --fix", "interlock fix"]);
    if (STRESS) console.log(`seeds from ${first}: ${changed} of ${BATCH} programs were edited\n${broken.join("\n")}`);
    expect(broken.join("\n")).toBe("");
    expect(changed).toBeGreaterThan(BATCH / 12);
  },
  600_000,
);

test.runIf(STRESS)("each kind of edit was among those", () => {
  console.log(rewritten);
  expect([...rewritten.keys()].sort()).toEqual(Object.keys(REWRITES).sort());
});

test("the comparison notices the programs that --unsafe breaks", async () => {
  let broken: string[] = [];
  for (let seed = 1; seed <= 8 && broken.length === 0; seed++)
    ({ broken } = await trial([seed], ["interlock fix --unsafe"]));
  expect(broken).not.toEqual([]);
});
