// The few lines of code from which the tests of hosts build their projects.
export const SLOW = `import fs from "node:fs";\nexport function load() {\n  return fs.readFileSync("data.json", "utf8");\n}\n`;
export const QUICK = `export function load() {\n  return "{}";\n}\n`;

/** A module whose third line calls `load` in async code. */
export function callerOf(specifier: string) {
  return `import { load } from "${specifier}";\nexport async function handle() {\n  return load();\n}\n`;
}

/** A module whose fourth line loses updates. */
export const RACY = `import { readFile, writeFile } from "node:fs/promises";
export async function count() {
  const total = Number(await readFile("count.txt", "utf8"));
  await writeFile("count.txt", String(total + 1));
}
`;

/** One line of 300 calls, each kept in a variable that `name` names. */
export function namesLike(name: (index: number) => string) {
  return Array.from({ length: 300 }, (_, index) => `{const ${name(index)}=Date.now()}`).join("");
}

/** Makes a file count as minified. */
export const MANGLED = namesLike((index) => `e${(index % 36).toString(36)}`);

/** Enough files that no shortcut for small projects applies. */
export function padding(count: number) {
  return Object.fromEntries(Array.from({ length: count }, (_, i) => [`padding/p${i}.js`, `export const p = ${i};\n`]));
}
