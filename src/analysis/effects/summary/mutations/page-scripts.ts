import { isBuiltin } from "node:module";
import type { Graph } from "../../../callgraph/graph.js";
import { importedModules, importersOf } from "../../../callgraph/importers.js";
import { functionAt, type Module, regionsAround } from "../../../callgraph/model.js";
import { COPIES } from "../../../ir/module-ir.js";

/** The modules that only a web page runs. They share no memory with the server, whatever their members are called. */
export class PageScripts {
  private readonly known = new Map<Module, boolean>();

  constructor(private readonly graph: Graph) {}

  /** Whether no module that imports join it to imports a part of Node, and all that load it need a page to load. */
  has(module: Module): boolean {
    if (this.known.has(module)) return this.known.get(module)!;
    const { graph } = this;
    const joined = new Set([module]);
    let isOfNode = false;
    for (const member of joined) {
      isOfNode = this.known.has(member) || member.ir.specifiers.some(isBuiltin);
      if (isOfNode) break;
      for (const next of [...importedModules(graph, member), ...importersOf(graph, member)]) joined.add(next);
    }
    const found = isOfNode || graph.index(imitationsIn).has("") ? new Set<Module>() : this.among([...joined]);
    for (const member of joined) this.known.set(member, found.has(member));
    return found.has(module);
  }

  /** Those that cannot load without a page, and those that only they load. */
  private among(modules: readonly Module[]): Set<Module> {
    const below = (from: Iterable<Module>): Set<Module> => reach(from, (each) => importedModules(this.graph, each));
    const pages = reach(modules.filter(needsPage), (each) => importersOf(this.graph, each));
    const loaded = below(pages);
    const others = below(modules.filter((module) => !loaded.has(module)));
    return new Set([...loaded].filter((module) => pages.has(module) || !others.has(module)));
  }
}

function reach(from: Iterable<Module>, next: (module: Module) => Iterable<Module>): Set<Module> {
  const found = new Set(from);
  for (const module of found) for (const other of next(module)) found.add(other);
  return found;
}

/** Whether a module uses the page as it loads, under no condition. */
function needsPage(module: Module): boolean {
  const { ir } = module;
  const uses = [...ir.reads, ...ir.stores.map(({ object, to }) => ({ object, point: to }))];
  return uses.some(
    ({ object, point }) =>
      object.kind === "global" &&
      isPage(object.name) &&
      functionAt(module, point).id === 0 &&
      regionsAround(ir, point).every(({ kind }) => kind === "function"),
  );
}

/** An entry if a module gives Node a page, as code does that renders one on the server. */
function imitationsIn({ ir, file }: Module): [string, true][] {
  const imitates =
    ir.specifiers.some((name) => /dom\b|electron/.test(name) && !/^(\.|react-|preact-)/.test(name)) ||
    ir.stores.some(
      ({ object, name }) =>
        object.kind === "global" && /^global(This)?$/.test(object.name) && (isPage(name) || name === COPIES),
    );
  return imitates && !file.isTest ? [["", true]] : [];
}

function isPage(name: string | undefined): boolean {
  return name === "window" || name === "document";
}
