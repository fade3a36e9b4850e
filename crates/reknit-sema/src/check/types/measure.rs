//! Looks inside the structs and enums of a type: how many numbers it holds, and whether it is one that
//! values can have at all.
//!
//! `struct Node { next: Option<Node> }` has no size, and `Pair<&u32>` would store a reference. Neither
//! shows in a type's name, so they are found here, when the fields get their arguments. The fields'
//! types are kept for lowering.

use reknit_ir::{Scalar, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{ItemId, ItemKind};

use crate::check::Checker;
use crate::types::{ConstValue, Parts, Ty, TyKind, TyList};

/// How many numbers a type may hold. It keeps every byte offset within 32 bits.
pub const MOST_IN_TYPE: u32 = 1 << 26;

/// How many numbers a variable or a value may hold.
pub const MOST_IN_VALUE: u64 = 1 << 20;

/// How deep arrays, tuples, structs and enums may nest.
const DEEPEST: usize = 64;

/// How many types may be measured. Generic structs that each hold two others make exponentially many.
const MOST_TYPES: usize = 200_000;

#[derive(Clone, Copy, Default)]
pub struct Measure {
    /// How many scalars a value holds; for a slice, how many an element holds. What is not known so
    /// far counts as one.
    pub scalar_count: u64,
    depth: usize,
    /// A part of it that cannot cross to the host, if there is one.
    pub not_for_host: Option<Ty>,
}

impl Measure {
    fn add(&mut self, part: Self, count: u64) {
        self.scalar_count =
            self.scalar_count.saturating_add(part.scalar_count.saturating_mul(count));
        self.depth = self.depth.max(part.depth + 1);
        self.not_for_host = self.not_for_host.or(part.not_for_host);
    }
}

impl Checker<'_, '_> {
    /// Measures a type that stands at `span`. It gives `None` if the type has been refused.
    pub(crate) fn measure(&mut self, ty: Ty, span: Span) -> Option<Measure> {
        self.body.span = span;
        let ty = self.substitute(ty);
        let measure = self.measure_inside(ty, span, &mut Vec::new());
        self.body.has_errors |= measure.is_none();
        measure
    }

    /// `around` has the types that wait for this one's measure, outermost first.
    fn measure_inside(&mut self, ty: Ty, span: Span, around: &mut Vec<Ty>) -> Option<Measure> {
        if let Some(scalar) = ty.scalar() {
            let not_for_host = (scalar == Scalar::Bool).then_some(Ty::BOOL);
            return Some(Measure { scalar_count: ty.components().into(), depth: 0, not_for_host });
        }
        if let Some(&known) = self.measures.get(&ty) {
            return known;
        }
        if let Some(start) = around.iter().position(|&outer| outer == ty) {
            // Of `Option<Node>` and `Node`, the second is the one to name.
            let cycle = around[start..].iter().map(|&each| self.show(each));
            let name = cycle.min_by_key(String::len).unwrap_or_default();
            let error = Diagnostic::error(span, format!("{name} holds itself"))
                .note("there is no heap, so such a type would have no size")
                .help("keep the nodes in a buffer, and hold an index into that");
            self.fail(error);
            return None;
        }
        around.push(ty);
        let is_too_deep = around.len() > DEEPEST + 2;
        let mut measure = if is_too_deep { None } else { self.measure_parts(ty, span, around) };
        around.pop();
        if is_too_deep || measure.is_some_and(|measure| measure.depth > DEEPEST) {
            self.refuse(span, format!("arrays, tuples, structs and enums nest at most {DEEPEST} deep, which is the limit"));
            measure = None;
        } else if let Some(Measure { scalar_count, .. }) = measure
            && !self.fits(scalar_count, MOST_IN_TYPE.into(), span)
        {
            measure = None;
        } else if measure.is_some() && self.measures.len() > MOST_TYPES {
            let note = format!("the limit is {MOST_TYPES} arrays, tuples, structs and enums");
            self.fail(Diagnostic::error(span, "the program has too many types").note(note));
            measure = None;
        }
        self.measures.insert(ty, measure);
        measure
    }

    /// Tells whether so many numbers are within a limit, and reports it if not.
    pub(crate) fn fits(&mut self, count: u64, most: u64, span: Span) -> bool {
        if count > most {
            let note = format!("it holds {count} numbers; the limit is {most}");
            self.fail(Diagnostic::error(span, "this is too large").note(note));
        }
        count <= most
    }

    fn measure_parts(&mut self, ty: Ty, span: Span, around: &mut Vec<Ty>) -> Option<Measure> {
        let mut whole = Measure::default();
        match self.program.types[ty] {
            TyKind::Error => return None,
            TyKind::Reference { referent, .. } => {
                self.measure_inside(referent, span, around)?;
                whole.not_for_host = Some(ty);
            }
            TyKind::Array { element, len } => {
                let count = self.length_in_range(len, span)?;
                whole.add(self.measure_stored(element, "an array", span, around)?, count);
            }
            // Only a shared array that overrides size is a slice of slices.
            TyKind::Slice(element) if matches!(self.program.types[element], TyKind::Slice(_)) => {
                whole.add(self.measure_inside(element, span, around)?, 1);
            }
            TyKind::Slice(element) => {
                whole.add(self.measure_stored(element, "a slice", span, around)?, 1)
            }
            TyKind::Tuple(members) => {
                whole.not_for_host = Some(ty);
                for member in self.listed(members) {
                    self.require_sized(member, span)?;
                    whole.add(self.measure_inside(member, span, around)?, 1);
                }
            }
            TyKind::Named { item, args } => {
                let is_enum = matches!(self.ast.items[item].kind, ItemKind::Enum(_));
                let holder = if is_enum { "an enum" } else { "a struct" };
                let variants = self.variants_of(item, args)?;
                for &fields in &variants {
                    let mut fields = self.listed(fields);
                    if self.program.is_unsized(ty)
                        && let Some(items) = fields.pop()
                    {
                        whole.add(self.measure_inside(items, span, around)?, 1);
                    }
                    for field in fields {
                        whole.add(self.measure_stored(field, holder, span, around)?, 1);
                    }
                }
                if is_enum || whole.scalar_count == 0 || self.program.tile(ty).is_some() {
                    whole.not_for_host = Some(ty);
                }
                // An enum also has its tag.
                whole.scalar_count += u64::from(is_enum);
                self.program.variants.insert(ty, variants);
            }
            TyKind::Unit
            | TyKind::Closure { .. }
            | TyKind::Function { .. }
            | TyKind::Prim { .. } => {
                whole.not_for_host = Some(ty);
            }
            TyKind::Vector { size, .. } => whole.scalar_count = size.into(),
            TyKind::Scalar(_)
            | TyKind::Param(_)
            | TyKind::Associated { .. }
            | TyKind::Unevaluated { .. }
            | TyKind::Const(_)
            | TyKind::Unknown(_) => whole.scalar_count = 1,
        }
        Some(whole)
    }

    /// The number that an array's length is, or 1 if it is not known.
    fn length_in_range(&mut self, len: Ty, span: Span) -> Option<u64> {
        let TyKind::Const(ConstValue::Scalar(count)) = self.program.types[len] else {
            return Some(1);
        };
        self.in_range(span, count.into(), 1..=MOST_IN_TYPE, "an array's length").then_some(count)
    }

    /// Measures a part of an array, a struct or an enum, as `holder` says.
    fn measure_stored(
        &mut self,
        part: Ty,
        holder: &str,
        span: Span,
        around: &mut Vec<Ty>,
    ) -> Option<Measure> {
        if self.program.types.is_indirect(part) {
            let (what, help) = self.describe_indirect(part);
            let error = Diagnostic::error(span, format!("{what} cannot be stored in {holder}"))
                .label(format!("this would hold {}", self.show(part)))
                .note("the variable that a reference leads into must be known at compile time")
                .help(help);
            self.fail(error);
            return None;
        }
        self.require_sized(part, span)?;
        self.measure_inside(part, span, around)
    }

    pub(crate) fn require_sized(&mut self, ty: Ty, span: Span) -> Option<()> {
        if self.program.is_unsized(ty) {
            self.has_no_size(ty, span);
            return None;
        }
        Some(())
    }

    /// Reports a type that is [unsized](crate::Program::is_unsized), where one with a size is needed.
    pub(crate) fn has_no_size(&mut self, ty: Ty, span: Span) -> Ty {
        let name = self.show(ty);
        let error = match self.program.types[ty] {
            TyKind::Slice(_) => Diagnostic::error(span, "a slice has no fixed size")
                .help("take it by reference, as `&[T]` or `&mut [T]`; an array is `[T; N]`"),
            _ if self.program.library_struct(ty).is_some() => {
                Diagnostic::error(span, format!("{name} is not a value"))
                    .help("take it by reference, with `&`")
            }
            _ => Diagnostic::error(span, format!("{name} has no fixed size"))
                .note("its last field is a slice, which has the rest of a buffer")
                .help("take it by reference, with `&` or `&mut`"),
        };
        self.fail(error)
    }

    /// Reports a type that has no layout which the host could rely on.
    pub(crate) fn require_layout(&mut self, ty: Ty, span: Span) {
        let Some(part) = self.measure(ty, span).and_then(|measure| measure.not_for_host) else {
            return;
        };
        let help = match self.kind(part) {
            TyKind::Scalar(_) => "use `u32`, and compare it with 0",
            TyKind::Tuple(_) => "use a struct",
            _ if self.program.tile(part).is_some() => {
                "use a slice of its numbers, and `load` and `store`"
            }
            TyKind::Named { item, .. }
                if matches!(self.ast.items[item].kind, ItemKind::Enum(_)) =>
            {
                "use a `u32` for the variant, and `match` on that"
            }
            _ => "use numbers, and arrays and structs of those",
        };
        let error =
            Diagnostic::error(span, format!("{} cannot cross to the host", self.show(part)));
        self.fail(error.note("it has no fixed size in memory").help(help));
    }

    /// What makes a type [indirect](crate::Types::is_indirect), and what to use in its place.
    pub(crate) fn describe_indirect(&self, mut ty: Ty) -> (&'static str, &'static str) {
        let types = &self.program.types;
        while let TyKind::Tuple(members) = types[ty]
            && let Some(&member) = types[members].iter().find(|&&member| types.is_indirect(member))
        {
            ty = member;
        }
        match types[ty] {
            TyKind::Closure { .. } => ("a closure", "use a struct with a method"),
            _ => ("a reference", "use a copy of the value, or its index"),
        }
    }

    /// The types of the fields of each variant of an enum, or of the one variant of a struct.
    pub(crate) fn variants_of(&mut self, item: ItemId, args: TyList) -> Option<Vec<TyList>> {
        let args = self.listed(args);
        let own = self.ast.items[item];
        let holders = if let ItemKind::Enum(variants) = own.kind { variants } else { &[own] };
        let mut variants = Vec::new();
        for holder in holders {
            let fields: Parts = self.field_types(holder.id, &args)?;
            variants.push(self.list(&fields));
        }
        Some(variants)
    }
}
