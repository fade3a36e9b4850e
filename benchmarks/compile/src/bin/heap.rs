//! Compiles a `.rk` or a `.wgsl` file in process, and prints the most bytes that were allocated at once.
//! It is a program of its own, so that the counting slows none of the timings.

#[path = "../wgsl.rs"]
mod wgsl;

use anyhow::{Context, Result};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

fn main() -> Result<()> {
    let path = std::env::args().nth(1).context("usage: heap FILE")?;
    let source = std::fs::read_to_string(&path)?;
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    if path.ends_with(".rk") {
        reknit::compile(&path, &source, &reknit::Options::default())?;
    } else {
        wgsl::compile(&source)?;
    }
    println!("{}", HEAP.peak_usage() - before);
    Ok(())
}
