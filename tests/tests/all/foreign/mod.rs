//! `reknit::structurize` on other compilers' SPIR-V.

mod faults;
mod glsl;
mod graphs;
mod shapes;

use std::path::Path;
use std::sync::LazyLock;

use reknit_tests::device;
use reknit_tests::foreign::{self, Shader, shaders};

fn glsl_folder() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/glsl"))
}

static SHADERS: LazyLock<Vec<Shader>> = LazyLock::new(|| shaders(glsl_folder(), &[], |_| true));

/// The result, which must itself come back unchanged.
#[track_caller]
fn structurize(module: &[u32]) -> Vec<u32> {
    let words = reknit::structurize("in.spv", module).unwrap().words;
    assert!(
        reknit::structurize("out.spv", &words).unwrap().words == words,
        "a second pass differs"
    );
    words
}

/// A word for each lane of two workgroups.
fn inputs() -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(7);
    (0..2 * foreign::WORKGROUP).map(|_| rng.u32(..)).collect()
}

fn run(module: &[u32]) -> Vec<u32> {
    foreign::run(device(), module, &inputs())
}

/// A kernel of these blocks. It has loaded the lane's word `%x` from `%place`, and enters at `%a`.
fn kernel(blocks: &str) -> Vec<u32> {
    kernel_with(&[], blocks)
}

/// The same, with text added after each of some lines of the start.
fn kernel_with(additions: &[(&str, &str)], blocks: &str) -> Vec<u32> {
    let add = |head: String, (line, more): &(&str, &str)| {
        head.replacen(line, &format!("{line}\n{more}"), 1)
    };
    let head = additions.iter().fold(include_str!("kernel.spvasm").to_owned(), add);
    foreign::assemble(&format!("{head}{blocks}\nOpFunctionEnd"))
}

/// Blocks in which `def` stands in a loop with two exits, and `user` behind one of them, so that a
/// guard comes between. Lanes get there if bit 2 is set, and bits 0 and 1 are not both.
fn across_a_guard(def: &str, user: &str) -> String {
    format!(
        "%a = OpLabel
            OpBranchConditional %bit0 %b %c
        %b = OpLabel
            OpBranchConditional %bit1 %end %def
        %c = OpLabel
            OpBranch %def
        %def = OpLabel
            OpBranch %loop
        %loop = OpLabel
            %i = OpPhi %uint %u0 %def %j %latch
            %j = OpIAdd %uint %i %u1
            %done = OpIEqual %bool %j %u3
            OpBranchConditional %done %other %latch
        %latch = OpLabel
            {def}
            OpBranchConditional %bit2 %use %loop
        %other = OpLabel
            %first = OpGroupNonUniformElect %bool %u3
            OpBranch %end
        %use = OpLabel
            %also = OpGroupNonUniformElect %bool %u3
            {user}
            OpBranch %end
        %end = OpLabel
            OpReturn"
    )
}
