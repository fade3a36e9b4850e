//! Checks a module with spirv-val, Khronos's validator, which runs as a separate program.
//!
//! What a rejection means depends on where the module came from, so there is one function for the
//! compiler's output, one for the structurizer's, and one for a file of the user's.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::process::{Command, Output, Stdio};

use reknit::{Target, pipeline};
use reknit_syntax::Diagnostic;

use crate::failure::{Outcome, error};
use crate::files::module_bytes;

/// The environment variable that names the program.
const VARIABLE: &str = "REKNIT_SPIRV_VAL";
/// How many lines of the program's output are shown.
const MAX_LINES: usize = 12;

/// The help for a user who does not have the program.
pub const INSTALL: &str = "install SPIRV-Tools (the package is `spirv-tools` in apt, dnf, pacman, \
    Homebrew and conda-forge, and the Vulkan SDK has it), or set REKNIT_SPIRV_VAL to the program";

/// Something valid that an old spirv-val rejects because it does not know it.
struct NewFeature {
    /// What the program says then.
    complaint: &'static str,
    /// What to call the feature in a message.
    name: &'static str,
}

const NEW_FEATURES: [NewFeature; 2] = [
    NewFeature { complaint: "Unrecognized target env", name: "this version of Vulkan" },
    NewFeature { complaint: "Invalid execution mode operand: 6023", name: "maximal reconvergence" },
];

/// The program that the user has named, if any.
fn chosen() -> Option<OsString> {
    env::var_os(VARIABLE).filter(|program| !program.is_empty())
}

/// Whether the user has named no program, and none is installed.
pub fn is_missing() -> bool {
    let answer = || Command::new("spirv-val").arg("--version").output();
    chosen().is_none() && answer().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound)
}

/// Checks what the source file `name` compiled to. A rejection is a bug in the compiler.
pub fn compiled(name: &str, words: &[u32], target: Target) -> Outcome {
    match rejection(&format!("what `{name}` compiles to"), &module_bytes(words), target)? {
        Some(error) => Err(error.help(pipeline::REPORT).into()),
        None => Ok(()),
    }
}

/// Checks what the module `name` was structurized to.
pub fn structurized(name: &str, bytes: &[u8], target: Target) -> Outcome {
    let note = "only control flow is mended; any other fault of the input stays";
    match rejection(&format!("`{name}` after structurizing"), bytes, target)? {
        Some(error) => Err(error.note(note).into()),
        None => Ok(()),
    }
}

/// Checks the contents of the file `name`.
pub fn module(name: &str, bytes: &[u8], target: Target) -> Outcome {
    match rejection(&format!("`{name}`"), bytes, target)? {
        Some(error) => Err(error.into()),
        None => Ok(()),
    }
}

/// Runs the program with the module on its standard input, and waits for it.
fn run(program: &OsStr, bytes: &[u8], target: &str) -> io::Result<Output> {
    let mut child = Command::new(program)
        .args(["--target-env", target, "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let input = child.stdin.take();
    // Another thread writes, so that neither process can block on a full pipe.
    std::thread::scope(|scope| {
        // The program may stop reading early; its status then says why.
        scope.spawn(|| input.map(|mut input| input.write_all(bytes)));
        child.wait_with_output()
    })
}

/// The program's objections to a module, if it has any. `what` names the module in them. It is a
/// failure if the program gives no verdict, because it is missing, too old, or killed.
fn rejection(what: &str, bytes: &[u8], target: Target) -> Outcome<Option<Diagnostic>> {
    let program = chosen().unwrap_or_else(|| "spirv-val".into());
    let shown = program.display();
    // A module for WebGPU is one for the oldest Vulkan too.
    let target = target.max(Target::Vulkan1_1).name();
    let output = run(&program, bytes, target)
        .map_err(|cause| error(format!("cannot run `{shown}`: {cause}")).help(INSTALL))?;
    if output.status.success() {
        return Ok(None);
    }
    let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    if let Some(unknown) = NEW_FEATURES.iter().find(|feature| said.contains(feature.complaint)) {
        let feature = unknown.name;
        let message = format!("`{shown}` is too old to check {what}: it does not know {feature}");
        let help = format!(
            "install a current one (conda-forge's `spirv-tools`, or the Vulkan SDK), and set \
             {VARIABLE} to it"
        );
        return Err(error(message).note(format!("the target is {target}")).help(help).into());
    }
    if output.status.code().is_none() {
        return Err(error(format!("`{shown}` gave no verdict on {what}: {}", output.status)).into());
    }
    let mut rejection = error(format!("spirv-val rejects {what} for {target}"));
    for line in said.lines().filter(|line| !line.trim().is_empty()).take(MAX_LINES) {
        rejection = rejection.note(line.trim_start_matches("error: "));
    }
    Ok(Some(rejection))
}
