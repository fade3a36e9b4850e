//! Keeps a function in SSA form under its new control flow.
//!
//! A value whose definition no longer dominates a use is carried there by [`Repair`]. Pointers,
//! images and samplers may not pass through a phi, so their instructions are copied to the use.
//! Nor may numbers that are only for storage, so those travel in 32 bits.

use std::cell::LazyCell;

use reknit_cfg::{Assignment, Block, Cfg, Dominators, Listing, Operand, Parameter, Repair};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{Op, StorageClass, Word};

use super::fault;
use super::function::Body;
use super::globals::{Class, Globals};
use super::grammar::{Inst, Role};
use super::module::Module;
use crate::Error;

#[derive(Default)]
pub(super) struct Values {
    /// What a block uses in the place of a value that does not reach it.
    pub stand_ins: FxHashMap<(Block, Word), Operand<Word>>,
    /// The instructions that each block begins with a copy of, by their results, in order.
    pub copies: FxHashMap<Block, Vec<Word>>,
    /// The values that travel in 32 bits. Their copies are conversions from that.
    pub widened: FxHashMap<Word, Wide>,
    /// The new phis that take the id of an old one.
    pub phi_ids: FxHashMap<u32, Word>,
    /// What the other old phis have become.
    pub phis: FxHashMap<Word, Operand<Word>>,
}

/// A value in 32 bits, which is computed right after the narrow one.
#[derive(Clone, Copy)]
pub(super) struct Wide {
    pub id: Word,
    pub ty: Word,
    pub convert: Op,
}

/// How a value gets to a block that it no longer dominates.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Phi,
    Copy,
    Variable,
    Widened,
}

pub(super) struct Analysis<'a> {
    pub module: &'a Module<'a>,
    pub body: &'a Body,
    pub cfg: &'a Cfg,
}

impl Analysis<'_> {
    pub fn repair(
        &self,
        globals: &mut Globals,
        listing: &Listing,
        repair: &mut Repair<Word, Word>,
    ) -> Result<Values, Error> {
        let mut values = Values::default();
        let mut lost = self.lost(globals, repair, &mut values)?;
        lost.sort_unstable_by_key(|&(value, _, user, _)| (value, user));
        for uses in lost.chunk_by(|a, b| a.0 == b.0) {
            let (value, home, _, way) = uses[0];
            let (value, ty) = match values.widened.get(&value) {
                Some(wide) => (wide.id, wide.ty),
                None => (value, self.module.type_of(value).unwrap_or_default()),
            };
            let users: Vec<Block> = uses.iter().map(|each| each.2).collect();
            let operands = match way {
                Way::Variable => repair.value_in_slot(value, ty, home, &users),
                _ => repair.value(value, ty, home, &users),
            };
            values.stand_ins.extend(users.iter().map(|&user| (user, value)).zip(operands));
        }
        let (mut ids, mut all) = (Vec::new(), Vec::new());
        for &block in self.cfg.order() {
            for phi in self.module.insts(self.body[block].words.clone()).filter(|i| i.is(Op::Phi)) {
                let mut passed = SmallVec::<[Assignment<Word>; 2]>::new();
                passed.extend(self.inputs(phi).map(|(value, block)| {
                    match values.stand_ins.get(&(block, value)) {
                        Some(&value) => Assignment { block, value, home: Some(block) },
                        None => {
                            let home = self.module.home(self.body, value);
                            Assignment { block, value: Operand::Value(value), home }
                        }
                    }
                }));
                passed.sort_unstable_by_key(|each| self.cfg.rank(each.block));
                passed.dedup_by_key(|each| each.block);
                if !passed.iter().map(|each| &each.block).eq(self.cfg.predecessors(block)) {
                    return Err(fault(phi.offset, "OpPhi does not list its block's predecessors"));
                }
                ids.push(phi.words[2]);
                all.push(Parameter { block, ty: phi.words[1], passed });
            }
        }
        let first = repair.phis.len();
        for ((id, param), value) in ids.into_iter().zip(&all).zip(repair.parameters(&all)) {
            // A phi that stands elsewhere may carry other values too, and must not get this one's
            // decorations.
            let is_own =
                |new: usize| new >= first && repair.phis[new].node == listing.home(param.block);
            match value {
                Operand::Phi(new) if is_own(new as usize) => _ = values.phi_ids.insert(new, id),
                other => _ = values.phis.insert(id, other),
            }
        }
        Ok(values)
    }

    /// A phi's value for each reachable block that it lists.
    fn inputs(&self, phi: Inst) -> impl Iterator<Item = (Word, Block)> {
        let pairs = phi.words[3..].as_chunks().0.iter();
        let pairs =
            pairs.filter_map(|&[value, label]| Some((value, self.module.block(self.body, label)?)));
        pairs.filter(|&(_, block)| self.cfg.is_reachable(block))
    }

    /// Plans the copies, and gives the other values that must be carried: each with its home, a
    /// block that uses it and its way there.
    fn lost(
        &self,
        globals: &mut Globals,
        repair: &Repair<Word, Word>,
        values: &mut Values,
    ) -> Result<Vec<(Word, Block, Block, Way)>, Error> {
        let Self { module, body, cfg } = *self;
        let dominators = LazyCell::new(|| Dominators::new(cfg));
        let (mut lost, mut seen) = (Vec::new(), FxHashSet::default());
        let (mut work, mut uses) = (Vec::new(), Vec::new());
        for &block in cfg.order() {
            let insts = module.insts(body[block].words.clone()).filter(|inst| !inst.is_merge());
            for inst in insts {
                work.push((inst, block));
                while let Some((inst, block)) = work.pop() {
                    self.uses(inst, block, &mut uses)?;
                    for (value, user, role) in uses.drain(..) {
                        let (Some(home), Some(definition)) =
                            (module.home(body, value), module.definition(value))
                        else {
                            continue;
                        };
                        let reaches = home == user
                            || cfg.is_reachable(home)
                                && repair.reaches(home, user)
                                && !definition.is(Op::SampledImage);
                        if reaches || definition.is(Op::Label) {
                            continue;
                        }
                        match (role, dominators.dominates(home, user)) {
                            (Role::Unknown, false) => continue,
                            (Role::Unknown, true) => return Err(refusal(inst)),
                            (Role::Id, true) if !seen.insert((value, user)) => continue,
                            (Role::Id, true) => {}
                            (Role::Id, false) => {
                                let cause = format!("%{value} does not dominate this use of it");
                                return Err(fault(inst.offset, cause));
                            }
                        }
                        let way = self.way(globals, values, definition, value)?;
                        if matches!(way, Way::Copy | Way::Widened) {
                            let copy = Operand::Value(globals.copy_of(value));
                            values.stand_ins.insert((user, value), copy);
                            values.copies.entry(user).or_default().push(value);
                        }
                        match way {
                            Way::Copy => work.push((definition, user)),
                            _ => lost.push((value, home, user, way)),
                        }
                    }
                }
            }
        }
        for copies in values.copies.values_mut() {
            copies.sort_by_key(|&value| {
                let rank = module.home(body, value).map(|home| cfg.rank(home));
                (rank, module.definition(value).map(|inst| inst.offset))
            });
        }
        Ok(lost)
    }

    /// Adds what an instruction of `block` uses, each with the block that must have it.
    fn uses(
        &self,
        inst: Inst,
        block: Block,
        out: &mut Vec<(Word, Block, Role)>,
    ) -> Result<(), Error> {
        if inst.is(Op::Phi) {
            out.extend(self.inputs(inst).map(|(value, from)| (value, from, Role::Id)));
            return Ok(());
        }
        inst.uses(|index, role| out.push((inst.words[index], block, role)));
        // An unknown terminator that names a block may be a branch.
        let is_last = inst.form().is_none() && inst.offset == self.body[block].terminator;
        match is_last && out.iter().any(|each| self.module.block(self.body, each.0).is_some()) {
            true => Err(refusal(inst)),
            false => Ok(()),
        }
    }

    fn way(
        &self,
        globals: &mut Globals,
        values: &mut Values,
        definition: Inst,
        value: Word,
    ) -> Result<Way, Error> {
        let module = self.module;
        let class = module.type_of(value).map_or(Class::Unknown, |ty| globals.class(ty));
        let can_copy = match definition.op() {
            Some(Op::Load) => {
                let pointer =
                    module.type_of(definition.words[3]).and_then(|ty| module.definition(ty));
                pointer.and_then(|ty| ty.words.get(2))
                    == Some(&(StorageClass::UniformConstant as Word))
            }
            Some(op) => is_pure(op),
            None => false,
        };
        match class {
            Class::Plain => Ok(Way::Phi),
            Class::Narrow => {
                let widened = module.type_of(value).and_then(|ty| globals.widen(ty));
                let (ty, convert) = widened.ok_or_else(|| refusal(definition))?;
                let wide = || Wide { id: globals.code.id(), ty, convert };
                values.widened.entry(value).or_insert_with(wide);
                Ok(Way::Widened)
            }
            _ if can_copy => Ok(Way::Copy),
            // Only a variable or physical pointer can come from memory, a call or a phi.
            Class::Pointer if definition.form().is_some() => Ok(Way::Phi),
            Class::Handle if definition.form().is_some() => Ok(Way::Variable),
            // A debug instruction has no value to carry.
            Class::Void if definition.is(Op::ExtInst) => Ok(Way::Copy),
            _ => Err(refusal(definition)),
        }
    }
}

/// Whether an instruction that can make a pointer or a handle reads nothing but its operands.
fn is_pure(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR
            | UntypedInBoundsPtrAccessChainKHR
            | RawAccessChainNV
            | BufferPointerEXT
            | ImageTexelPointer
            | UntypedImageTexelPointerEXT
            | SampledImage
            | Image
            | CopyObject
            | CopyLogical
            | CompositeConstruct
            | CompositeExtract
            | CompositeInsert
            | Select
            | Undef
            | Bitcast
            | ConvertUToPtr
            | ConvertUToAccelerationStructureKHR
            | ConvertUToImageNV
            | ConvertUToSamplerNV
            | ConvertUToSampledImageNV
    )
}

fn refusal(inst: Inst) -> Error {
    let name = inst.name();
    fault(inst.offset, format!("{name} would have to be rewritten, and reknit does not know how"))
}
