import type { Program } from "oxc-parser";
import { trimmed } from "../maps.js";
import { Builder, type Comment, endOf, type Walks } from "./builder.js";
import { hoistVars } from "./declarations.js";
import { walkCall, walkExpression } from "./expressions.js";
import { walkBody, walkDeclared, walkStatement } from "./statements.js";
import type { FunctionIR, ModuleIR } from "./module-ir.js";

const WALKS: Walks = {
  expression: walkExpression,
  call: walkCall,
  statement: walkStatement,
  body: walkBody,
  declared: walkDeclared,
};

/**
 * Reduces one file's ESTree, from oxc or from ESLint, to its IR.
 * @throws RangeError when the tree is too deep for the stack.
 */
export function lower(program: Program, comments: readonly Comment[], text: string): ModuleIR {
  const builder = new Builder(taggedOffsets(comments, text), WALKS);
  builder.addAllocation("exports");
  const outer = builder.enter(builder.addFunction("top level"), builder.place.self);
  builder.point({ start: 0, end: 0 });
  if (/^\uFEFF?#!/.test(text)) builder.fn.directive = "shebang";
  hoistVars(builder, program.body);
  walkBody(builder, program.body);
  builder.leave(outer);
  const { ir } = builder;
  for (const parts of [ir.variables, ir.allocations, ir.functions]) parts.forEach(trimLists);
  const whole = {
    ...ir,
    regionAt: new Int32Array(ir.regionAt),
    mentionAt: new Int32Array(ir.mentionAt),
    spans: new Int32Array(ir.spans),
  };
  trimLists(whole);
  return whole;
}

/** An array that has been pushed to keeps room for 16 more items, and an IR has tens of thousands of them. */
function trimLists(part: object): void {
  const fields = part as Record<string, unknown>;
  for (const name in fields) {
    const value = fields[name];
    if (Array.isArray(value)) fields[name] = trimmed(value);
  }
}

function taggedOffsets(comments: readonly Comment[], text: string): Map<number, NonNullable<FunctionIR["tag"]>> {
  const tags = new Map<number, NonNullable<FunctionIR["tag"]>>();
  const gap = /(?:\s|\/\/.*|\/\*[^]*?\*\/)*/y;
  for (const comment of comments) {
    const found = /(?:^|[\s*])@(allowBlocking|blocking)\b/.exec(comment.value);
    if (!found) continue;
    gap.lastIndex = endOf(comment);
    gap.test(text);
    tags.set(gap.lastIndex, found[1] === "blocking" ? "blocking" : "allowBlocking");
  }
  return tags;
}
