import type { Expr } from "../ir/module-ir.js";
import { append } from "../maps.js";
import { derived } from "./derived.js";
import type { Call, Fn, Module } from "./model.js";

/** What is done with the value of an expression that names a function or a variable. */
export type ValueUse =
  | { readonly kind: "call"; readonly call: Call }
  | { readonly kind: "argument"; readonly call: Call }
  | { readonly kind: "variable"; readonly id: number }
  | { readonly kind: "member"; readonly name: string; readonly isExport: boolean }
  /** It is the value of `module.exports`. */
  | { readonly kind: "module" }
  /** It is returned, put in a list, or used in a way that the IR does not keep. */
  | { readonly kind: "other" };

export interface ValueUses {
  readonly ofFunction: ReadonlyMap<number, readonly ValueUse[]>;
  readonly ofVariable: ReadonlyMap<number, readonly ValueUse[]>;
  /** By name: each read of a member, an import included, and each load of a whole module under the name `""`. */
  readonly ofMember: ReadonlyMap<string, readonly MemberUse[]>;
}

interface MemberUse {
  readonly expr: Expr;
  readonly use: ValueUse;
}

const OTHER: ValueUse = { kind: "other" };

/** The index of references in a module, as against that of calls which the graph is. */
export const valueUsesIn = derived((module: Module): ValueUses => {
  const { ir } = module;
  const ofFunction = new Map<number, ValueUse[]>();
  const ofVariable = new Map<number, ValueUse[]>();
  const members: MemberUse[] = [];
  let ofMember: Map<string, MemberUse[]> | undefined;
  const noted = new Set<number>();
  const note = (expr: Expr, use: ValueUse): void => {
    if (expr.kind === "cast") note(expr.value, use);
    else if (expr.kind === "either") for (const option of expr.options) note(option, use);
    else if (expr.kind === "function") append(ofFunction, expr.id, use);
    else if (expr.kind === "variable") append(ofVariable, expr.id, use);
    else if (expr.kind === "member" || expr.kind === "module") members.push({ expr, use });
    if (expr.kind === "member" || (expr.kind === "variable" && ir.mentionAt[expr.point] === expr.id))
      noted.add(expr.point);
  };
  for (const call of module.calls.slice(0, ir.sites.length)) {
    const { callee, args } = call.site;
    note(callee, { kind: "call", call });
    for (const arg of args) note(arg, { kind: "argument", call });
  }
  ir.variables.forEach(({ assignments }, id) =>
    assignments.forEach(({ value }) => note(value, { kind: "variable", id })),
  );
  const exported = new Set([0, ...ir.moduleValues.flatMap((value) => (value.kind === "allocation" ? value.id : []))]);
  ir.allocations.forEach(({ properties, items }, id) => {
    for (const [name, value] of properties) note(value, { kind: "member", name, isExport: exported.has(id) });
    for (const item of items) note(item, OTHER);
  });
  for (const { object, name, value } of ir.stores) {
    const isExport = object.kind === "allocation" && exported.has(object.id);
    note(value, name === undefined ? OTHER : { kind: "member", name, isExport });
  }
  for (const value of ir.moduleValues) note(value, { kind: "module" });
  // The getter by which a compiler forwards an export is a store as well.
  const stored = new Set(ir.stores.map(({ value }) => value));
  for (const { returns } of ir.functions) for (const value of returns) if (!stored.has(value)) note(value, OTHER);
  for (const read of ir.reads) if (!noted.has(read.point)) note(read, OTHER);
  ir.mentionAt.forEach((id, point) => id >= 0 && !noted.has(point) && append(ofVariable, id, OTHER));
  return {
    ofFunction,
    ofVariable,
    // A name that nothing has read can be typed on with no new analysis.
    get ofMember(): ValueUses["ofMember"] {
      return (ofMember ??= byName(members));
    },
  };
});

function byName(members: readonly MemberUse[]): Map<string, MemberUse[]> {
  const table = new Map<string, MemberUse[]>();
  for (const member of members) append(table, member.expr.kind === "member" ? member.expr.name : "", member);
  return table;
}

/**
 * Whether code that the graph does not show may call a function. An export or a method is taken to have no such
 * caller once another module of the project calls it, unless a `package.json` names its file.
 */
export const hasUnseenCallers = derived((fn: Fn): boolean => {
  const { module } = fn;
  const callers = fn.incoming.filter(({ call }) => !call.fn.module.file.isTest);
  if (callers.length === 0) return true;
  const isInternal = !module.file.isEntry && callers.some(({ call }) => call.fn.module !== module);
  const { ofFunction, ofVariable } = valueUsesIn(module);

  const uses = new Set(ofFunction.get(fn.id));
  for (const use of uses) {
    if (use.kind === "variable") for (const next of ofVariable.get(use.id) ?? []) uses.add(next);
    else if (use.kind === "argument") {
      if (!callers.some(({ call }) => call === use.call) && use.call.targets.length === 0) return true;
    } else if (use.kind === "member" && use.name.startsWith("#")) continue;
    // The methods and statics of a class are read from it, which hands the class to nobody.
    else if (use.kind === "other" && fn.ir.members !== undefined) continue;
    else if (use.kind !== "call" && !isInternal && exportsAnything(module)) return true;
  }
  return false;
});

export function exportsAnything({ ir: { allocations, moduleValues, stores } }: Module): boolean {
  return (
    allocations[0]!.properties.length + moduleValues.length > 0 ||
    stores.some(({ object }) => object.kind === "allocation" && object.id === 0)
  );
}
