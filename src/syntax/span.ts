import {
  ancestors,
  contains,
  descendants,
  is,
  isFunction,
  keyOf,
  type Node,
  type NodeOf,
  type Owner,
  ownerOf,
  type Range,
} from "./nodes.js";
import type { SourceFile } from "./source-file.js";

/** Code that can be moved into a callback: neighbouring statements, or one expression. */
export interface Span {
  readonly kind: "statements" | "expression";
  readonly nodes: readonly Node[];
  readonly range: Range;
  readonly owner: Owner;
}

export type Jump = NodeOf<"ReturnStatement" | "BreakStatement" | "ContinueStatement">;

/** The smallest span with all the nodes in it. `isPromise` says that a node alone stands for all its work. */
export function spanOver(nodes: readonly Node[], isPromise: (node: Node) => boolean): Span | undefined {
  const [first] = nodes;
  const owner = first && ownerOf(first);
  if (!owner || nodes.some((node) => ownerOf(node) !== owner)) return undefined;
  const path = [first, ...ancestors(first)];
  const common = path.find((outer) => nodes.every((node) => contains(outer, node)))!;
  if (nodes.includes(common) && isPromise(common)) return spanOf("expression", [common], owner);
  const list = statementsIn(common);
  if (list) {
    const holding = list.flatMap((statement, index) => (nodes.some((node) => contains(statement, node)) ? index : []));
    return spanOf("statements", list.slice(holding[0], holding.at(-1)! + 1), owner);
  }
  for (const node of path.slice(path.indexOf(common))) {
    if (statementsIn(node.parent) || isBareBody(node)) return spanOf("statements", [node], owner);
    if (node.parent === owner) return spanOf("expression", [node], owner);
  }
  return undefined;
}

export function spanOf(kind: Span["kind"], nodes: readonly Node[], owner: Owner): Span {
  return { kind, nodes, owner, range: [nodes[0]!.range[0], nodes.at(-1)!.range[1]] };
}

export function statementsIn(node: Node | undefined): readonly Node[] | undefined {
  if (is(node, "BlockStatement", "Program")) return node.body;
  return is(node, "SwitchCase") ? node.consequent : undefined;
}

/** The body of an `if` or a loop, written without braces. */
export function isBareBody(node: Node): boolean {
  const { parent } = node;
  if (is(parent, "IfStatement")) return parent.test !== node;
  return isLoop(parent) && parent.body === node;
}

export function isLoop(
  node: Node | undefined,
): node is NodeOf<"ForStatement" | "ForInStatement" | "ForOfStatement" | "WhileStatement" | "DoWhileStatement"> {
  return is(node, "ForStatement", "ForInStatement", "ForOfStatement", "WhileStatement", "DoWhileStatement");
}

/** The nodes of the span that run as part of it, which leaves out what is inside its functions. */
export function ownNodes(source: SourceFile, nodes: readonly Node[]): Node[] {
  return nodes.flatMap((node) => descendants(source, node, (inner) => !isFunction(inner)));
}

export function isAwait(node: Node): boolean {
  return is(node, "AwaitExpression") || (is(node, "ForOfStatement") && node.await);
}

export function isInside({ range: [from, to] }: Pick<Span, "range">, node: Pick<Node, "range">): boolean {
  return from <= node.range[0] && node.range[1] <= to;
}

/** The statements that leave the span. */
export function jumpsOut(source: SourceFile, span: Span): Jump[] {
  return ownNodes(source, span.nodes).filter((node): node is Jump => {
    if (!is(node, "BreakStatement", "ContinueStatement")) return is(node, "ReturnStatement");
    const target = ancestors(node).find((outer) =>
      node.label
        ? is(outer, "LabeledStatement") && outer.label.name === node.label.name
        : isLoop(outer) || (is(node, "BreakStatement") && is(outer, "SwitchStatement")),
    );
    return !target || !isInside(span, target);
  });
}

/** Whether the function has nothing left to do after a statement. */
export function endsFunction(statement: Node): boolean {
  const { parent } = statement;
  if (isFunction(parent)) return true;
  if (is(parent, "BlockStatement")) return parent.body.at(-1) === statement && endsFunction(parent);
  return is(parent, "IfStatement", "TryStatement", "CatchClause") && endsFunction(parent);
}

export function isPromiseMethod(node: Node | undefined): node is NodeOf<"CallExpression"> {
  return (
    is(node, "CallExpression") &&
    is(node.callee, "MemberExpression") &&
    /^(then|catch|finally)$/.test(keyOf(node.callee) ?? "")
  );
}

/** The `await`s or `return`s that come later for a promise that is first kept in a variable. */
export function laterWaits(source: SourceFile, node: Node): Node[] {
  const holder = ancestors(node).find((outer) => /Statement$|Declarator$|Function/.test(outer.type));
  if (!is(holder, "VariableDeclarator") || isWaitedFor(node)) return [];
  const mentions = source
    .getDeclaredVariables(holder)
    .flatMap(({ references }) => references.map(({ identifier }) => identifier));
  return mentions.filter((mention) => ownerOf(mention) === ownerOf(node) && isWaitedFor(mention));
}

/** Whether the promise that a node gives is awaited or returned by the statement that it is in. */
export function isWaitedFor(node: Node): boolean {
  for (const outer of ancestors(node)) {
    if (is(outer, "AwaitExpression", "ReturnStatement", "ArrowFunctionExpression")) return true;
    if (/Statement$|Declarator$/.test(outer.type) || (is(outer, "UnaryExpression") && outer.operator === "void")) break;
  }
  return false;
}

/** Whether a `using` declaration comes before a node in one of the blocks around it. */
export function isDisposedAfter(node: Node): boolean {
  return ancestors(node).some((outer) =>
    statementsIn(outer)?.some(
      (statement) =>
        is(statement, "VariableDeclaration") && statement.kind.endsWith("using") && statement.range[0] < node.range[0],
    ),
  );
}
