//! A quick, seeded slice of what `scripts/fuzz` does. The IR text and SPIR-V have theirs beside
//! their other tests.

use fastrand::Rng;
use reknit::Narrow;
use reknit_tests::properties::{self, Compared, compare, compare_as, samples};
use reknit_tests::typed::{Floats, Typed};

/// How many of `count` damaged samples are accepted. Damage drops, adds or replaces a word.
fn accepted(samples: &[Vec<u8>], count: usize, property: fn(&[u8]) -> bool) -> usize {
    let mut rng = Rng::with_seed(1);
    let mut damaged = |sample: &Vec<u8>| {
        let mut words: Vec<_> =
            sample.split_inclusive(|byte| !byte.is_ascii_alphanumeric()).collect();
        let (at, other) = (rng.usize(..words.len()), words[rng.usize(..words.len())]);
        match rng.u8(..3) {
            0 => _ = words.remove(at),
            1 => words.insert(at, other),
            _ => words[at] = other,
        }
        words.concat()
    };
    samples.iter().cycle().take(count).filter(|sample| property(&damaged(sample))).count()
}

#[test]
fn damaged_source_gives_diagnostics_or_a_valid_module() {
    assert!((30..570).contains(&accepted(&samples::source(), 600, properties::source)));
}

#[test]
fn damaged_data_is_refused_or_reads_back() {
    assert!((100..1900).contains(&accepted(&samples::data(), 2000, properties::data)));
}

#[test]
fn the_samples_of_ir_and_spirv_are_accepted() {
    assert!(samples::ir().iter().all(|sample| properties::ir(sample)));
    assert!(samples::spirv().iter().all(|sample| properties::spirv(sample)));
}

/// SwiftShader and wgpu run it too.
#[test]
fn slice_of_packed_programs_gives_the_bytes_of_the_source() {
    let outcomes = (0..60).map(|seed| compare_as(&Typed::narrow(seed), Narrow::Packed, true));
    let on_device = outcomes.filter(|&outcome| outcome == Compared::OnDevice).count();
    assert!(on_device > 20, "{on_device}");
}

#[test]
fn programs_with_every_type_are_valid_and_have_one_result() {
    let (mut valid, mut on_device, mut with_floats_on_device) = (0, 0, 0);
    for seed in 0..100 {
        let typed = Typed::seeded(seed);
        let outcome = compare(&typed, true);
        valid += usize::from(outcome >= Compared::Valid);
        if outcome == Compared::OnDevice {
            on_device += 1;
            with_floats_on_device += usize::from(typed.floats == Floats::Exact);
        }
    }
    assert!(valid > 90, "{valid}");
    assert!(on_device > 10 && with_floats_on_device > 2, "{on_device}, {with_floats_on_device}");
}
