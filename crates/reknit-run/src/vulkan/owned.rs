//! A Vulkan object that is destroyed when it goes out of scope.

use ash::prelude::VkResult;
use ash::vk;

use super::error::{Error, failed};

type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>);

/// An object of a device, which it cannot outlive.
pub(super) struct Owned<'d, T: Copy> {
    device: &'d ash::Device,
    handle: T,
    destroy: Destroy<T>,
}

impl<'d, T: Copy> Owned<'d, T> {
    /// Takes over what the command `call` made.
    ///
    /// # Safety
    /// `made` is a new object of `device`, `destroy` is the command that destroys it, and no work
    /// that uses it is pending when the result is dropped.
    pub unsafe fn new(
        device: &'d ash::Device,
        call: &'static str,
        made: VkResult<T>,
        destroy: Destroy<T>,
    ) -> Result<Self, Error> {
        Ok(Self { device, handle: made.map_err(failed(call))?, destroy })
    }

    pub fn get(&self) -> T {
        self.handle
    }
}

impl<T: Copy> Drop for Owned<'_, T> {
    fn drop(&mut self) {
        // SAFETY: promised by the caller of `new`.
        unsafe { (self.destroy)(self.device, self.handle, None) }
    }
}
