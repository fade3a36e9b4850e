//! `#[precise]`.

use crate::Folder;

/// Kahan's sum, with the attribute in one of two places.
fn kahan(on_helper: &str, on_kernel: &str) -> Folder {
    let folder = Folder::new();
    folder.write(
        "k.rk",
        format!(
            "{on_helper} fn add(sum: &mut f32, lost: &mut f32, x: f32) {{
                let y = x - *lost;
                let t = *sum + y;
                *lost = (t - *sum) - y;
                *sum = t;
            }}
            {on_kernel} #[workgroup(1)] kernel k(x: &[f32], out: &mut [u32], n: u32) {{
                let mut sum = x[0];
                let mut lost = 0.0;
                for _ in 0..n {{ add(&mut sum, &mut lost, x[1]); }}
                out[0] = (sum * x[1]) as u32;
            }}"
        ),
    );
    folder
}

#[test]
fn a_kahan_sum_survives_inlining_and_the_driver() {
    // A plain sum stays at 2²⁴, since an `f32` cannot hold one more.
    for (folder, marked) in [(kahan("#[precise]", ""), 4), (kahan("", "#[precise]"), 5)] {
        folder.gives("k.rk", "x=16777216,1 out=0 n=1000", [16_777_216 + 1000]);
        let code = folder.run("inspect k.rk --show asm", 0).out;
        assert!(!code.contains("OpFunctionCall"), "{code}");
        assert_eq!(code.matches("NoContraction").count(), marked, "{code}");
    }
    assert!(!kahan("", "").run("inspect k.rk --show asm", 0).out.contains("NoContraction"));
}

#[test]
fn a_precise_kernel_may_reduce() {
    let folder = Folder::new();
    folder.write(
        "k.rk",
        "#[precise] kernel k(x: &[f32], out: &mut [f32]) {
            par for i in 0..x.len() reduce(+: out[0]) { out[0] += x[i] * 0.25; }
        }",
    );
    folder.gives("k.rk", "x=iota:100 out=0", [4950.0 / 4.0]);
}
