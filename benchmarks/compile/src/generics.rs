//! The compile time of generic code, beside Slang. Both compilers stay warm in their processes.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use reknit_run::vulkan::Device;

use crate::kernels::Twins;
use crate::measure::{self, Cost, least};
use crate::table::{head, row};
use crate::{cases, tools};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../generics");

/// Each modulus gives three rings, and each ring is used with two lengths.
const MODULI: u32 = 20;

/// The program in reknit, and in Slang.
fn sources(moduli: u32) -> Result<[String; 2]> {
    let mut calls = String::new();
    for number in 0..moduli {
        let mut ring = format!("Modulo<{}>", 101 + 2 * number);
        for _ in 0..3 {
            calls += &format!("x = work<{ring}, 3>(x);\nx = work<{ring}, 5>(x);\n");
            ring = format!("Dual<{ring}>");
        }
    }
    let ours = format!(
        "{}#[workgroup(1)] kernel main(data: &mut [u32]) {{\n\
         let mut x = data[0];\n{}data[0] = x;\n}}\n",
        fs::read_to_string(format!("{FOLDER}/library.rk"))?,
        calls.replace("work<", "work::<"),
    );
    let theirs = format!(
        "{}[[vk::binding(0)]] RWStructuredBuffer<uint> data;\n\
         [numthreads(1, 1, 1)] void main() {{\nuint x = data[0];\n{calls}data[0] = x;\n}}\n",
        fs::read_to_string(format!("{FOLDER}/library.slang"))?,
    );
    Ok([ours, theirs])
}

pub fn generics(folder: &Path) -> Result<()> {
    let library = std::env::var("SLANG_LIBRARY").context("run this with scripts/benchmark")?;
    let columns = "program | reknit | -O0 | Slang -O0 | Slang ÷ reknit (≥ 10) | Slang ÷ -O0";
    head("Compile time of generic code", columns);
    for moduli in [1, MODULI] {
        let [ours, theirs] = sources(moduli)?;
        let (input, output) = (folder.join("generics.slang"), folder.join("generics.spv"));
        fs::write(&input, theirs)?;
        let mut slang = Command::new("python3");
        // With `-O0`, Slang does not run spirv-opt on its result.
        slang.args([&format!("{FOLDER}/slang.py"), &library]).args([&input, &output]).arg("-O0");
        let mut slang = slang.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut requests = slang.stdin.take().context("no pipe to Slang")?;
        let mut answers =
            BufReader::new(slang.stdout.take().context("no pipe from Slang")?).lines();

        let costs @ [on, off, peer] = least(5.0, |job| {
            if job < 2 {
                return measure::call(|| tools::compile(&ours, "main", job == 0));
            }
            writeln!(requests)?;
            let seconds = answers.next().context("Slang has stopped")??.parse()?;
            Ok(Cost { seconds, bytes: 0.0, finished: true })
        })?;
        drop(requests);
        slang.wait()?;

        // A software driver takes too long to compile the larger program.
        if moduli == 1 {
            let mut compiled = tools::compile(&ours, "main", true)?;
            let interface = compiled.kernels.remove(0);
            let words = tools::words(&fs::read(&output)?).collect();
            let twins =
                Twins { modules: [(compiled.words, interface.clone()), (words, interface)] };
            twins.compare(&Device::open()?, &cases::dispatch([1, 1], &[&[12_345]], &[]), 0.0)?;
        }
        let title = format!("{} instances of `work`", 6 * moduli);
        let times = costs.map(Cost::time).join(" | ");
        row(&[&title, &times, &peer.time_over(on).at_least(10.0), &peer.time_over(off)]);
    }
    Ok(())
}
