//! Turns the names of the source into identifiers of WGSL.
//!
//! WGSL reserves some 170 words, and a declaration may hide any built-in. None of those words has a `_` at
//! its end or before a last number, so all names get one: `x` becomes `x_`, and a second `x` becomes `x_2`.
//! Only an entry point keeps its name where it can, since the host knows it by that.

use reknit_ir::Module;
use rustc_hash::{FxHashMap, FxHashSet};

/// The keywords and the reserved words of the WGSL specification.
const RESERVED: &str = "alias break case const const_assert continue continuing default diagnostic \
    discard else enable false fn for if let loop override requires return struct switch true var while \
    NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await become cast \
    catch class co_await co_return co_yield coherent column_major common compile compile_fragment concept \
    const_cast consteval constexpr constinit crate debugger decltype delete demote demote_to_helper do \
    dynamic_cast enum explicit export extends extern external fallthrough filter final finally friend from \
    fxgroup get goto groupshared highp impl implements import inline instanceof interface layout lowp macro \
    macro_rules match mediump meta mod module move mut mutable namespace new nil noexcept noinline \
    nointerpolation non_coherent noncoherent noperspective null nullptr of operator package packoffset \
    partition pass patch pixelfragment precise precision premerge priv protected pub public readonly ref \
    regardless register reinterpret_cast require resource restrict self set shared sizeof smooth snorm \
    static static_assert static_cast std subroutine super target template this thread_local throw trait try \
    type typedef typeid typename typeof union unless unorm unsafe unsized use using varying virtual \
    volatile wgsl where with writeonly yield";

/// The identifiers of one scope.
#[derive(Default)]
pub struct Names {
    taken: FxHashSet<String>,
    /// How many identifiers have been tried for each stem.
    counts: FxHashMap<String, u32>,
}

impl Names {
    /// The scope of a module, in which the kernels have the first claim to their names.
    pub fn of_module(module: &Module) -> Self {
        let taken = module.kernels.iter().map(|kernel| module.name(kernel).to_owned()).collect();
        Self { taken, ..Self::default() }
    }

    /// A new identifier for a name such as `x`, `0` or `Pair<f32>::swap`.
    pub fn add(&mut self, name: &str) -> String {
        let words: Vec<&str> = words(name).map(|word| word.trim_matches('_')).collect();
        let mut stem = words.join("_").trim_matches('_').to_owned();
        if !stem.starts_with(char::is_alphabetic) {
            stem.insert(0, 'm');
        }
        let count = self.counts.entry(stem.clone()).or_default();
        loop {
            *count += 1;
            let wanted = if *count == 1 { format!("{stem}_") } else { format!("{stem}_{count}") };
            if self.taken.insert(wanted.clone()) {
                return wanted;
            }
        }
    }
}

fn is_in_word(c: char) -> bool {
    !c.is_ascii() || c.is_ascii_alphanumeric() || c == '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_word(c)).filter(|word| !word.is_empty())
}

/// The name of each kernel's entry point. `texts` are all the rest of the WGSL.
pub fn of_entry_points<'a>(module: &Module, texts: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut used: FxHashSet<&str> = RESERVED.split(' ').collect();
    for text in texts {
        // What follows a `.` is a member, and what follows a `@` an attribute. Nothing hides those.
        let pieces = text.split(|c| !is_in_word(c) && c != '.' && c != '@');
        used.extend(pieces.filter_map(|piece| piece.split(['.', '@']).next()));
    }
    let mut others = Names::of_module(module);
    others.taken.extend(used.iter().map(|&word| word.to_owned()));
    let mut names = Vec::new();
    for kernel in &module.kernels {
        let name = module.name(kernel);
        let is_allowed = !used.contains(name) && name != "_" && !name.starts_with("__");
        names.push(if is_allowed { name.to_owned() } else { others.add(name) });
    }
    names
}
