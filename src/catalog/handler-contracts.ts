import { words } from "./api-name.js";

const set = (list: string): ReadonlySet<string | undefined> => new Set(words(list));

/** Methods that register a handler for requests, each of which stands alone and has an answer of its own. */
export const REQUEST_REGISTRARS = set(
  `get post put patch delete del head options all route use handle setRequestHandler tool registerTool resource
   registerResource prompt registerPrompt`,
);

/** The first parameter of a handler for requests. */
export const REQUEST_PARAMETER = /^_?(req|request|ctx)$/;

/** The events of a server each of which is a request. Other events come in an order, whatever their argument is called. */
export const REQUEST_EVENTS = set("request upgrade stream checkContinue");

/** Methods that register what runs before a request's handler, and methods that a framework runs there. */
export const HOOK_REGISTRARS = set("addHook");
export const HOOK_METHODS = set("canActivate intercept");

/** The parameter through which a handler answers. */
export const RESPONSE_PARAMETER = /^_?(res|response|reply)$/;

/** The members of a request that are plain data of its own. */
export const REQUEST_DATA = set("body headers query params url nextUrl cookies file files request response");

/** The members that a framework makes anew for each request, for its handlers to fill. */
export const REQUEST_SCRATCH = set("locals state");

/** Decorators and exports by which a framework finds a handler for requests. It awaits them and catches what they throw. */
export const DECLARED_REQUEST_HANDLERS = set(
  "Get Post Put Patch Delete Head Options All Query Mutation GET POST PUT PATCH DELETE HEAD OPTIONS",
);

/** Packages that await a handler, and treat its rejection as they treat a throw. */
export const AWAITING_FRAMEWORK = /^(koa|koa-router|@koa\/router|hono|h3|electron|@modelcontextprotocol\/.*)$/;

/** What those frameworks' middleware calls its first parameter. */
export const CONTEXT_PARAMETER = /^(ctx|context|c)$/;

/** Under these a throw and a rejection both end the process. */
export const BARE_SERVER = /^(https?|http2)$/;

/** What a test runner calls the functions that take a test or a hook, and that await it. */
export const TEST_REGISTRAR = /^(it|test|(before|after)(Each|All)?)(\.(only|skip|concurrent|serial|each\(\)))*$/;

/** Methods that the language or Node calls by name, and whose result it does not await. */
export const PROTOCOL_METHODS = set(
  "constructor toJSON toString valueOf then next return throw inspect render [computed]",
);

/** Globals that only a browser has. */
export const BROWSER_GLOBALS = set("window document navigator localStorage indexedDB");

/** The events of a stream or a subprocess that `close` follows at once. */
export const CLOSED_AFTER: ReadonlySet<string> = new Set(words("end finish exit"));
