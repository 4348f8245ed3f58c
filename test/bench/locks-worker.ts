// One process of the lock benchmark. It runs one job for each message, and answers with its waits in milliseconds.
import { readFile, writeFile } from "node:fs/promises";
import { updateFile, withFileLock } from "eslint-plugin-interlock/locks";
import properLockfile from "proper-lockfile";
import writeFileAtomic from "write-file-atomic";

/** One of our back ends, no lock at all, or proper-lockfile retrying every so many milliseconds. */
export type Side = "flock" | "lockfile" | "none" | number;

export interface Job {
  side: Side;
  file: string;
  /** The flag with which to write an increment under the lock. Without one, the job only locks and unlocks. */
  flag: "r+" | "w" | undefined;
  /** As times since 1970, so that all processes share one window. */
  from: number;
  until: number;
}

/** Increments that are all asked for at once, or for `"queue"` bare locks. It is answered with the milliseconds taken. */
export interface Burst {
  how: "batch" | "single" | "chain" | "queue";
  file: string;
  calls: number;
}

export interface Result {
  count: number;
  waits: number[];
}

function lockerOf({ side, file }: Job): (work: () => unknown) => Promise<unknown> {
  if (side === "none") return async (work) => await work();
  if (side === "flock") return (work) => withFileLock(file, work);
  if (side === "lockfile") return (work) => withFileLock(file, work, { backend: side });
  // `forever` with one retry, since a high count would be laid out as an array at every call.
  const retries = { forever: true, retries: 1, factor: 1, minTimeout: side, maxTimeout: side };
  return async (work) => {
    const release = await properLockfile.lock(file, { retries });
    await work();
    await release();
  };
}

async function perform(job: Job): Promise<Result> {
  const locked = lockerOf(job);
  const result: Result = { count: 0, waits: [] };
  let asked = 0;
  const increment = async (): Promise<void> => {
    result.waits.push(performance.now() - asked);
    const { count } = JSON.parse(await readFile(job.file, "utf8")) as { count: number };
    await writeFile(job.file, JSON.stringify({ count: count + 1 }), { flag: job.flag });
  };
  const work = job.flag ? increment : (): void => undefined;
  await new Promise((resolve) => setTimeout(resolve, job.from - Date.now()));
  for (; Date.now() < job.until; result.count++) {
    asked = performance.now();
    await locked(work);
  }
  return result;
}

async function burst({ how, file, calls }: Burst): Promise<number> {
  const countIn = (text: string): number => (JSON.parse(text) as { count: number }).count;
  const add = (text = ""): string => JSON.stringify({ count: countIn(text) + 1 });
  let chain = Promise.resolve();
  const call = {
    batch: () => updateFile(file, add, { batch: true }),
    single: () => updateFile(file, add),
    chain: () => (chain = chain.then(async () => writeFileAtomic(file, add(await readFile(file, "utf8"))))),
    queue: () => withFileLock(file, () => undefined),
  }[how];
  await writeFile(file, '{"count":0}');
  const began = performance.now();
  await Promise.all(Array.from({ length: calls }, call));
  const took = performance.now() - began;
  const stored = countIn(await readFile(file, "utf8"));
  if (how !== "queue" && stored !== calls) throw new Error(`${how} kept ${stored} of ${calls} increments`);
  return took;
}

process.on("message", (job: Job | Burst) => {
  void ("how" in job ? burst(job) : perform(job)).then((result) => process.send?.(result));
});
process.send?.("ready");
