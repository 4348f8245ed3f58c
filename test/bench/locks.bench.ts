// The locks against proper-lockfile. Each side has processes of its own, and the sides take turns in every round.
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Job, Result, Side } from "./locks-worker.js";

const ROUNDS = 7;
const ROUND_MS = 500;
/** proper-lockfile is run at each of these retry intervals, and its best figure counts, separately for each bar. */
const RETRY_MS = [1, 2, 4];

interface Figures {
  perSecond: number;
  p99: number;
}

const folder = await mkdtemp(join(tmpdir(), "interlock-bench-"));

function quantile(values: number[], q: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * q)] ?? NaN;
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
  const start = (): ChildProcess => fork(new URL("./locks-worker.ts", import.meta.url));
  const teams = sides.map((side) => ({
    side,
    workers: Array.from({ length: processes }, start),
    rounds: [] as Figures[],
  }));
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

function report(title: string, ours: number, peer: number, unit: string, bar: number): void {
  const ratio = unit === "/s" ? ours / peer : peer / ours;
  const [a, b] = [ours, peer].map((value) => `${value.toFixed(unit === "/s" ? 0 : 1)} ${unit}`);
  console.log(`| ${title} | ${a} | ${b} | ${ratio.toFixed(2)}x | ${bar}x | ${ratio >= bar ? "met" : "missed"} |`);
}

async function uncontended(): Promise<void> {
  const [flock = NaN, lockfile = NaN, peer = NaN] = (await measure(["flock", "lockfile", 1], 1)).map(
    ({ perSecond }) => 1e6 / perSecond,
  );
  report("flock, uncontended", flock, peer, "µs", 30);
  report("lockfile, uncontended", lockfile, peer, "µs", 12);
}

async function contended(title: string, flag: Job["flag"]): Promise<void> {
  const [flock, lockfile, ...peers] = await measure(["flock", "lockfile", ...RETRY_MS], 4, flag);
  const bestRate = Math.max(...peers.map((peer) => peer.perSecond));
  const bestP99 = Math.min(...peers.map((peer) => peer.p99));
  for (const [name, ours, bar] of [
    ["flock", flock, 1.3],
    ["lockfile", lockfile, 1],
  ] as const) {
    report(`${name}, 4 processes ${title}, throughput`, ours?.perSecond ?? NaN, bestRate, "/s", bar);
    report(`${name}, 4 processes ${title}, p99 wait`, ours?.p99 ?? NaN, bestP99, "ms", 1);
  }
}

try {
  console.log("| Locks | Ours | proper-lockfile | Better by | Bar | |\n|---|---|---|---|---|---|");
  await uncontended();
  await contended("overwriting", "r+");
  // On ext4, truncating waits for the previous write to reach the disk, so there the disk sets much of the pace.
  await contended("truncating", "w");
} finally {
  await rm(folder, { recursive: true });
}
