import { storesArguments } from "../../catalog/plain-calls.js";
import { append } from "../maps.js";
import { derived, fromIR } from "../callgraph/derived.js";
import {
  type Call,
  type Fn,
  functionAt,
  functionsWithin,
  methodName,
  type Module,
  receiverOf,
} from "../callgraph/model.js";
import { definitionOf, spell } from "../ir/queries.js";
import { type Expr, type Extent, within } from "../ir/module-ir.js";

/** One way for data to move, at point `at`, into a slot: a variable, or any field of a given name. */
export interface Move {
  readonly at: number;
  readonly slot: string;
  readonly values: readonly Expr[];
  /** The code that works them out, which stands in for a value that the IR has not kept. */
  readonly source: Extent;
  /** For a callback's parameter: the call that it is passed to. */
  readonly passedTo?: Call;
  /** It replaces the slot's value, as against changing a part of it. */
  readonly replaces: boolean;
  /** The field that it changes, if that is known. */
  readonly field?: string;
}

/** Functions that copy their other arguments into the first. */
const MERGES = /^(Object\.assign|(_|lodash)\.(assign|extend|merge|defaults|set)\w*)$/;

const movesByFunction = derived(movesIn);
const readsByPoint = fromIR(({ ir }: Module) => new Map(ir.reads.map((read) => [read.point, read])));

/** The moves of a function and its closures, in order. */
export const movesWithin = derived((fn: Fn): readonly Move[] => {
  const byFunction = movesByFunction(fn.module);
  return functionsWithin(fn)
    .flatMap((inner) => byFunction.get(inner) ?? [])
    .sort((a, b) => a.at - b.at);
});

/** Whether a function changes a part of what a variable holds, somewhere in `extent`. */
export function isChangedIn(fn: Fn, variable: number, extent: Extent): boolean {
  const wanted = variableSlot(fn.module, variable);
  return movesWithin(fn).some(({ at, slot, replaces }) => slot === wanted && !replaces && within(at, extent));
}

/** Whether a slot is still there once a function has returned. */
export function outlives(slot: string, { module, ir }: Fn): boolean {
  const [index, id] = slot.split(":").map(Number);
  const owner = index === module.index ? module.ir.variables[id ?? -1]?.owner : undefined;
  return owner === undefined || !within(module.ir.functions[owner]!.from, ir);
}

/** The slot that is read at a point. */
export function slotAt(module: Module, point: number): string | undefined {
  const id = module.ir.mentionAt[point] ?? -1;
  if (id >= 0) return variableSlot(module, id);
  const read = readsByPoint(module).get(point);
  return read && `.${read.name}`;
}

/** The variable, or the field of `this` or of a parameter, that holds the object `expr`. */
export function slotOf(module: Module, expr: Expr): string | undefined {
  if (expr.kind === "member") return slotOf(module, expr.object) ?? `.${expr.name}`;
  if (expr.kind === "item") return slotOf(module, expr.object);
  if (expr.kind === "cast") return slotOf(module, expr.value);
  if (expr.kind !== "variable") return undefined;
  const { kind } = definitionOf(module.ir, expr);
  return kind === "this" || kind === "parameter" ? undefined : variableSlot(module, expr.id);
}

function variableSlot(module: Module, id: number): string {
  return `${module.index}:${id}`;
}

function movesIn(module: Module): Map<Fn, Move[]> {
  const { ir, calls } = module;
  const moves: Move[] = [];
  const passedTo = new Map<number, Call>();
  // A parameter that is filled holds the data for the rest of its function, as any variable would.
  const fill = (object: Expr, at: number, values: readonly Expr[], source: Extent, name?: string): void => {
    let [root, field] = [object, name];
    for (; root.kind === "member" || root.kind === "item"; root = root.object)
      field = root.kind === "member" ? root.name : undefined;
    const isParameter = root.kind === "variable" && definitionOf(ir, root).kind === "parameter";
    const own = root.kind === "variable" && isParameter ? variableSlot(module, root.id) : undefined;
    const slot = slotOf(module, object);
    if (slot)
      moves.push({ at, slot, values, source, replaces: false, field: slot.startsWith(".") ? undefined : field });
    if (own) moves.push({ at, slot: own, values, source, replaces: false, field });
  };
  for (const call of calls) {
    const { args, callee, to } = call.site;
    const given = args.flatMap((arg) => (arg.kind === "allocation" ? ir.allocations[arg.id]!.items : [arg]));
    for (const arg of given) if (arg.kind === "function") passedTo.set(arg.id, call);
    const name = methodName(call);
    if (name === undefined || args.length === 0) continue;
    const receiver = receiverOf(call)!;
    const source = { from: "point" in receiver ? receiver.point + 1 : call.site.from, to: to - 1 };
    if (args.length > 1 && receiver.kind !== "result" && MERGES.test(spell(ir, callee)))
      fill(args[0]!, to, args.slice(1), source);
    else if (storesArguments(name) && call.apis.every((api) => api.callee.name.includes("()")))
      fill(receiver, to, args, source);
  }
  ir.variables.forEach(({ assignments, owner }, id) => {
    const slot = variableSlot(module, id);
    for (const assignment of assignments) {
      const { value, to: at } = assignment;
      const call = isFromParameter(value) ? passedTo.get(owner) : undefined;
      // A callback's parameters come from the receiver and the other arguments.
      const given = call && [receiverOf(call) ?? [], call.site.args.filter(({ kind }) => kind !== "function")].flat();
      moves.push({ at, slot, values: [value, ...(given ?? [])], source: assignment, passedTo: call, replaces: true });
    }
  });
  for (const store of ir.stores) {
    const { object, name, key, value, to: at } = store;
    const values = key ? [key, value] : [value];
    fill(object, at, values, store, name);
    if (name !== undefined && slotOf(module, object) === undefined)
      moves.push({ at, slot: `.${name}`, values, source: store, replaces: true });
  }
  const byFunction = new Map<Fn, Move[]>();
  for (const move of moves) append(byFunction, functionAt(module, move.at), move);
  return byFunction;
}

function isFromParameter(value: Expr): boolean {
  if (value.kind === "member" || value.kind === "item") return isFromParameter(value.object);
  return value.kind === "parameter" || (value.kind === "either" && value.options[0]?.kind === "parameter");
}
