//! One instruction as raw words, read with rspirv's grammar tables. Its loader is not used: that
//! refuses opcodes and enumerants newer than itself, and does not keep every instruction's place.

use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, LogicalOperand, OperandKind, OperandQuantifier};
use spirv::{MemoryAccess, Op, Word};

/// What the grammar says about an opcode.
pub(super) struct Form {
    op: Op,
    name: &'static str,
    operands: &'static [LogicalOperand],
    pub fewest_words: usize,
    is_convergent: bool,
}

/// The forms by opcode.
static FORMS: LazyLock<Vec<Option<Form>>> = LazyLock::new(|| {
    let mut forms = Vec::new();
    for row in INSTRUCTION_TABLE.iter() {
        let index = row.opcode as usize;
        forms.resize_with(forms.len().max(index + 1), || None);
        let required = row.operands.iter().filter(|o| o.quantifier == OperandQuantifier::One);
        forms[index].get_or_insert(Form {
            op: row.opcode,
            name: row.opname,
            operands: row.operands,
            fewest_words: 1 + required.count(),
            is_convergent: is_convergent(row.opname),
        });
    }
    forms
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
    /// The grammar does not say.
    Unknown,
}

/// An instruction. If its opcode is known, it has all the words that its form requires.
#[derive(Clone, Copy)]
pub(super) struct Inst<'a> {
    /// Where it starts in the module, in words.
    pub offset: usize,
    pub words: &'a [Word],
}

impl Inst<'_> {
    pub fn form(self) -> Option<&'static Form> {
        FORMS.get(self.words[0] as usize & 0xFFFF)?.as_ref()
    }

    pub fn op(self) -> Option<Op> {
        self.form().map(|form| form.op)
    }

    pub fn is(self, op: Op) -> bool {
        self.words[0] & 0xFFFF == op as Word
    }

    pub fn end(self) -> usize {
        self.offset + self.words.len()
    }

    pub fn name(self) -> String {
        match self.form() {
            Some(form) => format!("Op{}", form.name),
            None => format!("opcode {}", self.words[0] & 0xFFFF),
        }
    }

    /// An unknown instruction may be, so it counts.
    pub fn is_convergent(self) -> bool {
        self.form().is_none_or(|form| form.is_convergent)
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
        let mut first = self.form()?.operands.iter().take(2);
        Some(1 + first.position(|operand| operand.kind == OperandKind::IdResult)?)
    }

    /// Visits the index of each word that is or may be an operand's id. It is for instructions in
    /// blocks; of an `OpSwitch` it gives only the selector and the default.
    pub fn uses(self, mut visit: impl FnMut(usize, Role)) {
        let (words, mut next) = (self.words, 1);
        for operand in self.form().map_or(&[][..], |form| form.operands) {
            while let Some(&word) = words.get(next) {
                let rest = words.len() - next - 1;
                // How many words the operand has that are no ids, and how many ids follow them.
                let (plain, ids) = match operand.kind {
                    OperandKind::IdRef | OperandKind::IdScope | OperandKind::IdMemorySemantics => {
                        (0, 1)
                    }
                    OperandKind::PairIdRefIdRef => (0, 2),
                    OperandKind::PairLiteralIntegerIdRef | OperandKind::LoopControl => return,
                    OperandKind::LiteralString => {
                        (1 + words[next..].iter().take_while(|&word| word >> 24 != 0).count(), 0)
                    }
                    OperandKind::ImageOperands | OperandKind::TensorOperands => (1, rest),
                    OperandKind::TensorAddressingOperands => (1, word.count_ones() as usize),
                    OperandKind::MemoryAccess => match memory_access(word) {
                        Some(counts) => counts,
                        None => {
                            for i in next + 1..words.len() {
                                visit(i, Role::Unknown);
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
        for index in next..words.len() {
            visit(index, Role::Unknown);
        }
    }
}

/// A number of one or two words.
pub(super) fn literal(words: &[Word]) -> u64 {
    words.iter().rev().fold(0, |high, &low| high << 32 | u64::from(low))
}

/// The words of a memory operand with this mask: those that are no ids, and the ids after them.
fn memory_access(mask: Word) -> Option<(usize, usize)> {
    let mask = MemoryAccess::from_bits(mask)?;
    let with_id = MemoryAccess::MAKE_POINTER_AVAILABLE
        | MemoryAccess::MAKE_POINTER_VISIBLE
        | MemoryAccess::ALIAS_SCOPE_INTEL_MASK
        | MemoryAccess::NO_ALIAS_INTEL_MASK;
    let ids = (mask & with_id).bits().count_ones() as usize;
    Some((1 + usize::from(mask.contains(MemoryAccess::ALIGNED)), ids))
}
