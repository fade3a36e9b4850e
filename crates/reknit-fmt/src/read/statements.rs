//! Reads blocks with their statements, and the expressions that are made of blocks.

use reknit_syntax::ast::*;

use super::{PARENTHESES, Read, Reader, Stuck, flat};
use crate::node::{Branch, Entry, ListKind, Node, Prefix};

impl<'a> Reader<'a> {
    /// The lines of an expression that is a block.
    pub(super) fn body(&mut self, block: &Expr) -> Read<Vec<Entry<'a>>> {
        match block.kind {
            ExprKind::Block(block) => self.statements(block),
            _ => unreachable!("the grammar has a block here"),
        }
    }

    fn statements(&mut self, block: Block) -> Read<Vec<Entry<'a>>> {
        self.expect("{")?;
        let mut entries = Vec::new();
        for statement in block.statements {
            let attributes = match statement.kind {
                StmtKind::Item(item) => item.attributes,
                _ => statement.marks.attributes,
            };
            self.attributes(&mut entries, attributes)?;
            let has_marks = !statement.marks.labels.is_empty() || !attributes.is_empty();
            if let StmtKind::Empty = statement.kind
                && !has_marks
            {
                // A `;` after a block has gone with that block. Any other is dropped.
                if self.peek().span == statement.span {
                    self.comments(&mut entries);
                    self.take()?;
                }
                continue;
            }
            if self.is_at("}") {
                continue;
            }
            self.line(
                &mut entries,
                statement.span.end.min(self.end_of_marks(statement)),
                ";",
                |this| {
                    let marks = this.marks(attributes)?;
                    this.statement(statement, marks)
                },
            )?;
        }
        self.close(&mut entries, "}")?;
        super::imports::sort_uses(&mut entries);
        Ok(entries)
    }

    /// For labels at the end of a block, where the last of them ends.
    fn end_of_marks(&self, statement: &Stmt) -> u32 {
        match statement.marks.labels.last() {
            Some(label) if statement.span.start == statement.span.end => label.span.end,
            _ => u32::MAX,
        }
    }

    /// Gives a line to each of these attributes that comes next.
    pub(super) fn attributes(
        &mut self,
        entries: &mut Vec<Entry<'a>>,
        attributes: &[Attribute],
    ) -> Read<()> {
        for attribute in attributes {
            if self.peek().span.start == attribute.span.start {
                self.line(entries, attribute.span.end, "", |this| this.attribute(attribute))?;
            }
        }
        Ok(())
    }

    pub(super) fn attribute(&mut self, attribute: &Attribute) -> Read<Node<'a>> {
        let open = if self.is_at("#") { "#[" } else { "#![" };
        self.expect(open)?;
        let name = self.take()?;
        let inner = match self.is_at("(") {
            true => self.exprs(name.into(), PARENTHESES, ListKind::Attribute, attribute.args)?,
            false => Node::text(name),
        };
        self.expect("]")?;
        Ok(inner.inside(open, "]"))
    }

    /// The labels and the attributes that come next, for one line.
    pub(super) fn marks(&mut self, attributes: &[Attribute]) -> Read<String> {
        let mut text = String::new();
        loop {
            let next = self.peek();
            if let Some(attribute) =
                attributes.iter().find(|attribute| attribute.span.start == next.span.start)
            {
                text += &(flat(self.attribute(attribute)?)? + " ");
            } else if next.text.starts_with('\'') {
                text += &format!("{}: ", self.take()?);
                self.expect(":")?;
            } else {
                return Ok(text);
            }
        }
    }

    fn statement(&mut self, statement: &Stmt, marks: String) -> Read<Node<'a>> {
        let node = match statement.kind {
            StmtKind::Empty => {
                let end = if self.eat(";")? { ";" } else { "" };
                return Ok(Node::text(marks.trim_end()).before(end));
            }
            StmtKind::Let(declaration) => self.let_statement(declaration)?,
            StmtKind::Shared { pattern, ty } => {
                self.expect("shared")?;
                let declared = self.typed_pattern(pattern, Some(ty))?;
                self.expect(";")?;
                declared.after("shared ", Prefix::Other).before(";")
            }
            StmtKind::Item(item) => self.item(item)?,
            StmtKind::Expr(expr) => {
                let node = self.expr(expr)?;
                // A loop with a condition has no value, so a `;` after it means nothing.
                let is_needless = matches!(
                    expr.kind,
                    ExprKind::For(_) | ExprKind::Loop { condition: Some(_), .. }
                );
                if self.eat(";")? && !(is_needless && node.is_block_like()) {
                    node.before(";")
                } else {
                    node
                }
            }
            StmtKind::Error { .. } => unreachable!("the file has parsed"),
        };
        Ok(node.after(marks, Prefix::Marks))
    }

    fn let_statement(&mut self, declaration: Let) -> Read<Node<'a>> {
        self.expect("let")?;
        let mut node =
            self.typed_pattern(declaration.pattern, declaration.ty)?.after("let ", Prefix::Other);
        if let Some(value) = declaration.value {
            self.expect("=")?;
            node = node.assign("=", self.expr(value)?);
        }
        let node = match declaration.otherwise {
            Some(block) => {
                self.expect("else")?;
                Node::LetElse(Box::new(node), self.body(block)?)
            }
            None => node.before(";"),
        };
        self.expect(";")?;
        Ok(node)
    }

    /// A block, or an expression with marks, around which the tree has a block that is not written.
    pub(super) fn block_expr(&mut self, block: Block) -> Read<Node<'a>> {
        if self.is_at("{") {
            return Ok(Node::Block(self.statements(block)?));
        }
        let marks = self.marks(block.statements[0].marks.attributes)?;
        Ok(self.expr(block.tail().ok_or(Stuck)?)?.after(marks, Prefix::Marks))
    }

    /// An `if` with all its `else`s.
    pub(super) fn branches(&mut self, first: &Expr) -> Read<Node<'a>> {
        let mut branches = Vec::new();
        let (mut next, mut keyword) = (first, String::new());
        loop {
            match next.kind {
                ExprKind::If { condition, then, otherwise } => {
                    keyword += self.take()?;
                    let head = Some(self.expr(condition)?);
                    branches.push(Branch {
                        keyword,
                        head,
                        clauses: Vec::new(),
                        body: self.body(then)?,
                    });
                    let Some(otherwise) = otherwise else { break };
                    self.expect("else")?;
                    (next, keyword) = (otherwise, "else ".into());
                }
                ExprKind::Block(marked) if !self.is_at("{") => {
                    keyword += &self.marks(marked.statements[0].marks.attributes)?;
                    next = marked.tail().ok_or(Stuck)?;
                }
                _ => {
                    branches.push(Branch {
                        keyword: "else".into(),
                        head: None,
                        clauses: Vec::new(),
                        body: self.body(next)?,
                    });
                    break;
                }
            }
        }
        Ok(Node::Flow(branches))
    }

    pub(super) fn plain_loop(&mut self, condition: Option<&Expr>, body: &Expr) -> Read<Node<'a>> {
        let keyword = self.take()?.into();
        let head = condition.map(|condition| self.expr(condition)).transpose()?;
        Ok(Node::Flow(vec![Branch { keyword, head, clauses: Vec::new(), body: self.body(body)? }]))
    }

    pub(super) fn for_loop(&mut self, each: &For) -> Read<Node<'a>> {
        let mut keyword = String::new();
        if let Some(par) = each.par {
            keyword += self.take()?;
            if self.is_at("(") {
                let levels =
                    self.list("", PARENTHESES, ListKind::Call, par.levels, |this, _| {
                        Ok(Node::text(this.take()?))
                    })?;
                keyword += &flat(Node::List(levels))?;
            }
            keyword += " ";
        }
        keyword += self.take()?;
        let pattern = self.pattern(each.pattern)?;
        self.expect("in")?;
        let head = Some(pattern.assign("in", self.expr(each.range)?));
        let mut clauses = Vec::new();
        for clause in each.par.iter().flat_map(|par| par.clauses) {
            let name = self.take()?;
            let list =
                self.list(name, PARENTHESES, ListKind::Patterns, clause.entries, |this, entry| {
                    let Some(operation) = entry.operation else { return this.expr(entry.place) };
                    this.expect(operation)?;
                    this.expect(":")?;
                    Ok(this.expr(entry.place)?.after(format!("{operation}: "), Prefix::Other))
                })?;
            clauses.push(Node::List(list));
        }
        Ok(Node::Flow(vec![Branch { keyword, head, clauses, body: self.body(each.body)? }]))
    }

    pub(super) fn match_expr(&mut self, selector: &Expr, written: &[Arm]) -> Read<Node<'a>> {
        self.expect("match")?;
        let selector = Box::new(self.expr(selector)?);
        self.expect("{")?;
        let mut arms = Vec::new();
        for arm in written {
            self.line(&mut arms, arm.body.span.end, ",", |this| {
                let pattern = Box::new(this.pattern(arm.pattern)?);
                let mut guard = None;
                if let Some(condition) = arm.guard {
                    this.expect("if")?;
                    guard = Some(Box::new(this.expr(condition)?));
                }
                this.expect("=>")?;
                let body = Box::new(this.expr(arm.body)?);
                this.eat(",")?;
                Ok(Node::Arm { pattern, guard, body })
            })?;
        }
        self.close(&mut arms, "}")?;
        Ok(Node::Match { selector, arms })
    }
}
