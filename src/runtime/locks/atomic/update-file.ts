import { AsyncResource } from "node:async_hooks";
import type { PathLike } from "node:fs";
import { show } from "../../scheduler/errors.js";
import { acquire, orTimeout } from "../acquire.js";
import { type LockOptions, checkWork, settingsOf } from "../options.js";
import { resolveFile, targetOf } from "../target.js";
import { currentFrame } from "../thread-state.js";
import { giveWay } from "../wait.js";
import { Batch, type Change, type Update } from "./batch.js";
import { refuseInsideChange } from "./write-plan.js";

export interface UpdateOptions extends Omit<LockOptions, "shared"> {
  /** Lets the change share one hold, one read and one write with other such changes that are next to it in line. */
  batch?: boolean | undefined;
}

/**
 * Locks a UTF-8 file, reads it, and atomically writes what `change` makes of the text, which is `undefined` if there
 * is no file yet. It resolves once that is on disk, and rejects as `withFileLock` does. If `change` throws, the write
 * fails or the lock is found lost, the change is not made. Writing the same file from inside `change` is `EDEADLOCK`.
 */
export async function updateFile(path: PathLike, change: Change, options?: UpdateOptions): Promise<void> {
  checkWork(change, "updateFile(path, (text) => newText)");
  const settings = settingsOf(options, "batch");
  if (settings.shared) throw new TypeError("updateFile() writes, so its lock cannot be shared.");
  const { batch = false } = options ?? {};
  if (typeof batch !== "boolean")
    throw new TypeError(`The option "batch" must be true or false, but got ${show(batch)}.`);
  // Resolved once, so that a link or a working directory that changes meanwhile cannot part the file from its lock.
  const file = resolveFile(path);
  refuseInsideChange(file);

  const context = batch ? new AsyncResource("InterlockUpdate") : undefined;
  const update: Update = { file, change, outer: currentFrame(), context, taken: false };
  const target = targetOf(file, settings);
  const outcome = await acquire([target], settings, update.outer, batch ? update : undefined);
  await (update.taken ? update.batchEnded : new Batch(target, settings, orTimeout(outcome)).run(update));
  if (update.failure) throw update.failure.error;
  const turn = giveWay();
  if (turn) await turn;
}
