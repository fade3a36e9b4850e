//! Declares types and constants.
//!
//! Each is declared when it is first needed, and its id is kept in a table. rspirv's builder is not
//! used for this, because it searches linearly for an earlier declaration.

use reknit_ir::layout::Rules;
use reknit_ir::{Const, ConstData, Scalar, ScalarKind, Type, TypeData};
use rspirv::dr::Operand;
use spirv::{Capability, Decoration, Op, StorageClass, Word};

use super::{Emitter, instruction};

/// How a type is declared. Values, shared memory and locals must have no offsets or strides, and
/// buffers must have them, so one type of the IR may be several in SPIR-V.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Form {
    /// The rules for its offsets and strides, if it has any.
    pub rules: Option<Rules>,
    /// Whether each `f32` is a `u32`, as a compare-exchange needs.
    pub holds_bits: bool,
    /// Whether each matrix is a struct of its columns, and not an array.
    pub spreads_matrices: bool,
}

fn is_float_vector(ty: Type) -> bool {
    ty.components() > 1 && ty.scalar().is_some_and(Scalar::is_float)
}

impl Emitter<'_> {
    /// The type of a value.
    pub(super) fn ty(&mut self, ty: Type) -> Word {
        if self.ids.plain_types[ty] == 0 {
            self.ids.plain_types[ty] = self.new_type(ty, Form::default());
        }
        self.ids.plain_types[ty]
    }

    /// A type in the given form.
    pub(super) fn type_in(&mut self, ty: Type, mut form: Form) -> Word {
        form.holds_bits &= self.module.types.holds(ty, Scalar::F32);
        form.spreads_matrices &= self.module.types.has_array(ty);
        // Scalars and vectors have no offsets or strides, so the rules make no difference to them.
        if ty.scalar().is_some() || form == Form::default() {
            return self.ty(if form.holds_bits { ty.with(Scalar::U32) } else { ty });
        }
        if let Some(&id) = self.ids.other_types.get(&(ty, form)) {
            return id;
        }
        let id = self.new_type(ty, form);
        self.ids.other_types.insert((ty, form), id);
        id
    }

    fn new_type(&mut self, ty: Type, form: Form) -> Word {
        let literal = Operand::LiteralBit32;
        match self.module.types[ty] {
            TypeData::Unit => self.declare(Op::TypeVoid, None, []),
            TypeData::Scalar(scalar) => self.new_scalar(scalar),
            TypeData::Vector(scalar, n) => {
                let component = self.ty(scalar.into());
                self.declare(Op::TypeVector, None, [Operand::IdRef(component), literal(n)])
            }
            TypeData::Tile(tile) => self.tile_type(tile),
            TypeData::Opaque(opaque) => self.new_opaque(opaque),
            TypeData::Array(column, len @ 2..=4)
                if form.spreads_matrices && is_float_vector(column) =>
            {
                let column = Operand::IdRef(self.type_in(column, form));
                let id = self.declare(Op::TypeStruct, None, vec![column; len as usize]);
                let stride = self.extents[Rules::Std430 as usize][ty].stride as u32;
                for member in 0..len {
                    self.decorate(
                        id,
                        Some(member),
                        Decoration::Offset,
                        Some(literal(member * stride)),
                    );
                }
                id
            }
            TypeData::Array(element, _) | TypeData::Slice(element) => {
                let element = Operand::IdRef(self.type_in(element, form));
                let id = match self.module.types.member_count(ty) {
                    0 => self.declare(Op::TypeRuntimeArray, None, [element]),
                    len => {
                        let len = Operand::IdRef(self.number(Type::U32, len.into()));
                        self.declare(Op::TypeArray, None, [element, len])
                    }
                };
                if let Some(rules) = form.rules {
                    let stride = self.extents[rules as usize][ty].stride as u32;
                    self.decorate(id, None, Decoration::ArrayStride, Some(literal(stride)));
                }
                id
            }
            TypeData::Struct(ref name, ref fields) => {
                let id = self.new_struct(ty, fields, form);
                self.name(id, name);
                id
            }
        }
    }

    fn new_scalar(&mut self, scalar: Scalar) -> Word {
        match scalar {
            Scalar::Bool | Scalar::I32 | Scalar::U32 | Scalar::F32 => {}
            Scalar::I64 | Scalar::U64 => self.require(Capability::Int64),
            // These are only loaded and stored, so it is their variables that need capabilities.
            Scalar::I8 | Scalar::U8 | Scalar::I16 | Scalar::U16 => {}
            Scalar::F16 if self.module.only_stores_halves => {}
            Scalar::F16 => self.require(Capability::Float16),
            Scalar::F64 => self.require(Capability::Float64),
        }
        let width = Operand::LiteralBit32(scalar.width());
        match scalar.kind() {
            ScalarKind::Bool => self.declare(Op::TypeBool, None, []),
            ScalarKind::Unsigned => {
                self.declare(Op::TypeInt, None, [width, Operand::LiteralBit32(0)])
            }
            ScalarKind::Signed => {
                self.declare(Op::TypeInt, None, [width, Operand::LiteralBit32(1)])
            }
            ScalarKind::Float => self.declare(Op::TypeFloat, None, [width]),
        }
    }

    /// Declares a struct, and gives it no name.
    pub(super) fn new_struct(&mut self, ty: Type, fields: &[(Box<str>, Type)], form: Form) -> Word {
        let members = fields.iter().map(|&(_, ty)| Operand::IdRef(self.type_in(ty, form)));
        let members: Vec<_> = members.collect();
        let id = self.declare(Op::TypeStruct, None, members);
        for (member, (name, _)) in (0u32..).zip(fields) {
            let operands = [Operand::IdRef(id), member.into(), Self::debug_name(name)];
            self.head.debug_names.push(instruction(Op::MemberName, operands));
            if let Some(rules) = form.rules {
                let offset = self.extents[rules as usize][ty].offsets[member as usize] as u32;
                self.decorate(id, Some(member), Decoration::Offset, Some(offset.into()));
            }
        }
        id
    }

    /// The type of a pointer.
    pub(super) fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        if let Some(&id) = self.ids.pointers.get(&(class, pointee)) {
            return id;
        }
        let id = self.declare(Op::TypePointer, None, [class.into(), Operand::IdRef(pointee)]);
        self.ids.pointers.insert((class, pointee), id);
        id
    }

    /// The type of a function. `types` are those of its result and then of its parameters.
    pub(super) fn function_type(&mut self, types: Vec<Word>) -> Word {
        if let Some(&id) = self.ids.function_types.get(&types) {
            return id;
        }
        let operands: Vec<_> = types.iter().copied().map(Operand::IdRef).collect();
        let id = self.declare(Op::TypeFunction, None, operands);
        self.ids.function_types.insert(types, id);
        id
    }

    /// The scalar with these bits, or the vector with them in every component.
    pub(super) fn number(&mut self, ty: Type, bits: u64) -> Word {
        let type_id = self.ty(ty);
        let components = ty.components() as usize;
        if let Some(scalar) = ty.scalar()
            && components == 1
            && scalar != Scalar::Bool
        {
            return self.literal(type_id, scalar.width() == 64, bits);
        }
        if let Some(&id) = self.ids.numbers.get(&(type_id, bits)) {
            return id;
        }
        let id = if components == 1 {
            let op = if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue };
            self.declare(op, Some(type_id), [])
        } else {
            let component = Operand::IdRef(self.number(ty.component(), bits));
            self.declare(Op::ConstantComposite, Some(type_id), vec![component; components])
        };
        self.ids.numbers.insert((type_id, bits), id);
        id
    }

    /// An integer or a float, of a type that has been declared. `is_wide` says that it has 64 bits.
    pub(super) fn literal(&mut self, ty: Word, is_wide: bool, bits: u64) -> Word {
        let id = match self.ids.small_u32s.get_mut(bits as usize) {
            Some(id) if ty == self.ids.plain_types[Type::U32] => id,
            _ => self.ids.numbers.entry((ty, bits)).or_default(),
        };
        if *id == 0 {
            *id = self.stream.id();
            let low = bits as Word;
            if is_wide {
                self.declarations.inst(Op::Constant, &[ty, *id, low, (bits >> 32) as Word]);
            } else {
                self.declarations.inst(Op::Constant, &[ty, *id, low]);
            }
        }
        *id
    }

    /// The `OpUndef` of a type.
    pub(super) fn undefined(&mut self, ty: Word) -> Word {
        if let Some(&id) = self.ids.undefined.get(&ty) {
            return id;
        }
        let id = self.declare(Op::Undef, Some(ty), []);
        self.ids.undefined.insert(ty, id);
        id
    }

    /// The `OpConstantNull` of a type.
    pub(super) fn null(&mut self, ty: Word) -> Word {
        if let Some(&id) = self.ids.nulls.get(&ty) {
            return id;
        }
        let id = self.declare(Op::ConstantNull, Some(ty), []);
        self.ids.nulls.insert(ty, id);
        id
    }

    /// A constant of the IR.
    pub(super) fn constant(&mut self, constant: Const) -> Word {
        if self.ids.constants[constant] == 0 {
            self.ids.constants[constant] = self.new_constant(constant);
        }
        self.ids.constants[constant]
    }

    fn new_constant(&mut self, constant: Const) -> Word {
        let ty = self.module.consts.ty(constant);
        let type_id = self.ty(ty);
        match self.module.consts[constant] {
            ConstData::Bits(bits) => self.number(ty, bits),
            ConstData::Undefined => self.undefined(type_id),
            ConstData::Zero if ty.scalar().is_some() => self.number(ty, 0),
            ConstData::Zero => self.null(type_id),
            ConstData::Members(ref members) => {
                let members = members.iter().map(|&member| Operand::IdRef(self.constant(member)));
                let members: Vec<_> = members.collect();
                self.declare(Op::ConstantComposite, Some(type_id), members)
            }
        }
    }
}
