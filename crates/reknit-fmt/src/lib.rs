//! The formatter. It lays source out as rustfmt does by default, in the style of the 2024 edition.
//!
//! | step | does |
//! |---|---|
//! | `read` | walks the syntax tree beside the tokens, and makes a tree of `node`s that also has the comments and the parentheses |
//! | `layout` | chooses the line breaks |
//!
//! The rules for line breaks are rustfmt's. They compare whole candidates, as in "the one with fewer lines", which a
//! pretty printer after Wadler cannot express. A statement that does not fit, or that has a comment where no line
//! may end, stays as it is written.

mod layout;
mod node;
mod read;

use reknit_ir::Span;
use reknit_syntax::{Arena, Diagnostic, Files, Sources, Token, with_stack_for};

/// The formatted text of a file. It keeps a byte order mark, and all its lines end as the first does.
///
/// # Errors
/// Its syntax errors, which point into `sources`.
///
/// # Panics
/// If the result would not have the file's words and comments, which is a bug.
pub fn format(name: &str, text: &str, sources: &mut Sources) -> Result<String, Vec<Diagnostic>> {
    let file = sources.add(name, text.as_bytes()).map_err(|error| vec![error])?;
    let mark = if text.starts_with('\u{FEFF}') { "\u{FEFF}" } else { "" };
    let line_end = match text.find(['\r', '\n']).map(|at| &text.as_bytes()[at..]) {
        Some([b'\r', b'\n', ..]) => "\r\n",
        Some([b'\r', ..]) => "\r",
        _ => "\n",
    };
    Ok(format!("{mark}{}", format_source(sources, file)?.replace('\n', line_end)))
}

/// The same for a file as the compiler has read it, with LF line ends.
fn format_source(sources: &Sources, file: Span) -> Result<String, Vec<Diagnostic>> {
    let (arena, mut errors) = (Arena::new(), Vec::new());
    let ast = reknit_syntax::parse(sources, &Files::from(file), &arena, &mut errors);
    if !errors.is_empty() {
        return Err(errors);
    }
    let reader = read::Reader::new(sources, file, &ast);
    let depth = ast.depth.saturating_add(reader.deepest_brackets());
    let text =
        with_stack_for(depth, || layout::file(&reader.file())).map_err(|error| vec![*error])?;

    let mut formatted = Sources::default();
    let result = formatted.add("", text.as_bytes()).map_err(|error| vec![error])?;
    let result_ast = reknit_syntax::parse(&formatted, &Files::from(result), &arena, &mut errors);
    let is_faithful = errors.is_empty()
        && words(sources, file) == words(&formatted, result)
        && comments(sources, &ast.comments) == comments(&formatted, &result_ast.comments);
    assert!(is_faithful, "formatting would change the file, so it is left as it is");
    Ok(text)
}

/// The tokens that formatting neither adds, drops nor moves.
fn words(sources: &Sources, file: Span) -> Vec<&str> {
    use Token::*;
    let mut words = Vec::new();
    let mut is_in_use = false;
    for (token, span) in reknit_syntax::tokens(sources, file) {
        is_in_use = token == Use || is_in_use && token != Semicolon;
        let may_change = matches!(
            token,
            Comma | Semicolon | OpenBrace | CloseBrace | OpenParen | CloseParen | Path | Pub(_)
                // A pattern loses a leading `|`, and `& &x` becomes `&&x`.
                | Bar | OrElse | Ampersand | AndAlso
        );
        if !may_change && !is_in_use {
            words.push(sources.text(span));
        }
    }
    words
}

/// The comments. Sorting a `use` moves the one at its end, so their order does not count.
fn comments<'a>(sources: &'a Sources, spans: &[Span]) -> Vec<&'a str> {
    let mut texts: Vec<&str> = spans.iter().map(|&span| sources.text(span).trim_end()).collect();
    texts.sort_unstable();
    texts
}
