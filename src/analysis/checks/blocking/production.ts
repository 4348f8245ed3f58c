import type { Module } from "../../callgraph/model.js";
import { COPIES, type Expr, type MemberExpr } from "../../ir/module-ir.js";
import type { PointsTo } from "../../points-to/points-to.js";
import { ITEMS } from "../../points-to/property-names.js";

/** The value of an expression when `NODE_ENV` is "production", if that alone decides it. */
type Known = string | boolean | undefined;

/** An expression, and the point at which it is stored. Without one it is a test or a name, which the IR has in full. */
interface Source {
  readonly module: Module;
  readonly value: Expr;
  readonly storedAt?: number;
}

/** Any other, such as `staging`, may have users. */
const MODES = /^(?:production|development|dev|test)$/;
const DEEPEST = 12;

/** Whether a test is false in production. It looks only through names and properties that have one value. */
export function failsInProduction(pointsTo: PointsTo, module: Module, test: Expr): boolean {
  return valueOf(pointsTo, { module, value: test }, 0) === false;
}

function valueOf(pointsTo: PointsTo, source: Source, depth: number): Known {
  const { module, value, storedAt } = source;
  const { ir } = module;
  if (depth > DEEPEST) return undefined;
  const of = (part: Expr): Known => valueOf(pointsTo, { ...source, value: part }, depth + 1);
  // Of a stored `a && b` the IR keeps only `b`, which then lies in a region of its own.
  const isWhole = (point: number): boolean =>
    storedAt === undefined || point < 0 || ir.regionAt[point] === ir.regionAt[storedAt];
  switch (value.kind) {
    case "cast":
      return of(value.value);
    case "either": {
      const first = value.conditional ? undefined : of(value.options[0]!);
      return typeof first === "string" ? first : undefined;
    }
    case "operation":
      return resultOf(value.operator, value.operands, of);
    case "variable": {
      const [only, second] = ir.variables[value.id]!.assignments;
      if (!only || second || !isWhole(value.point)) return undefined;
      return valueOf(pointsTo, { module, value: only.value, storedAt: only.to }, depth + 1);
    }
    case "member": {
      if (!isWhole(value.point)) return undefined;
      if (isMode(pointsTo, module, value)) return "production";
      const definition = soleDefinition(pointsTo, module, value);
      const known = definition && valueOf(pointsTo, definition, depth + 1);
      return known === undefined || isOverwritten(pointsTo, module, value.object) ? undefined : known;
    }
    default:
      return undefined;
  }
}

function resultOf(operator: string, operands: readonly Expr[], of: (part: Expr) => Known): Known {
  const [left, right] = operands;
  if (!left) return undefined;
  if (operator === "!") {
    const operand = of(left);
    return operand === undefined ? undefined : !operand;
  }
  if (operator === "&&" || operator === "||") {
    const truths = operands.map(of).map((known) => (known === undefined ? undefined : Boolean(known)));
    const decisive = operator === "||";
    return truths.includes(decisive) ? decisive : truths.includes(undefined) ? undefined : !decisive;
  }
  if (!right || !/^(?:[!=]==?|case)$/.test(operator)) return undefined;
  const [subject, ...others] = left.kind === "literal" ? [right, left] : operands;
  const modes = others.map((other) => (other.kind === "literal" ? String(other.value) : ""));
  if (!modes.every((mode) => MODES.test(mode)) || of(subject!) !== "production") return undefined;
  return modes.includes("production") !== operator.startsWith("!");
}

function isMode(pointsTo: PointsTo, module: Module, { object, name }: MemberExpr): boolean {
  if (name !== "NODE_ENV") return false;
  const [only, second] = pointsTo.valuesOf(module, object);
  return !second && only?.kind === "api" && only.api.name === "process.env";
}

/** Whether the object is copied onto or written to by key. */
function isOverwritten(pointsTo: PointsTo, module: Module, object: Expr): boolean {
  const owners = pointsTo.valuesOf(module, object);
  return [ITEMS, COPIES]
    .flatMap((name) => pointsTo.heap.stores.get(name) ?? [])
    .some(
      ({ module, store }) =>
        !module.file.isTest && pointsTo.valuesOf(module, store.object).some((value) => owners.includes(value)),
    );
}

/** Nothing if the object has a spread. */
function soleDefinition(pointsTo: PointsTo, module: Module, { object, name }: MemberExpr): Source | undefined {
  const definitions: Source[] = [];
  const family = new Set(pointsTo.valuesOf(module, object));
  for (const owner of family) {
    if (owner.kind !== "object" || !owner.allocation || owner.instanceOf) return undefined;
    const { kind, parents } = owner.allocation;
    if (kind !== "exports" && parents.length > 0) return undefined;
    const written = pointsTo.heap.ownOf(owner).get(name) ?? [];
    // An export is only another name for a variable. A property has no point, so the top level's stands for it.
    for (const value of written) {
      const isAlias = kind === "exports" && value.kind === "variable";
      definitions.push({ module: owner.module, value, storedAt: isAlias ? undefined : 0 });
    }
    for (const { module, store } of pointsTo.storesInto([owner], name))
      if (!module.file.isTest) definitions.push({ module, value: store.value, storedAt: store.to });
    for (const parent of written.length === 0 ? parents : [])
      for (const value of pointsTo.valuesOf(owner.module, parent)) family.add(value);
  }
  // Compilers first set each export to `undefined`.
  const [only, second] = definitions.filter(({ value }) => value.kind !== "literal" || value.value !== null);
  return second ? undefined : only;
}
