import { afterAll, describe, expect, test } from "vitest";
import { removeTemporaryProjects } from "../harness/lint.js";
import { decide, exported, type Row, update } from "./decide.js";

afterAll(removeTemporaryProjects);

function helperWithCallers(count: number) {
  const caller = (_: unknown, index: number) => `export async function f${index}(arg) { return size(arg); }`;
  return `const size = (path) => fs.statSync(path).size; ${Array.from({ length: count }, caller).join("\n")}`;
}

const store = (path: string) => `import fsp from "node:fs/promises"; ${path}
  export const load = () => fsp.readFile(FILE, "utf8"); export const save = (text) => fsp.writeFile(FILE, text);`;
const viaStore = `import { load, save } from "./store.mjs"; ${exported("await save((await load()) + arg);")}`;
const syncUpdate = 'fs.writeFileSync("n.txt", fs.readFileSync("n.txt", "utf8") + "1");';
const syncReplace = 'fs.writeFileSync("n.tmp", arg); fs.renameSync("n.tmp", "n.txt");';

describe("no-unlocked-write", () => {
  test.each<Row>([
    ["a plain update", "fix", exported(update())],
    ...(
      [
        [
          "a name whose missing file alone is forgiven",
          "fix",
          "arg",
          'if (error.code === "ENOENT") return ""; throw error;',
        ],
        ["a name whose every failure is forgiven", "suggestion", "arg", 'return "";'],
        ["a store's own file, whose every failure is forgiven", "fix", "this.file", 'return "";'],
      ] as const
    ).map(([title, expected, file, handler]): Row => [
      title,
      expected,
      `export class Store {
          constructor(file) { this.file = file; }
          async load(arg) { try { return await fsp.readFile(${file} + ".txt", "utf8"); } catch (error) { ${handler} } }
          async add(arg) { const text = await this.load(arg); if (!text) return; await fsp.writeFile(${file} + ".txt", text + 1); } }`,
    ]),
    ...(
      [
        ["another folder of the home folder", "fix", '".other", arg'],
        ["a folder of the home folder that may be the file's", "suggestion", "arg"],
      ] as const
    ).map(([title, expected, listed]): Row => [
      `an update beside a listing of ${title}`,
      expected,
      `import os from "node:os"; import path from "node:path";
          export const list = (arg) => fsp.readdir(path.join(os.homedir(), ${listed}));
          ${exported(update("", 'path.join(process.env.HOME, ".tool", "n.txt")'))}`,
    ]),
    ...Object.entries({
      "keeps a tail that cannot fail": "const result = tail.then(task); tail = result.catch(() => {}); return result;",
      "runs its task either way": "const result = tail.then(task, task); tail = result; return result;",
      "releases in a `finally`": `const before = tail; let release; tail = new Promise((done) => (release = done));
        await before; try { return await task(); } finally { release(); }`,
    }).map(([title, body]): Row => [
      `a writer beside a queue that ${title}`,
      "fix",
      `let tail = Promise.resolve(); async function enqueue(task) { ${body} }
          export const locked = () => enqueue(async () => { ${update()} }); ${exported(update())}`,
    ]),
    ["an update of the checkout's manifest", "suggestion", exported(update("", '"package.json"'))],
    [
      "a span that waits on a timer",
      "suggestion",
      exported(update("await new Promise((done) => setTimeout(done, 5))")),
    ],
    [
      "a store that stands for its file",
      "nothing",
      `import { JSONFilePreset } from "lowdb/node"; const db = await JSONFilePreset("db.json", []);
        ${exported("await db.read(); db.data.push(arg); await db.write();")}`,
    ],
    [
      "an object that stands for its file",
      "nothing",
      exported('const file = Bun.file("n.txt"); await file.write((await file.text()) + arg);'),
    ],
    ["a span that only sets a timer", "fix", exported(update("setTimeout(() => console.log(arg), 5)"))],
    ["a span that sets a timer for code that is not known", "suggestion", exported(update("setTimeout(arg, 5)"))],
    ["a span with a call that is not resolved", "suggestion", exported(update("arg.check()"))],
    [
      "a path that start-up sets while a helper waits",
      "nothing",
      `let file; const ready = (async () => { file = (await fsp.realpath(".")) + "/n.txt"; })();
        async function load() { await ready; return fsp.readFile(file); }
        ${exported("const text = await load(); await fsp.rename(await draft(text), file);")}`,
    ],
    ["a span that waits on the network", "suggestion", exported(update("await fetch(arg)"))],
    ["a span that waits for a request's body", "suggestion", exported(update("await arg.json()"))],
    [
      "a span that collects a request's body",
      "suggestion",
      exported(update('await new Promise((done) => arg.on("data", done))')),
    ],
    [
      "a returned write that a catch would now see",
      "suggestion",
      exported(`try { ${update().replace("await fsp.rename", "return fsp.rename")} } catch {}`),
    ],
    [
      "middleware that waits for the rest of the request",
      "suggestion",
      `import Koa from "koa"; new Koa().use(async (context, next) => { ${update("await next()")} });`,
    ],
    ["a span that awaits a package", "suggestion", `import db from "db"; ${exported(update("await db.query()"))}`],
    ["a folder that is listed", "suggestion", `${exported(update())} export const all = () => fsp.readdir("data");`],
    [
      "a folder that is listed by extension",
      "fix",
      `${exported(update())} export const all = async () => (await fsp.readdir("data")).filter((n) => n.endsWith(".txt"));`,
    ],
    ...Object.entries({
      "a listing that only strips extensions": "map((n) => path.basename(n, path.extname(n)))",
      "a listing that only leaves temporary files out": 'filter((n) => !n.endsWith(".tmp"))',
    }).map(([title, step]): Row => [
      title,
      "suggestion",
      `import path from "node:path"; ${exported(update())} export const all = async () => (await fsp.readdir("data")).${step};`,
    ]),
    [
      "a folder for each name, in a folder that is listed",
      "suggestion",
      `${exported(update("", "`data/${arg}/n.txt`"))} export const all = () => fsp.readdir("data");`,
    ],
    [
      "an append in another module",
      "nothing",
      exported(update()),
      { "log.mjs": 'import fsp from "node:fs/promises"; export const log = (s) => fsp.appendFile("data/n.txt", s);' },
    ],
    [
      "an overlapping write of a file that is watched",
      "suggestion",
      `${exported('await fsp.writeFile("n.txt", arg);')} fs.watch("n.txt", console.log);`,
    ],
    [
      "an update with that of a file of the same kind inside it",
      "nothing",
      `import { bump } from "./bump.mjs"; export async function run(from, to) { ${update("await bump(to)", "`data/${from}.txt`")} }`,
      {
        "bump.mjs": `import fsp from "node:fs/promises"; export async function bump(id) { ${update("", "`data/${id}.txt`")} }`,
      },
    ],
    [
      "an update whose callbacks run it again",
      "suggestion",
      `async function change(file, edit) { ${update("await edit()", "file")} }
        export const ab = () => change("a.txt", () => change("b.txt", () => {}));
        export const ba = () => change("b.txt", () => change("a.txt", () => {}));`,
    ],
    [
      "an event whose listener writes the file",
      "nothing",
      `import { bus } from "./bus.mjs"; ${exported(update('bus.emit("changed")'))}`,
      {
        "bus.mjs": `import fsp from "node:fs/promises"; import { EventEmitter } from "node:events";
          export const bus = new EventEmitter(); bus.on("changed", async () => { ${update()} });`,
      },
    ],
    [
      "updates that read each other's files through loaders that store a default",
      "suggestion",
      ["ab", "ba"]
        .map(
          ([own, other]) => `async function load_${own}() {
            try { return await fsp.readFile("${own}.txt", "utf8"); }
            catch { await fsp.rename(await draft(""), "${own}.txt"); return ""; }
          }
          export async function grow_${own}() {
            const text = await load_${own}(); const more = await load_${other}();
            await fsp.rename(await draft(text + more.length), "${own}.txt");
          }`,
        )
        .join("\n"),
    ],
    ["a folder that is removed", "suggestion", `${exported(update())} export const drop = () => fsp.rmdir("data");`],
    ["a yield in the span", "nothing", `export async function* run() { ${update("yield text")} }`],
    ["a write that nobody awaits", "nothing", exported(update().replace("await fsp.rename", "fsp.rename"))],
    ["an exported path", "fix", viaStore, { "store.mjs": store('export const FILE = "n.txt";') }],
    ["a path that would have to be repeated", "suggestion", viaStore, { "store.mjs": store('const FILE = "n.txt";') }],
    [
      "a path that cannot be named",
      "nothing",
      viaStore,
      { "store.mjs": store('const FILE = process.env.F || "n.txt";') },
    ],
    [
      "a private path beside its module",
      "suggestion",
      viaStore,
      { "store.mjs": store('const FILE = new URL("n.txt", import.meta.url);') },
    ],
    [
      "a path that the span itself sets",
      "nothing",
      `export class Store { open() { this.file ??= "n.txt"; } async load() { this.open(); return fsp.readFile(this.file); }
        async add() { const text = await this.load(); await fsp.rename(await draft(text), this.file); } }`,
    ],
    [
      "a store that can do without a file",
      "suggestion",
      `export class Store { constructor(name) { this.file = name && name + ".txt"; }
        async load() { return this.file ? fsp.readFile(this.file) : ""; }
        async save(text) { if (this.file) await fsp.rename(await draft(text), this.file); }
        async add() { await this.save((await this.load()) + 1); } }`,
    ],
    [
      "a file that has another library's lock",
      "nothing",
      `import lockfile from "proper-lockfile"; ${exported(update())}
        export async function locked() { const release = await lockfile.lock("data/n.txt"); try { ${update()} } finally { await release(); } }`,
    ],
    [
      "a writer elsewhere that no fix can reach",
      "nothing",
      exported(update()),
      {
        "other.mjs": 'import fsp from "node:fs/promises"; export const put = (from) => fsp.rename(from, "data/n.txt");',
      },
    ],
    ["synchronous and async writers", "nothing", `${exported(syncUpdate)} export function now() { ${syncUpdate} }`],
    ["a synchronous script", "fix", syncUpdate],
    ["a synchronous handler", "suggestion", `setInterval(() => { ${syncUpdate} }, 1);`],
    ["a create race", "suggestion", 'if (!fs.existsSync("n.txt")) fs.writeFileSync("n.txt", `${process.pid}`);'],
    ["an overlapping write", "fix", exported('await fsp.writeFile("n.txt", arg);')],
    ["a write with unknown options", "suggestion", exported('await fsp.writeFile("n.txt", "", arg);')],
    ["a stream", "nothing", exported('arg.pipe(fs.createWriteStream("n.txt"));')],
    [
      "updates that would lock two files in opposite orders",
      "suggestion",
      `export async function a(deep) { ${update("if (deep) await b()", '"a.txt"')} }
        export async function b(deep) { ${update("if (deep) await a()", '"b.txt"')} }`,
    ],
  ])("%s gets: %s", async (_, expected, code, others) => {
    expect(await decide("no-unlocked-write", code, others)).toBe(expected);
  });
});

describe("no-blocking-in-async", () => {
  test.each<Row>([
    ["a plain read", "fix", exported("return fs.readFileSync(arg);")],
    ...Object.entries({
      "a subprocess that has no listener yet": `import { spawn } from "node:child_process";
        ${exported('const child = spawn(arg); fs.readFileSync(arg); return new Promise((done) => child.on("close", done));')}`,
      "lines that nothing iterates yet": `import { createInterface } from "node:readline";
        ${exported("const lines = createInterface(arg); fs.readFileSync(arg); for await (const line of lines) void line;")}`,
      "a promise that has no handler yet": exported("const reply = fetch(arg); fs.readFileSync(arg); await reply;"),
      "a name chosen from a listing": exported('fs.writeFileSync(`notes/${fs.readdirSync("notes").length}`, arg);'),
      "set-up that a constructor does not await": `export class Settings {
        constructor() { this.load(); } async load() { this.text = fs.readFileSync("a.txt"); } }`,
      "an append to a file that is drained": `${exported('fs.appendFileSync("q.txt", arg);')}
        export function drain() { const text = fs.readFileSync("q.txt"); fs.unlinkSync("q.txt"); return text; }`,
    }).map(([title, code]): Row => [title, "suggestion", code]),
    [
      "a check and its use through another module's methods",
      "nothing",
      `import { users } from "./users.mjs"; ${exported("if (users.find(arg)) return; fs.readFileSync(arg); users.insert(arg);")}`,
      {
        "users.mjs": `export const users = new (class {
          #all = new Map(); find(name) { return this.#all.get(name); } insert(name) { this.#all.set(name, {}); } })();`,
      },
    ],
    [
      "a promise that has its handler",
      "suggestion",
      exported("const reply = fetch(arg).catch(String); fs.readFileSync(arg); await reply;"),
    ],
    [
      "a read after a folder is made",
      "fix",
      `export async function run(arg) { try { fs.mkdirSync("up"); } catch {} await fsp.stat("."); return fs.readFileSync(arg); }`,
    ],
    ["a copy", "suggestion", exported("fs.copyFileSync(arg.from, arg.to);")],
    [
      "an append beside an update",
      "nothing",
      `${exported('fs.appendFileSync("n.txt", arg);')} export function now() { ${syncUpdate} }`,
    ],
    ["an update, with its lock", "fix", exported(syncUpdate)],
    [
      "an update beside a synchronous one",
      "nothing",
      `${exported(syncUpdate)} export function now() { ${syncUpdate} }`,
    ],
    [
      "a write beside another file's update",
      "nothing",
      exported('fs.writeFileSync("n.txt", arg);'),
      { "other.mjs": `import fs from "node:fs"; export function now() { ${syncUpdate} }` },
    ],
    [
      "a read that a synchronous write could tear",
      "suggestion",
      `${exported('return fs.readFileSync("n.txt");')} export const put = (text) => fs.writeFileSync("n.txt", text);`,
    ],
    ["a check and its use", "fix", exported("if (fs.existsSync(arg)) return fs.readFileSync(arg);")],
    [
      "a check and its use, of a file that is removed",
      "suggestion",
      `${exported("if (fs.existsSync(arg)) return fs.readFileSync(arg);")} export const drop = (name) => fs.unlinkSync(name);`,
    ],
    ["a counter around the call", "nothing", `let total = 0; ${exported("total += fs.statSync(arg).size;")}`],
    ["a flag around the call", "nothing", `let busy; ${exported("busy = true; fs.statSync(arg); busy = false;")}`],
    ["a transaction", "nothing", exported('arg.exec("BEGIN"); fs.statSync("x"); arg.exec("COMMIT");')],
    ["a fixed temporary name", "fix", exported(syncReplace)],
    [
      "a fixed temporary name beside an update",
      "nothing",
      `${exported(syncReplace)} export function now() { ${syncUpdate} }`,
    ],
    [
      "a call between a write and its rename",
      "nothing",
      exported(syncReplace.replace(";", '; fs.chmodSync("n.tmp", 0o600);')),
    ],
    [
      "a call inside an update that cannot be locked",
      "nothing",
      `import { load, save } from "./store.mjs"; ${exported("const text = load(); save(text + fs.readFileSync(arg));")}`,
      {
        "store.mjs": store('const FILE = process.env.F || "n.txt";')
          .replace("/promises", "")
          .replace(/File\(/g, "FileSync("),
      },
    ],
    [
      "a call between a read and a removal",
      "suggestion",
      exported('const text = fs.readFileSync("q"); fs.statSync(arg); fs.unlinkSync("q"); return text;'),
    ],
    [
      "a file that a subprocess uses",
      "suggestion",
      `import { execSync } from "node:child_process"; ${exported('fs.writeFileSync("in.c", arg); execSync("cc in.c"); return fs.readFileSync("a.out");')}`,
    ],
    [
      "a queue that is emptied after its write",
      "nothing",
      `const lines = []; ${exported('fs.appendFileSync("log", lines.join("")); lines.length = 0;')}`,
    ],
    [
      "a flag that is cleared after a save",
      "suggestion",
      `export let dirty; ${exported('fs.writeFileSync("n.txt", arg); dirty = false;')}`,
    ],
    [
      "a counter behind methods",
      "nothing",
      "export class Ids { n = 0; next() { return this.n; } bump() { this.n++; } async take() { const id = this.next(); fs.mkdirSync(`d${id}`); this.bump(); } }",
    ],
    [
      "a result that is stored beside its path",
      "suggestion",
      "export class Page { async open() { this.text = fs.readFileSync(this.path); } }",
    ],
    [
      "a call between two synchronous queries",
      "suggestion",
      exported('if (arg.prepare("a").get()) return; fs.statSync("x"); arg.prepare("b").run();'),
    ],
    [
      "appends in the order of a list",
      "suggestion",
      exported('await Promise.all(arg.map(async (line) => fs.appendFileSync("log", line)));'),
    ],
    ["a descriptor", "nothing", exported('return fs.readFileSync(0, "utf8");')],
    [
      "a descriptor from a caller",
      "nothing",
      `${exported("return fs.readFileSync(arg);")} setInterval(() => run(fs.openSync("x")));`,
    ],
    ["throwIfNoEntry", "nothing", exported("return fs.statSync(arg, { throwIfNoEntry: false });")],
    [
      "a look and an act in one call",
      "suggestion",
      `import extra from "fs-extra"; ${exported("extra.ensureFileSync(arg);")}`,
    ],
    [
      "rounds that may be undefined",
      "suggestion",
      `import bcrypt from "bcryptjs"; ${exported('return bcrypt.hashSync("a", arg);')}`,
    ],
    ["realpath", "suggestion", exported("return fs.realpathSync(arg);")],
    ["a default value", "nothing", 'export async function run(text = fs.readFileSync("x")) { return text; }'],
    ["a callback of filter", "nothing", exported("return arg.filter((name) => fs.statSync(name).isFile());")],
    [
      "what an exit listener also runs",
      "nothing",
      `${exported("fs.unlinkSync(arg);")} process.on("exit", () => run("x")); setInterval(run);`,
    ],
    ["a caller that does not wait", "nothing", `${exported("fs.unlinkSync(arg);")} run("x"); process.exit();`],
    ["a reused buffer", "suggestion", `const bytes = Buffer.alloc(8); ${exported("fs.appendFileSync(arg, bytes);")}`],
    ["a subprocess", "suggestion", `import { execSync } from "node:child_process"; ${exported("execSync(arg);")}`],
    [
      "a subprocess with input",
      "nothing",
      `import { execSync } from "node:child_process"; ${exported('execSync("cat", { input: arg });')}`,
    ],
    ["a wait that another thread can end", "nothing", exported("Atomics.wait(arg, 0, 0, 5);")],
    ["a local helper", "fix", `const size = (path) => fs.statSync(path).size; ${exported("return size(arg);")}`],
    ["a helper with 999 callers", "suggestion", helperWithCallers(999)],
    ["a helper with more callers than a plan awaits", "nothing", helperWithCallers(1001)],
    [
      "an exported helper",
      "nothing",
      `export const size = (path) => fs.statSync(path).size; ${exported("return size(arg);")}`,
    ],
  ])("%s gets: %s", async (_, expected, code, others) => {
    expect(await decide("no-blocking-in-async", code, others)).toBe(expected);
  });
});
