//! A quick slice of the differential campaign; `scripts/campaign` runs all of it.

use reknit_tests::random::{GraphKind, Outcome, Sample, validate_seeds};
use reknit_tests::{Driver, Program, device};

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

#[test]
fn slice_of_goto_graphs_agrees_with_the_reference() {
    let shapes =
        GraphKind::ALL.into_iter().flat_map(|kind| [8, 8, 16, 16, 32].map(|blocks| (kind, blocks)));
    let graphs: Vec<_> =
        shapes.zip(0..).map(|((kind, blocks), seed)| Sample::graph(kind, blocks, seed)).collect();
    for graph in &graphs {
        Program::new(&graph.source("")).words();
    }
    assert_eq!(agreeing(graphs.into_iter()), 15);
}

#[test]
fn both_lavapipes_agree_at_both_subgroup_sizes() {
    Driver::lavapipe(4).rerun(&["differential::slice_of_random"]);
    for (lanes, tests) in [(4, "differential::slice_of_random"), (8, "differential::slice_of")] {
        if let Some(driver) = Driver::current_lavapipe(lanes, "the current lavapipe's slice") {
            driver.rerun(&[tests]);
        }
    }
}
