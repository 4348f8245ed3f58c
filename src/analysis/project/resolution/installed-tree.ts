import { memo } from "../../maps.js";
import { Stamps } from "../stamps.js";

const trees = new Map<string, InstalledTree>();

/**
 * What has been read of the packages in one `node_modules`. Their effects are kept for the whole process, so this is
 * too. Bun leaves no record of an install there, and so only these stamps tell that an inner dependency was replaced.
 */
export class InstalledTree {
  /** Whoever reads a package notes here what the answer rests on. */
  stamps = new Stamps();
  private changes = 0;

  static at(folder: string): InstalledTree {
    return memo(trees, folder, () => new InstalledTree());
  }

  /** Looks at the disk. The number goes up when anything that was read has changed, and then all must be read again. */
  revision(): number {
    if (this.stamps.changed().length > 0) {
      this.stamps = new Stamps();
      this.changes++;
    }
    return this.changes;
  }
}
