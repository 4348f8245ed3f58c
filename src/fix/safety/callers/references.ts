import { basename } from "node:path";
import { PROTOCOL_METHODS } from "../../../catalog/handler-contracts.js";
import type { Call, Fn, Module } from "../../../analysis/callgraph/model.js";
import { exportsAnything, valueUsesIn } from "../../../analysis/callgraph/unseen-callers.js";
import { functionName } from "../../../analysis/checks/wording.js";
import { COPIES, memberOf } from "../../../analysis/ir/module-ir.js";
import { definitionOf, mayHoldFunction } from "../../../analysis/ir/queries.js";
import { ITEMS, type PlacedStore } from "../../../analysis/points-to/property-names.js";
import type { Workspace } from "../../workspace.js";
import { describeSpot } from "../doubts.js";
import { Exposure } from "./exposure.js";
import { computedUsesOf, isBorrowed, mayBeLost } from "./lost-uses.js";
import { type Objection, refuted, unknown } from "../obligation.js";

/** Follows a function's value to all its uses, since one that is not a call could not be given an `await`. */
export class References {
  constructor(private readonly workspace: Workspace) {}

  /** What speaks against `fn` giving a promise, once the calls in `fn.incoming` await it. */
  objectionsTo(fn: Fn, isPrivate: boolean): Objection[] {
    const { options, wording, analysis } = this.workspace;
    const { pointsTo } = analysis.graph;
    const name = `\`${functionName(fn)}\``;
    const exposure = this.workspace.one(Exposure);
    const calls = new Set(fn.incoming.map(({ call }) => call));
    const objections: Objection[] = [];
    const uses = new Map((valueUsesIn(fn.module).ofFunction.get(fn.id) ?? []).map((use) => [{ use }, fn.module]));
    const followed = new Set<string>();
    const follow = (key: string, more: () => void): void => void (followed.has(key) || (followed.add(key), more()));
    for (const [{ use }, module] of uses) {
      if (use.kind === "variable") {
        const { assignments } = module.ir.variables[use.id]!;
        if (assignments.length > 1) objections.push(unknown("callers", `${name} shares a variable with other values`));
        follow(`${module.index} ${use.id}`, () =>
          valueUsesIn(module)
            .ofVariable.get(use.id)
            ?.forEach((next) => uses.set({ use: next }, module)),
        );
      } else if (use.kind === "call") {
        if (!calls.has(use.call))
          return [refuted("callers", `${wording.cite(use.call)} may call it in a way that is not followed`)];
      } else if (use.kind === "argument") {
        const isMocked = module.file.isTest && module !== fn.module;
        if (isMocked) objections.push(unknown("callers", `a test hands ${name} to ${wording.cite(use.call)}`));
        else if (!calls.has(use.call)) return [refuted("callers", `${name} is handed to ${wording.cite(use.call)}`)];
      } else if (use.kind === "other") {
        return [refuted("callers", `${name} is used in ${module.file.name} without being called`)];
      } else {
        const member = use.kind === "member" ? use.name : "";
        if (PROTOCOL_METHODS.has(member) || member.includes(" "))
          return [refuted("callers", `${name} is called by its name from outside`)];
        const isLocal = isPrivate || member.startsWith("#") || !exportsAnything(module);
        if (!isLocal && options.scope === "file") return [refuted("edit", `${name} may have callers in other files`)];
        if (!isLocal && exposure.isPublic(fn))
          return [refuted("callers", `${name} is part of what the package exports`)];
        if (!isLocal && options.isUsedOutside?.(module, member || fn.ir.name))
          return [refuted("callers", `a file that is not analysed uses ${name}`)];
        const loader = isLocal ? undefined : exposure.loaderOf(module);
        if (loader)
          objections.push(
            unknown("callers", `${loader.file.name} loads modules by computed names, and may call ${name}`),
          );
        if (use.kind === "member" && !member.startsWith("#"))
          follow("[]", () =>
            objections.push(...computedUsesOf(this.workspace, fn, calls, isLocal ? [module] : undefined)),
          );
        const handOver = isPrivate || member.startsWith("#") ? undefined : exposure.handOverOf(fn);
        if (handOver)
          objections.push(
            unknown(
              "callers",
              `code that cannot be seen gets hold of ${name} ${describeSpot(this.workspace, handOver)}`,
            ),
          );
        const names = use.kind === "module" ? ["", "default"] : [member];
        for (const wanted of names)
          follow(`.${wanted}`, () => {
            for (const reader of isLocal ? [module] : analysis.graph.index(membersUsed).get(wanted)) {
              for (const { expr, use: next } of valueUsesIn(reader).ofMember.get(wanted) ?? []) {
                if (pointsTo.functionsOf(reader, expr).includes(fn)) uses.set({ use: next }, reader);
                else if (isBorrowed(reader, expr) && pointsTo.valuesOf(reader, expr).length === 0)
                  objections.push(unknown("callers", `${reader.file.name} borrows a method that may be ${name}`));
                else if (
                  mayBeLost(
                    this.workspace,
                    reader,
                    expr,
                    next,
                    use,
                    module !== fn.module && use.kind === "member" && !use.isExport,
                  )
                )
                  objections.push(
                    unknown("callers", `${wording.cite((next as { call: Call }).call)} may be a call of it too`),
                  );
              }
            }
          });
      }
    }
    return objections;
  }

  /** Whether something else may be put under a function's name: by an assignment, a subclass or a test's mock. */
  mayBeReplaced(fn: Fn, isImportedHere: boolean): boolean {
    const {
      module,
      ir: { name, home },
    } = fn;
    const { analysis, view } = this.workspace;
    if (!home && !isImportedHere) return false;
    if (home && !name.startsWith("#") && this.workspace.one(Exposure).isPublic(fn)) return true;
    const { pointsTo } = analysis.graph;
    const stores = pointsTo.heap.stores.get(name) ?? [];
    const stem = basename(module.file.path.replace(/([\\/]index)?\.\w+$/, ""));
    const mocks = ({ file }: Module): boolean => {
      const text = file.isTest ? view.textOf(file.path) : "";
      return text.includes(`/${stem}`) && /mock|stub|spy|proxyquire|rewire/i.test(text);
    };
    const isOwn = ({ module: { ir }, value }: PlacedStore): boolean => {
      const stored = definitionOf(ir, value);
      return ir === module.ir && (stored.kind === "literal" || (stored.kind === "function" && stored.id === fn.id));
    };
    const mayLandOnIt = ({ module, store }: PlacedStore): boolean =>
      mayHoldFunction(store.value) && pointsTo.functionsOf(module, memberOf(store.object, name)).includes(fn);
    return (
      stores.some((store) => !isOwn(store) && (store.module !== module || mayLandOnIt(store))) ||
      [ITEMS, COPIES].some((key) => pointsTo.heap.stores.get(key)?.some(mayLandOnIt)) ||
      analysis.graph.modules.some(mocks)
    );
  }
}

function membersUsed(module: Module): [string, Module][] {
  return [...valueUsesIn(module).ofMember.keys()].map((name) => [name, module]);
}
