import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { temporaryProject, writeFiles } from "../harness/lint.js";
import { STRESS } from "../harness/stress.js";
import { interlock, SHOP } from "./shop.js";

const executablePath =
  process.env.CHROMIUM ??
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
    .find(existsSync);
if (!executablePath && process.env.CI) throw new Error("CI needs Chromium for the tests of the HTML report.");
if (!executablePath) process.stderr.write("Skipping the tests of the HTML report, which need Chromium.\n");

describe.runIf(executablePath)("the HTML report, in Chromium,", () => {
  let browser: Browser;
  let page: Page;
  /** Every request, and every error or breach of the page's policy. */
  let events: string[] = [];

  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"], timeout: 0 });
    page = await browser.newPage();
    page.setDefaultTimeout(0);
    page.on("request", (request) => events.push(request.url()));
    page.on("pageerror", (error) => events.push(error.message));
    page.on("console", (message) => events.push(message.text()));
  });
  afterAll(() => browser?.close());

  async function open(files: Record<string, string>) {
    const root = temporaryProject(files);
    const { status, stdout } = interlock(root, "--format", "html");
    writeFiles(root, { "report.html": stdout });
    const url = pathToFileURL(join(root, "report.html")).href;
    events = [];
    await page.goto(url);
    expect(events).toEqual([url]);
    return status;
  }
  const texts = async (selector: string) =>
    (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
  const shown = () => page.locator(".item:not([hidden]) > summary strong").allTextContents();

  test("ranks the causes, and draws a chain from its handler with the source lines", async () => {
    const server = SHOP["server.js"].replace("() => revision()", "() => describe()");
    expect(await open({ ...SHOP, "server.js": `${server}async function describe() {\n\treturn revision();\n}` })).toBe(
      1,
    );
    expect(await shown()).toEqual(["orders.json", "child_process.execSync", "fs.readFileSync", "stock.json"]);
    expect(await texts("#blocking [open] .chain li")).toEqual([
      'the handler for GET /version server.js:6 app.get("/version", () => describe());',
      "describe server.js:10 return revision();",
      'revision config.js:6 blocks in child_process.execSync export const revision = () => execSync("git rev-parse HEAD");',
    ]);
    expect(await texts("#blocking [open] mark")).toEqual(["describe", "revision", "execSync"]);
  });

  test("shows a file's users and locks, the order that loses the update, and what was not seen", async () => {
    await open(SHOP);
    expect((await texts("#races .turns td")).map((text) => text.replace(/ store\.js.*/, ""))).toEqual([
      ...["1", "reads the file", ""],
      ...["2", "", "reads the same content"],
      ...["3", "writes its change", ""],
      ...["4", "", "writes the old content with its own change"],
    ]);
    expect(await page.locator("#shared td:last-child").allTextContents()).toEqual(["withFileLock()", "withFileLock()"]);
    expect((await texts("#unseen")).join()).toContain("broken.js was skipped");
  });

  test("says what interlock fix would do", async () => {
    const code = `import fs from "node:fs";
      export async function show() { return fs.readFileSync("a.txt", "utf8"); }
      export async function wait() { require("child_process").spawnSync("x"); }`;
    await open({ "a.js": code });
    expect(await page.locator(".outlook").allTextContents()).toEqual([
      expect.stringMatching(/^interlock fix (leaves it|has no repair)/),
      "interlock fix repairs it, in a.js.",
    ]);
    expect(await texts("summary .safe")).toEqual(["fixable"]);
  });

  test("filters by rule, cost, handler and path, from the keyboard", async () => {
    await open(SHOP);
    const { keyboard } = page;
    await keyboard.type("/CONFIG.js");
    expect(await shown()).toEqual(["child_process.execSync", "fs.readFileSync"]);
    await keyboard.press("Shift+Tab");
    await keyboard.type("get /orders");
    expect(await shown()).toEqual(["fs.readFileSync"]);
    expect(await texts("output")).toEqual(["1 of 4 shown"]);
    for (const key of ["Tab", "Tab", "Tab", "Enter"]) await keyboard.press(key);
    expect(await page.locator('[data-cost="io"] > .body > .chain').isVisible()).toBe(true);
    for (const key of ["Shift+Tab", "Enter"]) await keyboard.press(key);
    await expect.poll(shown, { timeout: 60_000 }).toHaveLength(4);
    await page.getByLabel("Cost").press("ArrowDown");
    expect(await shown()).toEqual(["child_process.execSync"]);
    await page.getByLabel("Cost").press("ArrowUp");
    await page.getByLabel("Rule").selectOption("no-unlocked-write");
    expect(await shown()).toEqual(["orders.json", "stock.json"]);
    expect(events).toHaveLength(1);
  });

  test.for(["light", "dark"] as const)("has text of enough contrast in %s mode", async (colorScheme) => {
    await open(SHOP);
    await page.emulateMedia({ colorScheme });
    const pairs = await page.locator("main *, header *").evaluateAll((elements) =>
      elements.map((element) => {
        let behind = element;
        while (getComputedStyle(behind).backgroundColor.startsWith("rgba")) behind = behind.parentElement!;
        return [getComputedStyle(element).color, getComputedStyle(behind).backgroundColor];
      }),
    );
    const luminance = (colour: string) =>
      colour
        .match(/\d+/g)!
        .reduce(
          (sum, part, index) => sum + [0.2126, 0.7152, 0.0722][index] * ((+part / 255 + 0.055) / 1.055) ** 2.4,
          0.05,
        );
    const ratios = pairs.map(
      ([ink, paper]) => (luminance(ink) / luminance(paper)) ** (colorScheme === "dark" ? 1 : -1),
    );
    expect(Math.min(...ratios)).toBeGreaterThan(4.5);
  });

  test("breaks no short word of a table in a narrow window", async () => {
    const size = page.viewportSize()!;
    await page.setViewportSize({ width: 420, height: size.height });
    await open(SHOP);
    const lines = await page.locator("th, td:first-child, td.soft").evaluateAll((cells) =>
      cells.map((cell) => {
        const range = document.createRange();
        range.selectNodeContents(cell);
        return cell.children.length === 0 ? range.getClientRects().length : 1;
      }),
    );
    await page.setViewportSize(size);
    expect(Math.max(...lines)).toBe(1);
  });

  test("keeps code, paths and route names as text", async () => {
    const name = `/</pre></script><img src=x>"'><!--&lt;`;
    const code = `app.get(${JSON.stringify(name)}, () => require("fs").statSync("<b>"));`;
    await open({ '"><i>&amp;.js': code });
    expect(await page.locator("img, b, i").count()).toBe(0);
    expect(await texts(".chain pre")).toEqual([code]);
    expect(await texts("summary .place")).toEqual(['"><i>&amp;.js:1']);
    await page.getByLabel("Handler").fill(name);
    expect(await shown()).toHaveLength(1);
  });

  test("lays out only what is open and near the screen, however many findings it has", async () => {
    const total = STRESS ? 2000 : 500;
    const routes = (file: number) =>
      Array.from({ length: 50 }, (_, n) => `app.get("/r${file}/${n}/", () => require("fs").statSync("."));`).join("\n");
    await open(Object.fromEntries(Array.from({ length: total / 50 }, (_, file) => [`r${file}.js`, routes(file)])));
    expect(await texts("output")).toEqual([`${total} of ${total} shown`]);
    const drawn = await page
      .locator(".item > summary")
      .evaluateAll((all) => all.filter((one) => one.checkVisibility({ contentVisibilityAuto: true })).length);
    expect(drawn).toBeLessThan(200);
    await page.getByLabel("Handler").fill("/r9/49/");
    expect(await texts("output")).toEqual([`1 of ${total} shown`]);
  });
});
