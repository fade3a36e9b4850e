//! Finds what each read and each edge sees of a slot, and writes that into the function.

use cranelift_entity::{EntityRef, packed_option::PackedOption};

use super::{Access, Phi, Plan};
use crate::{Args, Consts, Function, Inst, Op, Slot, Span, Value};

/// What a slot holds.
#[derive(Clone, Copy)]
enum Held {
    Nothing(Slot),
    Value(Value),
    Phi(Phi),
}

/// What the walk of the dominator tree finds.
struct Seen {
    /// Each read, after those that it depends on.
    reads: Vec<(Value, Held)>,
    /// What each edge passes for each parameter of its target, with the number of the previous
    /// argument for that parameter.
    passed: Vec<(Held, u32)>,
    /// For each parameter, the number of its last argument.
    last: Vec<u32>,
    /// For each reachable block, the number of the first argument that it passes.
    starts: Vec<u32>,
}

const NONE: u32 = u32::MAX;

/// What each value has become.
pub struct Renamed(Vec<Value>);

impl Renamed {
    /// The value that a read came to; any other value itself.
    #[inline]
    pub fn get(&self, value: Value) -> Value {
        self.0.get(value.index()).copied().unwrap_or(value)
    }
}

impl Plan<'_> {
    /// Replaces the reads in the reachable blocks, and adds the parameters that they need.
    pub fn apply(self, function: &mut Function, consts: &mut Consts) -> Renamed {
        let seen = self.walk();
        let params = self.live(&seen, function);
        let mut renamed = Renamed((0..function.values.len() as u32).map(Value::from_u32).collect());
        let mut value = |function: &mut Function, renamed: &Renamed, held| match held {
            Held::Value(value) => renamed.get(value),
            Held::Phi(phi) => params[phi.index()].expect("what a read leads to is live"),
            Held::Nothing(slot) => {
                let undefined = consts.undefined(self.slots.slots[slot].0);
                function.constant(consts, undefined)
            }
        };
        for &(read, held) in &seen.reads {
            renamed.0[read.index()] = value(function, &renamed, held);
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
                let inst = &mut function.values[param];
                (inst.op, inst.span) = (Op::Param, data.span);
            }
            data.terminator.map_uses(|value| renamed.get(value));
            let mut passed = seen.passed[seen.starts[block.index()] as usize..].iter();
            for (index, &target) in self.cfg.successors(block).iter().enumerate() {
                for ((phi, _), &(held, _)) in self.phis_of(target).zip(&mut passed) {
                    if params[phi.index()].is_some() {
                        let arg = value(function, &renamed, held);
                        function.blocks[block].terminator.edges_mut()[index].args.push(arg);
                    }
                }
            }
        }
        renamed
    }

    fn walk(&self) -> Seen {
        let (accesses, count) = (&self.slots.accesses, self.cfg.block_count());
        // Each block's accesses, as a linked list.
        let mut first = vec![PackedOption::<Access>::default(); count];
        let mut next = vec![PackedOption::default(); accesses.len()];
        for (access, data) in accesses.iter().rev() {
            next[access.index()] = std::mem::replace(&mut first[data.block.index()], access.into());
        }
        let mut seen = Seen {
            reads: Vec::with_capacity(accesses.len()),
            passed: Vec::with_capacity(self.arguments),
            last: vec![NONE; self.phis.len()],
            starts: vec![NONE; count],
        };
        let mut current: Vec<Held> = self.slots.slots.keys().map(Held::Nothing).collect();
        // What slots held before, each with the position in the walk at which it holds again.
        let mut undo: Vec<(u32, Slot, Held)> = Vec::with_capacity(accesses.len());
        for (position, &block) in (0..).zip(self.dominators.preorder()) {
            while let Some((_, slot, old)) = undo.pop_if(|entry| entry.0 <= position) {
                current[slot.index()] = old;
            }
            let end = self.dominators.span(block).end as u32;
            let mut write = |current: &mut [Held], slot: Slot, held| {
                undo.push((end, slot, std::mem::replace(&mut current[slot.index()], held)));
            };
            for (phi, slot) in self.phis_of(block) {
                write(&mut current, slot, Held::Phi(phi));
            }
            let mut link = first[block.index()];
            while let Some(access) = link.expand() {
                let data = &accesses[access];
                match data.is_write {
                    true => write(&mut current, data.slot, Held::Value(data.value)),
                    false => seen.reads.push((data.value, current[data.slot.index()])),
                }
                link = next[access.index()];
            }
            seen.starts[block.index()] = seen.passed.len() as u32;
            for &target in self.cfg.successors(block) {
                for (phi, slot) in self.phis_of(target) {
                    let number = seen.passed.len() as u32;
                    let previous = std::mem::replace(&mut seen.last[phi.index()], number);
                    seen.passed.push((current[slot.index()], previous));
                }
            }
        }
        seen
    }

    /// A value for each parameter that a read leads to: that of a read, if one sees it directly.
    fn live(&self, seen: &Seen, function: &mut Function) -> Vec<PackedOption<Value>> {
        let mut params = vec![PackedOption::default(); self.phis.len()];
        let mut work = Vec::with_capacity(params.len());
        for &(read, held) in &seen.reads {
            if let Held::Phi(phi) = held
                && params[phi.index()].is_none()
            {
                params[phi.index()] = read.into();
                work.push(phi);
            }
        }
        while let Some(phi) = work.pop() {
            let mut link = seen.last[phi.index()];
            while let Some(&(held, previous)) = seen.passed.get(link as usize) {
                if let Held::Phi(source) = held
                    && params[source.index()].is_none()
                {
                    let ty = self.slots.slots[self.phis[source].0].0;
                    let inst = Inst { op: Op::Param, ty, args: Args::new(), span: Span::default() };
                    params[source.index()] = function.values.push(inst).into();
                    work.push(source);
                }
                link = previous;
            }
        }
        params
    }
}
