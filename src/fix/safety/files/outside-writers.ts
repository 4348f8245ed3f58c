import { CHANGING_NAME, PROGRAM_MODULES } from "../../../catalog/call-effects.js";
import type { Graph } from "../../../analysis/callgraph/graph.js";
import type { Call, Module } from "../../../analysis/callgraph/model.js";
import { libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import { evaluatorOf } from "../../../analysis/paths/symbolic-evaluator.js";
import { render } from "../../../analysis/paths/symbolic-value.js";
import type { Workspace } from "../../workspace.js";
import type { NamedFile } from "./file-names.js";

/** A call of another program, or of a package's function that seems to change files, that names one of these or its folder. */
export function outsideWriterOf({ analysis }: Workspace, files: readonly NamedFile[]): Call | undefined {
  const index = analysis.graph.index(namesGivenIn);
  return [...new Set(files.flatMap(({ parts }) => parts))].flatMap((part) => index.get(part))[0];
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
