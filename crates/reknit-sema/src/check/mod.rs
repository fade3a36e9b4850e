//! The type checker. It takes a syntax tree whose names are resolved, and fills a [`Program`].
//!
//! | folder | does |
//! |---|---|
//! | [`items`] | works out each item when it is first needed: a signature, a struct's fields, a constant's value |
//! | [`types`] | turns written types into the checker's, infers those that are not written, and applies the limits |
//! | [`traits`] | finds the `impl` or the bound by which a type has a trait |
//! | [`exprs`], [`patterns`] | check a [`body`] in one walk. A generic one is checked once, against its bounds |
//! | [`instances`] | follows the calls from the kernels, and makes an instance for each list of generic arguments |
//!
//! After an error, an expression has the type [`Ty::ERROR`], which agrees with every type.

mod body;
mod exprs;
mod instances;
mod items;
mod offers;
mod patterns;
mod traits;
mod types;

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_ir::Span;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Ast, ExprId, Link, Name};
use rustc_hash::FxHashMap;

use self::body::{Body, Checked};
use self::instances::Instances;
pub use self::items::constants::Evaluate;
use self::items::{Definitions, lints::Allowances};
pub use self::patterns::intervals::literal_out_of_range;
use self::traits::Traits;
use self::types::measure::Measure;
use crate::program::Program;
use crate::resolve::{Names, duplicates};
use crate::types::Ty;

/// Checks a whole program, and adds its errors and warnings to `diagnostics`. That must already
/// hold the errors of parsing and of name resolution, since some warnings are left out after any error.
pub fn check<'a>(
    ast: &'a Ast<'a>,
    names: &'a Names<'a>,
    evaluator: &mut dyn Evaluate,
    diagnostics: &mut Vec<Diagnostic>,
) -> Program<'a> {
    let mut checker = Checker {
        ast,
        names,
        program: Program::new(ast, names),
        diagnostics,
        evaluator,
        definitions: Definitions::default(),
        traits: Traits::default(),
        instances: Instances::default(),
        allowances: Allowances::default(),
        measures: FxHashMap::default(),
        checked: FxHashMap::default(),
        convergent: EntitySet::new(),
        solutions: SecondaryMap::new(),
        body: Box::default(),
        links: Vec::new(),
    };
    checker.items();
    checker.finish_notes();
    checker.program
}

/// The state of the checker. Its methods are spread over this folder's files, by subject.
struct Checker<'a, 'c> {
    ast: &'a Ast<'a>,
    names: &'a Names<'a>,
    /// The result so far.
    program: Program<'a>,
    diagnostics: &'c mut Vec<Diagnostic>,
    evaluator: &'c mut dyn Evaluate,
    definitions: Definitions,
    traits: Traits,
    instances: Instances,
    allowances: Allowances,
    /// The measure of each type so far, or `None` for one that has been refused.
    measures: FxHashMap<Ty, Option<Measure>>,
    /// What the instances of each function's body and each constant expression need to know of it.
    checked: FxHashMap<ExprId, Checked>,
    /// The bodies of the functions and closures that have a convergent operation of their own.
    convergent: EntitySet<ExprId>,
    /// For each unknown type that has been decided, the type that it is.
    solutions: SecondaryMap<Ty, Option<Ty>>,
    /// What is being checked.
    body: Box<Body<'a>>,
    /// A stack of the operators that wait, in the chains of operators around this point.
    links: Vec<Link<'a>>,
}

impl Checker<'_, '_> {
    /// Reports an error in the present body, and gives the type for what was wrong.
    #[cold]
    fn fail(&mut self, error: Diagnostic) -> Ty {
        self.diagnostics.push(match self.body.instance {
            Some(instance) => self.program.blame(error, instance),
            None => error,
        });
        self.already_failed()
    }

    /// The same, for an error whose message says it all.
    #[cold]
    fn refuse(&mut self, span: Span, message: impl Into<String>) -> Ty {
        self.fail(Diagnostic::error(span, message))
    }

    /// The same, for an error that was reported elsewhere, as by the parser.
    #[cold]
    fn already_failed(&mut self) -> Ty {
        self.body.has_errors = true;
        Ty::ERROR
    }

    /// Reports each name that comes a second time, as being `how` twice.
    fn distinct(&mut self, names: impl Iterator<Item = Name>, how: &str) {
        for error in duplicates(self.ast, names, how) {
            self.fail(error);
        }
    }
}
