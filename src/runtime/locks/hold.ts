import { LockError } from "./errors.js";
import type { Lease } from "./lease.js";
import { Queue } from "./queue.js";

/** Returns a promise only where the back end's release does. */
type Release = () => void | Promise<void>;

/** One caller's hold on one file. Calls nested in it become its children, which queue inside it. */
export class Hold {
  readonly key: string;
  readonly shared: boolean;
  readonly lease: Lease;
  /** The queue that it came through, if it did. */
  readonly siblings: Queue | undefined;
  /** Whether any call has been nested in it. */
  reentered = false;
  /** False once its own caller is done, after which a timer that it leaked has no claim on it. */
  open = true;
  private queue: Queue | undefined;
  /** Its caller and its children, waiting or running. The lock is kept until none is left. */
  private users = 1;
  private readonly onEmpty: Release;

  constructor(key: string, shared: boolean, lease: Lease, onEmpty: Release, siblings?: Queue) {
    this.key = key;
    this.shared = shared;
    this.lease = lease;
    this.siblings = siblings;
    this.onEmpty = onEmpty;
  }

  /** Keeps parallel children apart. */
  get children(): Queue {
    return (this.queue ??= new Queue());
  }

  /** Counts a child in, until it calls `drop`. Throws `EDEADLOCK` for an upgrade, and a known loss. */
  retain(path: string, shared: boolean): void {
    if (this.lease.lost) throw this.lease.lost;
    if (this.shared && !shared) {
      throw new LockError(
        "EDEADLOCK",
        path,
        `Cannot take an exclusive lock on ${path} inside a shared one: two readers that both did would wait for ` +
          "each other. Make the outer lock exclusive.",
      );
    }
    this.users++;
    this.reentered = true;
  }

  drop(): void | Promise<void> {
    if (--this.users === 0) return this.onEmpty();
  }

  close(): void | Promise<void> {
    this.open = false;
    return this.drop();
  }
}

/** The holds of one `withFileLock` call, as seen by the code that runs inside it. */
export interface Frame {
  holds: readonly Hold[];
  readonly outer: Frame | undefined;
  /** The real path of the file whose `updateFile` callback is running. */
  changing?: string | undefined;
}

/** The innermost hold on `key` that is still open. */
export function enclosingHold(frame: Frame | undefined, key: string): Hold | undefined {
  for (; frame; frame = frame.outer) {
    for (const hold of frame.holds) if (hold.open && hold.key === key) return hold;
  }
  return undefined;
}

/** Closes all, last first, even if one fails. The locks on disk are free by the time this returns. */
export function closeAll(holds: readonly Hold[]): void | Promise<void> {
  if (holds.length === 1) return holds[0]?.close();
  const failures: unknown[] = [];
  const pending: Promise<unknown>[] = [];
  for (const hold of holds.toReversed()) {
    try {
      const closing = hold.close();
      if (closing) pending.push(closing.catch((error: unknown) => failures.push(error)));
    } catch (error) {
      failures.push(error);
    }
  }
  const finish = (): void => {
    if (failures.length > 0) throw failures[0];
  };
  return pending.length > 0 ? Promise.all(pending).then(finish) : finish();
}
