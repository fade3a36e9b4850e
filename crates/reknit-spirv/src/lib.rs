//! The SPIR-V back end of the reknit compiler.
//!
//! - [`emit()`] writes a module of reknit's IR as SPIR-V.
//! - [`foreign`] reads SPIR-V from any other compiler, and gives it structured control flow.
//! - [`Needs`] reads from a finished module which features of a device it needs, and [`EntryPoint`] its bindings.
//!
//! The first two write their labels, phis and branches through the private module `flow`.

mod drivers;
mod emit;
mod entry_points;
mod feature;
mod flow;
pub mod foreign;
mod needs;
mod stream;
mod tile_shapes;

use std::fmt;

pub use drivers::{Structure, work_around};
pub use emit::{SourceFile, emit, emit_with_sources};
pub use entry_points::{Descriptor, DescriptorKind, EntryPoint};
pub use feature::Feature;
pub use needs::Needs;
use reknit_ir::Span;
use reknit_passes::Workarounds;
use rspirv::binary::Disassemble;
pub use tile_shapes::TileShape;

/// What a module is for: a version of Vulkan, or WebGPU. Each takes the modules for the lesser ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Target {
    /// Only what WebGPU has, in a form that naga reads. The compiler then gives WGSL too.
    WebGpu = -1,
    #[default]
    Vulkan1_1,
    Vulkan1_2,
    Vulkan1_3,
    Vulkan1_4,
}

impl Target {
    /// Every target: the versions of Vulkan, oldest first, and then WebGPU.
    pub const ALL: &[Self] =
        &[Self::Vulkan1_1, Self::Vulkan1_2, Self::Vulkan1_3, Self::Vulkan1_4, Self::WebGpu];

    /// Its name for `--target-env`. For a version of Vulkan, that is spirv-val's name too.
    pub fn name(self) -> &'static str {
        match self {
            Self::WebGpu => "webgpu",
            Self::Vulkan1_1 => "vulkan1.1",
            Self::Vulkan1_2 => "vulkan1.2",
            Self::Vulkan1_3 => "vulkan1.3",
            Self::Vulkan1_4 => "vulkan1.4",
        }
    }

    /// The newest version of SPIR-V that it takes.
    fn spirv_version(self) -> (u8, u8) {
        match self {
            Self::WebGpu | Self::Vulkan1_1 => (1, 3),
            Self::Vulkan1_2 => (1, 5),
            Self::Vulkan1_3 | Self::Vulkan1_4 => (1, 6),
        }
    }
}

/// How to write a module.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The version of Vulkan that it is for.
    pub target: Target,
    /// Whether it asks for SPV_KHR_maximal_reconvergence. The code is the same either way.
    pub maximal_reconvergence: bool,
    /// The faults of drivers that it steers clear of.
    pub workarounds: Workarounds,
}

/// Why a module cannot be written or read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The place in the source that causes it, if there is a single one.
    pub span: Option<Span>,
    /// The cause.
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// A module as assembly text.
pub fn disassemble(words: &[u32]) -> Result<String, Error> {
    match rspirv::dr::load_words(words) {
        Ok(module) => Ok(module.disassemble()),
        Err(error) => Err(Error { span: None, message: error.to_string() }),
    }
}
