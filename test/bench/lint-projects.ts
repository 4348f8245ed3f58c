// The projects that the lint benchmark runs on, each in a temporary folder.
import { execFileSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { fetchPackage, PACKAGES } from "../corpus/packages.js";
import { REPOSITORY, temporaryProject } from "../harness/lint.js";

const TSCONFIG = {
  compilerOptions: {
    target: "es2022",
    module: "nodenext",
    strict: true,
    skipLibCheck: true,
    allowJs: true,
    types: ["node"],
  },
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

/** The compiled server of Signal K, which keeps its settings in files and has over a hundred findings. */
export function signalK() {
  const root = temporaryProject({ "package.json": JSON.stringify({ workspaces: ["packages/*"] }) });
  const from = fetchPackage(PACKAGES.find(({ spec }) => spec.startsWith("signalk-server@"))!);
  cpSync(join(from, "dist"), join(root, "packages/signalk-0/src"), { recursive: true });
  cpSync(join(from, "package.json"), join(root, "packages/signalk-0/package.json"));
  return root;
}

/** One workspace with `copies` copies of Ghost's server and front end: 157,000 lines of CommonJS each. */
export function ghost(copies: number) {
  const root = temporaryProject({ "package.json": JSON.stringify({ workspaces: ["packages/*"] }) });
  const from = fetchPackage({ spec: "ghost@6.65.0", folder: "core" });
  const manifest = JSON.parse(readFileSync(join(from, "package.json"), "utf8")) as object;
  if (process.env.DEPENDENCIES) symlinkSync(installDependencies(from), join(root, "node_modules"));
  const tsconfig = { compilerOptions: { ...TSCONFIG.compilerOptions, types: [] } };
  for (let copy = 0; copy < copies; copy++) {
    const to = join(root, "packages", `ghost-${copy}`);
    cpSync(join(from, "core"), join(to, "core"), { recursive: true, filter: (path) => !path.endsWith("built") });
    // Bundles for the browser.
    rmSync(join(to, "core/frontend/public"), { recursive: true });
    cpSync(join(from, "index.js"), join(to, "index.js"));
    writeFileSync(join(to, "package.json"), JSON.stringify({ ...manifest, name: `ghost-${copy}` }));
    writeFileSync(join(to, "tsconfig.json"), JSON.stringify(tsconfig));
  }
  return root;
}

/** Installs what a fetched package takes from the registry, beside it, unless that is done. */
function installDependencies(from: string) {
  const folder = `${from}-dependencies`;
  if (!existsSync(join(folder, "package-lock.json"))) {
    const manifest = JSON.parse(readFileSync(join(from, "package.json"), "utf8")) as { dependencies: object };
    const listed = Object.entries<string>({ ...manifest.dependencies });
    const dependencies = Object.fromEntries(listed.filter(([, range]) => !range.startsWith("file:")));
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "package.json"), JSON.stringify({ dependencies }));
    const flags = ["--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund", "--loglevel=error"];
    execFileSync("npm", ["install", ...flags], { cwd: folder });
  }
  return join(folder, "node_modules");
}

/** The source files of the first copy, from the small to the large. */
export function filesBySize(root: string) {
  return readdirSync(join(root, "packages"), { recursive: true, encoding: "utf8" })
    .filter((file) => /^[^/]*-0\/.*(?<!\.d)\.[jt]s$/.test(file))
    .map((file) => ({ file: join("packages", file), size: statSync(join(root, "packages", file)).size }))
    .sort((a, b) => a.size - b.size || a.file.localeCompare(b.file))
    .map(({ file }) => file);
}

/** `count` files that share one helper, each with a blocking call and a lost update that `--fix` repairs. */
export function fixableProject(count: number) {
  const route = (index: number) => `import fs from "node:fs";
import { format } from "./format.js";
export async function show(request: { id: string }) {
  const text = fs.readFileSync("page${index}.html", "utf8");
  return format(text);
}
export async function count() {
  const total = Number(await fs.promises.readFile("count${index}.txt", "utf8"));
  await fs.promises.writeFile("count${index}.txt", String(total + 1));
}
`;
  return temporaryProject({
    "package.json": JSON.stringify({ type: "module", dependencies: { "eslint-plugin-interlock": "*" } }),
    "format.ts": "export const format = (text: string) => text.trim();\n",
    ...Object.fromEntries(Array.from({ length: count }, (_, index) => [`route${index}.ts`, route(index)])),
  });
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
