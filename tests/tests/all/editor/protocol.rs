//! The server's life, and what it does with messages that are wrong.

use serde_json::json;

use super::*;

#[test]
fn requests_are_refused_before_initialize_and_after_shutdown() {
    let mut editor = Editor::spawn(&release_binary(), &[]);
    assert_eq!(
        editor.try_request("workspace/symbol", json!({ "query": "" })).unwrap_err()["code"],
        -32002
    );
    editor.request("initialize", json!({ "capabilities": {} }));
    assert_eq!(editor.request("shutdown", Value::Null), Value::Null);
    assert_eq!(
        editor.try_request("workspace/symbol", json!({ "query": "" })).unwrap_err()["code"],
        -32600
    );
    assert_eq!(editor.exit(), Some(0));
    assert_eq!(project().exit(), Some(1));
}

#[test]
fn a_bad_message_gets_an_error_and_the_next_an_answer() {
    let mut editor = project();
    editor.diagnostics("main.rk");
    for body in ["{not json", "[]", "", r#"{"jsonrpc":"2.0"}"#] {
        editor.send(body);
        let reply = editor.receive();
        assert_eq!(
            (&reply["id"], &reply["error"]["code"]),
            (&Value::Null, &json!(-32700)),
            "{body}"
        );
    }
    assert_eq!(editor.try_request("no/such", json!({})).unwrap_err()["code"], -32601);
    assert_eq!(
        editor.try_request("textDocument/hover", json!({ "position": 3 })).unwrap_err()["code"],
        -32602
    );
    editor.notify("textDocument/didChange", json!({ "textDocument": 1 }));
    editor.notify("textDocument/didChange", json!({ "textDocument": { "uri": editor.uri("closed.rk"), "version": 1 }, "contentChanges": [] }));

    let mut nowhere = editor.document("missing.rk");
    nowhere["position"] = json!({ "line": 4_000_000_000u32, "character": 7 });
    assert_eq!(editor.request("textDocument/hover", nowhere.clone()), Value::Null);
    nowhere["textDocument"]["uri"] = editor.uri("main.rk").into();
    assert_eq!(editor.request("textDocument/hover", nowhere), Value::Null);
    assert!(editor.request("textDocument/hover", editor.place("main.rk", "let $i")).is_object());
    assert_eq!(
        editor.notices.iter().filter(|notice| notice["method"] == "window/logMessage").count(),
        2
    );
}

#[test]
fn a_buffer_with_no_file_is_checked() {
    let mut editor = Editor::start(&release_binary(), &[]);
    let document = json!({ "uri": "untitled:Untitled-1", "languageId": "reknit", "version": 7, "text": "fn f() -> u32 { true }" });
    editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
    let published = std::iter::repeat_with(|| editor.receive())
        .find(|message| message["params"]["diagnostics"].is_array())
        .unwrap();
    assert_eq!(published["params"]["uri"], "untitled:Untitled-1");
    assert_eq!(published["params"]["version"], 7);
    assert_eq!(published["params"]["diagnostics"][0]["range"]["start"]["character"], 16);
}

#[test]
fn formatting_keeps_the_line_ends_and_leaves_a_broken_file_alone() {
    let mut editor = editor(&[("k.rk", "fn  f( x:u32 )->u32{x} // é𝛼\r\n")]);
    let mut params = editor.document("k.rk");
    params["options"] = json!({ "tabSize": 2, "insertSpaces": true });
    let edits = editor.request("textDocument/formatting", params.clone());
    editor.apply(&json!({ "changes": { editor.uri("k.rk"): edits } }));
    assert_eq!(editor.text("k.rk"), "fn f(x: u32) -> u32 {\r\n    x\r\n} // é𝛼\r\n");
    assert_eq!(editor.request("textDocument/formatting", params.clone()), json!([]));
    editor.replace("k.rk", "->", "-");
    assert_eq!(editor.request("textDocument/formatting", params), Value::Null);
}
