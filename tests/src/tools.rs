//! spirv-val and the Vulkan drivers: the system's, and the current ones under `REKNIT_CURRENT`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use reknit::Compiled;
use reknit_ir::host::{Dispatch, Interface};
use reknit_run::vulkan::Device;

pub(crate) const REMEDY: &str = "run the tests with scripts/test, which installs what they need";

/// How a notice of [`left_out`] begins.
pub(crate) const LEFT_OUT: &str = "left out: ";

/// Tells the user of a check that could not be made here.
pub fn left_out(what: &str) {
    // The test harness would swallow `eprintln!`, and may have begun a line.
    std::io::stderr().write_all(format!("\n{LEFT_OUT}{what}\n").as_bytes()).unwrap();
}

fn current_prefix() -> Option<PathBuf> {
    std::env::var_os("REKNIT_CURRENT").filter(|prefix| prefix != "none").map(PathBuf::from)
}

/// The folder that holds a current spirv-val and lavapipe. On a machine without micromamba there
/// is none, and the user is told that `what` is left out.
pub fn current_tools(what: &str) -> Option<PathBuf> {
    assert!(std::env::var_os("REKNIT_CURRENT").is_some(), "REKNIT_CURRENT is not set; {REMEDY}");
    let prefix = current_prefix();
    if prefix.is_none() {
        left_out(&format!("{what}, since this machine has no micromamba"));
    }
    prefix
}

/// Demands that the system's spirv-val accept a module for a target such as `vulkan1.1`, and the
/// current one too where there is one.
pub fn validate(words: &[u32], target_env: &str) {
    validate_with(Path::new("spirv-val"), words, target_env);
    validate_with_current(words, target_env);
}

/// The same for the current spirv-val alone, since a system's may not know maximal reconvergence.
pub(crate) fn validate_with_current(words: &[u32], target_env: &str) {
    if let Some(prefix) = current_prefix() {
        validate_with(&prefix.join("bin/spirv-val"), words, target_env);
    }
}

fn validate_with(tool: &Path, words: &[u32], target_env: &str) {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let name = tool.display();
    let mut child = Command::new(tool)
        .args(["--target-env", target_env, "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("cannot start {name} ({error}); {REMEDY}"));
    let sent = child.stdin.take().unwrap().write_all(&bytes);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    sent.unwrap();
}

/// The Vulkan device, which all tests share.
pub fn device() -> &'static Device {
    static DEVICE: LazyLock<Result<Device, String>> =
        LazyLock::new(|| Device::open().map_err(|error| error.to_string()));
    DEVICE.as_ref().unwrap_or_else(|error| panic!("{error}; {REMEDY}"))
}

/// Whether `REKNIT_WGPU` is set, and so kernels reach the device through wgpu and naga.
pub fn is_through_wgpu() -> bool {
    std::env::var_os("REKNIT_WGPU").is_some()
}

/// Whether `REKNIT_WEBGPU` is set, and so kernels for the device are compiled for WebGPU.
pub fn is_for_webgpu() -> bool {
    std::env::var_os("REKNIT_WEBGPU").is_some()
}

/// Whether that variable is `browser`, and so their WGSL runs in Chromium. The device should then be SwiftShader,
/// since the tests ask it for the features and the subgroups' size.
pub fn is_in_browser() -> bool {
    std::env::var_os("REKNIT_WEBGPU").is_some_and(|place| place == "browser")
}

/// Runs a kernel in the browser or on the device, whichever is chosen.
pub fn run_compiled(
    compiled: &Compiled,
    kernel: &Interface,
    dispatch: &mut Dispatch,
) -> Result<(), String> {
    if is_in_browser() {
        crate::browser::run(compiled, kernel, dispatch)
    } else {
        run_on_device(&compiled.words, kernel, dispatch)
    }
}

/// Runs a kernel on the device, with reknit's runner or with wgpu. With `REKNIT_PREVIOUS_NAGA` set
/// too, the naga before wgpu's must read it first.
pub fn run_on_device(
    words: &[u32],
    interface: &Interface,
    dispatch: &mut Dispatch,
) -> Result<(), String> {
    if !is_through_wgpu() {
        return device().run(words, interface, dispatch).map(drop).map_err(|e| e.to_string());
    }
    #[cfg(feature = "wgpu")]
    {
        if std::env::var_os("REKNIT_PREVIOUS_NAGA").is_some() {
            crate::through_wgpu::read_with_previous_naga(words)?;
        }
        crate::through_wgpu::run(words, interface, dispatch)
    }
    #[cfg(not(feature = "wgpu"))]
    panic!("REKNIT_WGPU needs the feature `wgpu`");
}
