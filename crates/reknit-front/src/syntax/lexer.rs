//! Text to tokens, with logos. Identifiers are interned here.

use cranelift_entity::PrimaryMap;
use logos::{FilterResult, Logos};
use reknit_ir::{Prim, Span};
use rustc_hash::FxHashMap;

use super::ast::Symbol;
use super::{MAX_NESTING, too_deep};
use crate::Diagnostic;

#[derive(Debug, Default)]
pub struct Interner<'a> {
    pub symbols: PrimaryMap<Symbol, &'a str>,
    known: FxHashMap<&'a str, Symbol>,
}

fn intern<'a>(lexer: &mut logos::Lexer<'a, Token>) -> Symbol {
    let text = lexer.slice().trim_start_matches('\'');
    let Interner { symbols, known } = &mut lexer.extras;
    *known.entry(text).or_insert_with(|| symbols.push(text))
}

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(extras = Interner<'s>)]
#[logos(skip r"[\s\u{FEFF}]+")]
#[logos(skip(r"//", line_comment))]
pub enum Token {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*", intern)]
    Name(Symbol),
    #[regex(r"'[\p{XID_Start}_]\p{XID_Continue}*", intern)]
    Label(Symbol),
    #[regex(r"[0-9][0-9a-zA-Z_]*", number)]
    Number,
    /// A string, with its quotes and escapes.
    #[regex(r#""([^"\\\n]|\\[^\n])*""#, intern)]
    Text(Symbol),
    #[token("vec2", |_| 2)]
    #[token("vec3", |_| 3)]
    #[token("vec4", |_| 4)]
    Vector(u32),
    #[token("true", |_| true)]
    #[token("false", |_| false)]
    Bool(bool),
    /// A binary operator that has no other use.
    #[token("+", |_| Prim::Add)]
    #[token("/", |_| Prim::Div)]
    #[token("%", |_| Prim::Rem)]
    #[token("^", |_| Prim::Xor)]
    #[token("<<", |_| Prim::Shl)]
    #[token(">>", |_| Prim::Shr)]
    #[token("==", |_| Prim::Eq)]
    #[token("!=", |_| Prim::Ne)]
    #[token("<=", |_| Prim::Le)]
    #[token(">=", |_| Prim::Ge)]
    Operator(Prim),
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
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("<")]
    Less,
    #[token(">")]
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
    #[token("&&")]
    AndAlso,
    #[token("||")]
    OrElse,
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
    #[token("/*", block_comment)]
    OpenComment,
    /// A character that begins no token.
    Unknown,
}

fn line_comment(lexer: &mut logos::Lexer<Token>) {
    let rest = lexer.remainder();
    lexer.bump(rest.find('\n').unwrap_or(rest.len()));
}

/// Skips a comment, and those nested in it. It gives a token only if the comment does not end.
fn block_comment(lexer: &mut logos::Lexer<Token>) -> FilterResult<(), ()> {
    let rest = lexer.remainder().as_bytes();
    let (mut depth, mut at) = (1usize, 0);
    while depth > 0 {
        (depth, at) = match rest.get(at..at + 2) {
            Some(b"/*") => (depth + 1, at + 2),
            Some(b"*/") => (depth - 1, at + 2),
            Some(_) => (depth, at + 1),
            None => return FilterResult::Emit(()),
        };
    }
    lexer.bump(at);
    FilterResult::Skip
}

/// Takes in a fraction and a signed exponent. The dots in `0..n` and `1.max(x)` are not a number's.
fn number(lexer: &mut logos::Lexer<Token>) {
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
    pub inner: logos::Lexer<'a, Token>,
    /// Where the file begins among all the sources.
    base: u32,
    brackets: usize,
    /// How many tokens ago a `vec` was.
    since_vector: usize,
    pending: Option<(u32, Token, u32)>,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, base: u32, interner: Interner<'a>) -> Self {
        let inner = Token::lexer_with_extras(text, interner);
        Self { inner, base, brackets: 0, since_vector: usize::MAX / 2, pending: None }
    }
}

impl Iterator for Lexer<'_> {
    type Item = Result<(u32, Token, u32), Box<Diagnostic>>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(pending) = self.pending.take() {
            return Some(Ok(pending));
        }
        let token = self.inner.next()?.unwrap_or(Token::Unknown);
        let [start, end] =
            [self.inner.span().start, self.inner.span().end].map(|at| self.base + at as u32);
        self.since_vector += 1;
        match token {
            Token::OpenParen | Token::OpenBracket | Token::OpenBrace => {
                self.brackets += 1;
                if self.brackets > MAX_NESTING.into() {
                    return Some(Err(too_deep(Span { start, end }).into()));
                }
            }
            Token::CloseParen | Token::CloseBracket | Token::CloseBrace => {
                self.brackets = self.brackets.saturating_sub(1);
            }
            Token::Vector(_) => self.since_vector = 0,
            // As in `let v: vec2<f32>= …`.
            Token::Operator(Prim::Ge) if self.since_vector == 3 => {
                self.pending = Some((start + 1, Token::Equals, end));
                return Some(Ok((start, Token::Greater, start + 1)));
            }
            Token::OpenComment => {
                let error = Diagnostic::error(Span { start, end }, "this comment does not end");
                return Some(Err(error
                    .note("comments nest, so each `/*` needs its own `*/`")
                    .into()));
            }
            _ => {}
        }
        Some(Ok((start, token, end)))
    }
}
