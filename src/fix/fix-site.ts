import type { Call, Fn, Module } from "../analysis/callgraph/model.js";
import type { Races } from "../analysis/checks/races/races.js";
import type { FileUse } from "../analysis/effects/file-uses.js";
import type { Extent } from "../analysis/ir/module-ir.js";
import { memo } from "../analysis/maps.js";
import type { SymbolicEvaluator } from "../analysis/paths/symbolic-evaluator.js";
import { CallNodes } from "../syntax/call-nodes.js";
import { ancestors, type FunctionNode, is, isFunction, type Node, type NodeOf, type Range } from "../syntax/nodes.js";
import { isSilenced } from "../syntax/silenced.js";
import type { SourceFile } from "../syntax/source-file.js";
import type { Workspace } from "./workspace.js";

/** A file that may be edited, both as the graph knows it and as it is written. */
export class FixSite {
  readonly isTypeScript: boolean;
  private readonly nodes: CallNodes;

  private constructor(
    readonly workspace: Workspace,
    readonly module: Module,
    readonly source: SourceFile,
  ) {
    this.isTypeScript = /\.[cm]?tsx?$/.test(source.name) || /<script[^>]*lang=.?ts/.test(source.text);
    this.nodes = new CallNodes(source, { module, view: workspace.view });
  }

  /** Nothing for a module that may not be edited. */
  static of(workspace: Workspace, module: Module): FixSite | undefined {
    return memo(workspace.one(Sites).byModule, module, () => {
      const source = workspace.open(module);
      return source && new FixSite(workspace, module, source);
    });
  }

  get races(): Races {
    return this.workspace.races;
  }

  get symbolic(): SymbolicEvaluator {
    return this.workspace.analysis.symbolic;
  }

  usesThrough(call: Call): readonly FileUse[] {
    return this.workspace.usesThrough(call);
  }

  nodeAt(point: number): Node | undefined {
    return this.nodes.nodeAt(point);
  }

  /** The call or `new` expression, or for an accessor the member expression. Nothing for a call in another file. */
  nodeOf(call: Call): Node | undefined {
    const { fn, site } = call;
    if (site.kind !== "get" && site.kind !== "set") return this.nodes.nodeOf(call);
    const start = fn.module === this.module ? this.nodeAt(site.to) : undefined;
    return is(start, "MemberExpression") ? start : start?.parent;
  }

  /** The node of a plain call, whose callee and arguments can be edited. */
  callOf(call: Call): NodeOf<"CallExpression"> | undefined {
    const node = this.nodeOf(call);
    const isPlain = is(node, "CallExpression") && !node.optional && !node.arguments.some((a) => is(a, "SpreadElement"));
    // With `call`, `apply` or `bind`, the arguments that are written are not those that are passed.
    const isDirect = call.apis.every(({ args }) => args.length === call.site.args.length);
    return isPlain && isDirect && !/\.(call|apply)$/.test(this.source.getText(node.callee)) ? node : undefined;
  }

  functionOf(fn: Fn): FunctionNode | undefined {
    const node = fn.module === this.module && fn.id > 0 ? this.nodeAt(fn.ir.from) : undefined;
    if (!node || fn.ir.members !== undefined || fn.ir.lowered) return undefined;
    return [node, ...ancestors(node)].find(isFunction);
  }

  /** The calls of `fn` itself that are written in a range. */
  callsIn(fn: Fn, range: Range): Call[] {
    return fn.calls.filter(({ site }) => this.isIn(site.to, range));
  }

  /** The points of `fn` that are written in a range. */
  extentOf({ ir }: Fn, range: Range): Extent {
    const extent = { from: Infinity, to: -1 };
    for (let point = ir.from; point <= ir.to; point++) {
      if (!this.isIn(point, range)) continue;
      extent.from = Math.min(extent.from, point);
      extent.to = point;
    }
    return extent;
  }

  /** Whether a comment turns a rule off at a call or a node. */
  silences(rule: "no-blocking-in-async" | "no-unlocked-write", subject: Call | Node): boolean {
    const node = "site" in subject ? this.nodeAt(subject.site.to) : subject;
    return node !== undefined && isSilenced(this.source, rule, node.loc.start);
  }

  private isIn(point: number, [from, to]: Range): boolean {
    const { start } = this.workspace.view.locate(this.module.file.path, point);
    return start >= from && start < to;
  }
}

class Sites {
  readonly byModule = new Map<Module, FixSite | undefined>();
}
