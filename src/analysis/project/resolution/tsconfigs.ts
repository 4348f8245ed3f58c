import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { ResolverFactory, type TsconfigCompilerOptions } from "oxc-resolver";
import { memo } from "../../maps.js";
import { textOf } from "../disk.js";
import { isInside, relativePath } from "../root.js";
import type { Lookups } from "./lookups.js";
import { substituted } from "./package-maps.js";

export interface BrokenConfig {
  readonly path: string;
  /** As a clause with no subject: "does not parse (line 3: expected value)". */
  readonly problem: string;
}

/** What the `tsconfig.json` or `jsconfig.json` over a folder says, with those that it extends or refers to. */
export interface Tsconfig {
  readonly broken: readonly BrokenConfig[];
  /** The keys of `paths`, each cut at its `*`. */
  readonly aliases: readonly string[];
  /** The `module` option, in lower case. */
  readonly module: string | undefined;
}

const NO_TSCONFIG: Tsconfig = { broken: [], aliases: [], module: undefined };
const NAMES = ["tsconfig.json", "jsconfig.json"];

/** Finds the tsconfig of each folder, as the disk stood when it was first asked. */
export class Tsconfigs {
  private readonly byFolder = new Map<string, Tsconfig>();
  private readonly watched = new Set<string>();
  private readonly byFile = new Map<string, TsconfigCompilerOptions>();
  private readonly byConfig = new Map<string, TsconfigCompilerOptions>();

  /** `library` is the resolver that obeys them. */
  constructor(
    private readonly library: ResolverFactory,
    private readonly lookups: Lookups,
  ) {}

  /** Watches those in `folder` and above it, and the files that they extend or refer to, whatever their names. */
  watchOver(folder: string): void {
    if (this.watched.has(folder)) return;
    this.watched.add(folder);
    this.watchOver(dirname(folder));
    const pending = NAMES.map((name) => join(folder, name));
    for (const path of pending) {
      if (this.watched.has(path)) continue;
      this.watched.add(path);
      this.lookups.entry(path);
      if (!existsSync(path)) continue;
      for (const link of linksIn(path)) {
        const named = /^[./]/.test(link) ? [resolve(dirname(path), link)] : this.lookups.import(dirname(path), link);
        pending.push(...named.flatMap(configsAt));
      }
    }
  }

  /** The paths that `paths`, `baseUrl` and `rootDirs` have the library try for an import. */
  candidatesFor(importer: string, specifier: string): string[] {
    const { paths = {}, baseUrl, rootDirs = [] } = this.optionsOf(importer);
    if (specifier.startsWith(".")) {
      const path = resolve(dirname(importer), specifier);
      const tails = rootDirs.filter((root) => isInside(root, path)).map((root) => relativePath(root, path));
      return tails.flatMap((tail) => rootDirs.map((root) => resolve(root, tail)));
    }
    const aliased = Object.entries(paths).flatMap(([key, targets]) => substituted(key, specifier, targets));
    return [...aliased.map((path) => resolve(path)), ...(baseUrl === undefined ? [] : [resolve(baseUrl, specifier)])];
  }

  private optionsOf(file: string): TsconfigCompilerOptions {
    return memo(this.byFile, file, () => {
      this.watchOver(dirname(file));
      try {
        const found = this.library.findTsconfigSync(file);
        if (!found) return {};
        // Each answer is a copy, and one is enough to keep.
        return memo(this.byConfig, found.tsconfigFilePaths.join("\0"), () => {
          for (const path of found.tsconfigFilePaths) this.lookups.entry(path);
          return found.tsconfig.compilerOptions;
        });
      } catch {
        // One that is broken gives no aliases.
        return {};
      }
    });
  }

  over(folder: string): Tsconfig {
    return memo(this.byFolder, folder, () => {
      this.watchOver(folder);
      const path = NAMES.map((name) => join(folder, name)).find(existsSync);
      if (path !== undefined) return readTsconfig(path);
      const isTop = dirname(folder) === folder || existsSync(join(folder, ".git"));
      return isTop ? NO_TSCONFIG : this.over(dirname(folder));
    });
  }
}

/** A configuration file, and every path that it may extend or refer to by a relative name. */
function withLinkedConfigs(top: string): Set<string> {
  const paths = new Set([top]);
  for (const path of paths) {
    for (const link of linksIn(path).filter((name) => name.startsWith("."))) {
      for (const linked of configsAt(resolve(dirname(path), link))) paths.add(linked);
    }
  }
  return paths;
}

/** What a configuration file extends or refers to. It is not parsed, since it may be half typed. */
function linksIn(path: string): string[] {
  const links = textOf(path).matchAll(/"(?:extends|path)"\s*:\s*("[^"]*"|\[[^\]]*\])/g);
  return [...links].flatMap(([, value = ""]) => [...value.matchAll(/"([^"]*)"/g)].map(([, name = ""]) => name));
}

function configsAt(named: string): string[] {
  return named.endsWith(".json") ? [named] : [`${named}.json`, join(named, "tsconfig.json")];
}

/** The library passes over a broken base in silence, so each file is loaded by itself. */
function readTsconfig(top: string): Tsconfig {
  const broken: BrokenConfig[] = [];
  const aliases: string[] = [];
  let module: string | undefined;
  for (const path of [...withLinkedConfigs(top)].filter(existsSync)) {
    try {
      const options = new ResolverFactory({ tsconfig: { configFile: path } }).findTsconfigSync(path)?.tsconfig
        .compilerOptions;
      aliases.push(...Object.keys(options?.paths ?? {}).map((key) => key.replace(/\*.*/, "")));
      module ??= options?.module?.toLowerCase();
    } catch (error) {
      const [, named, message, line] = /path: (".*?"), message: (".*") *, line: (\d+)/.exec(String(error)) ?? [];
      if (named !== JSON.stringify(path) || message === undefined) continue;
      const cause = message
        .slice(1, -1)
        .replaceAll('\\"', '"')
        .replace(/ at line \d+ column \d+$/, "");
      broken.push({ path, problem: `does not parse (line ${line}: ${cause})` });
    }
  }
  return { broken, aliases: aliases.filter(Boolean), module };
}
