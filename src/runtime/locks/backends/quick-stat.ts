import type { Stats } from "node:fs";
import { isMainThread } from "node:worker_threads";
import { loadKoffi } from "./load-koffi.js";

/** What a lock needs to know of a path. */
export type Identity = Pick<Stats, "dev" | "ino" | "size" | "mode">;

type Statx = (folder: number, path: string, flags: number, wanted: number, result: Uint32Array) => number;

// From statx(2). Unlike `struct stat`, its numbers and its layout are the same on every processor.
const AT_FDCWD = -100;
const AT_SYMLINK_NOFOLLOW = 0x100;
const TYPE_INO_SIZE = 0x301;
const bytes = new ArrayBuffer(256);
const [u16, u32, u64] = [new Uint16Array(bytes), new Uint32Array(bytes), new BigUint64Array(bytes)];

let statx: Statx | null | undefined;

/**
 * `lstat` on Linux, without the four dates and the rest that make Node's cost as much as all else in a lock. For use
 * once koffi has loaded. Callers trust it only when it says what they expected, and otherwise ask Node.
 */
export function quickStat(path: string): Identity | undefined {
  if (statx === undefined) statx = bind();
  if (statx?.(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, TYPE_INO_SIZE, u32) !== 0) return undefined;
  if ((u32[0]! & TYPE_INO_SIZE) !== TYPE_INO_SIZE) return undefined;
  const [major, minor] = [u32[34]!, u32[35]!];
  const dev = (minor & 0xff) + major * 2 ** 8 + (minor >>> 8) * 2 ** 20;
  return { dev, ino: Number(u64[4]), size: Number(u64[5]), mode: u16[14]! };
}

function bind(): Statx | null {
  // A worker can be terminated at any moment, and koffi aborts the whole process if it is binding a function just then.
  if (process.platform !== "linux" || !isMainThread) return null;
  try {
    return loadKoffi().load(null).func<Statx>("int statx(int, const char *, int, uint32_t, void *)");
  } catch {
    // Before glibc 2.28 and musl 1.2.5.
    return null;
  }
}
