import { resolve } from "node:path";
import { apiKey, type ApiName, apiOfSpecifier } from "../../catalog/api-name.js";
import { KeptAnswers } from "../incremental/kept-answers.js";
import { ModuleIndex } from "../incremental/module-index.js";
import { running } from "../incremental/stage.js";
import { wakeWatchers } from "../incremental/watchers.js";
import { type Expr, memberOf } from "../ir/module-ir.js";
import { append, compareText, countLeading, memo } from "../maps.js";
import { PointsTo } from "../points-to/points-to.js";
import type { ProjectFile, Snapshot } from "../project/snapshot.js";
import { Linker } from "./linking/linker.js";
import { type Call, compareCalls, compareModules, type Fn, type Module, ownExports } from "./model.js";
import { isAccessorCall, listAccessorCalls, newModule } from "./linking/modules.js";
import type { CallNode } from "./linking/nodes.js";

/**
 * What one module adds to an index. It may follow targets, edges and imports and ask `pointsTo`, all of which is
 * watched. It may not read another index, or keep anything from one module to the next.
 */
export type Indexer<K, V> = (module: Module, pointsTo: PointsTo, graph: Graph) => Iterable<readonly [K, V]>;

/** Who calls whom in a project, and which functions are continuations and handlers. */
export class Graph {
  readonly root: string;
  readonly pointsTo: PointsTo;
  private sorted: Module[] = [];
  private readonly linker: Linker;
  private readonly derived: Module["derived"] = new Map();
  private readonly indexes = new Map<unknown, ModuleIndex<unknown, unknown>>();
  private readonly keptAnswers = new Map<unknown, KeptAnswers<unknown, unknown>>();
  private readonly counts = { modules: 0, functions: 0, expressions: 0 };
  private readonly numbers = new WeakMap<Expr, number>();
  private isRegistrar: (call: Call) => boolean = () => false;
  private registering: readonly Fn[] = [];

  /**
   * `registrars` are the user's additions to the calls that register handlers, and `helpers` their name for this
   * package. A graph that `isEditable` takes more memory, and can `replace` files.
   */
  constructor(
    snapshot: Snapshot,
    private readonly registrars: readonly ApiName[] = [],
    helpers?: string,
    isEditable = false,
  ) {
    this.root = snapshot.root;
    this.pointsTo = new PointsTo(isEditable, helpers);
    this.linker = new Linker(this.pointsTo, (call) => this.isRegistrar(call));
    this.change(
      [],
      snapshot.files.toSorted((a, b) => compareText(a.path, b.path)),
    );
    this.pointsTo.compact();
  }

  /** In the order of their paths. */
  get modules(): readonly Module[] {
    return this.sorted;
  }

  get functions(): Fn[] {
    return this.sorted.flatMap(({ functions }) => functions);
  }

  get calls(): Call[] {
    return this.sorted.flatMap(({ calls }) => calls);
  }

  /**
   * Takes files out and puts files in, at a cost that depends on what they reach. The graph is then as if it had been
   * built so. After `false` it is unfit for use, and a new one must be built.
   */
  replace(removed: readonly ProjectFile[], added: readonly ProjectFile[]): boolean {
    const { pointsTo } = this;
    const modules = removed.map(({ path }) => this.moduleAt(path)!);
    if (!pointsTo.canReplace(modules, added)) return false;
    // Which values a spent budget lets through depends on the order of work.
    const { overruns } = pointsTo.sets;
    this.change(modules, added);
    return pointsTo.sets.overruns === overruns;
  }

  /** The index that `indexer` makes of all the modules. It is kept from edit to edit, so pass the same function. */
  index<K, V>(indexer: Indexer<K, V>): ModuleIndex<K, V> {
    const { pointsTo } = this;
    const made = (): ModuleIndex<unknown, unknown> =>
      new ModuleIndex<unknown, unknown>((module) => indexer(module, pointsTo, this), pointsTo.isEditable, this.sorted);
    return memo(this.indexes, indexer, made) as ModuleIndex<K, V>;
  }

  /** What `make` makes of the graph as it stands. A job of an index gets its own, so that all it reads is watched. */
  one<T>(make: (graph: Graph) => T): T {
    const table = memo(running.derived ?? this.derived, make, () => new Map<unknown, unknown>());
    return memo(table, this, () => make(this)) as T;
  }

  /** The table of answers that `owner` keeps from edit to edit. They may read what an `Indexer` may. */
  kept<K, V>(owner: unknown): KeptAnswers<K, V> {
    return memo(this.keptAnswers, owner, () => new KeptAnswers(this.pointsTo.isEditable)) as KeptAnswers<K, V>;
  }

  /** The calls of the library functions that pass `test`, in file order. */
  apiCalls(test: (api: ApiName) => boolean): Call[] {
    return [...new Set(this.index(callsByApi).search(test))].sort(compareCalls);
  }

  /** A number that tells an expression from all others, through every edit. */
  numberOf(expr: Expr): number {
    return memo(this.numbers, expr, () => this.counts.expressions++);
  }

  moduleAt(path: string): Module | undefined {
    return this.pointsTo.outside.byPath.get(path);
  }

  /**
   * A test for calls of the functions that a user lists by module and name. A module that starts with `.` is a file
   * of the project, relative to its root and with or without its extension.
   */
  matcher(entries: readonly ApiName[]): (call: Call) => boolean {
    if (entries.length === 0) return () => false;
    const functions = new Set(entries.flatMap((entry) => this.functionsNamed(entry)));
    const keys = new Set(
      entries.map(({ module, name }) => {
        const base = apiOfSpecifier(module);
        return apiKey({
          module: base.module,
          name: [base.name, name === "default" ? "" : name].filter(Boolean).join("."),
        });
      }),
    );
    return ({ targets, apis }) =>
      targets.some(({ callee }) => functions.has(callee)) || apis.some(({ callee }) => keys.has(apiKey(callee)));
  }

  /** The project functions that an entry of a user's list names. */
  functionsNamed({ module: specifier, name }: ApiName): Fn[] {
    const stem = (path: string): string => path.replace(/(?:[\\/]index)?\.[cm]?[jt]sx?$/, "");
    const wanted = stem(resolve(this.root, specifier));
    const steps = name
      .replace(/^default\b/, "")
      .replaceAll("()", ".()")
      .split(".")
      .filter(Boolean);
    return this.modules.flatMap((module) => {
      const named = specifier.startsWith(".") ? undefined : this.pointsTo.moduleOf(module, specifier);
      const target = named ?? (stem(module.file.path) === wanted ? module : undefined);
      if (!target) return [];
      const value = steps.reduce<Expr>(
        (object, step) =>
          step === "()"
            ? { kind: "either", options: [memberOf(object, "()"), memberOf(object, "prototype")] }
            : memberOf(object, step),
        { kind: "either", options: [ownExports(target), memberOf(ownExports(target), "default")] },
      );
      return this.pointsTo.functionsOf(target, value);
    });
  }

  private change(removed: readonly Module[], files: readonly ProjectFile[]): void {
    const { linker, counts } = this;
    this.derived.clear();
    for (const module of removed) linker.remove(module);
    const added = files.map((file) => {
      const index = this.moduleAt(file.path)?.index ?? counts.modules++;
      const module = newModule(file, index, counts.functions, this.derived);
      counts.functions += module.functions.length;
      return module;
    });
    this.list(removed, added);

    const resolved = this.pointsTo.replace(removed, added).filter(({ fn: { module } }) => this.holds(module));
    const accessors = new Map<Module, CallNode[]>();
    for (const call of resolved) if (isAccessorCall(call.site)) append(accessors, call.fn.module, call);
    for (const [module, calls] of accessors) listAccessorCalls(module, calls);
    const isNew = new Set(added);
    const changed = [...resolved, ...this.findRegistrars()].filter(({ fn }) => !isNew.has(fn.module));
    linker.settle(added, changed);
    for (const call of changed) if (isAccessorCall(call.site) && call.targets.length === 0) linker.unlink(call);

    const touched = [...added, ...linker.touched].filter((module) => this.holds(module));
    linker.touched.clear();
    for (const module of [...removed, ...accessors.keys()]) wakeWatchers(module);
    while ([...this.keptAnswers.values()].some((answers) => answers.sweep()));
    for (const index of this.indexes.values()) index.update(removed, touched);
    this.derived.clear();
  }

  private holds(module: Module): boolean {
    return this.moduleAt(module.file.path) === module;
  }

  private list(removed: readonly Module[], added: readonly Module[]): void {
    const [[old], [next]] = [removed, added];
    if (removed.length === 1 && added.length === 1 && old!.file.path === next!.file.path) {
      this.sorted[countLeading(this.sorted, (module) => compareModules(module, old!) < 0)] = next!;
      return;
    }
    const gone = new Set(removed);
    this.sorted = [...this.sorted.filter((module) => !gone.has(module)), ...added].sort(compareModules);
  }

  /** Looks up the user's registrars, and gives the calls of the functions that have become one or ceased to be. */
  private findRegistrars(): CallNode[] {
    if (this.registrars.length === 0) return [];
    const before = this.registering;
    this.registering = this.registrars.flatMap((entry) => this.functionsNamed(entry));
    this.isRegistrar = this.matcher(this.registrars);
    return [...before, ...this.registering]
      .filter((fn) => before.includes(fn) !== this.registering.includes(fn))
      .flatMap(({ incoming }) => incoming.map(({ call }) => call as CallNode));
  }
}

function* callsByApi({ calls }: Module): Iterable<[ApiName, Call]> {
  for (const call of calls) for (const { callee } of call.apis) yield [callee, call];
}
