// How to tell that a library with no row of its own runs a function again and again, for requests, jobs or messages.
import { words } from "./api-name.js";

const set = (list: string): ReadonlySet<string> => new Set(words(list));

/** A first parameter, or a member taken from one, that is hardly anything but a request. */
export const REQUEST_NAMES = set("req request ctx job interaction socket ws rpc cloudEvent say ack");
/** One that may be a request, and may as well be an item of a list. */
export const MESSAGE_NAMES = set(
  `c context call msg message messages event evt payload input args params query body jobs delivery envelope
   conn connection packet record records update`,
);
/** A GraphQL resolver's parameters, joined by commas. */
export const RESOLVER_PARAMETERS = /^(?:_\w*|parent|root|source|obj),(?:_*args|_*input|_*,_*(?:ctx|context))\b/;
/** The first parameter of a plug-in or a builder, which runs once to set things up. */
export const SET_UP_PARAMETERS = set("app router fastify server instance api builder build t yargs program bot");

/** Names of packages that serve. */
export const SERVING_PACKAGE =
  /graphql|gql|rpc|queue|mq|kafka|sqs|pubsub|bot(?:$|[^a-z]|builder)|functions|lambda|serverless|server(?:$|[^a-z])|cron|agenda|worker|jobs?(?:$|[^a-z])|socket|webhook|passport/;
/** Names, in the spelling of a callee, of things that serve. */
export const SERVING_OBJECT =
  /(?:server|worker|consumer|subscriber|bot|router|queue|scheduler|procedure|rpc)(?:$|[.(])/i;
/** Names of calls that register what they are given. */
export const SERVING_CALL =
  /^(?:on[A-Z]\w*|handler?|serve|work|consume|process|subscribe|schedule|cron|every|endpoint|middleware|resolvers?|(?:add|register|define|create|set|make|expose|implement)\w*(?:Handlers?|Methods?|Routes?|Resolvers?|Tools?|Jobs?|Tasks?|Workers?|Consumers?|Functions?|Endpoints?|Actions?|Commands?|Listeners?|Middleware|Services?|Server))$/;
/** Names of calls that take an object of which every method serves. */
export const SERVICE_CALL =
  /(?:[sS]ervices?|Server|[mM]ethods|[hH]andlers|[rR]esolvers|[rR]outes|[iI]mplement|expose)$/;
/** Methods that set a server, a worker or a bot going. */
export const STARTING_METHODS = set("listen serve launch start login startPolling");
/** Properties that hold a handler, or a table of them. */
export const HANDLER_KEYS =
  /^(?:handler?s?|handle(?!Error)[A-Z]\w*|resolvers?|rootValue|Query|Mutation|Subscription|routes|methods|tasks|taskList|jobs|processor|perform|authorizer?|each[A-Z]\w*|on(?:Message|Request|Job|Tick|Event|Connection)s?)$/;
/** Properties that hold a handler if the call shows some other sign. */
export const ACTION_KEYS = set("execute run resolve subscribe fetch load process work callback action context");
/** Calls and properties for the moments of a life, which come once or on a fault. */
export const LIFE_CYCLE =
  /^(?:on|before|after|will|did)?(?:bind|start|stop|close|connect$|disconnect|listen$|ready|init|set-?up|shutdown|end$|exit|destroy|dispose|mount|unmount|register$|plugin|error|fail|success|settle|finish|complete|cancel|abort|retry|progress|load$|resolve$|warn|log|transaction|catch|then|finally)/i;

/** Calls that send something or take a listener away, React's hooks, and the methods of test doubles. */
export const PLAIN_CALL = /^(?:emit|send|publish|remove|off|un[a-z]|mock|use[A-Z]|make\w*Request|onDidDispose)/;

/** Calls that go through a collection. */
export const ITERATING_CALL = /^(?:each|for|map|flat|filter|reduce|find|group|sort|times|walk|traverse|visit)/;

/** Packages that run what they are given at once or once, or that serve nobody. */
export const PLAIN_PACKAGE =
  /^(?:lodash|ramda|remeda|radash|es-toolkit|async|neo-async|bluebird|rxjs|immer|effect|fp-ts|neverthrow|ts-pattern|zod|yup|joi|valibot|p-[\w-]+|[\w-]*(?:retry|memoize|backoff)[\w-]*|react(?:-[\w-]+)?|preact|vue(?:-router)?|svelte|solid-js|@tanstack\/[\w-]*query|@vueuse\/\w+|jquery|d3|listr2?|ora|inquirer|@inquirer\/\w+|@clack\/\w+|prompts|commander|yargs|esbuild|eslint-plugin-interlock)(?:$|[/.])/;

/** Types by which a cloud function's parameter or variable is known. */
export const CLOUD_FUNCTION_TYPES = set("aws-lambda @netlify/functions @vercel/node @azure/functions");
