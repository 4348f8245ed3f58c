// Plain data that is handed round until the data gate's guesses undo each other.
import { join } from "node:path";
import { expect, test } from "vitest";
import { Graph } from "../../src/analysis/callgraph/graph.js";
import { LiveAnalysis } from "../../src/analysis/incremental/live-analysis.js";
import { Project } from "../../src/analysis/project/project.js";
import { temporaryProject, writeFiles } from "../harness/lint.js";
import { chooser } from "../harness/statements.js";
import { STRESS } from "../harness/stress.js";
import { firstDifference, graphText } from "./graph-text.js";

const MIXED = "it is read from a value that may be any of many plain objects";
const range = (count: number) => Array.from({ length: count }, (_, index) => index);
const chain = (length: number): string => (length === 0 ? "null" : `{ run: make(), next: ${chain(length - 1)} }`);
const list = (length: number) => `const make = () => () => 1; export const head = ${chain(length)};`;
const walk = (step: string) =>
  `import { head } from "./list.js"; import { rest } from "./rest.js";
   function walk(node) { node.run(); walk(${step}); } walk(head);`;

test("a walk that is fed by itself is marked while its list is long, whichever file an edit changes", () => {
  const root = temporaryProject({
    "list.js": list(12),
    "walk.js": walk("node.next"),
    "rest.js": "export const rest = (node) => node.next;",
  });
  const project = new Project(root);
  const live = new LiveAnalysis([], undefined, true);
  const after = (files: Record<string, string>) => {
    writeFiles(root, files);
    const { snapshot } = project.view();
    const { graph } = live.at(snapshot);
    expect(firstDifference(graphText(graph), graphText(new Graph(snapshot)))).toBeUndefined();
    const { targets, bounded } = graph.moduleAt(join(root, "walk.js"))!.calls[0]!;
    return bounded ?? targets.length;
  };
  expect(after({})).toBe(MIXED);
  expect(after({ "list.js": list(5) })).toBe(1);
  expect(after({ "list.js": list(20) })).toBe(MIXED);
  expect(after({ "walk.js": walk("rest(node)") })).toBe(MIXED);
  expect(after({ "rest.js": "export const rest = (node) => node.other;" })).toBe(1);
  expect(after({ "rest.js": "export const rest = (each) => each.next;" })).toBe(MIXED);
  expect(live.builds).toBe(1);
});

const FILES = range(6);

/** A module of two functions that pass records, and parts of records, to those of the others. */
function moduleText(index: number, choose: ReturnType<typeof chooser>, isCalled: boolean) {
  const callee = () => `m${choose(FILES)}.${choose(["f", "g"])}`;
  const value = () => choose([() => "x", () => "x", () => "x.next", () => chain(choose([1, 1, 2, 4]))])();
  const statement = () =>
    choose([
      () => `${callee()}(${value()});`,
      () => `${callee()}(${chain(1)});`,
      () => `${callee()}(${callee()}(${value()}));`,
      () => `if (x) return ${value()};`,
      () => `x.next = ${chain(1)};`,
    ])();
  const body = () =>
    `x.run(); ${range(choose([1, 2, 3]))
      .map(statement)
      .join(" ")}`;
  return `${FILES.map((each) => `import * as m${each} from "./m${each}.js";`).join(" ")}
    const make = () => () => ${index};
    export function f(x) { ${body()} } export function g(x) { ${body()} }
    ${isCalled ? `f(${chain(1)}); g(${chain(1)});` : ""}`;
}

/** After each of 20 edits: where the edited graph first differs from a new one, and whether that has passed a bound. */
function* edits(seed: number, isCalled: boolean) {
  const choose = chooser(seed);
  const text = (index: number) => moduleText(index, choose, isCalled);
  const root = temporaryProject(Object.fromEntries(FILES.map((each) => [`m${each}.js`, text(each)])));
  const project = new Project(root);
  const live = new LiveAnalysis([], undefined, true);
  for (const edit of range(20)) {
    const index = choose(FILES);
    const { snapshot } = project.view({ path: join(root, `m${index}.js`), text: text(index) });
    const cold = new Graph(snapshot);
    const difference = firstDifference(graphText(live.at(snapshot).graph), graphText(cold));
    yield { where: `${seed}:${edit}`, difference, isMarked: cold.calls.some(({ bounded }) => bounded) };
  }
}

// Past the bound, gates that feed each other can settle in more than one way, so only graphs within it are compared.
test("edits that tangle a program leave no trace once it is back within the bound", { timeout: 600_000 }, () => {
  let returns = 0;
  for (const seed of range(Number(process.env.RUNS ?? (STRESS ? 1000 : 20)))) {
    let wasMarked = false;
    for (const { where, difference, isMarked } of edits(seed, true)) {
      if (!isMarked) expect(difference, where).toBeUndefined();
      if (wasMarked && !isMarked) returns++;
      wasMarked = isMarked;
    }
  }
  expect(returns).toBeGreaterThan(10);
});

// Nothing is known of what these functions are given, so their reads of `next` are guesses that undo themselves.
test.for([5, 9, 56])("a guess that is withdrawn in the middle of a cycle stays withdrawn (seed %i)", (seed) => {
  for (const { where, difference } of edits(seed, false)) expect(difference, where).toBeUndefined();
});
