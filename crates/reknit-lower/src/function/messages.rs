//! `print`, `assert`, and the checks that the compiler adds itself.
//!
//! A check is a branch around a message that is marked as a failure. The interpreter stops at such a
//! message, and a device prints it and goes on. If the settings ask for no messages, the values are
//! still evaluated and only the instruction is left out.

use reknit_ir::{Args, MessageData, Op, Type, Value};
use reknit_syntax::ast::Expr;

use super::Lowerer;

impl<'a> Lowerer<'a, '_> {
    /// Shows the message of a call. `args` are its format, if it has one, and its values.
    pub(crate) fn print(&mut self, call: &Expr, args: &[&'a Expr<'a>]) {
        let values: Args = args.iter().skip(1).map(|value| self.value(value)).collect();
        self.at(call);
        self.show(&self.program.messages[&call.id], &values);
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

    /// Shows a message. The instruction takes only scalars, so a vector's hole becomes `(_, _, _)`.
    fn show(&mut self, data: &MessageData, values: &[Value]) {
        let hole = MessageData::HOLE.to_string();
        let holes = values.iter().map(|&value| match self.ir.ty(value).components() as usize {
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
                scalars.push(value);
                continue;
            }
            for index in 0..ty.components() {
                scalars.push(self.ir.inst(Op::Extract(index), ty.component(), &[value]));
            }
        }
        self.ir.inst(Op::Print(message), Type::UNIT, &scalars);
    }
}
