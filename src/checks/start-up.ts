import { ROUTE_METHODS } from "../catalog/callback-takers.js";
import { memo } from "../graph/maps.js";
import { type Call, type Fn, methodName } from "../graph/model.js";
import { isConstant } from "../graph/syntax.js";
import { within } from "../summary/summary.js";
import { isWrite } from "./file-accesses.js";
import type { FileUse } from "./file-uses.js";
import { isDispatch } from "./frames.js";
import type { Meeting } from "./meetings.js";
import { outgoing } from "./reach.js";

const starters = new WeakMap<Fn, boolean>();
/** A bound on the cost for each entry point. */
const MOST_SEARCHED = 400;
/** A `listen` further down than this is some helper's own short-lived server. */
const DEEPEST = 4;
/** A function that is given nothing and sets this many others going is starting a program, and serving no request. */
const WHOLE_PROGRAM = 100;

/** Whether an invocation goes on to register routes or to listen, which makes it a start-up and run once. */
export function startsServer(entry: Fn): boolean {
  return memo(starters, entry, () => {
    const depths = new Map([[entry, 0]]);
    for (const [fn, depth] of depths) {
      if (fn.calls.some(opensForRequests)) return true;
      for (const edge of depth < DEEPEST && depths.size < MOST_SEARCHED ? outgoing(fn) : []) {
        const further = edge.kind === "call" ? depth + 1 : depth;
        if (edge.timing !== "handler" && !isDispatch(edge) && !depths.has(edge.to)) depths.set(edge.to, further);
      }
    }
    return entry.id !== 0 && entry.summary.parameters.length === 0 && depths.size >= WHOLE_PROGRAM;
  });
}

function opensForRequests(call: Call): boolean {
  const name = methodName(call) ?? "";
  const registers = call.edges.some(({ timing }) => timing === "handler");
  if (registers)
    return ROUTE_METHODS.has(name) || name === "use" || call.apis.some(({ callee }) => callee.name === "createServer");
  return name === "listen" && call.targets.length === 0;
}

/** Whether it is start-up work in which a second process would lose nothing, or which no server is expected to lock. */
export function isFirstRun(use: FileUse, meeting: Meeting, sharing: readonly FileUse[]): boolean {
  const inServer = startsServer(use.top.call.fn);
  if (meeting.kind === "lost-update") return inServer && meeting.throughState === true;
  const { anchor } = meeting.write;
  const { summary } = anchor.fn.module;
  // A file that holds the process id is a claim, and two claimants are the very fault.
  if (summary.reads.some(({ name, tick }) => name === "pid" && within(tick, anchor.fn.summary))) return false;
  if (sharing.some((other) => other.access !== use.access && isWrite(other.access))) return false;
  const copies = use.access.operation.source !== undefined && use.access.effect === "write";
  return (
    inServer ||
    copies ||
    (anchor.site.args.length > 1 && anchor.site.args.slice(1).every((arg) => isConstant(summary, arg)))
  );
}
