//! The part of the [`Builder`] that makes the five macros which the language has. Any other is an
//! error here, with what to write instead.

use reknit_ir::Span;

use super::builder::Builder;
use crate::Diagnostic;
use crate::ast::*;
use crate::lexer::span;

impl<'a> Builder<'a> {
    /// `name!(args)`.
    pub fn macro_call(
        &mut self,
        l: usize,
        r: usize,
        name: Name,
        args: &[&'a Expr],
    ) -> &'a Expr<'a> {
        let kind = match self.interner.symbols[name.symbol] {
            "assert" | "debug_assert" => Macro::Assert,
            "assert_eq" => Macro::AssertEq,
            "unreachable" => Macro::Unreachable,
            other => {
                self.recovery.report(no_such_macro(other, name.span));
                return self.expr(l, r, ExprKind::Error);
            }
        };
        let Some((operands, message)) = args.split_at_checked(kind.operands()) else {
            let wanted = if kind == Macro::Assert { "a condition" } else { "two values" };
            let message = format!("`{}!` takes {wanted}", self.sources.text(name.span));
            self.recovery.report(Diagnostic::error(name.span, message));
            return self.expr(l, r, ExprKind::Error);
        };
        let mut all = operands.to_vec();
        match message {
            [format, values @ ..] if let ExprKind::Text(text) = format.kind => {
                all.extend(self.plain_format(format.span, text, values));
            }
            _ => all.extend(message),
        }
        self.expr(l, r, ExprKind::Macro { kind, args: self.list(&all) })
    }

    /// Rewrites a format of Rust's to one with only `{}`, and gives it with its values. So
    /// `"{} of {total:5}", n` becomes `"{} of {}", n, total`.
    fn plain_format(&mut self, at: Span, text: &'a str, values: &[&'a Expr]) -> Vec<&'a Expr<'a>> {
        let mut given = values.iter().copied();
        let mut shown = Vec::new();
        let mut plain = String::new();
        let mut rest = text;
        while let Some(next) = rest.chars().next() {
            let to_brace = || rest.find('}').map_or(rest.len(), |close| close + 1);
            let len = match rest.as_bytes() {
                [b'\\', b'u', ..] => to_brace(),
                [b'\\', b'\\', ..] | [b'{', b'{', ..] => 2,
                [b'{', ..] => to_brace(),
                _ => next.len_utf8(),
            };
            let mut piece = &rest[..len];
            if let Some(inside) = piece.strip_prefix('{').and_then(|open| open.strip_suffix('}')) {
                let word = inside.split(':').next().unwrap_or_default();
                if word.is_empty() {
                    shown.extend(given.next());
                    piece = "{}";
                } else if !word.starts_with(|first: char| first.is_ascii_digit()) {
                    let start = at.end as usize - rest.len() + 1;
                    let name = self.name(start, start + word.len());
                    shown.push(self.variable(name));
                    piece = "{}";
                }
            }
            plain += piece;
            rest = &rest[len..];
        }
        let format = ExprKind::Text(self.arena.alloc_str(&plain));
        let mut all = vec![self.expr(at.start as usize, at.end as usize, format)];
        all.extend(shown.into_iter().chain(given));
        all
    }

    /// `matches!(value, pattern if guard)`. With a guard it becomes the `match` that it stands for.
    pub fn matches(
        &mut self,
        l: usize,
        r: usize,
        value: &'a Expr,
        pattern: &'a Pattern,
        guard: Option<&'a Expr>,
    ) -> &'a Expr<'a> {
        if guard.is_none() {
            return self.expr(l, r, ExprKind::Matches { value, pattern });
        }
        let yes = Arm { pattern, guard, body: self.expr(l, r, ExprKind::Bool(true)) };
        let pattern = self.pattern(span(l, r), PatternKind::Wildcard);
        let no = Arm { pattern, guard: None, body: self.expr(l, r, ExprKind::Bool(false)) };
        self.expr(l, r, ExprKind::Match { selector: value, arms: self.list(&[yes, no]) })
    }
}

fn no_such_macro(name: &str, span: Span) -> Diagnostic {
    let help = match name {
        "print" | "println" | "eprint" | "eprintln" | "dbg" => r#"write `print("x = {}", x)`"#,
        "panic" | "todo" | "unimplemented" => "write `unreachable!()`",
        "assert_ne" | "debug_assert_ne" => "write `assert!(a != b)`",
        "debug_assert_eq" => "write `assert_eq!(a, b)`",
        "vec" => "there is no heap; write an array, as in `[0; 16]`",
        "format" | "write" | "writeln" | "concat" => "there are no strings",
        _ => "write a function, which may be generic",
    };
    Diagnostic::error(span, format!("there is no macro `{name}!`"))
        .note("the macros are `assert!`, `assert_eq!`, `debug_assert!`, `unreachable!` and `matches!`")
        .help(help)
}
