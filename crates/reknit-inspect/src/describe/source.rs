//! Describes a compiled source file: the functions that its kernels reach, tied to its lines by
//! the spans of their instructions.

use std::collections::BTreeMap;

use reknit_cfg::Block;
use reknit_ir::{Func, Function, Module, Op, Span, Terminator, Type};
use reknit_passes::Workarounds;
use reknit_passes::analysis::uniformity::Uniformity;
use reknit_spirv::Structure;
use reknit_syntax::Sources;

use crate::subject::{BlockInfo, Flow, Line, LinePart, Subject, labels};

/// Describes a module that was compiled from `sources`, with the structure that the emitter gives
/// it under these workarounds. The views call it `name`.
pub fn program(
    name: &str,
    module: &Module,
    sources: &Sources,
    workarounds: Workarounds,
) -> Subject {
    let mut lines = Vec::new();
    let mut spans = Vec::new();
    for file in sources.files() {
        let mut start = file.start;
        for (number, text) in (1..).zip(sources.text(file).split_terminator('\n')) {
            lines.push(Line { number, text: text.into() });
            spans.push(Span { start, end: start + text.len() as u32 });
            start += text.len() as u32 + 1;
        }
    }
    let describer = Describer { module, sources, uniformity: Uniformity::new(module), spans };
    // The instructions of each block are cut out of the text form of the whole module.
    let text = module.to_string();
    let bodies: Vec<_> = text.split("\nfn ").skip(1).collect();
    let mut live = module.live_functions();
    live.sort_unstable();
    let functions = live.into_iter().map(|func| {
        let function = &module.functions[func];
        // A line that starts with `b` is the head of a block, since instructions are indented.
        let codes = bodies[func.as_u32() as usize].split("\nb").skip(1);
        let blocks = function.blocks.keys().zip(codes);
        let blocks = blocks.map(|(block, code)| describer.block(func, block, code)).collect();
        let structure = Structure::new(module, function, workarounds);
        let idle_exits =
            function.blocks.keys().filter(|&block| structure.has_idle_exit(block)).collect();
        let Structure { cfg, regions, tree, .. } = structure;
        Flow { name: function.name.to_string(), cfg, regions, tree, idle_exits, blocks }
    });
    Subject { name: name.into(), functions: functions.collect(), lines }
}

/// What is needed to describe any block of a module.
struct Describer<'a> {
    module: &'a Module,
    sources: &'a Sources,
    uniformity: Uniformity,
    /// The span of each line.
    spans: Vec<Span>,
}

impl Describer<'_> {
    /// Grows a block's share of the line on which a span starts, so that it covers the span, and
    /// returns that share. What the compiler added has an empty span, and gets none.
    fn cover<'p>(
        &self,
        parts: &'p mut BTreeMap<usize, LinePart>,
        span: Span,
    ) -> Option<&'p mut LinePart> {
        let line = self.spans.partition_point(|line| line.start <= span.start).checked_sub(1)?;
        let whole = self.spans[line];
        let offset = |at: u32| (at.min(whole.end) - whole.start) as usize;
        let (start, end) = (offset(span.start), offset(span.end));
        if start >= end {
            return None;
        }
        let part = parts.entry(line).or_insert(LinePart {
            line,
            bytes: start..end,
            ..LinePart::default()
        });
        part.bytes = part.bytes.start.min(start)..part.bytes.end.max(end);
        Some(part)
    }

    /// Describes a block. `code` is its text in the IR, without the first `b`.
    fn block(&self, func: Func, block: Block, code: &str) -> BlockInfo {
        let function = &self.module.functions[func];
        let data = &function.blocks[block];
        let mut parts = BTreeMap::new();
        if let Some(label) = data.label {
            self.cover(&mut parts, label);
        }
        for &value in &data.insts {
            let inst = &function[value];
            let Some(part) = self.cover(&mut parts, inst.span) else { continue };
            let result = match inst.op {
                Op::Store(_) => inst.args.last().copied(),
                _ => (inst.ty != Type::UNIT).then_some(value),
            };
            if let Some(result) = result {
                part.value = Some(self.uniformity.value(func, result));
            }
            part.is_convergent |= inst.op.is_convergent();
        }
        // A jump that is not written in the source has the span of the whole statement that it
        // ends, which the block must not claim.
        let word = self.sources.text(data.span).split(|c: char| !c.is_alphabetic()).next();
        let is_written = matches!(word, Some("break" | "continue" | "goto" | "return"));
        let is_branch = data.terminator.edges().len() > 1;
        if (is_branch || is_written)
            && let Some(part) = self.cover(&mut parts, data.span)
        {
            part.has_branch = is_branch;
        }
        BlockInfo {
            name: block.to_string(),
            place: data.label.map(|span| self.sources.locate(span).to_string()),
            parts: parts.into_values().collect(),
            control: Some(self.uniformity.control(func, block)),
            branch: is_branch.then(|| self.uniformity.branch(func, block)),
            labels: labels(cases(function, &data.terminator)),
            code: format!("b{}", code.trim_end().trim_end_matches("\n}")),
        }
    }
}

/// The name of each way out of a block that has several, with its target.
fn cases(function: &Function, terminator: &Terminator) -> Vec<(String, Block)> {
    match terminator {
        Terminator::Branch(_, [yes, no]) => {
            vec![("true".into(), yes.target), ("false".into(), no.target)]
        }
        Terminator::Switch(switch) => {
            let scalar = function[switch.selector].ty.scalar();
            let cases = switch.cases.iter().map(|&(case, edge)| {
                let name = scalar.map(|scalar| scalar.show(case.into())).unwrap_or_default();
                (name, switch.edges[edge as usize].target)
            });
            cases.chain([("else".into(), switch.edges[0].target)]).collect()
        }
        _ => Vec::new(),
    }
}
