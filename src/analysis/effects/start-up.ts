import { isDispatch } from "../callgraph/dispatch.js";
import { ROUTE_METHODS } from "../../catalog/callback-takers.js";
import { derived } from "../callgraph/derived.js";
import { type Call, type Edge, type Fn, methodName } from "../callgraph/model.js";
import { excludes, isHandedOver } from "./read-write-pairs.js";
import { outgoing } from "../callgraph/contexts/execution-contexts.js";
import { descend, type Step } from "./propagation.js";

/** What a search from a function found: a server being opened, or else how many functions it sets going. */
type Finding = "serves" | "large" | "small";

/** A bound on the cost for each entry point. */
const MOST_SEARCHED = 400;
/** A `listen` further down than this is some helper's own short-lived server. */
const DEEPEST = 4;
/** A function that is given nothing and sets this many others going is starting a program, and serving no request. */
const WHOLE_PROGRAM = 100;

/** Whether an invocation goes on to register routes or to listen, which makes it a start-up and run once. */
export function startsServer(entry: Fn): boolean {
  const found = search(entry);
  return found === "serves" || (found === "large" && entry.id !== 0 && entry.ir.parameters.length === 0);
}

/** Whether the run that gets from `top` to `fn` also opens a server. The program's other commands do not. */
export function isOnWayToServing(top: Step, fn: Fn): boolean {
  const steps = descend(top);
  const above = steps.slice(0, steps.findIndex(({ call }) => call.fn === fn) + 1);
  return above
    .slice(above.findLastIndex(isHandedOver) + 1)
    .some(({ call }) =>
      openingsIn(call.fn).some((other) => other !== call && !excludes(call, other) && !excludes(other, call)),
    );
}

/** The calls of `fn` that open a server, themselves or further down. */
const openingsIn = derived((fn: Fn): Call[] => {
  const leadsThere = (edge: Edge): boolean => edge.kind === "call" && !isDispatch(edge) && search(edge.to) === "serves";
  return fn.calls.filter((call) => opensForRequests(call) || call.edges.some(leadsThere));
});

const search = derived((entry: Fn): Finding => {
  const depths = new Map([[entry, 0]]);
  for (const [fn, depth] of depths) {
    if (fn.calls.some(opensForRequests)) return "serves";
    for (const edge of depth < DEEPEST && depths.size < MOST_SEARCHED ? outgoing(fn) : []) {
      const further = edge.kind === "call" ? depth + 1 : depth;
      if (edge.timing !== "handler" && !isDispatch(edge) && !depths.has(edge.to)) depths.set(edge.to, further);
    }
  }
  return depths.size >= WHOLE_PROGRAM ? "large" : "small";
});

function opensForRequests(call: Call): boolean {
  const name = methodName(call) ?? "";
  const registers = call.edges.some(({ timing }) => timing === "handler");
  if (registers)
    return ROUTE_METHODS.has(name) || name === "use" || call.apis.some(({ callee }) => callee.name === "createServer");
  return name === "listen" && call.targets.length === 0;
}
