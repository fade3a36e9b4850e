// Starts `reknit lsp` for `.rk` files. All the features are the server's.

import { workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node.js";

/** @type {LanguageClient | undefined} */
let client;

export async function activate() {
  const command = workspace.getConfiguration("reknit").get("path", "reknit");
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "reknit" }));
  client = new LanguageClient("reknit", "reknit", { command, args: ["lsp"] }, { documentSelector });
  await client.start();
}

export async function deactivate() {
  await client?.stop();
}
