import { spawnSync } from "node:child_process";

/** Whether tests that need `what` can run. Says so if not, and fails in CI, where nothing may be skipped. */
export function available(what: string, present: boolean): boolean {
  if (present) return true;
  if (process.env.CI) throw new Error(`CI needs ${what} for the lock tests.`);
  process.stderr.write(`Skipping the lock tests that need ${what}.\n`);
  return false;
}

export function succeeds([command = "", ...args]: string[]): boolean {
  return spawnSync(command, args, { stdio: "ignore" }).status === 0;
}

/** Runs a command with namespaces of its own, in which it may mount. */
export const UNSHARE = process.getuid?.() === 0 ? ["unshare"] : ["unshare", "--map-root-user"];
