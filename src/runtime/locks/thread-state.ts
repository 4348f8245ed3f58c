import { AsyncLocalStorage } from "node:async_hooks";
import type { LockBackend } from "./backends/backend.js";
import type { Frame } from "./hold.js";
import type { LockedFile } from "./locked-file.js";

/** The atomic writes to one path that have not finished. */
export interface PendingWrites {
  /** Fulfils when the latest has finished, well or badly. */
  tail: Promise<unknown>;
  /** How many synchronous writes have overtaken those that wait. */
  overtakes: number;
}

interface ThreadState {
  readonly frames: AsyncLocalStorage<Frame>;
  /** The innermost `withFileLockSync` on the stack. */
  syncFrame: Frame | undefined;
  /** By `Target.key`, while the lock is held or waited for. */
  readonly files: Map<string, LockedFile>;
  /** By real path. */
  readonly writes: Map<string, PendingWrites>;
  readonly backendIds: WeakMap<LockBackend, number>;
  backendsSeen: number;
}

// Copies of this package share the state and call each other's queues, leases and holds, so those use no `#private`
// members and no `instanceof`. Raise the version when their shape changes: copies that differ still exclude each other
// on disk.
const STATE = Symbol.for("eslint-plugin-interlock.locks.v2");
const globals: typeof globalThis & { [STATE]?: ThreadState } = globalThis;

export const thread: ThreadState = (globals[STATE] ??= {
  frames: new AsyncLocalStorage(),
  syncFrame: undefined,
  files: new Map(),
  writes: new Map(),
  backendIds: new WeakMap(),
  backendsSeen: 0,
});

/** The frame of the running code. Those that have ended are skipped, so that work which re-arms itself builds no chain. */
export function currentFrame(): Frame | undefined {
  let frame = thread.frames.getStore();
  while (frame && !frame.holds[0]?.open && frame.changing === undefined) frame = frame.outer;
  return frame;
}
