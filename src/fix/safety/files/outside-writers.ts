// The packages and other programs that are told of a file, and use it in ways that cannot be seen.
import {
  CHANGING_NAME,
  PASSING_NAME,
  PATH_OPTION,
  PROGRAM_MODULES,
  READING_NAME,
} from "../../../catalog/call-effects.js";
import type { Analysis } from "../../../analysis/analysis.js";
import type { Graph } from "../../../analysis/callgraph/graph.js";
import { type Call, methodName, type Module } from "../../../analysis/callgraph/model.js";
import { libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import type { Expr, ModuleIR } from "../../../analysis/ir/module-ir.js";
import { definitionOf } from "../../../analysis/ir/queries.js";
import { memo } from "../../../analysis/maps.js";
import { evaluatorOf, type SymbolicEvaluator } from "../../../analysis/paths/symbolic-evaluator.js";
import { concat, render, type SymbolicValue, text } from "../../../analysis/paths/symbolic-value.js";
import type { Workspace } from "../../workspace.js";
import { isRegistrar } from "../callers/registrations.js";
import { bySpelling, FileNames, mayBeSame, mayHold, type NamedFile } from "./file-names.js";
import { isFixedPart, isTelling } from "./path-shapes.js";

/** A call of a program, or of a package's function that the catalogue lacks, with one path that it is given. */
interface Outsider {
  readonly call: Call;
  /** What its name says. A program `changes`, and one that `uses` a file may also change it or keep it open. */
  readonly does: "changes" | "uses" | "reads";
  readonly given: NamedFile;
}

/** An outsider that is given a file itself, or else a folder that holds it. */
type Meeting = Outsider & { readonly isFile: boolean };

const DEEPEST_ARGUMENT = 3;
const BETWEEN_WORDS = /[\s"'`=<>|;&()]+/;

/** A call that may change one of the files. */
export function outsideWriterOf(workspace: Workspace, files: readonly NamedFile[]): Call | undefined {
  return meetings(workspace, files).find(mayChange)?.call;
}

/** A call that is handed the path of one of the files, and may keep that open. */
export function outsideKeeperOf(workspace: Workspace, files: readonly NamedFile[]): Call | undefined {
  return meetings(workspace, files).find(({ does, isFile }) => isFile && does !== "reads")?.call;
}

/** A call that is handed a folder with one of the files in it, and may take in all that lies there. */
export function outsideListerOf(workspace: Workspace, files: readonly NamedFile[]): Call | undefined {
  return meetings(workspace, files).find(({ isFile }) => !isFile)?.call;
}

/**
 * A call that may do its work before it returns, and so never met a synchronous use of the files under way. To a use
 * that only reads, only a change matters.
 */
export function synchronousOutsiderOf(
  workspace: Workspace,
  files: readonly NamedFile[],
  which: "changes" | "all",
): Call | undefined {
  return meetings(workspace, files).find(
    (met) => mayBeSynchronous(met.call) && (mayChange(met) || (which === "all" && met.isFile)),
  )?.call;
}

function mayChange({ call, does, isFile }: Meeting): boolean {
  // What is changed as a module loads is over by then, but a package that is set up there keeps its file.
  const isOver = call.fn.id === 0 && does === "changes" && (!isFile || (runsProgram(call) && mayBeSynchronous(call)));
  return !isOver && (does === "changes" || (does === "uses" && isFile));
}

function mayBeSynchronous({ apis, site }: Call): boolean {
  return (
    site.use !== "awaited" &&
    apis.some(({ callee }) => callee.module !== "child_process" || callee.name.endsWith("Sync"))
  );
}

function runsProgram({ apis }: Call): boolean {
  return apis.some(({ callee }) => PROGRAM_MODULES.has(callee.module));
}

function meetings({ analysis }: Workspace, files: readonly NamedFile[]): Meeting[] {
  const outsiders = analysis.one(Outsiders);
  return bySpelling(files).flatMap((file) =>
    [...new Set(file.parts.filter(isTelling).flatMap((part) => outsiders.givenPart(part)))].flatMap((outsider) => {
      const { given } = outsider;
      // To most packages, a text that starts with a slash is an address.
      if (given.file.kind === "text" && isAbsolute(given) && !isAbsolute(file) && !runsProgram(outsider.call))
        return [];
      const last = given.parts.at(-1)!;
      // Of a folder that the machine names, such as the home folder, only what lies right in it counts.
      const isAbove = (isFixedPart(last) ? file.parts.slice(0, -1) : file.parts.slice(-2, -1)).includes(last);
      if (isAbove && mayHold(given, file)) return { ...outsider, isFile: false };
      const mayBeIt = last === file.parts.at(-1) || (given.parts.length > 1 && file.parts.length > 1);
      return mayBeIt && mayBeSame(given, file) ? { ...outsider, isFile: true } : [];
    }),
  );
}

function isAbsolute({ file }: NamedFile): boolean {
  return render(file, () => "*").startsWith("/");
}

/** The outsiders of a project. Few are ever asked for, so the index has their calls alone, and not their paths. */
class Outsiders {
  private readonly known = new Map<Call, Outsider[]>();

  constructor(private readonly analysis: Analysis) {}

  /** Those whose path has this part. */
  givenPart(part: string): Outsider[] {
    const { graph } = this.analysis;
    return graph
      .index(callsByPart)
      .get(part)
      .flatMap((call) => memo(this.known, call, () => outsidersAt(call, graph.one(evaluatorOf))))
      .filter(({ given }) => given.parts.includes(part));
  }
}

/** The calls of a module's outsiders, under each part of their paths that says something. */
function* callsByPart({ file, calls }: Module, _: unknown, graph: Graph): Iterable<[string, Call]> {
  // That of `graph.one` would hold on to every value that it has lifted to a caller.
  const symbolic = evaluatorOf(graph);
  for (const call of file.isTest ? [] : calls)
    for (const part of new Set(outsidersAt(call, symbolic).flatMap(({ given }) => given.parts.filter(isTelling))))
      yield [part, call];
}

function outsidersAt(call: Call, symbolic: SymbolicEvaluator): Outsider[] {
  const does = conductOf(call);
  if (!does) return [];
  const { fn, site } = call;
  const names = new FileNames(symbolic);
  return site.args
    .flatMap((whole) => candidatesIn(fn.module.ir, whole))
    .flatMap((arg) => names.completed(fn, symbolic.of(fn.module, arg)))
    .flatMap(([namer, value]) => pathsIn(value, runsProgram(call)).flatMap((path) => names.spelled(namer, path, fn)))
    .map((named) => ({ call, does, given: withoutPattern(named) }));
}

function conductOf(call: Call): Outsider["does"] | undefined {
  const names = call.apis.flatMap(({ callee: { module, name } }) =>
    module === "globalThis" ? [] : `${module} ${name}`,
  );
  if (names.length === 0 || call.site.args.length === 0 || libraryEffectOf(call)) return undefined;
  if (runsProgram(call)) return "changes";
  // These are given the name of a route or of an event.
  if ((call.edges.length > 0 && isRegistrar(call)) || methodName(call) === "emit") return undefined;
  if (names.some((name) => CHANGING_NAME.test(name))) return "changes";
  if (names.every((name) => PASSING_NAME.test(name))) return undefined;
  return names.every((name) => READING_NAME.test(name)) ? "reads" : "uses";
}

/** The parts of an argument that can be paths. The others are not worth working out. */
function candidatesIn(ir: ModuleIR, arg: Expr, depth = 0): Expr[] {
  const value = definitionOf(ir, arg);
  if (value.kind === "literal") return typeof value.value === "string" ? [value] : [];
  if (value.kind !== "allocation") return /^(function|operation|unknown|this|module)$/.test(value.kind) ? [] : [arg];
  const { items, parents, properties } = ir.allocations[value.id]!;
  const options = properties.flatMap(([key, option]) => (PATH_OPTION.test(key) ? option : []));
  const inner = depth < DEEPEST_ARGUMENT ? [...items, ...parents, ...options] : [];
  return inner.flatMap((part) => candidatesIn(ir, part, depth + 1));
}

/** The paths in a value: itself, its items and options, and for a program each word of a command. */
function pathsIn(value: SymbolicValue, isCommand: boolean): SymbolicValue[] {
  const within = (parts: readonly SymbolicValue[]): SymbolicValue[] =>
    parts.flatMap((part) => pathsIn(part, isCommand));
  if (value.kind === "either") return within(value.parts);
  if (value.kind === "record")
    return within(value.parts.filter((_, at) => value.names[0] === "0" || PATH_OPTION.test(value.names[at]!)));
  if (!isCommand) return [value];
  // A command that is put together, as by `join`, has the words of what went into it.
  if (value.kind === "apply")
    return [value, ...within(value.parts.filter(({ kind }) => /^(record|concat)$/.test(kind)))];
  const words: SymbolicValue[][] = [[]];
  for (const piece of value.kind === "concat" ? value.parts : [value]) {
    const [first, ...rest] = piece.kind === "text" ? piece.text.split(BETWEEN_WORDS).map(text) : [piece];
    words.at(-1)!.push(first!);
    words.push(...rest.map((word) => [word]));
  }
  return words.length > 1 ? [value, ...within(words.map(concat))] : [value];
}

/** A pattern stands for the folder in which it is matched. */
function withoutPattern(named: NamedFile): NamedFile {
  const start = named.parts.findIndex((part) => isFixedPart(part) && part.includes("*"));
  return start < 0 ? named : { ...named, parts: named.parts.slice(0, start) };
}
