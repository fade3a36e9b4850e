//! Names from the source as Rust identifiers. In one scope, no two come out alike.
//! The lexer has put them in the normal form that Rust compares.

use std::collections::HashSet;

/// The keywords of any edition that `r#` makes identifiers.
const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub \
    ref return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// Those that it does not.
const NEVER: [&str; 5] = ["_", "crate", "self", "Self", "super"];

/// The identifier for each of `names`, in a scope that has the `reserved` ones already.
/// A name that is free is kept, and any other gains underscores.
pub fn spell(reserved: &[&str], names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let mut taken: HashSet<String> =
        NEVER.iter().chain(reserved).map(|&name| name.into()).collect();
    let names = names.into_iter().map(|name| name.as_ref().to_owned());
    let names: Vec<_> = names.map(|name| (taken.insert(name.clone()), name)).collect();
    let finish = |(mut is_free, mut name): (bool, String)| {
        while !is_free {
            name.push('_');
            is_free = taken.insert(name.clone());
        }
        if KEYWORDS.split(' ').any(|word| word == name) { format!("r#{name}") } else { name }
    };
    names.into_iter().map(finish).collect()
}

#[test]
fn a_name_changes_only_if_it_must() {
    let names = ["self", "type", "self_", "u8", "é", "_", "_", "x"];
    let spelt = ["self__", "r#type", "self_", "u8_", "é", "__", "___", "x"];
    assert_eq!(spell(&["u8"], names), spelt);
}
