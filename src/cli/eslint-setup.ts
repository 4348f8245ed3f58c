import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { ESLint, Linter, Rule } from "eslint";
import { memo } from "../analysis/maps.js";
import { textOf } from "../analysis/project/disk.js";
import { findRoot, isInside } from "../analysis/project/root.js";
import { PACKAGE_NAME, readSettings, type Settings } from "../eslint/settings.js";
import { Misuse } from "./misuse.js";
import { RULE_NAMES, type RuleName } from "./rule-guide.js";
import { listFiles, type OpenProject } from "./open-project.js";
import type { Range } from "./place.js";

export type Level = "error" | "warning";
type RuleSettings = Partial<Record<RuleName, { readonly level: Level; readonly options: object }>>;

/** The files for which the project's ESLint configuration says the same of this plugin. */
export interface Configured {
  readonly root: string;
  readonly settings: Settings;
  /** The rules that are on, in the order in which ESLint runs them. */
  readonly rules: RuleSettings;
  readonly files: ReadonlySet<string>;
  /** Shared by all the groups, so that no file is read twice. */
  readonly projects: Map<string, OpenProject>;
  /** Those of a file's findings that no comment turns off. */
  heard<T extends Range & { readonly rule: RuleName }>(path: string, findings: readonly T[]): T[];
}

/** As `calculateConfigForFile` gives it. */
interface FileConfig extends Linter.Config {
  readonly rules?: Record<string, [0 | 1 | 2, object?]>;
}

const RULE_COMMENT = /\/\*\s*eslint\s/;

/**
 * Asks the project's own ESLint about each source file of the project that `folder` is in.
 * @throws Misuse when there is no ESLint, its configuration fails, or it turns on none of the rules.
 */
export async function readEslintSetup(
  cwd: string,
  folder: string,
  ignore: readonly string[],
  file?: string,
): Promise<Configured[]> {
  const api = await loadEslint(cwd);
  const eslint = new api.ESLint({ cwd });
  const top = findRoot(folder, cwd);
  const paths = new Set([
    ...[top, folder].flatMap((one) => listFiles(one, top, ignore).files),
    ...(file ? [file] : []),
  ]);
  const comments = new Comments(api.Linter);
  const roots = new Map<string, string>();
  const projects = new Map<string, OpenProject>();
  const groups = new Map<string, Configured & { files: Set<string> }>();
  for (const path of paths) {
    const config = await configOf(eslint, path, isInside(folder, path));
    const prefix = Object.entries(config?.plugins ?? {}).find(([, plugin]) => plugin.meta?.name === PACKAGE_NAME)?.[0];
    if (!config || prefix === undefined) continue;
    const rules = comments.rulesOf(path, config, prefix);
    if (Object.keys(rules).length === 0) continue;
    const settings = settingsOf(config, cwd);
    const root = settings.root ?? memo(roots, dirname(path), () => findRoot(dirname(path), cwd));
    const heard: Configured["heard"] = (at, findings) => comments.heard(at, findings);
    const key = JSON.stringify([root, settings, rules]);
    memo(groups, key, () => ({ root, settings, rules, projects, heard, files: new Set<string>() })).files.add(path);
  }
  const found = [...groups.values()];
  if (found.some(({ files }) => (file ? files.has(file) : [...files].some((path) => isInside(folder, path)))))
    return found;
  throw new Misuse(
    `The ESLint configuration turns on no rule of ${PACKAGE_NAME} for ${file ?? `any file in ${folder}`}.`,
  );
}

async function loadEslint(cwd: string): Promise<{ ESLint: typeof ESLint; Linter: typeof Linter }> {
  let path: string;
  try {
    path = createRequire(join(cwd, "any.js")).resolve("eslint");
  } catch {
    throw new Misuse(`--eslint-config needs ESLint, which is not installed in ${cwd}.`);
  }
  const api = (await import(pathToFileURL(path).href)) as { ESLint: typeof ESLint; Linter: typeof Linter };
  const [major = 0, minor = 0] = api.ESLint.version.split(".").map(Number);
  if (major < 9 || (major === 9 && minor < 15))
    throw new Misuse(`--eslint-config needs ESLint 9.15 or later, not ${api.ESLint.version}.`);
  return api;
}

async function configOf(eslint: ESLint, path: string, isAskedFor: boolean): Promise<FileConfig | undefined> {
  try {
    return (await eslint.calculateConfigForFile(path)) as FileConfig | undefined;
  } catch (error) {
    // ESLint 10 looks for a configuration from each file, and another package of the workspace need not have one.
    if (!isAskedFor && (error as { messageTemplate?: string }).messageTemplate === "config-file-missing")
      return undefined;
    throw new Misuse(
      `ESLint could not load its configuration: ${(error as Error).message.trim().replace(/\s+/g, " ")}`,
    );
  }
}

function settingsOf(config: FileConfig, cwd: string): Settings {
  try {
    return readSettings(config.settings?.interlock, cwd);
  } catch (error) {
    throw new Misuse((error as Error).message);
  }
}

/** Has ESLint itself apply a file's `eslint` and `eslint-disable` comments, to stand-ins for the rules. */
class Comments {
  private readonly files = new Map<string, { config: FileConfig; prefix: string; text: string }>();

  constructor(private readonly linter: typeof Linter) {}

  rulesOf(path: string, config: FileConfig, prefix: string): RuleSettings {
    const text = textOf(path);
    if (text.includes("eslint")) this.files.set(path, { config, prefix, text });
    const rules: RuleSettings = {};
    const options = new Map<RuleName, object>();
    const messages = RULE_COMMENT.test(text)
      ? this.replay(path, (name, context) => {
          options.set(name, (context.options[0] as object | undefined) ?? {});
          context.report({ loc: { line: 1, column: 0 }, message: name });
        })
      : undefined;
    const order = (name: RuleName): number => Object.keys(config.rules ?? {}).indexOf(`${prefix}/${name}`);
    for (const name of RULE_NAMES.toSorted((a, b) => order(a) - order(b))) {
      const [given, set = {}] = config.rules?.[`${prefix}/${name}`] ?? [];
      const severity = messages
        ? [...messages.heard, ...messages.silenced].find(({ message }) => message === name)?.severity
        : given;
      if (severity) rules[name] = { level: severity === 2 ? "error" : "warning", options: options.get(name) ?? set };
    }
    return rules;
  }

  heard<T extends Range & { readonly rule: RuleName }>(path: string, findings: readonly T[]): T[] {
    const report = (name: RuleName, context: Rule.RuleContext): void =>
      findings.forEach(({ rule, line, column }, index) => {
        if (rule === name) context.report({ loc: { line, column: column - 1 }, message: String(index) });
      });
    const silenced = new Set(
      findings.length > 0 ? this.replay(path, report)?.silenced.map(({ message }) => message) : [],
    );
    return findings.filter((_, index) => !silenced.has(String(index)));
  }

  /** Nothing for a file that has no such comments, or that ESLint cannot parse. */
  private replay(
    path: string,
    run: (name: RuleName, context: Rule.RuleContext) => void,
  ): Record<"heard" | "silenced", Linter.LintMessage[]> | undefined {
    const file = this.files.get(path);
    if (!file) return undefined;
    const { config, prefix, text } = file;
    const standIn = (name: RuleName): Rule.RuleModule => ({
      meta: { schema: false },
      create: (context) => ({ Program: () => run(name, context) }),
    });
    const { parserOptions, ...languageOptions } = config.languageOptions ?? {};
    const linter = new this.linter({ cwd: dirname(path) });
    const heard = linter.verify(
      text,
      {
        files: [(): boolean => true] as unknown as string[],
        plugins: { [prefix]: { rules: Object.fromEntries(RULE_NAMES.map((name) => [name, standIn(name)])) } },
        rules: Object.fromEntries(
          RULE_NAMES.map((name) => [`${prefix}/${name}`, config.rules?.[`${prefix}/${name}`] ?? 0]),
        ),
        linterOptions: { noInlineConfig: config.linterOptions?.noInlineConfig ?? false },
        // Comments need no types, which can take longer than all the rest.
        languageOptions: {
          ...languageOptions,
          parserOptions: { ...(parserOptions as object), project: null, projectService: false },
        },
      },
      path,
    );
    return heard.some(({ fatal }) => fatal) ? undefined : { heard, silenced: suppressedBy(linter) };
  }
}

function suppressedBy(linter: Linter): Linter.LintMessage[] {
  return (linter as unknown as { getSuppressedMessages(): Linter.LintMessage[] }).getSuppressedMessages();
}
