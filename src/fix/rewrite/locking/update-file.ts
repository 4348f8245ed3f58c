import { type Call, type Fn, regionsAround } from "../../../analysis/callgraph/model.js";
import { accessOf } from "../../../analysis/effects/file-accesses.js";
import { contactsOf } from "../../../analysis/effects/summary/library-calls.js";
import { is, isFunction, keyOf, type Node, type NodeOf, stringValue } from "../../../syntax/nodes.js";
import { isAwait, jumpsOut, ownNodes, type Span } from "../../../syntax/span.js";
import type { FixSite } from "../../fix-site.js";
import { isExistenceTest, passedTests } from "../../safety/files/existence.js";
import { liveOutOf } from "../../safety/locking/live-out.js";
import { narrowingOf } from "../../safety/locking/narrowing.js";
import type { Change, EditSet } from "../edit-set.js";
import { namesIn } from "../imports.js";
import { writeBlock } from "./wrap.js";

type CallNode = NodeOf<"CallExpression">;

/**
 * A span that reads a text file and ends by writing it, as one call of `updateFile`. That gives `undefined` where a read
 * would throw, so the span must allow for a missing file: by a test before the read, or a `.catch` with a default.
 * The span's only file calls must be its own, and all for the file at `path`.
 */
export function asUpdate(site: FixSite, fn: Fn, span: Span, path: (draft: EditSet) => string): Change | undefined {
  const { source } = site;
  const calls = site.callsIn(fn, span.range).filter((call) => contactsOf(call).length > 0);
  const [write, read, test, other] = calls.toReversed();
  if (span.kind !== "statements" || !write || !read || other) return undefined;
  const [writing, reading, testing] = [write, read, test].map((call) => call && site.callOf(call));
  if (!writing || !reading || !isTextCall(write, writing, "write") || !isTextCall(read, reading, "read"))
    return undefined;
  const last = span.nodes.at(-1);
  const data = writing.arguments[1]!;
  if (!is(last, "ExpressionStatement") || awaited(writing) !== last.expression || !isText(source, data))
    return undefined;
  const isGuarded =
    testing && isExistenceTest(test!) && passedTests(fn, regionsAround(fn.module.ir, read.site.to)).includes(test!);
  const fallback = test ? undefined : defaultOf(reading);
  const text = ["text", "oldText"].find((name) => !namesIn(source).has(name));
  if ((!isGuarded && !fallback) || !text) return undefined;
  const given = awaited(fallback?.call ?? reading);
  const own = ownNodes(source, span.nodes);
  const { inside, after, needed } = narrowingOf(site, span);
  const isPlain =
    (accessOf(read)!.operation.sync || is(given, "AwaitExpression")) &&
    (!testing || accessOf(test!)?.operation.sync === true) &&
    own.filter(isAwait).every((node) => node === given || node === last.expression) &&
    jumpsOut(source, span).length + inside.length + after.length + needed.length === 0 &&
    liveOutOf(site, span)?.length === 0;
  if (!isPlain) return undefined;
  return (draft) => {
    for (const subject of [...calls, writing, reading, testing]) draft.claims(subject);
    const isNegated = is(testing?.parent, "UnaryExpression") && testing.parent.operator === "!";
    if (testing)
      draft.replace((isNegated ? testing.parent : testing).range, `${text} ${isNegated ? "=" : "!"}== undefined`);
    draft.replace(given.range, text);
    draft.replace([last.range[0], data.range[0]], "return ");
    draft.replace([data.range[1], last.expression.range[1]], "");
    const parameter = fallback ? `${text} = ${source.getText(fallback.value)}` : text;
    const update = draft.imports.name("locks", "updateFile", last);
    writeBlock(source, draft, { span, before: "" }, `await ${update}(${path(draft)}, (${parameter}) => `);
  };
}

function awaited(node: Node): Node {
  return is(node.parent, "AwaitExpression") ? node.parent : node;
}

/** `readFile(path, "utf8")` or `writeFile(path, data)`, with nothing else to it. */
function isTextCall(call: Call, { arguments: args }: CallNode, verb: "read" | "write"): boolean {
  const [encoding, other] = args.slice(verb === "read" ? 1 : 2);
  const isUtf8 = encoding ? /^utf-?8$/.test(stringValue(encoding) ?? "") : verb === "write" && args.length === 2;
  const { module = "", name = "" } = accessOf(call)?.operation ?? {};
  return isUtf8 && !other && /fs/.test(module) && name.replace(/^promises\.|Sync$/g, "") === `${verb}File`;
}

function isText(source: FixSite["source"], node: Node): boolean {
  if (is(node, "BinaryExpression") && node.operator === "+")
    return isText(source, node.left) || isText(source, node.right);
  // A member that is missing has no JSON, which `writeFile` refuses and `updateFile` takes for no change.
  if (is(node, "CallExpression") && source.getText(node.callee) === "JSON.stringify")
    return !is(node.arguments[0], "MemberExpression", "ChainExpression", "CallExpression");
  if (is(node, "CallExpression")) return source.getText(node.callee) === "String";
  return is(node, "TemplateLiteral") || stringValue(node) !== undefined;
}

/** The `.catch(() => "[]")` on a read. */
function defaultOf({ parent: member }: CallNode): { call: Node; value: Node } | undefined {
  const call = is(member, "MemberExpression") && keyOf(member) === "catch" ? member.parent : undefined;
  const [handler] = is(call, "CallExpression") ? call.arguments : [];
  return call && isFunction(handler) && stringValue(handler.body) !== undefined
    ? { call, value: handler.body }
    : undefined;
}
