//! Text to tokens, with logos.

use logos::Logos;
use reknit_ir::{Prim, Span};

use super::{MAX_NESTING, span, too_deep};
use crate::Diagnostic;

/// How many tokens a program may have. It bounds the memory of every later stage.
const MOST_TOKENS: u32 = 4_000_000;

/// A kind of token. The parser reads the text of a name or a number from the token's span.
#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(extras = Brackets, error = Fault)]
#[logos(skip r"[\s\u{FEFF}]+")]
#[logos(skip(r"//", line_comment))]
#[logos(skip(r"/\*", block_comment))]
pub enum Token {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")]
    Name,
    #[token("'", label)]
    Label,
    #[regex(r"[0-9][0-9a-zA-Z_]*", number)]
    Number,
    /// A string, with its quotes and escapes.
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    Text,
    #[token("vec2", |_| 2)]
    #[token("vec3", |_| 3)]
    #[token("vec4", |_| 4)]
    Vector(u8),
    #[token("true", |_| true)]
    #[token("false", |_| false)]
    Bool(bool),
    #[token("||")]
    OrElse,
    #[token("&&")]
    AndAlso,
    /// Any but `<` and `>`, which also enclose a vector's scalar. For `>=`, see [`greater`].
    #[token("==", |_| Prim::Eq)]
    #[token("!=", |_| Prim::Ne)]
    #[token("<=", |_| Prim::Le)]
    Comparison(Prim),
    #[token("^")]
    Caret,
    #[token("<<", |_| Prim::Shl)]
    #[token(">>", |_| Prim::Shr)]
    Shift(Prim),
    #[token("+")]
    Plus,
    #[token("/", |_| Prim::Div)]
    #[token("%", |_| Prim::Rem)]
    Division(Prim),
    #[token("+=", |_| Prim::Add)]
    #[token("-=", |_| Prim::Sub)]
    #[token("*=", |_| Prim::Mul)]
    #[token("/=", |_| Prim::Div)]
    #[token("%=", |_| Prim::Rem)]
    #[token("&=", |_| Prim::And)]
    #[token("|=", |_| Prim::Or)]
    #[token("^=", |_| Prim::Xor)]
    #[token("<<=", |_| Prim::Shl)]
    #[token(">>=", |_| Prim::Shr)]
    Compound(Prim),
    #[token("as")]
    As,
    #[token("break")]
    Break,
    #[token("const")]
    Const,
    #[token("continue")]
    Continue,
    #[token("else")]
    Else,
    #[token("fn")]
    Fn,
    #[token("for")]
    For,
    #[token("goto")]
    Goto,
    #[token("if")]
    If,
    #[token("import")]
    Import,
    #[token("in")]
    In,
    #[token("kernel")]
    Kernel,
    #[token("let")]
    Let,
    #[token("loop")]
    Loop,
    #[token("match")]
    Match,
    #[token("mut")]
    Mut,
    #[token("override")]
    Override,
    #[token("par")]
    Par,
    #[token("return")]
    Return,
    #[token("shared")]
    Shared,
    #[token("struct")]
    Struct,
    #[token("while")]
    While,
    #[token("(", open)]
    OpenParen,
    #[token(")", close)]
    CloseParen,
    #[token("[", open)]
    OpenBracket,
    #[token("]", close)]
    CloseBracket,
    #[token("{", open)]
    OpenBrace,
    #[token("}", close)]
    CloseBrace,
    #[token("<")]
    Less,
    #[token(">", greater)]
    Greater,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("!")]
    Bang,
    #[token("&")]
    Ampersand,
    #[token("|")]
    Bar,
    #[token("=")]
    Equals,
    #[token("=>")]
    FatArrow,
    #[token("->")]
    Arrow,
    #[token(".")]
    Dot,
    #[token("..")]
    DotDot,
    #[token("..=")]
    DotDotEquals,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token("::")]
    Path,
    #[token(";")]
    Semicolon,
    #[token("#")]
    Hash,
    /// A character that begins no token.
    Unknown,
}

/// How many brackets are open.
type Brackets = i32;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fault {
    #[default]
    Unknown,
    OpenComment,
    TooDeep,
}

fn open(lexer: &mut logos::Lexer<Token>) -> Result<(), Fault> {
    lexer.extras += 1;
    if lexer.extras > MAX_NESTING.into() { Err(Fault::TooDeep) } else { Ok(()) }
}

fn close(lexer: &mut logos::Lexer<Token>) {
    lexer.extras -= 1;
}

/// Takes in the word after the quote. A pattern would double the lexer's tables of letters.
fn label(lexer: &mut logos::Lexer<Token>) -> bool {
    let rest = lexer.remainder();
    if !rest.starts_with(|next: char| next.is_alphabetic() || next == '_') {
        return false;
    }
    let mut word = Token::lexer(rest);
    let is_word = word.next().is_some_and(|token| token.is_ok());
    lexer.bump(if is_word { word.span().end } else { 0 });
    is_word
}

/// Takes in the `=` of `>=`, but not that of `let v: vec2<f32>= …`.
fn greater(lexer: &mut logos::Lexer<Token>) -> Token {
    let ends_vector = || {
        let before = lexer.source()[..lexer.span().start].trim_end();
        let before = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric()).trim_end();
        let name = before.strip_suffix('<').map_or("", str::trim_end);
        ["vec2", "vec3", "vec4"].iter().any(|vector| name.ends_with(vector))
    };
    if !lexer.remainder().starts_with('=') || ends_vector() {
        return Token::Greater;
    }
    lexer.bump(1);
    Token::Comparison(Prim::Ge)
}

fn line_comment(lexer: &mut logos::Lexer<Token>) {
    let rest = lexer.remainder();
    lexer.bump(rest.find('\n').unwrap_or(rest.len()));
}

/// Skips a comment, and those nested in it.
fn block_comment(lexer: &mut logos::Lexer<Token>) -> Result<(), Fault> {
    let rest = lexer.remainder().as_bytes();
    let (mut depth, mut at) = (1usize, 0);
    while depth > 0 {
        (depth, at) = match rest.get(at..at + 2) {
            Some(b"/*") => (depth + 1, at + 2),
            Some(b"*/") => (depth - 1, at + 2),
            Some(_) => (depth, at + 1),
            None => return Err(Fault::OpenComment),
        };
    }
    lexer.bump(at);
    Ok(())
}

#[inline]
fn number(lexer: &mut logos::Lexer<Token>) {
    if matches!(peek(lexer), Some(b'.' | b'+' | b'-')) {
        fraction(lexer);
    }
}

#[inline]
fn peek(lexer: &logos::Lexer<Token>) -> Option<u8> {
    lexer.source().as_bytes().get(lexer.span().end).copied()
}

/// Takes in a fraction and a signed exponent. The dots in `0..n` and `1.max(x)` are not a number's.
fn fraction(lexer: &mut logos::Lexer<Token>) {
    let word =
        |text: &str| text.bytes().take_while(|b| b.is_ascii_alphanumeric() || *b == b'_').count();
    if let Some(after) = lexer.remainder().strip_prefix('.')
        && lexer.slice().bytes().all(|byte| byte.is_ascii_digit() || byte == b'_')
        && !after.starts_with(|next: char| next == '.' || next == '_' || next.is_alphabetic())
    {
        lexer.bump(1 + word(after));
    }
    if let Some(after) = lexer.remainder().strip_prefix(['+', '-'])
        && lexer.slice().ends_with(['e', 'E'])
        && !lexer.slice().starts_with("0x")
        && after.starts_with(|next: char| next.is_ascii_digit())
    {
        lexer.bump(1 + word(after));
    }
}

/// The tokens of one file, as the parser takes them.
pub struct Lexer<'a> {
    inner: logos::Lexer<'a, Token>,
    /// Where the file begins among all the sources.
    base: usize,
    /// How many tokens there have been, in the files before too.
    pub count: u32,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, base: usize, count: u32) -> Self {
        Self { inner: Token::lexer(text), base, count }
    }

    #[cold]
    fn refusal(&self, fault: Option<Fault>, span: Span) -> Box<Diagnostic> {
        Box::new(match fault {
            Some(Fault::OpenComment) => Diagnostic::error(span, "this comment does not end")
                .note("comments nest, so each `/*` needs its own `*/`"),
            _ if self.count > MOST_TOKENS => Diagnostic::error(span, "the program is too long")
                .note(format!("the limit is {MOST_TOKENS} tokens")),
            _ => too_deep(span),
        })
    }
}

impl Iterator for Lexer<'_> {
    /// With offsets of 32 bits, the parser would stall on packing and unpacking these.
    type Item = Result<(usize, Token, usize), Box<Diagnostic>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        // Most gaps are one space.
        self.inner.bump(usize::from(peek(&self.inner) == Some(b' ')));
        let token = self.inner.next()?;
        let (start, end) = (self.base + self.inner.span().start, self.base + self.inner.span().end);
        self.count += 1;
        Some(match token {
            Ok(token) if self.count <= MOST_TOKENS => Ok((start, token, end)),
            Err(Fault::Unknown) => Ok((start, Token::Unknown, end)),
            _ => Err(self.refusal(token.err(), span(start, end))),
        })
    }
}
