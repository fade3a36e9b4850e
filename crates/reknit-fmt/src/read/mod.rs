//! Makes [`Node`]s from the syntax tree. The tree says what comes next, and each piece of text is then taken from
//! the tokens. So nothing that the tree leaves out, such as parentheses or the spelling of a number, can be lost.
//!
//! This file has the cursor over tokens and comments. Comments are taken between the entries of a list or a block.
//! Anywhere else one makes the reader [`Stuck`], and the statement around it is kept as it is written.

mod expressions;
mod imports;
mod items;
mod patterns;
mod statements;
mod types;

use reknit_ir::Span;
use reknit_syntax::Sources;
use reknit_syntax::ast::Ast;

use crate::node::{Entry, List, ListKind, Node, Prefix};

/// The source has something here that no node can hold.
pub struct Stuck;

type Read<T> = Result<T, Stuck>;

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    span: Span,
    /// For an opening bracket, the position of the closing one among the tokens.
    closed_by: Option<usize>,
}

pub struct Reader<'a> {
    sources: &'a Sources,
    ast: &'a Ast<'a>,
    /// They end with an empty one, at the end of the file.
    tokens: Vec<Token<'a>>,
    deepest_brackets: usize,
    /// The positions of the next token and of the next comment.
    next: usize,
    next_comment: usize,
    /// Where the last token or comment that was taken ends.
    offset: u32,
}

impl<'a> Reader<'a> {
    pub fn new(sources: &'a Sources, file: Span, ast: &'a Ast<'a>) -> Self {
        let mut tokens: Vec<Token> = Vec::new();
        let (mut open, mut deepest_brackets) = (Vec::new(), 0);
        for (position, (_, span)) in reknit_syntax::tokens(sources, file).enumerate() {
            let text = sources.text(span);
            match text {
                "(" | "[" | "{" => open.push(position),
                ")" | "]" | "}" => {
                    tokens[open.pop().expect("the file has parsed")].closed_by = Some(position)
                }
                _ => {}
            }
            deepest_brackets = deepest_brackets.max(open.len());
            tokens.push(Token { text, span, closed_by: None });
        }
        tokens.push(Token {
            text: "",
            span: Span { start: file.end, end: file.end },
            closed_by: None,
        });
        Self {
            sources,
            ast,
            tokens,
            deepest_brackets,
            next: 0,
            next_comment: 0,
            offset: file.start,
        }
    }

    /// The tree's depth does not count parentheses, but the formatter recurses on them.
    pub fn deepest_brackets(&self) -> u16 {
        self.deepest_brackets as u16
    }

    // ---- Tokens

    fn peek(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    fn is_at(&self, text: &str) -> bool {
        self.peek().text == text
    }

    /// Takes the next token, whatever it is.
    fn take(&mut self) -> Read<&'a str> {
        let token = self.peek();
        if self.waiting_comment().is_some() || token.text.is_empty() {
            return Err(Stuck);
        }
        self.next += 1;
        self.offset = token.span.end;
        Ok(token.text)
    }

    /// Takes the next token if it is this one.
    fn eat(&mut self, text: &str) -> Read<bool> {
        if self.is_at(text) { self.take().map(|_| true) } else { Ok(false) }
    }

    /// The same for a word, which it gives with a space after it.
    fn optional(&mut self, word: &str) -> Read<String> {
        Ok(if self.eat(word)? { format!("{word} ") } else { String::new() })
    }

    /// Takes this text, which may be several tokens, as `>>=` is.
    fn expect(&mut self, text: &str) -> Read<()> {
        let mut rest = text;
        while !rest.is_empty() {
            rest = rest.strip_prefix(self.take()?).ok_or(Stuck)?;
        }
        Ok(())
    }

    /// Whether the next token is a parenthesis around all of a node, and not a part of it.
    fn is_wrapped(&self, node: Span) -> bool {
        let Token { text: "(", span, closed_by: Some(close) } = self.peek() else { return false };
        span.start < node.start && self.tokens[close].span.start >= node.end
    }

    /// Reads a node with the parentheses around it, of which one pair is kept.
    fn in_parentheses(
        &mut self,
        node: Span,
        read: impl FnOnce(&mut Self) -> Read<Node<'a>>,
    ) -> Read<Node<'a>> {
        let mut pairs = 0;
        while self.is_wrapped(node) {
            self.take()?;
            pairs += 1;
        }
        let inner = read(self)?;
        self.expect(&")".repeat(pairs))?;
        Ok(if pairs > 0 { inner.inside("(", ")") } else { inner })
    }

    // ---- Comments

    /// The next comment, if it comes before the next token.
    fn waiting_comment(&self) -> Option<Span> {
        self.ast
            .comments
            .get(self.next_comment)
            .copied()
            .filter(|comment| comment.start < self.peek().span.start)
    }

    fn take_comment(&mut self, comment: Span) -> &'a str {
        self.next_comment += 1;
        self.offset = comment.end;
        self.sources.text(comment).trim_end()
    }

    fn line_ends(&self, start: u32, end: u32) -> usize {
        self.sources.text(Span { start, end }).matches('\n').count()
    }

    /// Whether the next comments are all of the form `/* … */`, and the next entry follows on their line.
    fn comments_are_inline(&self) -> bool {
        let next = self.peek();
        let ends_list = matches!(next.text, ")" | "]" | "}" | ">" | "," | "");
        !ends_list
            && self
                .waiting_comment()
                .is_some_and(|comment| self.line_ends(comment.start, next.span.start) == 0)
    }

    /// Takes the comments before the next entry. Those on the line of the last entry go to that.
    fn comments(&mut self, entries: &mut Vec<Entry<'a>>) {
        while let Some(comment) = self.waiting_comment()
            && !self.comments_are_inline()
        {
            let line_ends = self.line_ends(self.offset, comment.start);
            let source = self.take_comment(comment);
            match entries.last_mut() {
                Some(last) if line_ends == 0 && !last.ends_in_line_comment() => {
                    last.trailing.push(source)
                }
                _ => entries.push(Entry {
                    follows_blank_line: line_ends > 1,
                    ..Entry::of(Node::Comment(source), source)
                }),
            }
        }
    }

    // ---- Entries

    /// Adds one entry, after the comments before it.
    fn entry(
        &mut self,
        entries: &mut Vec<Entry<'a>>,
        read: impl FnOnce(&mut Self) -> Read<Node<'a>>,
    ) -> Read<()> {
        self.comments(entries);
        let start = self.waiting_comment().unwrap_or(self.peek().span).start;
        let follows_blank_line = self.line_ends(self.offset, start) > 1;
        let mut inline = String::new();
        while let Some(comment) = self.waiting_comment() {
            inline += &format!("{} ", self.take_comment(comment));
        }
        let node = read(self)?.after(inline, Prefix::Marks);
        let source = self.sources.text(Span { start, end: self.offset });
        entries.push(Entry { follows_blank_line, ..Entry::of(node, source) });
        Ok(())
    }

    /// The same for what has lines of its own, and so can be kept as it is written. It reaches at least to `end`,
    /// and then takes in the `terminator`, unless that is empty.
    fn line(
        &mut self,
        entries: &mut Vec<Entry<'a>>,
        end: u32,
        terminator: &str,
        read: impl FnOnce(&mut Self) -> Read<Node<'a>>,
    ) -> Read<()> {
        self.entry(entries, |this| {
            let (first, first_comment) = (this.next, this.next_comment);
            read(this).or_else(|Stuck| {
                let mut last = this.tokens[first].closed_by.unwrap_or(first);
                while this.tokens[last].span.end < end {
                    last = this.tokens[last + 1].closed_by.unwrap_or(last + 1);
                }
                last +=
                    usize::from(!terminator.is_empty() && this.tokens[last + 1].text == terminator);
                (this.next, this.offset) = (last + 1, this.tokens[last].span.end);
                let later = &this.ast.comments[first_comment..];
                this.next_comment =
                    first_comment + later.partition_point(|comment| comment.start < this.offset);
                Ok(Node::Verbatim(
                    this.sources
                        .text(Span { start: this.tokens[first].span.start, end: this.offset }),
                ))
            })
        })
    }

    /// Takes the comma after an entry, if there is one.
    fn comma(&mut self, entries: &mut Vec<Entry<'a>>) -> Read<bool> {
        let has_comma = self.is_at(",");
        if has_comma {
            self.comments(entries);
            self.take()?;
        }
        Ok(has_comma)
    }

    /// Takes the last comments of a list or a block, and its closing bracket.
    fn close(&mut self, entries: &mut Vec<Entry<'a>>, bracket: &str) -> Read<()> {
        self.comments(entries);
        self.expect(bracket)
    }

    /// Reads brackets with one entry for each of `members`.
    fn list<T>(
        &mut self,
        head: impl Into<String>,
        brackets: (&'static str, &'static str),
        kind: ListKind,
        members: impl IntoIterator<Item = T>,
        mut read: impl FnMut(&mut Self, T) -> Read<Node<'a>>,
    ) -> Read<List<'a>> {
        self.expect(brackets.0)?;
        let (mut entries, mut has_last_comma) = (Vec::new(), false);
        for member in members {
            self.entry(&mut entries, |this| read(this, member))?;
            has_last_comma = self.comma(&mut entries)?;
        }
        self.close(&mut entries, brackets.1)?;
        Ok(List { head: head.into(), brackets, kind, entries, has_last_comma })
    }
}

const PARENTHESES: (&str, &str) = ("(", ")");
const BRACKETS: (&str, &str) = ("[", "]");
const BRACES: (&str, &str) = ("{", "}");
const ANGLES: (&str, &str) = ("<", ">");

/// The text of what must stay on one line.
fn flat(node: Node) -> Read<String> {
    node.flat().ok_or(Stuck)
}

impl<'a> Entry<'a> {
    fn of(node: Node<'a>, source: &'a str) -> Self {
        Self { node, source, follows_blank_line: false, trailing: Vec::new() }
    }

    /// Whether nothing more can stand on its line. A comma on a later line may have come between.
    fn ends_in_line_comment(&self) -> bool {
        let last = self
            .trailing
            .last()
            .copied()
            .or(matches!(self.node, Node::Comment(_)).then_some(self.source));
        last.is_some_and(|comment| comment.starts_with("//"))
    }
}
