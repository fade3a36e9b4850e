//! `std::workgroup`, `std::subgroup` and `std::random`, against plain Rust and published values.

use fastrand::Rng;
use reknit_run::Settings;
use reknit_tests::{Program, Runner, device};

/// Composes maps `x ↦ a * x + b`, which is associative and does not commute.
const THEN: &str = "|f, g| vec2(g.x * f.x, g.x * f.y + g.y)";

fn then([a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
    [c.wrapping_mul(a), c.wrapping_mul(b).wrapping_add(d)]
}

/// A kernel in which the lanes that meet `condition` call each function of a module, one of them twice.
fn calling_each(module: &str, workgroup: &str, condition: &str) -> Program {
    let lanes = if module == "workgroup" { ", LANES" } else { "" };
    Program::new(&format!(
        "use std::{module}::{{exclusive_scan, inclusive_scan, reduce, sort, sum}};
        const LANES: u32 = {};
        #[workgroup({workgroup})]
        kernel k(maps: &[vec2<u32>], out: &mut [[vec2<u32>; 6]]) {{
            let i = workgroup_id().x * LANES + local_index();
            let x = maps[i];
            if {condition} {{
                let mut twice = vec2(0u32);
                for round in 0..2 {{
                    twice = reduce::<vec2<u32>{lanes}>(x + round, {THEN});
                }}
                out[i] = [
                    reduce::<vec2<u32>{lanes}>(x, {THEN}),
                    twice,
                    inclusive_scan::<vec2<u32>{lanes}>(x, {THEN}),
                    exclusive_scan::<vec2<u32>{lanes}>(x, vec2(1, 0), {THEN}),
                    vec2(sum::<u32{lanes}>(x.x), sum::<u32{lanes}>(x.y)),
                    sort::<vec2<u32>{lanes}>(x, |a, b| a.y % 5 < b.y % 5),
                ];
            }}
        }}",
        workgroup.replace(',', " *")
    ))
}

/// What that kernel gives each of some lanes that call together.
fn expected(maps: &[[u32; 2]]) -> Vec<[[u32; 2]; 6]> {
    let fold = |maps: &[[u32; 2]]| maps.iter().copied().fold([1, 0], then);
    let shifted: Vec<_> = maps.iter().map(|map| map.map(|n| n.wrapping_add(1))).collect();
    let sums = [0, 1].map(|part| maps.iter().fold(0, |sum: u32, map| sum.wrapping_add(map[part])));
    let mut sorted = maps.to_vec();
    sorted.sort_by_key(|map| map[1] % 5);
    let of_lane = |lane| {
        [fold(maps), fold(&shifted), fold(&maps[..=lane]), fold(&maps[..lane]), sums, sorted[lane]]
    };
    (0..maps.len()).map(of_lane).collect()
}

fn random_maps(count: usize) -> Vec<[u32; 2]> {
    let mut rng = Rng::with_seed(count as u64);
    (0..count).map(|_| [rng.u32(..) | 1, rng.u32(..)]).collect()
}

fn run(program: &Program, groups: usize, maps: &[[u32; 2]], runner: Runner) -> Vec<u32> {
    program
        .launch("k", &[groups])
        .buffer(maps.as_flattened())
        .zeros(12 * maps.len())
        .run(runner)
        .get(1)
}

fn check_workgroups(shapes: &[(&str, usize)], runner: Runner) {
    for &(workgroup, lanes) in shapes {
        let maps = random_maps(2 * lanes);
        let found = run(&calling_each("workgroup", workgroup, "true"), 2, &maps, runner);
        let wanted: Vec<_> = maps.chunks(lanes).flat_map(expected).collect();
        assert!(found == wanted.as_flattened().as_flattened(), "{workgroup}, {runner:?}");
    }
}

fn workgroup_functions_keep_the_order(runner: Runner) {
    check_workgroups(&[("1", 1), ("7", 7), ("100", 100), ("256", 256)], runner);
}

#[test]
fn workgroups_of_several_rows_and_of_many_lanes_have_them_too() {
    check_workgroups(&[("5, 3, 2", 30), ("512", 512)], Runner::Device);
    for size in [1, 4, 128] {
        check_workgroups(&[("5, 3, 2", 30), ("1024", 1024)], Runner::Interpreter(size));
    }
}

fn subgroup_functions_take_any_set_of_lanes(runner: Runner) {
    let size =
        if let Runner::Interpreter(size) = runner { size } else { device().info().subgroup_size }
            as usize;
    let maps = random_maps(200);
    let mut wanted = vec![[[0; 2]; 6]; maps.len()];
    for first in (0..maps.len()).step_by(size) {
        let lanes: Vec<_> = (first..maps.len().min(first + size))
            .filter(|&i| !maps[i][1].is_multiple_of(3))
            .collect();
        let results = expected(&lanes.iter().map(|&i| maps[i]).collect::<Vec<_>>());
        for (lane, result) in lanes.into_iter().zip(results) {
            wanted[lane] = result;
        }
    }
    let found = run(&calling_each("subgroup", "200", "x.y % 3 != 0"), 1, &maps, runner);
    assert!(found == wanted.as_flattened().as_flattened(), "{runner:?}");
}

#[test]
fn subgroups_of_one_lane_and_of_the_most_have_them_too() {
    subgroup_functions_take_any_set_of_lanes(Runner::Interpreter(1));
    subgroup_functions_take_any_set_of_lanes(Runner::Interpreter(128));
}

/// The known answers that Salmon, Moraes, Dror and Shaw publish with Random123.
fn philox_gives_its_known_answers(runner: Runner) {
    let program = Program::new(
        "#[workgroup(3)] kernel k(counters: &mut [vec4<u32>], keys: &[vec2<u32>], unit: &mut vec4<f32>) {
            let i = local_index();
            counters[i] = std::random::philox(counters[i], keys[i]);
            if i == 0 { *unit = std::random::to_unit(vec4(0, 255, 1 << 31, u32::MAX)); }
        }",
    );
    // naga reads `mul_high` only in the form that a packed module has.
    let program = if reknit_tests::is_through_wgpu() {
        program.with_narrow(reknit::Narrow::Packed)
    } else {
        program
    };
    let counters = [[0; 4], [u32::MAX; 4], [0x243F_6A88, 0x85A3_08D3, 0x1319_8A2E, 0x0370_7344]];
    let keys = [0, 0, u32::MAX, u32::MAX, 0xA409_3822, 0x299F_31D0];
    let output = program
        .launch("k", &[1])
        .buffer(counters.as_flattened())
        .buffer(&keys)
        .zeros(4)
        .run(runner);
    let answers = [
        [0x6627_E8D5, 0xE169_C58D, 0xBC57_AC4C, 0x9B00_DBD8],
        [0x408F_276D, 0x41C8_3B0E, 0xA20B_C7C6, 0x6D54_51FD],
        [0xD16C_FE09, 0x94FD_CCEB, 0x5001_E420, 0x2412_6EA1],
    ];
    assert_eq!(output.get::<u32>(0), answers.as_flattened());
    assert_eq!(output.get::<f32>(2), [0.0, 0.0, 0.5, 1f32.next_down()]);
}

on_both!(
    workgroup_functions_keep_the_order,
    subgroup_functions_take_any_set_of_lanes,
    philox_gives_its_known_answers
);

#[test]
fn a_wrong_number_of_lanes_is_a_fault() {
    let program = Program::new(
        "#[workgroup(8)] kernel k(x: &mut [u32]) { x[local_index()] = std::workgroup::sum::<u32, 16>(1); }",
    );
    let fault = program.launch("k", &[1]).zeros(8).interpret(&Settings::default()).unwrap_err();
    assert!(fault.message.contains("`LANES` is 16"), "{fault}");
}

#[test]
fn a_type_of_the_program_can_be_shuffled() {
    let program = Program::new(
        "use std::subgroup::{Shuffle, reduce};
        struct Best { score: f32, lane: u32 }
        impl Shuffle for Best {
            fn shuffle(self, lane: u32) -> Self { Best { score: self.score.shuffle(lane), lane: self.lane.shuffle(lane) } }
        }
        #[workgroup(4)] kernel k(scores: &[f32], out: &mut [u32]) {
            let own = Best { score: scores[lane_id()], lane: lane_id() };
            out[lane_id()] = reduce(own, |a, b| if b.score > a.score { b } else { a }).lane;
        }",
    );
    let output = program
        .launch("k", &[1])
        .buffer(&[1f32, 5.0, 5.0, 2.0])
        .zeros(4)
        .run(Runner::Interpreter(4));
    assert_eq!(output.get::<u32>(1), [1; 4]);
}
