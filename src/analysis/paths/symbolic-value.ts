import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { Call, Fn } from "../callgraph/model.js";
import { spell } from "../ir/queries.js";
import { NONE } from "../maps.js";
import { isUploadPath } from "./uploads.js";

/** A symbolic value, most often a path. Two terms with one `key` are taken for the same value. */
export type SymbolicValue = Form & {
  readonly key: string;
  readonly parts: readonly SymbolicValue[];
  readonly size: number;
  /** It holds a parameter or `this`, so it reads differently from a caller's point of view. */
  readonly open: boolean;
  /** The traits in it, as bits. */
  readonly traits: number;
};

type Form =
  | { readonly kind: "text"; readonly text: string }
  /** `undefined`, `null` or an argument left out. */
  | { readonly kind: "absent" }
  | { readonly kind: "parameter"; readonly fn: Fn; readonly index: number }
  /** The object that the running method or closure belongs to. */
  | { readonly kind: "self" }
  /** What `fn` was given when it made the object `parts[0]`. */
  | { readonly kind: "captured"; readonly fn: Fn; readonly index: number }
  /** An object made at `call` from the arguments `parts`. A `local` one dies with the invocation that made it. */
  | { readonly kind: "made"; readonly call: Call; readonly local: boolean }
  | { readonly kind: "record"; readonly names: readonly string[] }
  | { readonly kind: "field"; readonly name: string }
  | { readonly kind: "concat" }
  /** A `fallback` has two parts, of which the second counts only if the first turns out to be absent. */
  | { readonly kind: "either"; readonly fallback?: boolean }
  /** A function of `parts` that is not worked out. `label` is how messages show it. For `isKept`, see `asKept`. */
  | { readonly kind: "apply"; readonly name: string; readonly label: string; readonly trait?: Trait; isKept?: true }
  /** An open file: `parts[0]` is its path. */
  | { readonly kind: "descriptor"; readonly flags: string };

/**
 * `unique` is new in each invocation, and `per-process` in each process. `chosen` comes from outside the program,
 * `item` changes as a loop goes round, `fixed` is the program's own, and `opaque` might be any of these.
 */
export type Trait = "unique" | "per-process" | "chosen" | "item" | "fixed" | "opaque";

const TRAIT_BITS: Readonly<Record<Trait, number>> = {
  unique: 1,
  "per-process": 2,
  chosen: 4,
  item: 8,
  fixed: 16,
  opaque: 32,
};
const COUNT_BIT = 64;

/** Keeps the growth of terms along calls bounded. */
const LARGEST = 60;
/** How the name of a counter's value ends. */
export const COUNT = "count";
const CHOICE = "choice";
const OVERLAY = "overlay";

function build(form: Form, head: string, parts: readonly SymbolicValue[] = NONE): SymbolicValue {
  // Adding strings copies nothing, and most keys are never read.
  let [key, size] = [head, 1];
  let open = form.kind === "parameter" || form.kind === "self" || form.kind === "captured";
  let traits = form.kind !== "apply" ? 0 : (form.trait ? TRAIT_BITS[form.trait] : 0) | (isCount(form) ? COUNT_BIT : 0);
  for (const part of parts) {
    key += (size === 1 ? "(" : ",") + part.key;
    size += part.size;
    open ||= part.open;
    traits |= part.traits;
  }
  if (size > 1) key += ")";
  if (traits & TRAIT_BITS.unique && !keepsUnique(form, parts)) traits &= ~TRAIT_BITS.unique;
  const term = Object.assign(form, { key, parts, size, open, traits });
  return size <= LARGEST ? term : shrunk(term);
}

/** A smaller value for `term`. A path keeps its shape, and a record its fields, when only their largest part is given up. */
function shrunk(term: SymbolicValue): SymbolicValue {
  const largest = term.parts.reduce((most, part) => (part.size > most.size ? part : most));
  const hasShape = term.kind === "concat" || term.kind === "record" || term.kind === "either";
  if (!hasShape || largest.size === 1) return collapsed(term);
  return withParts(
    term,
    term.parts.map((part) => (part === largest ? shrunk(part) : part)),
  );
}

/** A choice is unique only if all its options are, and a random id in one field says nothing of the others. */
function keepsUnique(form: Form, parts: readonly SymbolicValue[]): boolean {
  if (form.kind === "either") {
    // A name that is counted up until it is free is as good as one that is made up.
    return parts.every((part) => hasTrait(part, "unique") || part.key === '""') || parts.some(hasCount);
  }
  if (form.kind === "apply" && form.name === CHOICE) return hasTrait(parts[0]!, "unique");
  return form.kind !== "record" || form.names[0] === "0";
}

function isCount({ name }: { readonly name: string }): boolean {
  return name.endsWith(COUNT);
}

export function hasCount(term: SymbolicValue): boolean {
  return (term.traits & COUNT_BIT) !== 0;
}

/** A value that stands for `term` and has nothing inside. */
function collapsed(term: SymbolicValue): SymbolicValue {
  const trait =
    (["unique", "per-process", "item"] as const).find((sort) => hasTrait(term, sort)) ??
    (isCallersChoice(term) ? "opaque" : "fixed");
  return apply(`large:${createHash("sha1").update(term.key).digest("base64")}`, describeSymbolic(term), [], trait);
}

export const ABSENT = build({ kind: "absent" }, "absent");
export const SELF = build({ kind: "self" }, "self");

export function text(value: string): SymbolicValue {
  return build({ kind: "text", text: value }, JSON.stringify(value));
}

export function parameter(fn: Fn, index: number): SymbolicValue {
  return build({ kind: "parameter", fn, index }, `p${fn.index}.${index}`);
}

export function captured(fn: Fn, index: number, object: SymbolicValue): SymbolicValue {
  return build({ kind: "captured", fn, index }, `c${fn.index}.${index}`, [object]);
}

export function made(call: Call, args: readonly SymbolicValue[], local: boolean): SymbolicValue {
  return build({ kind: "made", call, local }, `new${call.fn.index}.${call.site.to}${local ? "" : "!"}`, args);
}

export function record(names: readonly string[], values: readonly SymbolicValue[]): SymbolicValue {
  return build({ kind: "record", names }, `{${names.join()}}`, values);
}

export function apply(name: string, label: string, args: readonly SymbolicValue[] = [], trait?: Trait): SymbolicValue {
  const [first] = args;
  if (name === "path:dirname" && first) {
    const tail = first.kind === "concat" ? first.parts.at(-1) : first;
    const cut = tail?.kind === "text" ? tail.text.lastIndexOf("/") : -1;
    if (first.kind === "text") return text(posix.dirname(first.text));
    if (tail?.kind === "text" && cut >= 0) return concat([...first.parts.slice(0, -1), text(tail.text.slice(0, cut))]);
  }
  return build({ kind: "apply", name, label, trait }, trait ? `${name}~${trait}` : name, args);
}

/** Marks a made-up name as read from an object or a closure, whose users share it. Only a repair's proof asks. */
export function asKept(node: SymbolicValue): SymbolicValue {
  return node.kind === "apply" && node.trait === "unique" ? { ...node, isKept: true } : node;
}

/** An object that has the fields of the record `own`, and otherwise those of `base`. */
export function overlay(own: SymbolicValue, base: SymbolicValue, label: string): SymbolicValue {
  return apply(OVERLAY, label, [own, base]);
}

export function descriptor(path: SymbolicValue, flags: string): SymbolicValue {
  return build({ kind: "descriptor", flags }, `fd:${flags}`, [path]);
}

export function field(object: SymbolicValue, name: string): SymbolicValue {
  if (object.kind === "absent") return ABSENT;
  if (object.kind === "either") return either(object.parts.map((option) => field(option, name)));
  if (object.kind === "descriptor" && name === "fd") return object;
  if (object.kind === "record") return object.parts[object.names.indexOf(name)] ?? ABSENT;
  if (object.kind === "apply" && object.name === OVERLAY) {
    const own = field(object.parts[0]!, name);
    return own === ABSENT ? field(object.parts[1]!, name) : own;
  }
  if (isUploadPath(object, name)) return apply(`upload.${name}`, `${nameOf(object)}.${name}`, [object], "unique");
  return build({ kind: "field", name }, `.${name}`, [object]);
}

export function either(options: readonly SymbolicValue[]): SymbolicValue {
  if (options.length === 1 && options[0]!.kind !== "either") return options[0]!;
  // Sizes tell most options apart, where a table would have to read every key.
  const distinct: SymbolicValue[] = [];
  for (const option of options) {
    for (const term of option.kind === "either" ? option.parts : [option]) {
      const at = distinct.findIndex(({ size, key }) => size === term.size && key === term.key);
      if (term !== ABSENT) distinct[at < 0 ? distinct.length : at] = term;
    }
  }
  return distinct.length > 1 ? build({ kind: "either" }, "either", distinct) : (distinct[0] ?? ABSENT);
}

/** A parameter with a default. */
export function orElse(given: SymbolicValue, fallback: SymbolicValue): SymbolicValue {
  if (given.kind === "text" || given.kind === "concat") return given;
  if (given.kind === "apply" && given.name === "*") return fallback;
  return given.open ? build({ kind: "either", fallback: true }, "else", [given, fallback]) : either([given, fallback]);
}

/** `options`, among which `selectors` decide. Two such terms are one value only if their selectors are equal too. */
export function choice(options: SymbolicValue, selectors: readonly SymbolicValue[], label: string): SymbolicValue {
  const deciding = selectors.filter(({ key }) => !contains(options, (part) => part.key === key));
  const isUndecided = deciding.length > 0 && contains(options, (part) => part.kind === "either" && !part.fallback);
  return isUndecided ? apply(CHOICE, label, [options, ...deciding]) : options;
}

/** Joins strings, and spells the result the way `path.normalize` would, so that two spellings of a path are equal. */
export function concat(pieces: readonly SymbolicValue[]): SymbolicValue {
  const [only] = pieces;
  if (pieces.length === 1 && only?.kind === "text" && tidy(only.text, true) === only.text) return only;
  const merged: SymbolicValue[] = [];
  for (const piece of pieces.flatMap((term) => (term.kind === "concat" ? term.parts : [term]))) {
    const last = merged.at(-1);
    if (piece.kind === "text" && last?.kind === "text") merged[merged.length - 1] = text(last.text + piece.text);
    else merged.push(piece);
  }
  const parts = merged
    .map((part, index) => (part.kind === "text" ? text(tidy(part.text, index === 0)) : part))
    .filter((part) => part.kind !== "text" || part.text !== "");
  return parts.length > 1 ? build({ kind: "concat" }, "+", parts) : (parts[0] ?? text(""));
}

function tidy(piece: string, first: boolean): string {
  const slashed = piece.replace(/\/(?:\.?\/)+/g, "/");
  if (!first) return slashed;
  const shortened = slashed.includes("/..") ? posix.normalize(slashed) : slashed;
  return shortened.replace(/^\.\//, "");
}

/** Rebuilds a term from the leaves up. `change` gets each node with its parts already rebuilt. */
export function rewrite(term: SymbolicValue, change: (node: SymbolicValue) => SymbolicValue): SymbolicValue {
  const parts = term.parts.map((part) => rewrite(part, change));
  return change(parts.every((part, index) => part === term.parts[index]) ? term : withParts(term, parts));
}

/** The same for a `change` of parameters and objects alone, which spares the parts that have none. */
export function rewriteOpen(term: SymbolicValue, change: (node: SymbolicValue) => SymbolicValue): SymbolicValue {
  if (!term.open) return term;
  const parts = term.parts.map((part) => rewriteOpen(part, change));
  return change(parts.every((part, index) => part === term.parts[index]) ? term : withParts(term, parts));
}

function withParts(term: SymbolicValue, parts: readonly SymbolicValue[]): SymbolicValue {
  const [first = ABSENT] = parts;
  switch (term.kind) {
    case "captured":
      return captured(term.fn, term.index, first);
    case "made":
      return made(term.call, parts, term.local);
    case "record":
      return record(term.names, parts);
    case "field":
      return field(first, term.name);
    case "concat":
      return concat(parts);
    case "either":
      return term.fallback ? orElse(first, parts[1]!) : either(parts);
    case "apply":
      return apply(term.name, term.label, parts, term.trait);
    case "descriptor":
      return descriptor(first, term.flags);
    case "text":
    case "absent":
    case "parameter":
    case "self":
      return term;
  }
}

export function contains(term: SymbolicValue, test: (node: SymbolicValue) => boolean): boolean {
  return test(term) || term.parts.some((part) => contains(part, test));
}

export function find(term: SymbolicValue, test: (node: SymbolicValue) => boolean): SymbolicValue | undefined {
  return test(term)
    ? term
    : term.parts.reduce<SymbolicValue | undefined>((found, part) => found ?? find(part, test), undefined);
}

export function hasTrait(term: SymbolicValue, trait: Trait): boolean {
  return (term.traits & TRAIT_BITS[trait]) !== 0;
}

/** Whether nothing in the term is the program's own choice: no name of its own, no state and no setting. */
export function isCallersChoice(term: SymbolicValue): boolean {
  switch (term.kind) {
    case "text":
      return !/[\p{L}\p{N}]/u.test(term.text);
    case "self":
    case "made":
    case "captured":
      return false;
    case "apply":
      if (term.trait === "chosen" || term.trait === "opaque") return true;
      // The other arguments of `name.replace("a", "b")` or `basename(name, ".js")` do not name the file.
      return term.trait !== "fixed" && term.trait !== "per-process" && term.parts.slice(0, 1).every(isCallersChoice);
    default:
      return term.parts.every(isCallersChoice);
  }
}

/** The term as a path, with `hole` giving the text for each part that is not known. */
export function render(term: SymbolicValue, hole: (part: SymbolicValue) => string): string {
  if (term.kind === "text") return term.text;
  if (term.kind === "apply" && term.name === CHOICE) return render(term.parts[0]!, hole);
  if (term.kind === "concat") return term.parts.map((part) => render(part, hole)).join("");
  const named =
    term.kind === "either" ? term.parts.findLast((part) => part.kind === "text" || part.kind === "concat") : undefined;
  return named ? render(named, hole) : hole(term);
}

/** The last part of a path, with `*` for what is not known. */
export function baseName(term: SymbolicValue): string {
  return render(term, () => "*").replace(/^.*\//s, "");
}

/** A short name for the file, for messages: `tasks.json`, `${id}.json` or `this.file`. */
export function describeSymbolic(term: SymbolicValue): string {
  const whole = render(term, (part) => placeholder(nameOf(part).replaceAll("/", "∕")));
  const last = whole.slice(whole.lastIndexOf("/") + 1) || whole;
  return /^\$\{(?:[^{}]|\{[^{}]*\})*\}$/.test(last) ? last.slice(2, -1) : last;
}

/** How a part that is not known stands in a path. One that was given up is named as a path already. */
export function placeholder(name: string): string {
  return name.includes("${") ? name : `\${${name}}`;
}

function nameOf(term: SymbolicValue): string {
  const [first = ABSENT] = term.parts;
  switch (term.kind) {
    case "parameter":
    case "captured":
      return term.fn.ir.parameters[term.index]?.name || "argument";
    case "self":
      return "this";
    case "field": {
      const object = nameOf(first);
      if (/^\d+$/.test(term.name)) return `${object}[${term.name}]`;
      // An import is known by its own name, whatever a compiler calls its module.
      return object === "" || object.includes("${")
        ? term.name
        : term.name === "default"
          ? object
          : `${object}.${term.name}`;
    }
    case "apply":
      return term.label;
    case "either":
    case "descriptor":
      return nameOf(first);
    case "made":
      // A promise stands for its value, which has no name here.
      if (term.call.apis.some(({ callee }) => callee.name === "Promise")) return "…";
      return spell(term.call.fn.module.ir, term.call.site.callee);
    default:
      return "…";
  }
}
