//! Nested arrays and structs, copied whole between all kinds of memory, at std430's offsets.

use reknit_tests::{Program, Runner};

fn whole_values_keep_their_parts(runner: Runner) {
    let source = "
        struct Point { at: vec3<u32>, tag: u32 }
        struct Shape { id: u32, points: [Point; 2], size: vec2<u32>, wide: u64, last: u32 }
        struct Held { ok: bool, shape: Shape }
        const STEPS: [vec2<u32>; 2] = [vec2(100, 200), vec2(300, 400)];

        #[workgroup(2)]
        kernel k(input: &[Shape], output: &mut [Shape], extra: u32) {
            shared held: [Held; 2];
            let me = local_index();
            held[me] = Held { ok: me == 0, shape: input[me] };
            barrier();
            let mut shape = held[1 - me].shape;
            shape.points[me].at[me + 1] += extra;
            shape.size += STEPS[me];
            shape.last = held[me].ok as u32 + 10 * input.len();
            output[me] = shape;
        }";
    // In words, `points` is at 4, `size` at 12, `wide` at 14 and `last` at 16, and the stride is 20.
    let input: Vec<u32> = (0..40).collect();
    let mut expected = [&input[20..], &input[..20]].concat();
    for (me, shape) in expected.chunks_mut(20).enumerate() {
        shape[4 + 4 * me + me + 1] += 1000;
        shape[12] += [100, 300][me];
        shape[13] += [200, 400][me];
        shape[16] = [21, 20][me];
        for padding in [1, 2, 3, 17, 18, 19] {
            shape[padding] = 0;
        }
    }
    let program = Program::new(source);
    let output = program.launch("k", &[]).buffer(&input).zeros(40).value(1000u32).run(runner);
    assert_eq!(output.get::<u32>(1), expected);
}

on_both!(whole_values_keep_their_parts);
