//! Help in code that is half written.

use reknit_tests::editor::position;
use serde_json::json;

use super::*;

/// Asks at the end of some text, typed into the kernel of the project: once with the rest of the file after it, and
/// once with nothing.
fn ask(method: &str, typed: &str) -> [Value; 2] {
    let (before, after) = MAIN.split_once("    if i < half").unwrap();
    [format!("\n    if i < half{after}"), String::new()].map(|after| {
        let text = format!("{before}    {typed}{after}");
        let mut editor = editor(&[("main.rk", &text), ("shapes.rk", SHAPES)]);
        let mut params = editor.document("main.rk");
        params["position"] = position(&text, text.len() - after.len());
        editor.request(method, params)
    })
}

#[test]
fn completion_offers_what_could_stand_there() {
    let cases = [
        ("balls[i].", "kind center radius volume grown", "secret hidden new i"),
        ("let r = 1.0 + balls[i].ra", "radius", "half"),
        ("if length(balls[i].center.", "x y z xy xyz normalize dot", "w radius count_ones"),
        ("out[i.", "count_ones min checked_add", "sqrt x"),
        ("for b in balls.", "len iter", "radius"),
        ("let n = Some(i).", "unwrap_or is_some map", "radius"),
        ("let b = Ball::", "new UNIT grown", "hidden radius"),
        ("let h = shapes::Hit::", "Miss Near Far", "Ball"),
        ("match shapes::Hit::Miss { shapes::Hit::", "Miss Near Far", "Ball"),
        ("let x = shapes::", "Ball Hit REACH", "total"),
        ("let s = std::workgroup::", "sum", "Ball"),
        ("let m = u32::", "MAX BITS", "INFINITY"),
        (
            "let x = ha",
            "half i balls TABLE total Ball REACH barrier smoothstep Some if",
            "radius thing x",
        ),
        ("", "half let for", "radius"),
        ("let x: ", "Ball f32 Option", "half barrier"),
        ("let Ball { ", "radius center", "secret"),
        ("let b = if i > 0 { balls[0].", "radius", "half"),
        ("let f = |b: Ball| b.", "radius", "half"),
        ("// balls[i].", "", "radius half"),
    ];
    for (typed, offered, not_offered) in cases {
        for answer in ask("textDocument/completion", typed) {
            let labels = texts(&answer, "/label");
            for name in offered.split_whitespace() {
                assert!(
                    labels.contains(&name.into()),
                    "after `{typed}`, no `{name}` in {labels:?}"
                );
            }
            for name in not_offered.split_whitespace() {
                assert!(!labels.contains(&name.into()), "after `{typed}`, `{name}` is offered");
            }
        }
    }
}

#[test]
fn signature_help_follows_the_argument() {
    let cases = [
        ("let b = Ball::new(", "radius: f32"),
        ("balls[i].grown(max(1.0, 2.0), ", "times: u32"),
        ("balls[i].grown([1.0, 2.0", "by: f32"),
        ("if total::<Ball>(&ba", "thing: &T"),
        ("out[0] = clamp(1.0, 2.0, ", "c: T"),
        ("let h = shapes::Hit::Near(", "f32"),
    ];
    for (typed, expected) in cases {
        for help in ask("textDocument/signatureHelp", typed) {
            let active =
                help["activeParameter"].as_u64().unwrap_or_else(|| panic!("no help after {typed}"));
            assert_eq!(
                help["signatures"][0]["parameters"][active as usize]["label"], expected,
                "{typed}"
            );
            holds(help["signatures"][0]["label"].as_str().unwrap(), &[expected]);
        }
    }
}

/// Types a shader a character at a time, and asks questions after each. A panic in the compiler would show as an
/// error reply, a log message or a diagnostic.
fn type_out(text: &str) {
    let mut editor = editor(&[("k.rk", "")]);
    let mut completed = 0;
    for (at, character) in text.char_indices() {
        let cursor = position(text, at);
        editor.edit("k.rk", &json!({ "start": cursor, "end": cursor }), &character.to_string());
        let mut params = editor.document("k.rk");
        params["position"] = position(text, at + character.len_utf8());
        editor.request("textDocument/hover", params.clone());
        editor.request("textDocument/signatureHelp", params.clone());
        completed += usize::from(editor.request("textDocument/completion", params) != json!([]));
        let said = json!(editor.diagnostics("k.rk")).to_string();
        assert!(!said.contains("internal error"), "{said}\n{}", &text[..=at]);
    }
    assert_eq!(editor.diagnostics("k.rk"), [] as [Value; 0]);
    assert!(editor.notices.iter().all(|notice| notice["method"] != "window/logMessage"));
    assert!(completed > text.len() / 5, "completions at only {completed} places");
}

#[test]
fn every_prefix_of_a_shader_with_closures_is_survived() {
    type_out(include_str!("../../../../shaders/sort_by.rk"));
}

#[test]
fn every_prefix_of_a_shader_with_par_is_survived() {
    type_out(include_str!("../../../../shaders/par_matvec.rk"));
}

#[test]
fn every_prefix_of_a_shader_with_goto_is_survived() {
    type_out(include_str!("../../../../shaders/duff.rk"));
}

#[test]
fn every_prefix_of_a_module_with_traits_is_survived() {
    type_out(SHAPES);
}
