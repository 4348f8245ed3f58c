import { methodEffectOf } from "../../../catalog/call-effects.js";
import { REQUEST_PARAMETER } from "../../../catalog/handler-contracts.js";
import { type Call, encloses, methodName, type Module } from "../../../analysis/callgraph/model.js";
import { type Access, accessOf } from "../../../analysis/effects/file-accesses.js";
import { contactsOf, type FileContact, libraryEffectOf } from "../../../analysis/effects/summary/library-calls.js";
import { type Expr, type ModuleIR, stringOf } from "../../../analysis/ir/module-ir.js";
import { definitionOf, isTrue, propertyOf } from "../../../analysis/ir/queries.js";
import type { FixSite } from "../../fix-site.js";
import type { NamedFile } from "./file-names.js";
import { outsideKeeperOf } from "./outside-writers.js";
import { nameIn } from "./path-shapes.js";
import { SharedFiles } from "./shared-files.js";

const DEEPEST_CALLER = 3;
const LONGEST_PATH = 8;

const TEMPORARY_NAME = /(^|[^a-z])te?mp([^a-z]|$)|\.(new|next|part|partial|swp)$|~$/i;

/** The members of a `stat` that are new for a file that is replaced. */
const IDENTITY = /^(birthtime|ino$)/;

/** The call that counts on a file staying the same one: it keeps it open, links to it or asks when it was made. */
export function keeperOf(site: FixSite, access: Access): Call | undefined {
  const keeps = (call: Call): boolean => {
    const { ir, calls } = call.fn.module;
    const name = call.apis[0]!.callee.name.replace(/^promises\.|Sync$/g, "");
    if (/stat$/.test(name)) return ir.reads.some((read) => IDENTITY.test(read.name));
    if (/^(watch|createWriteStream)$/.test(name)) return accessOf(call)?.effect !== "write";
    if (name !== "open") return /^(link|(ensure|create)Link)$/.test(name);
    const closes = (other: Call): boolean => /^close/.test(methodName(other) ?? other.apis[0]?.callee.name ?? "");
    return !calls.some((other) => encloses(call.fn, other.fn) && call.fn.id > 0 && closes(other));
  };
  const files = filesOf(site, access);
  const rivals = site.workspace.analysis.one(SharedFiles).touching(files, "write", "all");
  return rivals.map(({ call }) => call).find(keeps) ?? outsideKeeperOf(site.workspace, files);
}

/** Whether all that an options argument holds can be read where it is made. */
export function isSpelledOut(ir: ModuleIR, given: Expr | undefined): boolean {
  if (!given) return true;
  const options = definitionOf(ir, given);
  if (options.kind !== "allocation") return options.kind === "literal";
  const isChanged = given.kind === "variable" && ir.stores.some(({ object }) => definitionOf(ir, object) === options);
  return !isChanged && ir.allocations[options.id]!.parents.length === 0;
}

/** Whether data is made on the spot, as text or bytes, and is not whatever was handed in. */
export function isComputed({ fn: { module } }: Call, data: Expr): boolean {
  const value = definitionOf(module.ir, data);
  const maker = value.kind === "result" ? module.calls[value.site]! : undefined;
  if (maker) return (libraryEffectOf(maker) ?? methodEffectOf(methodName(maker))) === "computes";
  return value.kind === "concat" || stringOf(value) !== undefined;
}

/** Whether a file exists only on its way to another name. Any other may have been there before, and the rename removes it. */
export function isScratch(site: FixSite, write: Access): boolean {
  return filesOf(site, write).every(({ parts }) => TEMPORARY_NAME.test(nameIn(parts, "0")));
}

/** Why a write and its rename may not be the same as one atomic write, as a clause. */
export function doubtAboutRename(site: FixSite, write: Access, rename: Access): string | undefined {
  const { workspace } = site;
  const rivals = (access: Access): FileContact[] =>
    workspace.analysis.one(SharedFiles).touching(filesOf(site, access), "write", "all");
  const link = rivals(rename).find(({ call }) => call.apis.some(({ callee }) => /(sym|read)link/i.test(callee.name)));
  if (link) return `${workspace.wording.cite(link.call)} may meet a link there, which an atomic write would follow`;
  const keys = filesOf(site, write).map(({ file }) => file.key);
  // Another write with its rename needs nothing of this one's, and a removal with `force` does not mind a missing file.
  const isIndifferent = ({ call, effect }: FileContact): boolean =>
    effect === "remove"
      ? isRename(call) || isTrue(propertyOf(call.fn.module.ir, call.site.args[1], "force"))
      : /^(write|replace)$/.test(effect) && call.fn.calls.some(isRename);
  const user = rivals(write).find(
    (other) =>
      !isIndifferent(other) &&
      workspace.analysis
        .one(SharedFiles)
        .filesOf(other)
        .some(({ file }) => keys.includes(file.key)),
  );
  const call = user?.call ?? outsideKeeperOf(workspace, filesOf(site, write));
  return call && `${workspace.wording.cite(call)} uses the temporary file too`;
}

/** A synchronous write refuses a list, and the promise forms write its items. A client can send one in place of a text. */
export function doubtAboutData(call: Call): string | undefined {
  const { operation, args: [, data] = [] } = accessOf(call) ?? {};
  const isSent = data && /^(write|append)FileSync$/.test(operation!.name) && comesFromClient(call.fn.module, data);
  return isSent ? "the client could send a list, which only the synchronous form refuses" : undefined;
}

function isRename({ apis }: Call): boolean {
  return apis.some(({ callee }) => callee.name.includes("rename"));
}

/** Whether a value is part of a request's parsed body or query, here or in a caller. */
function comesFromClient({ ir, calls, functions }: Module, data: Expr, depth = DEEPEST_CALLER): boolean {
  let root = definitionOf(ir, data);
  const path: string[] = [];
  for (; root.kind === "member" && path.length < LONGEST_PATH; root = definitionOf(ir, root.object))
    path.push(root.name);
  if (root.kind === "result") return methodName(calls[root.site]!) === "json";
  if (root.kind !== "parameter") return false;
  const { index } = root;
  const owner = functions[root.fn]!;
  if (REQUEST_PARAMETER.test(owner.ir.parameters[index]?.name ?? ""))
    return path.some((step) => step === "body" || step === "query");
  return (
    depth > 0 &&
    owner.incoming.some(({ call, args }) => args[index] && comesFromClient(call.fn.module, args[index], depth - 1))
  );
}

function filesOf({ workspace }: FixSite, { call }: Access): NamedFile[] {
  return workspace.analysis.one(SharedFiles).filesOf(contactsOf(call)[0]!);
}
