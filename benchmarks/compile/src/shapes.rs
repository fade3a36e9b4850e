//! Programs of the shapes that make compilers take quadratic or exponential time.

use fastrand::Rng;

use crate::programs::{Language, Program};

pub struct Shape {
    pub name: &'static str,
    /// What `size` counts.
    pub unit: &'static str,
    /// The larger of the two sizes; the smaller is a tenth of it.
    pub size: usize,
    pub source: fn(usize) -> String,
}

pub const SHAPES: [Shape; 6] = [
    Shape { name: "one_function", unit: "lines", size: 100_000, source: one_function },
    Shape { name: "irreducible", unit: "labels", size: 30_000, source: irreducible },
    Shape { name: "early_exits", unit: "exits", size: 10_000, source: early_exits },
    Shape { name: "else_if", unit: "arms", size: 10_000, source: else_if },
    Shape { name: "live_variables", unit: "variables", size: 10_000, source: live_variables },
    Shape { name: "doubling_calls", unit: "helpers", size: 40, source: doubling_calls },
];

impl Shape {
    /// The file name and source at each of the two sizes.
    pub fn files(&self) -> [(String, String); 2] {
        [self.size / 10, self.size].map(|n| (format!("{}_{n}.rk", self.name), (self.source)(n)))
    }
}

fn kernel(body: &str) -> String {
    format!(
        "kernel main(data: &[u32], out: &mut [u32]) {{\n\
         let i = global_id().x;\nlet mut a = data[i];\n{body}out[i] = a;\n}}\n"
    )
}

fn each(n: usize, line: impl FnMut(usize) -> String) -> String {
    (0..n).map(line).collect()
}

fn one_function(lines: usize) -> String {
    Program { lines, functions: 1 }.source(Language::Reknit)
}

/// Each block may jump to a random one, so that nearly all lie in one cycle with many entries.
fn irreducible(n: usize) -> String {
    let mut targets: Vec<_> = (0..n).collect();
    Rng::with_seed(1).shuffle(&mut targets);
    kernel(&each(n, |k| {
        format!("'l{k}: a = a * 31 + {k};\na ^= a >> 7;\nif a < i {{ goto 'l{}; }}\n", targets[k])
    }))
}

fn early_exits(n: usize) -> String {
    let exit = |k| format!("a = a * 31 + data[{k}];\nif a < i {{\nreturn a + {k};\n}}\n");
    let head = "fn search(data: &[u32], i: u32) -> u32 {\nlet mut a = i;\n";
    format!("{head}{}a\n}}\n{}", each(n, exit), kernel("a += search(data, i);\n"))
}

fn else_if(n: usize) -> String {
    let arms = each(n, |k| format!("if a < data[{k}] {{\na = a * {} + i;\n}} else ", 2 * k + 3));
    kernel(&format!("{arms}{{\na += 1;\n}}\n"))
}

/// All variables are loaded first and used last. Each branch between changes one of them.
fn live_variables(n: usize) -> String {
    let loads = each(n, |k| format!("let mut v{k} = data[i + {k}];\n"));
    let branches = each(n, |k| format!("if a < v{k} {{\nv{k} ^= a;\nout[i + {k}] = a;\n}}\n"));
    let uses = each(n, |k| format!("a = a * 31 + v{k};\n"));
    kernel(&(loads + &branches + &uses))
}

/// Inlining everything would make 2^n copies of the first helper.
fn doubling_calls(n: usize) -> String {
    let helper = |k| match k {
        0 => "fn f0(data: &[u32], a: u32) -> u32 { a * 31 + data[a & 1023] }\n".to_string(),
        _ => format!(
            "fn f{k}(data: &[u32], a: u32) -> u32 {{ f{0}(data, f{0}(data, a) + {k}) }}\n",
            k - 1
        ),
    };
    each(n, helper) + &kernel(&format!("a = f{}(data, a);\n", n - 1))
}
