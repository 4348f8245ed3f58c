import { join } from "node:path";
import { defineConfig } from "vitest/config";

// These tests patch Node's own modules, or use locks and timers that are kept per thread, so each file needs a process
// to itself. The others share one, and with it the cost of loading ESLint, TypeScript and the plugin.
const RUNTIME = "test/{locks,scheduler,testing,detect,temporal}/**/*.test.ts";

// These scripts build first. Node runs the build much faster than Vitest runs the source, so the lint tests import that.
const IS_BUILT = ["test", "stress"].includes(process.env.npm_lifecycle_event ?? "");
const DIST = join(import.meta.dirname, "dist");
const alias = IS_BUILT ? [{ find: /^(?:\.\.\/)+((?:src|rules)\/.*\.js)$/, replacement: `${DIST}/$1` }] : [];

export default defineConfig(({ mode }) => ({
  test: {
    globalSetup: "test/harness/temporary-folder.ts",
    // The default leaves a core idle, which on two cores is half the machine.
    maxWorkers: "100%",
    // Many tests start real processes, which is slow on a busy machine.
    testTimeout: mode === "stress" ? 900_000 : 120_000,
    hookTimeout: 300_000,
    projects: [
      {
        extends: true,
        mode,
        test: {
          name: "lint",
          include: ["test/**/*.test.ts"],
          exclude: [RUNTIME],
          isolate: false,
          alias,
          server: { deps: { external: [/\/dist\/(?:src|rules)\//] } },
        },
      },
      { extends: true, mode, test: { name: "runtime", include: [RUNTIME] } },
    ],
  },
}));
