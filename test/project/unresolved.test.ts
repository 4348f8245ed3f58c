import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import type { Report } from "../../src/cli/report/report.js";
import { interlock } from "../cli/shop.js";
import { eslintFor, lint, temporaryProject } from "../harness/lint.js";
import { callerOf, SLOW } from "../harness/samples.js";

afterEach(() => vi.restoreAllMocks());

function watchWarnings() {
  const spy = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  return () => spy.mock.calls.map(([text]) => text);
}

/** What ESLint and the command say of a project whose main.ts has the given text. */
async function noticesOf(main: string, files: Record<string, string> = {}) {
  const warnings = watchWarnings();
  const root = temporaryProject({ "package.json": "{}", "main.ts": main, ...files });
  const reports = [...(await lint(root, {}, "main.ts")), ...(await lint(root, {}, "main.ts"))];
  const { unseen } = JSON.parse(interlock(root, "--format", "json").stdout) as Report;
  const { skippedFiles, unresolvedImports } = unseen;
  return {
    reports: [...new Set(reports.map(({ message }) => message))],
    warnings: warnings(),
    unseen: [...skippedFiles, ...unresolvedImports].map((entry) => Object.values(entry).join(": ")),
  };
}

test("a file that is not there is a warning, given once", async () => {
  expect(await noticesOf(callerOf("./gone.js"))).toEqual({
    reports: [],
    warnings: [`main.ts imports "./gone.js", but there is no such file, so what it does is not checked.`],
    unseen: ["main.ts: ./gone.js: there is no such file"],
  });
});

test.for(["@/lib/slow", "@lib/slow", "lib/slow"])("the undefined alias in %s is named", async (specifier) => {
  const reason = expect.stringContaining("defines its alias");
  expect(await noticesOf(callerOf(specifier), { "src/lib/slow.ts": SLOW })).toEqual({
    reports: [],
    warnings: [reason],
    unseen: [reason],
  });
});

test.for<[string, Record<string, string>]>([
  ["tsconfig.json", {}],
  ["base.json", { "tsconfig.json": `{ "extends": "./base" }` }],
  ["tsconfig.app.json", { "tsconfig.json": `{ "files": [], "references": [{ "path": "./tsconfig.app.json" }] }` }],
])("a broken %s is named with the import that it hides, and fails no run", async ([name, files]) => {
  const broken = `{\n"compilerOptions": {\n"paths" { "@/*": ["./lib/*"] } } }`;
  const problem = "does not parse (line 3: expected `:`)";
  expect(await noticesOf(callerOf("@/slow"), { ...files, [name]: broken, "lib/slow.ts": SLOW })).toEqual({
    reports: [],
    warnings: [
      `${name} ${problem}, so its \`paths\` are not followed.`,
      `main.ts imports "@/slow", but ${name} ${problem}, so what it does is not checked.`,
    ],
    unseen: [`${name}: it ${problem}`, `main.ts: @/slow: ${name} ${problem}`],
  });
});

test("a component whose script does not parse is a warning", async () => {
  const reason = expect.stringMatching(/^Slow.vue.*it does not parse/);
  expect(await noticesOf(callerOf("./Slow.vue"), { "Slow.vue": "<script>export function load( {</script>" })).toEqual({
    reports: [],
    warnings: [reason],
    unseen: [reason],
  });
});

test("`server` warns once that it found no handler, if there is async code", async () => {
  const warnings = watchWarnings();
  const files = { "a.js": "export async function a() {}", "b.js": "export async function b() {}" };
  const projects = [{ ...files, "c.js": "setInterval(() => {}, 1);" }, { "a.js": "export function a() {}" }, files];
  const roots = projects.map((one) => temporaryProject(one));
  for (const root of roots) expect(await lint(root, { preset: "server" })).toEqual([]);
  expect(warnings()).toEqual([expect.stringContaining(`No handler was found in ${roots[2]}, so`)]);
  expect(interlock(roots[2]!, "--roots", "handlers")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("No handler was found"),
  });
});

test.for(["./generated/client", "./schema.gen", "./made/routes.js", "../dist/app.js", "./.cache/list"])(
  "%s, which a build writes, is listed by the command alone",
  async (specifier) => {
    expect(await noticesOf(callerOf(specifier), { ".gitignore": "made/\n" })).toEqual({
      reports: [],
      warnings: [],
      unseen: [`main.ts: ${specifier}: it has not been generated or built`],
    });
  },
);

test.for([
  ...["./logo.svg", "./notes?raw", "virtual:routes", "left-pad", "@acme/ui", "$app/server"].map(callerOf),
  callerOf("@acme/store"),
  `import type { PageLoad } from "./$types";\nexport const load: PageLoad = () => ({});`,
])("nothing is said of %j", async (main) => {
  const manifest = JSON.stringify({ dependencies: { "@sveltejs/kit": "2", "@acme/store": "1" } });
  const files = { "package.json": manifest, "acme/store.ts": SLOW, "left-pad.ts": SLOW };
  expect(await noticesOf(main, files)).toEqual({ reports: [], warnings: [], unseen: [] });
});

test("a project gets ten warnings at most", async () => {
  const calls = Array.from({ length: 12 }, (_, n) => `import { f${n} } from "./gone${n}.js"; f${n}();`);
  const { warnings, unseen } = await noticesOf(calls.join("\n"));
  expect([warnings.length, unseen.length]).toEqual([10, 12]);
  expect(warnings.at(-1)).toContain('lists any others under "Not seen"');
});

test("an optional require is no warning", async () => {
  const main = `let local;\ntry { local = require("./local"); } catch {}\nlocal?.apply();`;
  expect((await noticesOf(main)).warnings).toEqual([]);
});

test("an import that is being typed is no warning", async () => {
  const warnings = watchWarnings();
  const root = temporaryProject({ "package.json": "{}", "main.ts": callerOf("./slow"), "slow.ts": SLOW });
  const [result] = await eslintFor(root).lintText(callerOf("./slo"), { filePath: join(root, "main.ts") });
  expect([result?.messages, warnings()]).toEqual([[], []]);
});
