import { dirname, join, sep } from "node:path";
import { apiOfSpecifier } from "../../catalog/api-name.js";
import type { Module } from "../callgraph/model.js";
import { observe } from "../incremental/stage.js";
import type { Expr } from "../ir/module-ir.js";
import { memo } from "../maps.js";
import { type AutoImports, autoImported } from "../project/resolution/auto-imports.js";
import { type Import, requireKey } from "../project/resolver.js";
import type { Evaluator, Heap } from "./heap.js";
import { PointsToSet, type Step } from "./solver/points-to-set.js";
import type { Propagator } from "./solver/propagator.js";
import type { PlacedStore } from "./property-names.js";
import { apiValue, type ApiValue, stepInto, type Value } from "./values.js";

type Loading = "require" | "namespace";

/** A path, which outlasts the modules that stand at it, so that their importers need not be touched. */
interface Place extends Partial<Record<Loading, PointsToSet<Value>>> {
  readonly module: PointsToSet<Module>;
}

/** A name that a framework may supply with no import. */
interface Supplied {
  readonly paths: readonly string[];
  readonly fill: () => Step;
  step: Step;
}

/** The values that come from outside a module: other modules, packages and globals. */
export class ModuleValues {
  readonly byPath = new Map<string, Module>();
  private readonly places = new Map<string, Place>();
  private readonly programFiles: PointsToSet<Module>;
  private readonly packages = new Map<string, ApiValue>();
  private readonly globals = new Map<string, PointsToSet<Value>>();
  private readonly autoImports = new Map<string, PointsToSet<Value>>();
  private readonly patterns = new Map<string, PointsToSet<Value>>();
  private readonly supplied: Supplied[] = [];

  /** `helpers` is the user's name for this package. */
  constructor(
    private readonly sets: Propagator<Value>,
    private readonly heap: Heap,
    private readonly evaluator: Evaluator,
    private readonly helpers: string | undefined,
  ) {
    this.programFiles = new PointsToSet(sets.common);
  }

  load(module: Module, stores: readonly PlacedStore[]): void {
    const { sets } = this;
    sets.add(this.placeAt(module.file.path).module, module);
    if (module.file.isTest) return;
    sets.add(this.programFiles, module);
    for (const { name, store } of stores) {
      const { object, value } = store;
      if (object.kind === "global" && (object.name === "globalThis" || object.name === "global"))
        sets.pipe(this.evaluator.setOf(module, value), this.global(name));
    }
  }

  /** The steps that depend on what the files at `paths` export by name, and a function that does them again. */
  readersOf(paths: ReadonlySet<string>): { steps: Step[]; redo: () => void } {
    const stale = this.supplied.filter((each) => each.paths.some((path) => paths.has(path)));
    return { steps: stale.map(({ step }) => step), redo: () => stale.forEach((each) => (each.step = each.fill())) };
  }

  /** The project module that `specifier` leads to from `module`. */
  moduleOf(module: Module, specifier: string): Module | undefined {
    const path = pathOf(module, specifier);
    if (path !== undefined) observe(this.placeAt(path).module);
    return this.byPath.get(path ?? specifier);
  }

  /** The value of `require(specifier)` or of `import * as` in `module`. */
  imported(module: Module, specifier: string, as: Loading): PointsToSet<Value> {
    if (specifier.includes("*")) return this.importedByPattern(module, specifier, as);
    const path = (as === "require" ? pathOf(module, requireKey(specifier)) : undefined) ?? pathOf(module, specifier);
    if (path !== undefined) return this.exportsAt(path, as);
    const entry = ["/locks", "/scheduler"].find((suffix) => specifier === this.helpers + suffix);
    if (entry) return this.evaluator.alone(this.packageValue(`eslint-plugin-interlock${entry}`));
    const found: Import = module.file.imports.get(specifier) ?? {
      kind: specifier.startsWith(".") ? "data" : "package",
    };
    if (found.kind !== "package") return this.evaluator.empty;
    return this.evaluator.alone(this.packageValue(found.specifier ?? specifier));
  }

  global(name: string): PointsToSet<Value> {
    return memo(this.globals, name, () =>
      this.sets.lazy(this.sets.common, (set) => {
        const builtIn = stepInto(this.packageValue("globalThis"), name);
        if (builtIn) this.sets.add(set, builtIn);
      }),
    );
  }

  /** A name that is not declared in a file that has auto-imports. */
  autoImport(auto: AutoImports, name: string): PointsToSet<Value> {
    const { sets } = this;
    const valuesOf = (expr: Expr): PointsToSet<Value>[] => {
      if (expr.kind === "either") return expr.options.flatMap(valuesOf);
      if (expr.kind !== "member" || expr.object.kind !== "module") return [];
      return [this.evaluator.memberOf(this.exportsAt(expr.object.specifier, "namespace"), expr.name)];
    };
    return memo(this.autoImports, [name, ...auto.paths].join("\0"), () =>
      sets.lazy(sets.common, (set) => {
        const fill = (): Step =>
          sets.apart(sets.common, () => {
            const found = autoImported(auto, name, this.byPath);
            for (const source of found ? valuesOf(found) : [this.global(name)]) sets.pipe(source, set);
          });
        this.supplied.push({ paths: auto.paths, fill, step: fill() });
      }),
    );
  }

  private placeAt(path: string): Place {
    return memo(this.places, path, () => ({ module: new PointsToSet<Module>(this.sets.common) }));
  }

  private exportsAt(path: string, as: Loading): PointsToSet<Value> {
    const { sets } = this;
    const place = this.placeAt(path);
    return (place[as] ??= sets.lazy(sets.common, (set) =>
      sets.eachRecord(place.module, (module) => this.fillExports(module, as, set)),
    ));
  }

  private fillExports(module: Module, as: Loading, into: PointsToSet<Value>): void {
    const { sets, heap } = this;
    const { file, ir } = module;
    if (file.skipped) return sets.add(into, { kind: "skipped", file });
    const own: Expr[] = [{ kind: "allocation", id: 0 }, ...ir.moduleValues];
    if (as === "require" || (ir.format === "esm" && own.length === 1))
      return own.forEach((expr) => sets.pipe(this.evaluator.setOf(module, expr), into));
    // A CommonJS module's namespace has its members, and has the module itself as its default.
    const namespace = heap.madeAt(module, 0, { kind: "exports", parents: own });
    heap.write(namespace, "default", { module, value: { kind: "either", options: own } });
    sets.add(into, namespace);
  }

  /** The modules that a computed import such as `./commands/*.js` may load. */
  private importedByPattern({ file }: Module, pattern: string, as: Loading): PointsToSet<Value> {
    const { sets } = this;
    const [head = "", ...rest] = pattern.replace(/\.[cm]?[jt]s$/, "").split("*");
    const prefix = join(dirname(file.path), head);
    const tail = rest.at(-1) ?? "";
    const importer = file.path;
    const matches = (path: string): boolean => {
      if (!path.startsWith(prefix) || path === importer) return false;
      const stem = path
        .slice(prefix.length)
        .replaceAll(sep, "/")
        .replace(/\.\w+$/, "");
      return [stem, stem.replace(/\/index$/, "")].some(
        (name) => name.endsWith(tail) && !name.slice(0, name.length - tail.length).includes("/"),
      );
    };
    return memo(this.patterns, [importer, pattern, as].join("\0"), () =>
      sets.lazy(sets.common, (set) =>
        sets.eachRecord(this.programFiles, ({ file: { path } }) => {
          if (matches(path)) sets.pipe(this.exportsAt(path, as), set);
        }),
      ),
    );
  }

  private packageValue(specifier: string): ApiValue {
    const { module, name } = apiOfSpecifier(specifier);
    const root = memo(this.packages, module, () => apiValue({ module, name: "" }));
    return (name !== "" && stepInto(root, name)) || root;
  }
}

function pathOf(module: Module, specifier: string): string | undefined {
  const target = module.file.imports.get(specifier);
  return target?.kind === "file" ? target.path : undefined;
}
