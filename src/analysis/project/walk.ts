import { type Dirent, existsSync } from "node:fs";
import { dirname, join } from "node:path";
import ignore, { type Ignore } from "ignore";
import { entriesOf, textOf } from "./disk.js";
import { realPath, relativePath } from "./root.js";

export const MOST_FILES = 50_000;
export const SOURCE_FILE = /\.(?:[cm]?[jt]s|[jt]sx|vue|svelte)$/;
const NOT_WALKED = /\.d\.[cm]?ts$|\.min\.js$/;
/** Skipped beside a `package.json` only, since `src/build` is source. */
const BUILD_OUTPUT = new Set(["dist", "build", "out", "coverage"]);

export interface Listing {
  readonly files: string[];
  /** The folders that hold a `package.json`. */
  readonly packages: string[];
  /** The folders passed over as ignored, hidden or built. */
  readonly passedOver: Set<string>;
  /** The `.gitignore` files that were obeyed, outermost first. */
  readonly ignores: IgnoreFile[];
}

export class TooManyFiles extends Error {}

interface IgnoreFile {
  readonly folder: string;
  readonly rules: Ignore;
}

/**
 * Lists the source files under `top`. `watch` is told of each folder and configuration file just before it is read.
 * @throws TooManyFiles when there are more than `MOST_FILES`.
 */
export function walk(top: string, excluded: (path: string) => boolean, watch: (path: string) => void): Listing {
  const above = ignoreFilesAbove(top, watch);
  const listing: Listing = { files: [], packages: [], passedOver: new Set(), ignores: [...above] };
  const pending: [string, readonly IgnoreFile[]][] = [[top, above]];
  for (const [folder, inherited] of pending) {
    watch(folder);
    const entries = entriesOf(folder);
    const has = (name: string): boolean => entries.some((entry) => entry.name === name);
    for (const { name } of entries) {
      if (name === "package.json" || name === ".gitignore") watch(join(folder, name));
    }
    const isPackage = has("package.json");
    if (isPackage) listing.packages.push(folder);
    const ignores = has(".gitignore") ? [...inherited, readIgnoreFile(folder)] : inherited;
    if (ignores !== inherited) listing.ignores.push(ignores.at(-1)!);
    for (const entry of entries) {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) {
        const built = (isPackage || folder === top) && BUILD_OUTPUT.has(entry.name);
        const hidden = entry.name.startsWith(".") || entry.name === "node_modules";
        if (built || hidden || isIgnored(ignores, path, "/") || excluded(path)) listing.passedOver.add(path);
        else pending.push([path, ignores]);
      } else if (isSource(entry) && !isIgnored(ignores, path, "") && !excluded(path)) {
        listing.files.push(entry.isSymbolicLink() ? realPath(path) : path);
      }
    }
    if (listing.files.length > MOST_FILES) {
      throw new TooManyFiles(
        `interlock: ${top} holds more than ${MOST_FILES} source files. Narrow it with settings.interlock.root or settings.interlock.ignore.`,
      );
    }
  }
  return listing;
}

/** Whether git would ignore a module at `path`, which need not exist and may lack its extension. */
export function isLeftOut({ ignores }: Listing, path: string): boolean {
  const stem = path.replace(/\.[cm]?js$/, "");
  return isIgnored(ignores, path, "") || ["/", ".ts", ".js"].some((suffix) => isIgnored(ignores, stem, suffix));
}

function isSource(entry: Dirent): boolean {
  return SOURCE_FILE.test(entry.name) && !NOT_WALKED.test(entry.name);
}

/** Those of the repository that `top` is in, unless they ignore `top` itself: then it was asked for in spite of them. */
function ignoreFilesAbove(top: string, watch: (path: string) => void): IgnoreFile[] {
  const folders: string[] = [];
  for (let folder = top; !existsSync(join(folder, ".git")); folders.unshift(folder)) {
    if (dirname(folder) === folder) return [];
    folder = dirname(folder);
  }
  for (const folder of folders) watch(join(folder, ".gitignore"));
  const ignores = folders.map(readIgnoreFile);
  return isIgnored(ignores, top, "/") ? [] : ignores;
}

function readIgnoreFile(folder: string): IgnoreFile {
  return { folder, rules: ignore().add(textOf(join(folder, ".gitignore"))) };
}

/** As in git, the deepest file that has an opinion decides. */
function isIgnored(ignores: readonly IgnoreFile[], path: string, suffix: string): boolean {
  let ignored = false;
  for (const { folder, rules } of ignores) {
    const name = relativePath(folder, path) + suffix;
    if (!ignore.isPathValid(name)) continue;
    const verdict = rules.test(name);
    if (verdict.ignored || verdict.unignored) ignored = verdict.ignored;
  }
  return ignored;
}
