import { join, relative, sep } from "node:path";
import parser, { type ParserOptions } from "@typescript-eslint/parser";
import { ESLint, type Linter } from "eslint";
import node from "eslint-plugin-n";
import interlock from "../../rules/index.js";
import { callers } from "./callers.js";
import type { CorpusPackage } from "./packages.js";
import type { Place } from "./place.js";
import { isTest, populations } from "./populations.js";

export type Run = keyof typeof CONFIGS;

export interface Report extends Place {
  run: Run;
  rule: string;
  /** Where its callee begins, by which messages refer to it. */
  firstLine: number;
  /** It stands for a group of minor calls, and so shows none of them. */
  isGroup: boolean;
}

/** These say what was not checked, and are no findings. */
export const NOTICES: ReadonlySet<string | undefined> = new Set(["skipped"]);

const GROUPS: ReadonlySet<string | undefined> = new Set(["minor", "statement", "store"]);

const TYPESCRIPT = ["**/*.{ts,mts,cts}"];

/** `no-sync` demands type information of a parser that offers services, though by default it uses none. */
const serviceless = {
  parseForESLint: (text: string, options: ParserOptions) => ({ ...parser.parseForESLint(text, options), services: {} }),
};

const [, SERVER_OPTIONS] = interlock.configs.server.rules!["interlock/no-blocking-in-async"] as [unknown, object];

const CONFIGS = {
  // The rules that list the populations ride along, to save a parse.
  recommended: [
    interlock.configs.recommended,
    {
      plugins: { population: { rules: { ...populations.rules, callers } } },
      rules: {
        "population/blocking-call": "error",
        "population/costly-call": "error",
        "population/file-write": "error",
        "population/callers": "error",
      },
    },
  ],
  // Whether a chain is real does not depend on whether it is worth a report.
  everywhere: [
    {
      plugins: { interlock },
      rules: { "interlock/no-blocking-in-async": ["error", { roots: "async", reportAt: "caller" }] },
    },
  ],
  server: [{ plugins: { interlock }, rules: { "interlock/no-blocking-in-async": ["error", SERVER_OPTIONS] } }],
  peers: [
    { files: TYPESCRIPT, languageOptions: { parser: serviceless } },
    { plugins: { n: node }, rules: { "n/no-sync": "error", "require-atomic-updates": "error" } },
  ],
} satisfies Record<string, Linter.Config[]>;

/**
 * What ESLint reports on the package that is unpacked at `root`. Tests count only against our own rules.
 * @throws Error if a file does not parse, since its calls would be missing from every figure.
 */
export async function lintPackage({ spec, folder, ignore = [] }: CorpusPackage, root: string, run: Run) {
  const eslint = new ESLint({
    cwd: root,
    overrideConfigFile: true,
    allowInlineConfig: false,
    overrideConfig: [
      { ignores: ["**/*.d.{ts,mts,cts}", ...ignore] },
      { settings: { interlock: { ignore } } },
      { files: TYPESCRIPT, languageOptions: { parser } },
      ...CONFIGS[run],
    ],
  });
  const reports: Report[] = [];
  for (const { filePath, messages } of await eslint.lintFiles(join(root, folder))) {
    const file = relative(root, filePath).replaceAll(sep, "/");
    for (const { ruleId, messageId, line, endLine = line, message } of messages) {
      if (ruleId === null) throw new Error(`${spec} ${file}:${line}: ${message}`);
      const isOurs = ruleId.startsWith("interlock/");
      if (isOurs ? NOTICES.has(messageId) : isTest(file)) continue;
      // A callee that spans lines ends in the name of what is called.
      reports.push({
        spec,
        file,
        line: endLine,
        firstLine: line,
        text: message,
        run,
        rule: ruleId,
        isGroup: GROUPS.has(messageId),
      });
    }
  }
  return reports;
}
