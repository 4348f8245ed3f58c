import type { Edge, Fn } from "../../../analysis/callgraph/model.js";

/** A function on the way to the access, with the call that entered it. */
export interface CallerFrame {
  readonly fn: Fn;
  readonly edge?: Edge | undefined;
  readonly caller?: CallerFrame | undefined;
}

export function callerFrames(frame: CallerFrame | undefined): CallerFrame[] {
  return frame ? [frame, ...callerFrames(frame.caller)] : [];
}

/** The function that gives `this` its meaning in `fn`. */
export function selfOf(fn: Fn): Fn {
  return fn.ir.arrow && fn.parent ? selfOf(fn.parent) : fn;
}
