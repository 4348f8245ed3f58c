import { join } from "node:path";
import { Linter } from "eslint";
import fc from "fast-check";
import { expect, test } from "vitest";
import plugin from "../../rules/index.js";
import { LiveAnalysis } from "../../src/analysis/incremental/live-analysis.js";
import { Project } from "../../src/analysis/project/project.js";
import { projectAt } from "../../src/eslint/projects.js";
import { temporaryProject, writeFiles } from "../harness/lint.js";
import { STRESS } from "../harness/stress.js";

const STORE = `import fs from "node:fs";
export const store = {
  get slow() { return fs.readFileSync("a.json"); },
  load: (path) => fs.promises.readFile(path, "utf8"),
  loadNow: (path) => fs.readFileSync(path, "utf8"),
  save: (path, text) => fs.promises.writeFile(path, text),
};
`;

/** Each word can be swapped for one beside it, and nearly every swap changes a finding. */
const CHOICES = [
  ["slo", "slow", "slower"],
  ["store", "stor"],
  ["load", "loadNow", "loadN"],
  ["a.json", "b.json"],
  ["a.json", "b.json"],
  ["handle", "handler"],
  ["hello", "hello there"],
];

function program([getter, object, load, from, to, name, greeting]: readonly string[]) {
  return `import { store } from "./store.js";
export async function ${name}() {
  console.log("${greeting}");
  ${object}.${getter};
  const text = await store.${load}("${from}");
  await store.save("${to}", text + "!");
}
`;
}

const FIRST = CHOICES.map(([first]) => first!);

function lintIn(root: string, file: string, text: string) {
  const config = [plugin.configs.recommended, { settings: { interlock: { root } } }];
  return new Linter({ cwd: root }).verify(text, config, join(root, file));
}

test("as words are retyped and saved, the warm results equal a cold run's", () => {
  const outcomes = new Set<string>();
  const keystroke = fc.record({
    word: fc.nat(CHOICES.length - 1),
    choice: fc.nat(5),
    then: fc.constantFrom("go on", "go on", "go on", "save", "look at the saved file"),
  });
  const property = fc.property(fc.array(keystroke, { minLength: 8, maxLength: 12 }), (keystrokes) => {
    const words = [...FIRST];
    let saved = program(words);
    const root = temporaryProject({ "store.js": STORE, "main.js": saved });
    const seen = [];
    for (const { word, choice, then } of keystrokes) {
      words[word] = CHOICES[word]![choice % CHOICES[word]!.length]!;
      const text = program(words);
      seen.push({ text, warm: lintIn(root, "main.js", text) });
      if (then === "save") writeFiles(root, { "main.js": (saved = text) });
      if (then === "look at the saved file") seen.push({ text: saved, warm: lintIn(root, "main.js", saved) });
    }
    for (const { text, warm } of seen) {
      expect(warm, text).toEqual(lintIn(temporaryProject({ "store.js": STORE, "main.js": text }), "main.js", text));
      outcomes.add(warm.map(({ message }) => message).join());
    }
  });
  fc.assert(property, {
    seed: Number(process.env.SEED ?? 1),
    numRuns: Number(process.env.RUNS ?? (STRESS ? 300 : 10)),
  });
  expect(outcomes.size).toBeGreaterThan(8);
});

test("typing on after a save leaves the saved file as it was", () => {
  const root = temporaryProject({ "store.js": STORE, "main.js": "" });
  const project = new Project(root);
  const path = join(root, "main.js");
  project.view({ path, text: program(FIRST) });
  writeFiles(root, { "main.js": program(FIRST) });
  project.view({ path, text: program(FIRST.with(6, "hello there")) });
  const [main] = project.view().snapshot.files;
  expect(JSON.stringify(main!.ir)).toContain('"hello"');
});

/** The texts of a file as `word` is typed into it, a character at a time. */
function typings(template: string, word: string) {
  return [...word].map((_, index) => template.replace("§", word.slice(0, index + 1)));
}

const inFunction = (body: string) => `import { store } from "./store.js";\nexport async function run() { ${body} }\n`;

test.for([
  ["a variable's name", "const § = 1;", "greeting"],
  ["a message", 'console.log("§");', "good morning"],
  ["a property that is not called", "store.§;", "loadNow"],
])("the graph stays while %s is typed", ([, body, word]) => {
  const root = temporaryProject({ "store.js": STORE, "main.js": "" });
  const project = new Project(root);
  const live = new LiveAnalysis([], undefined, true);
  const texts = typings(inFunction(body!), word!);
  const analyses = texts.map((text) => live.at(project.view({ path: join(root, "main.js"), text }).snapshot));
  expect(new Set(analyses.slice(1)).size).toBe(1);
  expect(JSON.stringify(analyses.at(-1)!.graph.moduleAt(join(root, "main.js"))!.ir)).toContain(`"${word}"`);
});

test.for(["store.§;", "§;", "console.log(options.§);"])(
  "it stays in a file with findings and fixes too: %s",
  (body) => {
    const root = temporaryProject({ "store.js": STORE, "main.js": "" });
    const text = `${program(FIRST)}import fs from "node:fs";
    const helper = (path) => fs.statSync(path);
    export const size = async (file) => helper(file.path).size;
    export function other(count, options) { ${body} }`;
    const snapshots = typings(text, "quietly").map((typed) => {
      expect(new Set(lintIn(root, "main.js", typed).map(({ ruleId }) => ruleId)).size).toBe(2);
      return projectAt(root, []).view({ path: join(root, "main.js"), text: typed }).snapshot;
    });
    expect(new Set(snapshots.slice(1)).size).toBe(1);
  },
);

test.for([
  ["a getter", "store.§;", "slower", [0, 0, 0, 1, 0, 0]],
  ["a method", 'store.§("a");', "loadNow", [0, 0, 0, 0, 0, 0, 1]],
  ["a key", 'store["§"]("a");', "loadNow", [0, 0, 0, 0, 0, 0, 1]],
  ["a path", 'await store.save("abcd", (await store.load("§")) + 1);', "abcde", [0, 0, 0, 1, 0]],
] as const)("%s is reported on the keystroke that completes it", ([, body, word, counts]) => {
  const root = temporaryProject({ "store.js": STORE, "main.js": "" });
  expect(typings(inFunction(body), word).map((text) => lintIn(root, "main.js", text).length)).toEqual(counts);
});
