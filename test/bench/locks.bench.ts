// The locks against their peers. Each side has processes of its own, and the sides take turns in every round.
// ROWS=uncontended,bursts selects rows.
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Burst, Job, Result, Side } from "./locks-worker.js";

const ROUNDS = 7;
const ROUND_MS = 500;
/** proper-lockfile is run at each of these retry intervals, and its best figure counts, separately for each row. */
const RETRY_MS = [1, 2, 4];

interface Figures {
  perSecond: number;
  p99: number;
}

const folder = await mkdtemp(join(tmpdir(), "interlock-bench-"));

function quantile(values: number[], q: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * q)] ?? NaN;
}

/** Gives the process once it listens, so that no round pays for its start. */
async function start(): Promise<ChildProcess> {
  const worker = fork(new URL("./locks-worker.ts", import.meta.url));
  await once(worker, "message");
  return worker;
}

async function round(side: Side, workers: ChildProcess[], flag: Job["flag"]): Promise<Figures> {
  const file = join(folder, `${side}.json`);
  await writeFile(file, '{"count":0}');
  const from = Date.now() + 20;
  const job: Job = { side, file, flag, from, until: from + ROUND_MS };
  const results = await Promise.all(
    workers.map(async (worker) => {
      worker.send(job);
      return ((await once(worker, "message")) as [Result])[0];
    }),
  );
  const count = results.reduce((sum, result) => sum + result.count, 0);
  const stored = (JSON.parse(await readFile(file, "utf8")) as { count: number }).count;
  if (flag && stored !== count) throw new Error(`${side} kept ${stored} of ${count} increments`);
  const waits = results.flatMap((result) => result.waits);
  return { perSecond: (count * 1000) / ROUND_MS, p99: quantile(waits, 0.99) };
}

/** Each side's median figures, after one round to warm up. */
async function measure(sides: Side[], processes: number, flag?: Job["flag"]): Promise<Figures[]> {
  const teams = await Promise.all(
    sides.map(async (side) => ({
      side,
      workers: await Promise.all(Array.from({ length: side === "none" ? 1 : processes }, start)),
      rounds: [] as Figures[],
    })),
  );
  try {
    for (let i = 0; i <= ROUNDS; i++)
      for (const team of teams) team.rounds.push(await round(team.side, team.workers, flag));
  } finally {
    for (const { workers } of teams) for (const worker of workers) worker.kill();
  }
  return teams.map(({ rounds }) => {
    const median = (key: keyof Figures): number =>
      quantile(
        rounds.slice(1).map((figures) => figures[key]),
        0.5,
      );
    return { perSecond: median("perSecond"), p99: median("p99") };
  });
}

function report(title: string, ours: number, peer: number, unit: string): void {
  const ratio = unit === "/s" ? ours / peer : peer / ours;
  const [a, b] = [ours, peer].map((value) => `${value.toFixed(unit === "/s" ? 0 : 1)} ${unit}`);
  console.log(`| ${title} | ${a} | ${b} | ${ratio.toFixed(2)}x |`);
}

async function uncontended(): Promise<void> {
  const [flock = NaN, lockfile = NaN, peer = NaN] = (await measure(["flock", "lockfile", 1], 1)).map(
    ({ perSecond }) => 1e6 / perSecond,
  );
  report("flock, uncontended", flock, peer, "µs");
  report("lockfile, uncontended", lockfile, peer, "µs");
}

async function contended(title: string, flag: Job["flag"]): Promise<void> {
  const [flock, lockfile, alone, ...peers] = await measure(["flock", "lockfile", "none", ...RETRY_MS], 4, flag);
  const bestRate = Math.max(...peers.map((peer) => peer.perSecond));
  const bestP99 = Math.min(...peers.map((peer) => peer.p99));
  for (const [name, ours] of [
    ["flock", flock],
    ["lockfile", lockfile],
  ] as const) {
    report(`${name}, 4 processes ${title}, throughput`, ours?.perSecond ?? NaN, bestRate, "/s");
    report(`${name}, 4 processes ${title}, p99 wait`, ours?.p99 ?? NaN, bestP99, "ms");
  }
  // What the work itself allows, and so the most that a lock could give.
  report(`no lock, 1 process ${title}, throughput`, alone?.perSecond ?? NaN, bestRate, "/s");
}

/** The median milliseconds that each burst takes, after one round to warm up. */
async function timeBursts(bursts: Omit<Burst, "file">[], rounds: number): Promise<number[]> {
  const sides = await Promise.all(
    bursts.map(async (burst) => ({ burst, worker: await start(), times: [] as number[] })),
  );
  try {
    for (let i = 0; i <= rounds; i++) {
      for (const { burst, worker, times } of sides) {
        worker.send({ ...burst, file: join(folder, `${burst.how}.json`) });
        times.push(((await once(worker, "message")) as [number])[0]);
      }
    }
  } finally {
    for (const { worker } of sides) worker.kill();
  }
  return sides.map(({ times }) => quantile(times.slice(1), 0.5));
}

async function bursts(): Promise<void> {
  const ways = ["batch", "single", "chain"] as const;
  const [batch = NaN, single = NaN, chain = NaN] = await timeBursts(
    ways.map((how) => ({ how, calls: 1000 })),
    3,
  );
  report("1,000 updateFile with batch, against a chain of write-file-atomic", batch, chain, "ms");
  report("1,000 updateFile without", single, chain, "ms");
  const [many = NaN, few = NaN] = await timeBursts(
    [50_000, 5000].map((calls) => ({ how: "queue", calls })),
    3,
  );
  report("each of 50,000 queued calls, against each of 5,000", many / 50, few / 5, "µs");
}

const ALL_ROWS: Record<string, () => Promise<void>> = {
  uncontended,
  bursts,
  overwriting: () => contended("overwriting", "r+"),
  // On ext4, truncating waits for the previous write to reach the disk, so there the disk sets much of the pace.
  truncating: () => contended("truncating", "w"),
};

try {
  const wanted = process.env.ROWS?.split(",") ?? Object.keys(ALL_ROWS);
  const unknown = wanted.find((name) => !(name in ALL_ROWS));
  if (unknown) throw new Error(`There is no row "${unknown}". There are: ${Object.keys(ALL_ROWS).join(", ")}.`);
  console.log("| Locks | Ours | Peer | Better by |\n|---|---|---|---|");
  for (const row of wanted) await ALL_ROWS[row]!();
} finally {
  await rm(folder, { recursive: true });
}
