//! `par` loops. Each becomes a sequential loop in the form that [`reknit_ir::par`] describes.
//! The body updates a partial result for each reduction, which meets its place after the loop.

mod body;
mod overlap;

use reknit_ir::par::{Level, Mark, Reduction};
use reknit_ir::{Args, Prim, Scalar, Space, Type, Value};
use rustc_hash::FxHashMap;

use super::Lowerer;
use super::counting::Range;
use super::places::{Place, Root};
use crate::Diagnostic;
use crate::check::Local;
use crate::syntax::ast::{Expr, Par};

/// The reductions of the `par` loops around the point that is being lowered.
#[derive(Default)]
pub(super) struct Reductions {
    /// Outermost first.
    open: Vec<Open>,
    /// For each assignment that is an update, the partial result, the operation and its operand.
    updates: FxHashMap<Expr, (Place, Prim, Expr)>,
    /// For each place of a clause that a loop around it reduces too, that loop's partial result.
    nested: FxHashMap<Expr, Place>,
}

struct Open {
    path: overlap::Path,
    reduction: Reduction,
    partial: Place,
    /// The loop.
    node: Expr,
}

impl Lowerer<'_> {
    pub(super) fn par(
        &mut self,
        node: Expr,
        par: &Par,
        counter: Local,
        over: Expr,
        body: Expr,
    ) -> Value {
        let range = self.range(over);
        let ty = self.at(over).ty(range.low);
        let unsigned = Type::from(ty.scalar().map_or(Scalar::U32, Scalar::unsigned));
        let (any, first, last) = self.extent(&range, unsigned);

        let (span, outer) =
            (self.ast.span(node).to(self.ast.span(over)), self.reductions.open.len());
        let targets: Vec<Place> = par.places().map(|place| self.open(node, place)).collect();
        self.review_body(node, span, body);
        let open = self.reductions.open[outer..].iter();
        let (reductions, partials): (Vec<_>, Vec<_>) =
            open.map(|open| (open.reduction, open.partial.clone())).unzip();

        let [header, latch] = [(); 2].map(|()| self.b.function.add_block());
        let mut start = vec![self.at(over).bits(unsigned, 0), any];
        for (reduction, target) in reductions.iter().zip(&targets) {
            self.b.span = reduction.span;
            start.push(match reduction.identity(target.ty.scalar().unwrap_or(Scalar::U32)) {
                Some(bits) => self.b.bits(target.ty, bits),
                None => self.read(target),
            });
        }
        self.at(over);
        let params: Vec<Value> = start
            .iter()
            .map(|&arg| self.b.function.add_param(header, self.b.ty(arg), span))
            .collect();
        self.b.jump(header, &start);
        self.in_loop(node, header, latch, |this, exit| {
            let one = this.b.bits(unsigned, 1);
            let again = this.b.prim(Prim::Lt, &[params[0], last]);
            let next = this.b.prim(Prim::Add, &[params[0], one]);
            let current = this.counter(&range, first, params[0]);
            this.stay_if(params[1], exit);
            for (place, &param) in partials.iter().zip(&params[2..]) {
                this.write(place, param);
            }
            this.declare(counter, Some(current), false);
            this.lead_to(latch, body);
            this.at(over).move_to(latch);
            let partials = partials.iter().map(|place| this.read(place));
            let args: Args = [next, again].into_iter().chain(partials).collect();
            this.b.jump(header, &args);
        });
        self.reductions.open.truncate(outer);

        for in_buffers in [true, false] {
            for ((reduction, target), &partial) in reductions.iter().zip(&targets).zip(&params[2..])
            {
                if self.is_in_buffer(target.root) == in_buffers {
                    self.b.span = reduction.span;
                    self.fold_into(target, reduction.prim, partial);
                }
            }
            if in_buffers {
                let after = self.b.function.add_block();
                self.b.jump(after, &[]);
                self.b.move_to(after);
            }
        }
        let fixed =
            par.levels.iter().filter_map(|&name| Level::named(self.ast.text(name))).collect();
        let counter = self.ast.text(self.tables.locals[counter].name).into();
        self.b.function.blocks[header].par =
            Some(Box::new(Mark { counter, fixed, reductions, span }));
        self.unit
    }

    /// Whether a range has any values, its first value, and the index of its last.
    fn extent(&mut self, range: &Range, unsigned: Type) -> (Value, Value, Value) {
        let (b, &Range { low, high, inclusive, step, descends }) = (&mut self.b, range);
        let any = b.prim(if inclusive { Prim::Le } else { Prim::Lt }, &[low, high]);
        let one = b.bits(b.ty(low), 1);
        let top = if inclusive { high } else { b.prim(Prim::Sub, &[high, one]) };
        let whole = if b.as_int(low) == Some(0) { top } else { b.prim(Prim::Sub, &[top, low]) };
        let (mut first, mut last) = (if descends { top } else { low }, b.convert(whole, unsigned));
        if let Some((size, from_high)) = step {
            last = b.prim(Prim::Div, &[last, size]);
            if from_high != descends {
                let reach = b.prim(Prim::Mul, &[last, size]);
                let reach = b.convert(reach, b.ty(low));
                let (prim, end) = if descends { (Prim::Add, low) } else { (Prim::Sub, top) };
                first = b.prim(prim, &[end, reach]);
            }
        }
        (any, first, last)
    }

    /// The value of a range at an index.
    fn counter(&mut self, range: &Range, first: Value, index: Value) -> Value {
        let reach = range.step.map_or(index, |(size, _)| self.b.prim(Prim::Mul, &[index, size]));
        let reach = self.b.convert(reach, self.b.ty(first));
        match range.descends {
            true => self.b.prim(Prim::Sub, &[first, reach]),
            false if self.b.as_int(first) == Some(0) => reach,
            false => self.b.prim(Prim::Add, &[first, reach]),
        }
    }

    /// Begins a reduction, and gives the place where its result goes.
    fn open(&mut self, node: Expr, place: Expr) -> Place {
        let reduction =
            Reduction { prim: self.tables.reductions[&place], span: self.ast.span(place) };
        let target = self.reductions.nested.remove(&place).unwrap_or_else(|| self.place(place));
        let partial = Place::new(Root::Slot(self.slots.add(target.ty)), target.ty);
        let Some(path) = self.path(place) else { return target };
        let mut siblings = self.reductions.open.iter().rev().take_while(|open| open.node == node);
        if let Some(other) = siblings.find(|open| self.clash(&open.path, &path)) {
            let error = Diagnostic::error(reduction.span, "this place is reduced twice");
            let error = error.also(other.reduction.span, "it overlaps this one");
            self.fail(self.note_doubt(error, &other.path, &path));
        }
        self.reductions.open.push(Open { path, reduction, partial, node });
        target
    }

    /// Lowers an assignment if it updates a reduction, and tells whether it does.
    #[inline]
    pub(super) fn update(&mut self, assignment: Expr) -> bool {
        if self.reductions.updates.is_empty() {
            return false;
        }
        let Some((partial, prim, operand)) = self.reductions.updates.remove(&assignment) else {
            return false;
        };
        let operand = self.value(operand);
        self.at(assignment);
        self.fold_into(&partial, prim, operand);
        true
    }

    fn fold_into(&mut self, place: &Place, prim: Prim, operand: Value) {
        let old = self.read(place);
        let new = self.binary(prim, old, operand);
        self.write(place, new);
    }

    fn is_in_buffer(&self, root: Root) -> bool {
        matches!(root, Root::Memory(var) if self.shared.vars[var].space != Space::Local)
    }
}
