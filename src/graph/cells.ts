/** A set of values that only grows, with listeners that each see every value once. */
export interface Cell<V> {
  values: readonly V[];
  /** A cell among them gets a copy of each value. */
  listeners: Listener<V>[] | undefined;
  readonly constant: boolean;
}

type Listener<V> = Cell<V> | ((value: V) => void);

/** A cell past this size says nothing useful, and copying it about would be quadratic. */
const MOST_VALUES = 256;
/** Most cells stay empty, so they share this. */
const NO_VALUES: readonly never[] = [];

export function newCell<V>(): Cell<V> {
  return { values: NO_VALUES, listeners: undefined, constant: false };
}

export function constantCell<V>(...values: NoInfer<V>[]): Cell<V> {
  return { values, listeners: undefined, constant: true };
}

/** Moves values between cells from a queue, so that the stack stays shallow however long the chains are. */
export class Propagator<V> {
  private listeners: Listener<V>[] = [];
  private values: V[] = [];
  private fills: ((cell: Cell<V>) => void)[] = [];
  private unfilled: Cell<V>[] = [];

  /** `admits` may turn a value away from a cell that has enough of its sort. */
  constructor(private readonly admits: (cell: Cell<V>, value: V) => boolean) {}

  /** With `surely`, `admits` is not asked. */
  add(cell: Cell<V>, value: V, surely = false): void {
    const { values, listeners } = cell;
    if (values.length >= MOST_VALUES || values.includes(value) || !(surely || this.admits(cell, value))) return;
    if (values === NO_VALUES) cell.values = [value];
    else (values as V[]).push(value);
    if (listeners) for (const listener of listeners) this.tell(listener, value);
  }

  each(cell: Cell<V>, listener: Listener<V>): void {
    if (cell.listeners) cell.listeners.push(listener);
    else if (!cell.constant) cell.listeners = [listener];
    for (const value of cell.values) this.tell(listener, value);
  }

  pipe(from: Cell<V>, to: Cell<V>): void {
    if (from.constant) for (const value of from.values) this.add(to, value);
    else if (from !== to) this.each(from, to);
  }

  /** A new cell, which `fill` connects to its sources in its turn. */
  lazy(fill: (cell: Cell<V>) => void): Cell<V> {
    const cell = newCell<V>();
    this.fills.push(fill);
    this.unfilled.push(cell);
    return cell;
  }

  drain(): void {
    while (this.fills.length > 0 || this.listeners.length > 0) {
      const { fills, unfilled, listeners, values } = this;
      this.fills = [];
      this.unfilled = [];
      this.listeners = [];
      this.values = [];
      for (let index = 0; index < fills.length; index++) fills[index]!(unfilled[index]!);
      for (let index = 0; index < listeners.length; index++) {
        const listener = listeners[index]!;
        if (typeof listener === "function") listener(values[index]!);
        else this.add(listener, values[index]!);
      }
    }
  }

  private tell(listener: Listener<V>, value: V): void {
    this.listeners.push(listener);
    this.values.push(value);
  }
}
