// However an object is kept, and however other code gets hold of it, a change to it has to hold back a new `await`.
import { createRequire } from "node:module";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { lint, removeTemporaryProjects, temporaryProject } from "../../harness/lint.js";
import { STRESS } from "../../harness/stress.js";

afterAll(removeTemporaryProjects);

/** How an object is made, looked at and changed. `IT` stands for it. */
const OBJECTS: Record<string, [make: string, look: string, change: string]> = {
  member: ["{ n: 0 }", "IT.n", "IT.n++"],
  "deep member": ["{ a: { n: 0 } }", "IT.a.n", "IT.a.n = 1"],
  "whole object": ["{ n: 0 }", "JSON.stringify(IT)", "IT.n = 1"],
  "computed member": ["{ n: 0 }", "IT.n", 'IT["n".trim()] = 1'],
  keys: ["{ n: 0 }", "Object.keys(IT).length", "delete IT.n"],
  "Object.assign": ["{ n: 0 }", "IT.n", "Object.assign(IT, JSON.parse('{\"n\":1}'))"],
  "Reflect.set": ["{ n: 0 }", "IT.n", 'Reflect.set(IT, "n", 1)'],
  defineProperty: ["{ n: 0 }", "IT.n", 'Object.defineProperty(IT, "n", { value: 1 })'],
  list: ["[]", "IT.length", "IT.push(1)"],
  "list's item": ["[0]", "IT[0]", "IT[0] = 1"],
  "list's length": ["[0]", "IT.includes(0)", "IT.length = 0"],
  "list's object": ["[{ n: 0 }]", "IT[0].n", "IT.forEach((one) => one.n++)"],
  "borrowed method": ["[]", "IT.length", "Array.prototype.push.apply(IT, [1])"],
  Map: ["new Map()", 'IT.has("a")', 'IT.set("a", 1)'],
  Set: ["new Set([1])", "[...IT].length", "IT.clear()"],
  Date: ["new Date(0)", "IT.getTime()", "IT.setTime(1)"],
  Buffer: ["Buffer.alloc(1)", "IT[0]", "IT.writeUInt8(1)"],
  URL: ['new URL("file:///a")', "IT.href", 'IT.pathname = "/b"'],
  instance: ["new (class { #n = 0; see() { return this.#n; } add() { this.#n++; } })()", "IT.see()", "IT.add()"],
};

/** Where it is kept, given `MAKE`, and the expression that leads to it. */
const HOMES: Record<string, [declaration: string, it: string]> = {
  constant: ["const it = MAKE;", "it"],
  member: ["const box = { it: MAKE };", "box.it"],
  "later member": ["const box = {}; box.it = MAKE;", "box.it"],
  export: ["exports.it = MAKE;", "exports.it"],
  "module.exports": ["module.exports = { it: MAKE };", "module.exports.it"],
  static: ["class Box { static it = MAKE; }", "Box.it"],
  "function's member": ["function box() {} box.it = MAKE;", "box.it"],
  field: ["class Box { constructor() { this.it = MAKE; } } const box = new Box();", "box.it"],
  getter: ["const own = MAKE; const box = { get it() { return own; } };", "box.it"],
  closure: ["const it = ((own) => () => own)(MAKE);", "it()"],
  item: ["const box = [MAKE];", "box[0]"],
  Map: ['const box = new Map([["it", MAKE]]);', 'box.get("it")'],
  global: ["globalThis.keptID = MAKE;", "keptID"],
};

/** How the code that changes it comes to have it as `x`. What is before `|` runs when the module loads. */
const ROUTES: Record<string, string> = {
  variable: "|const x = IT; CHANGE",
  "module's variable": "const x = IT; |CHANGE",
  parameter: "function edit(x) { CHANGE } |edit(IT)",
  "two parameters": "function edit(x) { CHANGE } function pass(y) { edit(y); } |pass(IT)",
  default: "function edit(x = IT) { CHANGE } |edit()",
  rest: "function edit(...all) { const x = all[0]; CHANGE } |edit(IT)",
  options: "function edit({ target: x }) { CHANGE } |edit({ target: IT })",
  result: "const find = () => IT; |const x = find(); CHANGE",
  "async result": "const find = async () => IT; |const x = await find(); CHANGE",
  promise: "const ready = new Promise((done) => done(IT)); |const x = await ready; CHANGE",
  then: "|await Promise.resolve(IT).then((x) => { CHANGE })",
  loop: "|for (const x of [IT]) { CHANGE }",
  forEach: "const all = [IT]; |all.forEach((x) => { CHANGE })",
  values: "const all = { one: IT }; |for (const x of Object.values(all)) { CHANGE }",
  entries: 'const all = new Map(); all.set("one", IT); |for (const [, x] of all) { CHANGE }',
  registry: "const all = []; function register(one) { all.push(one); } register(IT); |const x = all[0]; CHANGE",
  spread: "const all = { one: IT }; const copy = { ...all }; |const x = copy.one; CHANGE",
  this: "function edit() { const x = this; CHANGE } |edit.call(IT)",
  bind: "function edit(x) { CHANGE } const bound = edit.bind(null, IT); |bound()",
  constructor:
    "class Editor { constructor(one) { this.target = one; } edit() { const x = this.target; CHANGE } } const editor = new Editor(IT); |editor.edit()",
  factory: "const editor = ((x) => () => { CHANGE })(IT); |editor()",
  setter: "let held; function hold(one) { held = one; } hold(IT); |const x = held; CHANGE",
  generator: "function* all() { yield IT; } |for (const x of all()) { CHANGE }",
  event: 'const bus = new (require("events"))(); bus.on("edit", (x) => { CHANGE }); |bus.emit("edit", IT)',
  timer: "|await new Promise((done) => setImmediate((x) => { CHANGE; done(); }, IT))",
  thrown: "|try { throw IT; } catch (x) { CHANGE }",
};

const cases = Object.keys(OBJECTS)
  .flatMap((object) =>
    Object.keys(HOMES).flatMap((home) => Object.keys(ROUTES).map((route) => ({ object, home, route }))),
  )
  .filter((_, index) => STRESS || index % 97 === 0);

function programOf({ object, home, route }: (typeof cases)[number], id: number, isChanged: boolean) {
  const [make, look, change] = OBJECTS[object]!;
  const [declaration, it] = HOMES[home]!;
  const [setup, body] = ROUTES[route]!.replace("CHANGE", change.replaceAll("IT", "x")).split("|");
  return `const fs = require("fs"); ${declaration.replace("MAKE", make)}
    module.exports.look = () => ${look};
    module.exports.run = async () => { const first = ${look}; fs.statSync("."); return first === ${look}; };
    ${isChanged ? `${setup} module.exports.change = async () => { ${body}; };` : ""}`
    .replaceAll("IT", it)
    .replaceAll("ID", String(id));
}

/** Members are told apart by name, so each program is a project. */
async function isFixed(program: string) {
  const root = temporaryProject({ "main.cjs": program });
  const messages = await lint(root);
  expect(messages).not.toEqual([]);
  return { root, isFixed: messages.some(({ fix }) => fix) };
}

test("no call is awaited between two looks at an object that changes", async () => {
  const missed: string[] = [];
  for (const [id, one] of cases.entries()) {
    const { root, isFixed: isMissed } = await isFixed(programOf(one, id, true));
    const { look, change } = createRequire(import.meta.url)(join(root, "main.cjs"));
    const first = look();
    await change();
    expect(look(), JSON.stringify(one)).not.toBe(first);
    if (isMissed) missed.push(Object.values(one).join(" / "));
  }
  expect(missed).toEqual([]);
});

test.for(["constant", "member", "export", "field"])("it is where a %s never changes", async (home) => {
  expect((await isFixed(programOf({ object: "member", home, route: "variable" }, 0, false))).isFixed).toBe(true);
});
