// What the tests and the benchmark offload.
import { threadId } from "node:worker_threads";

export const double = (n) => n * 2;

export const addOnThread = async (a, b) => ({ sum: a + b, threadId });

export function fail(message) {
  throw new RangeError(message);
}

export function spin() {
  for (;;);
}

export function exit() {
  process.exit(3);
}
