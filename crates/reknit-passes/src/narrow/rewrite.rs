//! The walk that the passes of this folder share: it goes over a function's instructions in order, and
//! lets a pass replace each with any number of others.

use cranelift_entity::SecondaryMap;
use reknit_cfg::Cfg;
use reknit_ir::{Args, Builder, Inst, Value};

use crate::inline::is_header;

/// What a pass does to each instruction.
pub(super) trait Pass {
    /// Adds the code that takes the place of an instruction, and gives its value, or `None` to keep the
    /// instruction. `old` has its arguments as they were.
    fn replace(&mut self, rewriter: &mut Rewriter, value: Value, old: &Inst) -> Option<Value>;

    /// Is called after the last instruction of each block.
    fn end_block(&mut self, _rewriter: &mut Rewriter) {}
}

pub(super) struct Rewriter<'a> {
    pub b: Builder<'a>,
    /// What stands for each value that has been replaced.
    replaced: SecondaryMap<Value, Option<Value>>,
}

impl<'a> Rewriter<'a> {
    pub fn new(b: Builder<'a>) -> Self {
        b.function.sort_blocks();
        Self { b, replaced: SecondaryMap::new() }
    }

    /// What stands for a value by now.
    pub fn current(&self, value: Value) -> Value {
        self.replaced[value].unwrap_or(value)
    }

    /// The same for each of some values.
    pub fn all_current(&self, values: &[Value]) -> Args {
        values.iter().map(|&value| self.current(value)).collect()
    }

    pub fn set_replacement(&mut self, old: Value, new: Value) {
        self.replaced[old] = Some(new);
    }

    /// Runs a pass. The blocks are in reverse postorder, so each value is replaced before its uses.
    pub fn run(mut self, pass: &mut impl Pass) {
        let cfg = Cfg::new(self.b.function);
        for &block in cfg.order() {
            // The pass may add a loop, and then goes on in a new block. If it was split off a header, that
            // block must name the header itself.
            let is_convergent_header = cfg.is_convergent(block) && is_header(&cfg, block);
            let data = &mut self.b.function.blocks[block];
            self.b.within = if is_convergent_header { Some(block) } else { data.within };
            self.b.block = block;
            let (mut terminator, span) = (std::mem::take(&mut data.terminator), data.span);

            for value in std::mem::take(&mut data.insts) {
                let old = self.b.function[value].clone();
                self.b.span = old.span;
                if let Some(new) = pass.replace(&mut self, value, &old) {
                    self.set_replacement(value, new);
                } else {
                    self.b.function.values[value].args = self.all_current(&old.args);
                    self.b.function.blocks[self.b.block].insts.push(value);
                }
            }
            pass.end_block(&mut self);
            terminator.map_uses(|value| self.current(value));
            self.b.span = span;
            self.b.end(terminator);
        }
        self.b.function.sort_blocks();
    }
}
