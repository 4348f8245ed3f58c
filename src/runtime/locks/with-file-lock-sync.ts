import { performance } from "node:perf_hooks";
import { types } from "node:util";
import { LockError, timeoutError } from "./errors.js";
import { type FileLock, HeldLock } from "./file-lock.js";
import { Hold, closeAll, enclosingHold } from "./hold.js";
import { Lease } from "./lease.js";
import { LockedFile } from "./locked-file.js";
import { type LockOptions, type Settings, checkWork, settingsOf } from "./options.js";
import { type Paths, type Target, targetsOf } from "./target.js";
import { thread } from "./thread-state.js";
import { abortError } from "./wait.js";

const ASYNC_WORK =
  "withFileLockSync() was given asynchronous work, which would go on after the lock is released. " +
  "Write await withFileLock(path, async () => { ... }).";

/**
 * `withFileLock` for synchronous code: it blocks the thread while it waits. Throws `EDEADLOCK` if async code of this
 * thread holds the lock, since that code could never finish, and a `TypeError` if `work` is asynchronous.
 *
 * @blocking
 */
export function withFileLockSync<T>(path: Paths, work: (lock: FileLock) => T, options?: LockOptions): T {
  checkWork(work, "withFileLockSync(path, () => { ... })");
  if (types.isAsyncFunction(work)) throw new TypeError(ASYNC_WORK);
  const settings = settingsOf(options);
  if (settings.signal?.aborted) throw abortError(settings.signal);
  const holds = acquireSync(targetsOf(path, settings), settings);
  const lock = new HeldLock(holds);
  const outer = thread.syncFrame;
  let result: T;
  try {
    thread.syncFrame = { holds, outer };
    result = work(lock);
  } finally {
    thread.syncFrame = outer;
    void lock.close();
  }
  lock.throwIfLost();
  if (types.isPromise(result)) throw new TypeError(ASYNC_WORK);
  return result;
}

function acquireSync(targets: readonly Target[], settings: Settings): Hold[] {
  const began = performance.now();
  const holds: Hold[] = [];
  try {
    for (const target of targets) holds.push(reenter(target, settings.shared) ?? take(target, settings, began));
    return holds;
  } catch (error) {
    void closeAll(holds);
    throw error;
  }
}

function reenter({ path, key, backend }: Target, shared: boolean): Hold | undefined {
  const syncParent = enclosingHold(thread.syncFrame, key);
  const parent = syncParent ?? enclosingHold(thread.frames.getStore(), key);
  if (!parent || !backend.acquireSync) return undefined;
  // Nothing else runs until this hold ends, so it need not enter the queue of its siblings, only find it clear.
  if (!syncParent && !parent.children.admits(shared)) throw deadlock(path);
  parent.retain(path, shared);
  return new Hold(key, shared, parent.lease, () => parent.drop());
}

/** Passes this thread's async waiters, which cannot move while it blocks. The back end keeps them out meanwhile. */
function take({ path, key, backend }: Target, { shared, timeout, signal }: Settings, began: number): Hold {
  if (!backend.acquireSync) {
    throw new LockError(
      "ELOCKBACKEND",
      path,
      `The ${backend.name} back end has no synchronous form. Use withFileLock.`,
    );
  }
  if (thread.files.get(key)?.leases.some((held) => !(shared && held.shared))) throw deadlock(path);
  const lease = new Lease(shared);
  const left = Math.max(0, timeout - (performance.now() - began));
  const outcome = backend.acquireSync({ path, shared, timeout: left, signal, onLost: lease.onLost });
  if (!outcome.held) throw timeoutError(path, performance.now() - began, outcome.holder?.());
  const file = LockedFile.visit(thread.files, key);
  file.add(lease, outcome);
  return new Hold(key, shared, lease, () => {
    file.depart();
    return file.release(lease);
  });
}

function deadlock(path: string): LockError {
  return new LockError(
    "EDEADLOCK",
    path,
    `withFileLockSync() would wait forever for ${path}: async code in this thread holds the lock, and cannot run ` +
      "while the thread is blocked. Use await withFileLock() here.",
  );
}
