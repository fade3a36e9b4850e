//! What the grammar's rules do: add nodes, apply precedence, and note errors.

use lalrpop_util::{ErrorRecovery, ParseError};
use reknit_ir::{Prim, Span};

use super::ast::{Ast, Expr, ItemData, ItemKind, Kind, Name, Node, Operator};
use super::errors::{self, Error};
use super::lexer::Token;
use super::{MAX_NESTING, number, too_deep};
use crate::{Diagnostic, Sources};

/// The parser stops after this many errors.
const MOST_ERRORS: usize = 50;

type Recovery = ErrorRecovery<u32, Token, Box<Diagnostic>>;

pub struct Actions<'a, 'b> {
    pub sources: &'a Sources,
    pub file: Span,
    pub ast: &'b mut Ast<'a>,
    pub errors: Vec<Diagnostic>,
    /// For each node of the file, how deep a walk from it recurses.
    depths: Vec<u16>,
    /// The operands and operators that wait for a right operand.
    waiting: Vec<(Expr, Operator)>,
    item_start: u32,
    errors_before_item: usize,
    last_item_failed: bool,
}

/// A chain of binary operators, read so far.
pub struct Chain {
    /// How many of [`Actions::waiting`] are its own.
    waiting: usize,
    last: Expr,
}

impl From<Expr> for Chain {
    fn from(last: Expr) -> Self {
        Self { waiting: 0, last }
    }
}

const COMPARISON: u8 = 3;

fn precedence(operator: Operator) -> u8 {
    match operator {
        Operator::OrElse => 1,
        Operator::AndAlso => 2,
        Operator::Prim(Prim::Or) => 4,
        Operator::Prim(Prim::Xor) => 5,
        Operator::Prim(Prim::And) => 6,
        Operator::Prim(Prim::Shl | Prim::Shr) => 7,
        Operator::Prim(Prim::Add | Prim::Sub) => 8,
        Operator::Prim(Prim::Mul | Prim::Div | Prim::Rem) => 9,
        Operator::Prim(_) => COMPARISON,
    }
}

impl<'a, 'b> Actions<'a, 'b> {
    pub fn new(sources: &'a Sources, file: Span, ast: &'b mut Ast<'a>) -> Self {
        let (depths, item_start) = (Vec::new(), ast.nodes.len() as u32);
        let (errors, waiting, errors_before_item, last_item_failed) = Default::default();
        Self {
            sources,
            file,
            ast,
            errors,
            depths,
            waiting,
            item_start,
            errors_before_item,
            last_item_failed,
        }
    }

    pub fn node(&mut self, start: u32, end: u32, kind: Kind) -> Expr {
        let span = Span { start, end };
        // Walks loop over a chain of operators or of `else if`, and recurse into all else.
        let flat = match kind {
            Kind::Binary(_, left, _) if matches!(self.ast[left], Kind::Binary(..)) => Some(left),
            Kind::If { otherwise: Some(next), .. } if matches!(self.ast[next], Kind::If { .. }) => {
                Some(next)
            }
            _ => None,
        };
        let (mut depth, first) = (0, self.ast.nodes.len() - self.depths.len());
        kind.for_each_child(|child| {
            let step = u16::from(Some(child) != flat);
            depth = depth.max(self.depths[child.as_u32() as usize - first].saturating_add(step));
        });
        if depth > MAX_NESTING && self.ast.depth <= MAX_NESTING {
            self.errors.push(too_deep(Span { start, end: start + 1 }));
        }
        self.ast.depth = self.ast.depth.max(depth);
        self.depths.push(depth);
        self.ast.nodes.push(Node { kind, span })
    }

    pub fn number(&mut self, start: u32, end: u32) -> Expr {
        let span = Span { start, end };
        let kind = number::read(self.sources.text(span), span).unwrap_or_else(|error| {
            self.errors.push(*error);
            Kind::Empty
        });
        self.node(start, end, kind)
    }

    pub fn block(
        &mut self,
        start: u32,
        end: u32,
        mut statements: Vec<Expr>,
        last: Option<Expr>,
    ) -> Expr {
        let tail =
            last.or_else(|| statements.last().copied().filter(|&s| self.ast[s].is_block_like()));
        statements.extend(last);
        self.node(start, end, Kind::Block(statements.into(), tail))
    }

    /// Adds an operator and its right operand to a chain (Dijkstra's shunting yard).
    pub fn link(&mut self, mut chain: Chain, operator: Operator, next: Expr) -> Chain {
        self.reduce(&mut chain, precedence(operator));
        self.waiting.push((chain.last, operator));
        Chain { waiting: chain.waiting + 1, last: next }
    }

    pub fn close(&mut self, mut chain: Chain) -> Expr {
        self.reduce(&mut chain, 0);
        chain.last
    }

    fn reduce(&mut self, chain: &mut Chain, level: u8) {
        while chain.waiting > 0
            && let Some((left, operator)) = self.waiting.pop_if(|top| precedence(top.1) >= level)
        {
            let Span { start, end } = self.ast.span(left).to(self.ast.span(chain.last));
            if level == COMPARISON
                && precedence(operator) == COMPARISON
                && self.errors.len() < MOST_ERRORS
            {
                let error = Diagnostic::error(Span { start, end }, "comparisons cannot be chained");
                self.errors
                    .push(error.label("this is compared again").help("write `a < b && b < c`"));
            }
            chain.last = self.node(start, end, Kind::Binary(operator, left, chain.last));
            chain.waiting -= 1;
        }
    }

    pub fn item(&mut self, attributes: Vec<Expr>, name: Name, kind: ItemKind) {
        let end = self.ast.nodes.len() as u32;
        let nodes = std::mem::replace(&mut self.item_start, end)..end;
        self.ast.items.push(ItemData { attributes, name, kind, nodes, defined: 0..0 });
        self.last_item_failed = self.errors.len() > self.errors_before_item;
        self.errors_before_item = self.errors.len();
    }

    pub fn report(&mut self, error: Error) {
        let error = errors::explain(self.sources, self.file, error);
        if self.errors.last().is_none_or(|last| last.span() != error.span()) {
            self.errors.push(error);
        }
    }

    fn go_on(&self) -> Result<(), Error> {
        if self.errors.len() < MOST_ERRORS {
            return Ok(());
        }
        Err(ParseError::User {
            error: Diagnostic::error(None, "too many syntax errors to go on").into(),
        })
    }

    pub fn recover(&mut self, start: u32, end: u32, recovery: Recovery) -> Result<Expr, Error> {
        // An `else` is left over when its `if` did not parse.
        let is_else = matches!(
            recovery.error,
            ParseError::UnrecognizedToken { token: (_, Token::Else, _), .. }
        );
        if !is_else || self.errors.len() == self.errors_before_item {
            self.report(recovery.error);
        }
        self.go_on().map(|()| self.node(start, end, Kind::Empty))
    }

    /// What follows an item with errors is likely the rest of it, so that is not reported.
    pub fn recover_item(&mut self, recovery: Recovery) -> Result<(), Error> {
        let in_item = |expected: &[String]| !expected.iter().any(|token| token == "\"kernel\"");
        if !self.last_item_failed
            || matches!(&recovery.error, ParseError::UnrecognizedToken { expected, .. } if in_item(expected))
        {
            self.report(recovery.error);
        }
        self.last_item_failed = true;
        self.go_on()
    }
}
