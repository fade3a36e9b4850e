//! The third stage of the reknit compiler: from a checked program to SSA.
//!
//! `if`, loops and `goto` all become plain branches, so the result may have any graph. The only
//! trace of a source loop is the header that its convergent blocks name. The IR has no pointers, so
//! an instance is lowered once for each set of variables that its references lead into.
//!
//! The errors that need the graph are found here: a variable that may be unassigned, a constant
//! fault that can run, a reference that may lead into two variables, and a convergent operation in a
//! loop with several entries.
//!
//! A [`Lowering`] is first lent to the checker, for which it evaluates constants, and then
//! [finishes](Lowering::finish) the module.

mod constant;
mod contents;
mod formula;
mod function;
mod kernels;
mod queue;
mod translate;
mod version;

use reknit_ir::{Formula, Module, Scalar, Spec};
use reknit_sema::{ConstValue, Evaluate, Instance, Program};
use reknit_syntax::Diagnostic;
use rustc_hash::FxHashMap;

use self::constant::Constants;
use self::translate::Translations;

/// What the code does about faults.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Whether `print`, `assert` and the checks on sub-slices make any code.
    pub messages: bool,
    /// Whether a sub-slice is cut to fit its parent, and an index outside it is made one that
    /// [`reknit_passes::check_bounds`] catches.
    pub bounds_checks: bool,
    /// An expression of which an editor asks whether it varies. Its value, a scalar or a vector, is given to an
    /// unused `Op::Uniform`, where it can be found after SSA construction.
    pub watched: Option<reknit_syntax::ast::ExprId>,
}

/// The module of one program, while it is being made.
#[derive(Default)]
pub struct Lowering {
    module: Module,
    translations: Translations,
    constants: Constants,
    /// Each node of the sizes' formulas, so that sizes which are written alike are the same.
    formulas: FxHashMap<(Scalar, Formula), Spec>,
}

impl Lowering {
    /// The constants and the types so far.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The IR's type for one that is not generic and has no errors.
    pub fn ty(&mut self, program: &Program, ty: reknit_sema::Ty) -> reknit_ir::Type {
        self.translations.ty(program, &mut self.module.types, ty)
    }

    /// Lowers the kernels and all that they call, and adds the errors to `diagnostics`. An instance
    /// that is not sound is left empty, so the module is of use only if there are no errors at all.
    pub fn finish(
        self,
        program: &Program,
        settings: Settings,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Module {
        let Self { mut module, mut translations, .. } = self;
        translations.declare_overrides(program, &mut module.overrides);
        kernels::lower_kernels(program, &mut module, &mut translations, settings, diagnostics);
        module
    }
}

impl Evaluate for Lowering {
    fn constant(
        &mut self,
        program: &Program,
        instance: Instance,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<ConstValue> {
        let constant = self.evaluate_constant(program, instance, diagnostics)?;
        let is_scalar = program.instances[instance].result.is_in(reknit_ir::Class::ANY);
        Some(match self.module.consts.component(constant, 0) {
            Some(bits) if is_scalar => ConstValue::Scalar(bits),
            _ => ConstValue::Interned(constant),
        })
    }

    fn formula(
        &mut self,
        program: &Program,
        instance: Instance,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<ConstValue> {
        self.evaluate_formula(program, instance, diagnostics)
    }
}
