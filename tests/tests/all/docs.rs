//! The docs against the compiler.

use std::path::Path;

use reknit::pipeline::{Goal, compile};
use reknit_ir::{Atomic, Group, Prim};

fn page(name: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name)).unwrap()
}

fn blocks<'a>(page: &'a str, tag: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(tag)?.strip_prefix('\n'))
}

#[test]
fn every_example_compiles() {
    let docs = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs")).unwrap();
    let paths = docs
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "md"));
    let mut count = 0;
    for path in paths.chain(["README.md".into(), "crates/reknit/README.md".into()]) {
        for example in blocks(&page(&path), "rust rk") {
            let result = compile(
                &path.to_string_lossy(),
                example.as_bytes(),
                &Default::default(),
                Goal::Check,
            );
            result.unwrap_or_else(|error| panic!("{error}"));
            count += 1;
        }
    }
    assert!(count >= 8, "{count}");
}

#[test]
fn the_language_page_names_every_built_in() {
    let page = page("docs/language.md");
    let prims =
        Prim::ALL.iter().filter(|prim| prim.group() != Group::Operator).map(|prim| prim.name());
    for name in prims.chain(Atomic::ALL.map(|row| row.1)) {
        assert!(page.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn the_worked_example_shows_what_the_compiler_does() {
    let page = page("docs/how-it-works.md");
    let module = reknit_tests::Program::new(blocks(&page, "rust rk").next().unwrap()).module;
    let cfg = reknit_cfg::Cfg::new(&module.functions[module.kernels[0].function]);
    let structured = reknit_cfg::structurize(&cfg, &reknit_cfg::Regions::new(&cfg)).to_string();
    let shown: Vec<_> = blocks(&page, "text").collect();
    assert!(module.to_string().contains(shown[0]), "{module}");
    assert!(shown[2].lines().map(|line| &line[4..]).eq(structured.lines()), "{structured}");
}

/// A file of the library as Markdown: its own doc comment, and that of each public item below the item's head.
fn library_module(name: &str) -> String {
    let source = page(format!("crates/reknit-syntax/std/{name}.rk"));
    let mut text = format!("\n## std::{name}\n\n");
    let mut comment = String::new();
    let mut lines = source.lines();
    while let Some(line) = lines.next() {
        if let Some(words) = line.strip_prefix("//!") {
            text += &format!("{}\n", words.trim());
        } else if let Some(words) = line.strip_prefix("///") {
            comment += &format!("{}\n", words.trim());
        } else if line.starts_with("pub ") {
            assert!(!comment.is_empty(), "`{line}` has no doc comment");
            // A trait is shown whole, and anything else up to its body.
            let is_trait = line.starts_with("pub trait");
            let mut item = line.to_owned();
            while !(if is_trait {
                item.ends_with("\n}")
            } else {
                item.contains('{') || item.ends_with(';')
            }) {
                item += &format!("\n{}", lines.next().unwrap());
            }
            let head = if is_trait { &item } else { item.split('{').next().unwrap().trim() };
            text += &format!("\n```text\n{head}\n```\n\n{}", std::mem::take(&mut comment));
        }
    }
    text
}

#[test]
fn the_page_of_algorithms_has_the_doc_comments() {
    let mut text = String::from(
        "# Algorithms in the library\n\n<!-- This page is made from the doc comments in crates/reknit-syntax/std. \
        Run the tests with INSTA_UPDATE=always to rewrite it. -->\n",
    );
    for module in ["workgroup", "subgroup", "random", "device"] {
        text += &library_module(module);
    }
    if std::env::var_os("INSTA_UPDATE").is_some_and(|when| when == "always") {
        std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/algorithms.md"), &text)
            .unwrap();
    }
    assert!(page("docs/algorithms.md") == text, "run the tests with INSTA_UPDATE=always");
}
