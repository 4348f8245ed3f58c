import { type Call, type Edge, encloses, type Fn } from "../../../analysis/callgraph/model.js";
import { functionName } from "../../../analysis/checks/wording.js";
import { hasOnlyKnownTargets } from "../../../analysis/effects/summary/known-targets.js";
import { memo } from "../../../analysis/maps.js";
import { isFunction, ownerOf } from "../../../syntax/nodes.js";
import { AsyncCopy } from "../../rewrite/functions/async-copy.js";
import { type Objection, refuted, unknown } from "../../safety/obligation.js";
import { References } from "../../safety/callers/references.js";
import { FixSite } from "../../fix-site.js";
import type { Workspace } from "../../workspace.js";
import { makeAsync, mayBeAsync, objectionsToAwait } from "./make-async.js";
import { Plan } from "../plan.js";

/** A function with more synchronous callers above it than this is left as it is. */
const MOST_CALLERS = 200;

/** Which functions have to stay synchronous, and the async copies that can stand beside them. */
export class Copies {
  private readonly stuck = new Map<Fn, boolean>();
  private readonly callers = new Map<Fn, readonly Fn[] | undefined>();
  private readonly copies = new Map<Fn, AsyncCopy | undefined>();

  constructor(private readonly workspace: Workspace) {}

  /** The copy that takes the place of `fn` in a repair, if it needs one and can have one. */
  of(fn: Fn): AsyncCopy | undefined {
    return memo(this.copies, fn, () => {
      const { analysis, view } = this.workspace;
      const site = fn.ir.async || fn.role ? undefined : FixSite.of(this.workspace, fn.module);
      const node = site?.functionOf(fn);
      const copy = site && node && mayBeAsync(site, node) ? AsyncCopy.of(site, fn, node) : undefined;
      // A subclass in another file may have a method of the new name.
      const isTaken = (name: string): boolean =>
        fn.ir.home !== undefined && analysis.graph.modules.some(({ file }) => view.textOf(file.path).includes(name));
      return copy && this.isStuck(fn) && !isTaken(copy.name) ? copy : undefined;
    });
  }

  /** What speaks against a call going to the copy: it could have gone elsewhere. */
  objectionsTo({ call, to }: Edge): Objection[] {
    const { analysis, wording } = this.workspace;
    const isReplaced = this.workspace.one(References).mayBeReplaced(to, call.fn.module !== to.module);
    return isReplaced || !hasOnlyKnownTargets(analysis.graph, call)
      ? [unknown("callers", `${wording.cite(call)} may call a stand-in, which would have no async copy`)]
      : objectionsToAwait(this.of(to)!.site, to, [call]);
  }

  /** Whether making `start` async would come up against a caller that cannot wait. */
  private isStuck(start: Fn): boolean {
    return memo(this.stuck, start, () => {
      const reached = new Set([start]);
      for (const fn of reached) {
        const callers = memo(this.callers, fn, () => this.callersToConvert(fn));
        if (!callers || reached.size > MOST_CALLERS) return true;
        for (const caller of callers) reached.add(caller);
      }
      return false;
    });
  }

  /** The functions that turn async along with `fn`. Nothing if it cannot. */
  private callersToConvert(fn: Fn): Fn[] | undefined {
    const { workspace } = this;
    const site = FixSite.of(workspace, fn.module);
    const trial = new Plan();
    const { calls = [], siblings = [], iteration } = site ? makeAsync(site, trial, fn) : {};
    const all = iteration ? [iteration.call] : calls;
    const mayWait = all.every(({ fn: caller, site: { to } }) => {
      const node = FixSite.of(workspace, caller.module)?.nodeAt(to);
      return node && isFunction(ownerOf(node));
    });
    const next = [...all.map((call) => call.fn), ...siblings];
    return site && !trial.isRefuted && mayWait ? next.filter(({ ir }) => !ir.async) : undefined;
  }
}

/** What speaks against the copies of a finished plan. `inPlace` has the calls whose targets turn async without one. */
export function objectionsToCopies(
  { wording }: Workspace,
  { copies, locked }: Plan,
  loopBodies: Iterable<Fn>,
  inPlace: ReadonlyMap<Call, Fn>,
  isRedirected: (edge: Edge) => boolean,
): Objection[] {
  const originals = [...copies.keys()];
  // Neither a lock in one of two copies nor a callback in a body that has become a loop's would do.
  const moved = [...originals, ...loopBodies];
  const isMoved = (fn: Fn): boolean => moved.some((outer) => encloses(outer, fn));
  if ([...locked].some(isMoved) || originals.some(({ parent }) => isMoved(parent!)))
    return [refuted("edit", "the repair would take one rewriting inside another")];
  // A copy that nothing calls would leave its original's callers as they are.
  const idle = originals.find(({ incoming }) => !incoming.some(isRedirected));
  if (idle) return [refuted("callers", `\`${functionName(idle)}\` has callers that cannot wait`)];
  // Only the copy gets the `await`, so the original would be left holding a promise.
  const [stranded] =
    [...inPlace].find(([call, target]) => originals.some((fn) => encloses(fn, call.fn) && !encloses(fn, target))) ?? [];
  return stranded ? [refuted("callers", `${wording.cite(stranded)} has callers that cannot wait`)] : [];
}
