//! Blocks and their statements, `if`, `loop`, `while`, and jumps. All become plain branches.
//!
//! Where paths meet there is a *join*: a block with a parameter for the expression's value, if it
//! has one. After a jump, lowering goes on in a block that nothing leads to. Unless a label makes
//! the code there reachable again, it is dropped when the function's blocks are sorted.

use reknit_ir::{Block, Space, Span, Terminator, Type, Unroll, Value};
use reknit_sema::Size;
use reknit_syntax::ast::{self, Expr, ExprId, ExprKind, Label, Pattern, Stmt, StmtKind};

use super::Lowerer;
use super::bundles::Bundle;
use super::places::Home;

/// A loop or labelled block around the point that is being lowered.
#[derive(Clone, Copy)]
pub(crate) struct Breakable {
    expr: ExprId,
    /// Where `break` leads.
    exit: Block,
    /// Where `continue` leads.
    next: Block,
}

/// The block of the label with this `goto_number`. Those blocks follow the function's entry.
pub(crate) fn label_block(number: u32) -> Block {
    Block::from_u32(number + 1)
}

impl<'a> Lowerer<'a, '_> {
    /// A block for the paths through an expression to meet in.
    pub(crate) fn join(&mut self, expr: &Expr) -> Block {
        let block = self.new_block();
        let ty = if self.is_indirect(expr) { Type::UNIT } else { self.type_of(expr) };
        if ty != Type::UNIT {
            self.ir.function.add_param(block, ty, expr.span);
        }
        block
    }

    /// Lowers an expression, and takes its value to a join.
    pub(crate) fn lead_to(&mut self, join: Block, expr: &'a Expr<'a>) {
        let value = self.result(expr);
        self.jump_to_join(expr, join, value);
    }

    pub(crate) fn jump_to_join(&mut self, source: &Expr, join: Block, value: Value) {
        if !self.handles.is_empty()
            && let Some(bundle) = self.handles.remove(&value)
        {
            self.at(source);
            return self.arrive(join, bundle);
        }
        let takes_value = !self.ir.function.blocks[join].params.is_empty();
        self.at(source).jump(join, takes_value.then_some(value).as_slice());
    }

    /// Takes a bundle to a join. What the jump passes is decided once all the paths have come.
    pub(crate) fn arrive(&mut self, join: Block, bundle: Bundle) {
        self.ir.jump(join, &[]);
        self.arrivals.entry(join).or_default().push((self.ir.block, bundle));
    }

    /// Goes on after the paths have met, and gives the value that they brought.
    pub(crate) fn go_on_at(&mut self, join: Block) -> Value {
        self.ir.move_to(join);
        if !self.arrivals.is_empty()
            && let Some(arrivals) = self.arrivals.remove(&join)
        {
            let merged = self.merge_at(join, arrivals);
            return self.handle(merged);
        }
        self.ir.function.blocks[join].params.first().copied().unwrap_or(self.unit)
    }

    pub(crate) fn block(&mut self, expr: &Expr, block: ast::Block<'a>) -> Value {
        let mut last = self.unit;
        for statement in block.statements {
            last = self.statement(statement);
        }
        if block.has_tail {
            return last;
        }
        // A block that no lane leaves at its end may have any type.
        self.stand_in(expr)
    }

    /// A value for an expression that the source never gets to the end of.
    pub(crate) fn stand_in(&mut self, expr: &Expr) -> Value {
        if self.is_indirect(expr) {
            return self.handle(Bundle::Never);
        }
        match self.type_of(expr) {
            Type::UNIT => self.unit,
            ty if self.has_unreachable => self.zero(ty),
            ty => self.ir.undefined(ty),
        }
    }

    /// Lowers a statement, and gives its value if it is an expression.
    fn statement(&mut self, statement: &Stmt<'a>) -> Value {
        for &label in statement.marks.labels {
            self.label(label);
        }
        match statement.kind {
            StmtKind::Expr(expr) => {
                let is_breakable =
                    !statement.marks.labels.is_empty() && matches!(expr.kind, ExprKind::Block(_));
                return if is_breakable { self.labelled_block(expr) } else { self.result(expr) };
            }
            StmtKind::Let(parts) => self.let_statement(statement.span, parts),
            StmtKind::Shared { pattern, .. } => self.shared_variable(pattern),
            // A constant's value stands wherever it is named.
            StmtKind::Item(_) | StmtKind::Empty => {}
            StmtKind::Error { .. } => unreachable!("a function with syntax errors is not sound"),
        }
        self.unit
    }

    fn shared_variable(&mut self, pattern: &Pattern) {
        let local = self.program.lone_variable(pattern).expect("a shared variable has a name");
        let data = &self.program.locals[local];
        let ty = self.translate(self.concrete(data.ty));
        let place = if ty == Type::UNIT {
            self.whole(self.unit)
        } else {
            self.variable(data.name, ty, Space::Shared)
        };
        if let Some(var) = self.variable_of(place.root) {
            self.shared.vars[var].has_same_value_races =
                self.program.same_value_races.contains(local);
        }
        self.record_lengths(local, &place);
        self.set_home(local, Home { bundle: Bundle::Data(place), is_assigned: None });
    }

    /// Begins a block at a label, if a `goto` names it.
    fn label(&mut self, label: Label) {
        let Some(number) = self.program.names.labels[label.id].goto_number else { return };
        let block = label_block(number);
        self.ir.span = label.span;
        self.ir.jump(block, &[]);
        self.ir.move_to(block);
        self.ir.function.blocks[block].label = Some(label.name.span);
    }

    fn labelled_block(&mut self, expr: &'a Expr<'a>) -> Value {
        let exit = self.join(expr);
        self.breakables.push(Breakable { expr: expr.id, exit, next: exit });
        self.lead_to(exit, expr);
        self.breakables.pop();
        self.go_on_at(exit)
    }

    /// Lowers an `if` with all of its `else if`s, by a loop. They share one join.
    pub(crate) fn conditional(&mut self, first: &'a Expr<'a>) -> Value {
        let join = self.join(first);
        let is_uniform = self.program.uniform.contains(first.id);
        let mut rest = Some(first);
        while let Some(ExprKind::If { condition, then, otherwise }) = rest.map(|expr| expr.kind) {
            let no = if otherwise.is_some() { self.new_block() } else { join };
            self.condition(condition, no, is_uniform);
            self.lead_to(join, then);
            self.ir.move_to(no);
            rest = otherwise;
        }
        if let Some(otherwise) = rest {
            self.lead_to(join, otherwise);
        }
        self.go_on_at(join)
    }

    /// Lowers a loop of any kind, whose header has been jumped to. `continue` leads to `next`.
    /// `inside` adds the loop's code, starting in the header, and is given the loop's exit.
    pub(crate) fn in_loop(
        &mut self,
        expr: &Expr,
        header: Block,
        next: Block,
        inside: impl FnOnce(&mut Self, Block),
    ) -> Value {
        let exit = self.join(expr);
        self.ir.move_to(header);
        // Diagnostics show a loop's header as its keyword.
        let keyword = match expr.kind {
            ExprKind::For(_) => "for",
            ExprKind::Loop { condition: None, .. } => "loop",
            _ => "while",
        };
        let unroll = self.program.unroll.get(&expr.id).map(|copies| match *copies {
            Some(copies) => Unroll::By(Size::of(self.constant_value(copies)).default),
            None => Unroll::Fully,
        });
        let data = &mut self.ir.function.blocks[header];
        data.label = Some(Span { end: expr.span.start + keyword.len() as u32, ..expr.span });
        data.uniform_loop = self.program.uniform.contains(expr.id);
        data.unroll = unroll;

        let outer = self.ir.within.replace(header);
        self.breakables.push(Breakable { expr: expr.id, exit, next });
        let first_value = self.ir.function.values.len();
        inside(self, exit);
        self.note_side_entry(expr, header, first_value);
        self.breakables.pop();
        self.ir.within = outer;
        self.go_on_at(exit)
    }

    /// Leaves the loop unless a condition holds.
    pub(crate) fn stay_if(&mut self, holds: Value, exit: Block) {
        let body = self.new_block();
        self.ir.branch(holds, body, exit);
        self.ir.move_to(body);
    }

    /// `while`, or without a condition, `loop`.
    pub(crate) fn while_loop(
        &mut self,
        expr: &Expr,
        condition: Option<&'a Expr<'a>>,
        body: &'a Expr<'a>,
    ) -> Value {
        let header = self.new_block();
        self.at(expr).jump(header, &[]);
        self.in_loop(expr, header, header, |this, exit| {
            if let Some(condition) = condition {
                this.condition(condition, exit, false);
            }
            this.lead_to(header, body);
        })
    }

    /// The loop or block that a `break` or a `continue` names.
    fn target(&self, jump: &Expr) -> Breakable {
        let target = self.program.names.break_targets[&jump.id].id;
        *self
            .breakables
            .iter()
            .rfind(|open| open.expr == target)
            .expect("a jump is inside its target")
    }

    pub(crate) fn break_expr(&mut self, jump: &Expr, value: Option<&'a Expr<'a>>) -> Value {
        let value = value.map_or(self.unit, |value| self.result(value));
        self.jump_to_join(jump, self.target(jump).exit, value);
        self.after_jump(jump)
    }

    pub(crate) fn continue_expr(&mut self, jump: &Expr) -> Value {
        let next = self.target(jump).next;
        self.at(jump).jump(next, &[]);
        self.after_jump(jump)
    }

    pub(crate) fn goto_expr(&mut self, jump: &Expr) -> Value {
        let names = self.program.names;
        let number = names.labels[names.goto_targets[&jump.id]].goto_number;
        self.at(jump).jump(label_block(number.expect("a `goto` names this label")), &[]);
        self.after_jump(jump)
    }

    pub(crate) fn return_expr(&mut self, jump: &Expr, value: Option<&'a Expr<'a>>) -> Value {
        let value = value.map(|value| self.value(value));
        self.return_value(jump, value);
        self.after_jump(jump)
    }

    /// `value?`.
    pub(crate) fn try_expr(&mut self, expr: &Expr, value: &'a Expr<'a>) -> Value {
        let (mut place, ty) = (self.place(value), self.ty(value));
        self.at(expr);
        // `None` is the first variant and has no fields, so it is all zeros, and so is its tag.
        let tag = self.tag(&place, ty);
        let is_some = if self.ir.ty(tag) == Type::BOOL {
            tag
        } else {
            let zero = self.u32(0);
            self.ir.prim(reknit_ir::Prim::Ne, &[tag, zero])
        };
        let failed = self.new_block();
        self.stay_if(is_some, failed);
        let rest = self.ir.block;
        self.ir.move_to(failed);
        let none = self.zero(self.ir.function.result);
        self.return_value(expr, Some(none));
        self.ir.block = rest;
        self.step_to_member(&mut place, ty, 1, 0);
        self.read(&place)
    }

    /// Ends the block with a return that stands at `jump`.
    pub(crate) fn return_value(&mut self, jump: &Expr, value: Option<Value>) {
        let result = if self.ir.function.result == Type::UNIT { None } else { value };
        // A convergent block belongs to the loops around it. The return goes to a block outside
        // them, so that the lanes which leave have a place at which to rejoin.
        if self.ir.within.is_some() && self.ir.function.first_convergent(self.ir.block).is_some() {
            let outside = self.new_block();
            self.at(jump).jump(outside, &[]);
            self.ir.block = outside;
        }
        self.at(jump).end(Terminator::Return(result));
    }

    /// Goes on in a block that nothing leads to, and gives a stand-in for the jump's value.
    fn after_jump(&mut self, jump: &Expr) -> Value {
        // Most such blocks stay empty, so one serves for many.
        let block = match self.unreachable_block {
            Some(block) if self.ir.function.blocks[block].insts.is_empty() => block,
            _ => self.new_block(),
        };
        self.unreachable_block = Some(block);
        self.ir.move_to(block);
        self.stand_in(jump)
    }
}
