//! The type checker. It takes a syntax tree whose names are resolved, and fills a [`Program`].
//!
//! It checks the constants and structs first, then every signature, and then each body in one walk.
//! A literal or a `let x;` gets an unknown type, which its uses decide ([`infer`]). What must wait
//! for those is done at the end of the body ([`body`]).
//!
//! After an error, an expression has the type [`Ty::ERROR`], which agrees with every type.

mod attributes;
mod body;
mod built_ins;
mod calls;
mod constants;
mod control;
mod exhaustive;
mod expressions;
mod infer;
mod items;
mod jumps;
mod kernels;
mod messages;
mod mismatch;
mod operators;
mod overrides;
mod par_head;
mod paths;
mod places;
mod recursion;
mod statements;
mod written_types;

use cranelift_entity::SecondaryMap;
use reknit_ir::Span;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Ast, ItemId, Link, Name};

use self::body::Body;
pub use self::constants::Evaluate;
pub use self::exhaustive::literal_out_of_range;
use self::items::Defined;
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
        defined: SecondaryMap::new(),
        solutions: SecondaryMap::new(),
        body: Body::default(),
        links: Vec::new(),
    };
    checker.items();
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
    /// What each constant, override and struct has come to.
    defined: SecondaryMap<ItemId, Defined>,
    /// For each unknown type that has been decided, the type that it is.
    solutions: SecondaryMap<Ty, Option<Ty>>,
    /// The function or the constant expression that is being checked.
    body: Body<'a>,
    /// A stack of the operators that wait, in the chains of operators around this point.
    links: Vec<Link<'a>>,
}

impl Checker<'_, '_> {
    /// Reports an error in the present body, and gives the type for what was wrong.
    #[cold]
    fn fail(&mut self, error: Diagnostic) -> Ty {
        self.diagnostics.push(error);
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
