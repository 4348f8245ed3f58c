import type { Fn } from "../../../analysis/callgraph/model.js";
import { isLogging } from "../../../analysis/effects/summary/library-calls.js";
import { ancestors, descendants, is, keyOf, type Node, ownerOf } from "../../../syntax/nodes.js";
import { endsFunction } from "../../../syntax/span.js";
import type { FixSite } from "../../fix-site.js";

/** Express always makes these two objects, so that one member of either can be read without fail. */
const PLAIN_READ = /^(const|let|var) (\w+ = req\.(params|query)(\.\w+)?|\{[\w\s,]*\} = req\.(params|query));?$/;
const ERROR_TEXT = /^(message|code|name|stack)$/;
const ANSWER = /^(json|send|end|sendStatus|redirect|render|sendFile|download|write|writeHead)$/;

/**
 * Whether a statement of an Express handler cannot throw: it is a plain read, or a `try` whose `catch` logs and gives
 * an answer that is sure to be taken. Express refuses a second answer, a status that is no number, and circular data.
 */
export function throwsNothing(site: FixSite, fn: Fn, statement: Node): boolean {
  const { source } = site;
  if (!is(statement, "TryStatement")) return PLAIN_READ.test(source.getText(statement));
  const { block, handler, finalizer } = statement;
  if (!handler || finalizer || (handler.param && !is(handler.param, "Identifier"))) return false;
  const [response, next] = fn.ir.parameters.slice(1).map(({ name }) => name);
  const error = handler.param?.name;
  const named = (node: Node, name: string | undefined): boolean => is(node, "Identifier") && node.name === name;
  const logs = site.callsIn(fn, handler.range).flatMap((call) => (isLogging(call) && site.nodeOf(call)) || []);

  // The error itself may be circular, which matters unless it is turned into text.
  const isData = (node: Node, isText = false): boolean => {
    if (is(node, "Literal") || (isText && named(node, error))) return true;
    if (is(node, "MemberExpression")) return named(node.object, error) && ERROR_TEXT.test(keyOf(node) ?? "");
    const makesText = is(node, "TemplateLiteral", "BinaryExpression", "CallExpression");
    return partsOf(node, error)?.every((part) => isData(part, isText || makesText)) ?? false;
  };
  const isLogged = (node: Node): boolean => is(node, "Identifier") || isData(node);
  const isAnswer = (node: Node): boolean => {
    if (named(node, response)) return true;
    if (!is(node, "CallExpression") || !is(node.callee, "MemberExpression")) return false;
    const method = keyOf(node.callee) ?? "";
    const takes = /^(status|sendStatus)$/.test(method) ? isStatus : /^(json|send|end)$/.test(method) && isData;
    return takes && node.arguments.every((arg) => takes(arg)) && isAnswer(node.callee.object);
  };
  const steps = handler.body.body.map((step) =>
    is(step, "ExpressionStatement") ? step.expression : is(step, "ReturnStatement") ? step.argument : step,
  );
  const isQuiet = (step: Node | null): boolean =>
    step === null ||
    (is(step, "CallExpression") && (logs.includes(step) || named(step.callee, next)) && step.arguments.every(isLogged));
  const [answer, second] = steps.filter((step) => !isQuiet(step));
  if (!answer) return true;
  const earlier = descendants(source, block).filter((node) => named(node, response) && mayAnswer(node));
  return (
    second === undefined &&
    isAnswer(answer) &&
    earlier.every((node) => ownerOf(node) === ownerOf(block) && isLast(node))
  );
}

function isStatus(node: Node): boolean {
  return is(node, "Literal") && typeof node.value === "number";
}

/** The values that an expression is put together from, if putting them together cannot fail. */
function partsOf(node: Node, error: string | undefined): readonly Node[] | undefined {
  if (is(node, "TemplateLiteral")) return node.expressions;
  if (is(node, "LogicalExpression") || (is(node, "BinaryExpression") && node.operator === "+"))
    return [node.left, node.right];
  if (is(node, "ChainExpression", "TSAsExpression")) return [node.expression];
  if (is(node, "ObjectExpression"))
    return node.properties.map((part) => (is(part, "Property") && !part.computed ? part.value : part));
  if (is(node, "CallExpression") && is(node.callee, "Identifier") && node.callee.name === "String")
    return node.arguments;
  if (!is(node, "ConditionalExpression") || !is(node.test, "BinaryExpression")) return undefined;
  const { left, operator } = node.test;
  const asksKind = operator === "instanceof" && is(left, "Identifier") && left.name === error;
  return asksKind ? [node.consequent, node.alternate] : undefined;
}

/** Whether a mention of the response sends an answer, or hands it to code that may. */
function mayAnswer(mention: Node): boolean {
  let node = mention;
  for (; is(node.parent, "MemberExpression", "CallExpression"); node = node.parent) {
    if (is(node.parent, "CallExpression") && node.parent.callee !== node) return true;
    if (is(node.parent, "MemberExpression") && ANSWER.test(keyOf(node.parent) ?? "")) return true;
  }
  return node === mention;
}

/** Whether nothing that could throw comes after the statement of a mention. */
function isLast(mention: Node): boolean {
  const statement = ancestors(mention).find(({ type }) => /(Statement|Declaration)$/.test(type))!;
  const isOwnCall = !is(mention.parent, "CallExpression");
  return (
    isOwnCall && (is(statement, "ReturnStatement") || (is(statement, "ExpressionStatement") && endsFunction(statement)))
  );
}
