import { append, extended, memo, NONE } from "../maps.js";
import { type Call, type Edge, encloses, type Fn } from "../callgraph/model.js";
import { derived } from "../callgraph/derived.js";
import { callersOf, giverOf, isAnyCallersCallback } from "../callgraph/callers.js";
import { type Access, fileOf, symbolicOf } from "./file-accesses.js";
import type { Locksets } from "../locksets/locksets.js";
import type { SymbolicValue } from "../paths/symbolic-value.js";
import { Step } from "./step.js";

export type { Step };

/** What a check carries up the call graph. Two steps in one function with equal files and keys are followed as one. */
export interface Marker<Mark> {
  mark(step: Step, below: Mark | undefined): Mark;
  key(step: Step<Mark>): string;
  /** Whether there is nothing more to learn above this step. */
  ends(step: Step<Mark>): boolean;
}

/** One stage of a propagation. */
export interface Steps<Mark> {
  readonly all: readonly Step<Mark>[];
  /** Without those whose like came earlier. */
  readonly distinct: readonly Step<Mark>[];
  /** The steps that were not followed, because the access was already seen in too many ways. */
  readonly dropped: readonly Step<Mark>[];
}

/** A step that is yet to be made. `forks` counts the functions below in which its way was not the first. */
interface Arrival<Mark> {
  readonly call: Call;
  readonly file: SymbolicValue;
  readonly edge?: Edge;
  readonly below?: Step<Mark>;
  readonly forks: number;
  /** The call that handed over the callback below, while the way is inside the function that was handed it. */
  readonly giver?: Call;
  readonly isAboveWide?: boolean;
}

/** The ways in which one function may see one access to one file. No bound is shared among files or functions. */
const MOST_VARIANTS = 32;
/** After this many forks the ways are multiplying, and two a function will do. */
const MOST_FORKS = 4;
const LONGEST_CYCLE = 16;
/** A call with more edges than this is wide. Such calls can join a whole program into one cycle. */
const MOST_EDGES = 32;
const MOST_STEPS_ABOVE_WIDE = 300;

/**
 * Follows one access up the call graph, putting arguments in for parameters. The steps at which the path still depends
 * on the caller are made at once. From where it names a file, each file is followed only if it is asked for.
 */
export class EffectPropagation<Mark> {
  readonly open: Steps<Mark>;
  private readonly waiting = new Map<string, Arrival<Mark>[]>();
  private readonly stages = new Map<string, Steps<Mark>>();

  constructor(
    private readonly held: Locksets,
    readonly access: Access,
    private readonly marker: Marker<Mark>,
  ) {
    const file = fileOf(access, symbolicOf(held.symbolic, access));
    const start = file ? [{ call: access.call, file, forks: 0 }] : [];
    if (file && !file.open) this.waiting.set(file.key, start);
    this.open = this.follow(file?.open ? start : []);
  }

  /** The keys of the files that it comes to name; with `among`, only in those functions. */
  named(among?: ReadonlySet<Fn>): string[] {
    const keys = [...this.waiting.keys()];
    return among ? keys.filter((key) => this.waiting.get(key)!.some(({ call }) => among.has(call.fn))) : keys;
  }

  fileOf(key: string | undefined): SymbolicValue | undefined {
    return key === undefined ? undefined : this.waiting.get(key)?.[0]?.file;
  }

  /** The steps from where the path names the file `key`, or without a key the open ones. */
  stage(key: string | undefined): Steps<Mark> {
    return key === undefined ? this.open : memo(this.stages, key, () => this.follow(this.waiting.get(key) ?? []));
  }

  private follow(start: readonly Arrival<Mark>[]): Steps<Mark> {
    const { access, held, marker } = this;
    const [all, distinct, dropped]: [Step<Mark>[], Step<Mark>[], Step<Mark>[]] = [[], [], []];
    const seen = new Map<Fn, readonly string[]>();
    const crossed = new Map<Call, Set<string>>();
    const queue = [...start];
    let aboveWide = 0;
    for (const { call, file, edge, below, forks, giver, isAboveWide } of queue) {
      if (isAboveWide && ++aboveWide > MOST_STEPS_ABOVE_WIDE + 1) continue;
      const step = new Step(held, access, call, file, edge, below);
      if (isAboveWide && aboveWide > MOST_STEPS_ABOVE_WIDE) {
        dropped.push(step);
        continue;
      }
      step.mark = marker.mark(step, below?.mark);
      all.push(step);
      let key = (step.suspends ? "1" : "0") + marker.key(step);
      if (file.open || giver) key += `|${file.open ? file.key : ""}|${placeOf(giver)}`;
      const variants: readonly string[] = seen.get(call.fn) ?? NONE;
      if (variants.includes(key)) continue;
      if (variants.length >= (forks < MOST_FORKS ? MOST_VARIANTS : 2)) {
        dropped.push(step);
        continue;
      }
      const further = forks + Number(variants.length > 0);
      seen.set(call.fn, extended(variants, key));
      distinct.push(step);
      // A function that many call runs this callback only for the one that handed it over.
      const isGiven = giver?.targets.some(({ callee }) => callee === call.fn);
      for (const way of marker.ends(step) ? NONE : waysUpFrom(call.fn)) {
        const { up } = way;
        const next = giver && runsWithin(giver, up.call) ? giver : way.giver;
        if (isGiven ? up.call !== giver : !next && way.isAnyCallers) continue;
        if (file.open && recurs(step, up.call)) continue;
        const lifted = file.open ? fileOf(access, held.symbolic.frames.lift(file, up)) : file;
        if (!lifted) continue;
        // A call with many targets is crossed once for all of them that lead to the same thing.
        if (way.hasOthers) {
          const keys = memo(crossed, up.call, () => new Set<string>());
          if (keys.has(key)) continue;
          keys.add(key);
        }
        const arrival = {
          call: up.call,
          file: lifted,
          edge: up,
          below: step,
          forks: further,
          giver: next,
          isAboveWide: isAboveWide || way.isWide,
        };
        if (file.open && !lifted.open) append(this.waiting, lifted.key, arrival);
        else queue.push(arrival);
      }
    }
    return { all, distinct, dropped };
  }
}

/** An edge from a caller, with what every access that goes up by it asks. */
interface WayUp {
  readonly up: Edge;
  readonly giver: Call | undefined;
  readonly isAnyCallers: boolean;
  readonly hasOthers: boolean;
  readonly isWide: boolean;
}

const waysUpFrom = derived((fn: Fn): readonly WayUp[] => {
  const giver = giverOf(fn);
  return callersOf(fn).map((up) => ({
    up,
    giver: giver && runsWithin(giver, up.call) ? giver : undefined,
    isAnyCallers: isAnyCallersCallback(up),
    hasOthers: up.kind === "call" && up.call.targets.length > 1,
    isWide: up.call.edges.length > MOST_EDGES,
  }));
});

function placeOf(call: Call | undefined): string {
  return call ? `${call.fn.index}.${call.site.to}` : "";
}

/** Whether `inner` is written in a function that `outer` calls. */
function runsWithin(outer: Call, inner: Call): boolean {
  return outer !== inner && outer.targets.some(({ callee }) => encloses(callee, inner.fn));
}

/** Whether a way up whose path still changes comes round to a call that it has been through. */
function recurs(step: Step, call: Call): boolean {
  let below: Step | undefined = step;
  for (let depth = 0; below && depth < LONGEST_CYCLE; depth++, below = below.below)
    if (below.call === call) return true;
  return false;
}

/** The steps from `step` down to the access. */
export function descend<Mark>(step: Step<Mark>): Step<Mark>[] {
  const steps: Step<Mark>[] = [];
  for (let current: Step<Mark> | undefined = step; current; current = current.below) steps.push(current);
  return steps;
}
