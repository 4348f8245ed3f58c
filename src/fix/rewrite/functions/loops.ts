import { type Call, type Fn, methodName, receiverOf } from "../../../analysis/callgraph/model.js";
import { mentionsOf } from "../../../analysis/effects/summary/function-facts.js";
import type { Expr, Variable } from "../../../analysis/ir/module-ir.js";
import { layoutOf } from "../../../syntax/layout.js";
import {
  ancestors,
  descendants,
  type FunctionNode,
  is,
  type Node,
  type NodeOf,
  ownerOf,
} from "../../../syntax/nodes.js";
import { isLoop, ownNodes, statementsIn } from "../../../syntax/span.js";
import type { FixSite } from "../../fix-site.js";
import { declareAsync } from "./declare-async.js";
import type { EditSet, Offer } from "../edit-set.js";

/** The edit by which a call that runs a callback for each item waits for it. */
export interface Iteration extends Offer {
  readonly call: Call;
  /** The items still take turns. */
  readonly isSerial: boolean;
}

const MAKES_LIST = /^(Object\.(keys|values|entries)|Array\.from|(promises\.)?readdir(Sync)?)$/;
const KEEPS_LIST = /^(filter|map|slice|sort|reverse|toSorted|toReversed)$/;

/** How to let a function await that is written as the argument of `forEach` or `map`. */
export function iterationOf(site: FixSite, fn: Fn, node: FunctionNode): Iteration | undefined {
  const [edge, other] = fn.incoming;
  const written = edge && !other && edge.call.targets.length === 0 ? site.callOf(edge.call) : undefined;
  if (!edge || !written || written.arguments.length > 1 || written.arguments[0] !== node) return undefined;
  const { call } = edge;
  if (is(written.parent, "ChainExpression") || /\?\./.test(site.source.getText(written.callee))) return undefined;
  if (methodName(call) === "forEach") return asLoop(site, call, written, fn, node);
  if (methodName(call) !== "map") return undefined;
  const change = (draft: EditSet): void => {
    if (!draft.claims(written)) return;
    declareAsync(site, draft, node);
    draft.await(written, "", "Promise.all");
  };
  const doubt = `${site.workspace.wording.cite(call)} would run it for all its items at once`;
  return { call, change, doubt, isSerial: false };
}

/** `list.forEach((item) => { … })` as `for (const item of list) { … }`. */
function asLoop(
  site: FixSite,
  call: Call,
  { parent: statement, callee }: NodeOf<"CallExpression">,
  fn: Fn,
  node: FunctionNode,
): Iteration | undefined {
  const { source } = site;
  const { params, body } = node;
  if (!is(statement, "ExpressionStatement") || !statementsIn(statement.parent) || !is(callee, "MemberExpression"))
    return undefined;
  const patterns = params.filter((param) => is(param, "Identifier", "ObjectPattern", "ArrayPattern"));
  if (node.id || callee.computed || params.length === 0 || params.length > 2 || patterns.length < params.length)
    return undefined;
  const own = ownNodes(source, [body]);
  const returns = own.filter((inner) => is(inner, "ReturnStatement"));
  const variables = source.getDeclaredVariables(node);
  const isMovable =
    (fn.ir.arrow || !descendants(source, body).some((inner) => /^(this|arguments)$/.test(source.getText(inner)))) &&
    !own.some(
      (inner) => is(inner, "FunctionDeclaration") || (is(inner, "VariableDeclaration") && inner.kind === "var"),
    ) &&
    !own.some((inner) => is(inner, "LabeledStatement") || (is(inner, "ExpressionStatement") && inner.directive)) &&
    returns.every((jump) => !jump.argument && !ancestors(jump).some((outer) => isLoop(outer) && own.includes(outer))) &&
    // The names in a loop's head hide the outer ones from its list as well.
    !descendants(source, callee.object).some(
      (inner) => is(inner, "Identifier") && variables.some(({ name }) => name === inner.name),
    );
  if (!isMovable) return undefined;
  const isList =
    isNewList(call.fn, receiverOf(call)!) && !descendants(source, ownerOf(statement) ?? statement).some(hasHole);
  const [item, index] = patterns.map(({ range, typeAnnotation }) =>
    source.text.slice(range[0], typeAnnotation?.range[0] ?? range[1]),
  );
  const isAssigned = variables.some(({ references }) => references.some((use) => use.isWrite() && !use.init));
  const change = (draft: EditSet): void => {
    if (!draft.claims(statement)) return;
    const dot = source.getTokenBefore(callee.property)!;
    // A map and a set give their `forEach` what these two methods list.
    const items = index ? ".entries()" : isList ? "" : ".values()";
    const head = `for (${isAssigned ? "let" : "const"} ${index ? `[${index}, ${item}]` : item} of `;
    const isBlock = is(body, "BlockStatement");
    const open = isBlock ? body : source.getTokenAfter(source.getTokenBefore(body, { filter: isArrow })!)!;
    const close = source.getTokenBefore(source.getLastToken(statement.expression)!, { filter: isNoComma })!;
    draft.insert(statement.range[0], head, "open-loop");
    draft.replace([source.getTokenBefore(dot)!.range[1], open.range[0]], `${items}) `);
    draft.replace([close.range[1], statement.range[1]], isBlock ? "" : layoutOf(source).semicolon || ";");
    for (const jump of returns) draft.replace(source.getFirstToken(jump)!.range, "continue");
  };
  const doubt = isList ? undefined : `${site.workspace.wording.cite(call)} may go over something that a loop cannot`;
  return { call, change, doubt, isSerial: true };
}

/** `forEach` skips a hole, and a loop does not. */
function hasHole(node: Node): boolean {
  return is(node, "ArrayExpression") && node.elements.includes(null);
}

function isArrow({ value }: { readonly value: string }): boolean {
  return value === "=>";
}

function isNoComma({ value }: { readonly value: string }): boolean {
  return value !== ",";
}

/** Whether an expression is an array without holes that nothing else can lengthen. */
function isNewList(fn: Fn, list: Expr): boolean {
  const { ir, calls } = fn.module;
  for (let expr: Expr | undefined = list; expr;) {
    if (expr.kind === "variable") {
      const { assignments, owner }: Variable = ir.variables[expr.id]!;
      if (owner !== fn.id || assignments.length !== 1 || mentionsOf(fn.module).get(expr.id)?.length !== 1) return false;
      expr = assignments[0]!.value;
    } else if (expr.kind === "result") {
      const maker: Call = calls[expr.site]!;
      if (maker.targets.length > 0) return false;
      if (maker.apis.length > 0 && maker.apis.every(({ callee }) => MAKES_LIST.test(callee.name))) return true;
      expr = KEEPS_LIST.test(methodName(maker) ?? "") ? receiverOf(maker) : undefined;
    } else return expr.kind === "allocation" && ir.allocations[expr.id]!.kind === "list";
  }
  return false;
}
