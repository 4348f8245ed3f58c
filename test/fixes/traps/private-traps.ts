import { BUSY, route, SETTLE, type Trap } from "./trap.js";

const RANDOM = 'import { randomUUID } from "node:crypto";';
const FILES = { "out/.keep": "" };
/** The second request comes while the first waits for a thread. */
const OVERTAKEN = `${BUSY} const first = send("get"); ${SETTLE} const second = await send("post"); await first; return second;`;
const attempt = (work: string) => `try { ${work} res.end("ok"); } catch (error) { res.end(error.code); }`;

export const PRIVATE_TRAPS: Record<string, Trap> = {
  "a folder that is noted before it is made": {
    program: `let isMade = false; export const wasMade = () => isMade;
      ${route('isMade = true; fs.mkdirSync("box", { recursive: true }); res.end();')}`,
    driver: `${BUSY} const first = send("get"); ${SETTLE} const seen = app.wasMade() === fs.existsSync("box"); await first; return seen;`,
  },
  "a random name that a closure keeps for all its calls": {
    program: `${RANDOM} export function counter() { const file = "out/" + randomUUID(); fs.writeFileSync(file, "");
      return async () => { const text = fs.readFileSync(file, "utf8") + "x"; fs.writeFileSync(file, text); return text; }; }`,
    driver: "const add = app.counter(); return Promise.all([add(), add()]);",
    files: FILES,
  },
  "a random name that is noted before its file is written": {
    program: `${RANDOM} const ids = [];
      ${route('const id = randomUUID(); ids.push(id); fs.writeFileSync("out/" + id, ""); res.end();')}
      server.post("/", (req, res) => { ${attempt('for (const id of ids) fs.accessSync("out/" + id);')} }); // eslint-disable-line`,
    driver: OVERTAKEN,
    files: FILES,
  },
  "a random folder that a listing finds before its file": {
    program: `${RANDOM}
      ${route('const box = "all/" + randomUUID(); fs.mkdirSync(box); fs.writeFileSync(box + "/meta", ""); res.end();')}
      export const broken = () => fs.readdirSync("all").filter((id) => id !== "keep" && !fs.existsSync("all/" + id + "/meta")).length;`,
    driver: `let [isDone, most] = [false, 0]; send("get").then(() => (isDone = true));
      while (!isDone) { most = Math.max(most, app.broken()); await new Promise(setImmediate); } return most;`,
    files: { "all/keep": "" },
  },
  "a write that a signal's listener cuts short": {
    program: `${RANDOM} process.on("SIGTERM", () => process.exit());
      ${route('fs.writeFileSync("out/" + randomUUID(), "whole"); res.end();')}`,
    driver: `process.on("exit", () => console.log(fs.readdirSync("out").map((name) => fs.statSync("out/" + name).size).includes(0) && "cut"));
      fs.unlinkSync("out/.keep"); send("get");
      while (fs.readdirSync("out").length === 0) await null;
      process.emit("SIGTERM");`,
    files: FILES,
  },
};
