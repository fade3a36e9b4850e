//! Reads one instruction from its raw words: its opcode, its result, and which operands are ids.
//!
//! This uses the grammar tables of rspirv, but not its loader. That refuses opcodes and enumerants
//! newer than itself, and does not keep every instruction's place.

use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, LogicalOperand, OperandKind, OperandQuantifier};
use spirv::{MemoryAccess, Op, Word};

/// What the grammar says about an opcode.
pub(super) struct OpcodeInfo {
    op: Op,
    /// Its name without the `Op`.
    name: &'static str,
    operands: &'static [LogicalOperand],
    /// The least length of such an instruction: a word for the opcode, and one for each operand
    /// that is required.
    pub fewest_words: usize,
    is_convergent: bool,
}

/// The grammar, indexed by opcode.
static OPCODES: LazyLock<Vec<Option<OpcodeInfo>>> = LazyLock::new(|| {
    let mut opcodes = Vec::new();
    for row in INSTRUCTION_TABLE.iter() {
        let index = row.opcode as usize;
        opcodes.resize_with(opcodes.len().max(index + 1), || None);
        let required =
            row.operands.iter().filter(|operand| operand.quantifier == OperandQuantifier::One);
        opcodes[index].get_or_insert(OpcodeInfo {
            op: row.opcode,
            name: row.opname,
            operands: row.operands,
            fewest_words: 1 + required.count(),
            is_convergent: is_convergent(row.opname),
        });
    }
    opcodes
});

/// Whether the instruction of this name depends on which lanes run it together.
fn is_convergent(name: &str) -> bool {
    const FAMILIES: [&str; 12] = [
        "Group",
        "Subgroup",
        "CooperativeMatrix",
        "ControlBarrier",
        "DPd",
        "Fwidth",
        "ImageQueryLod",
        "ImageSampleFootprint",
        "SetMeshOutputs",
        "EmitMeshTasks",
        "BeginInvocationInterlock",
        "EndInvocationInterlock",
    ];
    name.ends_with("ImplicitLod") || FAMILIES.iter().any(|family| name.starts_with(family))
}

/// What a word of an instruction is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// An id that it uses.
    Id,
    /// The grammar does not say, so it may be an id or a literal.
    Unknown,
}

/// An instruction. If its opcode is known, it has all the words that the grammar requires.
#[derive(Clone, Copy)]
pub(super) struct Inst<'a> {
    /// Where it starts in the module, in words.
    pub offset: usize,
    /// All its words. The first holds its length and its opcode.
    pub words: &'a [Word],
}

impl Inst<'_> {
    /// What the grammar says about its opcode; `None` if that is unknown.
    pub fn info(self) -> Option<&'static OpcodeInfo> {
        OPCODES.get(self.words[0] as usize & 0xFFFF)?.as_ref()
    }

    pub fn op(self) -> Option<Op> {
        self.info().map(|info| info.op)
    }

    pub fn is(self, op: Op) -> bool {
        self.words[0] & 0xFFFF == op as Word
    }

    /// The offset of the next instruction.
    pub fn end(self) -> usize {
        self.offset + self.words.len()
    }

    pub fn name(self) -> String {
        match self.info() {
            Some(info) => format!("Op{}", info.name),
            None => format!("opcode {}", self.words[0] & 0xFFFF),
        }
    }

    /// Whether it may depend on which lanes run it together, as any unknown instruction may.
    pub fn is_convergent(self) -> bool {
        self.info().is_none_or(|info| info.is_convergent)
    }

    pub fn is_merge(self) -> bool {
        self.is(Op::SelectionMerge) || self.is(Op::LoopMerge)
    }

    /// Whether it only tells about the source, and so may stand between blocks.
    pub fn is_line(self) -> bool {
        self.is(Op::Line) || self.is(Op::NoLine)
    }

    /// The index of the word that holds its result, if the grammar gives it one.
    pub fn result(self) -> Option<usize> {
        let mut first = self.info()?.operands.iter().take(2);
        Some(1 + first.position(|operand| operand.kind == OperandKind::IdResult)?)
    }

    /// Visits the index of each word that is or may be an operand's id. It is for instructions in
    /// blocks; of an `OpSwitch` it gives only the selector and the default.
    pub fn uses(self, mut visit: impl FnMut(usize, Role)) {
        let words = self.words;
        // The index of the first word that has not been accounted for.
        let mut next = 1;
        for operand in self.info().map_or(&[][..], |info| info.operands) {
            while let Some(&word) = words.get(next) {
                let rest = words.len() - next - 1;
                // How many words the operand has that are no ids, and how many ids follow them.
                let (plain, ids) = match operand.kind {
                    OperandKind::IdRef | OperandKind::IdScope | OperandKind::IdMemorySemantics => {
                        (0, 1)
                    }
                    OperandKind::PairIdRefIdRef => (0, 2),
                    // The cases of a switch and the hints of a loop name no values.
                    OperandKind::PairLiteralIntegerIdRef | OperandKind::LoopControl => return,
                    // A string ends with the first word whose last byte is zero.
                    OperandKind::LiteralString => {
                        (1 + words[next..].iter().take_while(|&word| word >> 24 != 0).count(), 0)
                    }
                    OperandKind::ImageOperands | OperandKind::TensorOperands => (1, rest),
                    OperandKind::TensorAddressingOperands => (1, word.count_ones() as usize),
                    OperandKind::MemoryAccess => match memory_access(word) {
                        Some(counts) => counts,
                        None => {
                            for index in next + 1..words.len() {
                                visit(index, Role::Unknown);
                            }
                            return;
                        }
                    },
                    _ => (1, 0),
                };
                let first = next + plain;
                next = first + ids;
                for index in first..next.min(words.len()) {
                    visit(index, Role::Id);
                }
                if operand.quantifier != OperandQuantifier::ZeroOrMore {
                    break;
                }
            }
        }
        // What is left over is not in the grammar. For an unknown opcode, that is every operand.
        for index in next..words.len() {
            visit(index, Role::Unknown);
        }
    }
}

/// A number of one or two words, with the low word first.
pub(super) fn literal(words: &[Word]) -> u64 {
    words.iter().rev().fold(0, |high, &low| high << 32 | u64::from(low))
}

/// How many words a memory operand with this mask has that are no ids, and how many ids follow
/// them. It is `None` if the mask has an unknown bit.
fn memory_access(mask: Word) -> Option<(usize, usize)> {
    let mask = MemoryAccess::from_bits(mask)?;
    let with_id = MemoryAccess::MAKE_POINTER_AVAILABLE
        | MemoryAccess::MAKE_POINTER_VISIBLE
        | MemoryAccess::ALIAS_SCOPE_INTEL_MASK
        | MemoryAccess::NO_ALIAS_INTEL_MASK;
    let ids = (mask & with_id).bits().count_ones() as usize;
    // The mask itself, and perhaps an alignment.
    let plain = if mask.contains(MemoryAccess::ALIGNED) { 2 } else { 1 };
    Some((plain, ids))
}
