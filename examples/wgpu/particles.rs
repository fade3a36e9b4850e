//! Drops particles on a floor, and shows how high they are after two seconds.

mod gpu;
mod kernels {
    reknit_host::include_kernels!("particles.rk");
}

use kernels::{Particle, advance, census};

const COUNT: u32 = 10_240;

fn main() -> gpu::Result<()> {
    let start = |i| Particle { at: [0.0, i as f32 / 512.0, 0.0], ..Default::default() };
    let gpu = gpu::Gpu::new()?;
    let particles = &gpu.buffer(&(0..COUNT).map(start).collect::<Vec<_>>());
    let layers = &gpu.buffer::<census::types::layers>(&[0; 5]);

    let pipeline = gpu.pipeline(advance::KERNEL);
    let groups = [COUNT.div_ceil(advance::KERNEL.workgroup[0]), 1, 1];
    for _ in 0..128 {
        let buffers = advance::Buffers { particles }.bindings();
        gpu.dispatch(&pipeline, buffers, advance::Values { dt: 1.0 / 64.0 }, groups);
    }
    let buffers = census::Buffers { particles, layers }.bindings();
    gpu.dispatch(&gpu.pipeline(census::KERNEL), buffers, (), [16, 1, 1]);

    for (height, count) in gpu.read::<u32>(layers)?.into_iter().enumerate().rev() {
        println!("{height} {count:5} |{}", "#".repeat(count as usize / 100));
    }
    Ok(())
}
