import { basename, dirname, join, resolve } from "node:path";
import type { TSESLint, TSESTree } from "@typescript-eslint/utils";
import type { ApiName } from "../catalog/api-name.js";
import type { Analysis } from "../analysis/analysis.js";
import { Wording } from "../analysis/checks/wording.js";
import { memo } from "../analysis/maps.js";
import type { Module, Spot } from "../analysis/callgraph/model.js";
import { realPath } from "../analysis/project/root.js";
import type { View } from "../analysis/project/snapshot.js";
import type { ParsedTree } from "../analysis/project/source.js";
import { type OpenProject, projectOf } from "./projects.js";
import { readSettings, type Settings } from "./settings.js";

export type AnyContext = Readonly<TSESLint.RuleContext<string, readonly unknown[]>>;

/** The file that ESLint is linting, in its place in the project. */
export interface LintedFile {
  readonly settings: Settings;
  readonly view: View;
  readonly analysis: Analysis;
  readonly module: Module;
  readonly wording: Wording;
  /** Where a spot of this file is in the source that ESLint holds. */
  readonly locOf: (spot: Spot) => TSESTree.SourceLocation;
}

interface Opened {
  readonly settings: Settings;
  readonly view: View;
  readonly project: OpenProject;
  readonly path: string;
  toldOfSkipped: boolean;
}

const opened = new WeakMap<object, Opened>();
const adopted = new WeakMap<object, Omit<LintedFile, "locOf">>();
const declared = new WeakMap<object, readonly ApiName[]>();

/** Call it from `create`, so that the handlers that one rule's options list count for every rule. */
export function declareRegistrars(context: AnyContext, registrars: readonly ApiName[]): void {
  // Nothing is opened yet: `create` also runs for JSON, CSS and Markdown, where no listener will.
  declared.set(context.sourceCode.ast, registrars);
}

/** Call it from a listener. All the rules on one file share one view of the project. */
export function lintedFile(context: AnyContext): LintedFile {
  const { sourceCode } = context;
  const file = adopted.get(sourceCode.ast) ?? analysed(context);
  const locOf = ({ point }: Spot): TSESTree.SourceLocation => {
    const { start, end } = file.view.locate(file.module.file.path, point);
    return { start: sourceCode.getLocFromIndex(start), end: sourceCode.getLocFromIndex(end) };
  };
  return { ...file, locOf };
}

/** Has the rules that run on `sourceCode` use an analysis that is already there, as the command's is. */
export function adopt(sourceCode: AnyContext["sourceCode"], file: Omit<LintedFile, "locOf">): void {
  adopted.set(sourceCode.ast, file);
}

function analysed(context: AnyContext): Omit<LintedFile, "locOf"> {
  const { settings, project, view, path } = open(context);
  const analysis = project.analysisOf(view.snapshot, declared.get(context.sourceCode.ast), settings.helpers);
  const module = analysis.graph.moduleAt(path)!;
  return { settings, view, analysis, module, wording: new Wording(view, module) };
}

/** True once for each linted file, so that only one rule tells of skipped files. */
export function isFirstToAsk(context: AnyContext): boolean {
  const state = open(context);
  if (state.toldOfSkipped) return false;
  return (state.toldOfSkipped = true);
}

function open(context: AnyContext): Opened {
  const { sourceCode, cwd } = context;
  // oxlint reuses one `sourceCode` for every file, but not one tree.
  return memo(opened, sourceCode.ast, () => {
    const settings = readSettings(context.settings.interlock, cwd);
    const physical = realPath(resolve(cwd, context.physicalFilename));
    const isBlock = context.filename !== context.physicalFilename;
    const path = isBlock ? join(dirname(physical), `${basename(physical)}#${basename(context.filename)}`) : physical;
    const tree = { program: sourceCode.ast, comments: sourceCode.getAllComments() } as unknown as ParsedTree;
    const buffer = { path, text: sourceCode.text, tree, isBlock };
    const project = projectOf(buffer, cwd, settings);
    return { settings, project, path, view: project.view(buffer), toldOfSkipped: false };
  });
}
