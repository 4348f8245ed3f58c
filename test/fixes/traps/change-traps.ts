import { BUSY, CUT, PAGE, route, SETTLE, type Trap } from "./trap.js";

/** A handler that looks at `state` on both sides of a cut, which is in `between` if that is given, while another does `change`. */
const twice = (setup: string, state: string, change: string, between = "", files?: Trap["files"]): Trap => ({
  program: `${setup}
    ${route(`const first = ${state}; ${between || CUT} res.end(first === ${state});`)}
    ${route(`${change}; res.end();`, "post")}`,
  driver: `const first = send("get"); ${SETTLE} return Promise.all([first, send("post", "b")]);`,
  files,
});
const WAIT = 'await fs.promises.stat("page")';
const AUDIT = `const audit = process.env.AUDIT ? { async save() { ${WAIT}; } } : null;`;
const mode = (between: string) => twice(`let mode = "a"; ${AUDIT}`, "mode", "mode = req.query", between);

/** A handler whose answer has a list and its length, while another adds to the list. */
const counted = (setup: string, answer: string): Trap => ({
  program: `const items = []; ${setup}
    ${route(`res.end(JSON.stringify(${answer}));`)} ${route("items.push(1); res.end();", "post")}`,
  driver: 'return Promise.all([send("get"), send("post")]);',
});
const LISTING = '{ count: items.length, items, size: fs.statSync("page").size }';

export const CHANGE_TRAPS: Record<string, Trap> = {
  "a member of `global`": twice('global.mode = "a";', "global.mode", "global.mode = req.query"),
  "a global that is read by its bare name": twice('globalThis.mode = "a";', "mode", "globalThis.mode = req.query"),
  "a list that is a global": twice("globalThis.all = [];", "globalThis.all.length", "globalThis.all.push(1)"),
  "a variable that is not declared": twice(
    'import state from "./state.cjs";',
    "state.get()",
    "state.set(req.query)",
    "",
    {
      "state.cjs": 'mode = "a"; exports.get = () => mode; exports.set = (to) => { mode = to; };',
    },
  ),
  "the environment, changed by a key": twice("", "process.env.b", 'process.env[req.query] = "1"'),
  "the environment, changed at once": twice("", "process.env.b", "Object.assign(process.env, { b: req.query })"),
  "a list that a Map is made with": twice(
    'const lobby = []; const rooms = new Map([["b", lobby]]);',
    "lobby.length",
    "rooms.get(req.query).push(1)",
  ),
  "a Set that is put into a Map": twice(
    'const lobby = new Set(); const rooms = new Map(); rooms.set("b", lobby);',
    "lobby.size",
    "rooms.get(req.query).add(1)",
  ),
  "a list that is stored under a computed name": twice(
    'const lobby = []; const rooms = {}; for (const name of ["b"]) rooms[name] = lobby;',
    "lobby.length",
    "rooms[req.query].push(1)",
  ),
  "a list in an object that is put into a list": twice(
    "const lobby = []; const rooms = []; rooms.push({ members: lobby });",
    "lobby.length",
    "rooms[0].members.push(1)",
  ),
  "a Map that changes itself": twice(
    "class Rooms extends Map { enter(name) { this.set(name, 1); } } const rooms = new Rooms();",
    "rooms.size",
    "rooms.enter(req.query)",
  ),
  "a method with a capital letter": twice(
    'class Settings { mode = "a"; Update(to) { this.mode = to; } } const settings = new Settings();',
    "settings.mode",
    "settings.Update(req.query)",
  ),

  "a wait on an object that may be missing": mode(`${CUT} await audit?.save();`),
  "a wait that an optional call skips": mode(`${CUT} audit?.save(${WAIT});`),
  "a wait that a `case` breaks past": mode(`switch (1) { case 1: ${CUT} if (req) break; ${WAIT}; }`),
  "a wait that a labelled block breaks past": mode(`${CUT} check: { if (req) break check; ${WAIT}; }`),

  "a list that is serialised after it is named": counted("", LISTING),
  "a list that is serialised by a caller": counted(`const listing = () => (${LISTING});`, "listing()"),

  "a list that the consumer of a generator fills": {
    program: `const report = [];
      async function* pages() { for (const name of ["page", "page"]) yield fs.readFileSync(name, "utf8"); }
      ${route("for await (const page of pages()) report.push(page); res.end(report.splice(0).length);")}`,
    driver: `const first = send("get"); ${SETTLE} return Promise.all([first, send("get")]);`,
  },
  "a method that is borrowed from a parent which is not followed": {
    program:
      'import lib from "./lib.cjs"; export const go = async () => new lib.Base().read(); export const size = () => new lib.Sub().size();',
    driver: "return app.size();",
    files: {
      "lib.cjs": `const fs = require("fs"); function Base() {} function Sub() {} require("util").inherits(Sub, Base);
        Base.prototype.read = function () { return fs.readFileSync("page", "utf8"); };
        Sub.prototype.size = function () { return Sub.super_.prototype.read.call(this).length; };
        module.exports = { Base, Sub };`,
    },
  },
  "a request's `end` that its `close` follows": {
    program: route(`req.on("end", async () => res.end(${PAGE})); req.on("close", () => res.end("gone"));`),
    driver: `const request = new (require("events"))(); const answer = send("get", "", request);
      request.emit("end"); request.emit("close"); return answer;`,
  },
  "a folder that the next listener looks for": {
    program: `export const seen = []; process.on("done", async () => { fs.mkdirSync("box", { recursive: true }); });
      process.on("done", () => seen.push(fs.existsSync("box")));`,
    driver: `${BUSY}
      process.emit("done"); return app.seen;`,
  },

  "the address of a client that has gone": {
    program: route(`${CUT} res.end(req.ip);`),
    driver: `const request = { ip: "client" }; const answer = send("get", "", request); request.ip = undefined; return answer;`,
  },
  "an id that is the time after a key derivation": {
    program: `import { pbkdf2Sync } from "node:crypto";
      ${route('const id = Date.now(); pbkdf2Sync("", "", 20000, 8, "sha1"); res.end(id);')}`,
    driver: `const ids = await Promise.all(Array.from({ length: 8 }, () => send("get"))); return new Set(ids).size;`,
  },
};
