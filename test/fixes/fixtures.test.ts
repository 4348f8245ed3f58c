import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { FIXTURES, removeTemporaryProjects, temporaryProject } from "../harness/lint.js";
import { optionsOf, projectsIn } from "../harness/marks.js";
import { checkEdits, installedProject } from "./checks.js";

afterAll(removeTemporaryProjects);

const REPAIRED = [
  "race-accessor-pair",
  "race-class-load-save",
  "race-cli-imports-load-and-save",
  "race-generic-helpers-atomic-rename",
  "race-torn-write-separate-reader",
];

const groups = readdirSync(FIXTURES).filter((name) => name !== "demo" && name !== "fixes");

describe.each([...groups, "fixes/racy"])("fixtures/%s", (group) => {
  test.each(projectsIn(group))("the fixes and suggestions of $name are sound", async ({ name, root }) => {
    const isInstalled = existsSync(join(root, "node_modules/eslint-plugin-interlock"));
    const { problems, left } = await checkEdits(
      (isInstalled ? temporaryProject : installedProject)(root),
      optionsOf(root),
    );
    expect(problems).toEqual([]);
    if (REPAIRED.includes(name)) expect(left).toEqual([]);
    if (group === "fixes/racy") expect(left.filter(({ ruleId }) => ruleId?.endsWith("no-unlocked-write"))).toEqual([]);
  });
});
