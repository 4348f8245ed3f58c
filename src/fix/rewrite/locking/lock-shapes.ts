import { memo } from "../../../analysis/maps.js";
import { quoted } from "../../../syntax/layout.js";
import { is, isFunction, type Node, type Range } from "../../../syntax/nodes.js";
import { endingFor } from "../../../syntax/semicolons.js";
import { perFile, type SourceFile } from "../../../syntax/source-file.js";
import {
  endsFunction,
  isAwait,
  isLoop,
  type Jump,
  jumpsOut,
  ownNodes,
  type Span,
  spanOf,
  statementsIn,
} from "../../../syntax/span.js";
import type { FixSite } from "../../fix-site.js";
import { type LiveOut, liveOutOf } from "../../safety/locking/live-out.js";
import { narrowingOf } from "../../safety/locking/narrowing.js";
import type { EditSet } from "../edit-set.js";
import { namesIn } from "../imports.js";

/** `promise` is for a function that is not `async` and hands the lock's promise on. */
export type LockForm = "await" | "promise" | "sync";

export interface Wrapping {
  readonly span: Span;
  readonly form: LockForm;
  /** The call of the lock, up to its callback. */
  readonly opening: (draft: EditSet) => string;
  /** The same plan awaits something in the span. */
  readonly gainsAwait: boolean;
  /** Whether the lock may as well be held over some more code. */
  readonly mayHold: (range: Range) => boolean;
}

/** What goes around the lock call, and how the jumps inside are rewritten. */
export interface Shape {
  readonly span: Span;
  readonly before: string;
  readonly lastLine?: string;
  readonly after?: readonly string[];
  readonly rewrite?: (draft: EditSet) => void;
}

/** The plainest way to move some statements into a callback. */
export function shapeOf(site: FixSite, wrapping: Wrapping): Shape | undefined {
  const { span, form } = wrapping;
  const jumps = jumpsOut(site.source, span);
  const liveOut = liveOutOf(site, span);
  if (jumps.length === 0 && liveOut && form !== "promise") {
    const losesTypes = narrowingOf(site, span).after.length > 0;
    return (losesTypes ? tailShape(site, wrapping) : undefined) ?? plainShape(site, span, liveOut);
  }
  const tail = tailShape(site, wrapping);
  if (tail || !liveOut || form === "promise") return tail;
  return (
    oneExitShape(site, span, jumps, liveOut) ??
    namedExitShape(site, span, jumps, liveOut) ??
    outcomeShape(site, span, jumps, liveOut)
  );
}

function plainShape(site: FixSite, span: Span, liveOut: readonly LiveOut[]): Shape {
  const [first] = liveOut;
  if (!first) return { span, before: "" };
  if (liveOut.some(({ keyword, annotation }) => keyword !== first.keyword || !keyword || annotation)) {
    return outcomeShape(site, span, [], liveOut);
  }
  const isBare = liveOut.length === 1 && first.isPlain;
  const value = isBare ? first.name : `{ ${liveOut.map(({ name }) => name).join(", ")} }`;
  const exactly = site.isTypeScript && !isBare ? " as const" : "";
  return { span, before: `${first.keyword}${value} = `, lastLine: `return ${value}${exactly}` };
}

/** The callback takes the rest of the block too, so that leaving the one is leaving the other. */
function tailShape(site: FixSite, { span: given, form, mayHold }: Wrapping): Shape | undefined {
  const { source } = site;
  const block = given.nodes[0]!.parent;
  const list = statementsIn(block) ?? given.nodes;
  const rest = list.slice(list.indexOf(given.nodes.at(-1)!) + 1);
  const span = spanOf("statements", [...given.nodes, ...rest], given.owner);
  const last = span.nodes.at(-1)!;
  if (ownNodes(source, rest).some((node) => isAwait(node) || is(node, "YieldExpression"))) return undefined;
  if (!mayHold([given.range[1], span.range[1]]) || liveOutOf(site, span)?.length !== 0) return undefined;
  const jumps = jumpsOut(source, span);
  const returns = jumps.filter((jump) => is(jump, "ReturnStatement"));
  if (form === "promise") {
    const givesPromise = (jump: Jump): boolean =>
      is(jump, "ReturnStatement") && (jump === last || is(jump.argument, "CallExpression"));
    return is(last, "ReturnStatement") && jumps.every(givesPromise) ? { span, before: "return " } : undefined;
  }
  if (jumps.every((jump) => is(jump, "ContinueStatement") && !jump.label)) {
    const rewrite = (draft: EditSet): void =>
      jumps.forEach((jump) => draft.replace(source.getFirstToken(jump)!.range, "return"));
    return jumps.length === 0 || (is(block, "BlockStatement") && isLoop(block.parent))
      ? { span, before: "", rewrite }
      : undefined;
  }
  if (returns.length < jumps.length || is(span.owner, "Program")) return undefined;
  // `withFileLockSync` refuses a result that is a promise.
  if (form === "sync" && returns.some(({ argument }) => is(argument, "CallExpression", "NewExpression")))
    return undefined;
  if (endsFunction(last) && returns.every(({ argument }) => !argument)) return { span, before: "" };
  return endsFunction(last) || is(last, "ReturnStatement", "ThrowStatement") ? { span, before: "return " } : undefined;
}

/** All the jumps are one and the same, so the callback only has to say whether it got to its end. */
function oneExitShape(
  site: FixSite,
  span: Span,
  jumps: readonly Jump[],
  liveOut: readonly LiveOut[],
): Shape | undefined {
  const { source } = site;
  const [action, other] = new Set(jumps.map((jump) => source.getText(jump).replace(/\s*;$/, "")));
  const isFixed = (jump: Jump): boolean =>
    !is(jump, "ReturnStatement") ||
    !jump.argument ||
    /^(undefined|\[\])$/.test(source.getText(jump.argument)) ||
    is(jump.argument, "Literal");
  if (other || !jumps.every(isFixed) || jumps.includes(span.nodes.at(-1) as Jump)) return undefined;
  const [first] = liveOut;
  const result = freeName(source, span, first ? "result" : "isDone");
  const names = `{ ${liveOut.map(({ name }) => name).join(", ")} }`;
  const isAlike = liveOut.every(({ keyword, annotation }) => keyword && keyword === first!.keyword && !annotation);
  const taken = isAlike
    ? liveOut.slice(0, 1).map(({ keyword }) => `${keyword}${names} = ${result}`)
    : liveOut.map(({ keyword, name, annotation }) => `${keyword}${name}${annotation} = ${result}.${name}`);
  return {
    span,
    rewrite: (draft) =>
      jumps.forEach((jump) => draft.replace(jump.range, `return ${first ? null : false}${endingFor(source, jump)}`)),
    before: `const ${result} = `,
    lastLine: `return ${first ? names : true}`,
    after: [`if (!${result}) ${action}`, ...taken],
  };
}

/** No value comes out, so the callback only has to name the jump. */
function namedExitShape(
  { source }: FixSite,
  span: Span,
  jumps: readonly Jump[],
  liveOut: readonly LiveOut[],
): Shape | undefined {
  const hasValue = liveOut.length > 0 || jumps.some((jump) => is(jump, "ReturnStatement") && jump.argument);
  if (hasValue || jumps.includes(span.nodes.at(-1) as Jump)) return undefined;
  const step = freeName(source, span, "step");
  const nameOf = (jump: Jump): string => quoted(source, exitOf(source, jump));
  return {
    span,
    rewrite: (draft) =>
      jumps.forEach((jump) => draft.replace(jump.range, `return ${nameOf(jump)}${endingFor(source, jump)}`)),
    before: `const ${step} = `,
    lastLine: `return ${quoted(source, "done")}`,
    after: [...new Set(jumps.map((jump) => `if (${step} === ${nameOf(jump)}) ${exitOf(source, jump)}`))],
  };
}

/** A jump as it is written, without any value. */
function exitOf(source: SourceFile, jump: Jump): string {
  return is(jump, "ReturnStatement")
    ? "return"
    : [source.getFirstToken(jump)!.value, jump.label?.name ?? []].flat().join(" ");
}

/** The callback says how it ended, and the code after it acts on that. */
function outcomeShape(site: FixSite, span: Span, jumps: readonly Jump[], liveOut: readonly LiveOut[]): Shape {
  const { source, isTypeScript } = site;
  const outcome = freeName(source, span, "outcome");
  const key = liveOut.some(({ name }) => name === "exit") ? "$exit" : "exit";
  const field = (exit: string): string => `${key}: ${quoted(source, exit)}${isTypeScript ? " as const" : ""}`;
  const exits = [...new Set(jumps.map((jump) => exitOf(source, jump)))];
  const hasValue = jumps.some((jump) => is(jump, "ReturnStatement") && jump.argument);
  const alwaysLeaves = jumps.includes(span.nodes.at(-1) as Jump);
  const after = exits.map((exit, index) => {
    const action = exit === "return" && hasValue ? `return ${outcome}.value` : exit;
    return alwaysLeaves && index === exits.length - 1
      ? action
      : `if (${outcome}.${key} === ${quoted(source, exit)}) ${action}`;
  });
  const fields = [
    ...(exits.length > 0 ? [`${key}: ${quoted(source, "end")}`] : []),
    ...liveOut.map(({ name }) => name),
  ];
  const type = resultType(source, span);
  const rewrite = (draft: EditSet): void => {
    for (const jump of jumps) {
      if (!is(jump, "ReturnStatement") || !jump.argument) {
        draft.replace(jump.range, `return { ${field(exitOf(source, jump))} }${endingFor(source, jump)}`);
        continue;
      }
      const last = source.getLastToken(jump, { filter: ({ value }) => value !== ";" })!;
      const isWrapped =
        is(jump.argument, "SequenceExpression") ||
        (type !== undefined && /^(Binary|Logical|Conditional|Assignment|Arrow)/.test(jump.argument.type));
      // A promise that is returned has to settle while the lock is still held.
      const waits = isFunction(span.owner) && span.owner.async && is(jump.argument, "CallExpression");
      const start = source.getTokenAfter(source.getFirstToken(jump)!)!.range[0];
      draft.insert(start, `{ ${field("return")}, value: ${isWrapped ? "(" : ""}${waits ? "await " : ""}`, "open");
      draft.insert(last.range[1], `${isWrapped ? ")" : ""}${type === undefined ? "" : ` as ${type}`} }`, "close");
    }
  };
  return {
    span,
    rewrite,
    before: `const ${outcome} = `,
    lastLine: alwaysLeaves ? undefined : `return { ${fields.join(", ")} }${isTypeScript ? " as const" : ""}`,
    after: [
      ...after,
      ...liveOut.map(({ keyword, name, annotation }) => `${keyword}${name}${annotation} = ${outcome}.${name}`),
    ],
  };
}

const namesGivenIn = perFile(() => new Map<Node, Map<string, string>>());

/** A name that neither the file nor another span of the same function has. */
function freeName(source: SourceFile, { owner, range }: Span, wanted: string): string {
  const given = memo(namesGivenIn(source), owner, () => new Map<string, string>());
  return memo(given, `${wanted} ${range[0]}`, () => {
    let name = wanted;
    for (let number = 2; namesIn(source).has(name) || [...given.values()].includes(name); number++)
      name = `${wanted}${number}`;
    return name;
  });
}

/** The type that the span's function is declared to give. */
function resultType(source: SourceFile, { owner }: Span): string | undefined {
  const type = isFunction(owner) ? owner.returnType?.typeAnnotation : undefined;
  if (!type || !isFunction(owner) || owner.generator || is(type, "TSTypePredicate")) return undefined;
  const given = owner.async ? (is(type, "TSTypeReference") ? type.typeArguments?.params[0] : undefined) : type;
  return given && source.getText(given);
}
