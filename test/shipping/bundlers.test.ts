// A program that locks and offloads, built in the ways that people ship one, and run somewhere else.
import { cpSync, mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { nodeFileTrace } from "@vercel/nft";
import { build as esbuild } from "esbuild";
import { build as vite } from "vite";
import { describe, expect, test } from "vitest";
import webpack from "webpack";
import { STRESS } from "../harness/stress.js";
import { install, newFolder, node, writeFiles } from "./packed.js";

const MAIN = `
  async function main() {
    const add = async (text = "0") => String(await offload(process.cwd() + "/work.mjs", "next", [Number(text)]));
    await gather([1, 2, 3].map(() => () => updateFile("count", add, { backend: process.argv[2] })));
    console.log(fs.readFileSync("count", "utf8"), fs.statSync("count.lok").isFile() ? "flock" : "lockfile");
  }
  // Timing decides how many updates fail before \`gather\` cancels the rest, and so whether it gives an AggregateError.
  main().catch((failure) => {
    const lines = (failure.errors ?? [failure]).map((error) => error.code + " " + error.message);
    console.log(...new Set(lines), fs.existsSync("count.lok"));
  });`;
const SOURCES = {
  "main.mjs": `import fs from "node:fs";
    import { updateFile } from "eslint-plugin-interlock/locks";
    import { gather, offload } from "eslint-plugin-interlock/scheduler";${MAIN}`,
  "main.cjs": `const fs = require("node:fs");
    const { updateFile } = require("eslint-plugin-interlock/locks");
    const { gather, offload } = require("eslint-plugin-interlock/scheduler");${MAIN}`,
};
const COUNTED = { stdout: "3 flock\n", stderr: "" };

type Format = "cjs" | "mjs";

/** Each gives the tool's warnings. */
const BUNDLERS = {
  async webpack(entry: string, out: string, format: Format) {
    const compiler = webpack({
      mode: "production",
      target: "node20",
      context: dirname(entry),
      entry,
      optimization: { minimize: STRESS },
      output: { path: dirname(out), filename: basename(out), module: format === "mjs" },
      experiments: { outputModule: format === "mjs" },
    });
    const { errors, warnings } = (await promisify(compiler.run.bind(compiler))())!.compilation;
    return [...errors, ...warnings].map(String);
  },
  async esbuild(entry: string, outfile: string, format: Format) {
    const options = { bundle: true, minify: true, platform: "node", logLevel: "silent" } as const;
    return (await esbuild({ ...options, entryPoints: [entry], outfile, format: format === "mjs" ? "esm" : format }))
      .warnings;
  },
  async vite(entry: string, out: string, format: Format) {
    const warnings: string[] = [];
    const output = { entryFileNames: basename(out), format: format === "mjs" ? "es" : format } as const;
    const rolldownOptions = { output, onwarn: ({ message }: { message: string }) => void warnings.push(message) };
    await vite({
      root: dirname(entry),
      configFile: false,
      logLevel: "silent",
      ssr: { noExternal: true },
      build: { ssr: entry, outDir: dirname(out), emptyOutDir: false, rolldownOptions },
    });
    return warnings;
  },
};

function run(program: string, ...args: string[]) {
  return node(writeFiles(newFolder(), { "work.mjs": "export const next = (n) => n + 1;" }), program, ...args);
}

/** Runs `use` with the project under another name, so that no path which was fixed at build time leads anywhere. */
async function moved<T>(root: string, use: (place: string) => Promise<T>) {
  renameSync(root, `${root}-moved`);
  return use(`${root}-moved`).finally(() => renameSync(`${root}-moved`, root));
}

async function runTraced(root: string, entry: string) {
  const { fileList } = await nodeFileTrace([join(root, entry)], { base: root, processCwd: newFolder() });
  const copy = newFolder();
  for (const file of fileList) {
    mkdirSync(dirname(join(copy, file)), { recursive: true });
    cpSync(join(root, file), join(copy, file), { verbatimSymlinks: true, recursive: true });
  }
  return moved(root, () => run(join(copy, entry)));
}

describe.for(STRESS ? (["pnpm", "npm"] as const) : (["pnpm"] as const))("installed as by %s", (layout) => {
  let installing: Promise<string> | undefined;
  const project = () => (installing ??= install(layout, SOURCES));

  test.for([
    ["webpack", "main.mjs", "cjs"],
    ["webpack", "main.cjs", "mjs"],
    ["esbuild", "main.mjs", "cjs"],
    ["esbuild", "main.mjs", "mjs"],
    ["esbuild", "main.cjs", "cjs"],
    ["vite", "main.mjs", "mjs"],
    ["vite", "main.mjs", "cjs"],
  ] as const)("%s bundles %s to %s", async ([bundler, entry, format]) => {
    const [root, bundle] = [await project(), `out/${bundler}.${format}`];
    expect(await BUNDLERS[bundler](join(root, entry), join(root, bundle), format)).toEqual([]);
    expect(readFileSync(join(root, bundle), "utf8")).toContain("ELOCKTIMEOUT");
    expect(await moved(root, (place) => run(join(place, bundle)))).toEqual(COUNTED);
    expect(await runTraced(root, bundle)).toEqual(COUNTED);
  });

  test.for(["main.mjs", "main.cjs"])("@vercel/nft traces all that %s needs", async (entry) => {
    expect(await runTraced(await project(), entry)).toEqual(COUNTED);
  });
});

test("a bundle with no node_modules offloads, and takes no lock but the one that it is told to", async () => {
  const [root, bundle] = [writeFiles(await install("npm", {}), SOURCES), join(newFolder(), "bundle.mjs")];
  await BUNDLERS.esbuild(join(root, "main.mjs"), bundle, "mjs");
  rmSync(root, { recursive: true });
  expect((await run(bundle)).stdout).toMatch(/^ELOCKBACKEND .*'koffi'.*Install koffi.*"lockfile".* false\n$/);
  expect((await run(bundle, "lockfile")).stdout).toBe("3 lockfile\n");
});
