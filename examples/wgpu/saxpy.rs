//! The least program: it uploads two buffers, runs one kernel, and prints the result.

reknit_wgpu::include_kernels!("saxpy.rk");

fn main() -> reknit_wgpu::Result<()> {
    let gpu = reknit_wgpu::Gpu::new()?;
    let x = gpu.upload(&[1.0, 2.0, 3.0])?;
    let mut y = gpu.upload(&[10.0, 20.0, 30.0])?;
    gpu.run(saxpy(&x, &mut y, 2.0).lanes(3))?;
    println!("{:?}", gpu.read(&y)?);
    Ok(())
}
