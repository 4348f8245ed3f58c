import type { TSESLint } from "@typescript-eslint/utils";
import type { LockCall } from "../../../catalog/lock-libraries.js";
import type { CallNode } from "../../../syntax/call-nodes.js";
import { importName } from "../imports.js";
import { indentOf, layoutOf } from "../../../syntax/layout.js";
import { ancestors, contains, descendants, is, isFunction, type Node, type NodeOf } from "../../../syntax/nodes.js";
import { type LockHandle, outermost } from "../../../syntax/lock-handle.js";
import { targetOf } from "../../../syntax/loop-exits.js";
import { endingAt, guardsIn, lastPieceOf } from "../../../syntax/semicolons.js";
import type { SourceFile } from "../../../syntax/source-file.js";

type Edits = TSESLint.RuleFix[];

/** The statements that run under a lock, which are to move into a block of their own. */
interface Span {
  /** The statement that they follow: the acquisition, or the test of what `tryLockFile` gave. */
  readonly head: Node;
  readonly body: readonly Node[];
  /** Where the moved text ends: after the last release or statement, and a comment on its line. */
  readonly end: number;
  /** The statements that release, all of which go. */
  readonly releases: readonly Node[];
  /** Nothing comes after it in the function. */
  readonly isLast: boolean;
}

/** Turns `const lock = await lockFile(path)` and its releases into `withFileLock(path, …)`. */
export function wrapInFileLock(source: SourceFile, helpers: string, handle: LockHandle): Edits | null {
  const { acquire, binding, reads, releases, isDisposed } = handle;
  const span = spanOf(source, handle);
  const [path, options, extra] = acquire.arguments;
  if (!span || !path || extra || isDisposed || !contains(span.head, acquire) || is(path, "SpreadElement")) return null;
  const inner = span.body.flatMap((statement) => descendants(source, statement, (node) => !isFunction(node)));
  const returns = inner.some((node) => is(node, "ReturnStatement"));
  const cannotMove = (node: Node): boolean =>
    is(node, "YieldExpression") ||
    (is(node, "VariableDeclaration") && node.kind === "var") ||
    (is(node, "BreakStatement", "ContinueStatement") && !inner.includes(targetOf(node)!));
  if (inner.some(cannotMove) || (returns && !span.isLast) || source.getCommentsInside(span.head).length > 0)
    return null;
  if (binding && !(is(binding, "VariableDeclarator") && is(binding.id, "Identifier"))) return null;
  const others = reads.filter((read) => !span.releases.some((release) => contains(release, read)));
  if (others.some(({ range }) => range[1] > span.end) || releases.length !== span.releases.length) return null;

  const { local, edits } = importName(source, helpers, "locks", "withFileLock", acquire);
  const parameter = others[0] ? source.getText(others[0]) : "";
  const opening = `${returns ? "return " : ""}await ${local}(${source.getText(path)}, async (${parameter}) => {`;
  const closing = `}${options ? `, ${source.getText(options)}` : ""})${endingAt(source, span.end)}`;
  return [...edits, { range: [span.head.range[0], span.end], text: opening + moved(source, span) + closing }];
}

/** Moves the releases of a lock into one `finally`. */
export function releaseInFinally(source: SourceFile, handle: LockHandle, row: LockCall): Edits | null {
  const span = spanOf(source, handle);
  const { binding } = handle;
  // After a `tryLockFile`, the `try` has to start where the lock is known to be there.
  if (!span || (row.neverWaits && !is(span.head, "IfStatement"))) return null;
  const { newline, indent, semicolon } = layoutOf(source);
  const last = span.releases.at(-1);
  const name = is(binding, "VariableDeclarator") && is(binding.id, "Identifier") ? binding.id.name : undefined;
  const release = last ? source.getText(last) : name && releaseText(name, row) + semicolon;
  if (!release) return null;
  const outer = newline + indentOf(source, span.head);
  const start = endOfLine(source, span.head);
  const text = `${outer}try {${moved(source, span, start)}} finally {${outer}${indent}${release}${outer}}`;
  return [{ range: [start, span.end], text }];
}

function releaseText(handle: string, { family, name }: LockCall): string {
  if (family === "interlock") return `await ${handle}.release()`;
  return family === "mutex" || name.endsWith("Sync") ? `${handle}()` : `await ${handle}()`;
}

/** Adds the missing `await`, and the `async` that it needs where that is safe. */
export function addAwait(node: CallNode, mayTurnAsync: boolean): Edits | null {
  const fn = ancestors(node).find(isFunction);
  const isInline = is(fn?.parent, "CallExpression") && !fn.returnType && !fn.generator;
  if (fn && !fn.async && !(mayTurnAsync && isInline)) return null;
  const whole = outermost(node);
  const isVoid = is(whole.parent, "UnaryExpression") && whole.parent.operator === "void";
  const [start] = (isVoid ? whole.parent! : whole).range;
  const wait: TSESLint.RuleFix = isVoid
    ? { range: [start, start + "void".length], text: "await" }
    : { range: [start, start], text: "await " };
  return fn && !fn.async ? [{ range: [fn.range[0], fn.range[0]], text: "async " }, wait] : [wait];
}

function spanOf(source: SourceFile, { acquire, owner, releases, tests }: LockHandle): Span | undefined {
  const first = ancestors(acquire).find((node) => is(node, "VariableDeclaration", "ExpressionStatement"));
  const block = first?.parent;
  if (!first || !contains(owner, first) || !is(block, "BlockStatement")) return undefined;
  if (is(first, "VariableDeclaration") && first.declarations.length > 1) return undefined;
  const following: Node[] = block.body.slice(block.body.findIndex((statement) => statement === first) + 1);
  const [next] = following;
  const isGuard = is(next, "IfStatement") && !next.alternate && tests.some((test) => isAbsenceTest(next.test, test));
  const head = isGuard ? following.shift()! : first;
  const statements = releases.flatMap((call) => releaseStatement(call) ?? []).sort((a, b) => a.range[0] - b.range[0]);
  const isMovable = (release: Node): boolean =>
    release.range[0] >= head.range[1] &&
    contains(block, release) &&
    source.getCommentsInside(release).length === 0 &&
    (closedBy(release, block).parent === block || isQuiet(source, nextOf(release)));
  if (statements.length < releases.length || !statements.every(isMovable)) return undefined;

  const final = following.findLastIndex((statement) =>
    statements.some((release) => closedBy(release, block) === statement),
  );
  const isEarlier = (release: Node): boolean =>
    following.slice(0, final).some((one) => closedBy(release, block) === one);
  if (final >= 0 && statements.some((release) => isEarlier(release) && !isQuiet(source, nextOf(release))))
    return undefined;
  const rest = final < 0 ? [] : following.slice(final + 1);
  // A closing `return result` moves along, since `result` is declared inside.
  const takesRest = rest.length === 1 && isQuiet(source, rest[0]);
  const body = final < 0 || takesRest ? following : following.slice(0, final + 1);
  const last = body.at(-1);
  if (!last || statements.some(({ range }) => range[1] > last.range[1])) return undefined;
  // These statements go, and the line below would lose its `;` or join the one above.
  if ([head, ...statements].some(({ range }) => guardsIn(source).has(range[1]))) return undefined;
  const range: [number, number] = [head.range[1], last.range[1]];
  const isUsedOutside = (statement: Node): boolean =>
    source
      .getDeclaredVariables(statement)
      .some(({ references }) => references.some(({ identifier }) => !contains({ range }, identifier)));
  if (body.some(isUsedOutside)) return undefined;
  const isLast = is(last, "ReturnStatement") || (block.parent === owner && last === block.body.at(-1));
  return { head, body, end: endOfLine(source, last), releases: statements, isLast };
}

/** `!lock` or `lock === null`. */
function isAbsenceTest(test: Node, read: Node): boolean {
  return read.parent === test && is(test, "UnaryExpression", "BinaryExpression") && /^(!|===?)$/.test(test.operator);
}

function releaseStatement(call: CallNode): Node | undefined {
  const { parent } = outermost(call);
  const statement = is(parent, "AwaitExpression") ? parent.parent : parent;
  return is(statement, "ExpressionStatement") && is(statement.parent, "BlockStatement") ? statement : undefined;
}

/** The outermost statement of `block`, or inside it, in which nothing runs after `release`. */
function closedBy(release: Node, block: Node): Node {
  let node = release;
  for (let { parent } = node; parent && parent !== block; { parent } = node) {
    const isLast = is(parent, "BlockStatement")
      ? parent.body.at(-1) === node
      : is(parent, "IfStatement", "CatchClause") || (is(parent, "TryStatement") && !parent.finalizer);
    if (!isLast) break;
    node = parent;
  }
  return node;
}

function nextOf(statement: Node): Node | undefined {
  const { body } = statement.parent as NodeOf<"BlockStatement">;
  return body[body.findIndex((other) => other === statement) + 1];
}

/** A way out that calls nothing, so that it makes no difference whether the lock is released before it or after. */
function isQuiet(source: SourceFile, statement: Node | undefined): boolean {
  if (!is(statement, "ReturnStatement", "ThrowStatement", "BreakStatement", "ContinueStatement")) return false;
  return !descendants(source, statement).some((node) => is(node, "CallExpression", "AwaitExpression"));
}

function endOfLine(source: SourceFile, node: Node): number {
  return lastPieceOf(source, node).range[1];
}

/** The span's text one level deeper, without its releases, up to where the closing brace goes. */
function moved(source: SourceFile, { head, end, releases }: Span, start = head.range[1]): string {
  const { newline, indent } = layoutOf(source);
  const isLiteral = ({ type }: { type: string }): boolean => /Template|String|JSXText/.test(type);
  const literals = source.ast.tokens.filter((token) => isLiteral(token) && token.loc.start.line < token.loc.end.line);
  const deepen = (from: number, to: number): string =>
    source.text.slice(from, to).replace(/\n(?![\r\n])/g, (lineEnd, offset: number) => {
      const isText = literals.some(({ range }) => range[0] <= from + offset && from + offset < range[1]);
      return isText ? lineEnd : lineEnd + indent;
    });
  let text = "";
  let at = start;
  for (const release of releases) {
    const before = deepen(at, release.range[0]);
    const isAlone = /^[ \t]*\r?\n/.test(source.text.slice(release.range[1], release.range[1] + 80));
    text += isAlone ? before.trimEnd() : before;
    at = release.range[1];
  }
  return `${text}${deepen(at, end)}${newline}${indentOf(source, head)}`;
}
