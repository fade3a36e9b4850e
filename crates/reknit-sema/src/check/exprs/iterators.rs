//! Checks what a `for` goes over: a range, an array or a slice, with any number of adaptors such as
//! `.enumerate()`. These are no values and have no types. They are syntax of the `for`, which lowering turns
//! into a counter.

use reknit_ir::Class;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, ExprKind, Range};

use crate::check::Checker;
use crate::check::types::mismatch::INDEX;
use crate::program::{Adaptor, LocalKind, Meaning};
use crate::resolve::Local;
use crate::types::{Ty, TyKind};

/// The adaptors by their names, each with its number of arguments beside the receiver.
const ADAPTORS: [(&str, usize, Adaptor); 8] = [
    ("copied", 0, Adaptor::Copied),
    ("cloned", 0, Adaptor::Copied),
    ("enumerate", 0, Adaptor::Enumerate),
    ("zip", 1, Adaptor::Zip),
    ("rev", 0, Adaptor::Rev),
    ("step_by", 1, Adaptor::StepBy),
    ("take", 1, Adaptor::Take),
    ("skip", 1, Adaptor::Skip),
];

/// What an expression in the head of a `for` is.
enum Head {
    /// It gives items of this type.
    Items(Ty),
    /// It is an ordinary value or place of this type.
    Operand(Ty),
}

/// A variable that a `for` goes over by value, with how often it had been changed before the loop.
pub struct ArrayInUse<'a> {
    expr: &'a Expr<'a>,
    local: Local,
    changes: u32,
}

/// Adds to an error that iterators exist only in the head of a `for`.
pub fn no_iterators(error: Diagnostic) -> Diagnostic {
    error
        .note("there is no `Iterator` trait; the head of a `for` takes `.iter()`, `.iter_mut()`, `.enumerate()`, `.zip(…)`, `.rev()`, `.step_by(…)`, `.take(…)`, `.skip(…)` and `.copied()`")
        .help("do the rest in the body of a `for`")
}

impl<'a> Checker<'a, '_> {
    /// Checks what a `for` goes over, and gives the type of its items.
    pub(crate) fn items_of(&mut self, expr: &'a Expr<'a>, arrays: &mut Vec<ArrayInUse<'a>>) -> Ty {
        match self.head_of_for(expr, arrays) {
            Head::Items(item) => item,
            Head::Operand(ty) => self.elements(expr, ty, arrays).unwrap_or_else(|| {
                let error =
                    Diagnostic::error(expr.span, format!("`for` cannot go over {}", self.show(ty)));
                self.fail(error.help(
                    "write `a..b`, `a..=b`, an array, `&slice`, `&mut slice` or `slice.iter()`",
                ))
            }),
        }
    }

    /// The items of an array, or of a reference to an array or a slice.
    fn elements(
        &mut self,
        expr: &'a Expr<'a>,
        ty: Ty,
        arrays: &mut Vec<ArrayInUse<'a>>,
    ) -> Option<Ty> {
        let inner = self.reveal(ty);
        match (self.kind(ty), self.kind(inner)) {
            (_, TyKind::Error) => Some(Ty::ERROR),
            (
                TyKind::Reference { mutable, .. },
                TyKind::Array { element, .. } | TyKind::Slice(element),
            ) => Some(self.reference(mutable, element)),
            (TyKind::Array { element, .. }, _) => {
                if let Some(local) = self.variable_of(expr) {
                    arrays.push(ArrayInUse {
                        expr,
                        local,
                        changes: self.program.locals[local].changes,
                    });
                }
                Some(element)
            }
            _ => None,
        }
    }

    /// After the body of a `for`, notes the arrays that it surely has not changed.
    pub(crate) fn note_steady_arrays(&mut self, arrays: Vec<ArrayInUse>) {
        for ArrayInUse { expr, local, changes } in arrays {
            let data = &self.program.locals[local];
            let is_steady = match data.kind {
                LocalKind::Immutable | LocalKind::Deferred => true,
                LocalKind::Mutable => {
                    data.changes == changes && !data.is_borrowed && !self.is_captured(local)
                }
                LocalKind::Shared => false,
            };
            if is_steady {
                self.program.steady_arrays.insert(expr.id);
            }
        }
    }

    fn head_of_for(&mut self, expr: &'a Expr<'a>, arrays: &mut Vec<ArrayInUse<'a>>) -> Head {
        let (method, args) = match expr.kind {
            ExprKind::Range(Range { start: Some(start), end, .. }) => {
                let ty = self.value(start);
                let agrees = end.is_none_or(|end| {
                    let end_ty = self.value(end);
                    self.agree(end, end_ty, ty)
                });
                return Head::Items(
                    if agrees && self.require(expr.span, ty, Class::INT, "a range") {
                        ty
                    } else {
                        Ty::ERROR
                    },
                );
            }
            ExprKind::MethodCall { method, args } => (method, args),
            _ => return Head::Operand(self.operand(expr)),
        };
        let name = self.ast.text(method.name);
        let item = match self.head_of_for(args[0], arrays) {
            Head::Items(item) => item,
            Head::Operand(receiver) => {
                if args.len() == 1
                    && let Some(item) = self.iter_method(name, args[0], receiver, arrays)
                {
                    self.program.meanings[expr.id] = Meaning::Adaptor(Adaptor::Elements);
                    return Head::Items(item);
                }
                let ty = self.method_call(expr, method, args, receiver);
                return Head::Operand(self.record(expr, ty));
            }
        };
        let Some(&(.., adaptor)) =
            ADAPTORS.iter().find(|&&(each, count, _)| each == name && count + 1 == args.len())
        else {
            let error = Diagnostic::error(
                method.name.span,
                format!("a `for` cannot take this `.{name}(…)`"),
            );
            return Head::Items(self.fail(no_iterators(error)));
        };
        self.program.meanings[expr.id] = Meaning::Adaptor(adaptor);
        Head::Items(self.adapt(adaptor, item, args, arrays))
    }

    /// The items of `receiver.iter()` and its like, if that is what this call is.
    fn iter_method(
        &mut self,
        name: &str,
        receiver: &'a Expr<'a>,
        ty: Ty,
        arrays: &mut Vec<ArrayInUse<'a>>,
    ) -> Option<Ty> {
        if name == "into_iter" {
            return self.elements(receiver, ty, arrays);
        }
        let inner = self.reveal(ty);
        let (TyKind::Array { element, .. } | TyKind::Slice(element)) = self.kind(inner) else {
            return None;
        };
        match name {
            "iter" => self.borrow(receiver),
            "iter_mut" => self.borrow_receiver(receiver, ty),
            _ => return None,
        }
        Some(self.reference(name == "iter_mut", element))
    }

    /// The items of an adaptor whose receiver has items of type `item`.
    fn adapt(
        &mut self,
        adaptor: Adaptor,
        item: Ty,
        args: &[&'a Expr<'a>],
        arrays: &mut Vec<ArrayInUse<'a>>,
    ) -> Ty {
        match adaptor {
            Adaptor::Elements | Adaptor::Rev => item,
            Adaptor::Copied => match self.kind(item) {
                TyKind::Reference { referent, .. } => referent,
                TyKind::Error => item,
                _ => self.refuse(
                    args[0].span,
                    "these items are no references, so there is nothing to copy",
                ),
            },
            Adaptor::Enumerate => self.tuple(&[Ty::U32, item]),
            Adaptor::Zip => {
                let other = self.items_of(args[1], arrays);
                self.tuple(&[item, other])
            }
            // The step of a plain range may have any integer type.
            Adaptor::StepBy if self.program.counted_steps(args[0]) == Some(0) => {
                let step = self.value(args[1]);
                self.require(args[1].span, step, Class::INT, "step_by");
                self.body.likely_same.push((item, step));
                item
            }
            Adaptor::StepBy | Adaptor::Take | Adaptor::Skip => {
                let count = self.value(args[1]);
                self.require(args[1].span, count, INDEX, "a number of items");
                self.body.likely_same.push((count, Ty::U32));
                item
            }
        }
    }
}
