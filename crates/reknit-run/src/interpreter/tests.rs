//! What a checked source program cannot do, written in the text form of the IR.

use reknit_ir::host::Dispatch;

use super::{Fault, Settings, interpret};

/// Runs a function body, in which `v0` is the lane's index, on two workgroups of 16 lanes.
fn run(body: &str) -> Result<Vec<u32>, Fault> {
    let text = format!(
        "var $data: [u32] buffer(0, 0) write
         var $own: [u32; 2] local
         kernel @k workgroup(16, 1, 1) buffers($data)
         fn @meet {{\n b0:\n barrier\n return\n }}
         fn @k {{\n b0:\n v0: u32 = local_index\n {body}\n }}"
    );
    let module = reknit_ir::parse(&text).unwrap();
    reknit_ir::verify(&module).unwrap();
    let mut dispatch = Dispatch {
        groups: [2, 1, 1],
        buffers: vec![vec![0; 128]],
        push: vec![],
        overrides: Vec::new(),
    };
    let settings = Settings { subgroup_size: 8, ..Settings::default() };
    interpret(&module, &module.kernels[0], &mut dispatch, &settings)?;
    Ok(dispatch.buffers[0].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}

#[test]
fn a_divergent_barrier() {
    for (others, note) in [
        ("return", "lane 5 has ended here"),
        ("barrier\n return", "lane 5 waits here instead"),
        ("v2: bool = subgroup_elect\n return", "lane 5 waits here instead"),
    ] {
        let body = |n| {
            format!(
                "v1: bool = lt v0, {n}u32\n branch v1, b1, b2\n b1:\n barrier\n return\n b2:\n {others}"
            )
        };
        let fault = run(&body(5)).unwrap_err();
        let message =
            "divergent barrier: in workgroup 0 it is reached by lanes 0-4 without lanes 5-15";
        assert_eq!((&*fault.message, &*fault.related[0].1), (message, note));
        assert!(run(&body(16)).is_ok());
    }
}

#[test]
fn a_barrier_diverges_through_calls_and_iterations() {
    let calls = "v1: bool = lt v0, 8u32\n branch v1, b1, b2
                 b1:\n call convergent @meet\n return
                 b2:\n call convergent @meet\n return";
    assert_eq!(run(calls).unwrap_err().related[0].1, "lane 8 waits in this call instead");
    let iterations = "v1: u32 = and v0, 1u32\n jump b1(0u32)
                      b1(v2: u32):\n v3: u32 = add v2, 1u32\n v4: bool = eq v2, v1
                      branch v4, b2, b1(v3)
                      b2 within b1:\n barrier\n return";
    let fault = run(iterations).unwrap_err();
    assert_eq!(fault.related[0].1, "lane 1 is here in a later iteration");
    assert!(run(&iterations.replace(" within b1", "")).is_ok());
}

#[test]
fn a_false_uniform_branch() {
    let body = |n| {
        format!(
            "jump b1(0u32)
             b1(v1: u32):\n v2: u32 = add v1, 1u32\n v3: u32 = div v0, {n}u32\n jump b2
             b2 uniform_branch:\n v4: bool = eq v1, v3\n branch v4, b3, b4
             b3:\n jump b4
             b4:\n v5: bool = lt v1, v0\n branch v5, b1(v2), b5
             b5:\n return"
        )
    };
    let message = "`#[uniform]` is false: lanes 0 and 9 of workgroup 0 take different branches";
    assert_eq!(run(&body(9)).unwrap_err().message, message);
    // The branch goes differently in different iterations, and not all lanes get to each.
    assert!(run(&body(16)).is_ok());
}

#[test]
fn a_false_uniform_loop() {
    let body = |n, m| {
        format!(
            "v1: u32 = div v0, {n}u32\n v2: bool = ge v0, {m}u32\n jump b1(0u32)
             b1(v3: u32) uniform_loop:\n v4: u32 = add v3, 1u32\n branch v2, b3, b2
             b2:\n v5: bool = lt v3, v1\n branch v5, b1(v4), b4
             b3:\n return
             b4:\n return"
        )
    };
    let message = run(&body(9, 16)).unwrap_err().message;
    assert!(message.ends_with("lanes 0 and 9 of workgroup 0 leave the loop in iterations 0 and 1"));
    let message = run(&body(16, 3)).unwrap_err().message;
    assert!(message.ends_with("lanes 0 and 3 of workgroup 0 leave the loop for different places"));
    assert!(run(&body(16, 16)).is_ok());
}

#[test]
fn unwritten_local_memory_holds_zeros() {
    let body = "v1: vec3<u32> = global_id\n v2: u32 = extract 0, v1
                v3: u32 = load $own[1u32]\n v4: u32 = add v3, 7u32
                store $own[1u32], v4\n store $data[v2], v4\n return";
    assert_eq!(run(body).unwrap()[..32], [7; 32]);
}

#[test]
fn parameters_change_all_at_once() {
    let body = "v1: vec3<u32> = global_id\n v2: u32 = extract 0, v1\n jump b1(0u32, 5u32, 9u32)
                b1(v3: u32, v4: u32, v5: u32):\n v6: u32 = add v3, 1u32\n v7: bool = lt v3, v0
                branch v7, b1(v6, v5, v4), b2
                b2:\n store $data[v2], v4\n return";
    assert_eq!(run(body).unwrap()[..4], [5, 9, 5, 9]);
}
