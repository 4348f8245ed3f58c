// One process of the lock benchmark. It runs one job for each message, and answers with its waits in milliseconds.
import { readFile, writeFile } from "node:fs/promises";
import { withFileLock } from "eslint-plugin-interlock/locks";
import properLockfile from "proper-lockfile";

/** One of our back ends, or proper-lockfile retrying every so many milliseconds. */
export type Side = "flock" | "lockfile" | number;

export interface Job {
  side: Side;
  file: string;
  /** The flag with which to write an increment under the lock. Without one, the job only locks and unlocks. */
  flag: "r+" | "w" | undefined;
  /** As times since 1970, so that all processes share one window. */
  from: number;
  until: number;
}

export interface Result {
  count: number;
  waits: number[];
}

function lockerOf({ side, file }: Job): (work: () => unknown) => Promise<unknown> {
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

process.on("message", (job: Job) => void perform(job).then((result) => process.send?.(result)));
