import { NearestCaller } from "../../callgraph/contexts/nearest-caller.js";
import type { ExecutionContexts } from "../../callgraph/contexts/execution-contexts.js";
import { OnlyFrom } from "../../callgraph/contexts/only-from.js";
import type { Graph } from "../../callgraph/graph.js";
import { type Edge, type Fn, regionsAround, type Spot, spotOf } from "../../callgraph/model.js";
import type { Fact, Region } from "../../ir/module-ir.js";
import { definitionOf } from "../../ir/queries.js";
import { memo } from "../../maps.js";
import { evaluatorOf } from "../../paths/symbolic-evaluator.js";
import { describeSymbolic, type SymbolicValue } from "../../paths/symbolic-value.js";

/** Any other, such as `staging`, may have users. */
const MODES = /^(?:production|development|dev|test)$/;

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
    const fails = ({ subject, truthy }: Fact): boolean =>
      /^(?:operation|member|either)$/.test(definitionOf(module.ir, subject).kind) &&
      truthInProduction(this.graph.one(evaluatorOf).of(module, subject)) === !truthy;
    return regionsAround(module.ir, point).some((region) => memo(this.regions, region, () => region.facts.some(fails)));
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

function truthInProduction(term: SymbolicValue): boolean | undefined {
  if (term.kind === "either") {
    const truths = new Set(term.parts.map(truthInProduction));
    return truths.size === 1 ? [...truths][0] : undefined;
  }
  const [left, right] = term.parts;
  if (term.kind !== "apply" || !left) return undefined;
  if (term.name === "!") {
    const truth = truthInProduction(left);
    return truth === undefined ? undefined : !truth;
  }
  if (!right || !/^[!=]==?$/.test(term.name)) return undefined;
  const [subject, mode] = left.kind === "text" ? [right, left] : [left, right];
  if (mode.kind !== "text" || !MODES.test(mode.text) || !isMode(subject)) return undefined;
  return (mode.text === "production") === term.name.startsWith("=");
}

/** With a default or without. */
function isMode(term: SymbolicValue): boolean {
  if (term.kind !== "either") return describeSymbolic(term).endsWith("env.NODE_ENV");
  return term.parts.some(isMode) && term.parts.every((part) => part.kind === "text" || isMode(part));
}
