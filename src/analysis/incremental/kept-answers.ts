import { STAGES } from "../callgraph/linking/nodes.js";
import { observe, running } from "./stage.js";
import { type Watched, type Watcher, wakeWatchers } from "./watchers.js";

/** An answer to a question that was made up on the spot is never asked for again, so past this many all are dropped. */
const MOST_ANSWERS = 200_000;

/** Answers that last from edit to edit, each until something that it read changes. They are for a linked graph alone. */
export class KeptAnswers<K, V> {
  private readonly answers = new Map<K, Answer<K, V>>();
  private readonly doubted = new Set<Answer<K, V>>();

  constructor(private readonly isEditable = false) {}

  get(key: K, work: () => V): V {
    const known = this.answers.get(key);
    if (known) observe(known);
    else this.workOut(key, work);
    return this.answers.get(key)!.value;
  }

  /** Whoever uses the answer must `observe` it. */
  peek(key: K): (Watched & { readonly value: V }) | undefined {
    return this.answers.get(key);
  }

  /** Keeps what `work` gives, if it gives anything. If not, what it read counts as read by the answer that asked. */
  workOut(key: K, work: () => V | undefined): void {
    if (!this.isEditable) return this.keep(key, work());
    const [outer, start] = [running.stage, read.length];
    running.stage = READER;
    let value: V | undefined;
    let sources: Watched[] = [];
    try {
      value = work();
    } finally {
      running.stage = outer;
      if (value !== undefined || outer !== READER) sources = read.splice(start);
    }
    this.keep(key, value, sources);
  }

  /** Drops the answers that an edit has put in doubt, and wakes what rests on them. Tells whether there were any. */
  sweep(): boolean {
    const { answers, doubted } = this;
    if (answers.size > MOST_ANSWERS) for (const answer of answers.values()) doubted.add(answer);
    if (doubted.size === 0) return false;
    for (const answer of doubted) {
      answers.delete(answer.key);
      for (const source of answer.sources) source.watchers?.delete(answer);
      wakeWatchers(answer);
    }
    doubted.clear();
    return true;
  }

  private keep(key: K, value: V | undefined, sources: readonly Watched[] = []): void {
    if (value === undefined) return;
    const answer = new Answer(key, value, sources.length > 4 ? [...new Set(sources)] : sources, this.doubted);
    for (const source of answer.sources) (source.watchers ??= new Set()).add(answer);
    this.answers.set(key, answer);
    if (this.isEditable) observe(answer);
  }
}

class Answer<K, V> implements Watched, Watcher {
  watchers: Set<Watcher> | undefined = undefined;

  constructor(
    readonly key: K,
    readonly value: V,
    readonly sources: readonly Watched[],
    private readonly doubted: Set<Answer<K, V>>,
  ) {}

  wake(): void {
    this.doubted.add(this);
  }
}

/** What the answers that are being worked out have read, the innermost one's last. */
const read: Watched[] = [];

const READER: typeof running.stage = {
  rank: STAGES.done,
  remembers: true,
  key: undefined,
  depend(source) {
    running.observations++;
    read.push(source);
  },
};
