import { statSync } from "node:fs";

/** File times advance in steps, so a second change soon after the first can leave them as they were. */
const CLOCK_STEP_MS = 30;

interface Stamp {
  readonly changed: number;
  readonly size: number;
  readonly inode: number;
  /** Taken so soon after a change that an equal stamp proves nothing. */
  readonly tooFresh: boolean;
}

function stampOf(path: string): Stamp {
  try {
    const { ctimeMs, size, ino } = statSync(path);
    return { changed: ctimeMs, size, inode: ino, tooFresh: Math.abs(Date.now() - ctimeMs) < CLOCK_STEP_MS };
  } catch {
    return { changed: -1, size: -1, inode: -1, tooFresh: false };
  }
}

/** Tells, by `stat`, which of a set of paths may have changed. */
export class Stamps {
  private readonly stamps = new Map<string, Stamp>();

  /** Call it before reading the path, so that a change during the read is seen. */
  watch(path: string): void {
    this.stamps.set(path, stampOf(path));
  }

  forget(path: string): void {
    this.stamps.delete(path);
  }

  changed(): string[] {
    const paths: string[] = [];
    for (const [path, old] of this.stamps) {
      const { changed, size, inode } = stampOf(path);
      if (old.tooFresh || changed !== old.changed || size !== old.size || inode !== old.inode) paths.push(path);
    }
    return paths;
  }

  /** Text that differs whenever a stamp does. */
  describe(): string {
    return JSON.stringify([...this.stamps].map(([path, { changed, size }]) => [path, changed, size]));
  }
}
