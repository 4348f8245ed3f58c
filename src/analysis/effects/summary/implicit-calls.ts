import { IMPLICIT_METHODS } from "../../../catalog/call-effects.js";
import type { Graph } from "../../callgraph/graph.js";
import { type Fn, functionAt, type Module } from "../../callgraph/model.js";
import { type Expr, memberOf } from "../../ir/module-ir.js";
import { factsOf } from "./function-facts.js";
import { isReassigned } from "./mutations/mutations.js";
import { type Place, placeOf } from "./place.js";

/** The IR's name for a method under a symbol, such as `Symbol.iterator`. */
const COMPUTED = "[computed]";
const NAMES = [...IMPLICIT_METHODS, COMPUTED];

/** The project's code that the language runs with no call in sight, so that the graph has no edge to it. */
export class ImplicitCalls {
  private readonly names: readonly string[];

  constructor(private readonly graph: Graph) {
    this.names = NAMES.filter((name) => graph.index(busyMethodsIn).has(name));
  }

  /** Whether converting, serialising or iterating a value may do more than read it. */
  runsOnUse(module: Module, value: Expr): boolean {
    const { pointsTo } = this.graph;
    const isObject = this.names.length > 0 && pointsTo.valuesOf(module, value).some(({ kind }) => kind === "object");
    const methods = (name: string): Fn[] => [
      ...pointsTo.functionsOf(module, memberOf(value, name)),
      ...(name === COMPUTED ? pointsTo.functionsOf(module, { kind: "item", object: value }) : []),
    ];
    return isObject && this.names.some((name) => methods(name).some((fn) => nameOf(fn) === name && isBusy(fn)));
  }

  /** The variables that a getter of that name gives, where the IR keeps the getter as a plain member. */
  behind(name: string): Place[] {
    return this.graph.index(forwardedIn).get(name);
  }
}

function busyMethodsIn({ functions, file }: Module): [string, true][] {
  const methods = file.isTest ? [] : functions.filter((fn) => NAMES.includes(nameOf(fn)));
  return methods.filter(isBusy).map((fn) => [nameOf(fn), true]);
}

function nameOf({ ir }: Fn): string {
  return ir.home && !ir.name ? COMPUTED : ir.name;
}

/** Whether a method does anything besides reading its own object. */
function isBusy(fn: Fn): boolean {
  const { stores, assignments, reads } = factsOf(fn);
  const isOuter = (id: number): boolean => fn.module.ir.variables[id]!.owner !== fn.id;
  return (
    stores.length > 0 ||
    assignments.some(({ id }) => isOuter(id)) ||
    reads.some(({ expr }) => expr.kind === "variable" && isOuter(expr.id)) ||
    fn.calls.some(({ edges }) => edges.length > 0)
  );
}

function forwardedIn(module: Module): [string, Place][] {
  return module.ir.stores.flatMap(({ name, value, to }): [string, Place][] => {
    if (name === undefined || value.kind !== "variable" || value.point < 0) return [];
    const root = { kind: "variable", module, id: value.id } as const;
    const isGetter = functionAt(module, value.point) !== functionAt(module, to);
    return isGetter && isReassigned(root) ? [[name, placeOf(root, [])]] : [];
  });
}
