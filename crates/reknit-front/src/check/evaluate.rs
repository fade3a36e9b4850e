//! How the checker learns the value of a constant.
//!
//! A type may depend on one, as `[f32; N * 2]` does, so constants are evaluated while types are
//! still being checked. Lowering and the IR's evaluator do that work, so that an operation has one
//! meaning in a constant and in a kernel. Those stages come after the checker, which therefore
//! knows them only through this trait.

use reknit_ir::{Const, Module, Spec};

use super::{Checker, Tables};
use crate::Diagnostic;
use crate::syntax::ast::{Ast, Expr};

/// The program as far as it has been checked.
pub struct SoFar<'a> {
    pub ast: &'a Ast<'a>,
    pub tables: &'a Tables,
    /// Where types and constants are interned.
    pub module: &'a mut Module,
    pub diagnostics: &'a mut Vec<Diagnostic>,
}

/// Evaluates expressions that have been checked and have no errors. Each method gives `None` after
/// it has reported why there is no value.
pub trait Evaluate {
    /// The value of an expression that names no override.
    fn constant(&mut self, program: SoFar, expr: Expr) -> Option<Const>;

    /// The formula of an integer expression that names overrides, and its value for their defaults.
    fn formula(&mut self, program: SoFar, expr: Expr) -> Option<(Spec, Const)>;
}

impl Checker<'_> {
    pub(super) fn evaluate_constant(&mut self, expr: Expr) -> Option<Const> {
        let Self { ast, tables, module, diagnostics, evaluator, .. } = self;
        evaluator.constant(SoFar { ast, tables, module, diagnostics }, expr)
    }

    pub(super) fn evaluate_formula(&mut self, expr: Expr) -> Option<(Spec, Const)> {
        let Self { ast, tables, module, diagnostics, evaluator, .. } = self;
        evaluator.formula(SoFar { ast, tables, module, diagnostics }, expr)
    }
}
