/** A program that a careless repair breaks, and the body of an async function that shows it by what it returns. */
export interface Trap {
  readonly program: string;
  /** It has `app`, the program's exports, `send(method, query, request)`, which gives the answer, and `both(…)`, for two at once. */
  readonly driver: string;
  /** More of the project. */
  readonly files?: Readonly<Record<string, string>>;
}

export const route = (body: string, method = "get") => `server.${method}("/", async (req, res) => { ${body} });\n`;
export const CUT = 'fs.statSync("page");';
export const PAGE = 'fs.readFileSync("page", "utf8")';
/** Lets a request do all that it can without the event loop. */
export const SETTLE = "for (let n = 0; n < 20; n++) await null;";
/** Holds up the threads that do file operations. */
export const BUSY =
  'for (let thread = 0; thread < 4; thread++) require("node:crypto").pbkdf2("", "", 20000, 8, "sha1", () => {});';
export const TWICE = 'await both("get"); return send("get");';
export const ECHO = 'return both("get");';

/** A package of that name, with one module. */
export const library = (name: string, text: string) => ({
  [`node_modules/${name}/package.json`]: '{ "type": "module", "main": "index.js" }',
  [`node_modules/${name}/index.js`]: text,
});
