import { COST_RANK } from "../../catalog/blocking-calls.js";
import { derived } from "../callgraph/derived.js";
import { type Call, type Fn, regionsAround } from "../callgraph/model.js";
import { type CallSite, type Region, UNKNOWN, within } from "../ir/module-ir.js";
import { spell } from "../ir/queries.js";
import { append, memo } from "../maps.js";
import { type Callee, frameOf } from "./objects.js";
import type { Descent, PackageGraph } from "./package-graph.js";
import { DATA, type Doubt, type Frame, PROBE, STATE } from "./presumed.js";
import type { Presumptions } from "./presumptions.js";

/** What comes of running a region. */
interface Outcome {
  readonly descent: Descent | undefined;
  /** An ordinary run may leave the function here, so what follows does not count. */
  readonly diverts: boolean;
}

const NOTHING_HAPPENS: Outcome = { descent: undefined, diverts: false };
const LONGEST_CHAIN = 24;
const FAILS = /(?:error|exception|exit|reject|fail)\w*$/i;

/** The calls and the groups of arms that stand straight in each region of a function, in order. */
const partsOf = derived((fn: Fn): ReadonlyMap<Region | undefined, readonly (Call | Region[])[]> => {
  const { regions, regionAt } = fn.module.ir;
  const groups = new Map<number, Region[]>();
  for (const region of fn.regions) append(groups, region.group, region);
  const positionOf = (part: Call | Region[]): number => (Array.isArray(part) ? part[0]!.from - 0.5 : part.site.to);
  const parts = new Map<Region | undefined, (Call | Region[])[]>();
  for (const part of [...groups.values(), ...fn.calls].sort((a, b) => positionOf(a) - positionOf(b))) {
    append(parts, regions[Array.isArray(part) ? part[0]!.parent : regionAt[part.site.to]!], part);
  }
  return parts;
});

/**
 * Follows one call through a package, along the path that it takes every time. A branch counts if its test is presumed
 * to hold, if it rests on what a probe of the disk found, or if every other arm fails or blocks too. An early return
 * ends the path if it rests on state, as a cache's does, or if it does the job another way.
 */
export class OrdinaryPath {
  private readonly running = new Set<Fn>();

  constructor(
    private readonly graph: PackageGraph,
    private readonly presumptions: Presumptions,
  ) {}

  /** The cheapest of the ways in which some callees block, if they all do. */
  ofAll(callees: readonly Callee[], isNew: boolean): Descent | undefined {
    if (!callees.every(({ fn }) => this.graph.blockers.has(fn))) return undefined;
    return cheapest(callees.map((callee) => this.of(callee, isNew)));
  }

  private of(callee: Callee, isNew: boolean): Descent | undefined {
    const { fn } = callee;
    if (this.running.has(fn) || this.running.size >= LONGEST_CHAIN || fn.ir.generator) return undefined;
    const frame = isNew ? this.presumptions.objects.instanceOf(callee, false) : frameOf(callee, false);
    this.running.add(fn);
    const { descent } = this.walk(fn.regions[0]!, frame);
    this.running.delete(fn);
    // An async API that makes a quick probe on its way has no better form to offer.
    if (!descent || (fn.ir.async && descent.cause.cost === "probe")) return undefined;
    return { ...descent, functions: [fn, ...descent.functions] };
  }

  private walk(region: Region, frame: Frame): Outcome {
    let descent: Descent | undefined;
    for (const part of partsOf(frame.fn).get(region) ?? []) {
      if (!this.presumptions.spend()) return { descent, diverts: true };
      const outcome = Array.isArray(part)
        ? this.group(part, frame)
        : { descent: this.call(part, frame), diverts: false };
      descent = dearer(descent, outcome.descent);
      if (outcome.diverts) return { descent, diverts: true };
    }
    return { descent, diverts: false };
  }

  private call(call: Call, frame: Frame): Descent | undefined {
    if (!this.graph.mayBlock(call)) return undefined;
    const cause = this.graph.causeOf(call);
    if (cause) return { cause, functions: [] };
    const direct = this.ofAll(this.presumptions.calleesOf(call, frame), call.site.kind === "new");
    return this.graph.callbacksOf(call).reduce((descent, arg) => {
      const given = this.presumptions.valueOf(arg, frame);
      if (given.kind !== "object" || !given.fn) return descent;
      const callee = { fn: given.fn, args: [DATA, DATA, DATA], self: STATE, outer: given.env };
      return dearer(descent, this.ofAll([callee], false));
    }, direct);
  }

  private group(arms: readonly Region[], frame: Frame): Outcome {
    const first = arms[0]!;
    switch (first.kind) {
      case "branch":
        return this.branches(arms, frame);
      case "loop": {
        const enters = this.presumptions.enters(first, frame);
        return enters === false || enters === STATE ? NOTHING_HAPPENS : { ...this.walk(first, frame), diverts: false };
      }
      default: {
        const outcomes = arms.filter(({ kind }) => kind !== "catch").map((arm) => this.walk(arm, frame));
        const diverts = first.leaves || outcomes.some((outcome) => outcome.diverts);
        return { descent: outcomes.map(({ descent }) => descent).reduce(dearer), diverts };
      }
    }
  }

  private branches(arms: readonly Region[], frame: Frame): Outcome {
    const entered = new Map<Region, boolean | Doubt>();
    const enters = (arm: Region): boolean | Doubt => memo(entered, arm, () => this.presumptions.enters(arm, frame));
    const open = arms.filter(
      (arm) => (arm.test || arm.facts.length > 0) && !fails(arm, frame.fn) && enters(arm) !== false,
    );
    const isComplete =
      arms.length > 1 &&
      arms.some(({ test }) =>
        test?.kind !== "operation" || test.operator !== "case" ? test !== undefined : test.operands.includes(UNKNOWN),
      );
    const sure = open.find((arm) => enters(arm) === true) ?? (isComplete && open.length === 1 ? open[0] : undefined);
    if (sure) {
      const outcome = this.walk(sure, frame);
      return { ...outcome, diverts: outcome.diverts || sure.leaves };
    }
    const outcomes = open.map((arm) => this.walk(arm, frame));
    const descents = outcomes.map(({ descent }) => descent);
    const probed = descents.filter((_, index) => enters(open[index]!) === PROBE);
    const diverts = open.some((arm, index) => {
      const { descent, diverts } = outcomes[index]!;
      if (descent || enters(arm) === PROBE) return false;
      return diverts || (arm.leaves && (enters(arm) === STATE || callsIn(arm, frame.fn).length > 0));
    });
    return { descent: probed.reduce(dearer, isComplete ? cheapest(descents) : undefined), diverts };
  }
}

function callsIn(region: Region, fn: Fn): Call[] {
  return fn.calls.filter(({ site }) => within(site.to, region));
}

/** Whether an arm ends in an error, which is no ordinary run. */
function fails(arm: Region, fn: Fn): boolean {
  const isOwn = ({ site }: Call): boolean => regionsAround(fn.module.ir, site.to)[0] === arm;
  const last = arm.leaves ? callsIn(arm, fn).slice(-2).filter(isOwn) : [];
  // A result that ends the arm and is neither returned nor dropped is thrown.
  const isThrown = ({ to, use }: CallSite): boolean => to === arm.to && use === "value";
  return last.some(({ site }) => isThrown(site) || FAILS.test(spell(fn.module.ir, site.callee)));
}

function dearer(a: Descent | undefined, b: Descent | undefined): Descent | undefined {
  const rankOf = ({ cause: { cost, row } }: NonNullable<typeof a>): number =>
    2 * COST_RANK[cost] + Number(row.minor !== "brief");
  return !a || (b && rankOf(b) > rankOf(a)) ? b : a;
}

function cheapest(descents: readonly (Descent | undefined)[]): Descent | undefined {
  if (descents.length === 0 || descents.includes(undefined)) return undefined;
  return descents.reduce((a, b) => (dearer(b, a) === a && dearer(a, b) === a ? b : a));
}
