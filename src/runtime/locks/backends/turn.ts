// A thread that has waited may retake the lock for a turn, since a handover wakes several processes and costs as much
// as one or two short uses. Only the lock that it last got by waiting has a turn.
import { performance } from "node:perf_hooks";
import type { LineFile } from "./disk-lock.js";

/** A turn lasts for this many uses, within these times. A busy line makes one wait the longest for each who is ahead. */
const TURN_USES = 16;
export const SHORTEST_TURN_MS = 3;
const LONGEST_TURN_MS = 6;
/** Until this long after a turn began, the line is taken to be as it was. */
const RECENT_MS = 3 * LONGEST_TURN_MS;

let turn = { line: "", began: -Infinity, uses: 0, passed: false };

export function beginTurn(line: LineFile): void {
  turn = { line: line.path, began: performance.now(), uses: 1, passed: false };
}

export function sinceTurn(line: LineFile): number {
  return turn.line === line.path ? performance.now() - turn.began : Infinity;
}

/** Counts one more use of the lock, if that is still within this thread's turn. */
export function useTurn(line: LineFile): boolean {
  if (!lasts(sinceTurn(line))) return false;
  turn.uses++;
  return true;
}

/** For a release while others wait. True, once, if it ends a turn of several uses. */
export function passTurn(line: LineFile): boolean {
  if (turn.passed || !tookWholeTurn(line) || lasts(sinceTurn(line))) return false;
  return (turn.passed = true);
}

export function hasJustPassed(line: LineFile): boolean {
  return turn.passed && sinceTurn(line) < RECENT_MS;
}

/** If so, those ahead of this thread will probably take one too. */
export function tookWholeTurn(line: LineFile): boolean {
  return turn.uses > 1 && sinceTurn(line) < RECENT_MS;
}

function lasts(since: number): boolean {
  return since < LONGEST_TURN_MS && (turn.uses < TURN_USES || since < SHORTEST_TURN_MS);
}
