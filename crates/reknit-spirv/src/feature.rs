//! The optional parts of Vulkan that a module may need.

use std::fmt;

/// Defines [`Feature`] from a list of variants, each with its name in the Vulkan specification.
macro_rules! features {
    ($($variant:ident = $name:literal,)*) => {
        /// An optional ability of a device. It prints as the Vulkan specification names it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Feature {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl fmt::Display for Feature {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $name,)* })
            }
        }
    };
}

impl Feature {
    /// How a kernel can do without it, where there is a way.
    pub fn way_round(self) -> Option<&'static str> {
        use Feature::*;
        Some(match self {
            Int8 | Int16 | StorageBuffer8 | UniformBuffer8 | PushConstant8 | StorageBuffer16
            | UniformBuffer16 | PushConstant16 | IntegerDotProduct => {
                "compile with `--narrow packed`"
            }
            Float16 => "compute in `f32`, and keep `f16` for storage",
            SubgroupClustered => "combine the lanes with `subgroup_shuffle_xor`",
            ExtendedImageFormats | ImageReadWithoutFormat | ImageWriteWithoutFormat => {
                "use a format that every device has, such as `Rgba8Unorm` or `R32Float`"
            }
            _ => return None,
        })
    }
}

features! {
    Int16 = "shaderInt16",
    Int64 = "shaderInt64",
    Float16 = "shaderFloat16",
    Float64 = "shaderFloat64",
    StorageBuffer16 = "storageBuffer16BitAccess",
    UniformBuffer16 = "uniformAndStorageBuffer16BitAccess",
    PushConstant16 = "storagePushConstant16",
    BufferInt64Atomics = "shaderBufferInt64Atomics",
    SharedInt64Atomics = "shaderSharedInt64Atomics",
    SubgroupBasic = "VK_SUBGROUP_FEATURE_BASIC_BIT",
    SubgroupVote = "VK_SUBGROUP_FEATURE_VOTE_BIT",
    SubgroupArithmetic = "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT",
    SubgroupBallot = "VK_SUBGROUP_FEATURE_BALLOT_BIT",
    SubgroupShuffle = "VK_SUBGROUP_FEATURE_SHUFFLE_BIT",
    SubgroupShuffleRelative = "VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT",
    SubgroupClustered = "VK_SUBGROUP_FEATURE_CLUSTERED_BIT",
    SubgroupQuad = "VK_SUBGROUP_FEATURE_QUAD_BIT",
    SubgroupExtendedTypes = "shaderSubgroupExtendedTypes",
    MaximalReconvergence = "shaderMaximalReconvergence",
    Maintenance4 = "maintenance4",
    NonSemanticInfo = "VK_KHR_shader_non_semantic_info",
    NullDescriptor = "nullDescriptor",
    Int8 = "shaderInt8",
    StorageBuffer8 = "storageBuffer8BitAccess",
    UniformBuffer8 = "uniformAndStorageBuffer8BitAccess",
    PushConstant8 = "storagePushConstant8",
    IntegerDotProduct = "shaderIntegerDotProduct",
    ExtendedImageFormats = "shaderStorageImageExtendedFormats",
    ImageReadWithoutFormat = "shaderStorageImageReadWithoutFormat",
    ImageWriteWithoutFormat = "shaderStorageImageWriteWithoutFormat",
    VulkanMemoryModel = "vulkanMemoryModel",
    CooperativeMatrix = "cooperativeMatrix",
}
