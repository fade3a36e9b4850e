//! Each fault that the interpreter reports, beside a correct twin that it must let pass. Races
//! are in `memory_order`.

use reknit_ir::host::Dispatch;
use reknit_run::{Fault, Settings, interpret};
use reknit_tests::{Output, Program};

/// The words in each buffer.
pub const LEN: usize = 1024;

/// Runs the kernel `k` over buffers of zeros, with subgroups of 8.
fn run(program: &Program, groups: usize) -> Result<Output, Fault> {
    let buffers = &program.module.kernels[0].buffers;
    let launch = buffers.iter().fold(program.launch("k", &[groups]), |launch, _| launch.zeros(LEN));
    launch.interpret(&Settings { subgroup_size: 8, step_limit: 400_000 })
}

/// The kernel must stop with this message, at the line marked `// here`, and must point to the
/// line marked `// there` if there is one.
#[track_caller]
pub fn fails(source: &str, groups: usize, message: &str) {
    let program = Program::new(source);
    let Err(fault) = run(&program, groups) else { panic!("no fault in {source}") };
    let report = program.explain(&fault);
    let marked = |mark| source.lines().position(|line| line.contains(mark)).map(|index| index + 1);
    assert!(fault.message.contains(message), "{report}");
    assert_eq!(Some(program.line(fault.span)), marked("// here"), "{report}");
    if let Some(line) = marked("// there") {
        assert!(fault.related.iter().any(|other| program.line(other.0) == line), "{report}");
    }
}

/// The kernel must run to its end, and its first buffer must then start with these words.
#[track_caller]
pub fn passes(source: &str, groups: usize, expected: &[u32]) {
    let program = Program::new(source);
    match run(&program, groups) {
        Ok(output) => assert_eq!(&output.get::<u32>(0)[..expected.len()], expected),
        Err(fault) => panic!("{}", program.explain(&fault)),
    }
}

/// A kernel of 16 lanes, in which `me` is the lane's index and `data` is a buffer.
pub fn kernel(body: &str) -> String {
    format!("#[workgroup(16)] kernel k(data: &mut [u32]) {{ let me = local_index();\n{body}\n}}\n")
}

#[test]
fn an_index_past_a_slice() {
    let source = |n: usize| kernel(&format!("data[global_id().x + {n}] = 1; // here"));
    let message = "index 1024 is out of range for `data`, where the length is 1024, in lane 15 of \
                   workgroup 1";
    fails(&source(LEN - 31), 2, message);
    passes(&source(LEN - 32), 2, &[[0; LEN - 32].as_slice(), &[1; 32]].concat());
}

#[test]
fn a_negative_index() {
    fails(&kernel("data[me] = data[me as i32 - 1]; // here"), 1, "index -1 is out of range");
    passes(&kernel("data[15 - me as i32] = me;"), 1, &[15, 14, 13]);
}

#[test]
fn an_index_past_any_kind_of_array_or_vector() {
    for (declaration, access, expected) in [
        ("let mut a = [5u32, 6, 7];", "a[i] += 1; data[me] = a[1];", [6, 7, 6]),
        ("let a = [5, 6, me];", "data[me] = a[i];", [5, 6, 2]),
        ("", "data[me] = TABLE[i];", [5, 6, 7]),
        ("let v = vec3(5, 6, me);", "data[me] = v[i];", [5, 6, 2]),
        ("let mut v = vec3(5, 6, me);", "v[i] = 9; data[me] = v.y;", [6, 9, 6]),
        ("shared s: [[u32; 3]; 16];", "s[me][i] = me; data[me] = s[me][i];", [0, 1, 2]),
        ("shared s: [vec3<u32>; 16];", "s[me][i] = me; data[me] = s[me][i];", [0, 1, 2]),
    ] {
        let source = |n| {
            kernel(&format!("{declaration} let i = me % {n};\n{access} // here"))
                + "const TABLE: [u32; 3] = [5, 6, 7];"
        };
        fails(&source(4), 1, "where the length is 3, in lane 3 of workgroup 0");
        passes(&source(3), 1, &expected);
    }
}

#[test]
fn a_fault_in_a_helper_shows_the_call() {
    let helper = "fn get(data: &[u32], i: u32) -> u32 {\n data[i] // here\n}";
    let source = kernel("data[me] = get(data, me);\ndata[me] = get(data, 5000); // there");
    fails(&(source + helper), 1, "index 5000");
}

#[test]
fn a_read_of_unwritten_shared_memory() {
    let source = |condition| {
        kernel(&format!(
            "shared s: [u32; 16];
             if {condition} {{ s[me] = me; }}
             barrier();
             data[global_id().x] = s[15 - me]; // here"
        ))
    };
    let message = "read of unwritten shared memory: lane 12 of workgroup 0 reads `s[3]`";
    fails(&source("me != 3"), 1, message);
    // What an earlier workgroup wrote does not count.
    fails(&source("workgroup_id().x == 0"), 2, "lane 0 of workgroup 1 reads `s[15]`");
    passes(&source("me < 16"), 2, &[15, 14, 13]);
}

#[test]
fn an_atomic_on_unwritten_shared_memory() {
    let source = |start| {
        kernel(&format!(
            "shared n: u32;
             if me == 0 {{ {start} }}
             barrier();
             atomic_add(&mut n, 1); // here
             barrier();
             data[me] = n;"
        ))
    };
    fails(&source(""), 1, "unwritten shared memory: lane 0 of workgroup 0 reads `n`");
    passes(&source("n = 0;"), 1, &[16, 16]);
    passes(&source("atomic_store(&mut n, 1);"), 1, &[17, 17]);
}

#[test]
fn an_unwritten_part_of_a_struct_is_named() {
    let body = "shared s: [Pair; 16];
                s[me].a = 1; s[me].b.x = 2;
                let pair = s[me]; // here
                data[me] = pair.a + pair.b.y;";
    let source = kernel(body) + "struct Pair { a: u32, b: vec2<u32> }";
    fails(&source, 1, "reads `s[0].b.y`");
    passes(&source.replace("b.x = 2", "b = vec2(2, 3)"), 1, &[4, 4]);
}

#[test]
fn a_shuffle_without_a_source_is_reported_where_it_matters() {
    for (use_of_it, lane) in [
        ("data[me] = t + 1;", 0),
        ("shared s: [u32; 16]; s[me] = t;", 0),
        ("data[me] = data[16 + t % 2];", 0),
        ("if t > 3 { data[me] = 1; }", 0),
        ("match t { 1 => data[me] = 1, 2 => data[me] = 5, _ => {} }", 0),
        ("atomic_add(&mut data[0], t);", 0),
        ("data[me] = subgroup_add(t);", 0),
        ("data[me] = subgroup_shuffle(me, t % 8);", 0),
        ("let u = subgroup_shuffle_xor(t, 1); if me == 9 { data[me] = u; }", 8),
        ("let mut a = [0; 2]; a[me % 2] = t; data[me] = length(vec2(a[0] as f32, 1.0)) as u32;", 0),
    ] {
        let body = format!("let t = subgroup_shuffle_up(me, 1); // here\n{use_of_it} // there");
        fails(
            &kernel(&body),
            1,
            &format!("inactive lane: lane {lane} of workgroup 0 reads a lane"),
        );
    }
    let body = "if me != 2 {\ndata[me] = subgroup_shuffle(me, 2); // here\n}";
    fails(&kernel(body), 1, "reads `lane_id()` 2, which does not take part");
    passes(&kernel(&body.replace("!= 2", "!= 1")), 1, &[2, 0, 2]);
}

#[test]
fn a_shuffle_without_a_source_may_be_ignored() {
    for step in [
        "if lane_id() >= d { v += t; }",
        "v += select(0, t, lane_id() >= d);",
        "if lane_id() >= d && t > 0 { v += t; }",
        "if !(lane_id() < d || t == 0) { v += t; }",
        "v += t * (lane_id() >= d) as u32;",
    ] {
        let body = format!(
            "let mut v = me + 1;
             for i in 0..3 {{ let d = 1u32 << i; let t = subgroup_shuffle_up(v, d); {step} }}
             data[me] = v;"
        );
        passes(&kernel(&body), 1, &[1, 3, 6, 10, 15, 21, 28, 36, 9, 19]);
    }
    let reduction = "let mut v = me;
                     for i in 0..3 { v += subgroup_shuffle_down(v, 4u32 >> i); }
                     if lane_id() == 0 { data[subgroup_id()] = v; }";
    passes(&kernel(reduction), 1, &[28, 92]);
}

#[test]
fn an_endless_kernel_meets_the_step_limit() {
    let message = "step limit reached: lane 5 of workgroup 1 is still running";
    fails(&kernel("while global_id().x == 21 {} // here"), 2, message);
    fails(&kernel("loop { barrier(); } // here"), 1, "step limit");
    fails(&kernel("if me == 0 { goto 'b; } 'a: data[me] += 1; 'b: goto 'a; // here"), 1, "limit");
    // Each workgroup has the limit to itself.
    let honest = kernel("let mut n = 0; for i in 0..1000 { n += i; } data[global_id().x] = n;");
    passes(&honest, 8, &[499_500; 128]);
}

#[test]
fn a_false_uniform() {
    for (statement, difference) in [
        ("if n == 1 { data[me] = 1; }", "take different branches"),
        ("if n == 1 && me < 99 { data[me] = 1; }", "take different branches"),
        ("if n == 1 || data[me] == 5 { data[me] = 1; }", "take different branches"),
        ("match n { 1 => data[me] = 1, 2 => data[me] = 2, _ => {} }", "take different branches"),
        ("for _i in 0..n { data[me] += 1; }", "leave the loop"),
        ("while data[me] < n { data[me] += 1; }", "leave the loop in iterations 1 and 2"),
        ("loop { data[me] += 1; if data[me] == n { break; } }", "in iterations 0 and 1"),
    ] {
        let source = |n| kernel(&format!("let n = 1 + me / {n};\n#[uniform] {statement} // here"));
        fails(&source(9), 1, "`#[uniform]` is false: lanes 0 and 9 of workgroup 0");
        fails(&source(9), 1, difference);
        passes(&source(16), 1, &[1; 16]);
    }
}

#[test]
fn a_true_uniform_may_hold_for_varied_reasons() {
    for body in [
        "#[uniform] if me < 8 || data[me] == 0 { barrier(); data[me] = 1; }",
        "#[uniform] match me % 2 { 0 | 1 => { barrier(); data[me] = 1; } 2 => {} _ => return }",
        "#[uniform] loop {
             barrier();
             data[me] += 1;
             if me < 8 && data[me] == 1 { break; }
             if data[me] == 1 { break; }
         }",
        // Only the lanes of one iteration must agree.
        "for i in 0..16 {
             if i != me { continue; }
             #[uniform] if i % 2 == 0 { data[me] = 1; } else { data[me] += 1; }
             break;
         }",
    ] {
        passes(&kernel(body), 1, &[1; 16]);
    }
}

#[test]
fn inputs_that_do_not_fit_are_refused_and_kept() {
    let program = Program::new("kernel k(a: &mut [u32], b: &[u32; 4], n: u32) { a[0] = b[n]; }");
    let refusal = |groups, sizes: &[usize], push, subgroup_size| {
        let buffers = sizes.iter().map(|&size| vec![9; size]).collect();
        let before = Dispatch { groups, buffers, push: vec![0; push], overrides: Vec::new() };
        let (mut after, module) = (before.clone(), &program.module);
        let settings = Settings { subgroup_size, ..Settings::default() };
        let fault = interpret(module, &module.kernels[0], &mut after, &settings).unwrap_err();
        assert_eq!(before, after);
        fault.message
    };
    assert_eq!(refusal([1; 3], &[4], 4, 32), "`k` takes 2 buffers, but the dispatch has 1");
    assert_eq!(refusal([1; 3], &[4, 12], 4, 32), "`b` takes 16 bytes, but its buffer has 12");
    assert!(refusal([1; 3], &[4, 16], 0, 32).contains("takes 4 bytes of values"));
    assert!(refusal([1; 3], &[3, 16], 4, 32).contains("where the length is 0"));
    assert!(refusal([u32::MAX; 3], &[4, 16], 4, 32).contains("at most 4294967295 workgroups"));
    for size in [0, 12, 256] {
        assert!(refusal([1; 3], &[4, 16], 4, size).contains("power of two from 1 to 128"));
    }
}
