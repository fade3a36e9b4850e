//! Describes a SPIR-V module from any compiler, with its disassembly as the text. There is no
//! uniformity analysis for it, so no level is known.

use std::collections::{BTreeSet, HashMap};

use reknit_cfg::{Block, Cfg, Graph, Regions, structurize};
use reknit_spirv::foreign::{Function, Module};

use crate::subject::{BlockInfo, Flow, Line, LinePart, Subject, labels};

/// Describes a module, which the views call `name`.
pub fn spirv_module(name: &str, module: &Module) -> Subject {
    let lines: Vec<_> =
        (1..).zip(module.lines()).map(|(number, text)| Line { number, text }).collect();
    // For each label, the index of the line that follows it.
    let starts = lines.iter().enumerate().filter_map(|(index, line)| {
        Some((line.text.trim_end().strip_suffix(" = OpLabel")?, index + 1))
    });
    let starts: HashMap<_, _> = starts.collect();
    let functions = module.functions().map(|function| {
        let blocks = (0..function.block_count()).map(Block::new);
        let blocks = blocks.map(|block| describe_block(&function, block, &lines, &starts));
        let cfg = Cfg::new(&function);
        let regions = Regions::new(&cfg);
        Flow {
            name: function.name.to_string(),
            blocks: blocks.collect(),
            tree: structurize(&cfg, &regions),
            cfg,
            regions,
            idle_exits: BTreeSet::new(),
        }
    });
    Subject { name: name.into(), functions: functions.collect(), lines }
}

/// Ties a block to its lines: those from its label up to the next label or the function's end.
fn describe_block(
    function: &Function,
    block: Block,
    lines: &[Line],
    starts: &HashMap<&str, usize>,
) -> BlockInfo {
    let name = function.block_name(block);
    let start = starts.get(name.as_str()).copied().unwrap_or(lines.len());
    let ends_block =
        |line: &Line| line.text.contains(" = OpLabel") || line.text.starts_with("OpFunctionEnd");
    let own = lines[start..].iter().take_while(|line| !ends_block(line));
    let convergent = function.first_convergent(block);
    let parts = (start..).zip(own).map(|(index, line)| LinePart {
        line: index,
        bytes: 0..line.text.len(),
        is_convergent: convergent.as_ref() == Some(&line.text),
        ..LinePart::default()
    });
    BlockInfo {
        place: Some(name.clone()),
        name,
        parts: parts.collect(),
        labels: labels(cases(function, block)),
        ..BlockInfo::default()
    }
}

/// The name of each way out of a block that has several, with its target.
fn cases(function: &Function, block: Block) -> Vec<(String, Block)> {
    let terminator = function.block_text(block).last().unwrap_or_default();
    let mut words = terminator.split_whitespace();
    let names = match words.next() {
        Some("OpBranchConditional") => vec!["true", "false"],
        // After the selector and the default's label, values and labels alternate.
        Some("OpSwitch") => ["else"].into_iter().chain(words.skip(2).step_by(2)).collect(),
        _ => Vec::new(),
    };
    names.into_iter().map(String::from).zip(function.successors(block)).collect()
}
