import type { Call, Fn } from "../../../analysis/callgraph/model.js";
import { factsOf } from "../../../analysis/effects/summary/function-facts.js";
import { contactsOf, libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import { type Region, within } from "../../../analysis/ir/module-ir.js";
import { isTrue, propertyOf } from "../../../analysis/ir/queries.js";

export function isExistenceTest({ apis }: Call): boolean {
  return apis.some(({ callee }) => /^(exists|access|pathExists)/.test(callee.name));
}

export function makesFolder({ apis }: Call): boolean {
  return apis.some(({ callee }) => /^(promises\.)?(mkd|ensureDir)/.test(callee.name));
}

export function givesMode({ fn, site: { args } }: Call): boolean {
  return args[1]?.kind === "literal" || propertyOf(fn.module.ir, args[1], "mode") !== undefined;
}

/** The tests that must have found their file for the code in `regions` to run. */
export function passedTests(fn: Fn, regions: readonly Region[]): Call[] {
  return regions.flatMap(({ facts }) =>
    facts.flatMap(({ subject, truthy, weak }) => {
      const call = subject.kind === "result" && truthy && !weak ? fn.module.calls[subject.site]! : undefined;
      return call && isExistenceTest(call) ? call : [];
    }),
  );
}

/** Whether a test decides nothing but a `mkdir` that would also pass were the folder there. */
export function onlySparesMkdir(test: Call): boolean {
  const { fn } = test;
  const { ir, calls } = fn.module;
  const isIt = ({ kind, test: condition }: Region): boolean => {
    const [operand] = condition?.kind === "operation" && condition.operator === "!" ? condition.operands : [];
    return kind === "branch" && operand?.kind === "result" && calls[operand.site] === test;
  };
  const arm = isExistenceTest(test) ? fn.regions.find(isIt) : undefined;
  if (!arm || arm.leaves || fn.regions.some((other) => other !== arm && other.group === arm.group)) return false;
  const { stores, assignments } = factsOf(fn);
  const inside = fn.calls.filter(({ site }) => within(site.to, arm));
  const ensuresFolder = (call: Call): boolean =>
    contactsOf(call)[0]?.effect === "make-folder" && isTrue(propertyOf(ir, call.site.args[1], "recursive"));
  return (
    inside.some((call) => ensuresFolder(call) && call.site.use === "discarded") &&
    inside.every((call) => ensuresFolder(call) || libraryEffectOf(call) === "computes") &&
    !fn.regions.some((inner) => inner.leaves && within(inner.from, arm)) &&
    ![...stores, ...assignments.map(({ assignment }) => assignment)].some(({ to }) => within(to, arm))
  );
}
