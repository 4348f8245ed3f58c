import type { TSESLint, TSESTree } from "@typescript-eslint/utils";
import type { Call } from "../../analysis/callgraph/model.js";
import { memo } from "../../analysis/maps.js";
import type { Imports } from "./imports.js";
import { indentOf, layoutOf } from "../../syntax/layout.js";
import { ancestors, contains, is, type Node, type Range } from "../../syntax/nodes.js";
import { guardsIn, tokenBefore, unguardedAfter } from "../../syntax/semicolons.js";
import { statementsIn } from "../../syntax/span.js";
import { mergeSameBranches } from "./same-branches.js";
import { unusedImports } from "./unused-imports.js";
import type { SourceFile } from "../../syntax/source-file.js";

/** Edits that are decided on but not yet written, so that several can share their imports. */
export type Change = (draft: EditSet) => void;

/** A change, and why it is only to be suggested, if so, as a clause. */
export interface Offer {
  readonly change: Change;
  readonly doubt?: string | undefined;
}

/** An awaited call that does what a blocking one did. */
export interface AsyncCounterpart extends Offer {
  /** What is awaited, for the suggestion's label. */
  readonly name: string;
  readonly isAtomic?: boolean;
  /** It takes effect on this thread, and so never in the middle of other synchronous code. */
  readonly commitsInTurn?: boolean;
  /** The calls that it replaces, when that is a write together with its rename. */
  readonly calls?: readonly [Call, Call] | undefined;
}

/** Of the insertions at one offset, what closes comes before what opens, and the outer ones are outermost. */
const LAYERS = [
  "close-inner",
  "close-outer",
  "close",
  "after",
  "import",
  "guard",
  "before",
  "open",
  "indent",
  "open-loop",
  "open-outer",
  "open-inner",
  "replace",
] as const;

/** The layers that belong to the code before their offset. */
const TRAILING: readonly Edit["layer"][] = LAYERS.slice(0, LAYERS.indexOf("guard"));

interface Edit {
  readonly range: Range;
  readonly text: string;
  readonly layer: (typeof LAYERS)[number];
  /** It is not needed if another edit claims this. */
  readonly unless?: unknown;
  /** Its line breaks are layout, and so follow the blocks that other edits put around it. */
  readonly isLayout?: boolean;
}

/** Where an insertion goes, and what it says. */
type Insertion = readonly [offset: number, text: string, layer: Edit["layer"]];

/** One fix in the making. Edits are small, so that a wrapped block can hold converted calls. */
export class EditSet {
  private readonly edits: Edit[] = [];
  private readonly blocks: { readonly open: Edit; readonly close: Edit; readonly indent: string }[] = [];
  private readonly done = new Set<unknown>();
  private readonly copies = new Map<Node, { readonly range: Range; readonly draft: EditSet }>();

  constructor(
    private readonly source: SourceFile,
    readonly imports: Imports,
    private readonly original?: EditSet,
  ) {}

  /** The edits to the file itself, when these are to a copy. */
  get file(): EditSet {
    return this.original ?? this;
  }

  /** The edits to a copy of a declaration, which is written after it. `range` also covers its comment. */
  copyOf(declaration: Node, [from, to]: Range): EditSet {
    const range: Range = [from, this.withoutGuard(to)];
    return memo(this.copies, declaration, () => ({ range, draft: new EditSet(this.source, this.imports, this) })).draft;
  }

  /** True the first time only: two findings can ask for the same edit. */
  claims(subject: unknown): boolean {
    return !this.done.has(subject) && Boolean(this.done.add(subject));
  }

  insert(offset: number, text: string, layer: Edit["layer"]): void {
    const at = TRAILING.includes(layer) ? this.withoutGuard(offset) : offset;
    this.edits.push({ range: [at, at], text, layer });
  }

  /** Inserts the two ends of a new block. The ends of other new blocks inside it move in by `indent`. */
  enclose(opening: Insertion, closing: Insertion, indent: string): void {
    const [open, close] = [opening, closing].map(([offset, text, layer]): Edit => {
      const at = TRAILING.includes(layer) ? this.withoutGuard(offset) : offset;
      return { range: [at, at], text, layer, isLayout: true };
    }) as [Edit, Edit];
    this.edits.push(open, close);
    this.blocks.push({ open, close, indent });
  }

  /** Comments in the range are kept, ahead of the new text. */
  replace([from, to]: Range, text: string): void {
    const range: Range = [from, Math.max(from, this.withoutGuard(to))];
    const { newline } = layoutOf(this.source);
    const indent = /^[ \t]*/.exec(this.source.lines[this.source.getLocFromIndex(range[0]).line - 1]!)![0];
    const kept = this.source
      .getAllComments()
      .filter((comment) => contains({ range: [...range] }, comment))
      .map((comment) => {
        const isLine = (comment.type as string) === "Line";
        return `${this.source.text.slice(...comment.range)}${isLine ? newline + indent : " "}`;
      });
    this.edits.push({ range, text: kept.join("") + text, layer: "replace" });
  }

  /** Deletes a statement, with its line if nothing else is on it. */
  remove({ range }: Node | TSESTree.Token): void {
    const [start, end] = [range[0], this.withoutGuard(range[1])];
    const { text } = this.source;
    const lineStart = text.lastIndexOf("\n", start - 1) + 1;
    const after = /^[ \t]*(\r?\n)?/.exec(text.slice(end, end + 200))!;
    const isAlone = after[1] !== undefined && text.slice(lineStart, start).trim() === "";
    this.replace(isAlone ? [lineStart, end + after[0].length] : [start, after[1] ? end : end + after[0].length], "");
  }

  /** Puts `await` before a call, or before a call of `wrapper` with it, and `suffix` after the awaited value. */
  await(node: Node, suffix = "", wrapper?: string): void {
    const { parent } = node;
    const isOperand =
      (is(parent, "MemberExpression") && parent.object === node) ||
      (is(parent, "CallExpression", "NewExpression") && parent.callee === node) ||
      (is(parent, "BinaryExpression") && parent.operator === "**" && parent.left === node) ||
      is(parent, "TaggedTemplateExpression", "TSNonNullExpression");
    const [start, end] = node.range;
    const [open, close] = wrapper ? [`await ${wrapper}(`, ")"] : ["await ", ""];
    const [opening, closing] = wrapper
      ? (["open-outer", "close-outer"] as const)
      : (["open-inner", "close-inner"] as const);
    if (is(parent, "AwaitExpression") && !suffix && !wrapper) return;
    const depth = suffix.startsWith(" ") ? 2 : Number(isOperand || suffix !== "");
    const continued = depth > 0 && this.continuedBy(node);
    if (continued) this.edits.push({ range: [start, start], text: ";", layer: opening, unless: continued });
    this.insert(start, "(".repeat(depth) + open, opening);
    this.insert(end, `${close}${depth > 0 ? ")" : ""}${suffix}${depth > 1 ? ")" : ""}`, closing);
  }

  /**
   * The whole fix. It always reaches back to the first statement, so that ESLint never applies two fixes in one pass
   * that each decided alone which imports to add and drop.
   */
  finish(): TSESLint.RuleFix {
    const { newline } = layoutOf(this.source);
    const changed = this.edits.flatMap(({ range, layer }) => (layer === "replace" ? range[0] : []));
    for (const [range, text] of mergeSameBranches(this.source, changed, (arm) => this.write(arm)))
      this.replace(range, text);
    for (const [declaration, { range, draft }] of this.copies) {
      draft.guardNextLines();
      this.insert(range[1], newline + newline + indentOf(this.source, declaration) + draft.write(range), "after");
    }
    const replaced = this.edits.flatMap(({ range, layer }) => (layer === "replace" ? [range] : []));
    const written = this.edits.map(({ text }) => text).join("\n");
    // Dropping `const write = promisify(fs.writeFile)` can leave `promisify` unused in turn.
    const first = unusedImports(this.source, replaced, written).map(({ range }) => range);
    const gone = unusedImports(this.source, [...replaced, ...first], written);
    const added = this.imports.edits((node) => gone.some((unused) => contains(unused, node)));
    for (const node of gone) this.drop(node, gone);
    for (const { range, text } of added) {
      // A statement that takes the place of a dropped one must not be dropped with it.
      const around = this.edits.find((edit) => edit.range[0] < range[0] && range[0] < edit.range[1]);
      if (!around) this.insert(range[0], text, "import");
      else this.insert(around.range[0], text.replace(/^(\r?\n)([^]*)/, "$2$1"), "import");
    }
    this.guardNextLines();
    this.insert(this.source.ast.body[0]?.range[0] ?? 0, "", "import");
    const range = this.edits.reduce<[number, number]>(
      ([from, to], edit) => [Math.min(from, edit.range[0]), Math.max(to, edit.range[1])],
      [Infinity, 0],
    );
    return { range, text: this.write(range) };
  }

  /** Where a statement that ends at an offset has its last token, if not on a line that the next one starts. */
  private withoutGuard(end: number): number {
    return guardsIn(this.source).get(end)?.range[1] ?? end;
  }

  /** Gives a `;` to each line that could continue what an edit has left above it. */
  private guardNextLines(): void {
    const endings = new Map<Node, string>();
    for (const { range, text, layer } of this.edits.toSorted(compareEdits)) {
      const next = layer === "replace" || TRAILING.includes(layer) ? unguardedAfter(this.source, range[1]) : undefined;
      if (!next || (text === "" && layer !== "replace")) continue;
      endings.set(next, text.trim() || (endings.get(next) ?? tokenBefore(this.source, range[0])?.value ?? ";"));
    }
    for (const [next, ending] of endings) if (!/[;{]$/.test(ending)) this.insert(next.range[0], ";", "guard");
  }

  /** The text of a range, with the edits that lie in it. */
  private write([from, to]: Range): string {
    const edits = this.edits
      .filter(({ range, unless }) => from <= range[0] && range[1] <= to && !(unless && this.done.has(unless)))
      .sort(compareEdits);
    let end = from;
    let text = "";
    for (const edit of edits) {
      if (edit.range[0] < end) continue;
      text += this.source.text.slice(end, edit.range[0]) + this.textOf(edit);
      end = edit.range[1];
    }
    return text + this.source.text.slice(end, to);
  }

  private textOf(edit: Edit): string {
    if (!edit.isLayout) return edit.text;
    const around = this.blocks.filter(
      ({ open, close }) => compareEdits(open, edit) < 0 && compareEdits(edit, close) < 0,
    );
    return edit.text.replaceAll("\n", `\n${around.map(({ indent }) => indent).join("")}`);
  }

  private drop(node: Node, gone: readonly Node[]): void {
    if (statementsIn(node.parent)) return this.remove(node);
    const siblings = listAround(node);
    const later = siblings.slice(siblings.indexOf(node) + 1);
    const comma = this.source.getTokenAfter(node)!;
    const listed = siblings.filter((sibling) => is(sibling, "ImportSpecifier"));
    if (is(node, "ImportSpecifier") && listed.every((sibling) => gone.includes(sibling))) {
      // Only the default import stays, so the braces go too.
      const close = this.source.getTokenAfter(node, { filter: ({ value }) => value === "}" })!;
      if (later.length === 0) this.replace([siblings[0]!.range[1], close.range[1]], "");
      return;
    }
    if (is(node, "ImportDefaultSpecifier") || later.some((sibling) => !gone.includes(sibling))) {
      const next = this.source.getTokenAfter(comma, { includeComments: true })!;
      return this.replace([node.range[0], next.range[0]], "");
    }
    const before = this.source.getTokenBefore(node)!;
    this.replace([before.value === "," ? before.range[0] : node.range[0], node.range[1]], "");
    if (before.value !== "," && comma.value === "," && later.length === 0) this.replace(comma.range, "");
  }

  /** The statement that the node begins, if a `(` there would be read as a call of the line above. */
  private continuedBy(node: Node): Node | undefined {
    const statement = ancestors(node).find((outer) => is(outer, "ExpressionStatement"));
    const isFirst = statement?.range[0] === node.range[0] && statementsIn(statement.parent);
    return isFirst && !/^[;{:]$/.test(this.source.getTokenBefore(node)?.value ?? ";") ? statement : undefined;
  }
}

function compareEdits(a: Edit, b: Edit): number {
  return a.range[0] - b.range[0] || LAYERS.indexOf(a.layer) - LAYERS.indexOf(b.layer);
}

function listAround({ parent }: Node): readonly Node[] {
  if (is(parent, "ImportDeclaration")) return parent.specifiers;
  if (is(parent, "ObjectPattern")) return parent.properties;
  return is(parent, "VariableDeclaration") ? parent.declarations : [];
}

export function together(changes: readonly Change[]): Change {
  return (draft) => {
    for (const change of changes) if (draft.claims(change)) change(draft);
  };
}
