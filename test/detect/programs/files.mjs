import fs, { readFileSync as read } from "node:fs";
import { readFile } from "node:fs/promises";

const own = { readFileSync: () => "only the name is the same" };
const self = read(import.meta.filename);

function readSelf() {
  return read(import.meta.filename, "utf8");
}

export async function main() {
  const sizes = [import.meta.filename].map((file) => fs.statSync(file).size);
  fs.realpathSync.native(".");
  const folder = fs.opendirSync(".");
  folder.readSync();
  folder.closeSync();
  return [self, sizes, readSelf(), own.readFileSync(), await readFile(import.meta.filename)];
}
