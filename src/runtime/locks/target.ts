import { type PathLike, constants, lstatSync } from "node:fs";
import type { LockBackend } from "./backends/backend.js";
import { cancellableBackend } from "./backends/cancellable-backend.js";
import { DiskBackend } from "./backends/disk-backend.js";
import type { DiskLock } from "./backends/disk-lock.js";
import { createError } from "./errors.js";
import { Flock } from "./backends/flock.js";
import { LockDirectory } from "./backends/lockfile/lock-directory.js";
import { quickStat } from "./backends/quick-stat.js";
import { hasSpare } from "./backends/spare-descriptor.js";
import { lockPathOf } from "./lock-path.js";
import type { Settings } from "./options.js";
import { pathText, realPath } from "./real-path.js";
import { thread } from "./thread-state.js";

/** One file to lock, and what locks it. */
export interface Target {
  /** The file's real path. */
  readonly path: string;
  /** The same for all callers in this thread who mean the same lock. */
  readonly key: string;
  readonly backend: LockBackend;
  /** The lock on disk, unless the back end is the user's. */
  readonly disk?: DiskLock;
}

export type Paths = PathLike | readonly PathLike[];

/** The last target with the default options. Targets have no state, so a burst or a loop can use one for all. */
let latest: { readonly target: Target; readonly lockPath: string } | undefined;

/** Each file once, in the order of their real paths. Parties that all lock in one order cannot deadlock. */
export function targetsOf(paths: Paths, settings: Settings): Target[] {
  if (!isList(paths)) return [loopedTarget(paths, settings) ?? targetOf(resolveFile(paths), settings)];
  return [...new Set(paths.map(resolveFile))].sort().map((path) => targetOf(path, settings));
}

export function keyOf(backend: string | number, lockPath: string): string {
  return `${backend}:${lockPath}`;
}

/** @param path A real path. */
export function targetOf(path: string, settings: Settings): Target {
  if (latest?.target.path === path && isPlainFlock(settings)) return latest.target;
  const { backend, target, lockDir, nameLength, staleAfter } = settings;
  if (typeof backend !== "string")
    return { path, key: keyOf(idOf(backend), path), backend: cancellableBackend(backend) };
  const lockPath = target === "file" ? path : lockPathOf(path, lockDir && resolveFile(lockDir), nameLength);
  const disk = backend === "flock" ? new Flock(path, lockPath) : new LockDirectory(path, lockPath, staleAfter);
  const made = { path, key: keyOf(backend, lockPath), backend: new DiskBackend(backend, disk), disk };
  if (isPlainFlock(settings)) latest = { target: made, lockPath };
  return made;
}

/**
 * The target of a real path that is being locked in a loop, at the cost of one lookup and not one for each folder. If
 * a folder has just become a symlink, the sidecar's path leads through it too, so only the last name can mislead.
 *
 * @allowBlocking One lookup.
 */
function loopedTarget(path: PathLike, settings: Settings): Target | undefined {
  if (latest?.target.path !== path || !isPlainFlock(settings) || !hasSpare(latest.lockPath)) return undefined;
  if (((quickStat(path)?.mode ?? 0) & constants.S_IFMT) === constants.S_IFREG) return latest.target;
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? undefined : latest.target;
  } catch {
    return undefined;
  }
}

function isPlainFlock({ backend, target, lockDir, nameLength }: Settings): boolean {
  return backend === "flock" && target === "sidecar" && lockDir === undefined && nameLength === Infinity;
}

/** The real path of a file to lock. Throws `ELOCKCREATE` if it cannot have one. */
export function resolveFile(path: PathLike): string {
  const text = pathText(path);
  try {
    return realPath(text);
  } catch (error) {
    throw createError(text, error);
  }
}

function idOf(backend: LockBackend): number {
  const id = thread.backendIds.get(backend) ?? ++thread.backendsSeen;
  thread.backendIds.set(backend, id);
  return id;
}

function isList(paths: Paths): paths is readonly PathLike[] {
  return Array.isArray(paths);
}
