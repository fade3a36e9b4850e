//! `print`, and checks. A check is a branch to a message that tells of a failure.

use reknit_ir::{Args, MessageData, Op, Type, Value};

use super::Lowerer;
use crate::syntax::ast::Expr;

impl Lowerer<'_> {
    pub(super) fn message(&mut self, expr: Expr, args: &[Expr]) -> Value {
        let data = &self.tables.messages[&expr];
        let values = args.get(usize::from(data.is_failure) + 1..).unwrap_or_default();
        let say = |this: &mut Self| {
            let values: Args = values.iter().map(|&value| this.value(value)).collect();
            this.at(expr);
            this.say(data, &values);
        };
        if data.is_failure {
            let holds = self.value(args[0]);
            self.at(expr);
            self.unless(holds, say);
        } else {
            say(self);
        }
        self.unit
    }

    /// Fails with a text, which has `{}` for each value, unless a condition holds.
    pub(super) fn ensure(&mut self, holds: Value, text: &str, values: &[Value]) {
        if self.b.as_int(holds) != Some(1) {
            let text = text.replace("{}", &MessageData::HOLE.to_string()).into();
            self.unless(holds, |this| this.say(&MessageData { text, is_failure: true }, values));
        }
    }

    fn unless(&mut self, holds: Value, fail: impl FnOnce(&mut Self)) {
        let [failed, done] = [(); 2].map(|()| self.b.function.add_block());
        self.b.branch(holds, done, failed);
        self.b.move_to(failed);
        fail(self);
        self.b.jump(done, &[]);
        self.b.move_to(done);
    }

    /// Shows a message. A vector takes a hole for each component.
    fn say(&mut self, data: &MessageData, values: &[Value]) {
        let holes = values.iter().map(|&value| match self.b.ty(value).components() as usize {
            1 => MessageData::HOLE.into(),
            n => format!("({})", vec![MessageData::HOLE.to_string(); n].join(", ")),
        });
        let text = data.fill(holes, str::to_owned).into();
        let message = self.shared.messages.push(MessageData { text, is_failure: data.is_failure });
        if self.shared.settings.messages {
            let mut scalars = Args::new();
            for &value in values {
                let ty = self.b.ty(value);
                let part = |index| {
                    if ty.components() == 1 {
                        value
                    } else {
                        self.b.inst(Op::Extract(index), ty.component(), &[value])
                    }
                };
                scalars.extend((0..ty.components()).map(part));
            }
            self.b.inst(Op::Print(message), Type::UNIT, &scalars);
        }
    }
}
