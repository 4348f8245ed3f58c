import { performance } from "node:perf_hooks";
import { setImmediate } from "node:timers";
import { currentHost } from "../../scheduler/context.js";
import type { LockBackend, LockGrant, LockOutcome, LockRequest } from "./backend.js";
import { ChangeWatcher } from "./change-watcher.js";
import type { Claim, DiskLock, LineFile } from "./disk-lock.js";
import { SHORTEST_TURN_MS, beginTurn, hasJustPassed, passTurn, sinceTurn, tookWholeTurn, useTurn } from "./turn.js";
import { waitFor } from "../wait.js";
import { PlaceInLine, wakeLine } from "./waiting-line.js";

/** Only a thread that waited this recently watches the line, because a user gets few inotify instances. */
const BUSY_MS = 1000;
/** Nothing announces a holder's death, so the front of the line looks at least this often. */
const POLL_MS = 10;
/** Further back than this, a waiter sleeps through changes, which would otherwise wake the whole line. */
const FRONT = 1;
const LONGEST_PAUSE_MS = 25;

/** Lines whose lock this thread has released and not retaken. */
const toWake = new Map<string, LineFile>();
let wakeScheduled = false;

/** Adds fair, bounded waiting to a lock on disk. */
export class DiskBackend implements LockBackend {
  readonly name: string;
  readonly #lock: DiskLock;

  constructor(name: string, lock: DiskLock) {
    this.name = name;
    this.#lock = lock;
  }

  acquire(request: LockRequest): LockOutcome | Promise<LockOutcome> {
    const claim = this.#claimOnArrival(request);
    if (claim) return this.#grant(claim, wakeSoon);
    return request.timeout > 0 ? this.#wait(request) : this.#busy();
  }

  acquireSync(request: LockRequest): LockOutcome {
    const claim = this.#claimOnArrival(request) ?? (request.timeout > 0 ? this.#waitSync(request) : undefined);
    return claim ? this.#grant(claim, wakeLine) : this.#busy();
  }

  #claimOnArrival(request: LockRequest): Claim | undefined {
    const { line } = this.#lock;
    const queues = line && request.timeout > 0;
    // The next in line has just been woken, and even a moment's hold would send it back to sleep.
    if (queues && hasJustPassed(line)) return undefined;
    const claim = this.#lock.tryClaim(request, false);
    if (!claim?.contested || !queues || useTurn(line)) return claim;
    if (new PlaceInLine(line, request.shared).isClear()) return claim;
    claim.release();
    return undefined;
  }

  async #wait(request: LockRequest): Promise<LockOutcome> {
    const host = currentHost();
    const began = host.now();
    const { line } = this.#lock;
    let place = line && new PlaceInLine(line, request.shared);
    const watcher = new ChangeWatcher(line && sinceTurn(line) < BUSY_MS ? line.path : undefined);
    // Where the lock goes round in turns, the second in line has time to notice that it has become the first.
    const inTurns = line !== undefined && tookWholeTurn(line);
    const leave = (): void => {
      watcher.close();
      place?.leave();
      place = undefined;
    };
    // Writing the ticket wakes the line.
    if (line) toWake.delete(line.path);
    let claim: Claim | undefined;
    try {
      for (let ahead = Infinity; ;) {
        const waited = host.now() - began;
        // Nobody gets ahead of the first in line, so when it is woken it need not look before it tries.
        if (ahead === 0 && watcher.listening) claim = this.#claimInTurn(request, ahead, waited);
        if (!claim) {
          ahead = place?.stand() ?? 0;
          if (place && ahead <= (inTurns ? 0 : FRONT) && watcher.listen(place.placements)) ahead = place.stand();
          claim = this.#claimInTurn(request, ahead, waited);
        }
        if (claim) return this.#grant(claim, wakeSoon, leave);
        if (waited >= request.timeout) return this.#busy();
        const pause = watcher.listening ? POLL_MS : pauseAfter(waited, ahead, inTurns);
        const limits = { timeout: Math.min(pause, request.timeout - waited), signal: request.signal };
        await waitFor(`the lock on ${request.path}`, limits, watcher.onChange);
      }
    } finally {
      // A holder tidies the line once its work has started its I/O, or at the latest as it releases.
      if (claim) setImmediate(leave);
      else leave();
    }
  }

  /** @allowBlocking Only the synchronous form waits here. */
  #waitSync(request: LockRequest): Claim | undefined {
    const began = performance.now();
    const { line } = this.#lock;
    const place = line && new PlaceInLine(line, request.shared);
    const never = new Int32Array(new SharedArrayBuffer(4));
    try {
      for (;;) {
        const waited = performance.now() - began;
        const ahead = place?.stand() ?? 0;
        const claim = this.#claimInTurn(request, ahead, waited);
        if (claim || waited >= request.timeout) return claim;
        Atomics.wait(never, 0, 0, Math.min(pauseAfter(waited, ahead), request.timeout - waited));
      }
    } finally {
      place?.leave();
    }
  }

  #claimInTurn(request: LockRequest, ahead: number, waited: number): Claim | undefined {
    // A writer whose time is up takes a lock that stands free, rather than fail behind a dead waiter's ticket.
    if (ahead > 0 && (request.shared || waited < request.timeout)) return undefined;
    const claim = this.#lock.tryClaim(request, true);
    if (claim && this.#lock.line) beginTurn(this.#lock.line);
    return claim;
  }

  #grant(claim: Claim, wake: (line: LineFile) => void, leaveLine?: () => void): LockGrant {
    const { line } = this.#lock;
    if (!line) return claim;
    toWake.delete(line.path);
    return {
      held: true,
      check: () => claim.check(),
      release() {
        leaveLine?.();
        claim.release();
        if (claim.contested && passTurn(line)) wakeLine(line);
        else wake(line);
      },
    };
  }

  #busy(): LockOutcome {
    return { held: false, holder: () => this.#lock.holder() };
  }
}

function pauseAfter(waited: number, ahead: number, inTurns = false): number {
  if (inTurns && ahead > 0) return Math.min(ahead * SHORTEST_TURN_MS, LONGEST_PAUSE_MS);
  return ahead > FRONT ? Math.min(ahead, LONGEST_PAUSE_MS) : Math.min(0.2 + waited / 16, POLL_MS);
}

/** Put off to the end of the loop's turn, since waking the line is wasted if this thread retakes the lock. */
function wakeSoon(line: LineFile): void {
  toWake.set(line.path, line);
  if (wakeScheduled) return;
  wakeScheduled = true;
  setImmediate(() => {
    wakeScheduled = false;
    for (const released of toWake.values()) wakeLine(released);
    toWake.clear();
  });
}
