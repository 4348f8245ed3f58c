import * as crypto from "node:crypto";
import { promisify } from "node:util";
import zlib from "node:zlib";

class Archive {
  constructor(text) {
    this.bytes = zlib.gzipSync(text);
  }
}

export async function main() {
  await new Promise((resolve) => crypto.randomBytes(65536, resolve));
  crypto.randomBytes(65535);
  const salt = crypto.randomBytes(65536);
  crypto.pbkdf2Sync("secret", salt, 1, 8, "sha256");
  crypto.createHash("sha256").update(salt).digest();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
  return promisify(zlib.gunzip)(new Archive("text").bytes);
}
