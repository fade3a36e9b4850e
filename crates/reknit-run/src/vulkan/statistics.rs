//! Asks a driver what its compiler has made of a kernel, through
//! `VK_KHR_pipeline_executable_properties`. Each driver has figures and names of its own.

use ash::{khr, vk};
use reknit_ir::host::{Dispatch, Interface};

use super::device::{Device, bind_values};
use super::error::{Error, failed};

/// One figure of a compiled kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Statistic {
    /// The driver's name for it, such as `Instructions` or `VGPRs`.
    pub name: String,
    /// Its value.
    pub value: f64,
}

impl Device {
    /// Creates the pipeline that [`run`](Self::run) would, runs nothing, and gives its figures.
    pub fn statistics(
        &self,
        words: &[u32],
        interface: &Interface,
        dispatch: &Dispatch,
    ) -> Result<Vec<Statistic>, Error> {
        if !self.adapter.has_statistics {
            return Err(Error::Unsupported {
                device: self.info().name.clone(),
                lacks: vec!["VK_KHR_pipeline_executable_properties".into()],
            });
        }
        if let Some((interface, dispatch)) = bind_values(interface, dispatch) {
            return self.statistics(words, &interface, &dispatch);
        }
        let capture = vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR;
        let pipeline = self.pipeline(words, interface, dispatch, capture)?;
        let extension = khr::pipeline_executable_properties::Device::new(&self.instance, &self.raw);
        let executable = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline.handle.get());
        // SAFETY: the feature is enabled, and the pipeline was made to capture its statistics. As a
        // compute pipeline it has one stage, which is executable 0.
        let found = unsafe { extension.get_pipeline_executable_statistics(&executable) }
            .map_err(failed("vkGetPipelineExecutableStatisticsKHR"))?;
        Ok(found.iter().map(statistic).collect())
    }
}

fn statistic(raw: &vk::PipelineExecutableStatisticKHR) -> Statistic {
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
    Statistic { name: raw.name_as_c_str().unwrap_or_default().to_string_lossy().into(), value }
}
