import { type Stats, closeSync } from "node:fs";
import { performance } from "node:perf_hooks";
import { setImmediate } from "node:timers";

/** A lock's file, open and not locked. */
export interface OpenLock {
  readonly path: string;
  readonly fd: number;
  /** As it was when opened. Its inode cannot be reused while the descriptor lasts. */
  readonly stats: Stats;
}

/** A lock that is released this often, each time this soon after the last, is being taken in a loop. */
const LOOP_RELEASES = 8;
const LOOP_GAP_MS = 50;

const streak = { path: "", releases: 0, at: 0 };
let spare: OpenLock | undefined;
let closeScheduled = false;

/** Whether the lock at `path` is being taken in a loop, and was released in this turn of the event loop. */
export function hasSpare(path: string): boolean {
  return spare?.path === path;
}

/** The descriptor that `closeOrKeep` kept for `path`, if it did. It is now the caller's. */
export function takeSpare(path: string): OpenLock | undefined {
  const kept = hasSpare(path) ? spare : undefined;
  if (kept) spare = undefined;
  return kept;
}

/**
 * Opening and closing are a third of what a lock costs. So inside a loop one descriptor is kept, but never past this
 * turn of the event loop.
 *
 * @allowBlocking Closes a file that has nothing to flush.
 */
export function closeOrKeep(lock: OpenLock): void {
  const now = performance.now();
  streak.releases = streak.path === lock.path && now - streak.at < LOOP_GAP_MS ? streak.releases + 1 : 1;
  streak.path = lock.path;
  streak.at = now;
  if (spare || streak.releases < LOOP_RELEASES) return closeSync(lock.fd);
  spare = lock;
  if (closeScheduled) return;
  closeScheduled = true;
  setImmediate(closeSpare);
}

/** @allowBlocking As above. */
function closeSpare(): void {
  const kept = spare;
  spare = undefined;
  closeScheduled = false;
  if (kept) closeSync(kept.fd);
}
