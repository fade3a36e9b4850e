//! Writes what a debugger and the validation layer show: the source text, the line of each
//! instruction, and messages through debug printf. Without source files, none of it is written.

use reknit_ir::{Inst, Message, Scalar, Span, Type};
use rspirv::dr::{self, Operand};
use spirv::{Op, SourceLanguage, Word};

use super::function::FunctionEmitter;
use super::{Emitter, MOST_BYTES, import, instruction};

/// The only instruction of `NonSemantic.DebugPrintf`.
const DEBUG_PRINTF: Word = 1;

/// A file that the spans of a module point into.
#[derive(Clone, Copy, Debug)]
pub struct SourceFile<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its text, with LF line ends.
    pub text: &'a str,
    /// The offset that spans have for its first byte.
    pub start: u32,
}

/// What is needed to turn a span into an `OpLine`, and a message into a debug printf.
#[derive(Default)]
pub(super) struct DebugInfo<'a> {
    files: Vec<EmbeddedFile<'a>>,
    /// The lines of all the files, in the order of their offsets.
    lines: Vec<LineStart>,
    /// The index of the line that the last `OpLine` named, if that is in the current block.
    pub current_line: Option<usize>,
    /// The import of `NonSemantic.DebugPrintf`.
    printf: Option<Word>,
}

#[derive(Clone, Copy)]
struct EmbeddedFile<'a> {
    source: SourceFile<'a>,
    /// The id of the `OpString` with its name.
    name_id: Word,
}

/// Where a line of source begins.
#[derive(Clone, Copy)]
struct LineStart {
    /// The offset that spans have for its first byte.
    offset: u32,
    /// The index of its file.
    file: usize,
    /// Its number in that file, from 1.
    number: u32,
}

impl<'a> Emitter<'a> {
    /// Embeds the files, which must be in the order of their offsets.
    pub(super) fn sources(&mut self, files: &[SourceFile<'a>]) {
        for (file, &source) in files.iter().enumerate() {
            // A zero byte would end a string of SPIR-V.
            let name_id = self.string(&source.name.replace('\0', " "));
            let text = source.text.replace('\0', " ");
            self.source_text(name_id, &text);
            let later_starts = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
            for (number, start) in (1..).zip([0].into_iter().chain(later_starts)) {
                self.debug.lines.push(LineStart { offset: source.start + start, file, number });
            }
            self.debug.files.push(EmbeddedFile { source, name_id });
        }
    }

    /// Writes a file's text as an `OpSource`, with an `OpSourceContinued` for each further part
    /// that does not fit in one string.
    fn source_text(&mut self, name_id: Word, text: &str) {
        let (first, mut rest) = text.split_at(text.floor_char_boundary(MOST_BYTES));
        let version = Operand::LiteralBit32(0);
        let operands =
            [SourceLanguage::Unknown.into(), version, Operand::IdRef(name_id), first.into()];
        self.head.debug_string_source.push(instruction(Op::Source, operands));
        while !rest.is_empty() {
            let (part, after) = rest.split_at(rest.floor_char_boundary(MOST_BYTES));
            self.head.debug_string_source.push(instruction(Op::SourceContinued, [part.into()]));
            rest = after;
        }
    }

    /// Declares an `OpString`.
    fn string(&mut self, text: &str) -> Word {
        let id = self.stream.id();
        self.stream.overflowed |= text.len() > MOST_BYTES;
        self.head.debug_string_source.push(dr::Instruction::new(
            Op::String,
            None,
            Some(id),
            vec![text.into()],
        ));
        id
    }

    /// Says which line the next instructions come from, if the sources are embedded.
    pub(super) fn line(&mut self, span: Span) {
        if !self.debug.lines.is_empty() && span != Span::default() {
            self.move_to_line(span);
        }
    }

    /// Writes an `OpLine`, unless the span starts on the line that already holds.
    fn move_to_line(&mut self, span: Span) {
        let debug = &mut self.debug;
        let index = debug.lines.partition_point(|line| line.offset <= span.start).saturating_sub(1);
        if debug.current_line == Some(index) {
            return;
        }
        debug.current_line = Some(index);
        let line = debug.lines[index];
        let EmbeddedFile { source, name_id } = debug.files[line.file];
        let line_start = (line.offset - source.start) as usize;
        let span_start = span.start.saturating_sub(source.start) as usize;
        let before = source.text.get(line_start..span_start).unwrap_or_default();
        // The count stops somewhere, so that a very long line costs no more.
        let column = before.chars().take(4095).count() as u32 + 1;
        self.stream.inst(Op::Line, &[name_id, line.number, column]);
    }

    /// The id of the set `NonSemantic.DebugPrintf`, which is imported when it is first needed.
    fn printf(&mut self) -> Word {
        *self.debug.printf.get_or_insert_with(|| {
            if self.options.target.spirv_version() < (1, 6) {
                self.head
                    .extensions
                    .push(instruction(Op::Extension, ["SPV_KHR_non_semantic_info".into()]));
            }
            let id = self.stream.id();
            self.head.ext_inst_imports.push(import(id, "NonSemantic.DebugPrintf"));
            id
        })
    }
}

impl FunctionEmitter<'_, '_> {
    /// Writes a message, if the sources are embedded.
    pub(super) fn print(&mut self, inst: &Inst, message: Message) -> Word {
        let Some(line) = self.emitter.debug.current_line else { return 0 };
        // The arguments in the types that printf takes, and the specifier for each.
        let mut values = Vec::new();
        let mut holes = Vec::new();
        for &arg in &inst.args {
            let val = self.val(arg);
            let (shown, hole) = match val.scalar() {
                Scalar::I8 | Scalar::I16 | Scalar::I32 => (Type::I32, "%d"),
                Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::Bool => (Type::U32, "%u"),
                Scalar::I64 => (val.ty, "%ld"),
                Scalar::U64 => (val.ty, "%lu"),
                Scalar::F16 | Scalar::F32 | Scalar::F64 => (Type::F32, "%g"),
            };
            values.push(if shown == val.ty { val.id } else { self.emitter.convert(val, shown).id });
            holes.push(hole);
        }
        let message = &self.emitter.module.messages[message];
        let escape = |text: &str| text.replace('%', "%%");
        let mut text = message.fill(holes, escape) + "\n";
        if message.is_failure {
            let line = self.emitter.debug.lines[line];
            let file = escape(self.emitter.debug.files[line.file].source.name);
            text = format!("{file}:{}: {text}", line.number);
        }
        let format = self.emitter.string(&text);
        let operands: Vec<Word> =
            [self.emitter.printf(), DEBUG_PRINTF, format].into_iter().chain(values).collect();
        self.emitter.raw(Op::ExtInst, Type::UNIT, &operands).id
    }
}
