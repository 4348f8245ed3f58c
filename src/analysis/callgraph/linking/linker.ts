import { Stage } from "../../incremental/stage.js";
import { NONE, trimmed } from "../../maps.js";
import type { PointsTo } from "../../points-to/points-to.js";
import { Callbacks } from "./callbacks.js";
import { isErrorFirst } from "../handlers/signatures.js";
import { declaredHandlers } from "../handlers/declared-handlers.js";
import { Invocations } from "./invocations.js";
import { type Call, callsWithin, type Edge, type Fn, type Module, regionsAround, type Role } from "../model.js";
import { type CallNode, type FnNode, type Grant, jobsIn, STAGES } from "./nodes.js";
import { calledParameter, isGivenToAnother } from "./wrappers.js";

/** Turns the calls' targets into edges and roles, and keeps those in step with the targets. */
export class Linker {
  /** The modules in which a call has been linked again since this was last cleared. */
  readonly touched = new Set<Module>();
  private readonly callbacks: Callbacks;
  private readonly edges: Stage<CallNode>;
  private readonly declarations: Stage<Module>;
  private readonly invocations: Invocations;
  private readonly declared = new Map<Module, readonly Grant[]>();
  private relinked: CallNode[] | undefined;

  /** `isRegistrar` tells the calls that the user has listed as registering handlers. */
  constructor(
    private readonly pointsTo: PointsTo,
    isRegistrar: (call: Call) => boolean,
  ) {
    this.callbacks = new Callbacks(pointsTo, isRegistrar);
    this.edges = new Stage(STAGES.edges, pointsTo.isEditable, (call) => this.link(call), jobsIn("edgesJob"));
    this.declarations = new Stage(STAGES.declarations, pointsTo.isEditable, (module) => this.declare(module));
    this.invocations = new Invocations(pointsTo);
  }

  remove(module: Module): void {
    for (const fn of module.functions) (fn as FnNode).clear();
    for (const call of module.calls) this.unlink(call as CallNode);
    this.declarations.forget(module);
    for (const grant of this.declared.get(module) ?? NONE) grant.to.revoke(grant);
    this.declared.delete(module);
  }

  unlink(call: CallNode): void {
    this.edges.forget(call);
    this.publish(call, [], []);
    this.invocations.remove(call);
  }

  /** Links the `added` modules, the `changed` calls of others, and whatever has looked at something that is now different. */
  settle(added: readonly Module[], changed: readonly CallNode[]): void {
    const calls = added.flatMap((module) => module.calls as CallNode[]);
    this.relinked = undefined;
    this.edges.run(calls);
    const relinked = (this.relinked = [] as CallNode[]);
    for (const call of changed) this.edges.pending.add(call);
    this.edges.runPending();
    for (const call of relinked) {
      this.declarations.pending.add(call.fn.module);
      this.invocations.stage.pending.add(call);
      this.touched.add(call.fn.module);
    }
    this.declarations.run(added);
    this.declarations.runPending();
    this.invocations.settle(calls);
    for (const module of this.invocations.touched) this.touched.add(module);
    this.invocations.touched.clear();
  }

  private link(call: CallNode): void {
    const edges: Edge[] = [];
    const roles: [Fn, Role][] = [];
    for (const { callee, args, receiver, deferred } of call.targets) {
      if (receiver && call.targets.length > 1 && isGivenToAnother(call.fn.module, receiver, callee)) continue;
      const timing = deferred ? "later" : "now";
      edges.push({ call, to: callee, kind: "call", timing, args, receiver, blocks: !deferred, carries: true });
    }
    const { timing = "later", label, functions = NONE, iterates, args = NONE } = this.callbacks.takingOf(call) ?? {};
    // A project method that only has a registrar's name, such as a mutex's `use`, calls its argument itself.
    for (const to of functions.length > 0 && callsLastArgument(call).length === 0 ? new Set(functions) : NONE) {
      edges.push({ call, to, kind: "callback", timing, args, iterates, blocks: timing === "now", carries: true });
      if (label !== undefined && timing !== "now") roles.push([to, { timing, label }]);
    }
    const last = call.site.args.at(-1);
    const callback = last?.kind === "function" ? call.fn.module.functions[last.id] : undefined;
    const isContinuation =
      callback && isErrorFirst(callback) && timing !== "now" && !callsLastArgument(call).some(isImmediate);
    if (isContinuation) roles.push([callback, { timing: "later", label: "an error-first callback" }]);
    this.publish(call, edges, roles);
    this.relinked?.push(call);
  }

  private publish(call: CallNode, edges: Edge[], roles: [Fn, Role][]): void {
    const { direct, grants } = call;
    if (edges.length !== direct.length || !edges.every((edge, index) => isSameEdge(edge, direct[index]!))) {
      for (const edge of direct) (edge.to as FnNode).removeEdge(edge);
      call.setDirect(trimmed(edges));
      for (const edge of edges) (edge.to as FnNode).addEdge(edge);
    }
    if (roles.length + grants.length === 0) return;
    const given = roles.filter(([to]) => to.module.file.isTest || !call.fn.module.file.isTest);
    const isSame = ([to, { timing, label }]: [Fn, Role], index: number): boolean =>
      grants[index]!.to === to && grants[index]!.role.timing === timing && grants[index]!.role.label === label;
    if (given.length === grants.length && given.every(isSame)) return;
    for (const grant of grants) grant.to.revoke(grant);
    call.grants = given.length > 0 ? given.map(([to, role]) => ({ to: to as FnNode, role, by: call })) : NONE;
    for (const grant of call.grants) grant.to.grant(grant);
  }

  private declare(module: Module): void {
    const before = this.declared.get(module) ?? NONE;
    const handlers = declaredHandlers(module, this.pointsTo);
    const isSame = ([fn, label]: [Fn, string], index: number): boolean =>
      before[index]!.to === fn && before[index]!.role.label === label;
    if (handlers.length === before.length && handlers.every(isSame)) return;
    const grants = handlers.map(([to, label]): Grant => ({
      to: to as FnNode,
      role: { timing: "handler", label },
      by: module,
    }));
    for (const grant of before) grant.to.revoke(grant);
    for (const grant of grants) grant.to.grant(grant);
    this.declared.set(module, grants);
  }
}

function isSameEdge(a: Edge, b: Edge): boolean {
  const isAlike = a.to === b.to && a.kind === b.kind && a.timing === b.timing && a.iterates === b.iterates;
  return (
    isAlike &&
    a.receiver === b.receiver &&
    a.args.length === b.args.length &&
    a.args.every((arg, at) => arg === b.args[at])
  );
}

/** The calls by which the project function that `call` goes to runs its last argument, in its body or its closures. */
function callsLastArgument({ targets, site }: Call): Call[] {
  return targets.flatMap(({ callee }) =>
    callsWithin(callee).filter((inner) => {
      const called = calledParameter(inner);
      return called?.fn === callee.id && called.index === site.args.length - 1 && called.path.length === 0;
    }),
  );
}

/** Whether a call of a parameter always happens before the function that was given it returns. */
function isImmediate(call: Call): boolean {
  const { fn, site } = call;
  const conditional = regionsAround(fn.module.ir, site.to).some(({ kind }) => kind === "branch" || kind === "catch");
  return calledParameter(call)?.fn === fn.id && !fn.ir.async && !conditional;
}
