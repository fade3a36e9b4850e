//! `naga IN.wgsl OUT.spv`: the least that a command around naga can do.

#[path = "../wgsl.rs"]
mod wgsl;

use std::{env, fs};

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = env::args_os().collect();
    let [_, input, output] = &arguments[..] else { anyhow::bail!("usage: naga IN.wgsl OUT.spv") };
    let words = wgsl::compile(&fs::read_to_string(input)?)?;
    Ok(fs::write(output, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?)
}
