import { render, type SymbolicValue } from "./symbolic-value.js";

const HOLE = "\u0001";

/** A path with a hole for each part that is not known. `start` is the key of its first part. */
export interface Shape {
  readonly start: string;
  readonly folders: readonly string[];
  readonly name: string;
}

/**
 * Whether two paths that are built from different parts could be one: they start from the same place or pass through
 * a folder of the same name, and nothing that is spelled out in them disagrees.
 */
export function haveOneShape(a: readonly Shape[], b: readonly Shape[]): boolean {
  return a.some((one) => b.some((other) => agree(one, other)));
}

/** One for each of the path's options that is built from parts. */
export function shapesOf(path: SymbolicValue): Shape[] {
  const options = (path.kind === "either" ? path.parts : [path]).filter(({ kind }) => kind === "concat");
  return options.map((option) => {
    const folders = segmentsOf(option);
    return { start: option.parts[0]!.key, name: folders.pop()!, folders };
  });
}

function agree(a: Shape, b: Shape): boolean {
  const [{ folders: left, name }, { folders: right, name: other }] = [a, b];
  if (!name.includes(HOLE) && name !== other) return false;
  if (name !== other && name !== HOLE && other !== HOLE) return false;
  const isAnchored = a.start === b.start || left.some((folder) => folder !== HOLE && right.includes(folder));
  const isAmong = (some: readonly string[], all: readonly string[]): boolean =>
    some.every((folder) => folder === HOLE || all.includes(folder));
  return isAnchored && (isAmong(left, right) || isAmong(right, left)) && fit(left, right);
}

function segmentsOf(path: SymbolicValue): string[] {
  // One of several values is no name that every such path has.
  const parts = path.parts.map((part) =>
    part.kind === "either" && part.parts.every(({ kind }) => kind !== "concat") ? HOLE : render(part, () => HOLE),
  );
  return parts
    .join("")
    .replace(new RegExp(`${HOLE}+`, "g"), HOLE)
    .split("/");
}

/** Whether two lists of folders can be the same. A folder that is not known stands for any number of them. */
function fit(left: readonly string[], right: readonly string[]): boolean {
  let row = [true, ...right.map(() => false)];
  for (const [j, folder] of right.entries()) row[j + 1] = row[j]! && folder === HOLE;
  for (const mine of left) {
    const next = [row[0]! && mine === HOLE];
    for (const [j, theirs] of right.entries())
      next.push(mine === HOLE || theirs === HOLE ? row[j]! || row[j + 1]! || next[j]! : row[j]! && mine === theirs);
    row = next;
  }
  return row.at(-1)!;
}
