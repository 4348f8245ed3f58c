import { type ApiName, words } from "./api-name.js";

const PLAIN_GLOBAL =
  /^(console|Math|JSON|Date|performance|String|Number|Boolean|BigInt|Symbol|Promise|Array|Map|Set|\w*Error|parse(Int|Float)|is(NaN|Finite)|structuredClone|(set|clear)(Timeout|Interval|Immediate)|queueMicrotask|Atomics\.load|Object\.(keys|values|entries|hasOwn|is)|process\.(nextTick|hrtime|uptime|stdout|stderr))(\.|$)/;

/** Whether a library function leaves its arguments and the program's own state as they are. */
export function changesNothing({ module, name }: ApiName): boolean {
  return module === "globalThis" ? PLAIN_GLOBAL.test(name) : module === "path" || module === "perf_hooks";
}

/** The methods by which arrays, maps and sets change. */
export const MUTATING_METHODS: ReadonlySet<string | undefined> = new Set(
  words("push pop shift unshift splice sort reverse fill copyWithin add set delete clear"),
);

/** The other methods of strings, numbers and collections. */
export const READING_METHODS: ReadonlySet<string | undefined> = new Set(
  [String, Number, Array, Map, Set]
    .flatMap((type) => Object.getOwnPropertyNames(type.prototype))
    .filter((name) => !MUTATING_METHODS.has(name))
    .concat("getTime", "throwIfAborted"),
);

/** The last name of a call that only writes to a log. */
export const LOGGING_NAME = /^(log|trace|debug|info|warn|error|verbose)$/;

/** A parameter that is called to ask a question. */
export const PREDICATE_NAME = /^((is|has|should)[A-Z]|(cond(ition)?|pred(icate)?|check|done|ready)$)/;

/** Methods that run functions which were handed over earlier. */
export const DISPATCHING_METHOD = /^(emit|dispatch|trigger|fire|notify|publish|call$|apply$|next$|abort$)/;
