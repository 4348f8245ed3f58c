import { isBuiltin } from "node:module";
import { dirname, resolve, sep } from "node:path";
import { type NapiResolveOptions, ResolverFactory } from "oxc-resolver";
import { isInside, type Manifest, readManifest, relativePath } from "./root.js";
import { SOURCE_FILE } from "./walk.js";

/** Where an import leads. `data` is JSON, a style sheet, or a file that is not there. */
export type Import =
  { readonly kind: "file"; readonly path: string } | { readonly kind: "package" } | { readonly kind: "data" };

const OPTIONS: NapiResolveOptions = {
  extensions: [".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".json", ".d.ts"],
  extensionAlias: {
    ".js": [".ts", ".tsx", ".js", ".jsx", ".d.ts"],
    ".jsx": [".tsx", ".jsx"],
    ".mjs": [".mts", ".mjs", ".d.mts"],
    ".cjs": [".cts", ".cjs", ".d.cts"],
  },
  conditionNames: ["source", "node", "import", "require", "default"],
  nodePath: false,
};
const PACKAGE: Import = { kind: "package" };
const DATA: Import = { kind: "data" };
/** The catalogue describes this package, even where its source is at hand. */
const OWN_NAME = /^eslint-plugin-interlock(\/|$)/;
const OUTPUT_FOLDER = /^(?:\.\/)?(?:dist|build|out|lib)\/(?:(?:esm|cjs|src)\/)*/;

/** Resolves imports as the disk stood when it was made. */
export class Resolver {
  private readonly withPaths = new ResolverFactory({ ...OPTIONS, tsconfig: "auto" });
  /** For when a tsconfig is broken, or extends one that is not installed. */
  private readonly plain = new ResolverFactory(OPTIONS);
  private readonly answers = new Map<string, Import>();
  private readonly manifests = new Map<string, Manifest>();
  private readonly folderOfName = new Map<string, string>();

  /**
   * `packages` are the project's own package folders, outermost first. `watch` is told of each folder that an answer
   * depends on.
   */
  constructor(
    packages: readonly string[],
    private readonly watch: (folder: string) => void,
  ) {
    for (const folder of packages) {
      const manifest = readManifest(folder) ?? {};
      this.manifests.set(folder, manifest);
      if (typeof manifest.name === "string" && !this.folderOfName.has(manifest.name)) {
        this.folderOfName.set(manifest.name, folder);
      }
    }
  }

  resolve(importer: string, specifier: string): Import {
    if (isBuiltin(specifier) || specifier.startsWith("node:") || OWN_NAME.test(specifier)) return PACKAGE;
    // Two files in one folder can belong to different tsconfigs, with different `paths`.
    const key = `${specifier.startsWith(".") ? dirname(importer) : importer}\0${specifier}`;
    let answer = this.answers.get(key);
    if (!answer) this.answers.set(key, (answer = this.find(importer, specifier)));
    return answer;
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

  private find(importer: string, specifier: string): Import {
    const local = specifier.startsWith(".") || specifier.startsWith("/");
    if (local) this.watch(dirname(resolve(dirname(importer), specifier)));
    const found =
      this.withPaths.resolveFileSync(importer, specifier).path ?? this.plain.sync(dirname(importer), specifier).path;
    if (found?.includes(`${sep}node_modules${sep}`) && !local) return PACKAGE;
    let path: string | undefined;
    if (local) path = found ?? this.unbuiltPath(resolve(dirname(importer), specifier));
    else path = found ? this.preferSource(found) : this.unbuilt(importer, specifier);
    if (path === undefined) return local || /^(#|[@~]\/)/.test(specifier) ? DATA : PACKAGE;
    this.watch(dirname(path));
    return SOURCE_FILE.test(path) ? { kind: "file", path } : DATA;
  }

  private packageOf(path: string): string | undefined {
    return [...this.manifests.keys()].findLast((folder) => isInside(folder, path));
  }

  private preferSource(path: string): string {
    const folder = this.packageOf(path);
    return (folder !== undefined && this.sourceOf(folder, relativePath(folder, path))) || path;
  }

  /** A relative import of build output that is not there yet, as in a package's `bin` script. */
  private unbuiltPath(path: string): string | undefined {
    const folder = this.packageOf(path);
    const target = folder === undefined ? "" : relativePath(folder, path);
    if (folder !== undefined && OUTPUT_FOLDER.test(target)) return this.sourceOf(folder, target);
    // It may be a folder whose index is yet to come.
    this.watch(path);
    return undefined;
  }

  /** A workspace package, or an entry of `imports`, that is not linked or not built yet. */
  private unbuilt(importer: string, specifier: string): string | undefined {
    const internal = specifier.startsWith("#");
    const name = /^(?:@[^/]+\/)?[^/]*/.exec(specifier)?.[0] ?? "";
    const folder = internal ? this.packageOf(importer) : this.folderOfName.get(name);
    const manifest = folder === undefined ? undefined : this.manifests.get(folder);
    if (folder === undefined || !manifest) return undefined;
    const subpath = internal ? specifier : `.${specifier.slice(name.length)}`;
    const targets = [
      ...mapped(internal ? manifest.imports : manifest.exports, subpath),
      ...(subpath === "." ? [...targetsIn([manifest.main, manifest.module]), "index"] : [subpath]),
    ];
    return targets.flatMap((target) => this.sourceOf(folder, target) ?? [])[0];
  }

  /** The source file behind a path in a package, looking under `src` for what is built from there. */
  private sourceOf(folder: string, target: string): string | undefined {
    const plain = target.replace(/\.d\.([cm]?)ts$/, ".$1js");
    const inSource = plain.replace(OUTPUT_FOLDER, "src/").replace(/\.[cm]?js$/, "");
    const candidates = OUTPUT_FOLDER.test(plain) ? [inSource, plain] : [plain, `src/${plain}`];
    return candidates.flatMap((candidate) => this.plain.sync(folder, `./${candidate}`).path ?? [])[0];
  }
}

function targetsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value ? Object.values(value).flatMap(targetsIn) : [];
}

/** The targets that an `exports` or `imports` field gives for a subpath, under any condition. */
function mapped(field: unknown, subpath: string): string[] {
  const entries = typeof field === "object" && field ? Object.entries(field) : [];
  if (!entries.some(([key]) => /^[.#]/.test(key))) return subpath === "." ? targetsIn(field) : [];
  return entries.flatMap(([key, value]) => {
    const [head = "", tail] = key.split("*");
    if (tail === undefined) return key === subpath ? targetsIn(value) : [];
    if (!subpath.startsWith(head) || !subpath.endsWith(tail)) return [];
    const star = subpath.slice(head.length, subpath.length - tail.length);
    return targetsIn(value).map((target) => target.replaceAll("*", () => star));
  });
}
