import { defineConfig } from "vitest/config";

// These tests patch Node's own modules, or use locks and timers that are kept per thread, so each file needs a process
// to itself. The others share one, and with it the cost of loading ESLint, TypeScript and the plugin.
const RUNTIME = "test/{locks,scheduler,testing,detect,temporal}/**/*.test.ts";

export default defineConfig(({ mode }) => ({
  test: {
    globalSetup: "test/harness/temporary-folder.ts",
    // The default leaves a core idle, which on two cores is half the machine.
    maxWorkers: "100%",
    // Many tests start real processes, which is slow on a busy machine.
    testTimeout: 120_000,
    hookTimeout: 300_000,
    projects: [
      {
        extends: true,
        mode,
        test: { name: "lint", include: ["test/**/*.test.ts"], exclude: [RUNTIME], isolate: false },
      },
      { extends: true, mode, test: { name: "runtime", include: [RUNTIME] } },
    ],
  },
}));
