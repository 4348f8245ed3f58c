import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import pg from "pg";
import { afterTest, eventually, scratchFile } from "./actors.js";
import { findProgram } from "./requirements.js";

const DEBIAN = "/usr/lib/postgresql";

/** The folder of PostgreSQL's server programs, if they are installed. */
export const POSTGRES_BIN = [
  ...(process.env.PATH ?? "").split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : []),
].find((folder) => existsSync(join(folder, "initdb")) && existsSync(join(folder, "postgres")));

export const PGBOUNCER = findProgram("pgbouncer", "/usr/sbin");

/** PostgreSQL and PgBouncer refuse to run as root. */
const USER = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

export interface Cluster {
  readonly config: { host: string; port: number; user: string; database: string };
  stop(): Promise<void>;
}

/** A throwaway server on loopback. */
export async function startCluster(): Promise<Cluster> {
  const data = mkdtempSync(join(tmpdir(), "interlock-postgres-"));
  if (USER) chownSync(data, USER.uid, USER.gid);
  const options = { ...USER, cwd: data };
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
    await untilServing(config);
  } catch (error) {
    await stop();
    throw error;
  }
  return { config, stop };
}

/** PgBouncer, pooling by transaction in front of `cluster` until the test ends. Gives its port. */
export async function startPooler({ config }: Cluster, ...settings: string[]): Promise<number> {
  const [file, port] = [scratchFile("pgbouncer.ini"), await freePort()];
  const database = `postgres = host=${config.host} port=${config.port} user=${config.user}`;
  const own = [`listen_addr = ${config.host}`, `listen_port = ${port}`, "unix_socket_dir =", "auth_type = any"];
  writeFileSync(
    file,
    ["[databases]", database, "[pgbouncer]", "pool_mode = transaction", ...own, ...settings, ""].join("\n"),
  );
  const pooler = spawn(PGBOUNCER!, [file], { ...USER, stdio: "ignore" });
  afterTest(() => void pooler.kill("SIGKILL"));
  await untilServing({ ...config, port });
  return port;
}

function untilServing(config: Cluster["config"]): Promise<unknown> {
  return eventually(async () => {
    const client = new pg.Client(config);
    await client.connect();
    await client.end();
  });
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
