//! Opens the Vulkan loader at run time, and creates an instance with it. A machine without a loader
//! or a driver gets [`Error::Unavailable`], so that the caller can fall back on the interpreter.

use std::ops::Deref;
use std::sync::LazyLock;

use ash::{Entry, khr, vk};
use reknit_ir::Scalar;
use reknit_spirv::TileShape;

use super::error::{Error, failed};

/// The version that the instance asks for. It takes SPIR-V 1.6, the newest there is.
pub(super) const API_VERSION: u32 = vk::API_VERSION_1_3;

/// The loader stays open for the life of the process, since drivers leave threads behind.
static LOADER: LazyLock<Result<Entry, String>> = LazyLock::new(|| {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    share_maths_library()?;
    // SAFETY: the loader's initialisers are trusted, and it is never closed.
    let loader = unsafe { Entry::load() };
    // SAFETY: as above. Homebrew's directory is not on the library search path.
    #[cfg(target_os = "macos")]
    let loader =
        loader.or_else(|_| unsafe { Entry::load_from("/opt/homebrew/lib/libvulkan.dylib") });
    loader.map_err(|error| format!("cannot open the Vulkan loader ({error})"))
});

/// Puts the C maths library among the program's global symbols.
///
/// The code that lavapipe generates for `exp` of an `f16`, and for some other functions, calls that
/// library. The driver looks for it only among the global symbols, and calls address 0 if it is not
/// there. A C program nearly always links it. This one calls none of its functions, so the linker
/// leaves it out.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn share_maths_library() -> Result<(), String> {
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
    // SAFETY: the library is a part of glibc, whose initialisers are trusted. It is never closed.
    let library = unsafe { Library::open(Some("libm.so.6"), RTLD_LAZY | RTLD_GLOBAL) };
    let library = library.map_err(|error| format!("cannot open the C maths library ({error})"))?;
    std::mem::forget(library);
    Ok(())
}

/// A Vulkan instance of version 1.1 or later.
pub(super) struct Instance(ash::Instance);

impl Instance {
    /// The cooperative matrices of a device that has the extension for them, as far as the language has their types.
    pub fn tile_shapes(&self, physical: vk::PhysicalDevice) -> Result<Vec<TileShape>, Error> {
        let loader = LOADER.as_ref().map_err(|reason| Error::Unavailable(reason.clone()))?;
        let extension = khr::cooperative_matrix::Instance::new(loader, &self.0);
        // SAFETY: the device belongs to the instance, and has the extension.
        let offered =
            unsafe { extension.get_physical_device_cooperative_matrix_properties(physical) }
                .map_err(failed("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"))?;
        // These are in the order of `VkComponentTypeKHR`.
        use Scalar::*;
        let scalars = [F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64];
        let mut shapes = Vec::new();
        for each in offered {
            let scalars = [each.a_type, each.b_type, each.c_type]
                .map(|ty| scalars.get(ty.as_raw() as usize).copied());
            let is_plain = each.scope == vk::ScopeKHR::SUBGROUP
                && each.result_type == each.c_type
                && each.saturating_accumulation == vk::FALSE;
            if is_plain && !scalars.contains(&None) {
                shapes.push(TileShape {
                    sizes: [each.m_size, each.n_size, each.k_size].map(Some),
                    scalars,
                });
            }
        }
        Ok(shapes)
    }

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
