import { isBuiltin } from "node:module";
import type { TSESLint } from "@typescript-eslint/utils";
import { memo } from "../../analysis/maps.js";
import { indentOf, layoutOf, quoted } from "../../syntax/layout.js";
import { loadedModule, type ModuleSystem, moduleSystemOf, requiredModule } from "../../syntax/module-system.js";
import { is, isDirective, keyOf, type Node, type NodeOf, variableAt } from "../../syntax/nodes.js";
import { endingAt, lastPieceOf } from "../../syntax/semicolons.js";
import { perFile, type SourceFile } from "../../syntax/source-file.js";

/** One of our own entries, under `settings.interlock.helpers`, or any other module. */
export type ImportSource = "locks" | "scheduler" | { readonly module: string };

/**
 * How to name an export of a module at a node, and the edits that import it: none if the file already does.
 * `local` can be a member, such as `locks.withFileLock`.
 */
export function importName(
  source: SourceFile,
  helpers: string,
  from: ImportSource,
  name: string,
  at: Node,
): { local: string; edits: TSESLint.RuleFix[] } {
  const imports = new Imports(source, helpers);
  return { local: imports.name(from, name, at), edits: imports.edits() };
}

/** The imports that one fix needs. Ask for each name, then take the edits once. */
export class Imports {
  /** Module, then export, then local name. */
  private readonly added = new Map<string, Map<string, string>>();
  private readonly chosen = new Set<string>();
  private knownSystem: ModuleSystem | undefined;
  private earliestUse = Infinity;

  /** `helpers` is the module prefix of our own entries. */
  constructor(
    private readonly source: SourceFile,
    private readonly helpers: string,
  ) {}

  /** `alias` is the local name to try if the export's own is taken. */
  name(from: ImportSource, name: string, at: Node, alias = name): string {
    const module = typeof from === "string" ? `${this.helpers.replace(/\/$/, "")}/${from}` : from.module;
    const existing = this.existing(module, name, at);
    if (existing) return existing;
    this.earliestUse = Math.min(this.earliestUse, at.range[0]);
    const names = memo(this.added, module, () => new Map<string, string>());
    if (this.system !== "import-equals") return memo(names, name, () => this.freeName(name, alias));
    const whole = /[a-z]\w*(?=(\.\w+)?$)/i.exec(module)?.[0] ?? "imported";
    return `${memo(names, "*", () => this.freeName(whole, whole))}.${name}`;
  }

  /** The name of a CommonJS package's own value, which is the default export for `import`. */
  whole(module: string, alias: string, at: Node): string {
    const existing = this.existing(module, this.system === "import" ? "default" : "*", at);
    if (existing && !existing.endsWith(".default")) return existing;
    this.earliestUse = Math.min(this.earliestUse, at.range[0]);
    const names = memo(this.added, module, () => new Map<string, string>());
    return memo(names, "*", () => this.freeName(alias, alias));
  }

  /** `isGone` tells which specifiers and properties the same fix deletes, so that none is merged into. */
  edits(isGone: (node: Node) => boolean = () => false): TSESLint.RuleFix[] {
    const merges: TSESLint.RuleFix[] = [];
    const lines: string[] = [];
    for (const [module, names] of this.added) {
      const separator = this.system === "import" ? " as " : ": ";
      const items = [...names].map(([name, local]) => (name === local ? name : `${name}${separator}${local}`));
      const last = names.has("*") ? undefined : this.listToJoin(module, isGone);
      if (last) {
        const isAlone = this.source.getTokenBefore(last)?.loc.end.line !== last.loc.start.line;
        const gap = isAlone ? `${layoutOf(this.source).newline}${indentOf(this.source, last)}` : " ";
        merges.push(insertAt(last.range[1], items.map((item) => `,${gap}${item}`).join("")));
      } else {
        lines.push(this.statement(module, names.get("*") ?? `{ ${items.join(", ")} }`));
      }
    }
    return lines.length > 0 ? [...merges, this.insert(lines)] : merges;
  }

  private get system(): ModuleSystem {
    return (this.knownSystem ??= moduleSystemOf(this.source));
  }

  private existing(module: string, name: string, at: Node): string | undefined {
    for (const { exported, local, node } of this.bindingsOf(module)) {
      if (exported !== name && exported !== "*") continue;
      // A `require` further down may not have run yet.
      if (!is(node.parent, "ImportDeclaration") && node.range[0] > at.range[0]) continue;
      const variable = variableAt(this.source, at, local.name);
      if (!variable?.identifiers.includes(local)) continue;
      if (variable.references.some((reference) => reference.isWrite() && !reference.init)) continue;
      return exported === name ? local.name : `${local.name}.${name}`;
    }
    return undefined;
  }

  private listToJoin(module: string, isGone: (node: Node) => boolean): Node | undefined {
    const listed = this.bindingsOf(module).filter(
      ({ node }) =>
        !isGone(node) &&
        (this.system === "import"
          ? is(node, "ImportSpecifier")
          : this.system === "require" && is(node, "Property") && node.range[0] < this.earliestUse),
    );
    return listed.at(-1)?.node;
  }

  private bindingsOf(module: string): Binding[] {
    return memo(bindingsIn(this.source), module, () => this.findBindings(module));
  }

  private findBindings(module: string): Binding[] {
    const bare = (name: string | undefined): string | undefined => name?.replace(/^node:/, "");
    const matches = (name: string | undefined): boolean => bare(name) === bare(module);
    return this.source.ast.body.flatMap((statement): Binding[] => {
      if (is(statement, "VariableDeclaration")) {
        return statement.declarations.filter(({ init }) => matches(requiredModule(init))).flatMap(requiredBindings);
      }
      if (!is(statement, "ImportDeclaration", "TSImportEqualsDeclaration")) return [];
      if (statement.importKind === "type" || !matches(loadedModule(statement))) return [];
      if (!is(statement, "ImportDeclaration")) return [{ exported: "*", local: statement.id, node: statement }];
      return statement.specifiers.flatMap((node): Binding[] => {
        if (is(node, "ImportSpecifier")) {
          const exported = is(node.imported, "Identifier") ? node.imported.name : node.imported.value;
          return node.importKind === "type" ? [] : [{ exported, local: node.local, node }];
        }
        // The default export of one of Node's own modules is the whole module.
        const isWhole = is(node, "ImportNamespaceSpecifier") || isBuiltin(module);
        return [{ exported: isWhole ? "*" : "default", local: node.local, node }];
      });
    });
  }

  private freeName(name: string, alias: string): string {
    const taken = namesIn(this.source);
    const isFree = (candidate: string): boolean => !taken.has(candidate) && !this.chosen.has(candidate);
    let free = isFree(name) ? name : alias;
    for (let number = 2; !isFree(free); number++) free = `${alias}${number}`;
    this.chosen.add(free);
    return free;
  }

  private statement(module: string, target: string): string {
    const specifier = quoted(this.source, module);
    if (this.system === "import") return `import ${target} from ${specifier}`;
    return `${this.system === "require" ? "const" : "import"} ${target} = require(${specifier})`;
  }

  /** After the packages that the file loads first, and before its own modules, which could call back into it. */
  private insert(lines: readonly string[]): TSESLint.RuleFix {
    const { newline, semicolon } = layoutOf(this.source);
    const { body } = this.source.ast;
    const isLoad = (node: Node): boolean =>
      this.system === "import" ? is(node, "ImportDeclaration") : loadedModule(node) !== undefined;
    const firstLoad = body.findIndex((node) => isLoad(node) && node.range[0] < this.earliestUse);
    const isUsable = firstLoad >= 0 && !body.slice(0, firstLoad).some((node) => this.callsOwnCode(node));
    let next = isUsable ? firstLoad : body.findIndex((node) => !isDirective(node));
    while (body[next] && isLoad(body[next]!) && !loadedModule(body[next]!)?.startsWith(".")) next++;
    const [previous, following] = [body[next - 1], body[next]];
    const textAt = (offset: number): string => lines.join(semicolon + newline) + endingAt(this.source, offset);
    if (previous && (isLoad(previous) || isDirective(previous))) {
      const { range, loc } = lastPieceOf(this.source, previous);
      const isShared = following?.loc.start.line === loc.end.line;
      return insertAt(range[1], `${newline}${textAt(range[1])}${isShared ? newline : ""}`);
    }
    const start = following ? this.startWithComments(following) : this.source.text.length;
    if (!following) return insertAt(start, `${newline}${textAt(start)}${newline}`);
    return insertAt(start, `${textAt(start)}${newline}${isLoad(following) ? "" : newline}`);
  }

  /** Whether a statement ahead of the file's first `require` could already run the code that is being fixed. */
  private callsOwnCode(statement: Node): boolean {
    if (this.system === "import" || is(statement, "FunctionDeclaration")) return false;
    const declared = this.source.ast.body.filter((node) => is(node, "FunctionDeclaration", "ClassDeclaration"));
    const tokens = this.source.getTokens(statement);
    return tokens.some(
      ({ value }, at) => tokens[at + 1]?.value === "(" && declared.some(({ id }) => id?.name === value),
    );
  }

  /** Comments that touch a statement stay with it, but those that speak for the whole file stay on top. */
  private startWithComments(statement: Node): number {
    let first: Pick<Node, "range" | "loc"> = statement;
    for (const comment of this.source.getCommentsBefore(statement).toReversed()) {
      const isHeader = this.source.text.startsWith("#!", comment.range[0]) || FILE_COMMENT.test(comment.value);
      if (isHeader || comment.loc.end.line < first.loc.start.line - 1) break;
      first = comment;
    }
    return first.range[0];
  }
}

interface Binding {
  /** `*` for the whole module. */
  readonly exported: string;
  readonly local: NodeOf<"Identifier">;
  readonly node: Node;
}

const FILE_COMMENT =
  /^\/ *<|@(ts-check|ts-nocheck|flow|jsx|license|file|jest-environment|vitest-environment)|^\s*(eslint(-disable|-env)?|globals?)\s|copyright|SPDX/i;
const bindingsIn = perFile(() => new Map<string, Binding[]>());

/** Every name that the file declares or refers to. */
export const namesIn = perFile((source): ReadonlySet<string> => {
  const found = new Set<string>();
  for (const { variables, references } of source.scopeManager?.scopes ?? []) {
    for (const { name, defs } of variables) if (defs.length > 0) found.add(name);
    for (const { identifier } of references) found.add(identifier.name);
  }
  return found;
});

function requiredBindings(declarator: NodeOf<"VariableDeclarator">): Binding[] {
  const { id } = declarator;
  if (is(id, "Identifier")) return [{ exported: "*", local: id, node: declarator }];
  if (!is(id, "ObjectPattern")) return [];
  return id.properties.flatMap((node) =>
    is(node, "Property") && is(node.value, "Identifier")
      ? [{ exported: keyOf(node) ?? "", local: node.value, node }]
      : [],
  );
}

function insertAt(offset: number, text: string): TSESLint.RuleFix {
  return { range: [offset, offset], text };
}
