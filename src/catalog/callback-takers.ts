import { type ApiName, rows, words } from "./api-name.js";

/**
 * When a function handed to a call runs: `now`, before the call returns; `later`, once; again and again, as a
 * `handler`; or as the process ends.
 */
export type Timing = "now" | "later" | "handler" | "exit";

export interface CallbackTaker extends ApiName {
  readonly timing: Timing;
  /** It runs the function for each item of a collection. */
  readonly iterates?: boolean;
  /** The properties of an options object that hold its handlers, or tables of them. */
  readonly options?: readonly string[];
}

const set = (list: string): ReadonlySet<string> => new Set(words(list));
const HANDLER = { timing: "handler" } as const;
const handlerUnder = (options: string): Omit<CallbackTaker, keyof ApiName> => ({ ...HANDLER, options: words(options) });
const EVENT_HANDLERS =
  "defineEventHandler eventHandler defineHandler defineCachedEventHandler cachedEventHandler defineRequestMiddleware";

/** Functions known by where they are imported from. */
export const callbackTakers: readonly CallbackTaker[] = [
  ...rows("globalThis", "Promise JSON.parse JSON.stringify Reflect.apply", { timing: "now" }),
  ...rows("globalThis", "Array.from Object.groupBy Map.groupBy", { timing: "now", iterates: true }),
  ...rows("lodash", "each forEach forOwn map mapValues flatMap filter find reduce some every times sortBy groupBy", {
    timing: "now",
    iterates: true,
  }),
  ...rows("async_hooks", "AsyncLocalStorage().run", { timing: "now" }),
  ...rows("proper-lockfile lockfile", "lock", { timing: "later" }),
  ...rows("eslint-plugin-interlock/locks", "withFileLockSync", { timing: "now" }),
  ...rows("eslint-plugin-interlock/locks", "withFileLock updateFile Mutex().run", { timing: "later" }),
  ...rows("eslint-plugin-interlock/scheduler", "run createTask taskGroup gather timeout shield", { timing: "later" }),
  ...rows("async-mutex", "Mutex().runExclusive Semaphore().runExclusive", { timing: "later" }),
  ...rows("async-lock", "().acquire", { timing: "later" }),
  ...rows("p-limit", "()", { timing: "later" }),
  ...rows("p-queue", "().add ().addAll", { timing: "later" }),
  ...rows("globalThis", "setTimeout setImmediate queueMicrotask process.nextTick", { timing: "later" }),
  ...rows("globalThis", "setInterval Deno.cron", HANDLER),
  ...rows("globalThis", "Deno.serve Bun.serve", handlerUnder("handler fetch routes websocket")),
  ...rows("@hono/node-server srvx", "serve", handlerUnder("fetch routes websocket")),
  ...rows("http https http2 net tls", "createServer createSecureServer Server", HANDLER),
  ...rows("dgram", "createSocket", HANDLER),
  ...rows("fs graceful-fs fs-extra", "watch watchFile", HANDLER),
  ...rows("node-cron", "schedule", HANDLER),
  ...rows("node-schedule", "scheduleJob", HANDLER),
  ...rows("cron", "CronJob CronJob.from", handlerUnder("onTick")),
  ...rows("bullmq", "Worker", HANDLER),
  ...rows("bull bee-queue", "().process", HANDLER),
  // Nuxt and Nitro supply these with no import.
  ...rows("h3 globalThis nitropack/runtime", EVENT_HANDLERS, HANDLER),
  ...rows("h3 globalThis", "defineWebSocketHandler", handlerUnder("upgrade open message close")),
  ...rows("hono/factory", "createMiddleware createFactory().createHandlers createFactory().createMiddleware", HANDLER),
  ...rows("next-intl/server", "getRequestConfig", HANDLER),
  ...rows("@sveltejs/kit/hooks astro:middleware", "sequence", HANDLER),
  ...rows(
    "fastmcp",
    "FastMCP().addTool FastMCP().addResource FastMCP().addResourceTemplate FastMCP().addPrompt",
    handlerUnder("execute load"),
  ),
  ...rows("@apollo/server apollo-server apollo-server-express", "ApolloServer", handlerUnder("resolvers context")),
  ...rows("express-async-handler", ".", HANDLER),
  ...rows("signal-exit", ". onExit", { timing: "exit" }),
  ...rows("exit-hook async-exit-hook", ". asyncExitHook", { timing: "exit" }),
];

/** The keys of those that run a handler by the clock. */
export const SCHEDULERS = /^globalThis:(setInterval|Deno\.cron)$|^(node-cron|node-schedule|cron|croner):/;

/** Modules in which every other function argument is an I/O callback. */
export const IO_MODULES = set("fs graceful-fs fs-extra mz/fs jsonfile child_process dns zlib crypto stream http https");

/** Functions that return their first argument, or a function that stands for it. */
export const passThroughs: readonly ApiName[] = [
  ...rows("util", "promisify callbackify deprecate", {}),
  ...rows("bluebird", "promisify", {}),
  ...rows("pify", ".", {}),
  ...rows("globalThis", "Object.freeze Object.seal Object.assign Promise.resolve Proxy", {}),
];

/** Functions that return a function that runs their first argument on its first call alone. */
export const onceWrappers: readonly ApiName[] = [
  ...rows("lodash underscore ramda remeda es-toolkit", "once", {}),
  ...rows("once onetime lodash.once lodash/once", ".", {}),
];

/** Functions that return a function that runs their first argument from a timer. */
export const deferringWrappers: readonly ApiName[] = [
  ...rows("lodash", "debounce throttle", {}),
  ...rows("debounce lodash.debounce lodash/debounce lodash.throttle lodash/throttle", ".", {}),
];

/** The keys of a dependency container's functions that are given a class and return an instance of it. */
export const INSTANCE_LOOKUP = /(?:container|injector|ioc|ModuleRef|Nest).*\.(?:get|getAsync|resolve|make)$|:inject$/i;

// The receivers of the methods below are usually parameters of unknown origin, so these are known by name and shape.

export const ITERATING_METHODS = set(
  `forEach map flatMap filter find findIndex findLast findLastIndex some every reduce reduceRight sort toSorted
   replace replaceAll`,
);
export const PROMISE_METHODS = set("then catch finally");
/** Take a path that starts with `/` or `*`, and then handlers. */
export const ROUTE_METHODS = set("get post put patch delete del head options all ws");
/** Modules whose route methods take handlers whatever the path looks like. */
export const ROUTER_MODULES = set("express fastify hono koa-router @koa/router restify polka");
/** Take handlers in any position. */
export const MIDDLEWARE_METHODS = set(
  "use setErrorHandler setNotFoundHandler setRequestHandler setNotificationHandler onError onRequest subscribe openapi",
);
/** Take a name, and then handlers. */
export const NAMED_HANDLER_METHODS = set(
  `handle addHook param ext tool registerTool resource registerResource prompt registerPrompt consume hears
   tap tapAsync tapPromise registerCommand`,
);
/** Take a name and a handler in a chat bot, but not in a command-line parser. The parameter tells which. */
export const COMMAND_METHODS = set("command action");
/** Take handlers as these properties of an options object. */
export const HANDLER_OPTIONS = set(
  `handler onRequest preParsing preValidation preHandler preSerialization onSend onResponse errorHandler
   beforeHandle afterHandle eachMessage eachBatch`,
);
/** Take a procedure's resolver, as in tRPC. */
export const RESOLVER_METHODS = set("query mutation subscription");
/** The types whose fields a table of GraphQL resolvers begins with. */
export const RESOLVER_TYPES = set("Query Mutation Subscription");
/** The methods of a default export that Cloudflare, Bun and Deno call. */
export const WORKER_METHODS = set("fetch scheduled queue email tail");
export const ONCE_METHODS = set("once prependOnceListener handleOnce");
const LISTENER_METHODS = set("on addListener prependListener addEventListener");
export const addsListener = (method: string): boolean => LISTENER_METHODS.has(method) || ONCE_METHODS.has(method);
/** Events that an emitter sends once, or only on a fault, so that their listeners are continuations. */
export const ONE_SHOT_EVENTS = set(
  "end close finish exit error ready listening open spawn drain timeout abort unhandledRejection",
);
/** Events that bring the pieces of one piece of work. */
export const STREAM_EVENTS = set("data readable entry progress keypress response");
/** Calls after which requests come in, besides any `listen` method. */
export const SERVER_STARTERS = set(
  "globalThis:Bun.serve globalThis:Deno.serve @hono/node-server:serve @apollo/server/standalone:startStandaloneServer fastmcp:FastMCP().start",
);
export const PROCESS_EXIT_EVENTS = set(
  "exit beforeExit SIGINT SIGTERM SIGQUIT SIGBREAK uncaughtException uncaughtExceptionMonitor",
);
export const APP_EXIT_EVENTS = set("before-quit will-quit quit");
/** Events, by package, on which an application opens its window again. */
export const RELAUNCH_EVENTS = set("electron:activate electron:second-instance");
/** Properties that hold a listener. */
export const LISTENER_PROPERTIES = set("onmessage onconnect onrequest");
export const HANDLER_DECORATORS = set(
  `Get Post Put Patch Delete Head Options All Sse SubscribeMessage MessagePattern EventPattern OnEvent Cron Interval
   Process Query Mutation ResolveField Subscription FieldResolver GrpcMethod GrpcStreamMethod RabbitSubscribe RabbitRPC Tool Slash SlashCommand
   httpGet httpPost httpPut httpPatch httpDelete`,
);
/** The methods that a framework calls on each request, by the decorator on their class. */
export const HANDLER_METHODS: ReadonlyMap<string, ReadonlySet<string>> = new Map([
  ["Catch", set("catch")],
  ["Injectable", set("canActivate intercept transform")],
  ["WebSocketGateway", set("handleConnection handleDisconnect")],
  ["Processor", set("process")],
]);
/** Exports that file-based routers call. */
export const HANDLER_EXPORTS = set("GET POST PUT PATCH DELETE HEAD OPTIONS");
/** The first parameter of an error-first callback. */
export const ERROR_PARAMETER = /^_?(e|er|err|error|problem|failure)\d?$|(Err|Error)$/;
/** The parameters of a middleware function, joined by commas. */
export const MIDDLEWARE_PARAMETERS = /^(_?err(or)?,)?_?req(uest)?,_?(res|response|reply)(,_?(next|done))?$|^ctx,next$/;
