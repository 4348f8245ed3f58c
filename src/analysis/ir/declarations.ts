import type { MemberExpression, Node, VariableDeclaration } from "oxc-parser";
import type { Builder } from "./builder.js";
import { walkLogical } from "./conditions.js";
import { COPIES, type Expr, NOTHING, UNKNOWN, stringOf } from "./module-ir.js";
import { typeOf } from "./types.js";

const GLOBAL: Expr = { kind: "global", name: "globalThis" };

/** Declares the names that a block's own statements introduce, so that uses before them resolve. */
export function hoistBlock(b: Builder, body: readonly Node[]): void {
  for (const statement of body) {
    const exported = statement.type === "ExportNamedDeclaration" || statement.type === "ExportDefaultDeclaration";
    const node = exported ? statement.declaration : statement;
    switch (node?.type) {
      case "VariableDeclaration":
        if (node.kind !== "var" && !node.declare) declareAll(b, node);
        break;
      case "ImportDeclaration":
        for (const specifier of node.specifiers) b.declare(specifier.local.name);
        break;
      case "FunctionDeclaration":
      case "ClassDeclaration":
      case "TSInterfaceDeclaration":
      case "TSTypeAliasDeclaration":
      case "TSEnumDeclaration":
      case "TSModuleDeclaration":
      case "TSImportEqualsDeclaration":
        if (node.id?.type === "Identifier" && node.id.name !== "global") b.declare(node.id.name);
        break;
      default:
    }
  }
}

/** Declares every `var` of a function body. */
export function hoistVars(b: Builder, body: readonly (Node | null | undefined)[]): void {
  const pending = [...body];
  while (pending.length > 0) {
    const node = pending.pop();
    switch (node?.type) {
      case "VariableDeclaration":
        if (node.kind === "var" && !node.declare) declareAll(b, node);
        break;
      case "ExportNamedDeclaration":
        pending.push(node.declaration);
        break;
      case "BlockStatement":
        for (const statement of node.body) pending.push(statement);
        break;
      case "IfStatement":
        pending.push(node.consequent, node.alternate);
        break;
      case "ForStatement":
        pending.push(node.init, node.body);
        break;
      case "ForInStatement":
      case "ForOfStatement":
        pending.push(node.left, node.body);
        break;
      case "WhileStatement":
      case "DoWhileStatement":
      case "LabeledStatement":
        pending.push(node.body);
        break;
      case "TryStatement":
        pending.push(node.block, node.handler?.body, node.finalizer);
        break;
      case "SwitchStatement":
        for (const arm of node.cases) for (const statement of arm.consequent) pending.push(statement);
        break;
      default:
    }
  }
}

function declareAll(b: Builder, node: VariableDeclaration): void {
  for (const declarator of node.declarations) for (const name of namesIn(declarator.id)) b.declare(name);
}

/** The names that a pattern binds. */
export function namesIn(pattern: Node | null, names: string[] = []): string[] {
  switch (pattern?.type) {
    case "Identifier":
      names.push(pattern.name);
      break;
    case "ObjectPattern":
      for (const property of pattern.properties)
        namesIn(property.type === "Property" ? property.value : property, names);
      break;
    case "ArrayPattern":
      for (const element of pattern.elements) namesIn(element, names);
      break;
    case "AssignmentPattern":
      return namesIn(pattern.left, names);
    case "RestElement":
      return namesIn(pattern.argument, names);
    case "TSParameterProperty":
      return namesIn(pattern.parameter, names);
    default:
  }
  return names;
}

/** The type that a pattern is annotated with. */
export function annotationOf(b: Builder, pattern: Node): Expr | undefined {
  if (pattern.type === "AssignmentPattern") return annotationOf(b, pattern.left);
  if (pattern.type === "TSParameterProperty") return annotationOf(b, pattern.parameter);
  return "typeAnnotation" in pattern ? typeOf(b, pattern.typeAnnotation) : undefined;
}

/** Notes that an object literal is declared to have `type`, which makes it one of that type's implementers. */
export function declareType(b: Builder, value: Expr, type: Expr | undefined): void {
  if (value.kind === "allocation" && type?.kind === "typed") b.allocationAt(value.id).implemented.push(type.of);
}

export function walkVariables(b: Builder, node: VariableDeclaration): void {
  if (node.declare) return;
  for (const { id, init } of node.declarations) {
    const from = b.now;
    const type = annotationOf(b, id);
    const logical = init?.type === "LogicalExpression" ? walkLogical(b, init) : undefined;
    const value =
      logical?.value ?? (init && b.walk.expression(b, init, id.type === "Identifier" ? id.name : undefined));
    if (value) declareType(b, value, type);
    if (id.type !== "Identifier") {
      bind(b, id, type ? { kind: "cast", value: value ?? UNKNOWN, type } : (value ?? UNKNOWN), from, true);
      continue;
    }
    // An initialiser that spells out the value says more than the annotation.
    const exact = node.kind === "const" && (init?.type === "NewExpression" || init?.type === "ObjectExpression");
    if (type && !exact) b.ir.variables[b.lookUp(id.name)!]!.type = type;
    if (logical) b.ir.variables[b.lookUp(id.name)!]!.test = logical.test;
    if (value) bind(b, id, value, from, true);
  }
}

/** Assigns `value`, whose evaluation began at point `from`, to a pattern. */
export function bind(b: Builder, target: Node, value: Expr, from: number, initial: boolean): void {
  switch (target.type) {
    case "Identifier": {
      const id = b.lookUp(target.name);
      if (id === undefined)
        return isGiven(target.name) ? undefined : b.addStore(target, from, GLOBAL, target.name, value);
      b.point(target);
      return b.assign(id, value, from, initial);
    }
    case "MemberExpression": {
      const { object, key } = walkMemberParts(b, target);
      return storeMember(b, target, from, object, key, value);
    }
    case "ObjectPattern":
      for (const property of target.properties) {
        if (property.type === "RestElement") {
          bind(b, property.argument, value, from, initial);
          continue;
        }
        const key = keyOf(b, property.key, property.computed);
        bind(b, property.value, readMember(b, property.key, value, key), from, initial);
      }
      return;
    case "ArrayPattern":
      return target.elements.forEach((element, index) => {
        if (element?.type === "RestElement") bind(b, element.argument, restOf(b, value), from, initial);
        else if (element) bind(b, element, itemAt(value, index), from, initial);
      });
    case "AssignmentPattern": {
      const region = b.openRegion("branch", [{ subject: value, truthy: false }]);
      const fallback = b.walk.expression(
        b,
        target.right,
        target.left.type === "Identifier" ? target.left.name : undefined,
      );
      b.closeRegion(region);
      return bind(b, target.left, { kind: "either", options: [value, fallback] }, from, initial);
    }
    case "RestElement":
      return bind(b, target.argument, value, from, initial);
    case "TSParameterProperty":
      return bind(b, target.parameter, value, from, initial);
    case "TSAsExpression":
    case "TSNonNullExpression":
    case "TSSatisfiesExpression":
    case "TSTypeAssertion":
      return bind(b, target.expression, value, from, initial);
    default:
  }
}

/** The items of `list` that a pattern has not named. Their positions are not those that they had. */
function restOf(b: Builder, list: Expr): Expr {
  if (list.kind === "unknown") return UNKNOWN;
  const id = b.addAllocation("list");
  b.allocationAt(id).items.push({ kind: "item", object: list });
  return { kind: "allocation", id };
}

function itemAt(object: Expr, index: number): Expr {
  return object.kind === "unknown" ? UNKNOWN : { kind: "item", object, key: { kind: "literal", value: index } };
}

/** Records a read of `object[key]`, written at `node`. */
export function readMember(b: Builder, node: Node, object: Expr, key: Expr | string): Expr {
  if (typeof key !== "string") return { kind: "item", object, key };
  if (object.kind === "cast" && object.value.kind === "global") return readMember(b, node, object.value, key);
  if (object.kind === "global") {
    if (object.name === "module" && key === "exports") return ownExports(b);
    if (object.name === "globalThis" || object.name === "global") return readGlobal(b, node, key);
  }
  const read = { kind: "member", object, name: key, point: b.point(node) } as const;
  b.ir.reads.push(read);
  return read;
}

function ownExports(b: Builder): Expr {
  return b.ir.moduleValues.at(-1) ?? { kind: "allocation", id: 0 };
}

/** Records `object[key] = value`, written at `node`. */
export function storeMember(b: Builder, node: Node, from: number, object: Expr, key: Expr | string, value: Expr): void {
  if (object.kind === "global" && object.name === "module" && key === "exports") {
    b.ir.moduleValues.push(value);
    return;
  }
  if (key === "__esModule") b.ir.format = "compiled";
  // Compilers begin a module with `exports.a = exports.b = void 0`.
  if (object.kind === "allocation" && object.id === 0 && value === NOTHING && b.place.fn === 0) return;
  if (value.kind === "function") {
    const fn = b.functionAt(value.id);
    if (fn.members === undefined) fn.home ??= object;
  }
  // `target[name] = source[name]` is the body of a loop that copies members.
  const copied =
    value.kind === "item" &&
    value.key?.kind === "variable" &&
    typeof key !== "string" &&
    key.kind === "variable" &&
    key.id === value.key.id;
  if (copied) b.addStore(node, from, object, COPIES, value.object);
  else b.addStore(node, from, object, key, value);
}

/** A property's name, or its expression when the name is not fixed. */
export function keyOf(b: Builder, key: Node, computed: boolean): Expr | string {
  if (key.type === "PrivateIdentifier") return `#${key.name}`;
  if (key.type === "Identifier" && !computed) return key.name;
  const value = b.walk.expression(b, key);
  return stringOf(value) ?? (computed || value.kind !== "literal" ? value : String(value.value));
}

export function walkMemberParts(b: Builder, node: MemberExpression): { object: Expr; key: Expr | string } {
  return { object: b.walk.expression(b, node.object), key: keyOf(b, node.property, node.computed) };
}

export function addReturn(b: Builder, value: Expr): void {
  const { returns } = b.fn;
  const declared = returns[0];
  if (declared?.kind === "cast" && declared.value === UNKNOWN) declareType(b, value, declared.type);
  b.use(value, "returned");
  returns.push(value);
}

/** A global by its name. One that is the program's own is also noted as a read, since other code may assign it. */
export function readGlobal(b: Builder, node: Node, name: string): Expr {
  if (!isGiven(name)) b.ir.reads.push({ kind: "member", object: GLOBAL, name, point: b.point(node) });
  return { kind: "global", name };
}

/** Whether Node gives a name to every module. */
function isGiven(name: string): boolean {
  return name in globalThis || /^(require|module|exports|__dirname|__filename)$/.test(name);
}
