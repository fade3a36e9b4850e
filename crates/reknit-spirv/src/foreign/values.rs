//! Keeps a foreign function in SSA form under its new control flow.
//!
//! A value whose definition no longer dominates a use is carried there by [`Repair`]. Pointers,
//! images and samplers may not pass through a phi, so their instructions are copied to the use.
//! Numbers of 8 or 16 bits that the module may only load and store cannot pass through one either,
//! so those travel in 32 bits. [`Transport`] lists all the ways.
//!
//! This file only makes the plan, which is [`Values`]. `rewrite` writes the instructions.

use std::cell::LazyCell;

use reknit_cfg::{Assignment, Block, Cfg, Dominators, Listing, Operand, Parameter, Repair};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{Op, StorageClass, Word};

use super::fault;
use super::function::Body;
use super::globals::{Globals, TypeClass};
use super::grammar::{Inst, Role};
use super::module::Module;
use crate::Error;

/// The changes that a function's instructions need to stay in SSA form.
#[derive(Default)]
pub(super) struct Values {
    /// What a block uses in the place of a value that does not reach it.
    pub stand_ins: FxHashMap<(Block, Word), Operand<Word>>,
    /// The instructions that each block begins with a copy of, by their results, in order.
    pub copies: FxHashMap<Block, Vec<Word>>,
    /// The values that travel in 32 bits. Their copies are conversions from that.
    pub widened: FxHashMap<Word, Wide>,
    /// The new phis that take the id of an old one, by their index in [`Repair::phis`].
    pub phi_ids: FxHashMap<u32, Word>,
    /// What the other old phis have become, by their ids.
    pub phis: FxHashMap<Word, Operand<Word>>,
}

/// A value in 32 bits, which is computed right after the narrow one.
#[derive(Clone, Copy)]
pub(super) struct Wide {
    pub id: Word,
    pub ty: Word,
    /// The instruction that converts in either direction.
    pub convert: Op,
}

/// How a value gets to a block that it no longer dominates.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Transport {
    /// SSA repair carries it as it sees fit.
    Phi,
    /// The block repeats the instruction that defines it.
    Copy,
    /// It is stored in a variable, and the block loads it.
    Variable,
    /// It is carried in 32 bits, and the block converts it back.
    Widened,
}

/// An operand of an instruction.
#[derive(Clone, Copy)]
struct Use {
    value: Word,
    /// The block that must have the value. For a phi, that is the predecessor that passes it.
    user: Block,
    role: Role,
}

/// A use that SSA repair must carry a value to.
#[derive(Clone, Copy)]
struct LostUse {
    value: Word,
    /// The block that defines the value.
    home: Block,
    user: Block,
    transport: Transport,
}

/// A function whose values are to be planned.
pub(super) struct Analysis<'a> {
    pub module: &'a Module<'a>,
    pub body: &'a Body,
    pub cfg: &'a Cfg,
}

impl Analysis<'_> {
    /// Makes the plan, and asks `repair` for the phis, loads and stores in it.
    pub fn repair(
        &self,
        globals: &mut Globals,
        listing: &Listing,
        repair: &mut Repair<Word, Word>,
    ) -> Result<Values, Error> {
        let mut values = Values::default();
        let lost = self.lost_uses(globals, repair, &mut values)?;
        self.carry_values(lost, repair, &mut values);
        self.carry_phis(listing, repair, &mut values)?;
        Ok(values)
    }

    /// Gets a stand-in for each lost use.
    fn carry_values(
        &self,
        mut lost: Vec<LostUse>,
        repair: &mut Repair<Word, Word>,
        values: &mut Values,
    ) {
        lost.sort_unstable_by_key(|lost| (lost.value, lost.user));
        for uses in lost.chunk_by(|a, b| a.value == b.value) {
            let LostUse { value, home, transport, .. } = uses[0];
            let (value, ty) = match values.widened.get(&value) {
                Some(wide) => (wide.id, wide.ty),
                None => (value, self.module.type_of(value).unwrap_or_default()),
            };
            let users: Vec<Block> = uses.iter().map(|lost| lost.user).collect();
            let operands = match transport {
                Transport::Variable => repair.value_in_slot(value, ty, home, &users),
                _ => repair.value(value, ty, home, &users),
            };
            values.stand_ins.extend(users.iter().map(|&user| (user, value)).zip(operands));
        }
    }

    /// Hands the function's own phis to SSA repair, and records what becomes of each.
    fn carry_phis(
        &self,
        listing: &Listing,
        repair: &mut Repair<Word, Word>,
        values: &mut Values,
    ) -> Result<(), Error> {
        let mut ids = Vec::new();
        let mut parameters = Vec::new();
        for &block in self.cfg.order() {
            let insts = self.module.insts(self.body[block].words.clone());
            for phi in insts.filter(|inst| inst.is(Op::Phi)) {
                ids.push(phi.words[2]);
                parameters.push(self.parameter(phi, block, values)?);
            }
        }
        let first_new = repair.phis.len();
        let operands = repair.parameters(&parameters);
        for ((id, parameter), operand) in ids.into_iter().zip(&parameters).zip(operands) {
            // A phi that stands elsewhere may carry other values too, and must not get this one's
            // decorations.
            if let Operand::Phi(new) = operand
                && new as usize >= first_new
                && repair.phis[new as usize].node == listing.home(parameter.block)
            {
                values.phi_ids.insert(new, id);
            } else {
                values.phis.insert(id, operand);
            }
        }
        Ok(())
    }

    /// Describes a phi of `block` to SSA repair. It fails unless the phi lists exactly the block's
    /// predecessors, unreachable ones aside.
    fn parameter(
        &self,
        phi: Inst,
        block: Block,
        values: &Values,
    ) -> Result<Parameter<Word, Word>, Error> {
        let mut passed = SmallVec::<[Assignment<Word>; 2]>::new();
        for Use { value, user: from, .. } in self.inputs(phi) {
            let (value, home) = match values.stand_ins.get(&(from, value)) {
                Some(&stand_in) => (stand_in, Some(from)),
                None => (Operand::Value(value), self.module.home(self.body, value)),
            };
            passed.push(Assignment { block: from, value, home });
        }
        passed.sort_unstable_by_key(|input| self.cfg.rank(input.block));
        passed.dedup_by_key(|input| input.block);
        if !passed.iter().map(|input| &input.block).eq(self.cfg.predecessors(block)) {
            return Err(fault(phi.offset, "OpPhi does not list its block's predecessors"));
        }
        Ok(Parameter { block, ty: phi.words[1], passed })
    }

    /// A phi's value for each reachable block that it lists.
    fn inputs(&self, phi: Inst) -> impl Iterator<Item = Use> {
        let (pairs, _) = phi.words[3..].as_chunks();
        let inputs = pairs.iter().filter_map(|&[value, label]| {
            Some(Use { value, user: self.module.block(self.body, label)?, role: Role::Id })
        });
        inputs.filter(|input| self.cfg.is_reachable(input.user))
    }

    /// Finds each use of a value that no longer dominates it. Those that a copy serves are planned
    /// in `values`, and those that need SSA repair are returned. A widened value needs both.
    fn lost_uses(
        &self,
        globals: &mut Globals,
        repair: &Repair<Word, Word>,
        values: &mut Values,
    ) -> Result<Vec<LostUse>, Error> {
        let Self { module, body, cfg } = *self;
        let dominators = LazyCell::new(|| Dominators::new(cfg));
        let mut lost = Vec::new();
        // The pairs of a value and a block that have been dealt with.
        let mut seen = FxHashSet::default();
        // The instructions still to look at, each with its block. A copy is a new instruction of
        // the block that it is made in, and its own operands must get there too.
        let mut work = Vec::new();
        let mut uses = Vec::new();
        for &block in cfg.order() {
            let insts = module.insts(body[block].words.clone()).filter(|inst| !inst.is_merge());
            for inst in insts {
                work.push((inst, block));
                while let Some((inst, block)) = work.pop() {
                    self.uses(inst, block, &mut uses)?;
                    for Use { value, user, role } in uses.drain(..) {
                        // What no block of this function defines can be used anywhere.
                        let Some(home) = module.home(body, value) else { continue };
                        let Some(definition) = module.definition(value) else { continue };
                        // SPIR-V lets only its own block use an `OpSampledImage`.
                        let reaches = home == user
                            || cfg.is_reachable(home)
                                && repair.reaches(home, user)
                                && !definition.is(Op::SampledImage);
                        if reaches || definition.is(Op::Label) {
                            continue;
                        }
                        match (role, dominators.dominates(home, user)) {
                            (Role::Id, true) => {}
                            (Role::Id, false) => {
                                let cause = format!("%{value} does not dominate this use of it");
                                return Err(fault(inst.offset, cause));
                            }
                            // The word may be this id or a literal, so it cannot be replaced.
                            (Role::Unknown, true) => return Err(refusal(inst)),
                            // As an id it would be invalid, so it is a literal.
                            (Role::Unknown, false) => continue,
                        }
                        if !seen.insert((value, user)) {
                            continue;
                        }
                        let transport = self.transport(globals, values, definition, value)?;
                        if matches!(transport, Transport::Copy | Transport::Widened) {
                            let copy = Operand::Value(globals.copy_of(value));
                            values.stand_ins.insert((user, value), copy);
                            values.copies.entry(user).or_default().push(value);
                        }
                        if transport == Transport::Copy {
                            work.push((definition, user));
                        } else {
                            lost.push(LostUse { value, home, user, transport });
                        }
                    }
                }
            }
        }
        // In the order of the originals, each copy comes after those that it uses.
        for copies in values.copies.values_mut() {
            copies.sort_by_key(|&value| {
                let rank = module.home(body, value).map(|home| cfg.rank(home));
                (rank, module.definition(value).map(|inst| inst.offset))
            });
        }
        Ok(lost)
    }

    /// Adds what an instruction of `block` uses to `out`, which must be empty.
    fn uses(&self, inst: Inst, block: Block, out: &mut Vec<Use>) -> Result<(), Error> {
        if inst.is(Op::Phi) {
            out.extend(self.inputs(inst));
            return Ok(());
        }
        inst.uses(|index, role| out.push(Use { value: inst.words[index], user: block, role }));
        // An unknown terminator that names a block may be a branch.
        let is_unknown_terminator =
            inst.info().is_none() && inst.offset == self.body[block].terminator;
        let names_block = |operand: &Use| self.module.block(self.body, operand.value).is_some();
        if is_unknown_terminator && out.iter().any(names_block) {
            return Err(refusal(inst));
        }
        Ok(())
    }

    /// Chooses how a value travels. If it is to be widened, this also plans the wide value.
    fn transport(
        &self,
        globals: &mut Globals,
        values: &mut Values,
        definition: Inst,
        value: Word,
    ) -> Result<Transport, Error> {
        let module = self.module;
        let class = module.type_of(value).map_or(TypeClass::Unknown, |ty| globals.class(ty));
        let can_copy = match definition.op() {
            // A load can be repeated if its memory never changes.
            Some(Op::Load) => {
                let pointer_type = module.type_definition(definition.words[3]);
                pointer_type.and_then(|ty| ty.words.get(2))
                    == Some(&(StorageClass::UniformConstant as Word))
            }
            Some(op) => is_pure(op),
            None => false,
        };
        match class {
            TypeClass::Plain => Ok(Transport::Phi),
            TypeClass::Narrow => {
                let widened = module.type_of(value).and_then(|ty| globals.widen(ty));
                let (ty, convert) = widened.ok_or_else(|| refusal(definition))?;
                let wide = || Wide { id: globals.code.id(), ty, convert };
                values.widened.entry(value).or_insert_with(wide);
                Ok(Transport::Widened)
            }
            _ if can_copy => Ok(Transport::Copy),
            // Only a variable or physical pointer can come from memory, a call or a phi.
            TypeClass::Pointer if definition.info().is_some() => Ok(Transport::Phi),
            TypeClass::Handle if definition.info().is_some() => Ok(Transport::Variable),
            // A debug instruction has no value to carry.
            TypeClass::Void if definition.is(Op::ExtInst) => Ok(Transport::Copy),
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

/// The error for an instruction that cannot be kept as it is, and that is not understood well
/// enough to be changed.
fn refusal(inst: Inst) -> Error {
    let name = inst.name();
    fault(inst.offset, format!("{name} would have to be rewritten, and reknit does not know how"))
}
