import type { Analysis } from "../../../analysis/analysis.js";
import { callersOf } from "../../../analysis/callgraph/callers.js";
import type { Graph } from "../../../analysis/callgraph/graph.js";
import { type Call, compareCalls, type Edge, encloses, type Module } from "../../../analysis/callgraph/model.js";
import { changesFile, contactsOf, type FileContact } from "../../../analysis/effects/summary/library-calls.js";
import { propertyOf } from "../../../analysis/ir/queries.js";
import { append, memo } from "../../../analysis/maps.js";
import type { SymbolicValue } from "../../../analysis/paths/symbolic-value.js";
import {
  bySpelling,
  cluesTo,
  FileNames,
  fileNamesOf,
  mayBeSame,
  mayHold,
  MOST_CALLERS,
  type NamedFile,
} from "./file-names.js";
import { makesFolder } from "./existence.js";
import { isFixedPart, nameIn } from "./path-shapes.js";

/** A way from where an invocation starts down to a contact. */
export interface Way {
  /** The call in the function where it starts. */
  readonly top: Call;
  readonly calls: readonly Call[];
}

/** The key of the contacts that see into folders which they do not name. */
const FROM_ABOVE = "from above";

/** A contact and one of the files that it may touch. */
interface NamedContact {
  readonly contact: FileContact;
  readonly named: NamedFile;
}

/** Who else may touch a file. Unlike the race check, which needs two paths to be equal, this asks whether they can be. */
export class SharedFiles extends FileNames {
  private readonly rivals = new WeakMap<readonly NamedFile[], Map<string, FileContact[]>>();
  private readonly onFolders = new WeakMap<readonly NamedFile[], FileContact[]>();
  private readonly graph: Graph;

  constructor(analysis: Analysis) {
    super(analysis.symbolic);
    this.graph = analysis.graph;
  }

  /** The contacts of the project that may touch one of the files, or a folder that holds it, or a file in it. */
  touching(files: readonly NamedFile[], effect: FileContact["effect"], which: "changes" | "all"): FileContact[] {
    const isFolder = effect === "list" || effect === "remove";
    return memo(
      memo(this.rivals, files, () => new Map<string, FileContact[]>()),
      `${which} ${effect}`,
      () => {
        const found = new Set<FileContact>();
        const index = this.graph.index(contactsIn);
        const byClue = new Map<string, NamedFile[]>();
        for (const file of files) for (const clue of new Set(cluesTo(file))) append(byClue, clue, file);
        for (const [clue, ours] of byClue) {
          for (const { contact, named } of index.get(clue)) {
            if (found.has(contact) || (which === "changes" && !changesFile(contact))) continue;
            const takesAll = removesFolder(contact) || placesFolder(contact);
            const isBelow = isFolder || (effect === "check" && makesFolder(contact.call));
            const meets = (file: NamedFile): boolean =>
              mayBeSame(file, named) || (isBelow && mayHold(file, named)) || (takesAll && mayHold(named, file));
            if (ours.some(meets)) found.add(contact);
          }
        }
        return [...found].sort((a, b) => compareCalls(a.call, b.call));
      },
    );
  }

  /** The contacts that name the very folder of one of the files, or can reach it from above, once the program has started. */
  onFolderOf(files: readonly NamedFile[]): FileContact[] {
    return memo(this.onFolders, files, () => {
      const found = new Set<FileContact>();
      const index = this.graph.index(contactsIn);
      const byFolder = new Map<string, NamedFile[]>();
      for (const file of bySpelling(files)) if (file.parts.length > 1) append(byFolder, file.parts.at(-2)!, file);
      const keysOf = (folder: string, ours: readonly NamedFile[]): string[] => [
        `name ${folder}`,
        FROM_ABOVE,
        ...new Set(ours.map(anyFolderNear)),
      ];
      for (const [folder, ours] of byFolder)
        for (const { contact, named } of keysOf(folder, ours).flatMap((key) => index.get(key)))
          if (!found.has(contact) && ours.some((file) => mayHold(named, file))) found.add(contact);
      return [...found].filter((contact) => !this.isStartUp(contact));
    });
  }

  /** Whether a call's arguments name one of the files, or a fixed folder that holds it. */
  isHandedTo({ fn, site }: Call, files: readonly NamedFile[]): boolean {
    return (files.length > 0 ? site.args : [])
      .flatMap((arg) => this.filesNamed(fn, this.symbolic.of(fn.module, arg)))
      .some((given) =>
        files.some(
          (named) =>
            [given.file, ...(given.file.kind === "record" ? given.file.parts : [])].some(
              ({ key }) => key === named.file.key,
            ) ||
            (named.parts.includes(nameIn(given.parts, "?")) && (mayBeSame(given, named) || mayHold(given, named))),
        ),
      );
  }

  /** Whether a contact is over before the program serves anything: only top levels run it, and they wait for it. */
  isStartUp(contact: FileContact): boolean {
    return (
      contact.sync &&
      this.wayTo(
        contact,
        ({ fn }) => fn.id === 0,
        () => true,
        true,
      ) === undefined
    );
  }

  /**
   * A way to a contact on which no call is `covered` and the path stays `relevant`, if there is one. A search that is
   * cut short gives the way that it was on.
   */
  wayTo(
    contact: FileContact,
    covered: (call: Call, edge: Edge | undefined) => boolean,
    relevant: (named: NamedFile) => boolean,
    stopsAtAsync = false,
  ): Way | undefined {
    const { frames } = this.symbolic;
    const path = this.pathOf(contact);
    const queue: [Call[], Edge | undefined, SymbolicValue][] = path ? [[[contact.call], undefined, path]] : [];
    const seen = new Set<string>();
    for (const [calls, by, term] of queue) {
      const top = calls[0]!;
      const { fn } = top;
      if (covered(top, by) || !this.filesNamed(fn, term, contact.call.fn).some(relevant)) continue;
      const edges = callersOf(fn);
      const starts = fn.role?.timing === "handler" || (stopsAtAsync && (fn.ir.async || fn.role !== undefined));
      if (edges.length === 0 || starts || queue.length > MOST_CALLERS) return { top, calls };
      for (const edge of edges) {
        const lifted = frames.lift(term, edge);
        const key = `${edge.call.fn.index} ${edge.call.site.to} ${lifted.key}`;
        if (!seen.has(key)) queue.push([[edge.call, ...calls], edge, lifted]);
        seen.add(key);
      }
    }
    return undefined;
  }
}

/** A module's contacts, under each clue to a file that they may touch, and under its name. */
function* contactsIn({ file, calls }: Module, _: unknown, graph: Graph): Iterable<[string, NamedContact]> {
  for (const call of file.isTest ? [] : calls) {
    if (!call.apis.some(({ callee }) => /fs|file|\/locks$/.test(callee.module))) continue;
    for (const contact of contactsOf(call)) {
      for (const named of graph.one(fileNamesOf).filesOf(contact)) {
        for (const clue of new Set([...cluesTo(named), `name ${named.parts.at(-1) ?? ""}`]))
          yield [clue, { contact, named }];
        if (looksBelow(contact, named))
          yield [named.parts.some(isFixedPart) ? FROM_ABOVE : anyFolderNear(named), { contact, named }];
      }
    }
  }
}

/** The key of the contacts whose folder has no fixed part, and so may be that of any file which their module names. */
function anyFolderNear({ namer }: NamedFile): string {
  return `${FROM_ABOVE} ${namer.module.file.path}`;
}

/** Whether a contact sees into folders under one that it names: by a walk, by a copy, or by a last part that varies. */
function looksBelow(contact: FileContact, { parts }: NamedFile): boolean {
  if (!seesNames(contact) || parts.length === 0) return false;
  const { fn, site } = contact.call;
  const isWalk =
    propertyOf(fn.module.ir, site.args[1], "recursive") !== undefined ||
    fn.incoming.some(({ call }) => encloses(fn, call.fn));
  return contact.effect === "read" || isWalk || !isFixedPart(parts.at(-1)!);
}

/** Whether a contact lists a folder, or may copy one whole. */
export function seesNames({ effect, call }: FileContact): boolean {
  return (
    effect === "list" || (effect === "read" && call.apis.some(({ callee }) => /\b(cp|copy)(Sync)?$/.test(callee.name)))
  );
}

/** Whether a call may move, copy or link a whole folder. */
export function placesFolder(contact: FileContact): boolean {
  return (
    changesFile(contact) &&
    contact.call.apis.some(({ callee }) => /rename|move|symlink|\b(cp|copy)(Sync)?$/i.test(callee.name))
  );
}

/** Node's own `rm` takes a folder only when it has options that say so. */
export function removesFolder({ effect, call }: FileContact): boolean {
  const takesFile = ({ callee: { name }, args }: Call["apis"][number]): boolean =>
    /unlink|rename/.test(name) ||
    (/^(promises\.)?rm(Sync)?$/.test(name) && args.length === 1 && args[0]!.kind !== "item");
  return effect === "remove" && !call.apis.some(takesFile);
}
