import { COST_RANK } from "../../../catalog/blocking-calls.js";
import { type Edge, type Fn, isAsyncCode } from "../../callgraph/model.js";
import { implies, type Precondition, type Preconditions } from "../../callgraph/contexts/preconditions.js";
import type { BlockingSource } from "../../effects/blocking-sources.js";
import { append, memo, NONE } from "../../maps.js";

/** A way from the body of `fn` down to a blocking source, through synchronous functions. */
export interface Descent {
  readonly fn: Fn;
  readonly source: BlockingSource;
  /** The first step and the rest. Absent when the source is in `fn`. */
  readonly edge?: Edge;
  readonly next?: Descent;
  readonly depth: number;
  readonly precondition: Precondition;
}

/** Which sources and edges count. Each is asked only about code that is on the way to a source. */
export interface Terrain {
  readonly preconditions: Preconditions;
  sourcesOf(fn: Fn): readonly BlockingSource[];
  passes(edge: Edge): boolean;
}

/** A function with more guarded descents than this has the next one taken for unconditional. */
const MOST_DESCENTS = 16;

/** The costliest descents of each function, worked out for the functions that are asked about and those below them. */
export class Descents {
  private readonly known = new Map<Fn, readonly Descent[]>();

  constructor(private readonly terrain: Terrain) {}

  /** The descents that begin with a source in `fn` or with one of its calls, the costliest first. */
  from(fn: Fn): Descent[] {
    const edges = edgesDown(fn);
    this.solve(edges.map(({ to }) => to));
    const below = edges.flatMap((edge) => this.known.get(edge.to)!.flatMap((next) => lift(this.terrain, edge, next)));
    return [...this.ownOf(fn), ...below].sort(byWorth);
  }

  private ownOf(fn: Fn): Descent[] {
    return this.terrain.sourcesOf(fn).flatMap((source) => startAt(this.terrain, source));
  }

  /**
   * Each function takes its descents in the order of `byWorth`, whether they come from functions that were solved
   * before or from those solved with it. So the result does not depend on what was asked first.
   */
  private solve(wanted: readonly Fn[]): void {
    const open = new Set(wanted.filter((fn) => !this.known.has(fn)));
    const callers = new Map<Fn, Edge[]>();
    const seeds: Descent[] = [];
    for (const fn of open) {
      for (const own of this.ownOf(fn)) seeds.push(own);
      for (const edge of edgesDown(fn)) {
        const solved = this.known.get(edge.to);
        for (const next of solved ?? NONE) seeds.push(...lift(this.terrain, edge, next));
        if (solved) continue;
        open.add(edge.to);
        append(callers, edge.to, edge);
      }
    }
    const found = new Map<Fn, Descent[]>();
    seeds.sort(byWorth).reverse();
    for (let level: Descent[] = []; level.length + seeds.length > 0;) {
      const first = level[0] ?? seeds.at(-1)!;
      while (seeds.length > 0 && byCostAndDepth(seeds.at(-1)!, first) === 0) level.push(seeds.pop()!);
      level = level.sort(byWorth).flatMap((candidate) => {
        const kept = admit(found, candidate);
        return kept ? (callers.get(kept.fn) ?? []).flatMap((edge) => lift(this.terrain, edge, kept)) : [];
      });
    }
    for (const fn of open) this.known.set(fn, found.get(fn) ?? NONE);
  }
}

/** The descents of the function that holds `source`. */
export function startAt({ preconditions }: Terrain, source: BlockingSource): Descent[] {
  const { fn, spot } = source;
  return preconditions.toReach(fn, spot.point).map((precondition) => ({ fn, source, depth: 0, precondition }));
}

/** The descents of the caller that take `edge` and go on by `next`. */
export function lift(terrain: Terrain, edge: Edge, next: Descent): Descent[] {
  if (!edge.blocks || !terrain.passes(edge)) return [];
  const step = { fn: edge.call.fn, source: next.source, edge, next, depth: next.depth + 1 };
  return terrain.preconditions.across(edge, next.precondition).map((precondition) => ({ ...step, precondition }));
}

/** Adds a descent to those of its function, unless an earlier one is open to every run that it is. */
export function admit(table: Map<Fn, Descent[]>, descent: Descent): Descent | undefined {
  const earlier = memo(table, descent.fn, () => []);
  if (earlier.some(({ precondition }) => implies(descent.precondition, precondition))) return undefined;
  earlier.push(earlier.length < MOST_DESCENTS ? descent : { ...descent, precondition: [] });
  return earlier.at(-1);
}

function edgesDown({ calls }: Fn): Edge[] {
  const edges: Edge[] = [];
  for (const call of calls) for (const edge of call.edges) if (edge.blocks && !isAsyncCode(edge.to)) edges.push(edge);
  return edges;
}

/** The costliest, then the shortest, then the first in its function. */
function byWorth(a: Descent, b: Descent): number {
  const pointOf = ({ edge, source }: Descent): number => edge?.call.site.to ?? source.spot.point;
  const placeOf = ({ edge }: Descent): number => edge?.call.edges.indexOf(edge) ?? 0;
  return byCostAndDepth(a, b) || pointOf(a) - pointOf(b) || placeOf(a) - placeOf(b);
}

function byCostAndDepth(a: Descent, b: Descent): number {
  const rankOf = ({ source: { kind, cost, minor } }: Descent): number =>
    kind === "unknown" ? -1 : COST_RANK[cost] + (minor ? 0 : COST_RANK.stall + 1);
  return rankOf(b) - rankOf(a) || a.depth - b.depth;
}
