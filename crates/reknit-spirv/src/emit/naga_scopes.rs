//! Keeps the operands of atomics and subgroup operations where naga can see them.
//!
//! In SPIR-V a value may be used wherever its definition dominates. naga turns a function into
//! nested statements, where a value is visible only to the end of the loop or the arm that defines
//! it. For most instructions it then passes the value through a variable. For an atomic it loses
//! the value, and for a subgroup operation naga 29 and 30 panic:
//!
//! ```text
//! while i < n { sum += x[i]; i += 1; }  total = subgroup_add(sum);
//! ```
//!
//! `OpCopyObject` is among the instructions that it handles, so such an operand is copied right
//! before its use. Drivers make no code for the copy.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use reknit_cfg::{Block, Construct, Listing, Operand, Repair};
use reknit_ir::{Op, Prim, Value};
use reknit_passes::Workaround;
use spirv::{Op as Spv, Word};

use super::code::Val;
use super::function::FunctionEmitter;

/// The nodes of the listing in which a value is visible, from the one that defines it on.
type Scope = Range<usize>;

/// The scope of each definition in a function.
#[derive(Default)]
pub(super) struct Scopes {
    /// The scope of what each block defines.
    of_blocks: SecondaryMap<Block, Scope>,
    /// The scope of each of [`Repair::phis`].
    of_phis: Vec<Scope>,
}

impl Scopes {
    /// Finds the scopes in one walk over the listing, in which each construct is a range of nodes.
    pub fn new(listing: &Listing, repair: &Repair<Value, Word>) -> Self {
        let mut of_nodes = Vec::with_capacity(listing.nodes().len());
        let mut of_blocks = SecondaryMap::new();
        // Where the constructs around the node end, innermost last.
        let mut ends = vec![listing.nodes().len()];
        for (node, data) in listing.nodes() {
            let start = node.index();
            while ends.pop_if(|end| *end <= start).is_some() {}
            // A loop's header is inside the loop. To naga its continue target is a statement
            // apart, which sees little of the body, and which nothing follows.
            if let Some(Construct::Loop { merge, latch, .. }) = data.construct {
                ends.extend([merge.index(), latch.index()]);
            }
            let scope = start..ends[ends.len() - 1];
            for &block in listing.blocks(node) {
                of_blocks[block] = scope.clone();
            }
            of_nodes.push(scope);
            // The header of a selection is outside it.
            if let Some(Construct::Selection { merge }) = data.construct {
                ends.push(merge.index());
            }
        }
        let of_phis = repair.phis.iter().map(|phi| of_nodes[phi.node.index()].clone()).collect();
        Self { of_blocks, of_phis }
    }
}

impl FunctionEmitter<'_, '_> {
    /// An operand for an atomic or a subgroup operation in the block that is being written.
    pub(super) fn val_in_scope(&mut self, value: Value) -> Val {
        let val = self.val(value);
        // With another id than its own, the value was carried here through a phi or a variable.
        let is_carried = self.ids[value] != 0 && self.ids[value] != val.id;
        if !is_carried && self.is_in_scope(value) || !self.emitter.has(Workaround::NagaScopes) {
            return val;
        }
        self.emitter.raw(Spv::CopyObject, val.ty, &[val.id])
    }

    /// Whether the definition of a value is surely visible in the block that is being written.
    fn is_in_scope(&self, mut value: Value) -> bool {
        let here = self.scopes.of_blocks[self.block].start;
        loop {
            // A constant has no home, and is visible everywhere.
            let Some(home) = self.homes[value].expand() else { return true };
            let op = self.function[value].op;
            match self.params[value] {
                // These may be written as nothing, as `abs` of a `u32` is. The id is then that of
                // the argument, which may have a smaller scope.
                None if matches!(op, Op::Prim(Prim::Abs | Prim::Any | Prim::All)) => return false,
                None => return self.scopes.of_blocks[home].contains(&here),
                // A block parameter that needed no phi stands for the value that it is passed.
                Some(Operand::Value(passed)) => value = passed,
                Some(Operand::Phi(phi)) => {
                    return self.scopes.of_phis[phi as usize].contains(&here);
                }
                Some(_) => return false,
            }
        }
    }
}
