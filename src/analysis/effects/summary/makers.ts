// What the expression that made a value tells of it.
import type { Call, Fn } from "../../callgraph/model.js";
import type { Expr } from "../../ir/module-ir.js";
import { definitionOf } from "../../ir/queries.js";
import { isReassigned } from "./mutations/mutations.js";
import type { Place } from "./place.js";

/** Whether a call's first argument is one of the language's own functions, such as `Boolean` or `JSON.parse`. */
export function isPlainFunction({ fn: { module }, site: { args } }: Call): boolean {
  const root = args[0]?.kind === "member" ? args[0].object : args[0];
  const maker = root && definitionOf(module.ir, root);
  if (maker?.kind === "result")
    return module.calls[maker.site]!.apis.some(({ callee }) => callee.name === "Intl.Collator");
  return root?.kind === "global" && /^(Boolean|Number|String|JSON|console)$/.test(root.name);
}

/** Whether nothing can change a place, as far as its root alone tells. */
export function isFixed({ root, path }: Place): boolean {
  if (root.kind !== "variable" || isReassigned(root)) return false;
  const { ir, calls } = root.module;
  return (
    path.length === 0 ||
    ir.variables[root.id]!.assignments.every(({ value }) => {
      const maker = value.kind === "result" ? calls[value.site]!.apis[0]?.callee : undefined;
      return (
        /^(literal|concat|operation|function)$/.test(value.kind) ||
        maker?.module === "path" ||
        maker?.name === "fileURLToPath"
      );
    })
  );
}

/** Whether the receiver of `test` may be a regular expression with the flag `g` or `y`. */
export function mayKeepPosition({ root }: Place): boolean {
  if (root.kind !== "variable") return root.kind !== "module";
  const { ir, calls } = root.module;
  return ir.variables[root.id]!.assignments.some(({ value }) =>
    value.kind === "operation"
      ? value.operands.length > 0
      : value.kind === "result" && calls[value.site]!.site.args.length !== 1,
  );
}

/** Whether a library gives the value to the code at the points that `includes` picks. */
export function isMadeWithin({ module }: Fn, expr: Expr, includes: (point: number) => boolean): boolean {
  let made = definitionOf(module.ir, expr);
  while (made.kind === "member") made = definitionOf(module.ir, made.object);
  const maker = made.kind === "result" ? module.calls[made.site]! : undefined;
  return maker !== undefined && maker.fn.id > 0 && maker.apis.length > 0 && includes(maker.site.to);
}
