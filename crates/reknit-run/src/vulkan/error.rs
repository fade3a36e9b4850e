//! The ways in which a run on a device can fail, with messages that say what to do about it.

use std::fmt;

use ash::vk;

/// A failure to open a device or to run a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The machine has no usable Vulkan loader or device, for this reason.
    Unavailable(String),
    /// There are devices, but not the one that was asked for.
    NoSuchDevice {
        /// The number or name that was asked for.
        wanted: String,
        /// The names of the devices, by number.
        found: Vec<String>,
    },
    /// The module, the interface and the dispatch do not belong together.
    Input(String),
    /// The run needs more than the device has.
    Unsupported {
        /// The device's name.
        device: String,
        /// Each missing feature and each limit that is too low.
        lacks: Vec<String>,
    },
    /// The host or the device has no memory left.
    OutOfMemory,
    /// The driver gave up on the device. Open it again for further runs.
    DeviceLost,
    /// Any other failure of a Vulkan call.
    Driver {
        /// The Vulkan command.
        call: &'static str,
        /// The name of its result.
        result: String,
    },
}

/// Turns the result of a failed Vulkan command into an error.
pub(super) fn failed(call: &'static str) -> impl Fn(vk::Result) -> Error {
    move |result| match result {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => {
            Error::OutOfMemory
        }
        vk::Result::ERROR_DEVICE_LOST => Error::DeviceLost,
        _ => Error::Driver { call, result: format!("{result:?}") },
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unavailable(reason) => write!(
                f,
                "{reason}; install the Vulkan loader and a driver (on Debian and Ubuntu, \
                 libvulkan1 and mesa-vulkan-drivers), or use the interpreter"
            ),
            Self::NoSuchDevice { wanted, found } => {
                write!(f, "no Vulkan device matches `{wanted}`; give a number or part of a name:")?;
                for (number, name) in found.iter().enumerate() {
                    write!(f, "\n  {number}: {name}")?;
                }
                Ok(())
            }
            Self::Input(message) => f.write_str(message),
            Self::Unsupported { device, lacks } => {
                write!(f, "{device} cannot run this kernel:")?;
                for lack in lacks {
                    write!(f, "\n  {lack}")?;
                }
                write!(f, "\nchoose another device with REKNIT_DEVICE, or use the interpreter")
            }
            Self::OutOfMemory => f.write_str(
                "the Vulkan driver is out of memory; use smaller buffers, or close other programs \
                 that use the device",
            ),
            Self::DeviceLost => f.write_str(
                "the Vulkan device was lost, which usually means that the kernel ran too long or \
                 indexed out of range; try a smaller input, or the interpreter, which finds bad \
                 indices",
            ),
            Self::Driver { call, result } => {
                write!(f, "{call} failed with {result}; update the driver, or use the interpreter")
            }
        }
    }
}

impl std::error::Error for Error {}
