//! Writes the products of integers that take more than `OpIMul`: the high half of one, and the dot product
//! of the bytes in two words.

use reknit_ir::host::Narrow;
use reknit_ir::{Scalar, Type};
use rspirv::dr::Operand;
use spirv::{Capability, Op, PackedVectorFormat, Word};

use super::Emitter;
use super::code::{ByKind, Val};
use crate::Target;

impl Emitter<'_> {
    pub(super) fn mul_high(&mut self, a: Val, b: Val) -> Val {
        // A packed module is to run through naga too, which does not read the instruction.
        if self.module.narrow == Narrow::Packed {
            return self.mul_high_by_halves(a, b);
        }
        // The instruction gives a struct of the low half and the high one.
        let half = self.ty(a.ty);
        let both = match self.ids.pairs.get(&half) {
            Some(&known) => known,
            None => {
                self.declare(Op::TypeStruct, None, [Operand::IdRef(half), Operand::IdRef(half)])
            }
        };
        self.ids.pairs.insert(half, both);
        let op = ByKind::integer(Op::UMulExtended, Op::SMulExtended).of(a.scalar());
        let product = self.stream.value(op, both, &[a.id, b.id]);
        self.raw(Op::CompositeExtract, a.ty, &[product, 1])
    }

    /// Long multiplication with two digits, after Warren, "Hacker's Delight", section 8-2. The high digits
    /// keep their signs, so it serves signed numbers too.
    fn mul_high_by_halves(&mut self, a: Val, b: Val) -> Val {
        let half = u64::from(a.scalar().width() / 2);
        let shift = ByKind::integer(Op::ShiftRightLogical, Op::ShiftRightArithmetic).of(a.scalar());
        let digits = |this: &mut Self, x: Val| {
            (this.op_with(Op::BitwiseAnd, x, (1 << half) - 1), this.op_with(shift, x, half))
        };
        let multiply_add = |this: &mut Self, x: Val, y: Val, addend: Val| {
            let product = this.op(Op::IMul, x, y);
            this.op(Op::IAdd, product, addend)
        };
        let (a_low, a_high) = digits(self, a);
        let (b_low, b_high) = digits(self, b);
        // The product of the low digits has no sign, whatever the type is.
        let lowest = self.op(Op::IMul, a_low, b_low);
        let unsigned = self.bitcast(lowest, a.scalar().unsigned());
        let carry = self.op_with(Op::ShiftRightLogical, unsigned, half);
        let carry = self.bitcast(carry, a.scalar());

        let first_middle = multiply_add(self, a_high, b_low, carry);
        let (middle, first_carry) = digits(self, first_middle);
        let second_middle = multiply_add(self, a_low, b_high, middle);
        let second_carry = self.op_with(shift, second_middle, half);
        let carries = self.op(Op::IAdd, first_carry, second_carry);
        multiply_add(self, a_high, b_high, carries)
    }

    /// Every device of Vulkan 1.3 has the instruction. For an older target, and for naga, it is spelt out.
    pub(super) fn dot4_packed(&mut self, a: Val, b: Val) -> Val {
        if self.options.target >= Target::Vulkan1_3 && self.module.narrow == Narrow::Native {
            self.require(Capability::DotProduct);
            self.require(Capability::DotProductInput4x8BitPacked);
            let op = ByKind::integer(Op::UDot, Op::SDot).of(a.scalar());
            return self.raw(
                op,
                a.ty,
                &[a.id, b.id, PackedVectorFormat::PackedVectorFormat4x8Bit as Word],
            );
        }
        let mut sum = self.splat(a.ty, 0);
        for shift in [0, 8, 16, 24] {
            let [left, right] = [a, b].map(|word| self.byte_of(word, shift));
            let product = self.op(Op::IMul, left, right);
            sum = if shift == 0 { product } else { self.op(Op::IAdd, sum, product) };
        }
        sum
    }

    /// The byte that lies so many bits into a word, with a sign if the word has one.
    fn byte_of(&mut self, word: Val, shift: u64) -> Val {
        let op =
            if word.scalar() == Scalar::I32 { Op::BitFieldSExtract } else { Op::BitFieldUExtract };
        let [offset, count] = [shift, 8].map(|bits| self.splat(Type::U32, bits).id);
        self.raw(op, word.ty, &[word.id, offset, count])
    }
}
