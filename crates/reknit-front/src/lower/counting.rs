//! `for` loops. The counter never wraps, even at the ends of its type.

use reknit_ir::{Prim, Scalar, Type, Value};

use super::Lowerer;
use crate::Diagnostic;
use crate::check::Local;
use crate::syntax::ast::{Expr, Kind};

/// What a `for` counts over, with its bounds evaluated.
pub(super) struct Range {
    pub low: Value,
    pub high: Value,
    pub inclusive: bool,
    /// The step, unsigned, and whether its multiples are measured from the high end.
    pub step: Option<(Value, bool)>,
    pub descends: bool,
}

impl Lowerer<'_> {
    pub(super) fn range(&mut self, expr: Expr) -> Range {
        match self.ast[expr] {
            Kind::Range { start: Some(start), end: Some(end), inclusive } => Range {
                low: self.value(start),
                high: self.value(end),
                inclusive,
                step: None,
                descends: false,
            },
            Kind::Method((_, args)) => {
                let range = self.range(args[0]);
                match args.get(1) {
                    Some(&step) => self.step_by(range, step),
                    None => Range { descends: !range.descends, ..range },
                }
            }
            _ => unreachable!("the checker lets nothing else be a range"),
        }
    }

    fn step_by(&mut self, mut range: Range, expr: Expr) -> Range {
        let (mut step, is_constant) = self.maybe_constant(expr);
        if is_constant && self.b.as_int(step).is_some_and(|step| step <= 0) {
            let error = Diagnostic::error(self.ast.span(expr), "a step must be positive");
            self.fail_if_run(error.help("`.rev()` counts down"));
        }
        if !is_constant && self.shared.settings.messages {
            let zero = self.b.bits(self.b.ty(step), 0);
            let holds = self.at(expr).prim(Prim::Gt, &[step, zero]);
            self.ensure(holds, "a step must be positive, but this one is {}", &[step]);
        }
        let [from, to] = [step, range.low]
            .map(|value| self.b.ty(value).scalar().map_or(Scalar::U32, Scalar::unsigned));
        if from.width() > to.width() {
            let (wide, most) =
                (self.at(expr).convert(step, from.into()), self.b.bits(from.into(), to.mask()));
            step = self.b.prim(Prim::Min, &[wide, most]);
            // Cut down so, a step would still reach from one end of the type to the other.
            if range.inclusive && step != wide {
                let (is_cut, ends) =
                    (self.b.prim(Prim::Gt, &[wide, most]), [range.low, range.high]);
                let (far, nearest) = match range.descends {
                    true => (&mut range.low, self.b.prim(Prim::Max, &ends)),
                    false => (&mut range.high, self.b.prim(Prim::Min, &ends)),
                };
                *far = self.b.prim(Prim::Select, &[*far, nearest, is_cut]);
            }
        }
        Range { step: Some((self.at(expr).convert(step, to.into()), range.descends)), ..range }
    }

    pub(super) fn count(&mut self, expr: Expr, counter: Local, over: Expr, body: Expr) -> Value {
        let Range { low, mut high, mut inclusive, step, descends } = self.range(over);
        let ty = self.at(over).ty(low);
        let scalar = ty.scalar().unwrap_or(Scalar::I32);
        let (unsigned, one) = (Type::from(scalar.unsigned()), self.b.bits(ty, 1));
        let size = step.map_or_else(|| self.b.bits(unsigned, 1), |step| step.0);
        let mut stride = self.b.convert(size, ty);
        // Where a step past the end cannot wrap, the counter itself is compared with the end.
        let room = self
            .b
            .as_int(high)
            .zip(self.b.as_int(size))
            .is_some_and(|(high, size)| high + size <= scalar.range().1);
        if inclusive && room {
            (high, inclusive) = (self.b.prim(Prim::Add, &[high, one]), false);
        }
        let up_to_end = !inclusive && !descends && step.is_some_and(|(_, from_high)| !from_high);
        // Or the last step is cut short. A constant one is not, since drivers and the optimizer
        // make more of a counter that always takes the same step.
        let stops_at_end = up_to_end && self.b.as_int(size).is_none();
        let is_plain = !inclusive && step.is_none() || up_to_end && room || stops_at_end;

        let [header, latch] = [(); 2].map(|()| self.b.function.add_block());
        let span = self.ast.span(over);
        let index = self.b.function.add_param(header, ty, span);
        let (forward, backward) =
            if descends { (Prim::Sub, Prim::Add) } else { (Prim::Add, Prim::Sub) };
        let distance = |this: &mut Self, from: Value, to: Value| {
            let difference =
                this.b.prim(Prim::Sub, &if descends { [from, to] } else { [to, from] });
            this.b.convert(difference, unsigned)
        };
        // Otherwise a flag says whether there was room for the last step.
        let flagged = if is_plain {
            self.b.jump(header, &[if descends { high } else { low }]);
            None
        } else {
            let any = self.b.prim(if inclusive { Prim::Le } else { Prim::Lt }, &[low, high]);
            let top =
                if inclusive || up_to_end { high } else { self.b.prim(Prim::Sub, &[high, one]) };
            let (mut first, last) = if descends { (top, low) } else { (low, top) };
            if step.is_some_and(|(_, from_high)| from_high != descends) {
                let whole = distance(self, first, last);
                let steps = self.b.prim(Prim::Div, &[whole, size]);
                let reach = self.b.prim(Prim::Mul, &[steps, size]);
                let reach = self.b.convert(reach, ty);
                first = self.b.prim(backward, &[last, reach]);
            }
            self.b.jump(header, &[first, any]);
            Some((self.b.function.add_param(header, Type::BOOL, span), last))
        };

        self.in_loop(expr, header, latch, |this, exit| {
            let more = match flagged {
                Some((more, _)) => more,
                None => this.b.prim(Prim::Lt, &if descends { [low, index] } else { [index, high] }),
            };
            this.stay_if(more, exit);
            let steps_first = is_plain && descends;
            let current = if steps_first { this.b.prim(Prim::Sub, &[index, one]) } else { index };
            this.declare(counter, Some(current), false);
            this.lead_to(latch, body);
            this.at(over).move_to(latch);
            if stops_at_end {
                let left = distance(this, index, high);
                let size = this.b.prim(Prim::Min, &[left, size]);
                stride = this.b.convert(size, ty);
            }
            let next = if steps_first { current } else { this.b.prim(forward, &[index, stride]) };
            match flagged {
                Some((_, last)) => {
                    let left = distance(this, index, last);
                    let more =
                        this.b.prim(if up_to_end { Prim::Gt } else { Prim::Ge }, &[left, size]);
                    this.b.jump(header, &[next, more]);
                }
                None => this.b.jump(header, &[next]),
            }
        })
    }
}
