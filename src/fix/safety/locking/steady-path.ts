import { apiKey, byApi } from "../../../catalog/api-name.js";
import { pathFunctions } from "../../../catalog/path-functions.js";
import { descend, type Step } from "../../../analysis/effects/propagation.js";
import {
  type Call,
  encloses,
  type Fn,
  functionAt,
  isAsyncCode,
  methodName,
  type Module,
  regionsAround,
} from "../../../analysis/callgraph/model.js";
import type { Effects } from "../../../analysis/effects/summary/effects.js";
import { definitionOf, spell } from "../../../analysis/ir/queries.js";
import { type Extent, type MemberExpr, within } from "../../../analysis/ir/module-ir.js";
import type { FixSite } from "../../fix-site.js";
import { ownerOf } from "../../../syntax/nodes.js";
import { contains, descendants, is, type Node, variableAt } from "../../../syntax/nodes.js";
import { isInside, type Span } from "../../../syntax/span.js";

const PATH_FUNCTIONS = byApi(pathFunctions);
const DEEPEST_HELPER = 4;

/** Decides what has, just before a span, the value that it has when the span's steps use it. */
export class Steadiness {
  /** A helper awaits a promise made elsewhere, perhaps that of the start-up that sets the path. */
  private readonly waitsFirst: boolean;
  /** The functions in which the span changes memory. */
  private readonly writers: ReadonlySet<Fn>;

  /** `effects` are those of the span. */
  constructor(
    private readonly site: FixSite,
    private readonly span: Span,
    private readonly steps: readonly Step[],
    effects: Effects,
  ) {
    this.waitsFirst = [...effects.suspends.values()].some(({ call }) => !call);
    this.writers = new Set([...effects.writes.values()].map(({ spot }) => functionAt(spot.module, spot.point)));
  }

  variable(module: Module, id: number): boolean {
    const { assignments, owner } = module.ir.variables[id]!;
    return !assignments.some(
      ({ to, initial }) => !initial && functionAt(module, to).id !== owner && this.runsLate(module, to),
    );
  }

  member(module: Module, { object, name }: MemberExpr): boolean {
    const { pointsTo } = this.site.workspace.analysis.graph;
    const owners = pointsTo.valuesOf(module, object);
    return !pointsTo.heap.stores.get(name)?.some(({ module: writer, store }) => {
      const isSame =
        (writer === module && spell(module.ir, store.object) === spell(module.ir, object)) ||
        pointsTo.valuesOf(writer, store.object).some((value) => owners.includes(value));
      return isSame && this.runsLate(writer, store.to);
    });
  }

  /** Whether everything that some code reads is steady. */
  extent(module: Module, extent: Extent): boolean {
    const { reads, mentionAt } = module.ir;
    return (
      reads.every((read) => !within(read.point, extent) || this.member(module, read)) &&
      mentionAt.slice(extent.from, extent.to + 1).every((id) => id < 0 || this.variable(module, id))
    );
  }

  /** Whether an expression that `fn` evaluates can be copied, as it is, to just before the span. */
  node(node: Node, fn: Fn): boolean {
    const { site, span } = this;
    const { source } = site;
    const means = (part: Node): boolean => {
      if (is(part, "ThisExpression"))
        return encloses(this.steps[0]!.call.fn, fn) && (fn === this.steps[0]!.call.fn || fn.ir.arrow);
      if (!is(part, "Identifier")) return !/^(Await|Yield|Assignment|Update)|Function/.test(part.type);
      if (is(part.parent, "MemberExpression") && part.parent.property === part && !part.parent.computed) return true;
      const variable = variableAt(source, part, part.name);
      const isSetHere = (id: Node): boolean => ownerOf(id) === span.owner && id.range[0] >= span.range[0];
      return (
        variable === variableAt(source, span.nodes[0]!, part.name) &&
        !variable?.references.some((reference) => reference.isWrite() && isSetHere(reference.identifier))
      );
    };
    const points = Array.from({ length: fn.ir.to - fn.ir.from + 1 }, (_, index) => fn.ir.from + index);
    const own = points.filter((point) => {
      const { start, end } = site.workspace.view.locate(site.module.file.path, point);
      return contains(node, { range: [start, end] });
    });
    return (
      descendants(source, node).every(means) &&
      site.callsIn(fn, node.range).every((call) => this.call(call)) &&
      this.extent(site.module, { from: own[0] ?? 0, to: own.at(-1) ?? -1 })
    );
  }

  /** Whether making a call once more changes nothing and gives the same path. */
  call(call: Call, depth = 0): boolean {
    if (call.targets.length > 0) {
      return depth < DEEPEST_HELPER && call.targets.every(({ callee }) => this.helper(callee, depth + 1));
    }
    const [api] = call.apis;
    const gives = api && PATH_FUNCTIONS.get(apiKey(api.callee))?.gives;
    if (gives) return /^(join|same|pure)$/.test(gives) && !/realpath|Promise/.test(api.callee.name);
    const method = methodName(call) ?? "";
    return /Error$|^isAbsolute$/.test(api?.callee.name ?? "") || method in String.prototype || method === "test";
  }

  /** Whether the span tests one of these expressions before it uses the file, as a store does that can do without. */
  isGuarded(mentioned: ReadonlySet<string>): boolean {
    const root = this.steps[0]!.call.fn;
    return this.steps.flatMap(descend).some(({ call: { fn, site } }) => {
      const { ir } = fn.module;
      return regionsAround(ir, site.to).some(({ facts }) =>
        facts.some(({ subject, truthy }) => {
          if (!truthy || ![subject, definitionOf(ir, subject)].some((e) => mentioned.has(spell(ir, e)))) return false;
          return fn !== root || ("point" in subject && this.isInSpan(subject.point));
        }),
      );
    });
  }

  private helper({ ir, calls, module, id }: Fn, depth: number): boolean {
    const { variables, stores } = module.ir;
    const isOwn = (point: number): boolean => functionAt(module, point).id === id;
    const assigns = variables.some(
      ({ owner, assignments }) => owner !== id && assignments.some(({ to, initial }) => !initial && isOwn(to)),
    );
    if (ir.async || assigns || stores.some(({ to }) => isOwn(to))) return false;
    return this.extent(module, ir) && calls.every((inner) => this.call(inner, depth));
  }

  private runsLate(module: Module, point: number): boolean {
    const fn = functionAt(module, point);
    if (fn === this.steps[0]!.call.fn) return this.isInSpan(point);
    return this.writers.has(fn) || (this.waitsFirst && isAsyncCode(fn));
  }

  private isInSpan(point: number): boolean {
    const node = this.site.nodeAt(point);
    return node !== undefined && isInside(this.span, node);
  }
}
