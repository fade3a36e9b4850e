//! Finds the syntax errors after the first. It mends a copy of the text, by putting in a missing
//! `;` or by blanking the statement or item with the error, and parses again from that item on.

use std::ops::Range;

use bumpalo::Bump;
use lalrpop_util::ParseError;
use reknit_ir::Span;
use rustc_hash::FxHashSet;

use super::MOST_ERRORS;
use super::actions::Actions;
use super::errors::{Error, explain};
use super::lexer::{Lexer, Token};
use crate::{Diagnostic, Sources};

/// How many bytes may be parsed a second time.
const MOST_REREAD: usize = 8 << 20;

/// Adds the error at which the parser stopped to those that came before it, and then the others.
#[cold]
pub fn report_all(sources: &Sources, file: Span, mut error: Error, errors: &mut Vec<Diagnostic>) {
    let mut text = sources.text(file).to_owned();
    let (mut from, mut reread, mut last) = (0, 0, None);
    for attempt in 1.. {
        let ParseError::UnrecognizedToken { token: (at, ..), expected } = &error else {
            errors.push(explain(sources, file, error));
            break;
        };
        let at = at - file.start as usize;
        let expects = |token: &str| expected.iter().any(|each| each.trim_matches('"') == token);
        let place = Place::find(&text, from, at);
        // Text between items, after one with errors, is likely the rest of that one.
        let is_new =
            last.is_none_or(|last| at > last && !(expects("kernel") && place.item <= last));
        let gap = place.last_end..at;
        if is_new && expects(";") && !expects("let") && text[gap.clone()].contains('\n') {
            blank(&mut text, gap.clone());
            text.replace_range(gap.start..=gap.start, ";");
        } else {
            let range = place.around(&text, at);
            blank(&mut text, range);
        }
        if is_new {
            errors.push(explain(sources, file, error));
        }
        (from, reread, last) = (place.item, reread + at - place.item, last.max(Some(at)));
        if errors.len() >= MOST_ERRORS || attempt > 4 * MOST_ERRORS || reread > MOST_REREAD {
            errors.push(Diagnostic::error(None, "too many syntax errors to go on"));
            break;
        }
        let arena = Bump::new();
        let mut actions = Actions::new(sources, &arena);
        let result = actions.parse(&text[from..], file.start as usize + from);
        let known: FxHashSet<_> = errors.iter().map(Diagnostic::span).collect();
        errors.extend(actions.errors.into_iter().filter(|error| !known.contains(&error.span())));
        let Err(next) = result else { break };
        error = next;
    }
}

fn blank(text: &mut String, range: Range<usize>) {
    text.replace_range(range.clone(), &" ".repeat(range.len()));
}

fn tokens(text: &str, from: usize) -> impl Iterator<Item = (usize, Token, usize)> {
    Lexer::new(&text[from..], from, 0).map_while(Result::ok)
}

fn begins_item(token: Token) -> bool {
    use Token::{Const, Fn, Hash, Import, Kernel, Override, Struct};
    matches!(token, Fn | Kernel | Struct | Const | Override | Import | Hash)
}

/// What lies around an error.
struct Place {
    /// Where its item begins.
    item: usize,
    /// Where the token before it ends.
    last_end: usize,
    /// The brackets that are open; for a brace, where the last statement in it begins.
    open: Vec<Option<usize>>,
}

impl Place {
    /// The text from `from` to `at` has no errors, and begins with an item.
    fn find(text: &str, from: usize, at: usize) -> Self {
        let (mut item, mut last_end, mut open) = (from, from, Vec::new());
        for (start, token, end) in tokens(text, from).take_while(|token| token.0 < at) {
            match (token, open.last_mut()) {
                (Token::OpenBrace, _) => open.push(Some(end)),
                (Token::OpenParen | Token::OpenBracket, _) => open.push(None),
                (Token::CloseBrace | Token::CloseParen | Token::CloseBracket, _) => _ = open.pop(),
                (Token::Semicolon, Some(Some(statement))) => *statement = end,
                (_, None) if begins_item(token) => item = start,
                _ => {}
            }
            last_end = end;
        }
        Self { item, last_end, open }
    }

    /// The statement with the error; or outside braces, the item. The arms of a `match` and the
    /// fields of a struct count as one statement.
    fn around(&self, text: &str, at: usize) -> Range<usize> {
        let statement = self.open.iter().rev().find_map(|&start| start);
        let mut parens = self.open.iter().rev().take_while(|start| start.is_none()).count();
        let (mut braces, mut last, mut last_end) = (0usize, Token::Unknown, self.last_end);
        for (start, token, end) in tokens(text, at) {
            let is_new_line = text[last_end..start].contains('\n');
            let is_outside = statement.is_none() && braces + parens == 0 && start > at;
            if begins_item(token)
                && start > self.item
                && (is_outside || text[..start].ends_with('\n'))
            {
                return self.item..start;
            }
            let is_over = match last {
                Token::Semicolon => parens == 0 || is_new_line,
                Token::CloseBrace => is_new_line && !matches!(token, Token::Else | Token::Comma),
                _ => false,
            };
            match (token, statement) {
                (_, Some(first)) if braces == 0 && (is_over || token == Token::CloseBrace) => {
                    return first..start;
                }
                (Token::OpenBrace, _) => braces += 1,
                (Token::CloseBrace, _) => braces = braces.saturating_sub(1),
                (Token::OpenParen | Token::OpenBracket, _) => parens += 1,
                (Token::CloseParen | Token::CloseBracket, _) => parens = parens.saturating_sub(1),
                _ => {}
            }
            (last, last_end) = (token, end);
        }
        self.item..text.len()
    }
}
