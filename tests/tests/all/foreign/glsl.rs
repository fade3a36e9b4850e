//! What glslang and spirv-opt write, with merge instructions deleted or spoiled.

use std::collections::BTreeSet;

use fastrand::Rng;
use reknit_tests::foreign::{Shader, bytes, count, edited, instructions, is, is_merge, pipe};
use reknit_tests::foreign::{shaders, without};
use reknit_tests::{current_tools, validate};
use spirv::Op;

use super::{SHADERS, glsl_folder, run, structurize};

/// Deletes about one merge instruction in `odds`, or points it at another block.
fn spoiled(module: &[u32], odds: usize, rng: &mut Rng) -> Vec<u32> {
    let labels = instructions(module).filter(|inst| is(inst, Op::Label));
    let labels: Vec<u32> = labels.map(|inst| inst[1]).collect();
    let mut here = 0;
    edited(module, |inst| {
        here += usize::from(is(inst, Op::Label));
        if is_merge(inst) && rng.usize(0..odds) == 0 {
            let near = labels[rng.usize(here.saturating_sub(3)..labels.len().min(here + 8))];
            match rng.usize(0..3) {
                0 => inst.clear(),
                1 if is(inst, Op::LoopMerge) => inst[2] = near,
                _ => inst[1] = near,
            }
        }
    })
}

/// The instructions that are no part of control flow, and that an id's removal cannot change.
fn payload(module: &[u32]) -> BTreeSet<&[u32]> {
    let flow = [Op::Label, Op::Phi, Op::Branch, Op::BranchConditional, Op::Switch, Op::Name];
    let stays = |inst: &&[u32]| !is_merge(inst) && !flow.iter().any(|&op| is(inst, op));
    instructions(module).take_while(|inst| !is(inst, Op::Label)).filter(stays).collect()
}

#[test]
fn valid_modules_come_back_word_for_word_in_either_byte_order() {
    for Shader { name, words, .. } in &*SHADERS {
        let swap = |words: &[u32]| words.iter().map(|word| word.swap_bytes()).collect::<Vec<_>>();
        assert!(structurize(words) == *words && structurize(&swap(words)) == swap(words), "{name}");
        let bare = without(words, is_merge);
        assert!(structurize(&swap(&bare)) == swap(&structurize(&bare)), "{name}");
    }
}

#[test]
fn every_stage_is_valid_without_its_merges_and_hardly_grows() {
    let (mut before, mut after) = (0, 0);
    for Shader { name, words, target } in &*SHADERS {
        println!("{name}");
        let output = structurize(&without(words, is_merge));
        validate(&output, target);
        assert!(payload(words).is_subset(&payload(&output)));
        before += count(words, Op::Label);
        after += count(&output, Op::Label);
    }
    assert!(after * 10 <= before * 11, "{before} blocks became {after}");
}

#[test]
fn debug_instructions_pass_through() {
    for flag in ["-g", "-gV"] {
        let modules = shaders(glsl_folder(), &[flag], |name| name.ends_with("s.comp"));
        for Shader { name, words, target } in modules {
            println!("{name} {flag}");
            let output = structurize(&without(&words, is_merge));
            // The current spirv-val rejects the line numbers that Debian's glslang writes for -gV.
            let verdict = pipe("spirv-val", &["--target-env", target, "-"], &bytes(&output));
            assert!(verdict.status.success(), "{}", String::from_utf8_lossy(&verdict.stderr));
            assert!(payload(&words).is_subset(&payload(&output)));
            assert!(count(&output, Op::Line) + count(&output, Op::ExtInst) > 10);
        }
    }
}

#[test]
fn loop_and_selection_controls_are_kept() {
    let shader = SHADERS.iter().find(|shader| shader.name == "march.frag").unwrap();
    let control = |inst: &[u32]| is_merge(inst).then(|| (inst[0], inst[inst.len() - 1]));
    let hints = |module| instructions(module).filter_map(control).filter(|hint| hint.1 != 0);
    let input = without(&shader.words, |inst| control(inst).is_some_and(|hint| hint.1 == 0));
    let output = structurize(&input);
    assert!(output != input && hints(&input).count() == 2);
    assert_eq!(hints(&output).collect::<Vec<_>>(), hints(&input).collect::<Vec<_>>());
}

/// A module must be kept exactly if spirv-val accepts it, and be valid afterwards in any case.
fn agree_with_spirv_val(rounds: usize) {
    let current = current_tools("the comparison with the current spirv-val's rules");
    let judge = current.map_or("spirv-val".into(), |prefix| prefix.join("bin/spirv-val"));
    let mut rng = Rng::with_seed(4);
    let mut outcomes = [0; 2];
    for Shader { name, words, target } in (0..rounds).flat_map(|_| &*SHADERS) {
        let merges = instructions(words).filter(|inst| is_merge(inst)).count();
        let odds = rng.usize(1..=2 * merges);
        let mut inputs = std::iter::repeat_with(|| spoiled(words, odds, &mut rng));
        let input = inputs.find(|input| input != words).unwrap();
        let verdict = pipe(&judge, &["--target-env", target, "-"], &bytes(&input));
        let output = structurize(&input);
        let said = String::from_utf8_lossy(&verdict.stderr);
        assert_eq!(output == input, verdict.status.success(), "{name}: {said}");
        if output != input {
            validate(&output, target);
        }
        outcomes[usize::from(output == input)] += 1;
    }
    println!("{} rewritten, {} kept", outcomes[0], outcomes[1]);
    assert!(outcomes.iter().all(|&count| count > 0), "{outcomes:?}");
}

#[test]
fn just_the_modules_that_spirv_val_accepts_are_kept() {
    agree_with_spirv_val(4);
}

#[test]
#[ignore = "thousands of runs of spirv-val"]
fn just_the_modules_that_spirv_val_accepts_are_kept_at_length() {
    agree_with_spirv_val(100);
}

mod on_device {
    use super::*;

    #[test]
    fn kernels_give_the_same_results() {
        let mut rng = Rng::with_seed(5);
        for Shader { name, words, .. } in SHADERS.iter().filter(|s| s.name.contains(".comp")) {
            let expected = run(words);
            let some = without(words, |inst| is_merge(inst) && rng.bool());
            for input in [without(words, is_merge), some] {
                assert_eq!(run(&structurize(&input)), expected, "{name}");
            }
        }
    }
}
