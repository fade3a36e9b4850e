//! `reknit devices` lists the Vulkan devices, best first, with the numbers that REKNIT_DEVICE
//! takes.

use reknit_run::vulkan::{self, DeviceInfo};

use crate::failure::Outcome;
use crate::files;

pub fn execute() -> Outcome {
    let mut text = String::new();
    for (number, device) in vulkan::devices()?.iter().enumerate() {
        let DeviceInfo { name, kind, api_version: [major, minor, patch], subgroup_size, .. } =
            device;
        let features: Vec<String> = device.features.iter().map(ToString::to_string).collect();
        text += &format!(
            "{number}: {name}\n   {kind}, Vulkan {major}.{minor}.{patch}, subgroups of \
             {subgroup_size}\n   features: {}\n",
            features.join(", ")
        );
        if !device.tile_shapes.is_empty() {
            let shapes: Vec<_> = device.tile_shapes.iter().map(ToString::to_string).collect();
            text += &format!("   tiles, as M×N×K of A * B + C: {}\n", shapes.join(", "));
        }
    }
    files::print(text)
}
