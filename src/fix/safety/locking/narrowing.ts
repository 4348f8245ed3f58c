import { outerVariables } from "./live-out.js";
import type { FixSite } from "../../fix-site.js";
import { ownerOf } from "../../../syntax/nodes.js";
import { descendants, is, type Node, type Variable, variableAt } from "../../../syntax/nodes.js";
import { isInside, ownNodes, type Span } from "../../../syntax/span.js";

/** What TypeScript has worked out about a value, and forgets at the edge of a callback. */
export interface Narrowing {
  /** Where a `!` says again what a guard had shown: inside the span, and after it. */
  readonly inside: readonly Node[];
  readonly after: readonly Node[];
  /** The earlier guards and declarations that nothing can stand in for, and that the span must take in. */
  readonly needed: readonly Node[];
  /** A constructor's callback may not set its `readonly` fields. */
  readonly setsField: boolean;
}

export function narrowingOf(site: FixSite, span: Span): Narrowing {
  const { source } = site;
  const { owner, range } = span;
  if (!site.isTypeScript) return { inside: [], after: [], needed: [], setsField: false };
  const all = ownNodes(source, is(owner, "Program") ? owner.body : [owner.body]);
  const own = all.filter((node) => isInside(span, node));
  const textOf = (node: Node): string => source.getText(node).replaceAll("?.", ".");
  const isNarrowed = (node: Node): boolean =>
    is(node, "MemberExpression") || (is(node, "Identifier") && isMutable(site, node, span));
  const testedIn = (nodes: readonly Node[]): Node[] =>
    nodes
      .flatMap((node) => (is(node, "IfStatement", "WhileStatement") ? descendants(source, node.test) : []))
      .filter(isNarrowed);
  const valuesLike = (models: readonly Node[], among: readonly Node[]): Node[] => {
    const texts = new Set(models.map(textOf));
    return among.filter(
      (node) => is(node, "MemberExpression", "Identifier") && isReadAsValue(node) && texts.has(textOf(node)),
    );
  };
  const guards = testedIn(all.filter((node) => node.range[0] < range[0]));
  const isTestedForType = ({ parent }: Node): boolean =>
    is(parent, "UnaryExpression", "BinaryExpression") && /^(typeof|instanceof)$/.test(parent.operator);
  const assigned = own.flatMap((node) =>
    is(node, "AssignmentExpression") && is(node.left, "MemberExpression") ? node.left : [],
  );
  const later = all.filter((node) => node.range[0] >= range[1] && is(node, "MemberExpression"));
  // A guard in the span that leaves has narrowed a variable for all the code after it.
  const declaredOutside = new Set(outerVariables(site, span));
  const guarded = own
    .flatMap((node) => (is(node, "IfStatement") && leaves(node.consequent) ? descendants(source, node.test) : []))
    .filter((node) => {
      const variable = is(node, "Identifier") ? variableAt(source, node, node.name) : undefined;
      return variable !== undefined && declaredOutside.has(variable) && !hasPlainType(variable);
    });
  const laterNames = all.filter((node) => node.range[0] >= range[1] && is(node, "Identifier"));
  const present = guarded.filter(isTestedForPresence);
  const isShorthand = (node: Node): boolean =>
    is(node.parent, "Property") && node.parent.shorthand && present.some((guard) => textOf(guard) === textOf(node));
  const constructs = is(owner.parent, "MethodDefinition") && owner.parent.kind === "constructor";
  return {
    inside: valuesLike(guards.filter(isTestedForPresence), own),
    after: valuesLike([...testedIn(own).filter(isTestedForPresence), ...assigned], later).concat(
      valuesLike(present, laterNames),
    ),
    needed: [
      ...guards.filter((guard) => isTestedForType(guard) && valuesLike([guard], own).length > 0),
      ...valuesLike(guarded.filter(isTestedForType), laterNames),
      ...laterNames.filter(isShorthand),
      ...[...declaredOutside].flatMap((variable) => (hasEvolvingType(variable) ? variable.identifiers : [])),
    ],
    setsField: constructs && assigned.some(({ object }) => is(object, "ThisExpression")),
  };
}

/** `let x`, `let x = null` and `const x = []` get their types from later assignments, but not from a callback's. */
function hasEvolvingType({ defs: [definition] }: Variable): boolean {
  const node = definition?.node;
  if (!is(node, "VariableDeclarator") || node.id.typeAnnotation || !is(node.id, "Identifier")) return false;
  if (is(node.parent.parent, "ForOfStatement", "ForInStatement")) return false;
  const { init } = node;
  return (
    !init || (is(init, "Literal") && init.raw === "null") || (is(init, "ArrayExpression") && init.elements.length === 0)
  );
}

/** A guard has nothing to take away from these types. */
function hasPlainType({ identifiers: [id] }: Variable): boolean {
  const type = id?.typeAnnotation?.typeAnnotation;
  return !id?.optional && is(type, "TSStringKeyword", "TSNumberKeyword", "TSBooleanKeyword", "TSAnyKeyword");
}

function leaves(statement: Node | undefined): boolean {
  if (is(statement, "BlockStatement")) return leaves(statement.body.at(-1));
  return is(statement, "ThrowStatement", "ReturnStatement", "BreakStatement", "ContinueStatement");
}

function isMutable({ source }: FixSite, node: Node & { name: string }, span: Span): boolean {
  const variable = variableAt(source, node, node.name);
  const writes = variable?.references.filter((reference) => reference.isWrite() && !reference.init) ?? [];
  return writes.some(({ identifier }) => identifier.range[0] > span.range[0] || ownerOf(identifier) !== span.owner);
}

function isTestedForPresence(node: Node): boolean {
  const parent = is(node.parent, "ChainExpression") ? node.parent.parent : node.parent;
  if (is(parent, "UnaryExpression")) return parent.operator === "!";
  if (!is(parent, "BinaryExpression")) return is(parent, "IfStatement", "WhileStatement", "LogicalExpression");
  const { right } = parent;
  return (is(right, "Literal") && right.raw === "null") || (is(right, "Identifier") && right.name === "undefined");
}

function isReadAsValue(node: Node): boolean {
  const { parent } = node;
  if (is(parent, "AssignmentExpression")) return parent.left !== node;
  if (is(parent, "MemberExpression")) return parent.object === node && !parent.optional;
  if (is(parent, "Property")) return parent.value === node && !parent.shorthand;
  return (
    !is(parent, "TSNonNullExpression", "UnaryExpression", "IfStatement", "ChainExpression", "VariableDeclarator") ||
    (is(parent, "VariableDeclarator") && parent.init === node)
  );
}
