//! Words what the passes find in a program's IR, as diagnostics on its source. The passes themselves
//! know nothing of source text, and give only spans and plain data.

mod barriers;
mod par;
mod spin_loops;
mod tiles;
mod webgpu;

pub use self::barriers::check_barriers;
#[cfg(feature = "cli")]
pub use self::barriers::describe;
pub use self::par::lower_par;
pub use self::spin_loops::warn_of_spin_loops;
pub use self::tiles::check_tiles;
pub use self::webgpu::{beyond_webgpu, no_wgsl, over_webgpu_limits};
