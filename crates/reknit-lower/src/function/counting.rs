//! `for` loops.
//!
//! The counter must not wrap, even in `for i in 0..=u32::MAX` or with a step that overshoots the
//! largest value. Drivers and the optimizer make most of the usual `i < end`, so that is used where
//! it is safe. Any other loop carries a flag, which each iteration sets if there is room for another
//! step. [`EndTest`] has the cases.

use reknit_ir::{Prim, Scalar, Type, Value};
use reknit_syntax::Diagnostic;
use reknit_syntax::ast::{self, Expr, ExprKind, For};

use super::Lowerer;

/// What a `for` counts over, with its bounds evaluated.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub low: Value,
    pub high: Value,
    /// Whether `high` itself is in the range.
    pub inclusive: bool,
    pub stride: Option<Stride>,
    /// Whether the values are taken from the top down.
    pub descends: bool,
}

/// The effect of `.step_by(size)`.
#[derive(Clone, Copy)]
pub(crate) struct Stride {
    /// It has the unsigned type as wide as the counter's.
    pub size: Value,
    /// Whether its multiples are measured from the high end. `(0..5).rev().step_by(3)` is 4, 1, and
    /// `(0..5).step_by(3).rev()` is 3, 0.
    pub from_high: bool,
}

impl Range {
    /// Whether the steps are measured from the end that the counter goes towards.
    pub fn is_measured_from_far_end(self) -> bool {
        self.stride.is_some_and(|stride| stride.from_high != self.descends)
    }
}

/// How a loop finds its end.
#[derive(Clone, Copy, PartialEq)]
enum EndTest {
    /// The counter is compared with the end, since a step past that cannot wrap.
    Compare,
    /// The same, but the last step is cut short so that it lands on the end.
    CompareAndCut,
    /// A flag says whether there was room for the last step.
    Flag,
}

impl<'a> Lowerer<'a, '_> {
    /// The unsigned type that is as wide as an integer value's.
    pub(crate) fn unsigned_scalar(&self, value: Value) -> Scalar {
        self.ir.ty(value).scalar().expect("a bound or a step is an integer").unsigned()
    }

    pub(crate) fn range(&mut self, expr: &'a Expr<'a>) -> Range {
        match expr.kind {
            ExprKind::Range(ast::Range { start: Some(start), end: Some(end), inclusive }) => {
                let low = self.value(start);
                let high = self.value(end);
                Range { low, high, inclusive, stride: None, descends: false }
            }
            // `.rev()`
            ExprKind::MethodCall { args: [inner], .. } => {
                let range = self.range(inner);
                Range { descends: !range.descends, ..range }
            }
            ExprKind::MethodCall { args: [inner, step], .. } => {
                let range = self.range(inner);
                self.step_by(range, step)
            }
            _ => unreachable!("the checker lets nothing else be a range"),
        }
    }

    /// Evaluates the argument of `step_by`, which must be positive.
    pub(crate) fn step_size(&mut self, expr: &'a Expr<'a>) -> Value {
        let (step, is_constant) = self.maybe_constant(expr);
        if is_constant && self.ir.as_int(step).is_some_and(|step| step <= 0) {
            let error = Diagnostic::error(expr.span, "a step must be positive");
            self.fail_if_run(error.help("`.rev()` counts down"));
        }
        if !is_constant && self.shared.settings.messages {
            let zero = self.ir.bits(self.ir.ty(step), 0);
            let holds = self.at(expr).prim(Prim::Gt, &[step, zero]);
            self.ensure(holds, "a step must be positive, but this one is {}", &[step]);
        }
        step
    }

    fn step_by(&mut self, mut range: Range, expr: &'a Expr<'a>) -> Range {
        let mut step = self.step_size(expr);
        self.at(expr);
        let counter_scalar = self.unsigned_scalar(range.low);
        if self.unsigned_scalar(step).width() > counter_scalar.width() {
            step = self.narrow_step(&mut range, step);
        }
        let size = self.ir.convert(step, counter_scalar.into());
        Range { stride: Some(Stride { size, from_high: range.descends }), ..range }
    }

    /// Cuts a step of a wider type down to the most that the counter's can hold.
    fn narrow_step(&mut self, range: &mut Range, step: Value) -> Value {
        let wide_ty = self.unsigned_scalar(step).into();
        let wide = self.ir.convert(step, wide_ty);
        let most = self.ir.bits(wide_ty, self.unsigned_scalar(range.low).mask());
        let cut = self.ir.prim(Prim::Min, &[wide, most]);
        // The cut step would still reach from one end of the type to the other, where the true one
        // does not. So if it was cut, the range shrinks to its first value.
        if range.inclusive && cut != wide {
            let is_cut = self.ir.prim(Prim::Gt, &[wide, most]);
            let ends = [range.low, range.high];
            let (far_end, nearest) = if range.descends {
                (&mut range.low, Prim::Max)
            } else {
                (&mut range.high, Prim::Min)
            };
            let first = self.ir.prim(nearest, &ends);
            *far_end = self.ir.prim(Prim::Select, &[*far_end, first, is_cut]);
        }
        cut
    }

    /// How far it is from one value of the counter to a later one. As an unsigned number, it fits.
    fn distance(&mut self, range: Range, from: Value, to: Value) -> Value {
        let operands = if range.descends { [from, to] } else { [to, from] };
        let difference = self.ir.prim(Prim::Sub, &operands);
        self.ir.convert(difference, self.unsigned_scalar(from).into())
    }

    pub(crate) fn for_loop(&mut self, expr: &Expr, parts: &For<'a>) -> Value {
        let (mut range, items) = self.head_of_for(parts.range);
        let ty = self.at(parts.range).ty(range.low);
        let one = self.ir.bits(ty, 1);
        let mut size = match range.stride {
            Some(stride) => stride.size,
            None => self.ir.bits(self.unsigned_scalar(one).into(), 1),
        };
        let scalar = ty.scalar().expect("a counter is an integer");
        let (_, greatest) = scalar.range();
        let most_high = self.ir.upper_bound(range.high, &self.shared.vars);
        let mut has_room = most_high + self.ir.upper_bound(size, &self.shared.vars) <= greatest;
        if range.inclusive && has_room {
            range.high = self.ir.prim(Prim::Add, &[range.high, one]);
            range.inclusive = false;
        }
        let Range { low, high, inclusive, descends, .. } = range;
        // Whether this is `(low..high).step_by(size)`.
        let strides_upwards =
            !inclusive && !descends && range.stride.is_some_and(|stride| !stride.from_high);
        if strides_upwards && !has_room && !scalar.is_signed() && 2 * most_high <= greatest {
            // A step of `high` or more ends the loop at once, so it may as well be `high`. The counter plus
            // that step then stays below twice `high`.
            size = self.ir.prim(Prim::Min, &[size, high]);
            has_room = true;
        }
        // The step's size in the counter's own type.
        let mut step = self.ir.convert(size, ty);
        let end_test = if strides_upwards && has_room || !inclusive && range.stride.is_none() {
            EndTest::Compare
        } else if strides_upwards && self.ir.as_int(size).is_none() {
            // A constant step is not cut, since a counter that always takes the same step is worth more.
            EndTest::CompareAndCut
        } else {
            EndTest::Flag
        };

        let header = self.new_block();
        let latch = self.new_block();
        let index = self.ir.function.add_param(header, ty, parts.range.span);
        // For `EndTest::Flag`: the flag, and the bound that the counter must not pass.
        let mut flag_and_bound = None;
        if end_test == EndTest::Flag {
            let any = self.ir.prim(if inclusive { Prim::Le } else { Prim::Lt }, &[low, high]);
            let top = if inclusive || strides_upwards {
                high
            } else {
                self.ir.prim(Prim::Sub, &[high, one])
            };
            let (near_end, bound) = if descends { (top, low) } else { (low, top) };
            let first = self.first_counter(range, near_end, bound, size);
            self.ir.jump(header, &[first, any]);
            let flag = self.ir.function.add_param(header, Type::BOOL, parts.range.span);
            flag_and_bound = Some((flag, bound));
        } else {
            self.ir.jump(header, &[if descends { high } else { low }]);
        }

        self.in_loop(expr, header, latch, |this, exit| {
            let goes_on = match flag_and_bound {
                Some((flag, _)) => flag,
                None if descends => this.ir.prim(Prim::Lt, &[low, index]),
                None => this.ir.prim(Prim::Lt, &[index, high]),
            };
            this.stay_if(goes_on, exit);
            // `(low..high).rev()` starts just past its first value, and steps before the body.
            let steps_first = end_test != EndTest::Flag && descends;
            let counter = if steps_first { this.ir.prim(Prim::Sub, &[index, one]) } else { index };
            this.bind_item(parts.pattern, items.as_ref(), counter);
            this.lead_to(latch, parts.body);

            this.at(parts.range).move_to(latch);
            if end_test == EndTest::CompareAndCut {
                let left = this.distance(range, index, high);
                let cut = this.ir.prim(Prim::Min, &[left, size]);
                step = this.ir.convert(cut, ty);
            }
            let forward = if descends { Prim::Sub } else { Prim::Add };
            let next = if steps_first { counter } else { this.ir.prim(forward, &[index, step]) };
            let Some((_, bound)) = flag_and_bound else { return this.ir.jump(header, &[next]) };
            let left = this.distance(range, index, bound);
            // Only when it strides upwards is the bound itself outside the range.
            let can_step =
                this.ir.prim(if strides_upwards { Prim::Gt } else { Prim::Ge }, &[left, size]);
            this.ir.jump(header, &[next, can_step]);
        })
    }

    /// The first value of a counter that goes from about `near_end` to `far_end`, in steps of `size`.
    fn first_counter(
        &mut self,
        range: Range,
        near_end: Value,
        far_end: Value,
        size: Value,
    ) -> Value {
        if !range.is_measured_from_far_end() {
            return near_end;
        }
        // It lies a whole number of steps from the far end.
        let whole = self.distance(range, near_end, far_end);
        let steps = self.ir.prim(Prim::Div, &[whole, size]);
        let reach = self.ir.prim(Prim::Mul, &[steps, size]);
        let reach = self.ir.convert(reach, self.ir.ty(near_end));
        self.ir.prim(if range.descends { Prim::Add } else { Prim::Sub }, &[far_end, reach])
    }
}
