import type { Fn, Module } from "../../callgraph/model.js";
import { type Expr, stringOf } from "../../ir/module-ir.js";

/** An access path: memory that outlives a function's call, as a root and the members that lead from it. */
export interface Place {
  readonly root: Root;
  /** Empty for a variable itself. */
  readonly path: readonly string[];
  readonly key: string;
}

export type Root =
  | { readonly kind: "variable"; readonly module: Module; readonly id: number }
  /** `index` is -1 for `this`. */
  | { readonly kind: "parameter"; readonly fn: Fn; readonly index: number }
  /** A module's exports, or the statics of its classes. */
  | { readonly kind: "module"; readonly module: Module }
  | { readonly kind: "global"; readonly name: string }
  /** An object that a library gave, or whose origin was not followed to the end. */
  | { readonly kind: "unknown" };

/** The steps of a path that are no names: any item, the result of calling a method, and everything below. */
export const ITEM = "[]";
export const RESULT = "()";
export const EVERYTHING = "*";

const LONGEST_PATH = 5;

/** What `Date.now()` reads. No code changes it, but slow code keeps two readings apart. */
export const CLOCK: Place = { root: { kind: "global", name: "Date" }, path: ["now"], key: "g:Date.now" };

export function placeOf(root: Root, steps: readonly string[]): Place {
  const whole = steps.indexOf(EVERYTHING);
  const end = Math.min(whole < 0 ? Infinity : whole, LONGEST_PATH);
  const path = steps.length > end ? [...steps.slice(0, end), EVERYTHING] : steps;
  let key = rootKey(root);
  for (const step of path) key += `.${step}`;
  return { root, path, key };
}

export function rootKey(root: Root): string {
  switch (root.kind) {
    case "variable":
      return `v${root.module.index}:${root.id}`;
    case "parameter":
      return `p${root.fn.module.index}:${root.fn.id}:${root.index}`;
    case "module":
      return `m${root.module.index}`;
    case "global":
      return `g:${root.name}`;
    case "unknown":
      return "?";
  }
}

/** Whether two places are one, or one lies in the other. */
export function overlap(a: Place, b: Place): boolean {
  if (a.root.kind === "unknown" || rootKey(a.root) !== rootKey(b.root)) return false;
  const isAny = (step: string | undefined): boolean => step === undefined || step === ITEM || step === EVERYTHING;
  return a.path.every((step, index) => isAny(step) || isAny(b.path[index]) || step === b.path[index]);
}

/** `this.cache`, `state.visits` */
export function spellPlace({ root, path }: Place): string {
  const names = path.filter((step) => step !== ITEM && step !== RESULT && step !== EVERYTHING && step[0] !== "<");
  if (root.kind === "variable") names.unshift(root.module.ir.variables[root.id]!.name);
  else if (root.kind === "global") names.unshift(root.name);
  else if (root.kind === "parameter")
    names.unshift(root.index < 0 ? "this" : (root.fn.ir.parameters[root.index]?.name ?? "arguments"));
  return names.filter(Boolean).join(".") || "an object";
}

/** The step by which a store or a computed member reaches into its object. */
export function stepOf(name: string | undefined, key?: Expr): string {
  return name?.startsWith("<") || name === "length" ? ITEM : (name ?? stringOf(key) ?? ITEM);
}
