//! WGSL to SPIR-V with naga.

use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// Parses, validates and writes, without the bounds checks and loop counters that reknit does not
/// add either.
pub fn compile(source: &str) -> anyhow::Result<Vec<u32>> {
    let module = naga::front::wgsl::parse_str(source)?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::default()).validate(&module)?;
    let options =
        spv::Options { lang_version: (1, 3), force_loop_bounding: false, ..Default::default() };
    Ok(spv::write_vec(&module, &info, &options, None)?)
}
