//! What `include_kernels!` defines.

use reknit_host::BufferKind;

use reknit_wgpu::{Gpu, Result};

/// The values are push constants for Vulkan, and a uniform buffer for WebGPU.
macro_rules! layouts_for {
    ($test:ident, $target:literal) => {
        fn $test(gpu: &Gpu) -> Result<()> {
            reknit_wgpu::include_kernels!("layouts.rk", target = $target);

            let mut outers = [Outer::default(); 2];
            (outers[1].inner[1].b[2], outers[1].corners[1][2], outers[1].last[1]) = (1.0, 2.0, 3.0);
            let outers = gpu.upload(&outers)?;
            let points = gpu.upload(&[[0.0; 4], [0.0, 0.0, 4.0, 0.0]])?;
            let row = [[0.0; 4], [5.0, 0.0, 0.0, 0.0]];
            let wide = gpu.upload(&[SmallStd140 { row, ..Default::default() }])?;
            let narrow = gpu.upload(&[Small { x: 0.0, row: [0.0, 6.0] }])?;
            let (mut out, colour) = (gpu.zeros(1)?, [0.0, 0.0, 0.0, 8.0]);
            gpu.run(gather(&outers, &points, &wide, &narrow, &mut out, 7.0, colour, 9.0).lanes(1))?;
            assert_eq!(gpu.read(&out)?, [[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0]]);
            Ok(())
        }
    };
}

layouts_for!(a_kernel_finds_each_number_where_rust_put_it, "vulkan1.1");
layouts_for!(so_does_one_for_webgpu, "webgpu");
on_both!(a_kernel_finds_each_number_where_rust_put_it, so_does_one_for_webgpu);

#[test]
fn each_buffer_has_its_binding() {
    reknit_host::include_kernels!("layouts.rk");

    let buffers = gather::Buffers { outers: (), points: (), wide: (), narrow: (), out: () };
    let places = buffers.bindings().map(|(binding, _)| (binding.name, binding.index, binding.kind));
    assert_eq!(places[2..4], [("wide", 2, BufferKind::Uniform), ("narrow", 9, BufferKind::Read)]);
    assert_eq!((gather::KERNEL.push_size, size_of::<Outer>()), (48, 128));
}

mod names {
    reknit_host::include_kernels!("names.rk", warnings_are_errors = true);
}

#[test]
fn any_name_of_the_source_is_a_name_in_rust() {
    use std::mem::offset_of;

    use names::*;

    let kernels = [overrides_::KERNEL, r#try::KERNEL, 数える::KERNEL];
    assert_eq!(kernels.map(|kernel| kernel.name), ["overrides", "try", "数える"]);
    assert_eq!(数える::KERNEL.c_name, c"数える");
    let offsets = [
        offset_of!(u8_, r#type),
        offset_of!(u8_, self__),
        offset_of!(u8_, self_),
        offset_of!(u8_, _pad0),
        offset_of!(u8_, é),
        offset_of!(Values, super_.half),
        offset_of!(overrides_::Values, r#box),
    ];
    assert_eq!(offsets, [0, 8, 16, 32, 48, 72, 16]);
    assert_eq!((overrides::r#async.id, overrides::r#async.default), (0, true));
    assert_eq!((overrides::WORDS.id, overrides::WORDS.default), (1, -0.5));
    assert_eq!((overrides::Self_.id, overrides::Self_.default), (2, i64::MIN));
}

#[test]
fn each_instance_of_a_generic_struct_is_a_type_in_rust() {
    reknit_host::include_kernels!("instances.rk", warnings_are_errors = true);

    let narrow = Pair_f32 { first: 1.0, second: 2.0 };
    let tagged = Pair_ids_Id { first: ids_Id { _0: 3 }, second: ids_Id { _0: 4 } };
    assert_eq!([size_of_val(&narrow), size_of_val(&tagged), size_of::<Pair_f64>()], [8, 8, 16]);
    assert_eq!([swap_f32::KERNEL.name, swap_ids::KERNEL.name], ["swap_f32", "swap_ids"]);
}

#[test]
fn options_reach_the_compiler() {
    reknit_host::include_kernels!(
        "../../wgpu/radix_sort.rk",
        entry = "scan",
        target = "vulkan1.3",
        defines(LANES = "2 * 16"),
    );
    assert_eq!((scan::KERNEL.workgroup, WORDS[1]), ([32, 1, 1], 0x0001_0600));
}
