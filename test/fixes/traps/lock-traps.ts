import type { Trap } from "./trap.js";

const update = (file: string, middle = "") =>
  `const text = await fs.promises.readFile(${file}, "utf8"); ${middle} await fs.promises.writeFile(${file}, text + "1");`;
const FILES = { "a.txt": "", "b.txt": "" };
const LOCKS = 'import { withFileLock } from "eslint-plugin-interlock/locks";';
/** A wait that is over long before a lock's own timeout. */
const unlessStuck = (work: string) =>
  `setTimeout(() => { console.log("stuck"); process.exit(); }, 2000).unref(); await ${work}; return "done";`;

/** One update that goes through the project's own queue, and one that does not and that can fail. */
const queued = (enqueue: string): Trap => ({
  program: `let tail = Promise.resolve(); ${enqueue}
    export const locked = () => enqueue(async () => { ${update('"a.txt"')} });
    export async function bare(isBad) { ${update('"a.txt"', 'if (isBad) throw new Error("bad");')} return text; }`,
  driver: `process.on("unhandledRejection", () => {});
    const outcome = (isBad) => app.bare(isBad).catch((error) => error.message);
    return [await outcome(true), await outcome(false), fs.readFileSync("a.txt", "utf8")];`,
  files: FILES,
});

/** A listener that updates a file at once, and another for a later event that counts on that. */
const listening = (later: string): Trap => ({
  program: `process.on("add", async () => { fs.writeFileSync("a.txt", fs.readFileSync("a.txt", "utf8") + "1"); });
    export const seen = []; process.on("look", async () => { ${later} });`,
  driver:
    'process.emit("add"); process.emit("look"); await new Promise((done) => setTimeout(done, 200)); return app.seen;',
  files: FILES,
});

export const LOCK_TRAPS: Record<string, Trap> = {
  "a queue that swallows a failure": queued(
    "function enqueue(task) { tail = tail.then(task).catch(() => {}); return tail; }",
  ),
  "a queue that a failure ends": queued(
    "function enqueue(task) { const result = tail.then(task); tail = result; return result; }",
  ),
  "a queue that gives no result": queued(`async function enqueue(task) {
    const before = tail; let release; tail = new Promise((done) => (release = done));
    await before; try { await task(); } finally { release(); } }`),
  "a queue that nobody can wait for": queued("function enqueue(task) { tail = tail.then(task).catch(() => {}); }"),
  "a queue that runs its caller's code": {
    ...queued(`function enqueue(task) { const result = tail.then(task); tail = result.catch(() => {}); return result; }
      export function transaction(work) { return enqueue(work); }`),
    driver: `setInterval(() => {}, 100).unref(); process.on("beforeExit", () => { console.log("stuck"); process.exit(); });
      await app.transaction(() => app.bare()); process.removeAllListeners("beforeExit"); return "done";`,
  },

  "an update that calls itself for another file": {
    program: `export async function link(file, other, back = true) { ${update("file", "if (back) await link(other, file, false);")} }`,
    driver: unlessStuck('Promise.all([app.link("a.txt", "b.txt"), app.link("b.txt", "a.txt")])'),
    files: FILES,
  },
  "an update under the lock of a file of its kind": {
    program: `${LOCKS} async function note(file) { ${update("file")} }
      const follow = (me, other) => withFileLock(me, async () => { ${update("me")} await note(other); });
      export const one = async () => follow("a.txt", "b.txt"); export const two = async () => follow("b.txt", "a.txt");`,
    driver: unlessStuck("Promise.all([app.one(), app.two()])"),
    files: FILES,
  },
  "an update under a lock that its own lock's holder takes": {
    program: `${LOCKS} async function bumpB() { ${update('"b.txt"')} }
      export const one = () => withFileLock("a.txt", async () => { ${update('"a.txt"')} await bumpB(); });
      export const two = () => withFileLock("b.txt", async () => {
        ${update('"b.txt"')} await withFileLock("a.txt", async () => { ${update('"a.txt"')} }); });`,
    driver: unlessStuck("Promise.all([app.one(), app.two()])"),
    files: FILES,
  },
  "two updates that are each under the other's lock": {
    program: `${LOCKS} async function bumpA() { ${update('"a.txt"')} } async function bumpB() { ${update('"b.txt"')} }
      export const one = () => withFileLock("a.txt", async () => { ${update('"a.txt"')} await bumpB(); });
      export const two = () => withFileLock("b.txt", async () => { ${update('"b.txt"')} await bumpA(); });`,
    driver: unlessStuck("Promise.all([app.one(), app.two()])"),
    files: FILES,
  },

  "a listener's update that a later event reads": listening('seen.push(await fs.promises.readFile("a.txt", "utf8"));'),
  "a listener's update that a later event ends": listening(
    'console.log(fs.readFileSync("a.txt", "utf8")); process.exit();',
  ),
};
