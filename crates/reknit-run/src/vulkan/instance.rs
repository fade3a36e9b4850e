//! The Vulkan loader and an instance of it.

use std::ops::Deref;
use std::sync::LazyLock;

use ash::{Entry, khr, vk};

use super::error::{Error, failed};

/// The version that the instance asks for. It takes SPIR-V 1.6, the newest there is.
pub(super) const API_VERSION: u32 = vk::API_VERSION_1_3;

/// The loader stays open for the life of the process, since drivers leave threads behind.
static LOADER: LazyLock<Result<Entry, String>> = LazyLock::new(|| {
    // SAFETY: the loader's initialisers are trusted, and it is never closed.
    let loader = unsafe { Entry::load() };
    // SAFETY: as above. Homebrew's directory is not on the library search path.
    #[cfg(target_os = "macos")]
    let loader =
        loader.or_else(|_| unsafe { Entry::load_from("/opt/homebrew/lib/libvulkan.dylib") });
    loader.map_err(|error| format!("cannot open the Vulkan loader ({error})"))
});

/// A Vulkan instance of version 1.1 or later.
pub(super) struct Instance(ash::Instance);

impl Instance {
    pub fn new() -> Result<Self, Error> {
        let loader = LOADER.as_ref().map_err(|reason| Error::Unavailable(reason.clone()))?;
        // SAFETY: the command has no preconditions.
        let version = unsafe { loader.try_enumerate_instance_version() }
            .map_err(failed("vkEnumerateInstanceVersion"))?;
        if version.is_none_or(|version| version < vk::API_VERSION_1_1) {
            return Err(Error::Unavailable("the Vulkan loader is older than version 1.1".into()));
        }
        // SAFETY: the command has no preconditions.
        let extensions = unsafe { loader.enumerate_instance_extension_properties(None) }
            .map_err(failed("vkEnumerateInstanceExtensionProperties"))?;

        let application =
            vk::ApplicationInfo::default().application_name(c"reknit").api_version(API_VERSION);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        // The loader hides MoltenVK from an application that does not ask for it.
        let portability = khr::portability_enumeration::NAME;
        let names = [portability.as_ptr()];
        if extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(portability))
        {
            info = info
                .enabled_extension_names(&names)
                .flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }
        // SAFETY: `info` names only an extension that the loader has, and outlives the call.
        match unsafe { loader.create_instance(&info, None) } {
            Ok(instance) => Ok(Self(instance)),
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => {
                Err(Error::Unavailable("the Vulkan loader found no driver".into()))
            }
            Err(result) => Err(failed("vkCreateInstance")(result)),
        }
    }
}

impl Deref for Instance {
    type Target = ash::Instance;

    fn deref(&self) -> &ash::Instance {
        &self.0
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a `Device` owns its instance, and destroys its logical device first.
        unsafe { self.0.destroy_instance(None) }
    }
}
