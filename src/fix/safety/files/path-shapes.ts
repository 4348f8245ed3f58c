import { memo } from "../../../analysis/maps.js";
import {
  apply,
  concat,
  render,
  rewriteOpen,
  type SymbolicValue,
  text,
} from "../../../analysis/paths/symbolic-value.js";

/** A path in parts. What is not known of a part stands between two of `HOLE`. */
export type Shape = readonly string[];

export const HOLE = "\0";
/** What a caller gives, whole or as the member of that name. */
const GIVEN = "*";
const NAMED_MEMBER = /^\0\*\w+~\w+\0$/;
const ENVIRONMENT = /^\0(process\.env\.\w+|os:(home|tmp)dir)~fixed\0$/;
const HOME = /^\0(process\.env\.HOME|os:homedir)~fixed\0$/;
/** A choice among more spellings than this is a hole. */
const MOST_SPELLINGS = 8;

/** Keeps the names of the members that a path reads from what callers give, which settling it would forget. */
export function withGivenNames(path: SymbolicValue): SymbolicValue {
  const isGiven = (part: SymbolicValue): boolean => part.kind === "parameter" || part.key.startsWith(GIVEN);
  return rewriteOpen(path, (node) =>
    node.kind === "field" && isGiven(node.parts[0]!) ? apply(GIVEN + node.name, node.name, [], "chosen") : node,
  );
}

/** What two parts that are alike have in common. */
export function withoutGivenNames(part: string): string {
  return part
    .split(HOLE)
    .map((piece) => (piece.startsWith(GIVEN) ? GIVEN : piece))
    .join(HOLE);
}

/** Each way in which a path can be spelled. */
export function shapesOf(file: SymbolicValue): Shape[] {
  return spellingsOf(file).map((path) =>
    path.split("/").filter((part) => part !== "" && part !== "." && part !== ".."),
  );
}

function spellingsOf(term: SymbolicValue): string[] {
  const hole = (part: SymbolicValue): string => `${HOLE}${part.key.replaceAll("/", "")}${HOLE}`;
  const [first] = term.parts;
  let all: string[];
  if (term.kind === "concat") {
    all = term.parts.map(spellingsOf).reduce((heads, tails, index) => {
      const ends = heads.length * tails.length > MOST_SPELLINGS ? [hole(term.parts[index]!)] : tails;
      return heads.flatMap((head) => ends.map((end) => head + end));
    });
  } else if (term.kind === "either") all = term.parts.flatMap(spellingsOf);
  else if (term.kind === "apply" && term.name === "choice") all = spellingsOf(first!);
  else if (term.kind === "apply" && /^item\d*$/.test(term.name))
    all = itemsOf(first)?.flatMap(spellingsOf) ?? [hole(term)];
  else if (term.kind === "apply" && term.name === "path:format" && term.parts.length > 0) all = formatsOf(term.parts);
  else all = [render(term, hole)];
  return all.length > MOST_SPELLINGS ? [hole(term)] : [...new Set(all)];
}

/** The value of `path.format` has lost which of its parts is the folder and which the name, so each may be either. */
function formatsOf(parts: readonly SymbolicValue[]): string[] {
  const ending = parts.find((part) => part.kind === "text" && /^\.\w+$/.test(part.text));
  const rest = parts.filter((part) => part !== ending || parts.length === 1);
  return rest.flatMap((name) => {
    const file = concat([name, ...(ending && ending !== name ? [ending] : [])]);
    const folders = rest.filter((folder) => folder !== name).map((folder) => concat([folder, text("/"), file]));
    return (folders.length > 0 ? folders : [file]).flatMap(spellingsOf);
  });
}

/** What a loop over a list of constants takes in turn. */
function itemsOf(list: SymbolicValue | undefined): readonly SymbolicValue[] | undefined {
  const isConstant =
    list?.kind === "record" && list.names[0] === "0" && list.parts.every(({ kind }) => kind === "text");
  return isConstant ? list.parts : undefined;
}

const PIECES = new WeakMap<Shape, readonly string[][]>();

/** Each part as its texts and holes in turn. */
function piecesOf(shape: Shape): readonly string[][] {
  return memo(PIECES, shape, () => shape.map((part) => part.split(HOLE)));
}

export function isFixedPart(part: string): boolean {
  return !part.includes(HOLE);
}

/** Whether a part says anything about its path, as what a caller gives whole does not. */
export function isTelling(part: string): boolean {
  return !part.startsWith(`${HOLE}${GIVEN}~`) || !part.endsWith(HOLE);
}

/** What is known of a path's last part, with `filler` for each hole. */
export function nameIn(shape: Shape, filler: string): string {
  return (piecesOf(shape).at(-1) ?? []).map((piece, index) => (index % 2 === 0 ? piece : filler)).join("");
}

/**
 * Whether `a` and the first `length` parts of `b` could be spelled alike, compared from their ends. Unless `isNear`,
 * they must agree in something.
 */
export function fits(a: Shape, b: Shape, isNear: boolean, length = b.length): boolean {
  // A member's name says more of a whole path than a parameter does.
  let agrees = a.length === 1 && length === 1 && a[0] === b[0] && NAMED_MEMBER.test(a[0]!);
  const [ours, theirs] = [piecesOf(a), piecesOf(b)];
  for (let back = 1; back <= Math.min(a.length, length); back++) {
    const [one, other] = [ours[a.length - back]!, theirs[length - back]!];
    if (one.length === 1 && other.length === 1) {
      if (one[0] !== other[0]) return false;
      agrees = true;
      continue;
    }
    const [tail, otherTail] = [one.at(-1)!, other.at(-1)!];
    if (!(other.length > 1 && tail.endsWith(otherTail)) && !(one.length > 1 && otherTail.endsWith(tail))) return false;
    agrees ||= back > 1 && one.length === other.length && one.every((piece, index) => isAlike(piece, other[index]!));
    // An unknown start can stand for any number of folders.
    if ((back === a.length && one.length > 1) || (back === length && other.length > 1)) break;
    if (!(other.length > 1 && one[0]!.startsWith(other[0]!)) && !(one.length > 1 && other[0]!.startsWith(one[0]!)))
      return false;
  }
  return agrees || isNear;
}

/** Whether two paths start in one folder that the environment names, and then go different ways by fixed names. */
export function partWays(a: Shape, b: Shape): boolean {
  const [start = "", other = ""] = [a[0], b[0]];
  if (!ENVIRONMENT.test(start) || (start !== other && !(HOME.test(start) && HOME.test(other)))) return false;
  const fork = a.findIndex((part, index) => index > 0 && (part !== b[index] || !isFixedPart(part)));
  return [a[fork], b[fork]].every((part) => part !== undefined && isFixedPart(part));
}

/** What a caller gives whole may be any member of what another gives. */
function isAlike(a: string, b: string): boolean {
  return a === b || (a.startsWith(GIVEN) && b.startsWith(GIVEN) && [a, b].some((piece) => piece[1] === "~"));
}
