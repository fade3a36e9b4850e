//! Data races, and each way of ordering accesses that removes them.

use crate::faults::{fails, kernel, passes};

#[test]
fn two_lanes_write_one_element() {
    let message = "data race on `data[0]`: lane 1 of workgroup 0 writes it and lane 0 of \
                   workgroup 0 writes it";
    fails(&kernel("data[me / 2] = 1; // here"), 1, message);
    passes(&kernel("if me % 2 == 0 { data[me / 2] = me; }"), 1, &[0, 2, 4]);
}

#[test]
fn a_barrier_does_not_order_workgroups() {
    let body = "data[global_id().x] = me; // there
                barrier();
                data[100 + global_id().x] = data[15 - me]; // here";
    let message = "lane 0 of workgroup 1 reads it and lane 15 of workgroup 0 writes it";
    fails(&kernel(body), 2, message);
    passes(&kernel(&body.replace("15 - me", "global_id().x ^ 15")), 2, &[0, 1, 2]);
}

#[test]
fn each_missing_barrier_is_a_race() {
    let source = |first, second, marks: [&str; 3]| {
        let [write, read, overwrite] = marks;
        kernel(&format!(
            "shared s: [u32; 16];
             s[me] = me; {write}
             {first}
             let other = s[15 - me]; {read}
             {second}
             s[me] = 0; {overwrite}
             data[me] = other;"
        ))
    };
    let message = "data race on `s[8]`: lane 8 of workgroup 0 writes it and lane 7";
    fails(&source("", "barrier();", ["// here", "// there", ""]), 1, message);
    let message = "data race on `s[7]`: lane 8 of workgroup 0 reads it and lane 7";
    fails(&source("barrier();", "", ["", "// here", "// there"]), 1, message);
    passes(&source("barrier();", "barrier();", [""; 3]), 1, &[15, 14, 13]);
}

#[test]
fn a_write_races_with_any_earlier_reader() {
    // The writer's own read is the last, and the barrier orders many more.
    let body = "let mut sum = 0;
                if workgroup_id().x == 0 && me == 3 { sum = data[0]; } // there
                if workgroup_id().x == 1 { for _i in 0..50 { sum += subgroup_add(data[0]); } }
                barrier();
                data[1 + global_id().x] = sum;
                if global_id().x == 31 { data[0] += 1; } // here";
    fails(&kernel(body), 2, "and lane 3 of workgroup 0 reads it");
    passes(&kernel(&body.replace("sum = data[0]", "sum = 5")), 2, &[1, 0, 0, 0, 5]);
}

#[test]
fn atomics_race_only_with_plain_accesses() {
    let source = |last| {
        kernel(&format!(
            "atomic_add(&mut data[0], 1); // there\nif global_id().x == 31 {{ {last} }} // here"
        ))
    };
    fails(&source("data[1] = data[0];"), 2, "reads it and lane 0 of workgroup 0 atomically writes");
    fails(&source("data[0] = 0;"), 2, "writes it and lane 0 of workgroup 0 atomically writes");
    passes(&source("data[1] = min(atomic_load(&data[0]), 1);"), 2, &[32, 1]);
    passes(&kernel("data[1 + me] = data[0] + atomic_load(&data[0]) + 1;"), 1, &[0, 1, 1]);
}

#[test]
fn the_parts_of_one_element_are_apart() {
    let source = "struct Cell { v: vec2<u32>, n: u32 }
                  #[workgroup(3)] kernel k(cells: &mut [Cell]) {
                      let me = local_index();
                      if me == 2 { cells[0].n = 7; } // here
                      else { cells[0].v[me] = me + 5; } // there
                  }";
    passes(source, 1, &[5, 6, 7]);
    fails(&source.replace(".n = 7", ".v.y = 7"), 1, "data race on `cells[0].v.y`");
}

#[test]
fn a_subgroup_barrier_orders_the_lanes_that_run_it() {
    let source = |between, partner| {
        kernel(&format!(
            "shared s: [u32; 16];
             s[me] = 0;
             barrier();
             s[me] = me; // there
             {between}
             if me % 8 == 7 {{ data[me / 8] = s[{partner}]; }} // here"
        ))
    };
    passes(&source("subgroup_barrier();", "me - 7"), 1, &[0, 8]);
    fails(&source("subgroup_barrier();", "0"), 1, "lane 15 of workgroup 0 reads it and lane 0");
    fails(&source("if me != 0 { subgroup_barrier(); }", "me - 7"), 1, "data race on `s[0]`");
    fails(&source("let _n = subgroup_add(me);", "me - 7"), 1, "data race on `s[0]`");
    // Lane 0 meets lane 1, which later meets lane 7.
    let chain = "if me % 8 < 2 { subgroup_barrier(); } if me % 8 > 0 { subgroup_barrier(); }";
    passes(&source(chain, "me - 7"), 1, &[0, 8]);
}

/// One lane hands a value to a lane of another workgroup.
fn message_passing(send: &str, receive: &str) -> String {
    kernel(&format!(
        "if global_id().x == 0 {{ {send} }} // there
         if global_id().x == 20 && atomic_load(&data[1]) == 1 {{ {receive} }} // here"
    ))
}

#[test]
fn a_message_takes_both_fences_in_their_places() {
    let (write, signal) = ("data[0] = 7;", "atomic_store(&mut data[1], 1);");
    let (send, receive) = (format!("{write} fence(); {signal}"), "fence(); data[2] = data[0];");
    passes(&message_passing(&send, receive), 2, &[7, 1, 7]);
    for (send, receive) in [
        (format!("{write} {signal}"), receive),
        (format!("fence(); {write} {signal}"), receive),
        (format!("{write} {signal} fence();"), receive),
        (format!("{write} {signal} fence(); atomic_store(&mut data[3], 1);"), receive),
        (send.clone(), "data[2] = data[0];"),
        (send.clone(), "data[2] = data[0]; fence();"),
    ] {
        fails(&message_passing(&send, receive), 2, "data race on `data[0]`: lane 4 of workgroup 1");
    }
}

/// Every lane writes a part, and all lanes of the last workgroup to finish add up the parts.
fn last_workgroup([all_before, one_before, one_after, all_after]: [&str; 4]) -> String {
    kernel(&format!(
        "shared last: bool;
         data[2 + global_id().x] = global_id().x; // there
         {all_before}
         barrier();
         if me == 5 {{
             {one_before}
             last = atomic_add(&mut data[1], 1) == num_workgroups().x - 1;
             {one_after}
         }}
         barrier();
         if last {{
             {all_after}
             let mut sum = 0;
             for group in 0..num_workgroups().x {{ sum += data[2 + 16 * group + me]; }} // here
             atomic_add(&mut data[0], sum);
         }}"
    ))
}

#[test]
fn the_last_workgroup_may_finish_a_reduction() {
    const F: &str = "fence();";
    for fences in [["", F, F, ""], [F, "", "", F], [F, "", F, ""], ["", F, "", F]] {
        passes(&last_workgroup(fences), 60, &[959 * 960 / 2, 60]);
    }
    for fences in [[F, F, "", ""], ["", "", F, F]] {
        fails(
            &last_workgroup(fences),
            60,
            "lane 0 of workgroup 59 reads it and lane 0 of workgroup 0",
        );
    }
    // Without the barrier, the one fence releases only its own lane's part.
    let source = last_workgroup(["", F, F, ""]).replacen("barrier();", "", 1);
    fails(&source, 60, "data race on `data[2]`");
}

#[test]
fn order_passes_along_a_chain_of_flags() {
    let body = "let group = workgroup_id().x;
                if me == 0 {
                    if group > 0 { while atomic_load(&data[group]) == 0 {} }
                    fence();
                    data[0] += data[500];
                    if group == 0 { data[500] = 3; }
                    fence();
                    atomic_store(&mut data[group + 1], 1);
                }";
    passes(&kernel(body), 100, &[297, 1, 1]);
}

#[test]
fn a_lock_orders_what_it_guards() {
    let body = "while atomic_compare_exchange(&mut data[1], 0, 1) != 0 {}
                fence();
                data[0] += 1; // here
                fence(); atomic_store(&mut data[1], 0);";
    passes(&kernel(body), 50, &[800, 0]);
    fails(&kernel(&body.replace("fence(); atomic", "atomic")), 50, "data race on `data[0]`");
}

#[test]
fn a_plain_read_of_a_counter_needs_every_increment_ordered() {
    let source = |fence| {
        kernel(&format!(
            "atomic_add(&mut data[0], 1); // there
             if {fence} {{ fence(); }}
             if atomic_add(&mut data[1], 1) == 1599 {{ fence(); data[2] = data[0]; }} // here"
        ))
    };
    passes(&source("global_id().x < 1600"), 100, &[1600, 1600, 1600]);
    fails(&source("global_id().x != 35"), 100, "and lane 3 of workgroup 2 atomically writes it");
}
