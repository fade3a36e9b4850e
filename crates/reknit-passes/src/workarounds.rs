//! The shapes that reknit avoids because some driver, or naga, gets them wrong.
//!
//! Each shape is valid, and what takes its place means the same on every driver. So all are on for
//! everyone, and a switch serves only to learn whether a driver still needs one.
//!
//! `tests/cases/workarounds/` has a program for each, under its name, and docs/drivers.md lists them.

/// Defines [`Workaround`] from a table of each one's variant, name and cause.
macro_rules! workarounds {
    ($($variant:ident $name:literal: $cause:literal,)+) => {
        /// A way in which the compiler steers clear of a fault in a driver or in naga.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Workaround {
            $(#[doc = $cause] $variant,)+
        }

        impl Workaround {
            /// Every workaround.
            pub const ALL: &[Self] = &[$(Self::$variant,)+];

            /// Its name for `--no-workaround`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }

            /// The fault that it avoids, in a sentence.
            pub fn cause(self) -> &'static str {
                match self { $(Self::$variant => $cause,)+ }
            }
        }
    };
}

workarounds! {
    IdleExits "idle-exits":
        "lavapipe 22.3 loses a loop's results in the lanes that leave it early.",
    ScalarLatches "scalar-latches":
        "lavapipe 22.3 runs vector code in a continue target for lanes that have left the loop.",
    MissingLanes "missing-lanes":
        "lavapipe 22.3 runs loops for the missing lanes of a partly filled subgroup.",
    SubgroupCount "subgroup-count":
        "lavapipe 22.3 leaves a partly filled subgroup out of its count.",
    OneRow "one-row":
        "lavapipe 22.3 misnumbers the subgroups of a workgroup with several rows.",
    RoundF64 "round-f64":
        "lavapipe 22.3 takes ties the wrong way when it rounds an `f64`.",
    SignExtension "sign-extension":
        "lavapipe 22.3 orders a widened `i32` wrongly against a constant.",
    RoundedConversions "rounded-conversions":
        "Mesa cancels a conversion to a float and back, and the rounding with it.",
    WrappingExitTests "wrapping-exit-tests":
        "NVIDIA's driver may never leave a loop whose tested variable wraps around.",
    StraightHelpers "straight-helpers":
        "NVIDIA's driver goes wrong where a block twice calls a helper with subgroup operations.",
    WorkgroupBarriers "workgroup-barriers":
        "For Metal, naga makes a subgroup's barrier one of the workgroup, which may then hang.",
    NagaScopes "naga-scopes":
        "naga loses the operand of an atomic or a subgroup operation that comes from an ended loop.",
    NagaMatrices "naga-matrices":
        "naga refuses an array among the push constants, and a matrix is an array of columns.",
    NagaImages "naga-images":
        "naga refuses a coherent image, cuts off the fraction of a layer, and may lack a coordinate's type.",
    NagaConstants "naga-constants":
        "naga refuses an infinity or a NaN as a constant.",
    NagaSubgroups "naga-subgroups":
        "naga reads neither an election, nor the bit count of a ballot, nor most operations on a `bool`.",
    NagaHalves "naga-halves":
        "naga 29 and 30 cannot take the bits of an `f16`.",
}

/// The workarounds that are on. By default, all are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Workarounds {
    /// A bit for each that is off.
    off: u32,
}

impl Workarounds {
    /// Turns on all workarounds but these.
    pub fn all_but(off: &[Workaround]) -> Self {
        Self { off: off.iter().fold(0, |bits, &workaround| bits | 1 << workaround as u32) }
    }

    /// Whether one is on.
    pub fn has(self, workaround: Workaround) -> bool {
        self.off >> workaround as u32 & 1 == 0
    }
}
