import { NearestCaller } from "../../callgraph/contexts/nearest-caller.js";
import type { ExecutionContexts } from "../../callgraph/contexts/execution-contexts.js";
import { OnlyFrom } from "../../callgraph/contexts/only-from.js";
import type { Graph } from "../../callgraph/graph.js";
import { type Edge, type Fn, regionsAround, type Spot, spotOf } from "../../callgraph/model.js";
import type { Region } from "../../ir/module-ir.js";
import { memo } from "../../maps.js";
import { failsInProduction } from "./production.js";

/** Code that a test of `NODE_ENV` keeps out of production, such as a route for end-to-end tests. */
export class Development {
  private readonly regions = new Map<Region, boolean>();
  private readonly confined: OnlyFrom;
  private readonly handlers: NearestCaller;

  constructor(
    private readonly graph: Graph,
    private readonly contexts: ExecutionContexts,
  ) {
    const isGuarded = ({ call }: Edge): boolean => this.guards(spotOf(call));
    const inTest = (fn: Fn): boolean => fn.module.file.isTest;
    this.confined = new OnlyFrom({
      isSource: inTest,
      isSealed: inTest,
      isQuiet: isGuarded,
      isOpen: (fn) => contexts.hasUnseenCallers(fn),
    });
    this.handlers = new NearestCaller(
      (fn) => contexts.handlerOf(fn) === fn && !this.confines(fn),
      (edge) => edge.carries && contexts.handlerOf(edge.call.fn) !== undefined && !isGuarded(edge),
    );
  }

  /** Whether such a test stands over the spot, in its own function. */
  guards({ module, point }: Spot): boolean {
    const fails = ({ test }: Region): boolean =>
      test !== undefined && failsInProduction(this.graph.pointsTo, module, test);
    return regionsAround(module.ir, point).some((region) => memo(this.regions, region, () => fails(region)));
  }

  /** Whether there is one on every way to the function. */
  confines(fn: Fn): boolean {
    return this.confined.has(fn);
  }

  /** A handler that reaches the function in production. */
  handlerOf(fn: Fn): Fn | undefined {
    return this.contexts.handlerOf(fn) && this.handlers.of(fn);
  }
}
