//! Paints the Mandelbrot set with wgpu, and writes it to the PNG file that the argument names.

mod gpu;
mod kernels {
    reknit_host::include_kernels!("mandelbrot.rk");
}

use kernels::{View, paint};

fn main() -> gpu::Result<()> {
    let path = std::env::args_os().nth(1).unwrap_or("mandelbrot.png".into());
    let (width, height) = (900, 600);
    let gpu = gpu::Gpu::new()?;
    let pixels = gpu.buffer::<paint::types::pixels>(&vec![0; (width * height) as usize]);
    let view = View {
        corner: [-2.25, -1.125],
        spacing: 0.00375,
        size: [width, height],
        ..Default::default()
    };
    let [x, y, _] = paint::KERNEL.workgroup;
    gpu.dispatch(
        &gpu.pipeline(paint::KERNEL),
        paint::Buffers { pixels: &pixels }.bindings(),
        paint::Values { view },
        [width.div_ceil(x), height.div_ceil(y), 1],
    );

    let mut encoder = png::Encoder::new(std::fs::File::create(&path)?, width, height);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&gpu.read(&pixels)?)?;
    writer.finish()?;
    println!("wrote {}", path.display());
    Ok(())
}
