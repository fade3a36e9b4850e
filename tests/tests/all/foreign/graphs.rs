//! Random graphs: valid, right on a driver, and within the bounds on growth.

use fastrand::Rng;
use reknit_tests::foreign::{Kind, RandomGraph, count};
use reknit_tests::validate;
use spirv::Op;

use super::{inputs, run, structurize};

mod on_device {
    use super::*;

    #[test]
    fn random_graphs_take_the_right_paths() {
        let mut rng = Rng::with_seed(1);
        for kind in Kind::ALL {
            for blocks in [6, 8, 12, 16, 32, 80] {
                let graph = RandomGraph::new(&mut rng, kind, blocks).with_distant_uses();
                let module = structurize(&graph.module());
                validate(&module, "vulkan1.1");
                let expected: Vec<u32> = inputs().into_iter().map(|x| graph.result(x)).collect();
                assert_eq!(run(&module), expected, "{graph:?}");
            }
        }
    }
}

#[test]
fn growth_is_bounded() {
    let mut rng = Rng::with_seed(2);
    for (kind, bound) in Kind::ALL.into_iter().zip([2.5, 3.0, 3.5]) {
        let sizes = [8, 16, 32].repeat(10);
        let grown = |&blocks: &usize| {
            count(&structurize(&RandomGraph::new(&mut rng, kind, blocks).module()), Op::Label)
        };
        let growth =
            sizes.iter().map(grown).sum::<usize>() as f64 / sizes.iter().sum::<usize>() as f64;
        assert!(growth <= bound, "{kind:?}: {growth}");
    }
}

/// It runs on a default-sized thread stack, as all tests do.
#[test]
fn the_output_of_large_graphs_is_valid_and_grows_linearly() {
    for kind in Kind::ALL {
        let input =
            RandomGraph::new(&mut Rng::with_seed(3), kind, 2000).with_distant_uses().module();
        let output = structurize(&input);
        assert!(output.len() < 3 * input.len(), "{kind:?}: {} to {}", input.len(), output.len());
        validate(&output, "vulkan1.1");
    }
}
