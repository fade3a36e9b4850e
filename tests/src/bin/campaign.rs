//! One leg of the differential campaign; `scripts/campaign` runs them all.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::catch_unwind;
use std::process::ExitCode;

use reknit_tests::properties::compare;
use reknit_tests::random::{Outcome, Sample, validate_seeds};
use reknit_tests::typed::Typed;
use reknit_tests::{Runner, device, rustc, shared_rust};

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let number = |index: usize| args.get(index).and_then(|arg| arg.parse::<u64>().ok());
    match (args.first().map(String::as_str), number(1), number(2)) {
        (Some("show"), Some(seed), None) => print!("{}", Sample::new(seed).to_test_file()),
        (Some("validate"), Some(first), Some(count)) if cfg!(debug_assertions) => {
            let (mut next, mut valid) = (first, 0);
            while valid < count {
                let seeds = next..next + count - valid;
                next = seeds.end;
                valid += validate_seeds(seeds) as u64;
            }
            println!("{valid} programs of seeds {first}..{next} pass the checker and spirv-val");
        }
        (Some("run"), Some(first), Some(count)) => return run(first, count),
        (Some("show-typed"), Some(seed), None) => print!("{}", Typed::seeded(seed).source),
        (Some("typed"), Some(first), Some(count)) => return typed(first..first + count),
        (Some("show-rust"), Some(seed), None) => print!("{}", shared_rust::seeded(seed)),
        (Some("rust"), Some(first), Some(count)) => return rust(first..first + count),
        _ => {
            eprintln!("usage: campaign show SEED | validate FIRST COUNT | run FIRST COUNT");
            eprintln!("       campaign show-typed SEED | typed FIRST COUNT");
            eprintln!("       campaign show-rust SEED | rust FIRST COUNT");
            eprintln!("`validate` needs a build with debug assertions, which turn the checker on");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

/// Goes on until `count` programs have been compared.
fn run(first: u64, count: u64) -> ExitCode {
    let (mut seed, mut agree, mut fail) = (first, 0, 0);
    while agree + fail < count && fail < 3 {
        let maximal = device().supports_maximal_reconvergence() && seed % 3 == 0;
        match Sample::new(seed).compare_and_shrink(maximal) {
            Outcome::Agrees => agree += 1,
            Outcome::Unfit => {}
            Outcome::Fails(how) => {
                println!("seed {seed}: {how}");
                fail += 1;
            }
        }
        seed += 1;
    }
    let info = device().info();
    println!(
        "{agree} programs of seeds {first}..{seed} agree and {fail} do not, on {} with {} lanes",
        info.name, info.subgroup_size
    );
    ExitCode::from(u8::from(fail > 0))
}

/// Compares programs that are Rust too with what rustc makes of them.
fn rust(seeds: Range<u64>) -> ExitCode {
    let all: Vec<u64> = seeds.clone().collect();
    let mut fail = 0;
    for batch in all.chunks(50) {
        let programs = rustc::judge(batch.iter().map(|&seed| shared_rust::seeded(seed)).collect());
        for (seed, program) in batch.iter().zip(programs) {
            let compare = || {
                program.compare(Runner::Interpreter(32));
                program.compare(Runner::Device);
            };
            if catch_unwind(compare).is_err() {
                eprintln!("seed {seed} fails");
                fail += 1;
            }
        }
    }
    println!("Rust programs of seeds {seeds:?} on {}: {fail} fail", device().info().name);
    ExitCode::from(u8::from(fail > 0))
}

/// Counts how far the programs with every type get.
fn typed(seeds: Range<u64>) -> ExitCode {
    let (mut counts, mut fail) = (BTreeMap::new(), 0);
    for seed in seeds.clone() {
        match catch_unwind(|| compare(&Typed::seeded(seed), true)) {
            Ok(outcome) => *counts.entry(outcome).or_insert(0) += 1,
            Err(_) => {
                eprintln!("seed {seed} fails");
                fail += 1;
            }
        }
    }
    println!(
        "typed programs of seeds {seeds:?} on {}: {counts:?}, and {fail} fail",
        device().info().name
    );
    ExitCode::from(u8::from(fail > 0))
}
