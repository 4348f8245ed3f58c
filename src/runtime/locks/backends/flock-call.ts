import { constants } from "node:os";
import { getSystemErrorName } from "node:util";
import { isMainThread } from "node:worker_threads";
import { LockError, codeOf, messageOf } from "../errors.js";
import { ADDON_PACKAGE, type Koffi, loadKoffi } from "./load-koffi.js";

// The same on Linux, macOS and the BSDs.
const LOCK_SH = 1;
const LOCK_EX = 2;
const LOCK_NB = 4;
const LOCK_UN = 8;

const { EACCES, EINTR, EWOULDBLOCK } = constants.errno;

/** flock(2), never blocking: a wait in libuv's pool cannot be cancelled, and four of them stop all file I/O. */
export interface FlockCall {
  /** False if the lock is busy. Throws `ELOCKBACKEND` if the file system refuses locks. */
  tryLock(fd: number, shared: boolean, path: string): boolean;
  /** False if the lock may still be on the descriptor. */
  unlock(fd: number): boolean;
}

let loaded: FlockCall | undefined;

// Terminating a worker while koffi initialises in it aborts the whole process. So a worker gets that over with as it
// starts, and not in its first lock call, which is just where an impatient parent is likely to terminate it.
if (!isMainThread && process.platform !== "win32") {
  try {
    loaded = bind(loadKoffi());
  } catch {
    // Reported by the first lock that needs it.
  }
}

/** Loads koffi on first use. Throws `ELOCKBACKEND`, naming `path`, if that fails: another protocol would not exclude. */
export function flockCall(path: string): FlockCall {
  try {
    return (loaded ??= bind(loadKoffi()));
  } catch (cause) {
    throw new LockError(
      "ELOCKBACKEND",
      path,
      `Cannot lock ${path}: flock(2) is unavailable (${messageOf(cause).split("\n")[0]}). ${remedy(cause)}, ` +
        `or pass { backend: "lockfile" } in every user of the file.`,
      cause,
    );
  }
}

function bind(koffi: Koffi): FlockCall {
  const flock = koffi.load(null).func<(fd: number, operation: number) => number>("int flock(int fd, int operation)");
  return {
    tryLock(fd, shared, path) {
      if (flock(fd, (shared ? LOCK_SH : LOCK_EX) | LOCK_NB) === 0) return true;
      const errno = koffi.errno();
      // Over SMB a flock is a byte-range lock, which reports a conflict as EACCES.
      if (errno === EWOULDBLOCK || errno === EACCES || errno === EINTR) return false;
      throw new LockError("ELOCKBACKEND", path, `Cannot lock ${path}: flock(2) gave ${getSystemErrorName(-errno)}.`);
    },
    unlock: (fd) => flock(fd, LOCK_UN) === 0,
  };
}

function remedy(cause: unknown): string {
  switch (codeOf(cause)) {
    case "MODULE_NOT_FOUND":
      return "Install koffi, or this package, in a node_modules beside the running code: no bundle can hold its addon";
    case "ERR_DLOPEN_DISABLED":
      return "Let Node load addons: add --allow-addons under the permission model, and leave out --no-addons";
    case "ERR_ACCESS_DENIED":
      return "Let Node's permission model load koffi, with --allow-addons and --allow-fs-read for node_modules";
    default:
      return (
        `Install koffi's addon, ${ADDON_PACKAGE}: it is an optional dependency, ` +
        "which --omit=optional and an install on another platform leave out"
      );
  }
}
