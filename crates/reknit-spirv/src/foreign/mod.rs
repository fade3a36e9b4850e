//! Gives other compilers' SPIR-V structured control flow.
//!
//! A [`Module`] is read as raw words, so what reknit does not know passes through. A function that
//! obeys SPIR-V's rules is kept word for word. Any other goes through the structurizer of
//! `reknit-cfg`, with its loop merges as convergence information.
//!
//! | step | files |
//! |---|---|
//! | read instructions, ids and blocks | `grammar`, `module`, `function` |
//! | find what must run together | `calls`, `declared` |
//! | test whether a function is valid as it is | `rules` |
//! | write a function anew | `rewrite`, with `values` for SSA form and `quiet` for idle exits |
//! | put the module together again | `globals` |

mod calls;
mod declared;
mod function;
mod globals;
mod grammar;
mod module;
mod quiet;
mod rewrite;
mod rules;
mod text;
mod values;

use std::fmt::Display;

pub use module::Module;
use reknit_cfg::{Cfg, LoopKind, Regions};
use spirv::{Capability, Op, Word};
pub use text::Function;

use self::globals::Globals;
use crate::Error;
use crate::stream::{MOST_IDS, MOST_WORDS};

/// A module with structured control flow.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Restructured {
    /// The module, in the byte order of the input.
    pub words: Vec<Word>,
    /// One line for each convergent operation whose lanes are not defined.
    pub warnings: Vec<String>,
}

/// An error at an offset in words.
fn fault(offset: usize, cause: impl Display) -> Error {
    Error { span: None, message: format!("word {offset}: {cause}") }
}

impl Module<'_> {
    /// Rewrites the functions that are not validly structured.
    ///
    /// # Errors
    /// If such a function is not in SSA form, if an unknown instruction would have to change, or
    /// if the result would pass one of SPIR-V's limits.
    pub fn structurize(&self) -> Result<Restructured, Error> {
        // OpenCL's SPIR-V is valid without structure.
        if self.has_capability(Capability::Kernel) && !self.has_capability(Capability::Shader) {
            let words = self.in_input_order(self.words.to_vec());
            return Ok(Restructured { words, warnings: Vec::new() });
        }
        // This is made only when the first function has to be rewritten.
        let mut globals = None;
        let mut warnings = Vec::new();
        // The functions before this offset have been copied or rewritten into `globals.code`.
        let mut written = self.bodies.first().map_or(0, |body| body.words.start);
        for function in self.functions() {
            let body = function.body;
            let cfg = Cfg::new(&function);
            if rules::hold(self, body, &cfg) {
                continue;
            }
            let regions = Regions::new(&cfg);
            warnings.extend(self.warnings(&function, &cfg, &regions));
            let globals = globals.get_or_insert_with(|| Globals::new(self));
            globals.code.words.extend(&self.words[written..body.words.start]);
            rewrite::function(self, body, &cfg, &regions, globals)?;
            written = body.words.end;
            if globals.code.bound > MOST_IDS {
                let cause =
                    format!("with `{}` the module needs more than {MOST_IDS} ids", function.name);
                return Err(fault(body.words.start, cause));
            }
        }
        let words = match globals {
            None => self.words.to_vec(),
            Some(mut globals) => {
                globals.code.words.extend(&self.words[written..]);
                let message = format!("an instruction would need more than {MOST_WORDS} words");
                globals.finish().ok_or(Error { span: None, message })?
            }
        };
        Ok(Restructured { words: self.in_input_order(words), warnings })
    }

    /// Turns words from this machine's byte order into the one that the module was read in.
    fn in_input_order(&self, mut words: Vec<Word>) -> Vec<Word> {
        if self.is_swapped {
            for word in &mut words {
                *word = word.swap_bytes();
            }
        }
        words
    }

    /// A warning for each convergent block of a function whose lanes no structure can define.
    fn warnings(&self, function: &Function, cfg: &Cfg, regions: &Regions) -> Vec<String> {
        let warning = |(block, region)| {
            let inst = self.at(function.body[block].convergent?);
            let mut name = inst.name();
            if inst.is(Op::FunctionCall) {
                name += &format!(" of %{}", inst.words[3]);
            }
            let place = match regions.kind(region) {
                LoopKind::Flattened => "loops that nest too deeply",
                _ => "a cycle with several entries",
            };
            Some(format!(
                "word {}: {name} in block {} of `{}` is in {place}, so it is not defined which \
                 lanes run it together",
                inst.offset,
                function.block_name(block),
                function.name,
            ))
        };
        regions.undefined(cfg).filter_map(warning).collect()
    }
}
