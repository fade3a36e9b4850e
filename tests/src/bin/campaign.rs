//! One leg of the differential campaign; `scripts/campaign` runs them all.

use std::process::ExitCode;

use reknit_tests::device;
use reknit_tests::random::{Outcome, Sample, validate_seeds};

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let number = |index: usize| args.get(index).and_then(|arg| arg.parse::<u64>().ok());
    match (args.first().map(String::as_str), number(1), number(2)) {
        (Some("show"), Some(seed), None) => print!("{}", Sample::new(seed).source("")),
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
        _ => {
            eprintln!("usage: campaign show SEED | validate FIRST COUNT | run FIRST COUNT");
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
