//! Works out a kernel's workgroup size and shared memory, once the host has chosen its overrides.

use super::{Interface, SizeError, Sizes};
use crate::{Overrides, Spec};

/// What it takes to work out a kernel's sizes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sizing {
    /// Only the formulas that the sizes below need.
    overrides: Overrides,
    /// The workgroup's size, if it depends on overrides.
    workgroup: Option<[Spec; 3]>,
    /// The shared variables that the kernel uses, and its local ones that overrides size.
    shared: Vec<SharedVariable>,
}

/// A variable in shared memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SharedVariable {
    pub name: Box<str>,
    /// The length of each level of array that overrides size, outermost first.
    pub lengths: Vec<Spec>,
    /// The bytes of what those arrays hold, or of the whole if there are none. A local variable has 0,
    /// and is here only so that its lengths are checked.
    pub element_bytes: u64,
}

impl Sizing {
    /// Takes sizes that name formulas of `all`, the module's overrides, and copies those that they
    /// need.
    pub fn new(
        all: &Overrides,
        mut workgroup: Option<[Spec; 3]>,
        mut shared: Vec<SharedVariable>,
    ) -> Self {
        let lengths = shared.iter_mut().flat_map(|variable| &mut variable.lengths);
        let overrides = all.extract(lengths.chain(workgroup.iter_mut().flatten()).collect());
        Self { overrides, workgroup, shared }
    }
}

impl Interface {
    /// The ids of the overrides that the workgroup's size depends on, by dimension.
    pub fn workgroup_overrides(&self) -> [Vec<u32>; 3] {
        match &self.sizing {
            Some(Sizing { overrides, workgroup: Some(sizes), .. }) => {
                sizes.map(|size| overrides.inputs(size))
            }
            _ => Default::default(),
        }
    }

    /// The kernel's sizes when some overrides are set, each as its id and its bits.
    ///
    /// # Errors
    /// If a size comes to less than 1. Vulkan would not notice.
    pub fn sizes(&self, set: &[(u32, u64)]) -> Result<Sizes, SizeError> {
        let Some(sizing) = &self.sizing else {
            return Ok(Sizes { workgroup: self.workgroup, shared_bytes: None });
        };
        let bits = sizing.overrides.evaluate(set);
        // A size that has wrapped around is shown as the negative number that was meant.
        let size = |spec: Spec, what: &str| match bits[spec] as i32 {
            size @ 1.. => Ok(size as u32),
            size => Err(SizeError(format!(
                "the overrides make {what} {size}, and it must be at least 1"
            ))),
        };
        let mut workgroup = self.workgroup;
        for (axis, &spec) in sizing.workgroup.iter().flatten().enumerate() {
            workgroup[axis] = size(spec, "the workgroup's size")?;
        }
        let mut total = 0u64;
        for SharedVariable { name, lengths, element_bytes } in &sizing.shared {
            let mut bytes = *element_bytes;
            for &len in lengths {
                bytes = bytes.saturating_mul(size(len, &format!("the length of `{name}`"))?.into());
            }
            total = total.saturating_add(bytes);
        }
        Ok(Sizes { workgroup, shared_bytes: Some(total) })
    }
}
