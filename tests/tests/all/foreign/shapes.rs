//! Hand-written control flow that glslang never emits.

use reknit_tests::foreign::{count, instructions, is, without};
use reknit_tests::{device, validate};
use spirv::{Decoration, Op};

use super::{across_a_guard, inputs, kernel, kernel_with, run, structurize};

#[track_caller]
fn mended(module: &[u32]) -> Vec<u32> {
    let output = structurize(module);
    assert!(output != module);
    validate(&output, "vulkan1.2");
    output
}

#[track_caller]
fn computes(module: &[u32], reference: impl Fn(u32) -> u32) -> Vec<u32> {
    let output = mended(module);
    assert_eq!(run(&output), inputs().into_iter().map(reference).collect::<Vec<_>>());
    output
}

mod on_device {
    use super::*;

    #[test]
    fn numbers_that_are_only_for_storage_stay_out_of_phis() {
        let additions = [
            ("OpCapability Shader", "OpCapability StorageBuffer16BitAccess"),
            (
                "; declarations",
                "%short = OpTypeInt 16 0\n%half = OpTypeFloat 16\n%halves = OpTypeVector %half 2
            %floats = OpTypeVector %float 2\n%pair = OpConstantNull %floats",
            ),
        ];
        let blocks = across_a_guard(
            "%n = OpUConvert %short %x\n%h = OpFConvert %halves %pair",
            "%wide = OpUConvert %uint %n\n%f = OpFConvert %floats %h\nOpStore %place %wide",
        );
        let reaches = |x: u32| x & 4 != 0 && x & 3 != 3;
        computes(&kernel_with(&additions, &blocks), |x| if reaches(x) { x & 0xFFFF } else { x });
    }

    #[test]
    fn a_wide_selector_with_repeated_targets_and_fall_through() {
        let module = kernel(
            "%a = OpLabel
                %low = OpBitwiseAnd %uint %x %u3
                %wide = OpUConvert %ulong %low
                %high = OpShiftLeftLogical %ulong %wide %u32
                OpSwitch %high %d 0x100000000 %b 1 %d 0x300000000 %c 0x200000000 %b
            %b = OpLabel
                OpBranch %c
            %c = OpLabel
                %p = OpPhi %uint %u1 %b %u2 %a
                OpBranch %d
            %d = OpLabel
                %q = OpPhi %uint %p %c %u4 %a
                OpStore %place %q
                OpReturn",
        );
        computes(&module, |x| [4, 1, 1, 2][x as usize % 4]);
    }

    #[test]
    fn blocks_in_any_order_and_unreachable_ones_with_names() {
        let module = kernel_with(
            &[
                ("OpName %a \"a\"", "OpName %dead \"dead\"\nOpName %z \"z\""),
                ("; decorations", "OpDecorate %z RelaxedPrecision"),
            ],
            "%end = OpLabel
                %r = OpPhi %uint %y %b %z %dead %x %a
                OpStore %place %r
                OpReturn
            %dead = OpLabel
                %z = OpIAdd %uint %x %x
                OpBranchConditional %bit0 %dead %end
            %b = OpLabel
                %y = OpIMul %uint %w %u3
                OpBranchConditional %bit0 %end %never
            %never = OpLabel
                OpUnreachable
            %a = OpLabel
                %w = OpIAdd %uint %x %u1
                OpBranchConditional %bit0 %b %end 9 1",
        );
        let output =
            computes(&module, |x| if x % 2 == 1 { x.wrapping_add(1).wrapping_mul(3) } else { x });
        assert!(
            instructions(&output)
                .any(|inst| is(inst, Op::BranchConditional) && inst[4..] == [9, 1])
        );
    }

    #[test]
    fn a_pointer_is_recomputed_and_its_index_carried() {
        let def = "%200 = OpIAdd %uint %lane %i\n%p = OpAccessChain %to_word %data %u0 %200";
        let module = kernel(&across_a_guard(def, "OpStore %p %j"));
        let output = computes(&module, |x| if x & 4 != 0 && x & 3 != 3 { 1 } else { x });
        assert_eq!(count(&output, Op::AccessChain), 3);
    }

    #[test]
    fn the_entry_may_be_a_loop_header() {
        let module = kernel(
            "%a = OpLabel
                %old = OpLoad %uint %local
                %new = OpIAdd %uint %old %u1
                OpStore %local %new
                %half = OpUDiv %uint %x %u2
                OpStore %place %half
                OpBranchConditional %bit0 %entry %end
            %end = OpLabel
                OpStore %place %new
                OpReturn",
        );
        computes(&module, |x| x.trailing_ones() + 1);
    }

    /// With its loop merge, the sum belongs to an iteration; without, it comes after the loop.
    #[test]
    fn a_loop_merge_says_which_lanes_meet() {
        let module = kernel(
            "%a = OpLabel
                %i = OpPhi %uint %u0 %entry %j %next
                OpLoopMerge %end %next None
                OpBranch %body
            %body = OpLabel
                %mine = OpIEqual %bool %i %m0
                OpBranchConditional %mine %sum %more
            %more = OpLabel
                OpBranch %next
            %sum = OpLabel
                %n = OpGroupNonUniformIAdd %uint %u3 Reduce %u1
                OpStore %place %n
                OpBranch %end
            %next = OpLabel
                %j = OpIAdd %uint %i %u1
                OpBranch %a
            %end = OpLabel
                OpReturn",
        );
        let size = device().info().subgroup_size.min(32) as usize;
        let alike = |lanes: &[u32]| -> Vec<u32> {
            let like = |x: &u32| lanes.iter().filter(|&y| x % 2 == y % 2).count() as u32;
            lanes.iter().map(like).collect()
        };
        assert_eq!(
            run(&mended(&module)),
            inputs().chunks(size).flat_map(alike).collect::<Vec<_>>()
        );
        computes(&without(&module, |inst| is(inst, Op::LoopMerge)), |_| size as u32);
    }
}

#[test]
fn images_and_samplers_are_recomputed_with_their_decorations() {
    let additions = [
        ("OpCapability Shader", "OpCapability ShaderNonUniform"),
        ("\"main\" %id %data", "    %images %sampler"),
        (
            "; decorations",
            "OpDecorate %images DescriptorSet 0\nOpDecorate %images Binding 1
            OpDecorate %sampler DescriptorSet 0\nOpDecorate %sampler Binding 2
            OpDecorate %image NonUniform",
        ),
        (
            "; declarations",
            "%v4 = OpTypeVector %float 4
            %f0 = OpConstant %float 0
            %uv = OpConstantNull %v4
            %I = OpTypeImage %float 2D 0 0 0 1 Unknown
            %S = OpTypeSampler
            %SI = OpTypeSampledImage %I
            %Is = OpTypeArray %I %u4
            %to_Is = OpTypePointer UniformConstant %Is
            %to_I = OpTypePointer UniformConstant %I
            %to_S = OpTypePointer UniformConstant %S
            %images = OpVariable %to_Is UniformConstant
            %sampler = OpVariable %to_S UniformConstant",
        ),
    ];
    let blocks = across_a_guard(
        "%p = OpAccessChain %to_I %images %i
        %loaded = OpLoad %I %p
        %s = OpLoad %S %sampler
        %both = OpSampledImage %SI %loaded %s
        %image = OpImage %I %both",
        "%again = OpSampledImage %SI %image %s
        %texel = OpImageSampleExplicitLod %v4 %again %uv Lod %f0",
    );
    let output = mended(&kernel_with(&additions, &blocks));
    let is_marked =
        |inst: &&[u32]| is(inst, Op::Decorate) && inst[2] == Decoration::NonUniform as u32;
    let marked: Vec<u32> = instructions(&output).filter(is_marked).map(|inst| inst[1]).collect();
    let images = instructions(&output).filter(|inst| is(inst, Op::Image));
    assert_eq!(images.map(|inst| inst[2]).collect::<Vec<_>>(), marked);
    assert_eq!((marked.len(), count(&output, Op::SampledImage)), (2, 3));
}

/// Over such a distance, another value would go through a variable.
#[test]
fn a_struct_with_a_layout_stays_out_of_variables() {
    // Each exit of the loop leads to a block of its own, under a guard of its own.
    let exit = |n: u32| {
        format!(
            "%test{n} = OpLabel
                %s{n} = OpCompositeConstruct TYPE %x
                OpBranchConditional %bit0 %exit{n} %test{next}
            %exit{n} = OpLabel
                %first{n} = OpGroupNonUniformElect %bool %u3
                %r{n} = OpCompositeExtract %uint %s{n} 0
                OpBranchConditional %bit1 %end %after{n}
            %after{n} = OpLabel
                OpBranch %after{next}\n",
            next = n + 1
        )
    };
    let exits: String = (0..100).map(exit).collect();
    let blocks = format!(
        "%a = OpLabel\nOpBranch %test0\n{exits}%test100 = OpLabel\nOpBranch %a
        %after100 = OpLabel\nOpBranch %end\n%end = OpLabel\nOpReturn"
    );
    let additions = [
        ("; decorations", "OpMemberDecorate %laid 0 Offset 0"),
        ("; declarations", "%laid = OpTypeStruct %uint\n%plain = OpTypeStruct %uint"),
    ];
    let variables =
        |ty| count(&mended(&kernel_with(&additions, &blocks.replace("TYPE", ty))), Op::Variable);
    // The start of the kernel has three.
    assert!(variables("%plain") > 3);
    assert_eq!(variables("%laid"), 3);
}

#[test]
fn a_loop_without_an_exit_and_a_branch_with_one_target() {
    mended(&kernel("%a = OpLabel\nOpBranchConditional %bit0 %b %b\n%b = OpLabel\nOpSwitch %x %a"));
}
