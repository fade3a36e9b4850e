//! `reknit inspect`: a stage of the compiler's work, as text. Blocks have the same numbers in
//! the IR, the regions and the structured form.

use std::path::PathBuf;

use reknit::internal::{Goal, Program};
use reknit_cfg::{Block, Cfg, LoopKind, Regions};
use reknit_ir::Function;

use crate::failure::{Outcome, error, human};
use crate::files::{self, Input};
use crate::flags;

#[derive(clap::Args)]
pub struct Args {
    /// The source file
    #[arg(value_name = "IN.rk")]
    input: PathBuf,
    /// What to show
    #[arg(long, value_name = "STAGE", default_value = "ir")]
    show: Stage,
    #[command(flatten)]
    compiler: flags::Compiler,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Stage {
    /// The SSA form
    Ir,
    /// The convergence regions of each function
    Regions,
    /// The structurizer's result for each function
    Structured,
    /// The SPIR-V module
    Asm,
}

pub fn execute(args: &Args) -> Outcome {
    let goal = if args.show == Stage::Asm { Goal::Spirv } else { Goal::Ir };
    let program = Input::read(&args.input)?.compile(&args.compiler.options(), goal, human())?;
    if program.kernels.is_empty() {
        return Err(error("there is no kernel, and only what a kernel calls is compiled").into());
    }
    files::print(match args.show {
        Stage::Ir => program.module.to_string(),
        Stage::Regions => each_function(&program, |f, cfg, tree| regions(&program, f, cfg, tree)),
        Stage::Structured => {
            each_function(&program, |_, cfg, tree| reknit_cfg::structurize(cfg, tree).to_string())
        }
        Stage::Asm => {
            let text = reknit_spirv::disassemble(&program.words);
            text.map_err(|cause| error(cause.to_string()))?.trim_end().to_owned() + "\n"
        }
    })
}

/// Shows the functions that the kernels reach, under their names.
fn each_function(program: &Program, show: impl Fn(&Function, &Cfg, &Regions) -> String) -> String {
    let module = &program.module;
    let mut live = module.live_functions();
    live.sort_unstable();
    let shown = live.into_iter().map(|func| {
        let function = &module.functions[func];
        let cfg = Cfg::new(function);
        let text = show(function, &cfg, &Regions::new(&cfg));
        let lines: String = text.lines().flat_map(|line| ["    ", line, "\n"]).collect();
        format!("fn {}\n{lines}", function.name)
    });
    shown.collect::<Vec<_>>().join("\n")
}

/// The tree of regions, each with the blocks that are in none of the regions inside it.
fn regions(program: &Program, function: &Function, cfg: &Cfg, regions: &Regions) -> String {
    let row = |title: &str, words: Vec<String>| match words.is_empty() {
        true => String::new(),
        false => format!("{title}: {}\n", words.join(", ")),
    };
    let names = |blocks: &[Block], keep: &dyn Fn(Block) -> bool| {
        blocks.iter().filter(|&&block| keep(block)).map(Block::to_string).collect()
    };
    // The whole function is number 0, and each region is one past its own number.
    let number = |id: Option<reknit_cfg::Loop>| id.map_or(0, |id| id.as_u32() as usize + 1);
    let mut blocks = vec![Vec::new(); regions.iter().len() + 1];
    let mut children = vec![Vec::new(); blocks.len()];
    cfg.order().iter().for_each(|&block| blocks[number(regions.innermost(block))].push(block));
    regions.iter().for_each(|id| children[number(regions.parent(id))].push(id));
    let exits = regions.exits(cfg);

    let mut out = String::new();
    let mut stack = vec![(None, 0)];
    while let Some((region, depth)) = stack.pop() {
        let own = &blocks[number(region)];
        let mut rows = row("blocks", names(own, &|_| true));
        rows += &row("convergent", names(own, &|block| cfg.is_convergent(block)));
        if let Some(id) = region {
            let kind = match regions.kind(id) {
                LoopKind::Natural => "region",
                LoopKind::Irreducible => "irreducible region",
                LoopKind::Flattened => "flattened region",
            };
            let label = function.blocks[regions.header(id)].label;
            let place = label.map(|span| format!(" at {}", program.sources.locate(span)));
            out += &format!("{}{kind}{}\n", "    ".repeat(depth - 1), place.unwrap_or_default());
            rows = row("entries", names(regions.entries(id), &|_| true)) + &rows;
            rows += &row("beyond the loop", names(own, &|b| !regions.loops().contains(id, b)));
            let leaving = exits[id.as_u32() as usize].iter();
            rows += &row("exits", leaving.map(|(from, to)| format!("{from} -> {to}")).collect());
        }
        out.extend(rows.lines().map(|line| format!("{}{line}\n", "    ".repeat(depth))));
        let inner = &mut children[number(region)];
        inner.sort_by_key(|&id| cfg.rank(regions.header(id)));
        stack.extend(inner.iter().rev().map(|&id| (Some(id), depth + 1)));
    }
    out
}
