//! What AMD's compiler makes of each kernel and of its twin. Mesa's driver RADV can compile for a GPU
//! that is not there, so this measures code for a real GPU on any machine.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use reknit_run::vulkan::{Device, Statistic};

use crate::cases;
use crate::kernels::Twins;
use crate::table::{Ratio, head, row};

/// Tells RADV which GPU to compile for.
const FAMILY: &str = "RADV_FORCE_FAMILY";

pub fn amd() -> Result<()> {
    // The driver reads its environment once, and the other sections need a device that runs.
    if env::var_os(FAMILY).is_none() {
        let status = Command::new(env::current_exe()?).arg("amd").env(FAMILY, "navi21").status()?;
        ensure!(status.success(), "the section `amd` failed");
        return Ok(());
    }
    let device = Device::open_matching("navi21").context("this section needs Mesa's RADV")?;
    head(
        "By AMD's compiler",
        "kernel | instructions | GLSL | ratio (≤ 1.05) | vector registers | GLSL",
    );
    for case in cases::ALL {
        let [rk, glsl] = case.sources()?;
        let twins = Twins::new(&rk, case.entry, &glsl)?;
        let input = (case.input)();
        let (mut instructions, mut registers) = (Vec::new(), Vec::new());
        for (words, interface) in &twins.modules {
            let statistics = device.statistics(words, interface, &input)?;
            instructions.push(figure(&statistics, "Instructions")?);
            registers.push(figure(&statistics, "VGPRs")?);
        }
        row(&[
            &case.title(),
            &instructions[0],
            &instructions[1],
            &Ratio::Exactly(instructions[0] / instructions[1]).at_most(1.05),
            &registers[0],
            &registers[1],
        ]);
    }
    Ok(())
}

fn figure(statistics: &[Statistic], name: &str) -> Result<f64> {
    let found = statistics.iter().find(|statistic| statistic.name == name);
    Ok(found.with_context(|| format!("the driver gives no figure `{name}`"))?.value)
}
