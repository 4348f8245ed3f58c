import { isBuiltin } from "node:module";
import { dirname, join, resolve, sep } from "node:path";
import { type NapiResolveOptions, ResolverFactory } from "oxc-resolver";
import { ASSET_QUERY } from "../../catalog/framework-imports.js";
import type { ModuleIR } from "../ir/module-ir.js";
import { memo } from "../maps.js";
import { isFileEntry } from "./disk.js";
import { FileRoles } from "./file-roles.js";
import { AUTO_IMPORTS, type AutoImports } from "./resolution/auto-imports.js";
import { BuildOutput } from "./resolution/build-output.js";
import { Framework } from "./resolution/framework.js";
import { type Installed, Installs } from "./resolution/installed.js";
import type { Lookups } from "./resolution/lookups.js";
import { conditionsOf, type Loader, mapped, packageNameOf, targetsIn } from "./resolution/package-maps.js";
import { Tsconfigs } from "./resolution/tsconfigs.js";
import { dependsOn, isInside, type Manifest, readManifest, realPath, relativePath } from "./root.js";
import { SOURCE_FILE } from "./walk.js";

/** Where an import leads. `data` is JSON, a style sheet, or a file that is not there. */
export type Import =
  | { readonly kind: "file"; readonly path: string }
  | PackageImport
  | { readonly kind: "data"; readonly missing?: true }
  | AutoImports;

export interface PackageImport {
  readonly kind: "package";
  /** What it is known by, when `imports` gives it another name. */
  readonly specifier?: string;
  readonly installed?: Installed;
  readonly missing?: true;
}

const EXTENSIONS = [".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs"];
const OPTIONS: NapiResolveOptions = {
  extensions: [...EXTENSIONS, ".json", ".d.ts"],
  extensionAlias: {
    ".js": [".ts", ".tsx", ".js", ".jsx", ".d.ts"],
    ".jsx": [".tsx", ".jsx"],
    ".mjs": [".mts", ".mjs", ".d.mts"],
    ".cjs": [".cts", ".cjs", ".d.cts"],
  },
  nodePath: false,
};
const PACKAGE: Import = { kind: "package" };
const DATA: Import = { kind: "data" };
/** The catalogue describes this package, even where its source is at hand. */
const OWN_NAME = /^eslint-plugin-interlock(\/|$)/;

/** The key of a `require` among a file's imports, when an `import` of the same name leads elsewhere. */
export function requireKey(specifier: string): string {
  return `require ${specifier}`;
}

/** Resolves imports as the disk stood when it was made. */
export class Resolver {
  readonly tsconfigs: Tsconfigs;
  readonly installs: Installs;
  private readonly withPaths = factories({ ...OPTIONS, tsconfig: "auto" });
  /** For when a tsconfig is broken. */
  private readonly plain = factories(OPTIONS);
  private readonly answers = new Map<string, Import>();
  private readonly manifests = new Map<string, Manifest>();
  private readonly outputs = new Map<string, BuildOutput>();
  private readonly frameworks = new Map<string, Framework>();
  private readonly folderOfName = new Map<string, string>();
  private readonly packageOfFolder = new Map<string, string | undefined>();

  /**
   * `packages` are the project's own package folders, outermost first, and `files` its source files. `lookups` is told
   * of each folder and file that an answer depends on.
   */
  constructor(
    packages: readonly string[],
    private readonly files: ReadonlySet<string>,
    private readonly lookups: Lookups,
  ) {
    const watch = (path: string): void => lookups.entry(path);
    this.tsconfigs = new Tsconfigs(this.withPaths.import, lookups);
    this.installs = new Installs(watch);
    for (const folder of packages) {
      this.tsconfigs.watchOver(folder);
      const manifest = readManifest(folder) ?? {};
      this.manifests.set(folder, manifest);
      this.outputs.set(folder, new BuildOutput(folder));
      this.frameworks.set(folder, new Framework(folder, manifest, files, watch));
      if (typeof manifest.name === "string" && !this.folderOfName.has(manifest.name)) {
        this.folderOfName.set(manifest.name, folder);
      }
    }
  }

  /** Where each import of a file leads. */
  importsOf(path: string, { specifiers, required }: ModuleIR): Map<string, Import> {
    const imports = new Map<string, Import>();
    for (const specifier of specifiers) {
      const isRequired = required.includes(specifier);
      const count = (list: readonly string[]): number => list.filter((other) => other === specifier).length;
      const isImported = !isRequired || count(specifiers) > count(required);
      const target = this.resolve(path, specifier, isImported ? undefined : "require");
      imports.set(specifier, target);
      const other = isRequired && isImported ? this.resolve(path, specifier, "require") : target;
      if (other.kind === "file" && JSON.stringify(other) !== JSON.stringify(target))
        imports.set(requireKey(specifier), other);
    }
    const supplied = this.frameworkOf(path)?.autoImportsOf(path);
    return supplied ? imports.set(AUTO_IMPORTS, supplied) : imports;
  }

  /** Without `loader`, it is an `import` statement, which TypeScript may compile to a `require`. */
  resolve(importer: string, specifier: string, loader?: Loader): Import {
    if (isBuiltin(specifier) || specifier.startsWith("node:") || OWN_NAME.test(specifier)) return PACKAGE;
    // Two files in one folder can belong to different tsconfigs, with different `paths`.
    const isRelative = specifier.startsWith(".");
    const key = isRelative ? `${dirname(importer)}\0${specifier}` : `${importer}\0${specifier}\0${loader}`;
    return memo(this.answers, key, () =>
      this.find(importer, specifier, isRelative ? "import" : (loader ?? this.loaderOf(importer))),
    );
  }

  frameworkOf(file: string): Framework | undefined {
    return this.frameworks.get(this.packageOf(file) ?? "");
  }

  /** Whether a manifest over `importer` lists the package that `specifier` leads into. */
  isDeclared(importer: string, specifier: string): boolean {
    const name = packageNameOf(specifier);
    return [...this.manifests].some(([folder, manifest]) => dependsOn(manifest, name) && isInside(folder, importer));
  }

  /** How many answers it holds. */
  get size(): number {
    return this.answers.size;
  }

  /** The source files that the project's packages name as their entry points. */
  entries(): string[] {
    return [...this.manifests].flatMap(([folder, { exports, main, module, bin }]) =>
      [...targetsIn([exports, main, module, bin]), "index"].flatMap((target) => this.sourceOf(folder, target) ?? []),
    );
  }

  fileRoles(): FileRoles {
    return new FileRoles(this.manifests, (folder, target) => this.sourceOf(folder, target));
  }

  private loaderOf(importer: string): Loader {
    if (importer.endsWith(".cts")) return "require";
    if (!/\.tsx?$/.test(importer) || this.manifests.get(this.packageOf(importer) ?? "")?.type === "module")
      return "import";
    return /^(?:commonjs|node)/.test(this.tsconfigs.over(dirname(importer)).module ?? "") ? "require" : "import";
  }

  private find(importer: string, written: string, loader: Loader): Import {
    if (ASSET_QUERY.test(written)) return DATA;
    const specifier = written.replace(/\?.*|(?<=\.[cm]?[jt]sx?)#.*/, "");
    const renamed = this.renamedPackage(importer, specifier, loader);
    if (renamed !== undefined) {
      const target = this.resolve(importer, renamed, loader);
      return target.kind === "package" ? { ...target, specifier: renamed } : target;
    }
    const local = specifier.startsWith(".") || specifier.startsWith("/");
    for (const path of this.tsconfigs.candidatesFor(importer, specifier)) this.lookups.module(path);
    const found =
      this.withPaths[loader].resolveFileSync(importer, specifier).path ??
      this.plain[loader].sync(dirname(importer), specifier).path;
    this.lookups.import(dirname(importer), specifier, found);
    if (found?.includes(`${sep}node_modules${sep}`) && !local)
      return { kind: "package", installed: this.installs.at(found) };
    let path: string | undefined;
    if (local && found) path = this.sourceBehind(found, importer) ?? found;
    else if (local) path = this.unresolvedPath(resolve(dirname(importer), specifier));
    else if (found) path = this.preferSource(found);
    else path = this.unbuilt(importer, specifier, loader) ?? this.aliased(importer, specifier);
    if (path === undefined) return { kind: local || /^(#|[@~]\/)/.test(specifier) ? "data" : "package", missing: true };
    this.lookups.entry(dirname(path));
    return SOURCE_FILE.test(path) ? { kind: "file", path } : DATA;
  }

  /** The built-in module or the package that an entry of `imports` stands for. */
  private renamedPackage(importer: string, specifier: string, loader: Loader): string | undefined {
    if (!specifier.startsWith("#")) return undefined;
    const [target] = mapped(this.manifests.get(this.packageOf(importer) ?? "")?.imports, specifier, loader);
    return target === undefined || /^[./#]/.test(target) ? undefined : target;
  }

  private aliased(importer: string, specifier: string): string | undefined {
    const paths = this.frameworkOf(importer)?.pathsOf(specifier) ?? [];
    return this.firstFound(dirname(importer), paths);
  }

  private packageOf(path: string): string | undefined {
    const parent = dirname(path);
    if (this.manifests.has(path) || parent === path) return this.manifests.has(path) ? path : undefined;
    return memo(this.packageOfFolder, parent, () => this.packageOf(parent));
  }

  private preferSource(path: string): string {
    const folder = this.packageOf(path);
    return (folder !== undefined && this.sourceOf(folder, relativePath(folder, path))) || path;
  }

  /** A script or a test that imports build output calls the source, and must count among its callers when that is fixed. */
  private sourceBehind(path: string, importer: string): string | undefined {
    const folder = this.packageOf(path);
    if (folder === undefined) return undefined;
    const [target, from] = [relativePath(folder, path), relativePath(folder, importer)];
    const source = this.firstUnder(folder, this.outputs.get(folder)!.sourcesBehind(target, from, this.files.has(path)));
    return source !== undefined && SOURCE_FILE.test(source) && !source.endsWith(".d.ts") ? source : undefined;
  }

  /**
   * A relative import that the library gives up on: a link that leads nowhere, any file under a half-typed
   * `package.json`, or build output that is not there yet.
   */
  private unresolvedPath(path: string): string | undefined {
    const stems = [path.replace(/\.[cm]?jsx?$/, ""), join(path, "index")];
    const entry = [path, ...stems.flatMap((stem) => EXTENSIONS.map((extension) => stem + extension))].find(isFileEntry);
    if (entry !== undefined) return realPath(entry);
    const folder = this.packageOf(path);
    const built = folder === undefined ? undefined : this.outputs.get(folder)?.sourcesOf(relativePath(folder, path));
    return folder === undefined || built === undefined ? undefined : this.firstUnder(folder, built);
  }

  /** A workspace package, or an entry of `imports`, that is not linked or not built yet. */
  private unbuilt(importer: string, specifier: string, loader: Loader): string | undefined {
    const internal = specifier.startsWith("#");
    const name = packageNameOf(specifier);
    const folder = internal ? this.packageOf(importer) : this.folderOfName.get(name);
    const manifest = folder === undefined ? undefined : this.manifests.get(folder);
    if (folder === undefined || !manifest) return undefined;
    const subpath = internal ? specifier : `.${specifier.slice(name.length)}`;
    const targets = [
      ...mapped(internal ? manifest.imports : manifest.exports, subpath, loader),
      ...(subpath === "." ? [...targetsIn([manifest.main, manifest.module]), "index"] : [subpath]),
    ];
    return targets.flatMap((target) => this.sourceOf(folder, target) ?? [])[0];
  }

  /** The source file behind a path in a package. */
  private sourceOf(folder: string, target: string): string | undefined {
    const plain = target.replace(/\.d\.([cm]?)ts$/, ".$1js");
    const built = this.outputs.get(folder)?.sourcesOf(plain);
    return this.firstUnder(folder, built ? [...built, plain] : [plain, `src/${plain}`]);
  }

  private firstUnder(folder: string, names: readonly string[]): string | undefined {
    const specifiers = names.map((name) => `./${name}`);
    return this.firstFound(folder, specifiers);
  }

  private firstFound(folder: string, specifiers: readonly string[]): string | undefined {
    for (const specifier of specifiers) {
      this.lookups.import(folder, specifier);
      const { path } = this.plain.import.sync(folder, specifier);
      if (path !== undefined) return path;
    }
    return undefined;
  }
}

/** A resolver for each loader. They share what they have read. */
function factories(options: NapiResolveOptions): Record<Loader, ResolverFactory> {
  const under = (loader: Loader): NapiResolveOptions => ({
    ...options,
    conditionNames: ["source", ...conditionsOf(loader)],
  });
  const first = new ResolverFactory(under("import"));
  return { import: first, require: first.cloneWithOptions(under("require")) };
}
