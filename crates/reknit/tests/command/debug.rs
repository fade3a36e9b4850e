//! `print`, `assert` and `-g`.

use crate::{Folder, finish, holds};

fn talkative() -> Folder {
    let folder = Folder::new();
    folder.write(
        "lib.rk",
        "\n\nfn check(i: u32, n: u32) {\n    assert(i < n, \"{} is over\", i);\n}",
    );
    folder.write(
        "k.rk",
        r#"import "lib.rk";
#[workgroup(2)] kernel k(out: &mut [u32], n: u32) {
    let i = local_index();
    print("lane {}: {{{}}} {} 5%\t\"{:?}\" {}", i, vec2(-1, 2), 0.5, 1u64 << 40, i == 1);
    assert(atomic_add(&mut out[i], 1) == 0);
    check(i, n);
}"#,
    );
    folder
}

#[test]
fn the_interpreter_prints_and_stops_at_a_false_assertion() {
    let folder = talkative();
    let said = folder.run("run k.rk out=0,0 n=2 --on interpreter", 0).err;
    let line = |i| format!("lane {i}: {{(-1, 2)}} 0.5 5%\t\"{}\" {}\n", 1u64 << 40, i == 1);
    assert!(said.ends_with(&(line(0) + &line(1))), "{said}");
    let said = folder.run("run k.rk out=0,0 n=1 --on interpreter", 1).err;
    holds(&said, &[&line(1), "assertion failed: 1 is over, in lane 1", "lib.rk:4:5"]);
}

#[test]
fn without_g_only_the_effects_of_the_arguments_remain() {
    let folder = talkative();
    folder.gives("k.rk", "out=0,0 n=2", [1, 1]);
    let code = folder.run("inspect k.rk --show asm", 0).out;
    for trace in ["OpString", "OpLine", "OpSource", "OpExt", "OpBranchConditional", "Int64"] {
        assert!(!code.contains(trace), "{trace} in {code}");
    }
    holds(&folder.run("run k.rk out=0,0 n=0 --on vulkan", 0).err, &["`--on interpreter`"]);
}

#[test]
fn with_g_the_validation_layer_prints() {
    let folder = talkative();
    folder.gives("k.rk -g", "out=0,0 n=2", [1, 1]);
    folder.run("validate k.rk -g --target-env vulkan1.3", 0);
    let mut command = folder.command("run k.rk -g out=0,0 n=1 --on vulkan");
    folder.write("vk_layer_settings.txt", "khronos_validation.printf_to_stdout = true\n");
    command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
    command.env("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_DEBUG_PRINTF_EXT");
    let said = finish(&mut command, 0).out;
    holds(&said, &["lane 1: {(-1, 2)} 0.5 5%\t\"1099511627776\" 1\n"]);
    holds(&said, &["lib.rk:4: assertion failed: 1 is over"]);
    assert_eq!(said.matches("assertion failed").count(), 1, "{said}");
}

#[test]
fn beside_a_par_loop_print_acts_once() {
    let folder = Folder::new();
    folder.write(
        "k.rk",
        r#"kernel k(out: &mut [u32]) {
            print("start");
            par for i in 0..out.len() { print("turn"); out[i..][0] = i; }
        }"#,
    );
    folder.gives("k.rk -g", "out=zeros:3", [0, 1, 2]);
    let said = folder.run("run k.rk out=zeros:3 --on interpreter --groups 2", 0).err;
    assert_eq!(["start\n", "turn\n"].map(|line| said.matches(line).count()), [1, 3], "{said}");
}

#[test]
fn g_embeds_each_file_and_its_lines() {
    let folder = talkative();
    let code = folder.run("inspect k.rk -g --show asm", 0).out;
    let id = |name: &str| {
        let line = code.lines().find(|line| line.ends_with(&format!("OpString \"{name}\"")));
        line.unwrap().split(' ').next().unwrap()
    };
    holds(&code, &[&format!("OpSource Unknown 0 {} \"\\n\\nfn check(", id("lib.rk"))]);
    let line_of = |op| code.split(op).next().unwrap().rsplit("OpLine ").next().unwrap();
    assert!(line_of("OpAtomicIAdd").starts_with(&format!("{} 5 ", id("k.rk"))), "{code}");
    assert!(line_of("OpULessThan").starts_with(&format!("{} 4 12", id("lib.rk"))), "{code}");

    folder.write("long.rk", format!("// \0{}\nkernel k() {{}}", "é".repeat(300_000)));
    folder.run("validate long.rk -g", 0);
    assert_eq!(folder.run("inspect long.rk -g --show asm", 0).out.matches('é').count(), 300_000);
}
