import type { Cost } from "../../catalog/blocking-calls.js";
import { type Fn, ownExports } from "../callgraph/model.js";
import { type Expr, memberOf as member } from "../ir/module-ir.js";
import { apiLabel } from "../../catalog/api-name.js";
import { type Argument, optionsAmong, presume } from "./arguments.js";
import type { Callee } from "./objects.js";
import { OrdinaryPath } from "./ordinary-path.js";
import type { PackageGraph } from "./package-graph.js";
import { memberOf, type Presumed, STATE } from "./presumed.js";
import { Presumptions } from "./presumptions.js";

/** How a call into a package blocks. It keeps nothing of the package's graph alive. */
export interface PackageEffect {
  /** The package's functions on the way, and last the catalogued call. */
  readonly chain: readonly string[];
  readonly cost: Cost;
  /** The call that blocks only asks about a file or changes one directory entry. */
  readonly isBrief: boolean;
}

/** A call on the way to an API, or of it. */
export interface WrittenCall {
  readonly args: readonly Argument[];
  readonly isNew: boolean;
}

/** The members and the calls, as `()`, that an API's name is made of. */
export function stepsOf(name: string): string[] {
  return name.replaceAll("()", ".()").split(".").filter(Boolean);
}

/** Whether any path at all leads from an API to a blocking call. */
export function mayBlock(graph: PackageGraph, name: string): boolean {
  return functionsAt(graph, stepsOf(name)).some((fn) => graph.blockers.has(fn));
}

/** What a call of an API does on its ordinary path. `calls` has one entry for each `()` in the name, and then its own. */
export function effectOf(graph: PackageGraph, name: string, calls: readonly WrittenCall[]): PackageEffect | undefined {
  const presumptions = new Presumptions(graph, optionsAmong(calls.flatMap(({ args }) => args)));
  const steps = stepsOf(name);
  const pending = [...calls];
  let [self, value]: Presumed[] = [STATE, STATE];
  const calleesAt = (end: number, { args }: WrittenCall): Callee[] => {
    const known = value?.kind === "object" ? value : undefined;
    const functions = known?.fn ? [known.fn] : functionsAt(graph, steps.slice(0, end));
    return functions.map((fn) => ({ fn, args: args.map(presume), self: self ?? STATE, outer: known?.env }));
  };
  for (const [index, step] of steps.entries()) {
    if (step !== "()") {
      [self, value] = [value, memberOf(value ?? STATE, step)];
      continue;
    }
    const call = pending.shift()!;
    const [callee, second] = calleesAt(index, call);
    [self, value] = [STATE, callee && !second ? presumptions.objects.resultOf(callee, call.isNew, true) : STATE];
  }
  const last = pending[0]!;
  const descent = new OrdinaryPath(graph, presumptions).ofAll(calleesAt(steps.length, last), last.isNew);
  if (!descent) return undefined;
  const names = descent.functions
    .map(({ ir }) => ir.name)
    .filter((own, index, all) => own && own !== "default" && own !== all[index - 1]);
  const { row, cost } = descent.cause;
  return {
    chain: [...names, apiLabel(row)],
    cost,
    isBrief: cost === "probe" || (cost === "io" && row.minor === "brief"),
  };
}

function functionsAt(graph: PackageGraph, steps: readonly string[]): Fn[] {
  if (!graph.entry) return [];
  const exports = ownExports(graph.entry);
  // An API's name does not tell a module from its default export.
  const value = steps.reduce<Expr>(
    (object, step) =>
      step === "()"
        ? { kind: "either", options: [member(object, "()"), member(object, "prototype")] }
        : member(object, step),
    { kind: "either", options: [exports, member(exports, "default")] },
  );
  return graph.functionsOf(graph.entry, value);
}
