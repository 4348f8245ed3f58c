// The locks against proper-lockfile. Each side has processes of its own, and the sides take turns in every round.
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Job, Result, Side } from "./locks-worker.js";

const ROUNDS = 7;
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

async function round(side: Side, workers: ChildProcess[], ms: number): Promise<Figures> {
  const file = join(folder, `${side}.json`);
  await writeFile(file, '{"count":0}');
  const from = Date.now() + 20;
  const job: Job = { side, file, increment: workers.length > 1, from, until: from + ms };
  const results = await Promise.all(
    workers.map(async (worker) => {
      worker.send(job);
      return ((await once(worker, "message")) as [Result])[0];
    }),
  );
  const count = results.reduce((sum, result) => sum + result.count, 0);
  const stored = (JSON.parse(await readFile(file, "utf8")) as { count: number }).count;
  if (job.increment && stored !== count) throw new Error(`${side} kept ${stored} of ${count} increments`);
  const waits = results.flatMap((result) => result.waits);
  return { perSecond: (count * 1000) / ms, p99: quantile(waits, 0.99) };
}

/** Each side's median figures, after one round to warm up. */
async function measure(sides: Side[], processes: number, ms: number): Promise<Figures[]> {
  const start = (): ChildProcess => fork(new URL("./locks-worker.ts", import.meta.url));
  const teams = sides.map((side) => ({
    side,
    workers: Array.from({ length: processes }, start),
    rounds: [] as Figures[],
  }));
  try {
    for (let i = 0; i <= ROUNDS; i++)
      for (const team of teams) team.rounds.push(await round(team.side, team.workers, ms));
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

try {
  const [flockAlone, lockfileAlone, peerAlone] = await measure(["flock", "lockfile", 1], 1, 300);
  const [flock, lockfile, ...peers] = await measure(["flock", "lockfile", ...RETRY_MS], 4, 700);
  if (!flockAlone || !lockfileAlone || !peerAlone || !flock || !lockfile) throw new Error("A side gave no figures");
  const micros = ({ perSecond }: Figures): number => 1e6 / perSecond;
  const bestRate = Math.max(...peers.map((peer) => peer.perSecond));
  const bestP99 = Math.min(...peers.map((peer) => peer.p99));

  console.log("| Locks | Ours | proper-lockfile | Better by | Bar | |\n|---|---|---|---|---|---|");
  report("flock, uncontended", micros(flockAlone), micros(peerAlone), "µs", 30);
  report("flock, 4 processes, throughput", flock.perSecond, bestRate, "/s", 1.3);
  report("flock, 4 processes, p99 wait", flock.p99, bestP99, "ms", 1);
  report("lockfile, uncontended", micros(lockfileAlone), micros(peerAlone), "µs", 12);
  report("lockfile, 4 processes, throughput", lockfile.perSecond, bestRate, "/s", 1);
  report("lockfile, 4 processes, p99 wait", lockfile.p99, bestP99, "ms", 1);
} finally {
  await rm(folder, { recursive: true });
}
