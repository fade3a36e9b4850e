//! The third stage of the reknit compiler: from a checked program to SSA.
//!
//! `if`, loops and `goto` all become plain branches, so the result may have any graph. The only
//! trace of a source loop is the header that its convergent blocks name. The IR has no pointers, so
//! a helper is lowered once for each set of variables that its references lead into.
//!
//! The errors that need the graph are found here: a variable that may be unassigned, a constant
//! fault that can run, and a convergent operation in a loop with several entries.
//!
//! A [`Lowering`] is first lent to the checker, for which it evaluates constants, and then
//! [finishes](Lowering::finish) the module.

mod constant;
mod contents;
mod formula;
mod function;
mod instance;
mod queue;
mod translate;

use reknit_ir::{Module, Spec};
use reknit_sema::{ConstValue, Evaluate, Program};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::Expr;

use self::translate::Translations;

/// What the code does about faults.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Whether `print`, `assert` and the checks on sub-slices make any code.
    pub messages: bool,
    /// Whether a sub-slice is cut to fit its parent, and an index outside it is made one that
    /// [`reknit_passes::check_bounds`] catches.
    pub bounds_checks: bool,
}

/// The module of one program, while it is being made.
#[derive(Default)]
pub struct Lowering {
    module: Module,
    translations: Translations,
    /// The work on all constants so far, in steps.
    steps: u64,
}

impl Lowering {
    /// Lowers the kernels and all that they call, and adds the errors to `diagnostics`. A function
    /// that is not sound is left empty, so the module is of use only if there are no errors at all.
    pub fn finish(
        mut self,
        program: &Program,
        settings: Settings,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Module {
        self.declare_overrides(program);
        self.lower_functions(program, settings, diagnostics);
        self.module
    }
}

impl Evaluate for Lowering {
    fn constant<'a>(
        &mut self,
        program: &Program<'a>,
        expr: &'a Expr<'a>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<ConstValue> {
        let constant = self.evaluate_constant(program, expr, diagnostics)?;
        let is_scalar = program.ty(expr).is_in(reknit_ir::Class::ANY);
        Some(match self.module.consts.component(constant, 0) {
            Some(bits) if is_scalar => ConstValue::Scalar(bits),
            _ => ConstValue::Interned(constant),
        })
    }

    fn formula<'a>(
        &mut self,
        program: &Program<'a>,
        expr: &'a Expr<'a>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<(Spec, ConstValue)> {
        self.declare_overrides(program);
        self.evaluate_formula(program, expr, diagnostics)
    }
}
