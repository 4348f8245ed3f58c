import { type Call, methodName, receiverOf } from "../../../analysis/callgraph/model.js";
import type { FileUse } from "../../../analysis/effects/file-uses.js";
import { descend } from "../../../analysis/effects/propagation.js";
import { mentionsOf } from "../../../analysis/effects/summary/function-facts.js";
import { type Expr, stringOf, within } from "../../../analysis/ir/module-ir.js";
import { definitionOf } from "../../../analysis/ir/queries.js";
import { libraryResult } from "../../../analysis/paths/library-values.js";
import type { SymbolicEvaluator } from "../../../analysis/paths/symbolic-evaluator.js";
import { contains, type SymbolicValue } from "../../../analysis/paths/symbolic-value.js";
import { decides } from "./deciding-tests.js";
import { HOLE } from "./path-shapes.js";

/** Whether the code after a listing picks names by how they end, and so takes `path` but not its lock file. */
export function isFiltered(symbolic: SymbolicEvaluator, use: FileUse, path: string): boolean {
  const calls = descend(use.top)
    .slice(-2)
    .map(({ call }) => call);
  if (calls.some(isUsedTwice)) return false;
  return calls.some(({ fn, site }) =>
    fn.module.calls.some(
      (other) =>
        other.site.to > site.to &&
        within(other.site.to, fn.ir) &&
        (fn.id > 0 || other.site.to < site.to + 40) &&
        picksByName(other, path) &&
        decides(other, (test) => picksByName(test, path) || picksOthers(test)) &&
        testsItems(symbolic, other, use.access.call),
    ),
  );
}

/** Whether the whole list is kept in a variable, and may be used beside what is picked from it. */
function isUsedTwice({ fn: { module, ir }, site }: Call): boolean {
  const { variables, sites } = module.ir;
  const id = variables.findIndex(({ assignments }) =>
    assignments.some(({ value }) => value.kind === "result" && sites[value.site] === site),
  );
  return (mentionsOf(module).get(id) ?? []).filter((point) => point > site.to && point <= ir.to).length > 1;
}

/** Whether a test is of the names that a listing gives, and not of some others. */
function testsItems(symbolic: SymbolicEvaluator, test: Call, listing: Call): boolean {
  const valueOf = ({ fn }: Call, expr: Expr): SymbolicValue => symbolic.of(fn.module, expr);
  const names = libraryResult(listing, (arg) => valueOf(listing, arg));
  return (
    !names ||
    [receiverOf(test) ?? [], test.site.args]
      .flat()
      .some((operand) => contains(valueOf(test, operand), ({ key }) => key === names.key))
  );
}

/** Whether a test lets in only another sort of entry, among which there is no lock file or temporary file. */
function picksOthers(call: Call): boolean {
  const name = methodName(call);
  const [arg] = call.site.args;
  const ending = name === "endsWith" && arg ? stringOf(definitionOf(call.fn.module.ir, arg)) : undefined;
  return ending === undefined ? name === "isDirectory" : ![".lok", ".tmp"].some((own) => own.endsWith(ending));
}

function picksByName(call: Call, path: string): boolean {
  const { fn, site, apis } = call;
  const { ir } = fn.module;
  const name = methodName(call) ?? "";
  const isNegated = fn.ir.returns.some(
    (value) =>
      value.kind === "operation" &&
      value.operator === "!" &&
      value.operands[0]?.kind === "result" &&
      ir.sites[value.operands[0].site] === site,
  );
  if (isNegated) return false;
  if (name === "isDirectory") return site.use === "returned";
  if (/^(test|exec|match)$/.test(name)) {
    const given = name === "match" ? site.args[0] : receiverOf(call);
    const pattern = given && definitionOf(ir, given);
    return pattern?.kind === "operation" && takesOnlyData(pattern.operator, path);
  }
  if (name === "endsWith") {
    const ending = stringOf(site.args[0] && definitionOf(ir, site.args[0]));
    if (goesOnWithOthers(call)) return false;
    // A test for another ending, such as `.tmp`, leaves those files out and lets all others in.
    return ending !== undefined && (path.endsWith(ending) || (!/\.\w+$/.test(path) && !/te?mp$|bak$|~$/.test(ending)));
  }
  const isParsed =
    apis.some(({ callee }) => callee.module === "path" && callee.name === "parse") &&
    ir.reads.some(
      (read) => read.object.kind === "result" && ir.sites[read.object.site] === site && read.name === "ext",
    );
  if (!isParsed && name !== "extname" && !apis.some(({ callee }) => callee.name === "extname")) return false;
  if (leavesOutAnEnding(call, path)) return false;
  const onlyStrips = (outer: Call): boolean =>
    within(site.to, outer.site) &&
    (/^(basename|replace|slice)$/.test(methodName(outer) ?? "") ||
      outer.apis.some(({ callee }) => callee.name === "basename"));
  return !fn.calls.some(onlyStrips);
}

/** Whether the names that pass a test are skipped, or those that fail it are the ones that are worked on. */
function goesOnWithOthers({ fn, site }: Call): boolean {
  const { ir } = fn.module;
  return fn.regions.some(
    ({ kind, facts, leaves }) =>
      kind === "branch" &&
      facts.some(({ subject, truthy }) => {
        const value = definitionOf(ir, subject);
        return value.kind === "result" && ir.sites[value.site] === site && truthy === leaves;
      }),
  );
}

/** Whether the ending that a call gives is compared so as to leave out some other files, and let in all the rest. */
function leavesOutAnEnding({ fn, site }: Call, path: string): boolean {
  const { ir } = fn.module;
  const isEnding = (expr: Expr): boolean => {
    const value = definitionOf(ir, expr);
    return value.kind === "member"
      ? isEnding(value.object)
      : value.kind === "result" && within(site.to, ir.sites[value.site]!);
  };
  const comparisons = (exprs: readonly (Expr | undefined)[], operator: RegExp): (readonly Expr[])[] =>
    exprs.flatMap((expr) =>
      expr?.kind === "operation" && operator.test(expr.operator) && expr.operands.some(isEnding) ? [expr.operands] : [],
    );
  const skips = fn.regions.flatMap(({ leaves, test }) => (leaves ? test : []));
  return (
    comparisons(fn.ir.returns, /^!==?$/).length > 0 ||
    comparisons(skips, /^===?$/)
      .flat()
      .some((operand) => !path.endsWith(stringOf(operand) ?? ""))
  );
}

/** Whether a regular expression matches a name that the file can have, and not its lock file or its temporary file. */
function takesOnlyData(literal: string, path: string): boolean {
  let pattern: RegExp;
  try {
    pattern = new RegExp(/^\/(.+)\/$/s.exec(literal)?.[1] ?? "");
  } catch {
    // The IR has dropped the flag that made it valid.
    return false;
  }
  const [known, ...holes] = path.slice(path.lastIndexOf("/") + 1).split(HOLE);
  const ending = /\.\w+$/.exec(holes.at(-1) ?? "")?.[0] ?? "";
  const names = holes.length > 0 ? ["a", "1"].map((filler) => known! + filler + ending) : [known!];
  return (
    names.some((name) => pattern.test(name)) &&
    !names.some((name) => pattern.test(`${name}.lok`) || pattern.test(`.${name}.0a.tmp`))
  );
}
