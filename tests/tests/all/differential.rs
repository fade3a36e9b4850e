//! A quick slice of the differential campaign; `scripts/campaign` runs all of it.

use reknit_tests::random::{GraphKind, Outcome, Sample, validate_seeds};
use reknit_tests::{Program, current_tools, device, rerun};

#[test]
fn random_programs_pass_the_checker_and_spirv_val() {
    assert!(validate_seeds(1_000_000..1_000_300) > 280);
}

/// How many of the samples could be compared. None may fail.
fn agreeing(samples: impl Iterator<Item = Sample>) -> usize {
    let compare = |(index, sample): (usize, Sample)| match sample
        .compare_and_shrink(device().supports_maximal_reconvergence() && index % 3 == 0)
    {
        Outcome::Fails(how) => panic!("{how}"),
        outcome => usize::from(outcome == Outcome::Agrees),
    };
    samples.enumerate().map(compare).sum()
}

#[test]
fn slice_of_random_programs_agrees_with_the_reference() {
    assert!(agreeing((0..50).map(Sample::new)) > 40);
}

/// In the first two, a vector is used after a loop that has its next value. In the last, a loop's
/// exit leads into another loop, and both are left at the start of an iteration.
#[test]
fn slice_of_random_programs_that_once_failed_agrees_with_the_reference() {
    assert_eq!(agreeing([134, 7592, 15_103].into_iter().map(Sample::new)), 3);
}

#[test]
fn slice_of_goto_graphs_agrees_with_the_reference() {
    let shapes =
        GraphKind::ALL.into_iter().flat_map(|kind| [8, 8, 16, 16, 32].map(|blocks| (kind, blocks)));
    let graphs: Vec<_> =
        shapes.zip(0..).map(|((kind, blocks), seed)| Sample::graph(kind, blocks, seed)).collect();
    graphs.iter().for_each(|graph| _ = Program::new(&graph.source("")).words());
    assert_eq!(agreeing(graphs.into_iter()), 15);
}

#[test]
fn both_lavapipes_agree_at_both_subgroup_sizes() {
    rerun("differential::slice_of_random", std::path::Path::new("/usr"), 4);
    if let Some(prefix) = current_tools("random programs on the current lavapipe") {
        rerun("differential::slice_of_random", &prefix, 4);
        rerun("differential::slice_of", &prefix, 8);
    }
}
