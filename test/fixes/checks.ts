import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { ESLint, type Linter } from "eslint";
import { parseSync } from "oxc-parser";
import ts from "typescript";
import { eslintFor, type LintOptions, REPOSITORY, SOURCES, temporaryProject } from "../harness/lint.js";

/** A temporary project in which the fixes' imports resolve, as they would after `npm install`. */
export function installedProject(from: Parameters<typeof temporaryProject>[0]) {
  const root = temporaryProject(from);
  mkdirSync(join(root, "node_modules"), { recursive: true });
  symlinkSync(REPOSITORY, join(root, "node_modules/eslint-plugin-interlock"), "junction");
  return root;
}

/** One `eslint --fix` run. Gives the results of the files that it changed. */
export async function fix(root: string, options: LintOptions = {}, pattern = SOURCES) {
  const results = await eslintFor(root, { ...options, fix: true }).lintFiles(pattern);
  await ESLint.outputFixes(results);
  return results.filter(({ output }) => output !== undefined);
}

export function applied(text: string, { range, text: replacement }: { range: readonly number[]; text: string }) {
  const bom = text.startsWith("\uFEFF") ? 1 : 0;
  return text.slice(0, range[0]! + bom) + replacement + text.slice(range[1]! + bom);
}

const registry = ts.createDocumentRegistry();

/** Type errors of files as they are on disk at each call. JavaScript is checked too, which finds lost variables. */
export function typeChecker(paths: string[], options: ts.CompilerOptions = {}) {
  const versions = new Map<string, string>();
  const settings: ts.CompilerOptions = {
    target: ts.ScriptTarget.ES2023,
    module: ts.ModuleKind.Preserve,
    moduleResolution: ts.ModuleResolutionKind.Bundler,
    moduleDetection: ts.ModuleDetectionKind.Force,
    strict: true,
    allowJs: true,
    checkJs: true,
    noUnusedLocals: true,
    skipLibCheck: true,
    noEmit: true,
    types: ["node"],
    typeRoots: [join(REPOSITORY, "node_modules/@types")],
    ...options,
  };
  const host: ts.LanguageServiceHost = {
    ...ts.sys,
    useCaseSensitiveFileNames: () => true,
    getCompilationSettings: () => settings,
    getScriptFileNames: () => paths,
    getScriptVersion: (path) => versions.get(path) ?? "",
    getScriptSnapshot: (path) => ts.ScriptSnapshot.fromString(ts.sys.readFile(path) ?? ""),
    getDefaultLibFileName: ts.getDefaultLibFilePath,
  };
  const service = ts.createLanguageService(host, registry);
  return (path: string) => {
    for (const any of paths) versions.set(any, readFileSync(any, "utf8"));
    const all = [...service.getSyntacticDiagnostics(path), ...service.getSemanticDiagnostics(path)];
    // Plain JavaScript owes no annotations.
    const counts = ({ code }: ts.Diagnostic) => /\.[cm]?tsx?$/.test(path) || code < 2000 || JAVASCRIPT_ERRORS.has(code);
    return all
      .filter(counts)
      .map(({ code, messageText }) => ({ code, text: ts.flattenDiagnosticMessageText(messageText, " ") }));
  };
}

/** TypeScript has other codes for "is unused" when it is so of every name in a list. */
const ALL_UNUSED = new Set([6192, 6198]);
/** Names that are missing, doubled, used too early, assigned though constant, or left unused. */
const JAVASCRIPT_ERRORS = new Set([2300, 2304, 2305, 2448, 2451, 2552, 2588, 6133, 6192, 6198]);

/** Without what a fix may change: indentation, and the `Promise<…>` around a documented result. */
function commentsOf(path: string, text: string) {
  return parseSync(path, text).comments.map(({ value }) => value.replace(/Promise<|>|\s/g, ""));
}

/** The items of `after` that `before` has fewer of. */
function gained<T>(before: T[], after: T[], keyOf: (item: T) => unknown) {
  const left = before.map(keyOf);
  return after.filter((item) => left.indexOf(keyOf(item)) < 0 || !left.splice(left.indexOf(keyOf(item)), 1));
}

const kindOf = ({ ruleId, messageId }: Linter.LintMessage) =>
  ruleId?.endsWith("no-blocking-in-async") ? ruleId : `${ruleId} ${messageId}`;

/**
 * Applies each suggestion alone and then `--fix` to a project, which it changes. Gives what went wrong: code that does
 * not parse, a new type error or finding, a lost comment, or a second `--fix` that changes something.
 */
export async function checkEdits(root: string, options: LintOptions = {}, pattern = SOURCES) {
  const eslint = eslintFor(root, options);
  const before = await eslint.lintFiles(pattern);
  const withEdits = before.filter(({ messages }) => messages.some(({ fix, suggestions }) => fix ?? suggestions));
  const errorsOf = typeChecker(withEdits.map(({ filePath }) => filePath));
  const originals = new Map(
    withEdits.map(({ filePath }) => [filePath, { text: readFileSync(filePath, "utf8"), errors: errorsOf(filePath) }]),
  );
  const problems: string[] = [];
  const compare = (label: string, { filePath, messages }: ESLint.LintResult) => {
    const tell = (problem: string) => problems.push(`${relative(root, filePath)} after ${label}: ${problem}`);
    const old = before.find((result) => result.filePath === filePath)!.messages;
    for (const message of gained(old, messages, kindOf)) tell(`line ${message.line}: ${message.message}`);
    const original = originals.get(filePath);
    if (!original) return;
    for (const { text } of gained(original.errors, errorsOf(filePath), ({ code }) =>
      ALL_UNUSED.has(code) ? 6133 : code,
    ))
      tell(text);
    const comments = commentsOf(filePath, readFileSync(filePath, "utf8"));
    for (const lost of gained(comments, commentsOf(filePath, original.text), String)) tell(`lost the comment${lost}`);
  };

  let suggestions = 0;
  for (const { filePath, messages } of withEdits) {
    const { text } = originals.get(filePath)!;
    const distinct = new Map(
      messages.flatMap(({ line, suggestions: all = [] }) =>
        all.map((one) => [applied(text, one.fix), { line, ...one }]),
      ),
    );
    for (const [edited, { line, desc }] of distinct) {
      writeFileSync(filePath, edited);
      const [result] = await eslint.lintFiles(filePath);
      compare(`"${desc}" on line ${line}`, result!);
      suggestions++;
    }
    writeFileSync(filePath, text);
  }

  const fixed = await fix(root, options, pattern);
  const after = fixed.length > 0 ? await eslint.lintFiles(pattern) : before;
  for (const result of fixed.length > 0 ? after : []) compare("--fix", result);
  for (const { filePath, messages } of after) {
    const again = messages.find((message) => message.fix);
    if (again) problems.push(`${relative(root, filePath)}: a second --fix would change line ${again.line}`);
  }
  const count = (results: ESLint.LintResult[]) => results.flatMap(({ messages }) => messages).length;
  return {
    problems,
    suggestions,
    findings: count(before),
    repaired: count(before) - count(after),
    left: after.flatMap(({ messages }) => messages),
  };
}
