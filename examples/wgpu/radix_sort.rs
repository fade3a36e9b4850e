//! Sorts a million keys with three kernels in wgpu, and checks the result against `sort`.

mod gpu;
mod kernels {
    reknit_host::include_kernels!("radix_sort.rk", defines(RADIX = "16"));
}

use kernels::{count, scan, scatter};

const RADIX: u32 = 16;
const GROUPS: u32 = 32;

fn main() -> gpu::Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut keys: Vec<count::types::keys> = (0..1_000_000).map(|_| rng.u32(..)).collect();

    let gpu = gpu::Gpu::new()?;
    let [counting, scanning, scattering] =
        [count::KERNEL, scan::KERNEL, scatter::KERNEL].map(|kernel| gpu.pipeline(kernel));
    let lanes = GROUPS * count::KERNEL.workgroup[0];
    let counts = &gpu.buffer(&vec![0u32; (RADIX * lanes) as usize]);
    let (mut from, mut to) = (&gpu.buffer(&keys), &gpu.buffer(&keys));
    for shift in (0..u32::BITS).step_by(RADIX.ilog2() as usize) {
        let buffers = count::Buffers { keys: from, counts }.bindings();
        gpu.dispatch(&counting, buffers, count::Values { shift }, [GROUPS, 1, 1]);
        gpu.dispatch(&scanning, scan::Buffers { counts }.bindings(), (), [1, 1, 1]);
        let buffers = scatter::Buffers { keys: from, starts: counts, sorted: to }.bindings();
        gpu.dispatch(&scattering, buffers, scatter::Values { shift }, [GROUPS, 1, 1]);
        (from, to) = (to, from);
    }

    keys.sort();
    if gpu.read::<u32>(from)? != keys {
        return Err("the keys are not in the order that `sort` gives".into());
    }
    println!("{} keys are in the order that `sort` gives", keys.len());
    Ok(())
}
