//! What a debugger and the validation layer show: the source text, lines, and debug printf.

use reknit_ir::{Inst, Message, Scalar, Span, Type};
use rspirv::dr::{self, Operand};
use spirv::{Op, SourceLanguage, Word};

use super::function::Body;
use super::{Emitter, MOST_BYTES, instruction};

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

#[derive(Default)]
pub(super) struct Debug<'a> {
    /// Each file, with the id of its name.
    files: Vec<(SourceFile<'a>, Word)>,
    /// Each line of all the files: where it starts, its file's index, and its number.
    lines: Vec<(u32, usize, u32)>,
    /// The line that holds for what is written next. It ends with its block.
    pub current: Option<usize>,
    printf: Option<Word>,
}

impl<'a> Emitter<'a> {
    /// Embeds the files, which must be in the order of their offsets.
    pub(super) fn sources(&mut self, files: &[SourceFile<'a>]) {
        for (index, &file) in files.iter().enumerate() {
            let (name, text) =
                (self.string(&file.name.replace('\0', " ")), file.text.replace('\0', " "));
            let mut rest = &*text;
            let mut head = vec![
                SourceLanguage::Unknown.into(),
                Operand::LiteralBit32(0),
                Operand::IdRef(name),
            ];
            while !rest.is_empty() || !head.is_empty() {
                let op = if head.is_empty() { Op::SourceContinued } else { Op::Source };
                let (part, after) = rest.split_at(rest.floor_char_boundary(MOST_BYTES));
                head.push(part.into());
                self.head.debug_string_source.push(instruction(op, std::mem::take(&mut head)));
                rest = after;
            }
            let starts =
                [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at as u32 + 1));
            self.debug
                .lines
                .extend(starts.zip(1..).map(|(at, line)| (file.start + at, index, line)));
            self.debug.files.push((file, name));
        }
    }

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

    fn move_to_line(&mut self, span: Span) {
        let debug = &mut self.debug;
        let index = debug.lines.partition_point(|line| line.0 <= span.start).saturating_sub(1);
        if debug.current.replace(index) != Some(index) {
            let (start, file, line) = debug.lines[index];
            let (file, name) = debug.files[file];
            let before = file
                .text
                .get((start - file.start) as usize..span.start.saturating_sub(file.start) as usize);
            // The count stops somewhere, so that a very long line costs no more.
            let column = before.unwrap_or_default().chars().take(4095).count() as u32 + 1;
            self.stream.inst(Op::Line, &[name, line, column]);
        }
    }

    fn printf(&mut self) -> Word {
        *self.debug.printf.get_or_insert_with(|| {
            if self.options.target.spirv_version() < (1, 6) {
                self.head
                    .extensions
                    .push(instruction(Op::Extension, ["SPV_KHR_non_semantic_info".into()]));
            }
            let (id, name) = (self.stream.id(), vec!["NonSemantic.DebugPrintf".into()]);
            self.head.ext_inst_imports.push(dr::Instruction::new(
                Op::ExtInstImport,
                None,
                Some(id),
                name,
            ));
            id
        })
    }
}

impl Body<'_, '_> {
    /// Writes a message, if the sources are embedded.
    pub(super) fn print(&mut self, inst: &Inst, message: Message) -> Word {
        let Some(line) = self.e.debug.current else { return 0 };
        let (mut values, mut holes) = (Vec::new(), Vec::new());
        for &arg in &inst.args {
            let val = self.val(arg);
            let (shown, hole) = match val.scalar() {
                Scalar::I32 => (Type::I32, "%d"),
                Scalar::U32 | Scalar::Bool => (Type::U32, "%u"),
                Scalar::I64 => (val.ty, "%ld"),
                Scalar::U64 => (val.ty, "%lu"),
                Scalar::F16 | Scalar::F32 | Scalar::F64 => (Type::F32, "%g"),
            };
            values.push(if shown == val.ty { val.id } else { self.e.convert(val, shown).id });
            holes.push(hole);
        }
        let (data, escape) =
            (&self.e.module.messages[message], |text: &str| text.replace('%', "%%"));
        let (_, file, line) = self.e.debug.lines[line];
        let place = data
            .is_failure
            .then(|| format!("{}:{line}: ", escape(self.e.debug.files[file].0.name)));
        let format = self.e.string(&(place.unwrap_or_default() + &data.fill(holes, escape) + "\n"));
        let operands: Vec<Word> =
            [self.e.printf(), DEBUG_PRINTF, format].into_iter().chain(values).collect();
        self.e.raw(Op::ExtInst, Type::UNIT, &operands).id
    }
}
