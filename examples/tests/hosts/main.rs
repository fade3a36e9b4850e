//! The examples, and the generated Rust that they rest on. These tests need a Vulkan driver.

/// For each function that takes a `Gpu`, one test in the interpreter and one on the device.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {
        mod interpreted {
            $(#[test]
            fn $test() -> reknit_wgpu::Result<()> {
                super::$test(&reknit_wgpu::Gpu::interpreter())
            })+
        }

        mod on_device {
            $(#[test]
            fn $test() -> reknit_wgpu::Result<()> {
                super::$test(&$crate::DEVICE)
            })+
        }
    };
}

mod algorithms;
mod building;
mod calls;
mod docs;
mod generated;
mod output;

use std::sync::LazyLock;

use reknit_wgpu::{Gpu, wgpu};

static DEVICE: LazyLock<Gpu> = LazyLock::new(|| Gpu::new().unwrap());

/// A device that the test opens itself, with these features and no others.
fn open_device(required_features: wgpu::Features) -> (wgpu::Device, wgpu::Queue) {
    let adapter =
        pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default())).unwrap();
    let descriptor = wgpu::DeviceDescriptor {
        required_features,
        required_limits: adapter.limits(),
        ..Default::default()
    };
    pollster::block_on(adapter.request_device(&descriptor)).unwrap()
}
