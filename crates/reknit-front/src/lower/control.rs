//! Blocks, `if`, `loop`, `while` and jumps.

use reknit_ir::{Block, Terminator, Type, Value};

use super::Lowerer;
use crate::check::Meaning;
use crate::syntax::ast::{Counter, Expr, Kind};

/// A loop or labelled block around the point that is being lowered.
pub(super) struct Breakable {
    node: Expr,
    exit: Block,
    /// Where `continue` leads.
    next: Block,
}

/// The blocks of a function's labels follow its entry.
pub(super) fn label_block(index: u32) -> Block {
    Block::from_u32(index + 1)
}

impl Lowerer<'_> {
    pub(super) fn control(&mut self, expr: Expr) -> Value {
        let ty = self.tables.types[expr];
        match (&self.ast[expr], self.tables.meanings[expr]) {
            (Kind::Block(statements, tail), _) => return self.block(statements, *tail, ty),
            (Kind::If { .. }, _) => return self.conditional(expr),
            (Kind::Match(on, arms), _) => return self.matching(expr, *on, arms),
            (&Kind::Loop(condition, body), _) => return self.repeat_while(expr, condition, body),
            (
                &Kind::For { counter: &Counter { par: Some(ref par), range, .. }, body },
                Meaning::Local(counter),
            ) => {
                return self.par(expr, par, counter, range, body);
            }
            (&Kind::For { counter: &Counter { range, .. }, body }, Meaning::Local(counter)) => {
                return self.count(expr, counter, range, body);
            }
            (Kind::Label(name), Meaning::Label(index)) => {
                let block = label_block(index);
                self.at(expr).jump(block, &[]);
                self.b.move_to(block);
                self.b.function.blocks[block].label = Some(name.span);
                return self.unit;
            }
            (Kind::Goto(_), Meaning::Label(index)) => self.at(expr).jump(label_block(index), &[]),
            (kind @ (Kind::Break(..) | Kind::Continue(_)), Meaning::Target(node)) => {
                let value = if let &Kind::Break(_, Some(value)) = kind {
                    self.value(value)
                } else {
                    self.unit
                };
                if let Some(&Breakable { exit, next, .. }) =
                    self.breakables.iter().rfind(|open| open.node == node)
                {
                    match kind {
                        Kind::Break(..) => self.pass(expr, exit, value),
                        _ => self.at(expr).jump(next, &[]),
                    }
                }
            }
            (&Kind::Return(value), _) => {
                let value = value.map(|value| self.value(value));
                let value = if self.b.function.result == Type::UNIT { None } else { value };
                // The return is outside the loops, so that a convergent block before it can rejoin.
                if self.b.within.is_some()
                    && self.b.function.first_convergent(self.b.block).is_some()
                {
                    let outside = self.b.function.add_block();
                    self.at(expr).jump(outside, &[]);
                    self.b.block = outside;
                }
                self.at(expr).end(Terminator::Return(value));
            }
            _ => return self.unit,
        }
        self.go_nowhere();
        self.b.undefined(ty)
    }

    /// Goes on in a block that nothing leads to. Most of those stay empty, so one serves for many.
    fn go_nowhere(&mut self) {
        let function = &mut *self.b.function;
        let empty = self.nowhere.filter(|&block| function.blocks[block].insts.is_empty());
        let block = empty.unwrap_or_else(|| function.add_block());
        self.nowhere = Some(block);
        self.b.move_to(block);
    }

    /// A block for paths to meet in, which takes a value unless `ty` is `()`.
    pub(super) fn join(&mut self, expr: Expr) -> Block {
        let (block, ty) = (self.b.function.add_block(), self.tables.types[expr]);
        if ty != Type::UNIT {
            self.b.function.add_param(block, ty, self.ast.span(expr));
        }
        block
    }

    /// Lowers a node, and takes its value to a join.
    pub(super) fn lead_to(&mut self, join: Block, expr: Expr) {
        let value = self.value(expr);
        self.pass(expr, join, value);
    }

    fn pass(&mut self, expr: Expr, join: Block, value: Value) {
        let count = self.b.function.blocks[join].params.len();
        self.at(expr).jump(join, &[value][..count]);
    }

    pub(super) fn go_on_at(&mut self, join: Block) -> Value {
        self.b.move_to(join);
        self.b.function.blocks[join].params.first().copied().unwrap_or(self.unit)
    }

    fn block(&mut self, statements: &[Expr], tail: Option<Expr>, ty: Type) -> Value {
        let (mut last, mut is_labelled) = (self.unit, false);
        for &statement in statements {
            last = if is_labelled && matches!(self.ast[statement], Kind::Block(..)) {
                let exit = self.join(statement);
                self.breakables.push(Breakable { node: statement, exit, next: exit });
                self.lead_to(exit, statement);
                self.breakables.pop();
                self.go_on_at(exit)
            } else {
                self.value(statement)
            };
            is_labelled = matches!(self.ast[statement], Kind::Label(_));
        }
        match tail {
            Some(_) => last,
            None if ty == Type::UNIT => self.unit,
            None => self.b.undefined(ty),
        }
    }

    fn conditional(&mut self, first: Expr) -> Value {
        let (join, is_uniform) = (self.join(first), self.tables.uniform.contains(first));
        let mut next = Some(first);
        while let Some(&Kind::If { condition, then, otherwise }) = next.map(|expr| &self.ast[expr])
        {
            let holds = self.value(condition);
            let yes = self.b.function.add_block();
            let no = if otherwise.is_some() { self.b.function.add_block() } else { join };
            self.at(condition).branch(holds, yes, no);
            self.b.function.blocks[self.b.block].uniform_branch = is_uniform;
            self.b.move_to(yes);
            self.lead_to(join, then);
            self.b.move_to(no);
            next = otherwise;
        }
        if let Some(otherwise) = next {
            self.lead_to(join, otherwise);
        }
        self.go_on_at(join)
    }

    /// Lowers a loop whose header has been jumped to. `inside` starts in the header.
    pub(super) fn in_loop(
        &mut self,
        node: Expr,
        header: Block,
        next: Block,
        inside: impl FnOnce(&mut Self, Block),
    ) -> Value {
        let (exit, span) = (self.join(node), self.ast.span(node));
        self.b.move_to(header);
        let keyword = match self.ast[node] {
            Kind::For { .. } => "for",
            Kind::Loop(None, _) => "loop",
            _ => "while",
        };
        let data = &mut self.b.function.blocks[header];
        data.label = Some(reknit_ir::Span { end: span.start + keyword.len() as u32, ..span });
        data.uniform_loop = self.tables.uniform.contains(node);
        data.unroll = self.tables.unroll.get(&node).copied();
        let outer = self.b.within.replace(header);
        self.breakables.push(Breakable { node, exit, next });
        let first_value = self.b.function.values.len();
        inside(self, exit);
        self.note_side_entry(node, header, first_value);
        self.breakables.pop();
        self.b.within = outer;
        self.go_on_at(exit)
    }

    /// Leaves the loop unless a condition holds.
    pub(super) fn stay_if(&mut self, holds: Value, exit: Block) {
        let body = self.b.function.add_block();
        self.b.branch(holds, body, exit);
        self.b.move_to(body);
    }

    fn repeat_while(&mut self, expr: Expr, condition: Option<Expr>, body: Expr) -> Value {
        let header = self.b.function.add_block();
        self.at(expr).jump(header, &[]);
        self.in_loop(expr, header, header, |this, exit| {
            if let Some(condition) = condition {
                let holds = this.value(condition);
                this.at(condition);
                this.stay_if(holds, exit);
            }
            this.lead_to(header, body);
        })
    }
}
