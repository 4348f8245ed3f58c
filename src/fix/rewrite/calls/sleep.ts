import type { AsyncCounterpart, EditSet } from "../edit-set.js";
import type { FixSite } from "../../fix-site.js";
import { layoutOf } from "../../../syntax/layout.js";
import { is, type Node, type NodeOf, type Variable, variableAt } from "../../../syntax/nodes.js";
import { statementsIn } from "../../../syntax/span.js";

const CLOCK = /^(Date\.now\(\)|performance\.now\(\)|\+?new Date\(\)|new Date\(\)\.getTime\(\))$/;
const FRESH_SET = /^new Int32Array\(new SharedArrayBuffer\([\w.]+\)\)$/;

/** `await sleep(ms)` for an `Atomics.wait` that nothing can wake, and whose result is not looked at. */
export function sleepInstead(site: FixSite, node: NodeOf<"CallExpression">): AsyncCounterpart | undefined {
  const { source } = site;
  if (hidesMath(site, node)) return undefined;
  const [cell, , expected, time] = node.arguments;
  if (!cell || !time || source.getText(expected) !== "0" || !is(node.parent, "ExpressionStatement")) return undefined;
  const variable = variableOf(site, cell);
  const isWaitedOn = (id: Node): boolean =>
    is(id.parent, "CallExpression") && source.getText(id.parent.callee) === "Atomics.wait";
  const mentions = variable?.references.filter((reference) => !reference.init) ?? [];
  const made = variable ? initialOf(variable) : cell;
  const buffer = is(made, "NewExpression") ? variableOf(site, made.arguments[0]) : undefined;
  const isFresh = buffer
    ? buffer.references.length === 2 && source.getText(initialOf(buffer)).startsWith("new SharedArrayBuffer(")
    : made && FRESH_SET.test(source.getText(made));
  if (!isFresh || !mentions.every(({ identifier }) => isWaitedOn(identifier))) return undefined;
  const change = (draft: EditSet): void => {
    if (!draft.claims(node)) return;
    draft.replace(node.range, `await ${draft.imports.name("scheduler", "sleep", node)}(${notNegative(site, time)})`);
    const isLast = variable && mentions.length === 1 && !is(variable.defs[0]?.parent?.parent, "ExportNamedDeclaration");
    if (isLast) for (const unused of [variable, buffer]) removeDeclaration(draft, unused);
  };
  return { name: "sleep", change };
}

/** `await sleep(ms)` for an empty loop that runs until the clock reaches a time. */
export function sleepForSpin(site: FixSite, loop: Node | undefined): AsyncCounterpart | undefined {
  const { source } = site;
  if (!is(loop, "WhileStatement", "DoWhileStatement", "ForStatement") || hidesMath(site, loop)) return undefined;
  const { test, body } = loop;
  const isEmpty = (node: Node): boolean =>
    is(node, "EmptyStatement") ||
    (is(node, "ContinueStatement") && !node.label) ||
    (is(node, "BlockStatement") && node.body.every(isEmpty));
  if (!isEmpty(body) || !is(test, "BinaryExpression") || !/^[<>]=?$/.test(test.operator)) return undefined;
  if (is(loop, "ForStatement") && loop.update) return undefined;
  const [low, high] = test.operator.startsWith("<") ? [test.left, test.right] : [test.right, test.left];
  const isClock = (node: Node | undefined): boolean => node !== undefined && CLOCK.test(source.getText(node));
  const elapsed = is(low, "BinaryExpression") && low.operator === "-" && isClock(low.left) ? low : undefined;
  if (!elapsed && !isClock(low)) return undefined;
  const sum = (node: Node | undefined): NodeOf<"BinaryExpression"> | undefined =>
    is(node, "BinaryExpression") && node.operator === "+" ? node : undefined;
  // The time is `start + ms` or `now - start < ms`, with `start` read just above; or `end`, set to `now + ms` there.
  const mark = variableOf(site, elapsed?.right ?? sum(high)?.left ?? high);
  const declaration = mark?.defs[0]?.parent;
  const list = statementsIn(loop.parent);
  const header = is(loop, "ForStatement") ? loop.init : null;
  const isAdjacent = declaration && (declaration === header || declaration === list?.[list.indexOf(loop) - 1]);
  const initial = mark && isAdjacent ? initialOf(mark) : undefined;
  const duration = isClock(initial)
    ? elapsed
      ? high
      : sum(high)?.right
    : !elapsed && !sum(high) && isClock(sum(initial)?.left)
      ? sum(initial)?.right
      : undefined;
  if (header && (!duration || header !== declaration)) return undefined;
  const operand = (node: Node): string =>
    /Binary|Logical|Conditional/.test(node.type) ? `(${source.getText(node)})` : source.getText(node);
  const change = (draft: EditSet): void => {
    if (!draft.claims(loop)) return;
    const time = duration
      ? notNegative(site, duration)
      : `Math.max(0, ${site.isTypeScript ? "+" : ""}${operand(high)} - ${operand(low).replace(/^new Date\(\)$/, "Date.now()")} || 0)`;
    const sharesLine = source.getTokenAfter(loop)?.loc.start.line === loop.loc.end.line;
    draft.replace(
      loop.range,
      `await ${draft.imports.name("scheduler", "sleep", loop)}(${time})${sharesLine ? ";" : layoutOf(source).semicolon}`,
    );
    if (duration && !header && mark?.references.length === 2) removeDeclaration(draft, mark);
  };
  // Such a loop gives each call a millisecond of its own, which calls that sleep would share.
  const isTick = duration ? /^[01]$/.test(source.getText(duration)) : isClock(initial) || test.operator.endsWith("=");
  return {
    name: "sleep",
    change,
    doubt: isTick ? "calls that wait for the clock to tick would wake together" : undefined,
  };
}

/** `sleep` refuses a time that is negative or no number, which the blocking forms took for none. */
function notNegative(site: FixSite, time: Node): string {
  const text = site.source.getText(time);
  const variable = variableOf(site, time);
  const value = variable ? initialOf(variable) : time;
  const isSure = value !== undefined && /^[\d_\s*+.]+$/.test(site.source.getText(value));
  return isSure ? text : `Math.max(0, ${/Logical|Conditional/.test(time.type) ? `(${text})` : text} || 0)`;
}

function hidesMath({ source }: FixSite, node: Node): boolean {
  return (variableAt(source, node, "Math")?.defs.length ?? 0) > 0;
}

function variableOf({ source }: FixSite, node: Node | undefined): Variable | undefined {
  return is(node, "Identifier") ? variableAt(source, node, node.name) : undefined;
}

/** The value of a variable that is never assigned again. */
function initialOf({ defs: [definition], references }: Variable): Node | undefined {
  const isConstant = references.every((reference) => reference.init || !reference.isWrite());
  return isConstant && is(definition?.node, "VariableDeclarator") ? (definition.node.init ?? undefined) : undefined;
}

function removeDeclaration(draft: EditSet, variable: Variable | undefined): void {
  const declaration = variable?.defs[0]?.parent;
  if (
    is(declaration, "VariableDeclaration") &&
    declaration.declarations.length === 1 &&
    statementsIn(declaration.parent)
  ) {
    draft.remove(declaration);
  }
}
