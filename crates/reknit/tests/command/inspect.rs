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
