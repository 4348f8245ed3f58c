import { describe, expect, test } from "vitest";
import type { LintOptions } from "../harness/lint.js";
import { actualMarks, expectedMarks, optionsOf, projectsIn } from "../harness/marks.js";

const GROUPS: Record<string, LintOptions> = {
  cases: {},
  "one-shot": {},
  applications: {},
  handlers: { rules: { "interlock/no-blocking-in-async": ["error", { roots: "handlers", reportAt: "caller" }] } },
  // A variation spells many ways to one blocking call, and marks each.
  variations: { rules: { "interlock/no-blocking-in-async": ["error", { reportAt: "caller" }] } },
};

describe.each(Object.entries(GROUPS))("fixtures/%s", (group, options) => {
  test.each(projectsIn(group))("$name gives exactly its marks", async ({ root }) => {
    expect(await actualMarks(root, { ...options, ...optionsOf(root) })).toEqual(expectedMarks(root));
  });
});
