import { dirname, isAbsolute, join, resolve } from "node:path";
import { memo } from "../../maps.js";
import { isEntry, isFolder } from "../disk.js";
import { isInside, type Manifest, readManifest, realPath } from "../root.js";
import type { Stamps } from "../stamps.js";
import { installedFolderOf } from "./installed.js";
import { mapped, packageNameOf, targetsIn } from "./package-maps.js";

interface Scope {
  readonly folder: string;
  readonly manifest: Manifest;
}

/**
 * Watches the places where a lookup looks, since the resolver library tells only what it found. A place that held
 * nothing matters as much: what appears there mends a failed import, or hides the file that was found. A folder's stamp
 * stands for all the names in it, so the number of stamps does not grow with the number of imports.
 */
export class Lookups {
  private readonly entries = new Set<string>();
  private readonly modules = new Set<string>();
  private readonly scopes = new Map<string, Scope | undefined>();
  private readonly searchPaths = new Map<string, readonly string[]>();
  private readonly packages = new Map<string, string | undefined>();

  constructor(private readonly stamps: Stamps) {}

  /** A file that is read, or a folder that is looked into. It need not be there. */
  entry(path: string): void {
    if (this.stamps.has(path) || this.entries.has(path)) return;
    this.entries.add(path);
    const parent = dirname(path);
    if (parent === path || isEntry(path)) this.stamps.watch(path);
    else if (this.stamps.has(parent)) return;
    else if (isEntry(parent)) this.stamps.watch(path);
    else this.entry(parent);
  }

  /** A path that is tried as a file with any extension, and as a folder with a `main` or an index. */
  module(path: string): void {
    if (this.modules.has(path)) return;
    this.modules.add(path);
    this.entry(dirname(path));
    if (!isFolder(path)) return;
    this.entry(path);
    for (const main of targetsIn(this.manifestOf(path)?.main)) this.module(resolve(path, main));
  }

  /** An import in `folder`, as Node reads it. `found` is where it led. Returns the paths that it may stand for. */
  import(folder: string, specifier: string, found?: string): string[] {
    const paths = this.candidates(folder, specifier, found);
    for (const path of paths) this.module(path);
    return paths;
  }

  private candidates(folder: string, specifier: string, found: string | undefined): string[] {
    const scope = this.scopeOf(folder);
    if (specifier.startsWith(".") || isAbsolute(specifier)) return [resolve(folder, specifier)];
    if (specifier.startsWith("#")) {
      if (!scope) return [];
      return mapped(scope.manifest.imports, specifier, "import").flatMap((target) =>
        target.startsWith("#") ? [] : this.candidates(scope.folder, target, found),
      );
    }
    const name = packageNameOf(specifier);
    if (name === "") return [];
    const subpath = `.${specifier.slice(name.length)}`;
    const paths = scope?.manifest.name === name ? targetsOf(scope.folder, subpath) : [];
    for (const parent of this.searchPathOf(folder)) {
      const home = this.packageAt(join(parent, name));
      if (home === undefined) continue;
      const isFound = found !== undefined && isInside(home, found);
      // The files of an installed package change only with its manifest, unlike those of one that is linked.
      if (!isFound || installedFolderOf(found) === undefined) paths.push(...targetsOf(home, subpath));
      if (isFound) break;
    }
    return paths;
  }

  /** The real folder of the package at `path` in a `node_modules`, if one is there. */
  private packageAt(path: string): string | undefined {
    return memo(this.packages, path, () => {
      this.entry(dirname(path));
      if (!isFolder(path)) {
        // It may be a link whose target is yet to come.
        this.entry(path);
        return undefined;
      }
      const home = realPath(path);
      this.entry(join(home, "package.json"));
      return home;
    });
  }

  /** The `node_modules` folders in `folder` and above it, nearest first. */
  private searchPathOf(folder: string): readonly string[] {
    return memo(this.searchPaths, folder, () => {
      const above = dirname(folder) === folder ? [] : this.searchPathOf(dirname(folder));
      const own = join(folder, "node_modules");
      this.entry(own);
      return isFolder(own) ? [own, ...above] : above;
    });
  }

  /** The nearest package. */
  private scopeOf(folder: string): Scope | undefined {
    return memo(this.scopes, folder, () => {
      const manifest = this.manifestOf(folder);
      if (manifest) return { folder, manifest };
      return dirname(folder) === folder ? undefined : this.scopeOf(dirname(folder));
    });
  }

  private manifestOf(folder: string): Manifest | undefined {
    this.entry(join(folder, "package.json"));
    return readManifest(folder);
  }
}

/** Where a subpath of the package in `folder` may lead, under any condition. */
function targetsOf(folder: string, subpath: string): string[] {
  const exported = mapped(readManifest(folder)?.exports, subpath, "import");
  return (exported.length > 0 ? exported : [subpath]).map((target) => resolve(folder, target));
}
