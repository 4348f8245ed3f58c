import { CUT, ECHO, library, PAGE, route, type Trap } from "./trap.js";

/** Middleware that keeps the request's user by `keep`, and a handler that answers with `kept` after its cut. */
const user = (setup: string, keep: string, kept: string, files?: Trap["files"]): Trap => ({
  program: `${setup} server.use((req, res, next) => { ${keep} });\n${route(`res.end(${PAGE} + ${kept});`)}`,
  driver: ECHO,
  files,
});

/** A handler that writes where its user's folder is, and a module whose `move` changes that while the write is under way. */
const moving = (start: string, folder: string, move: string, files?: Trap["files"]): Trap => ({
  program: `import path from "node:path";
    ${route(`const file = path.join(${folder}, "note"); fs.writeFileSync(file, "new"); res.end();`)}`,
  files: { "mover.mjs": `${start} export function move(user) { ${move}; }`, "old/note": "", ...files },
  driver: `const { move } = await import("./mover.mjs"), user = { home: "old", homes: ["old"] };
    const answer = send("get", "", { user }); move(user); fs.renameSync("old", "new"); fs.mkdirSync("old");
    await answer; return fs.readFileSync("new/note", "utf8");`,
});

export const MIDDLEWARE_TRAPS: Record<string, Trap> = {
  "a user that is passed on with a null": user("let name;", "name = req.query; next(null);", "name"),
  "a user that a helper passes on": user(
    "let name; function enter(given, done) { name = given; done(); }",
    "enter(req.query, next);",
    "name",
  ),
  "a user that a package keeps": user(
    'import who from "who";',
    "who.become(req.query); next();",
    "who.ask()",
    library("who", "let name; export default { become(given) { name = given; }, ask: () => name };"),
  ),
  "a user that a factory's middleware keeps": {
    program: `const state = {}; const keepIn = (into) => (req, res, next) => { into.name = req.query; next(); };
      server.use(keepIn(state)); ${route(`res.end(${PAGE} + state.name);`)}`,
    driver: ECHO,
  },
  "a user that is kept across a layer with the cut": {
    program: `let name; server.use((req, res, next) => { name = req.query; next(); });
      server.use(async (req, res, next) => { ${CUT} next(); }); ${route("res.end(name);")}`,
    driver: ECHO,
  },
  "a view that reads the application's locals": {
    program: `export const locals = {}; ${route(`locals.name = req.query; ${CUT} res.render("view");`)}`,
    driver: `Object.prototype.render = function () { this.end(app.locals.name); }; ${ECHO}`,
  },
  "a request that middleware clears when it has passed it on": user("", 'next(); req.query = "gone";', "req.query"),
  "a timer that middleware sets": {
    program: `server.use((req, res, next) => { setImmediate(() => res.end("late")); next(); });
      ${route(`${CUT} ${CUT} ${CUT} res.end("in time");`)}`,
    driver: 'return send("get");',
  },
  "a body that middleware sets flowing": {
    program: `server.use((req, res, next) => { req.on("data", () => {}); next(); });
      ${route(`${CUT} let body = ""; for await (const part of req) body += part; res.end(body);`)}`,
    driver: 'return send("get", "", require("node:stream").Readable.from(["sent"]));',
  },
  "a listener for the end of the request behind the cut": {
    program: `server.use(async (req, res, next) => { ${CUT} next(); }); ${route('req.on("close", () => res.end("heard"));')}`,
    driver: 'const answer = send("get", "", new (require("node:events"))()); send.last.emit("close"); return answer;',
  },
  "shared state that is copied onto the response": {
    program: `const chair = {}; server.use((req, res, next) => { res.locals = {}; Object.assign(res.locals, { chair }); next(); });
      ${route(`if (res.locals.chair.taken) return res.end("full"); ${CUT} res.locals.chair.taken = true; res.end("seated");`)}`,
    driver: ECHO,
  },
  "a user that a package puts on the request": {
    program: `import login from "login"; const ann = { credit: 1 }; server.use(login(ann));
      ${route(`if (req.user.credit < 1) return res.end("broke"); ${CUT} ann.credit--; res.end("paid");`)}`,
    driver: ECHO,
    files: library("login", "export default (user) => (req, res, next) => { req.user = user; next(); };"),
  },
  "a folder that is assigned": moving("", "req.user.home", 'user.home = "new"'),
  "a folder in a list that is changed": moving("", "...req.user.homes", 'user.homes.fill("new")'),
  "a module that uses a page only if there is one": moving(
    'if (typeof document === "object") document.title = "";',
    "req.user.home",
    'user.home = "new"',
  ),
  "a module that is given a page in Node": moving(
    'import "./page.mjs"; document.title = "";',
    "req.user.home",
    'user.home = "new"',
    { "page.mjs": "Object.assign(globalThis, { document: {} });" },
  ),
  "a second listener of a bare server": {
    program: `import http from "node:http"; export const web = http.createServer(async (req, res) => res.end(${PAGE}));
      web.on("request", (req, res) => res.end("none"));`,
    driver: 'return new Promise((end) => app.web.emit("request", {}, { end }));',
  },
  "requests that a plain emitter keeps in order": {
    program: `import { EventEmitter } from "node:events"; export const line = new EventEmitter();
      line.on("request", async (req, out) => { for (let n = 0; n < req.count; n++) ${CUT} out.write(req.count); });`,
    driver: `const seen = []; for (const count of [9, 0]) app.line.emit("request", { count }, { write: (n) => seen.push(n) });
      return seen[0];`,
  },
};
