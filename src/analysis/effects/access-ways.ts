import { callersOf } from "../callgraph/callers.js";
import { isEntryPoint } from "../callgraph/entry-points.js";
import type { Graph } from "../callgraph/graph.js";
import { type Call, encloses, type Module } from "../callgraph/model.js";
import { Locksets } from "../locksets/locksets.js";
import { memo } from "../maps.js";
import { evaluatorOf } from "../paths/symbolic-evaluator.js";
import { hasTrait, type SymbolicValue } from "../paths/symbolic-value.js";
import { type Access, accessOf } from "./file-accesses.js";
import { isSameThroughout } from "./private-folders.js";
import { EffectPropagation, type Marker, type Step } from "./propagation.js";

/** A check for absence decides a write only from within a few helpers. */
const DEEPEST_CHECK = 2;

/** The ways up from each access to the files that it comes to name, with no regard to locks or to other accesses. */
export class AccessWays {
  private readonly known = new Map<Access, EffectPropagation<undefined>>();
  private readonly marker: Marker<undefined> = {
    mark: () => undefined,
    key: ({ doubtful }) => (doubtful ? "?" : ""),
    ends: (step) =>
      (step.access.effect === "check" && step.helpers >= DEEPEST_CHECK) ||
      (hasTrait(step.file, "unique") && this.isPrivateAbove(step)),
  };

  constructor(private readonly held: Locksets) {}

  of(access: Access): EffectPropagation<undefined> {
    return memo(this.known, access, () => new EffectPropagation(this.held, access, this.marker));
  }

  /** The keys of the files that an access can be to. */
  namesOf(access: Access): Set<string> {
    const propagation = this.of(access);
    const tops = propagation.open.distinct.filter(({ call }) => isEntryPoint(call.fn));
    return new Set([...propagation.named(), ...tops.map(({ file }) => this.held.symbolic.frames.settle(file).key)]);
  }

  /** What its path comes to in each function on the way up, and so all the files that a use of it can have. */
  filesOf(access: Access): SymbolicValue[] {
    const propagation = this.of(access);
    const named = propagation.named().map((key) => propagation.fileOf(key)!);
    const files = [...named, ...propagation.open.distinct.map(({ file }) => file)];
    return files.map((file) => this.held.symbolic.frames.settle(file));
  }

  /** Whether a path with a made-up name is new in each run of the step's function, as it is not in a closure over it. */
  isPrivateAbove({ call: { fn }, file }: Step): boolean {
    const isClosure =
      fn.parent !== undefined && fn.parent.id > 0 && callersOf(fn).every(({ call }) => encloses(fn.parent!, call.fn));
    return !isClosure || !isSameThroughout(this.held.symbolic, file, fn, fn.ir);
  }
}

/** For `graph.one`. */
export function accessWaysOf(graph: Graph): AccessWays {
  return new AccessWays(new Locksets(graph, graph.one(evaluatorOf)));
}

/** A module's accesses, under the key of each file that they can be to. */
export function* filesNamedIn({ calls }: Module, _: unknown, graph: Graph): Iterable<[string, Call]> {
  for (const call of calls) {
    const access = accessOf(call);
    for (const name of access ? graph.one(accessWaysOf).namesOf(access) : []) yield [name, call];
  }
}
