import { createRequire } from "node:module";
import { route, type Trap } from "./trap.js";

const PACKAGE = {
  "package.json": '{ "main": "app.mjs", "dependencies": { "write-file-atomic": "^7.0.0" } }',
  "node_modules/write-file-atomic/index.js": `module.exports = require(${JSON.stringify(createRequire(import.meta.url).resolve("write-file-atomic"))});`,
};

/** A handler that saves with write-file-atomic, in a program whose double read rules out that package's async form. */
const saving = (body: string, more = ""): Pick<Trap, "program" | "files"> => ({
  program: `import atomic from "write-file-atomic"; ${more} ${route(`${body} res.end();`)}
    export const twice = () => [fs.readFileSync("page", "utf8"), fs.readFileSync("page", "utf8")];`,
  files: PACKAGE,
});

/** Has `look` run in every turn of one request, and gives all that it saw. */
const throughout = (look: string, request: string) => `const seen = new Set(); let isDone = false;
  process.on("unhandledRejection", (error) => { console.log(error.code); process.exit(); });
  send("get", "new", ${request}).then(() => (isDone = true));
  do { seen.add(${look}); await new Promise(setImmediate); } while (!isDone); return [...seen];`;

/** Data that only the package takes as it is. The file stays the same whichever atomic write is made, or none. */
const odd = (body: string): Trap => ({ ...saving(body), driver: 'await send("get", 7); return app.twice();' });

/** A write into the folder that the request names, and another module's `use` of that folder. */
const inUserFolder = (use: string): Trap => ({
  program: `import path from "node:path"; export { use } from "./folders.mjs";
    ${route('fs.writeFileSync(path.join(req.user.box, "a.json"), `${req.query}`); res.end();')}`,
  files: {
    "folders.mjs": `import fs from "node:fs"; import path from "node:path"; export function use(user) { ${use} }`,
    "box/a.json": "",
  },
  driver: throughout('String(app.use({ box: "box" }))', '{ user: { box: "box" } }'),
});

/** A write two folders down, and a function `use` that looks into them from above. */
const seenFromAbove = (use: string, write = "fs.writeFileSync"): Trap => ({
  program: `import path from "node:path"; ${use}
    ${route(write + '("data/notes/a.json", `${req.query}`); res.end();')}`,
  files: { "data/notes/a.json": "" },
  driver: throughout('String(app.use("notes"))', "{}"),
});

export const ATOMIC_TRAPS: Record<string, Trap> = {
  "a walk from a folder above": seenFromAbove(`export const use = () => walk("data");
    function walk(folder) {
      return fs.readdirSync(folder, { withFileTypes: true })
        .flatMap((entry) => (entry.isFile() ? entry.name : walk(path.join(folder, entry.name))));
    }`),
  "a listing of a folder that a caller picks": seenFromAbove(
    'export const use = (name) => fs.readdirSync(path.join("data", name));',
  ),
  "the same listing, of a write that overlaps itself": seenFromAbove(
    'export const use = (name) => fs.readdirSync(path.join("data", name));',
    "await fs.promises.writeFile",
  ),
  "a copy of a folder above": seenFromAbove(
    'export function use() { fs.cpSync("data", "copy", { recursive: true }); return fs.readdirSync("copy/notes").length; }',
  ),
  "a listing that skips the file's own ending": inUserFolder(
    'const rest = []; for (const name of fs.readdirSync(user.box)) { if (name.endsWith(".json")) continue; rest.push(name); } return rest.length;',
  ),
  "a listing that is counted as well as picked from": inUserFolder(
    'const names = fs.readdirSync(user.box); return [names.length, names.filter((name) => name.endsWith(".json"))];',
  ),
  "data in parentheses": {
    program: `import fse from "fs-extra";
      ${route('await fse.writeJson("a.json", /** @type {object} */ ({ a: 1 }), { spaces: "\\t" }); res.end();')}
      export const read = () => fs.readFileSync("a.json", "utf8");`,
    files: {
      "node_modules/fs-extra/index.js": `module.exports = require(${JSON.stringify(createRequire(import.meta.url).resolve("fs-extra"))});`,
    },
    driver: 'await send("get"); return app.read();',
  },
  "a value with no JSON form": odd('atomic.sync("page", JSON.stringify(req.query.none));'),
  "an object that gives no JSON": odd('atomic.sync("page", JSON.stringify({ toJSON() {} }));'),
  "a text that is not always set": odd('let text; if (!req.query) text = `${req.query}!`; atomic.sync("page", text);'),
  "a listing of the folder that a request names": inUserFolder("return fs.readdirSync(user.box);"),
  "a listing that only labels by the ending": inUserFolder(
    "return fs.readdirSync(user.box).map((name) => path.parse(name).ext);",
  ),
  "a listing that picks by the first letter": inUserFolder(
    'return fs.readdirSync(user.box).filter((name) => path.parse(name).name !== "b");',
  ),
  "a listing that leaves out one ending": inUserFolder(
    'return fs.readdirSync(user.box).filter((name) => path.parse(name).ext !== ".bak");',
  ),
  "a loop that skips one ending": inUserFolder(
    'const names = []; for (const name of fs.readdirSync(user.box)) { if (path.extname(name) === ".bak") continue; names.push(name); } return names;',
  ),
  "a folder that a request names, emptied meanwhile": inUserFolder(
    "fs.rmSync(user.box, { recursive: true }); fs.mkdirSync(user.box);",
  ),
};
