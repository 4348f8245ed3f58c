import { randomBytes } from "node:crypto";
import {
  closeSync,
  constants,
  fstatSync,
  ftruncateSync,
  openSync,
  readSync,
  statSync,
  unlinkSync,
  writeSync,
} from "node:fs";
import type { LineFile } from "./disk-lock.js";
import { isEmptyFile, shareWithWriters } from "./lock-access.js";

/** A waiter that is killed, stopped or blocked holds up the line for at most this long. */
const LEASE_MS = 150;
const RENEW_MS = 50;
const SLOT_BYTES = 45;
const MAX_BYTES = 4096 * SLOT_BYTES;
const BLANK = "\n".padStart(SLOT_BYTES);
const TICKET = /^([sx]) ([\da-f]{12}) ([\da-f]{12}) ([\da-f]{16})\n$/;
/** Slots of any content that racing writes can leave. Anything else is somebody's data, and is left alone. */
const SLOTS = /^(?:[\da-fsx \0]{44}[\n\0])*$/;

/** One id will do: a thread sends one waiter at a time, or a synchronous one that must not queue behind its own. */
const id = randomBytes(8).toString("hex");

interface Ticket {
  readonly shared: boolean;
  readonly number: number;
  readonly renewed: number;
  readonly id: string;
}

/**
 * A place in the line of threads that wait for one lock: a slot, in a small file, with a numbered ticket in it.
 *
 * The line only decides who tries next, never who holds. So it needs no lock of its own: a ticket lost to a race is
 * written again at the next look, and a line that cannot be written is no line.
 */
export class PlaceInLine {
  /** How often the ticket had to be put in afresh, perhaps in a new file. */
  placements = 0;
  readonly #file: LineFile;
  readonly #shared: boolean;
  #number = Infinity;

  constructor(file: LineFile, shared: boolean) {
    this.#file = file;
    this.#shared = shared;
  }

  /** Whether a newcomer has nobody to yield to. Clears out a line that dead waiters left. */
  isClear(): boolean {
    const clear = withLine(this.#file, false, (fd, slots) => {
      const now = Date.now();
      const waiting = slots.filter((ticket) => isLive(ticket, now));
      if (waiting.length === 0) this.#empty(fd);
      return !waiting.some((ticket) => this.#yieldsTo(ticket));
    });
    return clear ?? true;
  }

  /**
   * Takes or renews the ticket, and counts the waiters to be served first.
   *
   * @allowBlocking Writes one slot, which is never flushed.
   */
  stand(): number {
    const ahead = withLine(this.#file, true, (fd, slots) => {
      const now = Date.now();
      if (this.#number === Infinity) this.#number = 1 + Math.max(0, ...slots.map((ticket) => ticket?.number ?? 0));
      let slot = slots.findIndex((ticket) => ticket?.id === id);
      const own = slots[slot];
      if (!own) {
        slot = [...slots, undefined].findIndex((ticket) => !isLive(ticket, now));
        this.placements++;
      }
      if (own?.number !== this.#number || Math.abs(now - own.renewed) >= RENEW_MS) {
        writeSync(fd, `${this.#shared ? "s" : "x"} ${hex(this.#number)} ${hex(now)} ${id}\n`, slot * SLOT_BYTES);
      }
      return slots.filter((ticket) => isLive(ticket, now) && this.#yieldsTo(ticket)).length;
    });
    return ahead ?? 0;
  }

  /**
   * Gives up the ticket, and empties the file if nobody else waits.
   *
   * @allowBlocking Writes one slot, which is never flushed.
   */
  leave(): void {
    withLine(this.#file, false, (fd, slots) => {
      const now = Date.now();
      if (slots.some((ticket) => isLive(ticket, now) && ticket.id !== id)) {
        const slot = slots.findIndex((ticket) => ticket?.id === id);
        if (slot >= 0) writeSync(fd, BLANK, slot * SLOT_BYTES);
      } else this.#empty(fd);
    });
  }

  /** @allowBlocking Frees one block. */
  #empty(fd: number): void {
    if (this.#file.permanent) ftruncateSync(fd);
    else unlinkSync(this.#file.path);
  }

  #yieldsTo(other: Ticket): boolean {
    if (other.id === id || (other.shared && this.#shared)) return false;
    return other.number < this.#number || (other.number === this.#number && other.id < id);
  }
}

/**
 * Touches the file, so that waiters who watch it look again.
 *
 * @allowBlocking One `stat`, unless somebody waits.
 */
export function wakeLine(file: LineFile): void {
  try {
    if (!statSync(file.path, { throwIfNoEntry: false })?.size) return;
  } catch {
    return;
  }
  withLine(file, false, (fd, slots) => slots.length > 0 && writeSync(fd, "\n", SLOT_BYTES - 1));
}

/** @allowBlocking Reads and writes a few hundred bytes, which are never flushed. */
function withLine<T>(
  file: LineFile,
  create: boolean,
  use: (fd: number, slots: (Ticket | undefined)[]) => T,
): T | undefined {
  const { O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_RDWR } = constants;
  try {
    const fd = openSync(file.path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | (create ? O_CREAT : 0));
    try {
      const stats = fstatSync(fd);
      if (!stats.isFile() || stats.nlink !== 1 || stats.size > MAX_BYTES) return undefined;
      if (create && !file.permanent && stats.size === 0) shareWithWriters(file.path, file.guards, isEmptyFile);
      const bytes = Buffer.allocUnsafe(stats.size);
      const text = bytes.toString("latin1", 0, readSync(fd, bytes, 0, bytes.length, 0));
      return SLOTS.test(text) ? use(fd, parseSlots(text)) : undefined;
    } finally {
      closeSync(fd);
    }
  } catch {
    // A full disk or another user's file costs fairness, and must not cost the lock.
    return undefined;
  }
}

function parseSlots(text: string): (Ticket | undefined)[] {
  return Array.from({ length: text.length / SLOT_BYTES }, (_, slot) => {
    const [, mode, number = "", renewed = "", owner] =
      TICKET.exec(text.slice(slot * SLOT_BYTES, (slot + 1) * SLOT_BYTES)) ?? [];
    if (owner === undefined) return undefined;
    return { shared: mode === "s", number: parseInt(number, 16), renewed: parseInt(renewed, 16), id: owner };
  });
}

function isLive(ticket: Ticket | undefined, now: number): ticket is Ticket {
  return ticket !== undefined && Math.abs(now - ticket.renewed) < LEASE_MS;
}

function hex(value: number): string {
  return value.toString(16).padStart(12, "0").slice(-12);
}
