// Runs the examples of docs/locks.md as they are printed.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratchFile } from "./actors.js";
import { available, succeeds } from "./requirements.js";

function example(containing: string) {
  const blocks = Array.from(readFileSync("docs/locks.md", "utf8").matchAll(/```js\n(.*?)```/gs), (match) => match[1]!);
  const script = scratchFile("example.mjs");
  const cwd = dirname(script);
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(resolve("."), join(cwd, "node_modules/eslint-plugin-interlock"));
  const run = (ending = "") => {
    writeFileSync(script, blocks.find((block) => block.includes(containing)) + ending);
    return execFileSync(process.execPath, [script], { cwd, encoding: "utf8" });
  };
  return { cwd, run, read: (name: string) => readFileSync(join(cwd, name), "utf8") };
}

test("the opening example counts twice", () => {
  const { run, read } = example("visits.txt");
  run();
  expect(read("visits.txt")).toBe("2");
});

test.runIf(available("flock", succeeds(["flock", "--version"])))(
  "the mail recipe skips and lists busy mailboxes",
  async () => {
    const { cwd, run, read } = example("function deliver");
    for (const name of ["ann", "bob"]) writeFileSync(join(cwd, name), "old\n");
    const mailReader = spawn("flock", ["bob", "-c", "echo reading; cat"], { cwd });
    onTestFinished(() => void mailReader.stdin.end());
    await once(mailReader.stdout, "data");
    const deliver = (names: string[]) => run(`console.log(String(await deliver(${JSON.stringify(names)}, "new\\n")))`);

    expect(deliver(["ann", "bob", "cy"])).toBe("bob\n");
    expect(["ann", "bob", "cy"].map(read)).toEqual(["old\nnew\n", "old\n", "new\n"]);
    mailReader.stdin.end();
    await once(mailReader, "exit");
    expect([deliver(["bob"]), read("bob")]).toEqual(["\n", "old\nnew\n"]);
  },
);
