import { createRequire } from "node:module";
import type { TSESLint, TSESTree } from "@typescript-eslint/utils";
import { parseSync, visitorKeys } from "oxc-parser";
import { countLeading } from "../analysis/maps.js";
import { lineAt, parse, type ParsedTree, parserOptionsFor } from "../analysis/project/source.js";
import { ancestors, descendants, is, type Node } from "./nodes.js";
import type { SourceFile, TokenOptions } from "./source-file.js";

type Piece = Pick<Node, "range">;

const LINE_BREAK = /\r\n|[\r\n\u2028\u2029]/g;
/** Between the leaves of the tree and the comments there are only keywords and punctuation. */
const TOKEN = /[\p{ID_Continue}$]+|\?\.(?!\d)|=>|\.\.\.|\S/gu;

/** The errors of a text, as an engine would find them before it runs any of it. */
export function syntaxErrorsOf(path: string, text: string): string[] {
  return parseSync(path, text, { ...parserOptionsFor(path), showSemanticErrors: true }).errors.map(
    ({ message }) => message,
  );
}

/** A file as oxc parses it, with what ESLint would add: parents, lines, tokens and scopes. */
export class ParsedFile implements SourceFile {
  readonly name: string;
  readonly derived = new Map<unknown, unknown>();
  readonly visitorKeys = visitorKeys;
  readonly lines: string[];
  readonly ast: SourceFile["ast"];
  private readonly starts: number[];
  private readonly breaks: number[];
  /** The tokens and the comments, in order. */
  private readonly pieces: TSESTree.Token[];
  private scopes: TSESLint.Scope.ScopeManager | undefined;

  /** Nothing for a text that does not parse. */
  static of(path: string, text: string): ParsedFile | undefined {
    // The scope analyser expects the fields of a TypeScript tree.
    const parsed = parse(path, text, { range: true, astType: "ts" });
    return typeof parsed === "string" ? undefined : new ParsedFile(path, text, parsed);
  }

  private constructor(
    readonly path: string,
    readonly text: string,
    parsed: ParsedTree,
  ) {
    this.name = path;
    this.lines = text.split(LINE_BREAK);
    this.starts = [0, ...Array.from(text.matchAll(LINE_BREAK), ({ index, 0: mark }) => index + mark.length)];
    this.breaks = this.starts.slice(1).map((start) => start - 1);

    this.ast = parsed.program as unknown as SourceFile["ast"];
    const leaves: TSESTree.Token[] = [];
    for (const node of descendants(this, this.ast)) {
      this.locate(node);
      for (const child of descendants(this, node, (inner) => inner === node).slice(1)) child.parent = node;
      if (is(node, "Literal"))
        leaves.push(this.token(typeof node.value === "string" ? "String" : "Numeric", ...node.range));
      else if (is(node, "TemplateElement", "JSXText")) leaves.push(this.token("Template", ...node.range));
    }
    // oxc may leave the first line's `#!` out of the comments.
    const hashbang = /^#!.*/.exec(text)?.[0];
    this.ast.comments = [
      ...(hashbang ? [{ value: hashbang.slice(2), start: 0, end: hashbang.length }] : []),
      ...parsed.comments.filter(({ start }) => !hashbang || start > 0),
    ].map(
      ({ value, start, end }) =>
        Object.assign(this.token(text.startsWith("/*", start) ? "Block" : "Line", start, end), {
          value,
        }) as TSESTree.Comment,
    );
    this.pieces = this.withGapsFilled([...leaves, ...this.ast.comments].sort((a, b) => a.range[0] - b.range[0]));
    this.ast.tokens = this.pieces.filter((piece) => !isComment(piece));
  }

  get scopeManager(): TSESLint.Scope.ScopeManager {
    if (this.scopes) return this.scopes;
    // It takes a tenth of a second to load, and only files that are edited need it.
    const { analyze } = createRequire(import.meta.url)(
      "@typescript-eslint/scope-manager",
    ) as typeof import("@typescript-eslint/scope-manager");
    return (this.scopes = analyze(this.ast, { sourceType: "module", lib: [], childVisitorKeys: visitorKeys }));
  }

  getText(node?: Piece): string {
    return node ? this.text.slice(...node.range) : this.text;
  }

  getLocFromIndex(index: number): TSESTree.Position {
    const line = lineAt(this.text, index, this.breaks);
    return { line, column: index - this.starts[line - 1]! };
  }

  getIndexFromLoc({ line, column }: TSESTree.Position): number {
    return this.starts[line - 1]! + column;
  }

  getNodeByRangeIndex(index: number): Node | null {
    const holds = ({ range }: Node): boolean => range[0] <= index && index < range[1];
    return descendants(this, this.ast, (node) => node === this.ast || holds(node)).findLast(holds) ?? null;
  }

  getScope(node: Node): TSESLint.Scope.Scope {
    for (const outer of [node, ...ancestors(node)]) {
      const scope = this.scopeManager.acquire(outer, true);
      if (scope) return scope;
    }
    return this.scopeManager.scopes[0]!;
  }

  getDeclaredVariables(node: Node): TSESLint.Scope.Variable[] {
    return this.scopeManager.getDeclaredVariables(node);
  }

  getTokens(node: Node): TSESTree.Token[] {
    return this.within(node).filter((piece) => !isComment(piece));
  }

  getFirstToken({ range }: Node): TSESTree.Token | null {
    return this.seek(this.indexAt(range[0]), 1);
  }

  getLastToken({ range }: Node, options?: TokenOptions): TSESTree.Token | null {
    return this.seek(this.indexAt(range[1]) - 1, -1, options);
  }

  getTokenBefore({ range }: Piece, options?: TokenOptions): TSESTree.Token | null {
    return this.seek(this.indexAt(range[0]) - 1, -1, options);
  }

  getTokenAfter({ range }: Piece, options?: TokenOptions): TSESTree.Token | null {
    return this.seek(this.indexAt(range[1]), 1, options);
  }

  getAllComments(): TSESTree.Comment[] {
    return this.ast.comments;
  }

  getCommentsBefore(piece: Piece): TSESTree.Comment[] {
    return this.within({ range: [this.getTokenBefore(piece)?.range[1] ?? 0, piece.range[0]] }).filter(isComment);
  }

  getCommentsAfter(piece: Piece): TSESTree.Comment[] {
    return this.within({ range: [piece.range[1], this.getTokenAfter(piece)?.range[0] ?? Infinity] }).filter(isComment);
  }

  getCommentsInside(node: Node): TSESTree.Comment[] {
    return this.within(node).filter(isComment);
  }

  private locate<T extends Piece>(piece: T): T {
    const [start, end] = piece.range;
    return Object.assign(piece, { loc: { start: this.getLocFromIndex(start), end: this.getLocFromIndex(end) } });
  }

  private token(type: string, start: number, end: number): TSESTree.Token {
    return this.locate({
      type,
      value: this.text.slice(start, end),
      range: [start, end] as TSESTree.Range,
    }) as TSESTree.Token;
  }

  private withGapsFilled(known: readonly TSESTree.Token[]): TSESTree.Token[] {
    const pieces: TSESTree.Token[] = [];
    let end = 0;
    for (const piece of [...known, undefined]) {
      // The key and the value of a shorthand, as in `import { "a" }`, are one token.
      if (piece && piece.range[0] < end) continue;
      for (const { index, 0: word } of this.text.slice(end, piece?.range[0]).matchAll(TOKEN))
        pieces.push(this.token(/\w/.test(word) ? "Identifier" : "Punctuator", end + index, end + index + word.length));
      if (piece) end = pieces[pieces.push(piece) - 1]!.range[1];
    }
    return pieces;
  }

  /** The position of the first piece that starts at or after an offset. */
  private indexAt(offset: number): number {
    return countLeading(this.pieces, ({ range }) => range[0] < offset);
  }

  private within({ range }: Piece): TSESTree.Token[] {
    return this.pieces.slice(this.indexAt(range[0]), this.indexAt(range[1]));
  }

  private seek(from: number, step: 1 | -1, { filter, includeComments }: TokenOptions = {}): TSESTree.Token | null {
    for (let index = from, piece; (piece = this.pieces[index]); index += step)
      if ((includeComments || !isComment(piece)) && (filter?.(piece) ?? true)) return piece;
    return null;
  }
}

function isComment(piece: TSESTree.Token): piece is TSESTree.Comment {
  return piece.type === "Line" || piece.type === "Block";
}
