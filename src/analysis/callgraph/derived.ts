import { running } from "../incremental/stage.js";
import { memo } from "../maps.js";
import type { Call, Fn, Module } from "./model.js";

/**
 * Remembers a function of a module, function or call until the graph next changes. An edit changes these objects in
 * place, so a table keyed by them anywhere else would go stale. What also depends on a rule's options belongs in an
 * object that the `Analysis` owns.
 */
export function derived<K extends Module | Fn | Call, V>(compute: (key: K) => V): (key: K) => V {
  return (key) => {
    const table = memo(running.derived ?? moduleOf(key).derived, compute, newTable);
    const known = table.get(key);
    if (known !== undefined || table.has(key)) return known as V;
    const before = running.observations;
    const value = compute(key);
    // What a stage of linking has seen of the graph is not final.
    if (running.derived || running.observations === before) table.set(key, value);
    return value;
  };
}

/** As `derived`, for what follows from the IR of the key's own module alone. It lasts for as long as that module. */
export function fromIR<K extends Module | Fn, V>(compute: (key: K) => V): (key: K) => V {
  return (key) => {
    const table = memo((moduleOf(key).fromIR ??= new Map<unknown, Map<unknown, unknown>>()), compute, newTable);
    return memo(table, key, () => compute(key)) as V;
  };
}

function newTable(): Map<unknown, unknown> {
  return new Map();
}

function moduleOf(key: Module | Fn | Call): Module {
  return "site" in key ? key.fn.module : "module" in key ? key.module : key;
}
