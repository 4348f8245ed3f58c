import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/harness/temporary-folder.ts",
    // Many tests start real processes, which is slow on a busy machine.
    testTimeout: 120_000,
    hookTimeout: 300_000,
  },
});
