//! Assignments to a swizzle, such as `v.xz += d`.
//!
//! Each component is read and written by itself. Another lane may be writing those that are not named.

use reknit_ir::{Args, Prim, Value};
use reknit_sema::Meaning;
use reknit_syntax::ast::{Expr, ExprKind};

use super::Lowerer;
use super::bundles::Bundle;
use super::places::Place;

impl<'a> Lowerer<'a, '_> {
    /// The place of each component that a swizzle names.
    pub(crate) fn picked_components(&mut self, swizzle: &'a Expr<'a>) -> Vec<Place> {
        let (ExprKind::Field { base, .. }, Meaning::Swizzle(picks)) =
            (swizzle.kind, self.program.meaning(swizzle))
        else {
            unreachable!("the expression is a swizzle")
        };
        let vector = self.place(base);
        let mut components = Vec::new();
        for &pick in &picks[..self.ty(swizzle).components() as usize] {
            let (mut component, index) = (vector.clone(), self.u32(pick.into()));
            self.step(&mut component, index);
            components.push(component);
        }
        components
    }

    fn read_components(&mut self, components: &[Place]) -> Value {
        let values: Args = components.iter().map(|component| self.read(component)).collect();
        self.ir.vector(&values)
    }

    pub(crate) fn write_components(&mut self, components: &[Place], vector: Value) {
        for (component, value) in components.iter().zip(self.ir.components(vector)) {
            self.write(component, value);
        }
    }

    /// `target op= source`, where the operator's operation is `prim` unless it goes through its trait.
    pub(crate) fn update_swizzle(
        &mut self,
        expr: &'a Expr<'a>,
        prim: Option<Prim>,
        target: &'a Expr<'a>,
        source: &'a Expr<'a>,
    ) {
        let (components, new) = match (self.program.meaning(expr), prim) {
            (Meaning::Call(number), _) => {
                // The method needs a reference, so it works on a copy.
                let callee = self.target_of(number);
                let operand = self.argument(callee, 1, source);
                let components = self.picked_components(target);
                self.at(expr);
                let old = self.read_components(&components);
                let copy = self.in_memory(self.whole(old), true);
                let receiver =
                    self.conform(Bundle::Data(copy.clone()), self.param_type(callee, 0, target));
                self.finish_call(callee, vec![receiver, operand], &[target, source]);
                (components, self.read(&copy))
            }
            (_, Some(prim)) => {
                let operand = self.right_operand(Some(prim), source);
                let components = self.picked_components(target);
                self.at(expr);
                let old = self.read_components(&components);
                let new = self.binary(prim, old, operand);
                self.mark_if_precise(new);
                (components, new)
            }
            (_, None) => unreachable!("`&&` and `||` do not assign"),
        };
        self.write_components(&components, new);
    }
}
