//! Bandwidth and arithmetic on a device, as shares of what a plain copy and a loop of multiply-adds reach there.

use std::fs;

use anyhow::{Context, Result};
use reknit_ir::host::Dispatch;
use reknit_run::vulkan::{Device, DeviceKind};

use crate::cases::{self, dispatch};
use crate::table::{Ratio, head, row};
use crate::{paired, tools};

/// A kernel with its input, and the bytes that it moves or the operations that it does.
struct Job {
    source: String,
    entry: &'static str,
    input: Dispatch,
    work: f64,
}

fn job(file: &str, entry: &'static str, input: Dispatch, work: u64) -> Result<Job> {
    let source = fs::read_to_string(format!("{}/../../{file}.rk", env!("CARGO_MANIFEST_DIR")))?;
    Ok(Job { source, entry, input, work: work as f64 })
}

pub fn rates() -> Result<()> {
    let device = Device::open()?;
    // On a GPU the buffers must not fit the cache, and a product must fill all the cores.
    let is_gpu = device.info().kind != DeviceKind::Cpu;
    let (count, side): (u32, u32) = if is_gpu { (65_535 * 256, 2048) } else { (1 << 21, 256) };
    let bytes = 4 * u64::from(count);
    let ones = |count: u32| vec![1f32.to_bits(); count as usize];
    let (vector, matrix) = (ones(count), ones(side * side));
    let peaks = "benchmarks/compile/src/peaks";
    head(&format!("Rates on {}", device.info().name), "kernel | rate | at best | share | target");

    let copy = job(peaks, "copy", dispatch([count / 256, 1], &[&vector, &vector], &[]), 2 * bytes)?;
    let saxpy = dispatch([count / 256, 1], &[&vector, &vector], &[2f32.to_bits()]);
    let total = dispatch([4096, 1], &[&vector, &[0, 1 << 30, 0]], &[]);
    for each in [
        job("shaders/par_saxpy", "saxpy", saxpy, 3 * bytes)?,
        job("shaders/reduce_subgroup", "reduce_subgroup", total, bytes)?,
    ] {
        compare(&device, &each, &copy, "GB/s", Some(0.9))?;
    }

    let (lanes, rounds) = (side * side / 4, side);
    let input = dispatch([lanes / 64, 1], &[&ones(lanes)], &[rounds, 0.5f32.to_bits()]);
    let peak = job(peaks, "multiply_adds", input, 32 * u64::from(lanes) * u64::from(rounds))?;
    let operations = 2 * u64::from(side).pow(3);
    let product = |across| dispatch([across; 2], &[&matrix, &matrix, &matrix], &[side; 3]);
    let mut products = vec![
        job("shaders/matmul", "matmul", product(side / 8), operations)?,
        job("shaders/matmul_blocked", "matmul_blocked", product(side / 32), operations)?,
    ];
    if let Some([source, _]) = cases::tile_sources(&device)? {
        products.push(Job {
            source,
            entry: cases::TILES.entry,
            input: cases::matmul_tiles(side),
            work: operations as f64,
        });
    }
    for each in products {
        compare(&device, &each, &peak, "GFLOPS", None)?;
    }
    Ok(())
}

fn compare(device: &Device, job: &Job, best: &Job, unit: &str, target: Option<f64>) -> Result<()> {
    let jobs = [job, best];
    let compiled = [
        tools::compile(&job.source, job.entry, true)?,
        tools::compile(&best.source, best.entry, true)?,
    ];
    let [first, second] = [0, 1].map(|side| {
        device.timer(&compiled[side].words, &compiled[side].kernels[0], &jobs[side].input)
    });
    let timers = [first?, second?];
    // The seconds for a billion units of work.
    let pair = paired::compare(|side| {
        Ok(timers[side]()?.context("the device has no timestamps")?.as_secs_f64() * 1e9
            / jobs[side].work)
    })?;
    let [rate, best] = pair.seconds.map(|seconds| format!("{:.2} {unit}", 1.0 / seconds));
    let share = Ratio::Exactly(1.0 / pair.ratio);
    match target {
        Some(target) => row(&[&job.entry, &rate, &best, &share.at_least(target), &target]),
        None => row(&[&job.entry, &rate, &best, &share, &""]),
    }
    Ok(())
}
