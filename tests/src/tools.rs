//! spirv-val and the Vulkan drivers: the system's, and the current ones under `REKNIT_CURRENT`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use reknit_ir::host::{Dispatch, Interface};
use reknit_run::vulkan::Device;

const REMEDY: &str = "run the tests with scripts/test, which installs what they need";

fn current_prefix() -> Option<PathBuf> {
    std::env::var_os("REKNIT_CURRENT").filter(|prefix| prefix != "none").map(PathBuf::from)
}

/// The folder that holds a current spirv-val and lavapipe. On a machine without micromamba there
/// is none, and the user is told that `what` is left out.
pub fn current_tools(what: &str) -> Option<PathBuf> {
    assert!(std::env::var_os("REKNIT_CURRENT").is_some(), "REKNIT_CURRENT is not set; {REMEDY}");
    let prefix = current_prefix();
    if prefix.is_none() {
        // The test harness would swallow `eprintln!`.
        let notice = format!("left out, since this machine has no micromamba: {what}\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    prefix
}

/// Demands that the system's spirv-val accept a module for a target such as `vulkan1.1`, and the
/// current one too where there is one.
pub fn validate(words: &[u32], target_env: &str) {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let current = current_prefix().map(|prefix| prefix.join("bin/spirv-val"));
    for tool in [Path::new("spirv-val")].into_iter().chain(current.as_deref()) {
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

/// Runs a kernel on the device, with reknit's runner or with wgpu.
pub fn run_on_device(
    words: &[u32],
    interface: &Interface,
    dispatch: &mut Dispatch,
) -> Result<(), String> {
    if !is_through_wgpu() {
        return device().run(words, interface, dispatch).map(drop).map_err(|e| e.to_string());
    }
    #[cfg(feature = "wgpu")]
    return crate::through_wgpu::run(words, interface, dispatch);
    #[cfg(not(feature = "wgpu"))]
    panic!("REKNIT_WGPU needs the feature `wgpu`");
}

/// Runs the tests whose names hold `filter` again, on the lavapipe under `prefix` with subgroups
/// of 4 or 8 lanes. It takes a process of its own, since drivers are chosen by the environment.
pub fn rerun(filter: &str, prefix: &Path, subgroup_size: u32) {
    rerun_with(prefix, subgroup_size, |command| command.arg(filter));
}

/// As [`rerun`], where `choose` gives the process its filters and any further variables.
pub fn rerun_with(
    prefix: &Path,
    subgroup_size: u32,
    choose: impl FnOnce(&mut Command) -> &mut Command,
) {
    let folder = prefix.join("share/vulkan/icd.d");
    let manifests = std::fs::read_dir(&folder).into_iter().flatten().flatten();
    let manifest = { manifests }
        .find(|file| file.file_name().to_string_lossy().starts_with("lvp_icd"))
        .unwrap_or_else(|| panic!("there is no lavapipe in {}; {REMEDY}", folder.display()));
    let output = choose(&mut Command::new(std::env::current_exe().unwrap()))
        .env("VK_ICD_FILENAMES", manifest.path())
        .env("LP_NATIVE_VECTOR_WIDTH", (32 * subgroup_size).to_string())
        // lavapipe 22.3 would take code for another width from its cache.
        .env("MESA_SHADER_CACHE_DISABLE", "true")
        .env_remove("VK_DRIVER_FILES")
        .env_remove("REKNIT_DEVICE")
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && !log.contains("running 0 tests"), "{log}");
}
