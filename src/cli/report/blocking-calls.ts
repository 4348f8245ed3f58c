import { type Cost, COST_RANK } from "../../catalog/blocking-calls.js";
import { type BlockingFinding, functionsThrough } from "../../analysis/checks/blocking/blocking.js";
import { append } from "../../analysis/maps.js";
import { functionName, remedy } from "../../analysis/checks/wording.js";
import { type Fn, type Spot, spotOf } from "../../analysis/callgraph/model.js";
import { type Place, type Range, byPlace, spellPlace } from "../place.js";
import type { Survey } from "../survey.js";

/** One call that blocks, with all the async code that waits for it. */
export interface BlockingEntry extends Place {
  readonly call: string;
  readonly function: string;
  readonly cost: Cost;
  readonly remedy: string;
  readonly handlers: readonly (Place & { readonly name: string })[];
  readonly chains: readonly Chain[];
}

export interface Chain {
  /** "in the handler for `GET /users`" */
  readonly context: string;
  /** From the nearest handler down to the async code, where that is not the handler itself. */
  readonly approach?: readonly ChainStep[];
  /** From the async code, where ESLint reports, down to the blocking call. */
  readonly steps: readonly ChainStep[];
}

/** A call, and the function that makes it. */
export interface ChainStep extends Range {
  readonly function: string;
  /** The functions that the call goes through to reach a callback. */
  readonly through?: readonly string[];
}

export interface Way {
  readonly survey: Survey;
  readonly way: BlockingFinding;
}

/** The handlers' names, with the place of each whose name another has too. */
export function distinctNames(handlers: BlockingEntry["handlers"]): string[] {
  const uses = new Map<string, number>();
  for (const { name } of handlers) uses.set(name, (uses.get(name) ?? 0) + 1);
  return handlers.map((one) => (uses.get(one.name) === 1 ? one.name : `${one.name} (${spellPlace(one)})`));
}

/** The dearest first, and among equals those that stall the most handlers. */
export function rankBlockingCalls(ways: readonly Way[]): BlockingEntry[] {
  const bySource = new Map<string, Way[]>();
  for (const one of ways) {
    const { module, point } = one.way.source.spot;
    append(bySource, `${module.file.path}:${point}`, one);
  }
  return [...bySource.values()]
    .map(entryOf)
    .sort(
      (a, b) =>
        COST_RANK[b.cost] - COST_RANK[a.cost] ||
        b.handlers.length - a.handlers.length ||
        b.chains.length - a.chains.length ||
        byPlace(a, b),
    );
}

export function chainOf({ survey, way }: Way): Chain {
  const { fn, chain, source, handler } = way;
  const step = (owner: Fn, spot: Spot): ChainStep => ({ function: nameOf(owner), ...survey.rangeOf(spot) });
  const calls = handler && handler !== fn ? survey.handlersAbove(fn).get(handler)?.() : undefined;
  return {
    context: survey.wording.context(way),
    ...(calls && { approach: calls.map((call) => step(call.fn, spotOf(call))) }),
    steps: [
      ...chain.map((edge) => {
        const through = functionsThrough(edge).map(functionName);
        return { ...step(edge.call.fn, spotOf(edge.call)), ...(through.length > 0 && { through }) };
      }),
      step(source.fn, source.spot),
    ],
  };
}

function entryOf(given: readonly Way[]): BlockingEntry {
  const ways = [...new Map(given.map((one) => [one.way.call, one])).values()].sort(
    ({ way: a }, { way: b }) => Number(!a.handler) - Number(!b.handler) || a.chain.length - b.chain.length,
  );
  const {
    survey,
    way: { source },
  } = ways[0]!;
  const handlers = new Map(
    ways.flatMap(({ survey, way }) =>
      [...survey.handlersAbove(way.fn).keys()].map((fn) => [`${fn.module.file.path}:${fn.id}`, { survey, fn }]),
    ),
  );
  return {
    call: source.name,
    function: nameOf(source.fn),
    ...survey.placeOf(source.spot),
    cost: source.cost,
    remedy: remedy(source, false),
    handlers: [...handlers.values()].map(({ survey, fn }) => ({
      name: fn.role?.label ?? nameOf(fn),
      ...survey.placeOf({ module: fn.module, point: fn.ir.from }),
    })),
    chains: ways.map(chainOf),
  };
}

/** A callback with no name goes by that of the function that it is written in. */
export function nameOf(fn: Fn): string {
  let named = fn;
  while (named.parent && named.ir.name === "" && named.role?.timing !== "handler") named = named.parent;
  const name = named.id === 0 ? "(top level)" : named.ir.name || (named.role?.label ?? functionName(named));
  return named === fn ? name : `${name} (callback)`;
}
