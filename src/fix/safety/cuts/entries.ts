import { LISTENING_METHODS, PREPARING_METHODS, SHARED_THROUGH_REQUEST } from "../../../catalog/call-effects.js";
import {
  BARE_SERVER,
  DECLARED_REQUEST_HANDLERS,
  REQUEST_DATA,
  REQUEST_EVENTS,
  REQUEST_PARAMETER,
  REQUEST_REGISTRARS,
  REQUEST_SCRATCH,
  RESPONSE_PARAMETER,
} from "../../../catalog/handler-contracts.js";
import {
  type Call,
  type Fn,
  functionAt,
  methodName,
  type Module,
  receiverOf,
} from "../../../analysis/callgraph/model.js";
import type { Unknown } from "../../../analysis/effects/summary/effects.js";
import { ITEM, type Place, RESULT } from "../../../analysis/effects/summary/place.js";
import { Places } from "../../../analysis/effects/summary/places.js";
import { COPIES, stringOf } from "../../../analysis/ir/module-ir.js";
import { definitionOf } from "../../../analysis/ir/queries.js";
import type { PointsTo } from "../../../analysis/points-to/points-to.js";
import type { Workspace } from "../../workspace.js";

/** Whether a function answers requests, which come in no order and do not wait for each other. */
export function handlesRequests(fn: Fn): boolean {
  if (fn.role?.timing !== "handler" || fn.incoming.some(({ call }) => isOrderedEvent(call))) return false;
  return (
    REQUEST_PARAMETER.test(fn.ir.parameters[0]?.name ?? "") ||
    isDeclaredHandler(fn) ||
    fn.incoming.some(({ call, timing }) => timing === "handler" && REQUEST_REGISTRARS.has(methodName(call)))
  );
}

function isOrderedEvent(call: Call): boolean {
  const event = eventOf(call);
  const { ir, calls } = call.fn.module;
  const receiver = receiverOf(call);
  const made = receiver && definitionOf(ir, receiver);
  const isPlain = made?.kind === "result" && calls[made.site]!.apis.some(({ callee }) => callee.module === "events");
  return event !== undefined && (!REQUEST_EVENTS.has(event) || isPlain || sharesEvent(call));
}

/** The event that a call listens for. */
export function eventOf(call: Call): string | undefined {
  const makesServer = call.apis.some(
    ({ callee }) => BARE_SERVER.test(callee.module) && /^create\w*Server$/.test(callee.name),
  );
  if (makesServer)
    return call.site.args.length > 0 && call.site.args.at(-1)!.kind !== "allocation" ? "request" : undefined;
  return LISTENING_METHODS.has(methodName(call)) ? stringOf(call.site.args[0]) : undefined;
}

/** The project's calls that listen for an event of that name. */
export function listenersOf({ analysis }: Workspace, event: string): Call[] {
  return analysis.graph.index(listenersIn).get(event);
}

/** The project's calls that may emit an event of that name, and so run its listeners before they return. */
export function emittersOf({ analysis }: Workspace, event: string): Call[] {
  return [event, ""].flatMap((name) => analysis.graph.index(emittersIn).get(name));
}

function emittersIn({ calls, file }: Module): [string, Call][] {
  return (file.isTest ? [] : calls)
    .filter((call) => methodName(call) === "emit")
    .map((call) => [stringOf(call.site.args[0]) ?? "", call]);
}

function listenersIn({ calls, file }: Module): [string | undefined, Call][] {
  return (file.isTest ? [] : calls).flatMap((call) => (eventOf(call) ? [[eventOf(call), call]] : []));
}

/** Whether a call sets a stream flowing, so that a later reader misses what has gone by. */
export function startsFlow(call: Call): boolean {
  return eventOf(call) === "data" || methodName(call) === "pipe";
}

/** Whether a call adds one of several listeners for an event, which all run in one turn. */
export function sharesEvent(call: Call): boolean {
  // Each of two servers that are made with a listener has its own.
  const mayShare = (other: Call): boolean => [call, other].some((one) => LISTENING_METHODS.has(methodName(one)));
  return call.fn.calls.some((other) => other !== call && eventOf(other) === eventOf(call) && mayShare(other));
}

/** Whether a framework finds the handler by its decorator or by the name under which it is exported. */
export function isDeclaredHandler({ ir, role }: Fn): boolean {
  const names = [ir.name, ...(ir.decorators ?? []).map(({ name }) => name)];
  return role?.timing === "handler" && names.some((name) => DECLARED_REQUEST_HANDLERS.has(name));
}

/** A handler's request and response are its own, but not what the project attaches to them from elsewhere. */
export function belongsToRequest({ analysis }: Workspace, place: Place): boolean {
  if (!isInRequest(place) || place.path.slice(0, -1).some((step) => analysis.graph.index(attachedIn).has(step)))
    return false;
  // What a library has attached, such as a user, may be one of the project's own objects.
  const [member, ...below] = place.path;
  const isMadeForIt = REQUEST_DATA.has(member) || REQUEST_SCRATCH.has(member);
  return isMadeForIt || !analysis.effects.mutations.changesBelow(member ?? "", below);
}

/** The same for a change. What a library has attached, such as a session, may be shared too. */
export function mayChangeAlone(workspace: Workspace, place: Place): boolean {
  const [member, deeper] = place.path;
  return (
    belongsToRequest(workspace, place) &&
    (deeper === undefined || REQUEST_DATA.has(member) || REQUEST_SCRATCH.has(member))
  );
}

/** The names under which a module puts something that outlives a request on one, as in `req.db = db`. */
function attachedIn(module: Module, pointsTo: PointsTo): [string, true][] {
  const { ir, file } = module;
  return (file.isTest ? [] : ir.stores).flatMap(({ object, name, value, to }): [string, true][] => {
    let root = definitionOf(ir, object);
    while (root.kind === "member") root = definitionOf(ir, root.object);
    const holder = root.kind === "parameter" ? (ir.functions[root.fn]!.parameters[root.index]?.name ?? "") : "";
    if (name === undefined || !(REQUEST_PARAMETER.test(holder) || RESPONSE_PARAMETER.test(holder))) return [];
    // What a package gives as a request's body is that body, parsed.
    const outlives = ({ root: from }: Place): boolean =>
      from.kind === "parameter" ? from.index < 0 : from.kind !== "unknown" || !REQUEST_DATA.has(name);
    const copied = name === COPIES ? definitionOf(ir, value) : undefined;
    const members = copied?.kind === "allocation" ? ir.allocations[copied.id]!.properties : [[name, value] as const];
    return members.flatMap(([key, held]) =>
      new Places(pointsTo).below(functionAt(module, to), held, [ITEM]).some(outlives) ? [[key, true]] : [],
    );
  });
}

function isInRequest({ root, path }: Place): boolean {
  return (
    root.kind === "parameter" &&
    // What comes before the request was bound to the handler, or is an error.
    root.index >=
      Math.max(
        0,
        root.fn.ir.parameters.findIndex(({ name }) => REQUEST_PARAMETER.test(name)),
      ) &&
    handlesRequests(root.fn) &&
    !path.some((step) => SHARED_THROUGH_REQUEST.has(step))
  );
}

/** Whether an unknown call is one of a method of the handler's own request or response, or hands an error to its `next`. */
export function staysInRequest({ place, call }: Unknown): boolean {
  if (call && passesError(call)) return true;
  if (!place || !isInRequest(place)) return false;
  const isChained = place.path[0] === RESULT && place.root.kind === "parameter" && place.root.index > 0;
  return isChained || place.path[1] === RESULT || REQUEST_DATA.has(place.path[0]);
}

/** Whether a call renders a view, which also reads what the whole application gives its views. */
export function renders({ call }: Unknown): boolean {
  return call !== undefined && methodName(call) === "render";
}

/** Whether a call may send the answer, upon which the client can make its next request. */
export function mayAnswer(entry: Unknown): boolean {
  const { place, call } = entry;
  const isOnResponse = place?.root.kind === "parameter" && (place.root.index > 0 || place.path[0] === "response");
  if (call && passesError(call)) return true;
  return isOnResponse && staysInRequest(entry) && !PREPARING_METHODS.has(call && methodName(call));
}

function passesError({ fn: { module }, site }: Call): boolean {
  const callee = site.args.length > 0 ? definitionOf(module.ir, site.callee) : undefined;
  const handler = callee?.kind === "parameter" && callee.index === 2 ? module.functions[callee.fn]! : undefined;
  return handler?.ir.parameters[2]?.name === "next" && handlesRequests(handler);
}
