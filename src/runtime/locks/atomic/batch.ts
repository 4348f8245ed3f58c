import { isUtf8 } from "node:buffer";
import { mkdir, readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { shield } from "../../scheduler/block.js";
import { isThenable } from "../../scheduler/body.js";
import { currentHost } from "../../scheduler/context.js";
import { show } from "../../scheduler/errors.js";
import { acquire, orTimeout } from "../acquire.js";
import { codeOf, nestedWriteError } from "../errors.js";
import { HeldLock } from "../file-lock.js";
import { type Frame, type Hold, closeAll } from "../hold.js";
import { type Settings, settingsOf } from "../options.js";
import type { Errand } from "../queue.js";
import type { Target } from "../target.js";
import { thread } from "../thread-state.js";
import { giveWay, throwIfCancelled } from "../wait.js";
import { type Change, type Party, type Update, isPartyFor } from "./party.js";
import { write } from "./write-file-atomic.js";
import { planWrite } from "./write-plan.js";

/** A batch takes no further change after this time or this many, so that other processes get their turn. */
const LONGEST_MS = 100;
const MOST_CHANGES = 10_000;

/** What is done under one hold: a read, one change or several, and a write. */
export class Batch {
  readonly #target: Target;
  readonly #settings: Settings;
  readonly #holds: readonly Hold[];
  readonly #lock: HeldLock;
  readonly #updates: Update[] = [];
  #text: string | undefined;

  constructor(target: Target, settings: Settings, holds: readonly Hold[]) {
    this.#target = target;
    this.#settings = settings;
    this.#holds = holds;
    this.#lock = new HeldLock(holds);
  }

  /**
   * Makes the updates of `first` and, if it allows that, of the parties that wait behind it. It releases the lock, ends
   * the updates, and never rejects.
   */
  async run(first: Party): Promise<void> {
    try {
      try {
        throwIfCancelled(this.#settings.signal);
        const old = (this.#text = await this.#read());
        await this.#applyFrom(first);
        if (this.#text !== undefined && this.#updates.some((update) => !update.failure))
          await this.#write(old, this.#text);
      } finally {
        await this.#lock.close();
      }
      this.#lock.throwIfLost();
    } catch (error) {
      for (const update of this.#updates) update.failure ??= { error };
      if (this.#updates.length === 0) first.fail(error);
    }
    for (const update of this.#updates) update.end();
  }

  async #applyFrom(first: Party): Promise<void> {
    const host = currentHost();
    const deadline = host.now() + LONGEST_MS;
    const isOfThisFile = (errand: Errand): errand is Party => isPartyFor(first.file, errand);
    let party: Party | undefined = first;
    for (let update = first.next(); party && update;) {
      this.#updates.push(update);
      const frame: Frame = { holds: this.#holds, outer: update.outer, changing: party.file };
      try {
        const result = this.#call(update, frame);
        this.#text = checkText(isThenable(result) ? await result : result, party.file);
      } catch (error) {
        update.failure = { error };
      }
      // What the change left running now queues like anybody else, since the write would undo what it writes.
      frame.holds = [];
      frame.changing = undefined;

      if (!update.context || this.#updates.length >= MOST_CHANGES || host.now() >= deadline) return party.requeue();
      const turn = giveWay();
      if (turn) await turn;
      update = party.next() ?? (party = this.#holds[0]?.siblings?.takeErrand(isOfThisFile))?.next();
    }
  }

  #call({ change, context }: Update, frame: Frame): ReturnType<Change> {
    const call = (): ReturnType<Change> => thread.frames.run(frame, change, this.#text);
    return context ? context.runInAsyncScope(call) : call();
  }

  async #write(old: string | undefined, text: string): Promise<void> {
    const { path } = this.#target;
    if (this.#holds[0]?.reentered) await this.#awaitNestedCalls(old);
    if (old === undefined) await mkdir(dirname(path), { recursive: true });
    await write(planWrite(path, undefined), text, () => {
      this.#lock.check();
      this.#lock.throwIfLost();
    });
  }

  /** Throws if one of them wrote the file, in a way that could not be refused at the call. */
  async #awaitNestedCalls(old: string | undefined): Promise<void> {
    // The first caller's limits were on its own wait, and the write is now for all.
    const frame = { holds: this.#holds, outer: undefined };
    await shield(async () => closeAll(orTimeout(await acquire([this.#target], settingsOf(undefined), frame))));
    if ((await this.#read()) !== old) throw nestedWriteError(this.#target.path);
  }

  async #read(): Promise<string | undefined> {
    const { path } = this.#target;
    let bytes: Buffer;
    try {
      bytes = await readFile(path);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return undefined;
      throw error;
    }
    // A flock on the file itself has created it.
    if (bytes.length === 0 && this.#settings.target === "file") return undefined;
    if (isUtf8(bytes)) return bytes.toString();
    throw new TypeError(`${path} is not UTF-8, so updateFile() would damage it. Use withFileLock and writeFileAtomic.`);
  }
}

function checkText(text: unknown, file: string): string {
  if (typeof text === "string") return text;
  throw new TypeError(`updateFile() needs the new text of ${file}, but its callback returned ${show(text)}.`);
}
