//! Splits the text of a file into tokens, with logos.
//!
//! White space and comments are no tokens, so the grammar need not mention them. The comments go
//! to a list of their own, for tools that must keep them.

use logos::Logos;
use reknit_ir::Span;

use crate::ast::{BinaryOp, Visibility};
use crate::keywords::{Context, classify};
use crate::nesting::{MAX_NESTING, too_deep};
use crate::{Diagnostic, Sources};

/// How many tokens a program may have. It bounds the memory of every later stage.
const MOST_TOKENS: u32 = 4_000_000;

/// A kind of token. The parser reads the text of a name or a number from the token's span.
#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
#[logos(extras = Seen, error = LexError)]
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
    /// Those that begin with no character that also encloses generic arguments.
    #[token("==", |_| BinaryOp::Eq)]
    #[token("!=", |_| BinaryOp::Ne)]
    #[token("<=", |_| BinaryOp::Le)]
    Comparison(BinaryOp),
    #[token("^")]
    Caret,
    // The first characters of `<<`, `>>`, `>=` and `>>=`. The rest are tokens of their own, since
    // each `<` and `>` may also open or close generic arguments.
    BeginsShiftLeft,
    BeginsShiftRight,
    BeginsGreaterOrEqual,
    BeginsShiftRightAssign,
    #[token("+")]
    Plus,
    #[token("/", |_| BinaryOp::Div)]
    #[token("%", |_| BinaryOp::Rem)]
    Division(BinaryOp),
    #[token("+=", |_| BinaryOp::Add)]
    #[token("-=", |_| BinaryOp::Sub)]
    #[token("*=", |_| BinaryOp::Mul)]
    #[token("/=", |_| BinaryOp::Div)]
    #[token("%=", |_| BinaryOp::Rem)]
    #[token("&=", |_| BinaryOp::And)]
    #[token("|=", |_| BinaryOp::Or)]
    #[token("^=", |_| BinaryOp::Xor)]
    #[token("<<=", |_| BinaryOp::Shl)]
    Compound(BinaryOp),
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
    /// A word that is a keyword only in some places. The parser gets a name or one of the tokens
    /// below instead, as [`crate::keywords`] decides.
    #[token("enum", |_| Word::Enum)]
    #[token("impl", |_| Word::Impl)]
    #[token("matches", |_| Word::Matches)]
    #[token("mod", |_| Word::Mod)]
    #[token("move", |_| Word::Move)]
    #[token("pub", |_| Word::Pub)]
    #[token("ref", |_| Word::Ref)]
    #[token("trait", |_| Word::Trait)]
    #[token("type", |_| Word::Type)]
    #[token("use", |_| Word::Use)]
    #[token("where", |_| Word::Where)]
    Contextual(Word),
    Enum,
    Impl,
    Matches,
    Mod,
    Move,
    Pub(Visibility),
    Ref,
    Trait,
    Type,
    Use,
    Where,
    /// The `else` of a `let`.
    LetElse,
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
    #[token("<", less)]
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
    #[token("#!")]
    HashBang,
    #[token("?")]
    Question,
    #[token("@")]
    At,
    /// A character that begins no token.
    Unknown,
}

/// The words of [`Token::Contextual`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Word {
    Enum,
    Impl,
    Matches,
    Mod,
    Move,
    Pub,
    Ref,
    Trait,
    Type,
    Use,
    Where,
}

/// What the lexer keeps of the text so far.
#[derive(Default)]
pub struct Seen {
    pub context: Context,
    /// Where the comments are, counted from the start of the file.
    comments: Vec<std::ops::Range<usize>>,
}

/// Why some text is no token.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LexError {
    #[default]
    Unknown,
    OpenComment,
    TooDeep,
}

/// Too many open brackets are refused here, before the parser stacks them up.
fn open(lexer: &mut logos::Lexer<Token>) -> Result<(), LexError> {
    let open_brackets = &mut lexer.extras.context.open_brackets;
    *open_brackets += 1;
    if *open_brackets > MAX_NESTING.into() { Err(LexError::TooDeep) } else { Ok(()) }
}

fn close(lexer: &mut logos::Lexer<Token>) {
    lexer.extras.context.open_brackets -= 1;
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

fn less(lexer: &mut logos::Lexer<Token>) -> Token {
    if peek(lexer) == Some(b'<') { Token::BeginsShiftLeft } else { Token::Less }
}

fn greater(lexer: &mut logos::Lexer<Token>) -> Token {
    match lexer.remainder().as_bytes() {
        [b'>', b'=', ..] => Token::BeginsShiftRightAssign,
        [b'>', ..] => Token::BeginsShiftRight,
        [b'=', ..] => Token::BeginsGreaterOrEqual,
        _ => Token::Greater,
    }
}

fn line_comment(lexer: &mut logos::Lexer<Token>) {
    let rest = lexer.remainder();
    lexer.bump(rest.find('\n').unwrap_or(rest.len()));
    lexer.extras.comments.push(lexer.span());
}

/// Skips a comment, and those nested in it.
fn block_comment(lexer: &mut logos::Lexer<Token>) -> Result<(), LexError> {
    let rest = lexer.remainder().as_bytes();
    let (mut depth, mut at) = (1usize, 0);
    while depth > 0 {
        (depth, at) = match rest.get(at..at + 2) {
            Some(b"/*") => (depth + 1, at + 2),
            Some(b"*/") => (depth - 1, at + 2),
            Some(_) => (depth, at + 1),
            None => return Err(LexError::OpenComment),
        };
    }
    lexer.bump(at);
    lexer.extras.comments.push(lexer.span());
    Ok(())
}

/// Takes in the rest of a number, after its first run of digits and letters.
#[inline]
fn number(lexer: &mut logos::Lexer<Token>) {
    // `pair.0.1` has no fraction.
    let is_member = || lexer.extras.context.previous == Some(Token::Dot);
    if matches!(peek(lexer), Some(b'.' | b'+' | b'-')) && !is_member() {
        fraction(lexer);
    }
}

/// The byte after the present token.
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

/// The span between two offsets, as the lexer and the parser count them.
pub fn span(start: usize, end: usize) -> Span {
    Span { start: start as u32, end: end as u32 }
}

/// Whether `move` is a keyword in a program: it is if a `|` or a `||` follows every one. Otherwise
/// some variable has that name, and `move | 1` is a bitwise or.
pub fn has_move_closures(sources: &Sources) -> bool {
    // Most files need not be lexed for this.
    for file in sources.files().filter(|&file| sources.text(file).contains("move")) {
        let mut is_after_move = false;
        for token in Token::lexer(sources.text(file)) {
            if is_after_move && !matches!(token, Ok(Token::Bar | Token::OrElse)) {
                return false;
            }
            is_after_move = token == Ok(Token::Contextual(Word::Move));
        }
    }
    true
}

/// The tokens of some text, up to the first that is refused. They are for tools that show or keep the source.
pub fn tokens(sources: &Sources, text: Span) -> impl Iterator<Item = (Token, Span)> {
    Lexer::new(sources, text, 0)
        .map_while(Result::ok)
        .map(|(start, token, end)| (token, span(start, end)))
}

/// The tokens of one file, as the parser takes them: each between its two offsets.
pub struct Lexer<'a> {
    inner: logos::Lexer<'a, Token>,
    /// Where the file begins among all the sources.
    base: usize,
    /// How many tokens there have been, in the files before too.
    pub count: u32,
}

impl<'a> Lexer<'a> {
    /// A lexer for the text at `span`. `count` is the number of tokens in the files before.
    pub fn new(sources: &'a Sources, span: Span, count: u32) -> Self {
        Self { inner: Token::lexer(sources.text(span)), base: span.start as usize, count }
    }

    /// Makes `move` a keyword, or a name. See [`has_move_closures`].
    pub fn allow_move_closures(&mut self, allowed: bool) {
        self.inner.extras.context.has_move_closures = allowed;
    }

    /// The comments that it has passed.
    pub fn comments(&self) -> impl Iterator<Item = Span> {
        let comments = self.inner.extras.comments.iter();
        comments.map(|comment| span(self.base + comment.start, self.base + comment.end))
    }

    /// An error after which no more of the file is read.
    #[cold]
    fn refusal(&self, cause: Option<LexError>, span: Span) -> Box<Diagnostic> {
        Box::new(match cause {
            Some(LexError::OpenComment) => Diagnostic::error(span, "this comment does not end")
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
        let token = self.inner.next()?.map(|token| classify(&mut self.inner, token));
        let (start, end) = (self.base + self.inner.span().start, self.base + self.inner.span().end);
        self.count += 1;
        Some(match token {
            Ok(token) if self.count <= MOST_TOKENS => Ok((start, token, end)),
            Err(LexError::Unknown) => Ok((start, Token::Unknown, end)),
            _ => Err(self.refusal(token.err(), span(start, end))),
        })
    }
}
