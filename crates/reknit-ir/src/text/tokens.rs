//! The tokens of the text form, and a cursor over them.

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

pub(super) type Parsed<T = ()> = Result<T, ParseError>;

/// A token's first character tells its kind, so the parser needs only its text.
#[derive(Logos)]
#[logos(skip r"[ \t\r]+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
#[logos(subpattern name = r"([0-9A-Za-z_]|[^\x00-\x7F]|\\[0-7][0-9A-F])*")]
enum Token {
    #[regex(r"[%$@.](?&name)(\.[0-9]+)?")]
    #[regex(r"[A-Za-z_][0-9A-Za-z_]*")]
    #[regex(r"-?[0-9][-+.0-9A-Za-z]*")]
    #[regex(r"->|[\n(){}\[\]<>,:;=]")]
    Any,
}

/// The tokens of a text, each with its line. Line ends are tokens, but never two in a row.
pub(super) struct Cursor<'a> {
    pub tokens: Vec<(&'a str, usize)>,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Parsed<Self> {
        let mut tokens: Vec<(&str, usize)> = Vec::new();
        let mut line = 1;
        let mut lexer = Token::lexer(text).spanned();
        loop {
            let token = match lexer.next() {
                Some((Ok(Token::Any), span)) => Some(&text[span]),
                Some(_) => return Err(ParseError { line, message: "unexpected character".into() }),
                None => None,
            };
            let word = token.unwrap_or("\n");
            if word != "\n" || tokens.last().is_some_and(|last| last.0 != "\n") {
                tokens.push((word, line));
            }
            line += usize::from(word == "\n");
            if token.is_none() {
                return Ok(Self { tokens, at: 0 });
            }
        }
    }

    /// The next token; empty at the end.
    pub fn peek(&self) -> &'a str {
        self.tokens.get(self.at).map_or("", |token| token.0)
    }

    /// An error on the line of the next token.
    pub fn error(&self, message: impl Into<String>) -> ParseError {
        let line = self.tokens.get(self.at).or(self.tokens.last()).map_or(1, |token| token.1);
        ParseError { line, message: message.into() }
    }

    /// Takes the next token if `read` makes something of it.
    pub fn maybe<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let found = read(self.tokens.get(self.at)?.0)?;
        self.at += 1;
        Some(found)
    }

    /// Takes the next token, of which `read` must make something.
    pub fn take<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        self.maybe(read).ok_or_else(|| {
            let found = match self.peek() {
                "" => "the end of the text".into(),
                "\n" => "the end of the line".into(),
                token => format!("`{token:.40}`"),
            };
            self.error(format!("expected {what}, found {found}"))
        })
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.maybe(|next| (next == token).then_some(())).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Parsed {
        if self.eat(token) {
            return Ok(());
        }
        let what = if token == "\n" { "the end of the line".into() } else { format!("`{token}`") };
        self.take(&what, |_| None)
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.take("a number", |token| token.parse().ok())
    }

    /// Takes a name with this sigil, and gives it as written and as it stands in source.
    pub fn name(&mut self, sigil: char) -> Parsed<(&'a str, Box<str>)> {
        self.take(&format!("a name that starts with `{sigil}`"), |token| {
            let mut parts = token.strip_prefix(sigil)?.split('.').next()?.split('\\');
            let mut name = parts.next()?.to_owned();
            for part in parts {
                let (code, rest) = part.split_at_checked(2)?;
                name.push(u8::from_str_radix(code, 16).ok()?.into());
                name += rest;
            }
            Some((token, name.into()))
        })
    }
}

/// The number in a token such as `v12`. The greatest is kept back, as entity handles require.
pub(super) fn numbered(prefix: &str, token: &str) -> Option<u32> {
    token.strip_prefix(prefix)?.parse().ok().filter(|&number| number != u32::MAX)
}
