// Terminates workers in the middle of their first locks. Arguments: a file, and the delay in each round in milliseconds.
// Both sides spin, since a timer or a message is too coarse to land inside a native call.
import { once } from "node:events";
import { Worker, isMainThread, parentPort, workerData } from "node:worker_threads";

const [GO, STARTED] = [1, 2];

if (isMainThread) {
  const [file, ...delays] = process.argv.slice(2);
  for (const delay of delays) {
    const state = new Int32Array(new SharedArrayBuffer(4));
    const worker = new Worker(new URL(import.meta.url), { workerData: { file, state } });
    await once(worker, "message");
    Atomics.store(state, 0, GO);
    while (Atomics.load(state, 0) !== STARTED);
    const end = performance.now() + Number(delay);
    while (performance.now() < end);
    await worker.terminate();
  }
} else {
  const { withFileLock } = await import("eslint-plugin-interlock/locks");
  const { file, state } = workerData;
  parentPort.postMessage("imported");
  while (Atomics.load(state, 0) !== GO);
  Atomics.store(state, 0, STARTED);
  for (;;) await withFileLock(file, () => {});
}
