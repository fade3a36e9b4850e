use insta::assert_snapshot;
use reknit_ir::Span;

use crate::{Diagnostic, Format, Sources};

/// Adds a file, and gives the span of the last occurrence of each needle.
fn add<const N: usize>(to: &mut Sources, name: &str, text: &str, needles: [&str; N]) -> [Span; N] {
    let file = to.add(name, text.as_bytes()).unwrap();
    needles.map(|needle| {
        let start = file.start + text.rfind(needle).unwrap() as u32;
        Span { start, end: start + needle.len() as u32 }
    })
}

fn sample(format: Format) -> String {
    let mut sources = Sources::default();
    let [helper] = add(&mut sources, "lib.rk", "fn half(x: f32) -> f32 { x / 2.0 }", ["x: f32"]);
    let text = "kernel k() {\n\tlet é = 1u32;\n\n    half(é);\n    loop {\n    }\n";
    let needles = ["é", "1u32", "loop {\n    }", ""];
    let [arg, made, body, end] = add(&mut sources, "my \"k\".rk", text, needles);
    let mismatch = Diagnostic::error(arg, "mismatched types")
        .label("expected `f32`, found `u32`")
        .also(helper, "the parameter")
        .also(made, "this is a `u32`")
        .note("there are no implicit conversions")
        .help("convert it:\n`é as f32`");
    let all = [
        mismatch,
        Diagnostic::warning(body, "this loop never ends"),
        Diagnostic::error(end, "expected `}`"),
        Diagnostic::error(None, "no kernel").help("write one"),
    ];
    sources.render(&all, format)
}

#[test]
fn each_format() {
    assert_snapshot!("human", sample(Format::Human));
    assert_snapshot!("short", sample(Format::Short));
    assert_snapshot!("json", sample(Format::Json));
}

#[test]
fn colour_adds_only_escapes() {
    let colored = sample(Format::Colored);
    assert!(colored.starts_with("\x1b[31merror"));
    let plain: String = colored.split('\x1b').filter_map(|s| Some(s.split_once('m')?.1)).collect();
    assert_eq!(plain, sample(Format::Human));
}

#[test]
fn long_lines_and_names_are_cut_and_keep_their_columns() {
    let mut sources = Sources::default();
    let (sum, name) = ("é + ".repeat(50_000), "n".repeat(100_000));
    let text = format!("\n{sum}first + near + {sum}{name} + {sum}1");
    let [first, near, long] = add(&mut sources, "a.rk", &text, ["first", "near", &name]);
    let error = Diagnostic::error(long, format!("`{name}` is unknown")).also(first, "1");
    assert_snapshot!(sources.render(&[error.also(near, "2")], Format::Human));
}

#[test]
fn control_characters_neither_act_nor_shift_lines() {
    let mut sources = Sources::default();
    let [x] = add(&mut sources, "a\x1b.rk", "/* \x0C\u{2028}\x1b[2J */ x", ["x"]);
    assert_snapshot!(sources.render(&[Diagnostic::error(x, "bad \x07")], Format::Human));
}

#[test]
fn a_far_line_is_named_but_not_drawn() {
    let mut sources = Sources::default();
    let [x] = add(&mut sources, "a.rk", &("\n".repeat(300_000) + " x"), ["x"]);
    let text = sources.render(&[Diagnostic::error(x, "bad").label("this")], Format::Human);
    assert_eq!(text, "error: bad\n  a.rk:300001:2, at `x`: this\n");
}

#[test]
fn many_warnings_do_not_hide_an_error() {
    let mut all = vec![Diagnostic::warning(None, "unused"); 10_000];
    all.push(Diagnostic::error(None, "bad"));
    let text = Sources::default().render(&all, Format::Short);
    assert_eq!(text, "warning: unused\n".repeat(49) + "error: bad\nremark: 9951 more not shown\n");
}

#[test]
fn any_span_is_shown() {
    let mut sources = Sources::default();
    let any = Diagnostic::error(Span { start: 3, end: 9 }, "bad");
    assert!(sources.render(&[any], Format::Human).starts_with("error: bad\n"));
    add(&mut sources, "a.rk", "é\n\n𝛼 ", []);
    add(&mut sources, "b.rk", "", []);
    for (start, end) in (0..14).flat_map(|start| (0..14).map(move |end| (start, end))) {
        let error = Diagnostic::error(Span { start, end }, "bad").label("this");
        let error = error.also(Span { start: end, end: start }, "that");
        let text = sources.render(&[error], Format::Human);
        assert!(text.contains("this") && text.contains("that"), "{text}");
    }
}
