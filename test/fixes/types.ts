import { join } from "node:path";
import ts from "typescript";
import { REPOSITORY } from "../harness/lint.js";

const OPTIONS: ts.CompilerOptions = {
  target: ts.ScriptTarget.ES2023,
  lib: ["lib.es2023.d.ts"],
  module: ts.ModuleKind.Preserve,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  moduleDetection: ts.ModuleDetectionKind.Force,
  jsx: ts.JsxEmit.Preserve,
  strict: true,
  allowJs: true,
  checkJs: true,
  noUnusedLocals: true,
  skipLibCheck: true,
  noEmit: true,
  types: ["node"],
  typeRoots: [join(REPOSITORY, "node_modules/@types")],
};

/** TypeScript has other codes for "is unused" when it is so of every name in a list. */
const ALL_UNUSED = new Set([6192, 6198]);
/** Names that are missing, doubled, used too early, assigned though constant, or left unused. */
const JAVASCRIPT_ERRORS = new Set([2300, 2304, 2305, 2448, 2451, 2552, 2588, 6133, 6192, 6198]);

const libraries = new Map<string, ts.SourceFile | undefined>();

/** Gives the type errors of each file. JavaScript is checked too, which finds lost variables. `texts` stand in for files. */
export function typeChecker(paths: string[], options: ts.CompilerOptions = {}, texts = new Map<string, string>()) {
  const settings = { ...OPTIONS, ...options };
  const host = ts.createCompilerHost(settings);
  const { getSourceFile, readFile } = host;
  host.readFile = (path) => texts.get(path) ?? readFile(path);
  host.getSourceFile = (path, ...rest) => {
    if (!/node_modules\/(typescript|@types|undici-types)\//.test(path)) return getSourceFile(path, ...rest);
    if (!libraries.has(path)) libraries.set(path, getSourceFile(path, ...rest));
    return libraries.get(path);
  };
  const program = ts.createProgram(paths, settings, host);
  return (path: string) => {
    const file = program.getSourceFile(path);
    // Plain JavaScript owes no annotations.
    const counts = ({ code }: ts.Diagnostic) => /\.[cm]?tsx?$/.test(path) || code < 2000 || JAVASCRIPT_ERRORS.has(code);
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)]
      .filter(counts)
      .map(({ code, messageText }) => ({ code, text: ts.flattenDiagnosticMessageText(messageText, " ") }));
  };
}

/** The items of `after` that `before` has fewer of. */
export function gained<T>(before: T[], after: T[], keyOf: (item: T) => unknown) {
  const left = before.map(keyOf);
  return after.filter((item) => left.indexOf(keyOf(item)) < 0 || !left.splice(left.indexOf(keyOf(item)), 1));
}

/** A missing name has another code once TypeScript stops suggesting spellings, which it does ten times a program. */
function kindOf({ code, text }: { code: number; text: string }) {
  return /^Cannot find name '.+?'/.exec(text)?.[0] ?? (ALL_UNUSED.has(code) ? 6133 : code);
}

/** The errors that the edited files of one project gain, for each of several sets of edits to it. */
export function errorsGainedBy(versions: readonly ReadonlyMap<string, string>[]) {
  const paths = [...new Set(versions.flatMap((texts) => [...texts.keys()]))];
  // The project need not have this package installed.
  const options = { paths: { "eslint-plugin-interlock/*": [join(REPOSITORY, "dist/src/runtime/*/index.d.ts")] } };
  const before = typeChecker(paths, options);
  const known = new Map(paths.map((path) => [path, before(path)]));
  return versions.flatMap((texts) => {
    const after = texts.size > 0 ? typeChecker(paths, options, new Map(texts)) : before;
    return paths.flatMap((path) => gained(known.get(path)!, after(path), kindOf).map(({ text }) => `${path}: ${text}`));
  });
}

/** Gathers edited files from many projects, since one program for them all takes as long as one for each. */
export class TypeComparison {
  private readonly pairs: { label: string; before: string; after: string }[] = [];
  private readonly texts = new Map<string, string>();

  addFile(label: string, before: string, after: string) {
    this.pairs.push({ label, before, after });
  }

  /** Compares a file with another text of it, as if that lay beside it. */
  addText(label: string, before: string, text: string) {
    const after = before.replace(/(\.\w+)$/, `.edited${this.pairs.length}$1`);
    this.texts.set(after, text);
    this.addFile(label, before, after);
  }

  get size() {
    return this.pairs.length;
  }

  newErrors() {
    if (this.pairs.length === 0) return [];
    const errorsOf = typeChecker(
      [...new Set(this.pairs.flatMap(({ before, after }) => [before, after]))],
      {},
      this.texts,
    );
    return this.pairs.flatMap(({ label, before, after }) =>
      gained(errorsOf(before), errorsOf(after), kindOf).map(({ text }) => `${label}: ${text}`),
    );
  }
}
