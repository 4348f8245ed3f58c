import type { BlockingCall } from "../../catalog/blocking-calls.js";
import { SMALL_FILE, SMALL_FILE_VARIABLE, SMALL_TYPE } from "../../catalog/file-operations.js";
import { type Call, type Fn, regionsAround } from "../callgraph/model.js";
import type { Expr, ModuleIR } from "../ir/module-ir.js";
import { definitionOf, isConstant, spell, textOf } from "../ir/queries.js";
import type { SymbolicEvaluator } from "../paths/symbolic-evaluator.js";
import { baseName } from "../paths/symbolic-value.js";
import { accessOf } from "./file-accesses.js";

/**
 * Why one run of a blocking call takes little time. A `brief` one moves no data to speak of, a `small` one moves a
 * settings file, a line or one folder's names, and a `statement` is one of a synchronous database.
 */
export type Minor = "brief" | "small" | "statement";

/** What a catalogued call, the text of its arguments and the code around it say. */
export function minorOf(call: Call, row: BlockingCall, args: readonly Expr[], isStall: boolean): Minor | undefined {
  const { ir } = call.fn.module;
  const [path, data] = args;
  if (row.minor === "brief" && row.work === "cpu") return "brief";
  if (isStall) return row.removes && path && namesFile(ir, path) ? "brief" : undefined;
  if (row.cost === "probe") return "brief";
  if (row.minor) return row.minor === "small" && isRepeated(call) ? undefined : row.minor;
  // The kernel answers for these from memory.
  if (path && /^\/(proc|sys|dev)\//.test(textOf(ir, path))) return "brief";
  if (/^copyFile/.test(row.name)) return data && isFoundMissing(call, data) ? "brief" : undefined;
  if (!path || !data || !/^(write|output)(File|Json)/i.test(row.name)) return undefined;
  return isToken(ir, data) || isFoundMissing(call, path) ? "brief" : undefined;
}

/** Whether a call appends once, or moves one file which its name, or that of the variable for its path, shows to stay small. */
export function movesSmallFile(call: Call, symbolic: () => SymbolicEvaluator): boolean {
  const access = accessOf(call);
  if (!access || !/^(read|write|replace|create|append)$/.test(access.effect) || isRepeated(call)) return false;
  const { fn } = call;
  if (access.effect === "append" || SMALL_FILE_VARIABLE.test(lastName(fn.module.ir, access.path))) return true;
  const path = symbolic().frames.publish(symbolic().of(fn.module, access.path), fn);
  const isSmall = (name: string): boolean => SMALL_TYPE.test(name) || (!name.includes("*") && SMALL_FILE.test(name));
  return (path.kind === "either" ? path.parts : [path]).map(baseName).every(isSmall);
}

/** How the source spells a path, or the last part of one that is joined on the spot. */
function lastName(ir: ModuleIR, path: Expr): string {
  const site = path.kind === "result" ? ir.sites[path.site]! : undefined;
  const isJoined = site !== undefined && /\b(join|resolve)$/.test(spell(ir, site.callee));
  return spell(ir, (isJoined && site.args.at(-1)) || path);
}

/** Whether it is made for each item of something: in a loop, in a callback of one, or by recursion. */
function isRepeated({ fn, site }: Call): boolean {
  const isInLoop = (holder: Fn, point: number): boolean =>
    regionsAround(holder.module.ir, point).some(({ kind }) => kind === "loop");
  return (
    isInLoop(fn, site.to) ||
    fn.incoming.some(({ iterates, call }) => iterates || call.fn === fn || call.fn.parent === fn)
  );
}

/** Whether the call is made only when `path` does not exist, and so once for each file. */
function isFoundMissing({ fn: { module }, site }: Call, path: Expr): boolean {
  const isCheck = (subject: Expr): boolean => {
    const value = definitionOf(module.ir, subject);
    const check = value.kind === "result" ? accessOf(module.calls[value.site]!) : undefined;
    return check?.effect === "check" && spell(module.ir, check.path) === spell(module.ir, path);
  };
  return regionsAround(module.ir, site.to).some(({ facts }) =>
    facts.some(({ subject, truthy }) => !truthy && isCheck(subject)),
  );
}

/** Whether a path that could be a tree's reads like a single file's. */
function namesFile(ir: ModuleIR, path: Expr): boolean {
  return /[^/]\.[a-z]\w{1,4}$/.test(textOf(ir, path)) || /file(path|name)?$/i.test(spell(ir, path));
}

/** Whether the data is a few bytes: a default that the source spells out, a time or a process id. */
function isToken(ir: ModuleIR, data: Expr): boolean {
  const value = definitionOf(ir, data);
  if (value.kind === "literal" || spell(ir, value) === "process.pid") return true;
  // A variable's object may have been filled since it was written out.
  if (value.kind !== "result") return data.kind === "allocation" && isConstant(ir, data);
  const { callee, args } = ir.sites[value.site]!;
  const name = spell(ir, callee);
  if (name === "String" || name === "JSON.stringify") return args[0] !== undefined && isToken(ir, args[0]);
  return /^(Date\.now|new Date\(\)\.to\w*String|(Date\.now\(\)|process\.pid)\.toString)$/.test(name);
}
