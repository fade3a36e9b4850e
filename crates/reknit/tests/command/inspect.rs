use crate::{Folder, holds};

const PEEL: &str = "\
kernel peel(data: &mut [u32]) {
    let x = data[local_index()];
    loop {
        if x == subgroup_first(x) {
            data[local_index()] = subgroup_add(1);
            break;
        }
    }
}
";

fn show(stage: &str) -> String {
    let folder = Folder::bare();
    folder.write("peel.rk", PEEL);
    folder.run(&format!("inspect peel.rk --show {stage}"), 0).out
}

#[test]
fn the_ir_reads_back() {
    let text = show("ir");
    let module = reknit_ir::parse(&text).unwrap();
    reknit_ir::verify(&module).unwrap();
    assert_eq!(module.to_string(), text);
    holds(&text, &["kernel @peel workgroup(64, 1, 1) buffers($data)", "subgroup_first"]);
}

#[test]
fn a_region_holds_the_block_before_a_break() {
    let ir = show("ir");
    let before_sum = ir.split_once("subgroup_add").unwrap().0;
    let block = before_sum.rsplit_once("\nb").unwrap().1.split([' ', ':', '(']).next().unwrap();
    let beyond = format!("beyond the loop: b{block}");
    holds(&show("regions"), &["fn peel\n", "region at peel.rk:3:5\n", &beyond, "exits: "]);
    holds(&show("structured"), &["fn peel\n", "loop", &format!("b{block}"), "break"]);
}

#[test]
fn the_assembly_is_spirv() {
    holds(&show("asm"), &["OpEntryPoint GLCompute", "OpLoopMerge", "OpGroupNonUniformIAdd"]);
}

#[test]
fn a_file_with_nothing_to_show_says_so() {
    holds(&Folder::new().run("inspect helpers.rk --show regions", 1).err, &["no kernel"]);
}

/// What a stage shows for this source.
pub fn show_of(source: &str, stage: &str) -> String {
    let folder = Folder::bare();
    folder.write("k.rk", source);
    folder.run(&format!("inspect k.rk -O0 --show {stage}"), 0).out
}

#[test]
fn loops_nest_and_name_their_kind() {
    let source = "\
kernel k(data: &mut [u32]) {
    for i in 0..data[0] {
        while data[i] > 3 { data[i] /= 2; }
    }
    if data[1] == 0 { goto 'second; }
    'first: data[2] += 1;
    'second: data[3] += 1;
    if data[3] < 9 { goto 'first; }
}
";
    let parts = ["\n    loop at k.rk:2:5\n", "latches: ", "\n        loop at k.rk:3:9\n"];
    let text = show_of(source, "loops");
    holds(&text, &parts);
    holds(&text, &["k.rk:3:9", "\n    irreducible loop at k.rk:", "entries: b", ", b", "blocks: "]);
    assert_eq!(show_of(crate::DOUBLE, "loops"), "fn double\n    no loops\n");
}

#[test]
fn what_the_workarounds_add_is_shown() {
    let folder = crate::Folder::new();
    folder.write(
        "k.rk",
        "#[workgroup(4)] kernel k(data: &mut [u32]) {
            let mut i = local_index();
            data[0] = loop { let found = data[i]; if found > 5 { break found; } i += 1; };
        }",
    );
    for (view, workaround, mark) in [
        ("structured", "idle-exits", "begins with an exit that no lane takes"),
        ("dot", "idle-exits", "idle exit"),
        ("svg", "idle-exits", "idle exit"),
        ("optimized", "missing-lanes", "local_id"),
    ] {
        let line = format!("inspect k.rk --show {view}");
        crate::holds(&folder.run(&line, 0).out, &[mark]);
        let without = folder.run(&format!("{line} --no-workaround {workaround}"), 0).out;
        assert!(!without.contains(mark), "{without}");
    }
}

#[test]
fn uniformity_stands_beside_each_line() {
    let source = "\
kernel k(data: &mut [u32], n: u32) {
    let group = workgroup_id().x + n;
    let sum = subgroup_add(local_index());
    if sum > group {
        if local_index() == 0 {
            data[0] = 1;
        }
    }
    data[1] = group;
}
";
    let expected = "\
fn k
    control    value      branch    line | source
    workgroup  workgroup               1 | kernel k(data: &mut [u32], n: u32) {
    workgroup  workgroup               2 |     let group = workgroup_id().x + n;
    workgroup  subgroup                3 |     let sum = subgroup_add(local_index());
    workgroup  subgroup   subgroup     4 |     if sum > group {
    subgroup   varying    varying      5 |         if local_index() == 0 {
    varying    workgroup               6 |             data[0] = 1;
    workgroup  workgroup               9 |     data[1] = group;
";
    assert_eq!(show_of(source, "uniformity"), expected);
}
