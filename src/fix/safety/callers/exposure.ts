import { basename, dirname } from "node:path";
import { methodEffectOf } from "../../../catalog/call-effects.js";
import { isImported } from "../../../analysis/callgraph/importers.js";
import { type Fn, methodName, type Module, ownExports, type Spot, spotOf } from "../../../analysis/callgraph/model.js";
import { libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import { type Expr, memberOf } from "../../../analysis/ir/module-ir.js";
import { append, memo } from "../../../analysis/maps.js";
import type { PointsTo } from "../../../analysis/points-to/points-to.js";
import { functionOf, type Value } from "../../../analysis/points-to/values.js";
import type { Workspace } from "../../workspace.js";

/** How many members and results below a module's exports, or below an argument, its receiver is taken to look. */
const DEEPEST_EXPORT = 3;
const DEEPEST_ARGUMENT = 1;

const COMPUTED_LOAD = /(?<![.\w])(require|import)\((?!\s*(["'][^"']*["']\s*)?[),])/;
const SIBLING_LOAD = /(require|import)\((`\.\/\$|["']\.\/["']|[\w.]+\(__dirname, *\w)/;

/** Which functions code outside the project can get hold of, and so may call without awaiting. */
export class Exposure {
  private readonly exported = new Map<Module, ReadonlySet<Fn>>();
  private readonly handed = new Map<Module, ReadonlyMap<Fn, readonly Spot[]>>();
  private loaders: readonly (readonly [Module, string])[] | undefined;
  private entries: readonly Module[] | undefined;

  constructor(private readonly workspace: Workspace) {}

  /** Whether a function can be reached from the exports of a package's entry, or of a module that nothing imports. */
  isPublic(fn: Fn): boolean {
    const { graph } = this.workspace.analysis;
    this.entries ??= graph.modules.filter(
      (module) => !module.file.isTest && (module.file.isEntry || !isImported(graph, module)),
    );
    return this.entries.some((module) =>
      memo(this.exported, module, () => functionsBelow(graph.pointsTo, module, ownExports(module), DEEPEST_EXPORT)).has(
        fn,
      ),
    );
  }

  /** A module that loads others by a computed name, and names a module's folder or lies in it. This reads every file. */
  loaderOf({ file }: Module): Module | undefined {
    const { analysis, view } = this.workspace;
    this.loaders ??= analysis.graph.modules.flatMap((module): [Module, string][] => {
      const text = module.file.isTest ? "" : view.textOf(module.file.path);
      if (!COMPUTED_LOAD.test(text)) return [];
      return [[module, module.ir.specifiers.reduce((rest, specifier) => rest.replaceAll(specifier, ""), text)]];
    });
    const folder = dirname(file.path);
    return this.loaders.find(
      ([loader, text]) =>
        text.split(/["'`/]/).includes(basename(folder)) ||
        (dirname(loader.file.path) === folder && SIBLING_LOAD.test(text)),
    )?.[0];
  }

  /** Where an object that has the method is given to code that cannot be seen, in its own module or in a caller's. */
  handOverOf(fn: Fn): Spot | undefined {
    const modules = new Set([fn.module, ...fn.incoming.map(({ call }) => call.fn.module)]);
    return [...modules].flatMap((module) => memo(this.handed, module, () => this.handedIn(module)).get(fn) ?? [])[0];
  }

  private handedIn(module: Module): Map<Fn, Spot[]> {
    const { pointsTo } = this.workspace.analysis.graph;
    const found = new Map<Fn, Spot[]>();
    if (module.file.isTest) return found;
    for (const call of module.calls) {
      const name = methodName(call);
      if (call.targets.length > 0 || libraryEffectOf(call) || methodEffectOf(name) || /^(call|apply)$/.test(name ?? ""))
        continue;
      // A function that is itself the argument is a callback, which is judged as such.
      const holders = call.site.args.filter((arg) => pointsTo.functionsOf(module, arg).length === 0);
      for (const holder of holders)
        for (const fn of functionsBelow(pointsTo, module, holder, DEEPEST_ARGUMENT))
          if (!call.edges.some(({ to }) => to === fn)) append(found, fn, spotOf(call));
    }
    for (const { object, value, to } of module.ir.stores)
      for (const fn of object.kind === "global" ? functionsBelow(pointsTo, module, value, DEEPEST_ARGUMENT) : [])
        append(found, fn, { module, point: to });
    return found;
  }
}

/** The functions that a value is or holds, with the methods of the objects on the way. */
function functionsBelow(pointsTo: PointsTo, module: Module, top: Expr, deepest: number): Set<Fn> {
  const values = new Set<Value>();
  let faces = [top];
  for (let depth = 0; depth <= deepest; depth++) {
    faces = faces.flatMap((object): Expr[] => {
      const found = pointsTo.valuesOf(module, object);
      const isNew = found.some((value) => value.kind !== "api" && !values.has(value));
      for (const value of found) values.add(value);
      return isNew ? [{ kind: "item", object }, memberOf(object, "prototype"), memberOf(object, "()")] : [];
    });
  }
  const functions = new Set<Fn>();
  for (const value of values) {
    const fn = functionOf(value);
    if (fn) functions.add(fn);
    if (value.kind !== "object") continue;
    // The members of a class are not among its items.
    const { properties = [], parents = [] } = value.allocation ?? {};
    for (const [, held] of properties) if (held.kind === "function") functions.add(value.module.functions[held.id]!);
    for (const parent of parents)
      for (const inherited of pointsTo.valuesOf(value.module, parent)) values.add(inherited);
  }
  return functions;
}
