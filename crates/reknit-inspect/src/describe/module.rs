//! Describes a SPIR-V module from any compiler, with its disassembly as the text. There is no
//! uniformity analysis for it, so no level is known.

use std::collections::{BTreeSet, HashMap};

use reknit_cfg::{Block, Cfg, Graph, Regions, structurize};
use reknit_spirv::foreign::{Function, Module};

use crate::subject::{Facts, Flow, Line, Part, Subject, labels};

/// Describes a module, which the views call `name`.
pub fn spirv_module(name: &str, module: &Module) -> Subject {
    let lines: Vec<_> =
        (1..).zip(module.lines()).map(|(number, text)| Line { number, text }).collect();
    let starts = lines.iter().enumerate().filter_map(|(index, line)| {
        Some((line.text.trim_end().strip_suffix(" = OpLabel")?, index + 1))
    });
    let starts: HashMap<_, _> = starts.collect();
    let functions = module.functions().map(|function| {
        let blocks = (0..function.block_count()).map(Block::new).map(|block| {
            let name = function.block_name(block);
            let start = starts.get(name.as_str()).copied().unwrap_or(lines.len());
            let ends = |line: &Line| {
                line.text.contains(" = OpLabel") || line.text.starts_with("OpFunctionEnd")
            };
            let own = lines[start..].iter().take_while(|line| !ends(line));
            let convergent = function.first_convergent(block);
            let parts = (start..).zip(own).map(|(index, line)| Part {
                line: index,
                bytes: 0..line.text.len(),
                is_convergent: convergent.as_ref() == Some(&line.text),
                ..Part::default()
            });
            let (parts, labels) = (parts.collect(), labels(cases(&function, block)));
            Facts { place: Some(name.clone()), name, parts, labels, ..Facts::default() }
        });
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
