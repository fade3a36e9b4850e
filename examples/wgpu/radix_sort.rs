//! Sorts a million keys with three kernels of its own, and checks the result against `sort`. For real work,
//! `Batch::sort` does this in one call.

reknit_wgpu::include_kernels!("radix_sort.rk", defines(RADIX = "16"));

const RADIX: u32 = 16;
const GROUPS: u32 = 32;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut keys: Vec<u32> = (0..1_000_000).map(|_| rng.u32(..)).collect();

    let gpu = reknit_wgpu::Gpu::new()?;
    let lanes = GROUPS * count::KERNEL.workgroup[0];
    let mut counts = gpu.zeros((RADIX * lanes) as usize)?;
    let (mut from, mut to) = (gpu.upload(&keys)?, gpu.zeros(keys.len())?);
    let mut batch = gpu.batch();
    for shift in (0..u32::BITS).step_by(RADIX.ilog2() as usize) {
        batch.add(count(&from, &mut counts, shift).groups([GROUPS, 1, 1]));
        batch.add(scan(&mut counts).groups([1, 1, 1]));
        batch.add(scatter(&from, &counts, &mut to, shift).groups([GROUPS, 1, 1]));
        (from, to) = (to, from);
    }
    batch.submit()?;

    keys.sort();
    if gpu.read(&from)? != keys {
        return Err("the keys are not in the order that `sort` gives".into());
    }
    println!("{} keys are in the order that `sort` gives", keys.len());
    Ok(())
}
