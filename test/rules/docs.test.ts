import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import plugin from "../../rules/index.js";
import { lint, REPOSITORY, temporaryProject } from "../harness/lint.js";

/** The code blocks under a heading. Each is a project, which `// file: name` lines split into files. */
function examples(page: string, heading: string) {
  const section = page.split(/^## /m).find((part) => part.startsWith(`${heading}\n`)) ?? "";
  return [...section.matchAll(/^```(js|ts)\n([^]*?)^```/gm)].map(([, language, code], index) => {
    const [first, ...rest] = code.split(/^\/\/ file: (.+)\n/m);
    const files: Record<string, string> = first.trim() ? { [`example.${language}`]: first } : {};
    for (let at = 0; at < rest.length; at += 2) files[rest[at]] = rest[at + 1];
    return { number: index + 1, files };
  });
}

describe.each(Object.keys(plugin.rules!))("the page of %s", (rule) => {
  const page = readFileSync(join(REPOSITORY, "docs/rules", `${rule}.md`), "utf8");
  const [wrong, right] = [examples(page, "Wrong"), examples(page, "Right")];

  test("has examples of both kinds and names every option", () => {
    expect(wrong).not.toEqual([]);
    expect(right).not.toEqual([]);
    for (const option of Object.keys(plugin.rules![rule].meta?.defaultOptions?.[0] ?? {})) {
      expect(page).toContain(`\`${option}\``);
    }
  });

  test.each(wrong)("has a wrong example $number that the rule reports", async ({ files }) => {
    const messages = await lint(temporaryProject(files));
    expect(messages.map(({ ruleId }) => ruleId)).toContain(`interlock/${rule}`);
  });

  test.each(right)("has a right example $number that no rule reports", async ({ files }) => {
    expect(await lint(temporaryProject(files))).toEqual([]);
  });
});
