import {
  type AssignmentExpression,
  type CallExpression,
  type NewExpression,
  type Node,
  type ObjectExpression,
  visitorKeys,
} from "oxc-parser";
import { type Builder, withTag } from "./builder.js";
import { walkConditional, walkLogical } from "./conditions.js";
import { bind, declareType, keyOf, readGlobal, readMember, storeMember, walkMemberParts } from "./declarations.js";
import { forwardedArguments, walkClass, walkFunction } from "./functions.js";
import { walkIdiom } from "./idioms.js";
import { importOf } from "./specifiers.js";
import { type Expr, memberOf, NOTHING, REJECTED, UNKNOWN } from "./module-ir.js";
import { typeOf } from "./types.js";

/** Longer strings are data, not names of files, routes or events. */
const LONGEST_LITERAL = 200;

/** Records what an expression does, and gives its value. An anonymous function takes `name`. */
export function walkExpression(b: Builder, node: Node, name?: string): Expr {
  switch (node.type) {
    case "Identifier": {
      const id = b.lookUp(node.name);
      if (id !== undefined) return { kind: "variable", id, point: b.point(node, id) };
      if (node.name === "undefined") return NOTHING;
      if (node.name === "arguments") return argumentsOf(b);
      return node.name === "exports" ? { kind: "allocation", id: 0 } : readGlobal(b, node, node.name);
    }
    case "MemberExpression": {
      const { object, key } = walkMemberParts(b, node);
      return readMember(b, underlined(node), object, key);
    }
    case "CallExpression":
    case "NewExpression":
      return walkIdiom(b, node, name) ?? walkCall(b, node);
    case "Literal":
      if ("regex" in node && node.regex)
        return { kind: "operation", operator: `/${node.regex.pattern}/`, operands: keptFlags(node.regex.flags) };
      return typeof node.value === "bigint" || typeof node.value === "object" ? NOTHING : literal(node.value);
    case "ThisExpression":
      if (b.place.self.kind === "this") b.functionAt(b.place.self.fn).usesThis = true;
      return b.place.self;
    case "Super":
      return b.place.base ?? UNKNOWN;
    case "TemplateLiteral": {
      const parts = node.quasis.flatMap((quasi, index) => {
        const hole = node.expressions[index];
        const text = literal(quasi.value.cooked ?? "");
        return hole ? [text, walkExpression(b, hole)] : [text];
      });
      return parts.length > 1 ? { kind: "concat", parts } : (parts[0] ?? UNKNOWN);
    }
    case "ArrowFunctionExpression":
    case "FunctionExpression":
      return withTag(b, node, () => walkFunction(b, node, name));
    case "ClassExpression":
      return walkClass(b, node, name);
    case "ObjectExpression":
      return walkObject(b, node);
    case "ArrayExpression": {
      const id = b.addAllocation("list");
      for (const element of node.elements)
        b.allocationAt(id).items.push(element ? walkExpression(b, element) : NOTHING);
      return { kind: "allocation", id };
    }
    case "SpreadElement":
      return { kind: "item", object: walkExpression(b, node.argument) };
    case "AwaitExpression":
    case "YieldExpression": {
      const value = node.argument ? walkExpression(b, node.argument) : NOTHING;
      b.use(value, "awaited");
      b.ir.awaits.push({ value, point: b.point(node) });
      if (node.type === "YieldExpression" && !b.fn.lowered)
        (b.fn.yields ??= []).push(node.delegate ? { kind: "item", object: value } : value);
      else b.place.thrown?.push(memberOf(value, REJECTED));
      return node.type === "AwaitExpression" || node.delegate || b.fn.lowered ? value : UNKNOWN;
    }
    case "BinaryExpression": {
      const operands = [walkExpression(b, node.left), walkExpression(b, node.right)];
      return node.operator === "+" ? { kind: "concat", parts: operands } : operation(node.operator, operands);
    }
    case "LogicalExpression":
      return walkLogical(b, node).value;
    case "ConditionalExpression":
      return walkConditional(b, node, name);
    case "AssignmentExpression":
      return walkAssignment(b, node);
    case "UnaryExpression": {
      const from = b.now;
      if (node.operator === "delete") {
        bind(
          b,
          node.argument.type === "ChainExpression" ? node.argument.expression : node.argument,
          NOTHING,
          from,
          false,
        );
        return UNKNOWN;
      }
      const value = walkExpression(b, node.argument);
      if (node.operator !== "void") return operation(node.operator, [value]);
      b.use(value, "discarded");
      return NOTHING;
    }
    case "UpdateExpression": {
      const from = b.now;
      const value = operation("++", [walkExpression(b, node.argument)]);
      bind(b, node.argument, value, from, false);
      return value;
    }
    case "SequenceExpression":
      return node.expressions.map((part) => walkExpression(b, part)).at(-1) ?? UNKNOWN;
    case "TaggedTemplateExpression": {
      const from = b.now;
      const callee = walkExpression(b, node.tag);
      const args = [UNKNOWN, ...node.quasi.expressions.map((hole) => walkExpression(b, hole))];
      return b.addSite(underlined(node.tag), from, "call", callee, args);
    }
    case "ImportExpression":
      return importOf(b, walkExpression(b, node.source), "namespace");
    case "MetaProperty":
      return { kind: "global", name: `${node.meta.name}.${node.property.name}` };
    case "TSAsExpression":
    case "TSTypeAssertion":
    case "TSSatisfiesExpression": {
      const value = walkExpression(b, node.expression, name);
      const type = typeOf(b, node.typeAnnotation);
      declareType(b, value, type);
      const spelledOut = value.kind === "function" || node.type === "TSSatisfiesExpression";
      return type && !spelledOut ? { kind: "cast", value, type } : value;
    }
    case "ChainExpression": {
      const first = b.ir.sites.length;
      const value = walkExpression(b, node.expression, name);
      for (const site of b.ir.sites.slice(first)) site.isOptional = true;
      return value;
    }
    case "ParenthesizedExpression":
    case "TSNonNullExpression":
    case "TSInstantiationExpression":
      return walkExpression(b, node.expression, name);
    default:
      walkChildren(b, node);
      return UNKNOWN;
  }
}

/** `arguments`, as the list of the first few parameters. */
function argumentsOf(b: Builder): Expr {
  const { self } = b.place;
  const id = b.addAllocation("list");
  if (self.kind === "this") b.allocationAt(id).items.push(...forwardedArguments(self.fn));
  return { kind: "allocation", id };
}

/** For JSX, whose markup matters only for the expressions in it. */
function walkChildren(b: Builder, node: Node): void {
  if (!node.type.startsWith("JSX")) return;
  const fields = node as unknown as Record<string, Node | Node[] | null | undefined>;
  for (const key of visitorKeys[node.type] ?? []) {
    for (const child of [fields[key]].flat()) if (child) walkExpression(b, child);
  }
}

function literal(value: string | number | boolean): Expr {
  return typeof value === "string" && value.length > LONGEST_LITERAL ? UNKNOWN : { kind: "literal", value };
}

function operation(operator: string, operands: readonly Expr[]): Expr {
  return { kind: "operation", operator, operands };
}

/** The part of a callee to underline: all of `a.b.c`, but only the last name of `a().b`. */
function underlined(callee: Node): Node {
  if (callee.type === "SequenceExpression") return underlined(callee.expressions.at(-1) ?? callee);
  if (callee.type !== "MemberExpression" || callee.computed) return callee;
  let root: Node = callee.object;
  for (let steps = 0; root.type === "MemberExpression" && steps < 8; steps++) root = root.object;
  return root.type === "Identifier" || root.type === "ThisExpression" || root.type === "Super"
    ? callee
    : callee.property;
}

export function walkCall(b: Builder, node: CallExpression | NewExpression): Expr {
  const from = b.now;
  const { self, base } = b.place;
  if (node.callee.type === "Super") {
    const args = node.arguments.map((argument) => walkExpression(b, argument));
    return b.addSite(node.callee, from, "super", base?.kind === "member" ? base.object : UNKNOWN, args, self);
  }
  const callee = walkExpression(b, node.callee);
  // A method call is no plain read of the method.
  if (callee === b.ir.reads.at(-1) && node.callee.type === "MemberExpression") b.ir.reads.pop();
  const args = node.arguments.map((argument) => walkExpression(b, argument));
  if (args[0]?.kind === "function" && callee.kind === "global" && callee.name === "Promise")
    b.functionAt(args[0].id).isExecutor = true;
  const onSuper = node.callee.type === "MemberExpression" && node.callee.object.type === "Super";
  const kind = node.type === "NewExpression" ? "new" : "call";
  return b.addSite(underlined(node.callee), from, kind, callee, args, onSuper ? self : undefined);
}

function walkObject(b: Builder, node: ObjectExpression): Expr {
  const id = b.addAllocation("object");
  const allocation = b.allocationAt(id);
  const object: Expr = { kind: "allocation", id };
  for (const property of node.properties) {
    if (property.type === "SpreadElement") {
      allocation.parents.push(walkExpression(b, property.argument));
      continue;
    }
    const key = keyOf(b, property.key, property.computed);
    const name = typeof key === "string" ? key : undefined;
    const value = withTag(b, property, () => walkExpression(b, property.value, name));
    if (value.kind === "function" && b.functionAt(value.id).members === undefined) b.functionAt(value.id).home = object;
    if (name === undefined) allocation.items.push(value);
    else if (name === "__proto__" && !property.computed) allocation.parents.push(value);
    else allocation.properties.push([property.kind === "init" ? name : `${property.kind} ${name}`, value]);
  }
  return object;
}

function walkAssignment(b: Builder, node: AssignmentExpression): Expr {
  const from = b.now;
  const { left, operator } = node;
  const member = left.type === "MemberExpression" ? walkMemberParts(b, left) : undefined;
  const name = left.type === "Identifier" ? left.name : typeof member?.key === "string" ? member.key : undefined;
  const store = (value: Expr): Expr => {
    if (member) storeMember(b, underlined(left), from, member.object, member.key, value);
    else bind(b, left, value, from, false);
    return value;
  };
  if (operator === "=") return store(walkExpression(b, node.right, name === "exports" ? undefined : name));
  const old = member ? readMember(b, underlined(left), member.object, member.key) : walkExpression(b, left);
  if (operator === "??=" || operator === "||=" || operator === "&&=") {
    const region = b.openRegion("branch", [{ subject: old, truthy: operator === "&&=" }]);
    const value = store(walkExpression(b, node.right, name));
    b.closeRegion(region);
    return { kind: "either", options: [old, value] };
  }
  const operands = [old, walkExpression(b, node.right)];
  return store(operator === "+=" ? { kind: "concat", parts: operands } : operation(operator, operands));
}

/** Only the flags by which a regular expression keeps its place from one match to the next. */
function keptFlags(flags: string): Expr[] {
  return /[gy]/.test(flags) ? [{ kind: "literal", value: flags }] : [];
}
