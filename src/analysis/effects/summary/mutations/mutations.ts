import type { Graph } from "../../../callgraph/graph.js";
import { functionAt, type Module } from "../../../callgraph/model.js";
import { memo } from "../../../maps.js";
import { EVERYTHING, ITEM, type Place, type Root, rootKey } from "../place.js";
import {
  aliasesIn,
  globalName,
  holdersOf,
  isImportedData,
  isPackage,
  libraryObjectsIn,
  type Mutation,
  namesChangedIn,
} from "./changed-names.js";
import { PageScripts } from "./page-scripts.js";

/**
 * Which memory the project changes once its modules have loaded. Members are told apart by name alone, and an object
 * that goes where its name does not follow counts as changed. That takes too much for changing, rather than too little.
 */
export class Mutations {
  private readonly answers = new Map<string, boolean>();
  private readonly pageScripts: PageScripts;

  constructor(private readonly graph: Graph) {
    this.pageScripts = new PageScripts(graph);
  }

  mayChange(place: Place): boolean {
    return memo(this.answers, place.key, () => this.decide(place));
  }

  /**
   * Whether a path into any object that a server keeps under `holder` may come to lead elsewhere: one of its members is
   * assigned, or an object on the way has its items changed.
   */
  changesBelow(holder: string, path: readonly string[]): boolean {
    const isServed = (module: Module): boolean => !this.pageScripts.has(module);
    return path.some(
      (step, index) => this.is("assigned", step, isServed) || this.is("reshaped", path[index - 1] ?? holder, isServed),
    );
  }

  private decide({ root, path }: Place): boolean {
    if (root.kind === "variable" && isReassigned(root)) return true;
    if (path.length === 0) return false;
    const isWhole = path.at(-1) === EVERYTHING || path.at(-1) === ITEM;
    const holders = holdersOf({ root, path });
    const isUsed = (holder: string): boolean => this.is("touched", holder) || this.is("lent", holder);
    // One member of a library's object may show another, as those of a URL do.
    const isOpaque = (holder: string): boolean => this.graph.index(libraryObjectsIn).has(holder);
    if (holders.some((holder) => isOpaque(holder) && isUsed(holder))) return true;
    if (root.kind === "global") {
      // A package may change what it shows whenever one of its unknown functions is called, but for its constants.
      const isConstant = !isImportedData(root) && path.some((step) => /^([A-Z]|constants$)/.test(step));
      // The runtime's own objects have methods that are not known, so only what changes in a member of one counts.
      const name = globalName(root);
      return (
        (isPackage(root) && !isConstant && isUsed(rootKey(root))) ||
        path.some((step) => this.is("assigned", `${name}.${step}`)) ||
        (path.length > 1 && this.is(isWhole ? "touched" : "reshaped", `${name}.${path[0]}`))
      );
    }
    const isLiteral =
      root.kind === "variable" &&
      root.module.ir.variables[root.id]!.assignments.some(({ value }) => value.kind === "allocation");
    return (
      path.some((step) => this.is("assigned", step)) ||
      holders.some((holder) => this.is("reshaped", holder)) ||
      (isWhole && this.is("touched", holders.at(-1)!)) ||
      // A string that is lent cannot change, and only a member of it shows that something is no string.
      holders.some(
        (holder, index) =>
          this.is("lent", holder) &&
          (path[index] !== EVERYTHING || holder.endsWith(ITEM) || (index === 0 && isLiteral)),
      )
    );
  }

  private is(mutation: Mutation, name: string, counts: (by: Module) => boolean = () => true): boolean {
    const changes = this.graph.index(namesChangedIn);
    const isMade = (to: string): boolean => changes.hasFrom(`${mutation} ${to}`, counts);
    if (isMade(name) || mutation === "assigned") return isMade(name);
    // Two names for one list are also two names for its items.
    const [list = name] = name.split(ITEM);
    const aliases = this.graph.index(aliasesIn);
    return aliases.get(name).some(isMade) || aliases.get(list).some((other) => isMade(other + name.slice(list.length)));
  }
}

/** Whether a variable gets another value while the program runs. */
export function isReassigned({ module, id }: Extract<Root, { kind: "variable" }>): boolean {
  const { assignments, owner, isMember = false } = module.ir.variables[id]!;
  return isMember || assignments.some(({ initial, to }) => !initial && (owner > 0 || functionAt(module, to).id > 0));
}
