// The run-time entries, used from a project that has the package installed.
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { scratchFile } from "./actors.js";

/** Lays the package out as pnpm does, the strictest way: only the package itself can see its dependencies. */
function project(files: Record<string, string>) {
  const root = dirname(scratchFile());
  const store = join(root, "node_modules/.store/node_modules");
  const installed = join(store, "eslint-plugin-interlock");
  for (const part of ["package.json", "dist"]) cpSync(part, join(installed, part), { recursive: true });
  symlinkSync(resolve("node_modules/koffi"), join(store, "koffi"));
  symlinkSync(installed, join(root, "node_modules/eslint-plugin-interlock"));
  symlinkSync(resolve("node_modules/@types"), join(root, "node_modules/@types"));
  for (const [name, text] of Object.entries({ "package.json": "{}", ...files })) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  const node = (...args: string[]) =>
    promisify(execFile)(process.execPath, args, { cwd: root, env: { PATH: process.env.PATH } }).catch(
      (error: Error & { stdout: string }) => Promise.reject(new Error(error.message + error.stdout)),
    );
  return { root, node };
}

const NAMES = "withFileLock, withFileLockSync, writeFileAtomic, writeFileAtomicSync, updateFile";
const IMPORT = `import { ${NAMES} } from "eslint-plugin-interlock/locks";
  import { sleep } from "eslint-plugin-interlock/scheduler";`;
const REQUIRE = `const { ${NAMES} } = require("eslint-plugin-interlock/locks");
  const { sleep } = require("eslint-plugin-interlock/scheduler");`;
const COUNT = `async function count(file) {
  const add = (text = "0") => sleep(1).then(() => String(Number(text) + 1));
  withFileLockSync(file, () => writeFileAtomicSync(Buffer.from(file), new Uint8Array([48])));
  await Promise.all([1, 2, 3].map(() => withFileLock(file, () => updateFile(file, add))));
  await updateFile(file + "-new/file", add, { backend: "lockfile" });
  let last;
  await updateFile(file, (text) => (last = text));
  await writeFileAtomic(file, last);
  return last;
}`;
const MAIN = `${COUNT}\ncount("counter").then(console.log);`;

test("Node imports it, and requires the very same copy", async () => {
  const same = `import("eslint-plugin-interlock/locks").then((esm) => console.log(esm.withFileLock === withFileLock));`;
  const { node } = project({ "a.mjs": IMPORT + MAIN, "b.cjs": REQUIRE + MAIN, "same.cjs": REQUIRE + same });
  expect(await node("a.mjs")).toEqual({ stdout: "3\n", stderr: "" });
  expect((await node("--no-experimental-require-module", "b.cjs")).stdout).toBe("3\n");
  expect((await node("same.cjs")).stdout).toBe("true\n");
});

test("Jest runs it, in several contexts and with fake timers", async () => {
  const spec = (name: string) => `${REQUIRE}\n${COUNT}
    test("counts", async () => expect(await count("${name}")).toBe("3"));
    test("fake timers", async () => (jest.useFakeTimers(), expect(await count("${name}-fake")).toBe("3"), jest.useRealTimers()));
    test("errors", () => expect(writeFileAtomic("no/such", "")).rejects.toMatchObject({ code: "ENOENT" }));`;
  const simulated = `${REQUIRE}\n${COUNT}
    const { explore } = require("eslint-plugin-interlock/testing");
    test("explores", () => explore(async () => expect(await count("c")).toBe("3"), { runs: 3 }));`;
  const detected = `const { detectBlocking } = require("eslint-plugin-interlock/detect");
    test("detects", () => {
      const [fs, calls] = [require("fs"), []];
      const stop = detectBlocking({ onBlock: (report) => calls.push(report.call) });
      fs.statSync(".");
      stop();
      expect(calls).toEqual(["fs.statSync"]);
    });`;
  const { root, node } = project({
    "a.test.js": spec("a"),
    "b.test.js": spec("b"),
    "c.test.js": simulated,
    "d.test.js": detected,
  });
  const flags = ["--runInBand", "--json", "--testTimeout=60000", `--cacheDirectory=${root}/.cache`];
  const { stdout } = await node(resolve("node_modules/jest/bin/jest.js"), ...flags);
  expect(JSON.parse(stdout)).toMatchObject({ numPassedTests: 8, numTotalTests: 8 });
});

test.for(["cjs", "esm"] as const)("esbuild bundles it to %s, from import and from require", async (format) => {
  const { root, node } = project({ "a.mjs": IMPORT + MAIN, "b.cjs": REQUIRE + MAIN });
  for (const entry of ["a.mjs", "b.cjs"]) {
    const outfile = join(root, "out", format === "cjs" ? "bundle.cjs" : "bundle.mjs");
    const { warnings } = await build({
      entryPoints: [join(root, entry)],
      bundle: true,
      platform: "node",
      format,
      outfile,
    });
    expect(warnings).toEqual([]);
    expect(readFileSync(outfile, "utf8")).toContain("ELOCKTIMEOUT");
    expect(await node(outfile)).toEqual({ stdout: "3\n", stderr: "" });
  }
});

test("without koffi, flock is an error that names the cure, and no other protocol is tried", async () => {
  const script = `${REQUIRE}
    withFileLock("a", () => 0).catch((error) => console.log(error.code, error.message, require("fs").existsSync("a.lok")));
    withFileLock("b", () => console.log("lockfile works"), { backend: "lockfile" });`;
  const { root, node } = project({ "main.cjs": script });
  rmSync(join(root, "node_modules/.store/node_modules/koffi"));
  const { stdout } = await node("main.cjs");
  expect(stdout).toMatch(/^ELOCKBACKEND .*Install koffi.* false$/m);
  expect(stdout).toContain("lockfile works");
});

const TYPED = `${IMPORT}
  import { postgresLocks, tryLockFile } from "eslint-plugin-interlock/locks";
  import type { PathLike, WriteFileOptions, writeFileSync } from "node:fs";
  import type { writeFile } from "node:fs/promises";
  import type { Pool } from "pg";
  type Async = Parameters<typeof writeFile>;
  export async function use(path: PathLike, pool: Pool, data: Async[1], options: Async[2], more: WriteFileOptions, bytes: Parameters<typeof writeFileSync>[1]) {
    await writeFileAtomic(path, data, options);
    await writeFileAtomic(path, data, more);
    writeFileAtomicSync(path, bytes, more);
    await updateFile(path, (text = "") => text, { backend: postgresLocks(pool) });
    await (await tryLockFile(path))?.release();
    const sum: number = (await withFileLock([path], async () => (await sleep(1), 1))) + withFileLockSync(path, () => 2);
    // @ts-expect-error The types are real, not \`any\`.
    const text: string = await withFileLock(path, () => sum);
    return text;
  }`;

test.for([
  ["node10", "commonjs", ["main.ts"]],
  ["nodenext", "nodenext", ["main.cts", "main.mts"]],
  ["bundler", "esnext", ["main.ts"]],
] as const)("it type-checks with moduleResolution %s", async ([moduleResolution, module, files]) => {
  const compilerOptions = {
    moduleResolution,
    module,
    target: "es2020",
    types: ["node"],
    strict: true,
    noEmit: true,
    skipDefaultLibCheck: true,
    ignoreDeprecations: "6.0",
  };
  const sources = Object.fromEntries(files.map((name) => [name, TYPED]));
  const { node } = project({ ...sources, "tsconfig.json": JSON.stringify({ compilerOptions, files }) });
  expect((await node(resolve("node_modules/typescript/bin/tsc"))).stdout).toBe("");
});
