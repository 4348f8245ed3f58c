import type { Watched, Watcher } from "./watchers.js";

type Running = Pick<Stage<unknown>, "rank" | "remembers" | "key" | "depend">;

interface Now {
  /** The stage whose job is running. */
  stage: Running | undefined;
  /** How often jobs have looked at anything that can change. */
  observations: number;
  /** The tables of `derived` for a job that may not use what was worked out without it. */
  derived: Map<unknown, Map<unknown, unknown>> | undefined;
}

export const running: Now = { stage: undefined, observations: 0, derived: undefined };

/** Notes that the running job, if there is one, depends on `source`. */
export function observe(source: Watched): void {
  running.stage?.depend(source);
}

export class Job<K> implements Watcher {
  readonly sources: Watched[] = [];

  constructor(
    private readonly pending: Set<K>,
    private readonly key: K,
  ) {}

  wake(): void {
    this.pending.add(this.key);
  }
}

export interface Jobs<K> {
  get(key: K): Job<K> | undefined;
  set(key: K, job: Job<K>): unknown;
  delete(key: K): unknown;
}

/** One job for each key, which is due again when anything that it has looked at changes. */
export class Stage<K> {
  readonly pending = new Set<K>();
  /** The key of the job that is running. */
  key: K | undefined;

  /** A job sees the results of stages of a lower `rank` only. Without `remembers`, each runs just when it is asked to. */
  constructor(
    readonly rank: number,
    readonly remembers: boolean,
    private readonly work: (key: K) => void,
    private readonly jobs: Jobs<K> = new Map<K, Job<K>>(),
  ) {}

  run(keys: Iterable<K>): void {
    const outer = running.stage;
    running.stage = this;
    try {
      for (const key of keys) {
        this.forget(key);
        this.work((this.key = key));
      }
    } finally {
      running.stage = outer;
      this.key = undefined;
    }
  }

  runPending(): void {
    if (this.pending.size > 0) this.run(this.pending);
  }

  forget(key: K): void {
    if (this.pending.size > 0) this.pending.delete(key);
    const job = this.remembers ? this.jobs.get(key) : undefined;
    if (!job) return;
    for (const source of job.sources) source.watchers?.delete(job);
    this.jobs.delete(key);
  }

  depend(source: Watched): void {
    running.observations++;
    if (!this.remembers) return;
    let job = this.jobs.get(this.key!);
    if (!job) this.jobs.set(this.key!, (job = new Job(this.pending, this.key!)));
    if (source.watchers?.has(job)) return;
    (source.watchers ??= new Set()).add(job);
    job.sources.push(source);
  }
}
