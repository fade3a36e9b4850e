//! An editor's side of the Language Server Protocol, for a `reknit lsp` that runs as its own process.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// A server, with a folder of its own as the workspace. Files are named from that folder.
pub struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
    folder: TempDir,
    last_id: u64,
    /// The text of each open file.
    texts: HashMap<String, String>,
    /// The latest diagnostics for each URI.
    diagnostics: HashMap<String, Vec<Value>>,
    /// The server's answer to `initialize`.
    pub capabilities: Value,
    /// All other requests and notifications from the server.
    pub notices: Vec<Value>,
}

/// The protocol's position for an offset.
pub fn position(text: &str, offset: usize) -> Value {
    let line = text[..offset].rsplit('\n').next().unwrap();
    json!({ "line": text[..offset].matches('\n').count(), "character": line.encode_utf16().count() })
}

/// The offset for a position.
pub fn offset(text: &str, position: &Value) -> usize {
    let [line, character] =
        ["line", "character"].map(|key| position[key].as_u64().unwrap() as usize);
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    let units: Vec<_> = text[start..].encode_utf16().take(character).collect();
    start + String::from_utf16(&units).unwrap().len()
}

impl Editor {
    /// Starts the server, and says nothing to it.
    pub fn spawn(binary: &Path, files: &[(&str, &str)]) -> Self {
        // A URI has to escape these characters.
        let folder = TempDir::with_prefix("my kernels é").unwrap();
        let mut server = Command::new(binary)
            .arg("lsp")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let editor = Self {
            server,
            replies,
            folder,
            last_id: 0,
            texts: HashMap::new(),
            diagnostics: HashMap::new(),
            capabilities: Value::Null,
            notices: Vec::new(),
        };
        for (name, text) in files {
            editor.save(name, text);
        }
        editor
    }

    /// Starts the server on a folder with these files, and initializes it.
    pub fn start(binary: &Path, files: &[(&str, &str)]) -> Self {
        let mut editor = Self::spawn(binary, files);
        let capabilities =
            json!({ "workspace": { "didChangeWatchedFiles": { "dynamicRegistration": true } } });
        let params =
            json!({ "processId": null, "rootUri": editor.uri(""), "capabilities": capabilities });
        editor.capabilities = editor.request("initialize", params)["capabilities"].take();
        editor.notify("initialized", json!({}));
        editor
    }

    /// The server's process.
    pub fn process_id(&self) -> u32 {
        self.server.id()
    }

    /// Where a file is.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    /// Its URI.
    pub fn uri(&self, name: &str) -> String {
        format!("file://{}", self.path(name).display()).replace(' ', "%20").replace('é', "%C3%A9")
    }

    /// The name of the file with a URI. For one outside the folder, it is the whole path.
    pub fn name(&self, uri: &str) -> String {
        uri.strip_prefix(&self.uri("")).or(uri.strip_prefix("file://")).unwrap().into()
    }

    /// A file's text: the buffer's if it is open, and else the disk's.
    pub fn text(&self, name: &str) -> String {
        self.texts
            .get(name)
            .cloned()
            .unwrap_or_else(|| fs::read_to_string(self.path(name)).unwrap())
    }

    /// The text in a range of a file.
    pub fn text_in(&self, name: &str, range: &Value) -> String {
        let text = self.text(name);
        text[offset(&text, &range["start"])..offset(&text, &range["end"])].into()
    }

    /// Writes a file to the disk, and does not tell the server.
    pub fn save(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Sends any text as a message.
    pub fn send(&mut self, body: &str) {
        let message = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.server.stdin.as_mut().unwrap().write_all(message.as_bytes()).unwrap();
    }

    /// Waits for the next message.
    pub fn receive(&mut self) -> Value {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert_ne!(self.replies.read_line(&mut header).unwrap(), 0, "the server has died");
        }
        let mut body =
            vec![0; header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
        self.replies.read_exact(&mut body).unwrap();
        let message: Value = serde_json::from_slice(&body).unwrap();
        if message["method"] == "textDocument/publishDiagnostics" {
            let params = &message["params"];
            self.diagnostics.insert(
                params["uri"].as_str().unwrap().into(),
                params["diagnostics"].as_array().unwrap().clone(),
            );
        } else if message.get("method").is_some() {
            self.notices.push(message.clone());
        }
        message
    }

    /// Sends a notification.
    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(&json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    /// Sends a request, and gives its result or its error.
    pub fn try_request(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        self.last_id += 1;
        self.send(
            &json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params })
                .to_string(),
        );
        loop {
            let mut message = self.receive();
            if message["id"] == self.last_id && message.get("method").is_none() {
                return if message.get("error").is_some() {
                    Err(message["error"].take())
                } else {
                    Ok(message["result"].take())
                };
            }
        }
    }

    /// The same, for a request that must succeed.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.try_request(method, params).unwrap_or_else(|error| panic!("{method}: {error}"))
    }

    /// The parameters that name a file.
    pub fn document(&self, name: &str) -> Value {
        json!({ "textDocument": { "uri": self.uri(name) } })
    }

    /// The parameters that name a place, which is given by some text around it with a `$` for the cursor.
    #[track_caller]
    pub fn place(&self, name: &str, around: &str) -> Value {
        let text = self.text(name);
        let start = text
            .find(&around.replace('$', ""))
            .unwrap_or_else(|| panic!("no `{around}` in {name}"));
        let mut params = self.document(name);
        params["position"] = position(&text, start + around.find('$').unwrap());
        params
    }

    /// Opens a file with this text.
    pub fn open(&mut self, name: &str, text: &str) {
        self.texts.insert(name.into(), text.into());
        let document =
            json!({ "uri": self.uri(name), "languageId": "reknit", "version": 0, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    /// Closes it without saving.
    pub fn close(&mut self, name: &str) {
        self.texts.remove(name);
        self.notify("textDocument/didClose", self.document(name));
    }

    /// Replaces a range of an open file.
    pub fn edit(&mut self, name: &str, range: &Value, new: &str) {
        let text = self.texts.get_mut(name).unwrap();
        text.replace_range(offset(text, &range["start"])..offset(text, &range["end"]), new);
        self.last_id += 1;
        let document = json!({ "uri": self.uri(name), "version": self.last_id });
        self.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": [{ "range": range, "text": new }] }));
    }

    /// Replaces the first `old` in an open file.
    #[track_caller]
    pub fn replace(&mut self, name: &str, old: &str, new: &str) {
        let text = self.text(name);
        let start = text.find(old).unwrap_or_else(|| panic!("no `{old}` in {name}"));
        self.edit(
            name,
            &json!({ "start": position(&text, start), "end": position(&text, start + old.len()) }),
            new,
        );
    }

    /// Applies a workspace edit. That opens the files in it.
    pub fn apply(&mut self, edit: &Value) {
        for (uri, edits) in edit["changes"].as_object().unwrap() {
            let name = self.name(uri);
            let text = self.text(&name);
            if !self.texts.contains_key(&name) {
                self.open(&name, &text);
            }
            let mut edits = edits.as_array().unwrap().clone();
            edits.sort_by_key(|edit| offset(&text, &edit["range"]["start"]));
            for edit in edits.iter().rev() {
                self.edit(&name, &edit["range"], edit["newText"].as_str().unwrap());
            }
        }
    }

    /// A file's diagnostics, once the server has dealt with all that it was sent.
    #[track_caller]
    pub fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        self.try_request("$/nothing", Value::Null).unwrap_err();
        self.diagnostics
            .get(&self.uri(name))
            .unwrap_or_else(|| panic!("nothing was published for {name}"))
            .clone()
    }

    /// Sends `exit`, and gives the exit status.
    pub fn exit(mut self) -> Option<i32> {
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        // The server leaves as an editor would have it, and so removes its temporary files.
        if self.server.try_wait().unwrap().is_none() && !std::thread::panicking() {
            _ = self.try_request("shutdown", Value::Null);
        }
        drop(self.server.stdin.take());
        _ = self.server.wait();
    }
}
