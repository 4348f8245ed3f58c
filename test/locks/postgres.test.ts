import { once } from "node:events";
import { existsSync } from "node:fs";
import { type AddressInfo, type Socket, connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import {
  type LockOptions,
  lockFile,
  postgresLocks,
  tryLockFile,
  updateFile,
  withFileLock,
  withFileLockSync,
} from "../../src/runtime/locks/index.js";
import { timeout } from "../../src/runtime/scheduler/index.js";
import { STRESS } from "../harness/stress.js";
import { afterTest, alongside, eventually, scratchFile, startProcess } from "./actors.js";
import { conformance } from "./conformance.js";
import { type Cluster, PGBOUNCER, POSTGRES_BIN, freePort, startCluster, startPooler } from "./postgres-cluster.js";
import { available } from "./requirements.js";

/** The documented key of the file `$1`, and the rows of `pg_locks` for it. */
const KEY = "('x' || left(encode(sha256(convert_to($1, 'UTF8')), 'hex'), 16))::bit(64)::bigint";
const ON_FILE = `locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = ${KEY}`;

describe.runIf(available("a PostgreSQL server", POSTGRES_BIN !== undefined))("postgresLocks", () => {
  let cluster: Cluster;
  let pool: pg.Pool;
  const options: LockOptions = {};
  const remote: { postgres?: object } = {};

  beforeAll(async () => {
    cluster = await startCluster();
    pool = new pg.Pool({ ...cluster.config, max: 40 });
    options.backend = postgresLocks(pool);
    remote.postgres = cluster.config;
  });
  afterAll(async () => {
    pool?.on("error", () => undefined);
    await cluster?.stop();
  });

  function poolWith(config: pg.PoolConfig) {
    const other = new pg.Pool({ ...cluster.config, ...config }).on("error", () => undefined);
    afterTest(() => other.end());
    return other;
  }
  const advisoryLocks = async (file: string) =>
    (await pool.query<{ granted: boolean }>(`SELECT granted FROM pg_locks WHERE ${ON_FILE}`, [file])).rows;
  const disconnectHolders = (file: string) =>
    pool.query(`SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE ${ON_FILE}`, [file]);

  // First, since it waits longest.
  alongside("a network that falls silent aborts the signal", async () => {
    const sockets: Socket[] = [];
    const relay = createServer((client) => {
      const server = connect(cluster.config.port, cluster.config.host);
      sockets.push(client, server);
      client.pipe(server).pipe(client);
    }).listen(0, "127.0.0.1");
    await once(relay, "listening");
    const backend = postgresLocks(poolWith({ port: (relay.address() as AddressInfo).port }));
    const lock = await lockFile(scratchFile(), { backend });
    for (const socket of sockets) socket.unpipe();
    await once(lock.signal, "abort");
    await expect(lock.release()).rejects.toThrow("no answer");
    for (const socket of sockets) socket.destroy();
    relay.close();
  });

  alongside("the key is the documented one, whatever the path holds", async () => {
    const file = scratchFile("'; SELECT 1 --é");
    const isFree = async () =>
      (await pool.query<{ free: boolean }>(`SELECT pg_try_advisory_xact_lock(${KEY}) AS free`, [file])).rows[0]?.free;
    expect([await withFileLock(file, isFree, options), await isFree()]).toEqual([false, true]);
    expect(existsSync(`${file}.lok`)).toBe(false);
  });

  alongside("a cancelled task leaves the server's queue", async () => {
    const [file, holder] = [scratchFile(), await startProcess(remote)];
    await holder.call("lock", file);
    await expect(timeout(200, () => lockFile(file, options))).rejects.toMatchObject({ name: "TimeoutError" });
    await eventually(async () => expect(await advisoryLocks(file)).toEqual([{ granted: true }]));
  });

  alongside("the server's time limits end neither a wait nor a hold, and are back afterwards", async () => {
    const strict = poolWith({ max: 1, statement_timeout: 500, idle_in_transaction_session_timeout: 500 });
    const [file, holder] = [scratchFile(), await startProcess(remote)];
    await holder.call("lock", file);
    const work = () => sleep(1100).then(() => holder.call("isFree", file));
    const result = withFileLock(file, work, { backend: postgresLocks(strict) });
    await sleep(700).then(() => holder.call("release"));
    expect(await result).toBe(false);
    expect((await strict.query("SHOW statement_timeout")).rows).toEqual([{ statement_timeout: "500ms" }]);
  });

  alongside("a held lock keeps no snapshot, which would hold back vacuum", async () => {
    const file = scratchFile();
    const query = `SELECT backend_xmin, backend_xid FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE ${ON_FILE}`;
    const { rows } = await withFileLock(file, () => pool.query(query, [file]), options);
    expect(rows).toEqual([{ backend_xmin: null, backend_xid: null }]);
  });

  alongside("a pool with no connection to spare is named, and nested calls need none", async () => {
    const [small, file] = [poolWith({ max: 1 }), scratchFile()];
    await withFileLock(
      file,
      async () => {
        expect(await withFileLock(file, () => "nested", { backend: postgresLocks(small) })).toBe("nested");
        const another = lockFile(scratchFile(), { backend: postgresLocks(small), timeout: 10 });
        await expect(another).rejects.toThrow("the PostgreSQL pool gave no connection");
      },
      { backend: postgresLocks(small) },
    );
    await eventually(() => expect(small.idleCount).toBe(1));
  });

  /** How a wait ended. The bounds that follow are far above any delay of a loaded machine, and far below a hang. */
  const ending = (waiting: Promise<unknown>) =>
    Promise.race([
      waiting.then(
        () => "held",
        (error: { code: string }) => error.code,
      ),
      sleep(4000, "hung", { ref: false }),
    ]);

  /** With no connection to be had until `free` is called, a wait ends as it was told to, and only so. */
  async function expectOwnBounds(exhausted: pg.Pool, free: () => unknown) {
    const backend = postgresLocks(exhausted);
    const files = [scratchFile(), scratchFile(), scratchFile()];
    const patient = withFileLock(files[2]!, () => "held", { backend });
    const short = [{ timeout: 300 }, { signal: AbortSignal.timeout(300) }].map((limit, i) =>
      ending(lockFile(files[i]!, { backend, ...limit })),
    );
    expect(await Promise.all(short)).toEqual(["ELOCKTIMEOUT", "ABORT_ERR"]);
    await Promise.race([patient, sleep(700)]);
    await free();
    expect(await patient).toBe("held");
    await eventually(async () =>
      expect([(await Promise.all(files.map(advisoryLocks))).flat(), exhausted.idleCount]).toEqual([
        [],
        exhausted.totalCount,
      ]),
    );
  }

  alongside("an exhausted pool does not stretch a wait, nor its connectionTimeoutMillis shorten one", async () => {
    const small = poolWith({ max: 1, connectionTimeoutMillis: 100 });
    const client = await (eventually(() => small.connect()) as Promise<pg.PoolClient>);
    await expectOwnBounds(small, () => client.release());
  });

  alongside("nor does a server with no connection left", async () => {
    await pool.query("CREATE ROLE limited LOGIN CONNECTION LIMIT 0");
    await expectOwnBounds(poolWith({ user: "limited" }), () => pool.query("ALTER ROLE limited CONNECTION LIMIT -1"));
  });

  describe.runIf(available("PgBouncer", PGBOUNCER !== undefined))("behind PgBouncer", { concurrent: !STRESS }, () => {
    alongside("an exhausted pooler does not stretch a wait, nor its query_wait_timeout shorten one", async () => {
      const pooled = poolWith({
        port: await startPooler(cluster, "default_pool_size = 1", "query_wait_timeout = 0.5"),
      });
      const client = await pooled.connect();
      await client.query("BEGIN");
      await expectOwnBounds(pooled, () => client.query("COMMIT").finally(() => client.release()));
    });

    alongside("the lock excludes, outlasts query_timeout, and is not left behind by a cancelled wait", async () => {
      const backend = postgresLocks(poolWith({ port: await startPooler(cluster, "query_timeout = 0.3") }));
      const file = scratchFile();
      const lock = await lockFile(file, options);
      expect(await ending(lockFile(file, { backend, signal: AbortSignal.timeout(100) }))).toBe("ABORT_ERR");
      const waiting = withFileLock(file, () => tryLockFile(file, options), { backend });
      await Promise.race([waiting, sleep(800)]).then(lock.release);
      expect(await waiting).toBeNull();
      await eventually(async () => expect(await advisoryLocks(file)).toEqual([]));
    });
  });

  alongside("a pool's query_timeout does not shorten a wait, and still applies to its other queries", async () => {
    const [impatient, file] = [poolWith({ query_timeout: 50 }), scratchFile()];
    const lock = await lockFile(file, options);
    const waiting = withFileLock(file, () => "held", { backend: postgresLocks(impatient) });
    await Promise.race([waiting, sleep(300)]).then(lock.release);
    expect([await waiting, await advisoryLocks(file)]).toEqual(["held", []]);
    await expect(impatient.query("SELECT pg_sleep(0.5)")).rejects.toThrow("Query read timeout");
  });

  alongside("a server that is down, a single client and the synchronous form are errors", async () => {
    const backend = postgresLocks(poolWith({ port: await freePort() }));
    const message: unknown = expect.stringContaining("ECONNREFUSED");
    await expect(tryLockFile(scratchFile(), { backend })).rejects.toMatchObject({ code: "ELOCKBACKEND", message });
    expect(() => postgresLocks(new pg.Client() as never)).toThrow("needs a pg.Pool");
    expect(() => withFileLockSync(scratchFile(), () => 0, options)).toThrow("no synchronous form");
  });

  conformance({ options, remote, holder: () => "PostgreSQL session" });

  test("a lost connection aborts the signal", async () => {
    const file = scratchFile();
    const lock = await lockFile(file, options);
    await Promise.all([once(lock.signal, "abort"), disconnectHolders(file)]);
    expect(lock.signal.reason).toMatchObject({ code: "ELOCKOWNER" });
    await expect(lock.release()).rejects.toMatchObject({ code: "ELOCKOWNER" });
    expect(pool.totalCount).toBe(pool.idleCount);
  });

  test("an update whose connection was lost is not written", async () => {
    const file = scratchFile();
    const change = () => disconnectHolders(file).then(() => "late");
    await expect(updateFile(file, change, options)).rejects.toMatchObject({ code: "ELOCKOWNER" });
    expect(existsSync(file)).toBe(false);
  });
});
