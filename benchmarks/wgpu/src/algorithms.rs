//! The time of the kernels of `std::device`, beside a kernel that copies the same buffer.

use anyhow::{Context, Result, ensure};
use reknit_wgpu::Gpu;
use reknit_wgpu::kernels::{compact_u32, running_sum_u32, sort_u32, sum_u32};

use crate::kernels::copy;
use crate::paired;
use crate::table::{Ratio, head, row, time};

/// With 256 lanes in each, the copy's workgroups are within every device's limit.
const LEN: usize = 1 << 22;

pub fn algorithms(gpu: &Gpu) -> Result<()> {
    let numbers: Vec<u32> = (0..LEN as u32).map(|i| i.wrapping_mul(0x9E37_79B9)).collect();
    let flags = gpu.upload(&numbers.iter().map(|number| number >> 31).collect::<Vec<_>>())?;
    let (input, mut data) = (gpu.upload(&numbers)?, gpu.upload(&numbers)?);
    let (mut output, mut total, mut count) = (gpu.zeros(LEN)?, gpu.zeros(1)?, gpu.zeros(1)?);

    let [mut copying, mut reducing, mut scanning, mut compacting, mut sorting] =
        [(); 5].map(|()| gpu.batch());
    copying.add(copy(&input, &mut output).lanes(LEN));
    reducing.reduce(sum_u32, &input, &mut total)?;
    scanning.inclusive_scan(running_sum_u32, &mut data)?;
    compacting.compact(compact_u32, &input, &flags, &mut output, &mut count)?;
    // Each round sorts fresh keys, and so includes one copy.
    sorting.add(copy(&input, &mut data).lanes(LEN)).sort(sort_u32, &mut data, &mut output)?;

    let name = gpu.as_wgpu().context("it is a device")?.0.adapter_info().name;
    head(&format!("Algorithms on {name}"), "4M numbers | time | copy | target | ratio | interval");
    for (name, batch, target) in [
        ("reduce", reducing, Some(1.5)),
        ("scan", scanning, Some(3.0)),
        ("compact", compacting, None),
        ("sort, with values", sorting, None),
    ] {
        let pair = paired::compare(|side| Ok([&batch, &copying][side].time()?.as_secs_f64()))?;
        let ratio = Ratio::Exactly(pair.ratio);
        row(&[
            &name,
            &time(pair.seconds[0]),
            &time(pair.seconds[1]),
            &target.map_or(String::new(), |target| format!("≤ {target}")),
            &target.map_or(ratio.to_string(), |target| ratio.at_most(target)),
            &format!("{:.2} to {:.2}", pair.interval[0], pair.interval[1]),
        ]);
    }
    let sum = numbers.iter().fold(0, |sum: u32, &number| sum.wrapping_add(number));
    ensure!(gpu.read(&total)? == [sum] && gpu.read(&data)?.is_sorted(), "a result is wrong");
    Ok(())
}
