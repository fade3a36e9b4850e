//! Random patterns, and the arms of a `match`.

use super::types::Ty;
use super::{Binding, Generator};

impl Generator {
    /// A pattern that may fail to match. Without a `binding` it declares no variable.
    pub(super) fn pattern(&mut self, ty: &Ty, binding: Option<Binding>) -> String {
        match (self.rng.u32(0..8), binding) {
            (0, _) => "_".into(),
            (1..=3, Some(binding)) => self.declare(ty, binding),
            (4, _) => format!("({} | {})", self.shape(ty, None), self.shape(ty, None)),
            (5, Some(binding @ Binding::Value)) => {
                format!("{} @ {}", self.declare(ty, binding), self.shape(ty, None))
            }
            _ => self.shape(ty, binding),
        }
    }

    /// A pattern that looks into the value.
    fn shape(&mut self, ty: &Ty, binding: Option<Binding>) -> String {
        let choice = self.rng.usize(0..4);
        match ty {
            Ty::U32 => ["3", "0..=8", "(6..)", "5..14"][choice].into(),
            Ty::I32 => ["-1", "-9..0", "(0..)", "..=4"][choice].into(),
            Ty::Bool => (choice < 2).to_string(),
            Ty::Tuple(a, b) => {
                format!("({}, {})", self.pattern(a, binding), self.pattern(b, binding))
            }
            Ty::Array(element, length) => match choice {
                0 => format!("[{}, ..]", self.pattern(element, binding)),
                1 => format!("[.., {}]", self.pattern(element, binding)),
                _ => {
                    let all: Vec<_> =
                        (0..*length).map(|_| self.pattern(element, binding)).collect();
                    format!("[{}]", all.join(", "))
                }
            },
            Ty::Option(_) if choice == 0 => "None".into(),
            Ty::Option(payload) => format!("Some({})", self.pattern(payload, binding)),
            Ty::Pair(field) => format!("Pair {{ second: {}, .. }}", self.pattern(field, binding)),
            Ty::Either(a, b) => match choice {
                0 => "Either::Neither".into(),
                1 => format!("Either::Right {{ value: {} }}", self.pattern(b, binding)),
                _ => format!("Either::Left({})", self.pattern(a, binding)),
            },
        }
    }

    /// The arms for a value of type `ty`. `body` writes what follows each `=>`.
    pub(super) fn arms(
        &mut self,
        ty: &Ty,
        binding: Binding,
        mut body: impl FnMut(&mut Self) -> String,
    ) -> String {
        let mut text = String::new();
        for _ in 0..self.rng.u32(1..=3) {
            text += &self.scoped(|this| {
                let mut head = this.pattern(ty, Some(binding));
                if this.rng.u32(0..3) == 0 {
                    head += &format!(" if {}", this.expression(&Ty::Bool, 2));
                }
                format!("{head} => {}, ", body(this))
            });
        }
        format!("{{ {text}_ => {} }}", body(self))
    }
}
