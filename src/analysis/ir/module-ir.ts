/**
 * What the analysis keeps of one file: plain data, with no AST in it.
 *
 * Order and containment are told by *points*, a counter that advances at each variable mention, member access, call
 * and assignment, in evaluation order. Only `spans` holds source offsets, so an edit that merely moves code leaves
 * the rest of the IR equal.
 */
export interface ModuleIR<ByPoint = Int32Array> {
  /** Function 0 is the module's top level. */
  readonly functions: FunctionIR[];
  readonly variables: Variable[];
  /** Allocation site 0 is the module's exports. */
  readonly allocations: AllocationSite[];
  readonly sites: CallSite[];
  readonly stores: Store[];
  /** Every property read, since any may run a getter. */
  readonly reads: MemberExpr[];
  readonly awaits: Await[];
  readonly regions: Region[];
  /** What is assigned to `module.exports`. */
  readonly moduleValues: Expr[];
  readonly specifiers: string[];
  /** Those of the specifiers that `require` loads. */
  readonly required: string[];
  /** `compiled` is CommonJS that sets `__esModule`. */
  format: "esm" | "commonjs" | "compiled";
  /** By point: the region it lies in. */
  readonly regionAt: ByPoint;
  /** By point: the variable mentioned, or -1. */
  readonly mentionAt: ByPoint;
  /** By point: start and end offsets, two entries each. */
  readonly spans: ByPoint;
}

/** An expression, reduced to what decides which function is called and which file is meant. */
export type Expr =
  | { readonly kind: "unknown" }
  | { readonly kind: "literal"; readonly value: string | number | boolean | null }
  | { readonly kind: "variable"; readonly id: number; readonly point: number }
  | { readonly kind: "global"; readonly name: string }
  /** It may lie past those that are declared, when `arguments` is passed on. */
  | { readonly kind: "parameter"; readonly fn: number; readonly index: number }
  | { readonly kind: "this"; readonly fn: number }
  | { readonly kind: "module"; readonly specifier: string; readonly as: "require" | "namespace" }
  | MemberExpr
  /** A computed member, or without `key` any item of a collection. */
  | { readonly kind: "item"; readonly object: Expr; readonly key?: Expr }
  | { readonly kind: "function"; readonly id: number }
  | { readonly kind: "allocation"; readonly id: number }
  | { readonly kind: "result"; readonly site: number }
  /** Unless `conditional`, the first option that has a value, as in `a ?? b`. `test` picks the first of two. */
  | { readonly kind: "either"; readonly options: readonly Expr[]; readonly conditional?: boolean; readonly test?: Expr }
  | { readonly kind: "concat"; readonly parts: readonly Expr[] }
  | { readonly kind: "operation"; readonly operator: string; readonly operands: readonly Expr[] }
  /** Whatever has the class, interface or alias `of` as its type. */
  | { readonly kind: "typed"; readonly of: Expr }
  | { readonly kind: "cast"; readonly value: Expr; readonly type: Expr };

export interface MemberExpr {
  readonly kind: "member";
  readonly object: Expr;
  readonly name: string;
  /** -1 when the source has no such access, as for an import. */
  readonly point: number;
}

/** The points from `from` to `to`, both included. */
export interface Extent {
  from: number;
  to: number;
}

/** A function, or a class together with its constructor and field initialisers. */
export interface FunctionIR extends Extent {
  name: string;
  readonly parent: number;
  async: boolean;
  generator: boolean;
  arrow: boolean;
  /** A compiler's rendering of an async function, in which `yield` stands for `await`. */
  lowered?: boolean;
  readonly parameters: Parameter[];
  readonly returns: Expr[];
  /** For a generator: what it yields. */
  yields?: Expr[];
  usesThis?: boolean;
  /** It is written as the argument of `new Promise`. */
  isExecutor?: boolean;
  /** The object that the function was defined on. */
  home?: Expr;
  /** For a class: the allocation sites of its instances and of its statics. */
  members?: number;
  statics?: number;
  decorators?: Decorator[];
  tag?: "blocking" | "allowBlocking";
  /** React's `"use server"` or `"use client"`, or for the top level a `#!` line. */
  directive?: "server" | "client" | "shebang";
}

export interface Parameter {
  readonly name: string;
  type?: Expr;
  readonly rest?: boolean;
}

export interface Decorator {
  readonly name: string;
  readonly argument?: string;
}

export interface Variable {
  readonly name: string;
  readonly owner: number;
  readonly assignments: Assignment[];
  /** For the parameter of a `catch`: what the `try` itself throws, or awaits the rejection of. */
  caught?: Expr[];
  type?: Expr;
  /** A namespace exports it as a `let` or a `var`, so it can be assigned as a member of that. */
  isMember?: boolean;
  /** Its initialiser in full, if that has `&&`, `||` or `??` at its top. */
  test?: Expr;
}

/** `from` and `to` cover the evaluation of the value. */
export interface Assignment extends Extent {
  readonly value: Expr;
  /** It is the declaration's own initialiser. */
  readonly initial: boolean;
}

/** An object, collection or type written out in the source. */
export interface AllocationSite {
  readonly kind: "object" | "list" | "exports" | "class" | "type";
  /** Accessors are named `get x` and `set x`; a function type's result is named `()`. */
  readonly properties: [name: string, value: Expr][];
  /** Values under no fixed name. */
  readonly items: Expr[];
  /** What it extends, spreads or re-exports. */
  readonly parents: Expr[];
  /** The types that it is declared to have. */
  readonly implemented: Expr[];
}

/** A call. It happens at point `to`, after its callee and arguments. */
export interface CallSite extends Extent {
  readonly kind: "call" | "new" | "super" | "get" | "set";
  readonly callee: Expr;
  readonly args: readonly Expr[];
  /** The `this` of a `super` call, which is not the callee's object. */
  readonly receiver?: Expr;
  use: "awaited" | "returned" | "discarded" | "value";
  /** It is in a chain with `?.`, and so may not be made. */
  isOptional?: boolean;
}

/** An assignment to a property, at point `to`. */
export interface Store extends Extent {
  readonly object: Expr;
  /** Absent when computed. */
  readonly name?: string;
  readonly key?: Expr;
  readonly value: Expr;
}

export interface Await {
  readonly value: Expr;
  readonly point: number;
}

/** A stretch of one function that may run or not, or many times. */
export interface Region extends Extent {
  /** `rest` is what follows, in its block, an `if` that may leave. */
  readonly kind: "function" | "branch" | "rest" | "loop" | "try" | "catch" | "finally";
  readonly fn: number;
  /** -1 for a function's body. */
  readonly parent: number;
  /** Shared by the arms of one `if`, `switch`, conditional or `try`. */
  readonly group: number;
  /** What is known to hold on entry. */
  facts: readonly Fact[];
  /** What is truthy on entry, in full. The operation `case` holds if its first operand equals one of the others. */
  test: Expr | undefined;
  /** It always ends by leaving: `return`, `throw`, `break`, `continue` or `process.exit`. */
  leaves: boolean;
  /** It runs straight to a `return`, and so leaves a loop around it for good. */
  returns?: boolean;
  /** It runs straight to a `throw`. */
  throws?: boolean;
  /** For a `catch`: it has a `throw`, on some path or on all. */
  rethrows?: boolean;
  /** For a loop: the conditions on which it ends. Absent when it runs over a collection. */
  exits?: Extent[];
}

export interface Fact {
  readonly subject: Expr;
  readonly truthy: boolean;
  /** The other case only sometimes leaves, so the fact is likely and not certain. */
  readonly weak?: boolean;
}

/** The stores by which an object gains the members of another: behind its own, or in their place. */
export const INHERITS = "<inherits>";
export const COPIES = "<copies>";

/** A rejection travels with its promise's values, as an object with this one property. */
export const REJECTED = "<rejected>";

export const UNKNOWN: Expr = { kind: "unknown" };
/** Stands for both `null` and `undefined`. */
export const NOTHING: Expr = { kind: "literal", value: null };

/** A member access that the source does not spell out. */
export function memberOf(object: Expr, name: string): Expr {
  return object.kind === "unknown" ? UNKNOWN : { kind: "member", object, name, point: -1 };
}

/** The string that `expr` is a literal of, if it is one. */
export function stringOf(expr: Expr | undefined): string | undefined {
  return expr?.kind === "literal" && typeof expr.value === "string" ? expr.value : undefined;
}

export function within(point: number, extent: Extent): boolean {
  return point >= extent.from && point <= extent.to;
}

/** The prototype of a class, which the analysis does not tell apart from its instances. */
export function prototypeOf(constructor: Expr): Expr {
  return memberOf(constructor, "prototype");
}
