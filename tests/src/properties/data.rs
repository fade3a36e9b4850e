//! The property of the readers of data files, arguments and test comments.

use std::path::Path;
use std::sync::LazyLock;

use reknit_ir::host::{Dispatch, Interface};
use reknit_run::data::{self, Format, Test};

const TYPES: [&str; 8] =
    ["[f32]", "[u32]", "[i64]", "[f16]", "[vec3<f64>]", "[Mixed]", "[[i32; 2]; 3]", "u64"];
const FILES: [&str; 5] = ["x.txt", "x.csv", "x.json", "x.npy", "x.bin"];

/// For each type, a kernel with one buffer `x`.
static KERNELS: LazyLock<Vec<Interface>> = LazyLock::new(|| {
    let kernels = TYPES.iter().enumerate().map(|(i, ty)| format!("kernel k{i}(x: &mut {ty}) {{}}"));
    let source = "struct Mixed { a: vec2<f32>, b: u32, c: [f64; 2] }".to_owned();
    let source = source + &kernels.collect::<String>();
    reknit::compile("data.rk", source, &reknit::Options::default()).unwrap().kernels
});

/// The first byte chooses a type and a reader for the rest. What a reader accepts has the same
/// numbers after it has been written and read again, in each format.
pub fn data(bytes: &[u8]) -> bool {
    let Some((&choice, contents)) = bytes.split_first() else { return false };
    let (kernel, reader) = (&KERNELS[usize::from(choice % 8)], usize::from(choice / 8 % 8));
    let text = String::from_utf8_lossy(contents);
    thread_local!(static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap());
    FOLDER.with(|folder| {
        let folder = folder.path();
        let dispatch = match FILES.get(reader) {
            Some(file) => read(kernel, folder, file, contents),
            None if asks_for_much(&text) => None,
            None if reader == FILES.len() => {
                data::dispatch(kernel, [1; 3], &[format!("x={text}")], folder).ok()
            }
            None => return comments(kernel, folder, &text),
        };
        let Some(dispatch) = dispatch else { return false };
        for file in FILES.into_iter().filter(|_| !dispatch.buffers[0].is_empty()) {
            let saved = data::export(kernel, &dispatch, "x", Format::of(file.as_ref())).unwrap();
            let again = read(kernel, folder, file, &saved);
            let again = again.unwrap_or_else(|| panic!("{file} does not read back"));
            assert_eq!(data::to_json(kernel, &again), data::to_json(kernel, &dispatch), "{file}");
        }
        true
    })
}

/// Whether a text may name any file on this machine, or rightly ask for gigabytes.
fn asks_for_much(text: &str) -> bool {
    let text = text.replace(['_', '+', '"', '\''], "");
    let count = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok();
    text.contains('@') || text.split(':').skip(1).any(|rest| count(rest) > Some(1000))
}

fn read(kernel: &Interface, folder: &Path, file: &str, contents: &[u8]) -> Option<Dispatch> {
    std::fs::write(folder.join(file), contents).unwrap();
    data::dispatch(kernel, [1; 3], &[format!("x=@{file}")], folder).ok()
}

fn comments(kernel: &Interface, folder: &Path, text: &str) -> bool {
    let Ok(Test::Runs(runs)) = Test::parse(text) else { return false };
    let pass = |run: &data::Run| {
        let mut buffers = data::Buffers::default();
        run.steps.iter().try_for_each(|step| {
            buffers.keep(step, kernel, step.dispatch(kernel, &buffers, folder)?);
            step.check(&buffers, folder)
        })
    };
    runs.iter().filter(|run| pass(run).is_ok()).count() > 0
}

/// For each type, an input with a `.npy` file.
pub(super) fn npy_samples() -> impl Iterator<Item = Vec<u8>> {
    KERNELS.iter().zip(24..).map(|(kernel, choice)| {
        let read = |value| data::dispatch(kernel, [1; 3], &[value], Path::new("")).ok();
        let dispatch = read("x=iota:3").or_else(|| read("x=7")).unwrap();
        [vec![choice], data::export(kernel, &dispatch, "x", Format::Npy).unwrap()].concat()
    })
}
