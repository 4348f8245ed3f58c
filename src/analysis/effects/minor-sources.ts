import type { BlockingCall } from "../../catalog/blocking-calls.js";
import { type Call, regionsAround } from "../callgraph/model.js";
import type { Expr, ModuleIR } from "../ir/module-ir.js";
import { numberOf, spell, textOf } from "../ir/queries.js";

/**
 * Why one run of a blocking call takes little time. A `brief` one moves no data to speak of, a `small` one moves a line,
 * a buffer or one folder's names, and a `statement` is one of a synchronous database. A whole file is never minor,
 * since nothing in the source tells its size.
 */
export type Minor = "brief" | "small" | "statement";

/** What a catalogued call, the text of its arguments and the code around it say. */
export function minorOf(call: Call, row: BlockingCall, [path]: readonly Expr[], isStall: boolean): Minor | undefined {
  const { ir } = call.fn.module;
  if (row.minor === "brief" && row.work === "cpu") return "brief";
  if (isStall) return row.removes && path && namesFile(ir, path) ? "brief" : undefined;
  if (row.cost === "probe") return "brief";
  if (row.minor) return row.minor === "small" && isRepeated(call) ? undefined : row.minor;
  // Standard output and error are the console, whose own methods are not reported at all.
  if (row.name === "writeSync" && [1, 2].includes(numberOf(ir, path))) return "brief";
  // The kernel answers for these from memory.
  return path && /^\/(proc|sys)\//.test(textOf(ir, path)) ? "brief" : undefined;
}

/** Whether it is made for each item of something: in a loop, in a callback of one, or by recursion. */
function isRepeated({ fn, site }: Call): boolean {
  return (
    regionsAround(fn.module.ir, site.to).some(({ kind }) => kind === "loop") ||
    fn.incoming.some(({ iterates, call }) => iterates || call.fn === fn || call.fn.parent === fn)
  );
}

/** Whether a path that could be a tree's reads like a single file's. */
function namesFile(ir: ModuleIR, path: Expr): boolean {
  return /[^/]\.[a-z]\w{1,4}$/.test(textOf(ir, path)) || /file(path|name)?$/i.test(spell(ir, path));
}
