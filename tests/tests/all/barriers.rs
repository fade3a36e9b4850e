//! Which barriers the uniformity analysis accepts, and that it has separate levels.

use reknit_ir::uniformity::{Level, Uniformity};
use reknit_ir::{Op, Terminator};
use reknit_tests::Program;

const HELPERS: &str = "
    fn same(x: u32) -> u32 { x + 1 }
    fn first(x: u32, _y: u32) -> u32 { x }
    fn chosen(x: u32) -> u32 { if x > 0 { return 1; } 2 }
    fn leaves_early(x: u32) { if x > 0 { return; } fence(); }
    fn wait() { barrier(); }
    fn wait_if(x: u32) { if x > 0 { barrier(); } }
    fn set(to: &mut u32, x: u32) { *to = x; }
    fn get(from: &[u32]) -> u32 { from[0] }";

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
            Program::new(&source(&format!("let x = {value}; if x > 1 {{ data[0] = 1; }}"))).module;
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
