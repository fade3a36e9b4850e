//! Subgroup operations and the lanes that run them together, against plain Rust.

use std::collections::BTreeMap;

use reknit_run::vulkan::Feature;
use reknit_tests::{Program, Runner, device, is_for_webgpu, is_through_wgpu, left_out};

/// No subgroup size above 2 divides it, so the last subgroup is partly filled.
const LANES: usize = 202;

/// A lane, as the reference sees it.
#[derive(Clone, Copy)]
struct Lane {
    id: u32,
    x: u32,
}

impl Lane {
    fn odd(self) -> bool {
        self.x % 2 == 1
    }
}

/// The interpreter stands for every size that a subgroup may have.
fn sizes(runner: Runner, least: u32) -> Vec<Runner> {
    match runner {
        Runner::Interpreter(_) => {
            (least.ilog2()..=7).map(|log| Runner::Interpreter(1 << log)).collect()
        }
        Runner::Device => vec![runner],
    }
}

type Reference<'a> = &'a dyn Fn(&[Lane], Lane) -> u32;

/// Each case sets `r` from a random `x`. The reference gets the lanes of the subgroup, in order.
fn check(runner: Runner, cases: &[(&str, Reference)]) {
    check_from_size(runner, 1, cases);
}

fn check_from_size(runner: Runner, least_size: u32, cases: &[(&str, Reference)]) {
    let cases_in_source = cases.iter().enumerate().map(|(index, (statements, _))| {
        format!("{{ let mut r = 0u32; {statements} out[{index} * {LANES} + me] = r; }}\n")
    });
    let program = Program::new(&format!(
        "fn total(x: u32) -> u32 {{ subgroup_add(x) }}
         fn round_of(n: u32) -> u32 {{
             for i in 0..4 {{ if i == n {{ return subgroup_count(true); }} }}
             0
         }}
         #[workgroup({LANES})]
         kernel k(input: &[u32], places: &mut [vec2<u32>], out: &mut [u32]) {{
             let me = local_index();
             let x = input[me];
             let odd = x % 2 == 1;
             places[me] = vec2(subgroup_id(), lane_id());
             {}
         }}",
        cases_in_source.collect::<String>()
    ));
    let mut rng = fastrand::Rng::with_seed(1);
    let input: Vec<u32> = (0..LANES).map(|_| rng.u32(..)).collect();
    let launch =
        program.launch("k", &[]).buffer(&input).zeros(2 * LANES).zeros(cases.len() * LANES);
    for runner in sizes(runner, least_size) {
        let output = launch.run(runner);
        let (places, out) = (output.get::<u32>(1), output.get::<u32>(2));
        let lane = |i: usize| Lane { id: places[2 * i + 1], x: input[i] };
        let mut subgroups = BTreeMap::<u32, Vec<Lane>>::new();
        for i in 0..LANES {
            subgroups.entry(places[2 * i]).or_default().push(lane(i));
        }
        for lanes in subgroups.values_mut() {
            lanes.sort_by_key(|lane| lane.id);
        }
        if let Runner::Interpreter(size) = runner {
            assert_eq!(subgroups.len(), LANES.div_ceil(size as usize));
        }
        for ((statements, reference), got) in cases.iter().zip(out.chunks(LANES)) {
            let expected = (0..LANES).map(|i| reference(&subgroups[&places[2 * i]], lane(i)));
            assert_eq!(got, expected.collect::<Vec<_>>(), "{runner:?}: {statements}");
        }
    }
}

fn sum(lanes: &[Lane], keep: impl Fn(Lane) -> bool) -> u32 {
    lanes.iter().filter(|&&lane| keep(lane)).fold(0, |sum, lane| sum.wrapping_add(lane.x))
}

fn count(lanes: &[Lane], keep: impl Fn(Lane) -> bool) -> u32 {
    lanes.iter().filter(|&&lane| keep(lane)).count() as u32
}

fn xs(lanes: &[Lane]) -> impl Iterator<Item = u32> {
    lanes.iter().map(|lane| lane.x)
}

/// The `x` of each lane below one.
fn before(lanes: &[Lane], end: u32) -> impl Iterator<Item = u32> {
    lanes.iter().filter(move |lane| lane.id < end).map(|lane| lane.x)
}

/// The `x` of a lane, or 0 if there is none.
fn at(lanes: &[Lane], id: u32) -> u32 {
    lanes.iter().find(|lane| lane.id == id).map_or(0, |lane| lane.x)
}

fn ballot(lanes: &[Lane], word: u32) -> u32 {
    lanes.iter().filter(|l| l.odd() && l.id / 32 == word).map(|l| 1 << (l.id % 32)).sum()
}

const REDUCTIONS: &[(&str, Reference)] = &[
    ("r = subgroup_add(x);", &|all, _| sum(all, |_| true)),
    ("r = subgroup_mul(x | 1);", &|all, _| xs(all).fold(1, |p, x| p.wrapping_mul(x | 1))),
    ("r = subgroup_min(x);", &|all, _| xs(all).min().unwrap()),
    ("r = subgroup_max(x);", &|all, _| xs(all).max().unwrap()),
    ("r = subgroup_min(x as i32) as u32;", &|all, _| xs(all).min_by_key(|&x| x as i32).unwrap()),
    ("r = subgroup_max(x as i32) as u32;", &|all, _| xs(all).max_by_key(|&x| x as i32).unwrap()),
    ("r = subgroup_and(!(1u32 << x));", &|all, _| xs(all).fold(!0, |r, x| r & !(1 << (x % 32)))),
    ("r = subgroup_or(1u32 << x);", &|all, _| xs(all).fold(0, |r, x| r | 1 << (x % 32))),
    ("r = subgroup_xor(x);", &|all, _| xs(all).fold(0, |r, x| r ^ x)),
    ("r = subgroup_xor(odd) as u32;", &|all, _| count(all, Lane::odd) % 2),
    ("r = subgroup_add((x % 99) as f32) as u32;", &|all, _| xs(all).map(|x| x % 99).sum()),
    ("r = subgroup_max((x % 99) as f32) as u32;", &|all, _| xs(all).map(|x| x % 99).max().unwrap()),
    ("r = subgroup_add(vec3(1, 2, x)).z;", &|all, _| sum(all, |_| true)),
    ("r = subgroup_inclusive_add(x);", &|all, me| sum(all, |l| l.id <= me.id)),
    ("r = subgroup_exclusive_add(x);", &|all, me| sum(all, |l| l.id < me.id)),
    ("r = subgroup_inclusive_mul(x | 1);", &|all, me| {
        before(all, me.id + 1).fold(1, |p, x| p.wrapping_mul(x | 1))
    }),
    ("r = subgroup_exclusive_mul(x | 1);", &|all, me| {
        before(all, me.id).fold(1, |p, x| p.wrapping_mul(x | 1))
    }),
    ("r = subgroup_add(x as u8) as u32;", &|all, _| sum(all, |_| true) & 0xFF),
    ("r = subgroup_all_equal(vec2(7, x % 64 / 63)) as u32;", &|all, me| {
        xs(all).all(|x| x % 64 / 63 == me.x % 64 / 63).into()
    }),
    ("r = subgroup_all(x % 16 != 0) as u32;", &|all, _| xs(all).all(|x| x % 16 != 0).into()),
    ("r = subgroup_any(x % 16 == 0) as u32;", &|all, _| xs(all).any(|x| x % 16 == 0).into()),
    ("r = subgroup_elect() as u32;", &|all, me| (all[0].id == me.id).into()),
    ("r = subgroup_first(x);", &|all, _| all[0].x),
    ("r = subgroup_count(odd);", &|all, _| count(all, Lane::odd)),
    ("r = subgroup_rank(odd);", &|all, me| count(all, |l| l.odd() && l.id < me.id)),
    ("r = subgroup_ballot(odd)[x / 2 % 4];", &|all, me| ballot(all, me.x / 2 % 4)),
];

/// The scans other than sums and products.
const SCANS: &[(&str, Reference)] = &[
    ("r = subgroup_inclusive_min(x);", &|all, me| before(all, me.id + 1).fold(!0, u32::min)),
    ("r = subgroup_exclusive_min(x);", &|all, me| before(all, me.id).fold(!0, u32::min)),
    ("r = subgroup_inclusive_max(x);", &|all, me| before(all, me.id + 1).fold(0, u32::max)),
    ("r = subgroup_exclusive_max(x as i32) as u32;", &|all, me| {
        before(all, me.id).fold(i32::MIN, |most, x| most.max(x as i32)) as u32
    }),
    ("r = subgroup_inclusive_and(x);", &|all, me| before(all, me.id + 1).fold(!0, |r, x| r & x)),
    ("r = subgroup_exclusive_and(x);", &|all, me| before(all, me.id).fold(!0, |r, x| r & x)),
    ("r = subgroup_inclusive_or(x);", &|all, me| before(all, me.id + 1).fold(0, |r, x| r | x)),
    ("r = subgroup_exclusive_or(x);", &|all, me| before(all, me.id).fold(0, |r, x| r | x)),
    ("r = subgroup_inclusive_xor(x);", &|all, me| before(all, me.id + 1).fold(0, |r, x| r ^ x)),
    ("r = subgroup_exclusive_xor(odd) as u32;", &|all, me| {
        before(all, me.id).fold(0, |r, x| r ^ x) % 2
    }),
    // The lowest lane gets the identity of the narrow type, and not that of the word that holds it.
    ("r = subgroup_exclusive_min(x as i8) as u32;", &|all, me| {
        before(all, me.id).fold(i8::MAX, |least, x| least.min(x as i8)) as u32
    }),
    ("r = subgroup_exclusive_and(x as u16) as u32;", &|all, me| {
        before(all, me.id).fold(0xFFFF, |r, x| r & x)
    }),
];

fn scans(runner: Runner) {
    if runner == Runner::Device && (is_through_wgpu() || is_for_webgpu()) {
        return left_out("the scans that naga and WebGPU lack");
    }
    check(runner, SCANS);
}

fn reductions(runner: Runner) {
    check(runner, REDUCTIONS);
}

fn reductions_leave_out_inactive_lanes(runner: Runner) {
    let active = |lane: &Lane| !lane.x.is_multiple_of(3);
    let guard = |&(statements, reference): &(&str, Reference<'static>)| {
        (format!("if x % 3 != 0 {{ {statements} }}"), move |all: &[Lane], me| {
            let some: Vec<Lane> = all.iter().copied().filter(active).collect();
            if active(&me) { reference(&some, me) } else { 0 }
        })
    };
    let cases: Vec<_> = REDUCTIONS.iter().map(guard).collect();
    check(runner, &cases.iter().map(|case| (&*case.0, &case.1 as Reference)).collect::<Vec<_>>());
}

/// An election may use a position that the kernel reads anyway, if no two lanes share it.
fn elections(runner: Runner) {
    for size in ["16", "2, 8"] {
        let source = format!(
            "#[workgroup({size})] kernel k(out: &mut [u32]) {{
                 let x = global_id().x;
                 let y = global_id().y;
                 if x + y > 0 {{ out[x + 2 * y] = subgroup_add(subgroup_elect() as u32); }}
             }}"
        );
        let output = Program::new(&source).launch("k", &[]).zeros(16).run(runner);
        assert_eq!(output.get::<u32>(0)[1..], [1; 15], "{size}");
    }
}

fn shuffles(runner: Runner) {
    let cases: &[(&str, Reference)] = &[
        ("r = subgroup_shuffle(x, x % subgroup_count(true));", &|all, me| {
            at(all, me.x % all.len() as u32)
        }),
        ("r = subgroup_shuffle(vec2(7, x), 0).y;", &|all, _| at(all, 0)),
        ("r = subgroup_first(odd) as u32;", &|all, _| at(all, 0) % 2),
        ("r = subgroup_shuffle(vec2(!odd, odd), 0).y as u32;", &|all, _| at(all, 0) % 2),
        (
            "let n = subgroup_count(true); r = select(0, subgroup_shuffle_xor(odd, 1) as u32, (lane_id() ^ 1) < n);",
            &|all, me| at(all, me.id ^ 1) % 2,
        ),
        ("r = select(0, subgroup_shuffle_up(odd, 1) as u32, lane_id() >= 1);", &|all, me| {
            at(all, me.id.wrapping_sub(1)) % 2
        }),
        (
            "let n = subgroup_count(true); r = select(0, subgroup_shuffle_down(odd, 1) as u32, lane_id() + 1 < n);",
            &|all, me| at(all, me.id + 1) % 2,
        ),
        (
            "let n = subgroup_count(true); r = select(0, subgroup_shuffle_xor(x, 3), (lane_id() ^ 3) < n);",
            &|all, me| at(all, me.id ^ 3),
        ),
        ("r = select(0, subgroup_shuffle_up(x, 2), lane_id() >= 2);", &|all, me| {
            at(all, me.id.wrapping_sub(2))
        }),
        (
            "let n = subgroup_count(true); r = select(0, subgroup_shuffle_down(x, 3), lane_id() + 3 < n);",
            &|all, me| at(all, me.id + 3),
        ),
    ];
    check(runner, cases);
}

/// These read other lanes by their position, so they are asked only where all of a quad, or of the
/// subgroup, is there.
fn quads_and_rotations(runner: Runner) {
    fn in_quad(all: &[Lane], me: Lane, source: u32) -> u32 {
        if (me.id | 3) < all.len() as u32 { at(all, source) } else { 0 }
    }
    let whole_quad =
        |call: &str| format!("if lane_id() | 3 < subgroup_count(true) {{ r = {call}; }}");
    let calls = [
        "quad_swap_x(x)",
        "quad_swap_y(x)",
        "quad_swap_diagonal(vec2(0, x)).y",
        "quad_broadcast(x, 2)",
    ];
    let [x, y, diagonal, broadcast] = calls.map(whole_quad);
    let cases: &[(&str, Reference)] = &[
        (&x, &|all, me| in_quad(all, me, me.id ^ 1)),
        (&y, &|all, me| in_quad(all, me, me.id ^ 2)),
        (&diagonal, &|all, me| in_quad(all, me, me.id ^ 3)),
        (&broadcast, &|all, me| in_quad(all, me, me.id / 4 * 4 + 2)),
        ("r = subgroup_broadcast(x, 0);", &|all, _| at(all, 0)),
        ("r = subgroup_broadcast(x, subgroup_count(true) - 1);", &|all, _| all[all.len() - 1].x),
        (
            "if subgroup_count(true) == subgroup_size() && subgroup_size() > 16 { r = subgroup_rotate(x, 35); }",
            &|all, me| {
                if matches!(all.len(), 32 | 64 | 128) {
                    at(all, (me.id + 35) % all.len() as u32)
                } else {
                    0
                }
            },
        ),
        (
            "if subgroup_count(true) == subgroup_size() && subgroup_size() == 4 { r = subgroup_rotate(x, 7); }",
            &|all, me| if all.len() == 4 { at(all, (me.id + 7) % 4) } else { 0 },
        ),
    ];
    check(runner, cases);
}

fn clusters(runner: Runner) {
    let has_clusters = || device().info().has(Feature::SubgroupClustered) && !is_through_wgpu();
    if runner == Runner::Device && !has_clusters() {
        return left_out("clustered operations, where the driver or naga lacks them");
    }
    fn cluster(all: &[Lane], me: Lane, size: u32) -> impl Iterator<Item = u32> {
        all.iter().filter(move |lane| lane.id / size == me.id / size).map(|lane| lane.x)
    }
    let cases: &[(&str, Reference)] = &[
        ("r = subgroup_clustered_add::<4>(x);", &|all, me| {
            cluster(all, me, 4).fold(0, u32::wrapping_add)
        }),
        ("r = subgroup_clustered_mul::<2>(x);", &|all, me| {
            cluster(all, me, 2).fold(1, u32::wrapping_mul)
        }),
        ("r = subgroup_clustered_min::<4>(x);", &|all, me| cluster(all, me, 4).fold(!0, u32::min)),
        ("r = subgroup_clustered_max::<1>(x);", &|_, me| me.x),
        ("r = subgroup_clustered_and::<4>(x);", &|all, me| {
            cluster(all, me, 4).fold(!0, |r, x| r & x)
        }),
        ("r = subgroup_clustered_or::<2>(x);", &|all, me| {
            cluster(all, me, 2).fold(0, |r, x| r | x)
        }),
        ("r = subgroup_clustered_xor::<4>(x as u8) as u32;", &|all, me| {
            cluster(all, me, 4).fold(0, |r, x| r ^ x) & 0xFF
        }),
    ];
    // A cluster may not be larger than the subgroup.
    check_from_size(runner, 4, cases);
}

/// naga 29 and 30 panic unless such an operand is copied.
fn operands_from_a_loop_or_an_arm_that_has_ended(runner: Runner) {
    let cases: &[(&str, Reference)] = &[
        ("let mut n = 0; while n < x % 5 { n += 1; } r = subgroup_add(n);", &|all, _| {
            xs(all).map(|x| x % 5).sum()
        }),
        ("let mut n = 0; while n < x % 5 { n += 1; } r = subgroup_max(abs(n));", &|all, _| {
            xs(all).map(|x| x % 5).max().unwrap()
        }),
        ("let mut n = x % 5; while n > 0 { n -= 1; } r = subgroup_shuffle(x, n);", &|all, _| {
            at(all, 0)
        }),
        (
            "let mut n = 0; let b = loop { n += 1; let b = n > 2; if n > x % 5 { break b; } }; r = subgroup_any(b) as u32;",
            &|all, _| xs(all).any(|x| x % 5 >= 2).into(),
        ),
        (
            "for _ in 0..2 { let y = if odd { input[me] % 7 } else { break; }; r += subgroup_add(y); }",
            &|all, me| {
                let odd = all.iter().filter(|lane| lane.odd());
                if me.odd() { 2 * odd.map(|lane| lane.x % 7).sum::<u32>() } else { 0 }
            },
        ),
    ];
    check(runner, cases);
}

fn lanes_meet_by_the_rule(runner: Runner) {
    let alike: Reference = &|all, me| sum(all, |l| l.x % 4 == me.x % 4);
    let same_side: Reference = &|all, me| sum(all, |l| l.odd() == me.odd());
    let everyone: Reference = &|all, _| sum(all, |_| true);
    let cases: &[(&str, Reference)] = &[
        ("if odd { r = subgroup_add(x); } else { r = subgroup_add(x); }", same_side),
        ("if odd { r = total(x); } else { r = total(x); }", same_side),
        ("if odd { r = subgroup_add(1); } r = total(x);", everyone),
        ("loop { if x % 4 == subgroup_first(x % 4) { r = subgroup_add(x); break; } }", alike),
        ("for i in 0..4 { if i == x % 4 { r = total(x); break; } }", alike),
        ("for i in 0..4 { if i != x % 4 { continue; } r = subgroup_add(x); }", alike),
        ("while r < x % 4 { r += 1; } r = subgroup_add(x);", everyone),
        ("r = round_of(x % 4);", &|all, me| count(all, |l| l.x % 4 == me.x % 4)),
        ("r = round_of(x % 4); r = total(x);", everyone),
        ("match x % 4 { 1 | 3 => r = subgroup_add(x), _ => r = subgroup_add(x) }", same_side),
        (
            "'outer: for i in 0..2 { for j in 0..2 {
                 if 2 * i + j == x % 4 { r = subgroup_add(x); break 'outer; }
             } }",
            alike,
        ),
        (
            "for _i in 0..2 { for _j in 0..x % 3 { r += subgroup_count(true); } r += total(x); }",
            &|all, me| {
                let inner: u32 = (0..me.x % 3).map(|j| count(all, |l| l.x % 3 > j)).sum();
                sum(all, |_| true).wrapping_add(inner).wrapping_mul(2)
            },
        ),
        // A branch that cannot lead back to the label is outside its loop.
        ("'again: if r < x % 4 { r += 1; goto 'again; } else { r = subgroup_add(x); }", everyone),
    ];
    check(runner, cases);
}

fn positions(runner: Runner) {
    let source = "#[workgroup(4, 3, 2)] kernel k(out: &mut [u32]) {
                      let all = num_workgroups() * workgroup_size();
                      let g = global_id();
                      let at = 7 * ((g.z * all.y + g.y) * all.x + g.x);
                      for i in 0..3 { out[at + i] = local_id()[i]; out[at + 3 + i] = workgroup_id()[i]; }
                      out[at + 6] = local_index();
                  }";
    let (width, height, depth) = (4 * 2, 3 * 3, 2 * 4);
    let expected = (0..width * height * depth).flat_map(|i: u32| {
        let (x, y, z) = (i % width, i / width % height, i / width / height);
        [x % 4, y % 3, z % 2, x / 4, y / 3, z / 2, x % 4 + 4 * (y % 3) + 12 * (z % 2)]
    });
    let expected: Vec<u32> = expected.collect();
    let output = Program::new(source).launch("k", &[2, 3, 4]).zeros(expected.len()).run(runner);
    assert_eq!(output.get::<u32>(0), expected);
}

on_both!(
    reductions,
    reductions_leave_out_inactive_lanes,
    elections,
    shuffles,
    quads_and_rotations,
    scans,
    clusters,
    operands_from_a_loop_or_an_arm_that_has_ended,
    lanes_meet_by_the_rule,
    positions
);
