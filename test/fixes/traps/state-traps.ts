import { CUT, ECHO, library, PAGE, route, SETTLE, type Trap, TWICE } from "./trap.js";

/** A counter whose value is read by `read`, in a way that hides the read. */
const counter = (setup: string, read: string): Trap => ({
  program: `let n = 0; ${setup}\n${route(`${read}; ${CUT} n = Number(v) + 1; res.end(v);`)}`,
  driver: TWICE,
});
/** A handler that gives out the one seat if `isTaken` says no, and then does `take`. */
const seat = (setup: string, isTaken: string, take: string, files?: Trap["files"]): Trap => ({
  program: `${setup}\n${route(`if (${isTaken}) return res.end("full"); ${CUT} ${take}; res.end("seated");`)}`,
  driver: `const first = send("get"); ${SETTLE} return Promise.all([first, send("get")]);`,
  files,
});
/** A counter that is stored after a `catch`, to which a cut that fails jumps past `then`. */
const failing = (loop: string, then: string): Trap => ({
  program: `let n = 0;\n${route(`const v = n; ${loop} try { if (req) { fs.statSync("none"); ${then} } } catch {} n = v + 1; res.end(v);`)}`,
  driver: TWICE,
});
/** A handler that sets a flag, which `body` clears in the same turn. */
const flagged = (body: string, more = ""): Trap => ({
  program: `let busy = false; ${more}\n${route(`if (busy) return res.end("busy"); busy = true; ${body}`)}`,
  driver: `const first = send("get"); ${SETTLE} return Promise.all([first, send("get")]);`,
});
/** A handler that names the user's folder on both sides of a cut, and another that does `move`. */
const usersFolder = (move: string, imports = ""): Trap => ({
  program: `import path from "node:path";
    ${route('const { size } = fs.statSync(path.join(req.user.box, "a")); res.end(path.basename(req.user.box) + size);')}`,
  files: {
    "move.mjs": `${imports} import express from "express"; express().post("/", (req, res) => { ${move} res.end(); });`,
    "shared.mjs": "export const title = 1;",
    "page.mjs": 'import { title } from "./shared.mjs"; document.title = title;',
    "one/a": "1",
    "two/a": "22",
  },
  driver: `await import("./move.mjs"); const user = { box: "one" };
    return Promise.all([send("get", "", { user }), send("post", { key: "box", to: "two" }, { user })]);`,
});
/** A handler that calls two hooks, which `install` gives it. */
const hooks = (program: string, install: string): Trap => ({
  program,
  driver: `let n = 0; const mine = { get: () => n, put: (v) => { n = v; } }; ${install};
    await Promise.all([app.go(mine), app.go(mine)]); return n;`,
});
const TABLE = `const table = { get() { return 0; }, put() {} };
export async function go() { const v = table.get(); ${CUT} table.put(v + 1); }\n`;

export const STATE_TRAPS: Record<string, Trap> = {
  "an answer that is sent before the write": {
    program:
      route('res.end(); fs.writeFileSync("page", "new");', "post") +
      route('res.end(await fs.promises.readFile("page", "utf8"));'),
    driver: 'await send("post"); return send("get");',
  },
  "a promise that is resolved before the write": {
    program: route(`await new Promise((done) => fs.stat("page", () => { done(); fs.writeFileSync("page", "new"); }));
      res.end(await fs.promises.readFile("page", "utf8"));`),
    driver: 'return send("get");',
  },
  "a user that middleware keeps in the module": {
    program: `let user; server.use((a, b, pass) => { user = a.query; pass(); });\n${route(`res.end(${PAGE} + user);`)}`,
    driver: ECHO,
  },
  "a check that middleware makes": {
    program: `let seats = 1; server.use((req, res, next) => { if (seats === 0) return res.end("full"); next(); });
      ${route(`${CUT} seats--; res.end("seated");`)}`,
    driver: ECHO,
  },
  "shared state that is attached to the request": {
    program: `const tally = { n: 0 }; server.use((req, res, next) => { req.tally = tally; next(); });
      ${route(`const v = req.tally.n; ${CUT} req.tally.n = v + 1; res.end(v);`)}`,
    driver: TWICE,
  },
  "an event whose argument is called a request": {
    program: `import { EventEmitter } from "node:events"; export const bus = new EventEmitter();
      bus.on("load", async (request) => { request.text = ${PAGE}; });`,
    driver: 'const job = {}; app.bus.emit("load", job); return job.text;',
  },
  "a file system that the caller may give": {
    program: 'export async function load(io = fs) { return io.readFileSync("page", "utf8"); }',
    driver: 'return app.load({ readFileSync: () => "mine" });',
  },
  "a library function that is only the default": hooks(
    `export async function go({ get = Number, put = Number }) { const v = get(); ${CUT} put(v + 1); }`,
    "",
  ),
  "hooks that are stored under a computed name": hooks(
    `${TABLE}export const hook = (name, fn) => { table[name] = fn; };`,
    'app.hook("get", mine.get); app.hook("put", mine.put)',
  ),
  "hooks that are mixed in": hooks(
    `${TABLE}export const hook = (more) => { Object.assign(table, more); };`,
    "app.hook(mine)",
  ),
  "methods that are called by a computed name": hooks(
    `const table = { get() { return 0; }, put() {}, async go(a, b) { const v = this[a](); ${CUT} this[b](v + 1); } };
    export const go = () => table.go("take", "give"); export const hook = (name, fn) => Reflect.set(table, name, fn);`,
    'app.hook("take", mine.get); app.hook("give", mine.put)',
  ),
  "a method of a class that the package exports": {
    program: `export class Pages { load() { return ${PAGE}; } async show() { return this.load(); } }`,
    driver: "return new app.Pages().load().length;",
  },
  "a method of an object that is handed out": {
    program: `const pages = { load() { return ${PAGE}; } }; export function extend(plugin) { plugin(pages); }
      export async function show() { return pages.load(); }`,
    driver: "let size; app.extend((pages) => { size = pages.load().length; }); return size;",
  },
  "a helper that gives back a promise": {
    program: `function checked(job) { ${CUT} return job; } export async function list(job) { return [checked(job)]; }`,
    driver: "return (await app.list(Promise.resolve(1)))[0] instanceof Promise;",
  },
  "a helper that tags a template": {
    program:
      'function file([name]) { return fs.readFileSync(name, "utf8"); }\nexport const go = async () => file`page`.trim();',
    driver: "return app.go();",
  },
  "a conversion to text": counter("const view = { toString() { return String(n); } };", "const v = `${view}`"),
  "an iterator": counter("const view = { *[Symbol.iterator]() { yield n; } };", "const [v] = view"),
  "a proxy": counter("const view = new Proxy({}, { get: () => n });", "const v = view.n"),
  "a defined getter": counter(
    'const view = {}; Object.defineProperty(view, "n", { get: () => n });',
    "const v = view.n",
  ),
  "a wait that an error skips": counter(
    "",
    'const v = n; try { JSON.parse("{"); await fs.promises.stat("page"); } catch {}',
  ),
  "a regular expression that keeps its place": {
    program: `const word = /\\w/g; ${route(`let n = 0; while (n < 9 && word.test("abc")) { ${CUT} n++; } res.end(n);`)}`,
    driver: ECHO,
  },
  "a buffer that is filled by another": {
    program: `const bytes = Buffer.alloc(1); ${route(`Buffer.from(req.query).copy(bytes); ${CUT} res.end(bytes.toString());`)}`,
    driver: ECHO,
  },
  "a URL that is changed through its query": {
    program: `const url = new URL("a:b"); ${route(`url.searchParams.set("u", req.query); ${CUT} res.end(url.href);`)}`,
    driver: ECHO,
  },
  "a timer that is cleared afterwards": {
    program: `export async function go(timer) { ${CUT} ${CUT} clearImmediate(timer); }`,
    driver: "let ran = false; await app.go(setImmediate(() => (ran = true))); return ran;",
  },
  "a listener that is assigned afterwards": {
    program: route(`${CUT} req.onabort = () => res.end("heard");`),
    driver: 'const answer = send("get"); send.last.onabort(); return answer;',
  },
  "a read that is started beside the write": {
    program: `async function save() { fs.writeFileSync("page", "new"); }
      ${route('res.end(await Promise.all([save(), fs.promises.readFile("page", "utf8")]));')}`,
    driver: 'return send("get");',
  },
  "a promise that is returned past a finally": {
    program: `let user; async function greet() { ${CUT} return user; }
      ${route("res.end(await run(req.query));")}
      async function run(name) { user = name; try { return greet(); } finally { user = undefined; } }`,
    driver: 'return send("get", "a");',
  },
  "a throw that would become a rejection": {
    program: `import http from "node:http"; process.on("unhandledRejection", () => {});
      export const web = http.createServer((req, res) => { res.end(fs.readFileSync("absent")); });`,
    driver: 'app.web.emit("request", {}, { end() {} }); return "went on";',
  },
  "a store whose promises never leave the turn": seat(
    'import memo from "memo";',
    "await memo.has()",
    "await memo.put()",
    library(
      "memo",
      "let isFull = false; export default { has: async () => isFull, put: async () => (isFull = true) };",
    ),
  ),
  "a member that a package changes": seat(
    'import line from "line";',
    "line.size > 0",
    "line.enter()",
    library("line", "export default { size: 0, enter() { this.size++; } };"),
  ),
  "a list in a JSON file that two modules load": seat(
    'import hall from "./lib/hall.cjs"; import guests from "./guests.cjs";',
    "guests.count() > 0",
    "hall.enter()",
    {
      "guests.json": "[]",
      "guests.cjs": 'const all = require("./guests.json"); module.exports = { count() { return all.length; } };',
      "lib/hall.cjs": 'const all = require("../guests.json"); module.exports = { enter() { all.push(1); } };',
    },
  ),
  "a static that a constructor counts up": seat(
    "class Guest { static made = 0; constructor() { this.constructor.made++; } }",
    "Guest.made > 0",
    "new Guest()",
  ),
  "a list that a closure has as a parameter": seat(
    "const all = []; const watch = (list) => ({ isFull: () => list.length > 0 }); const door = watch(all);",
    "door.isFull()",
    "all.push(1)",
  ),
  "an object that is bound to the handler": {
    program: `async function sit(chair, req, res) { if (chair.taken) return res.end("full"); ${CUT} chair.taken = true; res.end("seated"); }
      server.get("/", sit.bind(null, {}));`,
    driver: ECHO,
  },
  "a promise that has no handler until the list is whole": {
    program: `export const go = async () => (await Promise.allSettled([Promise.reject(new Error()), ${PAGE}])).length;`,
    driver: 'let lost = 0; process.on("unhandledRejection", () => lost++); await app.go(); return lost;',
  },
  "a promise that is awaited later": {
    program: route(`const body = req.json(); ${CUT} try { await body; } catch {} res.end();`),
    driver: `let lost = 0; process.on("unhandledRejection", () => lost++);
      Object.prototype.json = () => Promise.reject(new Error()); await send("get"); return lost;`,
  },
  "a write that a failing neighbour does not wait for": {
    program: `async function save() { fs.writeFileSync("page", "new"); } async function fail() { throw new Error(); }
      export async function go() { await Promise.all([save(), fail()]); }`,
    driver: 'await app.go().catch(() => {}); return fs.readFileSync("page", "utf8");',
  },
  "two calls that fill one list in turn": {
    program: `async function add(list, count) { for (let n = 0; n < count; n++) ${CUT} list.push(count); }
      export async function go() { const list = []; await Promise.all([add(list, 9), add(list, 0)]); return list; }`,
    driver: "return app.go();",
  },
  "a throw that a chained catch did not see": {
    program: `function open(name) { fs.accessSync(name); return fs.promises.readFile(name); }
      export async function go() { return await open("absent").catch(() => "caught"); }`,
    driver: "return app.go();",
  },
  "a helper that gives the promise of an import": {
    program: `function load() { ${CUT} return import("node:os"); } export async function go() { return [load()]; }`,
    driver: "return (await app.go())[0] instanceof Promise;",
  },
  "a callback that a package does not wait for": {
    program: `import { briefly } from "briefly"; export const go = () => briefly(async (name) => { ${CUT} return fs.statSync(name).size; });`,
    driver: "return app.go();",
    files: library(
      "briefly",
      `import fs from "node:fs";
      export function briefly(use) { fs.writeFileSync("brief", "a"); try { return use("brief"); } finally { fs.rmSync("brief"); } }`,
    ),
  },
  "a plugin that is loaded by a computed name": {
    program: `import { title } from "./plugins/title.mjs"; export const own = async () => title();
      export const any = async (name) => Object.values(await import(["./plugins", name + ".mjs"].join("/")))[0]().length;`,
    driver: 'return app.any("title");',
    files: { "plugins/title.mjs": `import fs from "node:fs"; export function title() { return ${PAGE}; }` },
  },
  "a top level that its sibling does not wait for": {
    program: 'import "./settings.mjs"; export { seen } from "./user.mjs";',
    driver: "return app.seen;",
    files: {
      "settings.mjs": `import fs from "node:fs"; export async function load() { process.env.PAGE = ${PAGE}; } await load();`,
      "user.mjs": "export const seen = process.env.PAGE;",
    },
  },
  "a function that is run from its text": {
    program: `async function job() { const fs = require("fs"); fs.writeFileSync("page", "new"); }
      export const start = job; export const source = \`(\${job})()\`;`,
    driver: "return eval(app.source);",
  },
  "a library that is patched under computed names": {
    program: `for (const name of ["readFileSync"]) fs[name] = () => "patched"; export const go = async () => ${PAGE};`,
    driver: "return app.go();",
  },
  "an import that only eval mentions": {
    program: `import { readFileSync } from "node:fs"; export const go = async () => readFileSync("page");
      export const old = () => eval("typeof readFileSync");`,
    driver: "return app.old();",
  },
  "a wait for the clock to tick": {
    program: "export async function id() { const now = Date.now(); while (Date.now() <= now); return Date.now(); }",
    driver: "return new Set(await Promise.all(Array.from({ length: 50 }, app.id))).size;",
  },
  "a list with a hole": {
    program: 'export async function go() { ["page", , "page"].forEach((name) => { fs.statSync(name); }); return 1; }',
    driver: "return app.go();",
  },
  "a failure that a catch takes past a return": failing("", 'return res.end("found");'),
  "a failure that a catch takes past a wait": failing("", 'await fs.promises.stat("page");'),
  "a failure that a catch takes into the next round": failing(
    "for (const round of [1, 2])",
    'return res.end("found");',
  ),
  "a failure that goes past a wait to a caller's catch": {
    program: `let n = 0; async function look() { fs.statSync("none"); await fs.promises.stat("page"); }
      ${route("const v = n; try { await look(); } catch { n = v + 1; } res.end(v);")}`,
    driver: `const first = send("get"); ${SETTLE} await Promise.all([first, send("get")]); return send("get");`,
  },
  "a failure that goes past a later wait to a finally": flagged(
    `${CUT} try { JSON.parse("?"); await fs.promises.stat("page"); } catch { return res.end("bad"); } finally { busy = false; }`,
  ),
  "a cut in a catch that a failure reaches with no wait": flagged(
    `try { JSON.parse("?"); await fs.promises.stat("page"); } catch { ${CUT} busy = false; return res.end("bad"); }`,
  ),
  "a failure that clears a flag and is thrown on": flagged(
    `${CUT} try { try { JSON.parse("?"); await fs.promises.stat("page"); } catch (error) { busy = false; throw error; } } catch { res.end("bad"); }`,
  ),
  "a helper that fails before it waits": flagged(
    `${CUT} try { await submit(); } catch {} busy = false; res.end("bad");`,
    'async function submit() { JSON.parse("?"); await fs.promises.stat("page"); }',
  ),
  "a user's folder that is set by key": usersFolder("req.user[req.query.key] = req.query.to;"),
  "a user's folder in a server that shares a module with a page": usersFolder(
    "req.user.box = req.query.to;",
    'import "./shared.mjs";',
  ),
  "a method that is wrapped under a computed name": {
    program: `class Store { load() { return ${PAGE}; } } const store = new Store(); export const first = store.load();
      for (const name of ["load"]) { const plain = store[name]; store[name] = () => plain().toUpperCase(); }
      ${route("res.end(store.load());")}`,
    driver: ECHO,
  },
  "an original whose helper turns async": {
    program: `const store = { fetch() { return ${PAGE}; } }; function shout() { return store.fetch().length; }
      export class Card { constructor() { this.size = shout(); } } export const go = async () => shout();`,
    driver: "return [await app.go(), new app.Card().size];",
  },
};
