/** A set of values that only grows, with listeners that each see every value once. */
export interface Cell<V> {
  readonly values: V[];
  /** Absent when the cell is constant. */
  readonly listeners: ((value: V) => void)[] | undefined;
}

/** A cell past this size says nothing useful, and copying it about would be quadratic. */
const MOST_VALUES = 256;

export function newCell<V>(): Cell<V> {
  return { values: [], listeners: [] };
}

export function constantCell<V>(...values: NoInfer<V>[]): Cell<V> {
  return { values, listeners: undefined };
}

/** Moves values between cells from a queue, so that the stack stays shallow however long the chains are. */
export class Propagator<V> {
  private listeners: ((value: V) => void)[] = [];
  private values: V[] = [];
  private tasks: (() => void)[] = [];

  /** `admits` may turn a value away from a cell that has enough of its sort. */
  constructor(private readonly admits: (cell: Cell<V>, value: V) => boolean) {}

  add(cell: Cell<V>, value: V): void {
    if (cell.values.length >= MOST_VALUES || cell.values.includes(value) || !this.admits(cell, value)) return;
    cell.values.push(value);
    for (const listener of cell.listeners ?? []) this.tell(listener, value);
  }

  each(cell: Cell<V>, listener: (value: V) => void): void {
    cell.listeners?.push(listener);
    for (const value of cell.values) this.tell(listener, value);
  }

  pipe(from: Cell<V>, to: Cell<V>): void {
    if (!from.listeners) for (const value of from.values) this.add(to, value);
    else if (from !== to) this.each(from, (value) => this.add(to, value));
  }

  /** A new cell, which `fill` connects to its sources in its turn. */
  lazy(fill: (cell: Cell<V>) => void): Cell<V> {
    const cell = newCell<V>();
    this.tasks.push(() => fill(cell));
    return cell;
  }

  drain(): void {
    while (this.tasks.length > 0 || this.listeners.length > 0) {
      const { tasks, listeners, values } = this;
      this.tasks = [];
      this.listeners = [];
      this.values = [];
      for (const task of tasks) task();
      for (let index = 0; index < listeners.length; index++) listeners[index]!(values[index]!);
    }
  }

  private tell(listener: (value: V) => void, value: V): void {
    this.listeners.push(listener);
    this.values.push(value);
  }
}
