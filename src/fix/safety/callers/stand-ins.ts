import type { Call, Module } from "../../../analysis/callgraph/model.js";
import { hasOnlyKnownTargets } from "../../../analysis/effects/summary/known-targets.js";
import { stringOf } from "../../../analysis/ir/module-ir.js";
import { spell } from "../../../analysis/ir/queries.js";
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
  if (isPatched) return `the project puts another function in the place of ${cited}`;
  const test = [name, module]
    .flatMap((mocked) => graph.index(mocksIn).get(mocked))
    .find((user) => user.ir.specifiers.some((given) => pointsTo.moduleOf(user, given) === call.fn.module));
  return test && `${test.file.name} mocks ${cited}`;
}

/** The members and modules that a test replaces. */
function mocksIn(module: Module): [string, Module][] {
  const { ir, file } = module;
  return (file.isTest ? ir.sites : [])
    .filter(({ callee, args }) => args.length > 0 && MOCKS.test(spell(ir, callee)))
    .flatMap(({ args }) => args.flatMap((arg) => stringOf(arg) ?? []))
    .map((name) => [name.replace(/^node:/, ""), module]);
}
