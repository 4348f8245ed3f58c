import type { TSESLint } from "@typescript-eslint/utils";
import type { FixSite } from "../../fix-site.js";
import {
  ancestors,
  contains,
  descendants,
  is,
  isFunction,
  keyOf,
  type Node,
  ownerOf,
  type Variable,
  variableAt,
} from "../../../syntax/nodes.js";
import { isInside, isLoop, ownNodes, type Span, spanOf, statementsIn } from "../../../syntax/span.js";

/** A variable whose value must come out of the callback, because code after it reads it. */
export interface LiveOut {
  readonly name: string;
  /** Empty when it is declared before the span and only assigned there. */
  readonly keyword: "const " | "let " | "var " | "";
  readonly annotation: string;
  /** It is known not to be a promise, which returning it bare would unwrap. */
  readonly isPlain: boolean;
}

type Reference = TSESLint.Scope.Reference;

const PLAIN_RESULT =
  /^(parse|stringify|Number|String|parseInt|parseFloat|filter|map|slice|concat|split|trim|findIndex)$/;

/** What a span hands to the code after it. Nothing if its declarations cannot be moved into a callback. */
export function liveOutOf(site: FixSite, span: Span): LiveOut[] | undefined {
  const { source } = site;
  const liveOut: LiveOut[] = [];
  const own = ownNodes(source, span.nodes);
  if (
    own.some(
      (node) => /^(Export|Import|TSImportEquals|TSExportAssignment)/.test(node.type) && !is(node, "ImportExpression"),
    )
  ) {
    return undefined;
  }
  if (span.nodes.some((node) => is(node, "VariableDeclaration") && node.kind.endsWith("using"))) return undefined;
  const declared = own
    .filter((node) => node.type.endsWith("Declaration"))
    .flatMap((node) => source.getDeclaredVariables(node));
  for (const variable of new Set(declared)) {
    const outside = variable.references.filter(({ identifier }) => !isInside(span, identifier));
    if (!staysWhole(span, variable)) return undefined;
    if (outside.length === 0) continue;
    // The object that carries it out would be taken for a promise.
    if (variable.name === "then") return undefined;
    const [definition, second] = variable.defs;
    const declarator = definition?.node;
    if (second || !is(declarator, "VariableDeclarator")) return undefined;
    // Earlier and hoisted code could run while the callback does, and find the outer variable not yet set.
    const runsEarly = ({ identifier }: Reference): boolean =>
      identifier.range[0] < span.range[0] ||
      ancestors(identifier).some(
        (outer) => is(outer, "FunctionDeclaration") && !contains(outer, declarator) && isMentionedBy(site, span, outer),
      );
    const isShared = variable.references.some(
      ({ identifier }) => isInside(span, identifier) && ownerOf(identifier) !== span.owner,
    );
    const isReassigned = outside.some((reference) => reference.isWrite());
    if (outside.some(runsEarly) || (isShared && (isReassigned || isAssignedInClosure(variable, span))))
      return undefined;
    const { id, parent } = declarator;
    liveOut.push({
      name: variable.name,
      keyword: parent.kind === "var" ? "var " : isReassigned ? "let " : "const ",
      annotation: isReassigned && is(id, "Identifier") && id.typeAnnotation ? source.getText(id.typeAnnotation) : "",
      isPlain: is(id, "Identifier") && isNeverPromise(variable, id.typeAnnotation?.typeAnnotation),
    });
  }
  if (!site.isTypeScript) return liveOut;
  // TypeScript does not see that a callback assigns, so the assignment is made again outside.
  const assigned = outerVariables(site, span).filter(
    ({ references }) =>
      references.some((reference) => reference.isWrite() && isInside(span, reference.identifier)) &&
      references.some(({ identifier }) => identifier.range[0] >= span.range[1]),
  );
  return [...liveOut, ...assigned.map(({ name }): LiveOut => ({ name, keyword: "", annotation: "", isPlain: false }))];
}

/** A `var` outlives its statement: into the next round of a loop, or a `catch`. One in a callback would not. */
function staysWhole(span: Span, { defs, references }: Variable): boolean {
  const declarator = defs
    .map(({ node }) => node)
    .find((node) => is(node, "VariableDeclarator") && node.parent.kind === "var");
  if (!is(declarator, "VariableDeclarator")) return true;
  const around = ancestors(span.nodes[0]!).filter((outer) => contains(span.owner, outer));
  const isSetFirst =
    declarator.init !== null &&
    span.nodes.includes(declarator.parent) &&
    references.every(({ init, identifier }) => init === true || identifier.range[0] >= declarator.range[1]);
  const isSeenOnFailure = around.some(
    (outer) =>
      is(outer, "TryStatement") &&
      references.some(({ identifier }) => identifier.range[0] >= outer.block.range[1] && !isInside(span, identifier)),
  );
  return defs.every(({ name }) => isInside(span, name)) && !isSeenOnFailure && (isSetFirst || !around.some(isLoop));
}

/** The span, begun early enough to hold the declarations just above it whose first real value it supplies. */
export function withOwnDeclarations(site: FixSite, span: Span): Span {
  const list = statementsIn(span.nodes[0]!.parent);
  if (!list || span.kind !== "statements") return span;
  const filled = outerVariables(site, span).filter((variable) =>
    variable.references.some((reference) => reference.isWrite() && isInside(span, reference.identifier)),
  );
  const end = list.indexOf(span.nodes.at(-1)!) + 1;
  let start = list.indexOf(span.nodes[0]!);
  for (let index = start - 1; is(list[index], "VariableDeclaration"); index--) {
    const statement = list[index]!;
    if (ownNodes(site.source, [statement]).some((node) => is(node, "CallExpression", "AwaitExpression"))) break;
    if (site.source.getDeclaredVariables(statement).some((variable) => filled.includes(variable))) start = index;
  }
  return spanOf("statements", list.slice(start, end), span.owner);
}

/** The variables that the span mentions and that its own function declares elsewhere. */
export function outerVariables({ source }: FixSite, span: Span): Variable[] {
  const found = span.nodes
    .flatMap((node) => descendants(source, node))
    .flatMap((node) => (is(node, "Identifier") ? (variableAt(source, node, node.name) ?? []) : []));
  return [...new Set(found)].filter(
    ({ scope, identifiers: [id], references }) =>
      scope.variableScope.block === span.owner &&
      id &&
      !isInside(span, id) &&
      references.some(({ identifier }) => isInside(span, identifier)),
  );
}

function isMentionedBy({ source }: FixSite, span: Span, declaration: Node): boolean {
  const [variable] = source.getDeclaredVariables(declaration);
  const isEarly = ({ identifier }: Reference): boolean =>
    identifier.range[0] < span.range[1] || ownerOf(identifier) !== span.owner;
  return variable?.references.some(isEarly) ?? true;
}

function isAssignedInClosure({ references }: Variable, span: Span): boolean {
  return references.some(
    (reference) =>
      reference.isWrite() &&
      ancestors(reference.identifier).some((outer) => isFunction(outer) && isInside(span, outer)),
  );
}

/** By its declared type, or by each value that it is given. */
function isNeverPromise({ references }: Variable, type: Node | undefined): boolean {
  const isWhole = ({ identifier: { parent } }: Reference): boolean =>
    is(parent, "VariableDeclarator", "AssignmentExpression");
  const writes = references.filter((reference) => reference.isWrite());
  return (
    is(type, "TSNumberKeyword", "TSStringKeyword", "TSBooleanKeyword", "TSArrayType") ||
    (writes.length > 0 && writes.every((write) => isWhole(write) && isPlainValue(write.writeExpr ?? null)))
  );
}

function isPlainValue(node: Node | null): boolean {
  if (is(node, "TSAsExpression")) return isPlainValue(node.expression);
  if (!is(node, "CallExpression")) {
    return is(node, "AwaitExpression", "BinaryExpression", "ObjectExpression", "ArrayExpression", "TemplateLiteral");
  }
  const { callee } = node;
  return PLAIN_RESULT.test(
    is(callee, "MemberExpression") ? (keyOf(callee) ?? "") : is(callee, "Identifier") ? callee.name : "",
  );
}
