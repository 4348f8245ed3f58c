import { statSync } from "node:fs";

/** File times advance in steps, so a second change soon after the first can leave them as they were. */
const CLOCK_STEP_MS = 30;
/** The step where a file system keeps whole seconds only. */
const COARSE_STEP_MS = 2000;

interface Stamp {
  readonly ctimeMs: number;
  readonly size: number;
  readonly ino: number;
}

const MISSING: Stamp = { ctimeMs: -1, size: -1, ino: -1 };
/** Equal to no stamp. It stands for one taken so soon after a change that it would prove nothing. */
const TOO_FRESH: Stamp = { ctimeMs: NaN, size: NaN, ino: NaN };
const MAY_BE_MISSING = { throwIfNoEntry: false };

function stampOf(path: string): Stamp {
  try {
    return statSync(path, MAY_BE_MISSING) ?? MISSING;
  } catch {
    return MISSING;
  }
}

/** Tells, by `stat`, which of a set of paths may have changed. */
export class Stamps {
  private readonly stamps = new Map<string, Stamp>();

  /** Call it before reading the path, so that a change during the read is seen. */
  watch(path: string): void {
    const { ctimeMs, size, ino } = stampOf(path);
    const step = ctimeMs % 1000 === 0 ? COARSE_STEP_MS : CLOCK_STEP_MS;
    this.stamps.set(path, Math.abs(Date.now() - ctimeMs) < step ? TOO_FRESH : { ctimeMs, size, ino });
  }

  has(path: string): boolean {
    return this.stamps.has(path);
  }

  forget(path: string): void {
    this.stamps.delete(path);
  }

  /** Looks at all the paths, or at those that are `nearby`. */
  changed(nearby?: readonly string[]): string[] {
    return [...(nearby ? new Set(nearby) : this.stamps.keys())].filter((path) => {
      const old = this.stamps.get(path);
      if (!old) return false;
      const { ctimeMs, size, ino } = stampOf(path);
      return ctimeMs !== old.ctimeMs || size !== old.size || ino !== old.ino;
    });
  }
}
