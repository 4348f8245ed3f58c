// The scheduler inside real workflows, on a real server.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, Connection, type WorkflowHandle } from "@temporalio/client";
import { DefaultLogger, Runtime, Worker, bundleWorkflowCode } from "@temporalio/worker";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import * as scheduler from "../../src/runtime/scheduler/index.js";
import { temporalHost } from "../../src/runtime/temporal/index.js";
import { STRESS } from "../harness/stress.js";
import { freePort } from "../locks/postgres-cluster.js";
import { available, findProgram } from "../locks/requirements.js";
import { ROOT } from "../scheduler/run-node.js";
import { exec, newFolder, writeFiles } from "../shipping/packed.js";
import { interleaving } from "./interleaving.js";

const TEMPORAL = findProgram("temporal", join(ROOT, "node_modules/.cache/temporal/bin"));

const eventually = <T>(check: () => Promise<T>) => vi.waitFor(check, { timeout: 100_000, interval: 100 });

test("temporalHost() outside a workflow says so", () => {
  expect(temporalHost).toThrow("only inside a Temporal workflow");
});

describe.runIf(available("Temporal's server (.ci/install-temporal)", TEMPORAL !== undefined))("in a workflow", () => {
  const codePath = join(newFolder(), "bundle.js");
  const kills: (() => Promise<unknown>)[] = [];
  const handles: WorkflowHandle[] = [];
  let address: string;
  let client: Client;
  let killWorker: () => Promise<unknown>;

  function launch(program: string, ...args: string[]) {
    const child = spawn(program, args, { stdio: "ignore" });
    const exited = once(child, "exit");
    kills.push(() => (child.kill("SIGKILL"), exited));
    return kills.at(-1)!;
  }
  const startWorker = () =>
    (killWorker = launch(process.execPath, join(import.meta.dirname, "worker.mjs"), address, codePath));

  async function start(name: string, ...args: unknown[]) {
    const handle = await client.workflow.start(name, { taskQueue: "tests", workflowId: name, args });
    handles.push(handle);
    return handle;
  }
  async function count(handle: WorkflowHandle, kind: string) {
    const { events } = await handle.fetchHistory();
    return events!.filter((event) => Reflect.get(event, `${kind}EventAttributes`)).length;
  }

  beforeAll(async () => {
    const port = String(await freePort());
    address = `127.0.0.1:${port}`;
    launch(TEMPORAL!, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port);
    const logger = new DefaultLogger("ERROR");
    // Else it swallows the SIGTERM with which vitest ends this process.
    Runtime.install({ logger, shutdownSignals: [] });
    const workflowsPath = join(import.meta.dirname, "workflows.js");
    writeFileSync(codePath, (await bundleWorkflowCode({ workflowsPath, logger })).code);
    client = new Client({ connection: await eventually(() => Connection.connect({ address })) });
    await eventually(() => client.workflowService.describeNamespace({ namespace: "default" }));
    startWorker();
  });
  afterAll(async () => {
    await client?.connection.close();
    await Promise.all(kills.map((kill) => kill()));
  });

  // They share one worker, and so one sandbox, in which each workflow has to keep its own state.
  describe.concurrent("side by side", () => {
    test("tasks take turns as they do on Node", async () => {
      expect(await (await start("interleaved")).result()).toEqual(await scheduler.run(() => interleaving(scheduler)));
    });

    test("a timeout or a failure cancels the activities, conditions and timers under it", async () => {
      const handle = await start("cutShort");
      expect(await handle.result()).toEqual(["Timed out after 1 ms", "Timed out after 1 ms", "failed"]);
      expect([await count(handle, "activityTaskCancelRequested"), await count(handle, "timerCanceled")]).toEqual([
        2, 1,
      ]);
    });

    test("cancelling it cancels the tasks, whose cleanup may still sleep and call activities", async () => {
      const handle = await start("cancelled");
      await eventually(async () => expect(await count(handle, "timerStarted")).toBe(1));
      await handle.cancel();
      await expect(handle.result()).rejects.toMatchObject({ cause: { name: "CancelledFailure" } });
      expect((await handle.describe()).status.name).toBe("CANCELLED");
      const log = await handle.query<string[]>("log");
      expect(log.toSorted()).toEqual(["caller cleaned up", "caller waits", "sleeper cleaned up", "sleeper waits"]);
    });

    test("a signal starts a task in a group, and misuse is explained", async () => {
      const handle = await start("signalled");
      for (const text of ["one", "two"]) await handle.signal("work", text);
      const misuses = [expect.stringContaining("Use an activity"), expect.stringContaining('but got "1"')];
      expect(await handle.result()).toEqual([["one", "two"], misuses]);
      expect(await (await start("withoutHost")).result()).toContain("run(body, { host: temporalHost() })");
    });

    // It builds a bundle and starts a worker of its own, which takes as long as all the rest.
    test.runIf(STRESS)("the manual's example prints what it says", async () => {
      const page = readFileSync(join(ROOT, "docs/temporal.md"), "utf8");
      const files = Array.from(page.matchAll(/^```js\n\/\/ (\S+)\n([^]*?)^```/gm), ([, name, text]) => [name, text]);
      const root = writeFiles(newFolder(), {
        "package.json": '{ "type": "module" }',
        "node_modules/.keep": "",
        ...Object.fromEntries(files),
      });
      symlinkSync(join(ROOT, "node_modules/@temporalio"), join(root, "node_modules/@temporalio"));
      symlinkSync(ROOT, join(root, "node_modules/eslint-plugin-interlock"));
      const { stdout } = await exec(root, "env", `TEMPORAL_ADDRESS=${address}`, process.execPath, "main.js");
      expect(stdout).toContain(/^\/\/ prints: (.*)/m.exec(page)![1]!.replaceAll(", ", "\n"));
    });
  });

  test("a sleep outlives its worker, and another finishes the work", async () => {
    const handle = await start("survivor", 2000);
    await eventually(async () => expect(await count(handle, "timerStarted")).toBe(3));
    await killWorker();
    await eventually(async () => expect(await count(handle, "timerFired")).toBeGreaterThan(0));
    startWorker();
    const { results, slept } = (await handle.result()) as { results: string[]; slept: number };
    expect([results, await count(handle, "timerStarted")]).toEqual([["generator", "before after"], 3]);
    expect(slept).toBeGreaterThanOrEqual(2000);
  });

  test("every history replays", async () => {
    const histories = await Promise.all(
      handles.map(async (handle) => ({ workflowId: handle.workflowId, history: await handle.fetchHistory() })),
    );
    const errors = [];
    for await (const { error } of Worker.runReplayHistories({ workflowBundle: { codePath } }, histories))
      errors.push(error);
    expect(errors).toEqual(handles.map(() => undefined));
    expect(errors).not.toEqual([]);
  });
});
