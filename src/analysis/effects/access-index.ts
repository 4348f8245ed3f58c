import type { Graph } from "../callgraph/graph.js";
import type { ExecutionContexts } from "../callgraph/contexts/execution-contexts.js";
import { type Call, compareCalls, type Fn } from "../callgraph/model.js";
import { append, countLeading, memo } from "../maps.js";
import type { Locksets } from "../locksets/locksets.js";
import { haveOneShape, type Shape, shapesOf } from "../paths/path-shapes.js";
import type { SymbolicValue } from "../paths/symbolic-value.js";
import { AccessWays, filesNamedIn } from "./access-ways.js";
import { CallsBelow } from "./calls-below.js";
import { type Access, accessOf, isChange, isFileOperation } from "./file-accesses.js";
import type { Step } from "./propagation.js";

/** An access on one file, or without `key` for as long as its path depends on the caller. */
export interface Stage {
  readonly access: Access;
  readonly key: string | undefined;
}

/** How many steps on each side a step is compared with, which keeps a very long function linear. */
const NEAREST = 32;

/** Which accesses lie under a function, and which files they name there. Locks are left until a step is asked. */
export class AccessIndex {
  private readonly accesses = new Map<Call, Access | undefined>();
  private readonly changes = new CallsBelow((call) => {
    const access = this.accessAt(call);
    return access && isChange(access) ? access : undefined;
  });
  private readonly any = new CallsBelow((call) => this.accessAt(call));
  /** The functions under which every access is in `namers`, and every open step in `steps`. */
  private readonly covered = new Set<Fn>();
  private readonly namers = new Map<string, Access[]>();
  private readonly steps = new Map<Fn, Map<string, Step[]>>();
  private readonly shapes = new Map<SymbolicValue, readonly Shape[]>();
  private readonly sorted = new Map<readonly Step[], Step[]>();
  private readonly reads = new Map<Fn, { stage: Stage; named: SymbolicValue | undefined }[]>();
  readonly ways: AccessWays;
  private knownAll: readonly Access[] | undefined;
  private knownNames: Map<string, Access[]> | undefined;

  constructor(
    private readonly graph: Graph,
    private readonly contexts: ExecutionContexts,
    held: Locksets,
  ) {
    this.ways = new AccessWays(held);
  }

  /** Every access of the project, in file order. */
  get all(): readonly Access[] {
    return (this.knownAll ??= this.graph.apiCalls(isFileOperation).flatMap((call) => this.accessAt(call) ?? []));
  }

  /** The accesses of the whole project that can be to the file `key`. */
  naming(key: string): readonly Access[] {
    if (this.graph.pointsTo.isEditable) {
      const calls = this.graph.index(filesNamedIn).get(key).sort(compareCalls);
      return calls.flatMap((call) => this.accessAt(call) ?? []);
    }
    if (!this.knownNames) {
      this.knownNames = new Map();
      for (const access of this.all)
        for (const name of this.ways.namesOf(access)) append(this.knownNames, name, access);
    }
    return this.knownNames.get(key) ?? [];
  }

  /** The stages of the accesses under `roots`, or of the changes alone, that reach them or go on from there. */
  stagesUnder(roots: readonly Fn[], which: "changes" | "any"): Stage[] {
    const functions = this[which].functions(roots);
    const accesses = this[which].in(functions).sort((a, b) => compareCalls(a.call, b.call));
    const tops = new Set(roots);
    return accesses.flatMap((access) => {
      const propagation = this.ways.of(access);
      const staysOpen = propagation.open.all.some(({ call }) => tops.has(call.fn));
      const keys = staysOpen ? [undefined, ...propagation.named()] : propagation.named(functions);
      return keys.map((key) => ({ access, key }));
    });
  }

  stagesOf(access: Access): Stage[] {
    return [undefined, ...this.ways.of(access).named()].map((key) => ({ access, key }));
  }

  stepsOf({ access, key }: Stage): readonly Step[] {
    return this.ways.of(access).stage(key).all;
  }

  /** The reads, checks and writes of `file` in the function of `call`, in order. */
  beside(call: Call, file: SymbolicValue): readonly Step[] {
    this.cover(call.fn);
    for (const access of file.open ? [] : (this.namers.get(file.key)?.splice(0) ?? []))
      this.index(this.stepsOf({ access, key: file.key }));
    const steps = this.steps.get(call.fn)?.get(file.key);
    if (!steps) return [];
    // Steps arrive in the order of the questions, and all of this function's are here by now.
    const sorted = memo(this.sorted, steps, () => steps.toSorted(inOrder));
    if (sorted.length <= 2 * NEAREST) return sorted;
    const earlier = countLeading(sorted, (step) => step.call.site.to < call.site.to);
    return sorted.slice(Math.max(0, earlier - NEAREST), earlier + NEAREST);
  }

  /** The reads in `fn` of other paths that have the shape of `file`. */
  readsLike(fn: Fn, file: SymbolicValue): Step[] {
    const reads = memo(this.reads, fn, () =>
      this.stagesUnder([fn], "any")
        .filter(({ access }) => access.effect === "read")
        .map((stage) => ({ stage, named: this.ways.of(stage.access).fileOf(stage.key) })),
    );
    const shapesIn = (path: SymbolicValue): readonly Shape[] => memo(this.shapes, path, () => shapesOf(path));
    const isLike = (other: SymbolicValue): boolean =>
      haveOneShape(shapesIn(file), shapesIn(other)) && other.key !== file.key;
    return reads.flatMap(({ stage, named }) =>
      named && !isLike(named) ? [] : this.stepsOf(stage).filter((step) => step.call.fn === fn && isLike(step.file)),
    );
  }

  private cover(fn: Fn): void {
    if (this.covered.has(fn)) return;
    const functions = this.any.functions([fn], this.covered);
    for (const inner of functions) this.covered.add(inner);
    for (const access of this.any.in(functions)) {
      if (!/^(read|check|write|replace|update)$/.test(access.effect)) continue;
      const propagation = this.ways.of(access);
      this.index(propagation.open.all);
      for (const key of propagation.named()) append(this.namers, key, access);
    }
  }

  private index(steps: readonly Step[]): void {
    for (const step of steps) {
      const byFile = memo(this.steps, step.call.fn, () => new Map<string, Step[]>());
      append(byFile, step.file.key, step);
    }
  }

  /** Nothing for code that only tests run. */
  accessAt(call: Call): Access | undefined {
    if (call.apis.length === 0 || !call.apis.some(({ callee }) => isFileOperation(callee))) return undefined;
    return memo(this.accesses, call, () => (this.contexts.testOnly.has(call.fn) ? undefined : accessOf(call)));
  }
}

function inOrder(a: Step, b: Step): number {
  return a.call.site.to - b.call.site.to || compareCalls(a.access.call, b.access.call);
}
