import { RELEASE_LIKE_NAME } from "../../../catalog/lock-libraries.js";
import { append, memo } from "../../maps.js";
import type { Graph } from "../../callgraph/graph.js";
import { type Call, compareCalls, encloses, type Fn, methodName, type Module } from "../../callgraph/model.js";
import { CallsBelow } from "../../effects/calls-below.js";
import { spell } from "../../ir/queries.js";
import { rowOf } from "../../locksets/locksets.js";
import { WaitedLocks } from "./waited-locks.js";
import { type Ascent, ascend, type Nesting } from "./lock-nesting.js";
import { isCertain, type Lock } from "../../locksets/lock.js";
import { contains, hasTrait, isCallersChoice, type SymbolicValue } from "../../paths/symbolic-value.js";

/** A wait for a lock that may never end. It stands on the first of `nesting.calls`. */
export type Deadlock =
  | { readonly kind: "reentry" | "upgrade"; readonly nesting: Nesting }
  /** `back` leads from the inner lock to the outer one, through other locks if need be. */
  | { readonly kind: "order"; readonly nesting: Nesting; readonly back: readonly Nesting[] };

/** A nesting between two locks as the whole program sees them. */
interface Link {
  readonly from: string;
  readonly to: string;
  readonly nesting: Nesting;
  /** The other exclusive locks that are held all the while. */
  readonly gates: readonly string[];
}

const LONGEST_CYCLE = 6;

/** What the ways up from one acquisition show. */
interface Above {
  readonly clashes: readonly Deadlock[];
  readonly links: readonly Link[];
}

/** Finds deadlocks. The rest of the project is looked at only for a module that nests two locks. */
export class LockOrder {
  private readonly held: WaitedLocks;
  private readonly acquisitions = new CallsBelow((call) => (this.held.waitedAt(call) ? call : undefined));
  private readonly known = new Map<Call, Above>();
  private knownLinks: Map<string, Link[]> | undefined;

  constructor(private readonly graph: Graph) {
    this.held = new WaitedLocks(graph);
  }

  findingsIn(module: Module): readonly Deadlock[] {
    if (module.file.isTest || !module.functions.some((fn) => this.holdsLock(fn))) return [];
    const below = this.acquisitions.in(this.acquisitions.functions(module.functions));
    const aboves = below.sort(compareCalls).map((call) => this.above(call));
    const found = new Map<Call, Deadlock>();
    const isFree = ({ calls: [call] }: Nesting): boolean => call!.fn.module === module && !found.has(call!);
    for (const clash of aboves.flatMap(({ clashes }) => clashes))
      if (isFree(clash.nesting)) found.set(clash.nesting.calls[0]!, clash);
    for (const link of aboves.flatMap(({ links }) => links)) {
      const { nesting } = link;
      const back = isFree(nesting) ? wayBack(this.links, link)?.map((one) => one.nesting) : undefined;
      if (back) found.set(nesting.calls[0]!, { kind: "order", nesting, back });
    }
    return [...found.values()];
  }

  private holdsLock(fn: Fn): boolean {
    const { held } = this;
    return (
      fn.calls.some(({ edges }) => edges.some((edge) => held.around(edge).some(isCertain))) ||
      (mayRelease(fn) && held.holdsIn(fn).some(({ lock, unproven }) => isCertain(lock) && !unproven))
    );
  }

  /** The links of the whole project, by outer lock. */
  private get links(): ReadonlyMap<string, readonly Link[]> {
    if (this.knownLinks) return this.knownLinks;
    const links = new Map<string, Link[]>();
    const functions = this.graph.modules.flatMap((module) => (module.file.isTest ? [] : module.functions));
    for (const call of this.acquisitions.in(this.acquisitions.functions(functions)).sort(compareCalls))
      for (const link of this.above(call).links) append(links, link.from, link);
    return (this.knownLinks = links);
  }

  private above(acquisition: Call): Above {
    return memo(this.known, acquisition, () => {
      const clashes: Deadlock[] = [];
      const links: Link[] = [];
      ascend(this.held, acquisition, (ascent, isTop) => {
        for (const held of ascent.nestings) {
          const nesting = { ...held, inner: ascent.inner };
          const kind = clashOf(nesting);
          if (kind) clashes.push({ kind, nesting });
        }
        if (isTop) links.push(...this.linksOf(ascent));
      });
      return { clashes, links };
    });
  }

  private linksOf({ inner, nestings }: Ascent): Link[] {
    const settle = (lock: Lock): Lock => ({ ...lock, key: this.held.symbolic.frames.settle(lock.key) });
    const wanted = settle(inner);
    const outers = nestings.map(({ outer }) => settle(outer));
    // A lock that is already held is not waited for in the ordinary way.
    if (!isDefinite(wanted.key) || outers.some((outer) => idOf(outer) === idOf(wanted))) return [];
    return outers.flatMap((outer, index) => {
      if (!isDefinite(outer.key)) return [];
      const gates = outers.filter((gate) => gate !== outer && !gate.shared).map(idOf);
      return { from: idOf(outer), to: idOf(wanted), nesting: { ...nestings[index]!, outer, inner: wanted }, gates };
    });
  }
}

/** A quick test, which spares most functions the search for locks that their helpers take. */
function mayRelease({ regions, calls, module: { ir } }: Fn): boolean {
  const isRelease = (call: Call): boolean => RELEASE_LIKE_NAME.test(methodName(call) ?? spell(ir, call.site.callee));
  return regions.some(({ kind }) => kind === "finally") || calls.some((call) => rowOf(call) ?? isRelease(call));
}

function clashOf({ outer, inner, calls }: Nesting): "reentry" | "upgrade" | undefined {
  if (outer.family !== inner.family || outer.key.key !== inner.key.key || (outer.shared && inner.shared))
    return undefined;
  // What is not worked out has one value within one run of a function, but not from one call to the next.
  const isVague = contains(outer.key, (part) => part.kind === "apply" && /opaque|unique|item/.test(part.trait ?? ""));
  const isInPlace = calls.every((call) => encloses(outer.call.fn, call.fn)) && outer.call.targets.length === 0;
  if ((isVague && !isInPlace) || outer.key.kind === "absent") return undefined;
  if (outer.reentrant && inner.reentrant) return outer.shared ? "upgrade" : undefined;
  return "reentry";
}

/** Whether the key names one lock, or one kind of lock such as `users/${id}.json`, throughout the program. */
function isDefinite(key: SymbolicValue): boolean {
  return !isCallersChoice(key) && !hasTrait(key, "unique");
}

/** The options of a choice are sorted, so that the two halves of `a < b ? [a, b] : [b, a]` set no order. */
function idOf({ family, key }: Lock): string {
  const options = key.kind === "either" ? key.parts : [key];
  return [family, ...options.map((option) => option.key).sort()].join(":");
}

/** The shortest way from the link's inner lock back to its outer one that other code can take at the same time. */
function wayBack(links: ReadonlyMap<string, readonly Link[]>, first: Link): Link[] | undefined {
  const excludes = (wanted: Link, holder: Link): boolean =>
    !(wanted.nesting.inner.shared && holder.nesting.outer.shared);
  const reached = new Set([first.to]);
  const ways = [[first]];
  for (const way of ways) {
    const last = way.at(-1)!;
    for (const next of links.get(last.to) ?? []) {
      const isGated = way.some(({ gates }) => gates.some((gate) => next.gates.includes(gate)));
      if (isGated || !excludes(last, next)) continue;
      if (next.to === first.from && excludes(next, first)) return [...way.slice(1), next];
      if (way.length < LONGEST_CYCLE && !reached.has(next.to)) ways.push([...way, next]);
      reached.add(next.to);
    }
  }
  return undefined;
}
