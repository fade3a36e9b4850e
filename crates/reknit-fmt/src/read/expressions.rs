//! Reads the expressions that hold no statements of their own.

use reknit_ir::Span;
use reknit_syntax::ast::{self, BinaryOp, Closure, Expr, ExprKind, Pattern, Range, StructLiteral};

use super::{BRACES, BRACKETS, PARENTHESES, Read, Reader, Stuck, flat};
use crate::node::{Atom, Link, ListKind, Node, Prefix};

/// In `a + b - c + …`, each change of the operator begins a node around the one before. A chain may be of any
/// length, so that stops after so many.
const MOST_CHANGES: usize = 32;

impl<'a> Reader<'a> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Read<Node<'a>> {
        self.in_parentheses(expr.span, |this| this.bare_expr(expr))
    }

    fn bare_expr(&mut self, expr: &Expr) -> Read<Node<'a>> {
        Ok(match expr.kind {
            ExprKind::Bool(_)
            | ExprKind::Int { .. }
            | ExprKind::Float { .. }
            | ExprKind::Text(_) => Node::Text(self.take()?.into(), Atom::Literal),
            ExprKind::Path(path) => self.path(path)?,
            ExprKind::Unary { operand, .. } | ExprKind::Deref(operand) => {
                let operator = self.take()?;
                self.expr(operand)?.after(operator, Prefix::Operator)
            }
            ExprKind::Borrow { place, .. } => {
                let signs = self.reference_signs()?;
                self.expr(place)?.after(signs, Prefix::Operator)
            }
            ExprKind::Binary { .. } => self.binary(expr)?,
            ExprKind::Cast { value, ty } => {
                let value = self.expr(value)?;
                self.expect("as")?;
                value.pair(" as ", self.ty(ty)?)
            }
            ExprKind::Field { .. } | ExprKind::MethodCall { .. } | ExprKind::Try(_) => {
                self.chain(expr)?
            }
            ExprKind::Index { base, index } => {
                let base = Box::new(self.expr(base)?);
                self.expect("[")?;
                let index = Box::new(self.expr(index)?);
                self.expect("]")?;
                Node::Index { base, index }
            }
            ExprKind::Range(range) => self.range(range)?,
            ExprKind::Call { callee, args } => {
                let head = flat(self.expr(callee)?)?;
                self.exprs(head, PARENTHESES, ListKind::Call, args)?
            }
            ExprKind::Vector { component, args, .. } => {
                let head = self.vector(component)?;
                self.exprs(head, PARENTHESES, ListKind::Call, args)?
            }
            ExprKind::Macro { args, .. } => self.macro_call(args)?,
            ExprKind::Matches { value, pattern } => self.matches(value, pattern, None)?,
            // With a guard, the tree has the `match` that the macro stands for.
            ExprKind::Match { selector, arms } if !self.is_at("match") => {
                self.matches(selector, arms[0].pattern, arms[0].guard)?
            }
            ExprKind::Let { pattern, value } => {
                self.expect("let")?;
                let left = self.pattern(pattern)?.after("let ", Prefix::Other);
                self.expect("=")?;
                left.assign("=", self.expr(value)?)
            }
            ExprKind::Closure(closure) => self.closure(closure)?,
            ExprKind::Tuple(members) => {
                self.exprs(String::new(), PARENTHESES, ListKind::Tuple, members)?
            }
            ExprKind::Array(elements) => {
                self.exprs(String::new(), BRACKETS, ListKind::Array, elements)?
            }
            ExprKind::Repeat { element, len } => {
                self.expect("[")?;
                let element = self.expr(element)?;
                self.expect(";")?;
                let len = self.expr(len)?;
                self.expect("]")?;
                element.pair("; ", len).inside("[", "]")
            }
            ExprKind::Struct(literal) => self.struct_literal(literal)?,
            ExprKind::Assign { op, place, value } => {
                let (left, sign) =
                    (self.expr(place)?, format!("{}=", op.map_or("", BinaryOp::symbol)));
                self.expect(&sign)?;
                left.assign(sign, self.expr(value)?)
            }
            ExprKind::Break { label, value } => self.jump(label.is_some(), value)?,
            ExprKind::Continue(label) => self.jump(label.is_some(), None)?,
            ExprKind::Goto(_) => self.jump(true, None)?,
            ExprKind::Return(value) => self.jump(false, value)?,
            ExprKind::Block(block) => self.block_expr(block)?,
            ExprKind::If { .. } => self.branches(expr)?,
            ExprKind::Match { selector, arms } => self.match_expr(selector, arms)?,
            ExprKind::Loop { condition, body } => self.plain_loop(condition, body)?,
            ExprKind::For(each) => self.for_loop(each)?,
            ExprKind::Error => unreachable!("the file has parsed"),
        })
    }

    pub(super) fn exprs(
        &mut self,
        head: String,
        brackets: (&'static str, &'static str),
        kind: ListKind,
        members: &[&Expr],
    ) -> Read<Node<'a>> {
        Ok(Node::List(self.list(head, brackets, kind, members, |this, member| this.expr(member))?))
    }

    fn binary(&mut self, expr: &Expr) -> Read<Node<'a>> {
        let mut links = Vec::new();
        let mut left = expr;
        while let ExprKind::Binary { op, left: inner, right } = left.kind
            && !self.is_wrapped(left.span)
        {
            links.push((op.symbol(), right));
            left = inner;
        }
        let mut first = Box::new(self.expr(left)?);
        let (mut rest, mut changes) = (Vec::new(), 0);
        for (operator, right) in links.into_iter().rev() {
            if rest.last().is_some_and(|&(last, _)| last != operator) && changes < MOST_CHANGES {
                first = Box::new(Node::Binary { first, rest: std::mem::take(&mut rest) });
                changes += 1;
            }
            self.expect(operator)?;
            rest.push((operator, self.expr(right)?));
        }
        Ok(Node::Binary { first, rest })
    }

    fn chain(&mut self, expr: &Expr) -> Read<Node<'a>> {
        let mut steps = Vec::new();
        let mut root = expr;
        while let ExprKind::Field { base, .. }
        | ExprKind::Try(base)
        | ExprKind::MethodCall { args: &[base, ..], .. } = root.kind
            && !self.is_wrapped(root.span)
        {
            steps.push(root);
            root = base;
        }
        let mut links = vec![Link { node: self.not_ending_in_dot(root)?, tries: 0 }];
        for step in steps.into_iter().rev() {
            if self.eat("?")? {
                links.last_mut().expect("there is the root").tries += 1;
                continue;
            }
            self.expect(".")?;
            let node = match step.kind {
                ExprKind::MethodCall { method, args } => {
                    let head = flat(self.segment(".".into(), method, "::")?)?;
                    self.exprs(head, PARENTHESES, ListKind::Call, &args[1..])?
                }
                _ => Node::text(format!(".{}", self.take()?)),
            };
            links.push(Link { node, tries: 0 });
        }
        Ok(Node::Chain { root: Box::new(links.remove(0)), links })
    }

    /// An expression that a dot follows. In `1. .max(x)` and `1. ..2.`, the space between must stay.
    fn not_ending_in_dot(&mut self, expr: &Expr) -> Read<Node<'a>> {
        let node = self.expr(expr)?;
        if self.tokens[self.next - 1].text.ends_with('.') { Err(Stuck) } else { Ok(node) }
    }

    pub(super) fn range(&mut self, range: Range) -> Read<Node<'a>> {
        let dots = if range.inclusive { "..=" } else { ".." };
        let start = range.start.map(|start| self.not_ending_in_dot(start)).transpose()?;
        self.expect(dots)?;
        Ok(match (start, range.end.map(|end| self.expr(end)).transpose()?) {
            (Some(start), Some(end)) => start.pair(dots, end),
            (Some(start), None) => start.pair(dots, Node::text("")),
            (None, Some(end)) => end.after(dots, Prefix::Other),
            (None, None) => Node::text(dots),
        })
    }

    fn macro_call(&mut self, args: &[&Expr]) -> Read<Node<'a>> {
        let head = format!("{}!", self.take()?);
        self.expect("!")?;
        // The tree also has an argument for each name inside the format.
        let format = args
            .iter()
            .find(|arg| matches!(arg.kind, ExprKind::Text(_)))
            .map_or(Span::default(), |arg| arg.span);
        let mut written = args.to_vec();
        written.retain(|arg| arg.span.start <= format.start || arg.span.start >= format.end);
        self.exprs(head, PARENTHESES, ListKind::Macro, &written)
    }

    fn matches(&mut self, value: &Expr, pattern: &Pattern, guard: Option<&Expr>) -> Read<Node<'a>> {
        self.expect("matches!")?;
        let list = self.list(
            "matches!",
            PARENTHESES,
            ListKind::Macro,
            [Some(value), None],
            |this, value| {
                if let Some(value) = value {
                    return this.expr(value);
                }
                // To rustfmt, the arguments of a macro are expressions, and so this `|` is an operator.
                let pattern = match this.pattern(pattern)? {
                    Node::Alternatives(mut all) => {
                        let first = Box::new(all.remove(0));
                        Node::Binary {
                            first,
                            rest: all.into_iter().map(|each| ("|", each)).collect(),
                        }
                    }
                    other => other,
                };
                let Some(guard) = guard else { return Ok(pattern) };
                this.expect("if")?;
                Ok(pattern.pair(" if ", this.expr(guard)?))
            },
        )?;
        Ok(Node::List(list))
    }

    fn closure(&mut self, closure: &Closure) -> Read<Node<'a>> {
        let mut head = self.optional("move")?;
        if self.eat("||")? {
            head += "||";
        } else {
            let params =
                self.list("", ("|", "|"), ListKind::Patterns, closure.params, |this, param| {
                    this.typed_pattern(param.pattern, param.ty)
                })?;
            head += &flat(Node::List(params))?;
        }
        if let Some(result) = closure.result {
            self.expect("->")?;
            head += &format!(" -> {}", flat(self.ty(result)?)?);
        }
        Ok(Node::Closure {
            head,
            has_result: closure.result.is_some(),
            body: Box::new(self.expr(closure.body)?),
        })
    }

    /// `pattern: ty`, or the pattern alone.
    pub(super) fn typed_pattern(
        &mut self,
        pattern: &Pattern,
        ty: Option<&ast::TypeExpr>,
    ) -> Read<Node<'a>> {
        let pattern = self.pattern(pattern)?;
        let Some(ty) = ty else { return Ok(pattern) };
        self.expect(":")?;
        Ok(pattern.pair(": ", self.ty(ty)?))
    }

    fn struct_literal(&mut self, literal: &StructLiteral) -> Read<Node<'a>> {
        let path = flat(self.path(literal.path)?)?;
        let fields = literal.fields.iter().map(|field| (Some(field.name), field.value));
        let members = fields.chain(literal.base.map(|base| (None, base)));
        let list =
            self.list("", BRACES, ListKind::Call, members, |this, (name, value)| match name {
                None => {
                    this.expect("..")?;
                    Ok(this.expr(value)?.after("..", Prefix::Other))
                }
                Some(name) if name.span == value.span => this.expr(value),
                Some(_) => {
                    let name = this.take()?;
                    this.expect(":")?;
                    Ok(Node::Field(format!("{name}: "), Box::new(this.expr(value)?)))
                }
            })?;
        Ok(Node::Struct { path, fields: list.entries })
    }

    fn jump(&mut self, has_label: bool, value: Option<&Expr>) -> Read<Node<'a>> {
        let mut words = self.take()?.to_owned();
        if has_label {
            words += &format!(" {}", self.take()?);
        }
        match value {
            Some(value) => Ok(self.expr(value)?.after(words + " ", Prefix::Jump)),
            None => Ok(Node::Text(words, Atom::Jump)),
        }
    }
}
