import { statSync } from "node:fs";
import { join, sep } from "node:path";
import { memo } from "../../maps.js";
import { readManifest } from "../root.js";
import { InstalledTree } from "./installed-tree.js";
import { packageNameOf } from "./package-maps.js";

/** An entry point of an installed package. */
export interface Installed {
  /** A real path. */
  readonly entry: string;
  readonly name: string;
  readonly version: string;
  /** Changes whenever a package manager has run, or anything that was read in its `node_modules` has changed. */
  readonly install: string;
}

const MODULES = `${sep}node_modules${sep}`;
/** What npm, pnpm and Yarn write into `node_modules` at each install. */
const INSTALL_RECORDS = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];

/** The folder of the installed package that holds a file. */
export function installedFolderOf(path: string): string | undefined {
  const start = path.lastIndexOf(MODULES) + MODULES.length;
  if (start < MODULES.length) return undefined;
  return path.slice(0, start + packageNameOf(path.slice(start).replaceAll(sep, "/")).length);
}

/** The outermost `node_modules` that holds `entry`. */
export function treeOf(entry: string): InstalledTree {
  return InstalledTree.at(topOf(entry));
}

function topOf(entry: string): string {
  return entry.slice(0, entry.indexOf(MODULES) + MODULES.length);
}

/** Describes installed packages as the disk stood when each was first asked for. */
export class Installs {
  private readonly byEntry = new Map<string, Installed>();
  private readonly byFolder = new Map<string, string>();
  private readonly revisions = new Map<InstalledTree, number>();

  constructor(private readonly watch: (path: string) => void) {}

  /** `entry` must lie in a `node_modules` folder. */
  at(entry: string): Installed {
    return memo(this.byEntry, entry, () => {
      const folder = installedFolderOf(entry)!;
      this.watch(join(folder, "package.json"));
      const version = readManifest(folder)?.version;
      const name = folder.slice(folder.lastIndexOf(MODULES) + MODULES.length).replace(sep, "/");
      const install = memo(this.byFolder, topOf(entry), () => this.stateOf(topOf(entry)));
      return { entry, name, version: typeof version === "string" ? version : "", install };
    });
  }

  /** Whether anything that was read inside the packages has changed since. */
  haveChanged(): boolean {
    return [...this.revisions].some(([tree, revision]) => tree.revision() !== revision);
  }

  private stateOf(top: string): string {
    const tree = InstalledTree.at(top);
    this.revisions.set(tree, tree.revision());
    return [top, this.revisions.get(tree), ...INSTALL_RECORDS.map((record) => this.timeOf(top + record))].join();
  }

  private timeOf(path: string): number | undefined {
    this.watch(path);
    try {
      return statSync(path, { throwIfNoEntry: false })?.ctimeMs;
    } catch {
      return undefined;
    }
  }
}
