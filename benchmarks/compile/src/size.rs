//! The number of instructions, beside glslang with `spirv-opt -O`.

use anyhow::Result;
use reknit_run::vulkan::Device;
use spirv::Op;

use crate::kernels::Twins;
use crate::programs::{Language, PROGRAMS};
use crate::table::{Ratio, head, row};
use crate::{cases, tools};

pub fn size() -> Result<()> {
    let device = Device::open()?;
    head("Instructions", "program | reknit | -O0 | glslang + spirv-opt -O | ratio (< 1)");
    // spirv-opt is too slow for the largest program.
    for program in &PROGRAMS[..3] {
        let [rk, _, glsl] = Language::ALL.map(|language| program.source(language));
        let twins = Twins::new(&rk, "main", &glsl)?;
        // A software driver takes too long to compile more.
        if program.lines <= 900 {
            twins.compare(&device, &cases::generated(), 0.0)?;
        }
        line(&program.title(), &twins, &rk, "main")?;
    }
    for case in cases::ALL {
        let [rk, glsl] = case.sources()?;
        line(case.title(), &Twins::new(&rk, case.entry, &glsl)?, &rk, case.entry)?;
    }
    Ok(())
}

fn line(title: &str, twins: &Twins, source: &str, entry: &str) -> Result<()> {
    let [ours, theirs] = twins.modules.each_ref().map(|(words, _)| instructions(words));
    let plain = instructions(&tools::compile(source, entry, false)?.words);
    let ratio = Ratio::Exactly(ours as f64 / theirs as f64).at_most(1f64.next_down());
    row(&[&title, &ours, &plain, &theirs, &ratio]);
    Ok(())
}

/// Counts all instructions but names and other debug information.
pub fn instructions(words: &[u32]) -> usize {
    use Op::*;
    let debug = [
        Name,
        MemberName,
        String,
        Line,
        NoLine,
        Source,
        SourceContinued,
        SourceExtension,
        ModuleProcessed,
    ];
    let (mut at, mut count) = (5, 0);
    while let Some(word) = words.get(at) {
        count += usize::from(debug.iter().all(|&op| op as u32 != word & 0xFFFF));
        at += (word >> 16) as usize;
    }
    count
}
