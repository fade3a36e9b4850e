//! The target `webgpu`: its WGSL in a browser, and what it refuses.

use fastrand::Rng;
use reknit::{Compiled, Options, Target};
use reknit_tests::browser::Browser;
use reknit_tests::{Driver, Program, Runner, validate};

use super::{SuiteFile, suite_sources};
use crate::drivers::BEYOND_SWIFTSHADER;

pub fn compile(source: &str, optimize: bool) -> Result<Compiled, reknit::Error> {
    let mut options = Options::default();
    (options.target, options.optimize) = (Target::WebGpu, optimize);
    reknit::compile("k.rk", source, &options)
}

/// The files of the suite that need more than WebGPU, each with what its error says.
const BEYOND: [(&str, &str); 6] = [
    ("ranges.rk", "64-bit"),
    ("round-f64.rk", "64-bit"),
    ("rust_forms.rk", "64-bit"),
    ("sign-extension.rk", "64-bit"),
    ("sized_by_overrides.rk", "an override cannot size"),
    ("widened_comparisons.rk", "64-bit"),
];

/// The other files, with the optimizer and without.
pub fn suite() -> Vec<SuiteFile> {
    let mut files = Vec::new();
    for (path, source) in suite_sources() {
        let reason = BEYOND.iter().find(|(name, _)| path.ends_with(name)).map(|(_, reason)| reason);
        for optimize in [false, true] {
            match (compile(&source, optimize), reason) {
                (Ok(compiled), None) => {
                    files.push(SuiteFile {
                        path: path.clone(),
                        source: source.clone(),
                        compiled,
                        has_packed_twin: false,
                    });
                }
                (Err(error), Some(reason)) => {
                    assert!(error.to_string().contains(reason), "{error}")
                }
                (Err(error), None) => panic!("{}: {error}", path.display()),
                (Ok(_), Some(_)) => panic!("{} needs nothing beyond WebGPU", path.display()),
            }
        }
    }
    files
}

#[test]
fn the_suite_is_valid_for_vulkan_too() {
    for file in suite() {
        validate(&file.compiled.words, "vulkan1.1");
    }
}

#[test]
fn a_browser_gives_the_same_results() {
    let tests = ["::on_device::", "::slice_of", "comments_of_the_suite_hold", "random_barriers"];
    Driver::swiftshader()
        .with("REKNIT_WEBGPU", "browser")
        .rerun_except(&tests, &BEYOND_SWIFTSHADER);
}

#[test]
fn the_example_page_runs_its_kernel() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name| {
        std::fs::read_to_string(format!("{}/../examples/{name}", env!("CARGO_MANIFEST_DIR")))
            .unwrap()
    };
    let compiled = compile(&read("wgpu/saxpy.rk"), true).unwrap();
    // The page as it is, and a script that posts what it shows.
    let watcher = "<script>const shown = document.querySelector('output');
        new MutationObserver(() => fetch('shown', { method: 'POST', body: shown.textContent })).observe(shown, { childList: true });
        </script>";
    for (name, text) in [
        ("index.html", read("web/index.html") + watcher),
        ("saxpy.js", read("web/saxpy.js")),
        ("saxpy.wgsl", compiled.wgsl.unwrap()),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let (_, shown) = Browser::open(folder.path()).next_post();
    assert_eq!(String::from_utf8(shown).unwrap(), "12, 24, 36");
}

/// Statements with barriers under conditions that all lanes agree on, among jumps that only some take. Whatever
/// reknit's own check accepts of these, WGSL's stricter one must be brought to accept too.
fn statements_with_barriers(rng: &mut Rng, depth: usize, loops: usize) -> String {
    let mut text = String::new();
    for _ in 0..rng.usize(1..4) {
        let number = rng.u32(1..9);
        let condition = match rng.u8(..6) {
            0 => format!("(n + fuel) % 3 < {}", number % 3),
            1 => format!("read(&cells) % 9 < {number}"),
            2 => format!("vec2(me, fuel).y % 9 < {number}"),
            3 => format!("(workgroup_id().x + fuel) % 2 == {}", number % 2),
            _ => format!("own % 9 < {number}"),
        };
        let mut inner = |loops| statements_with_barriers(&mut rng.fork(), depth + 1, loops);
        let (first, second, body) = if depth < 3 {
            (inner(loops), inner(loops), inner(loops + 1))
        } else {
            Default::default()
        };
        text += &match rng.u8(..10) {
            0 | 1 => "own = exchange(&mut cells, own);".into(),
            2 => format!("if {condition} {{ {first} }} else {{ {second} }}"),
            3 => format!(
                "match (n + fuel) % 3 {{ 0 => {{ {first} }} 1 => {{ {second} }} _ => {{}} }}"
            ),
            4 => format!(
                "'l{loops}: for _ in 0..{} {{ {body} }}",
                ["n", "read(&cells) % 3", "me % 3"][number as usize % 3]
            ),
            5 => format!("'l{loops}: while fuel > 0 {{ fuel -= 1; {body} }}"),
            6 | 7 if loops > 0 => {
                format!(
                    "if {condition} {{ own += 1; {} 'l{}; }}",
                    ["break", "continue"][rng.usize(..2)],
                    rng.usize(..loops)
                )
            }
            8 => format!("if {condition} {{ out[global_id().x] = own; return; }}"),
            _ => format!("own = own * 31 + {number};"),
        };
    }
    text
}

#[test]
#[ignore = "the test in a browser runs it"]
fn random_barriers_give_the_interpreters_results() {
    let mut accepted = 0;
    for seed in 0.. {
        let body = statements_with_barriers(&mut Rng::with_seed(seed), 0, 0);
        let source = format!(
            "fn read(cells: &[u32; 8]) -> u32 {{ cells[0] }}
            fn exchange(cells: &mut [u32; 8], own: u32) -> u32 {{
                barrier(); cells[local_index()] = own; barrier();
                own * 3 + cells[(local_index() + 1) % 8]
            }}
            #[workgroup(8)] kernel k(out: &mut [u32], n: u32) {{
                shared cells: [u32; 8];
                let (me, mut fuel) = (local_index(), 6u32);
                let mut own = exchange(&mut cells, me * me + 1);
                {body}
                out[global_id().x] = own;
            }}"
        );
        if !body.contains("exchange")
            || reknit::compile("k.rk", &source, &Options::default()).is_err()
        {
            continue;
        }
        for optimize in [false, true] {
            let program = Program::new(&source).with_optimizer(optimize);
            let launch = program.launch("k", &[2]).zeros(16).value(2u32);
            let [expected, found] = [Runner::Interpreter(4), Runner::Device]
                .map(|runner| launch.run(runner).get::<u32>(0));
            assert_eq!(found, expected, "{source}");
        }
        accepted += 1;
        if accepted == 40 {
            break;
        }
    }
}
