import { closeSync, constants, existsSync, fstatSync, openSync, readFileSync, statSync } from "node:fs";
import type { LockRequest } from "./backend.js";
import type { Claim, DiskLock, LineFile } from "./disk-lock.js";
import { codeOf, createError, lostError, mixedBackendsError } from "../errors.js";
import { type FlockCall, flockCall } from "./flock-call.js";
import { accessError, isEmptyFile, isFirstUse, makeFolderFor, shareWithWriters } from "./lock-access.js";
import { type Identity, quickStat } from "./quick-stat.js";
import { type OpenLock, closeOrKeep, takeSpare } from "./spare-descriptor.js";

const { O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_RDWR } = constants;
// O_NONBLOCK, so that a FIFO put in the lock's place cannot hang the thread.
const SAFELY = O_NOFOLLOW | O_NONBLOCK;

/** flock(2) on `lockPath`, which is a sidecar or the data file itself. It is never unlinked. */
export class Flock implements DiskLock {
  readonly line: LineFile | undefined;
  readonly #path: string;
  readonly #lockPath: string;

  constructor(path: string, lockPath: string) {
    this.#path = path;
    this.#lockPath = lockPath;
    this.line = path === lockPath ? undefined : { path: lockPath, permanent: true, guards: path };
  }

  /** @allowBlocking A few system calls that never wait cost less than one trip to libuv's pool. */
  tryClaim(request: LockRequest): Claim | undefined {
    const flock = flockCall(this.#path);
    const spare = takeSpare(this.#lockPath);
    // The spare may be of a file that has been replaced since, so its refusal says nothing.
    const claim = spare && this.#claim(spare, flock, request);
    if (claim) return claim;
    const lock = this.#open();
    return lock && this.#claim(lock, flock, request);
  }

  /** @allowBlocking So do those that check and release it. */
  #claim(lock: OpenLock, flock: FlockCall, request: LockRequest): Claim | undefined {
    let claim: Claim | undefined;
    try {
      if (!flock.tryLock(lock.fd, request.shared, this.#path)) return undefined;
      // A lock on a file that was replaced since we opened it excludes nobody.
      const current = this.#statIfCurrent(lock);
      if (!current) return undefined;
      const lose = (): void => request.onLost(lostError(this.#path, `${this.#lockPath} was removed or replaced`));
      claim = {
        held: true,
        contested: current.size > 0,
        check: () => {
          if (!this.#statIfCurrent(lock)) lose();
        },
        release: () => {
          // A rival has to make a new sidecar. One that is merely gone, as when the work removes its folder, let
          // nobody in, and replacing the data file itself is the holder's right.
          if (this.line && !this.#statIfCurrent(lock) && existsSync(this.#lockPath)) lose();
          // Closing alone would leave the lock with a child that another thread has forked and not yet exec'd.
          if (flock.unlock(lock.fd)) closeOrKeep(lock);
          else closeSync(lock.fd);
        },
      };
      return claim;
    } finally {
      if (!claim) closeSync(lock.fd);
    }
  }

  /**
   * Asks Linux, which also knows holders written in other languages.
   *
   * @allowBlocking Reads the kernel's memory, once, for an error message.
   */
  holder(): string | undefined {
    try {
      const { dev, ino } = statSync(this.#lockPath, { bigint: true });
      const minor = (dev & 0xffn) | ((dev >> 12n) & 0xffffff00n);
      const device = [(dev >> 8n) & 0xfffn, minor].map((part) => part.toString(16).padStart(2, "0")).join(":");
      const row = new RegExp(`^\\d+: FLOCK +\\w+ +\\w+ +([1-9]\\d*) ${device}:${ino} `, "gm");
      const pids = new Set(Array.from(readFileSync("/proc/locks", "utf8").matchAll(row), (match) => match[1]));
      return [...pids].map((pid) => `process ${pid}`).join(", ") || undefined;
    } catch {
      return undefined;
    }
  }

  /** @allowBlocking One lookup. */
  #statIfCurrent({ stats }: OpenLock): Identity | undefined {
    const quick = quickStat(this.#lockPath);
    if (quick?.ino === stats.ino && quick.dev === stats.dev) return quick;
    try {
      const current = statSync(this.#lockPath);
      return current.ino === stats.ino && current.dev === stats.dev ? current : undefined;
    } catch {
      return undefined;
    }
  }

  /** Nothing if another user is still making the sidecar. */
  #open(): OpenLock | undefined {
    let fd: number | undefined;
    try {
      fd = this.#openOrCreate();
      return { path: this.#lockPath, fd, stats: fstatSync(fd) };
    } catch (cause) {
      if (fd !== undefined) closeSync(fd);
      if (codeOf(cause) === "EISDIR") throw mixedBackendsError(this.#path, this.#lockPath, "lockfile");
      const error = this.line ? accessError(this.#lockPath, this.#path, cause) : createError(this.#path, cause);
      if (error) throw error;
      return undefined;
    }
  }

  #openOrCreate(): number {
    const path = this.#lockPath;
    let created = false;
    let fd: number;
    try {
      // For writing where we may, since NFS grants an exclusive lock on no other descriptor.
      fd = openSync(path, O_RDWR | SAFELY);
    } catch (error) {
      created = codeOf(error) === "ENOENT";
      if (created) makeFolderFor(path, this.#path);
      else if (codeOf(error) === "EISDIR" && this.line) throw error;
      fd = openAnyhow(path, created ? O_RDWR | O_CREAT : O_RDWR);
    }
    if (this.line && (isFirstUse(path) || created)) shareWithWriters(path, this.#path, isEmptyFile);
    return fd;
  }
}

/** Another user's file, or one on a read-only disk, can still be locked. */
function openAnyhow(path: string, flags: number): number {
  try {
    return openSync(path, flags | SAFELY);
  } catch (error) {
    try {
      return openSync(path, O_RDONLY | SAFELY);
    } catch {
      throw error;
    }
  }
}
