import { compareModules, type Edge, type Fn } from "../model.js";

interface Found {
  readonly fn: Fn;
  readonly distance: number;
}

/** For any function, the nearest one of a sort that leads to it; of several, the first in the project. */
export class NearestCaller {
  private readonly known = new Map<Fn, Found | undefined>();

  constructor(
    private readonly isWanted: (fn: Fn) => boolean,
    private readonly passes: (edge: Edge) => boolean,
  ) {}

  of(start: Fn): Fn | undefined {
    const { known } = this;
    if (known.has(start)) return known.get(start)?.fn;
    const visits = new Map<Fn, { distance: number; callee?: Fn }>([[start, { distance: 0 }]]);
    let best: (Found & { via: Fn }) | undefined;
    for (const [fn, { distance }] of visits) {
      if (best && distance > best.distance) break;
      const above = known.has(fn) ? known.get(fn) : this.isWanted(fn) ? { fn, distance: 0 } : undefined;
      if (above) {
        const found = { fn: above.fn, distance: distance + above.distance, via: fn };
        if (!best || compare(found, best) < 0) best = found;
      }
      if (above || known.has(fn) || (best && distance === best.distance)) continue;
      for (const edge of fn.incoming) {
        if (!visits.has(edge.call.fn) && this.passes(edge))
          visits.set(edge.call.fn, { distance: distance + 1, callee: fn });
      }
    }
    if (!best) for (const fn of visits.keys()) known.set(fn, undefined);
    for (let fn = best?.via; best && fn; fn = visits.get(fn)!.callee)
      known.set(fn, { fn: best.fn, distance: best.distance - visits.get(fn)!.distance });
    return best?.fn;
  }
}

function compare(a: Found, b: Found): number {
  return a.distance - b.distance || compareModules(a.fn.module, b.fn.module) || a.fn.id - b.fn.id;
}
