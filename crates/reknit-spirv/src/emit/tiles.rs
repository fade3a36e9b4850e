//! Writes tiles, as the cooperative matrices of `SPV_KHR_cooperative_matrix`.

use reknit_ir::{Inst, Scalar, Tile, TileAccess, TileOp, Type, Var};
use rspirv::dr::Operand;
use spirv::{
    Capability, CooperativeMatrixLayout, CooperativeMatrixOperands, Op, Scope, StorageClass, Word,
};

use super::code::ByKind;
use super::function::FunctionEmitter;
use super::{Emitter, GlobalVariable};

impl Emitter<'_> {
    pub(super) fn new_tile(&mut self, tile: Tile) -> Word {
        self.require(Capability::CooperativeMatrixKHR);
        match tile.scalar {
            Scalar::I8 | Scalar::U8 => self.require(Capability::Int8),
            Scalar::I16 | Scalar::U16 => self.require(Capability::Int16),
            Scalar::F16 => self.require(Capability::Float16),
            _ => {}
        }
        let mut operands = vec![Operand::IdRef(self.ty(tile.scalar.into()))];
        for number in [Scope::Subgroup as u32, tile.rows, tile.columns, tile.role as u32] {
            operands.push(Operand::IdRef(self.number(Type::U32, number.into())));
        }
        self.declare(Op::TypeCooperativeMatrixKHR, None, operands)
    }

    /// The id of a tile's type, which the IR need not have.
    pub(super) fn tile_type(&mut self, tile: Tile) -> Word {
        if let Some(&id) = self.ids.tiles.get(&tile) {
            return id;
        }
        let id = self.new_tile(tile);
        self.ids.tiles.insert(tile, id);
        id
    }

    fn tile_of(&self, ty: Type) -> Tile {
        self.module.types.tile(ty).expect("the verifier asks for a tile")
    }

    /// Converts between an element and the [type that it has as an operand](Tile::operand).
    fn resize_element(&mut self, id: Word, tile: Tile, to: Type) -> Word {
        if tile.operand() == tile.scalar.into() {
            return id;
        }
        self.raw(ByKind::integer(Op::UConvert, Op::SConvert).of(tile.scalar), to, &[id]).id
    }

    fn convert_tile(&mut self, id: Word, from: Tile, to: Tile) -> Word {
        let ty = self.tile_type(to);
        let op = match (from.scalar.is_float(), to.scalar.is_float()) {
            (_, true) => {
                ByKind::ordered(Op::ConvertUToF, Op::ConvertSToF, Op::FConvert).of(from.scalar)
            }
            (true, false) => ByKind::integer(Op::ConvertFToU, Op::ConvertFToS).of(to.scalar),
            _ if from.scalar.width() == to.scalar.width() => Op::Bitcast,
            _ if from.scalar.is_signed() => Op::SConvert,
            // This instruction gives only unsigned numbers.
            _ if to.scalar.is_signed() => {
                let unsigned =
                    self.convert_tile(id, from, Tile { scalar: to.scalar.unsigned(), ..to });
                return self.stream.value(Op::Bitcast, ty, &[unsigned]);
            }
            _ => Op::UConvert,
        };
        self.stream.value(op, ty, &[id])
    }
}

impl FunctionEmitter<'_, '_> {
    pub(super) fn tile_operation(&mut self, operation: TileOp, inst: &Inst) -> Word {
        let mut args = self.args(inst);
        let first =
            if operation == TileOp::Splat { inst.ty } else { self.function[inst.args[0]].ty };
        let tile = self.emitter.tile_of(first);
        if matches!(operation, TileOp::Splat | TileOp::Scale | TileOp::Set) {
            let last = args.len() - 1;
            args[last] = self.emitter.resize_element(args[last], tile, tile.scalar.into());
        }
        let op = match operation {
            TileOp::Splat => Op::CompositeConstruct,
            TileOp::Add if tile.scalar.is_float() => Op::FAdd,
            TileOp::Add => Op::IAdd,
            TileOp::Sub if tile.scalar.is_float() => Op::FSub,
            TileOp::Sub => Op::ISub,
            TileOp::Scale => Op::MatrixTimesScalar,
            TileOp::Convert => {
                let to = self.emitter.tile_of(inst.ty);
                return self.emitter.convert_tile(args[0], tile, to);
            }
            TileOp::MulAdd => {
                let is_signed = |index: usize| {
                    let scalar = self.emitter.tile_of(self.function[inst.args[index]].ty).scalar;
                    scalar.is_int() && scalar.is_signed()
                };
                let mut signs = CooperativeMatrixOperands::empty();
                signs.set(CooperativeMatrixOperands::MATRIX_A_SIGNED_COMPONENTS_KHR, is_signed(0));
                signs.set(CooperativeMatrixOperands::MATRIX_B_SIGNED_COMPONENTS_KHR, is_signed(1));
                signs.set(CooperativeMatrixOperands::MATRIX_C_SIGNED_COMPONENTS_KHR, is_signed(2));
                signs.set(
                    CooperativeMatrixOperands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR,
                    is_signed(2),
                );
                args.push(signs.bits());
                Op::CooperativeMatrixMulAddKHR
            }
            TileOp::ShareLen => {
                args[0] = self.emitter.ty(first);
                Op::CooperativeMatrixLengthKHR
            }
            TileOp::Get => {
                let (_, element) = self.element_pointer(tile, args[0], args[1]);
                let id = self.emitter.raw(Op::Load, tile.scalar.into(), &[element]).id;
                return self.emitter.resize_element(id, tile, inst.ty);
            }
            TileOp::Set => {
                let (whole, element) = self.element_pointer(tile, args[0], args[1]);
                self.emitter.stream.inst(Op::Store, &[element, args[2]]);
                return self.emitter.raw(Op::Load, inst.ty, &[whole]).id;
            }
        };
        self.emitter.raw(op, inst.ty, &args).id
    }

    /// Only a tile in a variable takes an index that is no constant. This copies one to a variable that all of its
    /// type share, and gives pointers to that and to the element.
    fn element_pointer(&mut self, tile: Tile, value: Word, index: Word) -> (Word, Word) {
        let emitter = &mut *self.emitter;
        let class = StorageClass::Private;
        if !emitter.ids.tile_variables.contains_key(&tile) {
            let ty = emitter.tile_type(tile);
            let pointer = emitter.pointer(class, ty);
            let id = emitter.declare(Op::Variable, Some(pointer), [class.into()]);
            emitter.ids.tile_variables.insert(tile, id);
        }
        let id = emitter.ids.tile_variables[&tile];
        emitter.ids.globals[self.func].push(GlobalVariable { id, is_input: false });
        emitter.stream.inst(Op::Store, &[id, value]);
        let scalar = emitter.ty(tile.scalar.into());
        let pointer = emitter.pointer(class, scalar);
        (id, emitter.stream.value(Op::AccessChain, pointer, &[id, index]))
    }

    /// Gives the id of the tile, or 0 for a store.
    pub(super) fn tile_access(&mut self, access: TileAccess, var: Var, inst: &Inst) -> Word {
        let (path, operands) = inst.path();
        let tile = self.emitter.tile_of(self.function.moved_tile(inst));
        // If the buffer's floats are declared as integers, the instruction takes their bits.
        let element = self.emitter.type_in(tile.scalar.into(), self.emitter.form(var));
        let mut words = vec![self.pointer(var, path, element)];
        words.extend(operands.get(2).map(|&stored| self.arg(stored)));
        let layout = match access {
            TileAccess::Load | TileAccess::Store => CooperativeMatrixLayout::RowMajorKHR,
            TileAccess::LoadTransposed => CooperativeMatrixLayout::ColumnMajorKHR,
        };
        words.extend([self.u32_constant(layout as Word), self.arg(operands[0])]);
        words.extend(self.emitter.memory_operands(var, access == TileAccess::Store));
        if access == TileAccess::Store {
            self.emitter.stream.inst(Op::CooperativeMatrixStoreKHR, &words);
            return 0;
        }
        self.emitter.raw(Op::CooperativeMatrixLoadKHR, inst.ty, &words).id
    }
}
