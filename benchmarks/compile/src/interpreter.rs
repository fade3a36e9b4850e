//! The interpreter with all its checks, as `reknit run` has it, beside a plain loop in CPython.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::measure::{self, Cost, least};
use crate::table::{Ratio, head, row};

const ELEMENTS: u64 = 2_000_000;
/// The side of the matrices.
const SIDE: u64 = 192;

/// Runs a shader. The arguments are split at spaces, and `output` goes to a file.
fn run(folder: &Path, shader: &str, arguments: &str, output: &str) -> Result<Cost> {
    let mut command = Command::new(measure::beside("reknit")?);
    command.arg("run").arg(format!("{}/../../shaders/{shader}.rk", env!("CARGO_MANIFEST_DIR")));
    command.args(["--on", "interpreter", "--step-limit", "10000000000"]).args(arguments.split(' '));
    command.arg("--out").arg(format!("{output}={}", folder.join("out.bin").display()));
    measure::command(&command, 120)
}

fn cpython() -> Result<Cost> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/src/saxpy.py");
    let output = Command::new("python3").arg(script).arg(ELEMENTS.to_string()).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(Cost {
        seconds: String::from_utf8(output.stdout)?.trim().parse()?,
        bytes: 0.0,
        finished: true,
    })
}

pub fn interpreter(folder: &Path) -> Result<()> {
    head(
        "The interpreter",
        "kernel | reknit | CPython | ratio | target | bytes an element | target | time at ten times the size (≤ 12)",
    );
    for (shader, most_time, most_bytes) in [("saxpy", 1.0, 40.0), ("par_saxpy", 2.0, 80.0)] {
        let saxpy = |elements: u64| {
            let groups = if shader == "saxpy" { elements / 64 } else { 4 };
            run(
                folder,
                shader,
                &format!("--groups {groups} a=2 x=iota:{elements} y=iota:{elements}"),
                "y",
            )
        };
        let [ours, large, peer] = least(2.0, |job| match job {
            0 => saxpy(ELEMENTS),
            1 => saxpy(10 * ELEMENTS),
            _ => cpython(),
        })?;
        row(&[
            &shader,
            &ours.time(),
            &peer.time(),
            &ours.time_over(peer).at_most(most_time),
            &most_time,
            &Ratio::Exactly(ours.bytes / ELEMENTS as f64).at_most(most_bytes),
            &most_bytes,
            &large.time_over(ours).at_most(12.0),
        ]);
    }
    let (tiles, area) = (SIDE / 8, SIDE * SIDE);
    let arguments = format!(
        "--groups {tiles},{tiles} m={SIDE} k={SIDE} n={SIDE} a=iota:{area} b=iota:{area} c=zeros:{area}"
    );
    let [product] = least(2.0, |_| run(folder, "matmul", &arguments, "c"))?;
    println!(
        "\n`matmul` does {:.1} million multiply-adds a second.",
        (area * SIDE) as f64 / product.seconds / 1e6
    );
    Ok(())
}
