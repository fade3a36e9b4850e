//! The beginning and the end of a function: its parameters become variables, and once the body is
//! lowered, its slots become SSA values.

use reknit_ir::{Span, Terminator, Type, Value, Var};
use reknit_sema::{Code, Local, TyKind};
use reknit_syntax::ast::Pattern;

use super::bundles::Bundle;
use super::faults::Fault;
use super::places::{Home, Place, Root};
use super::{Lowerer, Subject};
use crate::version::{Shape, Version};

impl<'a> Lowerer<'a, '_> {
    /// Lowers the whole function, and gives the faults that are errors if their code can run.
    /// `push` is a kernel's block of push constants.
    pub(crate) fn function(mut self, version: &Version, push: Option<Var>) -> Vec<Fault> {
        let (program, body) = (self.program, self.body);
        let instance = &program.instances[version.instance];
        let mut shapes = version.shapes.iter();
        let patterns: Vec<&Pattern> = match instance.code {
            Code::Function(item) => {
                let item = program.ast.items[item];
                self.ir.function.reserve(item.size as usize);
                self.slots = reknit_ir::ssa::Slots::with_capacity(item.size as usize / 4);
                item.as_function()
                    .iter()
                    .flat_map(|function| function.params)
                    .map(|param| param.pattern)
                    .collect()
            }
            Code::Closure(expr) => {
                let info = &program.closures[&expr];
                self.ir.span = info.span;
                self.bind_captures(
                    info.captures.iter().map(|capture| capture.local),
                    shapes.next(),
                );
                info.syntax.params.iter().map(|param| param.pattern).collect()
            }
            Code::Constant(_) => Vec::new(),
        };
        // All parameters come first, since a pattern with `|` may end the entry block.
        let mut received = Vec::new();
        let mut next_field = 0;
        for (pattern, &ty) in patterns.into_iter().zip(&instance.params) {
            self.ir.span = pattern.span;
            let lone = program.lone_variable(pattern);
            if program.types.is_indirect(ty) {
                received.push((pattern, self.receive_bundle(shapes.next())));
            } else if let Some((block, param)) = push.zip(lone) {
                self.bind_push_constant(param, block, next_field);
                next_field += 1;
            } else {
                let ty = self.translate(ty);
                let value = if ty == Type::UNIT { self.unit } else { self.receive(ty) };
                match lone.filter(|&param| !self.is_indirect_local(param)) {
                    Some(param) => self.declare(param, Some(value), false),
                    None => received.push((pattern, Bundle::Data(self.whole(value)))),
                }
            }
        }
        for (pattern, value) in received {
            self.bind(pattern, &value, false);
        }

        let result = self.value(body);
        // The return that is not written stands at the closing brace.
        self.ir.span = Span { start: body.span.end - 1, end: body.span.end };
        let has_result = self.ir.function.result != Type::UNIT;
        self.ir.end(Terminator::Return(has_result.then_some(result)));
        self.finish(instance.is_convergent)
    }

    /// Adds a parameter to the function in the IR.
    fn receive(&mut self, ty: Type) -> Value {
        self.ir.function.add_param(reknit_ir::Block::new(0), ty, self.ir.span)
    }

    /// Rebuilds what the caller named, from the values that it passes.
    fn receive_bundle(&mut self, shape: Option<&Shape>) -> Bundle {
        match shape {
            // The caller had nothing to pass, so no lane makes this call.
            None | Some(Shape::Value(_)) => Bundle::Never,
            Some(shape) => self.assemble(shape, &mut Self::receive),
        }
    }

    /// Gives the variables that a closure captures their homes in it.
    fn bind_captures(&mut self, locals: impl Iterator<Item = Local>, shape: Option<&Shape>) {
        let captures = if let Bundle::Group(captures) = self.receive_bundle(shape) {
            captures
        } else {
            Vec::new()
        };
        for (local, capture) in
            locals.zip(captures.into_iter().chain(std::iter::repeat(Bundle::Never)))
        {
            let ty = self.concrete(self.program.locals[local].ty);
            let is_reference = matches!(self.program.types[ty], TyKind::Reference { .. });
            let bundle = match if is_reference { capture } else { self.follow(capture) } {
                Bundle::State(place) => Bundle::Data(place),
                other => other,
            };
            self.set_home(local, Home { bundle, is_assigned: None });
        }
    }

    /// Loads a kernel's value parameter, unless nothing uses it.
    fn bind_push_constant(&mut self, param: Local, block: Var, field: u32) {
        let data = &self.program.locals[param];
        let mut place = Place::new(Root::Memory(block), self.translate(self.concrete(data.ty)));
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
        if self.subject != Subject::Function {
            return self.faults;
        }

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
