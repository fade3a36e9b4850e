//! Writes one function.
//!
//! The function is structurized, and its SSA form is repaired for the new control flow. [`flow`]
//! then writes the labels, phis and branches, and calls back through [`Source`] for the contents
//! of each block.

use std::collections::VecDeque;

use cranelift_entity::SecondaryMap;
use reknit_cfg::{Block, Operand};
use reknit_ir::{Func, Function, Homes, Terminator, Type, Unroll, Value};
use reknit_passes::Workaround;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirv::{FunctionControl, LoopControl, Op, StorageClass, Word};

use super::access::Chain;
use super::naga_scopes::Scopes;
use super::types::Form;
use super::{Emitter, GlobalVariable, subgroups};
use crate::Error;
use crate::drivers::Structure;
use crate::flow::{self, Ids, Selector, Source};
use crate::stream::Stream;

/// The most parameters that every consumer takes.
const MOST_PARAMS: usize = 255;

/// A function while it is being written.
pub(super) struct FunctionEmitter<'a, 'e> {
    pub emitter: &'e mut Emitter<'a>,
    pub func: Func,
    pub function: &'a Function,
    /// The id of each value that has been written, or else 0. A constant has 0 unless the function
    /// computes it: its id is the module's, and [`Source::id`] looks that up.
    pub ids: SecondaryMap<Value, Word>,
    /// The block that defines each value.
    pub homes: &'e Homes,
    /// The block that is being written.
    pub block: Block,
    /// Empty unless the module has atomics or subgroup operations, which alone need it.
    pub scopes: Scopes,
    /// See [`subgroups::lane_number`].
    pub lane_number: Option<Value>,
    /// What SSA repair has made of each block parameter: a phi, a load, or another value.
    pub params: SecondaryMap<Value, Option<Operand<Value>>>,
    /// For each block, the values that it uses and that no longer dominate it, sorted by value.
    pub carried: FxHashMap<Block, Vec<Carried<Operand<Value>>>>,
    /// The same for the block that is being written, with the ids of the stand-ins.
    renamed: Vec<Carried<Word>>,
    /// The last pointers that this block has made.
    pub chains: VecDeque<Chain>,
    /// The values that have the form of a buffer's contents.
    pub forms: FxHashMap<Value, Form>,
}

/// A value that SSA repair carries to a block, and what the block uses in its place.
#[derive(Clone, Copy)]
pub(super) struct Carried<T> {
    pub value: Value,
    pub stand_in: T,
}

impl Emitter<'_> {
    /// Writes a function. Those that it calls must have been written.
    pub(super) fn function(&mut self, func: Func) -> Result<(), Error> {
        let function = &self.module.functions[func];
        if let Some(&param) = function.params().get(MOST_PARAMS) {
            let message = format!(
                "with the indices of its references, `{}` takes more than {MOST_PARAMS} values",
                function.name
            );
            return Err(Error { span: Some(function[param].span), message });
        }
        let structure = Structure::new(self.module, function, self.options.workarounds);
        let listing = structure.listing();
        let Structure { cfg, regions, tree, .. } = &structure;
        debug_assert_eq!(reknit_cfg::check(cfg, regions, &listing), Ok(()), "{tree}");

        let ids = self.signature(func);
        let mut body = FunctionEmitter {
            lane_number: subgroups::lane_number(function, self.kernel(func)),
            emitter: self,
            func,
            function,
            ids,
            homes: &structure.homes,
            block: Block::default(),
            scopes: Scopes::default(),
            params: SecondaryMap::new(),
            carried: FxHashMap::default(),
            renamed: Vec::new(),
            chains: VecDeque::new(),
            forms: FxHashMap::default(),
        };
        let repair = body.repair(cfg, &listing, regions);
        body.emitter.ids.local_count += repair.slots.len();
        if body.emitter.usage.has_atomics || body.emitter.usage.has_subgroup_operations {
            body.scopes = Scopes::new(&listing, &repair);
        }
        if body.emitter.usage.copies_aggregates {
            body.choose_forms();
        }
        flow::write(&mut body, cfg, &listing, repair);
        self.stream.inst(Op::FunctionEnd, &[]);
        Ok(())
    }

    /// Writes `OpFunction` and the parameters. Returns the table of ids for the function's values,
    /// in which only the parameters are filled in.
    fn signature(&mut self, func: Func) -> SecondaryMap<Value, Word> {
        let function = &self.module.functions[func];
        let params = function.params().iter().map(|&param| function[param].ty);
        let types: Vec<Word> =
            [function.result].into_iter().chain(params).map(|ty| self.ty(ty)).collect();
        let result = types[0];
        let ty = self.function_type(types);
        let id = self.stream.value(Op::Function, result, &[FunctionControl::NONE.bits(), ty]);
        self.ids.functions[func] = id;
        self.name(id, &function.name);
        let mut ids = SecondaryMap::new();
        ids.resize(function.values.len());
        for &param in function.params() {
            let ty = self.ty(function[param].ty);
            ids[param] = self.stream.value(Op::FunctionParameter, ty, &[]);
        }
        ids
    }
}

impl FunctionEmitter<'_, '_> {
    /// The id of a value, for a use in the block that is being written.
    pub fn arg(&mut self, value: Value) -> Word {
        match self.renamed.binary_search_by_key(&value, |carried| carried.value) {
            Ok(index) => self.renamed[index].stand_in,
            Err(_) => self.id(value),
        }
    }

    /// The id of an operand that stands in for `value`, and so has its type.
    fn resolve(&mut self, ids: &Ids, value: Value, operand: Operand<Value>) -> Word {
        let ty = self.emitter.ty(self.function[value].ty);
        ids.of(self, operand, ty)
    }
}

impl Source for FunctionEmitter<'_, '_> {
    type Value = Value;

    fn stream(&mut self) -> &mut Stream {
        &mut self.emitter.stream
    }

    fn bool_type(&mut self) -> Word {
        self.emitter.ty(Type::BOOL)
    }

    fn label_type(&mut self) -> Word {
        self.emitter.ty(Type::U32)
    }

    fn pointer_type(&mut self, ty: Word) -> Word {
        self.emitter.pointer(StorageClass::Function, ty)
    }

    fn integer(&mut self, ty: Word, is_wide: bool, bits: u64) -> Word {
        self.emitter.literal(ty, is_wide, bits)
    }

    fn undefined(&mut self, ty: Word) -> Word {
        self.emitter.undefined(ty)
    }

    fn placeholder(&mut self, ty: Word) -> Word {
        self.emitter.null(ty)
    }

    fn id(&mut self, value: Value) -> Word {
        match self.ids[value] {
            0 if let Some(constant) = self.function.as_const(value) => {
                self.emitter.constant(constant)
            }
            id => id,
        }
    }

    fn prologue(&mut self) {
        for var in std::mem::take(&mut self.emitter.usage.vars[self.func]) {
            let id = self.emitter.variable(var);
            if self.emitter.class(var) != StorageClass::Function {
                self.emitter.ids.globals[self.func].push(GlobalVariable { id, is_input: false });
            }
        }
        self.announce_workgroup_size();
        if self.emitter.has(Workaround::NagaConstants) {
            self.compute_constants();
        }
    }

    fn block(&mut self, block: Block, ids: &Ids) {
        let data = &self.function.blocks[block];
        for &param in &data.params {
            if let Some(operand) = self.params[param] {
                self.ids[param] = self.resolve(ids, param, operand);
            }
        }
        self.renamed.clear();
        if !self.carried.is_empty() {
            for Carried { value, stand_in } in self.carried.remove(&block).unwrap_or_default() {
                let stand_in = self.resolve(ids, value, stand_in);
                self.renamed.push(Carried { value, stand_in });
            }
        }
        self.block = block;
        // Neither an `OpLine` nor a pointer of an earlier block is sure to hold here.
        self.emitter.debug.current_line = None;
        self.chains.clear();
        for &value in &data.insts {
            self.emitter.line(self.function[value].span);
            self.ids[value] = self.inst(value);
        }
    }

    fn selector(&mut self, block: Block) -> Selector {
        match &self.function.blocks[block].terminator {
            Terminator::Branch(condition, [yes, _]) => {
                Selector::Bool { condition: self.arg(*condition), yes: yes.target }
            }
            Terminator::Switch(switch) => Selector::Int {
                selector: self.arg(switch.selector),
                ty: self.emitter.ty(self.function[switch.selector].ty),
                is_wide: false,
                cases: switch
                    .cases
                    .iter()
                    .map(|&(value, edge)| (value.into(), switch.edges[edge as usize].target))
                    .collect(),
                default: switch.edges[0].target,
            },
            _ => unreachable!("only a block with several targets has a selector"),
        }
    }

    fn loop_control(&mut self, header: Block) -> SmallVec<[Word; 2]> {
        // Before SPIR-V 1.4 there is no way to ask for partial unrolling.
        let has_counts = self.emitter.options.target.spirv_version() >= (1, 4);
        match self.function.blocks[header].unroll {
            Some(Unroll::Fully) => smallvec![LoopControl::UNROLL.bits()],
            Some(Unroll::By(1)) => smallvec![LoopControl::DONT_UNROLL.bits()],
            Some(Unroll::By(n)) if has_counts => smallvec![LoopControl::PARTIAL_COUNT.bits(), n],
            _ => smallvec![LoopControl::NONE.bits()],
        }
    }

    fn leave(&mut self, block: Block) {
        match self.function.blocks[block].terminator {
            Terminator::Return(Some(value)) => {
                let value = self.arg(value);
                self.emitter.stream.inst(Op::ReturnValue, &[value]);
            }
            Terminator::Return(None) => self.emitter.stream.inst(Op::Return, &[]),
            _ => self.emitter.stream.inst(Op::Unreachable, &[]),
        }
    }
}
