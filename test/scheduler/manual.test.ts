import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { ROOT, runNode } from "./run-node.js";

describe.concurrent.each(["scheduler", "testing", "detector"])("docs/%s.md", (page) => {
  it("has JavaScript examples that print what they say", async () => {
    const text = await readFile(join(ROOT, "docs", `${page}.md`), "utf8");
    const examples = Array.from(text.matchAll(/^```js\n([^]*?)^```/gm), ([, source = ""]) => source);
    expect(examples).not.toEqual([]);
    await Promise.all(
      examples.map(async (source) => {
        const stdout = `${/^\/\/ prints: (.*)/m.exec(source)?.[1]?.replaceAll(", ", "\n")}\n`;
        const result = await runNode(["--input-type=module", "--eval", source], { FORCE_COLOR: "0" });
        expect(result, source).toEqual({ code: 0, stdout, stderr: "" });
      }),
    );
  });
});
