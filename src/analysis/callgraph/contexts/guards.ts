import { STATE_CHANGES } from "../../../catalog/plain-calls.js";
import { type Expr, type Fact, type Region, type ModuleIR, within } from "../../ir/module-ir.js";
import { append, memo } from "../../maps.js";
import { derived, fromIR } from "../derived.js";
import { type Call, encloses, type Fn, functionAt, type Module, regionsAround } from "../model.js";
import { definitionOf, isTrue, spell } from "../../ir/queries.js";

/** A slot that outlives the function, is tested before a call and is filled on the same path. */
export interface Guard {
  /** Names the slot within its module. */
  readonly slot: string;
  /** Nothing ever empties it again, so the call runs once. Otherwise it is a busy flag or a cache. */
  readonly once: boolean;
  /** The functions that empty it again. */
  readonly resetters: readonly Fn[];
  /** The function whose variable it is, or that makes its object. Each run of that function has a slot of its own. */
  readonly owner: Fn | undefined;
  /** The key, when the slot is a set of the keys that have been seen. The call then runs for each new one. */
  readonly dedupes: Expr | undefined;
}

/** A change to a slot. */
export interface SlotWrite {
  readonly point: number;
  readonly value: Expr | undefined;
  readonly empties: boolean;
  /** The key that it adds to a set, or sets to `true` in a table. */
  readonly marks?: Expr;
}

const writesIn = fromIR(({ ir }: Module) => indexWrites(ir));
const guardsIn = derived<Fn, Map<Region, Guard | undefined>>(() => new Map());

/** The guard that keeps a call from running again. One that is never reset is preferred. */
export function guardAround(call: Call): Guard | undefined {
  return bestGuard(call, ({ dedupes }) => dedupes === undefined || dedupes.kind === "literal");
}

/** The same, or a set that keeps the call from running twice for one key. */
export function flagAround(call: Call): Guard | undefined {
  return bestGuard(call, () => true);
}

function bestGuard({ fn, site }: Call, counts: (guard: Guard) => boolean): Guard | undefined {
  let found: Guard | undefined;
  for (const region of regionsAround(fn.module.ir, site.to)) {
    if (region.facts.length === 0 || region.kind === "loop") continue;
    const guard = memo(guardsIn(fn), region, () => region.facts.map((fact) => guardOn(fn, region, fact)).find(Boolean));
    if (!guard || !counts(guard)) continue;
    if (guard.once) return guard;
    found ??= guard;
  }
  return found;
}

/** The guard that a region stands behind, if `fact` holds on entry to it. */
export function guardOn(fn: Fn, region: Region, { subject, truthy, weak }: Fact): Guard | undefined {
  const { module } = fn;
  const slot = weak ? undefined : testedSlot(fn, subject, region.from);
  if (slot === undefined) return undefined;
  const writes = writesTo(module, slot);
  // A flag may also start true and be cleared, as in `if (first) { first = false; … }`.
  const fills = (write: SlotWrite): boolean =>
    truthy ? write.value?.kind === "literal" && write.value.value === false : !write.empties;
  const fill = writes.find((write) => fills(write) && isMadeFrom(fn, region, write));
  if (!fill) return undefined;
  const resetters = writes
    .filter((write) => !fills(write) && !isInitialising(module, write))
    .map(({ point }) => functionAt(module, point));
  const variable = module.ir.variables[Number(/^\$(\d+)/.exec(slot)?.[1])];
  const owner = variable ? module.functions[variable.owner] : slot.startsWith("this") ? makerOfThis(fn) : undefined;
  return { slot, once: resetters.length === 0, resetters, owner, dedupes: fill.marks };
}

/** The constructor of a method's object, or the function in which that object is written. */
function makerOfThis(start: Fn): Fn | undefined {
  let fn = start;
  while (fn.parent && !fn.ir.home && fn.ir.members === undefined) fn = fn.parent;
  const { home } = fn.ir;
  if (!home || home.kind === "allocation") return home ? fn.parent : fn;
  const maker =
    home.kind === "member" && home.name === "prototype" ? definitionOf(fn.module.ir, home.object) : undefined;
  return maker?.kind === "function" ? fn.module.functions[maker.id] : undefined;
}

/** Whether a write lies in the guarded region, follows it unconditionally, or is in a helper that the region calls. */
function isMadeFrom(fn: Fn, region: Region, { point }: SlotWrite): boolean {
  const { ir } = fn.module;
  const writer = functionAt(fn.module, point);
  if (writer === fn)
    return within(point, region) || (point > region.to && !region.leaves && ir.regionAt[point] === region.parent);
  // This is asked before calls are resolved, so the helper is known by its name.
  const names = [writer.ir.name, `this.${writer.ir.name}`];
  return fn.calls.some(({ site }) => within(site.to, region) && names.includes(spell(ir, site.callee)));
}

function isInitialising(module: Module, { point }: SlotWrite): boolean {
  const { id, ir } = functionAt(module, point);
  return id === 0 || ir.members !== undefined || /^[A-Z]/.test(ir.name);
}

/** The slot behind a tested value, looking through a local that was loaded from it. */
export function testedSlot(fn: Fn, subject: Expr, before: number): string | undefined {
  const { ir } = fn.module;
  const local = subject.kind === "variable" ? ir.variables[subject.id] : undefined;
  const loaded = local?.owner === fn.id ? local.assignments.findLast(({ to }) => to < before)?.value : subject;
  return loaded && lastingSlot(fn, loaded);
}

/** The slot that `expr` reads, if it outlives a call of `fn`. The entries of a map or table are one slot. */
export function lastingSlot(fn: Fn, expr: Expr): string | undefined {
  const { ir, functions } = fn.module;
  let value = expr.kind === "either" ? (expr.options[0] ?? expr) : expr;
  if (value.kind === "result") {
    const { callee } = ir.sites[value.site]!;
    if (callee.kind !== "member" || (callee.name !== "get" && callee.name !== "has")) return undefined;
    value = { kind: "item", object: callee.object };
  }
  let root: Expr = value;
  while (root.kind === "member" || root.kind === "item" || root.kind === "cast") {
    root = root.kind === "cast" ? root.value : root.object;
  }
  if (root.kind === "variable" && definitionOf(ir, root).kind !== "this") {
    const owner = functions[ir.variables[root.id]!.owner]!;
    if (encloses(fn, owner)) return undefined;
  }
  return slotName(ir, value);
}

function slotName(ir: ModuleIR, expr: Expr): string | undefined {
  switch (expr.kind) {
    case "variable":
      return definitionOf(ir, expr).kind === "this" ? "this" : `$${expr.id}`;
    case "this":
      return "this";
    case "global":
      return expr.name;
    case "allocation":
    case "function":
      return `${expr.kind}${expr.id}`;
    case "cast":
      return slotName(ir, expr.value);
    case "member":
    case "item": {
      const object = slotName(ir, expr.object);
      if (expr.kind === "member" && (object === "globalThis" || object === "global")) return expr.name;
      return object && (expr.kind === "member" ? `${object}.${expr.name}` : `${object}[]`);
    }
    default:
      return undefined;
  }
}

/** The changes to a slot in its module, apart from a variable's own initialiser. */
export function writesTo(module: Module, slot: string): readonly SlotWrite[] {
  return writesIn(module).get(slot) ?? [];
}

function indexWrites(ir: ModuleIR): Map<string, SlotWrite[]> {
  const writes = new Map<string, SlotWrite[]>();
  const add = (slot: string | undefined, point: number, value: Expr | undefined, marks?: Expr): void => {
    if (slot === undefined) return;
    const empties = !value || (value.kind === "literal" && (value.value === null || value.value === false));
    append(writes, slot, { point, value, empties, marks });
    // Replacing a table empties its entries.
    if (!slot.endsWith("[]")) append(writes, `${slot}[]`, { point, value: undefined, empties: true });
  };
  ir.variables.forEach(({ assignments }, id) => {
    for (const { initial, to, value } of assignments) if (!initial) add(`$${id}`, to, value);
  });
  for (const { object, name, key, value, to } of ir.stores) {
    add(
      slotName(ir, name === undefined ? { kind: "item", object } : { kind: "member", object, name, point: -1 }),
      to,
      value,
      isTrue(value) ? key : undefined,
    );
  }
  for (const { callee, args, to } of ir.sites) {
    const change = callee.kind === "member" ? STATE_CHANGES.get(callee.name) : undefined;
    if (callee.kind !== "member" || !change?.keyed) continue;
    const adds = change.does === "adds";
    const marks = callee.name === "add" || isTrue(args[1]) ? args[0] : undefined;
    add(slotName(ir, { kind: "item", object: callee.object }), to, adds ? args.at(-1) : undefined, marks);
  }
  return writes;
}
