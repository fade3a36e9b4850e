//! The language server behind `reknit lsp`. It is not a stable API.
//!
//! The server keeps the text of the open files, and which file reads which, but nothing that the compiler made. Each
//! question runs the front end again. That takes milliseconds, and so no answer can be stale and no cache can grow.
//!
//! | file | holds |
//! |---|---|
//! | this one | the loop over messages, and the table of requests |
//! | `workspace`, `text` | the files, and positions in them |
//! | `analysis` | a checked program, for the length of one question |
//! | `diagnostics`, `fixes` | errors and warnings, and their remedies |
//! | `hover`, `describe` | what a name is |
//! | `navigation`, `rename`, `symbols` | where a name is |
//! | `completion`, `signature_help`, `repairs` | help in code that is half written |
//! | `lanes` | which values and branches differ between lanes |
//! | `lenses`, `highlighting` | test comments, and semantic tokens |

mod analysis;
mod completion;
mod describe;
mod diagnostics;
mod fixes;
mod highlighting;
mod hover;
mod lanes;
mod lenses;
mod navigation;
mod rename;
mod repairs;
mod signature_help;
mod symbols;
mod text;
mod workspace;

use std::io::{self, BufRead, ErrorKind, Write};
use std::sync::mpsc::{self, Receiver};

use gen_lsp_types as lsp;
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use reknit_syntax::Sources;
use serde_json::{Value, json};

use self::diagnostics::Publisher;
use self::workspace::Workspace;
use crate::bug::catch_bugs;

/// Why a request has no answer.
struct Refusal(ErrorCode, String);

/// The answer to a request.
type Answer<T> = Result<T, Refusal>;

/// A request is well formed, and cannot be met.
fn refuse<T>(why: impl Into<String>) -> Answer<T> {
    Err(Refusal(ErrorCode::RequestFailed, why.into()))
}

/// Where the server is in the life that the protocol gives it.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    New,
    Running,
    ShutDown,
}

struct Server<W> {
    output: W,
    stage: Stage,
    /// Whether the editor can be asked to watch files.
    can_watch: bool,
    workspace: Workspace,
    publisher: Publisher,
}

/// Serves one editor until it leaves, and says whether it asked for a shutdown first.
///
/// # Errors
/// If the output cannot be written.
pub fn serve(input: impl BufRead + Send + 'static, output: impl Write) -> io::Result<bool> {
    let mut server = Server {
        output,
        stage: Stage::New,
        can_watch: false,
        workspace: Workspace::default(),
        publisher: Publisher::default(),
    };
    let messages = read_ahead(input);
    loop {
        // Files are checked only when no message waits, so a burst of keystrokes costs one check.
        let next = match messages.try_recv() {
            Ok(message) => Some(message),
            Err(_) => {
                server.publish()?;
                messages.recv().ok()
            }
        };
        match next {
            Some(Ok(Message::Request(request))) => server.on_request(request)?,
            Some(Ok(Message::Notification(notice))) if notice.method != "exit" => {
                server.on_notification(notice)?
            }
            Some(Ok(Message::Response(_))) => {}
            Some(Err(cause)) => server.on_unreadable(&cause)?,
            Some(Ok(Message::Notification(_))) | None => return Ok(server.stage == Stage::ShutDown),
        }
    }
}

/// Reads messages on a thread. lsp-server's own thread would end at the first that is malformed.
fn read_ahead(mut input: impl BufRead + Send + 'static) -> Receiver<io::Result<Message>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        while let Some(message) = Message::read(&mut input).transpose() {
            let is_broken =
                message.as_ref().is_err_and(|cause| cause.kind() != ErrorKind::InvalidData);
            if is_broken || sender.send(message).is_err() {
                break;
            }
        }
    });
    receiver
}

fn capabilities() -> Value {
    json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": { "openClose": true, "change": lsp::TextDocumentSyncKind::Incremental, "save": true },
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "renameProvider": { "prepareProvider": true },
        "documentSymbolProvider": true,
        "workspaceSymbolProvider": true,
        "completionProvider": { "triggerCharacters": [".", ":"] },
        "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
        "semanticTokensProvider": { "legend": highlighting::legend(), "full": true },
        "documentFormattingProvider": true,
        "inlayHintProvider": true,
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
        "codeLensProvider": {},
        "executeCommandProvider": { "commands": [lenses::COMMAND] },
        "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
    })
}

/// Reads a message's parameters.
fn read<P: serde::de::DeserializeOwned>(params: Value) -> Answer<P> {
    serde_json::from_value(params)
        .map_err(|cause| Refusal(ErrorCode::InvalidParams, cause.to_string()))
}

/// Does some work. A panic in it becomes a refusal.
fn guarded<T>(work: impl FnOnce() -> Answer<T>) -> Answer<T> {
    catch_bugs(work)
        .unwrap_or_else(|bug| Err(Refusal(ErrorCode::InternalError, bug.whole_message())))
}

impl<W: Write> Server<W> {
    fn on_request(&mut self, Request { id, method, params }: Request) -> io::Result<()> {
        // An editor that asks something may count on having the diagnostics of its edits by the answer.
        self.publish()?;
        let response = match guarded(|| self.answer(&method, params)) {
            Ok(result) => Response::new_ok(id, result),
            Err(Refusal(code, why)) => Response::new_err(id, code as i32, why),
        };
        Message::from(response).write(&mut self.output)
    }

    fn answer(&mut self, method: &str, params: Value) -> Answer<Value> {
        match (self.stage, method) {
            (Stage::New, "initialize") => return Ok(self.initialize(&params)),
            (Stage::New, _) => {
                return Err(Refusal(
                    ErrorCode::ServerNotInitialized,
                    "send `initialize` first".into(),
                ));
            }
            (Stage::ShutDown, _) | (Stage::Running, "initialize") => {
                return Err(Refusal(
                    ErrorCode::InvalidRequest,
                    format!("it is too late for `{method}`"),
                ));
            }
            (Stage::Running, _) => {}
        }
        let workspace = &self.workspace;
        Ok(match method {
            "textDocument/hover" => json!(hover::hover(workspace, &read(params)?)),
            "textDocument/definition" => json!(navigation::definition(workspace, &read(params)?)),
            "textDocument/references" => json!(navigation::references(workspace, &read(params)?)),
            "textDocument/prepareRename" => json!(rename::prepare(workspace, &read(params)?)?),
            "textDocument/rename" => json!(rename::rename(workspace, &read(params)?)?),
            "textDocument/documentSymbol" => json!(symbols::in_document(workspace, &read(params)?)),
            "workspace/symbol" => json!(symbols::in_workspace(workspace, &read(params)?)),
            "textDocument/completion" => json!(completion::complete(workspace, &read(params)?)),
            "textDocument/signatureHelp" => json!(signature_help::help(workspace, &read(params)?)),
            "textDocument/semanticTokens/full" => {
                json!(highlighting::tokens(workspace, &read(params)?))
            }
            "textDocument/formatting" => json!(format(workspace, &read(params)?)),
            "textDocument/inlayHint" => json!(lanes::hints(workspace, &read(params)?)),
            "textDocument/codeAction" => json!(fixes::actions(workspace, &read(params)?)),
            "textDocument/codeLens" => json!(lenses::lenses(workspace, &read(params)?)),
            "workspace/executeCommand" => {
                let verdict = lenses::execute(workspace, read(params)?)?;
                let kind =
                    if verdict.passed { lsp::MessageType::Info } else { lsp::MessageType::Error };
                // If the output is broken, the response finds that too.
                _ = self.notify(
                    "window/showMessage",
                    json!({ "type": kind, "message": verdict.message }),
                );
                json!(verdict)
            }
            "shutdown" => {
                self.stage = Stage::ShutDown;
                Value::Null
            }
            _ => {
                return Err(Refusal(
                    ErrorCode::MethodNotFound,
                    format!("there is no request `{method}`"),
                ));
            }
        })
    }

    /// The parameters are read by their paths, so that a capability of an unknown shape does no harm.
    fn initialize(&mut self, params: &Value) -> Value {
        let folders = params["workspaceFolders"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|folder| &folder["uri"]);
        for folder in folders.chain([&params["rootUri"]]) {
            if let Ok(uri) = read(folder.clone()) {
                self.workspace.add_folder(&uri);
            }
        }
        self.can_watch = params["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"]
            == true;
        self.stage = Stage::Running;
        json!({
            "capabilities": capabilities(),
            "serverInfo": { "name": "reknit", "version": env!("CARGO_PKG_VERSION") },
        })
    }

    fn on_notification(&mut self, Notification { method, params }: Notification) -> io::Result<()> {
        if self.stage != Stage::Running {
            return Ok(());
        }
        if method == "initialized" && self.can_watch {
            let watch = json!({ "registrations": [{
                "id": "sources",
                "method": "workspace/didChangeWatchedFiles",
                "registerOptions": { "watchers": [{ "globPattern": "**/*.rk" }] },
            }] });
            let request = Request::new(0.into(), "client/registerCapability".into(), watch);
            return Message::from(request).write(&mut self.output);
        }
        match guarded(|| self.take_notice(&method, params)) {
            Ok(()) => Ok(()),
            // A notification has no reply.
            Err(Refusal(_, why)) => self.log(&format!("`{method}` was ignored: {why}")),
        }
    }

    fn take_notice(&mut self, method: &str, params: Value) -> Answer<()> {
        let workspace = &mut self.workspace;
        match method {
            "textDocument/didOpen" => {
                workspace.open(read::<lsp::DidOpenTextDocumentParams>(params)?.text_document)
            }
            "textDocument/didChange" => workspace.change(read(params)?)?,
            "textDocument/didSave" => {
                workspace.touch(&read::<lsp::DidSaveTextDocumentParams>(params)?.text_document.uri)
            }
            "textDocument/didClose" => {
                workspace.close(&read::<lsp::DidCloseTextDocumentParams>(params)?.text_document.uri)
            }
            "workspace/didChangeWatchedFiles" => {
                for event in read::<lsp::DidChangeWatchedFilesParams>(params)?.changes {
                    workspace.touch(&event.uri);
                }
            }
            "workspace/didChangeWorkspaceFolders" => {
                for folder in read::<lsp::DidChangeWorkspaceFoldersParams>(params)?.event.added {
                    workspace.add_folder(&folder.uri);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// JSON-RPC answers what it cannot read with a null id, which lsp-server has no way to write.
    fn on_unreadable(&mut self, cause: &io::Error) -> io::Result<()> {
        let error = json!({ "code": ErrorCode::ParseError as i32, "message": cause.to_string() });
        let body = json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string();
        write!(self.output, "Content-Length: {}\r\n\r\n{body}", body.len())?;
        self.output.flush()
    }

    /// Checks what has changed, and sends the diagnostics.
    fn publish(&mut self) -> io::Result<()> {
        let changed = self.workspace.take_changed();
        if changed.is_empty() {
            return Ok(());
        }
        match guarded(|| Ok(self.publisher.update(&self.workspace, &changed))) {
            Ok(files) => files
                .iter()
                .try_for_each(|file| self.notify("textDocument/publishDiagnostics", json!(file))),
            Err(Refusal(_, why)) => self.log(&why),
        }
    }

    fn log(&mut self, message: &str) -> io::Result<()> {
        self.notify(
            "window/logMessage",
            json!({ "type": lsp::MessageType::Error, "message": message }),
        )
    }

    fn notify(&mut self, method: &str, params: Value) -> io::Result<()> {
        Message::from(Notification { method: method.into(), params }).write(&mut self.output)
    }
}

/// One edit that replaces the whole text. A file with a syntax error gets none; its diagnostics say why.
fn format(
    workspace: &Workspace,
    params: &lsp::DocumentFormattingParams,
) -> Option<Vec<lsp::TextEdit>> {
    let file = workspace.file(&params.text_document.uri);
    let text = workspace.raw_text(&file)?;
    let formatted =
        reknit_fmt::format(workspace.name(&file), &text, &mut Sources::default()).ok()?;
    if formatted == text {
        return Some(Vec::new());
    }
    let range = text::Lines::new(&text).range(0..text.len());
    Some(vec![lsp::TextEdit { range, new_text: formatted }])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_costs_one_answer() {
        let Err(Refusal(code, why)) = guarded::<()>(|| panic!("out of range")) else {
            panic!("no refusal")
        };
        assert_eq!(code as i32, ErrorCode::InternalError as i32);
        assert!(why.contains("out of range") && why.contains("please report"), "{why}");
    }
}
