//! Decides whether a word such as `type` or `impl` is a keyword or a name.
//!
//! Those words are not reserved, so `let type = 3; impl < type` is a right program. Each is a keyword
//! only where no name could stand. The main test is that another word follows, as in `impl Shape`:
//! apart from the `reduce` of a `par` loop, nothing else in the language has two names in a row.

use crate::ast::Visibility;
use crate::lexer::{Token, Word};

/// What is known of the text before a token.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub previous: Option<Token>,
    /// How many brackets are open.
    pub open_brackets: i32,
    /// In the head of an item, which ends at its `{` or `;`, how many were open at its keyword.
    head: Option<i32>,
    /// Whether that item is a struct.
    is_in_struct: bool,
    /// See [`has_move_closures`](crate::lexer::has_move_closures).
    pub has_move_closures: bool,
}

type Lexer<'a> = logos::Lexer<'a, Token>;

/// The token that the parser gets for the one that has just been read.
#[inline(always)]
pub fn classify(lexer: &mut Lexer, mut token: Token) -> Token {
    let context = &mut lexer.extras.context;
    match token {
        Token::Contextual(word) => token = classify_word(lexer, word),
        Token::Fn | Token::Kernel | Token::Struct => context.begin_head(token),
        Token::OpenBrace if context.head == Some(context.open_brackets - 1) => context.head = None,
        Token::Semicolon if context.head == Some(context.open_brackets) => context.head = None,
        // As in Rust, the value of a `let … else` cannot end in a brace. So the `else` in
        // `let x = if a { b } else { c };` is the `if`'s.
        Token::Else if context.previous != Some(Token::CloseBrace) => token = Token::LetElse,
        _ => {}
    }
    lexer.extras.context.previous = Some(token);
    token
}

impl Context {
    fn begin_head(&mut self, keyword: Token) {
        if self.head.is_none() {
            self.head = Some(self.open_brackets);
            self.is_in_struct = keyword == Token::Struct;
        }
    }

    /// Whether a statement or an item may begin here.
    fn is_at_start(&self) -> bool {
        use Token::{CloseBrace, CloseBracket, OpenBrace, Pub, Semicolon};
        matches!(
            self.previous,
            None | Some(Semicolon | OpenBrace | CloseBrace | CloseBracket | Pub(_))
        )
    }
}

/// A token that is yet to come.
#[derive(Clone, Copy)]
struct Ahead<'a> {
    token: Option<Token>,
    text: &'a str,
    /// How far its end is from the present token's.
    end: usize,
}

impl Ahead<'_> {
    fn is_word(self) -> bool {
        use Token::{Const, Fn, Kernel, Mut, Name, Override, Struct, Vector};
        matches!(
            self.token,
            Some(
                Name | Token::Contextual(_)
                    | Vector(_)
                    | Const
                    | Fn
                    | Kernel
                    | Mut
                    | Override
                    | Struct
            )
        )
    }
}

fn look_ahead<'a>(lexer: &Lexer<'a>) -> [Ahead<'a>; 4] {
    let mut rest = Lexer::new(lexer.remainder());
    std::array::from_fn(|_| Ahead {
        token: rest.next().and_then(Result::ok),
        text: rest.slice(),
        end: rest.span().end,
    })
}

#[inline(never)]
fn classify_word(lexer: &mut Lexer, word: Word) -> Token {
    use Token::*;
    let context = lexer.extras.context;
    let ahead = look_ahead(lexer);
    let next = ahead.map(|ahead| ahead.token);
    let is_clause = ahead[0].text == "reduce" && next[1] == Some(OpenParen);
    let word_follows = ahead[0].is_word() && !is_clause;
    let begins_item = word_follows || context.open_brackets == 0 && context.is_at_start();

    let keyword = match word {
        Word::Type if begins_item => Type,
        Word::Enum if begins_item => Enum,
        Word::Trait if begins_item => Trait,
        Word::Impl if begins_item || context.is_at_start() && are_generics(ahead) => Impl,
        Word::Mod if begins_item => return Mod,
        Word::Use if begins_item => return Use,
        Word::Ref if word_follows => return Ref,
        Word::Where if word_follows || ends_signature(context) => return Where,
        Word::Move if context.has_move_closures => return Move,
        Word::Matches if next[0] == Some(Bang) => return Matches,
        Word::Pub => return classify_pub(lexer, ahead, begins_item),
        _ => return Name,
    };
    lexer.extras.context.begin_head(keyword);
    keyword
}

/// Whether these tokens begin a list of generic parameters, and are no comparison with `<`.
fn are_generics(ahead: [Ahead; 4]) -> bool {
    let ends_param = matches!(ahead[2].token, Some(Token::Colon | Token::Comma | Token::Greater));
    ahead[0].token == Some(Token::Less)
        && (ahead[1].token == Some(Token::Const) || ahead[1].is_word() && ends_param)
}

/// Whether this is the place for the `where` of an item: in its head, just after a type or a list.
fn ends_signature(context: Context) -> bool {
    use Token::{CloseBracket, CloseParen, Greater, Name};
    context.head == Some(context.open_brackets)
        && matches!(context.previous, Some(Name | CloseParen | CloseBracket | Greater))
}

/// `pub(crate)` and its like become one token, since `pub (A, B)` in a tuple struct begins alike.
fn classify_pub(lexer: &mut Lexer, ahead: [Ahead; 4], begins_item: bool) -> Token {
    let context = lexer.extras.context;
    let is_tuple_field = context.is_in_struct
        && context.head == Some(context.open_brackets - 1)
        && matches!(context.previous, Some(Token::OpenParen | Token::Comma));
    let restriction = match ahead.map(|ahead| ahead.text) {
        ["(", "crate", ")", _] => Some(Visibility::Public),
        ["(", "super", ")", _] => Some(Visibility::Parent),
        ["(", "self", ")", _] => Some(Visibility::Private),
        _ => None,
    };
    match restriction {
        Some(visibility) if ahead[3].is_word() || is_tuple_field => {
            lexer.bump(ahead[2].end);
            Token::Pub(visibility)
        }
        _ if begins_item || is_tuple_field => Token::Pub(Visibility::Public),
        _ => Token::Name,
    }
}
