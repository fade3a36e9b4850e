//! Checks `print("…", values…)`, `assert(condition, "…", values…)` and the macros that are like them, and
//! reads their format strings.

use reknit_ir::{Class, MessageData};
use reknit_syntax::ast::{BinaryOp, Expr, ExprKind, Macro};
use reknit_syntax::{Diagnostic, unescape};

use super::calls::CallSite;
use super::operators::Typed;
use crate::check::Checker;
use crate::check::body::BodyKind;
use crate::types::Ty;

/// How long a format may be, in bytes.
const LONGEST: usize = 4096;

/// How many values a message may show. SPIR-V's instruction for it takes 255 arguments, and a vector
/// counts as up to four.
const MOST_VALUES: usize = 63;

/// What may stand in a format from a brace on, and the character that stands for it in the message.
const BRACES: [(&str, char); 4] =
    [("{{", '{'), ("}}", '}'), ("{}", MessageData::HOLE), ("{:?}", MessageData::HOLE)];

impl<'a> Checker<'a, '_> {
    pub(crate) fn call_print(&mut self, site: CallSite<'a>) -> Ty {
        if self.body.kind != BodyKind::Function {
            return self.refuse(site.name.span, "`print` cannot stand in a constant");
        }
        let Some(text) = self.message_text(site.args, true) else { return Ty::ERROR };
        self.program
            .messages
            .insert(site.expr.id, MessageData { text: text.into(), is_failure: false });
        Ty::UNIT
    }

    pub(crate) fn call_assert(&mut self, site: CallSite<'a>) -> Ty {
        let Some((condition, rest)) = site.args.split_first() else {
            return self.refuse(site.name.span, "`assert` takes a condition");
        };
        self.expect(condition, Ty::BOOL);
        self.failure(site.expr, "assertion failed", rest, true);
        Ty::UNIT
    }

    pub(crate) fn macro_call(
        &mut self,
        expr: &'a Expr<'a>,
        kind: Macro,
        args: &'a [&'a Expr<'a>],
    ) -> Ty {
        let (operands, message) = args.split_at(kind.operands());
        match kind {
            Macro::Assert => {
                self.expect(operands[0], Ty::BOOL);
                self.failure(expr, "assertion failed", message, false);
            }
            Macro::AssertEq => {
                let [left, right] =
                    [operands[0], operands[1]].map(|expr| Typed { expr, ty: self.value(expr) });
                self.reveal(left.ty);
                self.equality(expr, BinaryOp::Eq, left, right);
                let hole = MessageData::HOLE;
                self.failure(
                    expr,
                    &format!("assertion failed, since {hole} is not {hole}"),
                    message,
                    false,
                );
            }
            Macro::Unreachable => {
                // The library's own say what went wrong.
                let lead = if reknit_syntax::is_in_library(expr.span) {
                    "failed"
                } else {
                    "entered unreachable code"
                };
                self.failure(expr, lead, message, false);
                self.program.has_unreachable.insert(self.body.flow.code);
                return self.never();
            }
        }
        Ty::UNIT
    }

    /// Notes the text of a failure: its `lead`, and then the author's message if there is one.
    fn failure(&mut self, expr: &Expr, lead: &str, message: &[&'a Expr<'a>], only_numbers: bool) {
        // The message is evaluated only on failure.
        let diverges = self.body.flow.diverges;
        if let Some(text) = self.message_text(message, only_numbers) {
            let colon = if message.is_empty() { "" } else { ": " };
            let text = format!("{lead}{colon}{text}").into();
            self.program.messages.insert(expr.id, MessageData { text, is_failure: true });
        }
        self.body.flow.diverges = diverges;
    }

    /// Checks a format and the values after it, and gives the text with a hole for each value. Rust's macros
    /// take values of any type, but show only numbers.
    fn message_text(&mut self, args: &[&'a Expr<'a>], only_numbers: bool) -> Option<String> {
        let Some((format, values)) = args.split_first() else { return Some(String::new()) };
        for value in values {
            let ty = self.value(value);
            let ty = self.reveal(ty);
            let (component, _) = self.components(ty);
            if only_numbers {
                self.require(value.span, component, Class::ANY, "a message");
            }
        }
        read_format(format, values.len()).map_err(|error| self.fail(*error)).ok()
    }
}

/// The text of a format, which must have a hole for each of so many values.
fn read_format(format: &Expr, values: usize) -> Result<String, Box<Diagnostic>> {
    let wrong = |message: &str| Diagnostic::error(format.span, message);
    let ExprKind::Text(literal) = format.kind else {
        return Err(wrong("expected a string").help("write `\"x = {}\", x`").into());
    };
    let written = unescape(literal, format.span)?;
    if written.len() > LONGEST {
        return Err(wrong(&format!("a message has at most {LONGEST} bytes")).into());
    }
    if values > MOST_VALUES {
        return Err(wrong(&format!("a message shows at most {MOST_VALUES} values")).into());
    }
    let mut text = String::new();
    let mut rest = written.as_str();
    while let Some(brace) = rest.find(['{', '}']) {
        text += &rest[..brace];
        rest = &rest[brace..];
        let Some((mark, meant)) = BRACES.into_iter().find(|(mark, _)| rest.starts_with(mark))
        else {
            let error = wrong("this format has a brace that is not part of `{}`")
                .help("write `{}` for each value that follows, and `{{` or `}}` for a brace");
            return Err(error.into());
        };
        text.push(meant);
        rest = &rest[mark.len()..];
    }
    let holes = text.matches(MessageData::HOLE).count();
    if holes != values {
        let error = wrong("this format needs one `{}` for each value after it");
        return Err(error.label(format!("it has {holes}, for {values}")).into());
    }
    Ok(text + rest)
}
