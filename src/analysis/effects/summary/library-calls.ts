import { apiKey, byApi } from "../../../catalog/api-name.js";
import { blockingCalls } from "../../../catalog/blocking-calls.js";
import { type CallEffect, callEffectOf, LOGGER_NAME } from "../../../catalog/call-effects.js";
import { fileOperations } from "../../../catalog/file-operations.js";
import { lockCalls } from "../../../catalog/lock-libraries.js";
import { LOGGING_NAME } from "../../../catalog/plain-calls.js";
import { type Call, methodName, receiverOf } from "../../callgraph/model.js";
import { spell } from "../../ir/queries.js";
import type { Expr } from "../../ir/module-ir.js";
import { openFlags } from "../../paths/open-flags.js";
import { type Access, accessOf } from "../file-accesses.js";

const BLOCKING = byApi(blockingCalls);
const FILE_OPERATIONS = byApi(fileOperations);
const LOCKS = byApi(lockCalls);
const FILE_MODULES = /^(fs|graceful-fs|fs-extra|mz\/fs)$/;

/** What the catalogue says of a call. Nothing if one of the library functions that it may call has no row. */
export function libraryEffectOf(call: Call): CallEffect | "file" | "lock" | undefined {
  if (isLogging(call)) return "computes";
  const effects = call.apis.map(({ callee }) => {
    const key = apiKey(callee);
    if (LOCKS.has(key)) return "lock";
    if (FILE_OPERATIONS.has(key) || FILE_MODULES.test(callee.module))
      return contactsOf(call).length > 0 ? "file" : undefined;
    return BLOCKING.get(key)?.work === "cpu" ? "computes" : callEffectOf(callee);
  });
  return effects.every((effect) => effect === effects[0]) ? effects[0] : undefined;
}

/** Whether a call blocks whatever its arguments are. */
export function alwaysBlocks({ apis }: Call): boolean {
  return apis.some(({ callee }) => {
    const row = BLOCKING.get(apiKey(callee));
    return row !== undefined && row.when === undefined;
  });
}

export function isLogging(call: Call): boolean {
  const receiver = call.targets.length === 0 ? receiverOf(call) : undefined;
  return (
    receiver !== undefined &&
    LOGGING_NAME.test(methodName(call) ?? "") &&
    LOGGER_NAME.test(spell(call.fn.module.ir, receiver))
  );
}

/** What a call does to one path. A copy or a move has two. */
export interface FileContact {
  readonly call: Call;
  readonly path: Expr;
  /** `alters` changes a file's mode, times, length or links. */
  readonly effect: Access["effect"] | "alters";
  readonly sync: boolean;
}

const OTHER_OPERATIONS: readonly [RegExp, FileContact["effect"], ...paths: number[]][] = [
  [/^(realpath|readlink|statfs|open)$/, "check", 0],
  [/^(ensureDir|mkdirp|mkdirs|mkdtemp)$/, "make-folder", 0],
  [/^(l?chmod|l?chown|l?utimes|truncate|(ensure|create)File)$/, "alters", 0],
  [/^((sym)?link|(ensure|create)(Link|Symlink)|cp)$/, "alters", 1],
];

/** Every path that a call touches, also by the operations that are never part of a reported race. */
export function contactsOf(call: Call): FileContact[] {
  const access = accessOf(call);
  if (access) {
    const { effect, path, operation, args } = access;
    const source = args[operation.source ?? -1];
    const { sync } = operation;
    const own = { call, path, effect, sync };
    return source ? [own, { call, path: source, effect: effect === "replace" ? "remove" : "read", sync }] : [own];
  }
  return call.apis.flatMap(({ callee: { module, name }, args }) => {
    if (!FILE_MODULES.test(module)) return [];
    const bare = name.replace(/^promises\.|Sync$/g, "");
    const [, effect, position] = OTHER_OPERATIONS.find(([names]) => names.test(bare)) ?? [];
    const path = args[position ?? -1];
    if (!effect || !path) return [];
    // What is opened with flags that are not known may be emptied.
    const mayWrite = bare === "open" && openFlags(call.fn.module.ir, args[1]) === "?";
    const own: FileContact = { call, path, effect: mayWrite ? "alters" : effect, sync: name.endsWith("Sync") };
    const hasSource = position === 1 && !/symlink/i.test(bare);
    return hasSource ? [own, { ...own, path: args[0]!, effect: bare === "cp" ? "read" : "check" }] : own;
  });
}

export function changesFile({ effect }: Pick<FileContact, "effect">): boolean {
  return effect !== "read" && effect !== "check" && effect !== "list" && effect !== "watch";
}
