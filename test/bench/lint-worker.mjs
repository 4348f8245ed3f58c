// One side of one row of the lint benchmark. It is plain JavaScript on the built plugin, so that no loader is measured.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import parser from "@typescript-eslint/parser";
import { ESLint } from "eslint";

const { side, task, root, files } = JSON.parse(process.argv[2]);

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
  overrideConfig: [{ files: ["**/*.ts"], languageOptions: { parser } }, ...(await SIDES[side]())],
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

/** The texts that a file goes through as a comment is typed at its end. */
function typedComment(text) {
  const typing = "Reads the settings once more.";
  return [...typing].map((_, index) => `${text}\n// ${typing.slice(0, index + 1)}\n`);
}

const ONE_LINE_CALL = /^ +((?:const|return|await|this\.).*\(.*\));$/gm;
const CLOSERS = { "(": ")", "[": "]", "{": "}", '"': '"', "'": "'", "`": "`" };

/** The same as its middle one-line statement with a call is typed anew, in an editor that closes brackets and quotes. */
function typedStatement(text) {
  const statements = [...text.matchAll(ONE_LINE_CALL)];
  if (statements.length === 0) return [];
  const { index, 0: line, 1: statement } = statements[statements.length >> 1];
  const start = index + line.indexOf(statement);
  const closers = [];
  return [...statement].map((character, at) => {
    if (character === closers[0]) closers.shift();
    else if (character in CLOSERS) closers.unshift(CLOSERS[character]);
    return text.slice(0, start + at + 1) + closers.join("") + text.slice(start + statement.length);
  });
}

/** The CPU time of each re-lint. Half-typed code that does not parse runs no rule, so it is left out. */
async function type(keystrokes) {
  const samples = [];
  for (const filePath of [files.at(-2), ...files].map((file) => join(root, file))) {
    const text = readFileSync(filePath, "utf8");
    await eslint.lintText(text, { filePath });
    const times = [];
    for (const edited of keystrokes(text)) {
      const began = cpuMs();
      const [{ fatalErrorCount }] = await eslint.lintText(edited, { filePath });
      if (fatalErrorCount === 0) times.push(cpuMs() - began);
      await setImmediate();
    }
    samples.push(times);
  }
  // The first round warms the compiler up.
  return { samples: samples.slice(1).flat() };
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
  comment: () => type(typedComment),
  statement: () => type(typedStatement),
  edits: editForLong,
};

const result = await TASKS[task]();
console.log(JSON.stringify({ ...result, cpu: cpuMs() / 1000, memory: process.resourceUsage().maxRSS / 1024 }));
