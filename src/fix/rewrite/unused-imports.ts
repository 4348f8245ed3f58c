import { requiredModule } from "../../syntax/module-system.js";
import { ancestors, descendants, is, type Node, type Variable, variableAt } from "../../syntax/nodes.js";
import { statementsIn } from "../../syntax/span.js";
import type { SourceFile } from "../../syntax/source-file.js";

/**
 * What to delete of the imports whose last mentions are in the `replaced` ranges and that the `written` text does not
 * mention again: whole statements where all of one goes, else specifiers, properties and declarators.
 */
export function unusedImports(
  source: SourceFile,
  replaced: readonly (readonly [number, number])[],
  written: string,
): Node[] {
  // `eval` can mention any name.
  if (/\beval\(/.test(source.text)) return [];
  const isUnused = (variable: Variable): boolean => {
    const mentions = variable.references.filter((reference) => !reference.init);
    const isReplaced = ([start]: readonly number[]): boolean =>
      replaced.some(([from, to]) => from <= start! && start! < to);
    return (
      mentions.length > 0 &&
      mentions.every(({ identifier }) => isReplaced(identifier.range)) &&
      !new RegExp(`(?<![\\w$.])${variable.name.replaceAll("$", "\\$")}(?![\\w$])`).test(written)
    );
  };
  const within = (whole: Node, parts: readonly Node[], gone: (part: Node) => Node[]): Node[] => {
    const found = parts.flatMap(gone);
    return parts.length > 0 && parts.every((part) => found.includes(part)) ? [whole] : found;
  };
  const statements = replaced.flatMap(([from, to]) => {
    const start = source.getNodeByRangeIndex(from);
    const around = start && [start, ...ancestors(start)].find(({ range }) => range[1] >= to);
    const inside = around ? descendants(source, around, ({ range }) => range[0] < to && from < range[1]) : [];
    const definitions = inside.flatMap((node) =>
      is(node, "Identifier") ? (variableAt(source, node, node.name)?.defs ?? []) : [],
    );
    return definitions.flatMap(({ parent }): Node[] => (parent && statementsIn(parent.parent) ? [parent] : []));
  });
  return [...new Set(statements)].flatMap((statement): Node[] => {
    if (!is(statement, "ImportDeclaration", "VariableDeclaration", "TSImportEqualsDeclaration")) return [];
    const unused = source.getDeclaredVariables(statement).filter(isUnused);
    const names = (id: Node): boolean => unused.some(({ identifiers }) => (identifiers as Node[]).includes(id));
    if (unused.length === 0) return [];
    if (is(statement, "TSImportEqualsDeclaration")) return [statement];
    if (is(statement, "ImportDeclaration")) {
      return within(statement, statement.specifiers, (part) => ("local" in part && names(part.local) ? [part] : []));
    }
    return within(statement, statement.declarations, (declarator) => {
      if (!is(declarator, "VariableDeclarator")) return [];
      const { id, init } = declarator;
      if (!isImported(source, init)) return [];
      if (!is(id, "ObjectPattern")) return names(id) ? [declarator] : [];
      // What is no longer picked out would become part of the rest.
      if (id.properties.some((part) => is(part, "RestElement"))) return [];
      return within(declarator, id.properties, (part) => (is(part, "Property") && names(part.value) ? [part] : []));
    });
  });
}

/** `require("fs")`, a member of that, `await import("fs")`, `fs.promises` or `promisify(fs.writeFile)`. */
function isImported(source: SourceFile, init: Node | null): boolean {
  if (requiredModule(is(init, "MemberExpression") ? init.object : init) !== undefined) return true;
  if (is(init, "AwaitExpression") && is(init.argument, "ImportExpression")) return true;
  return init !== null && /^(\w+\.promises|(\w+\.)?promisify\([\w.]+\))$/.test(source.getText(init));
}
