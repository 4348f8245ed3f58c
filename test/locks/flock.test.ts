import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  existsSync,
  lstatSync,
  readFileSync,
  readdirSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { quickStat } from "../../src/runtime/locks/backends/quick-stat.js";
import {
  lockFile,
  tryLockFile,
  updateFile,
  withFileLock,
  withFileLockSync,
  writeFileAtomic,
  writeFileAtomicSync,
} from "../../src/runtime/locks/index.js";
import { seededRandom } from "../../src/runtime/testing/random.js";
import { STRESS } from "../harness/stress.js";
import { scratchFile, startProcess } from "./actors.js";
import { conformance } from "./conformance.js";
import { diskConformance } from "./disk-conformance.js";
import { available, succeeds } from "./requirements.js";

conformance({ options: { backend: "flock" }, remote: {}, holder: (pid) => `process ${pid}` });
diskConformance("flock");

const IS_FREE = `require("eslint-plugin-interlock/locks").withFileLockSync(process.argv[1], () => 0, { timeout: 0 })`;

/** Each takes the lock without waiting, prints a line, and holds until its input ends. */
const PROGRAMS = {
  perl: (file: string, shared: boolean) => [
    "-e",
    `use Fcntl ":flock"; open my $f, "+>>", $ARGV[0] or die; flock($f, LOCK_${shared ? "SH" : "EX"} | LOCK_NB) or exit 1;
     $| = 1; print "held\\n"; <STDIN>`,
    file,
  ],
  flock: (file: string, shared: boolean) => [shared ? "-s" : "-x", "-n", file, "-c", "echo held; cat"],
};

for (const [program, args] of Object.entries(PROGRAMS)) {
  describe.runIf(available(program, succeeds([program, "--version"])))(program, () => {
    const modes = [false, true].flatMap((ours) => [false, true].map((theirs) => ({ ours, theirs })));

    test.for(modes)("meets our lock (shared: ours $ours, theirs $theirs)", async ({ ours, theirs }) => {
      const file = scratchFile();
      const status = () => spawnSync(program, args(file, theirs), { input: "" }).status;
      expect(await withFileLock(file, status, { target: "file", shared: ours })).toBe(ours && theirs ? 0 : 1);
      expect(status()).toBe(0);
      expect(readdirSync(dirname(file))).toEqual(["data.json"]);
    });

    test.for(modes)("is met by our lock (shared: ours $ours, theirs $theirs)", async ({ ours, theirs }) => {
      const [file, options] = [scratchFile(), { target: "file", shared: ours } as const];
      const holder = spawn(program, args(file, theirs));
      onTestFinished(() => void holder.stdin.end());
      await once(holder.stdout, "data");
      const lock = await tryLockFile(file, options);
      expect(lock !== null).toBe(ours && theirs);
      await lock?.release();
      if (!lock) await expect(lockFile(file, { ...options, timeout: 5 })).rejects.toThrow(`process ${holder.pid}`);
      const waiting = withFileLock(file, () => "got it", options);
      holder.stdin.end();
      expect(await waiting).toBe("got it");
    });
  });
}

test('under target "file", every write keeps the locked file in place', async () => {
  const [file, options] = [scratchFile(), { target: "file" } as const];
  const other = await startProcess(options);
  await updateFile(file, (text) => `was ${text}, and long`, options);
  expect(readFileSync(file, "utf8")).toBe("was undefined, and long");
  const { ino } = statSync(file);
  await withFileLock(
    file,
    async () => {
      writeFileAtomicSync(file, "short");
      expect(readFileSync(file, "utf8")).toBe("short");
      await writeFileAtomic(file, ["in ", Buffer.from("two parts")]);
      expect(await other.call("isFree", file)).toBe(false);
    },
    options,
  );
  expect([statSync(file).ino, readFileSync(file, "utf8")]).toEqual([ino, "in two parts"]);
});

test('under target "file", a write that cannot grow the file keeps the old content', async () => {
  const [file, actor] = [
    scratchFile(),
    await startProcess({ target: "file" }, ["sh", "-c", 'ulimit -f 16 && exec "$@"', "sh"]),
  ];
  writeFileSync(file, "old");
  await expect(actor.call("write", "updateFile", file, 200_000)).rejects.toMatchObject({ code: "EFBIG" });
  expect(readFileSync(file, "utf8")).toBe("old");
});

test("a waiter locks the file that now has the name, and the holder of the old one is told", async () => {
  const [file, waiter] = [scratchFile(), await startProcess()];
  const lock = await lockFile(file);
  const { signal } = lock;
  const waiting = waiter.call("lock", file);
  rmSync(`${file}.lok`);
  await Promise.all([waiting, once(signal, "abort")]);
  await expect(lock.release()).rejects.toMatchObject({ code: "ELOCKOWNER" });
  expect(await tryLockFile(file)).toBeNull();
});

test("a holder that never looks at its signal still learns that a rival got in", async () => {
  const [file, rival] = [scratchFile(), await startProcess()];
  const work = async () => {
    rmSync(`${file}.lok`);
    await rival.call("lock", file);
  };
  await expect(withFileLock(file, work)).rejects.toMatchObject({ code: "ELOCKOWNER" });
});

test("the work may remove the sidecar if no rival follows, and may replace a file that it flocks", async () => {
  const file = scratchFile();
  await expect(withFileLock(file, () => rmSync(`${file}.lok`))).resolves.toBeUndefined();
  const replace = () => {
    rmSync(file);
    writeFileSync(file, "new");
  };
  await expect(withFileLock(file, replace, { target: "file" })).resolves.toBeUndefined();
});

test("a loop that keeps its descriptor still frees the lock, notices a new sidecar, and closes it", async () => {
  const [file, descriptors] = [scratchFile(), () => readdirSync("/dev/fd").length];
  const isFree = () => spawnSync(process.execPath, ["-e", IS_FREE, file]).status === 0;
  withFileLockSync(file, () => 0);
  await nextTurn();
  const before = descriptors();
  while (descriptors() === before) for (let i = 0; i < 20; i++) withFileLockSync(file, () => 0);
  expect(isFree()).toBe(true);
  rmSync(`${file}.lok`);
  expect(withFileLockSync(file, isFree, { timeout: 0 })).toBe(false);
  while (descriptors() === before) for (let i = 0; i < 20; i++) withFileLockSync(file, () => 0);
  await nextTurn();
  expect(descriptors()).toBe(before);
});

test("a loop notices that its file has become a symlink", async () => {
  const [file, other] = [scratchFile(), scratchFile()];
  const lock = await lockFile(other);
  for (let i = 0; i < 50; i++) withFileLockSync(file, () => 0);
  symlinkSync(other, file);
  expect(await tryLockFile(file)).toBeNull();
  await lock.release();
});

test.runIf(process.platform === "linux")("the quick stat says what Node's does, on each file system", async () => {
  const [file, link] = [scratchFile("größe.json"), scratchFile()];
  writeFileSync(file, "12345");
  symlinkSync(file, link);
  await withFileLock(file, () => 0);
  for (const path of [file, link, "/dev/null", "/proc/version"]) {
    const { dev, ino, size, mode } = lstatSync(path);
    expect(quickStat(path)).toEqual({ dev, ino, size, mode });
  }
  expect(quickStat(`${file}.missing`)).toBeUndefined();
});

test("a symlink in the sidecar's place is not followed", async () => {
  const [file, victim] = [scratchFile(), scratchFile()];
  symlinkSync(victim, `${file}.lok`);
  await expect(lockFile(file)).rejects.toMatchObject({ code: "ELOCKCREATE" });
  expect(existsSync(victim)).toBe(false);
});

test("a sidecar that holds something else is locked and left as it is", async () => {
  const [file, holder] = [scratchFile(), await startProcess()];
  writeFileSync(`${file}.lok`, "1234\n");
  await holder.call("lock", file);
  await expect(lockFile(file, { timeout: 20 })).rejects.toMatchObject({ code: "ELOCKTIMEOUT" });
  expect(readFileSync(`${file}.lok`, "utf8")).toBe("1234\n");
});

test("a sidecar that this user may only read can be locked", async () => {
  const [file, other] = [scratchFile(), await startProcess()];
  await other.call("isFree", file);
  chmodSync(`${file}.lok`, 0o444);
  await other.call("dropPrivileges");
  await other.call("lock", file);
  expect(await tryLockFile(file)).toBeNull();
});

test("a worker terminated during its first lock does not abort the process", () => {
  const random = seededRandom(3);
  const delays = Array.from({ length: STRESS ? 500 : 10 }, () => String(random() * 4));
  const script = join(import.meta.dirname, "terminated-worker.mjs");
  const { status, stderr } = spawnSync(process.execPath, [script, scratchFile(), ...delays], { encoding: "utf8" });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
});
