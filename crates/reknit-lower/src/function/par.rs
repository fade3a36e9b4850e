//! `par` loops. Here each becomes a sequential loop with a mark, in the form that [`reknit_ir::par`]
//! describes. A later pass divides its iterations among the lanes.
//!
//! The loop counts an index from 0, and works the source's counter out from that, so any iteration
//! can be run on its own. Its body updates a *partial result* for each reduction, which starts from
//! the operation's identity, and is folded into the reduction's place after the loop.

use reknit_ir::par::{Level, ParMark, Reduction};
use reknit_ir::{Args, Prim, Space, Type, Value};
use reknit_sema::Update;
use reknit_syntax::ast::{Expr, For, Par};

use super::Lowerer;
use super::counting::Range;
use super::places::{Place, Root};

/// A range, as the indices from 0 to a last one.
struct Extent {
    /// Whether it has any values. If not, the others mean nothing.
    any: Value,
    /// The counter at index 0.
    first_counter: Value,
    /// It is a `u32` or a `u64`. The number of values might not fit that.
    last_index: Value,
}

/// A reduction of the loop that is being lowered.
struct OpenReduction {
    reduction: Reduction,
    /// Where its result goes.
    target: Place,
    partial: Place,
}

impl<'a> Lowerer<'a, '_> {
    pub(crate) fn par_loop(&mut self, expr: &Expr, parts: &For<'a>, par: Par<'a>) -> Value {
        let (range, items) = self.head_of_for(parts.range);
        self.at(parts.range);
        let extent = self.extent(range);
        let index_ty = self.ir.ty(extent.last_index);
        let reductions: Vec<_> = par.places().map(|place| self.open_reduction(place)).collect();

        // The header's parameters are the index, whether to go on, and the partial results.
        let header = self.new_block();
        let latch = self.new_block();
        let mut first_args = vec![self.at(parts.range).bits(index_ty, 0), extent.any];
        for reduction in &reductions {
            first_args.push(self.first_partial(reduction));
        }
        self.at(parts.range);
        let head = expr.span.to(parts.range.span);
        let mut params = Vec::new();
        for &arg in &first_args {
            params.push(self.ir.function.add_param(header, self.ir.ty(arg), head));
        }
        self.ir.jump(header, &first_args);
        let (index, goes_on, partials) = (params[0], params[1], &params[2..]);

        let outer_loop = self.par_loop.replace([parts.pattern.span, parts.body.span]);
        self.in_loop(expr, header, latch, |this, exit| {
            let one = this.ir.bits(index_ty, 1);
            let again = this.ir.prim(Prim::Lt, &[index, extent.last_index]);
            let next = this.ir.prim(Prim::Add, &[index, one]);
            let counter_value = this.counter_at(range, extent.first_counter, index);
            this.stay_if(goes_on, exit);
            for (open, &partial) in reductions.iter().zip(partials) {
                this.write(&open.partial, partial);
            }
            this.bind_item(parts.pattern, items.as_ref(), counter_value);
            this.lead_to(latch, parts.body);

            this.at(parts.range).move_to(latch);
            let mut args = Args::from_slice(&[next, again]);
            for open in &reductions {
                args.push(this.read(&open.partial));
            }
            this.ir.jump(header, &args);
        });
        self.par_loop = outer_loop;
        self.close_reductions(&reductions, partials);

        let ast = self.program.ast;
        let counter =
            if items.is_none() { self.program.lone_variable(parts.pattern) } else { None };
        self.ir.function.blocks[header].par = Some(Box::new(ParMark {
            counter: counter
                .map_or("_", |counter| ast.text(self.program.locals[counter].name))
                .into(),
            fixed: par.levels.iter().filter_map(|&name| Level::named(ast.text(name))).collect(),
            reductions: reductions.iter().map(|open| open.reduction).collect(),
            span: head,
        }));
        self.unit
    }

    fn extent(&mut self, range: Range) -> Extent {
        let Range { low, high, inclusive, stride, descends } = range;
        let index_ty: Type = self.unsigned_scalar(low).into();
        let ir = &mut self.ir;
        let any = ir.prim(if inclusive { Prim::Le } else { Prim::Lt }, &[low, high]);
        let one = ir.bits(ir.ty(low), 1);
        let top = if inclusive { high } else { ir.prim(Prim::Sub, &[high, one]) };
        let distance =
            if ir.as_int(low) == Some(0) { top } else { ir.prim(Prim::Sub, &[top, low]) };
        let mut first_counter = if descends { top } else { low };
        let mut last_index = ir.convert(distance, index_ty);
        if let Some(stride) = stride {
            last_index = ir.prim(Prim::Div, &[last_index, stride.size]);
            if range.is_measured_from_far_end() {
                // The counter starts a whole number of steps from that end.
                let reach = ir.prim(Prim::Mul, &[last_index, stride.size]);
                let reach = ir.convert(reach, ir.ty(low));
                first_counter = if descends {
                    ir.prim(Prim::Add, &[low, reach])
                } else {
                    ir.prim(Prim::Sub, &[top, reach])
                };
            }
        }
        // The index is divided among all the lanes of a dispatch, whose number needs 32 bits.
        if index_ty.width() < Some(32) {
            last_index = ir.convert(last_index, Type::U32);
        }
        Extent { any, first_counter, last_index }
    }

    /// The value of a range at an index, where `first` is that at index 0.
    fn counter_at(&mut self, range: Range, first: Value, index: Value) -> Value {
        let index = self.ir.convert(index, self.unsigned_scalar(first).into());
        let reach = match range.stride {
            Some(stride) => self.ir.prim(Prim::Mul, &[index, stride.size]),
            None => index,
        };
        let reach = self.ir.convert(reach, self.ir.ty(first));
        if range.descends {
            self.ir.prim(Prim::Sub, &[first, reach])
        } else if self.ir.as_int(first) == Some(0) {
            reach
        } else {
            self.ir.prim(Prim::Add, &[first, reach])
        }
    }

    /// Begins the reduction into a place of a `reduce` clause.
    fn open_reduction(&mut self, place: &'a Expr<'a>) -> OpenReduction {
        let reductions = &self.program.reductions;
        let reduction = Reduction { prim: reductions.operations[&place.id], span: place.span };
        let target = match reductions.outer.get(&place.id) {
            // A loop around this one reduces into the place too, and gets this loop's result.
            Some(outer) => self.partial_results[outer].clone(),
            None => self.place(place),
        };
        if let Root::Choice(_) = target.root {
            let error = reknit_syntax::Diagnostic::error(
                place.span,
                "a reduction needs one place, and this reference may lead to several",
            );
            self.fail(error.help("reduce into a local, and write that through the reference"));
        }
        let partial = Place::new(Root::Slot(self.slots.add(target.ty)), target.ty);
        self.partial_results.insert(place.id, partial.clone());
        OpenReduction { reduction, target, partial }
    }

    /// The value that a partial result starts from.
    fn first_partial(&mut self, OpenReduction { reduction, target, .. }: &OpenReduction) -> Value {
        self.ir.span = reduction.span;
        match reduction.identity(target.ty.scalar().expect("a scalar or a vector is reduced")) {
            Some(bits) => self.ir.bits(target.ty, bits),
            None => self.read(target),
        }
    }

    /// Lowers an assignment that updates a reduction.
    pub(crate) fn update_reduction(&mut self, assignment: &Expr, update: Update<'a>) {
        let operand = self.value(update.operand);
        let partial = self.partial_results[&update.reduction].clone();
        self.at(assignment);
        self.fold_into(&partial, self.program.reductions.operations[&update.reduction], operand);
    }

    /// After the loop, folds each partial result into its place. Those for buffers get a block to
    /// themselves, since only one lane will run them, while every lane needs the locals.
    fn close_reductions(&mut self, reductions: &[OpenReduction], partials: &[Value]) {
        let (into_buffers, into_locals): (Vec<_>, Vec<_>) = reductions
            .iter()
            .zip(partials)
            .partition(|(open, _)| self.is_in_buffer(open.target.root));
        for (open, &partial) in into_buffers {
            self.close_reduction(open, partial);
        }
        let after = self.new_block();
        self.ir.jump(after, &[]);
        self.ir.move_to(after);
        for (open, &partial) in into_locals {
            self.close_reduction(open, partial);
        }
    }

    fn close_reduction(&mut self, open: &OpenReduction, partial: Value) {
        self.ir.span = open.reduction.span;
        self.fold_into(&open.target, open.reduction.prim, partial);
    }

    fn fold_into(&mut self, place: &Place, prim: Prim, operand: Value) {
        let old = self.read(place);
        let new = self.binary(prim, old, operand);
        self.write(place, new);
    }

    fn is_in_buffer(&self, root: Root) -> bool {
        self.variable_of(root).is_some_and(|var| self.shared.vars[var].space != Space::Local)
    }
}
