import { KeptAnswers } from "./incremental/kept-answers.js";
import { observe } from "./incremental/stage.js";

/** Keeps a question off the bottom of the stack. */
const DEEPEST = 60;
/** How many answers that rest on a cut one question may work out. */
const MOST_PROVISIONAL = 400;

/** `height` is the longest chain of questions under an answer, or infinite if a cut makes it hold for a beginning alone. */
export interface Remembered<V> {
  readonly value: V;
  readonly height: number;
}

/**
 * Remembers a recursive function whose questions can lead back to themselves. A cycle, or too long a chain, is cut with
 * a stand-in. Where the cut falls depends on where the walk began, so what rests on one is kept for that beginning
 * alone, and no answer depends on what was asked before it.
 */
export class RecursiveMemo<K, V> {
  /** Grows whenever an answer rests on a cut, so that a caller can tell whether its own result may be kept. */
  cuts = 0;
  private readonly provisional = new Map<K, { value: V; depth: number }>();
  private readonly open = new Set<K>();
  private spent = 0;
  /** The longest chain so far under the question being answered. */
  private height = 0;

  constructor(private readonly answers = new KeptAnswers<K, Remembered<V>>()) {}

  get isIdle(): boolean {
    return this.open.size === 0;
  }

  get(key: K, compute: () => V, standIn: () => V): V {
    const depth = this.open.size;
    if (this.spent > MOST_PROVISIONAL) return this.cut(standIn());
    const known = this.answers.peek(key);
    if (known && (depth === 0 || depth + known.value.height <= DEEPEST)) {
      observe(known);
      if (depth > 0) this.height = Math.max(this.height, known.value.height);
      return known.value.value;
    }
    const provisional = this.provisional.get(key);
    if (provisional && provisional.depth <= depth) return this.cut(provisional.value);
    if (depth >= DEEPEST || this.open.has(key)) return this.cut(standIn());

    const { cuts, height } = this;
    let value!: V;
    this.height = 0;
    this.answers.workOut(key, () => {
      this.open.add(key);
      value = compute();
      this.open.delete(key);
      if (this.cuts === cuts) return { value, height: this.height + 1 };
      if (depth > 0) {
        this.provisional.set(key, { value, depth });
        this.spent++;
        return undefined;
      }
      this.provisional.clear();
      this.spent = 0;
      return { value, height: Infinity };
    });
    this.height = Math.max(height, this.height + 1);
    return value;
  }

  private cut(value: V): V {
    this.cuts++;
    return value;
  }
}
