import { compareModules, type Module } from "../callgraph/model.js";
import { STAGES } from "../callgraph/linking/nodes.js";
import { extended, memo, NONE } from "../maps.js";
import { running, Stage } from "./stage.js";

/** Facts from all the modules, by key. After an edit, only the modules that it reached are asked again. */
export class ModuleIndex<K, V> {
  private readonly table = new Map<K, Map<Module, readonly V[]>>();
  /** Empty unless modules can leave. */
  private readonly keysOf = new Map<Module, K[]>();
  private readonly stage: Stage<Module>;
  /** Once there has been a search: every key, in the order in which they came. None leaves the table from then on. */
  private history: K[] | undefined;
  private readonly searches = new WeakMap<(key: K) => boolean, { tested: number; readonly passed: K[] }>();

  constructor(
    private readonly entriesOf: (module: Module) => Iterable<readonly [K, V]>,
    private readonly isEditable: boolean,
    modules: readonly Module[],
  ) {
    this.stage = new Stage(STAGES.done, isEditable, (module) => this.add(module));
    this.update([], modules);
  }

  has(key: K): boolean {
    this.stage.runPending();
    return (this.table.get(key)?.size ?? 0) > 0;
  }

  /** Whether a module that passes `test` has an entry under `key`. */
  hasFrom(key: K, test: (module: Module) => boolean): boolean {
    this.stage.runPending();
    for (const module of this.table.get(key)?.keys() ?? NONE) if (test(module)) return true;
    return false;
  }

  /** In the order of the files. */
  get(key: K): V[] {
    this.stage.runPending();
    return [...(this.table.get(key) ?? NONE)].sort(([a], [b]) => compareModules(a, b)).flatMap(([, values]) => values);
  }

  /** The values of the keys that pass `test`, in no order. A test that is used again is asked of new keys only. */
  search(test: (key: K) => boolean): V[] {
    this.stage.runPending();
    const search = memo(this.searches, test, () => ({ tested: 0, passed: [] }));
    const history = (this.history ??= [...this.table.keys()]);
    for (; search.tested < history.length; search.tested++) {
      if (test(history[search.tested]!)) search.passed.push(history[search.tested]!);
    }
    return search.passed.flatMap((key) => [...this.table.get(key)!.values()].flat());
  }

  update(removed: readonly Module[], touched: Iterable<Module>): void {
    for (const module of touched) this.stage.pending.add(module);
    for (const module of removed) {
      this.stage.forget(module);
      this.remove(module);
    }
  }

  private add(module: Module): void {
    this.remove(module);
    const keys: K[] = [];
    for (const [key, value] of this.ask(module)) {
      const byModule = memo(this.table, key, () => (this.history?.push(key), new Map<Module, readonly V[]>()));
      const values = byModule.get(module);
      if (!values) keys.push(key);
      byModule.set(module, extended(values ?? NONE, value));
    }
    if (this.isEditable && keys.length > 0) this.keysOf.set(module, keys);
  }

  /** What `derived` has kept for others would hide from this job what it rests on. */
  private ask(module: Module): (readonly [K, V])[] {
    const outer = running.derived;
    running.derived = this.isEditable ? new Map() : module.derived;
    try {
      return [...this.entriesOf(module)];
    } finally {
      running.derived = outer;
    }
  }

  private remove(module: Module): void {
    for (const key of this.keysOf.get(module) ?? NONE) {
      const byModule = this.table.get(key)!;
      byModule.delete(module);
      if (byModule.size === 0 && !this.history) this.table.delete(key);
    }
    this.keysOf.delete(module);
  }
}
