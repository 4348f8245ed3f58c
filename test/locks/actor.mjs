// A process or worker thread that takes locks when told to. It uses the built package, as an application would.
import { closeSync, openSync, readdirSync, readFileSync, unlinkSync, writeFileSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { parentPort } from "node:worker_threads";

const { postgres, released, ...defaults } = JSON.parse(process.argv[2]);
const locks = await import(released ? "./released/locks.mjs" : "eslint-plugin-interlock/locks");
let pool;
if (postgres) {
  const { Pool } = await import("pg");
  pool = new Pool(postgres).on("error", () => {});
  defaults.backend = locks.postgresLocks(pool);
}
const using = (options) => ({ ...defaults, ...options });
const port = parentPort ?? process;
const send = (message) => (parentPort ? parentPort.postMessage(message) : process.send(message));
const now = () => Number(process.hrtime.bigint()) / 1e6;
let held;
let stopped = false;

/** Throws EEXIST if another holder is inside. */
function enter(file) {
  closeSync(openSync(`${file}.inside`, "wx"));
  return () => unlinkSync(`${file}.inside`);
}

const commands = {
  ready() {},
  async lock(file, options) {
    held = await locks.lockFile(file, using(options));
    return now();
  },
  release: () => held.release(),
  lost: () => held.signal.reason?.code,
  async isFree(file, options) {
    const lock = await locks.tryLockFile(file, using(options));
    await lock?.release();
    return lock !== null;
  },
  /** Spins until `at`, so that rivals start within microseconds of each other. */
  async tryLock(file, at = 0) {
    while (now() < at);
    held = await locks.tryLockFile(file, using());
    return held !== null;
  },
  blockLoop(file) {
    writeFileSync(`${file}.blocked`, "");
    for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  },
  /** Holds the lock briefly, and says when it got it. */
  visit: (file, options) =>
    locks.withFileLock(
      file,
      async () => {
        const [at, leave] = [now(), enter(file)];
        await sleep(1);
        leave();
        return at;
      },
      using(options),
    ),
  /**
   * Adds to this actor's own count, and acknowledges each addition with one byte in a file. In addition number
   * `fatal` it has itself killed, `delay` milliseconds into the write.
   */
  async increment(file, name, times, fatal, delay) {
    const acknowledgements = openSync(`${file}.${name}`, "a");
    for (let i = 0; i < times; i++) {
      const add = (text) => {
        if (i === fatal) setTimeout(() => process.kill(process.pid, "SIGKILL"), delay);
        const counts = JSON.parse(text);
        return JSON.stringify({ ...counts, [name]: (counts[name] ?? 0) + 1 });
      };
      await locks.updateFile(file, add, using({ timeout: 60_000 }));
      writeSync(acknowledgements, ".");
    }
  },
  /** Appends numbers in batches until it is killed, and acknowledges each in a file of its own. */
  async appendForever(file, name) {
    const acknowledgements = openSync(`${file}.${name}`, "a");
    let next = 0;
    const caller = async () => {
      for (;;) {
        const item = `${name}-${next++}\n`;
        await locks.updateFile(file, (text) => text + item, using({ batch: true }));
        writeSync(acknowledgements, item);
      }
    };
    await Promise.all(Array.from({ length: 20 }, caller));
  },
  /** A bare read and a write in place, with nothing but the lock to keep them whole. */
  async count(file, times, sync) {
    const add = () => {
      const leave = enter(file);
      writeFileSync(file, String(Number(readFileSync(file, "utf8")) + 1), { flag: "r+" });
      leave();
    };
    for (let i = 0; i < times; i++) await (sync ? locks.withFileLockSync : locks.withFileLock)(file, add, using());
  },
  async lockMany(files, times) {
    for (let i = 0; i < times; i++) await locks.withFileLock(files, () => nextTurn(), using());
  },
  /** Reads in overlapping turns until stopped, so that the lock is never free by chance. Gives the spans. */
  async keepReading(file) {
    const spans = [];
    const read = async () => {
      const from = now();
      await sleep(30);
      spans.push([from, now()]);
    };
    const reader = async (delay) => {
      await sleep(delay);
      while (!stopped) await locks.withFileLock(file, read, using({ shared: true }));
    };
    await Promise.all([reader(0), reader(15)]);
    return spans;
  },
  stop() {
    stopped = true;
  },
  /** Ends waits and holds in every unusual way, and gives the descriptors gained and how each ended. */
  async misbehave(busy, free) {
    const ending = (promise) => promise.then(String, (error) => error.code ?? error.message);
    const round = async () => [
      await ending(locks.lockFile(busy, using({ timeout: 15 }))),
      await ending(locks.lockFile([free, busy], using({ timeout: 15 }))),
      await ending(locks.lockFile([free, busy], using({ signal: AbortSignal.timeout(15) }))),
      await ending(locks.tryLockFile(busy, using())),
      await ending(locks.withFileLock(free, ({ signal }) => Promise.reject(new Error(`${signal.aborted}`)), using())),
    ];
    await round();
    await nextTurn();
    const before = commands.descriptors();
    const endings = [await round(), await round(), await round()];
    // An aborted wait on a server is cleaned up after its caller has left.
    for (let i = 0; i < 500 && pool && pool.totalCount > pool.idleCount; i++) await sleep(10);
    // A lock in frequent use keeps its descriptor until then.
    await nextTurn();
    return { endings, gained: commands.descriptors() - before, borrowed: pool ? pool.totalCount - pool.idleCount : 0 };
  },
  /** Leaves out the pool's idle connections, whose number is its own business. */
  descriptors: () => readdirSync("/dev/fd").length - (pool?.idleCount ?? 0),
  /** Root ignores permissions. */
  dropPrivileges(uid = 65534, groups = []) {
    if (process.getuid() !== 0) return;
    process.setgroups(groups);
    process.setgid(uid);
    process.setuid(uid);
  },
  write(how, file, size, options) {
    const text = "n".repeat(size);
    return how === "updateFile" ? locks.updateFile(file, () => text, using(options)) : locks[how](file, text);
  },
  put: (file, text) => writeFileSync(file, text),
  look: (file) => ({ text: readFileSync(file, "utf8"), names: readdirSync(dirname(file)) }),
  /** Stops listening. The process then ends only if the locks have left nothing running. */
  async finish() {
    await pool?.end();
    setImmediate(() => process.disconnect());
  },
};

port.on("message", async ({ id, command, args }) => {
  try {
    send({ id, value: await commands[command](...args) });
  } catch (error) {
    send({ id, error: { message: error.message, code: error.code } });
  }
});
