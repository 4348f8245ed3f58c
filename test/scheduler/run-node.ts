import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";

/** The package's own folder, from which a child process can import it by name. */
export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Runs Node to its end, which has to come by itself. */
export function runNode(args: string[], env: NodeJS.ProcessEnv = {}) {
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    const options = { cwd: ROOT, env: { ...process.env, ...env }, timeout: 60_000 };
    execFile(process.execPath, args, options, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
  });
}

/** Runs the source of an ES module in which `scheduler` is the built entry point. */
export function runScript(source: string) {
  const header = 'import * as scheduler from "eslint-plugin-interlock/scheduler";';
  return runNode(["--input-type=module", "--eval", `${header}\n${source}`]);
}
