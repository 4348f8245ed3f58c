import { basename } from "node:path";
import { methodEffectOf } from "../../../catalog/call-effects.js";
import { PROTOCOL_METHODS } from "../../../catalog/handler-contracts.js";
import { type Call, type Fn, type Module } from "../../../analysis/callgraph/model.js";
import { exportsAnything, type ValueUse, valueUsesIn } from "../../../analysis/callgraph/unseen-callers.js";
import { functionName } from "../../../analysis/checks/wording.js";
import { COPIES, type Expr, memberOf } from "../../../analysis/ir/module-ir.js";
import { hasOnlyKnownTargets } from "../../../analysis/effects/summary/known-targets.js";
import { definitionOf, mayHoldFunction } from "../../../analysis/ir/queries.js";
import { ITEMS, type PlacedStore } from "../../../analysis/points-to/property-names.js";
import type { Workspace } from "../../workspace.js";
import { describeSpot } from "../doubts.js";
import { Exposure } from "./exposure.js";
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
          follow("[]", () => objections.push(...this.computedCalls(fn, calls, isLocal ? [module] : undefined)));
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
                  this.mayBeLost(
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

  /** Calls such as `this[name]()` on an object that holds `fn`, where the graph does not list it among their targets. */
  private computedCalls(fn: Fn, known: ReadonlySet<Call>, modules: readonly Module[] | undefined): Objection[] {
    const { graph } = this.workspace.analysis;
    const calls = modules?.flatMap(computedCallsIn).map(([, call]) => call) ?? graph.index(computedCallsIn).get("");
    const lost = calls.find((call) => {
      const { module } = call.fn;
      const callee = definitionOf(module.ir, call.site.callee);
      const member = callee.kind === "item" && memberOf(callee.object, fn.ir.name);
      return member && !known.has(call) && graph.pointsTo.functionsOf(module, member).includes(fn);
    });
    return lost ? [unknown("callers", `${this.workspace.wording.cite(lost)} may be a call of it too`)] : [];
  }

  /** Whether a call of a method by the same name is on an object that is not known, or not known in full. */
  private mayBeLost(module: Module, expr: Expr, use: ValueUse, origin: ValueUse, isInData: boolean): boolean {
    if (use.kind !== "call" || expr.kind !== "member") return false;
    if (methodEffectOf(expr.name) && origin.kind === "member" && origin.isExport) return false;
    const { pointsTo } = this.workspace.analysis.graph;
    if (use.call.targets.length === 0) return pointsTo.valuesOf(module, expr.object).length === 0;
    // Only plain data is ever dropped from the graph.
    return isInData && !hasOnlyKnownTargets(this.workspace.analysis.graph, use.call);
  }
}

/** Whether a member is run by way of `call`, `apply` or `bind`. */
function isBorrowed(module: Module, expr: Expr): boolean {
  const { ofMember } = valueUsesIn(module);
  return ["call", "apply", "bind"].some((name) =>
    ofMember.get(name)?.some((use) => use.expr.kind === "member" && use.expr.object === expr),
  );
}

function computedCallsIn({ calls, ir }: Module): [string, Call][] {
  return calls.flatMap((call) => (definitionOf(ir, call.site.callee).kind === "item" ? [["", call]] : []));
}

function membersUsed(module: Module): [string, Module][] {
  return [...valueUsesIn(module).ofMember.keys()].map((name) => [name, module]);
}
