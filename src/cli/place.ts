export interface Place {
  /** From the working directory, so that it can be opened or given to `interlock why`. */
  readonly file: string;
  readonly line: number;
}

/** Columns start at 1, and `endColumn` is the first after the range. */
export interface Range extends Place {
  readonly column: number;
  readonly endLine: number;
  readonly endColumn: number;
}

export function spellPlace({ file, line }: Place): string {
  return `${file}:${line}`;
}

export function byPlace(a: Place & { column?: number }, b: Place & { column?: number }): number {
  return a.file === b.file ? a.line - b.line || (a.column ?? 0) - (b.column ?? 0) : a.file < b.file ? -1 : 1;
}
