//! `meter SECONDS COMMAND…` runs a command and prints its CPU seconds, its peak resident memory in
//! bytes, and whether it ended within SECONDS of CPU time.
//!
//! It is a program of its own because a child's peak memory starts from its parent's.

use std::process::{Command, Stdio};

use anyhow::{Result, bail, ensure};
use nix::sys::resource::{Resource, UsageWho, getrusage, setrlimit};
use nix::sys::{signal::Signal, time::TimeValLike};
use std::os::unix::process::ExitStatusExt;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, limit, program, rest @ ..] = &arguments[..] else {
        bail!("usage: meter SECONDS COMMAND…")
    };
    let limit = limit.parse()?;
    setrlimit(Resource::RLIMIT_CPU, limit, limit + 1)?;
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    let output = Command::new(program).args(rest).stdin(Stdio::null()).output()?;
    let stopped = output.status.signal() == Some(Signal::SIGXCPU as i32);
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success() || stopped, "{program}: {}\n{said}", output.status);

    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let seconds = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6;
    let bytes = usage.max_rss() * if cfg!(target_os = "macos") { 1 } else { 1024 };
    println!("{seconds} {bytes} {}", !stopped);
    Ok(())
}
