// What every back end must do, shown with real processes and threads.
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  statSync,
  symlinkSync,
  watch,
  writeFileSync,
} from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { type LockOptions, lockFile, tryLockFile, updateFile, withFileLock } from "../../src/runtime/locks/index.js";
import { seededRandom } from "../../src/runtime/testing/random.js";
import { STRESS } from "../harness/stress.js";
import {
  alongside,
  eventually,
  monotonic,
  scratchFile,
  startProcess,
  startProcesses,
  startThread,
  trackTests,
} from "./actors.js";
import { UNSHARE, available, succeeds } from "./requirements.js";

export interface Subject {
  /** For locks taken by the test itself. */
  readonly options: LockOptions;
  /** The same, as actor.mjs takes it. */
  readonly remote: object;
  /** How a timeout names a holder with this process id. */
  holder(pid: number): string;
}

const canMount = available("mount namespaces", succeeds([...UNSHARE, "--mount", "true"]));
/** How many processes compete. Starting them is most of what the short forms cost. */
const CROWD = STRESS ? 8 : 4;
const withoutLocks = (names: string[]) => names.filter((name) => !name.endsWith(".lok"));

export function conformance(subject: Subject): void {
  trackTests();
  alongside(
    "no acknowledged update is lost while holders are killed, and the file always parses",
    { timeout: 600_000 },
    async () => {
      const [file, each, random] = [scratchFile(), STRESS ? 500 : 12, seededRandom(1)];
      writeFileSync(file, "{}");
      const acknowledged = (name: string) => statSync(`${file}.${name}`, { throwIfNoEntry: false })?.size ?? 0;
      const read = () => JSON.parse(readFileSync(file, "utf8")) as Record<string, number>;
      const lives: string[] = [];
      let [kills, running] = [0, true];

      const lanes = Array.from({ length: CROWD }, async (_, lane) => {
        for (let left = each, life = 0; left > 0; life++) {
          const [actor, name] = [await startProcess(subject.remote), `${lane}-${life}`];
          lives.push(name);
          const doomed = STRESS || life === 0;
          const fatal = doomed ? Math.floor(random() * Math.min(each, 150)) : Infinity;
          const work = actor.call("increment", file, name, left, fatal, random() * 3);
          if ((await Promise.race([work, actor.exited.then(() => "killed")])) === "killed") kills++;
          left -= acknowledged(name);
        }
      });
      const reader = (async () => {
        for (; running; await sleep(2)) read();
      })();
      await Promise.all([Promise.all(lanes).finally(() => (running = false)), reader]);

      expect(kills).toBeGreaterThanOrEqual(CROWD / 2);
      expect(lives.reduce((sum, name) => sum + acknowledged(name), 0)).toBe(CROWD * each);
      // An actor may die between its write and its acknowledgement.
      for (const name of lives) expect([0, 1]).toContain((read()[name] ?? 0) - acknowledged(name));
      if (STRESS) console.log(`${CROWD * each} increments kept through ${kills} kills`);
    },
  );

  alongside.runIf(STRESS)(
    "no acknowledged change is missing from batches that are killed at random",
    { timeout: 600_000 },
    async () => {
      const [file, random, acknowledged] = [scratchFile(), seededRandom(3), [] as string[]];
      const lines = (path: string) => readFileSync(path, "utf8").split("\n").slice(0, -1);
      writeFileSync(file, "");
      const lanes = Array.from({ length: 4 }, async (_, lane) => {
        for (let life = 0; life < 15; life++) {
          const [actor, name] = [await startProcess(subject.remote), `${lane}.${life}`];
          const work = actor.call("appendForever", file, name);
          const progress = eventually(() => expect(lines(`${file}.${name}`)).not.toEqual([]));
          await Promise.race([work, progress.then(() => sleep(random() * 200))]);
          await actor.kill();
          acknowledged.push(...lines(`${file}.${name}`));
        }
      });
      await Promise.all(lanes);
      const stored = new Set(lines(file));
      expect([acknowledged.filter((item) => !stored.has(item)), stored.size]).toEqual([[], lines(file).length]);
      console.log(`${acknowledged.length} batched changes kept through 60 kills`);
    },
  );

  alongside("the released version and this one exclude each other", async () => {
    const [file, times] = [scratchFile(), STRESS ? 3000 : 40];
    const pair = await Promise.all([startProcess({ ...subject.remote, released: true }), startProcess(subject.remote)]);
    for (const [holder, rival] of [pair, pair.toReversed()]) {
      // A file for each order, so that each version meets a lock that the other made.
      const own = `${file}-${holder!.pid}`;
      for (const shared of [false, true]) {
        await holder!.call("lock", own, { shared });
        const free = [await rival!.call("isFree", own), await rival!.call("isFree", own, { shared: true })];
        expect(free).toEqual([false, shared]);
        await holder!.call("release");
        expect(await rival!.call("isFree", own)).toBe(true);
      }
    }
    writeFileSync(file, "0");
    await Promise.all(pair.map((actor) => actor.call("count", file, times)));
    expect(readFileSync(file, "utf8")).toBe(String(2 * times));

    await pair[0].call("lock", file);
    await pair[0].kill();
    await expect(pair[1].call("visit", file)).resolves.toBeTypeOf("number");
  });

  alongside("the next holder follows promptly on kill -9", async () => {
    const [file, waiter, delays] = [scratchFile(), await startProcess(subject.remote), [] as number[]];
    for (let round = 0; round < (STRESS ? 20 : 1); round++) {
      const holder = await startProcess(subject.remote);
      await holder.call("lock", file);
      const next = waiter.call<number>("visit", file);
      await sleep(200 + round);
      const killed = monotonic();
      await holder.kill();
      delays.push((await next) - killed);
    }
    expect(Math.min(...delays)).toBeGreaterThan(0);
    if (!STRESS) return;
    console.log(`held at most ${Math.max(...delays).toFixed(1)} ms after kill -9`);
    expect(Math.max(...delays)).toBeLessThan(100);
  });

  alongside("nobody gets past a holder that is stopped or blocked, and a timeout names it", async () => {
    const [stopped, blocked] = await startProcesses(2, subject.remote);
    const [first, second] = [scratchFile(), scratchFile()];
    await stopped!.call("lock", first);
    process.kill(stopped!.pid, "SIGSTOP");
    await blocked!.call("lock", second);
    void blocked!.call("blockLoop", second);
    await eventually(() => expect(existsSync(`${second}.blocked`)).toBe(true));

    // The long form outlasts the ten seconds after which age-based locks give way.
    const timeout = STRESS ? 12_000 : 400;
    const refused = async (file: string, pid: number) => {
      const error = (await lockFile(file, { ...subject.options, timeout }).catch((e: unknown) => e)) as Error;
      expect(error).toMatchObject({ code: "ELOCKTIMEOUT", path: file });
      expect(error.message).toContain(`${file}, held by ${subject.holder(pid)}`);
      expect(Number(/after (\d+) ms/.exec(error.message)?.[1])).toBeGreaterThanOrEqual(timeout);
    };
    await Promise.all([refused(first, stopped!.pid), refused(second, blocked!.pid)]);
    process.kill(stopped!.pid, "SIGCONT");
    expect(await stopped!.call("lost")).toBeUndefined();
    await stopped!.call("release");
  });

  alongside("waiters racing for a dead owner's lock never hold it together", { timeout: 600_000 }, async () => {
    const [file, waiters] = [scratchFile(), await startProcesses(CROWD, subject.remote)];
    for (let round = 0; round < (STRESS ? 300 : 2); round++) {
      const owner = await startProcess(subject.remote);
      await owner.call("lock", file);
      // In turn, they find the owner dead on arrival, and see it die while they wait.
      if (round % 2 === 0) await owner.kill();
      const visits = Promise.all(waiters.map((waiter) => waiter.call<number>("visit", file)));
      await sleep(round % 2 === 0 ? 0 : 20).then(() => owner.kill());
      await expect(visits).resolves.toHaveLength(CROWD);
    }
  });

  alongside("many acquirers in one process are served in order, while other file I/O goes on", async () => {
    const [file, holder, served] = [scratchFile(), await startProcess(subject.remote), [] as number[]];
    writeFileSync(file, "readable");
    await holder.call("lock", file);
    const numbers = Array.from({ length: STRESS ? 1000 : 150 }, (_, i) => i);
    const all = Promise.all(
      numbers.map((i) => withFileLock(file, () => served.push(i), { ...subject.options, timeout: 100_000 })),
    );
    await sleep(20);
    expect(new Set(await Promise.all(numbers.slice(0, 16).map(() => readFile(file, "utf8"))))).toEqual(
      new Set(["readable"]),
    );
    expect(served).toEqual([]);
    await holder.call("release");
    await all;
    expect(served).toEqual(numbers);
  });

  alongside("readers overlap, and a writer is alone and is not starved", async () => {
    const [file, readers] = [scratchFile(), await startProcesses(3, subject.remote)];
    const reading = readers.map((reader) => reader.call<number[][]>("keepReading", file));
    const writes: number[][] = [];
    for (let i = 0; i < (STRESS ? 30 : 3); i++) {
      await sleep(100);
      const write = async () => writes.push([monotonic(), await sleep(10).then(monotonic)]);
      await withFileLock(file, write, { ...subject.options, timeout: STRESS ? 500 : 10_000 });
    }
    await Promise.all(readers.map((reader) => reader.call("stop")));
    const reads = await Promise.all(reading);
    const meet = (these: number[][], those: number[][]) =>
      these.some((a) => those.some((b) => a[0]! < b[1]! && b[0]! < a[1]!));
    expect(meet(reads[0]!, reads[1]!)).toBe(true);
    expect(meet(writes, reads.flat())).toBe(false);
  });

  alongside("every spelling of a path, to a file that exists or does not, is one lock", async () => {
    const root = dirname(scratchFile());
    const [file, other] = [join(root, "real/new/data.json"), await startProcess(subject.remote)];
    mkdirSync(join(root, "real/deep"), { recursive: true });
    symlinkSync("real/new/data.json", join(root, "link"));
    symlinkSync("real/deep", join(root, "folder"));
    const spellings = [
      join(root, "link"),
      relative(".", file),
      `${root}/folder/../new/data.json`,
      pathToFileURL(file),
      Buffer.from(file),
    ];
    await other.call("lock", spellings[0]);
    for (const spelling of spellings) expect(await tryLockFile(spelling, subject.options)).toBeNull();
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, "");
    for (const spelling of spellings) expect(await tryLockFile(spelling, subject.options)).toBeNull();
    await other.call("release");
    expect(await withFileLock(spellings, () => other.call("isFree", file), subject.options)).toBe(false);
  });

  alongside("files named in opposite orders do not deadlock", async () => {
    const [files, [a, b]] = [[scratchFile(), scratchFile(), scratchFile()], await startProcesses(2, subject.remote)];
    await Promise.all([a!.call("lockMany", files, 30), b!.call("lockMany", files.toReversed(), 30)]);
    expect(await a!.call("isFree", files)).toBe(true);
  });

  alongside("a timeout, an abort or a throw leaves no lock, no descriptor and nothing running", async () => {
    const [busy, actor] = [scratchFile("z-busy"), await startProcess(subject.remote)];
    const free = join(dirname(busy), "a-free");
    const lock = await lockFile(busy, subject.options);
    const endings = Array(3).fill(["ELOCKTIMEOUT", "ELOCKTIMEOUT", "ABORT_ERR", "null", "false"]);
    expect(await actor.call("misbehave", busy, free)).toEqual({ endings, gained: 0, borrowed: 0 });
    await lock.release();
    await withFileLock([busy, free], () => undefined, subject.options);
    await actor.call("finish");
    expect(await actor.exited).toBe(0);
  });

  alongside("a worker terminated at any moment of taking and releasing leaves no lock", async () => {
    const [file, random] = [scratchFile(), seededRandom(2)];
    for (let round = 0; round < (STRESS ? 100 : 2); round++) {
      const worker = await startThread(subject.remote);
      void worker.call("lockMany", [file], Infinity);
      await sleep(random() * 15);
      await worker.kill();
      expect(await withFileLock(file, () => "free", subject.options)).toBe("free");
    }
  });

  alongside("threads and processes exclude each other", async () => {
    const [file, times] = [scratchFile(), STRESS ? 3000 : 40];
    writeFileSync(file, "0");
    const actors = await Promise.all([startThread, startThread, startProcess].map((start) => start(subject.remote)));
    await Promise.all(actors.map((actor) => actor.call("count", file, times)));
    expect(readFileSync(file, "utf8")).toBe(String(3 * times));
  });

  alongside.runIf(canMount)("a full disk keeps the old content and leaves no temporary file", async () => {
    const file = scratchFile();
    const mount = ["sh", "-c", 'mount -t tmpfs -o size=64k none "$0" && exec "$@"', dirname(file)];
    await expectFailedUpdate(file, [...UNSHARE, "--mount", ...mount], "ENOSPC");
  });

  alongside("a short write keeps the old content and leaves no temporary file", async () => {
    await expectFailedUpdate(scratchFile(), ["sh", "-c", 'ulimit -f 16 && exec "$@"', "sh"], "EFBIG");
  });

  async function expectFailedUpdate(file: string, wrapper: string[], code: string) {
    const actor = await startProcess(subject.remote, wrapper);
    await actor.call("put", file, "old");
    const message: unknown = expect.stringContaining(`Could not write ${file}, which is unchanged`);
    for (const how of ["updateFile", "writeFileAtomic", "writeFileAtomicSync"]) {
      await expect(actor.call("write", how, file, 200_000)).rejects.toMatchObject({ code, message });
      const { text, names } = await actor.call<{ text: string; names: string[] }>("look", file);
      expect([text, withoutLocks(names)]).toEqual(["old", ["data.json"]]);
    }
    expect(await actor.call("isFree", file)).toBe(true);
  }

  alongside("a read-only folder gives an error that names the file and the cause", async () => {
    const [file, actor] = [scratchFile(), await startProcess(subject.remote)];
    writeFileSync(file, "old");
    chmodSync(file, 0o666);
    // Loads what loads lazily, while the checkout is still readable.
    await actor.call("isFree", scratchFile());
    await actor.call("dropPrivileges");
    chmodSync(dirname(file), 0o555);
    const error = (await actor.call("write", "updateFile", file, 5).catch((e: unknown) => e)) as Error;
    chmodSync(dirname(file), 0o755);
    expect(error).toMatchObject({ code: typeof subject.options.backend === "string" ? "ELOCKCREATE" : "EACCES" });
    expect(error.message).toMatch(new RegExp(`${file}.*EACCES`));
    expect([readFileSync(file, "utf8"), readdirSync(dirname(file))]).toEqual(["old", ["data.json"]]);
  });

  alongside("a change that throws keeps the old content and frees the lock", async () => {
    const [file, failure] = [scratchFile(), new Error("no")];
    writeFileSync(file, "old");
    await expect(updateFile(file, () => Promise.reject(failure), subject.options)).rejects.toBe(failure);
    expect([readFileSync(file, "utf8"), withoutLocks(readdirSync(dirname(file)))]).toEqual(["old", ["data.json"]]);
    expect(await (await startProcess(subject.remote)).call("isFree", file)).toBe(true);
  });

  // These count what the whole process has open.
  test("1,000 readers in one process hold the lock together", async () => {
    const file = scratchFile();
    const locks = await Promise.all(
      Array.from({ length: 1000 }, () => lockFile(file, { ...subject.options, shared: true })),
    );
    const other = await startProcess(subject.remote);
    await Promise.all(locks.slice(1).map((lock) => lock.release()));
    expect(await other.call("isFree", file)).toBe(false);
    await locks[0]!.release();
    expect(await other.call("isFree", file)).toBe(true);
  });

  test("a worker terminated while it waits or holds leaves no lock and no descriptor", async () => {
    const file = scratchFile();
    const round = async () => {
      const [holder, waiter] = await Promise.all([startThread(subject.remote), startThread(subject.remote)]);
      await holder.call("lock", file);
      void waiter.call("lock", file);
      await expect(lockFile(file, { ...subject.options, timeout: 50 })).rejects.toMatchObject({ code: "ELOCKTIMEOUT" });
      await waiter.kill();
      await holder.kill();
      await withFileLock(file, () => undefined, subject.options);
    };
    await round();
    // libuv keeps one descriptor from its first watch on.
    watch(dirname(file)).close();
    const before = readdirSync("/dev/fd").length;
    for (let i = 0; i < (STRESS ? 30 : 1); i++) await round();
    await eventually(() => expect(readdirSync("/dev/fd").length).toBeLessThanOrEqual(before));
  });
}
