//! Turns names from a kernel's source into Rust identifiers, no two of which are alike in one
//! scope.
//!
//! A keyword such as `type` becomes `r#type`, and a name that Rust or the generated code has taken,
//! such as `self`, becomes `self_`. An instance such as `Pair<f32>` becomes `Pair_f32`, and the field
//! `0` becomes `_0`. The lexer has already put the names into the Unicode normal form in which Rust
//! compares them.

use std::collections::HashSet;

/// The keywords of any edition that `r#` makes identifiers.
const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub \
    ref return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// The words that cannot be identifiers even with `r#`.
const NEVER: [&str; 5] = ["_", "crate", "self", "Self", "super"];

/// The identifier for each of `names`, in a scope that has the `reserved` ones already.
/// A name that is free is kept, and any other gains underscores.
pub fn spell(reserved: &[&str], names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let mut taken: HashSet<String> =
        NEVER.iter().chain(reserved).map(|&name| name.into()).collect();
    let mut names: Vec<String> = names.into_iter().map(|name| name.as_ref().to_owned()).collect();
    // All the free names are claimed first, so that a changed name never displaces one of them.
    let mut changed = Vec::new();
    for name in &mut names {
        let wanted = identifier(name);
        if wanted != *name || !taken.insert(name.clone()) {
            *name = wanted;
            changed.push(name);
        }
    }
    for name in changed {
        while !taken.insert(name.clone()) {
            name.push('_');
        }
    }
    for name in &mut names {
        if KEYWORDS.split(' ').any(|keyword| keyword == name) {
            name.insert_str(0, "r#");
        }
    }
    names
}

/// The words of a name, joined by `_`.
fn identifier(name: &str) -> String {
    let is_between_words = |c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_';
    let words: Vec<_> = name.split(is_between_words).filter(|word| !word.is_empty()).collect();
    let prefix = if name.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    format!("{prefix}{}", words.join("_"))
}

#[test]
fn instances_paths_and_positions_become_identifiers() {
    let names = ["Pair<f32>", "Pair_f32", "a::Grid<[u32; 2], 3>", "0"];
    assert_eq!(spell(&[], names), ["Pair_f32_", "Pair_f32", "a_Grid_u32_2_3", "_0"]);
}

#[test]
fn a_name_changes_only_if_it_must() {
    let names = ["self", "type", "self_", "u8", "é", "_", "_", "x"];
    let spelt = ["self__", "r#type", "self_", "u8_", "é", "__", "___", "x"];
    assert_eq!(spell(&["u8"], names), spelt);
}
