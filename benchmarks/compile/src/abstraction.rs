//! What generics, `Option`, tuples, closures and iterators cost a kernel.
//!
//! Each file in `benchmarks/abstraction` has a kernel `with` them and its twin `without`. The tests
//! run both against the file's comments.

use std::collections::HashMap;
use std::fs;

use anyhow::Result;
use spirv::{Op, StorageClass};

use crate::size::instructions;
use crate::table::{Ratio, head, row};
use crate::tools;

pub fn abstraction() -> Result<()> {
    let columns = "kernel | instructions with | without | ratio (≤ 1.02) \
                   | numbers in local memory with | without";
    head("Abstraction", columns);
    let mut paths = Vec::new();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../abstraction"))? {
        paths.push(file?.path());
    }
    paths.sort();
    for path in paths {
        let source = fs::read_to_string(&path)?;
        let with = tools::compile(&source, "with", true)?.words;
        let without = tools::compile(&source, "without", true)?.words;
        let counts = [instructions(&with), instructions(&without)];
        let ratio = Ratio::Exactly(counts[0] as f64 / counts[1] as f64).at_most(1.02);
        let name = path.file_stem().unwrap_or_default().display();
        row(&[
            &name,
            &counts[0],
            &counts[1],
            &ratio,
            &local_numbers(&with),
            &local_numbers(&without),
        ]);
    }
    Ok(())
}

/// How many scalars the local variables of a module hold.
fn local_numbers(words: &[u32]) -> u32 {
    // For a type, how many scalars it holds or points to. For a constant, its value.
    let mut sizes: HashMap<u32, u32> = HashMap::new();
    let mut total = 0;
    let mut at = 5;
    while let Some(word) = words.get(at) {
        let end = at + (word >> 16) as usize;
        let size = |id: &u32| sizes.get(id).copied().unwrap_or(0);
        let defined = match (Op::from_u32(word & 0xFFFF), &words[at + 1..end]) {
            (Some(Op::TypeBool | Op::TypeInt | Op::TypeFloat), [id, ..]) => Some((*id, 1)),
            (Some(Op::TypeVector), [id, scalar, count]) => Some((*id, size(scalar) * count)),
            (Some(Op::TypeArray), [id, element, count]) => Some((*id, size(element) * size(count))),
            (Some(Op::TypeStruct), [id, fields @ ..]) => Some((*id, fields.iter().map(size).sum())),
            (Some(Op::TypePointer), [id, _, pointee]) => Some((*id, size(pointee))),
            (Some(Op::Constant), [_, id, value, ..]) => Some((*id, *value)),
            (Some(Op::Variable), [ty, _, class, ..]) if *class == StorageClass::Function as u32 => {
                total += size(ty);
                None
            }
            _ => None,
        };
        sizes.extend(defined);
        at = end;
    }
    total
}
