//! Drops particles on a floor, and shows how high they are after two seconds.

use reknit_wgpu::{Gpu, Result};

reknit_wgpu::include_kernels!("particles.rk");

/// How many of the particles are in each of five layers at the end.
fn simulate(gpu: &Gpu, count: usize) -> Result<Vec<u32>> {
    let start = |i| Particle { at: [0.0, i as f32 / 512.0, 0.0], ..Default::default() };
    let mut particles = gpu.upload(&(0..count).map(start).collect::<Vec<_>>())?;
    let mut layers = gpu.zeros(5)?;

    let mut batch = gpu.batch();
    for _ in 0..128 {
        batch.add(advance(&mut particles, 1.0 / 64.0).lanes(count));
    }
    batch.add(census(&particles, &mut layers)).submit()?;
    gpu.read(&layers)
}

fn main() -> Result<()> {
    let layers = simulate(&Gpu::new()?, 10_240)?;
    for (height, count) in layers.into_iter().enumerate().rev() {
        println!("{height} {count:5} |{}", "#".repeat(count as usize / 100));
    }
    Ok(())
}

#[test]
fn low_particles_come_to_rest() -> Result<()> {
    assert_eq!(simulate(&Gpu::interpreter(), 100)?, [100, 0, 0, 0, 0]);
    Ok(())
}
