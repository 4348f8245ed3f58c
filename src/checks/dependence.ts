import { type Call, type Fn, methodName, receiverOf } from "../graph/model.js";
import { definitionOf } from "../graph/syntax.js";
import { type Expr, type Extent, type Summary, within } from "../summary/summary.js";
import { descend, type Step } from "./trail.js";

/**
 * Whether what a write stores may be made from what an earlier read gave. If not, as when a cache is filled or a file
 * is rewritten only when it differs, there is no update to lose. Data kept in fields or outer variables is assumed to
 * get there.
 */
export function dependsOn(write: Step, read: Step): boolean {
  const { fn } = read.call;
  const { summary } = fn.module;
  const spread = taintedBy(fn, read);
  if (spread.escapes) return true;
  const { operation } = write.access;
  // The data of a rename, a stream or a descriptor is given by another call.
  const elsewhere = operation.source !== undefined || operation.stream === true || operation.effect === "open";
  if (elsewhere && write.anchor === write.access.call)
    return spread.reaches({ from: read.anchor.site.to + 1, to: fn.summary.to });
  if (spread.reaches(write.anchor.site)) return true;
  // `load(); save()` passes its data through state that the helpers keep.
  const keepsState = descend(read).some(
    ({ call, anchor }) => call.fn !== fn && anchor === call && taintedBy(call.fn, { call, anchor }).escapes,
  );
  const takesNoData = write.anchor.site.args.every((arg) => !isLocalData(summary, fn, arg));
  return keepsState && (takesNoData || read.anchor.site.use !== "value");
}

function isLocalData(summary: Summary, fn: Fn, arg: Expr): boolean {
  return arg.kind === "variable" ? summary.variables[arg.id]?.owner === fn.id : arg.kind === "shape";
}

interface Spread {
  /** The data is put in a field of `this` or in a variable that outlives the function. */
  readonly escapes: boolean;
  readonly reaches: (extent: Extent) => boolean;
}

/** One way for data to move: from anything in `source` to the variables `targets`. */
interface Move {
  readonly source: Extent;
  readonly targets: readonly number[];
}

/** Stands among variable ids for `this`. It is not -1, which marks a tick that mentions no variable. */
const THIS = -2;
const MUTATING_METHOD = /^(push|unshift|add|set|splice|append|put|insert|merge|load|fill|assign|write|update)/;

function taintedBy(fn: Fn, read: Pick<Step, "call" | "anchor">): Spread {
  const { summary } = fn.module;
  const tainted = new Set<number>();
  const reaches = (extent: Extent): boolean => {
    if (within(read.anchor.site.to, extent) || within(read.call.site.to, extent)) return true;
    for (let tick = extent.from; tick <= extent.to; tick++) if (tainted.has(summary.mentionAt[tick]!)) return true;
    return false;
  };
  let moves = movesIn(fn);
  for (let left = Infinity; moves.length < left;) {
    left = moves.length;
    moves = moves.filter(({ source, targets }) => !reaches(source) || void targets.forEach((id) => tainted.add(id)));
  }
  const isOuter = (id: number): boolean =>
    id < 0 || !within(summary.functions[summary.variables[id]!.owner]!.from, fn.summary);
  return { escapes: [...tainted].some(isOuter), reaches };
}

function movesIn(fn: Fn): Move[] {
  const { summary, calls } = fn.module;
  const moves: Move[] = [];
  const parameters = new Map<number, number[]>();
  summary.variables.forEach(({ assignments, owner }, id) => {
    for (const assignment of assignments) {
      if (!within(assignment.to, fn.summary)) continue;
      moves.push({ source: assignment, targets: [id] });
      if (isFromParameter(assignment.value)) parameters.set(owner, [...(parameters.get(owner) ?? []), id]);
    }
  });
  for (const store of summary.stores) {
    if (within(store.to, fn.summary)) moves.push({ source: store, targets: rootOf(summary, store.object) });
  }
  for (const call of calls) {
    if (!within(call.site.to, fn.summary)) continue;
    const given = call.site.args.flatMap((arg) => {
      const callback = definitionOf(summary, arg);
      return callback.kind === "function" ? (parameters.get(callback.id) ?? []) : [];
    });
    moves.push({ source: call.site, targets: [...given, ...mutatedBy(call)] });
  }
  return moves;
}

function mutatedBy(call: Call): number[] {
  const receiver = receiverOf(call);
  if (!receiver || call.apis.length + call.targets.length > 0 || !MUTATING_METHOD.test(methodName(call) ?? ""))
    return [];
  return rootOf(call.fn.module.summary, receiver);
}

function isFromParameter(value: Expr): boolean {
  if (value.kind === "member" || value.kind === "item") return isFromParameter(value.object);
  return value.kind === "parameter" || (value.kind === "either" && value.options[0]?.kind === "parameter");
}

function rootOf(summary: Summary, expr: Expr): number[] {
  if (expr.kind === "member" || expr.kind === "item") return rootOf(summary, expr.object);
  if (expr.kind === "cast") return rootOf(summary, expr.value);
  if (expr.kind === "variable") return [definitionOf(summary, expr).kind === "this" ? THIS : expr.id];
  return expr.kind === "this" || (expr.kind === "shape" && expr.id === 0) ? [THIS] : [];
}
