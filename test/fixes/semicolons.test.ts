// Whether a file has semicolons must not change what its repair means.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { format } from "prettier";
import { afterAll, expect, test } from "vitest";
import { removeTemporaryProjects } from "../harness/lint.js";
import { fix, fixByCommand, installedProject } from "./checks.js";

afterAll(removeTemporaryProjects);

const READ = 'const text = await fs.promises.readFile("n.txt", "utf8")';
const WRITE = 'await fs.promises.writeFile("n.txt", text + "1")';
const exported = (body: string) => `const fs = require("fs"); exports.run = async (list) => { ${body} };`;

/** Each has a line that would continue the one above wherever it has `NEXT`. */
const PROGRAMS = {
  "a lock": exported(`${READ}; ${WRITE}; NEXT`),
  "a lock that ends with a comment": exported(`${READ}; ${WRITE}; // Saved.\nNEXT`),
  "a lock that ends with a block": exported(`${READ}; if (list) { ${WRITE}; } NEXT`),
  "a lock that starts with such a line": exported(`let text; [text] = [${READ.slice(13)}]; ${WRITE}; NEXT`),
  "a lock that is left early": exported(`${READ}; if (!text) return; ${WRITE}; NEXT await list.shift();`),
  updateFile: exported(`${READ}.catch(() => ""); ${WRITE}; NEXT`),
  "a rename that goes": exported('const tmp = "n.tmp"; fs.writeFileSync(tmp, "1"); fs.renameSync(tmp, "n.txt"); NEXT'),
  "a loop that becomes a sleep": exported("const end = Date.now() + 50; while (Date.now() < end) {} NEXT"),
  "a `forEach` that becomes a loop": exported('["a", "b"].forEach((name) => { fs.unlinkSync(name); }); NEXT'),
  "an exclusive create": exported(
    'if (!(await fs.promises.access("n.txt").then(() => true, () => false))) await fs.promises.writeFile("n.txt", ""); NEXT',
  ),
  "an import after the last one": exported(`${READ}; ${WRITE};`).replace(";", "; NEXT"),
  "an import that goes": `const ready = Boolean; const { readFileSync } = require("fs"); NEXT
    exports.run = async () => readFileSync("n.txt", "utf8");`,
  "an async copy": `const fs = require("fs"); const load = () => fs.readFileSync("n.txt", "utf8"); NEXT
    exports.first = load(); exports.run = async () => load();`,
};
const NEXT = ["[1].forEach(String);", "(() => {})();", "`a`.trim();"];

const printed = (text: string, semi: boolean) => format(text, { parser: "babel", semi });

async function repaired(text: string, repair: (root: string) => unknown) {
  const root = installedProject({ "package.json": '{ "main": "main.cjs" }', "main.cjs": text });
  await repair(root);
  return printed(readFileSync(join(root, "main.cjs"), "utf8"), true);
}

test.for(Object.entries(PROGRAMS))("%s means the same without them", async ([, program]) => {
  for (const next of NEXT) {
    const [usual, bare] = await Promise.all([true, false].map((semi) => printed(program.replace("NEXT", next), semi)));
    const byCommand = (root: string) => fixByCommand(root, "--unsafe");
    const expected = await repaired(usual!, byCommand);
    expect(expected).not.toBe(usual);
    expect(await repaired(bare!, byCommand)).toBe(expected);
    // After a block the line needs none, until the block is rewritten.
    const barer = bare!.replace(/(\{\}|^ +\})(\n *);/gm, "$1$2");
    if (barer !== bare) expect(await repaired(barer, byCommand)).toBe(expected);
    if (next === NEXT[0]) expect(await repaired(bare!, fix)).toBe(await repaired(usual!, fix));
  }
});
