import { readdirSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { FIXTURES, removeTemporaryProjects } from "../harness/lint.js";
import { optionsOf, projectsIn } from "../harness/marks.js";
import { STRESS } from "../harness/stress.js";
import { ACROSS_FILES, checkEdits, compareProjects, fixByCommand, installedProject, textsIn } from "./checks.js";
import { TypeComparison } from "./types.js";

afterAll(removeTemporaryProjects);

const REPAIRED = [
  "race-accessor-pair",
  "race-class-load-save",
  "race-generic-helpers-atomic-rename",
  "race-torn-write-separate-reader",
];

const BY_COMMAND = "race-cli-imports-load-and-save";

const groups = readdirSync(FIXTURES).filter((name) => name !== "demo" && name !== "fixes");
const projects = [...groups, "fixes/racy"].flatMap((group) => projectsIn(group).map((one) => ({ ...one, group })));
// The short form takes a sample. `races.test.ts` repairs and runs all the racy ones.
const chosen = projects.filter(
  ({ name }, index) => STRESS || index % 16 === 0 || [...REPAIRED, BY_COMMAND].includes(name),
);

const types = new TypeComparison();

test.each(chosen)("the repairs of $name in $group are sound", async ({ name, root, group }) => {
  const { problems, left, findings, original } = await checkEdits(root, types, optionsOf(root));
  expect(problems).toEqual([]);
  if (REPAIRED.includes(name)) expect(left).toEqual([]);
  if (group === "fixes/racy" && !ACROSS_FILES.includes(name)) expect(left).toEqual([]);
  if (name === BY_COMMAND) expect(fixByCommand(installedProject(root)).status).toBe(0);
  if (findings === 0 || left.length === 0) return;

  const copy = installedProject(root);
  expect(fixByCommand(copy, "--unsafe")).toMatchObject({
    stderr: "",
    stdout: expect.not.stringContaining("would not parse"),
  });
  expect(compareProjects("interlock fix --unsafe", original, copy, types)).toEqual([]);
  if (textsIn(copy) !== textsIn(original)) expect(fixByCommand(copy, "--unsafe", "--diff").stdout).toBe("");
});

test.runIf(STRESS)("none of those repairs adds a type error", () => {
  expect(types.size).toBeGreaterThan(50);
  expect(types.newErrors().join("\n")).toBe("");
});
