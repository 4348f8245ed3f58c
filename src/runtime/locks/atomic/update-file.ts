import { AsyncResource } from "node:async_hooks";
import type { PathLike } from "node:fs";
import { currentScope } from "../../scheduler/context.js";
import { show } from "../../scheduler/errors.js";
import { acquire, orTimeout } from "../acquire.js";
import { type LockOptions, type Settings, checkWork, settingsOf } from "../options.js";
import { type Target, resolveFile, targetOf } from "../target.js";
import { currentFrame, thread } from "../thread-state.js";
import { giveWay } from "../wait.js";
import { Batch } from "./batch.js";
import { type Change, Party, type Update, isPartyFor } from "./party.js";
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

  const target = targetOf(file, settings);
  const outer = currentFrame();
  const context = batch ? new AsyncResource("InterlockUpdate") : undefined;
  // Calls can share a wait only if nothing could end it for one of them alone.
  const mayJoin = batch && settings.patient && !settings.signal && !outer && !currentScope();
  let update!: Update;
  await new Promise<void>((end) => {
    update = { change, outer, context, end };
    const last = mayJoin ? thread.files.get(target.key)?.queue.lastErrand : undefined;
    if (isPartyFor(file, last) && last.isOpen()) last.add(update);
    else new Party(file, [update], mayJoin, (party) => lead(party, target, settings, update)).start();
  });
  if (update.failure) throw update.failure.error;
  const turn = mayJoin ? undefined : giveWay();
  if (turn) await turn;
}

/** Waits for the lock and runs a batch, unless an earlier batch takes the party in. */
async function lead(party: Party, target: Target, settings: Settings, { outer, context }: Update): Promise<void> {
  const outcome = await acquire([target], settings, outer, context && party);
  if (!party.taken) await new Batch(target, settings, orTimeout(outcome)).run(party);
}
