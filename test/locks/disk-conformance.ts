// What both back ends on disk must do besides.
import { readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { lockFile, withFileLock, withFileLockSync } from "../../src/runtime/locks/index.js";
import { STRESS } from "../harness/stress.js";
import { alongside, eventually, scratchFile, startProcess, startProcesses } from "./actors.js";

export function diskConformance(backend: "flock" | "lockfile"): void {
  const lineOf = (file: string) => (backend === "flock" ? `${file}.lok` : `${file}.lok/line`);
  const tickets = (file: string) => readFileSync(lineOf(file), "latin1").match(/^[sx] .*/gm) ?? [];

  alongside("synchronous and asynchronous holders exclude each other", async () => {
    const [file, times, actors] = [scratchFile(), STRESS ? 20_000 : 100, await startProcesses(4, { backend })];
    writeFileSync(file, "0");
    await Promise.all(actors.map((actor, i) => actor.call("count", file, times, i % 2 === 0)));
    expect(readFileSync(file, "utf8")).toBe(String(4 * times));
  });

  alongside("a synchronous wait times out, and passes this thread's own async waiter", async () => {
    const [file, holder, order] = [scratchFile(), await startProcess({ backend }), [] as string[]];
    await holder.call("lock", file);
    const waiting = withFileLock(file, () => order.push("async"), { backend });
    expect(() => withFileLockSync(file, () => 0, { backend, timeout: 20 })).toThrow(`held by process ${holder.pid}`);
    void holder.call("release");
    withFileLockSync(file, () => order.push("sync"), { backend });
    await waiting;
    expect(order).toEqual(["sync", "async"]);
  });

  alongside("waiters take numbered tickets, and the line is emptied after them", async () => {
    const [file, waiters] = [scratchFile(), await startProcesses(3, { backend })];
    const lock = await lockFile(file, { backend });
    const visits: Promise<number>[] = [];
    for (const waiter of waiters) {
      visits.push(waiter.call("visit", file));
      await eventually(() => expect(tickets(file)).toHaveLength(visits.length));
    }
    expect(tickets(file).toSorted()[2]).toMatch(/^x 000000000003 [\da-f]{12} [\da-f]{16}$/);
    await lock.release();
    const times = await Promise.all(visits);
    // On a loaded machine, a waiter can be kept from running for longer than its ticket lasts.
    if (STRESS) expect(times).toEqual(times.toSorted((a, b) => a - b));
    await eventually(async () => {
      await withFileLock(file, () => 0, { backend });
      expect(statSync(lineOf(file), { throwIfNoEntry: false })?.size ?? 0).toBe(0);
    });
  });

  alongside("a stopped waiter does not hold up the line, and is served once it runs again", async () => {
    const [file, waiter] = [scratchFile(), await startProcess({ backend })];
    const lock = await lockFile(file, { backend });
    const visit = waiter.call("visit", file);
    await eventually(() => expect(tickets(file)).toHaveLength(1));
    // Outside its few microseconds of trying, in which a stopped waiter counts as a stopped holder.
    await eventually(async () => {
      process.kill(waiter.pid, "SIGCONT");
      process.kill(waiter.pid, "SIGSTOP");
      await eventually(() => expect(readFileSync(`/proc/${waiter.pid}/stat`, "utf8")).toContain(") T "));
      if (backend === "lockfile") expect(readdirSync(`${file}.lok`).slice(1)).toEqual(["line", "seed"]);
    });
    await lock.release();
    expect(await withFileLock(file, () => "passed", { backend, shared: true })).toBe("passed");
    process.kill(waiter.pid, "SIGCONT");
    await visit;
  });

  alongside("lockDir and nameLength move the lock, and it still excludes", async () => {
    const [file, other] = [scratchFile("n".repeat(255)), await startProcess({ backend })];
    const lockDir = join(dirname(scratchFile()), "made/for/it");
    await withFileLock(
      file,
      async () => {
        expect(await other.call("isFree", file, { lockDir, nameLength: 4 })).toBe(false);
        expect(await other.call("isFree", `${file.slice(0, -1)}m`, { lockDir, nameLength: 4 })).toBe(true);
      },
      { backend, lockDir, nameLength: 4 },
    );
    expect(readdirSync(dirname(file))).toEqual([]);
    expect(await withFileLock(file, () => other.call("isFree", file), { backend })).toBe(false);
  });

  alongside("the released version finds the lock under every option that moves it", async () => {
    const [file, released] = [scratchFile(), await startProcess({ backend, released: true })];
    const places = [
      { lockDir: dirname(scratchFile()) },
      { nameLength: 2 },
      ...(backend === "flock" ? [{ target: "file" } as const] : []),
    ];
    for (const place of places)
      expect(await withFileLock(file, () => released.call("isFree", file, place), { backend, ...place })).toBe(false);
  });

  alongside("the other back end is refused", async () => {
    const file = scratchFile();
    await withFileLock(file, () => 0, { backend });
    const message: unknown = expect.stringContaining(`Pass { backend: "${backend}" }`);
    const other = backend === "flock" ? "lockfile" : "flock";
    await expect(lockFile(file, { backend: other })).rejects.toMatchObject({ code: "ELOCKBACKEND", message });
  });

  test.for([2, 4])("of %i simultaneous tries at a free lock, exactly one succeeds", async (rivals) => {
    const [file, actors] = [scratchFile(), await startProcesses(rivals, { backend })];
    for (let round = 0; round < (STRESS ? 10_000 : 30); round++) {
      const at = Number(process.hrtime.bigint()) / 1e6 + 0.5;
      const won = await Promise.all(actors.map((actor) => actor.call<boolean>("tryLock", file, at)));
      expect(won.filter(Boolean)).toHaveLength(1);
      await actors[won.indexOf(true)]!.call("release");
    }
  });
}
