import { createHash } from "node:crypto";

/** A line of a corpus package. Everything that is counted or labelled is one, so two reports on a line count once. */
export interface Place {
  spec: string;
  /** From the package's root, with `/`. */
  file: string;
  line: number;
  /** The report, or the source line of a call that nothing need have reported. */
  text: string;
}

const SEED = "interlock-1";
const SAMPLE_SIZE = 100;

export function keyOf({ spec, file, line }: Omit<Place, "text">) {
  return `${spec} ${file}:${line}`;
}

export function distinct<T extends Place>(places: T[]) {
  return [...new Map(places.map((place) => [keyOf(place), place])).values()];
}

export function inSourceOrder<T extends Place>(places: T[]) {
  return places.toSorted(
    (a, b) => a.spec.localeCompare(b.spec, "en") || a.file.localeCompare(b.file, "en") || a.line - b.line,
  );
}

/** The places with the lowest hashes. A place's hash does not depend on the others, so most of a sample outlives a change. */
export function sample<T extends Place>(places: T[]) {
  const ranked = distinct(places).map((place) => ({
    place,
    rank: createHash("sha256")
      .update(`${SEED} ${keyOf(place)}`)
      .digest("hex"),
  }));
  ranked.sort((a, b) => a.rank.localeCompare(b.rank, "en"));
  return ranked.slice(0, SAMPLE_SIZE).map(({ place }) => place);
}
