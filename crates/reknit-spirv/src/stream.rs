//! A buffer to which instructions are appended as raw words.
//!
//! Function bodies are written this way and not with rspirv. They make up nearly all of a module,
//! and each instruction of rspirv's costs an allocation and a search of its grammar.

use spirv::{Op, Word};

/// The most words in an instruction.
pub const MOST_WORDS: usize = 0xFFFF;

/// The greatest id bound that every consumer takes.
pub const MOST_IDS: Word = 4_194_303;

/// A sequence of instructions, and the counter from which new ids come.
pub struct Stream {
    /// The instructions so far.
    pub words: Vec<Word>,
    /// The first id that is not in use.
    pub bound: Word,
    /// Whether some instruction had more than [`MOST_WORDS`], which spoils the stream.
    pub overflowed: bool,
}

impl Stream {
    /// An empty stream, whose first new id will be `bound`.
    pub fn new(bound: Word) -> Self {
        Self { words: Vec::new(), bound, overflowed: false }
    }

    /// Reserves `count` consecutive ids, and returns the first.
    pub fn ids(&mut self, count: usize) -> Word {
        let first = self.bound;
        self.bound = first.saturating_add(count as Word);
        first
    }

    /// Reserves one id.
    pub fn id(&mut self) -> Word {
        self.ids(1)
    }

    /// Writes an instruction whose operands come in two parts.
    pub fn parts(&mut self, op: Op, first: &[Word], rest: &[Word]) {
        let count = 1 + first.len() + rest.len();
        self.overflowed |= count > MOST_WORDS;
        self.words.push((count as Word) << 16 | op as Word);
        self.words.extend_from_slice(first);
        self.words.extend_from_slice(rest);
    }

    /// Writes an instruction. If it has a result, that is among the operands.
    pub fn inst(&mut self, op: Op, operands: &[Word]) {
        self.parts(op, operands, &[]);
    }

    /// Writes an instruction that has a result of type `ty`, and gives its id.
    pub fn value(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let id = self.id();
        self.parts(op, &[ty, id], operands);
        id
    }
}
