import type { TSESLint, TSESTree } from "@typescript-eslint/utils";
import type { SourceFile } from "./source-file.js";

export type Node = TSESTree.Node;
export type NodeType = `${Node["type"]}`;
export type NodeOf<Type extends NodeType> = Node extends infer Each
  ? Each extends Node
    ? `${Each["type"]}` extends Type
      ? Each
      : never
    : never
  : never;
export type FunctionNode = NodeOf<"FunctionDeclaration" | "FunctionExpression" | "ArrowFunctionExpression">;
export type Variable = TSESLint.Scope.Variable;
export type Range = readonly [number, number];
export type Owner = FunctionNode | NodeOf<"Program">;

/** Narrows by name, because the enum of node types is in a package that a production install does not have. */
export function is<Type extends NodeType>(node: Node | null | undefined, ...types: Type[]): node is NodeOf<Type> {
  return node != null && (types as string[]).includes(node.type);
}

export function isFunction(node: Node | null | undefined): node is FunctionNode {
  return is(node, "FunctionDeclaration", "FunctionExpression", "ArrowFunctionExpression");
}

export function contains(outer: Pick<Node, "range">, inner: Pick<Node, "range">): boolean {
  return outer.range[0] <= inner.range[0] && inner.range[1] <= outer.range[1];
}

/** From the parent up to the program. */
export function ancestors(node: Node): Node[] {
  const found: Node[] = [];
  for (let at = node.parent; at; at = at.parent) found.push(at);
  return found;
}

/** A node and all that is in it, in source order. `enters` says whether to look inside a node. */
export function descendants(source: SourceFile, root: Node, enters: (node: Node) => boolean = () => true): Node[] {
  const found: Node[] = [];
  const stack = [root];
  for (let node = stack.pop(); node; node = stack.pop()) {
    found.push(node);
    if (!enters(node)) continue;
    const fields = node as unknown as Record<string, Node | (Node | null)[] | null | undefined>;
    const children = (source.visitorKeys[node.type] ?? []).flatMap((key) => fields[key] ?? []);
    for (const child of children.reverse()) if (child) stack.push(child);
  }
  return found;
}

/** What a name means at a node. */
export function variableAt(source: SourceFile, node: Node, name: string): Variable | undefined {
  for (let scope: TSESLint.Scope.Scope | null = source.getScope(node); scope; scope = scope.upper) {
    const variable = scope.set.get(name);
    if (variable) return variable;
  }
  return undefined;
}

export function stringValue(node: Node | null | undefined): string | undefined {
  if (is(node, "Literal")) return typeof node.value === "string" ? node.value : undefined;
  return is(node, "TemplateLiteral") && node.expressions.length === 0
    ? (node.quasis[0]?.value.cooked ?? "")
    : undefined;
}

/** The name of a member or property, unless it is computed at run time. */
export function keyOf(node: NodeOf<"MemberExpression" | "Property" | "MethodDefinition">): string | undefined {
  const key = is(node, "MemberExpression") ? node.property : node.key;
  return !node.computed && is(key, "Identifier") ? key.name : stringValue(key);
}

/** The function, or the top level, whose body runs a node. Nothing for a default value or a class field. */
export function ownerOf(node: Node): Owner | undefined {
  let child = node;
  for (const parent of ancestors(node)) {
    if (isFunction(parent)) return parent.body === child ? parent : undefined;
    if (is(parent, "Program")) return parent;
    if (is(parent, "ClassBody", "TSModuleBlock", "TSEnumDeclaration")) return undefined;
    child = parent;
  }
  return undefined;
}

export function overlaps(a: Range, b: Range): boolean {
  return a[0] < b[1] && b[0] < a[1];
}

/** `"use strict"` and its kin, which count only at the top of a file or a function. */
export function isDirective(node: Node): boolean {
  return is(node, "ExpressionStatement") && typeof node.directive === "string";
}
