//! Sub-slices, such as `x[a..b]`.
//!
//! Nothing is copied. A sub-slice is its parent's place with a [`Window`], whose start is added to
//! each index. What happens out of range depends on the settings: with bounds checks the window is
//! cut to fit, with messages there is a check that fails, and with neither there is no code.

use reknit_ir::{Op, Prim, Type, Value};
use reknit_sema::TyKind;
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{Expr, Range};

use super::Lowerer;
use super::places::{Place, Root};

/// Some elements of an array or a slice. `start` and `len` are `u32`s.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub start: Value,
    pub len: Value,
    /// The length, if the author gave it by constants.
    pub written_len: Option<u32>,
}

/// A bound of a sub-slice that is written.
#[derive(Clone, Copy)]
struct Bound {
    value: Value,
    /// Its number, if the author gave it as a constant.
    constant: Option<i128>,
}

impl<'a> Lowerer<'a, '_> {
    /// The length of the place that an expression came to, if it is a constant to the author. That
    /// of a slice is not, even in an instance where the slice stands for an array.
    pub(crate) fn written_len(&self, expr: &Expr, place: &Place) -> Option<u32> {
        let ty = self.program.types.peel(self.ty(expr));
        match (place.window, self.program.types[ty]) {
            (Some(window), _) => window.written_len,
            (None, TyKind::Array { len, .. }) => self.program.types.length(len),
            (None, TyKind::Vector { size, .. }) => Some(size),
            (None, _) if self.program.is_matrix(ty) => Some(self.ir.types.member_count(place.ty)),
            (None, _) => None,
        }
    }

    /// The number of elements of an array, a slice or a sub-slice.
    pub(crate) fn len(&mut self, place: &Place) -> Value {
        if let Some(window) = place.window {
            return window.len;
        }
        match (place.root, self.ir.types.member_count(place.ty)) {
            // Only a slice has no members by its type. It is a buffer, or an override sizes it.
            (Root::Memory(var), 0) => {
                let op = match self.shared.overrides.lengths[var].get(place.path.len()) {
                    Some(&formula) => Op::Override(formula),
                    None => Op::Len(var),
                };
                self.ir.inst(op, Type::U32, &[])
            }
            (_, len) => self.u32(len),
        }
    }

    fn bound(&mut self, expr: &'a Expr<'a>) -> Bound {
        let (value, is_constant) = self.maybe_constant(expr);
        Bound { value, constant: if is_constant { self.ir.as_int(value) } else { None } }
    }

    /// `base[range]`, which is all of `expr`.
    pub(crate) fn sub_slice(&mut self, expr: &Expr, base: &'a Expr<'a>, range: Range<'a>) -> Place {
        let parent = self.place(base);
        let mut first = range.start.map(|bound| self.bound(bound));
        let mut last = range.end.map(|bound| self.bound(bound));
        let parent_len = self.written_len(base, &parent);
        let written_len =
            constant_len(first, last, range.inclusive, parent_len).unwrap_or_else(|fault| {
                self.fail_if_run(
                    Diagnostic::error(expr.span, "this sub-slice is out of range").label(fault),
                );
                // If the program compiles, this never runs. But it must still be in range for naga.
                (first, last) = (None, None);
                None
            });

        self.at(expr);
        let parent = self.in_memory(parent, false);
        let parent_len = self.len(&parent);
        let zero = self.u32(0);
        let one = self.u32(1);
        let written_start = first.map_or(zero, |bound| bound.value);
        let written_end = last.map_or(parent_len, |bound| bound.value);
        let mut start = self.ir.convert(written_start, Type::U32);
        let last = self.ir.convert(written_end, Type::U32);
        let mut end = if range.inclusive { self.ir.prim(Prim::Add, &[last, one]) } else { last };

        // This compares `last` and not `end`, which may have wrapped.
        let fit_test = if range.inclusive { Prim::Lt } else { Prim::Le };
        if self.shared.settings.bounds_checks {
            let fits = self.ir.prim(fit_test, &[last, parent_len]);
            end = self.ir.prim(Prim::Select, &[parent_len, end, fits]);
            start = self.ir.prim(Prim::Min, &[start, end]);
        } else if self.shared.settings.messages {
            let fits = self.ir.prim(fit_test, &[last, parent_len]);
            let is_in_order = self.ir.prim(Prim::Le, &[start, end]);
            let holds = self.ir.prim(Prim::And, &[fits, is_in_order]);
            let dots = if range.inclusive { "..=" } else { ".." };
            let text =
                format!("the sub-slice {{}}{dots}{{}} is out of range, where the length is {{}}");
            self.ensure(holds, &text, &[written_start, written_end, parent_len]);
        }
        let len = if start == zero { end } else { self.ir.prim(Prim::Sub, &[end, start]) };
        if let Some(outer) = parent.window {
            start = self.offset(outer, start);
        }
        Place { window: Some(Window { start, len, written_len }), ..parent }
    }

    /// The index in the whole array of a position in a window.
    pub(crate) fn offset(&mut self, window: Window, index: Value) -> Value {
        match (self.ir.as_int(window.start), self.ir.as_int(index)) {
            (Some(0), _) => index,
            (_, Some(0)) => window.start,
            _ => self.ir.prim(Prim::Add, &[window.start, index]),
        }
    }

    /// The same for an index that the source has, with the check that the settings ask for.
    pub(crate) fn index_in(&mut self, window: Window, written: Value) -> Value {
        let index = self.ir.convert(written, Type::U32);
        let in_whole = self.offset(window, index);
        let settings = self.shared.settings;
        if !settings.bounds_checks && !settings.messages {
            return in_whole;
        }
        let holds = self.ir.prim(Prim::Lt, &[index, window.len]);
        if settings.bounds_checks {
            // No array is this long, so the check on the access itself catches it.
            let out_of_range = self.u32(u32::MAX);
            return self.ir.prim(Prim::Select, &[out_of_range, in_whole, holds]);
        }
        let text = "index {} is out of range for a sub-slice, where the length is {}";
        self.ensure(holds, text, &[written, window.len]);
        in_whole
    }
}

/// The length of a sub-slice if constants give it, or what is wrong with those constants.
fn constant_len(
    first: Option<Bound>,
    last: Option<Bound>,
    inclusive: bool,
    parent_len: Option<u32>,
) -> Result<Option<u32>, String> {
    let start = first.and_then(|bound| bound.constant);
    let written_end = last.and_then(|bound| bound.constant);
    let end = written_end.map(|end| if inclusive { end + 1 } else { end });
    if start.into_iter().chain(written_end).any(|bound| bound < 0) {
        return Err("a bound is negative".into());
    }
    if start.zip(end).is_some_and(|(start, end)| start > end) {
        return Err("it starts after its end".into());
    }
    if let Some(len) = parent_len
        && start.into_iter().chain(end).any(|bound| bound > len.into())
    {
        return Err(format!("the length is {len}"));
    }
    // A bound that is left out is that of the parent.
    let start = if first.is_some() { start } else { Some(0) };
    let end = if last.is_some() { end } else { parent_len.map(i128::from) };
    Ok(start.zip(end).and_then(|(start, end)| u32::try_from(end - start).ok()))
}
