/** The parser recurses on native stack and kills the process when that runs out, so depth is measured first. */
export const DEEPEST_BRACKETS = 500;
export const LONGEST_CHAIN = 2000;

/** Comments and one-line strings. Template text is not among them, because templates nest. */
const SKIPPED = /\/\/.*|\/\*[^]*?(?:\*\/|$)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/y;
const NESTING_WORD = /(?:if|do|while|for|with|new|typeof|void|await|yield|delete|in|instanceof|as|keyof|extends)\b/y;
const ELSE_FOLLOWS = /(?:\s|\/\/.*|\/\*[^]*?\*\/)*else\b/y;
const STATEMENT_FOLLOWS = /\s*(?!else\b|if\b)[\w$@]/y;

function matchesAt(pattern: RegExp, text: string, index: number): boolean {
  pattern.lastIndex = index;
  return pattern.test(text);
}

function isWordCharacter(code: number): boolean {
  return (code >= 97 && code <= 122) || (code >= 65 && code <= 90) || (code >= 48 && code <= 57) || code === 95;
}

/** Why `text` is too deeply nested to parse, if it is. This scans without parsing, and errs on the high side. */
export function nestingProblem(text: string): string | undefined {
  if (text.length <= DEEPEST_BRACKETS) return undefined;
  // The length of the chain at each bracket that is still open.
  const entered: number[] = [];
  let chain = 0;
  // Whether the last token can end a statement.
  let complete = false;
  const endStatement = (): void => void (chain = entered.at(-1) ?? 0);
  for (let index = 0; index < text.length; index++) {
    if (isWordCharacter(text.charCodeAt(index))) {
      const start = index;
      while (isWordCharacter(text.charCodeAt(index + 1))) index++;
      complete = !matchesAt(NESTING_WORD, text, start);
      if (!complete) chain++;
      continue;
    }
    const character = text.charAt(index);
    switch (character) {
      case " ":
      case "\t":
      case "\r":
        break;
      case "\n":
        if (complete && matchesAt(STATEMENT_FOLLOWS, text, index)) endStatement();
        complete = false;
        break;
      case "(":
      case "[":
      case "{":
        if (entered.push(++chain) > DEEPEST_BRACKETS) return `its brackets nest more than ${DEEPEST_BRACKETS} deep`;
        complete = false;
        break;
      case ")":
      case "]":
      case "}":
        chain = entered.pop() ?? 0;
        complete = true;
        if (character === "}" && matchesAt(/\s*(?:if|function|class)\b/y, text, index + 1)) endStatement();
        break;
      case ";":
      case ",":
        if (!matchesAt(ELSE_FOLLOWS, text, index + 1)) endStatement();
        complete = false;
        break;
      case '"':
      case "'":
      case "/":
        if (matchesAt(SKIPPED, text, index)) {
          index = SKIPPED.lastIndex - 1;
          complete ||= character !== "/";
        } else if (text.charAt(index - 1) === "<" || text.charAt(index + 1) === ">") {
          // The end of a JSX element.
          chain = Math.max(entered.at(-1) ?? 0, chain - 2);
        } else chain++;
        break;
      default:
        complete = !"+-*%&|^!~?:=<.".includes(character);
        if (!complete || character === "`") chain++;
    }
    if (chain > LONGEST_CHAIN) break;
  }
  return chain > LONGEST_CHAIN ? `it chains more than ${LONGEST_CHAIN} operators or branches` : undefined;
}
