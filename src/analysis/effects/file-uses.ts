import { append, memo } from "../maps.js";
import { type Call, compareCalls, type Fn } from "../callgraph/model.js";
import { type Extent, within } from "../ir/module-ir.js";
import { isEntryPoint } from "../callgraph/entry-points.js";
import type { AccessIndex, Stage } from "./access-index.js";
import { DEEPEST_NAME } from "./dependence.js";
import { type Access, isChange, isWrite } from "./file-accesses.js";
import type { Locksets } from "../locksets/locksets.js";
import { joined, type Lock, lockKey, variantOf } from "../locksets/lock.js";
import { type ReadWritePair, pairOf, outerPairOf } from "./read-write-pairs.js";
import { isSameThroughout } from "./private-folders.js";
import { type Overlap, overlapAt, overlapIn } from "./overlap.js";
import { contains, hasTrait, isCallersChoice, type SymbolicValue } from "../paths/symbolic-value.js";
import { descend, type Marker, type Step, EffectPropagation, type Steps } from "./propagation.js";

/** One way in which the program comes to a file access, from where the invocation starts. */
export interface FileUse {
  readonly access: Access;
  /** The step in the function where the invocation starts. */
  readonly top: Step;
  /** As the whole program sees it, so that the files of two uses can be compared. */
  readonly file: SymbolicValue;
  /** The locks held, without those that die with the invocation. Keys are as the whole program sees them. */
  readonly locks: readonly Lock[];
  readonly overlap: Overlap | undefined;
  /** The read-then-write or check-then-write that this access is part of, with the locks that span both. */
  readonly pair: ReadWritePair | undefined;
  readonly spanning: readonly Lock[];
}

type Bracket = Pick<FileUse, "pair" | "spanning">;

interface Mark {
  /** The innermost pair or the lack of one, and then that of a caller which edits a record for it to save. */
  readonly brackets: readonly Bracket[];
  readonly parallel: Overlap | undefined;
}

/** The uses of files. Each is worked out when it is first asked for, and only `all`, `files` and `bounds` ask for all. */
export class FileUses {
  private readonly propagations = new Map<Access, EffectPropagation<Mark>>();
  private readonly byStage = new Map<Steps<Mark>, FileUse[]>();
  private readonly byAccess = new Map<Access, FileUse[]>();
  private readonly byFile = new Map<string, FileUse[]>();
  private readonly byFunction = new Map<Fn, Map<Call, FileUse[]>>();
  private readonly pairsByRead = new Map<Call, ReadWritePair[]>();
  private readonly pairs = new Map<Call, Map<string, ReadWritePair | undefined>>();
  private readonly pairIds = new Map<ReadWritePair | undefined, number>();
  private readonly overlaps = new Map<Fn, Overlap | undefined>();
  private knownAll: readonly FileUse[] | undefined;
  private readonly marker: Marker<Mark> = {
    mark: (step, below) => this.mark(step, below),
    key: (step) => `${variantOf(step.locks)}|${this.keyOf(step.mark)}`,
    ends: (step) => this.isFinal(step),
  };

  constructor(
    readonly index: AccessIndex,
    private readonly held: Locksets,
  ) {}

  get all(): readonly FileUse[] {
    return (this.knownAll ??= writesFirst(this.index.all).flatMap((access) => this.ofAccess(access)));
  }

  ofAccess(access: Access): readonly FileUse[] {
    return memo(this.byAccess, access, () => this.index.stagesOf(access).flatMap((stage) => this.of(stage)));
  }

  of(stage: Stage): readonly FileUse[] {
    if (stage.access.effect === "check") return [];
    const steps = this.stepsOf(stage);
    return memo(this.byStage, steps, () => steps.distinct.flatMap((step) => this.usesFrom(step)));
  }

  /** The uses that a call is on the way to, or is. */
  through(call: Call): readonly FileUse[] {
    const { fn } = call;
    const byCall = memo(this.byFunction, fn, () => {
      const found = new Map<Call, FileUse[]>();
      const uses = this.index.stagesUnder([fn], "any").flatMap((stage) => this.of(stage));
      for (const use of uses.sort((a, b) => Number(isWrite(b.access)) - Number(isWrite(a.access))))
        for (const step of descend(use.top)) if (step.call.fn === fn) append(found, step.call, use);
      return found;
    });
    return byCall.get(call) ?? [];
  }

  /** All the uses of the same file as `use`, itself included. A path that callers choose is shared with nothing. */
  sharing(use: FileUse): readonly FileUse[] {
    const { key } = use.file;
    const uses = isShareable(use.file)
      ? memo(this.byFile, key, () =>
          writesFirst(this.index.naming(key)).flatMap((access) => [
            ...this.of({ access, key: undefined }).filter(({ file }) => file.key === key),
            ...this.of({ access, key }),
          ]),
        )
      : [];
    return uses.length > 0 ? uses : [use];
  }

  /** The file that an access copies or moves, as its own function sees it. */
  sourceOf({ call, args, operation }: Access): SymbolicValue | undefined {
    const source = args[operation.source ?? -1];
    return source && this.held.symbolic.of(call.fn.module, source);
  }

  /** The uses of each file that the program itself names. */
  files(): Iterable<readonly FileUse[]> {
    return new Set(this.all.filter(({ file }) => isShareable(file)).map((use) => this.sharing(use)));
  }

  /** The calls above which some ways to a write were not followed, because there were too many. In file order. */
  bounds(): Call[] {
    const stages = this.index.all.filter(isChange).flatMap((access) => this.index.stagesOf(access));
    return [...new Set(stages.flatMap((stage) => this.stepsOf(stage).dropped.map(({ call }) => call)))].sort(
      compareCalls,
    );
  }

  /** The steps on the same file in the same function as `step`. */
  beside({ call, file }: Step): readonly Step[] {
    return this.index.beside(call, file);
  }

  /** The steps that a write may act on: those beside it, and the reads of the record that names its file. */
  before(write: Step): readonly Step[] {
    const origins = this.besideOrigin(write);
    return origins.length > 0 ? [...this.beside(write), ...origins] : this.beside(write);
  }

  private stepsOf({ access, key }: Stage): Steps<Mark> {
    return memo(this.propagations, access, () => new EffectPropagation(this.held, access, this.marker)).stage(key);
  }

  /** The way up ends once the file is known to be private, or for a read, known never to be written. */
  private isFinal(step: Step): boolean {
    const { access, file } = step;
    if (hasTrait(file, "unique")) return this.index.ways.isPrivateAbove(step);
    if (file.open || isChange(access)) return false;
    return access.effect !== "read" || !this.index.naming(file.key).some(isWrite);
  }

  private isSameIn({ file, call }: Step, repeated: Extent): boolean {
    return !hasTrait(file, "unique") || isSameThroughout(this.held.symbolic, file, call.fn, repeated);
  }

  private mark(step: Step, below: Mark | undefined): Mark {
    const { edge, taken } = step;
    const parallel =
      below?.parallel ??
      overlapIn(
        step,
        () => this.beside(step),
        (repeated) => this.isSameIn(step, repeated),
      );
    if (!below?.brackets[0]!.pair || !edge) {
      const pair = isWrite(step.access) ? this.pairAt(step) : this.pairOfRead(step);
      return { brackets: [bracketOf(pair, taken)], parallel };
    }
    const brackets = below.brackets.map(({ pair, spanning }) => ({
      pair,
      spanning: joined(
        spanning.map((lock) => this.held.lifted(lock, edge)),
        taken,
      ),
    }));
    const mayHaveOuter = brackets.length === 1 && brackets[0]!.pair!.kind === "lost-update" && isWrite(step.access);
    const outer = mayHaveOuter ? this.pairAt(step, brackets[0]!.pair) : undefined;
    return { brackets: outer ? [...brackets, bracketOf(outer, taken)] : brackets, parallel };
  }

  /** The innermost pair that a write ends, or the one around the pair `inner`. */
  private pairAt(step: Step, inner?: ReadWritePair): ReadWritePair | undefined {
    const { anchor, access, file, call } = step;
    if (access.effect === "update") return undefined;
    const known = memo(this.pairs, anchor, () => new Map<string, ReadWritePair | undefined>());
    return memo(
      known,
      `${inner?.fn.index}:${call.fn.index}:${access.call.fn.index}.${access.call.site.to}:${file.key}`,
      () => {
        const before = (any: Step): readonly Step[] => this.before(any);
        const pair = inner ? outerPairOf(step, inner.write, before) : pairOf(step, before);
        if (pair?.first.file.key === file.key) append(this.pairsByRead, pair.first.call, pair);
        return pair;
      },
    );
  }

  /** In `save(await find(id))`, a file named after `record.id` may be the one that the record was read from. */
  private besideOrigin({ call, file, helpers }: Step): readonly Step[] {
    const path = file.kind === "either" ? file.parts.find(({ kind }) => kind === "concat") : file;
    const name = path?.kind === "concat" ? path.parts.findLast(({ kind }) => kind !== "text") : undefined;
    if (
      !name ||
      !(hasTrait(file, "opaque") || hasTrait(file, "item")) ||
      hasTrait(file, "unique") ||
      helpers > DEEPEST_NAME ||
      contains(name, isForeignKey)
    )
      return [];
    return this.index.readsLike(call.fn, path!);
  }

  /** It is the writes that find the pairs, so those beside the read go first. */
  private pairOfRead(step: Step): ReadWritePair | undefined {
    const { call, file } = step;
    for (const { access } of this.beside(step))
      if (isWrite(access)) this.stepsOf({ access, key: file.open ? undefined : file.key });
    const pairs = this.pairsByRead.get(call)?.filter(({ first }) => first.file.key === file.key);
    return pairs?.sort(
      ({ write: a }, { write: b }) => compareCalls(a.access.call, b.access.call) || compareCalls(a.anchor, b.anchor),
    )[0];
  }

  private keyOf({ brackets, parallel }: Mark): string {
    let key = parallel ? "+" : "-";
    for (const { pair, spanning } of brackets) {
      if (pair) key += `${memo(this.pairIds, pair, () => this.pairIds.size)};${variantOf(spanning)};`;
    }
    return key;
  }

  private usesFrom(top: Step<Mark>): FileUse[] {
    const { frames } = this.held.symbolic;
    const { access, mark } = top;
    const entry = top.call.fn;
    const isEntry = isEntryPoint(entry);
    if (!isEntry && !this.isFinal(top)) return [];
    const file = frames.settle(top.file);
    const restarts =
      isEntry && !hasTrait(file, "unique") ? memo(this.overlaps, entry, () => overlapAt(entry)) : undefined;
    const settle = (locks: readonly Lock[]): Lock[] =>
      locks
        .filter(
          ({ key, owner }) =>
            !(restarts && isShortLived(key)) && !(restarts?.kind === "handler" && owner && isShortLived(owner)),
        )
        .map((lock) => ({ ...lock, key: frames.settle(lock.key) }));
    const locks = settle(top.locks);
    const overlap = restarts ?? mark.parallel;
    return mark.brackets.map(({ pair, spanning }) => ({
      access,
      top,
      file,
      locks,
      overlap,
      pair,
      spanning: settle(spanning),
    }));
  }
}

/** A field such as `parentId` names another record than its own. */
function isForeignKey(part: SymbolicValue): boolean {
  return (
    part.kind === "field" &&
    /^(parent|next|prev|owner|author|friend|reply|target|source|from|to)(?![a-z])/.test(part.name)
  );
}

function isShareable(file: SymbolicValue): boolean {
  return !isCallersChoice(file) && !hasTrait(file, "unique");
}

function writesFirst(accesses: readonly Access[]): Access[] {
  return [...accesses.filter(isWrite), ...accesses.filter((access) => !isWrite(access))];
}

/** A read-write pair with those of the locks `taken` at its write that are held at its read too. */
function bracketOf(pair: ReadWritePair | undefined, taken: readonly Lock[]): Bracket {
  // The links of one promise chain hold its lock together.
  const isSpanning = (lock: Lock): boolean =>
    pair!.first.taken.some(
      (other) =>
        lockKey(other) === lockKey(lock) && (lock.kind === "flag" || within(other.call.site.to, lock.call.site)),
    );
  return { pair, spanning: pair ? taken.filter(isSpanning) : [] };
}

/** A lock that each invocation makes for itself keeps nobody out. */
function isShortLived(key: SymbolicValue): boolean {
  const object = key.kind === "apply" && key.name === "keyed" ? key.parts[0] : key;
  return object?.kind === "made" && object.local;
}
