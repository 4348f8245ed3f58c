import { layoutOf, indentOf } from "../../../syntax/layout.js";
import { type FunctionNode, is, isDirective, type Node, type Range } from "../../../syntax/nodes.js";
import { lastPieceOf } from "../../../syntax/semicolons.js";
import type { SourceFile } from "../../../syntax/source-file.js";
import type { FixSite } from "../../fix-site.js";
import type { EditSet } from "../edit-set.js";
import { indentLines } from "../locking/wrap.js";

/** Makes a function `async`, with the result in its annotation, its variable's and its JSDoc comment. */
export function declareAsync({ source }: FixSite, draft: EditSet, node: FunctionNode): void {
  if (!draft.claims(node)) return;
  const { parent, returnType } = node;
  const method = is(parent, "MethodDefinition") || (is(parent, "Property") && parent.method) ? parent : undefined;
  const start = method ? (method.computed ? source.getTokenBefore(method.key)! : method.key) : node;
  draft.insert(start.range[0], "async ", "open-inner");
  promise(source, draft, returnType?.typeAnnotation.range ?? documentedType(source, method ?? node));
  const declared = declaredTypeOf(node);
  if (is(declared, "TSFunctionType")) promise(source, draft, declared.returnType?.typeAnnotation.range);
}

/** The annotation of the variable or field that a function initialises. */
export function declaredTypeOf({ parent }: FunctionNode): Node | undefined {
  const holder = is(parent, "VariableDeclarator") ? parent.id : is(parent, "PropertyDefinition") ? parent : undefined;
  return is(parent, "TSAsExpression", "TSSatisfiesExpression")
    ? parent.typeAnnotation
    : holder?.typeAnnotation?.typeAnnotation;
}

/** Wraps a type in `Promise<…>`, unless it is one. */
export function promise({ text }: SourceFile, draft: EditSet, type: Range | undefined): void {
  if (!type || /^Promise<[^|]*$|^Promise<.*>$/s.test(text.slice(...type)) || !draft.claims(`promise ${type[0]}`))
    return;
  draft.insert(type[0], "Promise<", "open-inner");
  draft.insert(type[1], ">", "close-inner");
}

/** Hands what a function throws to its parameter `given`, or to a new `next`, as its caller did while it was not `async`. */
export function forwardErrors(
  { source, isTypeScript }: FixSite,
  draft: EditSet,
  node: FunctionNode,
  given?: string,
): void {
  if (!draft.claims(node.body)) return;
  const { newline, indent, semicolon } = layoutOf(source);
  const { params, body } = node;
  const next = given ?? "next";
  const isTyped = isTypeScript && params.some((param) => "typeAnnotation" in param && param.typeAnnotation);
  if (given === undefined)
    draft.insert(params[1]!.range[1], `, next${isTyped ? ": (error: unknown) => void" : ""}`, "close");
  const isBlock = is(body, "BlockStatement");
  const outer = newline + indentOf(source, isBlock ? source.getLastToken(body)! : node);
  const inner = outer + indent;
  const returns = isTypeScript ? "return " : "";
  const handler = `${inner}} catch (error) {${inner}${indent}${returns}${next}(error)${semicolon}${inner}}`;
  if (isBlock && body.loc.start.line < body.loc.end.line) {
    const directive = body.body.findLast(isDirective);
    const open = directive ? lastPieceOf(source, directive) : source.getFirstToken(body)!;
    const last = source.getTokenBefore(source.getLastToken(body)!, { includeComments: true })!;
    indentLines(source, draft, [body], open.loc.end.line + 1, last.loc.end.line);
    return draft.enclose([open.range[1], `${inner}try {`, "before"], [last.range[1], handler, "after"], indent);
  }
  const open = isBlock ? source.getFirstToken(body)! : source.getTokenBefore(body, { filter: isArrow })!;
  const first = source.getTokenAfter(open, { includeComments: true })!;
  const last = isBlock ? source.getTokenBefore(source.getLastToken(body)!, { includeComments: true })! : node;
  if (open.range[1] < first.range[0]) draft.replace([open.range[1], first.range[0]], "");
  draft.enclose(
    [first.range[0], `${isBlock ? "" : " {"}${inner}try {${inner}${indent}${isBlock ? "" : returns}`, "before"],
    [last.range[1], `${isBlock ? "" : semicolon}${handler}${outer}${isBlock ? "" : "}"}`, "after"],
    indent + indent,
  );
  if (isBlock && last.range[1] < body.range[1] - 1) draft.replace([last.range[1], body.range[1] - 1], "");
}

/** Whether `forwardErrors` can put a function's body in a `try` with its meaning and its type unchanged. */
export function mayForwardErrors({ source }: FixSite, node: FunctionNode): boolean {
  const { body, returnType } = node;
  if (is(body, "BlockStatement")) return body.loc.start.line < body.loc.end.line || !body.body.some(isDirective);
  // A line break after the new `return` would end it.
  const arrow = source.getTokenBefore(body, { filter: isArrow })!;
  return !returnType && source.getCommentsAfter(arrow).length === 0;
}

function isArrow({ value }: { readonly value: string }): boolean {
  return value === "=>";
}

/** Where the type of a JSDoc `@returns` is, which TypeScript checks in a JavaScript file. */
function documentedType(source: SourceFile, node: Node): Range | undefined {
  const statement = is(node.parent, "VariableDeclarator")
    ? node.parent.parent
    : is(node.parent, "AssignmentExpression")
      ? node.parent.parent
      : node;
  const comment = source
    .getCommentsBefore(statement.parent?.type.startsWith("Export") ? statement.parent : statement)
    .at(-1);
  const tag = /@returns?\s*\{/.exec(comment?.value ?? "");
  if (!comment || !tag) return undefined;
  const start = comment.range[0] + "/*".length + tag.index + tag[0].length;
  for (let end = start, depth = 1; end < comment.range[1]; end++) {
    if (source.text[end] === "{") depth++;
    if (source.text[end] === "}" && --depth === 0) return [start, end];
  }
  return undefined;
}
