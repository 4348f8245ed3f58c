import { existsSync } from "node:fs";
import { dirname } from "node:path";
import picomatch from "picomatch";
import { sameButForSpans } from "../ir/comparison.js";
import { Draft } from "../ir/draft.js";
import { Layout } from "./layout.js";
import { MINIFIED } from "./minified.js";
import { relativePath } from "./root.js";
import {
  fileIn,
  importedBy,
  isTestFile,
  placeOf,
  type ProjectFile,
  sameFile,
  sameFiles,
  type Snapshot,
  type View,
} from "./snapshot.js";
import { lineAt, lineBreaks, type ParsedTree, readSource, type Source, sourceOf } from "./source.js";
import { Stamps } from "./stamps.js";
import { SweepBudget } from "./sweep-budget.js";

/** The file being linted, as ESLint holds it. */
export interface Buffer {
  /** The real path. For a block inside another file, a path beside that file. */
  readonly path: string;
  readonly text: string;
  readonly tree?: ParsedTree;
  /** It is a piece of another file, so nothing can import it. */
  readonly isBlock?: boolean;
}

/** A buffer that differs from the disk, and the project with it in place. */
interface Edit {
  readonly path: string;
  readonly source: Source;
  /** Absent once its IR is the disk's too, since that must not change with the buffer. */
  draft: Draft | undefined;
  readonly snapshot: Snapshot;
  readonly file: ProjectFile | undefined;
  /** The disk has changed since the snapshot was made. */
  outdated?: boolean;
}

/** The files under one folder, kept in step with the disk. */
export class Project {
  private readonly excluded: (path: string) => boolean;
  private readonly budget = new SweepBudget();
  private readonly contents = new Stamps();
  private readonly sources = new Map<string, Source>();
  private readonly nested = new Map<string, Project>();
  private layout: Layout;
  /** The layout of the outer project from which this one took its packages. */
  private outerLayout: Layout | undefined;
  /** Absent until it is needed, and again after a change. */
  private linked: Map<string, ProjectFile> | undefined;
  private onDisk: Snapshot | undefined;
  private edit: Edit | undefined;

  /** `top` is the folder to walk: the root, or a folder that the walk of the `outer` project passes over. */
  constructor(
    readonly root: string,
    private readonly ignore: readonly string[] = [],
    private readonly top: string = root,
    private readonly outer?: Project,
  ) {
    const globs = ignore.map((glob) => glob.replace(/^\.?\/|\/$/g, "")).filter(Boolean);
    const matches = picomatch([...globs, ...globs.map((glob) => `${glob}/**`)], { dot: true });
    this.excluded = (path) => globs.length > 0 && matches(relativePath(root, path));
    this.layout = this.list();
  }

  /** The project as it is on disk now, with `buffer` in place of its file. */
  view(buffer?: Buffer): View {
    const look = this.budget.ask(buffer, buffer !== undefined && this.isUnsaved(buffer));
    if (this.outerLayout !== this.outer?.layout) this.sweep();
    else if (look === "nearby") this.sweep(this.neighboursOf(buffer!.path));
    else if (look === "everywhere") this.budget.spend(() => this.sweep());
    if (!buffer) return this.viewOf(this.saved());
    const inner = this.projectOf(buffer.path);
    if (inner) return inner.view(buffer);

    const { path, text, tree } = buffer;
    const base = this.saved();
    const saved = this.linked?.has(path) ? this.load(path) : undefined;
    if (saved?.text === text && !saved.skipped) return this.viewOf(base);

    const last = this.edit?.path === path ? this.edit : undefined;
    const isRepeat = last?.source.text === text;
    const fresh = isRepeat ? last.source : sharing(sourceOf(path, text, tree), this.sources.get(path));
    const draft = isRepeat ? last.draft : this.draftOf(path, fresh, last);
    const source = draft ? withIR(fresh, draft.ir) : fresh;
    let snapshot: Snapshot;
    if (source.ir === saved?.ir) snapshot = base;
    else if (source.ir === last?.source.ir && !last.outdated) snapshot = last.snapshot;
    else snapshot = this.overlay(buffer, source, source.ir === last?.source.ir ? last.snapshot : undefined);
    this.edit = { path, source, draft, snapshot, file: fileIn(snapshot, path) };
    return this.viewOf(snapshot, path, source);
  }

  /** Whether `buffer` is the next keystroke of a burst of typing. */
  isTyping(buffer: Buffer): boolean {
    return this.budget.continuesBurst(buffer) && this.isUnsaved(buffer);
  }

  private draftOf(path: string, { ir, skipped }: Source, last: Edit | undefined): Draft | undefined {
    if (ir === this.sources.get(path)?.ir) return undefined;
    return last?.draft && last.source.skipped === skipped ? last.draft.next(ir) : new Draft(ir);
  }

  private isUnsaved({ path, text }: Buffer): boolean {
    return (this.sources.get(path)?.text ?? text) !== text;
  }

  private viewOf(snapshot: Snapshot, bufferPath?: string, buffer?: Source): View {
    const sourceAt = (path: string): Source => (path === bufferPath && buffer) || this.load(path);
    return {
      snapshot,
      textOf: (path) => sourceAt(path).text,
      resolve: (importer, specifier) => this.layout.resolver.resolve(importer, specifier),
      unresolved: this.layout.unresolved,
      locate(path, point) {
        const source = sourceAt(path);
        const { spans } = source;
        const start = spans[2 * point] ?? 0;
        return {
          start,
          end: spans[2 * point + 1] ?? 0,
          get line(): number {
            const { text } = source;
            return lineAt(text, start, (source.breaks ??= lineBreaks(text)));
          },
        };
      },
    };
  }

  /** A linted file in a folder that the walk passes over is analysed with the rest of that folder. */
  private projectOf(path: string): Project | undefined {
    for (let folder = dirname(path); folder.length > this.top.length; folder = dirname(folder)) {
      if (!this.layout.listing.passedOver.has(folder) || this.excluded(path)) continue;
      if (!this.nested.has(folder)) this.nested.set(folder, new Project(this.root, this.ignore, folder, this));
      return this.nested.get(folder);
    }
    return undefined;
  }

  private list(): Layout {
    this.outerLayout = this.outer?.layout;
    return new Layout(this.top, this.outerLayout?.packages ?? [this.root], this.excluded);
  }

  /** A file and those that it imports, as last seen. */
  private neighboursOf(path: string): string[] {
    const file = (this.edit?.path === path ? this.edit.file : undefined) ?? this.linked?.get(path);
    return [path, ...(file ? importedBy(file) : [])];
  }

  /** Looks for changes on the disk: to all files, or to those that are `nearby`. */
  private sweep(nearby?: readonly string[]): void {
    const moved =
      this.outerLayout !== this.outer?.layout || this.layout.isOutOfDate(nearby?.map((path) => dirname(path)));
    const changed = this.contents.changed(nearby);
    if (moved) this.layout = this.list();
    const reshaped = changed.filter((path) => this.sources.get(path)?.ir !== this.reload(path).ir);
    if (!moved && reshaped.length === 0) return;
    this.linked = undefined;
    if (this.edit) this.edit.outdated = true;
  }

  private load(path: string): Source {
    return this.sources.get(path) ?? this.reload(path);
  }

  private reload(path: string): Source {
    const old = this.sources.get(path);
    this.contents.watch(path);
    // A save keeps the IR of the buffer that was saved, and so its graph.
    const source = sharing(readSource(path, old), old, this.edit?.path === path ? this.edit.source : undefined);
    if (this.edit?.source.ir === source.ir) this.edit.draft = undefined;
    this.sources.set(path, source);
    return source;
  }

  /** The snapshot of the disk. It is the same object as before, or as the latest buffer's, if it can be. */
  private saved(): Snapshot {
    if (this.linked && this.onDisk) return this.onDisk;
    const files = this.gather(this.layout.listing.files, (path) => {
      const file = this.link(path, this.load(path));
      const old = this.onDisk && fileIn(this.onDisk, path);
      return old && sameFile(old, file) ? old : file;
    });
    this.layout.settle();
    const linked = (this.linked = new Map(files.map((file) => [file.path, file])));
    for (const path of this.sources.keys()) {
      if (linked.has(path)) continue;
      this.sources.delete(path);
      this.contents.forget(path);
    }
    const same = [this.onDisk, this.edit?.snapshot].find((old) => old && sameFiles(old.files, files));
    return (this.onDisk = same ?? { root: this.root, top: this.top, files });
  }

  private overlay(buffer: Buffer, source: Source, previous?: Snapshot): Snapshot {
    const own = this.link(buffer.path, source);
    // A run that comes to a minified file would otherwise edit the whole graph for it, and then edit it back.
    const isApart = this.sources.get(buffer.path)?.skipped === MINIFIED && !this.isUnsaved(buffer);
    const company = isApart ? [] : this.companyOf(buffer, source);
    const files =
      (isApart ? undefined : this.swappedIn(own)) ??
      this.gather([buffer.path, ...company], (path) =>
        path === buffer.path ? own : (this.linked?.get(path) ?? this.link(path, this.load(path))),
      );
    const top = company === this.layout.listing.files ? this.top : undefined;
    return previous && sameFiles(previous.files, files) ? previous : { root: this.root, top, files };
  }

  /** The files on disk with `file` in its place, unless its imports may bring other files in or leave them out. */
  private swappedIn(file: ProjectFile): ProjectFile[] | undefined {
    const saved = this.linked?.get(file.path);
    if (!saved || !this.onDisk) return undefined;
    const unlisted = (importer: ProjectFile): string =>
      importedBy(importer)
        .filter((path) => !this.layout.listed.has(path))
        .join("\0");
    const { files } = this.onDisk;
    return unlisted(saved) === unlisted(file) ? files.with(placeOf(files, file.path), file) : undefined;
  }

  /**
   * The files that a buffer is analysed with, besides its imports. A file that is no part of the project gets few,
   * or linting a thousand ignored files would build the whole graph a thousand times.
   */
  private companyOf({ path, isBlock }: Buffer, { ir }: Source): readonly string[] {
    const { files } = this.layout.listing;
    if (this.linked?.has(path)) return files;
    if (isBlock || (ir.sites.length === 0 && ir.reads.length === 0)) return [];
    return existsSync(path) ? files.filter((file) => dirname(file) === dirname(path)) : files;
  }

  /** The given files and all that they import. */
  private gather(given: readonly string[], fileAt: (path: string) => ProjectFile): ProjectFile[] {
    const paths = new Set(given);
    const files: ProjectFile[] = [];
    for (const path of paths) {
      const file = fileAt(path);
      files.push(file);
      for (const target of file.imports.values()) {
        if (target.kind === "file" && !paths.has(target.path) && !this.excluded(target.path)) paths.add(target.path);
      }
    }
    return files.sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  private link(path: string, { ir, skipped }: Source): ProjectFile {
    const { resolver, entries, roles } = this.layout;
    const name = relativePath(this.root, path);
    const imports = resolver.importsOf(path, ir);
    return {
      path,
      name,
      ir,
      skipped,
      imports,
      isTest: isTestFile(name, ir),
      isEntry: entries.has(path),
      role: roles.of(path),
    };
  }
}

/** `source`, with the very IR of an earlier version if only positions differ, since graphs are kept by identity. */
function sharing(source: Source, ...earlier: (Source | undefined)[]): Source {
  const like = earlier.find(
    (old) => old && old.skipped === source.skipped && (old === source || sameButForSpans(old.ir, source.ir)),
  );
  return like ? withIR(source, like.ir) : source;
}

/** A spread would lose a text that is a getter. */
function withIR({ text, spans, skipped, breaks }: Source, ir: Source["ir"]): Source {
  return { text, ir, spans, skipped, breaks };
}
