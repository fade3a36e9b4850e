//! Writes the control flow of one function from its structured listing: labels, phis, merge
//! instructions and branches.
//!
//! What the blocks compute comes from a [`Source`], which is either a function of reknit's IR or
//! one of another compiler's module. Each node of the listing becomes one block of SPIR-V:
//!
//! ```text
//! OpLabel
//! the function's variables, if this is the first node
//! the phis that SSA repair has placed here
//! for each block of the source that runs in the node:
//!     loads from the slots of SSA repair
//!     the block's own instructions
//!     stores to those slots
//!     the choice of a value for the label, if that depends on the block's branch
//! the merge instruction and the branch
//! ```
//!
//! *The label* is the structurizer's variable that says which block a lane is on its way to. It has
//! nothing to do with `OpLabel`.

mod branches;

use reknit_cfg::{Block, Cfg, Exit, Listing, Node, Operand, Phi, Repair};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Op, StorageClass, Word};

use crate::stream::Stream;

/// What a block with several targets branches on.
pub enum Selector {
    /// A branch that goes to `yes` if the condition holds, and otherwise to its other target.
    Bool { condition: Word, yes: Block },
    /// A switch.
    Int {
        /// The id of the integer that it switches on.
        selector: Word,
        /// The id of that integer's type.
        ty: Word,
        /// Whether that type has 64 bits.
        is_wide: bool,
        /// The value and the target of each case.
        cases: Vec<(u64, Block)>,
        /// The target for all other values.
        default: Block,
    },
}

/// A function whose blocks can be written one by one. The methods that return the id of a type or
/// of a constant declare it if need be.
pub trait Source {
    /// How the source names its SSA values.
    type Value: Copy + PartialEq;

    /// The stream to which the function is written.
    fn stream(&mut self) -> &mut Stream;
    /// The type of a condition.
    fn bool_type(&mut self) -> Word;
    /// The type of the label: a 32-bit unsigned integer.
    fn label_type(&mut self) -> Word;
    /// The type of a pointer to a variable of the function.
    fn pointer_type(&mut self, ty: Word) -> Word;
    /// An integer constant. `is_wide` says that its type has 64 bits.
    fn integer(&mut self, ty: Word, is_wide: bool, bits: u64) -> Word;
    /// A value of a type that no lane will read.
    fn undefined(&mut self, ty: Word) -> Word;
    /// Any value of a type, for a phi that a driver is not to fold away.
    fn placeholder(&mut self, ty: Word) -> Word;
    /// The id of a value whose definition has been written.
    fn id(&mut self, value: Self::Value) -> Word;
    /// Writes what must stand first in the function: its variables.
    fn prologue(&mut self);
    /// Writes a block's instructions, up to its terminator.
    fn block(&mut self, block: Block, ids: &Ids);
    /// What a block with several targets branches on. It is called right after the block is
    /// written.
    fn selector(&mut self, block: Block) -> Selector;
    /// Writes the terminator of a block that has no targets, right after the block.
    fn leave(&mut self, block: Block);
    /// The words that end the merge instruction of the loop with this header.
    fn loop_control(&mut self, _header: Block) -> SmallVec<[Word; 2]> {
        SmallVec::from_slice(&[0])
    }
    /// The word that ends the merge instruction of this block's branch.
    fn selection_control(&mut self, _block: Block) -> Word {
        0
    }
    /// The weights of the true and the false side of this block's branch.
    fn weights(&mut self, _block: Block) -> Option<[Word; 2]> {
        None
    }
    /// The id for a node that begins with this block, if it is not to be a new one.
    fn label_id(&mut self, _block: Block) -> Option<Word> {
        None
    }
    /// The id for one of [`Repair::phis`], if it is not to be a new one.
    fn phi_id(&mut self, _phi: u32) -> Option<Word> {
        None
    }
    /// Is called with the variable that was declared for each of [`Repair::slots`].
    fn declared_slot(&mut self, _id: Word, _ty: Word) {}
}

/// The ids of what the structurizer adds.
pub struct Ids {
    /// The id of each node's `OpLabel`.
    nodes: Vec<Word>,
    /// The id of each of [`Repair::phis`].
    phis: Vec<Word>,
    /// The variables for [`Repair::slots`] have consecutive ids from this one on.
    first_slot: Word,
    /// [`Repair::loads`] have consecutive ids from this one on.
    first_load: Word,
    /// For each written block whose branch decides the label, the value that it chose.
    choices: FxHashMap<Block, Word>,
}

impl Ids {
    /// Numbers everything in advance, since branches and phis refer to what stands later.
    fn new<S: Source>(source: &mut S, listing: &Listing, repair: &Repair<S::Value, Word>) -> Self {
        let mut nodes = Vec::with_capacity(listing.nodes().len());
        for (node, _) in listing.nodes() {
            let kept = listing.blocks(node).first().and_then(|&block| source.label_id(block));
            nodes.push(kept.unwrap_or_else(|| source.stream().id()));
        }
        let mut phis = Vec::with_capacity(repair.phis.len());
        for phi in 0..repair.phis.len() as u32 {
            phis.push(source.phi_id(phi).unwrap_or_else(|| source.stream().id()));
        }
        let first_slot = source.stream().ids(repair.slots.len());
        let first_load = source.stream().ids(repair.loads.len());
        Self { nodes, phis, first_slot, first_load, choices: FxHashMap::default() }
    }

    fn node(&self, node: Node) -> Word {
        self.nodes[node.index()]
    }

    /// The id of an operand of type `ty`.
    pub fn of<S: Source>(&self, source: &mut S, operand: Operand<S::Value>, ty: Word) -> Word {
        match operand {
            Operand::Value(value) => source.id(value),
            Operand::Phi(phi) => self.phis[phi as usize],
            Operand::Load(load) => self.first_load + load,
            Operand::Label(label) => source.integer(ty, false, label.into()),
            Operand::Choice(block) => self.choices[&block],
            Operand::Undefined => source.undefined(ty),
        }
    }
}

/// A phi that has been written with zeros for its input values. An input may be defined later in
/// the function than the phi, and has no id until then.
struct UnfinishedPhi<'a, V> {
    phi: &'a Phi<V, Word>,
    /// The position of its first input in the stream.
    first_input: usize,
}

/// Writes the function's body. `repair` must hold all the phis, loads and stores that the source's
/// own values need. Those for the label are added here.
pub fn write<S: Source>(
    source: &mut S,
    cfg: &Cfg,
    listing: &Listing,
    mut repair: Repair<S::Value, Word>,
) {
    let labels = if listing.has_labels() { repair.labels(source.label_type()) } else { Vec::new() };
    let mut ids = Ids::new(source, listing, &repair);
    // Each of these is in the order of the listing, so the walk below takes from its front.
    let mut phis = sorted(&repair.phis, |phi| phi.node).peekable();
    let mut loads = sorted(&repair.loads, |&(block, _)| listing.position(block)).peekable();
    let mut stores = sorted(&repair.stores, |&(block, ..)| listing.position(block)).peekable();
    let mut labels = labels.into_iter().peekable();
    let mut unfinished = Vec::with_capacity(repair.phis.len());
    let mut inputs = Vec::new();

    for (node, _) in listing.nodes() {
        source.stream().inst(Op::Label, &[ids.node(node)]);
        if node.index() == 0 {
            declare_slots(source, &ids, &repair.slots);
            source.prologue();
        }
        while let Some((index, phi)) = phis.next_if(|(_, phi)| phi.node == node) {
            inputs.clear();
            for &(from, _) in &phi.inputs {
                inputs.extend([0, ids.node(from)]);
            }
            let stream = source.stream();
            // The opcode, the type and the result come before the inputs.
            unfinished.push(UnfinishedPhi { phi, first_input: stream.words.len() + 3 });
            stream.parts(Op::Phi, &[phi.ty, ids.phis[index as usize]], &inputs);
        }
        for &block in listing.blocks(node) {
            while let Some((index, &(_, slot))) = loads.next_if(|&(_, &(at, _))| at == block) {
                let ty = repair.slots[slot as usize];
                let variable = ids.first_slot + slot;
                source.stream().inst(Op::Load, &[ty, ids.first_load + index, variable]);
            }
            source.block(block, &ids);
            while let Some((_, &(_, slot, value))) = stores.next_if(|&(_, &(at, ..))| at == block) {
                let value = ids.of(source, value, repair.slots[slot as usize]);
                source.stream().inst(Op::Store, &[ids.first_slot + slot, value]);
            }
            if listing.labels(block).len() > 1 {
                let selector = source.selector(block);
                let choice = branches::choose(source, &selector, listing.labels(block));
                ids.choices.insert(block, choice);
            }
        }
        let mut label = None;
        if let Some((_, operand)) = labels.next_if(|&(tester, _)| tester == node) {
            let ty = source.label_type();
            label = Some(ids.of(source, operand, ty));
        }
        branches::Branch { cfg, listing, ids: &ids, node }.write(source, label);
    }
    finish_phis(source, listing, &ids, &unfinished);
}

/// Declares a variable for each slot of SSA repair, given their types.
fn declare_slots(source: &mut impl Source, ids: &Ids, types: &[Word]) {
    for (slot, &ty) in (ids.first_slot..).zip(types) {
        let pointer = source.pointer_type(ty);
        source.stream().inst(Op::Variable, &[pointer, slot, StorageClass::Function as Word]);
        source.declared_slot(slot, ty);
    }
}

/// Fills in the input values of the phis, once the whole function has been written.
fn finish_phis<S: Source>(
    source: &mut S,
    listing: &Listing,
    ids: &Ids,
    unfinished: &[UnfinishedPhi<S::Value>],
) {
    for &UnfinishedPhi { phi, first_input } in unfinished {
        // Each input is two words: a value, and the node that it comes from.
        for (position, &(from, input)) in (first_input..).step_by(2).zip(&phi.inputs) {
            let id = match (input, &listing[from].exit) {
                // An idle exit exists to make values leave the loop through phis. A driver would
                // fold such a phi away if its other input were undefined.
                (Operand::Undefined, Exit::Idle) => source.placeholder(phi.ty),
                _ => ids.of(source, input, phi.ty),
            };
            source.stream().words[position] = id;
        }
    }
}

/// The items with their indices, in the order of a key.
fn sorted<T, K: Ord>(items: &[T], key: impl Fn(&T) -> K) -> impl Iterator<Item = (Word, &T)> {
    let mut items: Vec<_> = (0..).zip(items).collect();
    items.sort_by_key(|&(_, item)| key(item));
    items.into_iter()
}
