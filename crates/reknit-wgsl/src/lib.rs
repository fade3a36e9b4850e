//! The WGSL back end of the reknit compiler. It prints the structurizer's tree, with one `let` for each
//! value of the IR.
//!
//! naga could turn the SPIR-V into WGSL, but browsers refuse its result for many kernels. The deepest reason
//! is that it keeps the built-ins in private variables, which WGSL takes to differ between lanes.
//!
//! | file | holds |
//! |---|---|
//! | `shape` | the graph of a function with barriers, made fit for WGSL's rule on those |
//! | `statements` | the tree that is printed |
//! | `agreement` | that rule, and the tests that the lanes must agree on through memory |
//! | `names`, `declarations`, `support` | identifiers; types, constants and variables; functions that WGSL lacks |
//! | `function`, `expressions`, `memory` | a function's statements, its operations, and its accesses |

mod agreement;
mod declarations;
mod expressions;
mod function;
mod memory;
mod names;
mod shape;
mod statements;
mod support;

use std::fmt::Write;

use cranelift_entity::SecondaryMap;
use reknit_ir::{Func, Module, Span};
use reknit_passes::analysis::uniformity::waiting_functions;
use reknit_passes::analysis::usage::Usage;

use self::declarations::Declarations;
use self::function::{Context, Signature};

/// A module as WGSL.
#[derive(Clone, Debug)]
pub struct Wgsl {
    /// The source.
    pub text: String,
    /// One entry point for each of the module's kernels.
    pub entry_points: Vec<EntryPoint>,
}

/// What a kernel has become.
#[derive(Clone, Debug)]
pub struct EntryPoint {
    /// Its name, which is the kernel's if WGSL allows that.
    pub name: String,
    /// The bytes of its shared memory, as WebGPU counts them.
    pub shared_bytes: u64,
}

/// Why a module has no WGSL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// A barrier depends on the branch here, and nothing can show WGSL that all lanes take it alike.
    Unproven(Span),
    /// The statements here nest more deeply than browsers allow.
    TooDeep(Span),
}

/// Prints a module that has been prepared for WebGPU: it has nothing that WebGPU lacks, its narrow numbers
/// are packed, and [`reknit_passes::webgpu`] has run.
pub fn print(module: &Module) -> Result<Wgsl, Error> {
    let waiting = waiting_functions(module);
    let mut module = module.clone();
    for func in waiting.iter() {
        shape::normalize(&mut module, func, &waiting);
    }
    let module = &module;
    let (usage, callees_first) = Usage::new(module);
    let mut bodies = SecondaryMap::new();
    for &func in &callees_first {
        bodies[func] = statements::of(&module.functions[func], &waiting)?;
    }
    agreement::settle(module, &callees_first, &waiting, &mut bodies)?;

    let mut context = Context {
        declarations: Declarations::new(module, &usage),
        signatures: SecondaryMap::<Func, Signature>::new(),
    };
    let mut texts = SecondaryMap::new();
    for &func in &callees_first {
        texts[func] = function::print(&mut context, func, &bodies[func]);
    }

    let mut text = context.declarations.finish();
    for &func in callees_first.iter().filter(|&&func| usage.kernels[func].is_none()) {
        write!(text, "\nfn {}{}", context.signatures[func].name, texts[func])
            .expect("a string takes any text");
    }
    // A kernel may have the name of a built-in function or type, unless the module needs that one.
    let bodies = module.kernels.iter().map(|kernel| texts[kernel.function].as_str());
    let names = names::of_entry_points(module, bodies.chain([text.as_str()]));
    let mut entry_points = Vec::new();
    for (kernel, name) in module.kernels.iter().zip(names) {
        let [x, y, z] = kernel.workgroup;
        text += &format!(
            "\n@compute @workgroup_size({x}, {y}, {z})\nfn {name}{}",
            texts[kernel.function]
        );
        entry_points.push(EntryPoint { name, shared_bytes: context.shared_bytes(kernel) });
    }
    Ok(Wgsl { text, entry_points })
}
