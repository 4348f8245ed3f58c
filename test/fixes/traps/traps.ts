/** A program that a careless repair breaks, and the body of an async function that shows it by what it returns. */
export interface Trap {
  readonly program: string;
  /** It has `app`, the program's exports, `send(method, query)`, which gives the answer, and `both(…)`, for two at once. */
  readonly driver: string;
  readonly files?: Readonly<Record<string, string>>;
}

const route = (body: string, method = "get") => `server.${method}("/", async (req, res) => { ${body} });\n`;
const CUT = 'fs.statSync("page");';
const PAGE = 'fs.readFileSync("page", "utf8")';
const TWICE = 'await both("get"); return send("get");';
const ECHO = 'return both("get");';
/** A counter whose value is read by `read`, in a way that hides the read. */
const counter = (setup: string, read: string): Trap => ({
  program: `let n = 0; ${setup}\n${route(`${read}; ${CUT} n = Number(v) + 1; res.end(v);`)}`,
  driver: TWICE,
});
/** A handler that calls two hooks, which `install` gives it. */
const hooks = (program: string, install: string): Trap => ({
  program,
  driver: `let n = 0; const mine = { get: () => n, put: (v) => { n = v; } }; ${install};
    await Promise.all([app.go(mine), app.go(mine)]); return n;`,
});
const TABLE = `const table = { get() { return 0; }, put() {} };
export async function go() { const v = table.get(); ${CUT} table.put(v + 1); }\n`;

/** A handler that answers with `look`, which busy threads hold up until `change` is running over and over. */
const glimpse = (look: string, change: string): Trap => ({
  program: `${route(`res.end(${look});`)}export function change() { ${change} }`,
  driver: `app.change(); const seen = new Set();
    process.on("unhandledRejection", (error) => { console.log(error.code); process.exit(); });
    for (let round = 0; round < 40 && seen.size < 2; round++) {
      for (let thread = 0; thread < 4; thread++) require("node:crypto").pbkdf2("", "", 2000, 8, "sha1", () => {});
      const answer = send("get");
      for (const end = Date.now() + 20; Date.now() < end; ) app.change();
      seen.add(String(await answer));
    }
    return [...seen];`,
});

export const TRAPS: Record<string, Trap> = {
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
  "a size that is taken in the middle of a write": glimpse(
    'fs.statSync("page").size',
    'fs.writeFileSync("page", "new");',
  ),
  "a look between a removal and a rename": glimpse(
    'fs.statSync("page").isFile()',
    'fs.unlinkSync("page"); fs.writeFileSync("next.tmp", "new"); fs.renameSync("next.tmp", "page");',
  ),
  "a listing between a write and its rename": glimpse(
    'fs.readdirSync("box")',
    'fs.mkdirSync("box", { recursive: true }); fs.writeFileSync("box/a.tmp", ""); fs.renameSync("box/a.tmp", "box/a");',
  ),
  "a read of a file that is being created": {
    program: `export async function make(id) { fs.writeFileSync(\`made-\${id}\`, "x".repeat(2e6), { flag: "wx" }); }
      export function size(id) { try { return fs.readFileSync(\`made-\${id}\`).length; } catch { return 2e6; } }`,
    driver: `let least = 2e6, isDone = false; app.make(process.pid).then(() => (isDone = true));
      while (!isDone) { least = Math.min(least, app.size(process.pid)); await new Promise(setImmediate); } return least;`,
  },
  "a throw that would become a rejection": {
    program: `import http from "node:http"; process.on("unhandledRejection", () => {});
      export const web = http.createServer((req, res) => { res.end(fs.readFileSync("absent")); });`,
    driver: 'app.web.emit("request", {}, { end() {} }); return "went on";',
  },
  "a lock that would make a folder for any name": {
    program: `export async function add(user) {
      const text = await fs.promises.readFile(\`users/\${user}/n\`, "utf8").catch(() => "");
      await fs.promises.writeFile(\`users/\${user}/n\`, text + "x"); }`,
    driver: 'return app.add("nobody");',
  },
};
