//! Words the parser's errors.

use lalrpop_util::ParseError;
use reknit_ir::Span;

use super::lexer::Token;
use crate::{Diagnostic, Sources, habits};

pub type Error = ParseError<usize, Token, Box<Diagnostic>>;

pub fn explain(sources: &Sources, file: Span, error: Error) -> Diagnostic {
    let (token, span, expected) = match error {
        ParseError::User { error } => return *error,
        ParseError::UnrecognizedToken { token: (start, token, end), expected } => {
            (Some(token), super::span(start, end), expected)
        }
        ParseError::ExtraToken { token: (start, token, end) } => {
            (Some(token), super::span(start, end), Vec::new())
        }
        ParseError::UnrecognizedEof { location, expected } => {
            (None, super::span(location, location), expected)
        }
        ParseError::InvalidToken { location } => {
            (None, super::span(location, location), Vec::new())
        }
    };
    let expected: Vec<&str> = expected.iter().map(|token| token.trim_matches('"')).collect();
    let before = sources.text(Span { start: file.start, end: span.start.max(file.start) });
    let text = sources.text(span);
    let found = match token {
        None => "the end of the file".into(),
        Some(_) if text.starts_with('\u{FFFD}') => "bytes that are not UTF-8".into(),
        Some(Token::Unknown) if !text.is_ascii() => {
            format!("`{}` ({})", text.escape_debug(), text.escape_unicode())
        }
        Some(_) => format!("`{}`", text.chars().take(40).flat_map(printable).collect::<String>()),
    };
    let after = sources.text(Span { start: span.start.max(file.start), end: file.end });
    let habit = habits::in_syntax(before, after);
    let gap = &before[before.trim_end().len()..];
    let last_line = before.trim_end().rsplit('\n').next().unwrap_or_default();
    let lacks_semicolon =
        expected.contains(&";") && !expected.contains(&"let") && gap.contains('\n');
    if lacks_semicolon
        && habit.is_none()
        && token != Some(Token::Unknown)
        && !last_line.contains("//")
    {
        let end = span.start - gap.len() as u32;
        let last = before.trim_end().chars().next_back().map_or(0, char::len_utf8) as u32;
        let error = Diagnostic::error(
            Span { start: end - last, end },
            format!("expected `;`, found {found}"),
        );
        return error.label("add `;` after this").also(span, "unexpected");
    }
    let wanted = describe(&expected);
    let error = Diagnostic::error(span, format!("expected {wanted}, found {found}"))
        .label(format!("expected {wanted}"));
    let is_keyword =
        token != Some(Token::Name) && text.starts_with(|c: char| c.is_ascii_lowercase());
    match habit {
        None if token == Some(Token::If) && expected.contains(&"=>") => {
            error.note("`match` has no guards").help("put the `if` inside the arm")
        }
        Some(help) => error.help(help),
        None if is_keyword && expected.contains(&"name") && !expected.contains(&"number") => {
            error.note(format!("{found} is a reserved word"))
        }
        None if token.is_none() && expected.contains(&"}") => error.note("a `{` is not closed"),
        None => error,
    }
}

fn printable(c: char) -> Vec<char> {
    if c.is_control() { c.escape_unicode().collect() } else { vec![c] }
}

/// A few words for a set of tokens.
fn describe(expected: &[&str]) -> String {
    let has = |token: &str| expected.contains(&token);
    if has("kernel") {
        return "`kernel`, `fn`, `struct`, `const`, `override` or `import`".into();
    } else if has("let") {
        return "a statement".into();
    } else if has("number") {
        return if has("(") { "an expression" } else { "a pattern" }.into();
    } else if has("vec") {
        return "a type".into();
    }
    // After an operand, all that could continue it is summed up as "an operator". Only what would end
    // it is named. A `{` is that in the head of an `if` or a loop, and elsewhere begins a struct.
    let follows_operand = has("||");
    let is_in_head = !has(";") && !has(",");
    let mut words = Vec::new();
    for &token in expected {
        let ends_operand =
            [";", ",", ")", "]", "}", "="].contains(&token) || token == "{" && is_in_head;
        if follows_operand && !ends_operand {
            continue;
        }
        let is_kind = matches!(token, "name" | "label" | "string");
        words.push(if is_kind { format!("a {token}") } else { format!("`{token}`") });
    }
    if follows_operand {
        words.push("an operator".into());
    }
    match words.pop() {
        Some(last) if words.is_empty() => last,
        Some(last) => format!("{} or {last}", words.join(", ")),
        None => "the end of the file".into(),
    }
}
