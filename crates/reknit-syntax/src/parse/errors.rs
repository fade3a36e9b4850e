//! Turns the parser's errors into diagnostics.
//!
//! lalrpop tells which token it found and which it could have taken. That list is long and in the
//! grammar's terms, so it is summed up in a few words, such as "an expression". Common mistakes get
//! a remedy: a missing semicolon, a reserved word as a name, the syntax of another language.

use lalrpop_util::ParseError;
use reknit_ir::Span;

use crate::habits::Advice;
use crate::lexer::{Token, span};
use crate::{Diagnostic, Sources, habits};

pub type Error = ParseError<usize, Token, Box<Diagnostic>>;

/// The diagnostic for an error in a file.
pub fn explain(sources: &Sources, file: Span, error: Error) -> Diagnostic {
    // There is no token at the end of the file.
    let (token, at, expected) = match error {
        ParseError::User { error } => return *error,
        ParseError::UnrecognizedToken { token: (start, token, end), expected } => {
            (Some(token), span(start, end), expected)
        }
        ParseError::ExtraToken { token: (start, token, end) } => {
            (Some(token), span(start, end), Vec::new())
        }
        ParseError::UnrecognizedEof { location, expected } => {
            (None, span(location, location), expected)
        }
        ParseError::InvalidToken { location } => (None, span(location, location), Vec::new()),
    };
    let expected: Vec<&str> = expected.iter().map(|token| token.trim_matches('"')).collect();
    let text = sources.text(at);
    let found = describe_found(token, text);
    let before = sources.text(Span { start: file.start, end: at.start.max(file.start) });
    let after = sources.text(Span { start: at.start.max(file.start), end: file.end });
    let habit = habits::in_syntax(before, after);

    let could_end_statement = expected.contains(&";") && !expected.contains(&"shared");
    if could_end_statement
        && habit.is_none()
        && token != Some(Token::Unknown)
        && let Some(last) = end_of_line_before(before, at)
    {
        return Diagnostic::error(last, format!("expected `;`, found {found}"))
            .label("add `;` after this")
            .fix(crate::Fix::Replace(Span { start: last.end, ..last }, ";".into()))
            .also(at, "unexpected");
    }

    let wanted = describe_expected(&expected);
    if let Some(Advice { lack: Some(lack), help }) = habit {
        return Diagnostic::error(at, lack).help(help);
    }
    let error = Diagnostic::error(at, format!("expected {wanted}, found {found}"))
        .label(format!("expected {wanted}"));
    let is_keyword =
        token != Some(Token::Name) && text.starts_with(|c: char| c.is_ascii_lowercase());
    if let Some(Advice { help, .. }) = habit {
        error.help(help)
    } else if is_keyword && expected.contains(&"name") && !expected.contains(&"loop") {
        error.note(format!("{found} is a reserved word"))
    } else if token.is_none() && expected.contains(&"}") {
        let error = error.note("a `{` is not closed");
        match unclosed_brace(sources, file) {
            Some(brace) => error.also(brace, "it may be this one"),
            None => error,
        }
    } else {
        error
    }
}

/// The `{` that most likely lacks its `}`. It takes the `}` of the block around it, which is indented less. If
/// no such pair is found, it is the last that stays open.
fn unclosed_brace(sources: &Sources, file: Span) -> Option<Span> {
    struct Open {
        brace: Span,
        indentation: usize,
    }
    let mut open = Vec::new();
    // That of the present line.
    let mut indentation = 0;
    let mut previous_end = file.start;
    for (token, at) in crate::tokens(sources, file) {
        let gap = sources.text(Span { start: previous_end, end: at.start });
        let line_start = gap.rsplit_once('\n').map(|(_, spaces)| spaces.len());
        indentation = line_start.unwrap_or(indentation);
        previous_end = at.end;
        match token {
            Token::OpenBrace => open.push(Open { brace: at, indentation }),
            Token::CloseBrace => {
                let opened = open.pop()?;
                if line_start.is_some_and(|own| own < opened.indentation) {
                    return Some(opened.brace);
                }
            }
            _ => {}
        }
    }
    Some(open.pop()?.brace)
}

/// If the token at `at` begins a line, the last character of the code before it. `before` is the
/// text up to the token. A line that ends in a comment gives nothing.
fn end_of_line_before(before: &str, at: Span) -> Option<Span> {
    let code = before.trim_end();
    let gap = &before[code.len()..];
    let last_line = code.rsplit('\n').next()?;
    if !gap.contains('\n') || last_line.contains("//") {
        return None;
    }
    let end = at.start - gap.len() as u32;
    let width = code.chars().next_back().map_or(0, char::len_utf8) as u32;
    Some(Span { start: end - width, end })
}

/// A few words for the token that was not expected.
fn describe_found(token: Option<Token>, text: &str) -> String {
    match token {
        None => "the end of the file".into(),
        Some(_) if text.starts_with('\u{FFFD}') => "bytes that are not UTF-8".into(),
        // It may be invisible, or look like a character that the language has.
        Some(Token::Unknown) if !text.is_ascii() => {
            format!("`{}` ({})", text.escape_debug(), text.escape_unicode())
        }
        Some(_) => format!("`{}`", text.chars().take(40).flat_map(printable).collect::<String>()),
    }
}

/// A character, or the escape for it if it is a control character.
fn printable(c: char) -> Vec<char> {
    if c.is_control() { c.escape_unicode().collect() } else { vec![c] }
}

/// A few words for a set of tokens. One token that only an item, a statement and so on can begin
/// with tells which of those the parser was waiting for.
fn describe_expected(expected: &[&str]) -> String {
    let has = |token: &str| expected.contains(&token);
    if has("kernel") {
        return "an item, such as `kernel`, `fn` or `struct`".into();
    } else if has("shared") {
        return "a statement".into();
    } else if has("loop") {
        return "an expression".into();
    } else if has("ref") && has("true") {
        return "a pattern".into();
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
        // These are other names for `<`, `>` and `else`.
        let is_repeated = ["<<", ">>", ">=", ">>=", "let else"].contains(&token);
        if is_repeated || follows_operand && !ends_operand {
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
