//! The kernels of `std::device`, against plain Rust.

use fastrand::Rng;
use reknit_wgpu::kernels::{compact_u32, running_sum_u32, sort_f32, sort_i32, sum_f32};
use reknit_wgpu::{Gpu, Result};

reknit_wgpu::include_kernels!("algorithms.rk");

/// Lengths around a lane's items and a tile. A device also gets one at which each workgroup has two tiles.
fn lengths(gpu: &Gpu) -> Vec<usize> {
    let mut lengths = vec![0, 1, 17, 4096, 4099];
    if gpu.as_wgpu().is_some() {
        lengths.extend([100_000, 4096 * 1024 + 5]);
    }
    lengths
}

fn random<T>(len: usize, mut one: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(len as u64);
    (0..len).map(|_| one(&mut rng)).collect()
}

fn then([a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
    [c.wrapping_mul(a), c.wrapping_mul(b).wrapping_add(d)]
}

fn reduce_and_scan_keep_the_order(gpu: &Gpu) -> Result<()> {
    for len in lengths(gpu) {
        let maps = random(len, |rng| [rng.u32(..) | 1, rng.u32(..)]);
        let mut expected = vec![[1, 0]];
        for (index, &map) in maps.iter().enumerate() {
            expected.push(then(expected[index], map));
        }
        let (mut inclusive, mut exclusive, mut all) =
            (gpu.upload(&maps)?, gpu.upload(&maps)?, gpu.zeros(1)?);
        let mut batch = gpu.batch();
        batch.reduce(compose, &inclusive, &mut all)?;
        batch
            .inclusive_scan(compose_each, &mut inclusive)?
            .exclusive_scan(compose_each, &mut exclusive)?
            .submit()?;
        assert_eq!(gpu.read(&all)?, [expected[len]], "{len}");
        assert!(gpu.read(&inclusive)? == expected[1..], "{len}");
        assert!(gpu.read(&exclusive)? == expected[..len], "{len}");
    }
    Ok(())
}

fn reduce_takes_any_order_where_it_may(gpu: &Gpu) -> Result<()> {
    for len in lengths(gpu) {
        let (numbers, mut found) = (random(len, |rng| rng.i32(..0)), gpu.zeros(1)?);
        gpu.batch().reduce(greatest, &gpu.upload(&numbers)?, &mut found)?.submit()?;
        assert_eq!(gpu.read(&found)?, [numbers.into_iter().max().unwrap_or(i32::MIN)], "{len}");
    }
    Ok(())
}

fn compact_keeps_the_order(gpu: &Gpu) -> Result<()> {
    for len in lengths(gpu) {
        let (bytes, flags) = (random(len, |rng| rng.u8(1..)), random(len, |rng| rng.u32(..6) / 2));
        let (mut output, mut count) = (gpu.zeros(len)?, gpu.upload(&[9])?);
        gpu.batch()
            .compact(
                compact_bytes,
                &gpu.upload(&bytes)?,
                &gpu.upload(&flags)?,
                &mut output,
                &mut count,
            )?
            .submit()?;
        let mut expected: Vec<u8> = (0..len).filter(|&i| flags[i] != 0).map(|i| bytes[i]).collect();
        assert_eq!(gpu.read(&count)?, [expected.len() as u32], "{len}");
        expected.resize(len, 0);
        assert!(gpu.read(&output)? == expected, "{len}");
    }
    Ok(())
}

fn sort_is_stable(gpu: &Gpu) -> Result<()> {
    // Each sort is sixteen dispatches, so the longest length is left to `reduce` and `scan`.
    let lengths: &[usize] =
        if gpu.as_wgpu().is_some() { &[0, 1, 17, 4096, 300_001] } else { &[0, 1, 4099] };
    for &len in lengths {
        let few = random(40, |rng| rng.i32(..));
        let numbers = random(len, |rng| few[rng.usize(..40)]);
        let mut order: Vec<u32> = (0..len as u32).collect();
        let (mut keys, mut values) = (gpu.upload(&numbers)?, gpu.upload(&order)?);
        gpu.batch().sort(sort_i32, &mut keys, &mut values)?.submit()?;
        order.sort_by_key(|&i| numbers[i as usize]);
        assert!(gpu.read(&values)? == order, "{len}");
        assert!(
            gpu.read(&keys)?.into_iter().eq(order.iter().map(|&i| numbers[i as usize])),
            "{len}"
        );
    }
    Ok(())
}

fn the_docs_example(gpu: &Gpu) -> Result<()> {
    let (mut depths, mut order) = (gpu.upload(&[0.5, -2.0, 0.25])?, gpu.upload(&[0, 1, 2])?);
    let mut total = gpu.zeros(1)?;
    let mut batch = gpu.batch();
    batch.sort(sort_f32, &mut depths, &mut order)?;
    batch.reduce(sum_f32, &depths, &mut total)?.submit()?;
    assert_eq!((gpu.read(&order)?, gpu.read(&total)?), (vec![1, 2, 0], vec![-1.25]));
    Ok(())
}

on_both!(
    reduce_and_scan_keep_the_order,
    reduce_takes_any_order_where_it_may,
    compact_keeps_the_order,
    sort_is_stable,
    the_docs_example
);

#[test]
fn any_size_of_subgroups_will_do() -> Result<()> {
    for lanes in [1, 128] {
        let gpu = Gpu::interpreter_with_subgroups(lanes);
        let mut ones = gpu.upload(&[1; 300])?;
        gpu.batch().exclusive_scan(running_sum_u32, &mut ones)?.submit()?;
        assert_eq!(gpu.read(&ones)?, Vec::from_iter(0..300));
    }
    Ok(())
}

/// With fewer workgroups than tiles, each carries its counts from tile to tile.
#[test]
fn a_pass_of_the_sort_takes_several_tiles_in_a_workgroup() -> Result<()> {
    let gpu = Gpu::interpreter();
    let digits = random(9000, |rng| rng.u32(..16));
    let points: Vec<_> = (0..9000).map(|i| [i as f32, 0.0]).collect();
    let (keys, values, mut counts) = (gpu.upload(&digits)?, gpu.upload(&points)?, gpu.zeros(32)?);
    let (mut sorted_keys, mut sorted) = (gpu.zeros(9000)?, gpu.zeros(9000)?);
    for step in [0, 1] {
        gpu.run(
            sort_points(&keys, &values, &mut sorted_keys, &mut sorted, &mut counts, 9000, 0, step)
                .groups([2, 1, 1]),
        )?;
    }
    let mut expected = points;
    expected.sort_by_key(|point| digits[point[0] as usize]);
    assert!(gpu.read(&sorted)? == expected);
    Ok(())
}

#[test]
fn buffers_of_unequal_lengths_are_refused() -> Result<()> {
    let gpu = Gpu::interpreter();
    let (input, flags, mut output, mut count) =
        (gpu.zeros(3)?, gpu.zeros(2)?, gpu.zeros(3)?, gpu.zeros(1)?);
    let error =
        gpu.batch().compact(compact_u32, &input, &flags, &mut output, &mut count).unwrap_err();
    assert_eq!(error.to_string(), "`flags` has 2 elements, but `input` has 3");
    Ok(())
}
