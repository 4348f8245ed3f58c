import { apiKey, type ApiName, byApi, words } from "../../catalog/api-name.js";
import { deferringWrappers, INSTANCE_LOOKUP, passThroughs } from "../../catalog/callback-takers.js";
import { type Call, functionAt, methodName, type Module, receiverOf } from "../callgraph/model.js";
import { CallNode, type FnNode } from "../callgraph/linking/nodes.js";
import { forwardedParameters } from "../callgraph/linking/wrappers.js";
import { type CallSite, type Expr, memberOf, REJECTED, stringOf } from "../ir/module-ir.js";
import { definitionOf, mayHoldFunction } from "../ir/queries.js";
import { NONE } from "../maps.js";
import {
  callingOf,
  insertedBy,
  itemOf,
  KEYS,
  rejectionOf,
  type Result,
  resultOfGlobal,
  resultOfMethod,
  SETTLED,
} from "./built-ins.js";
import { eachCallee } from "./callees.js";
import { type Callee, CallTargets } from "./call-targets.js";
import { gateTo } from "./guesses/data-gate.js";
import type { Guesses } from "./guesses/guesses.js";
import { type Evaluator, type Heap, KEYED_ITEMS } from "./heap.js";
import type { ModuleValues } from "./module-values.js";
import type { Parameters } from "./parameters.js";
import type { PointsToSet } from "./solver/points-to-set.js";
import type { Propagator } from "./solver/propagator.js";
import { ITEMS } from "./property-names.js";
import { isNamedIn } from "../ir/draft.js";
import { functionOf, isData, type ObjectValue, type Value } from "./values.js";

/** What following calls needs from the rest of the analysis. */
interface Solver extends Evaluator {
  readonly sets: Propagator<Value>;
  readonly heap: Heap;
  readonly outside: ModuleValues;
  readonly parameters: Parameters;
  readonly guesses: Guesses;
}

const PASS_THROUGHS = byApi(passThroughs);
const DEFERRING_WRAPPERS = byApi(deferringWrappers);
const NEW_COLLECTIONS = new Set([
  "Map",
  "Set",
  "WeakMap",
  "Array",
  "Object.values",
  "Object.entries",
  "Object.fromEntries",
]);
const DISPATCHED: ReadonlySet<Expr["kind"]> = new Set(["parameter", "item", "either"]);
const TAKING_METHODS = new Set(words("pop shift at find findLast deref"));
const SAME_ITEMS_METHODS = new Set(
  words("filter slice splice sort toSorted reverse toReversed values entries set add fill"),
);

/** The part of the points-to analysis that follows calls: who is called, with what, and what comes back. */
export class CallFlow {
  readonly targets: CallTargets;

  constructor(private readonly pointsTo: Solver) {
    this.targets = new CallTargets(pointsTo);
  }

  /** Starts to find the targets of a module's calls, and of the accessors that it may run. */
  load(module: Module): void {
    const { getters, accessors } = this.pointsTo.heap.names;
    for (const call of module.calls) this.resolve(call as CallNode);
    if (accessors.size === 0) return;
    const called = module.ir.sites.flatMap(({ callee }) =>
      callee.kind === "member" && callee.point >= 0 && getters.has(callee.name) ? [callee] : [],
    );
    const read = module.ir.reads.filter((member) => isNamedIn(member, getters));
    for (const { object, name, point } of new Set([...read, ...called])) {
      this.resolveAccessor(module, "get", object, name, { from: point, to: point, args: NONE });
    }
    for (const { object, name, value, from, to } of module.ir.stores) {
      if (name !== undefined && accessors.has(`set ${name}`))
        this.resolveAccessor(module, "set", object, name, { from, to, args: [value] });
    }
  }

  private resolve(call: CallNode): void {
    const { module } = call.fn;
    const point = call.site.to;
    eachCallee(this.pointsTo, call, (callee) => this.addTarget(call, callee));
    const name = methodName(call);
    const receiver = receiverOf(call);
    const [first] = call.site.args;
    if (name === undefined || !receiver || !first) return;
    const { args } = call.site;
    if ((name === "set" ? args : insertedBy(name, args)).some(mayHoldFunction))
      this.followInsertion(call, name, receiver);
    const calling = name === "bind" ? { callee: receiver, args: args.slice(1), self: first } : callingOf(call);
    if (!calling) return;
    const arrival = { ...calling, module, point };
    if (calling.callee.kind === "function")
      return this.pointsTo.parameters.arrive(module.functions[calling.callee.id]!, arrival);
    this.pointsTo.sets.each(this.pointsTo.setOf(module, calling.callee), (value) => {
      if (value.kind === "object" && value.fn) this.pointsTo.parameters.arrive(value.fn, arrival);
    });
  }

  /** The call is made once the property is found to have an accessor. */
  private resolveAccessor(
    module: Module,
    kind: "get" | "set",
    object: Expr,
    name: string,
    { from, to, args }: Pick<CallSite, "from" | "to" | "args">,
  ): void {
    const { pointsTo } = this;
    let call: CallNode | undefined;
    pointsTo.sets.each(pointsTo.memberOf(pointsTo.setOf(module, object), `${kind} ${name}`), (value) => {
      if (!functionOf(value)) return;
      const callee: Expr = { kind: "member", object, name, point: to };
      call ??= new CallNode(functionAt(module, to) as FnNode, { kind, callee, args, from, to, use: "value" });
      this.addTarget(call, { value, args, receiver: object, indirect: false });
    });
  }

  fillResult(call: Call, into: PointsToSet<Value>): void {
    const { pointsTo } = this;
    const { sets, heap } = pointsTo;
    const { module } = call.fn;
    const pipe = (expr: Expr | undefined): void => expr && sets.pipe(pointsTo.setOf(module, expr), into);
    // Code that runs whatever it is given would hand each caller the data that was meant for all the others.
    const { kind } = definitionOf(module.ir, call.site.callee);
    const isDispatch = DISPATCHED.has(kind);
    const results = kind === "parameter" ? gateTo(sets, pointsTo.guesses, into) : into;
    eachCallee(pointsTo, call, ({ value, args }) => {
      const fn = functionOf(value);
      if (fn) {
        if (call.site.kind === "new") sets.add(into, heap.instanceOf(fn));
        const { returned, wrapped } = forwardedParameters(fn);
        for (const index of [...returned.values(), ...wrapped.values()]) pipe(args[index]);
        if (isDispatch && fn.module !== module) {
          return sets.each(pointsTo.returnsOf(fn), (result) => {
            if (!isData(result)) sets.add(results, result);
          });
        }
        if (returned.size === 0) return sets.pipe(pointsTo.returnsOf(fn), results);
        for (const expr of fn.ir.returns)
          if (!returned.has(expr)) pointsTo.handOn(pointsTo.setOf(fn.module, expr), into);
      } else if (value.kind !== "api" || !this.fillApiResult(call, value.api, args, into)) {
        heap.read(value, "()", into);
      }
    });

    const name = methodName(call);
    const receiver = receiverOf(call);
    const { args } = call.site;
    if (name === undefined || !receiver) return;
    if (name === "catch" && args[0]) pipe(memberOf(args[0], "()"));
    if (name === "catch" || name === "finally") return pipe(receiver);
    if (name === "then")
      return args[0] && sets.each(pointsTo.setOf(module, args[0]), (fn) => heap.read(fn, "()", into));
    // `Array.prototype.slice.call(arguments)`
    if (name === "call" && receiver.kind === "member" && receiver.name === "slice") return pipe(args[0]);
    const result = resultOfMethod(name, receiver, args);
    if (!result && name !== "bind" && name !== "get" && !TAKING_METHODS.has(name) && !SAME_ITEMS_METHODS.has(name))
      return;
    const give = result && this.giver(call, result, into);
    sets.each(pointsTo.setOf(module, receiver), (value) => {
      if (name === "bind") return this.bind(value, args.length - 1, into);
      if (value.kind !== "object" || !value.isCollection) return;
      const key = name === "get" ? literalKey(module, args[0]) : undefined;
      if (key !== undefined) for (const slot of [key, ITEMS]) heap.read(value, slot, into);
      else if (name === "get" || TAKING_METHODS.has(name)) heap.readAny(value, into);
      else if (give) give();
      else sets.add(into, value);
    });
  }

  /** A function that adds a built-in's result to `into`. However often it runs, it makes one object. */
  private giver({ fn: { module }, site }: Call, result: Result, into: PointsToSet<Value>): () => void {
    const { pointsTo } = this;
    let made: ObjectValue | undefined;
    return () =>
      "made" in result
        ? pointsTo.sets.add(into, (made ??= pointsTo.heap.madeAt(module, site.to, result.made)))
        : pointsTo.sets.pipe(pointsTo.setOf(module, result), into);
  }

  private fillApiResult(call: Call, api: ApiName, args: readonly Expr[], into: PointsToSet<Value>): boolean {
    const [first] = args;
    const { pointsTo } = this;
    const { module } = call.fn;
    const key = apiKey(api);
    const isGlobal = api.module === "globalThis";
    const rejection = isGlobal ? rejectionOf(api.name, args) : undefined;
    if (rejection) {
      const give = this.giver(call, { made: { kind: "object", properties: [[REJECTED, rejection]] } }, into);
      pointsTo.sets.each(pointsTo.setOf(module, rejection), (value) => value.kind === "object" && give());
    }
    const result = isGlobal ? resultOfGlobal(api.name, call, args) : undefined;
    if (result) this.giver(call, result, into)();
    else if (PASS_THROUGHS.has(key) || key === "globalThis:Promise.all") {
      if (first) pointsTo.sets.pipe(pointsTo.setOf(module, first), into);
    } else if (DEFERRING_WRAPPERS.has(key) && first) {
      pointsTo.sets.each(pointsTo.setOf(module, first), (value) => {
        if (value.kind === "object" && value.fn)
          pointsTo.sets.add(into, { kind: "bound", fn: value.fn, skip: 0, deferred: true });
      });
    } else if (key === "module:createRequire()" || key === "globalThis:process.getBuiltinModule") {
      pointsTo.sets.pipe(pointsTo.outside.imported(module, stringOf(first) ?? ".", "require"), into);
    } else if (isGlobal && NEW_COLLECTIONS.has(api.name)) {
      const items: Expr[] = first ? [{ kind: "item", object: first }] : [];
      const pairs = /Map$|fromEntries/.test(api.name);
      const values = items.map((item): Expr =>
        pairs ? { kind: "item", object: item, key: { kind: "literal", value: 1 } } : item,
      );
      pointsTo.sets.add(into, this.collectionOf(module, call.site.to, values));
    } else {
      if (first && INSTANCE_LOOKUP.test(key))
        pointsTo.sets.each(pointsTo.setOf(module, first), (value) => {
          if (value.kind === "object" && value.fn?.ir.members !== undefined)
            pointsTo.sets.add(into, pointsTo.heap.instanceOf(value.fn));
        });
      return false;
    }
    return true;
  }

  private collectionOf(module: Module, point: number, items: Expr[]): ObjectValue {
    return this.pointsTo.heap.madeAt(module, point, { kind: "list", items });
  }

  private bind(value: Value, skip: number, into: PointsToSet<Value>): void {
    const fn = functionOf(value);
    if (fn && skip > 0 && value.kind === "object") this.pointsTo.sets.add(into, { kind: "bound", fn, skip });
    else if (fn || value.kind === "api") this.pointsTo.sets.add(into, value);
  }

  /** Follows `push`, `add` and `set` into collections. */
  private followInsertion(call: CallNode, name: string, receiver: Expr): void {
    const { pointsTo } = this;
    const { module } = call.fn;
    const { args } = call.site;
    pointsTo.sets.each(pointsTo.setOf(module, receiver), (object) => {
      if (object.kind !== "object" || !object.isCollection) return;
      this.targets.add(call, { value: undefined, args, receiver, indirect: false });
      for (const value of insertedBy(name, args)) pointsTo.heap.write(object, ITEMS, { module, value });
      if (name !== "set" || !args[0] || !args[1]) return;
      pointsTo.heap.write(object, KEYS, { module, value: args[0] });
      const key = literalKey(module, args[0]);
      for (const slot of key === undefined ? [ITEMS] : [key, KEYED_ITEMS]) {
        pointsTo.heap.write(object, slot, { module, value: args[1] });
      }
    });
  }

  private addTarget(call: CallNode, callee: Callee & { readonly value: Value }): void {
    const fn = functionOf(callee.value);
    if (fn || callee.value.kind !== "object") this.targets.add(call, callee);
    const { module } = call.fn;
    const { value, args, receiver, indirect } = callee;
    if (value.kind === "object" && value.allocation?.properties[0]?.[0] === SETTLED && args[0])
      this.pointsTo.heap.write(value, SETTLED, { module, value: args[0] });
    if (!fn) return;
    const list = indirect && args.length === 0 && methodName(call) === "apply" ? call.site.args[1] : undefined;
    const last = list ? itemOf(list) : args.at(-1);
    const spreads = last?.kind === "item" && !last.key;
    const self = call.site.kind === "call" && (indirect || !fn.ir.home) ? receiver : undefined;
    this.pointsTo.parameters.arrive(fn, { module, point: call.site.to, args: list ? [last!] : args, spreads, self });
  }
}

function literalKey(module: Module, key: Expr | undefined): string | undefined {
  const value = key && definitionOf(module.ir, key);
  return value?.kind === "literal" ? `[=${value.value}]` : undefined;
}
