import { callersOf } from "../../../analysis/callgraph/callers.js";
import type { Graph } from "../../../analysis/callgraph/graph.js";
import type { Fn } from "../../../analysis/callgraph/model.js";
import { accessOf, fileOf } from "../../../analysis/effects/file-accesses.js";
import type { FileContact } from "../../../analysis/effects/summary/library-calls.js";
import { memo } from "../../../analysis/maps.js";
import { evaluatorOf, type SymbolicEvaluator } from "../../../analysis/paths/symbolic-evaluator.js";
import { contains, isCallersChoice, type SymbolicValue } from "../../../analysis/paths/symbolic-value.js";
import { fits, partWays, type Shape, shapesOf, withGivenNames, withoutGivenNames } from "./path-shapes.js";
import { PrivateNames } from "./private-names.js";

/** A file as the whole program names it. */
export interface NamedFile {
  readonly file: SymbolicValue;
  /** One of the ways in which it is spelled. */
  readonly parts: Shape;
  /** The function in which it got that name, and that of the call that touches it. */
  readonly namer: Fn;
  readonly user: Fn;
}

/** How many callers a path is followed to. Past that it keeps its parameters, and so may be more files. */
export const MOST_CALLERS = 200;

const NO_FILES: NamedFile[] = [];

/** Follows paths up to the callers that complete them. */
export class FileNames {
  private readonly names = new Map<Fn, Map<string, NamedFile[]>>();
  private readonly privateNames: PrivateNames;

  constructor(protected readonly symbolic: SymbolicEvaluator) {
    this.privateNames = new PrivateNames(symbolic);
  }

  /** The files that a path of `fn` may name, without those that each invocation has to itself. */
  filesNamed(fn: Fn, term: SymbolicValue, user = fn): NamedFile[] {
    // A name that is kept has the key of the one that was made up.
    if (this.privateNames.isPrivate(fn, term)) return NO_FILES;
    return memo(
      memo(this.names, fn, () => new Map<string, NamedFile[]>()),
      `${user.module.index} ${term.key}`,
      () => {
        const all = this.completed(fn, term, (namer, path) => this.privateNames.isPrivate(namer, path));
        const keyOf = ({ namer, file, parts }: NamedFile): string =>
          `${namer.module.index} ${file.key} ${parts.join("/")}`;
        const files = all.flatMap(([namer, path]) => this.spelled(namer, path, user));
        return [...new Map(files.map((named) => [keyOf(named), named])).values()];
      },
    );
  }

  /** A value of `fn` as each of the callers that complete it sees it. */
  completed(
    fn: Fn,
    term: SymbolicValue,
    isLeftOut: (namer: Fn, value: SymbolicValue) => boolean = () => false,
  ): [Fn, SymbolicValue][] {
    const found: [Fn, SymbolicValue][] = [];
    const seen = new Set<string>();
    const queue: [Fn, SymbolicValue][] = [[fn, term]];
    for (const [namer, value] of queue) {
      if (isLeftOut(namer, value)) continue;
      const edges = value.open && queue.length < MOST_CALLERS ? callersOf(namer) : [];
      for (const edge of edges) {
        const lifted = this.symbolic.frames.lift(value, edge);
        const key = `${edge.call.fn.index} ${lifted.key}`;
        if (!seen.has(key)) queue.push([edge.call.fn, lifted]);
        seen.add(key);
      }
      if (edges.length === 0) found.push([namer, value]);
    }
    return found;
  }

  /** A complete path in each of its spellings. */
  spelled(namer: Fn, path: SymbolicValue, user: Fn): NamedFile[] {
    const { frames } = this.symbolic;
    const file = frames.settle(path);
    return shapesOf(frames.settle(withGivenNames(path))).map((parts) => ({ file, parts, namer, user }));
  }

  /** The path of a contact as its own function sees it. Nothing for a standard stream. */
  pathOf({ call, path }: FileContact): SymbolicValue | undefined {
    const term = this.symbolic.of(call.fn.module, path);
    const access = accessOf(call);
    return access ? fileOf(access, term) : term;
  }

  filesOf(contact: FileContact): NamedFile[] {
    const path = this.pathOf(contact);
    return path ? this.filesNamed(contact.call.fn, path) : [];
  }
}

/** For `graph.one`. */
export function fileNamesOf(graph: Graph): FileNames {
  return new FileNames(graph.one(evaluatorOf));
}

/**
 * Whether two paths could be spelled alike, compared from their ends. Paths that agree only in what is not known are
 * taken to meet within one module, or else every path that a caller chooses would be every file of the project.
 */
export function mayBeSame(a: NamedFile, b: NamedFile): boolean {
  return a.file.key === b.file.key && !isCallersChoice(a.file) ? true : agree(a, b);
}

export function mayHold(folder: NamedFile, inner: NamedFile): boolean {
  return inner.parts.some((_, end) => end > 0 && agree(folder, inner, end));
}

/** One of each set of files that `mayHold` cannot tell apart. Many callers of one helper spell its file alike. */
export function bySpelling(files: readonly NamedFile[]): NamedFile[] {
  const spelling = ({ file, parts, namer, user }: NamedFile): string =>
    [namer.module.index, user.module.index, isCallersChoice(file), climbs(file), ...parts].join("/");
  return [...new Map(files.map((named) => [spelling(named), named])).values()];
}

/** Two files that may be the same, or of which one may hold the other, have one of these in common. */
export function cluesTo({ file, parts, namer, user }: NamedFile): string[] {
  const modules = [namer, user].map(({ module }) => `near ${module.file.path}`);
  return [`file ${file.key}`, ...parts.map((part) => `part ${withoutGivenNames(part)}`), ...modules];
}

/** Whether `a` could be spelled as the first `length` parts of `b`. */
function agree(a: NamedFile, b: NamedFile, length?: number): boolean {
  return (
    fits(a.parts, b.parts, areNear(a, b), length) && (!partWays(a.parts, b.parts) || climbs(a.file) || climbs(b.file))
  );
}

/** A shape leaves out `..`, after which only its end can be trusted. */
function climbs(file: SymbolicValue): boolean {
  return contains(file, (part) => part.kind === "text" && part.text.includes(".."));
}

function areNear(a: NamedFile, b: NamedFile): boolean {
  return (
    a.namer.module === b.namer.module ||
    (a.user.module === b.user.module && isCallersChoice(a.file) && isCallersChoice(b.file))
  );
}
