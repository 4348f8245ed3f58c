import { currentHost } from "../scheduler/context.js";
import type { LockBusy, LockOutcome } from "./backends/backend.js";
import { timeoutError } from "./errors.js";
import { type Frame, Hold, closeAll, enclosingHold } from "./hold.js";
import { Lease } from "./lease.js";
import { LockedFile } from "./locked-file.js";
import type { Settings } from "./options.js";
import type { Errand, Queue } from "./queue.js";
import type { Target } from "./target.js";
import { thread } from "./thread-state.js";
import { type WaitLimits, throwIfCancelled } from "./wait.js";

/**
 * Readers that arrive within this time share one grant, so that a thousand need not take a thousand descriptors or
 * connections. Later ones ask the back end again, which lets a writer elsewhere have its turn.
 */
const SHARING_MS = 10;

/** A lock that stayed busy. Nothing is held. */
export interface Refusal {
  readonly path: string;
  readonly waited: number;
  holder(): string | undefined;
}

/**
 * Takes every target in order, all within one timeout, or none of them. It joins the first one's queue before it
 * returns, so callers are served in call order. Holds that are open in `frame` are re-entered. If a holder takes over
 * `errand`, the outcome is a refusal.
 *
 * A cancellation can come between the handover and the caller's turn, so the caller must look for one.
 */
export function acquire(
  targets: readonly Target[],
  settings: Settings,
  frame: Frame | undefined,
  errand?: Errand,
): Eventually<Hold[] | Refusal> {
  throwIfCancelled(settings.signal);
  const attempt = new Attempt(settings, frame, errand);
  const first = targets[0] && attempt.enter(targets[0]);
  // A free lock takes microseconds, of which promises would be a good part.
  return first instanceof Hold && targets.length === 1 ? [first] : attempt.complete(targets, first);
}

/** Throws `ELOCKTIMEOUT` for a refusal. */
export function orTimeout(outcome: Hold[] | Refusal): Hold[] {
  if (Array.isArray(outcome)) return outcome;
  throw timeoutError(outcome.path, outcome.waited, outcome.holder());
}

type Eventually<T> = T | Promise<T>;

class Attempt {
  readonly #settings: Settings;
  readonly #frame: Frame | undefined;
  readonly #errand: Errand | undefined;
  readonly #host = currentHost();
  readonly #began = this.#host.now();
  /** When the timeout last started. */
  #since = this.#began;

  constructor(settings: Settings, frame: Frame | undefined, errand: Errand | undefined) {
    this.#settings = settings;
    this.#frame = frame;
    this.#errand = errand;
  }

  enter(target: Target): Eventually<Hold | LockBusy> {
    const parent = enclosingHold(this.#frame, target.key);
    return parent ? this.#nest(target, parent) : this.#take(target);
  }

  async complete(
    targets: readonly Target[],
    first: Eventually<Hold | LockBusy> | undefined,
  ): Promise<Hold[] | Refusal> {
    const holds: Hold[] = [];
    try {
      for (const target of targets) {
        if (holds.length > 0) throwIfCancelled(this.#settings.signal);
        const outcome = await (holds.length === 0 && first ? first : this.enter(target));
        if (!(outcome instanceof Hold)) {
          return { path: target.path, waited: this.#host.now() - this.#began, holder: () => outcome.holder?.() };
        }
        holds.push(outcome);
      }
      return holds;
    } finally {
      if (holds.length > 0 && holds.length < targets.length) await closeAll(holds);
    }
  }

  async #nest({ path, key }: Target, parent: Hold): Promise<Hold | LockBusy> {
    const { shared } = this.#settings;
    const { children } = parent;
    parent.retain(path, shared);
    let entered = children.tryEnter(shared);
    try {
      entered ||= (await this.#waitIn(children, path)) && !this.#errand?.taken;
    } finally {
      if (!entered) await parent.drop();
    }
    if (!entered) return { held: false, holder: () => "another call inside the same withFileLock" };
    this.#noteProgress(children);
    const release = (): void | Promise<void> => {
      children.finish();
      return parent.drop();
    };
    return new Hold(key, shared, parent.lease, release, children);
  }

  #take(target: Target): Eventually<Hold | LockBusy> {
    const file = LockedFile.visit(thread.files, target.key);
    if (file.queue.tryEnter(this.#settings.shared)) return this.#lease(file, target);
    return this.#waitIn(file.queue, target.path).then(
      (woken) => {
        if (woken && !this.#errand?.taken) {
          this.#noteProgress(file.queue);
          return this.#lease(file, target);
        }
        file.depart();
        return busyInThread(file, target);
      },
      (error: unknown) => {
        file.depart();
        throw error;
      },
    );
  }

  /** For a caller whom the thread's queue has let in. Unless it gives a hold, the caller has left again. */
  #lease(file: LockedFile, target: Target): Eventually<Hold | LockBusy> {
    const { shared } = this.#settings;
    const settle = (lease: Lease | LockBusy): Hold | LockBusy => {
      // Not `instanceof`: a lease that was joined may come from another copy of the package.
      if (!("held" in lease)) return new Hold(target.key, shared, lease, () => file.finish(lease), file.queue);
      file.leave();
      return lease;
    };
    const fail = (error: unknown): never => {
      file.leave();
      throw error;
    };
    let asking: Eventually<Lease | LockBusy>;
    try {
      asking = shared ? this.#share(file, target) : this.#ask(file, target);
    } catch (error) {
      return fail(error);
    }
    return asking instanceof Promise ? asking.then(settle, fail) : settle(asking);
  }

  #waitIn(queue: Queue, path: string): Promise<boolean> {
    const { shared, signal } = this.#settings;
    const extend = (): number => (this.#noteProgress(queue) ? this.#left() : 0);
    return queue.wait(shared, `the lock on ${path}`, { timeout: this.#left(), signal, extend }, this.#errand);
  }

  /** Whether the timeout has started again. */
  #noteProgress({ movedAt }: Queue): boolean {
    if (!this.#settings.patient || movedAt <= this.#since) return false;
    // The queue may have moved on another host's clock.
    this.#since = Math.min(movedAt, this.#host.now());
    return true;
  }

  async #share(file: LockedFile, target: Target): Promise<Lease | LockBusy> {
    // A single try cannot wait at the door, and another reader standing there does not make the lock busy.
    if (this.#settings.timeout === 0) return this.#join(file) ?? this.#ask(file, target);
    if (!file.door.tryEnter(false) && !(await file.door.wait(false, `the lock on ${target.path}`, this.#limits()))) {
      return busyInThread(file, target);
    }
    try {
      const asking = this.#join(file) ?? this.#ask(file, target);
      return asking instanceof Promise ? await asking : asking;
    } finally {
      file.door.leave();
    }
  }

  #join(file: LockedFile): Lease | undefined {
    const lease = file.leases.at(-1);
    if (!lease?.shared || lease.lost || Math.abs(this.#host.now() - lease.grantedAt) >= SHARING_MS) return undefined;
    lease.users++;
    return lease;
  }

  #ask(file: LockedFile, { path, backend }: Target): Lease | LockBusy | Promise<Lease | LockBusy> {
    const { shared, signal } = this.#settings;
    const lease = new Lease(shared);
    const record = (outcome: LockOutcome): Lease | LockBusy => {
      if (!outcome.held) return outcome;
      if (shared) lease.grantedAt = this.#host.now();
      file.add(lease, outcome);
      return lease;
    };
    const outcome = backend.acquire({ path, shared, timeout: this.#left(), signal, onLost: lease.onLost });
    return outcome instanceof Promise ? outcome.then(record) : record(outcome);
  }

  #limits(): WaitLimits {
    return { timeout: this.#left(), signal: this.#settings.signal };
  }

  #left(): number {
    return Math.max(0, this.#settings.timeout - (this.#host.now() - this.#since));
  }
}

/** For a caller that ran out of time behind others in this thread, who may hold the lock or be waiting themselves. */
function busyInThread(file: LockedFile, target: Target): LockBusy {
  if (file.leases.length === 0) return { held: false, holder: () => target.disk?.holder() };
  const hint = enclosingHold(thread.frames.getStore(), target.key)
    ? "the withFileLock around this call, which only withFileLock and updateFile re-enter"
    : "other code in this thread";
  return { held: false, holder: () => `process ${process.pid} (${hint})` };
}
