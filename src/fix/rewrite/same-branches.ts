import { layoutOf } from "../../syntax/layout.js";
import { ancestors, descendants, is, type Node, type NodeOf, type Range, variableAt } from "../../syntax/nodes.js";
import type { SourceFile } from "../../syntax/source-file.js";
import { statementsIn } from "../../syntax/span.js";

/**
 * The replacements that leave one arm of each `if` or `?:` whose arms the edits at `offsets` have made the same, as when
 * one wrote synchronously and the other did not. `edited` gives the new text of a range.
 */
export function mergeSameBranches(
  source: SourceFile,
  offsets: readonly number[],
  edited: (range: Range) => string,
): [Range, string][] {
  const around = offsets.flatMap((offset) => {
    const node = source.getNodeByRangeIndex(offset);
    return node ? ancestors(node).filter((outer) => is(outer, "IfStatement", "ConditionalExpression")) : [];
  });
  return [...new Set(around)].flatMap((node) => merge(source, node, edited));
}

function merge(
  source: SourceFile,
  node: NodeOf<"IfStatement" | "ConditionalExpression">,
  edited: (range: Range) => string,
): [Range, string][] {
  const [kept, other] = [node.consequent, node.alternate].map((arm) => (arm ? (statementsIn(arm) ?? [arm]) : []));
  if (!kept?.length || !other?.length || (is(node, "IfStatement") && !statementsIn(node.parent))) return [];
  const [range, otherRange] = [kept, other].map((arm): Range => [arm[0]!.range[0], arm.at(-1)!.range[1]]);
  const areSame = (textOf: (range: Range) => string): boolean =>
    textOf(range!).replace(/\n\s*/g, "\n") === textOf(otherRange!).replace(/\n\s*/g, "\n");
  const tested = descendants(source, node.test);
  const isBare = source.getTokenBefore(kept[0]!)!.value !== "(";
  const onlyLooks = tested.every(
    (part) =>
      /^(Identifier|Literal|(This|Member|Chain|Logical|Binary)Expression)$/.test(part.type) ||
      (is(part, "UnaryExpression") && part.operator !== "delete"),
  );
  if (!isBare || !onlyLooks || kept.some(({ type }) => type.endsWith("Declaration"))) return [];
  if (!areSame(edited) || areSame((arm) => source.text.slice(...arm))) return [];
  const { indent } = layoutOf(source);
  const isIndented = kept[0]!.loc.start.line > node.loc.start.line;
  const hasText = kept.some((part) => descendants(source, part).some(spansLines));
  const outdents: [Range, string][] = [];
  for (let line = kept[0]!.loc.start.line + 1; isIndented && !hasText && line <= kept.at(-1)!.loc.end.line; line++) {
    const start = source.getIndexFromLoc({ line, column: 0 });
    if (source.text.startsWith(indent, start)) outdents.push([[start, start + indent.length], ""]);
  }
  const needsEnd =
    is(node, "IfStatement") &&
    source.text[range![1] - 1] !== ";" &&
    source.getTokenAfter(node)?.loc.start.line === node.loc.end.line;
  return [
    [[node.range[0], range![0]], ""],
    ...outdents,
    [[range![1], node.range[1]], needsEnd ? ";" : ""],
    ...tested.flatMap((part) => markUnused(source, part)),
  ];
}

function spansLines(node: Node): boolean {
  return is(node, "TemplateElement", "Literal") && node.loc.start.line < node.loc.end.line;
}

/** A parameter that only the test read gets the `_` by which TypeScript and ESLint let it be. */
function markUnused(source: SourceFile, node: Node): [Range, string][] {
  const variable = is(node, "Identifier") ? variableAt(source, node, node.name) : undefined;
  const [id] = variable?.identifiers ?? [];
  const holder = is(id?.parent, "AssignmentPattern") ? id.parent.parent : id?.parent;
  const uses = variable?.references.filter((reference) => reference.isRead()) ?? [];
  const isLast =
    uses.length === 1 && uses[0]!.identifier === node && variable!.references.every((use) => use.isRead() || use.init);
  const isFree = id && !variableAt(source, node, `_${id.name}`);
  return isLast && isFree && holder && "params" in holder ? [[[id.range[0], id.range[0]], "_"]] : [];
}
