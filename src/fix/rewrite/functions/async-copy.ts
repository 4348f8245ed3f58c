import type { Call, Fn } from "../../../analysis/callgraph/model.js";
import { definitionOf } from "../../../analysis/ir/queries.js";
import { indentOf, layoutOf } from "../../../syntax/layout.js";
import { requiredModule } from "../../../syntax/module-system.js";
import { type FunctionNode, is, keyOf, type Node, type Range, variableAt } from "../../../syntax/nodes.js";
import { statementsIn } from "../../../syntax/span.js";
import type { FixSite } from "../../fix-site.js";
import { awaitInstead } from "../calls/callees.js";
import { declareAsync, declaredTypeOf } from "./declare-async.js";
import type { Change, EditSet } from "../edit-set.js";
import { namesIn } from "../imports.js";

const SUFFIX = "Async";
/** A longer function is not worth keeping twice. */
const MOST_LINES = 60;

/** An async function, `loadAsync`, that is written beside `load` for those of its callers that can wait. */
export class AsyncCopy {
  readonly name: string;
  private readonly range: Range;

  /** Nothing unless the function is a declaration, a constant or a method of a class, and the new name is free. */
  static of(site: FixSite, fn: Fn, node: FunctionNode): AsyncCopy | undefined {
    const { parent } = node;
    const isConstant =
      is(parent, "VariableDeclarator") && parent.parent.kind === "const" && parent.parent.declarations.length === 1;
    const isMethod =
      is(parent, "MethodDefinition") && !parent.computed && !parent.override && !parent.decorators?.length;
    const [id, own] = is(node, "FunctionDeclaration")
      ? [node.id, node]
      : node.id
        ? []
        : isConstant
          ? [parent.id, parent.parent]
          : isMethod
            ? [parent.key, parent]
            : [];
    const declared = declaredTypeOf(node);
    if (!own || !is(id, "Identifier", "PrivateIdentifier") || (declared && !is(declared, "TSFunctionType")))
      return undefined;
    const whole = own.parent.type.startsWith("Export") ? own.parent : own;
    const isShort = whole.loc.end.line - whole.loc.start.line < MOST_LINES;
    const isFree = !site.source.text.includes(id.name + SUFFIX);
    return isShort && isFree && (isMethod || statementsIn(whole.parent))
      ? new AsyncCopy(site, fn, node, id, own, whole)
      : undefined;
  }

  /** `own` is the declaration, and `whole` that with its `export`. */
  private constructor(
    readonly site: FixSite,
    private readonly fn: Fn,
    private readonly node: FunctionNode,
    private readonly id: Node & { readonly name: string },
    private readonly own: Node,
    private readonly whole: Node,
  ) {
    this.name = id.name + SUFFIX;
    const comment = site.source.getCommentsBefore(whole).at(-1);
    const isDoc = comment?.value.startsWith("*") && comment.loc.end.line === whole.loc.start.line - 1;
    this.range = [(isDoc ? comment! : whole).range[0], whole.range[1]];
  }

  /** The edits to the copy. */
  within(draft: EditSet): EditSet {
    const { site, id, own, whole } = this;
    const copy = draft.copyOf(whole, this.range);
    if (!copy.claims(id)) return copy;
    if (whole !== own) copy.replace([whole.range[0], own.range[0]], "");
    copy.insert(id.range[0] + id.name.length + Number(is(id, "PrivateIdentifier")), SUFFIX, "close-inner");
    declareAsync(site, copy, this.node);
    return copy;
  }

  /** The edit by which a call awaits the copy, if the caller can name that. From another module it needs `exported`. */
  redirect(site: FixSite, call: Call): Change | undefined {
    const node = site.callOf(call);
    if (!node || is(node.parent, "ChainExpression")) return undefined;
    const callee = is(node.callee, "SequenceExpression") ? node.callee.expressions.at(-1)! : node.callee;
    const written = is(callee, "MemberExpression") && !callee.computed ? callee.property : callee;
    if (!is(written, "Identifier", "PrivateIdentifier") || written.name !== this.id.name) return undefined;
    const rename: Change = (draft) => {
      if (!draft.claims(node)) return;
      draft.insert(written.range[1], SUFFIX, "close-inner");
      draft.await(node);
    };
    if (is(callee, "MemberExpression")) {
      // An interface that describes the object would lack the new method.
      if (this.isMethod) return !site.isTypeScript || is(callee.object, "ThisExpression") ? rename : undefined;
      const member = call.site.callee;
      const holder = member.kind === "member" ? definitionOf(site.module.ir, member.object) : undefined;
      return holder?.kind === "module" && this.isLoadedBy(site, holder.specifier) ? rename : undefined;
    }
    const variable = variableAt(site.source, written, written.name);
    const [definition] = variable?.defs ?? [];
    if (this.isMethod || !variable || !definition || namesIn(site.source).has(this.name)) return undefined;
    if (site === this.site) return definition.name === this.id ? rename : undefined;
    const { parent } = definition.name;
    const isNamed = is(parent, "ImportSpecifier") && site.source.getText(parent) === written.name;
    const isPicked = is(parent, "Property") && parent.shorthand && parent.parent.parent === definition.node;
    const module = isNamed
      ? parent.parent.source!.value
      : isPicked && is(definition.node, "VariableDeclarator")
        ? requiredModule(definition.node.init)
        : undefined;
    if (module === undefined || !this.isLoadedBy(site, module)) return undefined;
    if (is(definition.parent?.parent, "Program"))
      return awaitInstead(site, node, (draft) => draft.imports.name({ module }, this.name, node));
    // A `require` inside a function may be there to break a circle, so the name is taken from that same one.
    const isOnlyUse = variable.references.filter(({ init }) => !init).length === 1;
    return (draft) => {
      if (draft.claims(parent)) draft.insert(parent.range[1], isOnlyUse ? SUFFIX : `, ${this.name}`, "close-inner");
      rename(draft);
    };
  }

  /** The edit to the original's file that lets other modules have the copy. */
  get exported(): Change | undefined {
    const { site, fn, own, whole, name } = this;
    const { source } = site;
    if (this.isMethod) return () => {};
    if (!is(whole.parent, "Program")) return undefined;
    const once =
      (change: Change): Change =>
      (draft) =>
        void (draft.claims(`export ${name}`) && change(draft));
    if (fn.module.ir.format === "esm")
      return once((draft) => this.within(draft).insert(own.range[0], "export ", "before"));
    for (const { identifier } of variableAt(source, whole, this.id.name)?.references ?? []) {
      const { parent } = identifier;
      const isListed = is(parent, "Property") && parent.shorthand;
      const store = isListed ? parent.parent.parent : parent;
      if (!is(store, "AssignmentExpression") || !is(store.parent.parent, "Program")) continue;
      const { left } = store;
      // The copy of a constant is declared just after it, and so before it is exported too.
      if (isListed && source.getText(left) === "module.exports") {
        const isAlone = source.getTokenBefore(parent)!.loc.end.line < parent.loc.start.line;
        const gap = isAlone ? layoutOf(source).newline + indentOf(source, parent) : " ";
        return once((draft) => draft.insert(parent.range[1], `,${gap}${name}`, "close"));
      }
      if (isListed || !is(left, "MemberExpression") || keyOf(left) !== this.id.name) continue;
      const holder = source.getText(left.object);
      const { newline, semicolon } = layoutOf(source);
      if (/^(module\.)?exports$/.test(holder))
        return once((draft) =>
          draft.insert(store.parent.range[1], `${newline}${holder}.${name} = ${name}${semicolon}`, "after"),
        );
    }
    return undefined;
  }

  private get isMethod(): boolean {
    return is(this.own, "MethodDefinition");
  }

  private isLoadedBy({ module, workspace }: FixSite, specifier: string): boolean {
    // Which names of a CommonJS module an `import` gets is up to the loader.
    const isAlike = module.ir.format !== "esm" || this.fn.module.ir.format === "esm";
    return isAlike && workspace.analysis.graph.pointsTo.moduleOf(module, specifier) === this.fn.module;
  }
}
