//! The last step of SSA construction: replaces each read of a slot with the value that reaches it.
//!
//! 1. A walk of the dominator tree finds the definition that each read sees, and the one that each
//!    edge passes for each planned parameter of its target.
//! 2. A planned parameter is *live* if a read sees it, or if it is passed to a live one.
//! 3. The function gets the live parameters and their arguments, and loses its reads.

use cranelift_entity::{EntityRef, packed_option::PackedOption};

use super::{Access, Phi, Plan};
use crate::{Consts, Function, Op, Slot, Value};

/// What a slot holds at some point.
#[derive(Clone, Copy)]
enum Definition {
    /// Nothing has been written to this slot.
    Undefined(Slot),
    /// The value of a write. It may itself stand for a read.
    Value(Value),
    /// A planned parameter.
    Phi(Phi),
}

/// A read of a slot.
#[derive(Clone, Copy)]
struct Read {
    /// The value that stands for it in the function.
    placeholder: Value,
    sees: Definition,
}

/// What one edge passes for one planned parameter.
#[derive(Clone, Copy)]
struct Argument {
    definition: Definition,
    /// The index of the previous argument for the same parameter, or [`NONE`].
    previous: u32,
}

const NONE: u32 = u32::MAX;

/// What the walk of the dominator tree finds.
struct Reaching {
    /// Each read, after those that it depends on.
    reads: Vec<Read>,
    /// The arguments, by block, then by edge, then by parameter of the edge's target.
    arguments: Vec<Argument>,
    /// For each planned parameter, the index of its last argument.
    last_argument: Vec<u32>,
    /// For each reachable block, the index of the first argument that it passes.
    first_argument: Vec<u32>,
}

/// A definition that the walk has replaced, and must restore when it leaves a subtree.
struct Shadowed {
    /// The position in the preorder at which that subtree ends.
    until: u32,
    slot: Slot,
    definition: Definition,
}

/// What each value has become.
pub struct Renamed(Vec<Value>);

impl Renamed {
    /// The value that replaces a read. Any other value is given back as it is.
    #[inline]
    pub fn get(&self, value: Value) -> Value {
        self.0.get(value.index()).copied().unwrap_or(value)
    }

    fn set(&mut self, placeholder: Value, value: Value) {
        self.0[placeholder.index()] = value;
    }
}

impl Plan<'_> {
    /// Replaces the reads in the reachable blocks, and adds the parameters that they need.
    pub fn apply(self, function: &mut Function, consts: &mut Consts) -> Renamed {
        let reaching = self.find_reaching_definitions();
        let params = self.live_params(&reaching, function);
        let mut value_of = |function: &mut Function, renamed: &Renamed, definition| match definition
        {
            Definition::Value(value) => renamed.get(value),
            Definition::Phi(phi) => params[phi.index()].expect("what a read leads to is live"),
            Definition::Undefined(slot) => {
                let undefined = consts.undefined(self.slots.slots[slot].ty);
                function.constant(consts, undefined)
            }
        };

        // A read may see a write of an earlier read. That one is resolved first, so no chains form.
        let mut renamed = Renamed((0..function.values.len() as u32).map(Value::from_u32).collect());
        for read in &reaching.reads {
            let value = value_of(function, &renamed, read.sees);
            renamed.set(read.placeholder, value);
        }
        for inst in function.values.values_mut() {
            for arg in &mut inst.args {
                *arg = renamed.get(*arg);
            }
        }

        for block in function.blocks.keys().filter(|&block| self.cfg.is_reachable(block)) {
            let data = &mut function.blocks[block];
            for param in self.phis_of(block).filter_map(|(phi, _)| params[phi.index()].expand()) {
                data.params.push(param);
                // Until here the value may have been an `Op::Get`.
                let inst = &mut function.values[param];
                inst.op = Op::Param;
                inst.span = data.span;
            }
            data.terminator.map_uses(|value| renamed.get(value));

            // These loops meet the block's arguments in the order in which the walk noted them.
            let first = reaching.first_argument[block.index()] as usize;
            let mut arguments = reaching.arguments[first..].iter();
            for (index, &target) in self.cfg.successors(block).iter().enumerate() {
                for ((phi, _), argument) in self.phis_of(target).zip(&mut arguments) {
                    if params[phi.index()].is_some() {
                        let arg = value_of(function, &renamed, argument.definition);
                        function.blocks[block].terminator.edges_mut()[index].args.push(arg);
                    }
                }
            }
        }
        renamed
    }

    /// Walks the dominator tree in preorder, and keeps track of each slot's definition on the way.
    fn find_reaching_definitions(&self) -> Reaching {
        let accesses = &self.slots.accesses;
        let block_count = self.cfg.block_count();
        // Link the accesses of each block into a list, in order.
        let mut first_access = vec![PackedOption::<Access>::default(); block_count];
        let mut next_access = vec![PackedOption::default(); accesses.len()];
        for (access, data) in accesses.iter().rev() {
            next_access[access.index()] = first_access[data.block.index()];
            first_access[data.block.index()] = access.into();
        }

        let mut reaching = Reaching {
            reads: Vec::with_capacity(accesses.len()),
            arguments: Vec::with_capacity(self.arguments),
            last_argument: vec![NONE; self.phis.len()],
            first_argument: vec![NONE; block_count],
        };
        let mut current: Vec<_> = self.slots.slots.keys().map(Definition::Undefined).collect();
        let mut shadowed: Vec<Shadowed> = Vec::with_capacity(accesses.len());
        for (position, &block) in (0..).zip(self.dominators.preorder()) {
            // Undo the definitions of the blocks that do not dominate this one.
            while let Some(old) = shadowed.pop_if(|old| old.until <= position) {
                current[old.slot.index()] = old.definition;
            }
            let until = self.dominators.span(block).end as u32;
            let mut define = |current: &mut [Definition], slot: Slot, new| {
                shadowed.push(Shadowed { until, slot, definition: current[slot.index()] });
                current[slot.index()] = new;
            };

            for (phi, slot) in self.phis_of(block) {
                define(&mut current, slot, Definition::Phi(phi));
            }
            let mut link = first_access[block.index()];
            while let Some(access) = link.expand() {
                let data = &accesses[access];
                if data.is_write {
                    define(&mut current, data.slot, Definition::Value(data.value));
                } else {
                    let sees = current[data.slot.index()];
                    reaching.reads.push(Read { placeholder: data.value, sees });
                }
                link = next_access[access.index()];
            }

            reaching.first_argument[block.index()] = reaching.arguments.len() as u32;
            for &target in self.cfg.successors(block) {
                for (phi, slot) in self.phis_of(target) {
                    let previous = reaching.last_argument[phi.index()];
                    reaching.last_argument[phi.index()] = reaching.arguments.len() as u32;
                    let definition = current[slot.index()];
                    reaching.arguments.push(Argument { definition, previous });
                }
            }
        }
        reaching
    }

    /// The value for each planned parameter that is live; none for the others.
    fn live_params(
        &self,
        reaching: &Reaching,
        function: &mut Function,
    ) -> Vec<PackedOption<Value>> {
        let mut params = vec![PackedOption::default(); self.phis.len()];
        let mut work = Vec::with_capacity(params.len());
        // The placeholder of the first read that sees a parameter becomes that parameter.
        for read in &reaching.reads {
            if let Definition::Phi(phi) = read.sees
                && params[phi.index()].is_none()
            {
                params[phi.index()] = read.placeholder.into();
                work.push(phi);
            }
        }
        // A parameter that is only passed on to live ones needs a new value.
        while let Some(phi) = work.pop() {
            let mut link = reaching.last_argument[phi.index()];
            while link != NONE {
                let Argument { definition, previous } = reaching.arguments[link as usize];
                if let Definition::Phi(source) = definition
                    && params[source.index()].is_none()
                {
                    let param = self.slots.param_for(self.phis[source].slot);
                    params[source.index()] = function.values.push(param).into();
                    work.push(source);
                }
                link = previous;
            }
        }
        params
    }
}
