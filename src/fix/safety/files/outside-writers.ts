import { CHANGING_NAME, PASSING_NAME, PATH_OPTIONS, PROGRAM_MODULES } from "../../../catalog/call-effects.js";
import type { Graph } from "../../../analysis/callgraph/graph.js";
import type { Call, Module } from "../../../analysis/callgraph/model.js";
import { libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import { stringOf } from "../../../analysis/ir/module-ir.js";
import { definitionOf, propertyOf } from "../../../analysis/ir/queries.js";
import { evaluatorOf } from "../../../analysis/paths/symbolic-evaluator.js";
import { render } from "../../../analysis/paths/symbolic-value.js";
import type { Workspace } from "../../workspace.js";
import type { NamedFile } from "./file-names.js";
import { shapesOf } from "./path-shapes.js";

/** A call of another program, or of a package's function that seems to change files, that names one of these or its folder. */
export function outsideWriterOf({ analysis }: Workspace, files: readonly NamedFile[]): Call | undefined {
  const index = analysis.graph.index(namesGivenIn);
  return [...new Set(files.flatMap(({ parts }) => parts))].flatMap((part) => index.get(part))[0];
}

/** A call of a package that the catalogue lacks, which is handed the very path of one of the files, or of its folder. */
export function packageUserOf(
  { analysis }: Workspace,
  files: readonly NamedFile[],
  what: "file" | "folder",
): Call | undefined {
  const paths = files.map(({ parts }) => (what === "file" ? parts : parts.slice(0, -1)).join("/"));
  return [...new Set(paths)].flatMap((path) => (path ? analysis.graph.index(pathsGivenIn).get(path) : []))[0];
}

function* pathsGivenIn({ file, calls, ir }: Module, _: unknown, graph: Graph): Iterable<[string, Call]> {
  for (const call of file.isTest ? [] : calls) {
    const mayKeep = call.apis.some(
      ({ callee }) => callee.module !== "globalThis" && !PASSING_NAME.test(`${callee.module} ${callee.name}`),
    );
    if (!mayKeep || call.edges.length > 0 || libraryEffectOf(call)) continue;
    const options = call.site.args.flatMap((arg) => PATH_OPTIONS.flatMap((key) => propertyOf(ir, arg, key) ?? []));
    for (const arg of [...call.site.args.slice(0, 2), ...options]) {
      // Most arguments are no paths, and are not worth working out.
      const value = definitionOf(ir, arg);
      const isJoined =
        value.kind === "result" && calls[value.site]!.apis.some(({ callee }) => callee.module === "path");
      if (!isJoined && value.kind !== "concat" && /^(\/|$)/.test(stringOf(value) ?? "")) continue;
      const symbolic = graph.one(evaluatorOf);
      for (const parts of shapesOf(symbolic.frames.settle(symbolic.of(call.fn.module, arg))))
        yield [parts.join("/"), call];
    }
  }
}

/** The last part of each path in the arguments of such calls. */
function* namesGivenIn({ file, calls }: Module, _: unknown, graph: Graph): Iterable<[string, Call]> {
  for (const call of file.isTest ? [] : calls) {
    const mayChange = call.apis.some(
      ({ callee: { module, name } }) => PROGRAM_MODULES.has(module) || CHANGING_NAME.test(`${module} ${name}`),
    );
    if (!mayChange || call.fn.id === 0 || libraryEffectOf(call)) continue;
    for (const arg of call.site.args) {
      const value = graph.one(evaluatorOf).of(call.fn.module, arg);
      for (const term of value.kind === "record" ? value.parts : [value])
        for (const path of render(term, () => "*").split(/[\s"']+/)) {
          const name = path.split("/").findLast((part) => part !== "" && !part.includes("*"));
          if (name) yield [name, call];
        }
    }
  }
}
