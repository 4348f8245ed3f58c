export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --code: #f1f3f6; --line: #d5d9e0; --ink: #1b1f27; --soft: #566070;
  --red: #b3261e; --amber: #855400; --blue: #0b57b8; --green: #176b38; --mark: #ffe9a8;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #111419; --card: #1a1e26; --code: #242a34; --line: #39414f; --ink: #e6e9ef; --soft: #a3adbd;
    --red: #ff9087; --amber: #f0bb56; --blue: #86b8ff; --green: #6fd596; --mark: #584612;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
html { scroll-padding-top: 6rem; }
body { margin: 0 auto; max-width: 72rem; padding: 1.25rem 1.25rem 4rem; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin: 0; }
h2 { font-size: 1.1rem; margin: 1.5rem 0 0.5rem; }
h3 { font-size: 0.95rem; margin: 1rem 0 0.4rem; }
p { margin: 0.5rem 0; }
a { color: var(--blue); }
code, pre, .place { font-size: 0.87em; font-family: ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
pre { margin: 0.2rem 0 0; padding: 0.3rem 0.6rem; border-radius: 6px; background: var(--code); white-space: pre-wrap; }
mark { background: var(--mark); color: inherit; border-radius: 3px; }
.soft, .place, th { color: var(--soft); }
.place { font-weight: 400; }
nav { display: flex; flex-wrap: wrap; gap: 0.25rem 1.25rem; }
form { position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; align-items: end; gap: 0.5rem 0.75rem;
  padding: 0.6rem 0; background: var(--page); border-bottom: 1px solid var(--line); }
label { display: grid; font-size: 0.8rem; color: var(--soft); }
input, select, button { height: 2rem; padding: 0 0.5rem; border: 1px solid var(--line); border-radius: 6px;
  background: var(--card); color: var(--ink); font: inherit; font-size: 0.9rem; }
output { margin-left: auto; color: var(--soft); }
:focus-visible { outline: 2px solid var(--blue); outline-offset: 1px; }
.item { margin: 0.4rem 0; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.item:not([open]) { content-visibility: auto; contain-intrinsic-size: auto 2.6rem; }
summary { cursor: pointer; }
.item > summary { padding: 0.55rem 0.8rem; outline-offset: -2px; border-radius: 8px; }
.item > summary > * { margin-right: 0.5rem; }
.item > summary > .soft { float: right; margin: 0; }
.body { padding: 0.2rem 1rem 0.8rem; border-top: 1px solid var(--line); }
.body details { margin: 0.4rem 0; }
.tag { padding: 0.05rem 0.5rem; border: 1px solid; border-radius: 1rem; font-size: 0.78rem; font-weight: 600; white-space: nowrap; }
.stall, .race, .removed, .error { color: var(--red); }
.io, .warning, .unsafe { color: var(--amber); }
.probe { color: var(--blue); }
.safe, .added { color: var(--green); }
.outlook { padding-left: 0.6rem; border-left: 3px solid var(--blue); }
.chain { margin: 0.9rem 0 0; padding: 0; list-style: none; }
.chain li { position: relative; margin-left: 0.4rem; padding: 0 0 0.9rem 1.2rem; border-left: 2px solid var(--line); }
.chain li:last-child { border-color: transparent; }
.chain li::before { content: ""; position: absolute; left: -7px; top: 0; width: 12px; height: 12px; border-radius: 50%;
  background: var(--card); border: 2px solid var(--soft); }
.chain li > :first-child { position: relative; top: -0.35rem; margin-bottom: -0.35rem; }
.chain li:first-child::before { background: var(--blue); border-color: var(--blue); }
.chain li:last-child::before { background: var(--red); border-color: var(--red); }
table { width: 100%; margin: 0.5rem 0; border-collapse: collapse; }
th { font-size: 0.8rem; font-weight: 600; text-align: left; }
th, td { padding: 0.25rem 0.6rem 0.25rem 0; vertical-align: top; border-bottom: 1px solid var(--line); }
th, td:first-child { white-space: nowrap; }
table:not(.turns) td:last-child { min-width: 3.5rem; }
.turns { table-layout: fixed; }
.turns th:first-child { width: 2rem; }
@media (max-width: 40rem) { form { position: static; } .item > summary > .soft { float: none; } }
`;

/** Filters the items by their `data-` attributes. Without it the page still shows everything. */
export const SCRIPT = `
const form = document.querySelector("form");
const sections = [...document.querySelectorAll("section")].map((section) => ({
  section,
  items: [...section.querySelectorAll(".item")],
}));
function filter() {
  const [rule, cost, handler, path] = ["rule", "cost", "handler", "path"].map((name) =>
    form.elements[name].value.trim().toLowerCase(),
  );
  let shown = 0;
  let total = 0;
  for (const { section, items } of sections) {
    for (const item of items) {
      const { dataset } = item;
      item.hidden = !(
        (!rule || dataset.rule === rule) &&
        (!cost || dataset.cost === cost) &&
        dataset.handlers.includes(handler) &&
        dataset.paths.includes(path)
      );
    }
    const count = items.filter((item) => !item.hidden).length;
    section.hidden = items.length > 0 && count === 0;
    shown += count;
    total += items.length;
  }
  form.elements.count.value = shown + " of " + total + " shown";
}
form.hidden = false;
form.addEventListener("input", filter);
form.addEventListener("reset", () => setTimeout(filter));
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
  event.preventDefault();
  form.elements.path.focus();
});
filter();
`;
