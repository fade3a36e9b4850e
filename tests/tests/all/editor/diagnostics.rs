//! Errors and warnings as the text changes, and their quick fixes.

use serde_json::json;

use super::*;

/// The text that each diagnostic of a file points at.
fn marked(editor: &mut Editor, name: &str) -> Vec<String> {
    editor.diagnostics(name).iter().map(|each| editor.text_in(name, &each["range"])).collect()
}

const NONE: [&str; 0] = [];

#[test]
fn positions_are_right_in_utf16_with_crlf_and_a_byte_order_mark() {
    let mut editor = editor(&[(
        "k.rk",
        "\u{FEFF}fn f() -> u32 { /* 𝛼é */ first }\r\n\r\nfn g() -> u32 { /* 😀 */ second }\r\n",
    )]);
    assert_eq!(marked(&mut editor, "k.rk"), ["first", "second"]);
    assert_eq!(
        editor.diagnostics("k.rk")[1]["range"]["start"],
        json!({ "line": 2, "character": 25 })
    );
    editor.replace("k.rk", "first", "1");
    editor.replace("k.rk", "second", "f()");
    assert_eq!(marked(&mut editor, "k.rk"), NONE);
}

#[test]
fn a_divergent_barrier_comes_with_its_related_places() {
    let mut editor = editor(&[(
        "k.rk",
        "kernel k(out: &mut [u32]) {\n    let i = local_index();\n    if i < 3 { barrier(); }\n    out[i] = 1;\n}\n",
    )]);
    let [error] = &editor.diagnostics("k.rk")[..] else { panic!("not one error") };
    assert_eq!(error["severity"], 1);
    holds(error["message"].as_str().unwrap(), &["may reach a barrier without", "help: "]);
    let related = error["relatedInformation"].as_array().unwrap();
    let places: Vec<_> =
        related.iter().map(|each| editor.text_in("k.rk", &each["location"]["range"])).collect();
    assert_eq!(places, ["barrier()", "local_index()"]);
}

#[test]
fn an_importer_follows_the_buffer_and_then_the_disk() {
    let library = "fn half(x: f32) -> f32 { x / 2.0 }\n";
    let mut editor = editor(&[
        ("k.rk", "import \"lib/a.rk\";\nkernel k(x: &mut f32) { *x = half(*x); }\n"),
        ("lib/a.rk", library),
    ]);
    editor.open("lib/a.rk", library);
    assert_eq!(marked(&mut editor, "k.rk"), NONE);
    assert_eq!(marked(&mut editor, "lib/a.rk"), NONE);
    editor.replace("lib/a.rk", "half", "third");
    assert_eq!(marked(&mut editor, "k.rk"), ["half"]);
    editor.close("lib/a.rk");
    assert_eq!(marked(&mut editor, "k.rk"), NONE);

    assert_eq!(editor.notices[0]["method"], "client/registerCapability");
    let changed = json!({ "changes": [{ "uri": editor.uri("lib/a.rk"), "type": 2 }] });
    std::fs::remove_file(editor.path("lib/a.rk")).unwrap();
    editor.notify("workspace/didChangeWatchedFiles", changed.clone());
    assert_eq!(marked(&mut editor, "k.rk"), ["\"lib/a.rk\""]);
    editor.save("lib/a.rk", "fn half(x: f32) -> f32 { y }");
    editor.notify("workspace/didChangeWatchedFiles", changed);
    assert_eq!(marked(&mut editor, "k.rk"), NONE);
    assert_eq!(marked(&mut editor, "lib/a.rk"), ["y"]);
    editor.close("k.rk");
    assert_eq!(marked(&mut editor, "lib/a.rk"), NONE);
}

#[test]
fn a_module_is_checked_within_its_program_and_a_lone_file_as_a_library() {
    let module = "pub fn twice() -> u32 { 2 * crate::N }\n";
    let root = "mod parts { pub mod a; }\nconst N: u32 = 2;\nkernel k(x: &mut u32) { *x = parts::a::twice(); }\n";
    let mut editor = editor(&[("parts/a.rk", module), ("main.rk", root)]);
    assert_eq!(marked(&mut editor, "parts/a.rk"), NONE);
    editor.open("alone.rk", "fn unused(x: f32) -> f32 { x }\n");
    assert_eq!(marked(&mut editor, "alone.rk"), NONE);
    editor.replace("alone.rk", "-> f32", "-> u32");
    assert_eq!(marked(&mut editor, "alone.rk"), ["x"]);
}

#[test]
fn quick_fixes_cure_what_they_are_offered_for() {
    let cases = [
        ("let count = 1; *x = conut;", "Change to `count`", "let count = 1; *x = count;"),
        (
            "let a = 1\n    *x = 2; *x = a\n    let _b = 1;",
            "Add `;`",
            "let a = 1\n    *x = 2; *x = a;\n    let _b = 1;",
        ),
        ("let spare = 1; *x = 1;", "Change to `_spare`", "let _spare = 1; *x = 1;"),
        ("let mut a = 1; *x = a;", "Remove `mut`", "let a = 1; *x = a;"),
        ("let a: uint = 1; *x = a;", "Change to `u32`", "let a: u32 = 1; *x = a;"),
    ];
    for (body, title, cured) in cases {
        let kernel = |body| format!("kernel k(x: &mut u32) {{\n    {body}\n}}\n");
        let mut editor = editor(&[("k.rk", &kernel(body))]);
        let actions = actions(&mut editor);
        assert_eq!(texts(&actions, "/title"), [title]);
        editor.apply(&actions[0]["edit"]);
        assert_eq!(editor.text("k.rk"), kernel(cured));
    }
    // `P { _a }` would name a field that is not there.
    let mut editor = editor(&[("k.rk", "struct P { a: u32 }\nfn f(p: P) { let P { a } = p; }\n")]);
    assert_eq!(marked(&mut editor, "k.rk"), ["a"]);
    assert_eq!(actions(&mut editor), json!([]));
}

#[test]
fn a_quick_fix_adds_a_missing_use() {
    let mut editor = editor(&[(
        "k.rk",
        "// Heading.\r\n\r\n/// Docs.\r\nfn f() -> u32 { two() }\r\nmod m { pub fn two() -> u32 { 2 } }\r\n",
    )]);
    let actions = actions(&mut editor);
    editor.apply(&actions[0]["edit"]);
    holds(&editor.text("k.rk"), &["// Heading.\r\n\r\nuse ", "m::two;\r\n/// Docs."]);
    assert_eq!(marked(&mut editor, "k.rk"), NONE);
}

fn actions(editor: &mut Editor) -> Value {
    let mut params = editor.document("k.rk");
    params["range"] =
        json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 99, "character": 0 } });
    params["context"] = json!({ "diagnostics": [] });
    editor.request("textDocument/codeAction", params)
}
