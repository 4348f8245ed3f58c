import { basename, join } from "node:path";
import type { FileRoles } from "./file-roles.js";
import { Lookups } from "./resolution/lookups.js";
import { UnresolvedImports } from "./resolution/unresolved.js";
import { Resolver } from "./resolver.js";
import { Stamps } from "./stamps.js";
import { type Listing, walk } from "./walk.js";

/** Every half-typed import leaves an answer in the resolver, which starts afresh after this many, and one for each file. */
const MOST_STRAY_ANSWERS = 200;

/** Which files lie under a folder and where their imports lead, as the disk stood when it was made. */
export class Layout {
  readonly listing: Listing;
  readonly listed: ReadonlySet<string>;
  readonly resolver: Resolver;
  readonly unresolved: UnresolvedImports;
  readonly entries: ReadonlySet<string>;
  readonly roles: FileRoles;
  /** The package folders that imports can name. */
  readonly packages: readonly string[];
  private readonly stamps = new Stamps();
  private neededAnswers = Infinity;

  /** `outerPackages` are the package folders that the walk from `top` will not meet. */
  constructor(top: string, outerPackages: readonly string[], excluded: (path: string) => boolean) {
    const watch = (path: string): void => this.watch(path);
    for (const folder of outerPackages) watch(join(folder, "package.json"));
    this.listing = walk(top, excluded, watch);
    this.listed = new Set(this.listing.files);
    // Generated code can be imported from these. A dot folder is more often a cache that changes all the time.
    for (const folder of this.listing.passedOver) if (!basename(folder).startsWith(".")) watch(folder);
    this.packages = [...new Set([...outerPackages, ...this.listing.packages])];
    this.resolver = new Resolver(this.packages, this.listed, new Lookups(this.stamps));
    this.unresolved = new UnresolvedImports(this.resolver, this.listing);
    this.entries = new Set(this.resolver.entries());
    this.roles = this.resolver.fileRoles();
  }

  /** Notes that the imports of the files on disk have all been resolved. */
  settle(): void {
    this.neededAnswers = Math.min(this.neededAnswers, this.resolver.size);
  }

  /** With `nearby`, it looks only at those folders. */
  isOutOfDate(nearby?: readonly string[]): boolean {
    const strays = this.resolver.size - this.neededAnswers;
    if (this.stamps.changed(nearby).length > 0 || strays > MOST_STRAY_ANSWERS + this.listed.size) return true;
    return !nearby && this.resolver.installs.haveChanged();
  }

  private watch(path: string): void {
    if (!this.stamps.has(path)) this.stamps.watch(path);
  }
}
