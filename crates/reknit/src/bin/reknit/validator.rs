//! Runs spirv-val, the judge of what Vulkan accepts.

use std::env;
use std::io::{self, Write};
use std::process::{Command, Stdio};

use reknit::{Target, pipeline};
use reknit_syntax::Diagnostic;

use crate::failure::{Outcome, error};
use crate::files::module_bytes;

/// The variable that names the program.
const VARIABLE: &str = "REKNIT_SPIRV_VAL";
/// How many lines of the program's output are shown.
const MAX_LINES: usize = 12;

pub const INSTALL: &str = "install SPIRV-Tools (the package is `spirv-tools` in apt, dnf, pacman, \
    Homebrew and conda-forge, and the Vulkan SDK has it), or set REKNIT_SPIRV_VAL to the program";

/// What an old version says of something newer than itself, and what that is.
const TOO_NEW: [(&str, &str); 2] = [
    ("Unrecognized target env", "this version of Vulkan"),
    ("Invalid execution mode operand: 6023", "maximal reconvergence"),
];

fn chosen() -> Option<std::ffi::OsString> {
    env::var_os(VARIABLE).filter(|program| !program.is_empty())
}

/// Whether the user has named no program, and none is installed.
pub fn is_missing() -> bool {
    let answer = || Command::new("spirv-val").arg("--version").output();
    chosen().is_none() && answer().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound)
}

/// Checks what the source file `name` compiled to.
pub fn compiled(name: &str, words: &[u32], target: Target) -> Outcome {
    match rejection(&format!("what `{name}` compiles to"), &module_bytes(words), target)? {
        Some(error) => Err(error.help(pipeline::REPORT).into()),
        None => Ok(()),
    }
}

/// Checks what the module `name` was structurized to.
pub fn structurized(name: &str, bytes: &[u8], target: Target) -> Outcome {
    let note = "only control flow is mended; any other fault of the input stays";
    let rejection = rejection(&format!("`{name}` after structurizing"), bytes, target)?;
    rejection.map_or(Ok(()), |error| Err(error.note(note).into()))
}

/// Checks the contents of the file `name`.
pub fn module(name: &str, bytes: &[u8], target: Target) -> Outcome {
    rejection(&format!("`{name}`"), bytes, target)?.map_or(Ok(()), |error| Err(error.into()))
}

/// The program's objections, if it has any. It is a failure if there is no verdict.
fn rejection(what: &str, bytes: &[u8], target: Target) -> Outcome<Option<Diagnostic>> {
    let program = chosen().unwrap_or_else(|| "spirv-val".into());
    let (shown, target) = (program.display(), target.name());
    let cannot_run = |cause| error(format!("cannot run `{shown}`: {cause}")).help(INSTALL);
    let mut child = Command::new(&program)
        .args(["--target-env", target, "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(cannot_run)?;
    let input = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // The program may stop reading early; its status then says why.
        scope.spawn(|| input.map(|mut input| input.write_all(bytes)));
        child.wait_with_output().map_err(cannot_run)
    })?;
    if output.status.success() {
        return Ok(None);
    }
    let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    if let Some((_, feature)) = TOO_NEW.into_iter().find(|row| said.contains(row.0)) {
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
    let lines = said.lines().filter(|line| !line.trim().is_empty()).take(MAX_LINES);
    let notes = lines.map(|line| line.trim_start_matches("error: "));
    Ok(Some(notes.fold(error(format!("spirv-val rejects {what} for {target}")), Diagnostic::note)))
}
