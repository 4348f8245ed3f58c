import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY } from "../harness/lint.js";

test("no source file imports itself, however indirectly, even for a type", () => {
  const files = readdirSync(join(REPOSITORY, "src"), { recursive: true, encoding: "utf8" });
  const imports = new Map(
    files
      .filter((file) => file.endsWith(".ts"))
      .map((file) => {
        const text = readFileSync(join(REPOSITORY, "src", file), "utf8");
        const specifiers = [...text.matchAll(/^(?:import|export) [^;]*? from "(\..*)\.js";$/gm)];
        return [file, specifiers.map(([, specifier]) => join(dirname(file), `${specifier}.ts`))];
      }),
  );
  const circles: string[] = [];
  const finished = new Set<string>();
  const visit = (file: string, path: string[]) => {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(" → "));
    else if (!finished.has(file)) for (const next of imports.get(file) ?? []) visit(next, [...path, file]);
    finished.add(file);
  };
  for (const file of imports.keys()) visit(file, []);
  expect([...imports.values()].flat().length).toBeGreaterThan(500);
  expect(circles).toEqual([]);
});
