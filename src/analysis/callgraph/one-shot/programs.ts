import { TOOL_CONFIGURATION } from "../../../catalog/programs.js";
import type { Expr } from "../../ir/module-ir.js";
import { definitionOf, spell } from "../../ir/queries.js";
import { memo } from "../../maps.js";
import type { Graph } from "../graph.js";
import { importersOf, importedModules } from "../importers.js";
import { type Fn, type Module, ownExports, regionsAround } from "../model.js";
import { Opening, openingAt } from "./openings.js";

/** Which files are run as programs, and which are loaded by nothing else. */
export class Programs {
  private readonly importers = new Map<Module, Module[]>();
  private readonly loaders = new Map<Module, readonly Module[]>();
  private readonly scriptOnly = new Map<Module, boolean>();
  private readonly serving = new Map<Module, boolean>();
  private readonly exported = new Map<Module, ReadonlySet<Fn>>();

  constructor(private readonly graph: Graph) {}

  /** Whether there is evidence that the file is run as a command or a script. */
  isProgram(module: Module): boolean {
    const { file, ir, functions } = module;
    if (ir.functions[0]!.directive === "shebang" || file.role.isCommand) return true;
    if (TOOL_CONFIGURATION.test(file.name)) return true;
    if (!file.role.hasOtherEntry) return false;
    if (functions[0]!.regions.some(({ test }) => test && testsMain(module, test))) return true;
    return functions[0]!.calls.length > 0 && !exportsAnything(module) && this.importersOf(module).length === 0;
  }

  /** Whether a point of the top level runs only when the file is the program, and not when it is imported. */
  isUnderMainTest(module: Module, point: number): boolean {
    return regionsAround(module.ir, point).some(({ test }) => test && testsMain(module, test));
  }

  /** Whether only programs that never serve load the file, so that whatever calls its functions is part of one. */
  isScriptOnly(module: Module): boolean {
    return memo(this.scriptOnly, module, () => {
      const loaders = this.loadersOf(module);
      // A file that only exports functions is there for callers that are not in view, whatever its first line.
      const isScript = (top: Module): boolean =>
        this.isProgram(top) &&
        (!exportsAnything(top) || runsItself(top) || TOOL_CONFIGURATION.test(top.file.name)) &&
        !this.mayServe(top);
      const tops = loaders.filter((one) => this.importersOf(one).length === 0);
      return tops.length > 0 && !loaders.some(isLibrary) && tops.every(isScript);
    });
  }

  /** Whether other packages can call `fn`: it is an export of a library, or a method in a file that one loads. */
  isPublic(fn: Fn): boolean {
    return this.loadersOf(fn.module).some(
      (loader) => isLibrary(loader) && (fn.ir.home !== undefined || this.exportsOf(loader).has(fn)),
    );
  }

  importersOf(module: Module): readonly Module[] {
    return memo(this.importers, module, () => importersOf(this.graph, module));
  }

  importedModules(module: Module): Module[] {
    return importedModules(this.graph, module);
  }

  /** A file and all that import it, however indirectly. */
  private loadersOf(module: Module): readonly Module[] {
    return memo(this.loaders, module, () => closureOf(module, (one) => this.importersOf(one)));
  }

  private mayServe(program: Module): boolean {
    return memo(this.serving, program, () =>
      closureOf(program, (one) => this.importedModules(one)).some(({ calls }) =>
        calls.some((call) => openingAt(call) >= Opening.route),
      ),
    );
  }

  private exportsOf(library: Module): ReadonlySet<Fn> {
    return memo(this.exported, library, () => {
      const object = ownExports(library);
      const item: Expr = { kind: "item", object };
      const values: Expr[] = [object, item, { kind: "item", object: item }];
      return new Set(values.flatMap((expr) => this.graph.pointsTo.functionsOf(library, expr)));
    });
  }
}

function closureOf(start: Module, next: (module: Module) => readonly Module[]): Module[] {
  const found = new Set([start]);
  for (const module of found) for (const other of next(module)) found.add(other);
  return [...found];
}

function runsItself({ functions: [top] }: Module): boolean {
  return top!.calls.some(({ edges }) => edges.length > 0);
}

function isLibrary(module: Module): boolean {
  return module.file.role.isLibrary && exportsAnything(module);
}

function exportsAnything({ ir }: Module): boolean {
  const { properties, parents } = ir.allocations[0]!;
  return (
    properties.length + parents.length + ir.moduleValues.length > 0 ||
    ir.stores.some(({ object, name }) => object.kind === "allocation" && object.id === 0 && name !== "__esModule")
  );
}

/** `require.main === module`, `import.meta.main`, or a comparison with `process.argv[1]`. */
function testsMain(module: Module, test: Expr, depth = 0): boolean {
  const { ir } = module;
  const value = (test.kind === "variable" && ir.variables[test.id]!.test) || definitionOf(ir, test);
  if (/^(?:require\.main|import\.meta\.main|process\.argv\[1\])/.test(spell(ir, value))) return true;
  const parts =
    value.kind === "operation" && !value.operator.startsWith("!")
      ? value.operands
      : value.kind === "concat"
        ? value.parts
        : value.kind === "result"
          ? ir.sites[value.site]!.args
          : value.kind === "member"
            ? [value.object]
            : [];
  return depth < 5 && parts.some((part) => testsMain(module, part, depth + 1));
}
