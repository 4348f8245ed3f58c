import { dirname } from "node:path";
import { apiLabel } from "../../catalog/api-name.js";
import { UNIQUE_LIKE_NAME } from "../../catalog/path-functions.js";
import { isRemote } from "../../catalog/remote-calls.js";
import type { Graph } from "../callgraph/graph.js";
import { type Call, type Edge, type Fn, functionAt, methodName, type Module, receiverOf } from "../callgraph/model.js";
import { definitionOf, parameterPathOf, spell } from "../ir/queries.js";
import type { ObjectValue } from "../points-to/values.js";
import { relativePath } from "../project/root.js";
import { type Expr, type MemberExpr, memberOf, type ModuleIR, UNKNOWN, within } from "../ir/module-ir.js";
import { isFactory, sameInvocation } from "../callgraph/closures.js";
import { observe } from "../incremental/stage.js";
import { RecursiveMemo } from "../recursive-memo.js";
import { CallFrames } from "./call-frames.js";
import { libraryResult } from "./library-values.js";
import { isRequest, isTakenForUpload, UPLOADS } from "./uploads.js";
import * as t from "./symbolic-value.js";
import type { SymbolicValue } from "./symbolic-value.js";

const MOST_DEFINITIONS = 4;
const REPEATABLE_METHOD = /^(get|resolve|to|path|join)|(Path|Dir|File)$/;

/** For `graph.one`. */
export function evaluatorOf(graph: Graph): SymbolicEvaluator {
  return new SymbolicEvaluator(graph);
}

/**
 * Evaluates expressions, each from the point of view of the function that it is written in. No value depends on what
 * was asked before it, but for the numbers that tell opaque values apart.
 */
export class SymbolicEvaluator {
  private readonly known: RecursiveMemo<Expr, SymbolicValue>;
  readonly frames: CallFrames;
  /** The expression being evaluated, which names the opaque values made for it. */
  private current: { readonly expr: Expr; opaques: number } = { expr: UNKNOWN, opaques: 0 };

  constructor(private readonly graph: Graph) {
    this.known = new RecursiveMemo(graph.kept(SymbolicEvaluator));
    this.frames = new CallFrames((module, expr) => this.of(module, expr), this.known);
  }

  of(module: Module, expr: Expr): SymbolicValue {
    if (expr.kind === "unknown") return this.opaque("…");
    const evaluate = (): SymbolicValue => {
      observe(module);
      const outer = this.current;
      this.current = { expr, opaques: 0 };
      const value = this.evaluate(module, expr);
      this.current = outer;
      return value;
    };
    return this.known.get(expr, evaluate, () =>
      t.apply(`?${this.graph.numberOf(expr)}`, spell(module.ir, expr), [], "opaque"),
    );
  }

  private opaque(label: string, trait: t.Trait = "opaque"): SymbolicValue {
    return t.apply(`?${this.graph.numberOf(this.current.expr)}.${this.current.opaques++}`, label, [], trait);
  }

  private evaluate(module: Module, expr: Expr): SymbolicValue {
    const all = (exprs: readonly Expr[]): SymbolicValue[] => exprs.map((part) => this.of(module, part));
    switch (expr.kind) {
      case "literal":
        return expr.value === null ? t.ABSENT : t.text(String(expr.value));
      case "variable":
        return this.variable(module, expr.id, expr.point);
      case "parameter":
        return this.parameter(module.functions[expr.fn]!, expr.index);
      case "this":
        return t.SELF;
      case "global":
        return this.location(module, expr.name) ?? t.apply(`global:${expr.name}`, expr.name, [], "fixed");
      case "module": {
        const name = this.graph.pointsTo.moduleOf(module, expr.specifier)?.file.name ?? expr.specifier;
        return t.apply(`module:${name}`, "", [], "fixed");
      }
      case "member":
        return this.member(module, expr);
      case "item": {
        const object = this.of(module, expr.object);
        if (!expr.key) return t.apply(`item${this.graph.numberOf(expr)}`, "item", [object], "item");
        const key = this.of(module, expr.key);
        if (key.kind === "text") return t.field(object, key.text);
        // An index is new on each turn of a loop, but the item that it picks is not.
        return t.hasTrait(key, "unique") && t.hasCount(key)
          ? t.apply(`[${key.key}]`, spell(module.ir, expr), [object], "item")
          : t.apply("[]", spell(module.ir, expr), [object, key]);
      }
      case "allocation":
        return this.allocation(module, expr);
      case "function":
        return t.apply(`function${module.index}.${expr.id}`, spell(module.ir, expr), [], "fixed");
      case "result":
        return this.result(module.calls[expr.site]!);
      case "either": {
        const [given = t.ABSENT, ...rest] = all(expr.options);
        const hasDefault = !expr.conditional && parameterPathOf(module.ir, expr.options[0]!) !== undefined;
        return hasDefault ? t.orElse(given, t.either(rest)) : t.either([given, ...rest]);
      }
      case "concat":
        return t.concat(all(expr.parts));
      case "operation":
        // A counter gives each caller in this process a name of its own.
        return expr.operator === "++"
          ? t.apply(`${this.graph.numberOf(expr)}.${t.COUNT}`, t.COUNT, [], "unique")
          : t.apply(expr.operator, "…", all(expr.operands));
      case "cast":
        return this.of(module, expr.value);
      case "typed":
      case "unknown":
        return this.opaque("…");
    }
  }

  private allocation(module: Module, expr: Expr & { kind: "allocation" }): SymbolicValue {
    const all = (exprs: readonly Expr[]): SymbolicValue[] => exprs.map((part) => this.of(module, part));
    const recordOf = (fields: readonly (readonly [string, Expr])[]): SymbolicValue =>
      t.record(
        fields.map(([name]) => name),
        all(fields.map(([, value]) => value)),
      );
    const { kind, properties, items, parents } = module.ir.allocations[expr.id]!;
    if (kind === "list" && items.length > 0 && items.length <= 8)
      return recordOf(items.map((item, i) => [`${i}`, item]));
    const data = properties.filter(([, value]) => value.kind !== "function");
    const isSmall = kind === "object" && data.length > 0 && data.length <= 12;
    if (isSmall && parents.length === 0) return recordOf(data);
    const label = spell(module.ir, expr);
    const trait = parents.length > 0 ? undefined : kind === "list" ? "chosen" : "fixed";
    const whole = t.apply(`object${module.index}.${expr.id}`, label, all(parents), trait);
    // A spread may override a property before it, but a random id is not written beside one for that.
    const lastSpread = Math.max(...parents.map((parent) => pointOf(module.ir, parent) ?? Infinity));
    const isOwn = (value: Expr): boolean =>
      (pointOf(module.ir, value) ?? -1) > lastSpread || t.hasTrait(this.of(module, value), "unique");
    const own = isSmall ? data.filter(([, value]) => isOwn(value)) : [];
    return own.length > 0 ? t.overlay(recordOf(own), whole, label) : whole;
  }

  private location(module: Module, name: string): SymbolicValue | undefined {
    const { path } = module.file;
    const isFile = /^(__filename|import\.meta\.(url|filename))$/.test(name);
    if (!isFile && name !== "__dirname" && name !== "import.meta.dirname") return undefined;
    return t.text(relativePath(this.graph.root, isFile ? path : dirname(path)) || ".");
  }

  private variable(module: Module, id: number, point: number): SymbolicValue {
    const { ir } = module;
    const { assignments, owner: ownerId, name } = ir.variables[id]!;
    const owner = module.functions[ownerId]!;
    const user = functionAt(module, point);
    const local = sameInvocation(user, owner);
    const earlier = local ? assignments.filter(({ to }) => to <= point) : [];
    const dominating = earlier.findLastIndex(({ to }) => within(point, ir.regions[ir.regionAt[to] ?? 0]!));
    const counters = assignments.filter(({ value, to }) => value.kind === "operation" && to > point);
    const visible = earlier.length > 0 ? [...earlier.slice(Math.max(dominating, 0)), ...counters] : assignments;
    if (visible.length === 0 || visible.length > 2 * MOST_DEFINITIONS) {
      return t.apply(`variable${module.index}.${id}`, name, [], ownerId === 0 ? "fixed" : "opaque");
    }
    return t.either(
      visible.map(({ value, to }) => {
        const writer = functionAt(module, to);
        const term = this.of(module, value);
        if (!sameInvocation(writer, owner) || (ownerId === 0 && writer !== owner))
          return this.frames.publish(term, writer);
        const kept = local && ownerId !== 0 ? term : this.frames.keep(term, owner);
        // The variable's name says more than the call that made the value.
        return kept.kind === "apply" && kept.trait !== "fixed" ? { ...kept, label: name } : kept;
      }),
    );
  }

  /** The parameters of a callback that is written where it is passed are known from that call. */
  private parameter(fn: Fn, index: number): SymbolicValue {
    const [edge, second] = fn.incoming.filter(({ carries }) => carries);
    const inline = edge?.kind === "callback" && !second && edge.call.fn === fn.parent && edge.timing !== "handler";
    return (inline && this.callbackArgument(edge, index)) || t.parameter(fn, index);
  }

  private callbackArgument({ call, args, through, iterates }: Edge, index: number): SymbolicValue | undefined {
    const passed = through?.invocation.next ? undefined : through?.invocation.call.site.args[index];
    if (through) return passed && this.frames.lift(this.of(through.edge.to.module, passed), through.edge);
    if (args[index]) return this.of(call.fn.module, args[index]);
    if (iterates) return this.opaque("index", "item");
    return index > 0 ? libraryResult(call, (arg) => this.of(call.fn.module, arg)) : undefined;
  }

  private member(module: Module, expr: MemberExpr): SymbolicValue {
    const { pointsTo } = this.graph;
    const spelled = spell(module.ir, expr);
    const here = this.location(module, spelled);
    if (here) return here;
    const owners = pointsTo.valuesOf(module, expr.object);
    const [api] = owners.flatMap((value) => (value.kind === "api" && value.core ? [apiLabel(value.api)] : []));
    if (api !== undefined && owners.length === 1) {
      const name = `${api}.${expr.name}`;
      if (name === "path.sep") return t.text("/");
      const trait = /^process\.pid$|threadId$/.test(name)
        ? "per-process"
        : name === "process.argv"
          ? "chosen"
          : "fixed";
      return api === "process.argv" ? t.apply(name, name, [], "chosen") : t.apply(name, name, [], trait);
    }
    const object = this.of(module, expr.object);
    if (this.isPerRequest(object, expr.name) || isTakenForUpload(module, expr))
      return t.apply(`own.${expr.name}`, spelled, [object], "unique");
    const [getter] = pointsTo.heap.accessors.has(`get ${expr.name}`)
      ? pointsTo.functionsOf(module, memberOf(expr.object, `get ${expr.name}`))
      : [];
    if (getter)
      return this.frames.substitute(
        this.returned(getter),
        getter,
        () => t.ABSENT,
        () => object,
      );
    const plain = t.field(object, expr.name);
    const reassigned = pointsTo.heap.stores.has(expr.name);
    if (object.kind === "record" && plain !== t.ABSENT && !reassigned) return plain;
    const objects = owners.flatMap((value) =>
      value.kind === "object" && value.allocation?.kind !== "type" ? [value] : [],
    );
    // Which options object a parameter holds is for each caller to say.
    const perCaller = object.kind !== "self" && t.contains(object, ({ kind }) => kind === "parameter");
    const definitions = this.definitions(perCaller ? objects.filter((value) => value.instanceOf) : objects, expr.name);
    if (definitions.length === 0 || definitions.length > MOST_DEFINITIONS) {
      // Two classes may each have a field of this name.
      if (object.kind === "self") return t.apply(`field${module.index}.${expr.name}`, spelled, [object]);
      return plain === t.ABSENT && object.kind === "record" ? t.apply(`.${expr.name}`, spelled, [object]) : plain;
    }
    const term = this.frames.substitute(
      t.either(definitions),
      undefined,
      () => t.ABSENT,
      () => object,
    );
    if (term === t.ABSENT) return plain;
    return objects.filter(({ instanceOf }) => instanceOf).length > 1 && definitions.length > 1
      ? t.choice(term, [object], spelled)
      : term;
  }

  /** Whether `object[name]` is a random id that middleware gives each request. */
  private isPerRequest(object: SymbolicValue, name: string): boolean {
    const stores = isRequest(object) ? (this.graph.pointsTo.heap.stores.get(name) ?? []) : [];
    const given = stores.filter(
      ({ module, store }) =>
        parameterPathOf(module.ir, store.object)?.path.length === 0 && isRequest(this.of(module, store.object)),
    );
    const isId = (value: SymbolicValue): boolean => value.kind === "apply" && value.trait === "unique";
    // An object is no id, and evaluating one takes in all that it was made of.
    return (
      given.length > 0 &&
      given.every(({ module, store }) => definitionOf(module.ir, store.value).kind !== "allocation") &&
      given.every(({ module, store }) => isId(this.of(module, store.value)))
    );
  }

  /** The values that are put in a property of any of `objects`, with `SELF` for the object. */
  private definitions(objects: readonly ObjectValue[], name: string): SymbolicValue[] {
    const { pointsTo } = this.graph;
    const found: SymbolicValue[] = [];
    const family = new Set(objects);
    for (const object of family) {
      const written = pointsTo.heap.ownOf(object).get(name) ?? [];
      for (const value of written.filter(({ kind }) => kind !== "typed" && kind !== "function")) {
        const term = this.of(object.module, value);
        found.push(
          t.rewrite(term, (node) =>
            node.kind === "parameter" ? t.captured(node.fn, node.index, t.SELF) : t.asKept(node),
          ),
        );
      }
      const inherits = written.length === 0 && !object.instanceOf;
      for (const parent of inherits ? (object.allocation?.parents ?? []) : []) {
        for (const value of pointsTo.valuesOf(object.module, parent)) if (value.kind === "object") family.add(value);
      }
    }
    for (const { module, store } of pointsTo.storesInto(family, name)) {
      if (module.file.isTest) continue;
      const writer = functionAt(module, store.to);
      const term = this.of(module, store.value);
      const constructs = writer.ir.members !== undefined || (!writer.ir.home && store.object.kind === "this");
      const builds = constructs || definitionOf(module.ir, store.object).kind === "allocation";
      found.push(builds ? this.frames.keep(term, writer) : this.frames.publish(term, writer));
      if (found.length > MOST_DEFINITIONS) break;
    }
    return found;
  }

  private returned(fn: Fn): SymbolicValue {
    const returns = fn.ir.returns.filter((expr) => expr.kind !== "cast" || expr.value.kind !== "unknown");
    return t.either(returns.map((expr) => this.of(fn.module, expr)));
  }

  private result(call: Call): SymbolicValue {
    const { module } = call.fn;
    const { site } = call;
    const args = (): SymbolicValue[] => site.args.map((arg) => this.of(module, arg));
    const label = `${spell(module.ir, site.callee)}()`;
    const library = libraryResult(call, (arg) => this.of(call.fn.module, arg));
    if (library) return library;
    const edges = call.edges.filter(({ kind }) => kind === "call");
    if (site.kind === "new" || edges.some(({ to }) => isFactory(to))) return t.made(call, args(), true);
    if (edges.length > 0 && edges.length <= MOST_DEFINITIONS) {
      const options = t.either(edges.map((edge) => this.frames.lift(this.returned(edge.to), edge)));
      const object = edges.length > 1 ? receiverOf(call) : undefined;
      const branches =
        edges.length > 1 ||
        edges.some(({ to }) => to.regions.length > 1 && t.contains(this.returned(to), ({ kind }) => kind === "either"));
      return branches ? t.choice(options, object ? [this.of(module, object), ...args()] : args(), label) : options;
    }
    const name = methodName(call) ?? "";
    const receiver = receiverOf(call);
    const [continuation] = call.edges;
    if (name === "then" && continuation) return this.frames.lift(this.returned(continuation.to), continuation);
    if (receiver && (name === "catch" || name === "finally" || name === "toString")) return this.of(module, receiver);
    if (name === "saveRequestFiles") return t.apply(UPLOADS, label, [], "chosen");
    const [api] = call.apis;
    if (api?.callee.module === "p-limit") return t.made(call, args(), true);
    if (UNIQUE_LIKE_NAME.test(label)) return t.apply(`unique${call.fn.index}.${site.to}`, label, [], "unique");
    // What unknown code makes of a whole object or a callback is too far from them to have their traits.
    const given = site.args.filter(({ kind }) => kind !== "allocation" && kind !== "function");
    const isAnswer = api !== undefined && isRemote(api.callee);
    const operands = isAnswer ? [] : [receiver ?? site.callee, ...given].map((operand) => this.of(module, operand));
    const literal = site.args.length > 0 && site.args.every(({ kind }) => kind === "literal");
    if (name in String.prototype || REPEATABLE_METHOD.test(name) || literal)
      return t.apply(`.${name}()`, label, operands);
    const isClock = api?.callee.name === "Date.now";
    return t.apply(`call${call.fn.index}.${site.to}`, label, isClock ? [] : operands, isClock ? undefined : "opaque");
  }
}

function pointOf(ir: ModuleIR, expr: Expr): number | undefined {
  return expr.kind === "result" ? ir.sites[expr.site]!.to : "point" in expr ? expr.point : undefined;
}
