import { importedBy } from "../project/snapshot.js";
import type { Graph } from "./graph.js";
import type { Module } from "./model.js";

/** The modules, other than tests, that import `module`. */
export function importersOf(graph: Graph, module: Module): Module[] {
  return graph.index(importedPaths).get(module.file.path);
}

/** The modules that `module` imports. */
export function importedModules(graph: Graph, { file }: Module): Module[] {
  return [...importedBy(file)].flatMap((path) => graph.moduleAt(path) ?? []);
}

export function isImported(graph: Graph, module: Module): boolean {
  return graph.index(importedPaths).has(module.file.path);
}

function importedPaths(module: Module): [string, Module][] {
  if (module.file.isTest) return [];
  return [...new Set(importedBy(module.file))].map((path) => [path, module]);
}
