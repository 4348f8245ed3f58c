// However a helper is defined, and however another module uses it, that use has to get a value once it is made async.
import { createRequire } from "node:module";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { removeTemporaryProjects, temporaryProject } from "../../harness/lint.js";
import { STRESS } from "../../harness/stress.js";
import { fixByCommand, textsIn } from "../checks.js";

afterAll(removeTemporaryProjects);

const BODY = "{ return fs.statSync(__dirname).isDirectory(); }";

/** Each gives a module whose value has the member `check`. */
const DEFINITIONS: Record<string, string> = {
  export: `exports.check = function () ${BODY};`,
  shorthand: `function check() ${BODY} module.exports = { check };`,
  renamed: `const own = () => ${BODY}; module.exports = { check: own };`,
  method: `module.exports = { check() ${BODY} };`,
  instance: `class Disk { check() ${BODY} } module.exports = new Disk();`,
  inherited: `class Base { check() ${BODY} } class Disk extends Base {} module.exports = new Disk();`,
  static: `module.exports = class { static check() ${BODY} };`,
  field: `class Disk { check = () => ${BODY}; } module.exports = new Disk();`,
  factory: `const make = () => ({ check() ${BODY} }); module.exports = make();`,
  prototype: `function Disk() {} Disk.prototype.check = function () ${BODY}; module.exports = new Disk();`,
};

/** Each is the body of a function that has the module as `disk`, and that gives `true`. */
const USES = [
  "return disk.check() === true;",
  "return disk.check?.() === true;",
  "return disk?.check() === true;",
  'return disk["check"]() === true;',
  'return disk["CHECK".toLowerCase()]() === true;',
  'const key = "check"; return disk[key]() === true;',
  'const { ["che" + "ck"]: it } = disk; return it() === true;',
  "const { check } = disk; return check() === true;",
  "const { check: it = null } = disk; return it() === true;",
  "let it; ({ check: it } = disk); return it() === true;",
  "return (0, disk.check)() === true;",
  "return (disk.none || disk.check)() === true;",
  "return disk.check.call(disk) === true;",
  "return disk.check.bind(disk)() === true;",
  "return Reflect.apply(disk.check, disk, []) === true;",
  'return Reflect.get(disk, "check")() === true;',
  "return disk.check`` === true;",
  "return [1].map(disk.check)[0] === true;",
  "return [disk].map((one) => one.check())[0] === true;",
  "return [disk].some(({ check }) => check() === true);",
  "return ((it = disk.check()) => it)() === true;",
  "return ((one) => one.check() === true)(disk);",
  "return ({ get it() { return disk.check(); } }).it === true;",
  "return new (class { it = disk.check(); })().it === true;",
  "return (class { static { this.it = disk.check(); } }).it === true;",
  "return (function* () { yield disk.check(); })().next().value === true;",
  "return Object.create(disk).check() === true;",
  "return ({ __proto__: disk, it() { return super.check(); } }).it() === true;",
  "return new Proxy(disk, {}).check() === true;",
  "return new Proxy({}, { get: (_, key) => disk[key] }).check() === true;",
  'return new Map([["a", disk]]).get("a").check() === true;',
  "return new WeakRef(disk).deref().check() === true;",
  "try { throw disk; } catch (one) { return one.check() === true; }",
  "const all = {}; all[String(1)] = disk; return all[1].check() === true;",
  'return require("./" + "disk.cjs").check() === true;',
  'return require(require("path").join(__dirname, "disk.cjs")).check() === true;',
  'return module.require("./disk.cjs").check() === true;',
  'const load = require; return load("./disk.cjs").check() === true;',
  'return require("module").createRequire(__filename)("./disk.cjs").check() === true;',
  'const call = (one, key) => one[key](); return call(disk, "check") === true;',
  'const all = {}; for (const key of ["check"]) all[key] = disk[key]; return all.check() === true;',
  'const all = {}; for (const key of ["check"]) all["my" + key] = () => disk[key](); return all.mycheck() === true;',
  'const pick = (one, key) => one[key]; return pick(disk, "check")() === true;',
];

const cases = Object.keys(DEFINITIONS)
  .flatMap((definition) => USES.map((use) => ({ definition, use })))
  .filter((_, index) => STRESS || index % 9 === 0);

test("no use of a helper is left with a promise", async () => {
  const broken: string[] = [];
  let edited = 0;
  for (const { definition, use } of cases) {
    const root = temporaryProject({
      "package.json": '{ "main": "main.cjs" }',
      "disk.cjs": `const fs = require("fs"); ${DEFINITIONS[definition]}`,
      "user.cjs": `const disk = require("./disk.cjs"); exports.use = () => { ${use} };`,
      "main.cjs": `const disk = require("./disk.cjs"); const { use } = require("./user.cjs");
        exports.atStart = use(); exports.serve = async () => disk.check();`,
    });
    const before = textsIn(root);
    fixByCommand(root);
    if (textsIn(root) !== before) edited++;
    const { atStart, serve } = createRequire(import.meta.url)(join(root, "main.cjs"));
    if (atStart !== true || (await serve()) !== true) broken.push(`${definition}: ${use}`);
  }
  expect(broken).toEqual([]);
  expect(edited).toBeGreaterThan(cases.length / 5);
});
