import type { Fn, Module } from "../callgraph/model.js";
import type { AllocationSite, Expr } from "../ir/module-ir.js";
import type { Owner, PointsToSet } from "./solver/points-to-set.js";
import type { ObjectValue, Value } from "./values.js";

/** Arguments on their way to a function's parameters, from the call at `point`. */
export interface Arrival {
  readonly module: Module;
  readonly point: number;
  readonly args: readonly Expr[];
  /** The last argument stands for all that follow it. */
  readonly spreads?: boolean;
  /** Its `this`, where the function would not know that from where it was defined. */
  readonly self?: Expr;
}

/** What the analysis has made for one function, each part when it was first needed. */
export class FunctionLocals {
  value: ObjectValue | undefined = undefined;
  instance: ObjectValue | undefined = undefined;
  self: PointsToSet<Value> | undefined = undefined;
  returns: PointsToSet<Value> | undefined = undefined;
  arrivals: PointsToSet<Arrival> | undefined = undefined;
  parameters: (PointsToSet<Value> | undefined)[] | undefined = undefined;
}

/** What the analysis has made for one module, all of which goes when the module is replaced. */
export class Locals {
  readonly variables: (PointsToSet<Value> | undefined)[];
  readonly results: (PointsToSet<Value> | undefined)[];
  readonly objects: (ObjectValue | undefined)[];
  readonly functions: (FunctionLocals | undefined)[];
  expressions: Map<Expr, PointsToSet<Value>> | undefined = undefined;
  /** The properties that are assigned straight to an object's name or to a prototype. */
  assigned: Map<Fn | AllocationSite | undefined, string[]> | undefined = undefined;

  constructor(
    readonly module: Module,
    readonly owner: Owner,
  ) {
    const { variables, sites, allocations, functions } = module.ir;
    this.variables = new Array<undefined>(variables.length);
    this.results = new Array<undefined>(sites.length);
    this.objects = new Array<undefined>(allocations.length);
    this.functions = new Array<undefined>(functions.length);
  }

  of({ id }: Fn): FunctionLocals {
    return (this.functions[id] ??= new FunctionLocals());
  }
}
