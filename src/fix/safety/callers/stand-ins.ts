import type { Graph } from "../../../analysis/callgraph/graph.js";
import { importedModules } from "../../../analysis/callgraph/importers.js";
import type { Call, Module } from "../../../analysis/callgraph/model.js";
import { hasOnlyKnownTargets } from "../../../analysis/effects/summary/known-targets.js";
import { COPIES, stringOf } from "../../../analysis/ir/module-ir.js";
import { definitionOf, spell } from "../../../analysis/ir/queries.js";
import type { PointsTo } from "../../../analysis/points-to/points-to.js";
import type { Workspace } from "../../workspace.js";

const MOCKS = /(^|\.)(spyOn|stub|mock|doMock|method|replace|proxyquire|mockRequire)$/;

/** Why a library call may in fact go to something else, which need not have the async form. As a clause. */
export function doubtAboutCallee({ analysis: { graph }, wording }: Workspace, call: Call): string | undefined {
  const { pointsTo } = graph;
  const { module, name } = call.apis[0]!.callee;
  const cited = wording.cite(call);
  if (!hasOnlyKnownTargets(graph, call)) return `${cited} may call something else than ${module}`;
  const isPatched = pointsTo.heap.stores
    .get(name)
    ?.some(({ module: writer, store }) =>
      pointsTo.valuesOf(writer, store.object).some((value) => value.kind === "api" && value.api.module === module),
    );
  if (isPatched || graph.index(patchedIn).has(module))
    return `the project puts another function in the place of ${cited}`;
  const test = [name, module]
    .flatMap((mocked) => graph.index(mocksIn).get(mocked))
    .find((user) => mayLoad(graph, user, call.fn.module));
  return test && `${test.file.name} mocks ${cited}`;
}

/** Whether a test's mocks may be in place while a module runs. One that loads no module may set up others. */
function mayLoad(graph: Graph, test: Module, module: Module): boolean {
  const loaded = new Set([test]);
  for (const importer of loaded) {
    if (importer === module) return true;
    for (const imported of importedModules(graph, importer)) loaded.add(imported);
  }
  return [...loaded].every(({ file }) => file.isTest);
}

/** The libraries whose members a module assigns under computed names, or copies over. */
function patchedIn(module: Module, pointsTo: PointsTo): [string, true][] {
  return (module.file.isTest ? [] : module.ir.stores)
    .filter(
      ({ name, object }) =>
        (name === undefined || name === COPIES) && /^(module|member)$/.test(definitionOf(module.ir, object).kind),
    )
    .flatMap(({ object }) => pointsTo.valuesOf(module, object))
    .flatMap((value) =>
      value.kind === "api" && /^(default)?$/.test(value.api.name) ? [[value.api.module, true]] : [],
    );
}

/** The members and modules that a test replaces. */
function mocksIn(module: Module): [string, Module][] {
  const { ir, file } = module;
  return (file.isTest ? ir.sites : [])
    .filter(({ callee, args }) => args.length > 0 && MOCKS.test(spell(ir, callee)))
    .flatMap(({ args }) => args.flatMap((arg) => stringOf(arg) ?? []))
    .map((name) => [name.replace(/^node:/, ""), module]);
}
