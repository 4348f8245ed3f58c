// Recall is measured on calls found by their spelling alone, so that what the analysis fails to follow still counts.
// These rules list too much rather than too little; the labels set the rest aside.
import type { Rule } from "eslint";
import type { CallExpression, NewExpression, Node } from "estree";
import { blockingCalls } from "../../src/catalog/blocking-calls.js";

const SYNC = /Sync$|^sync$/;
const WRITES =
  /^(write(Utf8|Text|Binary|Json)?File\w*|write(Json|JSON)|output(File|Json|JSON)|createWriteStream|copy|copyFile|cp|move|rename|f?truncate)(Sync)?$|^writeSync$/;
const IMPORT = /(?:from|require|import)\s*\(?["'](?:node:)?([^"']+)["']/g;
const TESTS = /(^|\/)(tests?|__tests__)\/|\.(test|spec)\.\w+$/;

const lastName = (name: string) => name.split(".").at(-1)!;
const PROBES = new Set(blockingCalls.filter(({ cost }) => cost === "probe").map(({ name }) => lastName(name)));
const MINOR = new Set(blockingCalls.filter(({ minor }) => minor).map(({ name }) => lastName(name)));
/** Libraries such as better-sqlite3 block under plain names. Those count in a file that imports the library. */
const PLAINLY_NAMED = blockingCalls.filter(({ name, when }) => !when && !SYNC.test(lastName(name)));

export const populations = {
  rules: {
    "blocking-call": callsNamed((source) => {
      const imported = new Set([...source.matchAll(IMPORT)].map(([, module]) => module));
      const rows = PLAINLY_NAMED.filter(({ module }) => imported.has(module));
      const plain = new Set(rows.map(({ name }) => lastName(name)));
      return (name) => (SYNC.test(name) || plain.has(name)) && !PROBES.has(name);
    }),
    "costly-call": callsNamed(() => (name) => SYNC.test(name) && !PROBES.has(name) && !MINOR.has(name)),
    "file-write": callsNamed(() => (name) => WRITES.test(name)),
  },
};

export function isTest(file: string) {
  return TESTS.test(file);
}

function callsNamed(matcherFor: (source: string) => (name: string) => boolean): Rule.RuleModule {
  return {
    create(context) {
      const { text, lines } = context.sourceCode;
      const matches = matcherFor(text);
      const visit = ({ callee }: CallExpression | NewExpression) => {
        const node = nameOf(callee);
        if (node && matches(node.name)) context.report({ node, message: lines[node.loc!.end.line - 1]!.trim() });
      };
      return { CallExpression: visit, NewExpression: visit };
    },
  };
}

function nameOf(callee: Node) {
  // Compilers write `(0, fs.readFileSync)(path)`.
  const inner = callee.type === "SequenceExpression" ? callee.expressions.at(-1)! : callee;
  const name = inner.type === "MemberExpression" ? inner.property : inner;
  return name.type === "Identifier" ? name : undefined;
}
