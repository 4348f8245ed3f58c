import { apiKey, byApi } from "../../catalog/api-name.js";
import { pathFunctions } from "../../catalog/path-functions.js";
import { descend, type Step } from "../../checks/trail.js";
import {
  type Call,
  type Fn,
  functionAt,
  isAsyncCode,
  methodName,
  type Module,
  regionsAround,
} from "../../graph/model.js";
import { definitionOf, spell } from "../../graph/syntax.js";
import { type Extent, type MemberExpr, within } from "../../summary/summary.js";
import type { FixSite } from "./fix-site.js";
import { isInside, type Span } from "./span.js";

const PATH_FUNCTIONS = byApi(pathFunctions);
const DEEPEST_HELPER = 4;

/** Decides what has, just before a span, the value that it has when the span's steps use it. */
export class Steadiness {
  /** A helper awaits before it touches the file, perhaps for the start-up that sets the path. */
  private readonly waitsFirst: boolean;

  /** `reached` holds the functions that the span runs. */
  constructor(
    private readonly site: FixSite,
    private readonly span: Span,
    private readonly steps: readonly Step[],
    private readonly reached: ReadonlySet<Fn>,
  ) {
    this.waitsFirst = descend(steps[0]!)
      .slice(1)
      .some(({ call }) => call.fn.awaits.some(({ tick }) => tick < call.site.from));
  }

  variable(module: Module, id: number): boolean {
    const { assignments, owner } = module.summary.variables[id]!;
    return !assignments.some(
      ({ to, initial }) => !initial && functionAt(module, to).id !== owner && this.runsLate(module, to),
    );
  }

  member(module: Module, { object, name }: MemberExpr): boolean {
    const { flow } = this.site.file.analysis.graph;
    const owners = flow.valuesOf(module, object);
    return !flow.heap.stores.get(name)?.some(({ module: writer, store }) => {
      const isSame =
        (writer === module && spell(module.summary, store.object) === spell(module.summary, object)) ||
        flow.valuesOf(writer, store.object).some((value) => owners.includes(value));
      return isSame && this.runsLate(writer, store.to);
    });
  }

  /** Whether everything that some code reads is steady. */
  extent(module: Module, extent: Extent): boolean {
    const { reads, mentionAt } = module.summary;
    return (
      reads.every((read) => !within(read.tick, extent) || this.member(module, read)) &&
      mentionAt.slice(extent.from, extent.to + 1).every((id) => id < 0 || this.variable(module, id))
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
      const { summary } = fn.module;
      return regionsAround(summary, site.to).some(({ facts }) =>
        facts.some(({ subject, truthy }) => {
          if (!truthy || ![subject, definitionOf(summary, subject)].some((e) => mentioned.has(spell(summary, e))))
            return false;
          return fn !== root || ("tick" in subject && this.isInSpan(subject.tick));
        }),
      );
    });
  }

  private helper({ summary, calls, module, id }: Fn, depth: number): boolean {
    const { variables, stores } = module.summary;
    const isOwn = (tick: number): boolean => functionAt(module, tick).id === id;
    const assigns = variables.some(
      ({ owner, assignments }) => owner !== id && assignments.some(({ to, initial }) => !initial && isOwn(to)),
    );
    if (summary.async || assigns || stores.some(({ to }) => isOwn(to))) return false;
    return this.extent(module, summary) && calls.every((inner) => this.call(inner, depth));
  }

  private runsLate(module: Module, tick: number): boolean {
    const fn = functionAt(module, tick);
    if (fn === this.steps[0]!.call.fn) return this.isInSpan(tick);
    return this.reached.has(fn) || (this.waitsFirst && isAsyncCode(fn));
  }

  private isInSpan(tick: number): boolean {
    const node = this.site.nodeAt(tick);
    return node !== undefined && isInside(this.span, node);
  }
}
