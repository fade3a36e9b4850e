//! Runs suite kernels beside their GLSL twins on a Vulkan device.

use anyhow::{Context, Result, ensure};
use reknit_ir::host::Scalar;
use reknit_ir::host::{BufferKind, Dispatch, Interface, Layout};
use reknit_run::vulkan::{Device, DeviceKind};

use crate::paired::{self, Pair};
use crate::table::{Ratio, head, row, time};
use crate::{cases, measure, tools};

/// One kernel from two compilers: reknit first, then a peer.
pub struct Twins {
    pub modules: [(Vec<u32>, Interface); 2],
}

pub fn kernels() -> Result<()> {
    let device = Device::open()?;
    let mut all = Vec::new();
    for case in cases::ALL {
        all.push((case.sources()?, case));
    }
    all.extend(cases::tile_sources(&device)?.map(|sources| (sources, cases::TILES)));
    // The target is looser for a software driver, whose time varies more.
    let target = if device.info().kind == DeviceKind::Cpu { 1.05 } else { 1.0 };
    head(
        &format!("Kernels on {}", device.info().name),
        &format!(
            "kernel | input | words that differ | reknit | GLSL | ratio (≤ {target}) | interval \
         | pipeline, reknit | GLSL | ratio"
        ),
    );
    for ([rk, glsl], case) in all {
        let (twins, input) = (Twins::new(&rk, case.entry, &glsl)?, (case.input)());
        let differing = twins.compare(&device, &input, case.rounding).context(case.name)?;
        let kernel = twins.dispatch_time(&device, &input)?;
        let pipeline = twins.pipeline_time(&device, &input)?;
        row(&[
            &case.title(),
            &case.size,
            &differing,
            &time(kernel.seconds[0]),
            &time(kernel.seconds[1]),
            &Ratio::Exactly(kernel.ratio).at_most(target),
            &format!("{:.2} to {:.2}", kernel.interval[0], kernel.interval[1]),
            &time(pipeline.seconds[0]),
            &time(pipeline.seconds[1]),
            &Ratio::Exactly(pipeline.ratio),
        ]);
    }
    Ok(())
}

impl Twins {
    /// The peer is glslang with `spirv-opt -O`.
    pub fn new(source: &str, entry: &str, glsl: &str) -> Result<Self> {
        Self::with_peer(source, entry, tools::optimized_glsl(glsl, entry)?)
    }

    pub fn with_peer(source: &str, entry: &str, peer: Vec<u32>) -> Result<Self> {
        let mut ours = tools::compile(source, entry, true)?;
        let interface = ours.kernels.remove(0);
        let mut theirs = interface.clone();
        theirs.name = "main".into();
        Ok(Self { modules: [(ours.words, interface), (peer, theirs)] })
    }

    /// Fails unless both kernels change their buffers, and alike: integers exactly, and floats
    /// within a thousandth. On a GPU that `share` of the words may differ; the result is how many do.
    pub fn compare(&self, device: &Device, input: &Dispatch, share: f64) -> Result<usize> {
        let mut outputs = [input.clone(), input.clone()];
        for ((words, interface), output) in self.modules.iter().zip(&mut outputs) {
            device.run(words, interface, output)?;
            ensure!(output != input, "`{}` wrote nothing", interface.name);
        }
        let (mut differing, mut total) = (0, 0);
        let buffers = self.modules[0].1.buffers.iter().enumerate();
        for (b, buffer) in buffers.filter(|(_, buffer)| buffer.binding.kind == BufferKind::Write) {
            let [ours, theirs] = outputs.each_ref().map(|output| tools::words(&output.buffers[b]));
            for (i, (ours, theirs)) in ours.zip(theirs).enumerate() {
                let (x, y) = (f32::from_bits(ours), f32::from_bits(theirs));
                let same = match scalar_at(&buffer.layout, 4 * i as u32) {
                    Some(Scalar::F32) => (x - y).abs() <= 1e-3 * y.abs().max(1.0),
                    Some(_) => ours == theirs,
                    None => true,
                };
                differing += usize::from(!same);
                total += 1;
            }
        }
        // lavapipe rounds both alike, so there a word that differs is a fault.
        let allowed =
            if device.info().kind == DeviceKind::Cpu { 0 } else { (share * total as f64) as usize };
        ensure!(differing <= allowed, "{differing} of {total} words differ from the peer's");
        Ok(differing)
    }

    /// The time of a dispatch, by the device's clock.
    fn dispatch_time(&self, device: &Device, input: &Dispatch) -> Result<Pair> {
        let [ours, theirs] =
            self.modules.each_ref().map(|(words, interface)| device.timer(words, interface, input));
        let timers = [ours?, theirs?];
        paired::compare(|side| {
            Ok(timers[side]()?.context("the device has no timestamps")?.as_secs_f64())
        })
    }

    /// The time of creating the pipeline.
    fn pipeline_time(&self, device: &Device, input: &Dispatch) -> Result<Pair> {
        // Each buffer has room for one element.
        let least = |layout: &Layout| match layout {
            Layout::Array { stride, len: None, .. } => *stride,
            _ => layout.size().unwrap_or(0),
        };
        let buffers = &self.modules[0].1.buffers;
        let buffers = buffers.iter().map(|each| vec![0; least(&each.layout) as usize]).collect();
        let mut idle = Dispatch { groups: [0; 3], buffers, ..input.clone() };
        paired::compare(|side| {
            let (words, interface) = &self.modules[side];
            let mut run = || Ok(device.run(words, interface, &mut idle)?);
            Ok(match device.info().kind {
                // lavapipe finishes compiling in the first dispatch, and this one does little else.
                DeviceKind::Cpu => measure::call(run)?.seconds,
                _ => run()?.pipeline.as_secs_f64(),
            })
        })
    }
}

/// The type of the number at a byte offset; `None` in padding.
fn scalar_at(layout: &Layout, offset: u32) -> Option<Scalar> {
    match layout {
        Layout::Scalar(scalar) => (offset == 0).then_some(*scalar),
        Layout::Vector(scalar, count) => (offset < 4 * count).then_some(*scalar),
        Layout::Array { element, stride, .. } => scalar_at(element, offset % stride),
        Layout::Struct { fields, .. } => {
            let field = fields.iter().rfind(|field| field.offset <= offset)?;
            scalar_at(&field.layout, offset - field.offset)
        }
        _ => None,
    }
}
