//! `print`, `assert`, and the checks that the compiler adds itself.
//!
//! A check is a branch around a message that is marked as a failure. The interpreter stops at such a
//! message, and a device prints it and goes on. If the settings ask for no messages, the values are
//! still evaluated and only the instruction is left out.

use reknit_ir::{Args, MessageData, Op, Prim, Type, Value};
use reknit_sema::Meaning;
use reknit_syntax::ast::{Expr, Macro};
use reknit_syntax::is_in_library;

use super::Lowerer;

impl<'a> Lowerer<'a, '_> {
    /// Shows the message of a call. `args` are its format, if it has one, and its values.
    pub(crate) fn print(&mut self, call: &Expr, args: &[&'a Expr<'a>]) {
        self.print_after(call, Args::new(), args);
    }

    /// The same, where the message begins with some `values` of its own.
    fn print_after(&mut self, call: &Expr, mut values: Args, args: &[&'a Expr<'a>]) {
        for arg in args.iter().skip(1) {
            values.push(if self.is_group(arg) { self.result(arg) } else { self.value(arg) });
        }
        self.at(call);
        // The module lists even the messages that are left out, so that `run` can tell the author. The library's are not theirs.
        if self.shared.settings.messages || !is_in_library(call.span) {
            self.show(&self.program.messages[&call.id], &values);
        }
    }

    pub(crate) fn macro_call(
        &mut self,
        call: &'a Expr<'a>,
        kind: Macro,
        args: &[&'a Expr<'a>],
    ) -> Value {
        match kind {
            Macro::Assert => self.assert(call, args),
            Macro::AssertEq => self.assert_equal(call, args),
            // A device goes on. If it returned here, the lanes that stay could meet at no later barrier.
            Macro::Unreachable => {
                self.print(call, args);
                self.excuse_all();
                return self.stand_in(call);
            }
        }
        self.unit
    }

    fn assert_equal(&mut self, call: &'a Expr<'a>, args: &[&'a Expr<'a>]) {
        let target = match self.program.meaning(call) {
            Meaning::Call(number) => self.target_of(number),
            _ => reknit_sema::Target::Compare(reknit_syntax::ast::BinaryOp::Eq),
        };
        let sides: Vec<_> = (0..2).map(|side| self.argument(target, side, args[side])).collect();
        self.at(call);
        let holds = self.finish_call(target, sides.clone(), &args[..2]);
        self.unless(holds, |this| {
            let mut values = Args::new();
            for (side, arg) in sides.into_iter().zip(args) {
                let ty = this.program.types.peel(this.ty(arg));
                values.push(if ty.scalar().is_some() {
                    this.value_of(side, ty)
                } else {
                    this.unit
                });
            }
            this.print_after(call, values, &args[2..]);
        });
    }

    /// Lets `code` add what runs only in the lanes in which a condition holds.
    pub(crate) fn only_if(&mut self, holds: Value, code: impl FnOnce(&mut Self)) {
        let fails = self.ir.prim(Prim::Not, &[holds]);
        self.unless(fails, code);
    }

    pub(crate) fn assert(&mut self, call: &Expr, args: &[&'a Expr<'a>]) {
        let holds = self.value(args[0]);
        self.at(call);
        self.unless(holds, |this| this.print(call, &args[1..]));
    }

    /// Adds a check that a condition holds. The text has `{}` for each value.
    pub(crate) fn ensure(&mut self, holds: Value, text: &str, values: &[Value]) {
        if self.ir.as_int(holds) != Some(1) {
            let text = text.replace("{}", &MessageData::HOLE.to_string()).into();
            self.unless(holds, |this| this.show(&MessageData { text, is_failure: true }, values));
        }
    }

    /// Lets `fail` add the code for the lanes in which a condition does not hold.
    fn unless(&mut self, holds: Value, fail: impl FnOnce(&mut Self)) {
        let failed = self.new_block();
        let done = self.new_block();
        self.ir.branch(holds, done, failed);
        self.ir.move_to(failed);
        fail(self);
        self.ir.jump(done, &[]);
        self.ir.move_to(done);
    }

    /// Shows a message. The instruction takes only scalars, so a vector's hole becomes `(_, _, _)`, and that
    /// of anything else `…`.
    fn show(&mut self, data: &MessageData, values: &[Value]) {
        let hole = MessageData::HOLE.to_string();
        let holes = values.iter().map(|&value| match self.ir.ty(value).components() as usize {
            _ if self.ir.ty(value).scalar().is_none() => "…".into(),
            1 => hole.clone(),
            size => format!("({})", vec![hole.as_str(); size].join(", ")),
        });
        let text = data.fill(holes, str::to_owned).into();
        let message = self.shared.messages.push(MessageData { text, is_failure: data.is_failure });
        if !self.shared.settings.messages {
            return;
        }
        let mut scalars = Args::new();
        for &value in values {
            let ty = self.ir.ty(value);
            if ty.components() == 1 {
                scalars.extend(ty.scalar().map(|_| value));
                continue;
            }
            for index in 0..ty.components() {
                scalars.push(self.ir.inst(Op::Extract(index), ty.component(), &[value]));
            }
        }
        self.ir.inst(Op::Print(message), Type::UNIT, &scalars);
    }
}
