//! Describes a compiled source file: the functions that its kernels reach, tied to its lines by
//! the spans of their instructions.

use std::collections::BTreeMap;

use reknit::internal::Program;
use reknit_cfg::{Block, Cfg};
use reknit_ir::uniformity::Uniformity;
use reknit_ir::{Func, Op, Span, Type};

use super::subject::{Facts, Flow, Line, Part, Subject};

pub fn describe(program: &Program) -> Subject {
    let (mut lines, mut starts) = (Vec::new(), Vec::new());
    for file in program.sources.files() {
        let mut start = file.start;
        for (number, text) in (1..).zip(program.sources.text(file).split_terminator('\n')) {
            lines.push(Line { number, text: text.into() });
            starts.push(start);
            start += text.len() as u32 + 1;
        }
    }
    let reader = Reader { program, uniformity: Uniformity::new(&program.module), starts };
    let mut live = program.module.live_functions();
    live.sort_unstable();
    let functions = live.into_iter().map(|func| {
        let function = &program.module.functions[func];
        let blocks = function.blocks.keys().map(|block| reader.facts(func, block)).collect();
        Flow::new(&function.name, Cfg::new(function), blocks)
    });
    Subject { functions: functions.collect(), lines }
}

struct Reader<'a> {
    program: &'a Program,
    uniformity: Uniformity,
    /// The offset of each line.
    starts: Vec<u32>,
}

impl Reader<'_> {
    /// The part for the line on which a span starts. What the compiler added has no span.
    fn part<'p>(&self, parts: &'p mut BTreeMap<usize, Part>, span: Span) -> Option<&'p mut Part> {
        let line = self.starts.partition_point(|&start| start <= span.start).checked_sub(1)?;
        (span.start < span.end)
            .then(|| parts.entry(line).or_insert(Part { line, ..Part::default() }))
    }

    fn facts(&self, func: Func, block: Block) -> Facts {
        let function = &self.program.module.functions[func];
        let data = &function.blocks[block];
        let mut parts = BTreeMap::new();
        data.label.map(|label| self.part(&mut parts, label));
        for &value in &data.insts {
            let inst = &function[value];
            let Some(part) = self.part(&mut parts, inst.span) else { continue };
            let result = match inst.op {
                Op::Store(_) => inst.args.last().copied(),
                _ => (inst.ty != Type::UNIT).then_some(value),
            };
            part.value = result.map(|value| self.uniformity.value(func, value)).or(part.value);
        }
        // A jump that is not written has the span of the whole statement that it ends.
        let word = self.program.sources.text(data.span).split(|c: char| !c.is_alphabetic()).next();
        let is_written = matches!(word, Some("break" | "continue" | "goto" | "return"));
        let is_branch = data.terminator.edges().len() > 1;
        if (is_branch || is_written)
            && let Some(part) = self.part(&mut parts, data.span)
        {
            part.branch = is_branch.then(|| self.uniformity.branch(func, block));
        }
        Facts {
            name: block.to_string(),
            place: data.label.map(|span| self.program.sources.locate(span).to_string()),
            parts: parts.into_values().collect(),
            control: Some(self.uniformity.control(func, block)),
        }
    }
}
