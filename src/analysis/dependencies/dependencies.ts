import { isBuiltin } from "node:module";
import { apiKey, type ApiName, byApi } from "../../catalog/api-name.js";
import { blockingCalls } from "../../catalog/blocking-calls.js";
import type { Graph } from "../callgraph/graph.js";
import { type Call, type Module, spotOf, type Target } from "../callgraph/model.js";
import type { BlockingSource, PackageSources } from "../effects/blocking-sources.js";
import type { Expr } from "../ir/module-ir.js";
import { definitionOf } from "../ir/queries.js";
import { memo } from "../maps.js";
import type { Installed } from "../project/resolution/installed.js";
import { describeArgument } from "./arguments.js";
import { PackageCache } from "./package-cache.js";
import type { WrittenCall } from "./package-effects.js";

const CATALOGUED = byApi(blockingCalls);
/** An object that the project makes in more ways than this is judged by the first few. */
const MOST_MAKERS = 4;
const packages = new PackageCache();

/** Finds the calls of a project that block inside an installed package, where the catalogue has no row for them. */
export class Dependencies implements PackageSources {
  private readonly importers = new Map<string, readonly Module[]>();
  private readonly makers = new Map<string, readonly Call[]>();

  constructor(private readonly graph: Graph) {}

  /** Nothing if the call does not block, and also if that cannot be told. */
  sourceAt(call: Call): BlockingSource | undefined {
    if (call.apis.some(({ callee }) => CATALOGUED.has(apiKey(callee)))) return undefined;
    for (const api of call.apis) {
      const { module, name } = api.callee;
      const installed = this.installed(module, call.fn.module);
      if (!installed || !packages.mayBlock(installed, name)) continue;
      const effects = this.waysTo(call, api).map((calls) => packages.effectOf(installed, name, calls));
      const [effect] = effects;
      if (!effect || effects.includes(undefined)) continue;
      if (effect.cost === "probe" && call.site.use === "awaited") continue;
      const chain = `${installed.name}: ${effect.chain.join(" → ")}`;
      const minor = effect.isBrief ? "brief" : undefined;
      const store = effect.cost === "io" && !minor && name.includes("().") ? module : undefined;
      return { kind: "package", fn: call.fn, spot: spotOf(call), call, name: chain, cost: effect.cost, minor, store };
    }
    return undefined;
  }

  /** The copy of a package that a module uses. If it does not import one, that of the nearest module that does. */
  private installed(specifier: string, user: Module): Installed | undefined {
    if (specifier === "globalThis" || isBuiltin(specifier)) return undefined;
    if (user.file.imports.has(specifier)) return installedFor(user, specifier);
    const importers = this.importersOf(specifier);
    const nearness = ({ file }: Module): number => sharedLength(file.path, user.file.path);
    const [first] = importers;
    return (
      first &&
      installedFor(
        importers.reduce((a, b) => (nearness(b) > nearness(a) ? b : a), first),
        specifier,
      )
    );
  }

  private importersOf(specifier: string): readonly Module[] {
    return memo(this.importers, specifier, () => this.graph.index(installedImports).get(specifier));
  }

  /** The calls that lead to an API, as in `new Store(options).get(key)`: one list for each way that the project writes them. */
  private waysTo(call: Call, { callee, args }: Target<ApiName>): WrittenCall[][] {
    const own = this.written(call, args);
    const end = callee.name.lastIndexOf("()");
    if (end < 0) return [[own]];
    const maker: ApiName = { module: callee.module, name: callee.name.slice(0, end) };
    const isMaker = (api: ApiName): boolean => api.module === maker.module && api.name === maker.name;
    const makes = ({ apis }: Call): boolean => apis.some((api) => isMaker(api.callee));
    const local = madeBy(call);
    const makers =
      local && makes(local)
        ? [local]
        : memo(this.makers, apiKey(maker), () =>
            this.importersOf(maker.module).flatMap(({ file, calls }) => (file.isTest ? [] : calls.filter(makes))),
          );
    const ways = makers.slice(0, MOST_MAKERS).flatMap((other) =>
      this.waysTo(
        other,
        other.apis.find((api) => isMaker(api.callee))!,
      ),
    );
    // The object is known only by its type, or is made away from any import of the package.
    if (ways.length === 0) ways.push(maker.name.split("()").map(() => ({ args: ["given"], isNew: false })));
    return ways.slice(0, MOST_MAKERS).map((way) => [...way, own]);
  }

  private written({ fn, site }: Call, args: readonly Expr[]): WrittenCall {
    return { args: args.map((arg) => describeArgument(this.graph, fn.module, arg)), isNew: site.kind !== "call" };
  }
}

function installedImports(module: Module): [string, Module][] {
  return [...module.file.imports.keys()].flatMap((specifier) =>
    installedFor(module, specifier) ? [[specifier, module]] : [],
  );
}

function installedFor({ file }: Module, specifier: string): Installed | undefined {
  const target = file.imports.get(specifier);
  return target?.kind === "package" ? target.installed : undefined;
}

/** The call that gave the function or the object that `call` uses, if the module's own text shows it. */
function madeBy({ fn: { module }, site }: Call): Call | undefined {
  let value = definitionOf(module.ir, site.callee);
  for (let steps = 0; value.kind === "member" && steps < 4; steps++) value = definitionOf(module.ir, value.object);
  return value.kind === "result" ? module.calls[value.site] : undefined;
}

function sharedLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}
