interface Table<K, V> {
  get(key: K): V | undefined;
  has(key: K): boolean;
  set(key: K, value: V): unknown;
}

/** The value under `key`, made by `make` the first time. */
export function memo<K, V>(table: Table<K, V>, key: K, make: () => NoInfer<V>): V {
  const known = table.get(key);
  if (known !== undefined || table.has(key)) return known as V;
  const value = make();
  table.set(key, value);
  return value;
}

/** Most lists stay empty, so they share this. */
export const NONE: readonly never[] = [];

/** `list` with `item` added. A short list is copied: `push` would reserve 16 slots, and owners can share an empty one. */
export function extended<T>(list: readonly T[], item: T): readonly T[] {
  if (list.length === 0) return [item];
  if (list.length === 1) return [list[0]!, item];
  if (list.length === 2) return [list[0]!, list[1]!, item];
  (list as T[]).push(item);
  return list;
}

/** `list` without `item`, which is looked for from the end. As with `extended`, only a long list changes in place. */
export function without<T>(list: readonly T[], item: T): readonly T[] {
  const index = list.lastIndexOf(item);
  if (index < 0) return list;
  if (list.length <= 3) return list.toSpliced(index, 1);
  (list as T[]).splice(index, 1);
  return list;
}

/** `list` without the room for 16 more items that it keeps once it has been pushed to. */
export function trimmed<T>(list: readonly T[]): readonly T[] {
  return list.length > 0 ? list.slice() : NONE;
}

/** Adds `value` to the list under `key`. */
export function append<K, V>(table: Table<K, V[]>, key: K, value: V): void {
  const list = table.get(key);
  if (list) list.push(value);
  else table.set(key, [value]);
}

/** Orders by code unit, which is the same in every locale. */
export function compareText(a: string, b: string): number {
  return a === b ? 0 : a < b ? -1 : 1;
}

/** How many items pass `test`, in a list that has all those first. */
export function countLeading<T>(list: readonly T[], test: (item: T) => boolean): number {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(list[middle]!)) low = middle + 1;
    else high = middle;
  }
  return low;
}
