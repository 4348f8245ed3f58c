import { apiKey, type ApiName } from "../../catalog/api-name.js";
import type { Fn, Target } from "../callgraph/model.js";
import type { CallNode, Resolution } from "../callgraph/linking/nodes.js";
import type { Expr } from "../ir/module-ir.js";
import { append, trimmed } from "../maps.js";
import type { Propagator } from "./solver/propagator.js";
import { compareValues, functionOf, type Value } from "./values.js";

/** A callee that may be more library functions than this, none of them in the catalogue, is a mixture. */
const MOST_UNCATALOGUED = 8;

/** A value that a call calls, or without one the fact that it is a method of a collection. */
export interface Callee {
  readonly value: Value | undefined;
  readonly args: readonly Expr[];
  readonly receiver: Expr | undefined;
  /** It is reached through `call` or `apply`. */
  readonly indirect: boolean;
  retracted?: boolean;
}

/** Gathers what each call is found to call, and gives it to the call in an order that depends on the code alone. */
export class CallTargets {
  private readonly found = new Map<CallNode, Callee[]>();
  private readonly changed = new Set<CallNode>();

  constructor(private readonly pointsTo: { readonly sets: Propagator<Value>; readonly isEditable: boolean }) {}

  add(call: CallNode, callee: Callee): void {
    const { sets, isEditable } = this.pointsTo;
    append(this.found, call, callee);
    if (isEditable) this.changed.add(call);
    if (!sets.recording) return;
    sets.onRetraction(() => {
      callee.retracted = true;
      this.changed.add(call);
    });
  }

  /** Updates the calls, and gives those that are now different. */
  publish(): CallNode[] {
    const { isEditable } = this.pointsTo;
    const different: CallNode[] = [];
    for (const call of isEditable ? this.changed : this.found.keys()) {
      let callees = this.found.get(call) ?? [];
      if (this.changed.has(call)) callees = callees.filter(({ retracted }) => !retracted);
      if (isEditable && callees.length > 0) this.found.set(call, callees);
      else if (isEditable) this.found.delete(call);
      if (call.resolve(resolutionOf(callees))) different.push(call);
    }
    this.changed.clear();
    if (!isEditable) this.found.clear();
    return different;
  }
}

function resolutionOf(callees: Callee[]): Resolution {
  const targets: Target<Fn>[] = [];
  const apis: Target<ApiName>[] = [];
  const seen = callees.length > 1 ? new Set<Fn | string>() : undefined;
  const isNew = (key: Fn | string): boolean => !seen || seen.size < seen.add(key).size;
  let [catalogued, onCollection] = [0, false];
  let skipped: Resolution["skipped"];
  let bounded: string | undefined;
  for (const { value, args, receiver } of seen ? callees.sort(compareCallees) : callees) {
    const fn = value && functionOf(value);
    if (!value) onCollection = true;
    else if (fn) {
      if (isNew(fn)) targets.push({ callee: fn, args, receiver, deferred: value.kind === "bound" && value.deferred });
    } else if (value.kind === "api") {
      if (seen && !isNew(apiKey(value.api))) continue;
      apis.push({ callee: value.api, args, receiver });
      if (value.catalogued) catalogued = apis.length;
    } else if (value.kind === "skipped") skipped ??= value.file;
    else if (value.kind === "overflow") bounded ??= value.bound;
  }
  if (apis.length - catalogued > MOST_UNCATALOGUED) {
    apis.length = catalogued;
    bounded ??= `it may be any of more than ${MOST_UNCATALOGUED} library functions`;
  }
  return { targets: trimmed(targets), apis: trimmed(apis), skipped, onCollection, bounded };
}

function compareCallees(a: Callee, b: Callee): number {
  if (!a.value || !b.value) return Number(!a.value) - Number(!b.value);
  return compareValues(a.value, b.value) || Number(a.indirect) - Number(b.indirect);
}
