import type { ModuleIR } from "../ir/module-ir.js";
import { countLeading } from "../maps.js";
import type { FileRole } from "./file-roles.js";
import type { UnresolvedImports } from "./resolution/unresolved.js";
import type { Import } from "./resolver.js";

/** The structure of a project at one time. It stays the same object for as long as edits only move code. */
export interface Snapshot {
  readonly root: string;
  /** The folder of which it has all the files. Absent when it has only a few, around one that is no part of the project. */
  readonly top?: string;
  /** Sorted by path, so that nothing depends on the order in which files were met. */
  readonly files: readonly ProjectFile[];
}

export interface ProjectFile {
  readonly path: string;
  /** Relative to the root, with `/`. */
  readonly name: string;
  /** Its `spans` may be out of date: ask `View.locate`. */
  readonly ir: ModuleIR;
  readonly skipped: string | undefined;
  readonly imports: ReadonlyMap<string, Import>;
  readonly isTest: boolean;
  /** A `package.json` names it, so its exports have callers that cannot be seen. */
  readonly isEntry: boolean;
  readonly role: FileRole;
}

export interface Location {
  readonly start: number;
  readonly end: number;
  readonly line: number;
}

/** A snapshot together with where its code stands now. */
export interface View {
  readonly snapshot: Snapshot;
  locate(path: string, point: number): Location;
  textOf(path: string): string;
  /** Where an import written in `importer` would lead. */
  resolve(importer: string, specifier: string): Import;
  readonly unresolved: UnresolvedImports;
}

const TEST_PATH = /(?:^|\/)(?:tests?|specs?|e2e|__tests__|__mocks__)\/|[.-](?:test|spec|e2e)\.[cm]?[jt]sx?$/;
const TEST_RUNNERS = new Set(["node:test", "vitest", "@jest/globals", "ava", "tap", "tape", "bun:test", "uvu"]);

export function isTestFile(name: string, ir: ModuleIR): boolean {
  return TEST_PATH.test(name) || ir.specifiers.some((specifier) => TEST_RUNNERS.has(specifier));
}

/** Whether two snapshots' files would give the same graph. */
export function sameFiles(a: readonly ProjectFile[], b: readonly ProjectFile[]): boolean {
  return a.length === b.length && a.every((file, index) => sameFile(file, b[index]!));
}

/** The files that only one of two sorted lists has, or that differ between them. */
export function differences(
  before: readonly ProjectFile[],
  after: readonly ProjectFile[],
): { removed: ProjectFile[]; added: ProjectFile[] } {
  const [removed, added]: [ProjectFile[], ProjectFile[]] = [[], []];
  for (let from = 0, to = 0; from < before.length || to < after.length;) {
    const old = before[from];
    const next = after[to];
    if (old === next || (old && old.path === next?.path && sameFile(old, next))) {
      from++;
      to++;
      continue;
    }
    if (old && !(next && next.path < old.path)) removed.push(before[from++]!);
    if (next && !(old && old.path < next.path)) added.push(after[to++]!);
  }
  return { removed, added };
}

export function sameFile(a: ProjectFile, b: ProjectFile): boolean {
  return a === b || (a.ir === b.ir && linksOf(a) === linksOf(b));
}

function linksOf({ path, skipped, isEntry, role, imports }: ProjectFile): string {
  return JSON.stringify([path, skipped, isEntry, role, ...imports]);
}

export function fileIn({ files }: Snapshot, path: string): ProjectFile | undefined {
  const file = files[placeOf(files, path)];
  return file?.path === path ? file : undefined;
}

/** Where `path` stands, or would stand, among sorted files. */
export function placeOf(files: readonly ProjectFile[], path: string): number {
  return countLeading(files, (file) => file.path < path);
}

/** The paths of the project's files that a file imports. */
export function importedBy({ imports }: ProjectFile): string[] {
  return [...imports.values()].flatMap((target) => (target.kind === "file" ? [target.path] : []));
}
