//! Measures by CPU time, takes turns, and keeps the least, so that ratios hold on a busy machine.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::time::{ClockId, clock_gettime};

use crate::table::{self, Ratio};

/// The CPU seconds after which a compiler is stopped.
pub const LIMIT: u64 = 10;

/// What a job took. For one that was stopped, both figures are lower bounds.
#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// The peak memory: resident for a command, allocated for [`heap`], and not measured for a call.
    pub bytes: f64,
    pub finished: bool,
}

impl Cost {
    pub fn time(self) -> String {
        self.bound(table::time(self.seconds))
    }

    pub fn memory(self) -> String {
        self.bound(format!("{:.2} MB", self.bytes / 1e6))
    }

    pub fn time_over(self, other: Self) -> Ratio {
        Ratio::bounded((self.seconds, self.finished), (other.seconds, other.finished))
    }

    pub fn memory_over(self, other: Self) -> Ratio {
        Ratio::bounded((self.bytes, self.finished), (other.bytes, other.finished))
    }

    fn bound(self, figure: String) -> String {
        if self.finished { figure } else { format!("> {figure}") }
    }
}

/// A program that was built with this one.
pub fn beside(name: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(name))
}

/// Runs a command, for at most `limit` CPU seconds.
pub fn command(command: &Command, limit: u64) -> Result<Cost> {
    let mut meter = Command::new(beside("meter")?);
    meter.arg(limit.to_string()).arg(command.get_program()).args(command.get_args());
    let output = meter.output().context("cannot run meter")?;
    ensure!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    let report = String::from_utf8(output.stdout)?;
    let mut words = report.split_whitespace();
    let mut next = || words.next().context("meter said too little");
    Ok(Cost { seconds: next()?.parse()?, bytes: next()?.parse()?, finished: next()?.parse()? })
}

/// Calls a function, and counts the time of all this process's threads.
pub fn call<T>(function: impl FnOnce() -> Result<T>) -> Result<Cost> {
    let now = || clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID).map(Duration::from);
    let start = now()?;
    std::hint::black_box(function()?);
    Ok(Cost { seconds: (now()? - start).as_secs_f64(), bytes: 0.0, finished: true })
}

/// The most memory that is allocated at once while a file is compiled in process.
pub fn heap(source: &Path) -> Result<Cost> {
    let output = Command::new(beside("heap")?).arg(source).output().context("cannot run heap")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let bytes = String::from_utf8(output.stdout)?.trim().parse()?;
    Ok(Cost { seconds: 0.0, bytes, finished: true })
}

/// The mean time and the least memory of some runs in a row.
pub fn mean(runs: u32, mut job: impl FnMut() -> Result<Cost>) -> Result<Cost> {
    let mut mean = Cost { seconds: 0.0, bytes: f64::INFINITY, finished: true };
    for _ in 0..runs {
        let cost = job()?;
        mean.seconds += cost.seconds / f64::from(runs);
        mean.bytes = mean.bytes.min(cost.bytes);
        mean.finished &= cost.finished;
    }
    Ok(mean)
}

/// The least cost of each of `N` jobs. They take turns for up to 200 rounds; a job drops out when it
/// was stopped, or has had `budget` seconds and three rounds, or four times the budget.
pub fn least<const N: usize>(
    budget: f64,
    mut job: impl FnMut(usize) -> Result<Cost>,
) -> Result<[Cost; N]> {
    let mut best = [Cost { seconds: f64::INFINITY, bytes: f64::INFINITY, finished: false }; N];
    let mut spent = [0.0; N];
    for round in 0..200 {
        for (i, best) in best.iter_mut().enumerate() {
            if spent[i] < budget * if round < 3 { 4.0 } else { 1.0 } {
                let cost = job(i)?;
                spent[i] += if cost.finished { cost.seconds } else { f64::INFINITY };
                best.seconds = best.seconds.min(cost.seconds);
                best.bytes = best.bytes.min(cost.bytes);
                best.finished |= cost.finished;
            }
        }
    }
    Ok(best)
}
