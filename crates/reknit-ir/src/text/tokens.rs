//! Splits the IR's text form into tokens, and gives the parser a cursor over them.

use std::fmt;
use std::str::FromStr;

use logos::Logos;

/// Why a text is not a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// The line, from 1.
    pub line: usize,
    /// What is wrong there.
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for ParseError {}

/// What the parser has read, or why it could not.
pub(super) type Parsed<T = ()> = Result<T, ParseError>;

/// A token's first character tells its kind, so the parser needs only its text.
#[derive(Logos)]
#[logos(skip r"[ \t\r]+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
#[logos(subpattern name = r"([0-9A-Za-z_]|[^\x00-\x7F]|\\[0-7][0-9A-F])*")]
enum Lexeme {
    #[regex(r"[%$@.](?&name)(\.[0-9]+)?")]
    #[regex(r#"[%$@.]"([^"\\.\n]|\\[0-7][0-9A-F])*"(\.[0-9]+)?"#)]
    #[regex(r"[A-Za-z_][0-9A-Za-z_]*")]
    #[regex(r"-?[0-9][-+.0-9A-Za-z]*")]
    #[regex(r"->|[\n(){}\[\]<>,:;=]")]
    Any,
}

/// A name, a word, a number, a punctuation mark or the end of a line.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    /// Its line, from 1.
    pub line: usize,
}

/// The tokens of a text, and how far they have been read.
pub(super) struct Cursor<'a> {
    /// Each line that has any tokens ends with a `"\n"`, and an empty line has none.
    pub tokens: Vec<Token<'a>>,
    /// The index of the next token.
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Parsed<Self> {
        let mut cursor = Self { tokens: Vec::new(), at: 0 };
        let mut line = 1;
        for (lexeme, span) in Lexeme::lexer(text).spanned() {
            if lexeme.is_err() {
                return Err(ParseError { line, message: "unexpected character".into() });
            }
            match &text[span] {
                "\n" => {
                    cursor.end_line(line);
                    line += 1;
                }
                text => cursor.tokens.push(Token { text, line }),
            }
        }
        cursor.end_line(line);
        Ok(cursor)
    }

    /// Adds the token that ends a line, unless the line is empty.
    fn end_line(&mut self, line: usize) {
        if self.tokens.last().is_some_and(|last| last.text != "\n") {
            self.tokens.push(Token { text: "\n", line });
        }
    }

    /// The next token; empty at the end.
    pub fn peek(&self) -> &'a str {
        self.tokens.get(self.at).map_or("", |token| token.text)
    }

    /// An error on the line of the next token.
    pub fn error(&self, message: impl Into<String>) -> ParseError {
        let line = self.tokens.get(self.at).or(self.tokens.last()).map_or(1, |token| token.line);
        ParseError { line, message: message.into() }
    }

    /// Takes the next token if `read` makes something of it.
    pub fn maybe<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let found = read(self.tokens.get(self.at)?.text)?;
        self.at += 1;
        Some(found)
    }

    /// Takes the next token, of which `read` must make something. `what` names it for the error.
    pub fn take<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        self.maybe(read).ok_or_else(|| self.expected(what))
    }

    /// The error that the next token is not `what`.
    pub fn expected(&self, what: &str) -> ParseError {
        let found = match self.peek() {
            "" => "the end of the text".into(),
            "\n" => "the end of the line".into(),
            token => format!("`{token:.40}`"),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    /// Takes the next token if it is this one, and tells whether it was.
    pub fn eat(&mut self, token: &str) -> bool {
        let is_next = self.tokens.get(self.at).is_some_and(|next| next.text == token);
        if is_next {
            self.at += 1;
        }
        is_next
    }

    /// Takes the next token, which must be this one.
    pub fn expect(&mut self, token: &str) -> Parsed {
        if self.eat(token) {
            return Ok(());
        }
        let what = if token == "\n" { "the end of the line".into() } else { format!("`{token}`") };
        Err(self.expected(&what))
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.take("a number", |token| token.parse().ok())
    }

    /// Takes a name with this sigil, and gives it as it stands in source: `$"a\2Eb".1` gives `a.b`.
    pub fn name(&mut self, sigil: char) -> Parsed<Box<str>> {
        self.take(&format!("a name that starts with `{sigil}`"), |token| {
            let without_suffix = token.strip_prefix(sigil)?.split('.').next()?;
            // Each part but the first begins with the two digits of an escape.
            let mut parts = without_suffix.trim_matches('"').split('\\');
            let mut name = parts.next()?.to_owned();
            for part in parts {
                let (code, rest) = part.split_at_checked(2)?;
                name.push(u8::from_str_radix(code, 16).ok()?.into());
                name += rest;
            }
            Some(name.into())
        })
    }
}

/// The number in a token such as `v12`. Entity handles reserve `u32::MAX`, so that is refused.
pub(super) fn numbered(prefix: &str, token: &str) -> Option<u32> {
    token.strip_prefix(prefix)?.parse().ok().filter(|&number| number != u32::MAX)
}
