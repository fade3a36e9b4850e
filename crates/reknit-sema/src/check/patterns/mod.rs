//! Checks patterns against the type of the value that they are given.
//!
//! As in Rust, a pattern that tests something looks through references, and the variables inside it then
//! become references: `(a, b)` against a `&(u32, f32)` gives `a: &u32`.
//!
//! Whether the patterns take every value is checked at the end of the body, by [`intervals`] where one
//! number decides, and otherwise by [`usefulness`].

pub mod intervals;
mod usefulness;

use reknit_ir::{Class, Span};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{
    BindingMode, Expr, ExprKind, FieldStyle, ItemId, Path, Pattern, PatternKind,
};

use super::Checker;
use crate::program::{LocalKind, Meaning, PatternInfo, positions};
use crate::resolve::Local;
use crate::types::{Parts, Ty, TyKind, Unknown};

/// How the variables in a part of a pattern are bound.
#[derive(Clone, Copy)]
struct Binding {
    /// If references have been looked through, whether all were `&mut`.
    through: Option<bool>,
    /// The kind of a variable with no `mut`.
    kind: LocalKind,
    /// Whether this is in an alternative after the first, whose variables have their types already.
    is_repeated: bool,
}

impl<'a> Checker<'a, '_> {
    /// Checks the pattern of a `let`, a `for` or a parameter, which must take every value.
    #[inline]
    pub(crate) fn declaration(&mut self, pattern: &'a Pattern<'a>, ty: Ty, kind: LocalKind) {
        self.pattern_in(pattern, ty, Binding { through: None, kind, is_repeated: false });
        if self.program.lone_variable(pattern).is_none() {
            self.body.irrefutable.push((pattern, ty));
        }
    }

    /// Checks a pattern that may fail.
    pub(crate) fn pattern(&mut self, pattern: &'a Pattern<'a>, ty: Ty) {
        self.pattern_in(
            pattern,
            ty,
            Binding { through: None, kind: LocalKind::Immutable, is_repeated: false },
        );
    }

    /// `let pattern = value` as a condition, or `matches!(value, pattern)`.
    pub(crate) fn test(
        &mut self,
        expr: &'a Expr<'a>,
        pattern: &'a Pattern<'a>,
        value: &'a Expr<'a>,
    ) {
        let ty = self.operand(value);
        self.pattern(pattern, ty);
        self.borrow_for(pattern, value);
        self.body.matches.push(expr);
    }

    /// Borrows the checked expression that a pattern is matched against, if the pattern has a `ref`.
    pub(crate) fn borrow_for(&mut self, pattern: &Pattern<'a>, value: &'a Expr<'a>) {
        match pattern.kind {
            PatternKind::Name { mode: BindingMode::Reference { mutable: true }, .. } => {
                self.borrow_receiver(value, self.program.ty(value))
            }
            PatternKind::Name { mode: BindingMode::Reference { mutable: false }, .. } => {
                self.borrow(value)
            }
            _ => pattern.kind.for_each_child(|child| self.borrow_for(child, value)),
        }
    }

    fn pattern_in(&mut self, pattern: &'a Pattern<'a>, ty: Ty, binding: Binding) {
        match pattern.kind {
            PatternKind::Wildcard => {}
            PatternKind::Name { mode, inner, .. }
                if let Some(local) = self.names.bindings[pattern.id] =>
            {
                self.bind(pattern.span, local, mode, ty, binding);
                if let Some(inner) = inner {
                    self.pattern_in(inner, ty, binding);
                }
            }
            PatternKind::Or(alternatives) => {
                for (position, alternative) in alternatives.iter().enumerate() {
                    self.pattern_in(
                        alternative,
                        ty,
                        Binding { is_repeated: binding.is_repeated || position > 0, ..binding },
                    );
                }
            }
            PatternKind::Reference { mutable, inner } => {
                let referent = self.fresh(Unknown::Any);
                let reference = self.reference(mutable, referent);
                self.reveal(ty);
                if !self.coerce(ty, reference) {
                    let error = Diagnostic::error(pattern.span, "mismatched types").label(format!(
                        "this takes a reference, and the value is {}",
                        self.show(ty)
                    ));
                    self.fail(error.help("remove the `&`"));
                    self.unify(referent, Ty::ERROR);
                }
                self.pattern_in(inner, referent, Binding { through: None, ..binding });
            }
            _ => self.testing_pattern(pattern, ty, binding),
        }
    }

    /// Gives a variable the type of a value, or of a reference to it.
    #[inline]
    fn bind(&mut self, span: Span, local: Local, mode: BindingMode, mut ty: Ty, binding: Binding) {
        match (mode, binding.through) {
            (BindingMode::Reference { mutable }, _) | (BindingMode::Plain, Some(mutable)) => {
                ty = self.reference(mutable, ty)
            }
            _ if !self.program.lengths.contains_key(&local)
                && matches!(self.kind(ty), TyKind::Slice(_)) =>
            {
                ty = self.has_no_size(ty, span)
            }
            _ => {}
        }
        let data = &mut self.program.locals[local];
        if binding.is_repeated && data.name.span != span {
            let first = data.ty;
            if !self.unify(first, ty) {
                self.mismatch(span, None, ty, first);
            }
            return;
        }
        data.kind = if mode == BindingMode::Mutable { LocalKind::Mutable } else { binding.kind };
        data.ty = ty;
        self.body.locals.push(local);
    }

    /// Checks a pattern that tests the value or takes it apart.
    fn testing_pattern(&mut self, pattern: &'a Pattern<'a>, mut ty: Ty, mut binding: Binding) {
        self.reveal(ty);
        while let TyKind::Reference { mutable, referent } = self.kind(ty) {
            binding.through = Some(mutable && binding.through.unwrap_or(true));
            ty = referent;
        }
        self.body.span = pattern.span;
        let mut meaning = Meaning::Nothing;
        let members = match pattern.kind {
            PatternKind::Name { segment, .. } => {
                let named = self.named(Path { root: None, segments: self.segment_of(pattern) });
                let (found_meaning, found) = self.named_value(named, segment.name);
                meaning = self.constant_pattern(pattern.span, found_meaning, found, ty);
                Some(Vec::new())
            }
            PatternKind::Value(value) => {
                meaning = self.pattern_value(value, ty);
                Some(Vec::new())
            }
            PatternKind::Range(range) => {
                for bound in range.bounds() {
                    self.pattern_value(bound, ty);
                }
                self.require(pattern.span, ty, Class::ANY, "a range");
                Some(Vec::new())
            }
            PatternKind::Tuple(members) => self.tuple_pattern(pattern, members, ty),
            PatternKind::Array(elements) => self.array_pattern(pattern, elements, ty, binding),
            PatternKind::TupleStruct { path, .. } | PatternKind::Struct { path, .. } => {
                self.constructor(*path).and_then(|(item, args)| {
                    meaning = Meaning::Construct(item);
                    self.struct_pattern(pattern, item, &args, ty)
                })
            }
            PatternKind::Wildcard | PatternKind::Or(_) | PatternKind::Reference { .. } => {
                unreachable!("these test nothing themselves")
            }
        };
        self.program.patterns.insert(pattern.id, PatternInfo { ty, meaning });
        self.body.unsettled_patterns.push((pattern.id, pattern.span));
        match members {
            Some(members) => {
                for (member, ty) in members {
                    self.pattern_in(member, ty, binding);
                }
            }
            // The variables are still declared, so that their uses are no further errors.
            None => pattern.kind.for_each_child(|child| self.pattern_in(child, Ty::ERROR, binding)),
        }
    }

    /// The name of a pattern that is one, as a path's segments.
    fn segment_of(&self, pattern: &'a Pattern<'a>) -> &'a [reknit_syntax::ast::Segment<'a>] {
        match &pattern.kind {
            PatternKind::Name { segment, .. } => std::slice::from_ref(segment),
            _ => &[],
        }
    }

    /// Checks a literal or a path in a pattern, perhaps after a minus sign.
    fn pattern_value(&mut self, value: &'a Expr<'a>, ty: Ty) -> Meaning {
        let found = self.value_like(value, ty);
        let unsigned =
            if let ExprKind::Unary { operand, .. } = value.kind { operand } else { value };
        self.constant_pattern(value.span, self.program.meaning(unsigned), found, ty)
    }

    /// Requires that something of type `found` is a constant that a value of type `ty` can be compared with.
    fn constant_pattern(&mut self, span: Span, meaning: Meaning, found: Ty, ty: Ty) -> Meaning {
        if let TyKind::Function { item, .. } = self.kind(found) {
            self.refuse(
                span,
                format!("`{0}` has fields; write `{0}(..)`", self.program.constructor_name(item)),
            );
        } else if !self.unify(ty, found) {
            self.mismatch(span, None, found, ty);
        } else if let Meaning::Local(_) | Meaning::Override(_) | Meaning::Call(_) = meaning {
            self.refuse(span, "a pattern must be a constant");
        }
        meaning
    }

    /// Requires that a value has the type which a pattern takes apart.
    fn pattern_type(&mut self, pattern: &Pattern, own: Ty, ty: Ty) -> Option<()> {
        if !self.unify(ty, own) {
            self.mismatch(pattern.span, None, own, ty);
            return None;
        }
        (self.root(ty) != Ty::ERROR).then_some(())
    }

    /// Pairs the patterns of a list with the types of the members that they stand for.
    fn pair(
        &mut self,
        whole: &Pattern,
        members: &'a [&'a Pattern<'a>],
        types: &[Ty],
    ) -> Option<Vec<(&'a Pattern<'a>, Ty)>> {
        if let Some(named) = members
            .iter()
            .find(|member| member.is_rest() && self.names.bindings[member.id].is_some())
        {
            self.refuse(named.span, "only the rest of an array can have a name");
            return None;
        }
        let paired = self.positions_in(whole, members, types.len())?;
        Some(
            paired
                .into_iter()
                .map(|(position, member)| (member, types[position as usize]))
                .collect(),
        )
    }

    fn positions_in(
        &mut self,
        whole: &Pattern,
        members: &'a [&'a Pattern<'a>],
        count: usize,
    ) -> Option<Vec<(u32, &'a Pattern<'a>)>> {
        let paired = positions(members, |member| member.is_rest(), count);
        if paired.is_none() {
            let noun = if count == 1 { "member" } else { "members" };
            let message = format!("this pattern does not fit a value with {count} {noun}");
            let error = Diagnostic::error(whole.span, message);
            self.fail(
                error.help("write `_` for one that is not needed, and `..` once for all the rest"),
            );
        }
        paired
    }

    fn tuple_pattern(
        &mut self,
        pattern: &Pattern,
        members: &'a [&'a Pattern<'a>],
        ty: Ty,
    ) -> Option<Vec<(&'a Pattern<'a>, Ty)>> {
        if !matches!(self.kind(ty), TyKind::Tuple(_)) {
            let types: Parts = members.iter().map(|_| self.fresh(Unknown::Any)).collect();
            let own = self.tuple(&types);
            self.pattern_type(pattern, own, ty)?;
        }
        let types = self.tuple_members(ty);
        self.pair(pattern, members, &types)
    }

    fn array_pattern(
        &mut self,
        pattern: &Pattern,
        elements: &'a [&'a Pattern<'a>],
        ty: Ty,
        binding: Binding,
    ) -> Option<Vec<(&'a Pattern<'a>, Ty)>> {
        if let TyKind::Slice(_) = self.kind(ty) {
            let error =
                Diagnostic::error(pattern.span, "a pattern takes an array apart, but not a slice");
            self.fail(error.help("test its `.len()`, and index it"));
            return None;
        }
        let rest = elements.iter().find(|element| element.is_rest());
        let element = self.fresh(Unknown::Any);
        let len = if rest.is_some() {
            self.fresh(Unknown::Any)
        } else {
            self.number(elements.len() as u64)
        };
        let own = self.make(TyKind::Array { element, len });
        self.pattern_type(pattern, own, ty)?;
        let len = self.root(len);
        let Some(count) = self.program.types.length(len) else {
            self.refuse(pattern.span, "`..` needs an array whose length is known");
            return None;
        };
        let paired = self.positions_in(pattern, elements, count as usize)?;
        if let Some(rest) = rest
            && let (PatternKind::Name { mode, .. }, Some(local)) =
                (rest.kind, self.names.bindings[rest.id])
        {
            // By reference it is a sub-slice, which stands for an array almost everywhere.
            let by_reference =
                binding.through.is_some() || matches!(mode, BindingMode::Reference { .. });
            let len = self.number((count as usize - paired.len()) as u64);
            let rest_ty = self.make(if by_reference {
                TyKind::Slice(element)
            } else {
                TyKind::Array { element, len }
            });
            self.bind(rest.span, local, mode, rest_ty, binding);
        }
        Some(paired.into_iter().map(|(_, member)| (member, element)).collect())
    }

    fn struct_pattern(
        &mut self,
        pattern: &Pattern<'a>,
        item: ItemId,
        args: &[Ty],
        ty: Ty,
    ) -> Option<Vec<(&'a Pattern<'a>, Ty)>> {
        let own = self.constructed_type(item, args);
        self.pattern_type(pattern, own, ty)?;
        match pattern.kind {
            PatternKind::TupleStruct { path, members } => {
                if self.ast.items[item].fields()?.style == FieldStyle::Named {
                    self.needs_braces(item, path.last().name);
                    return None;
                }
                self.require_fields_visible(item, path.last().name);
                let types = self.field_types(item, args)?;
                self.pair(pattern, members, &types)
            }
            PatternKind::Struct { path, fields, has_rest } => {
                let names = fields.iter().map(|field| field.name);
                self.distinct(names.clone(), "given");
                if !has_rest {
                    self.require_all_fields(
                        item,
                        names,
                        path.last().name,
                        Some("add `..` for those that are not needed"),
                    );
                }
                let typed = fields.iter().map(|field| {
                    (
                        field.pattern,
                        self.find_field(item, args, field.name).map_or(Ty::ERROR, |(_, ty)| ty),
                    )
                });
                Some(typed.collect())
            }
            _ => None,
        }
    }

    /// Checks that the patterns of a body take every value that they must. Its types are settled, and
    /// have no errors.
    pub(crate) fn check_patterns(&mut self) {
        for expr in std::mem::take(&mut self.body.matches) {
            match expr.kind {
                ExprKind::Match { selector, arms } => match self.divide_values(selector, arms) {
                    Some(cases) => _ = self.program.cases.insert(expr.id, cases),
                    None => self.check_arms(selector, arms),
                },
                ExprKind::Let { pattern, .. } | ExprKind::Matches { pattern, .. } => {
                    self.check_literals(pattern)
                }
                _ => {}
            }
        }
        for (pattern, ty) in std::mem::take(&mut self.body.irrefutable) {
            let ty = self.substitute(ty);
            self.check_irrefutable(pattern, ty);
        }
    }
}
