import { expect } from "vitest";
import { lint, temporaryProject } from "../harness/lint.js";

export type Decision = "fix" | "suggestion" | "nothing";
export type Row = [title: string, expected: Decision, code: string, others?: Record<string, string>];

const DRAFT =
  "async function draft(text) { const name = crypto.randomUUID(); await fsp.writeFile(name, text); return name; }";

/** The most that is offered for the findings of one rule in `main.mjs`. */
export async function decide(rule: string, code: string, others: Record<string, string> = {}): Promise<Decision> {
  const header = `import fs from "node:fs";\nimport fsp from "node:fs/promises";\n${DRAFT}\n`;
  const messages = await lint(temporaryProject({ "main.mjs": header + code, ...others }));
  const own = messages.filter(({ file, ruleId }) => file === "main.mjs" && ruleId === `interlock/${rule}`);
  expect(own).not.toEqual([]);
  if (own.some(({ fix }) => fix)) return "fix";
  return own.some(({ suggestions }) => suggestions) ? "suggestion" : "nothing";
}

export const update = (middle = "", file = '"data/n.txt"') =>
  `const text = await fsp.readFile(${file}, "utf8"); ${middle}; await fsp.rename(await draft(text), ${file});`;
export const exported = (body: string) => `export async function run(arg) { ${body} }\n`;
