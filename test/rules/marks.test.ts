import { describe, expect, test } from "vitest";
import { actualMarks, expectedMarks, projectsIn } from "../harness/marks.js";

describe.each(["cases", "variations"])("fixtures/%s", (group) => {
  test.each(projectsIn(group))("$name gives exactly its marks", async ({ root }) => {
    expect(await actualMarks(root)).toEqual(expectedMarks(root));
  });
});
