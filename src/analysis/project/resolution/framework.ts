import { join, posix, resolve } from "node:path";
import picomatch from "picomatch";
import { ALIAS_CONFIGURATION, type FrameworkImports, frameworkImports } from "../../../catalog/framework-imports.js";
import { type Expr, type ModuleIR, stringOf } from "../../ir/module-ir.js";
import { definitionOf, propertyOf } from "../../ir/queries.js";
import { entriesOf } from "../disk.js";
import { dependsOn, type Manifest, relativePath } from "../root.js";
import { readSource } from "../source.js";
import type { AutoImports } from "./auto-imports.js";

interface Settings {
  readonly sourceFolders: readonly string[];
  /** Longest name first. */
  readonly aliases: readonly (readonly [name: string, folder: string])[];
}

/** What a package's framework or bundler adds to its imports. Configuration files are read, never run. */
export class Framework {
  private readonly row: FrameworkImports | undefined;
  private knownSettings: Settings | undefined;
  private scopes: { readonly serves: (name: string) => boolean; readonly supplied: AutoImports }[] | undefined;

  /** `files` are the project's. */
  constructor(
    private readonly folder: string,
    manifest: Manifest,
    private readonly files: ReadonlySet<string>,
    private readonly watch: (path: string) => void,
  ) {
    this.row = frameworkImports.find(({ dependency }) => dependsOn(manifest, dependency));
  }

  /** The paths that `specifier` may stand for, if it starts with an alias. */
  pathsOf(specifier: string): string[] {
    return this.settings.aliases
      .filter(([name]) => specifier === name || specifier.startsWith(`${name}/`))
      .map(([name, folder]) => resolve(this.folder, folder + specifier.slice(name.length)));
  }

  isVirtual(specifier: string): boolean {
    return this.row?.virtual?.test(specifier) ?? false;
  }

  autoImportsOf(file: string): AutoImports | undefined {
    this.scopes ??= (this.row?.autoImports ?? []).map(({ users, suppliers }, index) => {
      const supplies = this.matcher(suppliers);
      const paths = [...this.files].filter((path) => supplies(relativePath(this.folder, path))).sort();
      return { serves: this.matcher(users), supplied: { kind: "auto", scope: `${this.folder}#${index}`, paths } };
    });
    return this.scopes.find(({ serves }) => serves(relativePath(this.folder, file)))?.supplied;
  }

  private matcher(globs: readonly string[]): (name: string) => boolean {
    const prefixes = this.settings.sourceFolders.map((folder) => (folder === "." ? "" : `${folder}/`));
    return picomatch(globs.flatMap((glob) => prefixes.map((prefix) => glob.replace("<src>/", () => prefix))));
  }

  private get settings(): Settings {
    return (this.knownSettings ??= this.readSettings());
  }

  private readSettings(): Settings {
    const configurations = entriesOf(this.folder)
      .filter(({ name }) => ALIAS_CONFIGURATION.test(name))
      .map(({ name }) => {
        this.watch(join(this.folder, name));
        return readSource(join(this.folder, name)).ir;
      });
    const valuesOf = (name: string): [ModuleIR, Expr][] =>
      configurations.flatMap((ir) =>
        ir.allocations.flatMap(({ properties }) =>
          properties.flatMap(([key, value]): [ModuleIR, Expr][] => (key === name ? [[ir, value]] : [])),
        ),
      );
    const given = valuesOf("srcDir").flatMap(([ir, value]) => pathIn(ir, value) ?? []);
    const sourceFolders = given.length > 0 ? given.map(plainPath) : (this.row?.sourceFolders ?? []);
    const builtIn = Object.entries(this.row?.aliases ?? {}).flatMap(([name, target]) =>
      sourceFolders.map((folder) => [name, target.replace("<src>", () => folder)] as const),
    );
    const aliases = [...valuesOf("alias").flatMap(([ir, value]) => aliasesIn(ir, value)), ...builtIn];
    return { sourceFolders, aliases: aliases.sort(([a], [b]) => b.length - a.length) };
  }
}

/** Reads `{ name: path }` and `[{ find: name, replacement: path }]`. */
function aliasesIn(ir: ModuleIR, table: Expr): (readonly [string, string])[] {
  const written = definitionOf(ir, table);
  if (written.kind !== "allocation") return [];
  const { properties, items } = ir.allocations[written.id]!;
  const listed = items.map(
    (item) => [stringOf(propertyOf(ir, item, "find")), propertyOf(ir, item, "replacement")] as const,
  );
  return [...properties, ...listed].flatMap(([name, value]) => {
    const path = value && pathIn(ir, value);
    return name && path !== undefined ? [[name.replace(/\/\*?$/, ""), plainPath(path)] as const] : [];
  });
}

/** The fixed parts of an expression such as `path.resolve(__dirname, "src")`, taken to start from the package. */
function pathIn(ir: ModuleIR, expr: Expr, depth = 0): string | undefined {
  const value = definitionOf(ir, expr);
  if (value.kind === "literal" || depth > 3) return stringOf(value);
  const parts = value.kind === "result" ? ir.sites[value.site]!.args : value.kind === "concat" ? value.parts : [];
  const fixed = parts.flatMap((part) => pathIn(ir, part, depth + 1) ?? []);
  return fixed.length > 0 ? fixed.join("/") : undefined;
}

function plainPath(path: string): string {
  return posix.join(".", path.replace(/\*$/, ""), ".").replace(/\/$/, "");
}
