import { expect, test } from "vitest";
import { temporaryProject } from "../harness/lint.js";
import { interlock, SHOP } from "./shop.js";

const NAMES = [
  '/"] --> x["',
  "/a\nend\nclick n0 call alert()",
  "/<img src=x onerror=alert(1)>&amp;#35;",
  "/%%{init: {}}%% ;",
  "/ direction TB style a:#f00;",
  "/$$x^2$$ fa:fa-car **bold** _it_ [a](b) www.example.com",
  "/\u001b[31m\u202e\\ 😀 {{x}} \\n ﬂ°°35¶ß",
];

const routes = NAMES.map((name) => `app.get(${JSON.stringify(name)}, () => require("fs").statSync("."));`);
const root = temporaryProject({ "[id] (1).js": routes.join("\n") });

const STATEMENT = /^ {2}(n\d+ --> n\d+|(?:n\d+|note)(?:\[|\(\[|\{\{|\[\()"(?<label>.*)"(?:\]|\]\)|\}\}|\)\]))$/;

/** The labels of a chart as they are drawn. Fails on a line that is not one node or edge, with a plain label. */
function labelsOf(chart: string) {
  const [head, ...lines] = chart.trimEnd().split("\n");
  expect(head).toBe("flowchart LR");
  return lines.flatMap((line) => {
    expect(line).toMatch(STATEMENT);
    const label = STATEMENT.exec(line)?.groups?.label;
    if (label === undefined) return [];
    expect(label.replace(/#\d+;|<br>|:\d+$/g, "")).toMatch(/^[\p{L}\p{N} ./,-]*$/u);
    expect(label).not.toMatch(/direction\s|www\./);
    const decoded = label.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(Number(code)));
    expect(decoded).not.toMatch(/\$\$|%%|\\n|ﬂ°|:fa-/);
    return [decoded.replaceAll("\u2060", "")];
  });
}

test("names stay text in a chart", () => {
  const labels = labelsOf(interlock(root, "--format", "mermaid").stdout);
  NAMES.forEach((name, index) => {
    const shown = name.replaceAll("\n", "\\u000a").replace("\u001b", "\\u001b").replace("\u202e", "\\u202e");
    expect(labels).toContain(`the handler for GET ${shown}<br>[id] (1).js:${index + 1}`);
  });
});

test("names come back from JSON as they were", () => {
  const { blocking } = JSON.parse(interlock(root, "--format", "json").stdout);
  expect(blocking).toMatchObject(NAMES.map((name) => ({ handlers: [{ name: `the handler for \`GET ${name}\`` }] })));
});

test("names cannot command a terminal or forge a line", () => {
  const { stdout } = interlock(root);
  expect(stdout).toContain("/a\\u000aend");
  expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
});

test("a chart merges the calls that chains share", () => {
  const chart = interlock(temporaryProject(SHOP), "--format", "mermaid").stdout;
  expect(labelsOf(chart).filter((label) => label.startsWith("loadConfig"))).toEqual(["loadConfig<br>config.js:4"]);
  expect(chart.match(/-->/g)).toHaveLength(7);
});

test("a chart stays within what Mermaid draws, and says what it leaves out", () => {
  const callers = Array.from(
    { length: 700 },
    (_, n) => `export const f${n} = async () => require("fs").statSync(".");`,
  );
  const chart = interlock(temporaryProject({ "a.js": callers.join("\n") }), "--format", "mermaid").stdout;
  const edges = chart.match(/-->/g)!.length;
  expect(chart.length).toBeLessThan(50_000);
  expect(edges).toBeLessThan(500);
  expect(labelsOf(chart).at(-1)).toBe(`${700 - edges} more chains do not fit`);
  expect(labelsOf(interlock(temporaryProject({ "a.js": "" }), "--format", "mermaid").stdout)).toEqual(["No findings"]);
});
