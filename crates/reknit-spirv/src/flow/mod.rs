//! Writes the control flow of one function from its structured listing: labels, phis, merge
//! instructions and branches. What the blocks compute comes from a [`Source`].

mod branches;

use reknit_cfg::{Block, Cfg, Exit, Listing, Node, Operand, Repair};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Op, StorageClass, Word};

use crate::stream::Stream;

/// What a block with several targets branches on.
pub enum Selector {
    Bool { condition: Word, yes: Block },
    Int { selector: Word, ty: Word, is_wide: bool, cases: Vec<(u64, Block)>, default: Block },
}

/// A function whose blocks can be written one by one.
pub trait Source {
    type Value: Copy + PartialEq;

    fn stream(&mut self) -> &mut Stream;
    fn bool_type(&mut self) -> Word;
    /// The type of the label: a 32-bit unsigned integer.
    fn label_type(&mut self) -> Word;
    /// The type of a pointer to a variable of the function.
    fn pointer_type(&mut self, ty: Word) -> Word;
    fn integer(&mut self, ty: Word, is_wide: bool, bits: u64) -> Word;
    fn undefined(&mut self, ty: Word) -> Word;
    /// Any value of a type, for a phi that a driver is not to fold away.
    fn placeholder(&mut self, ty: Word) -> Word;
    /// The id of a value whose definition has been written.
    fn id(&mut self, value: Self::Value) -> Word;
    /// Writes what must stand first in the function: its variables.
    fn prologue(&mut self);
    /// Writes a block's instructions, up to its terminator.
    fn block(&mut self, block: Block, ids: &Ids);
    /// Asked right after the block is written.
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
    /// Told of the variable for each of [`Repair::slots`].
    fn declared_slot(&mut self, _id: Word, _ty: Word) {}
}

/// The ids of what the structurizer adds.
pub struct Ids {
    nodes: Vec<Word>,
    phis: Vec<Word>,
    slots: Word,
    loads: Word,
    choices: FxHashMap<Block, Word>,
}

impl Ids {
    fn node(&self, node: Node) -> Word {
        self.nodes[node.index()]
    }

    /// The id of an operand of type `ty`.
    pub fn of<S: Source>(&self, source: &mut S, operand: Operand<S::Value>, ty: Word) -> Word {
        match operand {
            Operand::Value(value) => source.id(value),
            Operand::Phi(phi) => self.phis[phi as usize],
            Operand::Load(load) => self.loads + load,
            Operand::Label(label) => source.integer(ty, false, label.into()),
            Operand::Choice(block) => self.choices[&block],
            Operand::Undefined => source.undefined(ty),
        }
    }
}

/// Writes the function's body. `repair` holds all that the source's own values need.
pub fn write<S: Source>(
    source: &mut S,
    cfg: &Cfg,
    listing: &Listing,
    mut repair: Repair<S::Value, Word>,
) {
    let labels = if listing.has_labels() { repair.labels(source.label_type()) } else { Vec::new() };
    let nodes = listing.nodes().map(|(node, _)| {
        let kept = listing.blocks(node).first().and_then(|&block| source.label_id(block));
        kept.unwrap_or_else(|| source.stream().id())
    });
    let nodes = nodes.collect();
    let phis = 0..repair.phis.len() as u32;
    let phis = phis.map(|phi| source.phi_id(phi).unwrap_or_else(|| source.stream().id())).collect();
    let stream = source.stream();
    let mut ids = Ids {
        nodes,
        phis,
        slots: stream.ids(repair.slots.len()),
        loads: stream.ids(repair.loads.len()),
        choices: FxHashMap::default(),
    };
    let mut phis = sorted(&repair.phis, |phi| phi.node).peekable();
    let mut loads = sorted(&repair.loads, |load| listing.position(load.0)).peekable();
    let mut stores = sorted(&repair.stores, |store| listing.position(store.0)).peekable();
    let mut labels = labels.into_iter().peekable();
    // A phi's inputs may be defined later, so they are filled in at the end.
    let (mut blanks, mut inputs) = (Vec::with_capacity(repair.phis.len()), Vec::new());

    for (node, _) in listing.nodes() {
        source.stream().inst(Op::Label, &[ids.node(node)]);
        if node.index() == 0 {
            for (slot, &ty) in (ids.slots..).zip(&repair.slots) {
                let pointer = source.pointer_type(ty);
                source
                    .stream()
                    .inst(Op::Variable, &[pointer, slot, StorageClass::Function as Word]);
                source.declared_slot(slot, ty);
            }
            source.prologue();
        }
        while let Some((index, phi)) = phis.next_if(|(_, phi)| phi.node == node) {
            inputs.clear();
            for input in &phi.inputs {
                inputs.extend([0, ids.node(input.0)]);
            }
            let stream = source.stream();
            blanks.push((stream.words.len() + 3, phi));
            stream.parts(Op::Phi, &[phi.ty, ids.phis[index as usize]], &inputs);
        }
        for &block in listing.blocks(node) {
            while let Some((index, &(_, slot))) = loads.next_if(|(_, load)| load.0 == block) {
                source.stream().inst(
                    Op::Load,
                    &[repair.slots[slot as usize], ids.loads + index, ids.slots + slot],
                );
            }
            source.block(block, &ids);
            while let Some((_, &(_, slot, value))) = stores.next_if(|(_, store)| store.0 == block) {
                let value = ids.of(source, value, repair.slots[slot as usize]);
                source.stream().inst(Op::Store, &[ids.slots + slot, value]);
            }
            if listing.labels(block).len() > 1 {
                let selector = source.selector(block);
                ids.choices
                    .insert(block, branches::choose(source, &selector, listing.labels(block)));
            }
        }
        let label = labels.next_if(|label| label.0 == node).map(|(_, label)| {
            let ty = source.label_type();
            ids.of(source, label, ty)
        });
        branches::Branch { cfg, listing, ids: &ids, node }.write(source, label);
    }
    for (start, phi) in blanks {
        for (position, &(from, input)) in (start..).step_by(2).zip(&phi.inputs) {
            let id = match (input, &listing[from].exit) {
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
    items.sort_by_key(|item| key(item.1));
    items.into_iter()
}
