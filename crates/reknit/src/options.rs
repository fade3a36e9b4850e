//! The choices that a caller has.

use crate::Target;

/// How to compile. Start from the default and set fields, since more may be added.
///
/// ```
/// let mut options = reknit::Options::default();
/// options.target = reknit::Target::Vulkan1_3;
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The oldest Vulkan that must take the module; 1.1 by default.
    pub target: Target,
    /// The one kernel to compile; by default, all of them.
    pub entry: Option<String>,
    /// Whether the optimizer may run; on by default.
    pub optimize: bool,
    /// Whether to add, to the warnings, remarks on what the compiler did and why; off by default.
    pub remarks: bool,
    /// Whether to ask for `SPV_KHR_maximal_reconvergence`, with which Vulkan guarantees which
    /// lanes run together. The device must have it. Off by default.
    pub maximal_reconvergence: bool,
    /// Whether a warning fails the compilation; off by default.
    pub warnings_are_errors: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            target: Target::Vulkan1_1,
            entry: None,
            optimize: true,
            remarks: false,
            maximal_reconvergence: false,
            warnings_are_errors: false,
        }
    }
}
