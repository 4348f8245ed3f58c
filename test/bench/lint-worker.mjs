// One side of one row of the lint benchmark. It is plain JavaScript on the built plugin, so that no loader is measured.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import parser from "@typescript-eslint/parser";
import { ESLint } from "eslint";

const { side, task, root, files, typings } = JSON.parse(process.argv[2]);

const WARM_UP = 8;

const noOp = {
  plugins: { peer: { rules: { "no-op": { create: () => ({ Program() {} }) } } } },
  rules: { "peer/no-op": "error" },
};
const typed = { languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: root } } };
const SIDES = {
  interlock: async () => [(await import("../../dist/rules/index.js")).default.configs.recommended],
  "no-op": async () => [noOp],
  typed: async () => [typed, noOp],
  "no-sync": async () => [
    typed,
    { plugins: { n: (await import("eslint-plugin-n")).default }, rules: { "n/no-sync": "error" } },
  ],
};

const eslint = new ESLint({
  cwd: root,
  overrideConfigFile: true,
  allowInlineConfig: false,
  fix: task === "fix",
  overrideConfig: [{ files: ["**/*.{ts,js}"], languageOptions: { parser } }, ...(await SIDES[side]())],
});

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function countFindings(results) {
  const messages = results.flatMap((result) => result.messages);
  const fatal = messages.find((message) => message.fatal);
  if (fatal) throw new Error(`${side} could not lint: ${fatal.message}`);
  return messages.length;
}

const CLOSERS = { "(": ")", "[": "]", "{": "}", '"': '"', "'": "'", "`": "`" };

/**
 * The texts that a file goes through as a statement is typed on a new line, in an editor that closes brackets and
 * quotes. Typing over a closer gives no new text.
 */
function keystrokes(text, { at, statement }) {
  const closers = [];
  const texts = [...statement].map((character, index) => {
    if (character === closers[0]) closers.shift();
    else if (character in CLOSERS) closers.unshift(CLOSERS[character]);
    return `${text.slice(0, at)}${statement.slice(0, index + 1)}${closers.join("")}\n${text.slice(at)}`;
  });
  return new Set(texts);
}

/** The elapsed and the CPU time of each re-lint. Half-typed code that does not parse runs no rule, so it is left out. */
async function type() {
  const samples = [];
  let caught = 0;
  for (const typing of typings) {
    const filePath = join(root, typing.file);
    const text = readFileSync(filePath, "utf8");
    const before = countFindings(await eslint.lintText(text, { filePath }));
    const times = [];
    let after = before;
    for (const edited of keystrokes(text, typing)) {
      const [cpu, began] = [cpuMs(), performance.now()];
      const [{ fatalErrorCount, messages }] = await eslint.lintText(edited, { filePath });
      if (fatalErrorCount === 0) times.push({ elapsed: performance.now() - began, cpu: cpuMs() - cpu });
      after = messages.length;
      await setImmediate();
    }
    samples.push(times);
    if (after > before) caught++;
  }
  // The first few statements warm the compiler up, and the very first edit builds the graph that can follow edits.
  return { keystrokes: samples.slice(WARM_UP).flat(), findings: caught };
}

/** The live heap, in MB, after each thousand of 5,000 edits: to buffers, and every tenth one to the disk. */
async function editForLong() {
  const originals = files.map((file) => readFileSync(join(root, file), "utf8"));
  const samples = [];
  for (let edit = 1; edit <= 5000; edit++) {
    const index = Math.floor(edit / 7) % files.length;
    const filePath = join(root, files[index]);
    const text = `${originals[index]}\nexport async function added${edit}() { await import("./missing${edit}.js"); }\n`;
    if (edit % 10 === 0) writeFileSync(filePath, text);
    countFindings(await eslint.lintText(text, { filePath }));
    await setImmediate();
    if (edit % 1000 > 0) continue;
    globalThis.gc();
    samples.push(process.memoryUsage().heapUsed / 2 ** 20);
  }
  return { samples };
}

const TASKS = {
  lint: async () => ({ findings: countFindings(await eslint.lintFiles(files)) }),
  fix: async () => ({ fixed: (await eslint.lintFiles(files)).filter(({ output }) => output).length }),
  type,
  edits: editForLong,
};

const result = await TASKS[task]();
console.log(JSON.stringify({ ...result, cpu: cpuMs() / 1000, memory: process.resourceUsage().maxRSS / 1024 }));
