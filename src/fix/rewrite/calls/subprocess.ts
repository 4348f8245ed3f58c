import { SAME_EXEC_OPTIONS } from "../../../catalog/counterparts.js";
import type { Call } from "../../../analysis/callgraph/model.js";
import { layoutOf, quoted } from "../../../syntax/layout.js";
import { is, keyOf, type Node, type NodeOf, stringValue } from "../../../syntax/nodes.js";
import type { FixSite } from "../../fix-site.js";
import { promisify } from "./callees.js";
import type { AsyncCounterpart, EditSet } from "../edit-set.js";
import { namesIn } from "../imports.js";

const HELPER = "withoutInput";

/** The promisified `exec` or `execFile`. Like the synchronous forms it ends the child's input, or one that reads it would hang. */
export function subprocess(
  site: FixSite,
  call: Call,
  node: NodeOf<"CallExpression">,
  name: string,
): AsyncCounterpart | undefined {
  const { source } = site;
  const [, ...rest] = node.arguments;
  const last = rest.at(-1);
  const options = is(last, "ObjectExpression") ? last : undefined;
  const properties = options?.properties ?? [];
  const keys = properties.map((part) => (is(part, "Property") ? keyOf(part) : undefined));
  const stdio = properties[keys.indexOf("stdio")];
  const hasUnknownOptions = last && !options && (name === "exec" || rest.length > 1);
  const isSame = (key: string | undefined): boolean =>
    SAME_EXEC_OPTIONS.has(key) || (key === "stdio" && is(stdio, "Property") && isUnattached(stdio.value));
  if (!/^exec(File)?$/.test(name) || hasUnknownOptions || !keys.every(isSame)) return undefined;
  const hasHelper = source.text.includes(`function ${HELPER}`) && source.text.includes("running.child.stdin?.end()");
  if (namesIn(source).has(HELPER) && !hasHelper) return undefined;
  const isUsed = call.site.use !== "discarded";
  const change = (draft: EditSet): void => {
    if (!draft.claims(node)) return;
    promisify(site, draft, node, "child_process", name);
    const encoding = `encoding: ${quoted(source, "buffer")}`;
    if (isUsed && options && !keys.includes("encoding"))
      draft.insert(options.range[0] + 1, ` ${encoding},`, "open-inner");
    if (isUsed && !options) draft.insert(node.arguments.at(-1)!.range[1], `, { ${encoding} }`, "close-inner");
    if (stdio) {
      const next = source.getTokenAfter(stdio)!;
      const end = next.value === "," ? source.getTokenAfter(next, { includeComments: true })!.range[0] : stdio.range[1];
      draft.replace([stdio.range[0], end], "");
    }
    draft.insert(node.range[1], ")", "close-inner");
    draft.await(node, isUsed ? ".stdout" : "");
    draft.insert(node.range[0], `${HELPER}(`, "open-inner");
    if (!hasHelper && draft.file.claims(HELPER))
      draft.file.insert(source.ast.body.at(-1)!.range[1], helperFor(site), "after");
  };
  return { name, change, doubt: "a failure has `code` for `status`, and standard error is no longer shown" };
}

/** Whether the child shares no stream with this process. */
function isUnattached(stdio: Node | null): boolean {
  return is(stdio, "ArrayExpression")
    ? stdio.elements.every(isUnattached)
    : /^(pipe|ignore)$/.test(stringValue(stdio) ?? "");
}

function helperFor({ source, isTypeScript }: FixSite): string {
  const { newline, indent, semicolon } = layoutOf(source);
  const signature = isTypeScript
    ? "<T extends { child: { stdin: { end(): void } | null } }>(running: T): T"
    : "(running)";
  return [
    "",
    "",
    "/** Ends the input of a child process, so that one that reads it does not wait. */",
    `function ${HELPER}${signature} {`,
    `${indent}running.child.stdin?.end()${semicolon}`,
    `${indent}return running${semicolon}`,
    "}",
  ].join(newline);
}
