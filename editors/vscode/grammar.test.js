// Holds the TextMate grammar to the compiler's lexer: on every shader and test case, what `reknit lsp` calls a
// keyword, a number, a string, a label or a comment must be that to the grammar too, and nothing else may be.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

/** @param {string} path from the root of the checkout */
const inCheckout = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** The scopes that stand for each type of semantic token. */
const SCOPES = {
  comment: /^comment/,
  string: /^string/,
  number: /^constant\.numeric/,
  label: /^entity\.name\.label/,
  keyword: /^(keyword\.control|storage|constant\.language)/,
};

/** Words that the two classify differently on purpose. */
const EXCEPTIONS = /^(self|Self|reduce|matches)$/;

async function loadGrammar() {
  await oniguruma.loadWASM(readFileSync(inCheckout("node_modules/vscode-oniguruma/release/onig.wasm")));
  const text = readFileSync(inCheckout("editors/vscode/reknit.tmLanguage.json"), "utf8");
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => textmate.parseRawGrammar(text, "reknit.json"),
  });
  const grammar = await registry.loadGrammar("source.reknit");
  assert(grammar);
  return grammar;
}

/**
 * Asks the server for the semantic tokens of some files.
 * @param {string[]} paths
 * @returns {{ types: string[], data: number[][] }}
 */
function semanticTokens(paths) {
  const asks = paths.map((path) => ({
    method: "textDocument/semanticTokens/full",
    params: { textDocument: { uri: pathToFileURL(path) } },
  }));
  const requests = [{ method: "initialize", params: { capabilities: {} } }, ...asks, { method: "shutdown" }];
  const bodies = requests.map((request, id) => JSON.stringify({ jsonrpc: "2.0", id, ...request }));
  const input = bodies.map((body) => `Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`).join("");
  const command = process.env.REKNIT_RELEASE ?? inCheckout("target/release/reknit");
  const output = execFileSync(command, ["lsp"], { input, encoding: "utf8", maxBuffer: 1 << 28 });
  const [first, ...rest] = output.split(/Content-Length: \d+\r\n\r\n/).slice(1).map((body) => JSON.parse(body).result);
  return {
    types: first.capabilities.semanticTokensProvider.legend.tokenTypes,
    data: rest.slice(0, -1).map((result) => result.data),
  };
}

test("the grammar agrees with the compiler on the suite", async () => {
  const grammar = await loadGrammar();
  const paths = ["shaders", "tests/cases"].flatMap((folder) =>
    readdirSync(inCheckout(folder))
      .filter((name) => name.endsWith(".rk"))
      .map((name) => inCheckout(`${folder}/${name}`)),
  );
  const { types, data } = semanticTokens(paths);
  const differences = [];
  let compared = 0;
  for (const [index, path] of paths.entries()) {
    const lines = readFileSync(path, "utf8").split("\n");
    let state = textmate.INITIAL;
    const byGrammar = lines.map((line) => {
      const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
      state = ruleStack;
      return tokens;
    });
    let [line, start] = [0, 0];
    for (let at = 0; at < data[index].length; at += 5) {
      const [down, along, length, type] = data[index].slice(at, at + 4);
      [line, start] = [line + down, down === 0 ? start + along : along];
      const text = lines[line].slice(start, start + length);
      const expected = types[type] in SCOPES ? types[type] : undefined;
      for (const token of byGrammar[line].filter((each) => each.startIndex < start + length && start < each.endIndex)) {
        const found = Object.entries(SCOPES).find(([, scope]) => scope.test(token.scopes[1] ?? ""))?.[0];
        if (found !== expected && !EXCEPTIONS.test(text)) {
          differences.push(`${path}:${line + 1}: \`${text}\` is ${found} and not ${expected}`);
        }
        compared += 1;
      }
    }
  }
  assert.deepEqual(differences, []);
  assert(compared > 10000);
});
