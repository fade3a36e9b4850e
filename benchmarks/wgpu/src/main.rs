//! Measures `reknit-wgpu`, and prints Markdown tables. docs/performance.md has the method.

mod algorithms;
mod dispatch;
#[path = "../../compile/src/paired.rs"]
mod paired;
#[allow(dead_code)]
#[path = "../../compile/src/table.rs"]
mod table;

mod kernels {
    reknit_wgpu::include_kernels!("kernels.rk");
}

fn main() -> anyhow::Result<()> {
    let gpu = reknit_wgpu::Gpu::new()?;
    dispatch::dispatch(&gpu)?;
    algorithms::algorithms(&gpu)
}
