import { indentOf, layoutOf } from "../../../syntax/layout.js";
import { descendants, is, type Node } from "../../../syntax/nodes.js";
import { endingFor, lastPieceOf } from "../../../syntax/semicolons.js";
import type { SourceFile } from "../../../syntax/source-file.js";
import { isAwait, isBareBody, ownNodes } from "../../../syntax/span.js";
import type { FixSite } from "../../fix-site.js";
import { narrowingOf } from "../../safety/locking/narrowing.js";
import type { EditSet, Offer } from "../edit-set.js";
import { type Shape, shapeOf, type Wrapping } from "./lock-shapes.js";

/** Moves a span into the callback of a lock, keeping its jumps and its declarations working. */
export function wrap(site: FixSite, wrapping: Wrapping): Offer | undefined {
  const { source } = site;
  const { form } = wrapping;
  const own = ownNodes(source, wrapping.span.nodes);
  if (own.some((node) => is(node, "YieldExpression") || (is(node, "CallExpression") && is(node.callee, "Super"))))
    return undefined;
  const shape = wrapping.span.kind === "expression" ? { span: wrapping.span, before: "" } : shapeOf(site, wrapping);
  if (!shape) return undefined;
  const { span } = shape;
  const { inside, after, needed, setsField } = narrowingOf(site, span);
  const isDoubtful = needed.length > 0 || setsField;
  const isAsync = form === "await" || wrapping.gainsAwait || own.some(isAwait);
  const change = (draft: EditSet): void => {
    const opening = `${wrapping.opening(draft)}${isAsync ? "async " : ""}() => `;
    for (const node of [...inside, ...after]) draft.insert(node.range[1], "!", "close-inner");
    if (span.kind === "statements")
      return writeBlock(source, draft, shape, `${form === "await" ? "await " : ""}${opening}`);
    const [node] = span.nodes as [Node];
    const needsParentheses = is(node, "SequenceExpression") || source.text[node.range[0]] === "{";
    draft.insert(span.range[0], needsParentheses ? `${opening}(` : opening, "open");
    draft.insert(span.range[1], needsParentheses ? "))" : ")", "close");
  };
  return { change, doubt: isDoubtful ? "TypeScript may need a type annotation inside the callback" : undefined };
}

/** Writes the call `opening`, with the statements as the body of its callback. */
export function writeBlock(
  source: SourceFile,
  draft: EditSet,
  { span, before, lastLine, after = [], rewrite }: Shape,
  opening: string,
): void {
  const { newline, indent, semicolon } = layoutOf(source);
  const [first] = span.nodes as [Node];
  const outer = newline + indentOf(source, first);
  let top: Pick<Node, "range" | "loc"> = first;
  for (const comment of source.getCommentsBefore(first).toReversed()) {
    const previous = source.getTokenBefore(comment);
    if (!previous || previous.loc.end.line === comment.loc.start.line || comment.loc.end.line < top.loc.start.line - 1)
      break;
    top = comment;
  }
  const bottom = lastPieceOf(source, span.nodes.at(-1)!);
  const braced = isBareBody(first) && (after.length > 0 || before.startsWith("const"));
  draft.insert(top.range[0], `${braced ? "{ " : ""}${before}${opening}`, "open");
  indentLines(source, draft, span.nodes, top.loc.start.line + 1, bottom.loc.end.line);
  rewrite?.(draft);
  const lines = [...(lastLine ? [`${indent}${lastLine}`] : []), "})", ...after];
  const closing =
    lines.map((line) => outer + line).join(semicolon) + endingFor(source, span.nodes.at(-1)!) + (braced ? " }" : "");
  draft.enclose([top.range[0], `{${outer}${indent}`, "open"], [bottom.range[1], closing, "close"], indent);
}

/** Indents some lines by one level, except where that would change a string. */
export function indentLines(
  source: SourceFile,
  draft: EditSet,
  nodes: readonly Node[],
  first: number,
  last: number,
): void {
  const { indent } = layoutOf(source);
  const verbatim = nodes
    .flatMap((node) => descendants(source, node))
    .filter((node) => is(node, "TemplateElement", "Literal", "JSXText") && node.loc.start.line < node.loc.end.line);
  for (let line = first; line <= last; line++) {
    const isText = verbatim.some(({ loc }) => loc.start.line < line && line <= loc.end.line);
    if (!isText && source.lines[line - 1]!.trim())
      draft.insert(source.getIndexFromLoc({ line, column: 0 }), indent, "indent");
  }
}
