import { createHash } from "node:crypto";
import { dirname, join } from "node:path";
import picomatch from "picomatch";
import { sameButForSpans } from "../summary/summarize.js";
import type { Summary } from "../summary/summary.js";
import { Resolver } from "./resolver.js";
import { relativePath } from "./root.js";
import { isTestFile, type ProjectFile, sameFiles, type Snapshot, type View } from "./snapshot.js";
import { lineAt, type ParsedTree, readSource, type Source, sourceOf } from "./source.js";
import { Stamps } from "./stamps.js";
import { type Listing, walk } from "./walk.js";

/** The file being linted, as ESLint holds it. */
export interface Buffer {
  /** The real path. For a block inside another file, a path beside that file. */
  readonly path: string;
  readonly text: string;
  readonly tree?: ParsedTree;
}

/** A project with no more files than this is checked for changes before every lint. */
const ALWAYS_SWEPT = 64;
/** Otherwise sweeps between different files are spaced to take at most this share of the time. */
const SWEEP_SHARE = 1 / 50;

/** The files under one folder, kept in step with the disk. */
export class Project {
  private readonly excluded: (path: string) => boolean;
  private layout = new Stamps();
  private readonly contents = new Stamps();
  private readonly sources = new Map<string, Source>();
  private readonly nested = new Map<string, Project>();
  private readonly lintedSinceSweep = new Set<string>();
  private nextSweep = 0;
  private listing!: Listing;
  private resolver!: Resolver;
  private entries!: ReadonlySet<string>;
  private onDisk: Snapshot | undefined;
  /** The latest buffer that differed from the disk, with the snapshots that it was laid over and that it gave. */
  private edited: { path: string; source: Source; base: Snapshot; snapshot: Snapshot } | undefined;

  /** `top` is the folder to walk: the root, or a folder under it that the root's walk passes over. */
  constructor(
    readonly root: string,
    private readonly ignore: readonly string[] = [],
    private readonly top: string = root,
  ) {
    const matches = picomatch([...ignore, ...ignore.map((pattern) => join(pattern, "**"))], { dot: true });
    this.excluded = (path) => ignore.length > 0 && matches(relativePath(root, path));
    this.list();
  }

  /** The project as it is on disk now, with `buffer` in place of its file. */
  view(buffer?: Buffer): View {
    this.sweep(buffer?.path);
    const inner = buffer && this.projectOf(buffer.path);
    if (inner) return inner.view(buffer);
    const base = (this.onDisk ??= this.assemble());
    const saved = buffer && this.sources.get(buffer.path);
    if (!buffer || (saved?.text === buffer.text && !saved.skipped)) return this.viewOf(base);

    const { path, text, tree } = buffer;
    const last = this.edited?.path === path ? this.edited : undefined;
    const source = last?.source.text === text ? last.source : sourceOf(path, text, tree);
    const sameShape = (other: Source): boolean =>
      other.skipped === source.skipped && (other === source || sameButForSpans(other.summary, source.summary));
    let snapshot: Snapshot;
    if (last?.base === base && sameShape(last.source)) snapshot = last.snapshot;
    else if (saved && sameShape(saved) && base.files.some((file) => file.path === path)) snapshot = base;
    else snapshot = { root: this.root, files: this.gather(base, path, source) };
    this.edited = { path, source, base, snapshot };
    return this.viewOf(snapshot, path, source);
  }

  /** A value that changes whenever a source or configuration file of the project does. */
  digest(): string {
    const stamps = new Stamps();
    const watch = (path: string): void => stamps.watch(path);
    const { files } = walk(this.top, this.excluded, (path) => /\.json$|\.gitignore$/.test(path) && watch(path));
    files.forEach(watch);
    return createHash("sha256").update(stamps.describe()).digest("hex");
  }

  private viewOf(snapshot: Snapshot, bufferPath?: string, buffer?: Source): View {
    const sourceAt = (path: string): Source => (path === bufferPath && buffer) || this.load(path);
    return {
      snapshot,
      textOf: (path) => sourceAt(path).text,
      resolve: (importer, specifier) => this.resolver.resolve(importer, specifier),
      locate(path, tick) {
        const { text, summary } = sourceAt(path);
        const start = summary.spans[2 * tick] ?? 0;
        return {
          start,
          end: summary.spans[2 * tick + 1] ?? 0,
          get line(): number {
            return lineAt(text, start);
          },
        };
      },
    };
  }

  /** A linted file in a folder that the walk passes over is analysed with the rest of that folder. */
  private projectOf(path: string): Project | undefined {
    for (let folder = dirname(path); folder.length > this.top.length; folder = dirname(folder)) {
      if (!this.listing.passedOver.has(folder) || this.excluded(folder)) continue;
      if (!this.nested.has(folder)) this.nested.set(folder, new Project(this.root, this.ignore, folder));
      return this.nested.get(folder);
    }
    return undefined;
  }

  private list(): void {
    this.layout = new Stamps();
    this.layout.watch(join(this.root, "node_modules"));
    this.listing = walk(this.top, this.excluded, (path) => this.layout.watch(path));
    this.resolver = new Resolver([...new Set([this.root, ...this.listing.packages])]);
    this.entries = new Set(this.resolver.entries());
  }

  /** Sweeping before every file would be quadratic. A file that comes round again is the sign of a new run. */
  private sweep(linted: string | undefined): void {
    const began = performance.now();
    const again = linted === undefined || this.lintedSinceSweep.has(linted);
    if (again || began >= this.nextSweep || this.listing.files.length <= ALWAYS_SWEPT) {
      const moved = this.layout.changed().length > 0;
      const changed = this.contents.changed();
      const ended = performance.now();
      this.nextSweep = ended + (ended - began) / SWEEP_SHARE;
      if (again) this.lintedSinceSweep.clear();
      if (moved) this.list();
      for (const path of changed) this.reload(path);
      if (this.onDisk && (moved || changed.length > 0)) this.onDisk = this.assemble();
    }
    if (linted !== undefined) this.lintedSinceSweep.add(linted);
  }

  private load(path: string): Source {
    return this.sources.get(path) ?? this.reload(path);
  }

  private reload(path: string): Source {
    const old = this.sources.get(path);
    this.contents.watch(path);
    let source = readSource(path, old);
    if (old && source !== old && sameButForSpans(old.summary, source.summary)) {
      old.summary.spans = source.summary.spans;
      source = { ...source, summary: old.summary };
    }
    this.sources.set(path, source);
    return source;
  }

  private assemble(): Snapshot {
    const files = this.gather();
    const kept = new Set(files.map((file) => file.path));
    if (this.edited?.snapshot.files.some((file) => !kept.has(file.path))) this.edited = undefined;
    for (const path of this.sources.keys()) {
      if (kept.has(path)) continue;
      this.sources.delete(path);
      this.contents.forget(path);
    }
    return this.onDisk && sameFiles(this.onDisk.files, files) ? this.onDisk : { root: this.root, files };
  }

  /** The listed files and all that they import. With `base`, its files are reused, apart from the buffer's. */
  private gather(base?: Snapshot, bufferPath?: string, buffer?: Source): ProjectFile[] {
    const known = new Map(base?.files.map((file) => [file.path, file]));
    const paths = new Set(bufferPath === undefined ? this.listing.files : [...this.listing.files, bufferPath]);
    const files: ProjectFile[] = [];
    for (const path of paths) {
      const file = path === bufferPath && buffer ? this.link(path, buffer) : (known.get(path) ?? this.link(path));
      files.push(file);
      for (const target of file.imports.values()) {
        if (target.kind === "file" && !paths.has(target.path) && !this.excluded(target.path)) paths.add(target.path);
      }
    }
    return files.sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  private link(
    path: string,
    { summary, skipped }: { summary: Summary; skipped?: string } = this.load(path),
  ): ProjectFile {
    const name = relativePath(this.root, path);
    const imports = new Map(summary.specifiers.map((specifier) => [specifier, this.resolver.resolve(path, specifier)]));
    return {
      path,
      name,
      summary,
      skipped,
      imports,
      isTest: isTestFile(name, summary),
      isEntry: this.entries.has(path),
    };
  }
}
