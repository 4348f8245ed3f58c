import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import pg from "pg";
import { eventually } from "./actors.js";

const DEBIAN = "/usr/lib/postgresql";

/** The folder of PostgreSQL's server programs, if they are installed. */
export const POSTGRES_BIN = [
  ...(process.env.PATH ?? "").split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : []),
].find((folder) => existsSync(join(folder, "initdb")) && existsSync(join(folder, "postgres")));

export interface Cluster {
  readonly config: { host: string; port: number; user: string; database: string };
  stop(): Promise<void>;
}

/** A throwaway server on loopback. */
export async function startCluster(): Promise<Cluster> {
  const data = mkdtempSync(join(tmpdir(), "interlock-postgres-"));
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
  if (user) chownSync(data, user.uid, user.gid);
  const options = { ...user, cwd: data };
  execFileSync(
    join(POSTGRES_BIN!, "initdb"),
    ["-D", data, "-U", "test", "-A", "trust", "--no-sync", "--no-locale"],
    options,
  );

  const config = { host: "127.0.0.1", port: await freePort(), user: "test", database: "postgres" };
  const args = ["-D", data, "-h", config.host, "-p", String(config.port), "-k", "", "-F"];
  const server = spawn(join(POSTGRES_BIN!, "postgres"), args, { ...options, stdio: "ignore" });
  const exited = once(server, "exit");
  const stop = async () => {
    server.kill("SIGQUIT");
    await exited;
    rmSync(data, { recursive: true, force: true });
  };
  try {
    await eventually(async () => {
      const client = new pg.Client(config);
      await client.connect();
      await client.end();
    });
  } catch (error) {
    await stop();
    throw error;
  }
  return { config, stop };
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
