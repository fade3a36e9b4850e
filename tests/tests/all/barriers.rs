//! Which barriers the uniformity analysis accepts, and that it has separate levels.

use reknit_ir::{Op, Terminator};
use reknit_passes::analysis::uniformity::{Level, Uniformity};
use reknit_tests::{Program, Runner};

const HELPERS: &str = "
    fn same(x: u32) -> u32 { x + 1 }
    fn first(x: u32, _y: u32) -> u32 { x }
    fn chosen(x: u32) -> u32 { if x > 0 { return 1; } 2 }
    fn leaves_early(x: u32) { if x > 0 { return; } fence(); }
    fn wait() { barrier(); }
    fn wait_if(x: u32) { if x > 0 { barrier(); } }
    fn set(to: &mut u32, x: u32) { *to = x; }
    fn get(from: &[u32]) -> u32 { from[0] }
    struct Job { count: u32, lane: u32, at: vec2<u32> }
    struct Batch { count: u32, items: [Job; 2] }
    fn job(count: u32, lane: u32) -> Job { Job { count, lane, at: vec2(count, lane) } }
    fn count_of(job: Job) -> u32 { job.count }
    fn advance(job: &mut Job, by: u32) { job.lane += by; }
    fn row() -> u32 { global_id().y }";

/// `n` is uniform, and `me` is not.
fn source(body: &str) -> String {
    format!(
        "{HELPERS} kernel k(data: &mut [u32], n: u32) {{ shared s: [u32; 4]; let me = local_index(); {body} }}"
    )
}

fn verdicts(bodies: &[&str], is_accepted: bool) {
    for body in bodies {
        let result = reknit::compile("k.rk", source(body), &Default::default())
            .map_err(|error| error.to_string());
        match result {
            Ok(_) => assert!(is_accepted, "accepted: {body}"),
            Err(error) => assert!(
                !is_accepted && error.contains("reach a barrier without"),
                "{body}\n{error}"
            ),
        }
    }
}

#[test]
fn accepts_barriers_that_all_lanes_reach() {
    verdicts(
        &[
            "if workgroup_id().x == 0 && n > data.len() { barrier(); }",
            "if num_workgroups().x + workgroup_size().y + subgroup_size() + num_subgroups() > 3 { barrier(); }",
            "if data[n] > s[1] { barrier(); }",
            "if n > 0 { return; } barrier();",
            "if me > 0 { data[me] = 1; } barrier();",
            "for _ in 0..me { } barrier();",
            "loop { if data[me] > 0 { break; } } barrier();",
            "for i in 0..n { barrier(); if me > i { continue; } data[me] = i; }",
            "let mut i = 0; while i < n { barrier(); i += 1; if me > i { continue; } data[me] = i; }",
            "'a: { if me > 0 { break 'a; } data[0] = 1; } barrier();",
            "for _ in 0..n { for j in 0..n { if j == me { break; } } barrier(); }",
            "if me > 0 { goto 'b; } 'a: data[me] += 1; 'b: if data[me] < 9 { goto 'a; } barrier();",
            "let mut x = me; data[x] = 0; x = n; if x > 0 { barrier(); }",
            "data[me] = same(me); if same(n) > 0 { barrier(); }",
            "if first(n, me) + chosen(n) > 0 { barrier(); }",
            "leaves_early(me); wait(); wait_if(n);",
            "let mut a = [0; 2]; a[n] = n; if a[1] > 0 { barrier(); } a[me] = 1;",
            "for _ in 0..n { let mut a = [n; 2]; if a[n] > 0 { barrier(); } a[me] = 1; }",
            "let mut x = 0; let mut y = 0; set(&mut x, me); set(&mut y, n); if y > 0 { barrier(); }",
            "let a = [n, 1]; if get(&a) + get(data) > 0 { barrier(); }",
            "if me > 0 { subgroup_barrier(); }",
            "#[uniform] if me < 1000 { barrier(); }",
            "#[uniform] match me / 1000 { 0 => barrier(), _ => {} }",
            "#[uniform] for _ in 0..data[me] { barrier(); }",
            "#[uniform] loop { barrier(); if me > 0 { if data[me] > 0 { break; } } }",
            "let mut x = 0; #[uniform] if me < 1000 { x = 1; } if x > 0 { barrier(); }",
        ],
        true,
    );
}

#[test]
fn refuses_barriers_that_lanes_may_reach_apart() {
    verdicts(
        &[
            "if global_id().x >= n { return; } barrier();",
            "if me > 0 { barrier(); } else { barrier(); }",
            "if me > 0 { if n > 0 { barrier(); } }",
            "match me { 0 => barrier(), _ => {} }",
            "if n > 0 && data[me] > 0 { barrier(); }",
            "let _ = me > 0 && { barrier(); true };",
            "if subgroup_id() == 0 { barrier(); }",
            "if subgroup_first(n) == 0 { barrier(); }",
            "if atomic_load(&data[0]) == 0 { barrier(); }",
            "for _ in 0..me { barrier(); }",
            "for i in 0..n { barrier(); if i == me { break; } }",
            "for i in 0..n { if i == me { continue; } barrier(); }",
            "let mut i = 0; loop { if i == me { barrier(); break; } i += 1; }",
            "for _ in 0..n { for j in 0..n { if j == me { return; } } } barrier();",
            "'o: for _ in 0..n { for j in 0..n { if j == me { continue 'o; } } barrier(); }",
            "'a: barrier(); if data[me] > 0 { goto 'a; }",
            "if me > 0 { loop {} } barrier();",
            "let x = if me > 0 { 1 } else { 2 }; if x > 1 { barrier(); }",
            "let mut i = 0; while i < me { i += 1; } if i > 1 { barrier(); }",
            "let mut x = 0; for _ in 0..n { if x > 0 { barrier(); } x = me; }",
            "let mut i = 0; if me > 0 { goto 'b; } 'a: i += 1; 'b: i += 2; if i < n { goto 'a; } if i > 3 { barrier(); }",
            "let mut a = [0; 2]; a[me] = 1; if a[0] > 0 { barrier(); }",
            "let mut a = [0; 2]; if me > 0 { a[0] = 1; } if a[0] > 0 { barrier(); }",
            "let mut a = [0; 2]; for _ in 0..n { if a[0] > 0 { barrier(); } a[0] = me; }",
            "if same(me) > 0 { barrier(); }",
            "if chosen(me) > 1 { barrier(); }",
            "if me > 0 { wait(); }",
            "wait_if(n); wait_if(me);",
            "let mut x = 0; set(&mut x, me); if x > 0 { barrier(); }",
            "let mut x = 0; if me > 0 { set(&mut x, 1); } if x > 0 { barrier(); }",
            "let a = [me, 1]; if get(&a) > 0 { barrier(); }",
            "if me > 0 { #[uniform] if n > 0 { barrier(); } }",
            "#[uniform] for _ in 0..me { if me > 0 { barrier(); } }",
        ],
        false,
    );
}

/// In each, `x` is a part of a value whose other parts vary. The workgroup has one row.
const UNIFORM_PARTS: [&str; 19] = [
    "let x = global_id().y;",
    "let x = local_id().z + row();",
    "let x = (global_id() * 2 + workgroup_id()).yz.x;",
    "let x = (global_id() as vec3<f32>).y as u32;",
    "let x = vec4(me, vec2(me, n), me).z;",
    "let x = select(vec2(me, 1), vec2(me, n), vec2(me > 0, n > 0)).y;",
    "let x = Job { count: n, lane: me, at: vec2(me, me) }.count;",
    "let x = count_of(job(n, me)) + job(n, me).at.x;",
    "let mut j = job(me, me); j.count = n; let x = j.count;",
    "let mut j = job(n, 0); if me > 0 { j.lane = 1; } let x = j.count;",
    "let mut j = job(n, 0); for i in 0..me { j.at.y += i; } let x = j.count + j.at.x;",
    "let mut j = job(n, 0); for i in 0..n { j.count += i; for _ in 0..me { j.lane += 1; } } let x = j.count;",
    "let x = (if me > 0 { vec2(4u32, 1) } else { vec2(4, 2) }).x;",
    "let mut j = job(n, 0); advance(&mut j, me); let x = j.count;",
    "let mut j = job(n, 0); if me > 0 { advance(&mut j, 1); } let x = j.count;",
    "let mut j = job(me, me); set(&mut j.count, n); let x = j.count;",
    "let mut b = Batch { count: n, items: [job(n, 0); 2] }; b.items[me % 2].lane = 1; let x = b.count;",
    "let mut a = [job(n, 0); 2]; a[me % 2].lane = me; let x = a[n % 2].count;",
    "let mut v = vec2(n, n); v.y = me; let x = v.x;",
];

/// In each, `x` varies, though other parts of its value do not.
const VARYING_PARTS: [&str; 20] = [
    "let x = global_id().x;",
    "let x = global_id().yx.y;",
    "let x = global_id()[n];",
    "let x = dot(global_id(), vec3(1, 1, 1));",
    "let x = cross(global_id() as vec3<f32>, vec3(1.0, 2.0, 3.0)).y as u32;",
    "let x = normalize(global_id() as vec3<f32>).y as u32;",
    "let x = (vec2(1.0, 2.0) * me as f32).y as u32;",
    "let x = vec4(n, vec2(n, me), n).z;",
    "let x = vec2(n, 7)[me % 2];",
    "let x = count_of(job(me, n));",
    "let mut v = vec2(n, n); v[me % 2] = 1; let x = v.y;",
    "let mut v = vec2(n, n); v[n] = me; let x = v.y;",
    "let mut j = job(n, 0); if me > 0 { j.count = 1; } let x = j.count;",
    "let mut j = job(n, 0); if me > 0 { j.count = j.lane; } let x = j.count;",
    "let mut j = job(n, 0); for _ in 0..me { j.at = j.at.yx; } let x = j.at.x;",
    "let mut j = job(n, 0); for i in 0..n { j.count = j.lane; j.lane = me + i; } let x = j.count;",
    "let mut j = job(n, 0); if me > 0 { advance(&mut j, 1); } let x = j.lane;",
    "let mut a = [job(n, 0); 2]; a[me % 2].count = 1; let x = a[0].count;",
    "let mut a = [job(me, 0); 2]; a[0].count = n; let x = a[1].count;",
    "let a = [job(n, 0), job(7, 0)]; let x = a[me % 2].count;",
];

#[test]
fn judges_components_and_fields_one_by_one() {
    for (bodies, is_accepted) in [(&UNIFORM_PARTS[..], true), (&VARYING_PARTS[..], false)] {
        for body in bodies {
            verdicts(&[&format!("{body} for _ in 0..x {{ barrier(); }}")], is_accepted);
        }
    }
}

#[test]
fn an_axis_is_uniform_only_where_the_workgroup_is_one_lane_long() {
    let is_accepted = |sizes: &[&str]| {
        let mut source = "override N: u32 = 1;
            fn wait(n: u32) { if global_id().y >= n { return; } barrier(); }"
            .to_owned();
        for (index, size) in sizes.iter().enumerate() {
            source += &format!("#[workgroup({size})] kernel k{index}(n: u32) {{ wait(n); }}");
        }
        let mut options = reknit::Options::default();
        options.target = reknit::Target::Vulkan1_3;
        let result = reknit::compile("k.rk", source, &options).map_err(|error| error.to_string());
        result.inspect_err(|error| assert!(error.contains("reach a barrier"), "{error}")).is_ok()
    };
    assert!(is_accepted(&["64", "8, 1, 8", "N", "N, 1"]));
    assert!(!is_accepted(&["8, 8"]) && !is_accepted(&["8, N"]) && !is_accepted(&["64", "8, 2"]));
}

#[test]
fn the_error_names_the_source_of_the_field_that_is_tested() {
    let body = "let j = job(me, atomic_load(&data[0])); if count_of(j) > 0 { barrier(); }";
    let error = reknit::compile("k.rk", source(body), &Default::default()).unwrap_err().to_string();
    assert!(
        error.contains("comes from `local_index()`") && !error.contains("this atomic"),
        "{error}"
    );
}

/// Statements that move numbers between the fields of `a`, `b` and `list`, of which `b` is in memory.
fn random_statements(rng: &mut fastrand::Rng, depth: u32) -> String {
    let field = |rng: &mut fastrand::Rng| {
        let whole = ["a", "a", "b", "b", "list[0]", "list[n % 2]", "list[me % 2]"][rng.usize(..7)];
        let part = ["count", "count", "lane", "at.x", "at.y", "at[n % 2]"][rng.usize(..6)];
        format!("{whole}.{part}")
    };
    let number = |rng: &mut fastrand::Rng| match rng.u8(..8) {
        0 => "me".into(),
        1 => "n".into(),
        2 => rng.u32(..3).to_string(),
        _ => field(rng),
    };
    let mut text = String::new();
    for _ in 0..rng.usize(1..4) {
        let (place, value) = (field(rng), number(rng));
        text += &match rng.u8(..if depth == 0 { 8 } else { 12 }) {
            0..2 => format!("{place} = {value};"),
            2 => format!("{place} += {value} + 1;"),
            3 => format!("a = job({value}, {});", number(rng)),
            4 => ["a = b;", "b = a;", "a.at = a.at.yx + b.at;", "list[1] = a;"][rng.usize(..4)]
                .into(),
            5 => format!("advance(&mut b, {value});"),
            6 => format!("set(&mut b.count, {value});"),
            7 => format!("{place} = count_of(a);"),
            8 | 9 => {
                let [yes, no] = [(); 2].map(|()| random_statements(rng, depth - 1));
                format!("if {value} % 2 == 0u32 {{ {yes} }} else {{ {no} }}")
            }
            10 => format!("for _ in 0..{value} % 3u32 {{ {} }}", random_statements(rng, depth - 1)),
            _ => {
                let [before, after] = [(); 2].map(|()| random_statements(rng, depth - 1));
                format!("for _ in 0..3 {{ {before} if {value} % 2 == 0u32 {{ break; }} {after} }}")
            }
        };
    }
    text
}

/// The interpreter is the reference: where a field may steer a barrier, all lanes must agree on it.
#[test]
fn a_field_that_is_judged_uniform_has_one_value() {
    let mut accepted = 0;
    for seed in 0..600 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let statements = random_statements(&mut rng, 2) + &random_statements(&mut rng, 1);
        let tested = ["a.count", "a.at.y", "b.count", "b.lane", "list[0].count"][rng.usize(..5)];
        let source = source(&format!(
            "let mut a = job(n, 2); let mut b = job(3, n); let mut list = [a, b]; {statements}
             data[me] = {tested}; if {tested} == 12345 {{ barrier(); }}"
        ));
        let program = Program::sequential(&source);
        if reknit::pipeline::check_barriers(&program.module).is_empty() {
            accepted += 1;
            let output =
                program.launch("k", &[1]).zeros(64).value(5u32).run(Runner::Interpreter(4));
            let values = output.get::<u32>(0);
            assert!(values.iter().all(|&value| value == values[0]), "{values:?}\n{source}");
        }
    }
    assert!((150..550).contains(&accepted), "{accepted}");
}

#[test]
fn values_and_control_have_three_levels() {
    let cases = [
        ("n + workgroup_id().x", Level::Workgroup),
        ("n + subgroup_id()", Level::Subgroup),
        ("subgroup_add(me)", Level::Subgroup),
        ("if subgroup_any(me > n) { 1 } else { 2 }", Level::Subgroup),
        ("subgroup_inclusive_add(n)", Level::Varying),
        ("if me > 0 { subgroup_add(1) } else { 0 }", Level::Varying),
    ];
    for (value, level) in cases {
        let module =
            Program::sequential(&source(&format!("let x = {value}; if x > 1 {{ data[0] = 1; }}")))
                .module;
        let (func, found) = (module.kernels[0].function, Uniformity::new(&module));
        let function = &module.functions[func];
        let stores = |block: &reknit_ir::BlockData| {
            block.insts.iter().any(|&v| matches!(function[v].op, Op::Store(_)))
        };
        let (guarded, _) = function.blocks.iter().find(|(_, block)| stores(block)).unwrap();
        let branch = function.blocks.iter().find_map(|(block, data)| match &data.terminator {
            Terminator::Branch(condition, edges) if edges[0].target == guarded => {
                Some((block, *condition))
            }
            _ => None,
        });
        let (block, condition) = branch.unwrap();
        let levels =
            [found.value(func, condition), found.branch(func, block), found.control(func, guarded)];
        assert_eq!((levels, found.control(func, block)), ([level; 3], Level::Workgroup), "{value}");
    }
}
