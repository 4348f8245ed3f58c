import { dirname, join } from "node:path";
import { apiKey, type ApiName } from "../../../catalog/api-name.js";
import { WORKER_STARTERS } from "../../../catalog/worker-starters.js";
import { type Expr, stringOf } from "../../ir/module-ir.js";
import { definitionOf, propertyOf } from "../../ir/queries.js";
import type { Graph } from "../graph.js";
import { importersOf } from "../importers.js";
import { type Call, type Module, regionsAround } from "../model.js";

/** Which code runs off the main thread. */
export class WorkerThreads {
  private readonly known = new Map<Module, boolean>();
  private started: ReadonlySet<string> | undefined;

  constructor(private readonly graph: Graph) {}

  /** Whether the call stands where the code has found that it is in a worker. */
  runsCall({ fn, site }: Call): boolean {
    const { module } = fn;
    if (!importsThreads(module)) return false;
    if (site.callee.kind === "member" && this.usesWorkerApi(module, site.callee.object, "parentPort")) return true;
    return regionsAround(module.ir, site.to).some(({ facts }) =>
      facts.some(({ subject, truthy }) => this.usesWorkerApi(module, subject, truthy ? "parentPort" : "isMainThread")),
    );
  }

  /** Whether the file is only ever loaded in a worker: it is a worker's script, or only such files import it. */
  loadsOnly(start: Module): boolean {
    const { known } = this;
    const path = new Set<Module>();
    const stack = [start];
    for (let module = stack.at(-1); module && !known.has(start); module = stack.at(-1)) {
      const importers = importersOf(this.graph, module);
      const next = importers.find((importer) => known.get(importer) !== true);
      path.add(module);
      if (importers.length === 0 ? this.isScript(module) : !module.file.isEntry && !next) {
        known.set(module, true);
        path.delete(stack.pop()!);
      } else if (next && !module.file.isEntry && !known.has(next) && !path.has(next)) stack.push(next);
      else for (const imported of path) known.set(imported, false);
    }
    return known.get(start)!;
  }

  private isScript(module: Module): boolean {
    const { graph } = this;
    this.started ??= new Set(
      graph.apiCalls(startsWorker).flatMap(({ fn: { module: starter }, site: { args } }) => {
        const name = fileNameIn(starter, propertyOf(starter.ir, args[0], "filename") ?? args[0]);
        return name === undefined ? [] : [join(dirname(starter.file.path), name), join(graph.root, name)].map(stemOf);
      }),
    );
    const isWorker =
      this.started.has(stemOf(module.file.path)) ||
      (importsThreads(module) && module.calls.some((call) => this.runsCall(call)));
    return isWorker && !module.calls.some(({ apis }) => apis.some(({ callee }) => startsWorker(callee)));
  }

  private usesWorkerApi(module: Module, expr: Expr, name: string): boolean {
    const value = definitionOf(module.ir, expr);
    if (value.kind !== "member" || value.name !== name) return false;
    return this.graph.pointsTo
      .valuesOf(module, value)
      .some((v) => v.kind === "api" && v.api.module === "worker_threads");
  }
}

function importsThreads({ ir }: Module): boolean {
  return ir.specifiers.some((specifier) => specifier.endsWith("worker_threads"));
}

function startsWorker(api: ApiName): boolean {
  return WORKER_STARTERS.has(apiKey(api));
}

function stemOf(path: string): string {
  return path.replace(/\.[cm]?[jt]s$/, "");
}

/** The script's name in `new URL("./x.js", …)`, `join(__dirname, "x.js")`, `` `${__dirname}/x.js` `` and the like. */
function fileNameIn(module: Module, expr: Expr | undefined, depth = 0): string | undefined {
  const value = expr && definitionOf(module.ir, expr);
  if (!value || depth > 4) return undefined;
  if (value.kind === "member") return fileNameIn(module, value.object, depth + 1);
  const parts =
    value.kind === "result" ? module.ir.sites[value.site]!.args : value.kind === "concat" ? value.parts : [];
  const names = parts.flatMap((part) => fileNameIn(module, part, depth + 1) ?? []);
  return stringOf(value) ?? (names.length > 0 ? names.join(value.kind === "concat" ? "" : "/") : undefined);
}
