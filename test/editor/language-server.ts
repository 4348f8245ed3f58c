import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { createMessageConnection, StreamMessageReader, StreamMessageWriter } from "vscode-jsonrpc/node.js";
import { REPOSITORY } from "../harness/lint.js";

interface Position {
  line: number;
  character: number;
}

interface TextEdit {
  range: { start: Position; end: Position };
  newText: string;
}

interface Diagnostic {
  range: TextEdit["range"];
  code?: string;
  message: string;
}

interface WorkspaceEdit {
  changes?: Record<string, TextEdit[]>;
  documentChanges?: { edits: TextEdit[] }[];
}

interface CodeAction {
  title: string;
  edit?: WorkspaceEdit;
  command?: { command: string; arguments: unknown[] };
}

const SERVER = join(REPOSITORY, "node_modules/vscode-langservers-extracted/bin/vscode-eslint-language-server");

function editedText(text: string, { changes = {}, documentChanges = [] }: WorkspaceEdit) {
  const lines = text.split(/(?<=\n)/);
  const offset = ({ line, character }: Position) => lines.slice(0, line).join("").length + character;
  return [...Object.values(changes).flat(), ...documentChanges.flatMap(({ edits }) => edits)]
    .sort((a, b) => offset(a.range.start) - offset(b.range.start))
    .reduceRight(
      (edited, { range, newText }) => edited.slice(0, offset(range.start)) + newText + edited.slice(offset(range.end)),
      text,
    );
}

/** Starts the real ESLint language server, and speaks to it as an editor does. */
export async function startEditor(root: string) {
  const server = spawn(process.execPath, [SERVER, "--stdio"], { cwd: root, stdio: ["pipe", "pipe", "inherit"] });
  const connection = createMessageConnection(
    new StreamMessageReader(server.stdout),
    new StreamMessageWriter(server.stdin),
  );
  const workspaceFolder = { uri: pathToFileURL(root).href, name: "project" };
  const settings = {
    validate: "on",
    run: "onType",
    nodePath: null,
    workspaceFolder,
    experimental: { useFlatConfig: false },
    problems: { shortenToSingleLine: false },
    rulesCustomizations: [],
    codeActionOnSave: { enable: true, mode: "all" },
    codeAction: { disableRuleComment: { enable: false }, showDocumentation: { enable: false } },
  };
  /** What the server has reported as errors of its own, which is where a rule's crash shows. */
  const errors: string[] = [];
  let requestedEdit: WorkspaceEdit = {};
  connection.onRequest("workspace/configuration", ({ items }: { items: unknown[] }) => items.map(() => settings));
  connection.onRequest("workspace/applyEdit", ({ edit }: { edit: WorkspaceEdit }) => {
    requestedEdit = edit;
    return { applied: true };
  });
  connection.onRequest(() => null);
  for (const method of ["window/logMessage", "window/showMessage"]) {
    connection.onNotification(method, ({ type, message }: { type: number; message: string }) => {
      if (type === 1) errors.push(message);
    });
  }
  connection.listen();
  await connection.sendRequest("initialize", {
    processId: process.pid,
    rootUri: workspaceFolder.uri,
    workspaceFolders: [workspaceFolder],
    capabilities: { workspace: { configuration: true, applyEdit: true }, textDocument: { diagnostic: {} } },
  });
  await connection.sendNotification("initialized", {});

  async function open(name: string, initial: string) {
    const uri = pathToFileURL(join(root, name)).href;
    const textDocument = { uri };
    let text = initial;
    let version = 1;
    await connection.sendNotification("textDocument/didOpen", {
      textDocument: { uri, languageId: "javascript", version, text },
    });
    const diagnostics = async () =>
      (await connection.sendRequest<{ items: Diagnostic[] }>("textDocument/diagnostic", { textDocument })).items;
    return {
      async type(next: string) {
        text = next;
        await connection.sendNotification("textDocument/didChange", {
          textDocument: { uri, version: ++version },
          contentChanges: [{ text }],
        });
      },
      /** Each as `line message`. */
      problems: async () => (await diagnostics()).map(({ range, message }) => `${range.start.line + 1} ${message}`),
      /** The text that the first code action of this kind would give. */
      async textAfter(kind: "quickfix" | "source.fixAll.eslint") {
        const found = await diagnostics();
        const context = { diagnostics: found.slice(0, 1), only: [kind] };
        const [action] = await connection.sendRequest<CodeAction[]>("textDocument/codeAction", {
          textDocument,
          range: found[0]?.range,
          context,
        });
        if (!action) throw new Error(`The server offers no ${kind}.`);
        if (action.command) await connection.sendRequest("workspace/executeCommand", action.command);
        return editedText(text, action.edit ?? requestedEdit);
      },
    };
  }

  async function stop() {
    connection.dispose();
    if (server.kill()) await once(server, "exit");
  }

  return { open, errors, stop };
}
