//! Runs a kernel as a user of the command does: with the release binary, from files.
//!
//! That binary is linked and optimized in its own way, and loads the driver into its own process,
//! so it can fail where the same code in a test program does not.

use std::path::PathBuf;
use std::process::Command;

use reknit_ir::host::{BufferKind, Dispatch, Interface};

use crate::Program;
use crate::tools::REMEDY;

/// The release build of the command.
pub fn release_binary() -> PathBuf {
    let path = std::env::var_os("REKNIT_RELEASE");
    path.unwrap_or_else(|| panic!("REKNIT_RELEASE is not set; {REMEDY}")).into()
}

/// The level of optimization in `REKNIT_COMMAND`, such as `-O0`. If that variable is set, kernels
/// reach the device through the command.
pub(crate) fn chosen_level() -> Option<String> {
    std::env::var("REKNIT_COMMAND").ok()
}

/// Runs the kernel that `interface` describes, and updates its writable buffers.
pub(crate) fn run(program: &Program, level: &str, interface: &Interface, dispatch: &mut Dispatch) {
    let folder = tempfile::tempdir().unwrap();
    let file_of = |name: &str| folder.path().join(format!("{name}.bin"));
    std::fs::write(folder.path().join("test.rk"), program.source()).unwrap();

    let [x, y, z] = dispatch.groups;
    let mut command = Command::new(release_binary());
    command.current_dir(&folder).args(["run", "test.rk", "--on", "vulkan", level]);
    command.args(["--narrow", program.module.narrow.name()]);
    command.args(["--entry", &interface.name, "--groups", &format!("{x},{y},{z}")]);
    for (buffer, bytes) in interface.buffers.iter().zip(&dispatch.buffers) {
        std::fs::write(file_of(&buffer.name), bytes).unwrap();
        command.arg(format!("{0}=@{0}.bin", buffer.name));
        if buffer.binding.kind == BufferKind::Write {
            command.args(["--out", &format!("{0}={0}.bin", buffer.name)]);
        }
    }
    for value in &interface.values {
        let size = value.layout.size().unwrap() as usize;
        let bytes = &dispatch.push[value.offset as usize..][..size];
        std::fs::write(file_of(&value.name), bytes).unwrap();
        command.arg(format!("{0}=@{0}.bin", value.name));
    }

    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} ends with {}:\n{said}", output.status);
    for (buffer, bytes) in interface.buffers.iter().zip(&mut dispatch.buffers) {
        *bytes = std::fs::read(file_of(&buffer.name)).unwrap();
    }
}
