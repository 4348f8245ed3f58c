import type { Fn } from "../../../analysis/callgraph/model.js";
import { ancestors, is, isFunction, keyOf, type Node } from "../../../syntax/nodes.js";
import type { FixSite } from "../../fix-site.js";

/** Whether a function, or one around it, is turned into text to run somewhere else, where no new import would reach it. */
export function isRunAsText(site: FixSite, fn: Fn): boolean {
  const node = site.functionOf(fn);
  return (node ? [node, ...ancestors(node)] : []).filter(isFunction).some((outer) => {
    const declaration = is(outer.parent, "VariableDeclarator") ? outer.parent : outer;
    const named = site.source.getDeclaredVariables(declaration).filter(({ defs }) => defs[0]?.type !== "Parameter");
    return [outer, ...named.flatMap(({ references }) => references.map(({ identifier }) => identifier))].some(
      isMadeText,
    );
  });
}

function isMadeText({ parent }: Node): boolean {
  return (
    is(parent, "TemplateLiteral") ||
    (is(parent, "BinaryExpression") && parent.operator === "+") ||
    (is(parent, "MemberExpression") && keyOf(parent) === "toString") ||
    (is(parent, "CallExpression") && is(parent.callee, "MemberExpression") && keyOf(parent.callee) === "evaluate")
  );
}
