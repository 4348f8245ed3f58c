import { type Access, accessOf, symbolicOf } from "../../../analysis/effects/file-accesses.js";
import { definitionOf, propertyOf } from "../../../analysis/ir/queries.js";
import { stringOf } from "../../../analysis/ir/module-ir.js";
import type { Change, EditSet, Offer } from "../edit-set.js";
import { replaceCallee } from "./callees.js";
import type { FixSite } from "../../fix-site.js";
import { quoted } from "../../../syntax/layout.js";
import { is, isFunction, keyOf, type Node, type NodeOf, variableAt } from "../../../syntax/nodes.js";
import { holderOf } from "../../safety/files/directory-observers.js";
import {
  doubtAboutData,
  doubtAboutRename,
  isComputed,
  isScratch,
  isSpelledOut,
  keeperOf,
} from "../../safety/files/rewritten-files.js";
import { statementsIn } from "../../../syntax/span.js";

/** Turns a whole-file write into `writeFileAtomic`, or with `sync` into `writeFileAtomicSync`. It adds no `await`. */
export function atomicWrite(site: FixSite, access: Access, sync: boolean): Offer | undefined {
  const { source } = site;
  const { operation, call, args } = access;
  const node = site.callOf(call);
  const kind = /^(?:promises\.)?write(File|Json|JSON)(?:Sync)?$/.exec(operation.name)?.[1];
  if (!node || !kind || operation.module === "jsonfile" || access.effect !== "write" || node.arguments.length < 2)
    return undefined;
  const { ir } = call.fn.module;
  const last = node.arguments.at(-1)!;
  const isPromisified = definitionOf(ir, call.site.callee).kind === "result";
  const mayCallBack =
    !operation.sync && !operation.name.startsWith("promises.") && !isPromisified && node.arguments.length > 2;
  const needsCallback = /^(graceful-)?fs$/.test(operation.module) || node.arguments.length === 4;
  const callsBack =
    mayCallBack && (needsCallback || isFunction(last) || (call.site.use === "discarded" && is(last, "Identifier")));
  const hasOptions = node.arguments.length > (callsBack ? 3 : 2);
  const options = hasOptions ? definitionOf(ir, args[2]!) : undefined;
  const flag = propertyOf(ir, options, "flag");
  if (flag && stringOf(flag) !== "w") return undefined;
  const json = kind === "File" ? undefined : stringified(site, node, hasOptions);
  if (kind !== "File" && (!json || callsBack || (!operation.sync && call.site.use !== "awaited"))) return undefined;
  const change = (draft: EditSet): void => {
    if (!draft.claims(node)) return;
    replaceCallee(
      site,
      draft,
      node,
      draft.imports.name("locks", sync ? "writeFileAtomicSync" : "writeFileAtomic", node),
    );
    json?.(draft);
    if (!callsBack) return;
    const comma = source.getTokenAfter(node.arguments.at(-2)!, { filter: ({ value }) => value === "," })!;
    const error = site.isTypeScript ? "(error: NodeJS.ErrnoException)" : "(error)";
    const gap = source.text[comma.range[1]] === " " ? 1 : 0;
    draft.replace([comma.range[0], comma.range[1] + gap], `).then(() => null, ${error} => error).then(`);
  };
  const [holder = keeperOf(site, access)] = site
    .usesThrough(call)
    .flatMap((use) => holderOf(site, use)?.access.call ?? []);
  if (holder) return { change, doubt: `${site.workspace.wording.cite(holder)} would stay with the old file` };
  if (hasOptions && !isSpelledOut(ir, args[2]))
    return { change, doubt: "its options could hold a flag, which an atomic write refuses" };
  if (callsBack && !isComputed(call, args[1]!))
    return { change, doubt: "data that cannot be written would go to the callback, and no longer throw" };
  return { change, doubt: sync ? undefined : doubtAboutData(call) };
}

/** The later call, in the same function or its callbacks, that moves the written file to another name. */
export function moveAfter({ symbolic }: FixSite, write: Access): Access | undefined {
  const { fn, site } = write.call;
  let outer = fn;
  while (outer.parent && outer.role?.timing === "later") outer = outer.parent;
  const written = symbolicOf(symbolic, write).key;
  return fn.module.calls
    .flatMap((other) => (other.site.to > site.to && other.site.to <= outer.ir.to ? (accessOf(other) ?? []) : []))
    .find(({ effect, operation, args }) => {
      const source = args[operation.source ?? -1];
      return effect === "replace" && source && symbolic.of(fn.module, source).key === written;
    });
}

/** The write and the rename that together replace a file, if an access is one of such a pair. */
export function replacementAround(site: FixSite, access: Access): { write: Access; move: Access } | undefined {
  const { fn } = access.call;
  const writes = access.effect === "write" ? [access] : fn.calls.flatMap((call) => accessOf(call) ?? []);
  for (const write of writes.filter(({ effect }) => effect === "write")) {
    const move = moveAfter(site, write);
    if (move && (write === access || move.call === access.call)) return { write, move };
  }
  return undefined;
}

/** `writeFile(temporary, …)` and then `rename(temporary, file)` become one atomic write of the file. */
export function atomicReplace(site: FixSite, write: Access, rename: Access, sync: boolean): Offer | undefined {
  const { source } = site;
  const [writing, renaming] = [write, rename].map(({ call }) => site.callOf(call));
  const [first, second] = [writing, renaming].map(
    (node) => (is(node?.parent, "AwaitExpression") ? node.parent : node)?.parent,
  );
  const list = statementsIn(first?.parent);
  if (!writing || !renaming || !list || !is(first, "ExpressionStatement") || !is(second, "ExpressionStatement"))
    return undefined;
  // The temporary file's mode becomes the file's, whereas an atomic write keeps the mode that the file has.
  const { ir } = write.call.fn.module;
  if (
    propertyOf(ir, write.args[2], "mode") ||
    !/rename/.test(rename.operation.name) ||
    write.operation.sync !== rename.operation.sync
  )
    return undefined;
  if (!isScratch(site, write)) return undefined;
  const isAwaited = write.operation.sync || is(writing.parent, "AwaitExpression");
  const atomic = atomicWrite(site, write, sync);
  if (!atomic || !isAwaited || list[list.indexOf(first) + 1] !== second) return undefined;
  const [temporary] = writing.arguments as [Node];
  const variable = is(temporary, "Identifier") ? variableAt(source, temporary, temporary.name) : undefined;
  const isOnlyForThis = variable?.references.filter((reference) => !reference.init).length === 2;
  const declaration = variable?.defs[0]?.parent;
  const change = (draft: EditSet): void => {
    if (!draft.claims(renaming)) return;
    atomic.change(draft);
    draft.replace(temporary.range, source.getText(renaming.arguments[1]));
    draft.remove(second);
    const isAlone = is(declaration, "VariableDeclaration") && declaration.declarations.length === 1;
    if (isOnlyForThis && isAlone && statementsIn(declaration.parent)) draft.remove(declaration);
  };
  return {
    change,
    doubt:
      atomic.doubt ??
      (variable && !isOnlyForThis ? "other code uses the temporary file" : doubtAboutRename(site, write, rename)),
  };
}

/** What fs-extra's `writeJson` writes, if its options are no more than `spaces` and the default encoding. */
function stringified({ source }: FixSite, node: NodeOf<"CallExpression">, hasOptions: boolean): Change | undefined {
  const [, data, options] = node.arguments as [Node, Node, Node?];
  const isDefault = (option: Node): boolean => /^encoding: ["']utf-?8["']$/.test(source.getText(option));
  const [spaces, other] = is(options, "ObjectExpression") ? options.properties.filter((one) => !isDefault(one)) : [];
  const isKnown =
    is(options, "ObjectExpression") && !other && (!spaces || (is(spaces, "Property") && keyOf(spaces) === "spaces"));
  // The call would open inside the data's own parentheses.
  const isParenthesised = source.getTokenBefore(data)?.value === "(";
  if ((hasOptions && !isKnown) || isParenthesised) return undefined;
  return (draft) => {
    // Like `writeJson`, `concat` throws for what has no JSON form, where `+` would write "undefined".
    const newline = quoted(source, "\n");
    const end = is(data, "ObjectExpression", "ArrayExpression") ? `) + ${newline}` : `).concat(${newline})`;
    draft.insert(data.range[0], "JSON.stringify(", "open");
    if (is(spaces, "Property")) draft.replace(options!.range, `null, ${source.getText(spaces.value)}${end}`);
    else draft.insert(data.range[1], end, "close");
  };
}
