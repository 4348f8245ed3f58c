// A graph that takes no edits is compacted, and an editable one is not, so the two must agree.
import { join } from "node:path";
import { expect, test } from "vitest";
import { Graph } from "../../src/analysis/callgraph/graph.js";
import type { Expr } from "../../src/analysis/ir/module-ir.js";
import type { Value } from "../../src/analysis/points-to/values.js";
import { Project } from "../../src/analysis/project/project.js";
import { apiKey } from "../../src/catalog/api-name.js";
import { REPOSITORY } from "../harness/lint.js";

function nameOf(value: Value): string {
  if (value.kind === "object") return `${value.module.file.name}#${value.rank}`;
  return value.kind === "api" ? apiKey(value.api) : value.kind;
}

function valuesIn({ modules, pointsTo }: Graph): string[] {
  return modules.flatMap((module) => {
    const { reads, sites } = module.ir;
    const calls = sites.flatMap(({ callee, args }, site): Expr[] => [callee, ...args, { kind: "result", site }]);
    return [...reads, ...calls].map((expr) => pointsTo.valuesOf(module, expr).map(nameOf).join());
  });
}

test("compaction changes the values of no expression", () => {
  const { snapshot } = new Project(join(REPOSITORY, "src/runtime")).view();
  const compacted = new Graph(snapshot);
  expect(compacted.pointsTo.guesses.cycles.hasPins).toBe(false);
  const values = valuesIn(compacted);
  expect(values.filter(Boolean).length).toBeGreaterThan(1000);
  expect(values).toEqual(valuesIn(new Graph(snapshot, [], undefined, true)));
});
