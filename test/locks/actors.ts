import { AsyncLocalStorage } from "node:async_hooks";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { type TestContext, aroundEach, onTestFinished, test, vi } from "vitest";
import { STRESS } from "../harness/stress.js";

const SCRIPT = fileURLToPath(new URL("./actor.mjs", import.meta.url));

/** For tests that mostly wait. The long forms measure delays, so they still run one at a time. */
export const alongside = STRESS ? test : test.concurrent;

const running = new AsyncLocalStorage<TestContext>();

/** To be called by a file that uses `alongside`, since vitest's own `onTestFinished` knows only one test at a time. */
export function trackTests(): void {
  aroundEach((run, context) => running.run(context, run));
}

export function afterTest(cleanUp: () => void | Promise<void>): void {
  (running.getStore()?.onTestFinished ?? onTestFinished)(cleanUp);
}

/** A process or thread that runs the commands of actor.mjs. It is ended with the test. */
export interface Actor {
  readonly pid: number;
  /** Never settles if the actor ends first. */
  call<T = unknown>(command: string, ...args: unknown[]): Promise<T>;
  /** SIGKILL for a process, `terminate` for a thread. */
  kill(): Promise<unknown>;
  readonly exited: Promise<unknown>;
}

interface Reply {
  id: number;
  value?: unknown;
  error?: { message: string; code: string };
}

/** @param wrapper A command that runs its arguments, such as `unshare`. */
export function startProcess(options: object = {}, wrapper: string[] = []): Promise<Actor> {
  const [command = "", ...args] = [...wrapper, process.execPath, SCRIPT, JSON.stringify(options)];
  const child = spawn(command, args, { stdio: ["ignore", "inherit", "inherit", "ipc"] });
  const exited = once(child, "exit").then(([code]) => code as unknown);
  const kill = () => (child.kill("SIGKILL"), exited);
  return connect(child, (message) => child.send(message), { pid: child.pid!, exited, kill });
}

export function startThread(options: object = {}): Promise<Actor> {
  const worker = new Worker(SCRIPT, { argv: [JSON.stringify(options)], execArgv: [] });
  const life = { pid: process.pid, exited: once(worker, "exit"), kill: () => worker.terminate() };
  return connect(worker, (message) => worker.postMessage(message), life);
}

async function connect(port: NodeJS.EventEmitter, send: (message: object) => void, life: Omit<Actor, "call">) {
  afterTest(async () => void (await life.kill()));
  const replies: ((reply: Reply) => void)[] = [];
  port.on("message", (reply: Reply) => replies[reply.id]?.(reply));
  const call = <T>(command: string, ...args: unknown[]) =>
    new Promise<T>((resolve, reject) => {
      send({ id: replies.length, command, args });
      replies.push(({ value, error }) => (error ? reject(Object.assign(new Error(), error)) : resolve(value as T)));
    });
  await Promise.race([call("ready"), life.exited.then(() => Promise.reject(new Error("The actor did not start")))]);
  return { ...life, call };
}

export function startProcesses(count: number, options: object = {}): Promise<Actor[]> {
  return Promise.all(Array.from({ length: count }, () => startProcess(options)));
}

/** A real path in a new folder that is removed with the test. Any user may enter it. */
export function scratchFile(name = "data.json"): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "interlock-")));
  chmodSync(folder, 0o755);
  afterTest(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, name);
}

/** Waits until `check` passes, for as long as a loaded machine may need. */
export function eventually(check: () => unknown): Promise<unknown> {
  return vi.waitFor(check, { timeout: 30_000, interval: 5 });
}

/** The clock that actors report their times on, which all processes share. */
export function monotonic(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}
