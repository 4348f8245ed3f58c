import type { Fn, Module } from "../callgraph/model.js";
import type { MemberExpr } from "../ir/module-ir.js";

/** As much of a symbolic value as tells an upload. */
interface Value {
  readonly kind: string;
  readonly parts: readonly Value[];
  readonly name?: string;
  readonly fn?: Fn;
  readonly index?: number;
}

/** The name of what a parser of multipart requests gives. */
export const UPLOADS = "uploads";

/** Where multer, formidable, multiparty, express-fileupload and @fastify/multipart have put an upload. */
const TEMPORARY_PATH = /^(path|filepath|tempFilePath|newFilename|filename)$/;
const REQUEST_NAME = /^_?(req|request|ctx)$/;

/** Whether `object[name]` is the name that an upload library made up for a file. */
export function isUploadPath(object: Value, name: string): boolean {
  if (!TEMPORARY_PATH.test(name)) return false;
  if (name === "tempFilePath") return true;
  let isFile = false;
  for (let part: Value | undefined = object; part; part = part.parts[0]) {
    // Only multer's `filename` is made up. The other libraries give the client's under that name.
    if (part.kind === "apply" && part.name === UPLOADS) return name !== "filename";
    if (part.kind === "field" && /^(body|query|params)$/.test(part.name!)) return false;
    if (part.kind === "field" && /^files?$/.test(part.name!)) isFile = true;
    if (part.kind === "parameter") return isFile && isRequest(part);
    if (part.kind === "concat" || part.kind === "record") break;
  }
  return false;
}

/** The same for a variable of unknown origin, such as a decorated parameter, that has the client's name for a file too. */
export function isTakenForUpload({ ir }: Module, { object, name }: MemberExpr): boolean {
  if (object.kind !== "variable" || (name !== "path" && name !== "filepath")) return false;
  return ir.reads.some(
    (read) =>
      read.object.kind === "variable" && read.object.id === object.id && /^original(name|Filename)$/.test(read.name),
  );
}

export function isRequest({ kind, fn, index }: Value): boolean {
  if (kind !== "parameter" || !fn) return false;
  return (index === 0 && fn.role?.timing === "handler") || REQUEST_NAME.test(fn.ir.parameters[index!]?.name ?? "");
}
