import { isThenable } from "../scheduler/body.js";
import { acquire, orTimeout } from "./acquire.js";
import { type FileLock, HeldLock } from "./file-lock.js";
import type { Hold } from "./hold.js";
import { type LockOptions, type Settings, checkWork, settingsOf } from "./options.js";
import { type Paths, targetsOf } from "./target.js";
import { currentFrame, thread } from "./thread-state.js";
import { giveWay, throwIfCancelled } from "./wait.js";

/**
 * Runs `work` with the file, or all the files, locked, and gives its result. A call nested in it re-enters.
 *
 * Rejects with `work`'s own error; with an `AbortError` if `options.signal` or the task is cancelled during the wait;
 * or with a `LockError`, which is `ELOCKOWNER` if the lock was lost while `work` ran.
 */
export async function withFileLock<T>(
  path: Paths,
  work: (lock: FileLock) => T | PromiseLike<T>,
  options?: LockOptions,
): Promise<T> {
  checkWork(work, "withFileLock(path, async () => { ... })");
  const settings = settingsOf(options);
  const outer = currentFrame();
  const holds = orTimeout(await acquire(targetsOf(path, settings), settings, outer));
  const lock = new HeldLock(holds);
  let result: T;
  try {
    throwIfCancelled(settings.signal);
    const working = thread.frames.run({ holds, outer }, work, lock);
    result = isThenable(working) ? await working : working;
  } finally {
    const closing = lock.close();
    if (closing) await closing;
  }
  lock.throwIfLost();
  const turn = giveWay();
  if (turn) await turn;
  return result;
}

/**
 * Takes the lock until `release()` is called. It neither re-enters nor can be re-entered. Rejects with a `LockError`,
 * or with an `AbortError` if `options.signal` or the task is cancelled during the wait.
 */
export async function lockFile(path: Paths, options?: LockOptions): Promise<FileLock> {
  const settings = settingsOf(options);
  return handOver(orTimeout(await acquire(targetsOf(path, settings), settings, undefined)), settings);
}

/** Like `lockFile`, but gives `null` if the lock is busy. It waits only if `options.timeout` says so. */
export async function tryLockFile(path: Paths, options?: LockOptions): Promise<FileLock | null> {
  const settings = { ...settingsOf(options), timeout: options?.timeout ?? 0, patient: false };
  const outcome = await acquire(targetsOf(path, settings), settings, undefined);
  if (Array.isArray(outcome)) return handOver(outcome, settings);
  await giveWay();
  return null;
}

/** Gives the caller its lock, unless it was cancelled since the lock was granted. */
async function handOver(holds: Hold[], { signal }: Settings): Promise<FileLock> {
  const lock = new HeldLock(holds);
  try {
    throwIfCancelled(signal);
  } catch (error) {
    await lock.close();
    throw error;
  }
  return lock;
}
