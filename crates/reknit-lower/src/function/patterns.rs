//! Patterns: the test of whether a value fits one, and the variables that it declares.
//!
//! The test is one `bool`, computed with no branch. That is safe because every member of an enum can be
//! read, whatever its variant is. So the lanes part once for each pattern, and all that take it stay together.

use reknit_ir::{Args, Block, Op, Prim, Type, Value};
use reknit_sema::{Local, Meaning, PatternInfo, Ty, TyKind};
use reknit_syntax::ast::{Expr, ExprKind, ItemKind, Let, Pattern, PatternId, PatternKind};

use super::Lowerer;
use super::bundles::Bundle;
use super::slices::Window;

/// For some `|` patterns, the one alternative that is being tried.
pub(crate) type Picks<'a> = Vec<(PatternId, &'a Pattern<'a>)>;

/// Variables, each with the copy or the reference that it gets.
pub(crate) type Bindings = Vec<(Local, Bundle)>;

fn picked<'a>(picks: &Picks<'a>, pattern: &Pattern) -> Option<&'a Pattern<'a>> {
    picks.iter().find(|(id, _)| *id == pattern.id).map(|&(_, alternative)| alternative)
}

impl<'a> Lowerer<'a, '_> {
    /// Whether a value fits a pattern. `None` if every value does.
    pub(crate) fn test(
        &mut self,
        pattern: &'a Pattern<'a>,
        value: &Bundle,
        picks: &Picks<'a>,
    ) -> Option<Value> {
        match pattern.kind {
            _ if self.program.takes_all(pattern) => return None,
            PatternKind::Reference { inner, .. } | PatternKind::Name { inner: Some(inner), .. } => {
                return self.test(inner, value, picks);
            }
            PatternKind::Or(_) if let Some(alternative) = picked(picks, pattern) => {
                return self.test(alternative, value, picks);
            }
            PatternKind::Or(alternatives) => {
                let tests: Option<Vec<Value>> =
                    alternatives.iter().map(|each| self.test(each, value, picks)).collect();
                return tests?.into_iter().reduce(|a, b| self.ir.prim(Prim::Or, &[a, b]));
            }
            _ => {}
        }
        let PatternInfo { ty, meaning } = self.program.patterns[&pattern.id];
        let ty = self.concrete(ty);
        let mut tests: Args = self.own_tests(pattern, value, ty, meaning);
        for (member, part) in self.parts(pattern, value) {
            tests.extend(self.test(member, &part, picks));
        }
        tests.into_iter().reduce(|a, b| self.ir.prim(Prim::And, &[a, b]))
    }

    /// What a pattern tests apart from the patterns in it.
    fn own_tests(
        &mut self,
        pattern: &'a Pattern<'a>,
        value: &Bundle,
        ty: Ty,
        meaning: Meaning,
    ) -> Args {
        self.ir.span = pattern.span;
        let mut tests = Args::new();
        let constant = match (pattern.kind, meaning) {
            (_, Meaning::Construct(item)) => {
                if let ItemKind::Variant { .. } = self.program.ast.items[item].kind {
                    let place = self.place_of(value.clone(), ty);
                    tests.push(self.is_variant(&place, ty, item));
                }
                return tests;
            }
            (PatternKind::Range(range), _) => {
                let place = self.place_of(value.clone(), ty);
                let number = self.read(&place);
                let below = if range.inclusive { Prim::Le } else { Prim::Lt };
                for (bound, prim) in [(range.start, Prim::Ge), (range.end, below)] {
                    if let Some(bound) = bound.map(|bound| self.value(bound)) {
                        tests.push(self.binary(prim, number, bound));
                    }
                }
                return tests;
            }
            (PatternKind::Value(expr), _) => self.value(expr),
            (PatternKind::Name { .. }, Meaning::Constant(constant)) => self.constant(constant, ty),
            _ => return tests,
        };
        if ty.scalar().is_none() || ty.components() > 1 {
            tests.push(self.compare(
                Prim::Eq,
                value.clone(),
                Bundle::Data(self.whole(constant)),
                ty,
                pattern.span,
            ));
        } else {
            let place = self.place_of(value.clone(), ty);
            let number = self.read(&place);
            let is_true = ty == Ty::BOOL && self.ir.as_int(constant) == Some(1);
            tests.push(if is_true { number } else { self.ir.prim(Prim::Eq, &[number, constant]) });
        }
        tests
    }

    /// The patterns directly inside that of a tuple, an array, a struct or a variant, each with its member.
    fn parts(
        &mut self,
        pattern: &'a Pattern<'a>,
        value: &Bundle,
    ) -> Vec<(&'a Pattern<'a>, Bundle)> {
        let Some(&PatternInfo { ty, meaning }) = self.program.patterns.get(&pattern.id) else {
            return Vec::new();
        };
        let variant =
            if let Meaning::Construct(item) = meaning { self.variant_of(item) } else { 0 };
        let ty = self.concrete(ty);
        let members = self
            .program
            .members_of(pattern)
            .into_iter()
            .filter(|(_, member)| !matches!(member.kind, PatternKind::Wildcard));
        members
            .map(|(index, member)| (member, self.member_of(value.clone(), ty, variant, index)))
            .collect()
    }

    /// Adds the variables of a pattern that a value fits.
    pub(crate) fn bindings(
        &mut self,
        pattern: &'a Pattern<'a>,
        value: &Bundle,
        picks: &Picks<'a>,
        found: &mut Bindings,
    ) {
        if let Some(local) = self.program.names.bindings[pattern.id] {
            self.ir.span = pattern.span;
            self.add_binding(local, value.clone(), found);
        }
        match pattern.kind {
            PatternKind::Reference { inner, .. } | PatternKind::Name { inner: Some(inner), .. } => {
                self.bindings(inner, value, picks, found)
            }
            PatternKind::Or(_) if let Some(alternative) = picked(picks, pattern) => {
                self.bindings(alternative, value, picks, found)
            }
            PatternKind::Or(alternatives) if self.declares_any(pattern) => {
                self.first_that_fits(alternatives, value, picks, found)
            }
            _ => {
                for (member, part) in self.parts(pattern, value) {
                    self.bindings(member, &part, picks, found);
                }
                self.bind_rest(pattern, value, found);
            }
        }
    }

    fn add_binding(&mut self, local: Local, value: Bundle, found: &mut Bindings) {
        let value = self.conform(value, self.concrete(self.program.locals[local].ty));
        found.push((local, self.snapshot(value)));
    }

    pub(crate) fn declares_any(&self, pattern: &Pattern) -> bool {
        let mut declares = self.program.names.bindings[pattern.id].is_some();
        pattern.kind.for_each_child(|child| declares = declares || self.declares_any(child));
        declares
    }

    /// Adds the variable of `rest @ ..`, if this is the pattern of an array and has one.
    fn bind_rest(&mut self, pattern: &'a Pattern<'a>, value: &Bundle, found: &mut Bindings) {
        let PatternKind::Array(elements) = pattern.kind else { return };
        let Some(start) = elements.iter().position(|element| element.is_rest()) else { return };
        let Some(local) = self.program.names.bindings[elements[start].id] else { return };
        let mut place =
            self.place_of(value.clone(), self.concrete(self.program.patterns[&pattern.id].ty));
        let (start, len) =
            (start as u32, self.ir.types.member_count(place.ty) + 1 - elements.len() as u32);
        let ty = self.concrete(self.program.locals[local].ty);
        if let TyKind::Reference { mutable, .. } = self.program.types[ty] {
            place = self.in_memory(place, mutable);
            place.window =
                Some(Window { start: self.u32(start), len: self.u32(len), written_len: Some(len) });
        } else if self.afford(len as usize) {
            let (whole, ty) = (self.read(&place), self.translate(ty));
            let element = self.ir.types.member(ty, 0).unwrap_or(ty);
            let members: Args = (start..start + len)
                .map(|index| self.ir.inst(Op::Extract(index), element, &[whole]))
                .collect();
            let rest = self.ir.inst(Op::Construct, ty, &members);
            place = self.whole(rest);
        }
        self.add_binding(local, Bundle::Data(place), found);
    }

    /// Adds the variables of the first of some alternatives that a value fits. It fits at least one.
    fn first_that_fits(
        &mut self,
        alternatives: &'a [&'a Pattern<'a>],
        value: &Bundle,
        picks: &Picks<'a>,
        found: &mut Bindings,
    ) {
        let join = self.new_block();
        let mut locals = Vec::new();
        for (position, alternative) in alternatives.iter().enumerate() {
            let next = self.new_block();
            if position + 1 < alternatives.len()
                && let Some(fits) = self.test(alternative, value, picks)
            {
                self.stay_if(fits, next);
            }
            let mut own = Bindings::new();
            self.bindings(alternative, value, picks, &mut own);
            locals = self.bring(join, own);
            self.ir.move_to(next);
        }
        found.extend(self.receive_bindings(join, locals));
    }

    /// Takes the variables of one alternative to the join of all, and gives them in the order that they go in.
    pub(crate) fn bring(&mut self, join: Block, mut bindings: Bindings) -> Vec<Local> {
        bindings.sort_by_key(|&(local, _)| local);
        let (locals, values) = bindings.into_iter().unzip();
        self.arrive(join, Bundle::Group(values));
        locals
    }

    /// Goes on at such a join, and gives its variables.
    pub(crate) fn receive_bindings(&mut self, join: Block, locals: Vec<Local>) -> Bindings {
        let handle = self.go_on_at(join);
        let Some(Bundle::Group(values)) = self.handles.remove(&handle) else {
            return locals.into_iter().map(|local| (local, Bundle::Never)).collect();
        };
        locals.into_iter().zip(values).collect()
    }

    pub(crate) fn declare_all(&mut self, bindings: Bindings, may_skip: bool) {
        for (local, value) in bindings {
            self.declare_bundle(local, value, may_skip);
        }
    }

    /// Declares the variables of a pattern that a value fits.
    pub(crate) fn bind(&mut self, pattern: &'a Pattern<'a>, value: &Bundle, may_skip: bool) {
        let mut bindings = Bindings::new();
        self.bindings(pattern, value, &Picks::new(), &mut bindings);
        self.declare_all(bindings, may_skip);
    }

    /// Sends the lanes whose value does not fit a pattern to `otherwise`, and declares its variables for the rest.
    pub(crate) fn bind_or_go(
        &mut self,
        pattern: &'a Pattern<'a>,
        value: &'a Expr<'a>,
        otherwise: Block,
        is_uniform: bool,
    ) {
        let bundle = self.bundle(value);
        let fits = self.test(pattern, &bundle, &Picks::new());
        self.at(value);
        self.go_on_if(fits, otherwise, is_uniform);
        self.bind(pattern, &bundle, self.may_skip());
    }

    /// Sends the lanes in which a test fails to `otherwise`. With no test, none fail.
    pub(crate) fn go_on_if(&mut self, holds: Option<Value>, otherwise: Block, is_uniform: bool) {
        let holds = holds.unwrap_or_else(|| self.ir.bits(Type::BOOL, 1));
        self.ir.function.blocks[self.ir.block].uniform_branch = is_uniform;
        self.stay_if(holds, otherwise);
    }

    /// Lowers a condition, which may have `let`s. The lanes in which it fails go to `otherwise`.
    pub(crate) fn condition(
        &mut self,
        condition: &'a Expr<'a>,
        otherwise: Block,
        is_uniform: bool,
    ) {
        let mut links = Vec::new();
        let first =
            if condition.has_let() { condition.split_condition(&mut links) } else { condition };
        for operand in std::iter::once(first).chain(links.iter().rev().map(|link| link.right)) {
            if let ExprKind::Let { pattern, value } = operand.kind {
                self.bind_or_go(pattern, value, otherwise, is_uniform);
            } else {
                let holds = self.value(operand);
                self.at(operand);
                self.go_on_if(Some(holds), otherwise, is_uniform);
            }
        }
    }

    pub(crate) fn let_statement(
        &mut self,
        span: reknit_ir::Span,
        Let { pattern, value, otherwise, .. }: Let<'a>,
    ) {
        match (self.program.lone_variable(pattern), value, otherwise) {
            (_, Some(value), Some(otherwise)) => {
                let failed = self.new_block();
                self.bind_or_go(pattern, value, failed, false);
                let rest = self.ir.block;
                self.ir.move_to(failed);
                self.result(otherwise);
                // Lanes get here only after an `unreachable!`, and have no values for the variables.
                let result = self.zero(self.ir.function.result);
                self.return_value(otherwise, Some(result));
                self.ir.block = rest;
            }
            (Some(local), Some(value), None) if self.program.lengths.contains_key(&local) => {
                self.declare_sized_array(local, value);
            }
            (Some(local), Some(value), None) if !self.is_indirect_local(local) => {
                let value = self.value(value);
                self.ir.span = span;
                self.declare(local, Some(value), self.may_skip());
            }
            (_, Some(value), None) => {
                let bundle = self.bundle(value);
                self.bind(pattern, &bundle, self.may_skip());
            }
            (_, None, _) => {
                self.ir.span = span;
                self.declare_unassigned(pattern);
            }
        }
    }

    fn declare_unassigned(&mut self, pattern: &Pattern) {
        if let Some(local) = self.program.names.bindings[pattern.id] {
            self.declare(local, None, self.may_skip());
        }
        pattern.kind.for_each_child(|child| self.declare_unassigned(child));
    }
}
