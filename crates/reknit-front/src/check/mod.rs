//! Resolves names and infers types. It takes a syntax tree, and fills [`Tables`].
//!
//! Constants are evaluated on the way, since types depend on them: see [`evaluate`].

mod body;
mod builtins;
mod calls;
mod control;
mod evaluate;
mod infer;
mod items;
mod kernels;
mod labels;
mod messages;
mod names;
mod operators;
mod overrides;
mod par;
mod places;
mod recursion;
mod statements;
mod tables;
mod types;
mod values;

use cranelift_entity::{EntitySet, SecondaryMap};
use reknit_ir::{Module, Span};

pub use self::evaluate::{Evaluate, SoFar};
use self::infer::{Inference, Shape, Ty};
pub use self::tables::{Local, LocalKind, Meaning, SideEntry, Tables};
use crate::Diagnostic;
use crate::syntax::ast::{Ast, Expr, Item, Kind, Link, Symbol};

pub fn check(
    ast: &Ast,
    module: &mut Module,
    evaluator: &mut dyn Evaluate,
    diagnostics: &mut Vec<Diagnostic>,
) -> Tables {
    let mut checker = Checker {
        ast,
        module,
        diagnostics,
        tables: Tables::new(ast.nodes.len()),
        items: SecondaryMap::new(),
        states: SecondaryMap::new(),
        used: EntitySet::new(),
        scope: names::Scope::default(),
        inference: Inference::default(),
        body: body::Body::default(),
        links: Vec::new(),
        evaluator,
    };
    checker.items();
    checker.tables
}

struct Checker<'a> {
    ast: &'a Ast<'a>,
    module: &'a mut Module,
    diagnostics: &'a mut Vec<Diagnostic>,
    tables: Tables,
    items: SecondaryMap<Symbol, Option<Item>>,
    states: SecondaryMap<Item, items::State>,
    used: EntitySet<Item>,
    scope: names::Scope,
    inference: Inference,
    body: body::Body,
    /// The operators that wait, of the chains around this point.
    links: Vec<Link>,
    evaluator: &'a mut dyn Evaluate,
}

impl Checker<'_> {
    #[cold]
    fn fail(&mut self, error: Diagnostic) -> Ty {
        self.diagnostics.push(error);
        self.body.has_errors = true;
        Ty::Error
    }

    /// Reports an error whose message says it all.
    #[cold]
    fn refuse(&mut self, span: Span, message: impl Into<String>) -> Ty {
        self.fail(Diagnostic::error(span, message))
    }

    fn shape(&mut self, ty: Ty) -> Shape {
        self.inference.shape(&self.module.types, ty)
    }

    #[inline]
    fn unify(&mut self, a: Ty, b: Ty) -> bool {
        a == b || self.inference.unify(&self.module.types, a, b)
    }

    /// The type's name, in backticks.
    #[cold]
    fn show(&mut self, ty: Ty) -> String {
        format!("`{}`", self.inference.name(&self.module.types, ty))
    }

    /// Checks a node that must give a value of this type.
    fn expect(&mut self, expr: Expr, wanted: Ty) {
        let found = self.value_like(expr, wanted);
        self.agree(expr, found, wanted);
    }

    /// Requires that a checked node has this type.
    #[inline]
    fn agree(&mut self, expr: Expr, found: Ty, wanted: Ty) -> bool {
        let agrees = self.unify(wanted, found);
        if !agrees {
            self.mismatch(expr, found, wanted);
        }
        agrees
    }

    #[cold]
    fn mismatch(&mut self, mut expr: Expr, found: Ty, wanted: Ty) {
        while let Kind::Block(_, Some(tail)) = self.ast[expr] {
            expr = tail;
        }
        let (wanted_name, found_name) = (self.show(wanted), self.show(found));
        let error = Diagnostic::error(self.ast.span(expr), "mismatched types")
            .label(format!("expected {wanted_name}, found {found_name}"));
        let error = match self.conversion(expr, found, wanted) {
            Some(help) => error.help(help),
            None => error,
        };
        self.fail(error);
    }

    /// How to give a node the type that it lacks.
    fn conversion(&mut self, expr: Expr, found: Ty, wanted: Ty) -> Option<String> {
        let name = self.inference.name(&self.module.types, wanted);
        let converts = match (self.shape(found), self.shape(wanted)) {
            (Shape::Vector(_, n), Shape::Vector(_, m)) => n == m,
            (found, wanted) => found == Shape::Scalar && wanted == Shape::Scalar,
        };
        Some(match self.ast[expr] {
            Kind::Block(..) => "a block gives a value only if it ends without `;`".into(),
            Kind::Int(value, None) if converts && name.contains('f') => {
                format!("write `{value}.0`")
            }
            _ if converts && name == "bool" => "compare it, as in `x != 0`".into(),
            _ if converts && !name.contains('{') => {
                format!("there are no implicit conversions; use `as {name}`")
            }
            _ => return None,
        })
    }
}
