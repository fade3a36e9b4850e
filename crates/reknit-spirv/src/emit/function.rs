//! One function: structurizes it, repairs its SSA form, and supplies its blocks to [`flow`].

use std::collections::VecDeque;

use cranelift_entity::SecondaryMap;
use reknit_cfg::{Block, Operand};
use reknit_ir::{Func, Function, Homes, Terminator, Type, Unroll, Value};
use reknit_passes::Workaround;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirv::{LoopControl, Op, StorageClass, Word};

use super::access::Chain;
use super::naga_scopes::Scopes;
use super::types::Form;
use super::{Emitter, subgroups};
use crate::Error;
use crate::drivers::Structure;
use crate::flow::{self, Ids, Selector, Source};
use crate::stream::Stream;

const MOST_PARAMS: usize = 255;

pub(super) struct Body<'a, 'e> {
    pub e: &'e mut Emitter<'a>,
    pub func: Func,
    pub function: &'a Function,
    /// 0 for a constant that is declared.
    pub ids: SecondaryMap<Value, Word>,
    pub homes: &'e Homes,
    /// The block that is being written.
    pub block: Block,
    /// Empty unless the module has atomics or subgroup operations, which alone need it.
    pub scopes: Scopes,
    /// See [`subgroups::lane_number`].
    pub lane_number: Option<Value>,
    /// What each block parameter has become.
    pub params: SecondaryMap<Value, Option<Operand<Value>>>,
    /// For each block, what stands in for the values that no longer dominate it, in order.
    pub carried: FxHashMap<Block, Vec<(Value, Operand<Value>)>>,
    /// The same for the block that is being written, in the order of the values.
    renamed: Vec<(Value, Word)>,
    /// The last pointers that this block has made.
    pub chains: VecDeque<Chain>,
    /// The values that have the form of a buffer's contents.
    pub forms: FxHashMap<Value, Form>,
}

impl Emitter<'_> {
    pub(super) fn function(&mut self, func: Func) -> Result<(), Error> {
        let function = &self.module.functions[func];
        if let Some(&param) = function.params().get(MOST_PARAMS) {
            let message = format!(
                "with the indices of its references, `{}` takes more than {MOST_PARAMS} values",
                function.name
            );
            return Err(Error { span: Some(function[param].span), message });
        }
        let structure = Structure::new(&self.module.types, function, self.options.workarounds);
        let listing = structure.listing();
        let Structure { cfg, regions, tree, .. } = &structure;
        debug_assert_eq!(reknit_cfg::check(cfg, regions, &listing), Ok(()), "{tree}");

        let params = function.params().iter().map(|&param| function[param].ty);
        let types: Vec<Word> =
            [function.result].into_iter().chain(params).map(|ty| self.ty(ty)).collect();
        let (result, ty) = (types[0], self.function_type(types));
        let id = self.stream.value(Op::Function, result, &[0, ty]);
        self.ids.functions[func] = id;
        self.name(id, &function.name);
        let (mut ids, params, carried, renamed): (SecondaryMap<_, _>, _, _, _) = Default::default();
        ids.resize(function.values.len());
        for &param in function.params() {
            let ty = self.ty(function[param].ty);
            ids[param] = self.stream.value(Op::FunctionParameter, ty, &[]);
        }
        let (block, chains, forms) = Default::default();
        let lane_number = subgroups::lane_number(function, self.kernel(func));
        let mut body = Body {
            lane_number,
            e: self,
            func,
            function,
            ids,
            homes: &structure.homes,
            block,
            scopes: Scopes::default(),
            params,
            carried,
            renamed,
            chains,
            forms,
        };
        let repair = body.repair(cfg, &listing, regions);
        body.e.ids.local_count += repair.slots.len();
        if body.e.usage.has_atomics || body.e.usage.has_subgroup_operations {
            body.scopes = Scopes::new(&listing, &repair);
        }
        if body.e.usage.copies_aggregates {
            body.choose_forms();
        }
        flow::write(&mut body, cfg, &listing, repair);
        self.stream.inst(Op::FunctionEnd, &[]);
        Ok(())
    }
}

impl Body<'_, '_> {
    /// The id of a value, for a use in the block that is being written.
    pub fn arg(&mut self, value: Value) -> Word {
        match self.renamed.binary_search_by_key(&value, |pair| pair.0) {
            Ok(index) => self.renamed[index].1,
            Err(_) => self.id(value),
        }
    }

    fn resolve(&mut self, ids: &Ids, value: Value, operand: Operand<Value>) -> Word {
        let ty = self.e.ty(self.function[value].ty);
        ids.of(self, operand, ty)
    }
}

impl Source for Body<'_, '_> {
    type Value = Value;

    fn stream(&mut self) -> &mut Stream {
        &mut self.e.stream
    }

    fn bool_type(&mut self) -> Word {
        self.e.ty(Type::BOOL)
    }

    fn label_type(&mut self) -> Word {
        self.e.ty(Type::U32)
    }

    fn pointer_type(&mut self, ty: Word) -> Word {
        self.e.pointer(StorageClass::Function, ty)
    }

    fn integer(&mut self, ty: Word, is_wide: bool, bits: u64) -> Word {
        self.e.literal(ty, is_wide, bits)
    }

    fn undefined(&mut self, ty: Word) -> Word {
        self.e.undefined(ty)
    }

    fn placeholder(&mut self, ty: Word) -> Word {
        self.e.null(ty)
    }

    fn id(&mut self, value: Value) -> Word {
        match self.ids[value] {
            0 if let Some(constant) = self.function.as_const(value) => self.e.constant(constant),
            id => id,
        }
    }

    fn prologue(&mut self) {
        for var in std::mem::take(&mut self.e.usage.vars[self.func]) {
            let id = self.e.variable(var);
            if self.e.class(var) != StorageClass::Function {
                self.e.ids.globals[self.func].push((id, false));
            }
        }
        self.announce_workgroup_size();
        if self.e.has(Workaround::NagaConstants) {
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
            for (value, operand) in self.carried.remove(&block).unwrap_or_default() {
                let id = self.resolve(ids, value, operand);
                self.renamed.push((value, id));
            }
        }
        (self.block, self.e.debug.current) = (block, None);
        self.chains.clear();
        for &value in &data.insts {
            self.e.line(self.function[value].span);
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
                ty: self.e.ty(self.function[switch.selector].ty),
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
        let has_counts = self.e.options.target.spirv_version() >= (1, 4);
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
                self.e.stream.inst(Op::ReturnValue, &[value]);
            }
            Terminator::Return(None) => self.e.stream.inst(Op::Return, &[]),
            _ => self.e.stream.inst(Op::Unreachable, &[]),
        }
    }
}
