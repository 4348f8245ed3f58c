import { type Dirent, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import ignore, { type Ignore } from "ignore";
import { realPath, relativePath } from "./root.js";

export const MOST_FILES = 50_000;
export const SOURCE_FILE = /\.(?:[cm]?[jt]s|[jt]sx|vue|svelte)$/;
const NOT_WALKED = /\.d\.[cm]?ts$|\.min\.js$/;
const CONFIGURATION = /^(?:package\.json|[jt]sconfig.*\.json|\.gitignore)$/;
/** Skipped beside a `package.json` only, since `src/build` is source. */
const BUILD_OUTPUT = new Set(["dist", "build", "out", "coverage"]);

export interface Listing {
  readonly files: string[];
  /** The folders that hold a `package.json`. */
  readonly packages: string[];
  /** The folders passed over as ignored, hidden or built. */
  readonly passedOver: Set<string>;
}

interface IgnoreFile {
  readonly folder: string;
  readonly rules: Ignore;
}

/**
 * Lists the source files under `top`. `watch` is told of each folder and configuration file just before it is read.
 * @throws Error when there are more than `MOST_FILES`.
 */
export function walk(top: string, excluded: (path: string) => boolean, watch: (path: string) => void): Listing {
  const listing: Listing = { files: [], packages: [], passedOver: new Set() };
  const pending: [string, readonly IgnoreFile[]][] = [[top, []]];
  for (const [folder, inherited] of pending) {
    watch(folder);
    const entries = attempt(() => readdirSync(folder, { withFileTypes: true }), []);
    const has = (name: string): boolean => entries.some((entry) => entry.name === name);
    for (const { name } of entries) if (CONFIGURATION.test(name)) watch(join(folder, name));
    const isPackage = has("package.json");
    if (isPackage) listing.packages.push(folder);
    const ignores = has(".gitignore") ? [...inherited, readIgnoreFile(folder)] : inherited;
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
      throw new Error(
        `interlock: ${top} holds more than ${MOST_FILES} source files. Narrow it with settings.interlock.root or settings.interlock.ignore.`,
      );
    }
  }
  return listing;
}

function isSource(entry: Dirent): boolean {
  return SOURCE_FILE.test(entry.name) && !NOT_WALKED.test(entry.name);
}

function attempt<T>(read: () => T, otherwise: T): T {
  try {
    return read();
  } catch {
    return otherwise;
  }
}

function readIgnoreFile(folder: string): IgnoreFile {
  return { folder, rules: ignore().add(attempt(() => readFileSync(join(folder, ".gitignore"), "utf8"), "")) };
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
