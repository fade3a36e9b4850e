//! The choices that a caller has.

use crate::Target;

/// Each target with its name, for reknit and for spirv-val.
pub const TARGETS: [(Target, &str); 4] = [
    (Target::Vulkan1_1, "vulkan1.1"),
    (Target::Vulkan1_2, "vulkan1.2"),
    (Target::Vulkan1_3, "vulkan1.3"),
    (Target::Vulkan1_4, "vulkan1.4"),
];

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
    /// Constants, each with the expression that replaces its value. Of two for one, the last counts.
    pub defines: Vec<(String, String)>,
    /// Whether a read out of range gives zero and a write out of range is dropped; off by default.
    pub bounds_checks: bool,
    /// Whether to embed the source with its line numbers, and to send `print` and failed checks to
    /// debug printf; off by default.
    pub debug: bool,
    /// Whether the IR keeps `print` and the checks for the interpreter. It is not a stable API.
    #[doc(hidden)]
    pub interpreted: bool,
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
            defines: Vec::new(),
            bounds_checks: false,
            debug: false,
            interpreted: false,
        }
    }
}
