import { readFileSync, statSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { ResolverFactory } from "oxc-resolver";
import { apiOfSpecifier } from "../../catalog/api-name.js";
import { blockingCalls } from "../../catalog/blocking-calls.js";
import { memo } from "../maps.js";
import { installedFolderOf } from "../project/resolution/installed.js";
import type { Lookups } from "../project/resolution/lookups.js";
import { conditionsOf, type Loader } from "../project/resolution/package-maps.js";
import { isPackageCause } from "./causes.js";

/** How far a package is read, nearest files first. What lies beyond is unknown. */
const MOST_SCANNED_FILES = 32;
const MOST_IMPORT_STEPS = 4;
/** For one file, and for all that are parsed. Parsing costs a hundred times what scanning does. */
const MOST_BYTES = 200 * 1024;
/** A package this small is parsed whole, since its parts may be joined by arguments and not by imports. */
const SMALL_PACKAGE_BYTES = 32 * 1024;
/** An entry this small may only wrap another package. */
const WRAPPER_BYTES = 4 * 1024;
const MINIFIED_LINE_LENGTH = 200;

const IMPORT = /\b(?:(require)\(|from|import) ?["']([^"'\n]+)["']/g;
const CAUSES = blockingCalls.filter(isPackageCause);
const isCore = (module: string): boolean => module === "globalThis" || isBuiltin(`node:${module}`);
/** Node's own are looked for in every file, since `fs` is often handed round. */
const CORE_WORDS = wordsOf(CAUSES.filter(({ module }) => isCore(module)).map(({ name }) => name));
const PACKAGE_WORDS: ReadonlyMap<string, RegExp> = new Map(
  [...new Set(CAUSES.map(({ module }) => module))]
    .filter((module) => !isCore(module))
    .map((module) => [module, wordsOf(CAUSES.filter((row) => row.module === module).map(({ name }) => name))]),
);

export interface ScannedFile {
  readonly path: string;
  /** The file that each specifier leads to. */
  readonly imports: ReadonlyMap<string, string>;
}

interface Reached extends ScannedFile {
  readonly imports: Map<string, string>;
  /** It belongs to the package that was asked about. */
  readonly isOwn: boolean;
  readonly stepsLeft: number;
  readonly importer: Reached | undefined;
  bytes: number;
}

/** What a file's text shows with no parsing. */
interface Glance {
  readonly bytes: number;
  readonly mayBlock: boolean;
  /** It has the word by which packages name what blocks. */
  readonly saysSync: boolean;
  readonly imports: readonly (readonly [specifier: string, loader: Loader])[];
}

/** Rules out, by their text alone, the files of installed packages that can lead to no blocking call. */
export class Scanner {
  private readonly glances = new Map<string, Glance | undefined>();
  private readonly resolvers: Record<Loader, ResolverFactory>;

  /** `lookups` is told of the manifest of each package that is read, and of where an import was looked for. */
  constructor(private readonly lookups: Lookups) {
    const options = { extensions: [".js", ".json", ".node"], nodePath: false };
    const first = new ResolverFactory({ ...options, conditionNames: conditionsOf("import") });
    const second = first.cloneWithOptions({ ...options, conditionNames: conditionsOf("require") });
    this.resolvers = { import: first, require: second };
  }

  /** The files to parse for a package's entry, which are none if it cannot block. */
  scan(entry: string): ScannedFile[] {
    const reached = new Map<string, Reached>();
    const reach = (path: string, importer: Reached | undefined, isOwn: boolean, stepsLeft: number): void => {
      if (!reached.has(path)) reached.set(path, { path, imports: new Map(), importer, isOwn, stepsLeft, bytes: 0 });
    };
    reach(entry, undefined, true, MOST_IMPORT_STEPS);
    const suspects: Reached[] = [];
    for (const file of reached.values()) {
      const home = installedFolderOf(file.path);
      // A package that is linked in can change while its manifest stays.
      this.lookups.entry(home === undefined ? file.path : join(home, "package.json"));
      const glance = memo(this.glances, file.path, () => glanceAt(file.path));
      if (!glance) continue;
      file.bytes = glance.bytes;
      if (glance.mayBlock) suspects.push(file);
      for (const [specifier, loader] of glance.imports) {
        const isInside = /^[.#]/.test(specifier);
        // Another package is entered on a sign that it is used to block. A wrapper's is only looked at from its door.
        const isDoor = !isInside && !glance.saysSync;
        if (file.stepsLeft === 0 || reached.size >= MOST_SCANNED_FILES) break;
        if (isDoor && (file.importer || file.bytes > WRAPPER_BYTES)) continue;
        const { path } = this.resolvers[loader].sync(dirname(file.path), specifier);
        if (!isInside || path === undefined) this.lookups.import(dirname(file.path), specifier, path);
        if (path === undefined) continue;
        file.imports.set(specifier, path);
        reach(
          path,
          file,
          file.isOwn && isInside,
          isDoor ? 0 : isInside ? file.stepsLeft - 1 : Math.min(file.stepsLeft - 1, 1),
        );
      }
    }
    return suspects.length > 0 ? choose([...reached.values()], suspects) : [];
  }
}

/** The suspects and what imports them, the shortest ways first, for as long as the budget lasts. */
function choose(all: readonly Reached[], suspects: readonly Reached[]): Reached[] {
  const chosen = new Set<Reached>();
  const bytesOf = (files: readonly Reached[]): number => files.reduce((sum, { bytes }) => sum + bytes, 0);
  const add = (last: Reached): void => {
    const way: Reached[] = [];
    for (let file: Reached | undefined = last; file && !chosen.has(file); file = file.importer) way.push(file);
    if (bytesOf([...chosen, ...way]) <= MOST_BYTES) for (const file of way) chosen.add(file);
  };
  suspects.forEach(add);
  for (const { path } of chosen) all.filter(({ imports }) => [...imports.values()].includes(path)).forEach(add);
  const own = all.filter(({ isOwn, bytes }) => isOwn && bytes > 0);
  if (bytesOf(own) <= SMALL_PACKAGE_BYTES) own.forEach(add);
  return [...chosen];
}

/**
 * Nothing for a file that is missing, huge, minified or no JavaScript.
 * @allowBlocking A rule has to answer before it returns.
 */
function glanceAt(path: string): Glance | undefined {
  if (!/\.[cm]?js$/.test(path)) return undefined;
  let text: string;
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > 4 * MOST_BYTES) return undefined;
    text = readFileSync(path, "latin1");
  } catch {
    return undefined;
  }
  const map = text.lastIndexOf("\n//# sourceMappingURL=");
  if (map >= 0) text = text.slice(0, map);
  if (text.length > MOST_BYTES || isMinified(text)) return undefined;
  const saysSync = text.includes("Sync") || text.includes(".sync") || text.includes("/sync");
  let mayBlock = (saysSync || text.includes("Atomics") || text.includes("Heap")) && CORE_WORDS.test(text);
  const imports = new Map<string, Loader>();
  for (const [, required, written = ""] of text.matchAll(IMPORT)) {
    // A copy, as a slice would keep the whole text alive.
    const specifier = Buffer.from(written, "latin1").toString();
    const words = PACKAGE_WORDS.get(apiOfSpecifier(specifier).module);
    if (words) mayBlock ||= words.test(text);
    else if (!isBuiltin(specifier)) imports.set(specifier, required ? "require" : "import");
  }
  return { bytes: text.length, mayBlock, saysSync, imports: [...imports] };
}

function isMinified(text: string): boolean {
  let index = -1;
  for (let wanted = Math.floor(text.length / MINIFIED_LINE_LENGTH) - 4; wanted > 0; wanted--) {
    index = text.indexOf("\n", index + 1);
    if (index < 0) return true;
  }
  return false;
}

/** Matches the first word of any of these catalogue names. A name with no word, as for a main function, matches all. */
function wordsOf(names: readonly string[]): RegExp {
  const words = names.map((name) => /\w*Sync\b|^Atomics\.wait/.exec(name)?.[0] ?? /\w+/.exec(name)?.[0] ?? "");
  return new RegExp(`\\b(?:${[...new Set(words)].join("|")})\\b`);
}
