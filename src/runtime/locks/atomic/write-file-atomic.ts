import { type PathLike, type WriteFileOptions, renameSync } from "node:fs";
import { open, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { copyAttributes } from "./file-attributes.js";
import { overwrite, toBytes } from "./overwrite.js";
import { type PendingWrites, thread } from "../thread-state.js";
import { abortError } from "../wait.js";
import { type WritePlan, isUnsupported, planWrite, replaceable, temporaryPath, writeError } from "./write-plan.js";

type Data = Parameters<typeof writeFile>[1];
type Options = Parameters<typeof writeFile>[2];

/**
 * `fs.promises.writeFile`, except that a reader or a crash sees the old content or the new, never a part. Writes to
 * one path commit in call order. A failure, or an abort of `options.signal`, leaves the old content whole.
 */
export async function writeFileAtomic(path: PathLike, data: Data, options?: Options): Promise<void> {
  await write(planWrite(path, options as WriteFileOptions), data);
}

/** Carries out `plan`. `beforeCommit` may throw to call the write off. */
export async function write(plan: WritePlan, data: Data, beforeCommit?: () => void): Promise<void> {
  const { path, how, encoding, mode, signal } = plan;
  // A device or a pipe cannot be replaced.
  if (how === "direct") return writeFile(path, data, { encoding, mode, signal });

  const pending: PendingWrites = thread.writes.get(path) ?? { tail: Promise.resolve(), overtakes: 0 };
  const { overtakes } = pending;
  const mayCommit = (): boolean => {
    if (signal?.aborted) throw abortError(signal);
    beforeCommit?.();
    // A synchronous write that was called after this one has already committed, and stands.
    return pending.overtakes === overtakes;
  };
  const done = pending.tail.then(() => (how === "replace" ? replace : overwriteWith)(plan, data, mayCommit));
  const tail = (pending.tail = done.catch(() => undefined));
  thread.writes.set(path, pending);
  try {
    await done;
  } finally {
    if (pending.tail === tail) thread.writes.delete(path);
  }
}

async function replace(
  { path, encoding, mode, signal }: WritePlan,
  data: Data,
  mayCommit: () => boolean,
): Promise<void> {
  const temporary = temporaryPath(path);
  let committed = false;
  try {
    const old = replaceable(path);
    const file = await open(temporary, "wx", old ? 0o600 : mode);
    try {
      // Node repeats a short write until the end or an error.
      await writeFile(file, data, { encoding, signal });
      if (old) copyAttributes(temporary, file.fd, old);
      await file.sync();
    } finally {
      await file.close();
    }
    committed = commit(temporary, path, mayCommit);
  } catch (error) {
    throw writeError(path, error);
  } finally {
    if (!committed) await rm(temporary, { force: true }).catch(() => undefined);
  }
  await flush(dirname(path), "r");
}

/** @allowBlocking In libuv's pool, the rename could land after a later write, or after the lock is known lost. */
function commit(temporary: string, path: string, mayCommit: () => boolean): boolean {
  if (!mayCommit()) return false;
  renameSync(temporary, path);
  return true;
}

async function overwriteWith({ path, encoding }: WritePlan, data: Data, mayCommit: () => boolean): Promise<void> {
  const whole = typeof data === "string" || !(Symbol.asyncIterator in Object(data) || Symbol.iterator in Object(data));
  const chunks: Uint8Array[] = [];
  if (whole || ArrayBuffer.isView(data)) chunks.push(toBytes(data, encoding));
  else for await (const chunk of data as AsyncIterable<unknown>) chunks.push(toBytes(chunk, encoding));
  if (!mayCommit()) return;
  overwrite(path, Buffer.concat(chunks), false);
  await flush(path, "r+");
}

async function flush(path: string, flags: string): Promise<void> {
  try {
    const handle = await open(path, flags);
    await handle.sync().finally(() => handle.close());
  } catch (error) {
    // Windows and some network file systems cannot flush a folder.
    if (!isUnsupported(error)) throw error;
  }
}
