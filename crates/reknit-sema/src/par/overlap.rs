//! Whether two places in the source are the same, or may overlap, as far as their spelling tells.
//!
//! The rules for reductions need both. `a[i] += x` updates `reduce(+: a[i])` because the two are
//! spelt alike. `a[i + 1]` may be read in that loop because it plainly is another element, and
//! `a[j]` of a local may not, because it might be the same one.

use std::mem::discriminant;

use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{BinaryOp, Expr, ExprKind};

use crate::program::{LocalKind, Meaning, Program};
use crate::resolve::Local;
use crate::types::{ConstValue, TyKind};

/// A reference parameter that, in some instance of its helper, leads into a local of a caller.
#[derive(Clone, Debug)]
pub struct LocalReferent {
    /// The parameter.
    pub param: Local,
    /// A number that is the same for all references into one variable.
    pub variable: u32,
    /// The way from that variable to the referent: the index of each field, and `None` for each
    /// element, whose index is not known.
    pub steps: Vec<Option<u32>>,
    /// Whether it is a sub-slice.
    pub is_sub_slice: bool,
}

/// A part of a variable.
pub(super) struct Place<'a> {
    /// The variable or the reference that the source names.
    pub local: Local,
    /// The way from the whole variable, which for a reference is the one that it leads into.
    steps: Vec<Selector<'a>>,
}

/// Picks a member of a struct, an array or a vector.
#[derive(Clone, Copy)]
enum Selector<'a> {
    /// A field, or an index that is a literal or a constant.
    Known(i128),
    /// Any other index in the place itself.
    Written(&'a Expr<'a>),
    /// An index that a caller chose, on the way to what a reference refers to.
    Passed,
}

/// Compares the places of one function.
pub(super) struct Places<'a, 'p> {
    pub program: &'p Program<'a>,
    /// The references that lead into locals. The others lead into buffers.
    pub referents: &'p [LocalReferent],
}

impl<'a> Places<'a, '_> {
    fn referent(&self, local: Local) -> Option<&LocalReferent> {
        self.referents.iter().find(|referent| referent.param == local)
    }

    /// The place that an expression names, if it is in a variable that is declared before `par_loop`.
    /// A swizzle stands for its whole vector, and a sub-slice for its whole array.
    pub fn named_by(&self, mut expr: &'a Expr<'a>, par_loop: &Expr) -> Option<Place<'a>> {
        // These are found from the last to the first.
        let mut steps = Vec::new();
        let local = loop {
            // Where a reference in a tuple leads is known only to lowering.
            if matches!(expr.kind, ExprKind::Field { .. })
                && self.program.types.is_indirect(self.program.ty(expr))
            {
                return None;
            }
            expr = match (expr.kind, self.program.meaning(expr)) {
                (_, Meaning::Local(local)) => break local,
                (ExprKind::Field { base, .. }, Meaning::Member(member)) => {
                    steps.push(Selector::Known(member.into()));
                    base
                }
                (ExprKind::Field { base, .. }, _) => {
                    steps.clear();
                    base
                }
                (ExprKind::Index { base, index }, _) => {
                    if matches!(index.kind, ExprKind::Range(_)) {
                        // It picks no member.
                    } else if self.is_sub_slice(base) {
                        // Two numbers may be one element in two sub-slices, so all the spelling counts.
                        steps.push(Selector::Written(expr));
                    } else {
                        steps.push(
                            self.number(index).map_or(Selector::Written(index), Selector::Known),
                        );
                    }
                    base
                }
                (ExprKind::Deref(inner) | ExprKind::Borrow { place: inner, .. }, _) => inner,
                _ => return None,
            };
        };
        if par_loop.span.contains(self.program.locals[local].name.span) {
            return None;
        }
        for step in self.referent(local).iter().flat_map(|referent| referent.steps.iter().rev()) {
            steps.push(step.map_or(Selector::Passed, |field| Selector::Known(field.into())));
        }
        steps.reverse();
        Some(Place { local, steps })
    }

    fn is_sub_slice(&self, expr: &Expr) -> bool {
        match (expr.kind, self.program.meaning(expr)) {
            (ExprKind::Index { index, .. }, _) => matches!(index.kind, ExprKind::Range(_)),
            (ExprKind::Deref(reference), _) => self.is_sub_slice(reference),
            (_, Meaning::Local(local)) => {
                self.referent(local).is_some_and(|referent| referent.is_sub_slice)
            }
            _ => false,
        }
    }

    /// The value of a literal, or the bits of a named constant.
    fn number(&self, expr: &Expr) -> Option<i128> {
        match (expr.kind, self.program.meaning(expr)) {
            (ExprKind::Int { value, .. }, _) => Some(value.into()),
            (_, Meaning::Constant(value))
                if let TyKind::Const(ConstValue::Scalar(bits)) = self.program.types[value] =>
            {
                Some(bits.into())
            }
            _ => None,
        }
    }

    /// Whether a place is in memory that all lanes see, and not in a local.
    pub fn is_in_buffer(&self, place: &Place) -> bool {
        let local = &self.program.locals[place.local];
        match self.program.types[local.ty] {
            TyKind::Reference { .. } => self.referent(place.local).is_none(),
            _ => local.kind == LocalKind::Shared,
        }
    }

    /// Whether two places are certainly one.
    pub fn are_same(&self, a: &Place, b: &Place) -> bool {
        a.steps.len() == b.steps.len() && self.holds(a, b)
    }

    /// Whether `part` is certainly `whole` or a part of it.
    fn holds(&self, whole: &Place, part: &Place) -> bool {
        let pick_the_same = |(&a, &b): (&Selector, &Selector)| match (a, b) {
            (Selector::Known(a), Selector::Known(b)) => a == b,
            (Selector::Written(a), Selector::Written(b)) => self.are_spelt_alike(a, b),
            // Both start from the same reference.
            (Selector::Passed, Selector::Passed) => true,
            _ => false,
        };
        whole.local == part.local
            && whole.steps.len() <= part.steps.len()
            && whole.steps.iter().zip(&part.steps).all(pick_the_same)
    }

    /// Whether `other` may appear only in updates, in a loop that reduces into `reduced`.
    ///
    /// Two parts of a local must be provably apart. For a buffer, the author's word that the
    /// iterations are independent is taken, and the interpreter checks it.
    pub fn clashes(&self, reduced: &Place, other: &Place) -> bool {
        if self.is_in_buffer(reduced) {
            return self.holds(reduced, other);
        }
        let are_aliases = match (self.referent(reduced.local), self.referent(other.local)) {
            (Some(a), Some(b)) => a.variable == b.variable,
            _ => false,
        };
        let pick_different = |(&a, &b): (&Selector, &Selector)| match (a, b) {
            (Selector::Known(a), Selector::Known(b)) => a != b,
            (Selector::Written(a), Selector::Written(b)) => {
                match (self.name_plus_offset(a), self.name_plus_offset(b)) {
                    (Some((a_name, a_offset)), Some((b_name, b_offset))) => {
                        a_name == b_name && a_offset != b_offset
                    }
                    _ => false,
                }
            }
            _ => false,
        };
        (reduced.local == other.local || are_aliases)
            && !reduced.steps.iter().zip(&other.steps).any(pick_different)
    }

    /// Adds to an error about two places that clash the reason, if they need not overlap.
    pub fn note_doubt(&self, error: Diagnostic, a: &Place, b: &Place) -> Diagnostic {
        if self.holds(a, b) || self.holds(b, a) {
            return error;
        }
        error.note(
            "parts of a local count as one unless their indices plainly differ, as in `a[i]` and \
             `a[i + 1]`",
        )
    }

    /// Reads an index such as `i`, `i - 1` or `2 + i` as a name and what is added to it, wrapping.
    fn name_plus_offset(&self, index: &Expr) -> Option<(Meaning, u32)> {
        let (name, offset) = match index.kind {
            ExprKind::Binary { op: BinaryOp::Sub, left, right } => (left, -self.number(right)?),
            ExprKind::Binary { op: BinaryOp::Add, left, right } => match self.number(right) {
                Some(offset) => (left, offset),
                None => (right, self.number(left)?),
            },
            _ => (index, 0),
        };
        name.as_name().map(|_| (self.program.meaning(name), offset as u32))
    }

    /// Whether two expressions have the same form, and name the same things.
    fn are_spelt_alike(&self, a: &Expr, b: &Expr) -> bool {
        let mut pairs = vec![(a, b)];
        while let Some((a, b)) = pairs.pop() {
            let mut a_children = Vec::new();
            let mut b_children = Vec::new();
            a.kind.for_each_child(|child| a_children.push(child));
            b.kind.for_each_child(|child| b_children.push(child));
            let are_alike = have_one_form(a, b)
                && self.program.meaning(a) == self.program.meaning(b)
                && self.program.ty(a) == self.program.ty(b)
                && a_children.len() == b_children.len();
            if !are_alike {
                return false;
            }
            pairs.extend(a_children.into_iter().zip(b_children));
        }
        true
    }
}

/// Whether two expressions are alike but for their children. Blocks never count as alike.
fn have_one_form(a: &Expr, b: &Expr) -> bool {
    match (a.kind, b.kind) {
        (ExprKind::Bool(a), ExprKind::Bool(b)) => a == b,
        (ExprKind::Int { value: a, .. }, ExprKind::Int { value: b, .. }) => a == b,
        (ExprKind::Float { wide: a, .. }, ExprKind::Float { wide: b, .. }) => a == b,
        (ExprKind::Unary { op: a, .. }, ExprKind::Unary { op: b, .. }) => a == b,
        (ExprKind::Binary { op: a, .. }, ExprKind::Binary { op: b, .. }) => a == b,
        (ExprKind::Range(a), ExprKind::Range(b)) => {
            a.start.is_some() == b.start.is_some() && a.inclusive == b.inclusive
        }
        (ExprKind::Struct(a), ExprKind::Struct(b)) => {
            let a_names = a.fields.iter().map(|field| field.name.symbol);
            a_names.eq(b.fields.iter().map(|field| field.name.symbol))
        }
        _ => discriminant(&a.kind) == discriminant(&b.kind) && !a.is_block_like(),
    }
}
