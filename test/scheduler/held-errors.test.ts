import { describe, expect, it } from "vitest";
import { runScript } from "./run-node.js";

const HEADER = `const { createTask, gather, run, sleep, taskGroup } = scheduler;
  const never = () => new Promise(() => {});
  const load = () => { throw new Error("no such user"); };`;

describe.concurrent("an error that is held when the process ends", () => {
  it.each([
    ["run(() => (createTask(load), never()))", "task load failed, and the process ended before run()"],
    ["taskGroup(() => (createTask(load), never()))", "task load failed, and the process ended before taskGroup()"],
    ["gather([never, load])", "task load failed, and the process ended before gather()"],
    ["run(async () => { createTask(never); await sleep(1); load(); })", "the body of run() failed"],
    ["run(async () => { createTask(load); await sleep(1); process.exit(0); })", "task load failed"],
  ])("is printed and fails the process: %s", async (source, message) => {
    const { code, stderr } = await runScript(`${HEADER} ${source};`);
    expect(stderr).toContain(message);
    expect(stderr).toContain("Error: no such user");
    expect(code).toBe(1);
  });

  it("is not one that was delivered", async () => {
    const result = await runScript(`${HEADER}
      import { simulate } from "eslint-plugin-interlock/testing";
      const listeners = process.listenerCount("exit");
      await Promise.allSettled([
        run(load),
        run(() => (createTask(load), sleep(1))),
        taskGroup(() => void createTask(load)),
        gather([load, load]),
        simulate(() => taskGroup(() => (createTask(load), never()))),
        simulate(() => gather([never, load])),
      ]);
      await new Promise((handled) => run(async () => {
        const task = createTask(load);
        await sleep(1);
        await task.catch(handled);
        await never();
      }));
      console.log(process.listenerCount("exit") - listeners);`);
    expect(result).toEqual({ code: 0, stdout: "0\n", stderr: "" });
  });
});
