import { AsyncLocalStorage } from "node:async_hooks";
import { mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { setTimeout as realSleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import {
  lockFile,
  updateFile,
  withFileLock,
  withFileLockSync,
  writeFileAtomic,
  writeFileAtomicSync,
} from "../../src/runtime/locks/index.js";
import { thread } from "../../src/runtime/locks/thread-state.js";
import { createTask, sleep, timeout } from "../../src/runtime/scheduler/index.js";
import { explore, simulate } from "../../src/runtime/testing/index.js";
import { STRESS } from "../harness/stress.js";
import { scratchFile, startProcess } from "./actors.js";

const batch = { batch: true };
const read = (file: string) => readFileSync(file, "utf8");
const append =
  (suffix: string) =>
  (text = "") =>
    text + suffix;
const endings = async (calls: PromiseLike<unknown>[]) =>
  (await Promise.allSettled(calls)).map((result) =>
    result.status === "fulfilled" ? "done" : ((result.reason.code ?? result.reason.message) as string),
  );

function fileWith(text: string) {
  const file = scratchFile();
  writeFileSync(file, text);
  return file;
}

describe.for([{}, batch])("a write inside the file's own update (%j)", (options) => {
  test.for<[string, (file: string) => unknown]>([
    ["updateFile", (file) => updateFile(file, append("inner"))],
    ["a batched updateFile", (file) => updateFile(file, append("inner"), batch)],
    ["updateFile under another lock", (file) => updateFile(file, append("inner"), { nameLength: 1 })],
    ["writeFileAtomic", (file) => writeFileAtomic(file, "inner")],
    ["writeFileAtomicSync", (file) => writeFileAtomicSync(file, "inner")],
    ["updateFile in withFileLock", (file) => withFileLock(file, () => updateFile(file, append("inner")))],
    ["updateFile in a task", (file) => createTask(() => updateFile(file, append("inner")))],
    ["updateFile in another file's", (file) => updateFile(`${file}2`, () => updateFile(file, append("")).then(String))],
  ])("is refused for %s", async ([, inner]) => {
    const file = fileWith("old");
    const outer = updateFile(file, async (text) => (await inner(file), `${text} outer`), options);
    await expect(outer).rejects.toMatchObject({ code: "EDEADLOCK", path: file });
    expect(read(file)).toBe("old");
  });

  test.for<[string, (file: string) => unknown]>([
    ["synchronous", (file) => withFileLockSync(file, () => writeFileSync(file, "inner"))],
    ["not awaited", (file) => void withFileLock(file, () => realSleep(20).then(() => writeFileSync(file, "inner")))],
  ])("stands, and the update fails, if it is a plain write under a nested lock that is %s", async ([, inner]) => {
    const file = fileWith("old");
    const outer = updateFile(file, (text) => (inner(file), `${text} outer`), options);
    await expect(outer).rejects.toMatchObject({ code: "EDEADLOCK" });
    expect(read(file)).toBe("inner");
  });

  test("is kept if it starts once the callback has returned", async () => {
    const file = fileWith("old");
    let inner!: Promise<void>;
    const change = (text = "") => {
      inner = realSleep(0).then(() => updateFile(file, append(" inner"), options));
      return `${text} outer`;
    };
    await updateFile(file, change, options);
    await inner;
    expect(read(file)).toBe("old outer inner");
  });

  test("does not keep the callback from reading the file, or from updating another", async () => {
    const file = fileWith("old");
    const change = async () => {
      await updateFile(`${file}2`, append("other"), options);
      return `${await withFileLock(file, () => readFile(file, "utf8"), { shared: true })} outer`;
    };
    await updateFile(file, change, options);
    expect([read(file), read(`${file}2`)]).toEqual(["old outer", "other"]);
  });
});

test.runIf(STRESS)("a burst of 10,000 updates outlasts the default timeout", { timeout: 900_000 }, async () => {
  const file = fileWith("0");
  const add = (text?: string) => realSleep(3, String(Number(text) + 1));
  await Promise.all(Array.from({ length: 10_000 }, () => updateFile(file, add)));
  expect(read(file)).toBe("10000");
});

// On the virtual clock where a test counts writes, so that a slow machine does not use up the batch's time.
describe("batch", () => {
  test("runs changes in call order, writes once, and answers each only then", async () => {
    const [file, onDisk] = [fileWith(""), new Set<string>()];
    const numbers = Array.from({ length: 300 }, (_, i) => `${i},`);
    const change = (number: string, i: number) => (text?: string) => {
      onDisk.add(read(file));
      return i % 2 ? text + number : Promise.resolve(text + number);
    };
    const seen = await simulate(() =>
      Promise.all(numbers.map((number, i) => updateFile(file, change(number, i), batch).then(() => read(file)))),
    );
    expect([onDisk, new Set(seen)]).toEqual([new Set([""]), new Set([numbers.join("")])]);
  });

  test("fails a change that throws or gives no text alone, the first included", async () => {
    const file = fileWith("");
    const changes = [
      () => expect.unreachable("a"),
      append("b"),
      () => Promise.reject(new Error("c")),
      () => 4,
      append("e"),
    ];
    expect(await endings(changes.map((change) => updateFile(file, change as never, batch)))).toEqual([
      expect.stringContaining('"a"'),
      "done",
      "c",
      expect.stringContaining("returned 4"),
      "done",
    ]);
    expect(read(file)).toBe("be");
  });

  test("writes nothing if every change fails", async () => {
    const file = fileWith("old");
    const { ino } = statSync(file);
    await endings([1, 2].map(() => updateFile(file, () => expect.unreachable(), batch)));
    expect(statSync(file).ino).toBe(ino);
  });

  test.for<[string, (file: string) => void]>([
    ["EISDIR", (file) => (rmSync(file), mkdirSync(file))],
    ["ELOCKOWNER", (file) => rmSync(`${file}.lok`)],
  ])("fails them all with %s if the write does", async ([code, sabotage]) => {
    const file = fileWith("old");
    const changes = [append("a"), () => Promise.reject(new Error("own")), () => (sabotage(file), "c")];
    expect(await simulate(() => endings(changes.map((change) => updateFile(file, change, batch))))).toEqual([
      code,
      "own",
      code,
    ]);
  });

  test("passes nobody, in any order of wake-ups, and also inside withFileLock", async () => {
    const file = scratchFile();
    const calls = () =>
      Promise.all([
        updateFile(file, () => "a", batch),
        updateFile(file, append("b"), batch),
        withFileLock(file, () => read(file), { shared: true }),
        updateFile(file, append("c"), batch),
        updateFile(file, append("d")),
        updateFile(file, append("e"), batch),
      ]);
    const check = (body: typeof calls) => async () => expect([(await body())[2], read(file)]).toEqual(["ab", "abcde"]);
    await explore(check(calls), { runs: 5 });
    await explore(
      check(() => withFileLock(file, calls)),
      { runs: 5 },
    );
    expect(thread.files.size).toBe(0);
  });

  test("keeps each call's own timeout, signal and cancellation while it waits", async () => {
    const [file, controller] = [fileWith(""), new AbortController()];
    const results = await simulate(async () => {
      const lock = await lockFile(file);
      const results = endings([
        updateFile(file, append("a"), { ...batch, timeout: 5 }),
        updateFile(file, append("b"), batch),
        updateFile(file, append("c"), { ...batch, signal: controller.signal }),
        timeout(5, () => updateFile(file, append("d"), batch)),
        updateFile(file, append("e"), batch),
      ]);
      controller.abort();
      await sleep(10).then(lock.release);
      return results;
    });
    expect([results, read(file)]).toEqual([
      ["ELOCKTIMEOUT", "done", "ABORT_ERR", "Timed out after 5 ms", "done"],
      "be",
    ]);
  });

  test("runs each change in its caller's context, so that cancelling the first caller fails only its own", async () => {
    const [file, request] = [fileWith(""), new AsyncLocalStorage<string>()];
    const slow = (text?: string) => sleep(10).then(() => `${text}${request.getStore()}`);
    const call = (name: string) => request.run(name, () => updateFile(file, slow, batch));
    const results = await simulate(() => endings([timeout(5, () => call("a")), call("b"), call("c")]));
    expect([results, read(file)]).toEqual([["Timed out after 5 ms", "done", "done"], "bc"]);
  });

  test("ends after a tenth of a second", async () => {
    const [file, onDisk] = [fileWith(""), new Set<string>()];
    const slow = (text?: string) => (onDisk.add(read(file)), sleep(50).then(() => `${text}.`));
    await simulate(() => Promise.all([1, 2, 3, 4, 5].map(() => updateFile(file, slow, batch))));
    expect([...onDisk]).toEqual(["", "..", "...."]);
  });

  test.for(["flock", "lockfile"] as const)(
    "lets another process in, though changes keep coming (%s)",
    async (backend) => {
      const [file, other] = [fileWith(""), await startProcess({ backend })];
      let visited = false;
      const keepUpdating = async () => {
        while (!visited) await updateFile(file, (text = "") => realSleep(30, text), { ...batch, backend });
      };
      const updating = Promise.all(Array.from({ length: 10 }, keepUpdating));
      await expect(other.call("visit", file).finally(() => (visited = true))).resolves.toBeTypeOf("number");
      await updating;
    },
  );

  test("is an option of updateFile alone", async () => {
    await expect(updateFile(scratchFile(), String, { batch: 1 as never })).rejects.toThrow("true or false, but got 1");
    await expect(lockFile(scratchFile(), batch as never)).rejects.toThrow("for updateFile() batch");
  });
});

// On the real clock and outside any task, where calls that arrive together have one place in the queue.
describe("a burst of batched updates", () => {
  const numbers = Array.from({ length: 12 }, (_, i) => `${i},`);

  test("keeps its place in the queue when it takes several batches", async () => {
    const [file, onDisk, request] = [fileWith(""), new Set<string>(), new AsyncLocalStorage<string>()];
    const slow = (text?: string) => (onDisk.add(read(file)), realSleep(30).then(() => `${text}${request.getStore()}`));
    const call = (number: string) => request.run(number, () => updateFile(file, slow, batch).then(() => read(file)));
    const calls = numbers.map(call);
    const between = withFileLock(file, () => read(file));
    await Promise.all([call("last"), expect(between).resolves.toBe(numbers.join(""))]);
    for (const [i, seen] of (await Promise.all(calls)).entries()) expect(seen).toContain(numbers[i]);
    expect([read(file), thread.files.size]).toEqual([`${numbers.join("")}last`, 0]);
    expect(onDisk.size).toBeGreaterThan(2);
  });

  test("is not cancelled with the task whose batch took it in", async () => {
    const file = fileWith("");
    const lock = await lockFile(file);
    const owner = createTask(() => updateFile(file, append("owner,"), batch));
    await realSleep(5);
    const slow = (number: string) => (text?: string) => (owner.cancel(), realSleep(30, text + number));
    const calls = numbers.map((number) => updateFile(file, slow(number), batch));
    await lock.release();
    await Promise.all(calls);
    await Promise.allSettled([owner]);
    expect(read(file)).toBe(`owner,${numbers.join("")}`);
  });

  test.for<[string, (file: string) => void]>([
    ["EISDIR", (file) => (rmSync(file), mkdirSync(file))],
    ["ELOCKCREATE", (file) => (rmSync(`${file}.lok`), symlinkSync(file, `${file}.lok`))],
  ])("fails every call with %s", async ([code, sabotage]) => {
    const file = fileWith("");
    const lock = await lockFile(file);
    const results = endings(numbers.map((number) => updateFile(file, append(number), batch)));
    sabotage(file);
    await lock.release().catch(() => undefined);
    expect([await results, thread.files.size]).toEqual([numbers.map(() => code), 0]);
  });

  test("leaves a call its own timeout and signal", async () => {
    const [file, controller] = [fileWith(""), new AbortController()];
    const lock = await lockFile(file);
    const limits = [{}, { timeout: 5 }, {}, { signal: controller.signal }, {}];
    const calls = limits.map((limit, i) => updateFile(file, append(String(i)), { ...batch, ...limit }));
    const results = endings(calls);
    controller.abort();
    await endings([calls[1]!]).then(lock.release);
    expect([await results, read(file)]).toEqual([["done", "ELOCKTIMEOUT", "done", "ABORT_ERR", "done"], "024"]);
  });
});
