//! Programs that are both Rust and reknit, against what rustc makes of them.

use std::sync::LazyLock;

use reknit_tests::rustc::{Judged, judge};
use reknit_tests::{Runner, shared_rust};

static WRITTEN: LazyLock<Vec<Judged>> = LazyLock::new(|| {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rust")).unwrap();
    judge(folder.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect())
});

static GENERATED: LazyLock<Vec<Judged>> =
    LazyLock::new(|| judge((0..12).map(shared_rust::seeded).collect()));

fn compare_written(runner: Runner, with_64_bits: bool) {
    let mut count = 0;
    for program in WRITTEN.iter() {
        if ["u64", "i64"].iter().any(|name| program.source.contains(name)) == with_64_bits {
            program.compare(runner);
            count += 1;
        }
    }
    assert!(count >= 4, "{count}");
}

fn written_programs(runner: Runner) {
    compare_written(runner, false);
}

fn written_programs_with_u64s(runner: Runner) {
    compare_written(runner, true);
}

fn generated_programs(runner: Runner) {
    for program in GENERATED.iter() {
        program.compare(runner);
    }
}

on_both!(written_programs, written_programs_with_u64s, generated_programs);
