// The projects that the lint benchmark runs on, each in a temporary folder.
import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fetchPackage, PACKAGES } from "../corpus/packages.js";
import { REPOSITORY, temporaryProject } from "../harness/lint.js";

const TSCONFIG = {
  compilerOptions: { target: "es2022", module: "nodenext", strict: true, skipLibCheck: true, types: ["node"] },
  include: ["src"],
};

/** One workspace with `copies` copies of the source of both versions of hardhat. */
export function hardhat(copies: number) {
  const root = temporaryProject({ "package.json": JSON.stringify({ workspaces: ["packages/*"] }) });
  mkdirSync(join(root, "node_modules/@types"), { recursive: true });
  symlinkSync(join(REPOSITORY, "node_modules/@types/node"), join(root, "node_modules/@types/node"));
  for (const corpusPackage of PACKAGES.filter(({ spec }) => spec.startsWith("hardhat@"))) {
    const from = fetchPackage(corpusPackage);
    const manifest = JSON.parse(readFileSync(join(from, "package.json"), "utf8")) as object;
    for (let copy = 0; copy < copies; copy++) {
      const name = `${corpusPackage.spec.replace("@", "-")}-${copy}`;
      const to = join(root, "packages", name);
      cpSync(join(from, "src"), join(to, "src"), { recursive: true });
      writeFileSync(join(to, "package.json"), JSON.stringify({ ...manifest, name }));
      writeFileSync(join(to, "tsconfig.json"), JSON.stringify(TSCONFIG));
    }
  }
  return root;
}

/** `count` source files, evenly spaced from the small to the large. */
export function filesBySize(root: string, count: number) {
  const files = readdirSync(join(root, "packages"), { recursive: true, encoding: "utf8" })
    .filter((file) => /(?<!\.d)\.ts$/.test(file))
    .map((file) => ({ file: join("packages", file), size: statSync(join(root, "packages", file)).size }))
    .sort((a, b) => a.size - b.size || a.file.localeCompare(b.file));
  return Array.from({ length: count }, (_, index) => files[Math.floor(((index + 0.5) * files.length) / count)]!.file);
}

function lines(count: number, line: (index: number) => string) {
  return Array.from({ length: count }, (_, index) => line(index)).join("\n");
}

const LEAF = `fs.writeFileSync(path, fs.readFileSync(path, "utf8") + "!");`;
const ENTRY = `export async function handle() { f0("state.json"); }`;

/** Call graphs that punish recursion and the listing of paths. Each ends in calls that both main rules follow. */
export const SHAPES: Record<string, () => string> = {
  "a 10,000-deep call chain": () =>
    `${lines(10_000, (i) => `function f${i}(path: string) { f${i + 1}(path); }`)}
    function f10000(path: string) { ${LEAF} }\n${ENTRY}`,
  "a 1,000-function cycle": () =>
    `${lines(999, (i) => `function f${i}(path: string) { f${i + 1}(path); }`)}
    function f999(path: string) { ${LEAF} f0(path); }\n${ENTRY}`,
  "a helper with 10,000 callers": () =>
    `function helper(path: string) { ${LEAF} }
    ${lines(10_000, (i) => `export async function f${i}() { helper("state${i}.json"); }`)}`,
  "30 nested diamonds": () =>
    `${lines(
      30,
      (i) => `function f${i}(path: string) { left${i}(path); right${i}(path); }
      function left${i}(path: string) { f${i + 1}(path + "l"); }
      function right${i}(path: string) { f${i + 1}(path + "r"); }`,
    )}
    function f30(path: string) { ${LEAF} }\n${ENTRY}`,
};

export function shapedProject(code: string) {
  return temporaryProject({ "package.json": "{}", "main.ts": `import fs from "node:fs";\n${code}\n` });
}
