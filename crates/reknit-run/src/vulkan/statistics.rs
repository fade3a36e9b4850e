//! Asks a driver what its compiler has made of a kernel, through
//! `VK_KHR_pipeline_executable_properties`. Each driver has figures and names of its own.

use ash::{khr, vk};
use reknit_spirv::{DescriptorKind, EntryPoint};

use super::device::Device;
use super::error::{Error, failed};
use super::pipeline::{Pipeline, Recipe, Slot};
use super::{Needs, check};

/// A figure that several drivers give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Figure {
    Instructions,
    VectorRegisters,
    ScalarRegisters,
    SpilledVectorRegisters,
    SpilledScalarRegisters,
    ScratchBytes,
    SharedBytes,
    /// How many subgroups one SIMD unit can hold at once.
    Occupancy,
    CodeBytes,
}

impl Figure {
    /// All of them, in the order in which they are shown.
    pub const ALL: [Self; 9] = [
        Self::Instructions,
        Self::VectorRegisters,
        Self::ScalarRegisters,
        Self::SpilledVectorRegisters,
        Self::SpilledScalarRegisters,
        Self::ScratchBytes,
        Self::SharedBytes,
        Self::Occupancy,
        Self::CodeBytes,
    ];

    /// reknit's name for it.
    pub fn name(self) -> &'static str {
        self.names().0
    }

    /// That name, and those that drivers have for it: RADV's first, then those of NVIDIA's and Intel's.
    fn names(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Instructions => ("instructions", &["Instructions", "Instruction Count"]),
            Self::VectorRegisters => ("vector registers", &["VGPRs", "Register Count"]),
            Self::ScalarRegisters => ("scalar registers", &["SGPRs"]),
            Self::SpilledVectorRegisters => {
                ("spilled vector registers", &["Spilled VGPRs", "Spill Count"])
            }
            Self::SpilledScalarRegisters => ("spilled scalar registers", &["Spilled SGPRs"]),
            Self::ScratchBytes => {
                ("scratch bytes", &["Scratch size", "Local Memory Size", "Scratch Memory Size"])
            }
            Self::SharedBytes => {
                ("shared bytes", &["LDS size", "Shared Memory Size", "Workgroup Memory Size"])
            }
            Self::Occupancy => ("occupancy", &["Subgroups per SIMD"]),
            Self::CodeBytes => ("code bytes", &["Code size", "Binary Size"]),
        }
    }
}

/// The figures of a compiled kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Statistics {
    /// Each under the driver's name for it.
    pub all: Vec<(String, f64)>,
}

impl Statistics {
    /// One figure, if the driver gives it.
    pub fn get(&self, figure: Figure) -> Option<f64> {
        let is_it =
            |name: &str| figure.names().1.iter().any(|known| known.eq_ignore_ascii_case(name));
        self.all.iter().find(|(name, _)| is_it(name)).map(|&(_, value)| value)
    }
}

impl Device {
    /// Whether the driver tells what its compiler makes.
    pub fn has_statistics(&self) -> bool {
        self.adapter.has_statistics
    }

    /// Creates a pipeline for a kernel of a valid module, runs nothing, and gives its figures.
    pub fn statistics(&self, words: &[u32], entry: &EntryPoint) -> Result<Statistics, Error> {
        if !self.has_statistics() {
            return Err(Error::Unsupported {
                device: self.info().name.clone(),
                lacks: vec!["VK_KHR_pipeline_executable_properties".into()],
            });
        }
        let needs = Needs::of(words, &entry.name).map_err(|error| Error::Input(error.message))?;
        let mut slots: Vec<_> = entry
            .descriptors
            .iter()
            .map(|each| Slot {
                set: each.set,
                index: each.binding,
                ty: descriptor_type(each.kind),
                count: each.count,
            })
            .collect();
        // Views of one buffer are several variables at one binding.
        slots.dedup_by_key(|slot| (slot.set, slot.index));
        check::compilation(self, &needs, entry.workgroup, &slots)?;
        let recipe = Recipe {
            words,
            entry: &entry.name,
            slots,
            // A range may be larger than what the kernel reads.
            push_size: self.adapter.limits.max_push_constants_size,
            constants: Vec::new(),
            flags: vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR,
        };
        let pipeline = Pipeline::new(&self.raw, &recipe)?;
        let extension = khr::pipeline_executable_properties::Device::new(&self.instance, &self.raw);
        let executable = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline.handle.get());
        // SAFETY: the feature is enabled, and the pipeline was made to capture its statistics. As a
        // compute pipeline it has one stage, which is executable 0.
        let found = unsafe { extension.get_pipeline_executable_statistics(&executable) }
            .map_err(failed("vkGetPipelineExecutableStatisticsKHR"))?;
        Ok(Statistics { all: found.iter().map(statistic).collect() })
    }
}

fn descriptor_type(kind: DescriptorKind) -> vk::DescriptorType {
    match kind {
        DescriptorKind::Sampler => vk::DescriptorType::SAMPLER,
        DescriptorKind::CombinedImageSampler => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        DescriptorKind::SampledImage => vk::DescriptorType::SAMPLED_IMAGE,
        DescriptorKind::StorageImage => vk::DescriptorType::STORAGE_IMAGE,
        DescriptorKind::UniformTexelBuffer => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        DescriptorKind::StorageTexelBuffer => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
        DescriptorKind::UniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
        DescriptorKind::StorageBuffer => vk::DescriptorType::STORAGE_BUFFER,
    }
}

fn statistic(raw: &vk::PipelineExecutableStatisticKHR) -> (String, f64) {
    use vk::PipelineExecutableStatisticFormatKHR as Format;
    // SAFETY: the format says which member of the union the driver has written.
    let value = unsafe {
        match raw.format {
            Format::BOOL32 => f64::from(raw.value.b32),
            Format::INT64 => raw.value.i64 as f64,
            Format::UINT64 => raw.value.u64 as f64,
            _ => raw.value.f64,
        }
    };
    (raw.name_as_c_str().unwrap_or_default().to_string_lossy().into(), value)
}
