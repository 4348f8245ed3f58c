// One of several processes that run the racy programs at the same time.
import fs from "node:fs";
import { createRequire, syncBuiltinESMExports } from "node:module";
import { pathToFileURL } from "node:url";

// A synchronous update takes microseconds. A pause after its read makes the processes meet, however they are scheduled.
const { readFileSync } = fs;
fs.readFileSync = (path, options) => {
  const text = readFileSync(path, options);
  if (String(path).endsWith("keys.json")) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3);
  return text;
};
syncBuiltinESMExports();

const require = createRequire(import.meta.url);

async function runScript(entry, key) {
  process.env.KEY = key;
  delete require.cache[entry];
  await (entry.endsWith(".cjs") ? require(entry) : import(`${pathToFileURL(entry)}?${key}`));
  return process.env.ADDED;
}

process.on("message", async ({ entry, keys }) => {
  const answers = [];
  if (/script\.\w+$/.test(entry)) {
    for (const key of keys) answers.push(await runScript(entry, key).catch(String));
  } else {
    const program = entry.endsWith(".cjs") ? require(entry) : await import(pathToFileURL(entry));
    answers.push(...(await Promise.all(keys.map((key) => (async () => program.add(key))().catch(String)))));
  }
  process.send(answers);
});
