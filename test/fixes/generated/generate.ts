import fc from "fast-check";

/** Where the state lives: its declaration, and the expressions that read it and that set it to `value`. */
const STATES = {
  variable: ["let count = 0;", "count", "count = value"],
  object: ["const state = { count: 0 };", "state.count", "state.count = value"],
  assigned: ["const state = { count: 0 };", "state.count", "Object.assign(state, { count: value })"],
  computed: ['const state = { count: 0 }; const key = "count".trim();', "state[key]", "state[key] = value"],
  map: ['const table = new Map([["count", 0]]);', 'table.get("count")', 'table.set("count", value)'],
  list: ["const list = [0];", "list.at(-1)", "list.push(value)"],
  copied: ["const state = { count: 0 };", "({ ...state }).count", "state.count = value"],
  aliased: ["const inner = { count: 0 }; const outer = { inner };", "inner.count", "outer.inner.count = value"],
  closure: [
    "const cell = (() => { let held = 0; return { read: () => held, write(next) { held = next; } }; })();",
    "cell.read()",
    "cell.write(value)",
  ],
  class: [
    "class Tally { #count = 0; read() { return this.#count; } write(next) { this.#count = next; } } const tally = new Tally();",
    "tally.read()",
    "tally.write(value)",
  ],
  accessor: [
    "const box = { held: 0, get count() { return this.held; }, set count(next) { this.held = next; } };",
    "box.count",
    "box.count = value",
  ],
  lent: [
    "const state = { count: 0 }; function put(target, next) { target.count = next; }",
    "JSON.parse(JSON.stringify(state)).count",
    "put(state, value)",
  ],
  global: ["globalThis.generated = 0;", "globalThis.generated", "globalThis.generated = value"],
  caller: ["", "shared.count", "shared.count = value"],
  unresolved: ["", "shared.read()", "shared.write(value)"],
} as const;

const READ = 'const text = await fs.promises.readFile("data.txt", "utf8");';
const WRITE = 'await fs.promises.writeFile("data.txt", text + id);';

/** What blocks or races, as the body of a function of `id`. */
const OPERATIONS = {
  read: 'return fs.readFileSync("page.txt", "utf8");',
  stat: 'return fs.statSync("page.txt").size;',
  optional: 'return fs.existsSync("page.txt") ? fs.readFileSync("page.txt", "utf8") : "";',
  failing: 'try { return fs.readFileSync("missing.txt", "utf8"); } catch (error) { return error.code; }',
  throwing: 'fs.statSync(id === 3 ? "page.txt" : "missing.txt"); await fs.promises.stat("page.txt");',
  packaged: 'atomic.sync("data.txt", `${id}`);',
  write: 'fs.writeFileSync("data.txt", `${id}`);',
  own: "fs.writeFileSync(`own-${id}.txt`, `${id}`);",
  append: 'fs.appendFileSync("data.txt", `${id}`);',
  update: 'const text = fs.readFileSync("data.txt", "utf8"); fs.writeFileSync("data.txt", text + id); return text;',
  guarded:
    'const text = fs.readFileSync("data.txt", "utf8"); if (text.length > 1) return "full"; fs.writeFileSync("data.txt", text + id); return text;',
  pair: 'fs.writeFileSync("data.txt", `${id}`); fs.writeFileSync("copy.txt", `${id}`);',
  rename: 'fs.writeFileSync("data.tmp", `${id}`); fs.renameSync("data.tmp", "data.txt");',
  claim: 'if (fs.existsSync("claim.txt")) return "taken"; fs.writeFileSync("claim.txt", `${id}`); return "mine";',
  take: 'if (!fs.existsSync("data.txt")) return "gone"; const text = fs.readFileSync("data.txt", "utf8"); fs.unlinkSync("data.txt"); return text;',
  number:
    'const name = `note-${fs.readdirSync("notes").length}`; fs.writeFileSync(`notes/${name}`, `${id}`); return name;',
  loop: 'for (const part of ["a", "b"]) fs.writeFileSync("data.txt", fs.readFileSync("data.txt", "utf8") + part + id);',
  each: 'let size = 0; Object.keys({ a: 1, b: 2 }).forEach((key) => { if (id === 2 && key === "a") return; size += fs.statSync("page.txt").size; }); return size;',
  eachUpdate:
    '["a", "b"].forEach((part, at) => fs.writeFileSync("data.txt", fs.readFileSync("data.txt", "utf8") + part + at + id));',
  mapped: 'return [1, 2].map(() => fs.readFileSync("page.txt", "utf8")).join();',
  optionalUpdate:
    'const text = fs.existsSync("claim.txt") ? fs.readFileSync("claim.txt", "utf8") : "new"; fs.writeFileSync("claim.txt", `${text}${id}`);',
  branches: 'if (id > 1) fs.writeFileSync("data.txt", `${id}`); else await fs.promises.writeFile("data.txt", `${id}`);',
  defaultUpdate:
    'const text = await fs.promises.readFile("claim.txt", "utf8").catch(() => "new"); await fs.promises.writeFile("claim.txt", `${text}${id}`);',
  skipping: `for (const part of ["a", "b"]) { ${READ} if (text.endsWith("a") && id === 2) continue; ${WRITE} }`,
  oneExit: `${READ} if (text.length > 1) return "full"; ${WRITE} await fs.promises.stat("page.txt"); return text;`,
  twoExits: `${READ} if (text.length > 1) return text; if (id === 1) return "first"; ${WRITE} await fs.promises.stat("page.txt"); return text + "!";`,
} as const;

const inTurn = (body: string) => `await turns.run(async () => { ${body} })`;
const THEN = 'await fs.promises.stat("page.txt");';

/**
 * The operations that wait inside an update, with the updates taking turns. The racy form can do all
 * that this one does, but so seldom that a sample of its schedules would not show it.
 */
const IN_TURNS: Partial<Record<keyof typeof OPERATIONS, string>> = {
  defaultUpdate: `${inTurn(OPERATIONS.defaultUpdate)};`,
  skipping: `for (const part of ["a", "b"]) ${inTurn(`${READ} if (text.endsWith("a") && id === 2) return; ${WRITE}`)};`,
  oneExit: `const text = ${inTurn(`${READ} if (text.length <= 1) ${WRITE} return text;`)}; if (text.length > 1) return "full"; ${THEN} return text;`,
  twoExits: `const text = ${inTurn(`${READ} if (text.length <= 1 && id !== 1) ${WRITE} return text;`)}; if (text.length > 1) return text; if (id === 1) return "first"; ${THEN} return text + "!";`,
};

/** The program held to those of its schedules in which no two updates overlap, if it has such an operation. */
export function inTurnsOf(recipe: Recipe): Record<string, string> | undefined {
  const body = IN_TURNS[recipe.operation];
  if (!body) return undefined;
  const turns = '\nimport { Mutex as Turns } from "eslint-plugin-interlock/locks";\nconst turns = new Turns();\n';
  const held = (text: string) => text.replace(OPERATIONS[recipe.operation], () => body) + turns;
  return Object.fromEntries(
    Object.entries(programOf(recipe)).map(([name, text]) => [name, name.endsWith(".mjs") ? held(text) : text]),
  );
}

/** What comes before and after the operation. `seen` is a local variable. */
const BEFORE = {
  nothing: "",
  reads: "seen = get(shared);",
  sets: "set(shared, id);",
  counts: "set(shared, get(shared) + 1);",
};
const AFTER = {
  nothing: "",
  reads: "seen = get(shared);",
  stores: "set(shared, seen + id);",
  counts: "set(shared, get(shared) * 2 + id);",
  fails: "if (id === 2) throw new Error(`failed ${seen}`);",
};

/** How the calls come in. `start(id, shared)` begins one, and gives a promise of what it answers. */
const ORIGINS = {
  exported: "export const start = work;",
  request: `import http from "node:http";
const server = http.createServer(async (request, response) => {
  try { response.end(await work(request.id, request.app)); } catch (error) { response.end(error.message); }
});
export const emitter = server;`,
  listener: `import { EventEmitter } from "node:events";
export const emitter = new EventEmitter();
emitter.on("job", async (job) => { job.reply(await work(job.id, job.shared).catch((error) => error.message)); });`,
  "late-listener": `import { EventEmitter } from "node:events";
export const emitter = new EventEmitter();
emitter.on("connection", async (socket) => {
  const answer = await work(socket.id, socket.shared).catch((error) => error.message);
  socket.on("message", () => socket.reply(answer));
});`,
  // Four calls have few enough orders for a sample of schedules to show them all.
  "fan-out":
    "export async function start(id, shared) { return Promise.allSettled((id === 1 ? [1, 4] : [id]).map((each) => work(each, shared))); }",
  dropped: "export async function start(id, shared) { work(id, shared).catch(() => {}); return get(shared); }",
  kept: "export async function start(id, shared) { const running = work(id, shared); set(shared, 7); return running; }",
  exit: "export async function start(id, shared) { work(id, shared).catch(() => {}); if (id === 3) process.exit(1); }",
} as const;

const LOCKS = {
  none: ["", ""],
  file: ['return withFileLock("data.txt", async () => {', "});"],
  other: ['return withFileLock("other.txt", async () => {', "});"],
  mutex: ["return mutex.run(async () => {", "});"],
} as const;

/** Another use of the data file, which runs among the calls. */
const RIVALS = {
  none: "",
  reader: 'export function rival() { return fs.readFileSync("data.txt", "utf8"); }',
  rereader:
    'export function rival() { return fs.readFileSync("data.txt", "utf8") + fs.readFileSync("data.txt", "utf8"); }',
  pairReader:
    'export function rival() { return fs.readFileSync("data.txt", "utf8") + fs.readFileSync("copy.txt", "utf8"); }',
  writer: 'export async function rival() { fs.writeFileSync("data.txt", "r"); }',
  updater: 'export async function rival() { fs.writeFileSync("data.txt", fs.readFileSync("data.txt", "utf8") + "r"); }',
  syncUpdater: 'export function rival() { fs.writeFileSync("data.txt", fs.readFileSync("data.txt", "utf8") + "r"); }',
} as const;

const WAITS = { none: "", hollow: "await null;", real: 'await fs.promises.stat("page.txt");' };

/** Each name of a table, with `common` as likely as `weight` others. */
function oneOf<T extends object>(table: T, common?: keyof T, weight = 0) {
  const names = Object.keys(table) as (keyof T)[];
  return fc.constantFrom(...names, ...Array.from({ length: weight }, () => common!));
}

const depth = fc.constantFrom(0, 1, 2, 3);

const recipes = fc.record({
  state: oneOf(STATES),
  operation: oneOf(OPERATIONS, "read", 3),
  before: oneOf(BEFORE, "nothing", 2),
  after: oneOf(AFTER, "nothing", 3),
  origin: oneOf(ORIGINS, "request", 4),
  lock: oneOf(LOCKS, "none", 5),
  rival: oneOf(RIVALS, "none", 6),
  wait: oneOf(WAITS, "none", 1),
  stateDepth: depth,
  operationDepth: depth,
  /** The operation is in an async function of its own, so that the state is its caller's. */
  isBelow: fc.boolean(),
  /** The first step is in an async function that never waits. */
  isWrapped: fc.boolean(),
  /** A constructor runs the operation too, so that its helpers have to stay synchronous. */
  isWarmed: fc.constantFrom(false, false, true),
  /** What the operation throws is caught, and the steps after it still run. */
  isCaught: fc.constantFrom(false, false, true),
  stateIsApart: fc.boolean(),
  operationIsApart: fc.boolean(),
  rivalIsApart: fc.boolean(),
});

export type Recipe = typeof recipes extends fc.Arbitrary<infer T> ? T : never;

export function recipeFor(seed: number): Recipe {
  return fc.sample(fc.noBias(recipes), { seed, numRuns: 1 })[0]!;
}

/** `name`, and `depth` helpers between it and `body`. */
function chain(name: string, parameters: string, body: string, depth: number) {
  const nameAt = (level: number) => (level === 0 ? name : `${name}${level}`);
  return Array.from({ length: depth + 1 }, (_, level) => {
    const inner = level === depth ? body : `return ${nameAt(level + 1)}(${parameters});`;
    return `function ${nameAt(level)}(${parameters}) {\n  ${inner}\n}`;
  }).join("\n");
}

/** The files of a program. */
export function programOf(recipe: Recipe): Record<string, string> {
  const [declaration, read, write] = STATES[recipe.state];
  const state = [
    declaration,
    chain("get", "shared", `return ${read};`, recipe.stateDepth),
    chain("set", "shared, value", `${write};`, recipe.stateDepth),
  ].join("\n");
  const isInline = recipe.operationDepth === 0 || OPERATIONS[recipe.operation].includes("await");
  const operation = isInline
    ? `async function operate(id) {\n  ${OPERATIONS[recipe.operation]}\n}`
    : chain("operate", "id", OPERATIONS[recipe.operation], recipe.operationDepth - 1);
  const call = isInline ? "await operate(id)" : "operate(id)";
  const [open, close] = LOCKS[recipe.lock];
  const FS = `import fs from "node:fs";${recipe.operation === "packaged" ? '\nimport atomic from "write-file-atomic";' : ""}`;
  const result = recipe.isBelow ? "await below(id)" : call;
  const app = [
    FS,
    recipe.lock === "none"
      ? ""
      : 'import { Mutex, withFileLock } from "eslint-plugin-interlock/locks";\nconst mutex = new Mutex();',
    recipe.stateIsApart ? 'import { get, set } from "./state.mjs";' : state,
    recipe.operationIsApart ? 'import { operate } from "./disk.mjs";' : operation,
    recipe.isWarmed && !isInline ? "class Warm { constructor() { operate(0); } }\nnew Warm();" : "",
    recipe.isBelow ? `async function below(id) {\n  return ${call};\n}` : "",
    recipe.isWrapped
      ? `async function first(id, shared) {\n  let seen = 0;\n  ${BEFORE[recipe.before]}\n  return seen;\n}`
      : "",
    `async function work(id, shared) {
  ${WAITS[recipe.wait]}
  ${open}
  let seen = 0;
  ${recipe.isWrapped ? "seen = await first(id, shared);" : BEFORE[recipe.before]}
  ${recipe.isCaught ? `let result;\n  try { result = ${result}; } catch (error) { result = error.code; }` : `const result = ${result};`}
  ${AFTER[recipe.after]}
  return \`\${result} \${seen}\`;
  ${close}
}`,
    ORIGINS[recipe.origin],
    "export const peek = (shared) => get(shared);",
    recipe.rivalIsApart ? "" : RIVALS[recipe.rival],
  ];
  return {
    "package.json": JSON.stringify({ dependencies: { "eslint-plugin-interlock": "*", "write-file-atomic": "7" } }),
    "app.mjs": `${app.filter(Boolean).join("\n")}\n`,
    ...(recipe.stateIsApart && { "state.mjs": `${state}\nexport { get, set };\n` }),
    ...(recipe.operationIsApart && { "disk.mjs": `${FS}\n${operation}\nexport { operate };\n` }),
    ...(recipe.rivalIsApart && { "rival.mjs": `${FS}\n${RIVALS[recipe.rival]}\n` }),
  };
}
