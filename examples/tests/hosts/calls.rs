//! `reknit-wgpu`: each kind of argument and of dispatch, on a device and in the interpreter.

use reknit_wgpu::host::Dimension;
use reknit_wgpu::wgpu::{self, AddressMode, FilterMode, TextureFormat};
use reknit_wgpu::{Buffer, Gpu, Result};

use crate::{DEVICE, open_device};

reknit_wgpu::include_kernels!("calls.rk");

#[track_caller]
fn assert_says<T>(result: Result<T>, texts: &[&str]) {
    let said = result.err().expect("it fails").to_string();
    assert!(texts.iter().all(|text| said.contains(text)), "{said}");
}

fn a_batch_runs_in_order_and_again(gpu: &Gpu) -> Result<()> {
    let (mut x, mut y) = (gpu.upload(&[1.0; 70])?, gpu.zeros(70)?);
    let mut batch = gpu.batch();
    batch.add(saxpy(&x, &mut y, 2.0).lanes(70));
    batch.add(saxpy(&y, &mut x, 3.0).lanes(70));
    batch.submit()?;
    assert_eq!((gpu.read(&x)?, gpu.read(&y)?), (vec![7.0; 70], vec![2.0; 70]));
    gpu.write(&mut y, &[1.0; 70])?;
    assert!(!batch.time()?.is_zero());
    assert_eq!((gpu.read(&x)?, gpu.read(&y)?), (vec![52.0; 70], vec![15.0; 70]));
    Ok(())
}

fn each_submission_keeps_its_own_values(gpu: &Gpu) -> Result<()> {
    let (x, mut y) = (gpu.upload(&[1.0])?, gpu.zeros(1)?);
    let mut batch = gpu.batch();
    for a in 1..=100 {
        gpu.run(saxpy(&x, &mut y, a as f32).lanes(1))?;
        batch.add(saxpy(&x, &mut y, 100.0 * a as f32).lanes(1));
    }
    batch.submit()?;
    assert_eq!(gpu.read(&y)?, [101.0 * 5050.0]);
    Ok(())
}

fn overrides_choose_a_pipeline(gpu: &Gpu) -> Result<()> {
    let mut out = gpu.zeros(3)?;
    gpu.run(count_up(&mut out).set(overrides::STEP, -2).set(overrides::SCALE, 0.5))?;
    assert_eq!(gpu.read(&out)?, [0.0, -1.0, -2.0]);
    gpu.run(count_up(&mut out))?;
    assert_eq!(gpu.read(&out)?, [0.0, 1.0, 2.0]);
    gpu.run(
        count_up(&mut out)
            .set(overrides::IS_NEGATED, true)
            .set(overrides::STEP, 9)
            .set(overrides::STEP, 3),
    )?;
    assert_eq!(gpu.read(&out)?, [0.0, -3.0, -6.0]);
    Ok(())
}

fn a_kernel_sizes_the_next_dispatch(gpu: &Gpu) -> Result<()> {
    for (wanted, expected) in [([5, 0, 1], [7, 7, 0]), ([0; 3], [0; 3])] {
        let (wanted, mut marks) = (gpu.upload(&wanted)?, gpu.zeros(3)?);
        let mut groups = gpu.zeros(1)?;
        let mut batch = gpu.batch();
        batch.add(plan(&wanted, &mut groups).lanes(1));
        batch.add(mark(&mut marks, 7).indirect(&groups)).submit()?;
        assert_eq!(gpu.read(&marks)?, expected);
    }
    Ok(())
}

fn bytes_follow_a_header(gpu: &Gpu) -> Result<()> {
    let mut text = gpu.upload_with_header(Text { shift: 1 }, b"HAL 8")?;
    gpu.run(rotate(&mut text, 5))?;
    let (header, bytes) = gpu.read_with_header(&text)?;
    assert_eq!((header.shift, &*bytes), (1, &b"IBM!9"[..]));
    Ok(())
}

fn a_mip_chain_is_made_level_by_level(gpu: &Gpu) -> Result<()> {
    let texels: Vec<[u8; 4]> = (0..16).map(|i| [16 * (i % 4), 32 * (i / 4), 7, 255]).collect();
    let mut image = gpu.image_with(TextureFormat::Rgba8Unorm, Dimension::D2, [4, 4, 1], 3)?;
    gpu.write_image(&mut image, &texels)?;
    let linear = gpu.sampler(FilterMode::Linear, AddressMode::ClampToEdge)?;
    for level in 1..3 {
        let (source, mut target) = (image.level(level - 1)?, image.level(level)?);
        gpu.run(halve(&source, &linear, &mut target).grid(target.size()))?;
    }
    let second = [[8, 16, 7, 255], [40, 16, 7, 255], [8, 80, 7, 255], [40, 80, 7, 255]];
    assert_eq!(gpu.read_image::<[u8; 4]>(&image.level(1)?)?, second);
    assert_eq!(gpu.read_image::<u8>(&image.level(2)?)?, [24, 48, 7, 255]);
    assert_eq!(gpu.read_image::<[u8; 4]>(&image)?, texels);
    Ok(())
}

fn a_wrong_call_is_an_error_and_runs_nothing(gpu: &Gpu) -> Result<()> {
    let (x, mut y, mut empty) = (gpu.upload(&[1.0])?, gpu.zeros(1)?, gpu.zeros(0)?);
    for (call, cause) in [
        (saxpy(&x, &mut y, 1.0), "`.lanes(…)`"),
        (saxpy(&x, &mut y, 1.0).lanes(usize::MAX), "max_compute_workgroups_per_dimension"),
        (saxpy(&x, &mut empty, 1.0).lanes(1), "`y` is empty"),
    ] {
        assert_says(
            gpu.batch().add(saxpy(&x, &mut y, 1.0).lanes(1)).add(call).submit(),
            &["`saxpy`", cause],
        );
    }
    gpu.run(saxpy(&x, &mut empty, 1.0).lanes(0))?;
    assert_eq!((gpu.read(&y)?, gpu.read(&empty)?), (vec![0.0], vec![]));
    assert_says(gpu.write(&mut y, &[1.0, 2.0]), &["1 elements, but 2"]);
    assert_says(gpu.zeros::<f32>(usize::MAX), &["max_buffer_size"]);
    Ok(())
}

fn a_wrong_image_is_an_error(gpu: &Gpu) -> Result<()> {
    let linear = gpu.sampler(FilterMode::Linear, AddressMode::Repeat)?;
    let plain = |format| gpu.image(format, [2, 2]);
    let with =
        |dimension, levels| gpu.image_with(TextureFormat::Rgba8Unorm, dimension, [2, 2, 1], levels);
    let good = with(Dimension::D2, 1)?;
    for (source, mut target, cause) in [
        (&good, plain(TextureFormat::R32Float)?, "`R32Float`, not of `Rgba8Unorm`"),
        (&good, with(Dimension::D3, 1)?, "`D3`, not `D2`"),
        (&good, with(Dimension::D2, 2)?, "several levels"),
        (&plain(TextureFormat::R32Uint)?, good.level(0)?, "gives no `f32`"),
    ] {
        assert_says(gpu.run(halve(source, &linear, &mut target).lanes(1)), &[cause]);
    }
    assert!(gpu.run(halve(&good, &linear, &mut good.level(0)?).lanes(1)).is_err());
    assert!(with(Dimension::D2, 3).is_err() && with(Dimension::Cube, 1).is_err());
    assert_says(good.level(1), &["no level 1"]);
    assert_says(gpu.write_image(&mut good.level(0)?, &[0u8; 15]), &["16 bytes, but 15"]);
    Ok(())
}

on_both!(
    a_batch_runs_in_order_and_again,
    each_submission_keeps_its_own_values,
    overrides_choose_a_pipeline,
    a_kernel_sizes_the_next_dispatch,
    bytes_follow_a_header,
    a_mip_chain_is_made_level_by_level,
    a_wrong_call_is_an_error_and_runs_nothing,
    a_wrong_image_is_an_error,
);

#[test]
fn the_interpreter_shows_the_line_of_a_fault() -> Result<()> {
    let gpu = Gpu::interpreter();
    assert_says(
        gpu.run(racy(&mut gpu.zeros(1)?).lanes(2)),
        &["race", "calls.rk:", "*out = local_index();"],
    );
    assert_says(gpu.run(picky(12).lanes(1)), &["12 is too large", "assert(x < 10"]);
    assert_says(
        gpu.run(mark(&mut gpu.zeros(2)?, 1).lanes(3)),
        &["index 2", "marks[workgroup_id().x] = with;"],
    );
    assert_says(gpu.run(racy(&mut DEVICE.zeros(1)?).lanes(2)), &["what a device has made"]);
    Ok(())
}

#[test]
fn it_works_inside_a_program_that_has_its_own_device() -> Result<()> {
    let (device, queue) = &open_device(FEATURES);
    let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
    let own = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 8,
        usage,
        mapped_at_creation: false,
    });
    assert_says(Buffer::<f32>::from_wgpu(own.clone(), 3), &["take 12 bytes"]);
    let mut encoder = device.create_command_encoder(&Default::default());

    let gpu = Gpu::from_wgpu(device, queue);
    let (x, mut y) = (gpu.upload(&[1.0, 2.0])?, Buffer::from_wgpu(own, 2)?);
    gpu.batch().add(saxpy(&x, &mut y, 3.0).lanes(2)).record(&mut encoder)?;

    gpu.batch().add(saxpy(&x, &mut y, 10.0).lanes(2)).record(&mut encoder)?;
    gpu.run(saxpy(&x, &mut y, 100.0).lanes(2))?;
    assert_eq!(gpu.read(&y)?, [100.0, 200.0]);
    queue.submit([encoder.finish()]);
    assert_eq!(gpu.read(&y)?, [113.0, 226.0]);
    assert_says(gpu.write(&mut y, &[0.0; 2]), &["COPY_DST"]);
    Ok(())
}

#[test]
fn a_missing_feature_is_named() -> Result<()> {
    reknit_wgpu::include_kernels!("saxpy.rk", target = "vulkan1.1");
    let (device, queue) = &open_device(wgpu::Features::empty());
    let gpu = Gpu::from_wgpu(device, queue);
    let call = saxpy(&gpu.zeros(1)?, &mut gpu.zeros(1)?, 1.0).lanes(1);
    assert_says(
        gpu.run(call),
        &["`saxpy` cannot run: the device was opened without `Features::IMMEDIATES`"],
    );
    assert_says(gpu.batch().time(), &["`Features::TIMESTAMP_QUERY`"]);
    Ok(())
}
