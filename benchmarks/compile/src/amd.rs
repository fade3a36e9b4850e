//! What AMD's compiler makes of each kernel and of its twins. Mesa's driver RADV can compile for a GPU
//! that is not there, so this measures code for a real GPU on any machine.

use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use reknit_run::vulkan::{Device, Figure};
use reknit_spirv::EntryPoint;

use crate::kernels::Twins;
use crate::table::{Ratio, head, row};
use crate::{cases, tools};

/// Tells RADV which GPU to compile for.
const FAMILY: &str = "RADV_FORCE_FAMILY";

/// Each kernel's name, its file with `par`, and its file with explicit lanes.
const PAR: [[&str; 3]; 4] = [
    ["saxpy", "shaders/par_saxpy.rk", "benchmarks/par/by_hand.rk"],
    ["matvec", "shaders/par_matvec.rk", "benchmarks/par/by_hand.rk"],
    ["total", "benchmarks/par/total.rk", "benchmarks/par/by_hand.rk"],
    ["dot_product", "shaders/par_dot_product.rk", "shaders/dot_product.rk"],
];

#[derive(Clone, Copy)]
struct Figures {
    instructions: f64,
    registers: f64,
}

impl Figures {
    /// Those of a module's one kernel.
    fn of(device: &Device, words: &[u32]) -> Result<Self> {
        let statistics = device.statistics(words, &EntryPoint::all(words)?[0])?;
        let get = |figure: Figure| {
            statistics.get(figure).with_context(|| format!("the driver gives no {}", figure.name()))
        };
        Ok(Self {
            instructions: get(Figure::Instructions)?,
            registers: get(Figure::VectorRegisters)?,
        })
    }
}

pub fn amd() -> Result<()> {
    // The driver reads its environment once, and the other sections need a device that runs.
    if env::var_os(FAMILY).is_none() {
        check_slang(&Device::open()?)?;
        let status = Command::new(env::current_exe()?).arg("amd").env(FAMILY, "navi21").status()?;
        ensure!(status.success(), "the section `amd` failed");
        return Ok(());
    }
    let device = Device::open_matching("navi21").context("this section needs Mesa's RADV")?;
    beside_peers(&device)?;
    par_beside_explicit(&device)
}

/// Runs Slang's modules beside reknit's, since a count means nothing for wrong code. The section `kernels` does so for glslang's.
fn check_slang(device: &Device) -> Result<()> {
    for case in cases::ALL {
        let [rk, glsl] = case.sources()?;
        if let Some(slang) = tools::slang_from_glsl(&glsl, case.entry)? {
            let twins = Twins::with_peer(&rk, case.entry, slang)?;
            let outcome = twins.compare(device, &(case.input)(), case.rounding);
            outcome.with_context(|| format!("Slang's `{}`", case.entry))?;
        }
    }
    Ok(())
}

fn beside_peers(device: &Device) -> Result<()> {
    head(
        "By AMD's compiler",
        "kernel | instructions | glslang | Slang | ratio (≤ 1) | vector registers | glslang | Slang | ratio (≤ 1)",
    );
    let mut product = 1.0;
    for case in cases::ALL {
        let [rk, glsl] = case.sources()?;
        let ours = Figures::of(device, &tools::compile(&rk, case.entry, true)?.words)?;
        let glslang = Figures::of(device, &tools::optimized_glsl(&glsl, case.entry)?)?;
        let slang = tools::slang_from_glsl(&glsl, case.entry)?
            .map(|words| Figures::of(device, &words))
            .transpose()?;
        // The cells for one figure, and its ratio to the better peer's.
        let compare = |figure: fn(Figures) -> f64| {
            let ratio = figure(ours) / figure(glslang).min(slang.map_or(f64::INFINITY, figure));
            let slang = slang.map_or("refused".into(), |slang| figure(slang).to_string());
            (
                format!(
                    "{} | {} | {slang} | {}",
                    figure(ours),
                    figure(glslang),
                    Ratio::Exactly(ratio).at_most(1.0)
                ),
                ratio,
            )
        };
        let (instructions, ratio) = compare(|each| each.instructions);
        product *= ratio;
        row(&[&case.title(), &instructions, &compare(|each| each.registers).0]);
    }
    let mean = Ratio::Exactly(product.powf(1.0 / cases::ALL.len() as f64));
    row(&[&"geometric mean (≤ 0.95)", &" | | ", &mean.at_most(0.95), &" | | | "]);
    Ok(())
}

fn par_beside_explicit(device: &Device) -> Result<()> {
    head(
        "`par` by AMD's compiler",
        "kernel | instructions | by hand | ratio (≤ 1.4) | vector registers | by hand | ratio (≤ 1)",
    );
    for [entry, par, explicit] in PAR {
        let figures = |file| {
            let source =
                fs::read_to_string(format!("{}/../../{file}", env!("CARGO_MANIFEST_DIR")))?;
            Figures::of(device, &tools::compile(&source, entry, true)?.words)
        };
        let (par, explicit) = (figures(par)?, figures(explicit)?);
        row(&[
            &entry,
            &par.instructions,
            &explicit.instructions,
            &Ratio::Exactly(par.instructions / explicit.instructions).at_most(1.4),
            &par.registers,
            &explicit.registers,
            &Ratio::Exactly(par.registers / explicit.registers).at_most(1.0),
        ]);
    }
    Ok(())
}
