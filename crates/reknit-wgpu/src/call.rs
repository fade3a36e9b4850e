//! One dispatch of a kernel, before it is run.

use bytemuck::Pod;
use reknit_host::{Binding, BufferKind, Override};
use smallvec::SmallVec;

use crate::generated::{Argument, Entry, Groups};
use crate::resource::{Memory, Resource, Texels};
use crate::{Buffer, Error, Result};

/// A kernel with its arguments. Give it to [`Gpu::run`](crate::Gpu::run) or [`Batch::add`](crate::Batch::add).
///
/// Say how much to run with [`lanes`](Self::lanes), [`groups`](Self::groups) or [`indirect`](Self::indirect). A
/// kernel that is made of `par` loops needs none of them.
#[derive(Clone, Debug)]
#[must_use = "a call does nothing until a `Gpu` runs it"]
pub struct Call {
    pub(crate) entry: &'static Entry,
    /// One for each of the kernel's bindings.
    pub(crate) arguments: SmallVec<[Argument; 4]>,
    /// The bytes of the value parameters.
    pub(crate) values: SmallVec<[u8; 32]>,
    /// In the order of their ids.
    pub(crate) overrides: Vec<Setting>,
    size: Option<Size>,
}

/// How many workgroups a dispatch has.
#[derive(Clone, Debug)]
pub enum Size {
    Groups([u32; 3]),
    /// The first three words of this buffer say.
    Indirect(Memory),
}

/// The value of an override.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub id: u32,
    pub bits: u64,
    /// As wgpu takes it.
    pub number: f64,
}

impl Call {
    #[doc(hidden)]
    pub fn new<const N: usize>(
        entry: &'static Entry,
        arguments: [Argument; N],
        values: impl Pod,
    ) -> Self {
        let values = SmallVec::from_slice(bytemuck::bytes_of(&values));
        Self {
            entry,
            arguments: arguments.into_iter().collect(),
            values,
            overrides: Vec::new(),
            size: None,
        }
    }

    /// Runs at least so many lanes along x, in whole workgroups. The kernel must ignore those that are left over.
    pub fn lanes(self, count: usize) -> Self {
        // A number that does not fit is over every device's limit, and so is the greatest that does.
        let groups = count.div_ceil(self.entry.kernel.workgroup[0] as usize);
        self.groups([groups.try_into().unwrap_or(u32::MAX), 1, 1])
    }

    /// The same along x, y and z, such as one lane for each texel of an [`Image::size`](crate::Image::size).
    pub fn grid(self, lanes: [u32; 3]) -> Self {
        let workgroup = self.entry.kernel.workgroup;
        self.groups([0, 1, 2].map(|axis| lanes[axis].div_ceil(workgroup[axis])))
    }

    /// Runs so many workgroups along x, y and z.
    pub fn groups(self, groups: [u32; 3]) -> Self {
        Self { size: Some(Size::Groups(groups)), ..self }
    }

    /// Runs as many workgroups as the buffer's first element says when the dispatch begins. An earlier kernel may
    /// have written it, as a `&mut vec3<u32>`.
    pub fn indirect(self, groups: &Buffer<[u32; 3]>) -> Self {
        Self { size: Some(Size::Indirect(groups.memory.clone())), ..self }
    }

    /// Sets one of the file's `overrides`. Each choice of values has a pipeline of its own, which is made once.
    pub fn set<T: OverrideType>(mut self, constant: Override<T>, value: T) -> Self {
        let setting = value.setting(constant.id);
        match self.overrides.binary_search_by_key(&setting.id, |known| known.id) {
            Ok(position) => self.overrides[position] = setting,
            Err(position) => self.overrides.insert(position, setting),
        }
        self
    }

    /// Each binding with its argument.
    pub(crate) fn bound(&self) -> impl Iterator<Item = (&'static Binding, &Resource)> {
        self.entry.kernel.bindings.iter().zip(self.arguments.iter().map(|argument| &argument.0))
    }

    /// How many workgroups run. `filling` of them keep the machine busy.
    pub(crate) fn size(&self, filling: u32) -> Result<Size> {
        match (&self.size, self.entry.groups) {
            (Some(size), _) => Ok(size.clone()),
            (None, Groups::Any) => Ok(Size::Groups([filling, 1, 1])),
            (None, Groups::OneSuffices) => Ok(Size::Groups([1; 3])),
            (None, Groups::Given) => {
                Err(self.error("say how much of it to run, with `.lanes(…)` or `.groups(…)`"))
            }
        }
    }

    /// Whether it has no workgroups.
    pub(crate) fn is_idle(&self) -> bool {
        matches!(self.size, Some(Size::Groups(groups)) if groups.contains(&0))
    }

    /// Finds what the types could not. A device and the interpreter share these checks, so that a test in the
    /// one foretells the other.
    pub(crate) fn check(&self, limits: &wgpu::Limits) -> Result<()> {
        self.size(1)?;
        let most = limits.max_compute_workgroups_per_dimension;
        if let Some(Size::Groups(groups)) = self.size
            && groups.iter().any(|&count| count > most)
        {
            return Err(self.error(format!(
                "{groups:?} workgroups are over the limit `max_compute_workgroups_per_dimension` of {most}; \
                 give each lane several elements, as a `par` loop does"
            )));
        }
        if self.overrides.iter().any(|setting| setting.id >= self.entry.program.overrides) {
            return Err(self.error("an override is set that its file does not have"));
        }
        for (binding, resource) in self.bound() {
            let fault = match resource {
                Resource::Buffer { is_empty: true, .. } => {
                    Some("is empty, and wgpu cannot bind that".into())
                }
                Resource::Image(texels) => image_fault(binding, texels),
                Resource::Buffer { .. } | Resource::Sampler(_) => None,
            };
            if let Some(fault) = fault {
                return Err(self.error(format!("the argument for `{}` {fault}", binding.name)));
            }
        }
        Ok(())
    }

    pub(crate) fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(format!("`{}` cannot run: {cause}", self.entry.kernel.name))
    }
}

/// Why an image does not suit its parameter, if it does not.
fn image_fault(binding: &Binding, texels: &Texels) -> Option<String> {
    let wanted = binding.image?;
    let format = texels.format_name();
    if texels.dimension != wanted.dimension {
        return Some(format!(
            "has the dimension `{:?}`, not `{:?}`",
            texels.dimension, wanted.dimension
        ));
    }
    if binding.kind == BufferKind::Texture {
        let channel = match texels.format.sample_type(None, None) {
            Some(wgpu::TextureSampleType::Uint) => "u32",
            Some(wgpu::TextureSampleType::Sint) => "i32",
            _ => "f32",
        };
        return (channel != wanted.texel)
            .then(|| format!("is of `{format}`, which gives no `{}`", wanted.texel));
    }
    if format != wanted.texel {
        return Some(format!("is of `{format}`, not of `{}`", wanted.texel));
    }
    (texels.levels.len() > 1).then(|| "has several levels; choose one with `.level(…)`".into())
}

/// The types of the overrides that wgpu can set. It passes each as an `f64`, which cannot hold every 64-bit
/// integer. A `u16` is the bits of an `f16`.
pub trait OverrideType {
    #[doc(hidden)]
    fn setting(self, id: u32) -> Setting;
}

macro_rules! override_types {
    ($($ty:ty: |$value:ident| $bits:expr, $number:expr;)+) => {$(
        impl OverrideType for $ty {
            fn setting(self, id: u32) -> Setting {
                let $value = self;
                Setting { id, bits: u64::from($bits), number: f64::from($number) }
            }
        }
    )+};
}

override_types! {
    bool: |value| value, value;
    u32: |value| value, value;
    i32: |value| value.cast_unsigned(), value;
    f32: |value| value.to_bits(), value;
    f64: |value| value.to_bits(), value;
    u16: |bits| bits, half::f16::from_bits(bits);
}
