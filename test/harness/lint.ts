import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import parser from "@typescript-eslint/parser";
import { ESLint, type Linter } from "eslint";
import plugin from "../../rules/index.js";

export const REPOSITORY = join(import.meta.dirname, "../..");
export const FIXTURES = join(REPOSITORY, "fixtures");
export const SOURCES = "**/*.{js,jsx,cjs,mjs,ts,tsx,cts,mts}";

export interface LintOptions {
  preset?: keyof typeof plugin.configs;
  rules?: Linter.RulesRecord;
  settings?: Record<string, unknown>;
  fix?: boolean;
}

/** Real ESLint on one project, configured as the README says. */
export function eslintFor(root: string, { preset = "recommended", rules = {}, settings, fix }: LintOptions = {}) {
  return new ESLint({
    cwd: root,
    fix,
    overrideConfigFile: true,
    overrideConfig: [
      { files: ["**/*.{ts,tsx,cts,mts,jsx}"], languageOptions: { parser } },
      { linterOptions: { reportUnusedDisableDirectives: "off" } },
      plugin.configs[preset],
      { rules, settings: { interlock: { root, ...settings } } },
    ],
  });
}

/** Every message for the project, each with its file's path from the root. */
export async function lint(root: string, options?: LintOptions, patterns: string | string[] = SOURCES) {
  const results = await eslintFor(root, options).lintFiles(patterns);
  return results.flatMap(({ filePath, messages }) =>
    messages.map((message) => ({ ...message, file: relative(root, filePath) })),
  );
}

const temporary: string[] = [];
// For scripts. Under vitest, the run's whole temporary folder is removed.
process.once("exit", removeTemporaryProjects);

export function removeTemporaryProjects() {
  for (const folder of temporary.splice(0)) rmSync(folder, { recursive: true, force: true });
}

/** A project in a temporary folder: a copy of the folder `from`, or the given files. */
export function temporaryProject(from: string | Record<string, string | Uint8Array>) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "interlock-")));
  temporary.push(root);
  if (typeof from === "string") cpSync(from, root, { recursive: true });
  else writeFiles(root, from);
  return root;
}

export function writeFiles(root: string, files: Record<string, string | Uint8Array>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}
