// Where a line break does not end a statement, which matters to every edit at a statement's end.
import type { TSESTree } from "@typescript-eslint/utils";
import { countLeading } from "../analysis/maps.js";
import { layoutOf } from "./layout.js";
import { is, type Node } from "./nodes.js";
import { perFile, type SourceFile } from "./source-file.js";
import { statementsIn } from "./span.js";

/** The start of a statement that would be read as more of an expression on the line above. */
const CONTINUES = /^[([`+\-/<]/;

/**
 * Code without semicolons starts such a line with one, as in `;[a, b] = pair`. That *guard* is the last token of the
 * statement above, but has to stay with its own line. By the offset at which a guard ends: the token before it.
 */
export const guardsIn = perFile(({ ast: { tokens } }): ReadonlyMap<number, TSESTree.Token> => {
  const found = new Map<number, TSESTree.Token>();
  tokens.forEach(({ value, loc, range }, index) => {
    const [before, after] = [tokens[index - 1], tokens[index + 1]];
    if (value === ";" && before && before.loc.end.line < loc.start.line && after?.loc.start.line === loc.end.line)
      found.set(range[1], before);
  });
  return found;
});

/** The last token or comment that is on a statement's own last line, which a guard is not. */
export function lastPieceOf(source: SourceFile, statement: Node): Node | TSESTree.Token {
  const last = guardsIn(source).get(statement.range[1]) ?? statement;
  return source.getCommentsAfter(last).findLast(({ loc }) => loc.start.line === last.loc.end.line) ?? last;
}

/** The statement that comes next at an offset, if it needs a `;` before it that it does not have on its own line. */
export function unguardedAfter(source: SourceFile, offset: number): Node | undefined {
  const { tokens } = source.ast;
  const next = tokens[firstFrom(tokens, offset)];
  if (!next || !CONTINUES.test(next.value)) return undefined;
  let node = source.getNodeByRangeIndex(next.range[0]) ?? undefined;
  while (node?.range[0] === next.range[0] && !is(node, "ExpressionStatement")) node = node.parent;
  const isGuarded = guardsIn(source).has(source.getTokenBefore(next)?.range[1] ?? -1);
  return node?.range[0] === next.range[0] && statementsIn(node.parent) && !isGuarded ? node : undefined;
}

/** What ends a new statement that stops at an offset: the file's usual ending, unless the next line needs a `;`. */
export function endingAt(source: SourceFile, offset: number): string {
  const { tokens } = source.ast;
  return CONTINUES.test(tokens[firstFrom(tokens, offset)]?.value ?? "") ? ";" : layoutOf(source).semicolon;
}

/** The last token that ends by an offset. */
export function tokenBefore({ ast: { tokens } }: SourceFile, offset: number): TSESTree.Token | undefined {
  return tokens[firstFrom(tokens, offset) - 1];
}

function firstFrom(tokens: readonly TSESTree.Token[], offset: number): number {
  return countLeading(tokens, ({ range }) => range[0] < offset);
}

/** What ends new code in a statement's place. Even a file with no semicolons needs one before more on that line. */
export function endingFor(source: SourceFile, statement: Node): string {
  const next = source.getTokenAfter(statement);
  const isFollowed = next?.loc.start.line === lastPieceOf(source, statement).loc.end.line && next.value !== "}";
  return isFollowed ? ";" : layoutOf(source).semicolon;
}
