//! The options that a caller of the library can set. The command's flags and the macro's arguments
//! are turned into these too.

use reknit_passes::Workarounds;

use crate::{Narrow, Target, Workaround};

/// How to compile. Start from the default and set fields, since more may be added.
///
/// ```
/// let mut options = reknit::Options::default();
/// options.target = reknit::Target::Vulkan1_3;
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The oldest Vulkan that must take the module, or WebGPU; Vulkan 1.1 by default.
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
    /// The names of constants, each with the expression that replaces its value. If a name comes
    /// twice, the last counts.
    pub defines: Vec<(String, String)>,
    /// Whether a read out of range gives zero and a write out of range is dropped; off by default.
    pub bounds_checks: bool,
    /// How the module gets at numbers of 8 and 16 bits in buffers; by the device's own features by default.
    /// For WebGPU they are always packed.
    pub narrow: Narrow,
    /// Whether to embed the source with its line numbers, and to send `print` and failed checks to
    /// debug printf; off by default.
    pub debug: bool,
    /// The workarounds for drivers to do without, to learn whether a driver needs them; none by
    /// default.
    pub no_workarounds: Vec<Workaround>,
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
            narrow: Narrow::Native,
            debug: false,
            no_workarounds: Vec::new(),
            interpreted: false,
        }
    }
}

impl Options {
    pub(crate) fn is_for_webgpu(&self) -> bool {
        self.target == Target::WebGpu
    }

    /// The workarounds that are on. It is not a stable API.
    #[doc(hidden)]
    pub fn workarounds(&self) -> Workarounds {
        Workarounds::all_but(&self.no_workarounds)
    }
}
