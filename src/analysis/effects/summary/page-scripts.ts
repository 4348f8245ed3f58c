import { isBuiltin } from "node:module";
import type { Graph } from "../../callgraph/graph.js";
import { importedModules, importersOf } from "../../callgraph/importers.js";
import { functionAt, type Module, regionsAround } from "../../callgraph/model.js";
import { COPIES } from "../../ir/module-ir.js";

/** The modules that only a web page runs. They share no memory with the server, whatever their members are called. */
export class PageScripts {
  private readonly known = new Map<Module, boolean>();

  constructor(private readonly graph: Graph) {}

  /** Whether, of all the modules that imports join this one to, none imports a part of Node and one cannot load there. */
  has(module: Module): boolean {
    if (this.known.has(module)) return this.known.get(module)!;
    const joined = new Set([module]);
    let isOfNode = false;
    for (const member of joined) {
      isOfNode = this.known.has(member) || member.ir.specifiers.some(isBuiltin);
      if (isOfNode) break;
      for (const next of [...importedModules(this.graph, member), ...importersOf(this.graph, member)]) joined.add(next);
    }
    const answer = !isOfNode && [...joined].some(needsPage) && !this.graph.index(imitationsIn).has("");
    for (const member of joined) this.known.set(member, answer);
    return answer;
  }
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
