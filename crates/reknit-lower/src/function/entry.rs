//! The beginning and the end of a function: its parameters become variables, and once the body is
//! lowered, its slots become SSA values.

use reknit_ir::{Span, Terminator, Type, Value, Var};
use reknit_sema::Local;
use reknit_syntax::ast::Item;

use super::Lowerer;
use super::faults::Fault;
use super::places::{Home, Place, Root};
use super::slices::Window;
use crate::instance::{Referent, Step};

impl<'a> Lowerer<'a, '_> {
    /// Lowers the whole function, and gives the faults that are errors if their code can run.
    /// `push` is a kernel's block of push constants.
    pub(crate) fn function(
        mut self,
        item: &Item<'a>,
        referents: &[Referent],
        push: Option<Var>,
    ) -> Vec<Fault> {
        let body = item.as_function().expect("only a kernel or a helper has instances").body;
        let info = &self.program.functions[item.id];
        let mut referents = referents.iter();
        let mut next_field = 0;
        for &param in &info.params {
            let data = &self.program.locals[param];
            self.ir.span = data.name.span;
            if data.kind.is_reference() {
                self.bind_reference(
                    param,
                    referents.next().expect("each reference has a referent"),
                );
            } else if let Some(block) = push {
                self.bind_push_constant(param, block, next_field);
                next_field += 1;
            } else {
                self.bind_value(param);
            }
        }

        let result = self.value(body);
        // The return that is not written stands at the closing brace.
        self.ir.span = Span { start: body.span.end - 1, end: body.span.end };
        let has_result = self.ir.function.result != Type::UNIT;
        self.ir.end(Terminator::Return(has_result.then_some(result)));
        self.finish(info.is_convergent)
    }

    /// Adds a parameter to the function in the IR.
    fn receive(&mut self, ty: Type) -> Value {
        let entry = self.ir.block;
        self.ir.function.add_param(entry, ty, self.ir.span)
    }

    fn bind_value(&mut self, param: Local) {
        let ty = self.translate(self.program.locals[param].ty);
        let value = self.receive(ty);
        self.declare(param, Some(value), false);
    }

    /// Rebuilds the place that the caller named, from the indices that it passes.
    fn bind_reference(&mut self, param: Local, referent: &Referent) {
        let mut place = self.memory(referent.var);
        for &step in &referent.steps {
            let index = match step {
                Step::Field(field) => self.u32(field),
                Step::Index => self.receive(Type::U32),
            };
            self.step(&mut place, index);
        }
        if referent.is_sub_slice {
            let start = self.receive(Type::U32);
            let len = self.receive(Type::U32);
            place.window = Some(Window { start, len, written_len: None });
        }
        self.set_home(param, Home { place, is_assigned: None });
    }

    /// Loads a kernel's value parameter, unless nothing uses it.
    fn bind_push_constant(&mut self, param: Local, block: Var, field: u32) {
        let data = &self.program.locals[param];
        let mut place = Place::new(Root::Memory(block), self.translate(data.ty));
        place.path.push(self.u32(field));
        let value = data.is_used.then(|| self.read(&place));
        self.declare(param, value, false);
    }

    /// Turns the function's variables into SSA values, and leaves its blocks in order.
    fn finish(mut self, is_convergent: bool) -> Vec<Fault> {
        let cfg = self.ir.function.bare_cfg();
        // The check that variables are assigned has a flag for each one in doubt.
        let has_flags = !self.demands.is_empty();
        self.construct_ssa(&cfg);

        // Which loop a block is within matters only to convergent operations and to `#[uniform]`.
        let mut blocks = self.ir.function.blocks.values();
        if is_convergent || blocks.any(|block| block.uniform_branch || block.uniform_loop) {
            self.settle_convergence();
        } else {
            for block in self.ir.function.blocks.values_mut() {
                block.within = None;
            }
        }
        self.ir.function.sort_blocks_in(&cfg);
        if has_flags {
            // Nothing reads the flags any more.
            self.ir.function.prune_params();
        }
        self.ir.function.shrink_to_fit();
        self.sorted_faults(&cfg)
    }
}
