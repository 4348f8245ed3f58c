import type { ReadWritePair } from "../../../analysis/effects/read-write-pairs.js";
import { regionsAround } from "../../../analysis/callgraph/model.js";
import type { Change } from "../edit-set.js";
import type { FixSite } from "../../fix-site.js";
import { indentOf, layoutOf, quoted } from "../../../syntax/layout.js";
import { is, keyOf, stringValue } from "../../../syntax/nodes.js";

/** Gives the write of a create race the flag `wx`. Where the old code skipped an existing file, so does the new. */
export function exclusiveCreate(site: FixSite, { first, write }: ReadWritePair): Change | undefined {
  const { source } = site;
  const { call, operation } = write.access;
  const node = write.anchor === call ? site.callOf(call) : undefined;
  if (!node || !/^(promises\.)?(write|output)(File|Json|JSON)(Sync)?$/.test(operation.name)) return undefined;
  const awaited = is(node.parent, "AwaitExpression") ? node.parent : undefined;
  const statement = (awaited ?? node).parent;
  const [, data, options, extra] = node.arguments;
  if (!data || extra || !(operation.sync || awaited)) return undefined;
  const hasFlag =
    is(options, "ObjectExpression") &&
    options.properties.some((part) => !is(part, "Property") || keyOf(part) === "flag");
  if (options && stringValue(options) === undefined && (!is(options, "ObjectExpression") || hasFlag)) return undefined;
  const [around] = regionsAround(call.fn.module.ir, call.site.to).filter(({ from }) => from > first.call.site.to);
  // Code that sometimes overwrites what it found, as with a stale pid file, would now fail.
  if (around?.facts.some(({ weak }) => weak)) return undefined;
  const skips = is(statement, "ExpressionStatement") && (around?.kind === "branch" || around?.kind === "catch");
  return (draft) => {
    const flag = `flag: ${quoted(source, "wx")}`;
    if (!options)
      draft.insert(
        source.getTokenBefore(source.getLastToken(node)!, { filter: ({ value }) => value !== "," })!.range[1],
        `, { ${flag} }`,
        "close-inner",
      );
    else if (is(options, "ObjectExpression")) draft.insert(options.range[0] + 1, ` ${flag},`, "open-inner");
    else draft.replace(options.range, `{ encoding: ${source.getText(options)}, ${flag} }`);
    if (!skips) return;
    const { newline, indent, semicolon } = layoutOf(source);
    const line = newline + indentOf(source, statement);
    const code = site.isTypeScript ? "(error as NodeJS.ErrnoException).code" : "error.code";
    const rethrow = `if (${code} !== ${quoted(source, "EEXIST")}) throw error${semicolon}`;
    draft.insert(statement.range[0], `try {${line}${indent}`, "open");
    draft.insert(statement.range[1], `${line}} catch (error) {${line}${indent}${rethrow}${line}}`, "close");
  };
}
