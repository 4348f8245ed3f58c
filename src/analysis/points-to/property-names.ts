import { blockingCalls } from "../../catalog/blocking-calls.js";
import { compareModules, type Module } from "../callgraph/model.js";
import { observe, running } from "../incremental/stage.js";
import { newWatched, type Watched, wakeWatchers } from "../incremental/watchers.js";
import { COPIES, type Expr, type ModuleIR, type Store } from "../ir/module-ir.js";
import { mayHoldFunction } from "../ir/queries.js";
import { countLeading, memo } from "../maps.js";
import type { Written } from "./values.js";

/** The slot for what is stored under a computed name, or in a collection. */
export const ITEMS = "[]";

const BUILT_IN_METHODS: ReadonlySet<string> = new Set(
  [Array, String, Promise]
    .flatMap((type) => Object.getOwnPropertyNames(type.prototype))
    .filter((method) => !blockingCalls.some(({ name }) => name.endsWith(`().${method}`))),
);

export interface PlacedStore extends Written {
  readonly name: string;
  readonly store: Store;
}

/** What the project as a whole does with each name of a property. The analysis takes short cuts on the strength of it. */
export class PropertyNames {
  /** The names that have, or have had, a getter or setter anywhere, as `get x` and `set x`. */
  readonly accessors = new Set<string>();
  /** The plain names of those getters. */
  readonly getters = new Set<string>();
  /** In the order of the files. */
  readonly stores = new Map<string, PlacedStore[]>();
  /** The same, for those who have to hear of a change. */
  readonly watchedStores: Pick<ReadonlyMap<string, readonly PlacedStore[]>, "get" | "has"> = {
    get: (name) => this.look(name, this.listsWatched),
    has: (name) => this.look(name, this.namesWatched) !== undefined,
  };
  hasCopies = false;
  private readonly listsWatched = new Map<string, Watched>();
  private readonly namesWatched = new Map<string, Watched>();
  /** How often the project defines each method that built-ins have too. */
  private readonly namesakes = new Map<string, number>();

  /** Whether it is a method such as `slice`, which nothing in the project defines. */
  isBuiltIn(name: string): boolean {
    return BUILT_IN_METHODS.has(name) && !this.namesakes.get(name);
  }

  add(module: Module): PlacedStore[] {
    this.countNamesakes(module.ir, 1, this.namesakes);
    eachDefinition(module.ir, (name) => {
      if (name === COPIES) this.hasCopies = true;
      if (!isAccessor(name)) return;
      this.accessors.add(name);
      if (name.startsWith("get ")) this.getters.add(name.slice(4));
    });
    return module.ir.stores.map((store) => {
      const placed = { module, name: store.name ?? ITEMS, store, value: store.value };
      const list = memo(this.stores, placed.name, () => []);
      list.splice(endOf(list, module), 0, placed);
      wakeWatchers(this.listsWatched.get(placed.name));
      if (list.length === 1) wakeWatchers(this.namesWatched.get(placed.name));
      return placed;
    });
  }

  remove(module: Module): void {
    this.countNamesakes(module.ir, -1, this.namesakes);
    for (const { name = ITEMS } of module.ir.stores) {
      const list = this.stores.get(name)!;
      list.splice(endOf(list, module) - 1, 1);
      wakeWatchers(this.listsWatched.get(name));
      if (list.length > 0) continue;
      this.stores.delete(name);
      wakeWatchers(this.namesWatched.get(name));
    }
  }

  /** Whether the short cuts taken so far still hold after an edit. `isUsed` tells the names that other modules use. */
  survives(removed: readonly ModuleIR[], added: readonly ModuleIR[], isUsed: (name: string) => boolean): boolean {
    const changes = new Map<string, number>();
    for (const ir of removed) this.countNamesakes(ir, -1, changes);
    for (const ir of added) this.countNamesakes(ir, 1, changes);
    let holds = [...changes].every(([name, change]) => {
      const count = this.namesakes.get(name) ?? 0;
      return count > 0 === count + change > 0;
    });
    for (const ir of added) {
      eachDefinition(ir, (name) => {
        if (name === COPIES) holds &&= this.hasCopies;
        else if (isAccessor(name) && !this.accessors.has(name)) holds &&= !isUsed(name.slice(4));
      });
    }
    return holds;
  }

  private look(name: string, watched: Map<string, Watched>): readonly PlacedStore[] | undefined {
    if (running.stage?.remembers) observe(memo(watched, name, newWatched));
    return this.stores.get(name);
  }

  private countNamesakes(ir: ModuleIR, by: number, counts: Map<string, number>): void {
    eachDefinition(ir, (name, value) => {
      if (BUILT_IN_METHODS.has(name) && mayHoldFunction(value)) counts.set(name, (counts.get(name) ?? 0) + by);
    });
  }
}

export function isAccessor(name: string): boolean {
  return name.charCodeAt(3) === 32 && (name.startsWith("get") || name.startsWith("set"));
}

function eachDefinition({ stores, allocations }: ModuleIR, visit: (name: string, value: Expr) => void): void {
  for (const { name, value } of stores) if (name !== undefined) visit(name, value);
  for (const { properties } of allocations) for (const [name, value] of properties) visit(name, value);
}

/** The place in `list` after the stores of `module` and of the modules before it. */
function endOf(list: readonly PlacedStore[], module: Module): number {
  const isEarlier = (placed: PlacedStore): boolean => compareModules(placed.module, module) <= 0;
  return list.length === 0 || isEarlier(list.at(-1)!) ? list.length : countLeading(list, isEarlier);
}
