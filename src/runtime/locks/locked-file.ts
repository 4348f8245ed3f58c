import type { LockGrant } from "./backends/backend.js";
import type { Lease } from "./lease.js";
import { Queue } from "./queue.js";

/** What this thread has of one lock: its callers in order, and the grants that they hold. */
export class LockedFile {
  readonly queue = new Queue();
  /** Oldest first. Several only when they are shared. */
  readonly leases: Lease[] = [];
  private readers: Queue | undefined;
  private readonly files: Map<string, LockedFile>;
  private readonly key: string;
  private visitors = 0;

  private constructor(files: Map<string, LockedFile>, key: string) {
    this.files = files;
    this.key = key;
  }

  /** The record for `key` among the thread's `files`, which is kept until every visit has ended with `depart`. */
  static visit(files: Map<string, LockedFile>, key: string): LockedFile {
    let file = files.get(key);
    if (!file) files.set(key, (file = new LockedFile(files, key)));
    file.visitors++;
    return file;
  }

  /** Lets readers, whom `queue` admits together, ask the back end one at a time. */
  get door(): Queue {
    return (this.readers ??= new Queue());
  }

  depart(): void {
    if (--this.visitors === 0) this.files.delete(this.key);
  }

  add(lease: Lease, grant: LockGrant): void {
    lease.grant = grant;
    this.leases.push(lease);
  }

  /** Ends the visit of a caller who entered the queue and got no lease. */
  leave(): void {
    this.queue.leave();
    this.depart();
  }

  /** Ends the visit of a caller who got `lease`. The next is let in only once the back end has released it. */
  finish(lease: Lease): void | Promise<void> {
    let pending: void | Promise<void> = undefined;
    try {
      pending = this.release(lease);
      return pending && Promise.resolve(pending).finally(() => this.finishVisit());
    } finally {
      if (!pending) this.finishVisit();
    }
  }

  /** Gives the grant back if this was its last user. */
  release(lease: Lease): void | Promise<void> {
    if (--lease.users > 0) return;
    this.leases.splice(this.leases.indexOf(lease), 1);
    return lease.grant?.release();
  }

  private finishVisit(): void {
    this.queue.finish();
    this.depart();
  }
}
