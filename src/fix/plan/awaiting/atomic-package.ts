import { type Call, methodName } from "../../../analysis/callgraph/model.js";
import { contactsOf } from "../../../analysis/effects/summary/library-calls.js";
import { type Expr, stringOf } from "../../../analysis/ir/module-ir.js";
import { definitionOf, propertyOf } from "../../../analysis/ir/queries.js";
import { quoted } from "../../../syntax/layout.js";
import { is, type NodeOf } from "../../../syntax/nodes.js";
import type { FixSite } from "../../fix-site.js";
import { awaitInstead } from "../../rewrite/calls/callees.js";
import type { AsyncCounterpart, EditSet } from "../../rewrite/edit-set.js";
import { proveFileUse } from "../../safety/files/file-rivals.js";
import { SharedFiles } from "../../safety/files/shared-files.js";
import { listedRange } from "../../safety/listed-packages.js";

type CallNode = NodeOf<"CallExpression">;

export const ATOMIC_PACKAGE = "write-file-atomic";

/**
 * What stands for the `sync` of write-file-atomic. The package's async form renames on another thread, in the middle of
 * whatever reads the file twice. Ours renames between two turns, and is taken only where that settles the doubt.
 */
export function ofAtomicPackage(site: FixSite, call: Call, node: CallNode): AsyncCounterpart | undefined {
  const own = ownForm(site, call, node);
  const assumed = { awaited: new Set([call]), locked: new Map(), loops: new Set<Call>(), copied: new Set<never>() };
  const isProved = (form: AsyncCounterpart | undefined): boolean =>
    form !== undefined &&
    proveFileUse(site.workspace, assumed, { ...contactsOf(call)[0]!, effect: "write" }, form).status === "proved";
  const ours = own && !isProved(own) ? formInTurn(site, call, node) : undefined;
  return isProved(ours) ? ours : own;
}

/** The package's main function. It gives a promise from version 3 on. */
function ownForm(site: FixSite, call: Call, node: CallNode): AsyncCounterpart | undefined {
  const major = Number(/\d+/.exec(listedRange(site.source.path, ATOMIC_PACKAGE) ?? "")?.[0]);
  const { ir } = call.fn.module;
  const options = call.site.args[2] && definitionOf(ir, call.site.args[2]);
  if (major < 3 || propertyOf(ir, options, "tmpfileCreated")) return undefined;
  const name = (draft: EditSet): string => draft.imports.whole(ATOMIC_PACKAGE, "writeFileAtomic", node);
  const doubt = Number.isNaN(major)
    ? `${ATOMIC_PACKAGE} gives no promise before version 3`
    : site.isTypeScript && !is(node.callee, "MemberExpression")
      ? `a default import of ${ATOMIC_PACKAGE} needs \`esModuleInterop\``
      : undefined;
  return { name: "writeFileAtomic", change: awaitInstead(site, node, name), doubt, isAtomic: true };
}

/** Our atomic write, where it does the same: the data is text, the only option is its encoding, and no mode or link is set. */
function formInTurn(site: FixSite, call: Call, node: CallNode): AsyncCounterpart | undefined {
  const [, data, options] = call.site.args;
  const written = node.arguments[1];
  const kind = data && kindOfText(call, definitionOf(call.fn.module.ir, data));
  const shared = site.workspace.analysis.one(SharedFiles);
  const rivals = shared.touching(shared.filesOf(contactsOf(call)[0]!), "write", "changes");
  const isPlain = !options || stringOf(definitionOf(call.fn.module.ir, options));
  if (!data || !kind || !isPlain || rivals.some(({ effect }) => effect === "alters")) return undefined;
  // A variable may not have got its one value yet.
  const mayBeAbsent =
    kind === "optional" || (data.kind !== "result" && data.kind !== "concat" && data.kind !== "literal");
  if (mayBeAbsent && !is(written, "CallExpression", "Identifier")) return undefined;
  const change = awaitInstead(
    site,
    node,
    (draft) => draft.imports.name("locks", "writeFileAtomic", node),
    // For `undefined` the package writes an empty file.
    (draft) => mayBeAbsent && draft.insert(written!.range[1], ` ?? ${quoted(site.source, "")}`, "close"),
  );
  return { name: "writeFileAtomic", change, isAtomic: true, commitsInTurn: true };
}

/** `optional` is a text or `undefined`. Nothing for a value that may be anything else. */
function kindOfText({ fn: { module } }: Call, value: Expr): "text" | "optional" | undefined {
  const isText = (part: Expr): boolean =>
    stringOf(part) !== undefined || (part.kind === "concat" && part.parts.some(isText));
  const maker = value.kind === "result" ? module.calls[value.site]! : undefined;
  if (!maker || maker.targets.length > 0) return isText(value) ? "text" : undefined;
  if (maker.apis.length === 0) return methodName(maker) === "join" ? "text" : undefined;
  if (!maker.apis.every(({ callee }) => callee.name === "JSON.stringify")) return undefined;
  const [subject, replacer] = maker.site.args;
  const literal = subject?.kind === "allocation" ? module.ir.allocations[subject.id]! : undefined;
  const isData = literal?.parents.length === 0 && literal.properties.every(([name]) => name !== "toJSON");
  return isData && (!replacer || replacer.kind === "literal") ? "text" : "optional";
}
