import { methodEffectOf } from "../../catalog/call-effects.js";
import { type Call, type Fn, methodName, type Module } from "../../analysis/callgraph/model.js";
import { hasUnseenCallers } from "../../analysis/callgraph/unseen-callers.js";
import { libraryEffectOf } from "../../analysis/effects/summary/library-calls.js";
import type { Expr } from "../../analysis/ir/module-ir.js";
import { definitionOf } from "../../analysis/ir/queries.js";
import { is } from "../../syntax/nodes.js";
import { FixSite } from "../fix-site.js";
import type { Workspace } from "../workspace.js";

const DEEPEST = 4;
const DATA_TYPE = /^(string|Buffer|Uint8Array|ArrayBuffer)(<\w+>)?$/;

/** Whether data is known to be neither `undefined` nor `null`. */
export function isPresent(workspace: Workspace, module: Module, data: Expr | undefined, depth = 0): boolean {
  if (!data || depth > DEEPEST) return false;
  const holds = (expr: Expr | undefined, where = module): boolean => isPresent(workspace, where, expr, depth + 1);
  const value = definitionOf(module.ir, data);
  switch (value.kind) {
    case "literal":
      return value.value !== null;
    case "concat":
    case "allocation":
      return true;
    case "either":
      return value.conditional ? value.options.every((option) => holds(option)) : holds(value.options.at(-1));
    case "result":
      return givesData(module.calls[value.site]!, holds);
    case "parameter": {
      const owner = module.functions[value.fn]!;
      const isAlwaysGiven = (): boolean =>
        owner.incoming.length > 0 &&
        !hasUnseenCallers(owner) &&
        owner.incoming.every(({ call, args }) => holds(args[value.index], call.fn.module));
      return isDeclaredData(workspace, owner, value.index) || isAlwaysGiven();
    }
    default:
      return false;
  }
}

function givesData(call: Call, holds: (expr: Expr | undefined, where?: Module) => boolean): boolean {
  if (call.targets.length > 0)
    return call.targets.every(
      ({ callee: { ir, module } }) => ir.returns.length > 0 && ir.returns.every((value) => holds(value, module)),
    );
  // It gives `undefined` for that.
  if (call.apis.some(({ callee }) => callee.name === "JSON.stringify")) return holds(call.site.args[0]);
  if (call.apis.some(({ callee }) => callee.name === "JSON.parse")) return false;
  return /^(computes|file|wraps)$/.test(libraryEffectOf(call) ?? methodEffectOf(methodName(call)) ?? "");
}

function isDeclaredData(workspace: Workspace, fn: Fn, index: number): boolean {
  const site = /\.[cm]?tsx?$/.test(fn.module.file.path) ? FixSite.of(workspace, fn.module) : undefined;
  const parameter = site?.functionOf(fn)?.params[index];
  const type =
    is(parameter, "Identifier") && !parameter.optional ? parameter.typeAnnotation?.typeAnnotation : undefined;
  const options = is(type, "TSUnionType") ? type.types : type ? [type] : [];
  return options.length > 0 && options.every((option) => DATA_TYPE.test(site!.source.getText(option)));
}
