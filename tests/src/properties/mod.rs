//! What must hold for any input. The fuzzers in `fuzz/` and the seeded tests call these functions.
//!
//! Each panics if its property fails, and otherwise tells whether the input was accepted.

mod data;
mod programs;
pub mod samples;

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::{LazyLock, Mutex};

pub use data::data;
pub use programs::{Compared, compare, compare_as, program};
use reknit::pipeline::{self, Goal, Program};
use reknit::{Format, Narrow, Options, Target};
use reknit_spirv::foreign;

use crate::foreign::words;
use crate::validate;

const FORMATS: [Format; 3] = [Format::Human, Format::Short, Format::Json];

/// Any bytes give diagnostics or a valid module, never an internal error. The last byte also
/// chooses the options, and the length the diagnostics' format.
pub fn source(bytes: &[u8]) -> bool {
    let flags = bytes.last().map_or(0, |last| last ^ b'\n');
    let mut options = Options::default();
    options.target = Target::ALL[usize::from(flags >> 4) % 3];
    (options.optimize, options.bounds_checks) = (flags & 1 == 0, flags & 2 != 0);
    (options.debug, options.remarks) = (flags & 4 != 0, flags & 8 != 0);
    options.narrow = if bytes.len().is_multiple_of(2) { Narrow::Native } else { Narrow::Packed };
    let (result, format) = (compile(bytes, &options), FORMATS[bytes.len() % 3]);
    match &result {
        Ok(program) => _ = program.sources.render(&program.warnings, format),
        Err(error) => assert!(!error.diagnostics().render(format).is_empty()),
    }
    result.is_ok()
}

/// Compiles, and validates the module if there is one.
fn compile(source: &[u8], options: &Options) -> Result<Program, reknit::Error> {
    let result = pipeline::compile("fuzz.rk", source, options, Goal::Spirv);
    let text = String::from_utf8_lossy(source);
    let program = result.inspect_err(|error| assert!(!error.is_internal(), "{error}\n{text}"))?;
    if is_new(&program.words) {
        let vulkan =
            if options.target == Target::WebGpu { Target::Vulkan1_1 } else { options.target };
        validate(&program.words, vulkan.name());
        let compiled = program.clone().into_compiled(options.target);
        compiled.to_rust();
        compiled.to_json();
    }
    Ok(program)
}

/// Whether this process has not seen the module. Most mutations give a known one, and starting
/// spirv-val takes far longer than compiling.
fn is_new(words: &[u32]) -> bool {
    static SEEN: LazyLock<Mutex<HashSet<u64>>> = LazyLock::new(Mutex::default);
    let mut seen = SEEN.lock().unwrap();
    let hash = seen.hasher().hash_one(words);
    seen.insert(hash)
}

/// Whatever IR text parses can be verified, and prints as a text that reads back the same.
pub fn ir(bytes: &[u8]) -> bool {
    let Ok(module) = reknit_ir::parse(&String::from_utf8_lossy(bytes)) else { return false };
    let text = module.to_string();
    let again = reknit_ir::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!(again.to_string(), text);
    reknit_ir::verify(&module).is_ok()
}

/// Any words that read as a module can be shown. They are refused, or become a module that needs
/// no further change.
pub fn spirv(bytes: &[u8]) -> bool {
    let words = words(bytes);
    let Ok(module) = foreign::Module::read(&words) else { return false };
    module.lines().for_each(drop);
    let Ok(once) = module.structurize() else { return false };
    match foreign::Module::read(&once.words) {
        Ok(again) => {
            assert!(again.structurize().unwrap().words == once.words, "it is unstructured")
        }
        // Other faults than those of control flow stay, such as a label for an operand. Once
        // unreachable code has gone, they may show as something that is missing.
        Err(error) => assert!(error.message.contains(" without "), "{error}"),
    }
    true
}
