//! Calls of the functions that only the library can name. An error here is shown at the program's own call.

use reknit_ir::{Class, Op, Value, Var};
use reknit_sema::{Intrinsic, Ty};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::Expr;

use super::Lowerer;

impl<'a> Lowerer<'a, '_> {
    pub(crate) fn call_intrinsic(
        &mut self,
        expr: &Expr,
        intrinsic: Intrinsic,
        args: &[&'a Expr<'a>],
    ) -> Value {
        let ty = self.type_of(expr);
        match intrinsic {
            Intrinsic::Image(operation) => {
                let image = self.opaque_variable(args[0]);
                self.apply(expr, Op::Image(operation, image), &args[1..])
            }
            Intrinsic::Sample => {
                let (texture, sampler) =
                    (self.opaque_variable(args[0]), self.opaque_variable(args[1]));
                self.apply(expr, Op::Sample { texture, sampler }, &args[2..])
            }
            Intrinsic::Tile(operation) => self.tile_operation(expr, operation, args),
            Intrinsic::TileAccess(access) => self.tile_access(expr, access, args),
            Intrinsic::SameBits if self.can_bitcast(expr, args[0]) => {
                self.apply(expr, Op::Bitcast, args)
            }
            Intrinsic::Zeroed | Intrinsic::SameBits => self.zero(ty),
        }
    }

    /// The image, the texture or the sampler that a reference leads to.
    fn opaque_variable(&mut self, reference: &'a Expr<'a>) -> Var {
        let place = self.place(reference);
        self.variable_of(place.root).expect("only a variable has an opaque type")
    }

    /// Tells whether the type of a call has the size of its argument's, and reports it if not.
    fn can_bitcast(&mut self, call: &Expr, arg: &Expr) -> bool {
        let width = |ty: Ty| {
            let scalar = ty.scalar().filter(|&scalar| Class::NUMBER.contains(scalar))?;
            Some(scalar.width() * ty.components())
        };
        let (from, to) = (self.program.types.peel(self.ty(arg)), self.ty(call));
        let cause = match (width(from), width(to)) {
            (Some(from), Some(to)) if from == to => return true,
            (Some(from), Some(to)) => format!("one has {from} bits, and the other {to}"),
            _ => "it takes and gives numbers, and vectors of those".into(),
        };
        let [from, to] = [from, to].map(|ty| self.program.type_name(ty));
        self.fail(
            Diagnostic::error(call.span, format!("`bitcast` cannot make `{to}` of `{from}`"))
                .note(cause),
        );
        false
    }
}
