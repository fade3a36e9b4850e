//! Compile time and peak memory: beside the peers, and as the input grows.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::measure::{self, Cost, LIMIT, least};
use crate::programs::{Language, PROGRAMS};
use crate::shapes::SHAPES;
use crate::table::{head, row};
use crate::{tools, wgsl};

/// Enough for every round of naga at 8,300 lines. A job with fewer rounds than its rival has fewer
/// chances of a quiet moment.
const BUDGET: f64 = 12.5;

/// How many times as fast as naga reknit must be on a program, in process and with the optimizer.
fn target(lines: usize) -> f64 {
    match lines {
        ..900 => 1.0,
        900..8300 => 2.0,
        8300.. => 2.5,
    }
}

/// `folder` holds the generated programs.
pub fn speed(folder: &Path) -> Result<()> {
    let output = folder.join("out.spv");
    let mut results = Vec::new();
    let mut heaps = Vec::new();
    for program in PROGRAMS {
        let [rk, wgsl, glsl] = Language::ALL.map(|l| folder.join(program.file_name(l)));
        let commands = [
            tools::reknit(&rk, &output, true)?,
            tools::reknit(&rk, &output, false)?,
            tools::naga(&wgsl, &output)?,
            tools::glslang(&glsl, &output),
        ];
        // Whatever ran after glslang would find the caches empty, so that takes its turns apart.
        let [on, off, naga] = least(BUDGET, |i| measure::command(&commands[i], LIMIT))?;
        let [glslang] = least(2.0, |_| measure::command(&commands[3], LIMIT))?;
        let whole = [on, off, naga, glslang];
        if naga.finished {
            heaps.push((program.title(), measure::heap(&rk)?, measure::heap(&wgsl)?));
        }

        let (rk, wgsl) = (fs::read_to_string(rk)?, fs::read_to_string(wgsl)?);
        let calls: [Cost; 3] = least(BUDGET, |i| match i {
            // A call cannot be stopped, so the command's bound stands for it.
            _ if !whole[i].finished => Ok(whole[i]),
            0 | 1 => measure::call(|| tools::compile(&rk, "main", i == 0)),
            _ => measure::call(|| wgsl::compile(&wgsl)),
        })?;
        results.push((program.title(), target(program.lines), whole, calls));
    }

    let columns = "program | reknit | -O0 | naga | target | naga ÷ reknit | naga ÷ -O0";
    head("Compile time, in process", columns);
    for (title, target, _, costs @ [on, off, naga]) in &results {
        let times = costs.map(Cost::time).join(" | ");
        let over_on = naga.time_over(*on).at_least(*target);
        row(&[title, &times, &format!("≥ {target}"), &over_on, &naga.time_over(*off)]);
    }
    head("Peak memory, in process", "program | reknit | naga | reknit ÷ naga (≤ 1)");
    for (title, ours, naga) in &heaps {
        row(&[title, &ours.memory(), &naga.memory(), &ours.memory_over(*naga).at_most(1.0)]);
    }
    let columns =
        "program | reknit | -O0 | naga | glslang | naga ÷ reknit | naga ÷ -O0 | glslang ÷ reknit";
    head("Compile time, as a command", columns);
    for (title, _, costs @ [on, off, naga, glslang], _) in &results {
        let times = costs.map(Cost::time).join(" | ");
        row(&[title, &times, &naga.time_over(*on), &naga.time_over(*off), &glslang.time_over(*on)]);
    }
    let columns = "program | reknit | -O0 | naga | glslang | reknit ÷ naga | -O0 ÷ naga";
    head("Peak memory, as a command", columns);
    for (title, _, costs @ [on, off, naga, _], _) in &results {
        let memory = costs.map(Cost::memory).join(" | ");
        row(&[title, &memory, &on.memory_over(*naga), &off.memory_over(*naga)]);
    }
    Ok(())
}

/// `folder` holds the shapes.
pub fn scaling(folder: &Path) -> Result<()> {
    let output = folder.join("out.spv");
    let columns = "shape | at 10× | time at 1× | at 10× | ratio (≤ 12) \
                   | memory at 1× | at 10× | ratio (≤ 12)";
    for (optimize, title) in [(true, "Scaling"), (false, "Scaling, with -O0")] {
        head(title, columns);
        for shape in SHAPES {
            let inputs = shape.files().map(|(name, _)| folder.join(name));
            let [small, large] = least(5.0, |i| {
                let command = tools::reknit(&inputs[i], &output, optimize)?;
                // Ten short runs meet as much of the machine's noise as one long run.
                measure::mean([10, 1][i], || measure::command(&command, LIMIT))
            })?;
            row(&[
                &shape.name.replace('_', " "),
                &format!("{} {}", shape.size, shape.unit),
                &small.time(),
                &large.time(),
                &large.time_over(small).at_most(12.0),
                &small.memory(),
                &large.memory(),
                &large.memory_over(small).at_most(12.0),
            ]);
        }
    }
    Ok(())
}
