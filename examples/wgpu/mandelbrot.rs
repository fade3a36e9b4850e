//! Paints the Mandelbrot set, and writes it to the PNG file that the argument names.

use reknit_wgpu::{Gpu, wgpu};

reknit_wgpu::include_kernels!("mandelbrot.rk");

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).unwrap_or("mandelbrot.png".into());
    let (width, height) = (900, 600);
    let view = View { corner: [-2.25, -1.125], spacing: 0.00375, ..Default::default() };

    let gpu = Gpu::new()?;
    let mut picture = gpu.image(wgpu::TextureFormat::Rgba8Unorm, [width, height])?;
    gpu.run(paint(&mut picture, view).set(overrides::LIMIT, 200).grid(picture.size()))?;

    let mut encoder = png::Encoder::new(std::fs::File::create(&path)?, width, height);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&gpu.read_image(&picture)?)?;
    writer.finish()?;
    println!("wrote {}", path.display());
    Ok(())
}
