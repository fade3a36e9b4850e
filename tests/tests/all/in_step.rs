//! The interpreter runs lanes in step for speed, and leaves out a run by one lane where it can. Neither may show.

use reknit_ir::host::Dispatch;
use reknit_run::{Fault, Settings, interpret_both_ways};
use reknit_tests::Program;

use crate::faults::{fails, kernel, passes};

#[test]
fn atomics_go_lane_by_lane() {
    let body = "let first = atomic_add(&mut data[32], 1);
                data[2 * me] = first;
                data[2 * me + 1] = atomic_add(&mut data[32], 1);";
    passes(&kernel(body), 1, &(0..32).collect::<Vec<_>>());
}

#[test]
fn lanes_in_one_helper_return_to_their_own_calls() {
    let helper = "fn halvings(mut n: u32) -> u32 { let mut count = 0; while n > 0 { n /= 2; count += 1; } count }";
    let body = "data[me] = if me % 3 == 0 { 100 + halvings(me) } else { halvings(5 * me) };";
    let halvings = |n: u32| u32::BITS - n.leading_zeros();
    let own = |me| if me % 3 == 0 { 100 + halvings(me) } else { halvings(5 * me) };
    passes(&(kernel(body) + helper), 1, &(0..16).map(own).collect::<Vec<_>>());
}

#[test]
fn the_fault_of_the_first_lane_is_reported() {
    // The run in step has added to the buffer before it meets the fault of lane 5.
    let body = "data[me] += 2000;
                if me == 5 { data[5000] = 1; }
                data[data[me]] = 1; // here";
    fails(
        &kernel(body),
        1,
        "index 2000 is out of range for `data`, where the length is 1024, in lane 0",
    );
}

#[test]
fn waiting_for_a_plain_write_is_a_race() {
    let body = "if me > 0 { while data[0] == 0 {} } // here
                if me == 0 { data[0] = 1; } // there";
    fails(&kernel(body), 1, "lane 1 of workgroup 0 reads it and lane 0 of workgroup 0 writes it");
}

#[test]
fn of_many_readers_each_races_with_the_others() {
    for writer in [0, 1, 2, 15] {
        let body = format!(
            "let sum = subgroup_add(data[0]);
             if me == {writer} {{ data[0] = sum; }}"
        );
        let program = Program::new(&kernel(&body));
        let fault = program.launch("k", &[1]).zeros(1).interpret(&Settings::default()).unwrap_err();
        assert!(fault.message.starts_with("data race on `data[0]`"), "{}", fault.message);
    }
}

#[test]
fn a_write_is_remembered_behind_later_reads() {
    let body = "if me == 0 {
                    data[0] = 1;
                    data[1] = data[0];
                    data[0] = 2; // there
                    data[1] = data[0];
                }
                if me == 9 { data[2] = data[0]; } // here";
    fails(&kernel(body), 1, "lane 9 of workgroup 0 reads it and lane 0 of workgroup 0 writes it");
}

#[test]
fn another_lanes_atomic_is_remembered_after_the_list_has_been_thinned_out() {
    for rounds in 254..259 {
        let body = format!(
            "if me == 0 {{ for _i in 0..{rounds} {{ atomic_add(&mut data[0], 1); data[1] = atomic_load(&data[0]); }} }}
             let one = subgroup_first(1);
             if me < 2 {{ atomic_add(&mut data[0], one); }} // there
             let two = subgroup_first(2);
             if me == 0 {{ data[two] = data[0]; }} // here"
        );
        fails(&kernel(&body), 1, "and lane 1 of workgroup 0 atomically writes it");
    }
}

#[test]
fn a_third_reader_counts_where_a_subgroup_barrier_orders_the_first_two() {
    let body = "let mut seen = 0;
                if me < 3 { seen = data[0]; } // there
                seen = subgroup_add(seen);
                if me < 2 { subgroup_barrier(); }
                if me == 0 { data[0] = seen; } // here";
    fails(&kernel(body), 1, "and lane 2 of workgroup 0 reads it");
}

/// Runs `par` loops as the command does. `#[workgroup(1)]` in one workgroup has no lanes that could race.
fn run_par(body: &str, groups: u32, step_limit: u64) -> Result<Vec<u8>, Fault> {
    let source = format!(
        "#[workgroup(1)] kernel k(a: &mut [u32], b: &mut [u32]) {{ {body} }}
         fn bump(a: &mut [u32]) {{ a[0] += 1; }}"
    );
    let (divided, sequential) = (Program::new(&source).module, Program::sequential(&source).module);
    let buffers = vec![vec![0; 4 * 64]; 2];
    let mut dispatch = Dispatch { groups: [groups, 1, 1], buffers, ..Dispatch::default() };
    let settings = Settings { step_limit, ..Settings::default() };
    interpret_both_ways(
        &divided,
        Some(&sequential),
        &divided.kernels[0],
        &mut dispatch,
        &settings,
        &mut |_| {},
    )?;
    Ok(dispatch.buffers.swap_remove(0))
}

#[test]
fn no_dependence_is_taken_for_plain_independence() {
    for body in [
        "par for i in 0..8 { a[i] = a[i + 1]; }",
        "par for i in 0..8 { a[i] = 1; b[0] = 2; }",
        "par for i in 0..8 { a[i] = 1; bump(a); }",
        "par for i in 0..8 { a[i] = 1; atomic_add(&mut a[3], 1); }",
        "par for i in 0..8 { a[i] = a.view::<vec2<u32>>()[i].y; }",
        "par for i in 0..8 reduce(+: a[2]) { a[2] += a[i]; }",
        "par for _y in 0..2 { par for x in 0..8 { a[x] = 1; } }",
        "par for y in 0..2 { par for _x in 0..8 { a[y] = 1; } }",
        "par for _y in 0..2 { par for x in 0..3u32 reduce(+: a[0]) { a[0] += x; } }",
    ] {
        let fault = run_par(body, 1, 100_000).expect_err(body);
        assert!(fault.message.contains("are not independent"), "{body}: {}", fault.message);
    }
}

#[test]
fn the_index_of_a_reduction_is_checked_even_if_it_adds_nothing() {
    let fault =
        run_par("par for i in 0..8 reduce(+: a[64]) { a[64] += b[i]; }", 1, 100_000).unwrap_err();
    assert!(fault.message.starts_with("index 64 is out of range"), "{}", fault.message);
}

#[test]
fn plainly_independent_loops_need_no_run_by_one_lane() {
    // These steps are enough for one iteration in each workgroup, and not for 64 in one lane.
    let run = |body| run_par(body, 64, 200);
    let ones = 1u32.to_le_bytes().repeat(64);
    assert_eq!(run("par for i in 0..a.len() { a[i] += 1 + b[63 - i]; }").unwrap(), ones);
    assert_eq!(run("par for i in 0..a.len() { atomic_add(&mut a[63 - i], 1); }").unwrap(), ones);
    assert!(
        run("par for i in 0..a.len() { a[63 - i] += 1; }")
            .unwrap_err()
            .message
            .starts_with("step limit")
    );
}
