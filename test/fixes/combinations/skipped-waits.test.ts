// A wait ends a stretch only if it surely returns to the event loop. None of these does.
import { createRequire } from "node:module";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { lint, removeTemporaryProjects, temporaryProject } from "../../harness/lint.js";
import { STRESS } from "../../harness/stress.js";

afterAll(removeTemporaryProjects);

/** `yes` is true, `no` is false and `none` is undefined, though nothing in the program says so. */
const SKIPS = [
  "if (no) await WAIT;",
  "if (yes) {} else await WAIT;",
  "no && (await WAIT);",
  "await (no && WAIT);",
  "await (yes || WAIT);",
  "await (yes ?? WAIT);",
  "await (no ? WAIT : 1);",
  "let a = yes; a ||= await WAIT;",
  "await none?.[await WAIT];",
  "await none?.(WAIT);",
  "const { a = await WAIT } = { a: yes };",
  "const [a = await WAIT] = [yes];",
  "while (no) await WAIT;",
  "for (; no; await WAIT);",
  "for (const a of []) await WAIT;",
  "for (const a in {}) await WAIT;",
  "for await (const a of []) await WAIT;",
  "do { if (yes) break; await WAIT; } while (no);",
  "do { if (yes) continue; await WAIT; } while (no);",
  "do { if (yes) break; } while (await WAIT);",
  "for (;;) { if (yes) break; await WAIT; }",
  "switch (yes) { case no: await WAIT; }",
  "switch (yes) { default: if (yes) break; await WAIT; }",
  "out: { if (yes) break out; await WAIT; }",
  "out: { out2: { break out; } await WAIT; }",
  "try { if (yes) throw 1; await WAIT; } catch {}",
  "try { JSON.parse(none); await WAIT; } catch {}",
  "try { await Promise.reject(); await WAIT; } catch {}",
  "try {} catch { await WAIT; }",
  "await Promise.race([WAIT, 1]);",
  "await Promise.any([WAIT, 1]);",
  "await Promise.all([WAIT, Promise.reject()]).catch(() => {});",
  "await Promise.all([].map(() => WAIT));",
  "await [WAIT];",
  "await (WAIT, 1);",
  "await void WAIT;",
  "await (() => WAIT);",
  "await new Promise((done) => { done(); setTimeout(done); });",
  "await new Promise((done) => { if (yes) return done(); setTimeout(done); });",
  "await new Promise((done) => { setTimeout(() => {}); done(); });",
  "await new Promise((done) => { WAIT; done(); });",
  "await (async () => { WAIT; })();",
  "await (async () => { if (yes) return; await WAIT; })();",
  "await (async () => { try { return 1; } finally { if (no) await WAIT; } })();",
  "await (async function* () { await WAIT; })();",
  "await (function* () { yield WAIT; })();",
  "await (no ? async () => await WAIT : String)();",
  "await ({ a: async () => await WAIT })[yes ? 'toString' : 'a']();",
  "await Promise.resolve().then(no && (() => WAIT));",
  "await Promise.resolve().catch(() => WAIT);",
];

/** Where the skipped wait stands among two looks at `mode` and the blocking call. */
const PLACES: Record<string, string> = {
  before: "const first = mode; { SKIP } CUT return first === mode;",
  after: "const first = mode; CUT { SKIP } return first === mode;",
  "in a helper before": "const first = mode; await (async () => { SKIP })(); CUT return first === mode;",
  "in a helper after": "const first = mode; CUT await (async () => { SKIP })(); return first === mode;",
  "in a helper with the call": "const first = mode; await (async () => { CUT { SKIP } })(); return first === mode;",
};

const cases = SKIPS.flatMap((skip) => Object.keys(PLACES).map((place) => ({ skip, place }))).filter(
  (_, index) => STRESS || index % 4 === 0,
);

async function tried(skip: string, place: string) {
  const body = PLACES[place]!.replace("SKIP", skip).replace("CUT", 'fs.statSync(".");');
  const root = temporaryProject({
    "main.cjs": `const fs = require("fs"); let mode = 0;
      exports.change = async () => { mode++; };
      exports.run = async (yes, no, none) => { ${body.replaceAll("WAIT", 'fs.promises.stat(".")')} };`,
  });
  const { change, run } = createRequire(import.meta.url)(join(root, "main.cjs"));
  setImmediate(change);
  const isWhole = await run(true, false);
  return { isWhole, isFixed: (await lint(root)).some(({ fix }) => fix) };
}

test("no call is awaited in a stretch that only seems to be cut", async () => {
  const missed: string[] = [];
  for (const { skip, place } of cases) {
    const { isWhole, isFixed } = await tried(skip, place);
    expect(isWhole, skip).toBe(true);
    if (isFixed) missed.push(`${skip} ${place}`);
  }
  expect(missed).toEqual([]);
});

test.for(["before", "after", "in a helper before"])("it is when there is a real wait %s it", async (place) => {
  expect((await tried("await WAIT;", place)).isFixed).toBe(true);
});
