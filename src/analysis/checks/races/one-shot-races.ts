import { CHECKOUT_FILE } from "../../../catalog/file-operations.js";
import { storesArguments } from "../../../catalog/plain-calls.js";
import { callsWithin, methodName, receiverOf } from "../../callgraph/model.js";
import { isConstant } from "../../ir/queries.js";
import { type Expr, stringOf, within } from "../../ir/module-ir.js";
import { passages, taintOf } from "../../effects/dependence.js";
import type { FileUse } from "../../effects/file-uses.js";
import { movesWithin } from "../../effects/moves.js";
import type { ReadWritePair } from "../../effects/read-write-pairs.js";
import type { Taint } from "../../effects/taint.js";
import { render } from "../../paths/symbolic-value.js";
import { isPerUser } from "./file-policy.js";

/**
 * Whether two runs of a program that runs and ends plausibly meet at a pair and lose something: a claim, state that
 * all of a user's terminals share, or state that accumulates. A release script has its checkout to itself.
 */
export function meetsAnotherRun({ file }: FileUse, pair: ReadWritePair): boolean {
  const path = render(file, () => "-");
  if (claimsFile(pair) || /\.(pid|lock)$/.test(path)) return true;
  if (pair.kind === "create-race") return false;
  if (isPerUser(file)) return true;
  const outermost = CHECKOUT_FILE.test(path) ? undefined : taintOf(pair.first);
  if (!outermost) return false;
  // What the helpers do to state that they keep is out of sight.
  if (pair.throughState) return true;
  return [...passages(pair.write, outermost, "arguments")].some(({ taint }) => accumulates(taint));
}

/** A file that holds the process id is a claim, and two claimants are the very fault. */
export function claimsFile({ write: { anchor } }: ReadWritePair): boolean {
  return anchor.fn.module.ir.reads.some((read) => within(read.point, anchor.fn.ir) && read.name === "pid");
}

/** Whether a function counts on from the data, or adds to it or takes from it an entry that the source does not fix. */
function accumulates(taint: Taint): boolean {
  const { fn } = taint;
  const { ir } = fn.module;
  const isData = (expr: Expr | undefined): boolean => expr !== undefined && taint.carries(expr);
  const varies = (expr: Expr): boolean => !isConstant(ir, expr) && !isData(expr);
  const grows = (expr: Expr): boolean => {
    switch (expr.kind) {
      case "operation":
        return /^(\+\+|-=?)$/.test(expr.operator) && expr.operands.some(isData);
      case "concat":
        return (
          expr.parts.some(isData) &&
          expr.parts.some((part) => varies(part) || (part.kind === "literal" && stringOf(part) === undefined))
        );
      case "allocation": {
        const { properties, items, parents } = ir.allocations[expr.id]!;
        const entries = [...items, ...parents];
        return (entries.some(isData) && !entries.every(isData)) || properties.some(([, value]) => grows(value));
      }
      default:
        return false;
    }
  };
  return (
    movesWithin(fn).some(({ values }) => values.some(grows)) ||
    ir.stores.some(({ to, object, key }) => within(to, fn.ir) && key && !isConstant(ir, key) && isData(object)) ||
    callsWithin(fn).some((call) => {
      const name = methodName(call) ?? "";
      const changes = storesArguments(name) || /^(concat|filter|delete|remove)/.test(name);
      return call.site.args.some(grows) || (changes && isData(receiverOf(call)));
    })
  );
}
