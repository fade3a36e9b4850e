//! What is refused or warned of, and what passes through unread.

use reknit_tests::foreign::{edited, instructions, is, is_merge, without};
use spirv::Op;

use super::{SHADERS, across_a_guard, kernel, structurize};

const UNKNOWN: u32 = 0xFFF0;

#[track_caller]
fn refusal(module: &[u32]) -> String {
    let error = reknit::structurize("in.spv", module).unwrap_err();
    assert!(!error.is_internal(), "{error}");
    error.to_string()
}

fn offset(module: &[u32], op: Op) -> usize {
    5 + instructions(module).take_while(|inst| !is(inst, op)).map(<[u32]>::len).sum::<usize>()
}

/// The module with an opcode that no grammar has in the place of `op`.
fn disguised(module: &[u32], op: Op) -> Vec<u32> {
    edited(module, |inst| {
        if is(inst, op) {
            inst[0] = inst[0] & !0xFFFF | UNKNOWN
        }
    })
}

#[test]
fn unknown_instructions_pass_through_and_their_results_are_carried() {
    let module = kernel(&across_a_guard("%y = OpNot %uint %j", "OpStore %place %y"));
    let output = structurize(&disguised(&module, Op::Not));
    assert!(output == disguised(&structurize(&module), Op::Not) && output != module);
    let output = structurize(&disguised(&module, Op::Return));
    assert!(instructions(&output).any(|inst| inst == [1 << 16 | UNKNOWN]));
}

#[test]
fn an_unknown_instruction_that_would_change_is_refused_by_number() {
    let module = kernel(&across_a_guard("%y = OpIAdd %uint %j %x", "%z = OpNot %uint %y"));
    let expected = format!("word {}: opcode {UNKNOWN} would have to be", offset(&module, Op::Not));
    let said = refusal(&disguised(&module, Op::Not));
    assert!(said.contains(&expected), "{said}");
}

#[test]
fn a_convergent_operation_in_an_irreducible_cycle_is_named() {
    let module = kernel(
        "%a = OpLabel
            OpBranchConditional %bit0 %200 %c
        %200 = OpLabel
            OpControlBarrier %u3 %u3 %u0
            OpBranch %c
        %c = OpLabel
            OpBranchConditional %bit1 %200 %end
        %end = OpLabel
            OpReturn",
    );
    let warnings = reknit::structurize("in.spv", &module).unwrap().warnings;
    let expected = format!(
        "`in.spv`, word {}: OpControlBarrier in block %200 of `main` is in a cycle with several \
         entries, so it is not defined which lanes run it together",
        offset(&module, Op::ControlBarrier)
    );
    assert_eq!(warnings.iter().map(|warning| warning.text).collect::<Vec<_>>(), [expected]);
    let harmless = without(&module, |inst| is(inst, Op::ControlBarrier));
    assert!(reknit::structurize("in.spv", &harmless).unwrap().warnings.is_empty());
}

#[test]
fn every_truncation_is_refused_with_an_offset() {
    let module = &SHADERS.iter().find(|shader| shader.name == "subgroups.comp").unwrap().words;
    for length in 0..module.len() {
        assert!(refusal(&module[..length]).contains("`in.spv`, word "), "{length}");
    }
}

#[test]
fn a_use_that_its_definition_does_not_dominate_is_refused() {
    let module = kernel(
        "%a = OpLabel
            OpBranchConditional %bit0 %b %c
        %b = OpLabel
            %200 = OpIAdd %uint %x %x
            OpBranch %c
        %c = OpLabel
            OpStore %place %200
            OpReturn",
    );
    let expected = format!("word {}: %200 does not dominate", offset(&module, Op::Store));
    assert!(refusal(&module).contains(&expected));
}

#[test]
fn no_corruption_causes_a_panic() {
    let mut rng = fastrand::Rng::with_seed(6);
    let mut outcomes = [0; 2];
    for shader in SHADERS.iter().cycle().take(1500) {
        let mut module = without(&shader.words, |inst| is_merge(inst) && rng.bool());
        let (bound, code) = (module[3], offset(&module, Op::Function));
        for _ in 0..rng.usize(1..3) {
            let first = if rng.bool() { code } else { 4 };
            let index = rng.usize(first..module.len());
            let other = module[rng.usize(code..module.len())];
            let flipped = module[index] ^ 1 << rng.u32(0..20);
            module[index] = [rng.u32(0..bound), other, flipped][rng.usize(0..3)];
        }
        let result = reknit::structurize("in.spv", &module);
        assert!(!result.as_ref().is_err_and(reknit::Error::is_internal), "{result:?}");
        outcomes[usize::from(result.is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}
