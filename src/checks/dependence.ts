import { type Fn, receiverOf } from "../graph/model.js";
import { memo } from "../graph/maps.js";
import { slotAt, Taint } from "./taint.js";
import { descend, type Step } from "./trail.js";

/** Data that has come up through more helpers than this is taken to be of no concern to a write. */
const DEEPEST_READ = 8;

const slotsByFunction = new WeakMap<Fn, Set<string | undefined>>();
const taints = new WeakMap<Step, Taint | undefined>();

/**
 * Whether what a write stores may be made from what an earlier read gave. If not, as when a cache is filled or a file
 * is rewritten only when it differs, there is no update to lose. `readsItself` tells a helper that reads the file afresh.
 */
export function dependsOn(write: Step, read: Step, readsItself: (step: Step) => boolean): boolean {
  const taint = taintOf(read);
  if (!taint) return false;
  const { operation } = write.access;
  // The data of a rename, a stream or a descriptor is given by another call.
  const elsewhere = operation.source !== undefined || operation.stream === true || operation.effect === "open";
  if (elsewhere && write.anchor === write.access.call) {
    const extent = { from: read.anchor.site.to + 1, to: read.call.fn.summary.to };
    return operation.name.includes("copy") ? false : taint.reaches(extent);
  }
  const receiver = receiverOf(write.anchor);
  if ([...write.anchor.site.args, ...(receiver ? [receiver] : [])].some((arg) => taint.carries(arg))) return true;
  // In `read().then(save)` the writer is handed the data without its being named.
  if (write.edge?.kind === "callback" && write.anchor === write.call && taint.reaches(write.call.site)) return true;
  // In `load(); save()` the data goes through state that the helpers keep.
  const below = descend(write).filter(({ anchor }) => anchor !== write.anchor);
  if (taint.slots.size === 0 || below.length > DEEPEST_READ || below.some(readsItself)) return false;
  const helpers = below.map(({ anchor }) => anchor.fn);
  return helpers.some(
    (fn) =>
      usesAny(fn, taint.slots) ||
      fn.calls.some(({ targets }) => targets.some(({ callee }) => usesAny(callee, taint.slots))),
  );
}

/** Where the data of a read goes in the function of `step`, or nothing if it never gets there. */
function taintOf(step: Step, depth = 0): Taint | undefined {
  return memo(taints, step, () => {
    const { call, anchor } = step;
    const helper = descend(step).find((below) => below.anchor !== anchor);
    if (!helper) return new Taint(call.fn, [call, anchor], new Set(), anchor.site.to);
    const inner = depth < DEEPEST_READ ? taintOf(helper, depth + 1) : undefined;
    if (!inner) return undefined;
    return new Taint(call.fn, inner.handsBack() ? [call, anchor] : [], inner.lasting(), anchor.site.to);
  });
}

function usesAny(fn: Fn, slots: ReadonlySet<string>): boolean {
  const used = memo(slotsByFunction, fn, () => {
    const found = new Set<string | undefined>();
    for (let tick = fn.summary.from; tick <= fn.summary.to; tick++) found.add(slotAt(fn.module, tick));
    return found;
  });
  return [...slots].some((slot) => used.has(slot));
}
