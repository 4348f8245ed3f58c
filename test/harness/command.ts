import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { ESLint } from "eslint";
import { REPOSITORY } from "./lint.js";

export const CONFIG = `import interlock from "eslint-plugin-interlock";\nexport default [interlock.configs.recommended];\n`;

/** Runs a program to its end, without the settings that `npm test` passes to its children. */
export function run(cwd: string, program: string, ...args: string[]) {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache)$)/.test(name)),
  );
  return new Promise<{ status: number | string; stdout: string; stderr: string }>((resolve) => {
    execFile(program, args, { cwd, env, maxBuffer: 2 ** 26 }, (error, stdout, stderr) =>
      resolve({ status: error ? (error.code ?? error.signal ?? 1) : 0, stdout, stderr }),
    );
  });
}

/** Like `run`, but rejects unless the program succeeds. */
export async function succeed(cwd: string, program: string, ...args: string[]) {
  const { status, stdout, stderr } = await run(cwd, program, ...args);
  if (status !== 0) throw new Error(`${program} ${args.join(" ")} ended with ${status}\n${stdout}${stderr}`);
  return stdout;
}

/** Makes the built plugin, and the named development dependencies, importable from `root`. */
export function linkPackages(root: string, ...names: string[]) {
  for (const name of ["eslint-plugin-interlock", ...names]) {
    const link = join(root, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(
      name === "eslint-plugin-interlock" ? REPOSITORY : join(REPOSITORY, "node_modules", name),
      link,
      "junction",
    );
  }
  return root;
}

/** Runs the ESLint that is installed under `home`, and gives each message as `file:line:column rule text`. */
export async function eslintCommand(cwd: string, args: string[] = [], home = REPOSITORY) {
  const program = join(home, "node_modules/eslint/bin/eslint.js");
  const { status, stdout, stderr } = await run(cwd, process.execPath, program, "--format=json", ...args);
  if (status !== 0 && status !== 1) throw new Error(`ESLint ended with ${status}\n${stderr}`);
  return describeResults(cwd, JSON.parse(stdout) as ESLint.LintResult[]);
}

export function describeResults(root: string, results: ESLint.LintResult[]) {
  return results
    .flatMap(({ filePath, messages }) =>
      messages.map(
        ({ line, column, ruleId, message }) => `${relative(root, filePath)}:${line}:${column} ${ruleId} ${message}`,
      ),
    )
    .sort();
}

/** Shortens described messages to `file:line rule`. */
export function places(described: string[]) {
  return described.map((text) => text.replace(/:\d+ interlock\/(\S+) [^]*/, " $1"));
}
