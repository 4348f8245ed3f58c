// What a pair or a write shows by itself of whether a race there loses anything.
import { SERIALISED_FILE, SERIALISER } from "../../../catalog/file-operations.js";
import { guardAround } from "../../callgraph/contexts/guards.js";
import type { Call } from "../../callgraph/model.js";
import type { FileUse } from "../../effects/file-uses.js";
import { descend } from "../../effects/propagation.js";
import type { ReadWritePair } from "../../effects/read-write-pairs.js";
import { type Fact, within } from "../../ir/module-ir.js";
import { definitionOf, spell } from "../../ir/queries.js";
import { baseName, hasTrait } from "../../paths/symbolic-value.js";
import { claimsFile } from "./one-shot-races.js";

/** Across more helpers than this, two paths of unknown name, or merely of one shape, are not trusted to be one file. */
const FARTHEST_APART = 4;

/** Whether the two ends of an update may well be different files. */
export function isDoubtful(use: FileUse, { first, write }: ReadWritePair): boolean {
  const { source, stream } = write.access.operation;
  // A name of the same shape that is moved or piped to is a derived file, and no record that is saved again.
  if (first.file.key !== write.file.key && (stream || (source !== undefined && write.helpers === 0))) return true;
  const isUncertain = !hasOwnName(use) || first.file.key !== write.file.key;
  return isUncertain && first.helpers + write.helpers > FARTHEST_APART;
}

/** Whether processes compete for the file, as against a function that happens to handle a child's id too. */
export function isClaim({ file }: FileUse, pair: ReadWritePair): boolean {
  const { module, ir } = pair.write.anchor.fn;
  const usesOwnId = module.ir.reads.some(
    (read) => within(read.point, ir) && read.name === "pid" && spell(module.ir, read.object) === "process",
  );
  return usesOwnId || (claimsFile(pair) && /pid|lock/i.test(baseName(file)));
}

/** A function with no known caller that takes arguments does some caller's work. One that takes none sets things up. */
export function actsForCallers({ overlap }: FileUse): boolean {
  return overlap?.kind === "exported" && overlap.fn.ir.members === undefined && overlap.fn.ir.parameters.length > 0;
}

/** Whether the file is read only at launch or on first use, after which every run works on the one copy in memory. */
export function isLoadedOnce({ fn, first, write, throughState }: ReadWritePair): boolean {
  const savesState = throughState === true || write.call.site.args.length === 0;
  if (fn.id === 0 && throughState) return true;
  return descend(first).some(({ call }) => {
    const guard = guardAround(call);
    return guard !== undefined && (guard.once || savesState);
  });
}

/** Whether a file that is there is an error to be answered, as against a cache that need not be filled. */
export function refusesTakenName({ fn, first, write }: ReadWritePair): boolean {
  const isCheck = ({ subject, truthy }: Fact): boolean => {
    const value = definitionOf(fn.module.ir, subject);
    return truthy && value.kind === "result" && fn.module.calls[value.site] === first.call;
  };
  return fn.regions.some(
    (region) =>
      region.leaves &&
      region.to < write.call.site.to &&
      region.facts.some(isCheck) &&
      fn.calls.some(({ site }) => within(site.to, region)),
  );
}

/** Whether a late first write would wipe out what this use has stored. */
export function addsData({ pair, access }: FileUse): boolean {
  return pair?.kind === "lost-update" || access.effect === "append";
}

export function writesJson({ access: { operation }, file }: FileUse): boolean {
  return /json/i.test(operation.module + operation.name) || baseName(file).endsWith(".json");
}

/** Whether the file's name, or a call made on the way to the write, shows that it holds a data structure. */
export function isSerialised(use: FileUse): boolean {
  const serialises = ({ fn, site }: Call): boolean => SERIALISER.test(spell(fn.module.ir, site.callee));
  return (
    writesJson(use) ||
    SERIALISED_FILE.test(baseName(use.file)) ||
    descend(use.top).some(({ call }) =>
      call.site.args.some((arg) => {
        const value = definitionOf(call.fn.module.ir, arg);
        return value.kind === "result" && serialises(call.fn.module.calls[value.site]!);
      }),
    )
  );
}

/** Whether the program has a say in the file's name, as it has for its own state. */
export function hasOwnName(use: FileUse): boolean {
  return (
    writesJson(use) ||
    /\p{L}/u.test(baseName(use.file)) ||
    !(hasTrait(use.file, "chosen") || hasTrait(use.file, "opaque"))
  );
}
