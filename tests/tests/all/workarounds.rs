//! Each workaround for a driver has a program that needs it, a switch, and a line in the manual.
//! The programs' results are checked with the rest of `tests/cases/`, on every driver.

use reknit::{Options, Workaround};
use reknit_tests::validate;

/// The module for a workaround's program, with the workarounds in `off` turned off.
fn compile(workaround: Workaround, optimize: bool, off: &[Workaround]) -> Vec<u32> {
    let path = format!("{}/cases/workarounds/{}.rk", env!("CARGO_MANIFEST_DIR"), workaround.name());
    let source = std::fs::read(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let mut options = Options::default();
    options.optimize = optimize;
    options.no_workarounds = off.to_vec();
    reknit::compile(&path, source, &options).unwrap().words
}

#[test]
fn each_switch_changes_its_program_and_leaves_it_valid() {
    for &workaround in Workaround::ALL {
        let mut has_changed = false;
        for optimize in [false, true] {
            let without = compile(workaround, optimize, &[workaround]);
            validate(&without, "vulkan1.1");
            validate(&compile(workaround, optimize, Workaround::ALL), "vulkan1.1");
            has_changed |= without != compile(workaround, optimize, &[]);
        }
        assert!(has_changed, "`{}` does nothing to its program", workaround.name());
    }
}

#[test]
fn the_manual_lists_each() {
    let manual = include_str!("../../../docs/drivers.md");
    for workaround in Workaround::ALL {
        assert!(manual.contains(&format!("| `{}` |", workaround.name())), "{workaround:?}");
    }
}

/// Only the current naga needs that one.
#[cfg(feature = "wgpu")]
#[test]
fn naga_refuses_a_matrix_among_the_values_without_its_workaround() {
    use wgpu::naga::front::spv::Frontend;
    use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};

    let is_valid = |off| {
        let words = compile(Workaround::NagaMatrices, true, off);
        let module = Frontend::new(words.into_iter(), &Default::default()).parse().unwrap();
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).is_ok()
    };
    assert!(is_valid(&[]) && !is_valid(&[Workaround::NagaMatrices]));
}

#[cfg(feature = "wgpu")]
#[test]
fn naga_refuses_the_programs_without_its_workarounds() {
    use Workaround::{NagaConstants, NagaHalves, NagaImages, NagaScopes, NagaSubgroups};
    use reknit_tests::through_wgpu::read_with_previous_naga;

    for workaround in [NagaScopes, NagaConstants, NagaSubgroups, NagaHalves, NagaImages] {
        let read = |off| read_with_previous_naga(&compile(workaround, true, off));
        assert_eq!(read(&[]), Ok(()), "{workaround:?}");
        assert!(read(&[workaround]).is_err(), "naga does not need {workaround:?}");
    }
}
