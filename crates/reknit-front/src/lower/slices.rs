//! Sub-slices. One is its parent's place with a start and a length, which a helper takes as values.

use reknit_ir::{Op, Prim, Type, Value};

use super::Lowerer;
use super::places::{Place, Root};
use crate::Diagnostic;
use crate::syntax::ast::Expr;

/// Some elements of an array or a slice, as two `u32`s.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub start: Value,
    pub len: Value,
    /// The length, if the author gave it by constants.
    pub written_len: Option<u32>,
}

impl Lowerer<'_> {
    /// The length of the place that `of` came to, if it is a constant to the author. That of a
    /// slice is not, even where it stands for an array.
    pub(super) fn written_len(&self, of: Expr, place: &Place) -> Option<u32> {
        let by_type = Some(self.b.types.member_count(self.tables.types[of])).filter(|&len| len > 0);
        place.window.map_or(by_type, |window| window.written_len)
    }

    pub(super) fn len(&mut self, place: &Place) -> Value {
        match (place.window, place.root, self.b.types.member_count(place.ty)) {
            (Some(window), ..) => window.len,
            (_, Root::Memory(var), 0) => {
                let overridden = self.shared.lengths[var].get(place.path.len());
                self.b.inst(
                    overridden.map_or(Op::Len(var), |&len| Op::Override(len)),
                    Type::U32,
                    &[],
                )
            }
            (.., len) => self.u32(len),
        }
    }

    /// `of[start..end]`, in any of its forms.
    pub(super) fn slice(
        &mut self,
        expr: Expr,
        of: Expr,
        bounds: [Option<Expr>; 2],
        inclusive: bool,
    ) -> Place {
        let parent = self.place(of);
        let mut bounds = bounds.map(|bound| bound.map(|bound| self.maybe_constant(bound)));
        let faults = self.faults.len();
        let written_len = self.review_range(expr, self.written_len(of, &parent), bounds, inclusive);
        if self.faults.len() > faults {
            // As for an index: code that never runs must still be in range for naga.
            bounds = [None, None];
        }
        self.at(expr);
        let parent = self.in_memory(parent, false);
        let (len, zero, one) = (self.len(&parent), self.u32(0), self.u32(1));
        let written =
            [bounds[0].map_or(zero, |bound| bound.0), bounds[1].map_or(len, |bound| bound.0)];
        let [mut start, last] = written.map(|bound| self.b.convert(bound, Type::U32));
        let mut end = if inclusive { self.b.prim(Prim::Add, &[last, one]) } else { last };
        let fits = |this: &mut Self| {
            this.b.prim(if inclusive { Prim::Lt } else { Prim::Le }, &[last, len])
        };
        if self.shared.settings.bounds_checks {
            let fits = fits(self);
            end = self.b.prim(Prim::Select, &[len, end, fits]);
            start = self.b.prim(Prim::Min, &[start, end]);
        } else if self.shared.settings.messages {
            let rules = [fits(self), self.b.prim(Prim::Le, &[start, end])];
            let (holds, dots) =
                (self.b.prim(Prim::And, &rules), if inclusive { "..=" } else { ".." });
            let text =
                format!("the sub-slice {{}}{dots}{{}} is out of range, where the length is {{}}");
            self.ensure(holds, &text, &[written[0], written[1], len]);
        }
        let len = if start == zero { end } else { self.b.prim(Prim::Sub, &[end, start]) };
        let start = parent.window.map_or(start, |outer| self.offset(outer, start));
        Place { window: Some(Window { start, len, written_len }), ..parent }
    }

    /// Reports constant bounds that cannot be right, and gives the length that right ones come to.
    fn review_range(
        &mut self,
        expr: Expr,
        len: Option<u32>,
        bounds: [Option<(Value, bool)>; 2],
        inclusive: bool,
    ) -> Option<u32> {
        let [start, end] = bounds
            .map(|bound| bound.filter(|bound| bound.1).and_then(|bound| self.b.as_int(bound.0)));
        let past = end.map(|end| end + i128::from(inclusive));
        let label = if [start, end].iter().flatten().any(|&bound| bound < 0) {
            "a bound is negative".into()
        } else if start.zip(past).is_some_and(|(start, past)| start > past) {
            "it starts after its end".into()
        } else if let Some(len) = len
            && start.max(past).is_some_and(|bound| bound > len.into())
        {
            format!("the length is {len}")
        } else {
            let past = if bounds[1].is_some() { past? } else { len?.into() };
            return u32::try_from(past - if bounds[0].is_some() { start? } else { 0 }).ok();
        };
        self.fail_if_run(
            Diagnostic::error(self.ast.span(expr), "this sub-slice is out of range").label(label),
        );
        None
    }

    fn offset(&mut self, window: Window, index: Value) -> Value {
        match (self.b.as_int(window.start), self.b.as_int(index)) {
            (Some(0), _) => index,
            (_, Some(0)) => window.start,
            _ => self.b.prim(Prim::Add, &[window.start, index]),
        }
    }

    /// The index in the whole of an element of a sub-slice.
    pub(super) fn index_in(&mut self, window: Window, written: Value) -> Value {
        let (index, settings) = (self.b.convert(written, Type::U32), self.shared.settings);
        let whole = self.offset(window, index);
        if !settings.bounds_checks && !settings.messages {
            return whole;
        }
        let holds = self.b.prim(Prim::Lt, &[index, window.len]);
        if settings.bounds_checks {
            let nowhere = self.u32(u32::MAX);
            return self.b.prim(Prim::Select, &[nowhere, whole, holds]);
        }
        let text = "index {} is out of range for a sub-slice, where the length is {}";
        self.ensure(holds, text, &[written, window.len]);
        whole
    }
}
