import type { Call, Module } from "../analysis/callgraph/model.js";
import { memo } from "../analysis/maps.js";
import type { View } from "../analysis/project/snapshot.js";
import { ancestors, is, type Node, type NodeOf } from "./nodes.js";
import type { SourceFile } from "./source-file.js";

export type CallNode = NodeOf<"CallExpression" | "NewExpression">;

/** A file's place in the graph. */
export interface Located {
  readonly module: Module;
  readonly view: View;
}

/** Pairs one file's points and calls in the graph with their nodes, each when it is asked for. */
export class CallNodes {
  private readonly nodes = new Map<number, Node | undefined>();
  private byEnd: Map<number, Call> | undefined;

  constructor(
    private readonly source: SourceFile,
    private readonly file: Located,
  ) {}

  /** The node that a point stands for. */
  nodeAt(point: number): Node | undefined {
    return memo(this.nodes, point, () => {
      const { start, end } = this.file.view.locate(this.file.module.file.path, point);
      let node: Node | undefined = this.source.getNodeByRangeIndex(start) ?? undefined;
      while (node && node.range[1] < end) node = node.parent;
      return node;
    });
  }

  /** Nothing for an accessor, or for a call in another file. */
  nodeOf({ fn, site }: Call): CallNode | undefined {
    const isWritten = fn.module === this.file.module && site.kind !== "get" && site.kind !== "set";
    let callee = isWritten ? this.nodeAt(site.to) : undefined;
    for (const node of callee ? ancestors(callee) : []) {
      if (is(node, "CallExpression", "NewExpression")) return node.callee === callee ? node : undefined;
      if (is(node, "TaggedTemplateExpression")) return undefined;
      callee = node;
    }
    return undefined;
  }

  callAt(node: Node): Call | undefined {
    const { module, view } = this.file;
    // A call's span ends where its callee does, and no two callees end together.
    this.byEnd ??= new Map(
      module.calls
        .slice(0, module.ir.sites.length)
        .map((call) => [view.locate(module.file.path, call.site.to).end, call]),
    );
    return is(node, "CallExpression", "NewExpression") ? this.byEnd.get(node.callee.range[1]) : undefined;
  }
}
