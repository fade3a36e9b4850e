//! Describes another compiler's module: its functions, with one line for each instruction.

use reknit_cfg::{Block, Cfg};
use reknit_spirv::foreign::Module;

use super::subject::{Facts, Flow, Line, Part, Subject};

pub fn describe(name: &str, module: &Module) -> Subject {
    let (mut lines, mut functions) = (Vec::new(), Vec::new());
    for function in module.functions() {
        let cfg = Cfg::new(&function);
        let blocks = (0..cfg.block_count()).map(Block::new).map(|block| {
            let (name, first) = (function.block_name(block), lines.len());
            let insts = function.block_text(block).map(|text| format!("    {text}"));
            let texts = [format!("{name} = OpLabel")].into_iter().chain(insts);
            lines.extend((first + 1..).zip(texts).map(|(number, text)| Line { number, text }));
            let parts = (first..lines.len()).map(|line| Part {
                line,
                bytes: 0..lines[line].text.len(),
                has_branch: line + 1 == lines.len() && cfg.successors(block).len() > 1,
                ..Part::default()
            });
            Facts { name, parts: parts.collect(), ..Facts::default() }
        });
        let blocks = blocks.collect();
        functions.push(Flow::new(&function.name, cfg, blocks));
    }
    Subject { name: name.into(), lines, functions }
}
