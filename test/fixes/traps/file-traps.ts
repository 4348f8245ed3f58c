import { ECHO, library, PAGE, route, type Trap } from "./trap.js";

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

const BUMP = 'await fs.promises.writeFile("box/n.txt", (await fs.promises.readFile("box/n.txt", "utf8")) + "1");';
/** An update of a file in a folder, and a `look` at that folder which a lock would show in. */
const boxed = (look: string, setup = "", files?: Trap["files"]): Trap => ({
  program: `${setup} export async function bump() { ${BUMP} } export const look = async () => ${look};`,
  driver: "await app.bump(); return app.look();",
  files: { "box/n.txt": "", ...files },
});
/** The same in a folder that is not there yet. */
const unboxed = (body: string, more: string, driver: string): Trap => ({
  program: `export async function bump() { ${body} } ${more}`,
  driver: `await app.bump().catch(() => {}); ${driver}`,
});
/** A handler that reads a file if it is there, and a `clear` that takes it away while the handler waits. */
const vanishing = (clear: string, setup = "", files?: Trap["files"]): Trap => ({
  program: `${setup} export function clear() { ${clear}; }
    ${route('if (!fs.existsSync("box/a")) return res.end("none"); try { res.end(fs.readFileSync("box/a", "utf8")); } catch (error) { res.end(error.code); }')}`,
  driver: `const answer = send("get"); await null; Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
    app.clear(); return answer;`,
  files: { "box/a": "here", ...files },
});
/** A write in place, and what `setup` has begun that counts on the file staying the same one. */
const kept = (setup: string, driver: string): Trap => ({
  program: `${setup} export async function save() { fs.writeFileSync("page", "new"); }`,
  driver,
});

export const FILE_TRAPS: Record<string, Trap> = {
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
  "a lock that would make a folder for any name": {
    program: `export async function add(user) {
      const text = await fs.promises.readFile(\`users/\${user}/n\`, "utf8").catch(() => "");
      await fs.promises.writeFile(\`users/\${user}/n\`, text + "x"); }`,
    driver: 'return app.add("nobody");',
  },
  "a rename of a file that was there before": {
    program: 'export async function finish() { fs.writeFileSync("page", "new"); fs.renameSync("page", "done"); }',
    driver: 'await app.finish(); return fs.existsSync("page");',
  },
  "a draft that other code leaves under the temporary name": {
    program: `export async function finish() { fs.writeFileSync("page.new", "a"); fs.renameSync("page.new", "page"); }
      export function draft() { fs.writeFileSync("page.new", "b"); }`,
    driver: 'app.draft(); await app.finish(); return fs.existsSync("page.new");',
  },
  "a rename over a link that the project makes": {
    program: `export function reset() { fs.symlinkSync("page", "theme"); }
      export async function save() { fs.writeFileSync("theme.tmp", "new"); fs.renameSync("theme.tmp", "theme"); }`,
    driver: `app.reset(); await app.save(); return ${PAGE};`,
  },
  "a file that a package has just written": {
    program: `import { print } from "printer"; ${route('print("page", req.query); res.end(fs.readFileSync("page", "utf8"));')}`,
    driver: `for (let thread = 0; thread < 4; thread++) require("node:crypto").pbkdf2("", "", 1e5, 8, "sha1", () => {}); ${ECHO}`,
    files: library("printer", 'export { writeFileSync as print } from "node:fs";'),
  },
  "a list that a client sends in place of a text": {
    program: `function save(text) { fs.writeFileSync("page", text); } ${route('try { save(req.query); res.end("saved"); } catch { res.end("refused"); }')}`,
    driver: 'return send("get", []);',
  },
  "data that the callback form refuses at once": {
    program: route('try { fs.writeFile("page", req.query, () => res.end("saved")); } catch { res.end("refused"); }'),
    driver: 'return send("get");',
  },
  "an option that is set later": {
    program:
      "export async function has(name) { const options = {}; options.throwIfNoEntry = false; return !!fs.statSync(name, options); }",
    driver: 'return app.has("absent");',
  },
  "a descriptor that is computed": {
    program: 'export const read = async (text) => fs.readFileSync(Number(text), "utf8");',
    driver: 'return app.read(String(fs.openSync("page")));',
  },
  "a file that is kept open": kept(
    'let fd; export const open = () => void (fd = fs.openSync("page")); export const peek = () => fs.readFileSync(fd, "utf8");',
    "app.open(); await app.save(); return app.peek();",
  ),
  "a file with a second name": kept(
    'export const share = () => fs.linkSync("page", "other");',
    'app.share(); await app.save(); return fs.readFileSync("other", "utf8");',
  ),
  "a file whose identity is asked for": kept(
    'export const id = () => fs.statSync("page").ino;',
    "const before = app.id(); await app.save(); return before === app.id();",
  ),
  "a folder that is claimed by making it": {
    program: route(
      'if (fs.existsSync("box")) return res.end("taken"); fs.mkdirSync("box/inner", { recursive: true }); res.end("mine");',
    ),
    driver: ECHO,
  },
  "a folder that is renamed": vanishing('fs.renameSync("box", "old")'),
  "a path that climbs back to the same folder": {
    files: { "box/a": "here", "side/b": "" },
    program: `process.env.BOX = "."; export function clear() { fs.unlinkSync(\`\${process.env.BOX}/side/../box/a\`); }
      ${route('const file = `${process.env.BOX}/box/a`; if (!fs.existsSync(file)) return res.end("none"); fs.statSync("page"); try { res.end(fs.readFileSync(file, "utf8")); } catch (error) { res.end(error.code); }')}`,
    driver: 'const answer = send("get"); app.clear(); return answer;',
  },
  "a folder that a package removes": vanishing(
    'remove("box")',
    'import { remove } from "broom";',
    library("broom", 'import fs from "node:fs"; export const remove = (path) => fs.rmSync(path, { recursive: true });'),
  ),
  "a listing that leaves out only hidden files": boxed(
    '(await fs.promises.readdir("box")).filter((name) => !/^\\./.test(name))',
  ),
  "a listing that labels its names": boxed('(await fs.promises.readdir("box")).map((name) => name.endsWith(".txt"))'),
  "a folder that a package lists": boxed(
    'pack("box")',
    'import { pack } from "packer";',
    library("packer", 'export { readdirSync as pack } from "node:fs";'),
  ),
  "a folder that is watched": boxed(
    "new Promise((done) => setTimeout(() => done([...seen].sort()), 100))",
    'const seen = new Set(); fs.watch("box", (_, name) => seen.add(name)).unref();',
  ),
  "a folder that the update makes for itself alone": unboxed(
    `const text = await fs.promises.readFile("box/n.txt", "utf8").catch(() => "");
      await fs.promises.mkdir("box", { recursive: true, mode: 0o700 }); await fs.promises.writeFile("box/n.txt", text + "1");`,
    "",
    'return fs.statSync("box").mode;',
  ),
  "a folder whose absence means something": unboxed(
    BUMP,
    'export const isReady = () => fs.existsSync("box");',
    "return app.isReady();",
  ),
  "a folder that is made after a first failure": unboxed(
    BUMP,
    'export const init = async () => void (await fs.promises.mkdir("box"));',
    "return app.init();",
  ),
  "a write that is allowed to fail": {
    program: `export async function bump() { let text = ""; try { text = await fs.promises.readFile("page/n", "utf8"); } catch {}
      try { await fs.promises.writeFile("page/n", text + "1"); } catch {} return "went on"; }`,
    driver: "return app.bump();",
  },
  "a name that a helper refuses": {
    program: `function load(name) { if (name.includes("/")) throw new Error(); return fs.promises.readFile(\`\${name}.txt\`); }
      export async function bump(name) { const text = await load(name); await fs.promises.writeFile(\`\${name}.txt\`, text + "1"); }`,
    driver: 'await app.bump("out/side").catch(() => {}); return fs.existsSync("out");',
  },
  "a synchronous update while async code holds the lock for other work": {
    program: `import { withFileLock } from "eslint-plugin-interlock/locks";
      export const hold = (work) => withFileLock("page", work);
      export function bump() { fs.writeFileSync("page", ${PAGE} + "1"); }`,
    driver: `let go; const held = app.hold(() => new Promise((done) => (go = done))); while (!go) await new Promise(setImmediate);
      try { app.bump(); return "done"; } finally { go(); await held; }`,
  },
  "a mutex that its other taker always found free": {
    program: `import { Mutex } from "eslint-plugin-interlock/locks"; const mutex = new Mutex();
      export async function bump() { fs.writeFileSync("page", ${PAGE} + "1"); }
      export async function greet(socket) {
        await mutex.run(async () => { fs.writeFileSync("page", ${PAGE} + "2"); });
        socket.on("message", () => (socket.heard = true)); }`,
    driver: `const socket = new (require("node:events"))(); app.bump(); app.greet(socket);
      await new Promise(setImmediate); socket.emit("message"); return socket.heard;`,
  },
  "a var that the catch reads": {
    program: `export async function bump() { try { var text = await fs.promises.readFile("page", "utf8"); JSON.parse(text);
      await fs.promises.writeFile("page", text + "1"); } catch { return text; } }`,
    driver: "return app.bump();",
  },
  "a var that the next round reads": {
    program: `export async function bump() { for (const round of [1, 2]) { const text = await fs.promises.readFile("page", "utf8");
      var count = (count ?? 0) + 1; await fs.promises.writeFile("page", text + count); } }`,
    driver: `await app.bump(); return ${PAGE};`,
  },
};
