//! Hovers, hints, semantic tokens and code lenses.

use reknit_tests::editor::offset;
use serde_json::json;

use super::*;

#[track_caller]
fn hover(editor: &mut Editor, name: &str, around: &str) -> String {
    let hover = editor.request("textDocument/hover", editor.place(name, around));
    hover["contents"]["value"].as_str().unwrap_or_else(|| panic!("no hover at {around}")).into()
}

#[test]
fn a_hover_gives_types_values_docs_and_layouts() {
    let mut editor = project();
    assert_eq!(editor.diagnostics("main.rk"), [] as [Value; 0]);
    let cases: [(&str, &[&str]); 11] = [
        ("mut $radius", &["let mut radius: f32"]),
        ("(RE$ACH,", &["const REACH: f32 = 7", "How far from the origin"]),
        ("$TABLE[i", &["[1, 16, 3]"]),
        (
            "&[$Ball]",
            &[
                "A ball in space.",
                "size 48, alignment 16",
                "| `center` | 16 | 12 |",
                "| `radius` | 28 | 4 |",
            ],
        ),
        (".$grown", &["fn grown(&self, by: f32, times: u32) -> Ball"]),
        ("].$volume", &["The space that it takes."]),
        ("global_id().$x", &["x: u32"]),
        ("$global_id", &["fn global_id() -> vec3<u32>"]),
        (".$sqrt", &["fn sqrt(a: T) -> T", "`f32`"]),
        (".$unwrap_or", &["fn unwrap_or(self, "]),
        ("thing: &$T", &["T: Sized3"]),
    ];
    for (around, parts) in cases {
        holds(&hover(&mut editor, "main.rk", around), parts);
    }
    holds(
        &hover(&mut editor, "shapes.rk", "pub $center"),
        &["Where its middle is.", "offset 16, size 12"],
    );
    assert!(!hover(&mut editor, "shapes.rk", "pub $kind").contains("A ball"));
}

#[test]
fn a_hover_says_why_a_value_varies() {
    let source = "\
fn scaled(by: u32) -> u32 { by * 2 }
kernel k(out: &mut [u32], n: u32) {
    let lane = local_index();
    let mut steps = 0;
    while steps < lane { steps += 1; }
    let same = n + workgroup_id().x;
    let part = subgroup_add(lane);
    out[lane] = scaled(steps) + same + part;
}";
    let mut editor = editor(&[("k.rk", source)]);
    holds(
        &hover(&mut editor, "k.rk", "let $lane"),
        &["varies from lane to lane", "k.rk:3: the difference comes from `local_index()`"],
    );
    holds(
        &hover(&mut editor, "k.rk", "scaled($steps"),
        &["varies", "k.rk:5: lanes part here", "k.rk:3:"],
    );
    holds(&hover(&mut editor, "k.rk", "{ $by"), &["varies"]);
    holds(&hover(&mut editor, "k.rk", "+ $same"), &["is uniform"]);
    holds(&hover(&mut editor, "k.rk", "+ $part"), &["between the subgroups", "`subgroup_add`"]);
}

/// A source with its hints written into it.
fn with_hints(source: &str) -> String {
    let mut editor = editor(&[("k.rk", source)]);
    let mut params = editor.document("k.rk");
    params["range"] =
        json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 99, "character": 0 } });
    let mut text = source.to_owned();
    for hint in editor.request("textDocument/inlayHint", params).as_array().unwrap().iter().rev() {
        text.insert_str(
            offset(source, &hint["position"]),
            &format!("«{}»", hint["label"].as_str().unwrap()),
        );
    }
    text
}

#[test]
fn hints_mark_where_lanes_part_and_how_loops_are_divided() {
    let explicit = "\
fn odd(x: u32) -> bool { if x % 2 == 1«lanes may part» { true } else { false } }
#[workgroup(64)]
kernel k(out: &mut [u32], n: u32) {
    let i = local_index();
    if n > 3 { out[i] = 1; }
    if subgroup_id() == 0«subgroups may part» { out[i] = odd(i) as u32; }
    for j in 0..i«lanes may part» { out[i] += j; }

    out[i] += std::workgroup::sum::<u32, 64>(i) + i.checked_sub(n).unwrap_or(0);
}";
    let par = "\
kernel k(a: &[f32], out: &mut [f32], n: u32) {
    par for row in 0..n«par(gang, worker)» {
        let mut sum = 0.0;
        par for i in 0..n«par(vector)» reduce(+: sum) {
            if a[i] > 0.0«lanes may part» { sum += a[row * n + i]; }
        }
        out[row] = sum;
    }
}";
    for expected in [explicit, par] {
        let plain: String = expected.split(['«', '»']).step_by(2).collect();
        assert_eq!(with_hints(&plain), expected);
    }
}

#[test]
fn semantic_tokens_tell_names_apart() {
    let source = "/* é\n𝛼 */ struct P { x: f32 }\nconst N: u32 = 2;\nfn f<T>(p: P, _t: T) -> f32 { let shared_ = abs(p.x); shared_ }";
    let mut editor = editor(&[("k.rk", source)]);
    let legend = texts(&editor.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"], "");
    let answer = editor.request("textDocument/semanticTokens/full", editor.document("k.rk"));
    let numbers: Vec<u64> = serde_json::from_value(answer["data"].clone()).unwrap();
    let (mut line, mut start, mut found) = (0, 0, Vec::new());
    for token in numbers.chunks(5) {
        (line, start) = (line + token[0], if token[0] == 0 { start + token[1] } else { token[1] });
        let range = json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": start + token[2] } });
        found.push(format!("{}={}", editor.text_in("k.rk", &range), legend[token[3] as usize]));
    }
    let expected = "/* é=comment 𝛼 */=comment struct=keyword P=struct x=property f32=type const=keyword N=variable \
        u32=type 2=number fn=keyword f=function T=typeParameter p=parameter P=struct _t=parameter T=typeParameter \
        f32=type let=keyword shared_=variable abs=function p=parameter x=property shared_=variable";
    assert_eq!(found.join(" "), expected);
}

#[test]
fn a_lens_runs_its_test_on_the_unsaved_text() {
    let source = "\
// run: x=[1, 2]
// expect: x=[2, 4]
// run: x=[1]
// expect: x=[2]
#[workgroup(2)]
kernel k(x: &mut [u32]) { x[local_index()] *= 2; }";
    let mut editor = editor(&[("k.rk", source)]);
    let lenses = editor.request("textDocument/codeLens", editor.document("k.rk"));
    assert_eq!(
        [&lenses[0]["range"]["start"]["line"], &lenses[1]["range"]["start"]["line"]],
        [0, 2]
    );
    let run = |editor: &mut Editor, index: usize| {
        let verdict = editor.request("workspace/executeCommand", lenses[index]["command"].clone());
        assert_eq!(editor.notices.last().unwrap()["params"]["message"], verdict["message"]);
        verdict["message"].as_str().unwrap().to_owned()
    };
    holds(&run(&mut editor, 0), &["line 1 passed"]);
    holds(&run(&mut editor, 1), &["line 3 failed", "k.rk:6:"]);
    editor.replace("k.rk", "*= 2", "*= 3");
    holds(&run(&mut editor, 0), &["line 1 failed", "x[0]"]);
}
