import { randomUUID } from "node:crypto";
import { rewordings } from "./comparison.js";
import type { ModuleIR } from "./module-ir.js";

/** The fields that hold what the source spells out. */
const WORD_FIELDS: ReadonlySet<string> = new Set(["name", "value"]);
const HIDDEN = randomUUID();
const openWords = new WeakMap<object, OpenWord>();

/**
 * The IR of a buffer that is being typed in. Most keystrokes only lengthen a word, and often nothing has read that word:
 * a variable's name, a message, a property that is not called yet. No result can then rest on it, so it is changed in
 * place, and the IR keeps its identity, its graph and its findings. So a search of a whole module tests names last.
 */
export class Draft {
  /** `words` are those of `ir` that the last keystroke changed. */
  constructor(
    readonly ir: ModuleIR,
    private readonly words: readonly OpenWord[] = [],
  ) {}

  /** The draft after a keystroke that gave `ir`, which nothing else may have seen yet. It is this one, if it can be. */
  next(ir: ModuleIR): Draft {
    for (const word of this.words) word.isHidden = true;
    const found = rewordings(this.ir, ir);
    for (const word of this.words) word.isHidden = false;
    if (!found?.every(({ key }) => WORD_FIELDS.has(key))) return new Draft(ir);

    const changes = found.map(({ before, after, key }) => {
      const open = openWords.get(before);
      return { word: open?.key === key ? open : undefined, text: after[key] as string, after, key };
    });
    // One object can stand in several places, and must then become the same in all of them.
    const texts = new Map(changes.map(({ word, text }) => [word, text]));
    if (changes.every(({ word, text }) => word?.canBecome(text) && texts.get(word) === text)) {
      for (const [word, text] of texts) word!.text = text;
      return this;
    }
    const words: OpenWord[] = [];
    for (const { word, text, after, key } of changes)
      if (word?.text !== text && !openWords.has(after)) words.push(new OpenWord(after, key, text));
    return new Draft(ir, words);
  }
}

/** Whether `names` has the name of a part of an IR. Unlike a read of the name, a miss leaves it free to change. */
export function isNamedIn(named: { readonly name: string }, names: ReadonlySet<string>): boolean {
  const word = openWords.get(named);
  if (word?.key !== "name" || names.has(word.text)) return names.has(named.name);
  word.missedIn.add(names);
  return false;
}

/** A field of an IR that notes when it is read. */
class OpenWord {
  /** While so, it reads as a string that no source has, so that a comparison lists it. That read does not count. */
  isHidden = false;
  readonly missedIn = new Set<ReadonlySet<string>>();
  private isRead = false;

  constructor(
    holder: object,
    readonly key: string,
    public text: string,
  ) {
    Object.defineProperty(holder, key, { get: () => this.read() });
    openWords.set(holder, this);
  }

  canBecome(text: string): boolean {
    return text === this.text || (!this.isRead && ![...this.missedIn].some((names) => names.has(text)));
  }

  private read(): string {
    if (this.isHidden) return HIDDEN;
    this.isRead = true;
    return this.text;
  }
}
