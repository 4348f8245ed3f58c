import type { ForOfStatement, ForStatement, IfStatement, Node, SwitchStatement, TryStatement } from "oxc-parser";
import { type Builder, type Leaves, startOf, withTag } from "./builder.js";
import { openArm, testFor, walkCondition } from "./conditions.js";
import { addReturn, bind, hoistBlock, namesIn, walkVariables } from "./declarations.js";
import { walkExpression } from "./expressions.js";
import { lastName, walkClass, walkFunction } from "./functions.js";
import { walkModuleSyntax } from "./module-syntax.js";
import { type Expr, type Extent, type Fact, UNKNOWN } from "./module-ir.js";
import { walkTypeDeclaration } from "./types.js";

/** Keeps a long `switch` that falls through linear. */
const MOST_LABELS = 16;

/** Walks statements that share the current scope. */
export function walkBody(b: Builder, body: readonly Node[]): Leaves {
  hoistBlock(b, body);
  const region = b.place.region;
  const firstRest = b.ir.regions.length;
  let leaves: Leaves = "never";
  for (const statement of body) {
    const outcome = withTag(b, statement, () => walkStatement(b, statement));
    if (outcome !== "never" && leaves !== "always") leaves = outcome;
  }
  while (b.place.region !== region && b.place.region >= firstRest) b.closeRegion(b.place.region);
  return leaves;
}

export function walkStatement(b: Builder, node: Node): Leaves {
  const from = b.now;
  switch (node.type) {
    case "ExpressionStatement": {
      if (node.directive === "use server") b.fn.directive = "server";
      else if (node.directive === "use client") b.fn.directive = "client";
      const value = walkExpression(b, node.expression);
      if (node.expression.type !== "AssignmentExpression") b.use(value, "discarded");
      return isProcessExit(b, value) ? "always" : "never";
    }
    case "VariableDeclaration":
      walkVariables(b, node);
      return "never";
    case "ReturnStatement":
      if (node.argument) addReturn(b, walkExpression(b, node.argument));
      return "always";
    case "ThrowStatement": {
      const value = walkExpression(b, node.argument);
      b.place.thrown?.push(value);
      markRethrow(b);
      return "always";
    }
    case "BreakStatement":
    case "ContinueStatement":
      return "always";
    case "IfStatement":
      return walkIf(b, node);
    case "BlockStatement": {
      b.openScope();
      const leaves = walkBody(b, node.body);
      b.closeScope();
      return leaves;
    }
    case "FunctionDeclaration":
    case "ClassDeclaration":
    case "TSInterfaceDeclaration":
    case "TSTypeAliasDeclaration": {
      const value = walkDeclared(b, node);
      if (node.id) b.assign(b.lookUp(node.id.name) ?? b.declare(node.id.name), value, from, true);
      return "never";
    }
    case "TryStatement":
      return walkTry(b, node);
    case "SwitchStatement":
      return walkSwitch(b, node);
    case "ForStatement":
      walkLoop(b, compiledForOf(node) ?? node);
      return "never";
    case "ForInStatement":
    case "ForOfStatement":
    case "WhileStatement":
    case "DoWhileStatement":
      walkLoop(b, node);
      return "never";
    case "LabeledStatement": {
      // A `break` skips the rest of a labelled block, as it does that of a `case`.
      const region = /^(For|While|DoWhile)/.test(node.body.type) ? undefined : b.openRegion("branch");
      walkBody(b, [node.body]);
      if (region !== undefined) b.closeRegion(region);
      return "never";
    }
    case "WithStatement":
      walkBody(b, [node.body]);
      return "never";
    default:
      walkModuleSyntax(b, node);
      return "never";
  }
}

/** The value of a function, class or type declaration, or of an expression. */
export function walkDeclared(b: Builder, node: Node, name?: string): Expr {
  switch (node.type) {
    case "FunctionDeclaration":
      return walkFunction(b, node, name);
    case "ClassDeclaration":
      return walkClass(b, node, name);
    case "TSInterfaceDeclaration":
    case "TSTypeAliasDeclaration":
      return walkTypeDeclaration(b, node);
    default:
      return walkExpression(b, node, name);
  }
}

function markRethrow(b: Builder): void {
  let region = b.ir.regions[b.place.region];
  while (region && region.kind !== "catch" && region.kind !== "try") region = b.ir.regions[region.parent];
  if (region?.kind === "catch") region.rethrows = true;
}

function isProcessExit(b: Builder, value: Expr): boolean {
  const callee = value.kind === "result" ? b.ir.sites[value.site]?.callee : undefined;
  return callee?.kind === "member" && callee.name === "exit";
}

function walkArm(b: Builder, region: number, body: readonly Node[]): Leaves {
  const leaves = walkBody(b, body);
  b.regionAt(region).leaves = leaves === "always";
  const end = leaves === "always" ? straightEnd(body) : undefined;
  if (end === "ReturnStatement") b.regionAt(region).returns = true;
  if (end === "ThrowStatement") b.regionAt(region).throws = true;
  b.closeRegion(region);
  return leaves;
}

function straightEnd(body: readonly Node[]): Node["type"] | undefined {
  const first = body.find(({ type }) => type !== "ExpressionStatement" && type !== "VariableDeclaration");
  return first?.type === "BlockStatement" ? straightEnd(first.body) : first?.type;
}

function walkIf(b: Builder, node: IfStatement): Leaves {
  const from = b.now;
  const condition = walkCondition(b, node.test);
  const test = { from, to: b.now - 1 };
  const group = openArm(b, condition, true);
  const then = walkArm(b, group, [node.consequent]);
  const otherwise = node.alternate ? walkArm(b, openArm(b, condition, false, group), [node.alternate]) : "never";
  if (then === "never" && otherwise === "never") return "never";
  if (then === "always" && otherwise === "always") return "always";
  addLoopExit(b, test);
  const thenLeaves = then === "always" || otherwise === "never";
  const facts = thenLeaves ? condition.ifFalse : condition.ifTrue;
  const certain = (thenLeaves ? then : otherwise) === "always";
  if (certain) b.regionAt(b.openRegion("rest", facts)).test = testFor(condition, !thenLeaves);
  else if (facts.length > 0)
    b.openRegion(
      "rest",
      facts.map((fact): Fact => ({ ...fact, weak: true })),
    );
  return "sometimes";
}

function addLoopExit(b: Builder, test: Extent): void {
  let region = b.regionAt(b.place.region);
  while (region.kind !== "loop" && region.parent >= 0) region = b.regionAt(region.parent);
  region.exits?.push(test);
}

function walkTry(b: Builder, node: TryStatement): Leaves {
  const group = b.openRegion("try");
  const outer = b.place.thrown;
  const thrown = (b.place.thrown = node.handler ? [] : outer);
  const outcomes = [walkArm(b, group, [node.block])];
  b.place.thrown = outer;
  if (node.handler) {
    const region = b.openRegion("catch", undefined, group);
    b.openScope();
    for (const name of namesIn(node.handler.param)) b.declare(name);
    const { param } = node.handler;
    if (param?.type === "Identifier" && thrown?.length) b.ir.variables[b.declare(param.name)]!.caught = thrown;
    outcomes.push(walkArm(b, region, [node.handler.body]));
    b.closeScope();
  }
  if (node.finalizer) walkArm(b, b.openRegion("finally", undefined, group), [node.finalizer]);
  if (outcomes.every((outcome) => outcome === "always")) return "always";
  return outcomes.every((outcome) => outcome === "never") ? "never" : "sometimes";
}

function walkSwitch(b: Builder, node: SwitchStatement): Leaves {
  const subject = walkExpression(b, node.discriminant);
  b.openScope();
  for (const arm of node.cases) hoistBlock(b, arm.consequent);
  let group: number | undefined;
  // The labels that lead to an arm: its own, and those of the arms that fall through to it.
  let labels: Expr[] = [];
  for (const arm of node.cases) {
    labels.push(arm.test ? walkExpression(b, arm.test) : UNKNOWN);
    const region = b.openRegion("branch", undefined, group);
    group ??= region;
    if (arm.consequent.length > 0 && labels.length <= MOST_LABELS)
      b.regionAt(region).test = { kind: "operation", operator: "case", operands: [subject, ...labels] };
    if (walkArm(b, region, arm.consequent) === "always") labels = [];
    // A `break` only leaves the switch.
    if (arm.consequent.at(-1)?.type !== "ReturnStatement") b.regionAt(region).leaves = false;
  }
  b.closeScope();
  return "never";
}

/** The `for…of` behind tsc's and Babel's `for (var _i = 0, _a = list; _i < _a.length; _i++) { var x = _a[_i]; … }`. */
function compiledForOf({ init, body, start, end }: ForStatement): ForOfStatement | undefined {
  if (init?.type !== "VariableDeclaration" || body.type !== "BlockStatement") return undefined;
  const [counter, list, other] = init.declarations;
  const [left, ...rest] = body.body;
  if (!list?.init || other || left?.type !== "VariableDeclaration" || left.declarations.length > 1) return undefined;
  const item = left.declarations[0]?.init;
  const index = lastName(counter?.id) ?? "";
  if (item?.type !== "MemberExpression" || !item.computed || !/^_i\d*$/.test(index)) return undefined;
  if (lastName(item.object) !== lastName(list.id) || lastName(item.property) !== index) return undefined;
  return { type: "ForOfStatement", await: false, left, right: list.init, body: { ...body, body: rest }, start, end };
}

function walkLoop(
  b: Builder,
  node: Extract<Node, { type: `${"For" | "ForIn" | "ForOf" | "While" | "DoWhile"}Statement` }>,
): void {
  b.openScope();
  const head = node.type === "ForStatement" ? node.init : "left" in node ? node.left : null;
  if (head) hoistBlock(b, [head]);
  let region: number;
  if ("left" in node) {
    const from = b.now;
    const object = walkExpression(b, node.right);
    region = b.openRegion("loop");
    b.point(node);
    if (node.type === "ForOfStatement" && node.await) b.ir.awaits.push({ value: object, point: b.now - 1 });
    const source: Expr =
      node.type === "ForOfStatement" ? object : { kind: "operation", operator: "keys", operands: [object] };
    const target = node.left.type === "VariableDeclaration" ? node.left.declarations[0]?.id : node.left;
    if (target) bind(b, target, { kind: "item", object: source }, from, true);
  } else {
    if (head?.type === "VariableDeclaration") walkVariables(b, head);
    else if (head) walkExpression(b, head);
    region = b.openRegion("loop");
    const keyword = startOf(node);
    b.point({ start: keyword, end: keyword + { ForStatement: 3, WhileStatement: 5, DoWhileStatement: 2 }[node.type] });
    const from = b.now;
    if (node.test) b.regionAt(region).facts = walkCondition(b, node.test).ifTrue;
    b.regionAt(region).exits = b.now > from ? [{ from, to: b.now - 1 }] : [];
  }
  walkBody(b, [node.body]);
  if (node.type === "ForStatement" && node.update) walkExpression(b, node.update);
  b.closeRegion(region);
  b.closeScope();
}
