//! Guesses at how code that is half written will end, so that the parser takes the part before the cursor.
//!
//! ```text
//! if length(ray.⎸          becomes          if length(ray.ReknitCursor) {}
//! ```
//!
//! The guesses know only of brackets. The parser itself tells which of them is right.

use std::ops::Range;

use reknit_sema::editor::CURSOR;
use reknit_syntax::Sources;

/// A token, as far as a text that may not parse shows it.
pub struct Word<'a> {
    pub text: &'a str,
    pub place: Range<usize>,
}

pub fn words(text: &str) -> Vec<Word<'_>> {
    let mut sources = Sources::default();
    let Ok(whole) = sources.add("", text.as_bytes()) else { return Vec::new() };
    let places = reknit_syntax::tokens(&sources, whole)
        .map(|(_, span)| span.start as usize..span.end as usize);
    places.filter_map(|place| Some(Word { text: text.get(place.clone())?, place })).collect()
}

/// The brackets that would close those which are open at the end of a text, the innermost first.
fn closers(text: &str) -> String {
    let mut open = Vec::new();
    for word in words(text) {
        match word.text {
            "(" => open.push(')'),
            "[" => open.push(']'),
            "{" => open.push('}'),
            ")" | "]" | "}" => _ = open.pop(),
            _ => {}
        }
    }
    open.into_iter().rev().collect()
}

/// The part of a text from the first line that begins an item of the file, which is one that is not indented.
fn from_next_item(text: &str) -> &str {
    let starts = text.match_indices('\n').map(|(at, _)| &text[at..]);
    let is_item =
        |rest: &&str| rest[1..].starts_with(|first: char| first.is_alphabetic() || first == '#');
    starts.into_iter().find(is_item).unwrap_or_default()
}

/// Texts that begin with `before` and the cursor. Those that keep more of `after` come first.
pub fn repairs(before: &str, after: &str) -> Vec<String> {
    let all = closers(before);
    let (in_statement, blocks) = all.split_at(all.find('}').unwrap_or(all.len()));
    let later_lines = after.find('\n').map_or("", |at| &after[at..]);
    let later_items = from_next_item(after);

    // The cursor is in a statement, in the head of a block, or in a pattern.
    const ENDINGS: [&str; 4] = [";", " {}", " => {}", " = 0;"];
    let mut rests = vec![after.to_owned()];
    rests.extend(ENDINGS.map(|ending| format!("{in_statement}{ending}{later_lines}")));
    rests.extend(ENDINGS.map(|ending| format!("{in_statement}{ending}{blocks}{later_items}")));
    rests.push(format!("{all}{later_items}"));
    // The innermost braces are those of a struct's value or of an `if`, in a `let` that lacks its end.
    if let Some(outer) = blocks.strip_prefix('}') {
        let (rest_of_statement, outer) = outer.split_at(outer.find('}').unwrap_or(outer.len()));
        rests.push(format!("{in_statement}}}{rest_of_statement};{outer}{later_items}"));
    }
    rests.into_iter().map(|rest| format!("{before}{CURSOR}{rest}")).collect()
}
