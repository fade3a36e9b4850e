//! A compiler from a Rust-like kernel language to SPIR-V for Vulkan and wgpu, and to WGSL for browsers.
//!
//! ```
//! let source = "
//!     #[workgroup(64)]
//!     kernel double(data: &mut [f32]) {
//!         let i = global_id().x;
//!         if i < data.len() { data[i] *= 2.0; }
//!     }";
//! let compiled = reknit::compile("double.rk", source, &reknit::Options::default())?;
//! assert_eq!(compiled.words[0], 0x0723_0203);
//! assert_eq!(compiled.kernels[0].buffers[0].name, "data");
//! # Ok::<(), reknit::Error>(())
//! ```
//!
//! The library does no I/O and keeps no state, so any number of threads may call it. The same
//! source and options give the same words on every machine. With `default-features = false` the
//! crate leaves out the `reknit` command and what only it depends on.

mod bug;
#[doc(hidden)]
pub mod disk;
mod findings;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod lsp;
mod options;
#[doc(hidden)]
pub mod pipeline;
mod reflection;
mod report;
mod rust;

pub use options::Options;
pub use reknit_ir::host::Narrow;
pub use reknit_passes::Workaround;
pub use reknit_spirv::{Feature, Target};
pub use reknit_syntax::{Format, Loader, Location, Severity};
pub use report::{Diagnostics, Error, Message};

/// What the host sees of a kernel: its parameters, with their bindings and byte layouts.
pub mod host {
    pub use reknit_ir::host::{
        Binding, Buffer, BufferKind, Dimension, Field, Groups, Interface, Layout, Opaque, Override,
        Scalar, SizeError, Sizes, TexelFormat,
    };
}

/// A SPIR-V module, and what a host needs in order to call it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The module.
    pub words: Vec<u32>,
    /// Its entry points, in source order. There is at least one.
    pub kernels: Vec<host::Interface>,
    /// The compiler's warnings.
    pub warnings: Diagnostics,
    /// The names of the files that were imported, which a build must watch.
    pub imports: Vec<String>,
    /// For [`Target::WebGpu`], the same module as WGSL.
    pub wgsl: Option<String>,
    /// The oldest Vulkan that takes the module, or WebGPU.
    target: Target,
}

impl Compiled {
    /// The optional features that a device must have enabled, whichever of the kernels it runs.
    ///
    /// # Panics
    /// If the caller has changed `words` or `kernels` into something that the compiler does not give.
    pub fn features(&self) -> Vec<Feature> {
        self.needs().features.into_iter().collect()
    }

    fn needs(&self) -> reknit_spirv::Needs {
        reknit_spirv::Needs::of(&self.words, &self.kernels[0].name)
            .expect("the compiler's module holds its kernels")
    }

    /// The kernels, their parameters and the needed features as JSON, for hosts in any language.
    /// It is what `reknit build --reflect` writes.
    ///
    /// # Panics
    /// As for [`Self::features`].
    pub fn to_json(&self) -> String {
        reflection::to_json(self)
    }

    /// The module and its interface as Rust source, for a build script to write: the words, a
    /// module for each kernel, and checked `#[repr(C)]` structs. The source needs the crate
    /// `reknit-host`, whose `include_kernels!` gives the same items.
    ///
    /// # Panics
    /// If the caller has changed `kernels` into something that the compiler does not give.
    pub fn to_rust(&self) -> String {
        rust::generate(self)
    }
}

/// Compiles a source file: text, or the bytes of a file in UTF-8 or UTF-16. Diagnostics call it
/// `name`. A file that has an `import` needs [`compile_with`].
///
/// # Errors
/// If the source is not a valid program with a kernel, or if the compiler fails inside. A panic
/// in the compiler is returned as an error too, unless the program is built to abort on panics.
pub fn compile(name: &str, source: impl AsRef<[u8]>, options: &Options) -> Result<Compiled, Error> {
    compile_with(name, source, options, &mut pipeline::no_imports)
}

/// Compiles a source file, and asks `loader` for the files that it imports.
///
/// ```
/// let source = r#"import "../lib/half.rk"; kernel k(x: &mut f32) { *x = half(*x); }"#;
/// let compiled = reknit::compile_with("app/k.rk", source, &Default::default(), &mut |name: &str| {
///     // For files on disk: `std::fs::read(name)`.
///     assert_eq!(name, "lib/half.rk");
///     Ok("fn half(x: f32) -> f32 { x / 2.0 }".into())
/// })?;
/// assert_eq!(compiled.imports, ["lib/half.rk"]);
/// # Ok::<(), reknit::Error>(())
/// ```
///
/// # Errors
/// As for [`compile`], and if a file cannot be loaded or imports itself.
pub fn compile_with(
    name: &str,
    source: impl AsRef<[u8]>,
    options: &Options,
    loader: &mut impl Loader,
) -> Result<Compiled, Error> {
    let program = pipeline::compile_with(name, source, options, pipeline::Goal::Spirv, loader)?;
    Ok(program.into_compiled(options.target))
}

/// A module that [`structurize`] has made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Structurized {
    /// The module, in the byte order of the input.
    pub words: Vec<u32>,
    /// One warning for each block whose convergent operation has no defined lanes.
    pub warnings: Diagnostics,
}

/// Gives structured control flow to a SPIR-V module from any compiler. A function that has it
/// already is kept word for word. Diagnostics call the module `name`.
///
/// # Errors
/// If the module is truncated or malformed, or if an instruction that reknit does not know would
/// have to change. The message gives the offset in words.
pub fn structurize(name: &str, words: &[u32]) -> Result<Structurized, Error> {
    pipeline::structurize(name, words, &Options::default())
}
